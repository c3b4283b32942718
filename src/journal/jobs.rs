//! The jobs that one transaction has loaded or begun, with only those of their minions that it needs.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::log::LogAppender;
use super::metrics::Tally;
use super::unsuccessful::Unsuccessful;
use crate::job::{
    Call, Effect, EventBody, EventType, FinishedSubject, Jid, Job, LauncherId, Machine, Minion, MinionId, Output,
    Purpose, ReturnRole, Time,
};
use crate::store::{
    Cursor, JobChanges, JobColumns, JobKey, MinionFilter, Result, Seq, Snapshot, StoredJob, Transaction,
    searchable_outcome,
};

/// None for a jid that the store is known not to have.
#[derive(Default)]
pub struct LoadedJobs(BTreeMap<Jid, Option<LoadedJob>>);

pub struct LoadedJob {
    pub key: JobKey,
    start: Cursor,
    finished_seq: Option<Seq>,
    pub launcher: Option<LauncherId>,
    pub machine: Machine,
    has_all_minions: bool,
    /// What its search text said of its outcome when it was loaded.
    searchable_outcome: String,
    /// As they were when the job was loaded.
    columns: JobColumns,
    /// Looked for in the store, and not there.
    absent: HashSet<MinionId>,
    /// Minions with output that have ended.
    ended_printers: Vec<MinionId>,
    /// Minions that have started or ended.
    moved: Vec<MinionId>,
    /// None until a `finished` event needs them.
    unsuccessful: Option<Unsuccessful>,
    /// As it was when the job was loaded.
    run_basis: RunBasis,
    /// It is new, or its turn has come in the backlog of an older store.
    pub is_due_a_profile: bool,
    pub tally: Tally,
    /// What is still to be stored. Its events have gone to the log already.
    unsaved: Option<Effect>,
    /// What `grown_bytes` has given so far.
    counted_bytes: usize,
}

/// What a minion's full run takes from its job. If this changes, all of the job's minions are reviewed.
#[derive(PartialEq, Eq)]
struct RunBasis {
    purpose: Option<Purpose>,
    asks_for_dry_run: Option<bool>,
    published_at: Time,
}

impl RunBasis {
    fn of(job: &Job) -> Self {
        Self { purpose: job.purpose(), asks_for_dry_run: job.declared_dry_run(), published_at: job.published_at }
    }
}

impl LoadedJobs {
    /// Loads these jobs, each with these minions, in two queries.
    pub fn fetch(&mut self, store: &Snapshot, wanted: &BTreeMap<&Jid, Vec<&MinionId>>) -> Result<()> {
        let jids: Vec<_> = wanted.keys().copied().filter(|jid| !self.0.contains_key(jid)).collect();
        if !jids.is_empty() {
            let found =
                store.named_jobs(&jids)?.into_iter().map(|stored| (stored.job.jid.clone(), Some(stored.into())));
            self.0.extend(jids.into_iter().map(|jid| (jid.clone(), None)).chain(found));
        }
        let (mut owners, mut names) = (Vec::new(), Vec::new());
        for (&jid, minions) in wanted {
            let Some(Some(loaded)) = self.0.get(jid) else { continue };
            let lacking = BTreeSet::from_iter(minions.iter().copied().filter(|id| loaded.lacks(id)));
            names.extend(lacking.into_iter().map(|id| (loaded.key, id)));
            owners.resize(names.len(), jid);
        }
        let found = if names.is_empty() { Vec::new() } else { store.named_minions(&names)? };
        for ((jid, (_, id)), minion) in owners.into_iter().zip(names).zip(found) {
            let Some(Some(loaded)) = self.0.get_mut(jid) else { continue };
            if let Some(minion) = minion {
                loaded.machine.minions.insert(id.clone(), minion);
            } else {
                loaded.absent.insert(id.clone());
            }
        }
        Ok(())
    }

