//! The one place that reads the wall clock.
//!
//! Nodes that share a database follow its clock. Otherwise each would move the deadlines by the error of its own.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::job::Time;

/// A smaller difference from the database's clock is left alone.
const TOLERANCE: Duration = Duration::from_millis(100);

/// What is added to this machine's clock, in milliseconds.
static CORRECTION: AtomicI64 = AtomicI64::new(0);

pub fn now() -> Time {
    #[cfg(test)]
    if let Some(simulated) = super::testing::now() {
        return simulated;
    }
    Time::from_millis(jiff::Timestamp::now().as_millisecond() + CORRECTION.load(Relaxed))
}

/// The database's clock showed `its_time` at some moment since ours showed `asked_at`.
pub fn follow(its_time: Time, asked_at: Time) {
    let answered_at = now();
    let nearest = its_time.max(asked_at).min(answered_at);
    let error = its_time.millis() - nearest.millis();
    if u128::from(error.unsigned_abs()) > TOLERANCE.as_millis() {
        tracing::info!(milliseconds = error, "this node's time differs from the database's, and now follows that");
        CORRECTION.fetch_add(error, Relaxed);
    }
}
