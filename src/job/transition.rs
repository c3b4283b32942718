//! One step of the state machine: the rules that tie minions to their job, and the events that they make.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde_json::value::RawValue;

use super::minion::Wait;
use super::outcome::raw;
use super::record::Hold;
use super::{
    Action, Announcement, Call, Counted, Event, EventBody, Evidence, INLINE_LIMIT, Job, JobStatus, Kill, MAX_MINIONS,
    Machine, Minion, MinionId, MinionStatus, Now, Origin, Parent, Progress, Rerun, Return, ReturnRole, RunTimes, Stop,
    Time, Unreadable, text,
};

const CUT_TARGET_BYTES: usize = 256;

/// What the caller must store after a transition, besides the job itself.
#[derive(Debug, Default)]
pub struct Effect {
    pub events: Vec<Event>,
    pub touched: BTreeSet<MinionId>,
    pub returns: Vec<KeptReturn>,
    pub call_changed: bool,
    /// The report was not a repeat, even if it made no event.
    pub news: bool,
}

#[derive(Debug)]
pub struct KeptReturn {
    pub minion: MinionId,
    pub ordinal: usize,
    pub role: ReturnRole,
    pub packed: Bytes,
}

pub(super) struct Transition<'a> {
    job: &'a mut Job,
    call: &'a mut Option<Call>,
    minions: &'a mut BTreeMap<MinionId, Minion>,
    now: Now,
    pub effect: Effect,
}

impl<'a> Transition<'a> {
    pub fn new(Machine { job, call, minions }: &'a mut Machine, now: Now) -> Self {
        Self { job, call, minions, now, effect: Effect::default() }
    }

    pub fn announce(&mut self, announcement: &Announcement) {
        let is_first = !self.job.is_announced();
        let was_running = self.job.status() == JobStatus::Running;
        if is_first {
            self.take_first_announcement(announcement);
        }
        if let Some(parent) = &announcement.parent {
            self.link(parent);
        }

        if let Some(announced) = &announcement.batch {
            let batch = self.job.batch.get_or_insert_with(|| announced.clone());
            batch.stop_jid = batch.stop_jid.take().or_else(|| announced.stop_jid.clone());
        }
        if let Some(wave) = &announcement.wave {
            for id in &announcement.minions {
                self.update(id, |minion, _| minion.wave = Some(wave.clone()));
            }
        }

        // A batch's waves have exact targets, so only its list of left-out minions shows that it guessed.
        self.job.guessed |= announcement.guessed && !announcement.left_out.is_empty();
        let added = self.list_minions(announcement);
        if announcement.all_were_asked {
            self.list_minions(&Announcement { minions: self.select(Minion::awaits_turn), ..Announcement::default() });
        }
        let is_news = is_first || !added.is_empty();
        if announcement.open && self.job.hold == Hold::None && (is_news || was_running) {
            self.job.hold = Hold::Open;
            self.note_activity();
        }
        if is_news {
            self.publish(&added, is_first);
            self.skip_those_never_to_run();
        }
    }

    /// Returns the minions that no earlier announcement listed.
    fn list_minions(&mut self, announcement: &Announcement) -> Vec<MinionId> {
        let Announcement { minions, later, missing, left_out, .. } = announcement;
        let lists =
            [(minions, Wait::Silence), (later, Wait::Turn), (missing, Wait::Missing), (left_out, Wait::LeftOut)];
        let now = self.now;
        let mut added = Vec::new();
        for (ids, wait) in lists {
            for id in ids {
                let is_new = !self.minions.get(id).is_some_and(|minion| minion.listed);
                let Some(got_deadline) = self.update(id, |minion, job| minion.list(wait, job, now)) else { continue };
                if is_new {
                    added.push(id.clone());
                }
                if is_new || got_deadline {
                    self.note_activity();
                }
            }
        }
        added
    }