    /// The job, if it exists, with at least these minions. Loads what is still missing.
    pub fn get<'a>(
        &mut self,
        store: &Snapshot,
        jid: &Jid,
        minions: impl Iterator<Item = &'a MinionId> + Clone,
    ) -> Result<Option<&mut LoadedJob>> {
        let is_loaded =
            |known: &Option<LoadedJob>| known.as_ref().is_none_or(|loaded| !minions.clone().any(|id| loaded.lacks(id)));
        if !self.0.get(jid).is_some_and(is_loaded) {
            self.fetch(store, &BTreeMap::from([(jid, minions.collect())]))?;
        }
        Ok(self.0.get_mut(jid).and_then(Option::as_mut))
    }

    pub fn begin(&mut self, machine: Machine, log: &mut LogAppender) -> &mut LoadedJob {
        let Machine { job, call, minions } = machine;
        let jid = job.jid.clone();
        let stored =
            StoredJob { key: log.next_job_key(), job, start: log.head.cursor, finished_seq: None, launcher: None };
        let loaded = self.0.entry(jid).or_default().insert(stored.into());
        loaded.machine.call = call;
        loaded.machine.minions = minions;
        loaded.has_all_minions = true;
        loaded.is_due_a_profile = true;
        loaded
    }

    pub fn changed(&mut self) -> impl Iterator<Item = &mut LoadedJob> {
        self.0.values_mut().flatten().filter(|loaded| loaded.unsaved.is_some())
    }

    pub fn take_ended_printers(&mut self) -> Vec<(Jid, MinionId)> {
        let mut all = Vec::new();
        for loaded in self.0.values_mut().flatten() {
            let jid = &loaded.machine.job.jid;
            all.extend(loaded.ended_printers.drain(..).map(|minion| (jid.clone(), minion)));
        }
        all
    }

    /// Notes on a job that is loaded that the store has fingerprints of its secrets.
    pub fn note_secrets(&mut self, jid: &Jid) {
        if let Some(Some(loaded)) = self.0.get_mut(jid)
            && !std::mem::replace(&mut loaded.machine.job.has_fingerprints, true)
        {
            loaded.unsaved.get_or_insert_default();
        }
    }

    /// Writes what has changed, in the order of the keys.
    pub fn save(&mut self, store: &mut Transaction) -> Result<()> {
        for loaded in self.0.values_mut().flatten() {
            // The search text is written with the call.
            if let Some(unsaved) = &mut loaded.unsaved
                && searchable_outcome(&loaded.machine.job) != loaded.searchable_outcome
            {
                unsaved.call_changed = true;
                loaded.load_call(store)?;
            }
        }
        let mut changes: Vec<_> = self.0.values().flatten().filter_map(LoadedJob::changes).collect();
        changes.sort_unstable_by_key(|changes| changes.stored.key);
        store.save_jobs(&changes)
    }
}

impl From<StoredJob> for LoadedJob {
    fn from(stored: StoredJob) -> Self {
        let columns = JobColumns::of(&stored);
        let StoredJob { key, job, start, finished_seq, launcher } = stored;
        let searchable_outcome = searchable_outcome(&job);
        let run_basis = RunBasis::of(&job);
        let machine = Machine { job, call: None, minions: BTreeMap::new() };
        let absent = HashSet::new();
        Self {
            key,
            start,
            finished_seq,
            launcher,
            machine,
            has_all_minions: false,
            searchable_outcome,
            columns,
            absent,
            ended_printers: Vec::new(),
            moved: Vec::new(),
            unsuccessful: None,
            run_basis,
            is_due_a_profile: false,
            tally: Tally::default(),
            unsaved: None,
            counted_bytes: 0,
        }
    }
}

