//! The clock on which one source's deadlines run.
//!
//! The clock stops whenever we cannot receive the source's reports: the source is down, the store fails, or we are
//! paused. An outage therefore changes this one record, and no minion.

use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Time;

/// How long deadlines wait for a recovery that never ends.
const LONGEST_RECOVERY: Duration = Duration::from_secs(120);

/// An instant on a [`SourceClock`]: wall time, less all the time that the clock was stopped, and as if it had never been set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClockTime(pub(super) Time);

impl ClockTime {
    pub const fn from_millis(millis: i64) -> Self {
        Self(Time::from_millis(millis))
    }

    pub const fn millis(self) -> i64 {
        self.0.millis()
    }
}

impl Add<Duration> for ClockTime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl Sub<Duration> for ClockTime {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

/// One instant, on the wall clock and on a job's [`SourceClock`].
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub wall: Time,
    pub clock: ClockTime,
    /// How many outages the source has had. An answer that was sent during one is lost.
    pub outages: u32,
}

impl Now {
    /// When `deadline` will pass, if the clock runs from now on.
    pub fn wall_time_of(self, deadline: ClockTime) -> Time {
        deadline.0 + self.wall.since(self.clock.0) - self.clock.0.since(self.wall)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    Stopped,
    /// We connect to the source, and it says how far it has been read.
    Listening,
    /// The source connects to us, or is no longer configured. The clock runs whenever a server takes reports.
    #[default]
    Serving,
}

/// The default has never stopped, and so shows wall time, which the deadlines of store format 1 use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceClock {
    mode: Mode,
    /// Each moment before this has been counted, as running or as stopped.
    counted_until: Time,
    stopped_for: Duration,
    /// How far the wall clock has been set back, in all.
    #[serde(default, skip_serializing_if = "Duration::is_zero")]
    set_back_by: Duration,
    outages: u32,
    /// The end of an outage whose returns are still being fetched.
    recovering_since: Option<Time>,
}

impl SourceClock {
    pub fn now(&self, wall: Time) -> Now {
        let counted = if self.mode == Mode::Stopped { self.counted_until } else { wall };
        Now { wall, clock: self.reading_at(counted), outages: self.outages }
    }

    fn reading_at(&self, wall: Time) -> ClockTime {
        ClockTime(wall + self.set_back_by - self.stopped_for)
    }

    /// The wall clock was set back. This clock goes on from where it was.
    pub fn follow_step_back(&mut self, step: Duration) {
        self.set_back_by += step;
        self.counted_until = self.counted_until - step;
        self.recovering_since = self.recovering_since.map(|end| end - step);
    }

    /// The latest deadline that may fire, because every report from before it has been read. The journal has written
    /// all that this server received before `written_until`.
    pub fn due_until(&self, written_until: Time) -> Option<ClockTime> {
        let is_recovering = self.recovering_since.is_some_and(|end| self.counted_until.since(end) < LONGEST_RECOVERY);
        match self.mode {
            Mode::Stopped => None,
            Mode::Listening if is_recovering => None,
            Mode::Listening => Some(self.reading_at(self.counted_until)),
            Mode::Serving => Some(self.reading_at(written_until)),
        }
    }

    /// Whether every report from before `time` has been read, or recovered as far as it can be.
    pub fn is_read_until(&self, time: Time) -> bool {
        self.due_until(time).is_some() && self.counted_until >= time
    }

    pub fn is_serving(&self) -> bool {
        self.mode == Mode::Serving
    }

    pub fn stop(&mut self, at: Time) {
        if self.mode != Mode::Stopped {
            self.counted_until = self.counted_until.max(at);
            self.mode = Mode::Stopped;
        }
    }

    /// The source is up, and all its reports from before `at` are written.
    pub fn read_until(&mut self, at: Time) {
        self.run_from(at, Mode::Listening);
        self.counted_until = self.counted_until.max(at);
    }

    /// The source is no longer configured, but its jobs must still end.
    pub fn run_unconfigured(&mut self, at: Time) {
        self.run_from(at, Mode::Serving);
    }

    fn run_from(&mut self, at: Time, mode: Mode) {
        if self.mode == Mode::Stopped {
            self.skip(self.counted_until, at);
            self.outages = self.outages.wrapping_add(1);
        }
        self.mode = mode;
    }

    /// Skips a period in which no reports were taken, except for any part that is already counted.
    pub fn skip(&mut self, since: Time, until: Time) {
        let skipped = until.since(since.max(self.counted_until));
        self.stopped_for += skipped;
        self.counted_until = self.counted_until + skipped;
    }

    /// Holds deadlines back while the returns of the outage that ended at `end` are fetched. The clock runs on.
    pub fn await_recovery(&mut self, end: Time) {
        self.recovering_since = Some(end);
    }

    /// Recovery has ended for all outages up to `until`.
    pub fn end_recovery(&mut self, until: Time) {
        self.recovering_since.take_if(|end| *end <= until);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Time {
        Time::from_millis(seconds * 1000)
    }

    fn due_until(clock: &SourceClock) -> Option<i64> {
        clock.due_until(at(1000)).map(|time| time.millis() / 1000)
    }

    fn read_until(seconds: i64) -> SourceClock {
        let mut clock = SourceClock::default();
        clock.read_until(at(seconds));
        clock
    }

    #[test]
    fn a_deadline_fires_only_once_the_source_has_been_read_past_it() {
        let clock = read_until(10);
        assert_eq!((clock.now(at(15)).clock.millis(), due_until(&clock)), (15_000, Some(10)));
    }

    #[test]
    fn an_outage_leaves_the_time_that_was_left() {
        let mut clock = read_until(10);
        let deadline = clock.now(at(10)).clock + Duration::from_secs(6);
        clock.stop(at(11));
        assert_eq!((clock.now(at(50)).wall_time_of(deadline), due_until(&clock)), (at(55), None));
        clock.read_until(at(100));
        assert_eq!((clock.now(at(102)).wall_time_of(deadline), due_until(&clock)), (at(105), Some(11)));
    }

    #[test]
    fn a_pause_makes_nothing_due_even_with_marks_from_during_it() {
        let mut clock = read_until(10);
        clock.skip(at(11), at(31));
        clock.read_until(at(25));
        assert_eq!(due_until(&clock), Some(10));
        clock.read_until(at(32));
        assert_eq!(due_until(&clock), Some(12));
    }

    #[test]
    fn a_pause_within_an_outage_is_left_out_once() {
        let mut clock = read_until(10);
        clock.stop(at(10));
        clock.skip(at(12), at(20));
        clock.read_until(at(25));
        assert_eq!(due_until(&clock), Some(10));
    }

    #[test]
    fn a_pause_that_another_node_covered_is_not_left_out() {
        let mut clock = read_until(31);
        clock.skip(at(11), at(31));
        assert_eq!(clock, read_until(31));
    }

    #[test]
    fn deadlines_wait_for_the_recovery_of_the_latest_outage_but_not_for_ever() {
        let mut clock = read_until(10);
        clock.await_recovery(at(10));
        clock.end_recovery(at(9));
        assert_eq!(due_until(&clock), None);
        let mut recovered = clock;
        recovered.end_recovery(at(10));
        assert_eq!(due_until(&recovered), Some(10));
        clock.read_until(at(130));
        assert_eq!(due_until(&clock), Some(130));
    }
}
