//! One transaction: load only what the reports touch, run the state machine, write events and state together.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use std::time::Duration;

use super::log::Log;
use super::{Receipt, Settings, Submission};
use crate::credential::Launcher;
use crate::job::{
    Change, Effect, EventType, Hearing, Jid, KeptReturn, MAX_MINIONS, Machine, MinionId, Refusal, Report, ReturnRole,
    Source, SourceState, Time,
};
use crate::store::{Cursor, Due, Gap, JobKey, MinionQuery, Result, Seq, Snapshot, StoredJob, Tag, Transaction};

/// Deadlines acted on in one transaction. The rest follow in the next, with reports taken in between.
const DEADLINES_PER_BATCH: usize = 10_000;

/// A source whose reports are further behind than this may have the very returns that its deadlines wait for.
const MAX_LAG: Duration = Duration::from_secs(2);

pub struct Batch<'a> {
    store: Box<dyn Transaction + 'a>,
    settings: &'a Settings,
    now: Time,
    log: Log<'a>,
    jobs: BTreeMap<Jid, OpenJob>,
}

/// A job that this transaction has loaded or begun.
struct OpenJob {
    key: JobKey,
    start: Cursor,
    finished_seq: Option<Seq>,
    launcher: Option<Launcher>,
    machine: Machine,
    has_all_minions: bool,
    unsaved: Option<Unsaved>,
}

#[derive(Default)]
struct Unsaved {
    call: bool,
    minions: BTreeSet<MinionId>,
    returns: Vec<KeptReturn>,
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

impl<'a> Batch<'a> {
    pub fn begin(store: Box<dyn Transaction + 'a>, settings: &'a Settings, tag: Tag, now: Time) -> Result<Self> {
        let log = Log::new(store.head()?, tag, now, &settings.root);
        Ok(Self { store, settings, now, log, jobs: BTreeMap::new() })
    }

    /// The first write of a server: no source is heard yet, and nobody could push while it was away.
    pub fn resume(&mut self) -> Result<()> {
        let mut sources: BTreeMap<_, _> = self.settings.listening.iter().map(|source| (source.clone(), None)).collect();
        sources.extend(self.store.sources()?.into_iter().map(|(source, state)| (source, Some(state))));
        for (source, state) in sources {
            self.store.put_source(&source, &SourceState::at_start(state))?;
            if !self.settings.listening.contains(&source) {
                self.hear(&source, &Hearing::Down { at: self.now, reason: "it is no longer configured".into() })?;
            }
        }
        self.excuse_senders()
    }

    /// Nobody could push since the last commit, and that must not count against them.
    pub fn excuse_senders(&mut self) -> Result<()> {
        self.excuse(self.log.head.alive_at, |source| source.kind.awaits_answer())
    }

    pub fn submit(&mut self, submission: &Submission) -> Result<Result<Receipt, Refusal>> {
        let mut receipt =
            Receipt { accepted: 0, duplicates: 0, other_returns: 0, cursor: self.log.head.cursor, timeout: None };
        match submission {
            Submission::Hearing(source, hearing) => self.hear(source, hearing)?,
            Submission::Reports(source, reports) => {
                if let Some(refusal) = self.refusal(source, reports)? {
                    return Ok(Err(refusal));
                }
                for report in reports.iter() {
                    self.apply(source, report, &mut receipt)?;
                }
            }
        }
        Ok(Ok(Receipt { cursor: self.log.head.cursor, ..receipt }))
    }

    pub fn expire(&mut self) -> Result<()> {
        let mut by_job = BTreeMap::<Jid, Vec<MinionId>>::new();
        for Due { jid, minion } in due(&*self.store, self.settings, self.now, DEADLINES_PER_BATCH)? {
            by_job.entry(jid).or_default().extend(minion);
        }
        for (jid, minions) in by_job {
            let Some(open) = load(&mut self.jobs, &*self.store, &jid)? else { continue };
            if open.machine.job.deadline().is_some_and(|deadline| deadline <= self.now) {
                open.load_call(&*self.store)?;
                open.load_all_minions(&*self.store)?;
            }
            open.load_minions(&*self.store, minions.iter())?;
            let effect = open.machine.expire(self.now);
            open.record(effect, &mut self.log)?;
        }
        Ok(())
    }

