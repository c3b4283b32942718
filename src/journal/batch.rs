//! One transaction: load only what the reports touch, run the state machine, write events and state together.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::empty;
use std::time::Duration;

use strum::VariantArray;

use super::clocks::Clocks;
use super::jobs::{Jobs, OpenJob};
use super::log::Log;
use super::uptime::{Pause, PauseCause};
use super::{Receipt, Settings, Submission, lease};
use crate::job::{
    Change, Ears, Effect, EventBody, Hearing, Jid, MAX_MINIONS, Machine, MinionId, OUR_DOWNTIME, Refusal, Report,
    ReturnRole, Source, SourceKind, SourceState, Time,
};
use crate::store::{Cursor, Due, Gap, Result, Tag, Transaction};

/// Deadlines acted on in one transaction. The rest follow in the next, with reports taken in between.
const DEADLINES_PER_BATCH: usize = 10_000;

/// A shorter pause than this is not listed as a gap on pushed jobs: their senders will simply have waited.
const SHORTEST_GAP: Duration = Duration::from_secs(1);

/// The same, on a shared store. An idle node commits only every two seconds, so a shorter silence proves nothing.
const SHORTEST_SHARED_GAP: Duration = Duration::from_secs(3);

pub struct Batch<'a> {
    store: Box<dyn Transaction + 'a>,
    settings: &'a Settings,
    now: Time,
    log: Log<'a>,
    jobs: Jobs,
    clocks: Clocks,
}

/// The sources that send us their reports.
fn senders() -> impl Iterator<Item = Source> {
    SourceKind::VARIANTS.iter().filter(|kind| kind.awaits_answer()).map(|&kind| kind.into())
}

fn minions_by_job<'a>(reports: impl Iterator<Item = &'a Report>) -> BTreeMap<&'a Jid, BTreeSet<&'a MinionId>> {
    let mut by_job = BTreeMap::<_, BTreeSet<_>>::new();
    reports.for_each(|report| by_job.entry(&report.jid).or_default().extend(report.change.minions()));
    by_job
}

/// A run that a minion began by itself has a jid there that never reaches us, and clients take `blocked_by` for a link.
fn omit_blocker(effect: &mut Effect) {
    for event in &mut effect.events {
        if let EventBody::MinionReturned { blocked_by, .. } = &mut event.body {
            *blocked_by = None;
        }
    }
}

impl<'a> Batch<'a> {
    pub fn begin(store: Box<dyn Transaction + 'a>, settings: &'a Settings, now: Time) -> Result<Self> {
        let log = Log::new(store.head()?, Tag::random(), now, &settings.root);
        let clocks = Clocks::load(&*store)?;
        Ok(Self { store, settings, now, log, jobs: Jobs::default(), clocks })
    }

    /// The first write of a server. Unless other nodes run, no source is heard yet.
    pub fn resume(&mut self) -> Result<()> {
        let Settings { listening, node, is_alone, .. } = self.settings;
        let mut sources: BTreeMap<_, _> = listening.iter().map(|source| (source.clone(), None)).collect();
        sources.extend(self.store.sources()?.into_iter().map(|(source, state)| (source, Some(state))));
        for (source, state) in sources {
            let ears = if *is_alone { Ears::default() } else { self.store.ears(&source)? };
            if !ears.are_deaf(*node, self.now) {
                // Store format 1 has no clocks, and the node that seems to listen may be the one that was upgraded.
                if let Some(SourceState::Up { heard_at }) = state {
                    self.clocks.of(&source).heard_until(heard_at);
                }
                continue;
            }
            let state = SourceState::at_start(state);
            self.store.put_source(&source, &state, &ears)?;
            // A clock that ran on while its source was not configured stops only now.
            let has_run_on = self.clocks.is_stored(&source) && self.clocks.of(&source).is_serving();
            let last_heard = state.blind().filter(|_| !has_run_on).map_or(self.now, |(since, _)| since);
            self.clocks.of(&source).stop(last_heard);
            if !listening.contains(&source) {
                self.hear(&source, &Hearing::Down { at: self.now, reason: "it is no longer configured".into() })?;
                self.clocks.of(&source).run_unheard(self.now);
            }
        }
        Ok(())
    }

