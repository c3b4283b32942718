//! One transaction: load only what the reports touch, run the state machine, write events and state together.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::empty;

use super::clocks::Clocks;
use super::fleet_news::FleetNews;
use super::jobs::{LoadedJob, LoadedJobs};
use super::loaded_output::LoadedOutput;
use super::log::LogAppender;
use super::pushed::CheckedSenders;
use super::secrets::LoadedSecrets;
use super::{JournalSettings, Pushed, Receipt, RecentEvents, Submission, lease};
use crate::job::{
    Action, Announcement, Change, Effect, Event, EventBody, Jid, Job, MAX_MINIONS, Machine, MinionId, Printed, Refusal,
    Report, Return, ReturnRole, Source, SourcePolicy, Time,
};
use crate::redact::StoredSecrets;
use crate::store::{Cursor, Due, NewExpectations, Result, Snapshot, Transaction};

/// Deadlines acted on in one transaction. The rest follow in the next, with reports taken in between.
const DEADLINES_PER_BATCH: usize = 10_000;

/// A report of a few bytes can make a transaction load a huge job. Once it holds this much, the rest waits for the next.
const HELD_BYTES: usize = 64 << 20;

pub struct WriteBatch<'a> {
    pub(super) store: Transaction<'a>,
    pub(super) settings: &'a JournalSettings,
    pub(super) now: Time,
    pub(super) log: LogAppender<'a>,
    pub(super) jobs: LoadedJobs,
    loaded_bytes: usize,
    senders: CheckedSenders,
    /// The batch of each jid that this transaction has asked about. None for a jid that is no wave.
    pub(super) waves: BTreeMap<Jid, Option<Jid>>,
    expectations: NewExpectations,
    pub(super) clocks: Clocks,
    pub(super) secrets: LoadedSecrets,
    pub(super) output: LoadedOutput,
    pub(super) fleet: FleetNews,
}

/// The minions that the reports name, with any repeats.
fn minions_by_job<'a>(reports: impl Iterator<Item = &'a Report>) -> BTreeMap<&'a Jid, Vec<&'a MinionId>> {
    let mut by_job = BTreeMap::<_, Vec<_>>::new();
    for report in reports {
        by_job.entry(&report.jid).or_default().extend(report.change.minions());
    }
    by_job
}

/// Clients take `blocked_by` for a link, but the jid of a run that a minion began by itself never reaches us.
fn omit_blocker(effect: &mut Effect) {
    for event in &mut effect.events {
        if let EventBody::MinionReturned { blocked_by, .. } = &mut event.body {
            *blocked_by = None;
        }
    }
}

/// A part's `finished` needs an event of the job to follow. Where nobody reads parts, a stream is spared this one.
fn note_close(store: &Snapshot, settings: &JournalSettings, job: &Job, effect: &mut Effect) -> Result<()> {
    if effect.events.is_empty() && job.has_unmarked_close() && (settings.has_limited_readers)(store)? {
        let body = EventBody::Closed { awaited: job.counts.awaited() };
        effect.events.push(Event { job_status: job.status(), body, listed: Vec::new() });
    }
    Ok(())
}

impl<'a> WriteBatch<'a> {
    pub fn begin(store: Transaction<'a>, settings: &'a JournalSettings, now: Time) -> Result<Self> {
        let log = LogAppender::new(store.head()?, now, &settings.root);
        let clocks = Clocks::load(&store)?;
        Ok(Self {
            store,
            settings,
            now,
            log,
            jobs: LoadedJobs::default(),
            loaded_bytes: 0,
            senders: CheckedSenders::default(),
            waves: BTreeMap::new(),
            expectations: NewExpectations::default(),
            clocks,
            secrets: LoadedSecrets::default(),
            output: LoadedOutput::new(settings.output_limit, now),
            fleet: FleetNews::default(),
        })
    }