    /// One step of retention, which must be all that this batch does. True if there is more to do.
    pub fn retain(&mut self) -> Result<bool> {
        self.settings.retention.step(&mut *self.store, &mut self.log.head, self.now)
    }

    pub fn tidy(&mut self) -> Result<()> {
        self.settings.retention.tidy(&mut *self.store, self.now)
    }

    /// For writes that make no event.
    pub fn store(&mut self) -> &mut dyn Transaction {
        &mut *self.store
    }

    /// Returns the new head, once it is durable.
    pub fn commit(mut self) -> Result<Cursor> {
        self.save()?;
        self.store.add_events(&self.log.events)?;
        self.log.head.alive_at = self.now;
        self.store.commit(&self.log.head)?;
        Ok(self.log.head.cursor)
    }

    fn save(&mut self) -> Result<()> {
        let mut jobs: Vec<_> = std::mem::take(&mut self.jobs).into_values().collect();
        jobs.sort_unstable_by_key(|open| open.key);
        for OpenJob { key, start, finished_seq, launcher, machine, unsaved, .. } in jobs {
            let Some(unsaved) = unsaved else { continue };
            let stored = StoredJob { key, job: machine.job, start, finished_seq, launcher };
            self.store.put_job(&stored)?;
            if let (true, Some(call)) = (unsaved.call, &machine.call) {
                self.store.put_call(&stored, call)?;
            }
            let minions: Vec<_> = unsaved.minions.iter().map(|id| (id, &machine.minions[id])).collect();
            self.store.put_minions(key, &minions)?;
            self.store.add_returns(key, &unsaved.returns)?;
        }
        Ok(())
    }

    /// Checked before anything is applied, so that a refused submission leaves no trace.
    fn refusal(&mut self, source: &Source, reports: &[Report]) -> Result<Option<Refusal>> {
        if !source.kind.awaits_answer() {
            return Ok(None);
        }
        let mut by_job = BTreeMap::<&Jid, BTreeSet<&MinionId>>::new();
        for report in reports {
            by_job.entry(&report.jid).or_default().extend(report.change.minions());
        }
        for (jid, mut minions) in by_job {
            let mut known = 0;
            if let Some(open) = load(&mut self.jobs, &*self.store, jid)? {
                let owner = open.machine.job.source.kind;
                if !source.kind.may_join(owner) {
                    return Ok(Some(Refusal::Taken { jid: jid.clone(), owner }));
                }
                known = open.machine.job.counts.total;
                if known + minions.len() > MAX_MINIONS {
                    open.load_minions(&*self.store, minions.iter().copied())?;
                    minions.retain(|id| !open.machine.minions.contains_key(id));
                }
            }
            if known + minions.len() > MAX_MINIONS {
                return Ok(Some(Refusal::TooManyMinions(jid.clone())));
            }
        }
        Ok(None)
    }

