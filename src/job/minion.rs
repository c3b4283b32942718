//! One minion's part in one job, and the rules that concern it alone.
//!
//! A status only moves forward, with three exceptions. Any evidence replaces a timeout. A return replaces any status that
//! did not come from a return, as the minion knows best. A further action (see [`ReturnRole::Further`]) goes through
//! `running` and ends again.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Cause, ClockTime, Counted, Evidence, Jid, Job, MinionMarks, MinionStatus, Now, Progress, ReportedRun,
    ResultDigests, Return, ReturnRole, RunTimes, Stop, Time, is_false, text,
};

/// How long to wait after a denial, for a return that may still be on its way.
const LOST_GRACE: Duration = Duration::from_secs(15);
/// How long another master has to list a minion that one master does not know.
const MISSING_GRACE: Duration = Duration::from_secs(5);
/// How long to wait after the second unanswered probe. Salt's own clients wait as long.
const ANSWER_WAIT: Duration = Duration::from_secs(10);
/// The longest that a run is assumed to wait in a minion's queue.
const LONGEST_QUEUE: Duration = Duration::from_secs(86_400);
/// Stops a sender in a loop from growing one row without end.
const MAX_RETURNS: usize = 100;
/// How many steps with the same `done` are remembered, to recognise repeats.
const MAX_STEPS_SEEN: usize = 32;

/// What we are waiting for, which decides the reason for a timeout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Wait {
    Silence,
    /// It waits for its wave of a batch, with no deadline.
    #[default]
    Turn,
    Missing,
    /// It did not answer the ping with which its batch began.
    LeftOut,
    Unanswered,
    /// It is up, but denies a job that it was never seen to start.
    Unaware,
    Lost,
    LostInRestart,
}

/// The default is pending, and not yet asked to run.
#[serde_with::apply(
    Option => #[serde(skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    bool => #[serde(default, skip_serializing_if = "is_false")],
)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Minion {
    pub status: MinionStatus,
    pub changed: bool,
    pub would_change: bool,
    pub reason: Option<String>,
    pub cause: Option<Cause>,
    pub retcode: Option<i64>,
    pub blocked_by: Option<Jid>,
    pub evidence: Option<Evidence>,
    pub progress: Option<Progress>,
    pub progress_at: Option<Time>,
    /// When it was asked to run, if that was after its job began.
    asked_at: Option<Time>,
    pub started_at: Option<Time>,
    pub heard_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub deadline: Option<ClockTime>,
    pub has_output: bool,
    pub late: bool,
    pub recovered: bool,
    /// Who cut part of its return away, and why.
    pub truncated: Option<String>,
    /// What grouped its return before store format 4. It ignored too much, and now only keeps its group's id the same.
    #[serde(rename = "likeness")]
    pub old_digest: Option<u64>,
    /// None for a return of an older format, until its job has been upgraded.
    pub digests: Option<ResultDigests>,
    /// The jid under which it was asked to run, if that is not its job's.
    pub wave: Option<Jid>,
    pub reported_run: Option<ReportedRun>,
    pub(super) kill_sent: bool,
    /// An announcement named it.
    #[serde_with(skip_apply)]
    pub(super) listed: bool,
    pub(super) wait: Wait,
    /// It is known to be past any queue. A start event does not show that.
    begun: bool,
    unanswered: Vec<Jid>,
    /// [`Now::outages`] when the first of those probes was sent.
    outages_before_probes: Option<u32>,
    /// It is a device that another minion acts for, so it answers no probes.
    is_managed: bool,
    /// What this job said of its next run, so that a repeat is recognised.
    pub(super) expect_next: Option<Duration>,
    steps_seen: Vec<u64>,
    /// The fingerprint of each stored return.
    returns: Vec<u64>,
    #[serde(default, skip_serializing_if = "MinionMarks::is_empty")]
    pub(super) marks: MinionMarks,
}