    /// Returns one answer for each submission. Their jobs are loaded together.
    pub fn submit(&mut self, submissions: &[&Submission]) -> Result<Vec<Result<Receipt, Refusal>>> {
        let reports: Vec<_> = submissions.iter().flat_map(|submission| submission.reports()).collect();
        let reports = reports.into_iter();
        self.jobs.fetch(&self.store, &minions_by_job(reports.clone()))?;
        for (jid, minions) in minions_by_job(reports.filter(|report| matches!(report.change, Change::Printed(..)))) {
            if let Some(job) = self.jobs.get(&self.store, jid, empty())?.map(|loaded| loaded.key) {
                self.load_output(job, &Vec::from_iter(BTreeSet::from_iter(minions)))?;
            }
        }
        submissions.iter().map(|submission| self.submit_one(submission)).collect()
    }

    fn submit_one(&mut self, submission: &Submission) -> Result<Result<Receipt, Refusal>> {
        let mut receipt = Receipt::empty(self.log.head.cursor);
        match submission {
            Submission::ConnectionChange(source, change) => self.change_connection(source, change)?,
            Submission::Loss(source, since, reason) => self.record_loss(source, *since, reason)?,
            Submission::CaughtUp(source, until) => self.clocks.of(source).end_recovery(*until),
            Submission::Forget(source, minions) => receipt.accepted = self.forget(source.as_ref(), minions)?,
            Submission::Reports(source, reports) => {
                if let Some(refusal) = self.refusal(source, &submission.reports(), reports.len())? {
                    return Ok(Err(refusal));
                }
                self.apply_all(source, reports, &mut receipt)?;
            }
            Submission::Pushed(pushed) => {
                if let Some(refusal) = self.take_pushed(pushed, &mut receipt)? {
                    return Ok(Err(refusal));
                }
            }
            Submission::Polled(source, polled) => {
                if self.store.bookmark(source, &polled.key)? != polled.from {
                    return Ok(Err(Refusal::Overtaken));
                }
                self.store.put_bookmark(source, &polled.key, polled.to.as_deref())?;
                if let Some((since, reason)) = &polled.loss {
                    self.record_loss(source, *since, reason)?;
                }
                self.apply_all(source, &polled.reports, &mut receipt)?;
            }
        }
        Ok(Ok(Receipt { cursor: self.log.head.cursor, ..receipt }))
    }

    fn apply_all(&mut self, source: &Source, reports: &[Report], receipt: &mut Receipt) -> Result<()> {
        reports.iter().try_for_each(|report| self.apply(source, report, receipt))
    }

    fn take_pushed(&mut self, pushed: &Pushed, receipt: &mut Receipt) -> Result<Option<Refusal>> {
        let Pushed { source, limit, check, body, indices, is_only_check } = pushed;
        if let Some(check) = check
            && let Some(refusal) = self.senders.refusal(&self.store, check)?
        {
            return Ok(Some(refusal));
        }
        let mut reports: Vec<_> = pushed.reports().collect();
        let admitted;
        if let Some(limit) = limit {
            admitted = match self.within_limit(&reports, limit)? {
                Ok(admitted) => admitted,
                Err(refusal) => return Ok(Some(refusal)),
            };
            reports = admitted.iter().collect();
        }
        let refusal = self.refusal(source, &reports, body.len())?;
        if refusal.is_some() || *is_only_check {
            return Ok(refusal);
        }
        let held_before = self.held_bytes();
        if self.is_full() {
            receipt.left = indices.len();
            return Ok(None);
        }
        for (taken, report) in reports.iter().enumerate() {
            // A lone report from Puppet may have become two, which belong together.
            if self.held_bytes() - held_before > HELD_BYTES && indices.len() > 1 {
                receipt.left = reports.len() - taken;
                break;
            }
            self.apply_pushed(source, report, limit.as_deref(), receipt)?;
        }
        Ok(None)
    }

