//! The minions of one job that have not succeeded, for its `finished` events.
//!
//! Each late return revises the verdict. So they are read once in a transaction, and then kept up to date.

use std::collections::{BTreeMap, BTreeSet};

use crate::job::{FinishedSubject, Machine, MinionId, MinionStatus};
use crate::store::{JobKey, Result, Snapshot};

#[derive(Default)]
pub struct Unsuccessful(BTreeMap<MinionStatus, BTreeSet<MinionId>>);

impl Unsuccessful {
    pub fn load(store: &Snapshot, key: JobKey, machine: &Machine) -> Result<Self> {
        let mut all = Self::default();
        for (id, minion) in &machine.minions {
            all.set(id, minion.status);
        }
        let counts = machine.job.counts;
        if all.0.values().map(BTreeSet::len).sum::<usize>() < counts.total - counts.succeeded {
            // A minion that is loaded may be newer than the stored one.
            let stored = store.unsuccessful_minions(key)?;
            for (id, status) in stored.iter().filter(|(id, _)| !machine.minions.contains_key(id)) {
                all.set(id, *status);
            }
        }
        Ok(all)
    }

    pub fn set(&mut self, id: &MinionId, status: MinionStatus) {
        for names in self.0.values_mut() {
            names.remove(id);
        }
        if status != MinionStatus::Succeeded {
            self.0.entry(status).or_default().insert(id.clone());
        }
    }

    pub fn first_few(&self) -> Vec<MinionId> {
        self.0.values().flatten().take(FinishedSubject::MAX_UNSUCCESSFUL).cloned().collect()
    }
}
