//! Hands each batch to the subscriptions that are level with the log.
//!
//! One that follows a single job taps that job's own channel, so an event costs nothing for those who follow others.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_broadcast::{InactiveReceiver, Receiver, RecvError, Sender};
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;

use super::batch::Batch;
use crate::counted::Counted;
use crate::job::Jid;
use crate::store::{Cursor, Seq};

/// Batches held for subscribers that lag. Past this the oldest is dropped, and they go back to the store.
const CAPACITY: usize = 32;
/// Small, as each job's channel can hold other batches.
const JOB_CAPACITY: usize = 4;

pub struct Bus {
    all: Sender<Arc<Batch>>,
    /// Inactive, so that the channel stays open, and keeps nothing, while nobody listens.
    _open: InactiveReceiver<Arc<Batch>>,
    /// Those of its taps that are ready for more. A stalled client's is not, and costs nothing.
    waiting: Gauge,
    routes: Mutex<Routes>,
}

struct Routes {
    by_job: HashMap<Jid, Sender<Arc<Batch>>>,
    /// Every batch up to here has been sent.
    sent: Cursor,
}

/// Gets the batches that are sent from now on. A clone gets those that its original has not had.
#[derive(Clone)]
pub struct Tap {
    bus: Arc<Bus>,
    job: Option<Jid>,
    receiver: Receiver<Arc<Batch>>,
}

fn channel(capacity: usize) -> (Sender<Arc<Batch>>, Receiver<Arc<Batch>>) {
    let (mut sender, receiver) = async_broadcast::broadcast(capacity);
    sender.set_overflow(true);
    (sender, receiver)
}

impl Bus {
    pub fn new(head: Cursor) -> Self {
        let (all, receiver) = channel(CAPACITY);
        Self {
            all,
            _open: receiver.deactivate(),
            waiting: Gauge::default(),
            routes: Mutex::new(Routes { by_job: HashMap::new(), sent: head }),
        }
    }

    /// With `job`, only batches that concern it.
    pub fn tap(self: &Arc<Self>, job: Option<Jid>) -> Tap {
        let receiver = match &job {
            None => self.all.new_receiver(),
            Some(jid) => {
                let mut routes = self.routes.lock();
                routes.by_job.get(jid).map(Sender::new_receiver).unwrap_or_else(|| {
                    let (sender, receiver) = channel(JOB_CAPACITY);
                    routes.by_job.insert(jid.clone(), sender);
                    receiver
                })
            }
        };
        Tap { bus: self.clone(), job, receiver }
    }

    /// Gives the size of the largest crowd that gets it.
    pub fn send(&self, batch: Batch) -> usize {
        let (batch, mut routes) = (Arc::new(batch), self.routes.lock());
        // A blind period, and a log that went back, concern every job.
        let jobs: Option<HashSet<_>> =
            batch.entries.iter().map(|entry| entry.event.job.as_ref().map(|job| &job.jid)).collect();
        let channels: Vec<_> = match jobs.filter(|_| !batch.is_rewind()) {
            Some(jobs) => jobs.into_iter().filter_map(|jid| routes.by_job.get(jid)).collect(),
            None => routes.by_job.values().collect(),
        };
        let send = |channel: &Sender<_>| channel.try_broadcast(batch.clone()).map_or(0, |_| channel.receiver_count());
        let crowd = channels.into_iter().map(send).fold(self.waiting.get().try_into().unwrap_or(0), usize::max);
        send(&self.all);
        routes.sent = batch.until;
        crowd
    }
}

impl Tap {
    /// The next batch, unless events after `seq` were missed before it.
    pub async fn next(&mut self, seq: Seq) -> Option<Arc<Batch>> {
        let _waiting = self.job.is_none().then(|| Counted::among(&self.bus.waiting));
        match self.receiver.recv_direct().await {
            // What a job's channel passes over does not concern it.
            Ok(batch) => Some(batch).filter(|batch| batch.after <= seq || (self.job.is_some() && !batch.is_rewind())),
            Err(RecvError::Overflowed(_) | RecvError::Closed) => None,
        }
    }

    /// How far it has had all that concerns it, if nothing is waiting for it.
    pub fn level(&self) -> Option<Cursor> {
        let routes = self.bus.routes.lock();
        self.receiver.is_empty().then_some(routes.sent)
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        let Some(jid) = &self.job else { return };
        let mut routes = self.bus.routes.lock();
        // Given up under the lock, so that of two that leave together one is the last.
        drop(std::mem::replace(&mut self.receiver, channel(1).1));
        if routes.by_job.get(jid).is_some_and(|channel| channel.receiver_count() == 0) {
            routes.by_job.remove(jid);
        }
    }
}