    /// Roughly the memory that this transaction's jobs and events take.
    fn held_bytes(&self) -> usize {
        self.loaded_bytes + self.log.bytes + self.secrets.bytes
    }

    pub(super) fn is_full(&self) -> bool {
        self.held_bytes() > HELD_BYTES
    }

    /// Fires deadlines. All that this server received before `written_until` must have been written.
    pub fn expire(&mut self, written_until: Time) -> Result<()> {
        let due = self.store.due(&self.clocks.due_until(written_until), DEADLINES_PER_BATCH)?;
        let mut by_job = BTreeMap::<_, Vec<_>>::new();
        for Due { jid, minion } in &due {
            by_job.entry(jid).or_default().extend(minion);
        }
        self.jobs.fetch(&self.store, &by_job)?;
        for jid in by_job.into_keys() {
            if self.is_full() {
                break;
            }
            let Some(loaded) = self.jobs.get(&self.store, jid, empty())? else { continue };
            let clock = self.clocks.of(&loaded.machine.job.source);
            let Some(due_until) = clock.due_until(written_until) else { continue };
            if loaded.machine.job.deadline().is_some_and(|deadline| deadline <= due_until) {
                loaded.load_call(&self.store)?;
                loaded.load_all_minions(&self.store)?;
            }
            let mut effect = loaded.machine.expire(due_until, clock.now(self.now));
            note_close(&self.store, self.settings, &loaded.machine.job, &mut effect)?;
            loaded.record(&self.store, effect, &mut self.log)?;
            if loaded.machine.job.pace_deadline().is_some_and(|deadline| deadline <= due_until) {
                let estimate = self.store.estimate(loaded.key, &loaded.machine.job)?;
                if estimate.is_some() {
                    loaded.load_all_minions(&self.store)?;
                }
                let effect = loaded.machine.check_pace(estimate, due_until, clock.now(self.now));
                loaded.record(&self.store, effect, &mut self.log)?;
            }
            self.loaded_bytes += loaded.grown_bytes();
        }
        self.expire_output(written_until)?;
        self.record_missed_runs(written_until)
    }

    /// The write that is made every two seconds. True if it has more to do.
    pub fn heartbeat(&mut self) -> Result<bool> {
        self.notice_dead_nodes()?;
        // Nodes may differ in `--expect-every`, so only one applies it to minions that have no news.
        if !self.holds_retention()? {
            return Ok(false);
        }
        let has_more_to_remove = self.settings.retention.step(&mut self.store, &mut self.log.head, self.now)?;
        Ok(self.review_overdue()? || has_more_to_remove)
    }

    pub fn tidy(&mut self) -> Result<()> {
        if self.holds_retention()? { self.settings.retention.tidy(&mut self.store, self.now) } else { Ok(()) }
    }

    fn holds_retention(&mut self) -> Result<bool> {
        Ok(self.settings.is_single_node || lease::take(&mut self.store, "retention", self.settings.node, self.now)?)
    }

    /// Returns the new head, once it is durable.
    pub fn commit(mut self, recent: &RecentEvents) -> Result<Cursor> {
        self.end_output()?;
        self.save_output()?;
        self.secrets.save(&mut self.store)?;
        self.gather_fleet_news()?;
        self.jobs.save(&mut self.store)?;
        self.save_fleet()?;
        self.store.save_expectations(&self.expectations)?;
        self.store.add_events(&self.log.events)?;
        self.clocks.save(&mut self.store)?;
        self.log.head.alive_at = self.now;
        let for_feed = recent.wants(self.log.bytes).then(|| self.store.as_stored(self.log.events)).transpose()?;
        self.store.commit(&self.log.head)?;
        if let Some(events) = for_feed {
            recent.add(self.log.start, events);
        }
        self.output.wake_followers(&self.settings.output_signal);
        for loaded in self.jobs.changed() {
            self.settings.metrics.add(&loaded.machine.job, &loaded.tally);
        }
        Ok(self.log.head.cursor)
    }

