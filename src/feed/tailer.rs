//! Follows the log and puts it on the bus.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::FeedState;
use super::batch::EventBatch;
use super::subscription::reset_reason;
use crate::store::{Cursor, Seq};

/// The log is also polled, in case a wake-up is missed or a read fails.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The pause after a batch. It is a few times the cost of one socket write, to leave most of the time for reports.
const PAUSE_PER_SUBSCRIBER: Duration = Duration::from_micros(40);
const MAX_PAUSE: Duration = Duration::from_millis(250);
const PEAK_MEMORY: Duration = Duration::from_secs(2);

pub async fn run(feed: Arc<FeedState>, mut position: Cursor, mut committed: watch::Receiver<Seq>) {
    let reader = feed.reader.with_own_queue();
    let mut shared = reader.shared();
    let mut subscribers = ActiveSubscribers { peak: 0, seen_at: Instant::now() };
    loop {
        committed.mark_unchanged();
        if let Some(shared) = &mut shared {
            shared.mark_unchanged();
        }
        let read = reader.read(move |store| {
            let head = store.head()?;
            // A database can be restored, or fail over to a standby that lags, while its servers run on.
            match reset_reason(store, &head, position)? {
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
                subscribers.record(feed.bus.send(batch));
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
            () = commit_after(Some(&mut committed), position.seq) => {}
            () = commit_after(shared.as_mut(), position.seq) => {}
            () = sleep(POLL_INTERVAL) => {}
        }
    }
}

/// Waits for a new commit past `seq`.
async fn commit_after(mut commits: Option<&mut watch::Receiver<Seq>>, seq: Seq) {
    while let Some(commits) = &mut commits
        && commits.changed().await.is_ok()
    {
        if *commits.borrow() > seq {
            return;
        }
    }
    std::future::pending().await
}

/// The recent peak of subscribers that were waiting for a batch. The peak includes those still busy with the last
/// batch, who would otherwise be flooded with small ones. Stalled subscribers soon drop out of it.
struct ActiveSubscribers {
    peak: usize,
    seen_at: Instant,
}

impl ActiveSubscribers {
    fn record(&mut self, peak: usize) {
        if peak >= self.peak || self.seen_at.elapsed() > PEAK_MEMORY {
            *self = Self { peak, seen_at: Instant::now() };
        }
    }

    /// Pauses so that events gather into one write, which costs much the same for dozens as for one. The first event
    /// after an idle period still goes out at once.
    async fn coalesce(&self) {
        let pause = PAUSE_PER_SUBSCRIBER.saturating_mul(self.peak.try_into().unwrap_or(u32::MAX)).min(MAX_PAUSE);
        // Timers count in milliseconds, and would round a shorter pause up.
        if pause >= Duration::from_millis(1) {
            sleep(pause).await;
        }
    }
}
