//! Brings the jobs of an older store format up to date, a few at a time, while the server runs. SQL alone cannot do
//! that, so the migrations only list the jobs.
//!
//! Format 4 added whether a job is a dry run, which minions would change, when each ran, the digests of their returns,
//! and more words to search for. That is done newest first. Format 6 added the fleet, which is then filled oldest first.

use std::iter::empty;

use super::batch::WriteBatch;
use crate::job::{Effect, Jid};
use crate::store::{Result, StoreError};

/// A step ends once it has read about this much, so that reports do not wait long.
const BYTES_PER_STEP: usize = 2 << 20;
const MINION_BYTES: usize = 500;
const JOBS_PER_STEP: usize = 200;

impl WriteBatch<'_> {
    /// True if there may be more to do.
    pub fn upgrade_jobs(&mut self) -> Result<bool> {
        let outdated = self.store.outdated_jobs(JOBS_PER_STEP)?;
        if outdated.is_empty() {
            return self.fill_fleet();
        }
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
        Ok(true)
    }

    /// Marks the next old jobs as changed. The commit then reads them as it does new ones. True if there were any.
    fn fill_fleet(&mut self) -> Result<bool> {
        self.fleet.is_backfill = true;
        let mut last = None;
        let mut minions = 0;
        for (key, jid) in self.store.fleet_backlog(JOBS_PER_STEP)? {
            match self.mark_for_fleet(&jid) {
                Ok(count) => minions += count,
                Err(error @ StoreError::Rejected(_)) => tracing::warn!(%jid, %error, "cannot upgrade a job"),
                Err(error) => return Err(error),
            }
            last = Some(key);
            if minions * MINION_BYTES >= BYTES_PER_STEP {
                break;
            }
        }
        let Some(last) = last else { return Ok(false) };
        self.store.remove_from_fleet_backlog(last)?;
        Ok(true)
    }

    /// Gives the number of its minions. It loads them, so that a damaged one fails here and not the commit.
    fn mark_for_fleet(&mut self, jid: &Jid) -> Result<usize> {
        let Some(loaded) = self.jobs.get(&self.store, jid, empty())? else { return Ok(0) };
        loaded.load_call(&self.store)?;
        loaded.load_all_minions(&self.store)?;
        loaded.is_due_a_profile = true;
        loaded.record(&self.store, Effect::default(), &mut self.log)?;
        Ok(loaded.machine.minions.len())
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
                return loaded.record(&self.store, effect, &mut self.log).map(|()| false);
            }
            // A damaged return must not stop the upgrade. If the store itself fails, so does the commit.
            let review = self.store.review_returns(loaded.key, id).unwrap_or_default();
            minion.digests = Some(review.digests(id));
            minion.would_change = review.would_change;
            loaded.machine.job.counts.would_change += usize::from(minion.would_change);
            effect.touched.insert(id.clone());
            *bytes += MINION_BYTES + review.bytes;
        }
        let machine = &mut loaded.machine;
        *bytes += MINION_BYTES * machine.minions.len();
        let kind = machine.job.source.kind;
        let effect =
            machine.upgrade(machine.call.as_ref().and_then(|call| (self.settings.asks_for_dry_run)(kind, call)));
        loaded.record(&self.store, effect, &mut self.log).map(|()| true)
    }
}