impl Minion {
    /// It answered without having been listed.
    pub fn is_unexpected(&self, job: &Job) -> bool {
        job.is_announced() && !self.listed
    }

    pub fn has_returned(&self) -> bool {
        !self.returns.is_empty()
    }

    pub fn counted(&self) -> Counted {
        Counted { status: self.status, changed: self.changed, would_change: self.would_change }
    }

    /// Where this run belongs in the minion's history. None if only the job's own time is known.
    pub fn ran_at(&self) -> Option<Time> {
        let returned_at = self.ended_at.filter(|_| self.has_returned() && !self.recovered && !self.late);
        self.started_at.or(returned_at).or(self.asked_at)
    }

    /// What orders its runs when their results are compared. None if only the job's own time is known.
    ///
    /// Only a start that was reported counts. Other evidence shows just that it had started by then, and a minion takes
    /// its jobs in the order in which it was asked.
    pub fn began_at(&self) -> Option<Time> {
        self.started_at.filter(|_| matches!(self.evidence, None | Some(Evidence::Reported))).or(self.asked_at)
    }

    /// When it is known to have been up. A recovered return has only the time at which it was fetched.
    pub fn last_heard(&self, job: &Job) -> Option<Time> {
        if self.recovered { self.ran_at().or(Some(job.published_at)) } else { self.heard_at }
    }

    /// The job named it, but its source knows no such minion.
    pub fn is_missing(&self) -> bool {
        self.wait == Wait::Missing || self.cause == Some(Cause::Missing)
    }

    pub(super) fn has_sent(&self, returned: &Return) -> bool {
        self.returns.contains(&returned.fingerprint)
    }

    /// The index of its latest stored return.
    pub(super) fn return_ordinal(&self) -> usize {
        self.returns.len().saturating_sub(1)
    }

    pub fn awaits_turn(&self) -> bool {
        self.status == MinionStatus::Pending && self.wait == Wait::Turn
    }

    /// It is not known to have been asked to run, and its batch may still ask it.
    pub(super) fn has_no_wave(&self) -> bool {
        self.wave.is_none() && !self.has_returned() && !self.was_left_out()
    }

    /// It was told to kill the job, and may still be running it.
    pub fn has_unconfirmed_kill(&self) -> bool {
        self.kill_sent && self.may_run()
    }

    /// It may be waiting in the minion's queue, where nothing can kill it.
    pub fn may_be_queued(&self, job: &Job) -> bool {
        job.queued && !self.begun && self.may_be_killed()
    }

    /// Its batch left it out, so it surely did not run the job.
    pub fn was_left_out(&self) -> bool {
        self.wait == Wait::LeftOut
    }

    /// None if another probe would be useless.
    pub fn probes_unanswered(&self) -> Option<usize> {
        (self.status.is_awaited() && matches!(self.wait, Wait::Silence | Wait::Unaware))
            .then_some(self.unanswered.len())
    }

    /// It says that it is not running the job, so we may have missed its return.
    pub fn denies_running(&self) -> bool {
        matches!(self.wait, Wait::Unaware | Wait::Lost | Wait::LostInRestart)
    }

    /// When last heard from, it was running the job.
    pub fn is_known_running(&self) -> bool {
        self.status.is_awaited() && self.heard_at.is_some() && self.wait == Wait::Silence && self.unanswered.is_empty()
    }

    /// It was asked to run the job, and is not known to have stopped.
    pub fn may_be_killed(&self) -> bool {
        self.may_run() && !self.awaits_turn() && self.cause != Some(Cause::Missing) && !self.was_left_out()
    }

    /// It may still be running, so a sign of life counts.
    pub(super) fn may_run(&self) -> bool {
        self.status.is_awaited() || self.status == MinionStatus::TimedOut
    }