    /// The first announcement says what the job is. Later ones only add minions.
    fn take_first_announcement(&mut self, announcement: &Announcement) {
        let job = &mut self.job;
        job.origin = Some(Origin::Announced);
        job.announcement_due = None;
        let assumed_timeout = job.timeout;
        job.timeout = announcement.timeout.unwrap_or(job.timeout);
        job.guessed = announcement.guessed;
        job.queued = announcement.queued;
        job.wave_pause = announcement.wave_pause;
        job.gathering_until = announcement.gather.map(|wait| self.now.clock + wait);
        job.recovered = announcement.recovered_from.is_some();
        job.published_at = job.published_at.min(announcement.recovered_from.unwrap_or(self.now.wall));
        // An announcement without a function keeps the call that the minions reported.
        if !announcement.call.fun.is_empty() || self.call.as_ref().is_none_or(|call| call.fun.is_empty()) {
            *self.call = Some(announcement.call.clone());
        }
        job.asks_for_dry_run = announcement.call.dry_run.or(job.asks_for_dry_run);
        job.is_dry_run_by_return &= announcement.call.dry_run.is_none();
        job.reported_end = None;
        self.effect.call_changed = true;
        self.note_activity();
        for id in self.select(|minion| minion.status.is_awaited()) {
            self.update(&id, |minion, job| minion.change_timeout(assumed_timeout, job.timeout));
        }
    }

    pub fn publish_unannounced(&mut self, origin: Origin) {
        self.job.origin = Some(origin);
        self.job.announcement_due = None;
        self.publish(&self.select(|_| true), true);
    }

    fn publish(&mut self, added: &[MinionId], has_new_call: bool) {
        let job = &self.job;
        let call = self.call.as_ref().expect("the caller loads the call before an announcement or the job's deadline");
        let fits = |value: &RawValue| value.get().len() <= INLINE_LIMIT;
        let arg = fits(&call.arg).then(|| call.arg.clone());
        let minions = Some(raw(&added)).filter(|minions| fits(minions));
        // A further announcement takes only a few bytes to send, and must not cost a megabyte.
        let tgt_cut = !has_new_call && (call.tgt.len() > INLINE_LIMIT || !fits(&raw(&call.tgt)));
        let published = EventBody::Published {
            fun: call.fun.to_string(),
            tgt: if tgt_cut { text::cut(&call.tgt, CUT_TARGET_BYTES).into() } else { call.tgt.clone() },
            tgt_cut,
            user: call.user.clone(),
            parent: job.parent.as_ref().map(|parent| parent.jid.clone()),
            parent_inferred: job.parent.as_ref().is_some_and(|parent| parent.inferred),
            origin: job.origin.unwrap_or(Origin::PublishNotSeen),
            recovered: job.recovered,
            dry_run: job.is_dry_run(),
            total: job.counts.total,
            href: (arg.is_none() || minions.is_none() || tgt_cut).then(|| job.jid.href()),
            arg_omitted: arg.is_none(),
            minions_omitted: minions.is_none(),
            arg,
            minions,
        };
        self.emit_about(added, published);
    }

    pub fn start(&mut self, id: &MinionId, evidence: Evidence) {
        let now = self.now;
        let Some(started) = self.update(id, |minion, job| minion.run(evidence, job, now)) else { return };
        if self.minions[id].may_run() {
            self.note_activity();
        }
        if started {
            self.emit_started(id, evidence);
        }
    }

    pub fn note_output(&mut self, id: &MinionId) {
        self.update(id, |minion, _| minion.has_output = true);
        self.start(id, Evidence::Progress);
    }

    pub fn resume(&mut self, id: &MinionId, returns: usize) {
        if self.update(id, |minion, _| minion.resume(returns)) == Some(true) {
            self.start(id, Evidence::Reported);
        }
    }

    fn emit_started(&mut self, id: &MinionId, evidence: Evidence) {
        let minion = &self.minions[id];
        let (late, unexpected) = (minion.late, minion.is_unexpected(self.job));
        self.emit(EventBody::MinionStarted { minion: id.clone(), evidence, late, unexpected });
    }

