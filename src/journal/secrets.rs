//! The fingerprints of jobs' secrets, as one transaction sees and adds to them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

use crate::redact::{Fingerprints, Key, StoredKey};
use crate::store::{JobKey, Result, StoreError, Transaction};

const KEY_NAME: &str = "redaction";

#[derive(Default)]
pub struct LoadedSecrets {
    key: Option<Rc<Key>>,
    jobs: BTreeMap<JobKey, Fingerprints>,
    /// Of those that were loaded or inherited. The rest came in the reports.
    pub bytes: usize,
}

impl LoadedSecrets {
    /// The first transaction that needs the key makes it.
    pub fn key(&mut self, store: &mut Transaction) -> Result<Rc<Key>> {
        if let Some(key) = &self.key {
            return Ok(key.clone());
        }
        let stored = match store.record(KEY_NAME)? {
            Some(stored) => stored,
            None => {
                let made = StoredKey::random().map_err(StoreError::failed)?;
                store.put(KEY_NAME, &made)?;
                made
            }
        };
        Ok(self.key.insert(Key::new(&stored).map_err(StoreError::failed)?.into()).clone())
    }

    pub fn of(&mut self, store: &mut Transaction, job: JobKey) -> Result<&mut Fingerprints> {
        let key = self.key(store)?;
        Ok(match self.jobs.entry(job) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(place) => {
                let loaded = place.insert(Fingerprints::new(key, store.record(job)?.unwrap_or_default()));
                self.bytes += loaded.stored.weight();
                loaded
            }
        })
    }

    pub fn save(&self, store: &mut Transaction) -> Result<()> {
        for (&job, fingerprints) in self.jobs.iter().filter(|(_, fingerprints)| fingerprints.has_changed) {
            store.put(job, &fingerprints.stored)?;
        }
        Ok(())
    }
}
