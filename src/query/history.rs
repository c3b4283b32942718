//! One minion's jobs, in the order in which it ran them.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::minion::rows;
use super::{JobHeader, MAX_CHECKED_JOBS, MinionCondition, MinionRow, View};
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
        let launcher = self.grants.only_launcher().cloned();
        let mut asked = HistoryFilter { launcher, limit: filter.limit + 1, ..filter.clone() };
        let is_hidden = matches!(self.grants, Grants::Nothing) || !self.grants.may_include(&filter.minion);
        let (mut jobs, mut checked) = (Vec::new(), 0);
        // A minion may be visible in only some of its jobs.
        let stopped_at = loop {
            let found = if is_hidden { Vec::new() } else { self.store.history(&asked)? };
            asked.before = found.get(asked.limit - 1).map(|&(position, _)| position);
            checked += found.len();
            for (position, listed) in found {
                let shown = self.cut(listed)?.filter(|(_, visibility)| visibility.has(&filter.minion));
                jobs.extend(shown.map(|(listed, _)| (position, listed)));
            }
            if asked.before.is_none() || jobs.len() > filter.limit || checked >= MAX_CHECKED_JOBS {
                // With nothing shown, a further page would tell that the minion exists.
                break asked.before.filter(|_| !jobs.is_empty());
            }
            asked.limit = 1000;
        };
        let has_more = jobs.len() > filter.limit;
        jobs.truncate(filter.limit);
        let next = if has_more { jobs.last().map(|&(position, _)| position) } else { stopped_at };

        let names: Vec<_> = jobs.iter().map(|(_, listed)| (listed.stored.key, &filter.minion)).collect();
        let minions = self.store.named_minions(&names)?;
        let mut runs = Vec::new();
        for ((_, listed), minion) in jobs.into_iter().zip(minions) {
            let own = minion.map(|minion| (filter.minion.clone(), minion));
            let row = rows(self, &listed.stored.job, Vec::from_iter(own))?.pop();
            runs.extend(row.map(|minion| Run { job: listed.into(), minion }));
        }
        Ok(History { runs, next })
    }
}
