//! Removes the oldest events, and then the jobs that have none left. A running job is never removed.
//!
//! Age and size work the same way: both only say how far the floor of the log may rise.

use std::time::Duration;

use tokio::time::Instant;

use crate::job::Time;
use crate::store::tables::Cutoffs;
use crate::store::{Head, Result, Transaction};

const ROWS_PER_STATEMENT: usize = 200;
/// How long one transaction goes on, while reports wait.
const STEP_TIME: Duration = Duration::from_millis(20);
/// The size limit spares events this new, so that a client that waits for a job can read its end.
const MIN_AGE: Duration = Duration::from_secs(10);
/// How long to keep an expired sign-in (to refuse it as expired), and a launch that made no job.
const LAPSED_AFTER: Duration = Duration::from_secs(86_400);

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub age: Duration,
    pub bytes: Option<u64>,
}

impl Retention {
    /// True if there is more to do.
    pub(super) fn step(&self, store: &mut Transaction, head: &mut Head, now: Time) -> Result<bool> {
        let began = Instant::now();
        while began.elapsed() < STEP_TIME {
            // First delete what is already discarded, so that the size counts only what stays.
            if store.sweep(ROWS_PER_STATEMENT)? || store.discard_jobs(head.floor.seq, ROWS_PER_STATEMENT)? {
                continue;
            }
            let is_too_large = self.bytes.map(|bytes| store.size().map(|size| size.used > bytes)).transpose()?;
            let before = now - if is_too_large == Some(true) { self.age.min(MIN_AGE) } else { self.age };
            match store.prune_events(head.floor.seq, before, ROWS_PER_STATEMENT)? {
                Some(floor) => head.floor = floor,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    pub(super) fn tidy(&self, store: &mut Transaction, now: Time) -> Result<()> {
        store.tidy(Cutoffs { retention: now - self.age, lapsed: now - LAPSED_AFTER })
    }
}
