//! One minion's jobs, in the order in which it ran them.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::minion::rows;
use super::{JobHeader, MinionCondition, MinionRow, View};
use crate::access::Grants;
use crate::job::{Jid, JobStatus, MinionId, MinionStatus, Time};
use crate::store::{Cursor, HistoryFilter, HistoryPosition, Result};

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

#[derive(Debug, Serialize, JsonSchema)]
pub struct HistoryView {
    pub minion: MinionId,
    /// One for each source that manages it.
    pub conditions: Vec<MinionCondition>,
    /// Latest first.
    pub runs: Vec<HistoryRow>,
    pub next: Option<String>,
    pub cursor: Cursor,
}

/// The minion's own row in a job, with what says which job that is.
#[derive(Debug, Serialize, JsonSchema)]
pub struct HistoryRow {
    pub jid: Jid,
    pub fun: String,
    /// Null if it is over 4 KiB.
    pub arg: Option<Box<RawValue>>,
    pub dry_run: bool,
    pub published_at: Time,
    pub job_status: JobStatus,
    #[serde(flatten)]
    pub row: MinionRow,
}

impl From<Run> for HistoryRow {
    fn from(Run { job, minion }: Run) -> Self {
        let JobHeader { jid, fun, arg, dry_run, published_at, status, .. } = job;
        Self { jid, fun, arg, dry_run, published_at, job_status: status, row: minion }
    }
}

impl View<'_> {
    /// `link` makes the URL of the page that follows a position.
    pub fn history_view(
        &self,
        filter: &HistoryFilter,
        link: impl FnOnce(HistoryPosition) -> String,
    ) -> Result<HistoryView> {
        let History { runs, next } = self.history(filter)?;
        Ok(HistoryView {
            minion: filter.minion.clone(),
            conditions: self.conditions_of(&filter.minion)?,
            runs: runs.into_iter().map(Into::into).collect(),
            next: next.map(link),
            cursor: self.cursor()?,
        })
    }

    /// A dry run did no work, so it does not count.
    pub fn last_success(&self, minion: MinionId) -> Result<Option<Run>> {
        let statuses = Some(vec![MinionStatus::Succeeded]);
        let mut filter =
            HistoryFilter { minion, statuses, skips_look_ups: false, launcher: None, before: None, limit: 1 };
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
