//! Follows the log and puts it on the bus.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::FeedState;
use super::batch::EventBatch;
use super::subscription::reset_reason;
use crate::journal::RecentEvents;
use crate::store::{Cursor, Result, Seq, Snapshot};

/// The log is also polled, in case a wake-up is missed or a read fails.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The pause after a batch, for each subscriber. It is more than a socket write costs, or reports would queue behind those. The more events there
/// were, the longer it is, to leave more of the time for reports.
const LEAST_PAUSE: Duration = Duration::from_micros(20);
const PAUSE_PER_EVENT: Duration = Duration::from_micros(2);
const MOST_PAUSE: Duration = Duration::from_micros(60);
/// For all subscribers together.
const MAX_PAUSE: Duration = Duration::from_millis(250);
const PEAK_MEMORY: Duration = Duration::from_secs(2);

/// While nobody subscribes, the log is not followed at all.
pub async fn run(feed: Arc<FeedState>, recent: RecentEvents, mut committed: watch::Receiver<Seq>) {
    loop {
        feed.bus.used().await;
        recent.set_wanted(true);
        follow(&feed, &recent, &mut committed).await;
        recent.set_wanted(false);
        forget_the_log(&feed);
    }
}

async fn follow(feed: &FeedState, recent: &RecentEvents, committed: &mut watch::Receiver<Seq>) {
    let reader = feed.reader.with_own_queue();
    let mut shared = reader.shared();
    let mut subscribers = ActiveSubscribers { peak: 0, seen_at: Instant::now() };
    let mut position = None;
    while feed.bus.is_used() {
        committed.mark_unchanged();
        if let Some(shared) = &mut shared {
            shared.mark_unchanged();
        }
        let newest = shared.iter().chain([&*committed]).map(|commits| *commits.borrow()).max();
        let next = match position.and_then(|position| EventBatch::take(recent, position)) {
            // Another node may have written what follows.
            Some(mut batch) => {
                batch.more |= Some(batch.until.seq) < newest;
                Ok(batch)
            }
            None => reader.read(move |store| read_after(store, position)).await,
        };
        match next {
            Ok(batch) if Some(batch.until) != position => {
                position = Some(batch.until);
                let (more, events) = (batch.more, batch.entries.len());
                if batch.is_rewind() {
                    forget_the_log(feed);
                }
                subscribers.record(feed.bus.send(batch));
                if more {
                    tokio::task::yield_now().await;
                    continue;
                }
                subscribers.coalesce(events).await;
            }
            Ok(_) => {}
            Err(error) => tracing::debug!(%error, "cannot read new events; streams wait"),
        }
        feed.replays.forget_unused();
        let seq = position.map_or(0, |position| position.seq);
        tokio::select! {
            () = commit_after(Some(&mut *committed), seq) => {}
            () = commit_after(shared.as_mut(), seq) => {}
            () = sleep(POLL_INTERVAL) => {}
        }
    }
}

fn read_after(store: &Snapshot, position: Option<Cursor>) -> Result<EventBatch> {
    let head = store.head()?;
    match position {
        // A database can be restored, or fail over to a standby that lags, while its servers run on.
        Some(position) if reset_reason(store, &head, position)?.is_none() => {
            EventBatch::read(store, &head, position.seq, None)
        }
        _ => Ok(EventBatch::after_rewind(head.cursor)),
    }
}

fn forget_the_log(feed: &FeedState) {
    feed.replays.forget_all();
    feed.rosters.forget_all();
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
    async fn coalesce(&self, events: usize) {
        let [events, subscribers] = [events, self.peak].map(|count| count.try_into().unwrap_or(u32::MAX));
        let each = (LEAST_PAUSE + PAUSE_PER_EVENT * events).min(MOST_PAUSE);
        let pause = (each * subscribers).min(MAX_PAUSE);
        // Timers count in milliseconds, and would round a shorter pause up.
        if pause >= Duration::from_millis(1) {
            sleep(pause).await;
        }
    }
}
