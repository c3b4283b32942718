//! A minion's condition, which follows from its full runs in the order in which they happened.
//!
//! `run` reads one full run out of a job. `streaks` sums runs up, oldest first. `recent` keeps the latest runs apart
//! from that sum, so that a late or revised one can take its place without reading any job.

mod recent;
mod run;
mod streaks;

pub use recent::{Placed, RecentRuns};
pub use run::{FullRun, ReportedRun, RunResult, UnmetStep};
pub use streaks::Streaks;

use super::status::words;

words! {
    /// Declared worst first.
    Condition {
        /// Its latest full run failed or was killed.
        Failing,
        /// Its latest full run timed out, or is too old.
        Silent,
        /// Its latest full run was a dry run, and a step would change.
        Drifted,
        /// It has had no full run.
        Unknown,
        Ok,
    }
}