impl LoadedJob {
    fn changes(&self) -> Option<JobChanges<'_>> {
        let Self { key, start, finished_seq, ref machine, .. } = *self;
        let unsaved = self.unsaved.as_ref()?;
        let stored = StoredJob { key, job: machine.job.clone(), start, finished_seq, launcher: self.launcher.clone() };
        let minions = unsaved.touched.iter().map(|id| (id, &machine.minions[id])).collect();
        let call = machine.call.as_ref().filter(|_| unsaved.call_changed);
        let has_new_columns = JobColumns::of(&stored) != self.columns;
        Some(JobChanges { stored, call, has_new_columns, minions, returns: &unsaved.returns })
    }

    /// Roughly how much more memory it takes than when this was last asked.
    pub fn grown_bytes(&mut self) -> usize {
        let Machine { call, minions, .. } = &self.machine;
        let bytes = call.as_ref().map_or(0, Call::weight) + minions.len() * size_of::<Minion>();
        let grown = bytes.saturating_sub(self.counted_bytes);
        self.counted_bytes += grown;
        grown
    }

    fn lacks(&self, id: &MinionId) -> bool {
        !self.has_all_minions && !self.absent.contains(id) && !self.machine.minions.contains_key(id)
    }

    pub fn load_call(&mut self, store: &Snapshot) -> Result<()> {
        if self.machine.call.is_none() {
            self.machine.call = Some(store.call(self.key)?);
        }
        Ok(())
    }

    pub fn load_all_minions(&mut self, store: &Snapshot) -> Result<()> {
        if !self.has_all_minions {
            self.has_all_minions = true;
            for (id, minion) in store.minions(self.key, &MinionFilter::default())? {
                // A minion that is already loaded may be newer than the stored one.
                self.machine.minions.entry(id).or_insert(minion);
            }
        }
        Ok(())
    }

    pub fn needs_profile(&self) -> bool {
        let has_new_call = self.unsaved.as_ref().is_some_and(|unsaved| unsaved.call_changed);
        self.is_due_a_profile || (has_new_call && self.machine.job.profile.is_some())
    }

    pub fn is_or_was_full_run(&self) -> bool {
        [self.run_basis.purpose, self.machine.job.purpose()].contains(&Some(Purpose::FullRun))
    }

    /// The minions whose place in the fleet may have changed. They are then loaded.
    pub fn minions_to_review(&mut self, store: &Snapshot) -> Result<BTreeSet<MinionId>> {
        if self.run_basis == RunBasis::of(&self.machine.job) {
            return Ok(self.moved.drain(..).collect());
        }
        self.load_all_minions(store)?;
        Ok(self.machine.minions.keys().cloned().collect())
    }

    /// The return that counts as the minion's result, even if it is not stored yet.
    pub fn standing_return(&self, store: &Snapshot, id: &MinionId) -> Result<Option<Output>> {
        let mut unsaved = self.unsaved.iter().flat_map(|unsaved| &unsaved.returns);
        match unsaved.rfind(|kept| kept.minion == *id && kept.role != ReturnRole::Other) {
            Some(kept) => Ok(Output::unpack(&kept.packed).ok()),
            None => store.standing_return(self.key, id),
        }
    }

    fn note(&mut self, event: &EventBody) {
        match event {
            EventBody::MinionStarted { minion, .. } => self.moved.push(minion.clone()),
            EventBody::MinionReturned { minion: id, .. }
            | EventBody::MinionStopped { minion: id, .. }
            | EventBody::TimedOut { minion: id, .. } => {
                let Some(minion) = self.machine.minions.get(id) else { return };
                self.moved.push(id.clone());
                self.tally.ended_minions.push(minion.status);
                self.ended_printers.extend(minion.has_output.then(|| id.clone()));
            }
            EventBody::Finished { revised: false, .. } => self.tally.duration = self.machine.job.duration(),
            _ => {}
        }
    }

    fn finished_subject(&mut self, store: &Snapshot) -> Result<FinishedSubject> {
        self.load_call(store)?;
        let unsuccessful = match &self.unsuccessful {
            Some(known) => known,
            None => self.unsuccessful.insert(Unsuccessful::load(store, self.key, &self.machine)?),
        };
        let call = self.machine.call.as_ref();
        Ok(FinishedSubject {
            fun: call.map(|call| call.fun.to_string()).unwrap_or_default(),
            user: call.and_then(|call| call.user.clone()),
            href: self.machine.job.jid.href(),
            unsuccessful: unsuccessful.first_few(),
        })
    }

    pub fn record(&mut self, store: &Snapshot, effect: Effect, log: &mut LogAppender) -> Result<()> {
        if let Some(unsuccessful) = &mut self.unsuccessful {
            for id in &effect.touched {
                unsuccessful.set(id, self.machine.minions[id].status);
            }
        }
        self.machine.mark(&effect.events, log.head.cursor.seq + 1);
        for mut event in effect.events {
            if let EventBody::Finished { subject, .. } = &mut event.body {
                *subject = self.finished_subject(store)?;
            }
            let kind = event.body.kind();
            self.note(&event.body);
            let seq = log.append_of_job(self.key, &self.machine.job, event)?;
            if kind == EventType::Finished {
                self.finished_seq = Some(seq);
            }
        }
        let unsaved = self.unsaved.get_or_insert_default();
        unsaved.call_changed |= effect.call_changed;
        unsaved.touched.extend(effect.touched);
        unsaved.returns.extend(effect.returns);
        Ok(())
    }
}
