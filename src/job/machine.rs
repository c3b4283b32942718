//! The state machine: reports and the passing of time go in, events come out.
//!
//! It guarantees that a repeated report makes no event, that every minion which was asked to run has a deadline
//! until it ends, and that whenever a job is not running, its latest `finished` event matches its state.

use std::collections::BTreeMap;
use std::time::Duration;

use super::text::one_line;
use super::transition::{Effect, Transition};
use super::{
    Call, Change, ClockTime, IfUnknown, Jid, Job, MAX_MINIONS, Minion, MinionId, Now, Origin, Printed, Progress,
    Report, Source, SourceKind,
};

/// One job, and as many of its minions as the work in hand needs.
///
/// The caller loads every stored minion that a change names. It loads all of them when [`Job::needs_all_minions`] says
/// so, or the job's own deadline is due. A minion that is not loaded is treated as new.
#[derive(Clone, Debug)]
pub struct Machine {
    pub job: Job,
    /// Needed only for an announcement, and when the job's own deadline is due.
    pub call: Option<Call>,
    pub minions: BTreeMap<MinionId, Minion>,
}

/// Why a whole submission is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("job `{jid}` belongs to the source `{owner}`; choose another jid")]
    Taken { jid: Jid, owner: SourceKind },
    #[error("job `{0}` would have more than {MAX_MINIONS} minions; split it into several jobs")]
    TooManyMinions(Jid),
    #[error(
        "field `part` is {part}, but the next of minion `{minion}` is {next}; a part may be at most {} ahead",
        Printed::MAX_AHEAD
    )]
    PartTooFarAhead { minion: MinionId, part: u64, next: u64 },
    #[error("this token may report only for the minions `{limit}`, and `{minion}` is not one of them")]
    NotGranted { minion: MinionId, limit: String },
    #[error("job `{0}` is not this token's own, as others take part in it or announced it; so the token cannot {1}")]
    OthersJob(Jid, &'static str),
    #[error("{0}")]
    NotAdmitted(String),
    #[error("another node has already recorded this")]
    Overtaken,
}

impl Machine {
    /// Creates the job for `report`, if the report allows that. The caller must still apply the report.
    pub fn begin(jid: &Jid, report: &Report, source: &Source, timeout: Duration, now: Now) -> Option<(Self, Effect)> {
        let call = report.if_unknown.call()?.clone();
        let job = Job { asks_for_dry_run: call.dry_run, ..Job::new(jid.clone(), source.clone(), timeout, now) };
        let mut machine = Self { job, call: Some(call), minions: BTreeMap::new() };
        let mut next = Transition::new(&mut machine, now);
        if matches!(report.if_unknown, IfUnknown::MinionInitiated(_)) {
            for id in report.change.minions() {
                next.update(id, |_, _| ());
            }
            next.publish_unannounced(Origin::MinionInitiated);
        }
        let effect = Effect { call_changed: true, ..next.effect };
        Some((machine, effect))
    }

    /// False for a return that the job cannot take: the minion has already sent a different one, or the job is full.
    pub fn has_room_for(&self, change: &Change) -> bool {
        let Change::Returned(id, returned) = change else { return true };
        match self.minions.get(id) {
            Some(minion) => !minion.has_returned() || minion.has_sent(returned),
            None => self.job.counts.total < MAX_MINIONS,
        }
    }

    /// Whether more output would change nothing worth a write: the minion has only just been heard from.
    pub fn expects_output(&self, id: &MinionId, now: Now) -> bool {
        let recently = (self.job.timeout / 10).min(Duration::from_secs(1));
        let is_recent = |minion: &Minion| minion.heard_at.is_some_and(|at| (at..at + recently).contains(&now.wall));
        self.minions.get(id).is_some_and(|minion| minion.has_output && minion.is_known_running() && is_recent(minion))
    }

    pub fn take(&mut self, report: &Report, now: Now) -> Effect {
        self.job.had_secrets |= report.knew_secrets;
        match &report.change {
            Change::Progressed(id, progress) if self.job.had_secrets => {
                let progress = self.safe_progress(id, progress, report.knew_secrets);
                self.apply(&Change::Progressed(id.clone(), progress), now)
            }
            change => self.apply(change, now),
        }
    }

    /// Drops the step's name if the redactor did not know the job's secrets, as the name may hold one.
    fn safe_progress(&self, id: &MinionId, progress: &Progress, knew_secrets: bool) -> Progress {
        let safe = Progress { step: progress.step.clone().filter(|_| knew_secrets), ..*progress };
        // Two nodes may report one step, one with its name and one without. The second is a repeat.
        let is_same = |last: &&Progress| {
            (last.done, last.total) == (safe.done, safe.total) && last.step.is_some() != safe.step.is_some()
        };
        let last = self.minions.get(id).and_then(|minion| minion.progress.as_ref());
        last.filter(is_same).cloned().unwrap_or(safe)
    }

    pub fn apply(&mut self, change: &Change, now: Now) -> Effect {
        let mut next = Transition::new(self, now);
        match change {
            Change::Announced(announcement) => next.announce(announcement),
            Change::Started(id, evidence) => next.start(id, *evidence),
            Change::Progressed(id, progress) => next.progress(id, progress),
            Change::Printed(id, _) => next.note_output(id),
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
            Change::Acted(action) => next.record_action(action),
            Change::Linked(parent) => next.link(parent),
            Change::Managed(minions) => next.mark_managed(minions),
            Change::Unreadable(reason) => next.set_unreadable(reason.as_deref()),
            Change::RecoveredUntil(time) => next.mark_recovered(*time),
        }
        next.settle()
    }

    /// Works out what was not recorded before store format 4. It makes no event. All minions must be loaded.
    pub fn upgrade(&mut self, asks_for_dry_run: Option<bool>) -> Effect {
        let job = &mut self.job;
        job.asks_for_dry_run = job.asks_for_dry_run.or(asks_for_dry_run);
        job.counts.would_change = self.minions.values().filter(|minion| minion.would_change).count();
        // Otherwise the next report would revise the verdict.
        if let Some((_, counts)) = &mut job.last_finished {
            counts.would_change = job.counts.would_change;
        }
        Effect { touched: self.minions.keys().cloned().collect(), call_changed: true, ..Effect::default() }
    }

    /// Acts on every deadline up to `due_until`, of the job and of the minions that are loaded.
    pub fn expire(&mut self, due_until: ClockTime, now: Now) -> Effect {
        let is_due = |deadline: Option<ClockTime>| deadline.is_some_and(|deadline| deadline <= due_until);
        // Check this first: the caller loaded all minions only if the job was due before any of them timed out.
        let job_is_due = is_due(self.job.deadline());
        let mut next = Transition::new(self, now);
        if job_is_due {
            next.pass_job_deadline();
        }
        for id in next.select(|minion| is_due(minion.deadline)) {
            next.pass_deadline(&id);
        }
        next.settle()
    }
}
