//! How far one stack's events have been read.
//!
//! Heat sorts events by whole seconds, so a late commit can land behind a marker that was already passed. Each read
//! therefore starts some seconds back. A marker that was purged is no error: the list then starts from its beginning.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wire::StackEvent;
use crate::job::Time;

const OVERLAP: Duration = Duration::from_secs(10);

/// The latest events that were read, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventCursor(VecDeque<(Time, String)>);

impl EventCursor {
    fn last_at(&self) -> Option<Time> {
        self.0.back().map(|&(time, _)| time)
    }

    pub fn marker(&self) -> Option<String> {
        let overlap = self.last_at()? - OVERLAP;
        self.0.iter().rfind(|(time, _)| *time < overlap).map(|(_, id)| id.clone())
    }

    /// Keeps only the new events of `answer`, which may be stale. If Heat has purged the last event that we read, and
    /// so perhaps later ones too, returns that event's time.
    pub fn advance(&mut self, answer: &mut Vec<StackEvent>) -> Option<Time> {
        if answer.first().map(|event| event.event_time) > answer.last().map(|event| event.event_time) {
            answer.reverse();
        }
        let mut known: HashSet<_> = self.0.iter().map(|(_, id)| id.clone()).collect();
        let is_cut_off = |last: &Time| {
            !answer.is_empty() && answer.iter().all(|event| event.event_time >= *last && !known.contains(&event.id))
        };
        let purged_since = self.last_at().filter(is_cut_off);
        let oldest = self.0.front().filter(|_| self.marker().is_some()).map(|&(time, _)| time);
        answer.retain(|event| Some(event.event_time) >= oldest && known.insert(event.id.clone()));

        self.0.extend(answer.iter().map(|event| (event.event_time, event.id.clone())));
        self.0.make_contiguous().sort_by_key(|&(time, _)| time);
        // All of the marker's second is kept, so that none of it can pass for new.
        let overlap = self.last_at().map(|last| last - OVERLAP);
        let keep_from = self.0.iter().map(|&(time, _)| time).rfind(|&time| Some(time) < overlap);
        self.0.retain(|&(time, _)| Some(time) >= keep_from);
        purged_since
    }
}
