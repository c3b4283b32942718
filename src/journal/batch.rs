//! One transaction: load only what the reports touch, run the state machine, write events and state together.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::empty;
use std::time::{Duration, Instant};

use super::jobs::{Jobs, OpenJob};
use super::log::Log;
use super::{Receipt, Settings, Submission, lease};
use crate::job::{
    Change, Ears, EventBody, Hearing, Jid, MAX_MINIONS, Machine, MinionId, OUR_DOWNTIME, Refusal, Report, ReturnRole,
    Source, SourceState, Time,
};
use crate::store::{Cursor, Due, Gap, Result, Snapshot, Tag, Transaction};

/// Deadlines acted on in one transaction. The rest follow in the next, with reports taken in between.
const DEADLINES_PER_BATCH: usize = 10_000;

/// A source whose reports are further behind than this may have the very returns that its deadlines wait for.
const MAX_LAG: Duration = Duration::from_secs(2);

pub struct Batch<'a> {
    store: Box<dyn Transaction + 'a>,
    settings: &'a Settings,
    now: Time,
    began: Instant,
    log: Log<'a>,
    jobs: Jobs,
}

/// The deadlines that have passed, other than those that wait for their source.
pub fn due(store: &dyn Snapshot, settings: &Settings, now: Time, limit: usize) -> Result<Vec<Due>> {
    let mut paused = settings.listening.clone();
    if !paused.is_empty() {
        let sources = store.sources()?;
        let is_level =
            |state: &SourceState| matches!(state, SourceState::Up { heard_at } if now.since(*heard_at) <= MAX_LAG);
        paused.retain(|one| !sources.iter().any(|(source, state)| source == one && is_level(state)));
    }
    store.due(now, &paused, limit)
}

fn minions_by_job<'a>(reports: impl Iterator<Item = &'a Report>) -> BTreeMap<&'a Jid, BTreeSet<&'a MinionId>> {
    let mut by_job = BTreeMap::<_, BTreeSet<_>>::new();
    reports.for_each(|report| by_job.entry(&report.jid).or_default().extend(report.change.minions()));
    by_job
}

impl<'a> Batch<'a> {
    pub fn begin(store: Box<dyn Transaction + 'a>, settings: &'a Settings, now: Time) -> Result<Self> {
        let log = Log::new(store.head()?, Tag::random(), now, &settings.root);
        Ok(Self { store, settings, now, began: Instant::now(), log, jobs: Jobs::default() })
    }

    /// The first write of a server. Unless other nodes run, no source is heard yet, and nobody could push meanwhile.
    pub fn resume(&mut self) -> Result<()> {
        let Settings { listening, node, is_alone, .. } = self.settings;
        let mut sources: BTreeMap<_, _> = listening.iter().map(|source| (source.clone(), None)).collect();
        sources.extend(self.store.sources()?.into_iter().map(|(source, state)| (source, Some(state))));
        for (source, state) in sources {
            let ears = if *is_alone { Ears::default() } else { self.store.ears(&source)? };
            if !ears.are_deaf(*node, self.now) {
                continue;
            }
            self.store.put_source(&source, &SourceState::at_start(state), &ears)?;
            if !listening.contains(&source) {
                self.hear(&source, &Hearing::Down { at: self.now, reason: "it is no longer configured".into() })?;
            }
        }
        if *is_alone { self.excuse_senders() } else { Ok(()) }
    }

    /// How long it is since any node committed.
    pub fn silence(&self) -> Duration {
        self.now.since(self.log.head.alive_at)
    }

    /// Nobody could push since the last commit, and that must not count against them.
    pub fn excuse_senders(&mut self) -> Result<()> {
        let since = std::mem::replace(&mut self.log.head.alive_at, self.now);
        self.excuse(since, |source| source.kind.awaits_answer())
    }

    /// One answer for each. What they are about is loaded for all of them together.
    pub fn submit(&mut self, submissions: &[&Submission]) -> Result<Vec<Result<Receipt, Refusal>>> {
        let reports = submissions.iter().flat_map(|submission| submission.reports());
        self.jobs.fetch(&*self.store, &minions_by_job(reports))?;
        submissions.iter().map(|submission| self.submit_one(submission)).collect()
    }

