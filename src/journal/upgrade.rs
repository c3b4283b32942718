//! Brings the jobs of an older store format up to date, newest first and a few at a time, while the server runs.
//!
//! Format 4 added whether a job is a dry run, which minions would change, when each ran, and more words to search for.
//! SQL alone cannot work those out, so its migration only lists the jobs.

use std::collections::BTreeMap;
use std::iter::empty;

use super::batch::WriteBatch;
use crate::job::{Minion, MinionId, MinionStatus};
use crate::store::{JobKey, Result, Snapshot};

/// A step ends at either limit, so that reports do not wait long.
const JOBS_PER_STEP: usize = 200;
const MINIONS_PER_STEP: usize = 2000;

impl WriteBatch<'_> {
    /// True if there may be more to do.
    pub fn upgrade_jobs(&mut self) -> Result<bool> {
        let mut upgraded = Vec::new();
        let mut minions = 0;
        for jid in self.store.outdated_jobs(JOBS_PER_STEP)? {
            let Some(loaded) = self.jobs.get(&self.store, &jid, empty())? else { continue };
            loaded.load_call(&self.store)?;
            loaded.load_all_minions(&self.store)?;
            let machine = &mut loaded.machine;
            let kind = machine.job.source.kind;
            let is_dry_run = machine.call.as_ref().and_then(|call| (self.settings.asks_for_dry_run)(kind, call));
            let effect = machine.upgrade(is_dry_run, &that_would_change(&self.store, loaded.key, &machine.minions));
            minions += machine.minions.len();
            loaded.record(effect, &mut self.log)?;
            upgraded.push(loaded.key);
            if minions >= MINIONS_PER_STEP {
                break;
            }
        }
        self.store.mark_up_to_date(&upgraded)?;
        Ok(!upgraded.is_empty())
    }
}

fn that_would_change(store: &Snapshot, job: JobKey, minions: &BTreeMap<MinionId, Minion>) -> Vec<MinionId> {
    // A damaged return must not stop the upgrade. If the store itself fails, so does the commit.
    let unpack = |id| store.returns(job, id).is_ok_and(|all| all.iter().any(|(_, output)| output.would_change()));
    // Minions that succeeded with one digest had the same notable steps, so one of them speaks for all.
    let mut by_digest = BTreeMap::new();
    let mut found = Vec::new();
    for (id, minion) in minions.iter().filter(|(_, minion)| minion.has_returned()) {
        let would_change = match minion.status {
            MinionStatus::Succeeded => *by_digest.entry(minion.group_digest).or_insert_with(|| unpack(id)),
            _ => unpack(id),
        };
        found.extend(would_change.then(|| id.clone()));
    }
    found
}
