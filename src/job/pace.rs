//! How long a job usually takes, and when it counts as slow.

use std::time::Duration;

use super::record::Pace;
use super::transition::{Effect, Transition};
use super::{ClockTime, EventBody, Job, JobStatus, Machine, Minion, MinionId, Now};

/// A job is never slow until it is this much over its usual time.
const LEAST_EXCESS: Duration = Duration::from_secs(5);

const MAX_NAMED: usize = 20;

/// What the earlier successes of a call say of its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate {
    pub usual: Duration,
    pub slow_after: Duration,
}

impl Estimate {
    /// How many of the latest successes are used.
    pub const SAMPLES: usize = 20;
    const LEAST_SAMPLES: usize = 3;

    pub fn new(mut durations: Vec<Duration>) -> Option<Self> {
        let count = Some(durations.len()).filter(|&count| count >= Self::LEAST_SAMPLES)?;
        durations.sort_unstable();
        let median = (durations[(count - 1) / 2] + durations[count / 2]) / 2;
        // A call whose time varies widely is not slow at a time that it has often taken.
        let ninetieth_percentile = durations[(count * 9).div_ceil(10) - 1];
        let slow_after = (median * 2).max(median + LEAST_EXCESS).max(ninetieth_percentile * 5 / 4);
        Some(Self { usual: median, slow_after })
    }
}

impl Job {
    /// Begins to time it, unless that has begun.
    pub fn watch_pace(&mut self, now: Now) {
        if self.is_announced() && self.status() == JobStatus::Running && self.call_digest().is_some() {
            self.pace.get_or_insert(Pace::Watched { began: now.clock, check_at: now.clock + LEAST_EXCESS });
        }
    }

    /// When [`Machine::check_pace`] is next due.
    pub fn pace_deadline(&self) -> Option<ClockTime> {
        match self.pace {
            Some(Pace::Watched { check_at, .. }) if self.status() == JobStatus::Running => Some(check_at),
            _ => None,
        }
    }

    pub fn is_slow(&self) -> bool {
        self.pace == Some(Pace::Slow) && self.status() == JobStatus::Running
    }
}

/// The first few of the minions that a job waits for. Those that only wait for their wave are not to blame.
pub fn held_up_by<'a>(minions: impl IntoIterator<Item = (&'a MinionId, &'a Minion)>) -> Vec<MinionId> {
    let at_work = minions.into_iter().filter(|(_, minion)| minion.status.is_awaited() && !minion.awaits_turn());
    at_work.take(MAX_NAMED).map(|(id, _)| id.clone()).collect()
}

impl Machine {
    /// Flags the job as slow, or sets when to look again. If there is an estimate, all minions must be loaded.
    pub fn check_pace(&mut self, estimate: Option<Estimate>, due_until: ClockTime, now: Now) -> Effect {
        let (Some(Pace::Watched { began, .. }), Some(estimate)) = (self.job.pace, estimate) else {
            self.job.pace = Some(Pace::Unknown);
            return Effect::default();
        };
        let slow_at = began + estimate.slow_after;
        if slow_at > due_until || self.job.unreadable.is_some() {
            // A job that cannot be read may have ended.
            let check_at = if slow_at > due_until { slow_at } else { now.clock + LEAST_EXCESS };
            self.job.pace = Some(Pace::Watched { began, check_at });
            return Effect::default();
        }
        self.job.pace = Some(Pace::Slow);
        let slow = EventBody::Slow {
            usual_seconds: estimate.usual.as_secs_f64(),
            awaited: self.job.counts.awaited(),
            held_up_by: held_up_by(&self.minions),
        };
        let mut next = Transition::new(self, now);
        next.emit(slow);
        next.effect
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(seconds: &[u64]) -> Option<(u64, u64)> {
        let estimate = Estimate::new(seconds.iter().copied().map(Duration::from_secs).collect())?;
        Some((estimate.usual.as_secs(), estimate.slow_after.as_secs()))
    }

    #[test]
    fn two_runs_give_no_estimate() {
        assert_eq!(estimate(&[60, 60]), None);
    }

    #[test]
    fn a_job_is_slow_at_twice_its_median_and_not_within_five_seconds_of_it() {
        assert_eq!(estimate(&[70, 50, 60]), Some((60, 120)));
        assert_eq!(estimate(&[1, 1, 1]), Some((1, 6)));
    }

    #[test]
    fn a_time_that_it_has_often_taken_is_not_slow_but_one_outlier_in_ten_is_ignored() {
        assert_eq!(estimate(&[10, 10, 400]), Some((10, 500)));
        assert_eq!(estimate(&[10, 10, 10, 10, 10, 10, 10, 10, 10, 400]), Some((10, 20)));
    }
}