    fn submit_one(&mut self, submission: &Submission) -> Result<Result<Receipt, Refusal>> {
        let mut receipt =
            Receipt { accepted: 0, duplicates: 0, other_returns: 0, cursor: self.log.head.cursor, timeout: None };
        match submission {
            Submission::Hearing(source, hearing) => self.hear(source, hearing)?,
            Submission::Reports(source, reports) => {
                if let Some(refusal) = self.refusal(source, reports)? {
                    return Ok(Err(refusal));
                }
                reports.iter().try_for_each(|report| self.apply(source, report, &mut receipt))?;
            }
            Submission::Polled(source, polled) => {
                if self.store.bookmarks(source, Some(&polled.key))?.pop().map(|(_, state)| state) != polled.from {
                    return Ok(Err(Refusal::Overtaken));
                }
                self.store.put_bookmark(source, &polled.key, polled.to.as_deref())?;
                polled.loss.iter().try_for_each(|(since, reason)| self.tell_loss(source, *since, reason))?;
                polled.reports.iter().try_for_each(|report| self.apply(source, report, &mut receipt))?;
            }
        }
        Ok(Ok(Receipt { cursor: self.log.head.cursor, ..receipt }))
    }

    pub fn expire(&mut self) -> Result<()> {
        let due = due(&*self.store, self.settings, self.now, DEADLINES_PER_BATCH)?;
        let mut by_job = BTreeMap::<_, BTreeSet<_>>::new();
        due.iter().for_each(|Due { jid, minion }| by_job.entry(jid).or_default().extend(minion));
        self.jobs.fetch(&*self.store, &by_job)?;
        for jid in by_job.into_keys() {
            let Some(open) = self.jobs.get(&*self.store, jid, empty())? else { continue };
            if open.machine.job.deadline().is_some_and(|deadline| deadline <= self.now) {
                open.load_call(&*self.store)?;
                open.load_all_minions(&*self.store)?;
            }
            let effect = open.machine.expire(self.now);
            open.record(effect, &mut self.log)?;
        }
        Ok(())
    }

    /// Notices a source whose last listener has died without a word, and takes one step of retention.
    /// True if retention has more to do.
    pub fn pulse(&mut self) -> Result<bool> {
        for (source, state) in self.store.sources()? {
            if let SourceState::Up { heard_at } = state
                && self.store.ears(&source)?.are_deaf(self.settings.node, self.now)
            {
                self.hear(&source, &Hearing::Down { at: heard_at, reason: OUR_DOWNTIME.into() })?;
            }
        }
        Ok(self.holds_retention()? && self.settings.retention.step(&mut *self.store, &mut self.log.head, self.now)?)
    }

    pub fn tidy(&mut self) -> Result<()> {
        if self.holds_retention()? { self.settings.retention.tidy(&mut *self.store, self.now) } else { Ok(()) }
    }

    fn holds_retention(&mut self) -> Result<bool> {
        Ok(self.settings.is_alone || lease::take(&mut *self.store, "retention", self.settings.node, self.now)?)
    }

    /// For writes that make no event.
    pub fn store(&mut self) -> &mut dyn Transaction {
        &mut *self.store
    }

    /// Returns the new head, once it is durable.
    pub fn commit(mut self) -> Result<Cursor> {
        self.jobs.save(&mut *self.store)?;
        self.store.add_events(&self.log.events)?;
        // Not its start: a long transaction would then pass for an absence, and be followed by a long excuse.
        self.log.head.alive_at = self.now + Duration::from_secs(self.began.elapsed().as_secs());
        self.store.commit(&self.log.head)?;
        Ok(self.log.head.cursor)
    }

    /// Checked before anything is applied, so that a refused submission leaves no trace.
    fn refusal(&mut self, source: &Source, reports: &[Report]) -> Result<Option<Refusal>> {
        if !source.kind.awaits_answer() {
            return Ok(None);
        }
        for (jid, mut minions) in minions_by_job(reports.iter().filter(|report| report.own_jid.is_none())) {
            let mut known = 0;
            if let Some(open) = self.jobs.get(&*self.store, jid, minions.iter().copied())? {
                let owner = open.machine.job.source.kind;
                if !source.kind.may_join(owner) {
                    return Ok(Some(Refusal::Taken { jid: jid.clone(), owner }));
                }
                known = open.machine.job.counts.total;
                minions.retain(|id| !open.machine.minions.contains_key(id));
            }
            if known + minions.len() > MAX_MINIONS {
                return Ok(Some(Refusal::TooManyMinions(jid.clone())));
            }
        }
        Ok(None)
    }

