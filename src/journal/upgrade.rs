//! Brings the jobs of an older store format up to date, newest first and a few at a time, while the server runs.
//!
//! Format 4 added whether a job is a dry run, which minions would change, when each ran, the digests of their returns,
//! and more words to search for. SQL alone cannot work those out, so its migration only lists the jobs.

use std::iter::empty;

use super::batch::WriteBatch;
use crate::job::{Effect, Jid, Output, ResultDigests};
use crate::store::{Result, StoreError};

/// A step ends once it has read about this much, so that reports do not wait long.
const BYTES_PER_STEP: usize = 2 << 20;
const MINION_BYTES: usize = 500;
const JOBS_PER_STEP: usize = 200;

impl WriteBatch<'_> {
    /// True if there may be more to do.
    pub fn upgrade_jobs(&mut self) -> Result<bool> {
        let outdated = self.store.outdated_jobs(JOBS_PER_STEP)?;
        let mut upgraded = Vec::new();
        let mut bytes = 0;
        for (key, jid) in &outdated {
            match self.upgrade_job(jid, &mut bytes) {
                Ok(false) => break,
                Ok(true) => {}
                Err(error @ StoreError::Rejected(_)) => tracing::warn!(%jid, %error, "cannot upgrade a job"),
                Err(error) => return Err(error),
            }
            upgraded.push(*key);
            if bytes >= BYTES_PER_STEP {
                break;
            }
        }
        self.store.mark_up_to_date(&upgraded)?;
        Ok(!outdated.is_empty())
    }

    /// False if some of its returns are left for the next step.
    fn upgrade_job(&mut self, jid: &Jid, bytes: &mut usize) -> Result<bool> {
        let Some(loaded) = self.jobs.get(&self.store, jid, empty())? else { return Ok(true) };
        loaded.load_call(&self.store)?;
        loaded.load_all_minions(&self.store)?;
        let mut effect = Effect::default();
        for (id, minion) in &mut loaded.machine.minions {
            if !minion.has_returned() || minion.digests.is_some() {
                continue;
            }
            if *bytes >= BYTES_PER_STEP {
                return loaded.record(effect, &mut self.log).map(|()| false);
            }
            // A damaged return must not stop the upgrade. If the store itself fails, so does the commit.
            let returns = self.store.returns(loaded.key, id).unwrap_or_default();
            minion.digests =
                Some(if returns.is_empty() { ResultDigests::unique(id) } else { Output::digests(id, &returns) });
            minion.would_change = returns.iter().any(|(_, output)| output.would_change());
            loaded.machine.job.counts.would_change += usize::from(minion.would_change);
            effect.touched.insert(id.clone());
            *bytes += MINION_BYTES + returns.iter().map(|(_, output)| output.bytes()).sum::<usize>();
        }
        let machine = &mut loaded.machine;
        *bytes += MINION_BYTES * machine.minions.len();
        let kind = machine.job.source.kind;
        let effect =
            machine.upgrade(machine.call.as_ref().and_then(|call| (self.settings.asks_for_dry_run)(kind, call)));
        loaded.record(effect, &mut self.log).map(|()| true)
    }
}
