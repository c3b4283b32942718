//! Each minion's last earlier run of the same call, among the jobs that the reader may see.

use std::collections::HashMap;

use super::{VisibleJob, stored_jobs};
use crate::job::{Job, Minion, MinionId, PreviousRun, SourceKind, Time};
use crate::store::{Result, StoredJob};

impl VisibleJob<'_> {
    /// For those of these minions that have one.
    pub fn previous_runs<'m>(
        &self,
        minions: impl Iterator<Item = (&'m MinionId, &'m Minion)>,
    ) -> Result<HashMap<MinionId, PreviousRun>> {
        let grants = &self.view.grants;
        if grants.is_everything() {
            return self.store.previous_runs(&self.stored, minions);
        }
        // Earlier jobs of the same call may be someone else's.
        if self.part.is_none() || grants.only_launcher().is_some() {
            return Ok(HashMap::new());
        }
        let minions: Vec<_> = minions.collect();
        let mut found = self.visible_runs(&self.stored, &minions)?;
        // A pushed job is stored as a dry run if any minion's steps show that, even those of a hidden one.
        if self.stored.job.source.kind == SourceKind::Push {
            let mut other = self.stored.clone();
            other.job.asks_for_dry_run = Some(!is_compared_as_dry_run(&other.job));
            found.extend(self.visible_runs(&other, &minions)?);
            found.sort_by_key(|&(published_at, ..)| published_at);
        }
        Ok(found.into_iter().map(|(_, id, run)| (id, run)).collect())
    }

    /// Each with the time of its job.
    fn visible_runs(
        &self,
        like: &StoredJob,
        minions: &[(&MinionId, &Minion)],
    ) -> Result<Vec<(Time, MinionId, PreviousRun)>> {
        let runs = self.store.previous_runs(like, minions.iter().copied())?;
        let mut jobs = HashMap::new();
        for stored in stored_jobs(self.store, runs.values().map(|run| &run.jid))? {
            let visibility = self.view.visibility(&stored)?;
            let is_alike =
                |cut: &StoredJob| is_compared_as_dry_run(&cut.job) == is_compared_as_dry_run(&self.stored.job);
            jobs.extend(
                visibility.cut(stored).filter(is_alike).map(|cut| (cut.job.jid, (cut.job.published_at, visibility))),
            );
        }
        let if_visible = |(id, run): (MinionId, PreviousRun)| {
            let (published_at, visibility) = jobs.get(&run.jid)?;
            visibility.has(&id).then_some((*published_at, id, run))
        };
        Ok(runs.into_iter().filter_map(if_visible).collect())
    }
}

fn is_compared_as_dry_run(job: &Job) -> bool {
    job.asks_for_dry_run == Some(true)
}
