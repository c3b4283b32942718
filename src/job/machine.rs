//! The state machine: reports and the passing of time go in, events come out.
//!
//! It guarantees that a repeated report makes no event, that every minion which was asked to run has a deadline
//! until it ends, and that whenever a job is not running, its latest `finished` event matches its state.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;

use super::text::one_line;
use super::transition::Transition;
use super::{
    Call, Change, ClockTime, Event, IfUnknown, Jid, Job, MAX_MINIONS, Minion, MinionId, Now, Origin, Progress, Report,
    ReturnRole, Source, SourceKind,
};

/// One job, and as many of its minions as the work in hand needs.
///
/// The caller loads every stored minion that a change names, and all of them when [`Job::needs_all_minions`]
/// says so or the job's own deadline is due. A minion that is not here is taken not to exist.
#[derive(Clone, Debug)]
pub struct Machine {
    pub job: Job,
    /// Needed only for an announcement, and when the job's own deadline is due.
    pub call: Option<Call>,
    pub minions: BTreeMap<MinionId, Minion>,
}

/// What the caller must store after a transition, besides the job itself.
#[derive(Debug, Default)]
pub struct Effect {
    pub events: Vec<Event>,
    pub touched: BTreeSet<MinionId>,
    pub returns: Vec<KeptReturn>,
    pub call_changed: bool,
    /// The report told us something, though perhaps nothing that makes an event.
    pub news: bool,
}

#[derive(Debug)]
pub struct KeptReturn {
    pub minion: MinionId,
    pub ordinal: usize,
    pub role: ReturnRole,
    pub packed: Bytes,
}

/// Why a sender that waits for an answer has none of its reports taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("job `{jid}` belongs to the source `{owner}`; choose another jid")]
    Taken { jid: Jid, owner: SourceKind },
    #[error("job `{0}` would have more than {MAX_MINIONS} minions; split it into several jobs")]
    TooManyMinions(Jid),
    #[error("another node has already recorded this")]
    Overtaken,
}

impl Machine {
    /// The job that `report` begins, if it may begin one. The report itself is still to be applied.
    pub fn begin(jid: &Jid, report: &Report, source: &Source, timeout: Duration, now: Now) -> Option<(Self, Effect)> {
        let (IfUnknown::AwaitAnnouncement(call) | IfUnknown::MinionInitiated(call)) = &report.if_unknown else {
            return None;
        };
        let job = Job::new(jid.clone(), source.clone(), timeout, now);
        let mut machine = Self { job, call: Some(call.clone()), minions: BTreeMap::new() };
        let mut effect = Effect { call_changed: true, ..Effect::default() };
        if matches!(report.if_unknown, IfUnknown::MinionInitiated(_)) {
            let mut next = Transition { machine: &mut machine, effect: &mut effect, now };
            for id in report.change.minions() {
                next.update(id, |_, _| ());
            }
            next.publish_unannounced(Origin::MinionInitiated);
        }
        Some((machine, effect))
    }

    /// Whether `change` is a return that would count as its minion's own, or repeats one that did.
    pub fn has_room_for(&self, change: &Change) -> bool {
        let Change::Returned(id, returned) = change else { return true };
        match self.minions.get(id) {
            Some(minion) => !minion.has_returned() || minion.has_sent(returned),
            None => self.job.counts.total < MAX_MINIONS,
        }
    }

    pub fn take(&mut self, report: &Report, now: Now) -> Effect {
        self.job.had_secrets |= report.knew_secrets;
        let (Change::Progressed(id, progress), true) = (&report.change, self.job.had_secrets) else {
            return self.apply(&report.change, now);
        };
        // A step's name may hold a secret that could not be recognised.
        let screened = Progress { step: progress.step.clone().filter(|_| report.knew_secrets), ..*progress };
        // Of two nodes that hear one step, only one may know enough to name it.
        let is_same = |last: &&Progress| {
            (last.done, last.total) == (screened.done, screened.total) && last.step.is_some() != screened.step.is_some()
        };
        let last = self.minions.get(id).and_then(|minion| minion.progress.as_ref()).filter(is_same).cloned();
        self.apply(&Change::Progressed(id.clone(), last.unwrap_or(screened)), now)
    }

    pub fn apply(&mut self, change: &Change, now: Now) -> Effect {
        self.transition(now, |next| match change {
            Change::Announced(announcement) => next.announce(announcement),
            Change::Started(id, evidence) => next.start(id, *evidence),
            Change::Progressed(id, progress) => next.progress(id, progress),
            Change::Returned(id, returned) => next.take_return(id, returned),
            Change::Stopped { minion, stop, reason } => next.stop(minion, *stop, &one_line(reason)),
            Change::Probed { probe, minions } => {
                for id in minions {
                    next.update_known(id, |minion, _| minion.probed(probe, now));
                }
            }
            Change::Denied { minion, restarted_at } => next.deny(minion, *restarted_at),
            Change::Resumed { minion, returns } => next.resume(minion, *returns),
            Change::Closed { verdict, reason } => next.close(*verdict, reason.as_deref()),
            Change::Linked(parent) => next.link(parent),
            Change::Managed(minions) => next.mark_managed(minions),
            Change::Unreadable(reason) => next.set_unreadable(reason.as_deref()),
            Change::RecoveredUntil(time) => next.mark_recovered(*time),
        })
    }

    /// Acts on every deadline up to `due_until`, of the job and of the minions that are loaded.
    pub fn expire(&mut self, due_until: ClockTime, now: Now) -> Effect {
        let is_due = |deadline: Option<ClockTime>| deadline.is_some_and(|deadline| deadline <= due_until);
        // Asked first: the caller has loaded all minions only if the job was due before any of them timed out.
        let job_is_due = is_due(self.job.deadline());
        self.transition(now, |next| {
            if job_is_due {
                next.pass_job_deadline();
            }
            for id in next.select(|minion| is_due(minion.deadline)) {
                next.pass_deadline(&id);
            }
        })
    }

    fn transition(&mut self, now: Now, act: impl FnOnce(&mut Transition<'_>)) -> Effect {
        let mut effect = Effect::default();
        let mut next = Transition { machine: self, effect: &mut effect, now };
        act(&mut next);
        next.settle();
        effect
    }
}