    /// Marks it as announced. True if that set its deadline, which a repeated announcement does not renew.
    pub(super) fn list(&mut self, wait: Wait, job: &Job, now: Now) -> bool {
        self.listed = true;
        let allowed = match (self.status, self.wait, wait) {
            (MinionStatus::Pending, Wait::Turn | Wait::Missing | Wait::LeftOut, Wait::Silence) => job.timeout,
            (MinionStatus::Pending, Wait::Turn, Wait::Missing) => MISSING_GRACE,
            (MinionStatus::Pending, Wait::Turn, Wait::LeftOut) => Duration::ZERO,
            _ => return false,
        };
        self.wait = wait;
        self.asked_at = Some(now.wall).filter(|&at| at > job.published_at && !job.recovered);
        self.deadline = Some(now.clock + allowed);
        true
    }

    /// Corrects its deadline when the job's real timeout becomes known.
    pub(super) fn change_timeout(&mut self, assumed: Duration, timeout: Duration) {
        if self.wait == Wait::Silence && self.heard_at.is_some() {
            self.deadline = self.deadline.map(|deadline| deadline - assumed + timeout);
        }
    }

    pub(super) fn renew(&mut self, job: &Job, now: Now) {
        self.heard_at = Some(now.wall);
        self.wait_again(job, now);
    }

    /// Gives it the job's whole timeout from now, and forgets what probes have said.
    pub(super) fn wait_again(&mut self, job: &Job, now: Now) {
        self.forget_probes();
        self.wait = Wait::Silence;
        self.deadline = Some(now.clock + job.timeout);
    }

    fn forget_probes(&mut self) {
        self.unanswered.clear();
        self.outages_before_probes = None;
    }

    pub(super) fn mark_managed(&mut self, job: &Job, now: Now) {
        self.is_managed = true;
        if self.wait == Wait::Unanswered {
            self.wait_again(job, now);
        }
        self.forget_probes();
    }

    /// Takes a sign of life. True if that made it `running`.
    pub(super) fn run(&mut self, evidence: Evidence, job: &Job, now: Now) -> bool {
        if !self.may_run() {
            return false;
        }
        self.renew(job, now);
        self.begun |= evidence != Evidence::StartEvent;
        if self.status == MinionStatus::Running {
            return false;
        }
        self.late |= self.status == MinionStatus::TimedOut;
        self.status = MinionStatus::Running;
        self.evidence = Some(evidence);
        self.started_at.get_or_insert(now.wall);
        self.reason = None;
        self.cause = None;
        self.ended_at = None;
        true
    }

    /// Begins the action that follows this many returns. False if that action has already ended.
    pub(super) fn resume(&mut self, returns: usize) -> bool {
        // Past the limit, the action's return would be dropped.
        let is_news = self.returns.len() == returns && returns < MAX_RETURNS;
        if is_news && self.has_returned() && !self.may_run() {
            self.status = MinionStatus::Pending;
        }
        is_news
    }

    /// False if the progress is a repeat or out of date.
    pub(super) fn advance(&mut self, progress: &Progress, now: Time) -> bool {
        let Progress { done, total, step_ended, .. } = self.progress.clone().unwrap_or_default();
        let step = progress.step.as_deref().unwrap_or("");
        let key = xxh3_64(format!("{}\0{step}", progress.total.unwrap_or(0)).as_bytes());
        match progress.done {
            _ if !self.may_run() => return false,
            Some(_) if progress.done < done => return false,
            Some(_) if progress.done > done => self.steps_seen.clear(),
            // The step after this one has already said that it runs.
            Some(_) if progress.step_ended && !step_ended => return false,
            _ if self.steps_seen.contains(&key) => return false,
            _ => {}
        }
        if self.steps_seen.len() == MAX_STEPS_SEEN {
            self.steps_seen.remove(0);
        }
        self.steps_seen.push(key);
        // A report without counts keeps the earlier ones.
        let done = progress.done.or(done);
        let total = progress.total.or(total).map(|total| total.max(done.unwrap_or(0)));
        self.progress = Some(Progress { done, total, ..progress.clone() });
        self.progress_at = Some(now);
        true
    }

