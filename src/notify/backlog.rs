//! Counts the events that a target still has to get. It does so only when asked, so a dead target costs nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::state::Progress;
use super::{Target, TargetStatus};
use crate::feed::{ControlType, Delivery, Until};
use crate::query::Queries;
use crate::store::{Cursor, Result, StoreError};

/// How long one request goes on counting.
const TIME_LIMIT: Duration = Duration::from_secs(1);

pub struct Backlog {
    target: Arc<Target>,
    queries: Queries,
    stop: CancellationToken,
    /// Kept between requests, so that each reads only the events that are new.
    count: Mutex<Option<Count>>,
}

#[derive(Clone, Copy)]
struct Count {
    until: Cursor,
    /// What the target will have `passed` when its cursor is at `until`.
    total: u64,
    /// The target's gaps when the count began. Events in a later gap are never passed, so the count is then void.
    gaps: u64,
}

impl Backlog {
    pub fn new(target: Arc<Target>, queries: Queries, stop: CancellationToken) -> Self {
        Self { target, queries, stop, count: Mutex::default() }
    }

    pub async fn status(&self) -> Result<TargetStatus> {
        let deadline = Instant::now() + TIME_LIMIT;
        let mut kept = self.count.lock().await;
        let progress = Progress::read(&self.queries, &self.target).await?;
        let progress = progress.ok_or_else(|| StoreError::failed("a target's cursor is not stored yet"))?;
        let is_valid = |count: &Count| count.until.seq > progress.cursor.seq && count.gaps == progress.gaps;
        let fresh = Count { until: progress.cursor, total: progress.passed(), gaps: progress.gaps };
        let mut count = kept.take().filter(is_valid).unwrap_or(fresh);

        let mut subscription = self.target.subscribe(&self.queries, count.until, &self.stop).await?;
        // `now` is always a position in the log.
        let _ = subscription.end_at(Until::Now).await?;
        while let Ok(Some(delivery)) = timeout_at(deadline, subscription.next()).await {
            match delivery {
                Delivery::Events(events) => count.total += events.count() as u64,
                // What was counted so far is no longer in the log.
                Delivery::Control(control) if control.kind == ControlType::Reset => count = fresh,
                Delivery::Control(_) => {}
            }
        }
        // A gap can still grow without being counted again.
        *kept = (!progress.is_in_gap).then_some(Count { until: subscription.position(), ..count });
        let pending = count.total.saturating_sub(progress.passed());
        Ok(TargetStatus::new(&self.target, progress, pending, !subscription.is_complete()))
    }
}
