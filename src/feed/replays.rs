//! A cache of the pages of the log that were last read for subscribers that are behind.
//!
//! After a restart or a network fault they all come back at once, from much the same position. Each soon reaches a page
//! that another has read. From there on they share the reading, the encoding and the memory.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::batch::EventBatch;
use super::bus::BusReceiver;
use crate::store::Cursor;

const CAPACITY: usize = 64;
const KEPT_FOR: Duration = Duration::from_secs(2);
/// How many subscribers get a page before the runtime turns to other work. With far fewer they would never catch up
/// with busy publishers. With far more the publishers would starve.
const TURNS: usize = 8;

#[derive(Clone)]
pub struct ReplayPage {
    pub batch: Arc<EventBatch>,
    /// If the page reached the end of the log: a receiver that was opened before the read.
    pub receiver: Option<BusReceiver>,
}

struct Kept {
    start: Cursor,
    page: ReplayPage,
    used_at: Instant,
}

pub struct Replays {
    kept: Mutex<Vec<Kept>>,
    turns: Semaphore,
}

impl Replays {
    pub fn new() -> Self {
        Self { kept: Mutex::default(), turns: Semaphore::new(TURNS) }
    }

    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        let turn = self.turns.acquire().await.ok();
        tokio::task::yield_now().await;
        turn
    }

    /// The page that goes furthest from `position`. Tags must match too, which proves that the cursor is from this log.
    pub fn find(&self, position: Cursor) -> Option<ReplayPage> {
        let continues = |Kept { start, page: ReplayPage { batch, .. }, .. }: &Kept| {
            batch.until != position && (*start == position || batch.holds(position))
        };
        let mut kept = self.kept.lock();
        let found = kept.iter_mut().filter(|one| continues(one)).max_by_key(|one| one.page.batch.until.seq)?;
        found.used_at = Instant::now();
        Some(found.page.clone())
    }

    pub fn keep(&self, start: Cursor, page: &ReplayPage) {
        if page.batch.entries.is_empty() {
            return;
        }
        let mut kept = self.kept.lock();
        if kept.len() == CAPACITY {
            let least_recent = (0..CAPACITY).min_by_key(|&index| kept[index].used_at);
            kept.swap_remove(least_recent.unwrap_or(0));
        }
        kept.push(Kept { start, page: page.clone(), used_at: Instant::now() });
    }

    pub fn forget_unused(&self) {
        self.kept.lock().retain(|one| one.used_at.elapsed() < KEPT_FOR);
    }

    pub fn forget_all(&self) {
        self.kept.lock().clear();
    }
}