    pub fn progress(&mut self, id: &MinionId, progress: &Progress) {
        let now = self.now.wall;
        let Some(advanced) = self.update(id, |minion, _| minion.advance(progress, now)) else { return };
        // Even repeated progress is a sign of life.
        self.start(id, Evidence::Progress);
        if advanced && let Some(progress) = self.minions[id].progress.clone() {
            self.emit(EventBody::MinionProgress { minion: id.clone(), progress });
        }
    }

    pub fn take_return(&mut self, id: &MinionId, returned: &Return) {
        let now = self.now.wall;
        let Some(role) = self.update(id, |minion, _| minion.take_return(returned, now)).flatten() else { return };
        let ordinal = self.minions[id].return_ordinal();
        self.effect.returns.push(KeptReturn { minion: id.clone(), ordinal, role, packed: returned.packed.clone() });
        self.effect.news = true;
        if role == ReturnRole::Other {
            return;
        }
        self.note_activity();
        self.take_times(id, returned.times);
        if returned.is_dry_run && self.job.asks_for_dry_run.is_none() {
            self.job.asks_for_dry_run = Some(true);
            self.job.is_dry_run_by_return = true;
        }
        if self.job.declared_dry_run() == Some(true) && returned.changed && !returned.has_steps {
            // Without steps, that flag is its only way to say that it would change something.
            self.update(id, |minion, _| {
                minion.changed = false;
                minion.would_change = true;
            });
        }
        let minion = &self.minions[id];
        self.emit(EventBody::MinionReturned {
            minion: id.clone(),
            status: minion.status,
            changed: minion.changed,
            would_change: minion.would_change,
            retcode: minion.retcode,
            reason: minion.reason.clone(),
            blocked_by: minion.blocked_by.clone(),
            value: returned.inline.clone(),
            return_omitted: returned.inline.is_none(),
            href: returned.inline.is_none().then(|| self.job.jid.minion_href(id)),
            truncated: minion.truncated.is_some(),
            late: minion.late,
            recovered: minion.recovered,
            unexpected: minion.is_unexpected(self.job),
        });
    }

    /// A job that is known only from its reports also takes its own times from them.
    fn take_times(&mut self, id: &MinionId, times: Option<RunTimes>) {
        let now = self.now.wall;
        let Some(times) = times else {
            self.job.reported_end = None;
            return;
        };
        // A report that becomes a job of its own is announced in the same instant.
        let was_announced = self.job.is_announced() && self.job.published_at < now;
        let earliest = if was_announced { self.job.published_at } else { Time::default() };
        self.update(id, |minion, _| minion.take_times(times, earliest, now));
        if !was_announced {
            let Minion { started_at, ended_at, .. } = self.minions[id];
            self.job.published_at = self.job.published_at.min(started_at.unwrap_or(now));
            self.job.reported_end = self.job.reported_end.max(ended_at);
        }
    }

    pub fn stop(&mut self, id: &MinionId, stop: Stop, reason: &str) {
        let now = self.now.wall;
        if self.update(id, |minion, _| minion.stop(stop, reason, now)) == Some(true) {
            self.emit(EventBody::MinionStopped { minion: id.clone(), status: stop, reason: reason.into() });
        }
    }

    pub fn deny(&mut self, id: &MinionId, restarted_at: Option<Time>) {
        let now = self.now;
        let revived = self.update_known(id, |minion, job| {
            match minion.status {
                _ if !minion.is_queued(job, restarted_at, now) => minion.deny(restarted_at, job, now),
                MinionStatus::TimedOut => return minion.requeue(job, now),
                _ if minion.awaits_turn() => {}
                MinionStatus::Pending | MinionStatus::Running => minion.renew(job, now),
                _ => {}
            }
            false
        });
        if revived == Some(true) {
            self.note_activity();
            self.emit_started(id, Evidence::Probe);
        }
    }

