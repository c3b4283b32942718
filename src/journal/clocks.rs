//! The sources' clocks, as one transaction sees and moves them.

use std::collections::BTreeMap;

use crate::job::{ClockTime, Source, SourceClock, Time};
use crate::store::{Result, Snapshot, Transaction};

pub struct Clocks {
    stored: BTreeMap<Source, SourceClock>,
    current: BTreeMap<Source, SourceClock>,
}

impl Clocks {
    pub fn load(store: &Snapshot) -> Result<Self> {
        let stored = BTreeMap::from_iter(store.records()?);
        Ok(Self { current: stored.clone(), stored })
    }

    /// Creates the clock if needed, so that every job's source has a stored one.
    pub fn of(&mut self, source: &Source) -> &mut SourceClock {
        self.current.entry(source.clone()).or_default()
    }

    pub fn is_stored(&self, source: &Source) -> bool {
        self.stored.contains_key(source)
    }

    pub fn all(&mut self) -> impl Iterator<Item = (&Source, &mut SourceClock)> {
        self.current.iter_mut()
    }

    /// The sources whose deadlines may fire, each with the latest that may.
    pub fn due_until(&self, written_until: Time) -> Vec<(Source, ClockTime)> {
        let due = |(source, clock): (&Source, &SourceClock)| Some((source.clone(), clock.due_until(written_until)?));
        self.current.iter().filter_map(due).collect()
    }

    pub fn save(&self, store: &mut Transaction) -> Result<()> {
        for (source, clock) in &self.current {
            if self.stored.get(source) != Some(clock) {
                store.put(source, clock)?;
            }
        }
        Ok(())
    }
}
