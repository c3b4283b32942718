//! Follows the log and puts it on the bus.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::FeedState;
use super::batch::EventBatch;
use super::subscription::fault;
use crate::store::{Cursor, Seq};

/// A wake-up is only a hint: the log is also polled, which is how a failed read is tried again.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The pause after a batch, per subscriber: a few times the cost of one socket write, which leaves most of the time
/// to taking reports.
const PAUSE_PER_SUBSCRIBER: Duration = Duration::from_micros(40);
const MAX_PAUSE: Duration = Duration::from_millis(250);
const PEAK_MEMORY: Duration = Duration::from_secs(2);

pub async fn run(feed: Arc<FeedState>, mut position: Cursor, mut committed: watch::Receiver<Seq>) {
    let reader = feed.reader.with_own_queue();
    let (mut shared, mut subscribers) = (reader.shared(), ActiveSubscribers { size: 0, seen_at: Instant::now() });
    loop {
        committed.mark_unchanged();
        shared.iter_mut().for_each(watch::Receiver::mark_unchanged);
        let read = reader.read(move |store| {
            let head = store.head()?;
            // A database can be restored, or fail over to a standby that lags, while its servers run on.
            match fault(store, &head, position)? {
                Some(_) => Ok(EventBatch::after_rewind(head.cursor)),
                None => EventBatch::read(store, &head, position.seq, None),
            }
        });
        match read.await {
            Ok(batch) if batch.until != position => {
                position = batch.until;
                let more = batch.more;
                if batch.is_rewind() {
                    feed.replays.forget_all();
                    feed.rosters.forget_all();
                }
                subscribers.see(feed.bus.send(batch));
                if more {
                    continue;
                }
                subscribers.coalesce().await;
            }
            Ok(_) => {}
            Err(error) => tracing::debug!(%error, "cannot read new events; streams wait"),
        }
        feed.replays.forget_unused();
        tokio::select! {
            () = news(Some(&mut committed), position.seq) => {}
            () = news(shared.as_mut(), position.seq) => {}
            () = sleep(POLL_INTERVAL) => {}
        }
    }
}

/// Ends when `commits` newly tells of an event after `seq`.
async fn news(mut commits: Option<&mut watch::Receiver<Seq>>, seq: Seq) {
    while let Some(commits) = &mut commits
        && commits.changed().await.is_ok()
    {
        if *commits.borrow() > seq {
            return;
        }
    }
    std::future::pending().await
}

/// The most subscribers that were lately ready for a batch. Those that are still busy with the last one count too,
/// or they would be buried in small batches. Those that have stalled soon do not.
struct ActiveSubscribers {
    size: usize,
    seen_at: Instant,
}

impl ActiveSubscribers {
    fn see(&mut self, size: usize) {
        if size >= self.size || self.seen_at.elapsed() > PEAK_MEMORY {
            *self = Self { size, seen_at: Instant::now() };
        }
    }

    /// A write costs much the same for one event as for dozens. So an event after a quiet spell goes out at once,
    /// and those that come while it is being written wait, and share the next write.
    async fn coalesce(&self) {
        let pause = PAUSE_PER_SUBSCRIBER.saturating_mul(self.size.try_into().unwrap_or(u32::MAX)).min(MAX_PAUSE);
        // Timers count in milliseconds, and would page anything shorter.
        if pause >= Duration::from_millis(1) {
            sleep(pause).await;
        }
    }
}