    fn apply(&mut self, source: &Source, report: &Report, receipt: &mut Receipt) -> Result<()> {
        let jid = self.jid_for(source, &report.jid)?;
        let open = match self.jobs.entry(jid) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(unknown) => {
                let begun = Machine::begin(unknown.key(), report, source, self.settings.job_timeout, self.now);
                let Some((machine, effect)) = begun else { return Ok(()) };
                let (key, start) = (self.log.next_job_key(), self.log.head.cursor);
                // Only a job that we published has a launcher: a pushed one could claim any jid.
                let launch = (!source.kind.awaits_answer()).then(|| self.store.launch(unknown.key())).transpose()?;
                let launcher = launch.flatten().map(|launch| launch.launcher);
                let open =
                    OpenJob { key, start, finished_seq: None, launcher, machine, has_all_minions: true, unsaved: None };
                let open = unknown.insert(open);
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
        open.load_minions(&*self.store, report.change.minions())?;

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
        while let Some(open) = load(&mut self.jobs, &*self.store, &jid)?
            && !source.kind.may_join(open.machine.job.source.kind)
        {
            jid = Jid::lossy(&format!("{}:{jid}", source.kind));
        }
        Ok(jid)
    }

    fn hear(&mut self, source: &Source, hearing: &Hearing) -> Result<()> {
        let stored = self.store.sources()?.into_iter().find_map(|(one, state)| (one == *source).then_some(state));
        let mut state = stored.unwrap_or_else(|| SourceState::at_start(None));
        if let (Some((since, reason)), Hearing::Up { at }) = (state.blind(), hearing) {
            self.store.add_gap(source, &Gap { since, until: Some(*at), reason: reason.into(), recovered: false })?;
            self.excuse(since, |one| one == source)?;
        }
        for event in state.hear(hearing.clone()) {
            self.log.append_of_source(source, &event)?;
        }
        self.store.put_source(source, &state)
    }

    /// Moves on the deadlines of the sources that were not heard from `since` until now.
    fn excuse(&mut self, since: Time, was_unheard: impl Fn(&Source) -> bool) -> Result<()> {
        // The query must see the jobs that this batch has begun.
        self.save()?;
        for (jid, _) in self.store.unsettled()?.iter().filter(|(_, source)| was_unheard(source)) {
            let Some(open) = load(&mut self.jobs, &*self.store, jid)? else { continue };
            open.load_all_minions(&*self.store)?;
            let effect = open.machine.excuse(since, self.now);
            open.record(effect, &mut self.log)?;
        }
        Ok(())
    }
}

fn load<'a>(jobs: &'a mut BTreeMap<Jid, OpenJob>, store: &dyn Snapshot, jid: &Jid) -> Result<Option<&'a mut OpenJob>> {
    Ok(match jobs.entry(jid.clone()) {
        Entry::Occupied(loaded) => Some(loaded.into_mut()),
        Entry::Vacant(slot) => {
            let Some(StoredJob { key, job, start, finished_seq, launcher }) = store.job(jid)? else { return Ok(None) };
            let machine = Machine { job, call: None, minions: BTreeMap::new() };
            Some(slot.insert(OpenJob {
                key,
                start,
                finished_seq,
                launcher,
                machine,
                has_all_minions: false,
                unsaved: None,
            }))
        }
    })
}

impl OpenJob {
    fn load_call(&mut self, store: &dyn Snapshot) -> Result<()> {
        if self.machine.call.is_none() {
            self.machine.call = Some(store.call(self.key)?);
        }
        Ok(())
    }

    fn load_minions<'a>(&mut self, store: &dyn Snapshot, ids: impl Iterator<Item = &'a MinionId>) -> Result<()> {
        if !self.has_all_minions {
            let absent: Vec<_> = ids.filter(|id| !self.machine.minions.contains_key(id)).collect();
            self.machine.minions.extend(store.named_minions(self.key, &absent)?);
        }
        Ok(())
    }

    fn load_all_minions(&mut self, store: &dyn Snapshot) -> Result<()> {
        if !std::mem::replace(&mut self.has_all_minions, true) {
            for (id, minion) in store.minions(self.key, &MinionQuery::default())? {
                // One that is here already may be newer than the stored one.
                self.machine.minions.entry(id).or_insert(minion);
            }
        }
        Ok(())
    }

    fn record(&mut self, effect: Effect, log: &mut Log<'_>) -> Result<()> {
        for event in effect.events {
            let kind = event.body.kind();
            let seq = log.append_of_job(self.key, &self.machine.job, event)?;
            if kind == EventType::Finished {
                self.finished_seq = Some(seq);
            }
        }
        let unsaved = self.unsaved.get_or_insert_default();
        unsaved.call |= effect.call_changed;
        unsaved.minions.extend(effect.touched);
        unsaved.returns.extend(effect.returns);
        Ok(())
    }
}
