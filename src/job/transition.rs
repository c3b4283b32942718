//! One move of the state machine, at one instant: the rules that tie minions to their job, and the events they make.

use serde_json::value::RawValue;

use super::machine::{Effect, KeptReturn, Machine};
use super::minion::Wait;
use super::outcome::raw;
use super::record::Hold;
use super::{
    Announcement, Event, EventBody, Evidence, INLINE_LIMIT, Job, JobStatus, MAX_MINIONS, Minion, MinionId,
    MinionStatus, Now, Origin, Parent, Progress, Return, ReturnRole, Stop, Time, Unreadable,
};

pub(super) struct Transition<'a> {
    pub machine: &'a mut Machine,
    pub effect: &'a mut Effect,
    pub now: Now,
}

impl Transition<'_> {
    pub fn announce(&mut self, announcement: &Announcement) {
        let is_first = !self.machine.job.is_announced();
        let was_running = self.machine.job.status() == JobStatus::Running;
        if is_first {
            self.adopt(announcement);
        }
        if let Some(parent) = &announcement.parent {
            self.link(parent);
        }

        // Each wave of a batch is aimed at an exact list, whatever the batch was aimed at.
        self.machine.job.guessed |= announcement.guessed && !announcement.left_out.is_empty();

        let now = self.now;
        let mut added = Vec::new();
        let lists = [
            (&announcement.minions, Wait::Silence),
            (&announcement.later, Wait::Turn),
            (&announcement.missing, Wait::Missing),
            (&announcement.left_out, Wait::LeftOut),
        ];
        for (ids, wait) in lists {
            for id in ids {
                let change = self.update(id, |minion, job| {
                    let before = (minion.listed, minion.wait);
                    minion.list(wait, job, now);
                    (!before.0, before.1 != minion.wait)
                });
                let (is_new, was_asked) = change.unwrap_or_default();
                added.extend(is_new.then(|| id.clone()));
                if is_new || was_asked {
                    self.note_activity();
                }
            }
        }

        let is_news = is_first || !added.is_empty();
        if announcement.open && self.machine.job.hold == Hold::None && (is_news || was_running) {
            self.machine.job.hold = Hold::Open;
            self.note_activity();
        }
        if is_news {
            self.publish(&added);
            self.skip_those_never_to_run();
        }
    }

    /// The first announcement says what the job is. Later ones only add minions.
    fn adopt(&mut self, announcement: &Announcement) {
        let job = &mut self.machine.job;
        job.origin = Some(Origin::Announced);
        job.announcement_due = None;
        let assumed_timeout = job.timeout;
        job.timeout = announcement.timeout.unwrap_or(job.timeout);
        (job.guessed, job.queued) = (announcement.guessed, announcement.queued);
        job.wave_pause = announcement.wave_pause;
        job.gathering_until = announcement.gather.map(|wait| self.now.clock + wait);
        job.recovered = announcement.recovered_from.is_some();
        job.published_at = job.published_at.min(announcement.recovered_from.unwrap_or(self.now.wall));
        // One that is only a list of minions leaves what they have said of the call.
        if !announcement.call.fun.is_empty() || self.machine.call.as_ref().is_none_or(|call| call.fun.is_empty()) {
            self.machine.call = Some(announcement.call.clone());
        }
        self.effect.call_changed = true;
        self.note_activity();
        for id in self.select(|minion| minion.status.is_awaited()) {
            self.update(&id, |minion, job| minion.change_timeout(assumed_timeout, job.timeout));
        }
    }

    pub fn publish_unannounced(&mut self, origin: Origin) {
        self.machine.job.origin = Some(origin);
        self.machine.job.announcement_due = None;
        self.publish(&self.select(|_| true));
    }

    fn publish(&mut self, added: &[MinionId]) {
        let job = &self.machine.job;
        let call =
            self.machine.call.as_ref().expect("the caller loads the call before an announcement or the job's deadline");
        let fits = |value: &RawValue| value.get().len() <= INLINE_LIMIT;
        let arg = fits(&call.arg).then(|| call.arg.clone());
        let minions = Some(raw(&added)).filter(|minions| fits(minions));
        self.emit(EventBody::Published {
            fun: call.fun.to_string(),
            tgt: call.tgt.clone(),
            user: call.user.clone(),
            parent: job.parent.as_ref().map(|parent| parent.jid.clone()),
            parent_inferred: job.parent.as_ref().is_some_and(|parent| parent.inferred),
            origin: job.origin.unwrap_or(Origin::PublishNotSeen),
            recovered: job.recovered,
            total: job.counts.total,
            href: (arg.is_none() || minions.is_none()).then(|| job.jid.href()),
            arg_omitted: arg.is_none(),
            minions_omitted: minions.is_none(),
            arg,
            minions,
        });
    }

    pub fn start(&mut self, id: &MinionId, evidence: Evidence) {
        let now = self.now;
        let started = self.update(id, |minion, job| (minion.may_run(), minion.run(evidence, job, now)));
        let (is_alive, started) = started.unwrap_or_default();
        if is_alive {
            self.note_activity();
        }
        if started {
            self.emit_started(id, evidence);
        }
    }

    pub fn resume(&mut self, id: &MinionId, returns: usize) {
        if self.update(id, |minion, _| minion.resume(returns)) == Some(true) {
            self.start(id, Evidence::Reported);
        }
    }

    fn emit_started(&mut self, id: &MinionId, evidence: Evidence) {
        let minion = &self.machine.minions[id];
        let (late, unexpected) = (minion.late, minion.is_unexpected(&self.machine.job));
        self.emit(EventBody::MinionStarted { minion: id.clone(), evidence, late, unexpected });
    }

    pub fn progress(&mut self, id: &MinionId, progress: &Progress) {
        let Some(advanced) = self.update(id, |minion, _| minion.advance(progress)) else { return };
        // Even old news is a sign of life.
        self.start(id, Evidence::Progress);
        if let (true, Some(progress)) = (advanced, self.machine.minions[id].progress.clone()) {
            self.emit(EventBody::MinionProgress { minion: id.clone(), progress });
        }
    }

    pub fn take_return(&mut self, id: &MinionId, returned: &Return) {
        let now = self.now.wall;
        let Some(role) = self.update(id, |minion, _| minion.take_return(returned, now)).flatten() else {
            return;
        };
        let ordinal = self.machine.minions[id].return_ordinal();
        self.effect.returns.push(KeptReturn { minion: id.clone(), ordinal, role, packed: returned.packed.clone() });
        self.effect.news = true;
        if role == ReturnRole::Other {
            return;
        }
        self.note_activity();
        let (job, minion) = (&self.machine.job, &self.machine.minions[id]);
        self.emit(EventBody::MinionReturned {
            minion: id.clone(),
            status: minion.status,
            changed: minion.changed,
            retcode: minion.retcode,
            reason: minion.reason.clone(),
            blocked_by: minion.blocked_by.clone(),
            value: returned.inline.clone(),
            return_omitted: returned.inline.is_none(),
            href: returned.inline.is_none().then(|| job.jid.minion_href(id)),
            truncated: minion.truncated.is_some(),
            late: minion.late,
            recovered: minion.recovered,
            unexpected: minion.is_unexpected(job),
        });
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
        let job = &mut self.machine.job;
        job.hold = match (job.hold, verdict) {
            (Hold::Judged(Succeeded), Some(Failed)) => Hold::Judged(Failed),
            (Hold::Judged(TimedOut), Some(verdict)) if verdict != TimedOut => Hold::Judged(verdict),
            (Hold::Judged(_), _) | (Hold::Closed | Hold::CutShort, None) => return,
            (_, Some(verdict)) => Hold::Judged(verdict),
            (_, None) => Hold::Closed,
        };
        job.reason = verdict.and(reason).map(Into::into);
        self.effect.news = true;
        self.skip_those_never_to_run();
    }

    fn skip_those_never_to_run(&mut self) {
        let never_to_run = match self.machine.job.hold {
            Hold::Judged(_) => self.select(|minion| minion.status == MinionStatus::Pending),
            Hold::Closed | Hold::CutShort => self.select(Minion::awaits_turn),
            Hold::None | Hold::Open | Hold::Lapsed => return,
        };
        if self.machine.job.hold == Hold::Closed && !never_to_run.is_empty() {
            self.machine.job.hold = Hold::CutShort;
        }
        for id in never_to_run {
            self.stop(&id, Stop::Skipped, "not run: the job ended before its turn");
        }
    }

    pub fn link(&mut self, parent: &Parent) {
        let job = &mut self.machine.job;
        let is_better = job.parent.as_ref().is_none_or(|known| known.inferred && !parent.inferred);
        if is_better && parent.jid != job.jid {
            job.parent = Some(parent.clone());
            self.effect.news = true;
        }
    }

    pub fn mark_managed(&mut self, managed: &[MinionId]) {
        let now = self.now;
        let is_first = !std::mem::replace(&mut self.machine.job.has_managed_minions, true);
        for id in managed {
            self.update_known(id, |minion, job| minion.mark_managed(job, now));
        }
        // A denial that came before this was known proves nothing either.
        for id in self.select(|minion| is_first && minion.denies_running()) {
            self.update(&id, |minion, job| minion.wait_again(job, now));
        }
    }

    pub fn set_unreadable(&mut self, reason: Option<&str>) {
        let job = &mut self.machine.job;
        let since = job.unreadable.as_ref().map_or(self.now.wall, |earlier| earlier.since);
        job.unreadable = reason.map(|reason| Unreadable { since, reason: reason.into() });
    }

    pub fn mark_recovered(&mut self, until: Time) {
        let job = &mut self.machine.job;
        job.recovered_until = job.recovered_until.max(Some(until));
    }

    pub fn pass_job_deadline(&mut self) {
        let job = &mut self.machine.job;
        if job.origin.is_none() {
            return self.publish_unannounced(Origin::PublishNotSeen);
        }
        if job.gathering_until.take().is_some() {
            return;
        }
        if job.unreadable.is_some() {
            return self.note_activity();
        }
        // It is open, and has gone silent. Those still waiting their turn time out, which late evidence can take back.
        job.hold = Hold::Lapsed;
        for id in self.select(Minion::awaits_turn) {
            self.time_out(id);
        }
    }

    /// A minion is not called silent if we could not have heard it.
    pub fn pass_deadline(&mut self, id: &MinionId) {
        let now = self.now;
        if self.machine.job.unreadable.is_some() || self.machine.minions[id].may_have_answered_unheard(now) {
            self.update(id, |minion, job| minion.wait_again(job, now));
        } else {
            self.time_out(id.clone());
        }
    }

    fn time_out(&mut self, id: MinionId) {
        let now = self.now.wall;
        if let Some((cause, reason)) = self.update(&id, |minion, job| minion.time_out(job, now)) {
            self.emit(EventBody::TimedOut { minion: id, cause, reason });
        }
    }

    /// Ends or reopens the job if its minions now say so. Every transition ends here.
    pub fn settle(&mut self) {
        let job = &mut self.machine.job;
        let (status, counts) = (job.status(), job.counts);
        if status == JobStatus::Running {
            job.finished_at = None;
        } else if job.finished_at.is_none() || job.last_finished != Some((status, counts)) {
            let revised = job.last_finished.replace((status, counts)).is_some();
            job.finished_at = Some(self.now.wall);
            let reason = job.reason();
            self.emit(EventBody::Finished { status, counts, reason, revised });
        }
    }

    /// Something happened in the job, so if it is open it is not silent.
    fn note_activity(&mut self) {
        let job = &mut self.machine.job;
        job.quiet_since = self.now.clock;
        if job.hold == Hold::Lapsed {
            job.hold = Hold::Open;
        }
    }

    fn emit(&mut self, body: EventBody) {
        self.effect.news = true;
        self.effect.events.push(Event { job_status: self.machine.job.status(), body });
    }

    pub fn select(&self, wanted: impl Fn(&Minion) -> bool) -> Vec<MinionId> {
        self.machine.minions.iter().filter(|(_, minion)| wanted(minion)).map(|(id, _)| id.clone()).collect()
    }

    /// The one way to change a minion, which keeps the counts true. Adds it if need be; None if the job is full.
    pub fn update<T>(&mut self, id: &MinionId, change: impl FnOnce(&mut Minion, &Job) -> T) -> Option<T> {
        let Machine { job, minions, .. } = &mut *self.machine;
        if !minions.contains_key(id) {
            if job.counts.total >= MAX_MINIONS {
                job.truncated = true;
                return None;
            }
            job.counts.add(MinionStatus::Pending, false);
        }
        let minion = minions.entry(id.clone()).or_insert_with(Minion::pending);
        let before = (minion.status, minion.changed);
        let result = change(minion, job);
        job.counts.remove(before.0, before.1);
        job.counts.add(minion.status, minion.changed);
        self.effect.touched.insert(id.clone());
        Some(result)
    }

    /// Like `update`, for what says nothing about a minion that is not part of the job.
    pub fn update_known<T>(&mut self, id: &MinionId, change: impl FnOnce(&mut Minion, &Job) -> T) -> Option<T> {
        self.machine.minions.contains_key(id).then(|| self.update(id, change)).flatten()
    }
}
