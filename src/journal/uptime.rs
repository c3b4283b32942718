//! Notices the periods in which this server took no reports: it was not running, was frozen, or could not write.

use std::time::Duration;

use crate::job::{OutageCause, Time};

/// The journal's thread comes round ten times a second. A round that takes longer than this was a pause.
const LONGEST_ROUND: Duration = Duration::from_millis(500);

/// This much of a slow round still counts, so that an overloaded server's deadlines slow down and do not stop.
const USUAL_ROUND: Duration = Duration::from_millis(100);

/// After a pause, senders get as long again to be read or to retry, up to this.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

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

/// A period that ends with the transaction to which it is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    pub since: Time,
    pub cause: PauseCause,
    /// It goes on, although this transaction may succeed: the disk is still full.
    pub goes_on: bool,
}

impl Pause {
    /// Why reports that were pushed then may be lost, if they may.
    pub fn loss(&self) -> Option<OutageCause> {
        match &self.cause {
            _ if self.goes_on => None,
            PauseCause::NotRunning => Some(OutageCause::NotRunning),
            PauseCause::Frozen => Some(OutageCause::Other("jobtide was held up, and took no reports".into())),
            PauseCause::CannotWrite(error) => Some(OutageCause::Other(error.clone())),
            PauseCause::Busy => None,
        }
    }
}

pub struct Uptime {
    /// Reports were being taken until then.
    running_at: Time,
    committed_at: Time,
    /// A pause that is known to have begun, and is not yet recorded.
    open: Option<(Time, PauseCause)>,
    /// When the previous look at the deadlines was taken.
    looked_at: Time,
    written_until: Time,
    held_until: Option<Time>,
}

impl Uptime {
    /// A server's first pause is the time before its start.
    pub fn at_start() -> Self {
        let never = Time::from_millis(0);
        Self {
            running_at: never,
            committed_at: never,
            open: Some((never, PauseCause::NotRunning)),
            looked_at: never,
            written_until: never,
            held_until: None,
        }
    }

    /// Called in each round. True if there is a pause for a transaction to record.
    pub fn tick(&mut self, now: Time) -> bool {
        if self.open.is_none() && now.since(self.running_at) > LONGEST_ROUND {
            self.open = Some((self.running_at + USUAL_ROUND, PauseCause::Frozen));
        }
        self.running_at = now;
        self.open.is_some()
    }

    /// Like `tick`, after a large batch, which explains a slow round.
    pub fn tick_after_large_batch(&mut self, now: Time) {
        if self.open.is_none() && self.tick(now) {
            self.open = self.open.take().map(|(since, _)| (since, PauseCause::Busy));
        }
    }

    /// The store may have failed at any time since it last worked.
    pub fn cannot_write(&mut self, error: String) {
        let since = self.open.take().map_or(self.committed_at, |(since, _)| since);
        self.open = Some((since, PauseCause::CannotWrite(error)));
    }

    /// The pause that a transaction which begins at `now` must record.
    pub fn pause(&mut self, now: Time, is_disk_full: bool) -> Option<Pause> {
        self.tick(now);
        if is_disk_full {
            self.cannot_write("the store's disk is full".into());
        }
        self.open.clone().map(|(since, cause)| Pause { since, cause, goes_on: is_disk_full })
    }

    /// The transaction that began at `now`, and was given `pause`, has been committed.
    pub fn committed(&mut self, now: Time, pause: Option<&Pause>) {
        self.committed_at = now;
        if let Some(pause) = pause.filter(|pause| !pause.goes_on) {
            self.open = None;
            // One that is under way is not lengthened, or a run of slow rounds would hold deadlines for ever.
            self.held_until.get_or_insert(now + now.since(pause.since).min(LONGEST_HOLD));
        }
    }

    /// The time before which all that was sent to this server has been written. The queue is written up to
    /// `dequeued_until`.
    pub fn written_until(&mut self, now: Time, dequeued_until: Time) -> Time {
        self.held_until.take_if(|until| *until <= now);
        if self.held_until.is_none() && self.open.is_none() {
            // Even after a pause too short to record, reports need a moment to get from their sockets to the queue.
            let is_late = now.since(self.looked_at) > 2 * USUAL_ROUND;
            self.written_until = dequeued_until.min(if is_late { self.looked_at } else { now });
        }
        self.looked_at = now;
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

    /// One that has run until `at(0)`, when it last wrote.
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
        assert_eq!(write(&mut uptime, 1200), Some(Pause { since: at(500), cause: PauseCause::Frozen, goes_on: false }));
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
