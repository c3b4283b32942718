//! Notices the periods in which this server took no reports: it was not running, was frozen, or could not write.

use std::time::Duration;

use crate::job::{OutageCause, Time};

/// The journal's thread comes round ten times a second. A round that takes longer than this was a pause.
const LONGEST_ROUND: Duration = Duration::from_millis(500);

/// This much of a slow round still counts, so that an overloaded server's deadlines slow down and do not stop.
const USUAL_ROUND: Duration = Duration::from_millis(100);

/// After a pause, deadlines wait as long again, up to this limit, so that senders can be read or can retry.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

const DISK_FULL: &str = "the store's disk is full";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PauseCause {
    NotRunning,
    /// The process was stopped or starved, or the store kept it waiting.
    Frozen,
    /// It was writing a large batch, while senders waited in the queue.
    Busy,
    /// With the store's error.
    CannotWrite(String),
}

/// A period without reports. It ends with the transaction that records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    pub since: Time,
    pub cause: PauseCause,
    /// The disk is still full, although this transaction may succeed.
    pub is_ongoing: bool,
}

impl Pause {
    /// Why reports pushed during the pause may be lost. None if it lost none, or is not over.
    pub fn loss(&self) -> Option<OutageCause> {
        match &self.cause {
            _ if self.is_ongoing => None,
            PauseCause::NotRunning => Some(OutageCause::NotRunning),
            PauseCause::Frozen => Some(OutageCause::Other("jobtide was held up, and took no reports".into())),
            PauseCause::CannotWrite(error) => Some(OutageCause::Other(error.clone())),
            PauseCause::Busy => None,
        }
    }
}

#[derive(Default)]
pub struct Uptime {
    /// When the latest round ran.
    running_at: Time,
    pub committed_at: Time,
    /// A pause that has begun.
    unrecorded: Option<(Time, PauseCause)>,
    /// When the deadlines were last checked.
    checked_at: Time,
    written_until: Time,
    held_until: Option<Time>,
}

impl Uptime {
    /// A server's first pause is the time before its start.
    pub fn at_start() -> Self {
        Self { unrecorded: Some((Time::default(), PauseCause::NotRunning)), ..Self::default() }
    }

    /// Called in each round. True if there is a pause for a transaction to record.
    pub fn tick(&mut self, now: Time) -> bool {
        if self.unrecorded.is_none() && now.since(self.running_at) > LONGEST_ROUND {
            self.unrecorded = Some((self.running_at + USUAL_ROUND, PauseCause::Frozen));
        }
        self.running_at = now;
        self.unrecorded.is_some()
    }

    /// Like `tick`, after a large batch, which explains a slow round.
    pub fn tick_after_large_batch(&mut self, now: Time) {
        if self.unrecorded.is_none() && self.tick(now) {
            self.unrecorded = self.unrecorded.take().map(|(since, _)| (since, PauseCause::Busy));
        }
    }

    /// The store may have failed at any time since it last worked.
    pub fn cannot_write(&mut self, error: String) {
        self.unrecorded = Some(match self.unrecorded.take() {
            // Only the store knows when this pause began.
            Some(before_start @ (_, PauseCause::NotRunning)) => before_start,
            earlier => (earlier.map_or(self.committed_at, |(since, _)| since), PauseCause::CannotWrite(error)),
        });
    }

    /// The store has lost its latest commits. Only the store knows from when.
    pub fn lose_commits(&mut self, reason: &str) {
        self.unrecorded = Some((Time::default(), PauseCause::CannotWrite(reason.into())));
    }

    /// Restates its times for a wall clock that was set back.
    pub fn follow_step_back(&mut self, step: Duration) {
        let Self { running_at, committed_at, unrecorded, checked_at, written_until, held_until } = self;
        let pause_began = unrecorded.as_mut().map(|(since, _)| since);
        for time in
            [running_at, committed_at, checked_at, written_until].into_iter().chain(pause_began).chain(held_until)
        {
            *time = *time - step;
        }
    }

    /// The pause that a transaction which begins at `now` must record.
    pub fn pause(&mut self, now: Time, is_disk_full: bool) -> Option<Pause> {
        self.tick(now);
        if is_disk_full {
            self.cannot_write(DISK_FULL.into());
        }
        self.unrecorded.clone().map(|(since, cause)| Pause { since, cause, is_ongoing: is_disk_full })
    }