    /// Checked before anything is applied, so that a refused submission leaves no trace.
    fn refusal(&mut self, source: &Source, reports: &[&Report], in_body: usize) -> Result<Option<Refusal>> {
        if !self.settings.pushes(source.kind) {
            return Ok(None);
        }
        for (jid, named) in minions_by_job(reports.iter().copied().filter(|report| report.own_jid.is_none())) {
            let machine = self.jobs.get(&self.store, jid, named.iter().copied())?.map(|loaded| &loaded.machine);
            if let Some(owner) = machine.map(|machine| machine.job.source.kind)
                && !self.settings.may_join(source.kind, owner)
            {
                return Ok(Some(Refusal::Taken { jid: jid.clone(), owner }));
            }
            let room = MAX_MINIONS.saturating_sub(machine.map_or(0, |machine| machine.job.counts.total));
            let is_new = |id: &&MinionId| machine.is_none_or(|machine| !machine.minions.contains_key(*id));
            if named.len() > room && BTreeSet::from_iter(named.into_iter().filter(is_new)).len() > room {
                return Ok(Some(Refusal::TooManyMinions(jid.clone())));
            }
        }
        self.part_too_far_ahead(reports, in_body)
    }

    fn part_too_far_ahead(&mut self, reports: &[&Report], in_body: usize) -> Result<Option<Refusal>> {
        // The parts before it may be in the same request.
        let allowed = Printed::MAX_AHEAD + in_body as u64;
        for report in reports {
            let Change::Printed(minion, Printed { part: Some(part), .. }) = &report.change else { continue };
            let job = self.jobs.get(&self.store, &report.jid, empty())?.map(|loaded| loaded.key);
            let next = job.map(|job| self.next_part(job, minion)).transpose()?.unwrap_or(0);
            if part.saturating_sub(next) >= allowed {
                return Ok(Some(Refusal::PartTooFarAhead { minion: minion.clone(), part: *part, next }));
            }
        }
        Ok(None)
    }

    /// Stores fingerprints of the secrets that the report's redactor knew. Gives the report again if it knew too few.
    fn with_stored_secrets(&mut self, jid: &Jid, report: &Report) -> Result<Option<Report>> {
        if self.settings.redaction.is_off {
            return Ok(None);
        }
        // An orchestration passes its secrets to its stages, and a look-up returns the output of the job that it names.
        let mut inherited = Vec::new();
        if let Change::Announced(Announcement { parent, call, .. }) = &report.change {
            for related in parent.iter().map(|parent| parent.jid.clone()).chain(call.named_jid()) {
                let related = self.jobs.get(&self.store, &related, empty())?;
                if let Some(key) = related.filter(|its| its.machine.job.has_fingerprints).map(|its| its.key) {
                    inherited.push(self.secrets.of(&mut self.store, key)?.stored.clone());
                }
            }
        }
        let Some(loaded) = self.jobs.get(&self.store, jid, empty())? else { return Ok(None) };
        if !loaded.machine.job.has_fingerprints && report.secrets.is_none() && inherited.is_empty() {
            return Ok(None);
        }
        self.secrets.bytes += inherited.iter().map(StoredSecrets::weight).sum::<usize>();
        let secrets = self.secrets.of(&mut self.store, loaded.key)?;
        for theirs in &inherited {
            secrets.inherit(theirs);
        }
        self.jobs.note_secrets(jid);
        Ok(secrets.redact(report))
    }

