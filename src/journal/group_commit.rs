//! Lets busy senders share a commit.
//!
//! Senders that each wait for their answer fall into two groups that take turns, and so pay for twice the commits. So the
//! journal waits a moment for those that it has just answered. A lone sender never waits.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

const LONGEST_WAIT: Duration = Duration::from_millis(2);

/// Counts the submissions that have no answer yet. Only the one that completes a group wakes the journal.
#[derive(Default)]
pub struct Senders {
    counts: Mutex<Counts>,
    are_all_here: Condvar,
}

#[derive(Default)]
struct Counts {
    unanswered: usize,
    /// How many there were when the last commit ended.
    expected: usize,
    wait_until: Option<Instant>,
}

impl Senders {
    /// `enqueue` must put one submission in the queue.
    pub fn arrive<T>(&self, enqueue: impl FnOnce() -> T) -> T {
        let mut counts = self.counts.lock();
        let sent = enqueue();
        counts.unanswered += 1;
        if counts.unanswered == counts.expected {
            self.are_all_here.notify_one();
        }
        sent
    }

    /// Call this before the answers are sent. To wait for longer than a commit takes would save nothing.
    pub fn committed(&self, submissions: usize, took: Duration) {
        let mut counts = self.counts.lock();
        let wait_until = Some(Instant::now() + took.min(LONGEST_WAIT));
        *counts = Counts { unanswered: counts.unanswered - submissions, expected: counts.unanswered, wait_until };
    }

    pub fn wait_for_the_rest(&self) {
        let mut counts = self.counts.lock();
        if let Some(until) = counts.wait_until.take() {
            self.are_all_here.wait_while_until(&mut counts, |counts| counts.unanswered < counts.expected, until);
        }
    }
}