    /// The transaction that began at `now`, and was given `pause`, has been committed.
    pub fn committed(&mut self, now: Time, pause: Option<&Pause>) {
        self.committed_at = now;
        // This commit has overwritten the store's record of when the last server stopped.
        if let Some(Pause { since, cause: PauseCause::NotRunning, is_ongoing: true }) = pause {
            self.unrecorded = Some((*since, PauseCause::CannotWrite(DISK_FULL.into())));
        }
        if let Some(pause) = pause.filter(|pause| !pause.is_ongoing) {
            self.unrecorded = None;
            // Never extend a hold, or a run of slow rounds would hold deadlines for ever.
            self.held_until.get_or_insert(now + now.since(pause.since).min(LONGEST_HOLD));
        }
    }

    /// All that this server received before the returned time has been written. The queue itself is written up to
    /// `dequeued_until`.
    pub fn written_until(&mut self, now: Time, dequeued_until: Time) -> Time {
        self.held_until.take_if(|until| *until <= now);
        if self.held_until.is_none() && self.unrecorded.is_none() {
            // Even after a pause too short to record, reports need a moment to get from their sockets to the queue.
            let is_late = now.since(self.checked_at) > 2 * USUAL_ROUND;
            self.written_until = dequeued_until.min(if is_late { self.checked_at } else { now });
        }
        self.checked_at = now;
        self.written_until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: i64) -> Time {
        Time::from_millis(1_000_000 + millis)
    }

    fn write(uptime: &mut Uptime, millis: i64) -> Option<Pause> {
        let pause = uptime.pause(at(millis), false);
        uptime.committed(at(millis), pause.as_ref());
        pause
    }

    /// A server that has run until `at(0)`, when it last wrote.
    fn running() -> Uptime {
        let mut uptime = Uptime::at_start();
        for millis in (-3000..=0).step_by(100) {
            write(&mut uptime, millis);
            uptime.written_until(at(millis), at(millis));
        }
        uptime
    }

    #[test]
    fn a_freeze_is_dated_by_the_last_round_and_recorded_once() {
        let mut uptime = running();
        assert!(!uptime.tick(at(400)));
        assert!(uptime.tick(at(1200)));
        let pause = Pause { since: at(500), cause: PauseCause::Frozen, is_ongoing: false };
        assert_eq!(write(&mut uptime, 1200), Some(pause));
        assert_eq!(write(&mut uptime, 1300), None);
    }

    #[test]
    fn a_failing_store_is_dated_by_the_last_commit() {
        let mut uptime = running();
        uptime.tick(at(400));
        uptime.cannot_write("gone".into());
        assert_eq!(write(&mut uptime, 500).map(|pause| pause.since), Some(at(0)));
    }

    #[test]
    fn a_full_disk_is_one_loss_although_small_writes_succeed() {
        let mut uptime = running();
        for millis in [100, 200] {
            let pause = uptime.pause(at(millis), true).unwrap();
            assert_eq!(pause.loss(), None);
            uptime.committed(at(millis), Some(&pause));
        }
        let pause = write(&mut uptime, 300).unwrap();
        assert_eq!((pause.since, pause.loss()), (at(0), Some(OutageCause::Other("the store's disk is full".into()))));
    }

    #[test]
    fn a_large_batch_is_a_pause_that_loses_nothing() {
        let mut uptime = running();
        uptime.tick_after_large_batch(at(5000));
        assert_eq!(write(&mut uptime, 5000).unwrap().loss(), None);
    }

    #[test]
    fn after_a_pause_deadlines_wait_for_what_is_on_its_way() {
        let mut uptime = running();
        write(&mut uptime, 20_000);
        assert_eq!(uptime.written_until(at(21_900), at(21_900)), at(0));
        assert_eq!(uptime.written_until(at(22_000), at(22_000)), at(22_000));
    }

    #[test]
    fn after_a_pause_too_short_to_record_deadlines_wait_one_round() {
        let mut uptime = running();
        assert_eq!([400, 500].map(|millis| uptime.written_until(at(millis), at(millis))), [at(0), at(500)]);
    }

    #[test]
    fn deadlines_wait_for_the_queue() {
        assert_eq!(running().written_until(at(100), at(-50)), at(-50));
    }

    #[test]
    fn a_run_of_slow_rounds_does_not_hold_deadlines_for_ever() {
        let mut uptime = running();
        let looks = (1..10).map(|round| {
            write(&mut uptime, round * 600);
            uptime.written_until(at(round * 600), at(round * 600))
        });
        assert!(looks.last() > Some(at(3000)));
    }
}
