//! The stretches of the log that were last read for subscribers that are behind.
//!
//! After a restart or a network fault they all come back at once, from much the same place. Each soon reaches a
//! batch that another has read, and from there on they share the reading, the encoding and the memory.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::batch::Batch;
use crate::store::Cursor;

const CAPACITY: usize = 64;
const KEPT_FOR: Duration = Duration::from_secs(2);

/// Each batch with the cursor that it follows, and when it was last used.
#[derive(Default)]
pub struct Replays(Mutex<VecDeque<(Cursor, Arc<Batch>, Instant)>>);

impl Replays {
    /// One that goes on from `position`, tag and all, which shows that the cursor is of this log.
    pub fn find(&self, position: Cursor) -> Option<Arc<Batch>> {
        let mut kept = self.0.lock();
        let goes_on =
            |start: Cursor, batch: &Batch| start == position || (batch.holds(position) && batch.until != position);
        let (_, batch, used_at) = kept.iter_mut().find(|(start, batch, _)| goes_on(*start, batch))?;
        *used_at = Instant::now();
        Some(batch.clone())
    }

    pub fn keep(&self, start: Cursor, batch: &Arc<Batch>) {
        let mut kept = self.0.lock();
        if kept.len() == CAPACITY {
            let idlest = (0..CAPACITY).min_by_key(|&index| kept[index].2);
            kept.remove(idlest.unwrap_or(0));
        }
        kept.push_back((start, batch.clone(), Instant::now()));
    }

    pub fn forget_unused(&self) {
        self.0.lock().retain(|(.., used_at)| used_at.elapsed() < KEPT_FOR);
    }

    pub fn forget_all(&self) {
        self.0.lock().clear();
    }
}
