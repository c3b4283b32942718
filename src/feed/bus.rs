//! Hands each batch to the subscriptions that are level with the log.
//!
//! One that follows a single job taps that job's own channel, so an event costs nothing for those who follow others.

use std::collections::HashMap;
use std::sync::Arc;

use async_broadcast::{InactiveReceiver, Receiver, RecvError, Sender};
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;

use super::GaugeGuard;
use super::batch::EventBatch;
use crate::job::Jid;
use crate::store::{Cursor, Seq};

/// Batches held for subscribers that lag. Past this the oldest is dropped, and they go back to the store.
const CAPACITY: usize = 32;
/// Small, as each job's channel holds batches of its own.
const JOB_CAPACITY: usize = 4;

pub struct Bus(Mutex<Channels>);

struct Channels {
    all: Channel,
    by_job: HashMap<Jid, Channel>,
    /// Every batch up to here has been sent.
    sent: Cursor,
}

struct Channel {
    sender: Sender<Arc<EventBatch>>,
    /// Inactive, so that the channel stays open, and keeps nothing, while nobody listens.
    _open: InactiveReceiver<Arc<EventBatch>>,
    /// Those of its taps that are ready for more. A stalled client's is not, and costs nothing.
    waiting: Gauge,
    batches: u64,
}

/// Gets the batches that are sent from now on. A clone gets those that its original has not had.
#[derive(Clone)]
pub struct BusReceiver {
    receiver: Receiver<Arc<EventBatch>>,
    waiting: Gauge,
    /// How many of its channel's batches are behind it.
    batches: u64,
    /// Last, so that it is dropped after the receiver.
    guard: ChannelGuard,
}

/// Removes a job's channel once its last receiver has gone.
#[derive(Clone)]
struct ChannelGuard {
    bus: Arc<Bus>,
    job: Option<Jid>,
}

impl Channel {
    fn new(capacity: usize) -> Self {
        let (mut sender, receiver) = async_broadcast::broadcast(capacity);
        sender.set_overflow(true);
        Self { sender, _open: receiver.deactivate(), waiting: Gauge::default(), batches: 0 }
    }

    /// Gives how many were waiting for it.
    fn send(&mut self, batch: Arc<EventBatch>) -> usize {
        let waiting = self.waiting.get().try_into().unwrap_or(0);
        // It fails only if nobody listens.
        let _ = self.sender.try_broadcast(batch);
        self.batches += 1;
        waiting
    }
}

impl Bus {
    pub fn new(head: Cursor) -> Self {
        Self(Mutex::new(Channels { all: Channel::new(CAPACITY), by_job: HashMap::new(), sent: head }))
    }

    /// With `job`, only batches that concern it.
    pub fn receiver(self: &Arc<Self>, job: Option<Jid>) -> BusReceiver {
        let mut channels = self.0.lock();
        let Channel { sender, waiting, batches, .. } = match &job {
            None => &channels.all,
            Some(jid) => &*channels.by_job.entry(jid.clone()).or_insert_with(|| Channel::new(JOB_CAPACITY)),
        };
        let guard = ChannelGuard { bus: self.clone(), job };
        BusReceiver { receiver: sender.new_receiver(), waiting: waiting.clone(), batches: *batches, guard }
    }

    /// Gives the size of the largest subscribers that gets it.
    pub fn send(&self, batch: EventBatch) -> usize {
        let (batch, mut channels) = (Arc::new(batch), self.0.lock());
        let mut subscribers = channels.all.send(batch.clone());
        // A blind period, and a log that went back, concern every job.
        if batch.is_rewind() || batch.entries.iter().any(|entry| entry.event.job.is_none()) {
            subscribers =
                channels.by_job.values_mut().map(|channel| channel.send(batch.clone())).fold(subscribers, usize::max);
        } else {
            let mut parts = HashMap::<_, Vec<_>>::new();
            for (index, job) in batch.entries.iter().flat_map(|entry| &entry.event.job).enumerate() {
                parts.entry(&job.jid).or_default().push(index);
            }
            for (jid, indices) in parts {
                let Some(channel) = channels.by_job.get_mut(jid) else { continue };
                let part =
                    if indices.len() == batch.entries.len() { batch.clone() } else { batch.part(&indices).into() };
                subscribers = subscribers.max(channel.send(part));
            }
        }
        channels.sent = batch.until;
        subscribers
    }
}

impl BusReceiver {
    /// The next batch, unless events after `seq` were missed before it.
    pub async fn next(&mut self, seq: Seq) -> Option<Arc<EventBatch>> {
        let _waiting = GaugeGuard::new(&self.waiting);
        let received = self.receiver.recv_direct().await;
        self.batches += 1;
        match received {
            // What a job's channel passes over does not concern it.
            Ok(batch) => {
                Some(batch).filter(|batch| batch.after <= seq || (self.guard.job.is_some() && !batch.is_rewind()))
            }
            Err(RecvError::Overflowed(_) | RecvError::Closed) => None,
        }
    }

    /// How far it has had all that concerns it, if nothing is waiting for it.
    pub fn level(&self) -> Option<Cursor> {
        let channels = self.guard.bus.0.lock();
        let channel = self.guard.job.as_ref().map_or(Some(&channels.all), |jid| channels.by_job.get(jid))?;
        (channel.batches == self.batches).then_some(channels.sent)
    }
}

impl Drop for ChannelGuard {
    fn drop(&mut self) {
        let Some(jid) = &self.job else { return };
        let mut channels = self.bus.0.lock();
        if channels.by_job.get(jid).is_some_and(|channel| channel.sender.receiver_count() == 0) {
            channels.by_job.remove(jid);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Tag;

    #[tokio::test]
    async fn a_stalled_tap_is_no_crowd_holds_no_other_back_and_the_last_to_go_removes_the_channel() {
        let at = |seq| Cursor { seq, tag: Tag(0) };
        let (bus, job) = (Arc::new(Bus::new(at(0))), || Some(Jid::lossy("j")));
        let (stalled, mut reading) = (bus.receiver(job()), bus.receiver(job()));
        let (_, subscribers) =
            tokio::join!(biased; reading.next(0), async { bus.send(EventBatch::after_rewind(at(7))) });
        assert_eq!((subscribers, stalled.level(), reading.level()), (1, None, Some(at(7))));
        drop(stalled);
        assert_eq!(bus.0.lock().by_job.len(), 1);
        drop(reading);
        assert!(bus.0.lock().by_job.is_empty());
    }
}
