//! Sends each batch to the subscriptions that have caught up with the log.
//!
//! A subscription to a single job uses that job's own channel, so other jobs' events cost it nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_broadcast::{InactiveReceiver, Receiver, Sender};
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::batch::EventBatch;
use crate::job::Jid;
use crate::store::{Cursor, Seq};

/// Batches held for subscribers that lag. A subscriber that lags further goes back to the store.
const CAPACITY: usize = 32;
/// Small, as each job's channel holds batches of its own.
const JOB_CAPACITY: usize = 4;

/// Subscribers that are behind, and clients that poll, each hold a receiver only now and then.
const UNUSED_AFTER: Duration = Duration::from_secs(2);

pub struct Bus {
    channels: Mutex<Channels>,
    joined: Notify,
}

struct Channels {
    all: Channel,
    by_job: HashMap<Jid, Channel>,
    /// Every batch up to here has been sent.
    sent: Cursor,
    /// When the latest receiver was opened.
    joined_at: Option<Instant>,
}

struct Channel {
    sender: Sender<Arc<EventBatch>>,
    /// Keeps the channel open while nobody listens, without holding any batch.
    _open: InactiveReceiver<Arc<EventBatch>>,
    /// How many receivers are waiting for a batch. A stalled client's is not.
    waiting: Gauge,
    batches: u64,
}

/// Gets the batches that are sent from now on. A clone starts where its original is.
#[derive(Clone)]
pub struct BusReceiver {
    receiver: Receiver<Arc<EventBatch>>,
    waiting: Gauge,
    /// How many of its channel's batches it has passed.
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

/// Counts one in the gauge until the result is dropped.
pub fn count_in(gauge: &Gauge) -> impl Drop + use<> {
    gauge.inc();
    scopeguard::guard(gauge.clone(), |gauge| _ = gauge.dec())
}

impl Channel {
    fn new(capacity: usize) -> Self {
        let (mut sender, receiver) = async_broadcast::broadcast(capacity);
        sender.set_overflow(true);
        Self { sender, _open: receiver.deactivate(), waiting: Gauge::default(), batches: 0 }
    }

    /// Returns how many receivers were waiting.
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
        let channels = Channels { all: Channel::new(CAPACITY), by_job: HashMap::new(), sent: head, joined_at: None };
        Self { channels: channels.into(), joined: Notify::new() }
    }

    pub fn is_used(&self) -> bool {
        let Channels { all, by_job, joined_at, .. } = &*self.channels.lock();
        all.sender.receiver_count() > 0 || !by_job.is_empty() || joined_at.is_some_and(|at| at.elapsed() < UNUSED_AFTER)
    }

    pub async fn used(&self) {
        while !self.is_used() {
            self.joined.notified().await;
        }
    }

    /// With `job`, only batches that concern it.
    pub fn receiver(self: &Arc<Self>, job: Option<Jid>) -> BusReceiver {
        let mut channels = self.channels.lock();
        channels.joined_at = Some(Instant::now());
        self.joined.notify_one();
        let Channel { sender, waiting, batches, .. } = match &job {
            None => &channels.all,
            Some(jid) => &*channels.by_job.entry(jid.clone()).or_insert_with(|| Channel::new(JOB_CAPACITY)),
        };
        let guard = ChannelGuard { bus: self.clone(), job };
        BusReceiver { receiver: sender.new_receiver(), waiting: waiting.clone(), batches: *batches, guard }
    }

    /// Returns the most receivers that were waiting on any one channel.
    pub fn send(&self, batch: EventBatch) -> usize {
        let batch = Arc::new(batch);
        let mut channels = self.channels.lock();
        let mut subscribers = channels.all.send(batch.clone());
        // A source's outage concerns every job, and so does a rewind of the log.
        if batch.is_rewind() || batch.entries.iter().any(|entry| entry.event.concerns_all_jobs()) {
            for channel in channels.by_job.values_mut() {
                subscribers = subscribers.max(channel.send(batch.clone()));
            }
        } else {
            let mut parts = HashMap::<_, Vec<_>>::new();
            for (index, entry) in batch.entries.iter().enumerate() {
                if let Some(job) = &entry.event.job {
                    parts.entry(&job.jid).or_default().push(index);
                }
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
        let _waiting = count_in(&self.waiting);
        let received = self.receiver.recv_direct().await;
        self.batches += 1;
        // A job's channel skips other jobs' events, so a jump there is no gap.
        received.ok().filter(|batch| batch.after <= seq || (self.guard.job.is_some() && !batch.is_rewind()))
    }

    /// The bus's position, if no batch is waiting for this receiver.
    pub fn caught_up_to(&self) -> Option<Cursor> {
        let channels = self.guard.bus.channels.lock();
        let channel = self.guard.job.as_ref().map_or(Some(&channels.all), |jid| channels.by_job.get(jid))?;
        (channel.batches == self.batches).then_some(channels.sent)
    }
}

impl Drop for ChannelGuard {
    fn drop(&mut self) {
        let Some(jid) = &self.job else { return };
        let mut channels = self.bus.channels.lock();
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
    async fn a_stalled_receiver_is_not_counted_and_the_last_to_go_removes_the_channel() {
        let at = |seq| Cursor { seq, tag: Tag(0) };
        let (bus, job) = (Arc::new(Bus::new(at(0))), || Some(Jid::lossy("j")));
        let (stalled, mut reading) = (bus.receiver(job()), bus.receiver(job()));
        let (_, subscribers) =
            tokio::join!(biased; reading.next(0), async { bus.send(EventBatch::after_rewind(at(7))) });
        assert_eq!((subscribers, stalled.caught_up_to(), reading.caught_up_to()), (1, None, Some(at(7))));
        drop(stalled);
        assert_eq!(bus.channels.lock().by_job.len(), 1);
        drop(reading);
        assert!(bus.channels.lock().by_job.is_empty());
    }
}