    /// The first verdict stands, except that `timed-out` is provisional, and a failure corrects a success.
    pub fn close(&mut self, verdict: Option<JobStatus>, reason: Option<&str>) {
        use JobStatus::{Failed, Succeeded, TimedOut};
        self.job.hold = match (self.job.hold, verdict) {
            (Hold::Judged(Succeeded), Some(Failed)) => Hold::Judged(Failed),
            (Hold::Judged(TimedOut), Some(verdict)) if verdict != TimedOut => Hold::Judged(verdict),
            (Hold::Judged(_), _) | (Hold::Closed | Hold::CutShort, None) => return,
            (_, Some(verdict)) => Hold::Judged(verdict),
            (_, None) => Hold::Closed,
        };
        self.job.reason = verdict.and(reason).map(Into::into);
        self.effect.news = true;
        self.skip_those_never_to_run();
    }

    fn skip_those_never_to_run(&mut self) {
        let never_to_run = match self.job.hold {
            Hold::Judged(_) if self.job.batch.is_none() => self.select(|minion| minion.status == MinionStatus::Pending),
            // The minions of a wave that has been sent run the job, although they may not have said so yet.
            Hold::Judged(_) | Hold::Closed | Hold::CutShort => self.select(Minion::awaits_turn),
            Hold::None | Hold::Open | Hold::Lapsed => return,
        };
        if self.job.hold == Hold::Closed && !never_to_run.is_empty() {
            self.job.hold = Hold::CutShort;
        }
        for id in never_to_run {
            self.stop(&id, Stop::Skipped, "not run: the job ended before its turn");
        }
    }

    pub fn link(&mut self, parent: &Parent) {
        let is_better = self.job.parent.as_ref().is_none_or(|known| known.inferred && !parent.inferred);
        if is_better && parent.jid != self.job.jid {
            self.job.parent = Some(parent.clone());
            self.effect.news = true;
        }
    }

    pub fn record_action(&mut self, action: &Action) {
        let at = self.now.wall;
        let actions = &mut self.job.actions;
        match action.clone() {
            Action::Launched { by, rerun_of } => {
                actions.launched_by = by;
                actions.rerun_of = rerun_of;
            }
            Action::RunAgain { rerun, .. } if actions.reruns.iter().any(|known| known.jid == rerun) => {}
            Action::RunAgain { by, rerun } => {
                actions.reruns.push(Rerun { jid: rerun.clone(), by: by.clone(), at });
                self.emit(EventBody::Rerun { rerun, by });
            }
            Action::KillSent { by, minions, warnings } => {
                actions.kill = Some(Kill { by: by.clone(), at, warnings });
                for id in &minions {
                    self.update_known(id, |minion, _| minion.kill_sent = true);
                }
                self.emit_about(&minions, EventBody::KillSent { by, total: minions.len() });
            }
        }
    }

    pub fn mark_managed(&mut self, managed: &[MinionId]) {
        let now = self.now;
        let is_first = !std::mem::replace(&mut self.job.has_managed_minions, true);
        for id in managed {
            self.update_known(id, |minion, job| minion.mark_managed(job, now));
        }
        // Denials from before we knew this prove nothing.
        for id in self.select(|minion| is_first && minion.denies_running()) {
            self.update(&id, |minion, job| minion.wait_again(job, now));
        }
    }

    pub fn set_unreadable(&mut self, reason: Option<&str>) {
        let since = self.job.unreadable.as_ref().map_or(self.now.wall, |earlier| earlier.since);
        self.job.unreadable = reason.map(|reason| Unreadable { since, reason: reason.into() });
    }

    pub fn mark_recovered(&mut self, until: Time) {
        self.job.recovered_until = self.job.recovered_until.max(Some(until));
    }