    /// Takes a return, and says how to keep it. None for a repeat.
    pub(super) fn take_return(&mut self, returned: &Return, now: Time) -> Option<ReturnRole> {
        if self.has_sent(returned) || self.returns.len() == MAX_RETURNS {
            return None;
        }
        let role = match (self.has_returned(), returned.further) {
            (false, _) => ReturnRole::First,
            (true, true) => ReturnRole::Further,
            _ if returned.recovered && self.truncated.is_some() && self.truncated != returned.truncated => {
                ReturnRole::Whole
            }
            // A cached copy of a return may differ from the live one, and is still a repeat.
            _ if returned.recovered || (self.recovered && self.retcode == returned.retcode) => return None,
            (true, false) => ReturnRole::Other,
        };
        let is_first = matches!(role, ReturnRole::First | ReturnRole::Whole);
        let earlier = self.digests.or(is_first.then_some(returned.digests));
        self.digests = earlier.map(|earlier| earlier.then(role, returned.digests));
        self.returns.push(returned.fingerprint);
        if role != ReturnRole::Other {
            self.late |= role == ReturnRole::First && !self.status.is_awaited();
            let at = self.ended_at.filter(|_| role == ReturnRole::Whole).unwrap_or(now);
            self.end(returned.status, returned.reason.clone(), at);
            self.heard_at = Some(at);
            self.changed |= returned.changed;
            self.retcode = returned.retcode;
            self.would_change |= returned.would_change;
            self.blocked_by.clone_from(&returned.blocked_by);
            self.truncated.clone_from(&returned.truncated);
            self.recovered = returned.recovered;
            self.reported_run = returned.reported_run;
        }
        Some(role)
    }

    /// Takes the times that its report gives. An end that is not between `earliest` and `now` shows that its clock is
    /// wrong, and then only the duration is believed.
    pub(super) fn take_times(&mut self, RunTimes { start, duration }: RunTimes, earliest: Time, now: Time) {
        let end = Some(start + duration).filter(|end| (earliest..=now).contains(end)).unwrap_or(now);
        self.started_at = Some(end - duration);
        self.ended_at = Some(end);
    }

    /// True if that ended it. Only a minion that never started can be skipped.
    pub(super) fn stop(&mut self, stop: Stop, reason: &str, now: Time) -> bool {
        let applies = match stop {
            Stop::Killed => self.may_run(),
            Stop::Skipped => self.status == MinionStatus::Pending,
        };
        if applies {
            self.end(stop.into(), Some(reason.into()), now);
        }
        applies
    }

    pub(super) fn probed(&mut self, probe: &Jid, now: Now) {
        if self.is_managed || self.probes_unanswered().is_none() || self.unanswered.contains(probe) {
            return;
        }
        // An outage may have lost its answer to an earlier probe.
        if self.outages_before_probes.replace(now.outages) != Some(now.outages) {
            self.unanswered.clear();
        }
        self.unanswered.push(probe.clone());
        if self.unanswered.len() >= 2 {
            self.wait = Wait::Unanswered;
            self.deadline = self.deadline.min(Some(now.clock + ANSWER_WAIT));
        }
    }

    /// Unanswered probes shortened its deadline, but an outage since then may have lost the answers.
    pub(super) fn outage_may_hide_answer(&self, now: Now) -> bool {
        self.wait == Wait::Unanswered && self.outages_before_probes != Some(now.outages)
    }

    /// Whether a denial only means that the run is in the minion's queue. A run that died in its first state looks the
    /// same, so we stop assuming this after a restart or after `LONGEST_QUEUE`.
    pub(super) fn is_queued(&self, job: &Job, restarted_at: Option<Time>, now: Now) -> bool {
        job.queued
            && !self.begun
            && restarted_at < Some(job.published_at)
            && now.wall.since(job.published_at) < LONGEST_QUEUE
    }