    fn apply(&mut self, source: &Source, report: &Report, receipt: &mut Receipt) -> Result<()> {
        if report.own_jid.as_ref().is_some_and(|own| *own != report.jid)
            && let Some(OpenJob { machine, .. }) = self.jobs.get(&*self.store, &report.jid, report.change.minions())?
            && !(source.kind.may_join(machine.job.source.kind) && machine.has_room_for(&report.change))
            && let Some([announced, returned]) = report.set_apart()
        {
            self.apply(source, &announced, &mut receipt.clone())?;
            return self.apply(source, &returned, receipt);
        }
        let jid = self.jid_for(source, &report.jid)?;
        let open = match self.jobs.get(&*self.store, &jid, report.change.minions())? {
            Some(open) => open,
            None => {
                let begun = Machine::begin(&jid, report, source, self.settings.job_timeout, self.now);
                let Some((machine, effect)) = begun else { return Ok(()) };
                // Only a job that we published has a launcher: a pushed one could claim any jid.
                let launch = (!source.kind.awaits_answer()).then(|| self.store.launch(&jid)).transpose()?.flatten();
                let open = self.jobs.begin(machine, launch.map(|launch| launch.launcher), &mut self.log);
                open.record(effect, &mut self.log)?;
                open
            }
        };
        if matches!(report.change, Change::Announced(_)) {
            open.load_call(&*self.store)?;
        }
        if open.machine.job.needs_all_minions(&report.change) {
            open.load_all_minions(&*self.store)?;
        }

        let effect = open.machine.take(report, self.now);
        *(if effect.news { &mut receipt.accepted } else { &mut receipt.duplicates }) += 1;
        receipt.other_returns += effect.returns.iter().filter(|kept| kept.role == ReturnRole::Other).count();
        let timeout = open.machine.job.timeout;
        receipt.timeout = Some(receipt.timeout.map_or(timeout, |shortest| shortest.min(timeout)));
        open.record(effect, &mut self.log)
    }

    /// A jid belongs to the first source that uses it. Any other keeps its job as `SOURCE:JID`. Loads the job.
    fn jid_for(&mut self, source: &Source, jid: &Jid) -> Result<Jid> {
        let mut jid = jid.clone();
        while let Some(open) = self.jobs.get(&*self.store, &jid, empty())?
            && !source.kind.may_join(open.machine.job.source.kind)
        {
            jid = Jid::lossy(&format!("{}:{jid}", source.kind));
        }
        Ok(jid)
    }

    fn state_of(&self, source: &Source) -> Result<SourceState> {
        let stored = self.store.sources()?.into_iter().find_map(|(one, state)| (one == *source).then_some(state));
        Ok(stored.unwrap_or_else(|| SourceState::at_start(None)))
    }

    /// A blind period that is over by the time we learn of it.
    fn tell_loss(&mut self, source: &Source, since: Time, reason: &str) -> Result<()> {
        self.store.add_gap(source, &Gap { since, until: Some(self.now), reason: reason.into(), recovered: false })?;
        self.log.append_of_source(source, &EventBody::SourceDown { reason: reason.into() })?;
        if !matches!(self.state_of(source)?, SourceState::Down { .. }) {
            self.log
                .append_of_source(source, &EventBody::SourceUp { reason: "read on after the loss".into(), since })?;
        }
        Ok(())
    }

    fn hear(&mut self, source: &Source, own: &Hearing) -> Result<()> {
        let (mut state, mut ears) = (self.state_of(source)?, self.store.ears(source)?);
        for hearing in ears.hear(self.settings.node, own.clone(), &state, self.now) {
            if let (Some((since, reason)), Hearing::Up { at }) = (state.blind(), &hearing) {
                self.store.add_gap(
                    source,
                    &Gap { since, until: Some(*at), reason: reason.into(), recovered: source.kind.is_polled() },
                )?;
                self.excuse(since, |one| one == source)?;
            }
            for event in state.hear(hearing) {
                self.log.append_of_source(source, &event)?;
            }
        }
        self.store.put_source(source, &state, &ears)
    }

    /// Moves on the deadlines of the sources that were not heard from `since` until now.
    fn excuse(&mut self, since: Time, was_unheard: impl Fn(&Source) -> bool) -> Result<()> {
        // The query must see the jobs that this batch has begun.
        self.jobs.save(&mut *self.store)?;
        for (jid, _) in self.store.unsettled()?.iter().filter(|(_, source)| was_unheard(source)) {
            let Some(open) = self.jobs.get(&*self.store, jid, empty())? else { continue };
            open.load_all_minions(&*self.store)?;
            let effect = open.machine.excuse(since, self.now);
            open.record(effect, &mut self.log)?;
        }
        Ok(())
    }
}
