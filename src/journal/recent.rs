//! The events that this server has just committed, so that the feed need not read them back.
//!
//! This is only a short cut. Whatever is not here is in the store.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::store::{Cursor, StoredEvent};

const MAX_BYTES: usize = 4 << 20;

#[derive(Clone, Default)]
pub struct RecentEvents(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    is_wanted: bool,
    /// The position before the first of the events, which follow each other in the log.
    start: Option<Cursor>,
    events: VecDeque<StoredEvent>,
    bytes: usize,
}

impl Kept {
    fn pop(&mut self) -> Option<StoredEvent> {
        let event = self.events.pop_front()?;
        self.start = Some(event.cursor);
        self.bytes -= event.json.len();
        Some(event)
    }
}

impl RecentEvents {
    /// Also forgets what is kept.
    pub fn set_wanted(&self, is_wanted: bool) {
        *self.0.lock() = Kept { is_wanted, ..Kept::default() };
    }

    pub(super) fn wants(&self, bytes: usize) -> bool {
        self.0.lock().is_wanted && (1..=MAX_BYTES).contains(&bytes)
    }

    /// The events must be durable, and follow `start`.
    pub(super) fn add(&self, start: Cursor, events: Vec<StoredEvent>) {
        let mut kept = self.0.lock();
        let bytes: usize = events.iter().map(|event| event.json.len()).sum();
        let end = kept.events.back().map(|event| event.cursor).or(kept.start);
        if end != Some(start) || kept.bytes + bytes > MAX_BYTES {
            *kept = Kept { is_wanted: kept.is_wanted, start: Some(start), ..Kept::default() };
        }
        kept.events.extend(events);
        kept.bytes += bytes;
    }

    /// Takes out the events that follow `position`, if they are here. The flag says that a limit cut the list short.
    pub fn take(&self, position: Cursor, max_events: usize, max_bytes: usize) -> (Vec<StoredEvent>, bool) {
        let mut kept = self.0.lock();
        while kept.events.front().is_some_and(|event| event.cursor.seq <= position.seq) {
            kept.pop();
        }
        if kept.start != Some(position) {
            return (Vec::new(), false);
        }
        let (mut events, bytes_before) = (Vec::new(), kept.bytes);
        while events.len() < max_events
            && bytes_before - kept.bytes < max_bytes
            && let Some(event) = kept.pop()
        {
            events.push(event);
        }
        (events, !kept.events.is_empty())
    }
}
