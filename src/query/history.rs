//! One minion's jobs, in the order in which it ran them.

use super::minion::rows;
use super::{JobHeader, MinionRow, View};
use crate::access::Grants;
use crate::job::{MinionId, MinionStatus};
use crate::store::{HistoryFilter, HistoryPosition, Result};

pub struct History {
    /// Latest first.
    pub runs: Vec<Run>,
    /// Where the older ones begin, if there are any.
    pub next: Option<HistoryPosition>,
}

pub struct Run {
    pub job: JobHeader,
    pub minion: MinionRow,
}

impl View<'_> {
    /// A dry run did no work, so it does not count.
    pub fn last_success(&self, minion: MinionId) -> Result<Option<Run>> {
        let statuses = Some(vec![MinionStatus::Succeeded]);
        let mut filter = HistoryFilter { minion, statuses, launcher: None, before: None, limit: 1 };
        loop {
            let History { runs, next } = self.history(&filter)?;
            let real = runs.into_iter().find(|run| !run.job.dry_run);
            if real.is_some() || next.is_none() {
                return Ok(real);
            }
            filter.before = next;
            filter.limit = (filter.limit * 10).min(1000);
        }
    }

    pub fn history(&self, filter: &HistoryFilter) -> Result<History> {
        let one_more = |launcher| HistoryFilter { launcher, limit: filter.limit + 1, ..filter.clone() };
        let mut jobs = match &self.grants {
            Grants::Nothing => Vec::new(),
            Grants::LaunchedBy(launcher) => self.store.history(&one_more(Some(launcher.clone())))?,
            Grants::Everything => self.store.history(&one_more(None))?,
        };
        let has_more = jobs.len() > filter.limit;
        jobs.truncate(filter.limit);
        let next = jobs.last().filter(|_| has_more).map(|&(position, _)| position);

        let names: Vec<_> = jobs.iter().map(|(_, listed)| (listed.key, &filter.minion)).collect();
        let minions = self.store.named_minions(&names)?;
        let mut runs = Vec::new();
        for ((_, listed), minion) in jobs.into_iter().zip(minions) {
            let own = minion.map(|minion| (filter.minion.clone(), minion));
            let row = rows(self.store, &listed.job, Vec::from_iter(own))?.pop();
            runs.extend(row.map(|minion| Run { job: listed.into(), minion }));
        }
        Ok(History { runs, next })
    }
}