    pub fn pass_job_deadline(&mut self) {
        if self.job.origin.is_none() {
            return self.publish_unannounced(Origin::PublishNotSeen);
        }
        if self.job.gathering_until.take().is_some() {
            return;
        }
        if self.job.unreadable.is_some() {
            return self.note_activity();
        }
        // An open job has gone silent. Minions that wait for their wave time out, which late evidence can undo.
        self.job.hold = Hold::Lapsed;
        for id in self.select(Minion::awaits_turn) {
            self.time_out(&id);
        }
    }

    /// A minion does not time out if its answer could not have reached us.
    pub fn pass_deadline(&mut self, id: &MinionId) {
        let now = self.now;
        if self.job.unreadable.is_some() || self.minions[id].outage_may_hide_answer(now) {
            self.update(id, |minion, job| minion.wait_again(job, now));
        } else {
            self.time_out(id);
        }
    }

    fn time_out(&mut self, id: &MinionId) {
        let now = self.now.wall;
        if let Some((cause, reason)) = self.update(id, |minion, job| minion.time_out(job, now)) {
            self.emit(EventBody::TimedOut { minion: id.clone(), cause, reason });
        }
    }

    /// Ends or reopens the job if its minions now say so. Every transition ends here.
    pub fn settle(mut self) -> Effect {
        let (status, counts) = (self.job.status(), self.job.counts);
        if status == JobStatus::Running {
            self.job.finished_at = None;
        } else if self.job.finished_at.is_none() || self.job.last_finished != Some((status, counts)) {
            let previous_status = self.job.last_finished.replace((status, counts)).map(|(status, _)| status);
            self.job.finished_at = self.job.reported_end.filter(|_| counts.timed_out == 0).or(Some(self.now.wall));
            let (reason, revised, dry_run) = (self.job.reason(), previous_status.is_some(), self.job.is_dry_run());
            // The journal fills this in, as the call and most minions may not be loaded.
            let subject = Default::default();
            self.emit(EventBody::Finished { status, counts, reason, revised, previous_status, dry_run, subject });
        }
        self.effect
    }

    /// Restarts the silence after which an open job times out.
    fn note_activity(&mut self) {
        self.job.quiet_since = self.now.clock;
        if self.job.hold == Hold::Lapsed {
            self.job.hold = Hold::Open;
        }
    }

    pub fn emit(&mut self, body: EventBody) {
        self.emit_about(&[], body);
    }

    fn emit_about(&mut self, listed: &[MinionId], body: EventBody) {
        self.effect.news = true;
        // Each is marked with the event.
        self.effect.touched.extend(listed.iter().filter(|id| self.minions.contains_key(*id)).cloned());
        self.effect.events.push(Event { job_status: self.job.status(), body, listed: listed.into() });
    }

    pub fn select(&self, wanted: impl Fn(&Minion) -> bool) -> Vec<MinionId> {
        self.minions.iter().filter(|(_, minion)| wanted(minion)).map(|(id, _)| id.clone()).collect()
    }

    /// Every change to a minion goes through here, to keep the counts right. Adds a new minion, or returns None if the
    /// job is full.
    pub fn update<T>(&mut self, id: &MinionId, change: impl FnOnce(&mut Minion, &Job) -> T) -> Option<T> {
        if !self.minions.contains_key(id) {
            if self.job.counts.total >= MAX_MINIONS {
                self.job.truncated = true;
                return None;
            }
            self.job.counts.add(Counted::default());
        }
        let minion = self.minions.entry(id.clone()).or_default();
        let before = minion.counted();
        let result = change(minion, self.job);
        self.job.counts.remove(before);
        self.job.counts.add(minion.counted());
        self.effect.touched.insert(id.clone());
        Some(result)
    }

    /// Like `update`, but never adds a minion.
    pub fn update_known<T>(&mut self, id: &MinionId, change: impl FnOnce(&mut Minion, &Job) -> T) -> Option<T> {
        self.minions.contains_key(id).then(|| self.update(id, change)).flatten()
    }
}