    /// It says that it does not run the job, and is not merely queued.
    pub(super) fn deny(&mut self, restarted_at: Option<Time>, job: &Job, now: Now) {
        self.forget_probes();
        match (self.status, self.wait) {
            // The denial shows only that it is up. Its ordinary deadline holds.
            (_, Wait::Unanswered) if job.has_managed_minions => self.wait_again(job, now),
            _ if job.has_managed_minions => {}
            (MinionStatus::Running, Wait::Lost | Wait::LostInRestart) => {}
            (MinionStatus::Running, _) => {
                self.wait = if restarted_at >= self.started_at { Wait::LostInRestart } else { Wait::Lost };
                self.deadline = Some(now.clock + LOST_GRACE);
            }
            (MinionStatus::Pending, Wait::Silence) => self.wait = Wait::Unaware,
            // It did answer after all, so the probes' short deadline no longer holds.
            (MinionStatus::Pending, Wait::Unanswered) => {
                self.wait_again(job, now);
                self.wait = Wait::Unaware;
            }
            _ => {}
        }
    }

    /// Takes back the timeout of a minion that is still queued.
    pub(super) fn requeue(&mut self, job: &Job, now: Now) -> bool {
        let revived = self.run(Evidence::Probe, job, now);
        self.begun = false;
        revived
    }

    pub(super) fn time_out(&mut self, job: &Job, now: Time) -> (Cause, String) {
        let (cause, mut reason) = self.why_timed_out(job);
        // Lead with the progress, because the machine may be half changed.
        if let Some(Progress { done: Some(done @ 1..), total, .. }) = self.progress {
            let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
            reason = format!("went silent after {done}{of_total}: {reason}");
        }
        let was_left_out = self.was_left_out();
        self.end(MinionStatus::TimedOut, Some(reason.clone()), now);
        self.cause = Some(cause);
        if was_left_out {
            self.wait = Wait::LeftOut;
        }
        (cause, reason)
    }

    fn why_timed_out(&self, job: &Job) -> (Cause, String) {
        let timeout = text::duration(job.timeout);
        let silent = |reason: &str| (Cause::Silent, reason.to_owned());
        let lost = |reason: &str| (Cause::Lost, reason.to_owned());
        let has_steps_done = self.progress.as_ref().is_some_and(|progress| progress.done > Some(0));
        match self.wait {
            Wait::Silence if has_steps_done => silent(&format!("no answer for {timeout}; outcome unknown")),
            Wait::Silence if self.status == MinionStatus::Running => {
                silent(&format!("started, then no answer for {timeout}; outcome unknown"))
            }
            Wait::Silence | Wait::Unanswered | Wait::Unaware if job.guessed && self.started_at.is_none() => {
                silent("no answer, may not have matched the target")
            }
            Wait::Silence => silent(&format!("no answer in {timeout}")),
            Wait::Turn => silent(&format!("its turn never came: the job was silent for {timeout}")),
            Wait::LeftOut if job.guessed => {
                silent("never asked to run: it did not answer the batch's ping, and may not have matched the target")
            }
            Wait::LeftOut => silent("never asked to run: it did not answer the batch's ping"),
            Wait::Unanswered => silent("no answer to two probes; it may be down or cut off"),
            Wait::Unaware => silent("no answer; it is up, but says that it is not running this job"),
            Wait::Missing => (Cause::Missing, "no such minion is known".into()),
            Wait::Lost => lost("no longer runs the job, and sent no return; outcome unknown"),
            Wait::LostInRestart => lost("restarted during the job, and sent no return; outcome unknown"),
        }
    }

    fn end(&mut self, status: MinionStatus, reason: Option<String>, now: Time) {
        self.status = status;
        self.reason = reason;
        self.ended_at = Some(now);
        self.cause = None;
        self.deadline = None;
        self.wait = Wait::Silence;
        self.forget_probes();
        if status != MinionStatus::TimedOut {
            self.steps_seen.clear();
        }
    }
}
