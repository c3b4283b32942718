//! The stretches of the log that were last read for subscribers that are behind.
//!
//! After a restart or a network fault they all come back at once, from much the same guard. Each soon reaches a
//! batch that another has read, and from there on they share the reading, the encoding and the memory.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::batch::EventBatch;
use super::bus::BusReceiver;
use crate::store::Cursor;

const CAPACITY: usize = 64;
const KEPT_FOR: Duration = Duration::from_secs(2);
/// How many that are behind get a batch before the runtime turns to anything else, such as a report. With far fewer
/// they would never catch up with busy publishers, and with far more the publishers would starve.
const TURNS: usize = 8;

#[derive(Clone)]
pub struct ReplayPage {
    pub batch: Arc<EventBatch>,
    /// If it reached the log's end: the bus, from before it was read.
    pub onward: Option<BusReceiver>,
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

    /// The one that goes furthest from `position`, tag and all, which shows that the cursor is of this log.
    pub fn find(&self, position: Cursor) -> Option<ReplayPage> {
        let goes_on = |Kept { start, page: ReplayPage { batch, .. }, .. }: &Kept| {
            batch.until != position && (*start == position || batch.holds(position))
        };
        let mut kept = self.kept.lock();
        let found = kept.iter_mut().filter(|one| goes_on(one)).max_by_key(|one| one.page.batch.until.seq)?;
        found.used_at = Instant::now();
        Some(found.page.clone())
    }

    pub fn keep(&self, start: Cursor, page: &ReplayPage) {
        if page.batch.entries.is_empty() {
            return;
        }
        let mut kept = self.kept.lock();
        if kept.len() == CAPACITY {
            let idlest = (0..CAPACITY).min_by_key(|&index| kept[index].used_at);
            kept.swap_remove(idlest.unwrap_or(0));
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