    /// Stops the clocks for the part of `pause` in which no other node took reports either. Gives that part.
    pub fn record_pause(&mut self, pause: Pause) -> Result<Pause> {
        let Settings { listening, is_alone, .. } = self.settings;
        let (now, alive_at) = (self.now, self.log.head.alive_at);
        let is_start = pause.cause == PauseCause::NotRunning;
        let is_new_store = alive_at == Time::from_millis(0);
        let unserved_since = if is_new_store { now } else { pause.since.max(alive_at) };

        senders().for_each(|sender| _ = self.clocks.of(&sender));
        for (source, clock) in self.clocks.all() {
            if clock.is_serving() {
                clock.skip(unserved_since, now);
            } else if listening.contains(source) && !is_start {
                clock.skip(pause.since, now);
            }
        }

        // On a full disk our own small commits went on through the pause.
        let since = if *is_alone && !is_start { pause.since } else { unserved_since };
        let shortest = match (is_alone, is_start) {
            (false, _) => SHORTEST_SHARED_GAP,
            (true, false) => SHORTEST_GAP,
            (true, true) => Duration::ZERO,
        };
        if let Some(reason) = pause.loss().filter(|_| now.since(since) > shortest) {
            let gap = Gap { since, until: Some(now), reason: reason.into(), recovered: false };
            senders().try_for_each(|sender| self.store.add_gap(&sender, &gap))?;
        }
        Ok(Pause { since, ..pause })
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
            Submission::Loss(source, since, reason) => self.tell_loss(source, *since, reason)?,
            Submission::CaughtUp(source, until) => self.clocks.of(source).end_recovery(*until),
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

    /// All that was sent to this server before `written_until` has been written.
    pub fn expire(&mut self, written_until: Time) -> Result<()> {
        let due = self.store.due(&self.clocks.due_until(written_until), DEADLINES_PER_BATCH)?;
        let mut by_job = BTreeMap::<_, BTreeSet<_>>::new();
        due.iter().for_each(|Due { jid, minion }| by_job.entry(jid).or_default().extend(minion));
        self.jobs.fetch(&*self.store, &by_job)?;
        for jid in by_job.into_keys() {
            let Some(open) = self.jobs.get(&*self.store, jid, empty())? else { continue };
            let clock = self.clocks.of(&open.machine.job.source);
            let Some(due_until) = clock.due_until(written_until) else { continue };
            if open.machine.job.deadline().is_some_and(|deadline| deadline <= due_until) {
                open.load_call(&*self.store)?;
                open.load_all_minions(&*self.store)?;
            }
            let effect = open.machine.expire(due_until, clock.now(self.now));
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
        self.clocks.save(&mut *self.store)?;
        self.log.head.alive_at = self.now;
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
        let blocker_is_known = match &report.change {
            Change::Returned(_, returned) => self.is_known(returned.blocked_by.as_ref())?,
            _ => true,
        };
        let open = match self.jobs.get(&*self.store, &jid, report.change.minions())? {
            Some(open) => open,
            None => {
                let now = self.clocks.of(source).now(self.now);
                let begun = Machine::begin(&jid, report, source, self.settings.job_timeout, now);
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

        let now = self.clocks.of(&open.machine.job.source).now(self.now);
        let mut effect = open.machine.take(report, now);
        if !blocker_is_known {
            omit_blocker(&mut effect);
        }
        *(if effect.news { &mut receipt.accepted } else { &mut receipt.duplicates }) += 1;
        receipt.other_returns += effect.returns.iter().filter(|kept| kept.role == ReturnRole::Other).count();
        let timeout = open.machine.job.timeout;
        receipt.timeout = Some(receipt.timeout.map_or(timeout, |shortest| shortest.min(timeout)));
        open.record(effect, &mut self.log)
    }

    fn is_known(&mut self, jid: Option<&Jid>) -> Result<bool> {
        let Some(jid) = jid else { return Ok(false) };
        Ok(self.jobs.get(&*self.store, jid, empty())?.is_some())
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
                if source.kind.recovers_afterwards() {
                    self.clocks.of(source).await_recovery(*at);
                }
            }
            for event in state.hear(hearing) {
                self.log.append_of_source(source, &event)?;
            }
            match state {
                SourceState::Up { heard_at } => self.clocks.of(source).heard_until(heard_at),
                SourceState::Down { since, .. } => self.clocks.of(source).stop(since),
                SourceState::Connecting { .. } => {}
            }
        }
        self.store.put_source(source, &state, &ears)
    }
}