    pub(super) fn apply(&mut self, source: &Source, report: &Report, receipt: &mut Receipt) -> Result<()> {
        if report.own_jid.as_ref().is_some_and(|own| *own != report.jid)
            && let Some(LoadedJob { machine, .. }) = self.jobs.get(&self.store, &report.jid, report.change.minions())?
            && !(self.settings.may_join(source.kind, machine.job.source.kind) && machine.has_room_for(&report.change))
            && let Some([announced, returned]) = report.as_own_job()
        {
            self.apply(source, &announced, &mut receipt.clone())?;
            return self.apply(source, &returned, receipt);
        }
        let is_streamed = self.settings.policies.get(&source.kind) == Some(&SourcePolicy::Streams);
        let redirected = if is_streamed { self.without_waves(source, report)? } else { None };
        let report = redirected.as_ref().unwrap_or(report);
        let jid = self.jid_for(source, &report.jid)?;
        let has_unknown_blocker = match &report.change {
            Change::Returned(_, Return { blocked_by: Some(blocker), .. }) => !self.is_known(blocker)?,
            _ => false,
        };
        if !self.is_known(&jid)? {
            self.begin_job(source, &jid, report)?;
        } else if let Change::Acted(Action::Launched { .. }) = report.change {
            self.adopt_launch(&jid)?;
        }
        self.check_claim(&jid, report)?;
        let redacted = self.with_stored_secrets(&jid, report)?;
        let report = redacted.as_ref().unwrap_or(report);
        let Some(loaded) = self.jobs.get(&self.store, &jid, report.change.minions())? else { return Ok(()) };
        if matches!(report.change, Change::Announced(_)) {
            loaded.load_call(&self.store)?;
        }
        if loaded.machine.job.needs_all_minions(&report.change) {
            loaded.load_all_minions(&self.store)?;
        }

        let now = self.clocks.of(&loaded.machine.job.source).now(self.now);
        if let Change::Printed(minion, printed) = &report.change {
            receipt.note_timeout(&loaded.machine.job);
            if !loaded.machine.expects_output(minion, now) {
                let effect = loaded.machine.take(report, now);
                loaded.record(&self.store, effect, &mut self.log)?;
            }
            receipt.count(self.take_output(&jid, minion, printed)?);
            return Ok(());
        }
        let mut effect = loaded.machine.take(report, now);
        if let Change::Announced(announcement) = &report.change {
            let expectations = loaded.machine.expect_next(announcement, now);
            effect.news |= !expectations.is_empty();
            self.expectations.add(loaded.key, &loaded.machine.job.source, expectations);
        }
        if has_unknown_blocker {
            omit_blocker(&mut effect);
        }
        note_close(&self.store, self.settings, &loaded.machine.job, &mut effect)?;
        receipt.count(effect.news);
        receipt.other_returns += effect.returns.iter().filter(|kept| kept.role == ReturnRole::Other).count();
        receipt.note_timeout(&loaded.machine.job);
        loaded.record(&self.store, effect, &mut self.log)?;
        self.loaded_bytes += loaded.grown_bytes();
        Ok(())
    }

    fn begin_job(&mut self, source: &Source, jid: &Jid, report: &Report) -> Result<()> {
        let now = self.clocks.of(source).now(self.now);
        let begun = Machine::begin(jid, report, source, self.settings.job_timeout, now);
        let Some((machine, effect)) = begun else { return Ok(()) };
        self.jobs.begin(machine, &mut self.log).record(&self.store, effect, &mut self.log)?;
        // A pushed job gets no launcher, because its sender could claim any jid.
        if self.settings.pushes(source.kind) { Ok(()) } else { self.adopt_launch(jid) }
    }

    pub(super) fn is_known(&mut self, jid: &Jid) -> Result<bool> {
        Ok(self.jobs.get(&self.store, jid, empty())?.is_some())
    }

    /// A jid belongs to the first source that uses it. Any other keeps its job as `SOURCE:JID`. Loads the job.
    pub(super) fn jid_for(&mut self, source: &Source, jid: &Jid) -> Result<Jid> {
        let mut jid = jid.clone();
        while let Some(loaded) = self.jobs.get(&self.store, &jid, empty())?
            && !self.settings.may_join(source.kind, loaded.machine.job.source.kind)
        {
            jid = Jid::lossy(&format!("{}:{jid}", source.kind));
        }
        Ok(jid)
    }
}
