//! One minion's jobs, in the order in which it ran them.

use super::minion::rows;
use super::{JobHeader, MinionRow, View};
use crate::access::Grants;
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
