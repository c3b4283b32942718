//! The jobs that one transaction has loaded or begun, with only those of their minions that it needs.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::log::Log;
use crate::credential::Launcher;
use crate::job::{Effect, EventType, Jid, KeptReturn, Machine, MinionId};
use crate::store::{Cursor, JobKey, MinionQuery, Result, Seq, Snapshot, StoredJob, Transaction};

/// None for a jid that the store is known not to have.
#[derive(Default)]
pub struct Jobs(BTreeMap<Jid, Option<OpenJob>>);

pub struct OpenJob {
    key: JobKey,
    start: Cursor,
    finished_seq: Option<Seq>,
    launcher: Option<Launcher>,
    pub machine: Machine,
    has_all_minions: bool,
    /// Looked for in the store, and not there.
    absent: HashSet<MinionId>,
    unsaved: Option<Unsaved>,
}

#[derive(Default)]
struct Unsaved {
    call: bool,
    minions: BTreeSet<MinionId>,
    returns: Vec<KeptReturn>,
}

impl Jobs {
    /// Loads these jobs, each with these minions, in two questions to the store.
    pub fn fetch<'a>(
        &mut self,
        store: &dyn Snapshot,
        wanted: &BTreeMap<&'a Jid, BTreeSet<&'a MinionId>>,
    ) -> Result<()> {
        let jids: Vec<_> = wanted.keys().copied().filter(|jid| !self.0.contains_key(jid)).collect();
        if !jids.is_empty() {
            let found =
                store.named_jobs(&jids)?.into_iter().map(|stored| (stored.job.jid.clone(), Some(stored.into())));
            self.0.extend(jids.into_iter().map(|jid| (jid.clone(), None)).chain(found));
        }
        let (mut owners, mut names) = (Vec::new(), Vec::new());
        for (&jid, minions) in wanted {
            let Some(Some(open)) = self.0.get(jid) else { continue };
            names.extend(minions.iter().filter(|id| open.lacks(id)).map(|&id| (open.key, id)));
            owners.resize(names.len(), jid);
        }
        let found = if names.is_empty() { Vec::new() } else { store.named_minions(&names)? };
        for ((jid, (_, id)), minion) in owners.into_iter().zip(names).zip(found) {
            let Some(Some(open)) = self.0.get_mut(jid) else { continue };
            match minion {
                Some(minion) => drop(open.machine.minions.insert(id.clone(), minion)),
                None => drop(open.absent.insert(id.clone())),
            }
        }
        Ok(())
    }

    /// The job, if it exists, with at least these minions. It asks the store only for what was not fetched.
    pub fn get<'a>(
        &mut self,
        store: &dyn Snapshot,
        jid: &'a Jid,
        minions: impl Iterator<Item = &'a MinionId> + Clone,
    ) -> Result<Option<&mut OpenJob>> {
        let is_at_hand =
            |known: &Option<OpenJob>| known.as_ref().is_none_or(|open| !minions.clone().any(|id| open.lacks(id)));
        if !self.0.get(jid).is_some_and(is_at_hand) {
            self.fetch(store, &BTreeMap::from([(jid, minions.collect())]))?;
        }
        Ok(self.0.get_mut(jid).and_then(Option::as_mut))
    }

    pub fn begin(&mut self, machine: Machine, launcher: Option<Launcher>, log: &mut Log<'_>) -> &mut OpenJob {
        let (jid, key, start) = (machine.job.jid.clone(), log.next_job_key(), log.head.cursor);
        let open = OpenJob {
            key,
            start,
            finished_seq: None,
            launcher,
            machine,
            has_all_minions: true,
            absent: HashSet::new(),
            unsaved: None,
        };
        self.0.entry(jid).or_default().insert(open)
    }

    /// Writes what has changed, in the order of the keys, and forgets everything.
    pub fn save(&mut self, store: &mut dyn Transaction) -> Result<()> {
        let changed = std::mem::take(&mut self.0).into_values().flatten().filter_map(|open| {
            let OpenJob {
                key, start, finished_seq, launcher, machine: Machine { job, call, minions }, unsaved, ..
            } = open;
            let unsaved = unsaved?;
            Some((
                StoredJob { key, job, start, finished_seq, launcher },
                call.filter(|_| unsaved.call),
                minions,
                unsaved,
            ))
        });
        let mut changed: Vec<_> = changed.collect();
        changed.sort_unstable_by_key(|(stored, ..)| stored.key);

        let (mut jobs, mut calls, mut minions, mut returns) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (stored, call, loaded, unsaved) in &changed {
            jobs.push(stored);
            calls.extend(call.as_ref().map(|call| (stored, call)));
            minions.extend(unsaved.minions.iter().map(|id| (stored, id, &loaded[id])));
            returns.extend(unsaved.returns.iter().map(|kept| (stored.key, kept)));
        }
        store.put_jobs(&jobs)?;
        store.put_calls(&calls)?;
        store.put_minions(&minions)?;
        store.add_returns(&returns)
    }
}

impl From<StoredJob> for OpenJob {
    fn from(StoredJob { key, job, start, finished_seq, launcher }: StoredJob) -> Self {
        let machine = Machine { job, call: None, minions: BTreeMap::new() };
        Self {
            key,
            start,
            finished_seq,
            launcher,
            machine,
            has_all_minions: false,
            absent: HashSet::new(),
            unsaved: None,
        }
    }
}

impl OpenJob {
    fn lacks(&self, id: &MinionId) -> bool {
        !self.has_all_minions && !self.machine.minions.contains_key(id) && !self.absent.contains(id)
    }

    pub fn load_call(&mut self, store: &dyn Snapshot) -> Result<()> {
        if self.machine.call.is_none() {
            self.machine.call = Some(store.call(self.key)?);
        }
        Ok(())
    }

    pub fn load_all_minions(&mut self, store: &dyn Snapshot) -> Result<()> {
        if !std::mem::replace(&mut self.has_all_minions, true) {
            for (id, minion) in store.minions(self.key, &MinionQuery::default())? {
                // One that is here already may be newer than the stored one.
                self.machine.minions.entry(id).or_insert(minion);
            }
        }
        Ok(())
    }

    pub fn record(&mut self, effect: Effect, log: &mut Log<'_>) -> Result<()> {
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
