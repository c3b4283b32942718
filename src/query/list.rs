//! A page of the job list.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::minion::rows;
use super::{JobHeader, View, recorded};
use crate::access::Grants;
use crate::job::{Jid, JobStatus};
use crate::store::{Cursor, JobFilter, JobKey, ListedJob, Result};

const MAX_MATCHED: usize = 3;

#[derive(Debug, Serialize, JsonSchema)]
pub struct JobList {
    pub jobs: Vec<JobHeader>,
    pub next: Option<String>,
    pub cursor: Cursor,
}

impl View<'_> {
    /// `link` makes the URL of the page that follows a position.
    pub fn jobs(&self, filter: &JobFilter, link: impl FnOnce(JobKey) -> String) -> Result<JobList> {
        let one_more = |launcher| JobFilter { launcher, limit: filter.limit + 1, ..filter.clone() };
        let mut jobs = match &self.grants {
            Grants::Nothing => Vec::new(),
            Grants::LaunchedBy(launcher) => self.store.jobs(&one_more(Some(launcher.clone())))?,
            Grants::Everything => self.store.jobs(&one_more(None))?,
        };
        let has_more = jobs.len() > filter.limit;
        jobs.truncate(filter.limit);
        let next = jobs.last().filter(|_| has_more).map(|last| link(last.key));
        let jobs = jobs.into_iter().map(|listed| self.with_matched_minions(listed, filter)).collect::<Result<_>>()?;
        Ok(JobList { jobs, next, cursor: self.cursor()? })
    }

    fn with_matched_minions(&self, listed: ListedJob, filter: &JobFilter) -> Result<JobHeader> {
        let mut minions = self.store.matched_minions(listed.key, filter, MAX_MATCHED + 1)?;
        let more_matched = minions.len() > MAX_MATCHED;
        minions.truncate(MAX_MATCHED);
        let matched = if minions.is_empty() { Vec::new() } else { rows(self.store, &listed.job, minions)? };
        let is_running = listed.job.status() == JobStatus::Running;
        let estimate = if is_running { self.store.estimate(listed.key, &listed.job)? } else { None };
        Ok(JobHeader { matched, more_matched, ..listed.into() }.with_estimate(estimate))
    }

    /// A job can name a parent that was never reported, or is no longer kept.
    pub fn recorded_parents(&self, jobs: &[JobHeader]) -> Result<BTreeSet<Jid>> {
        recorded(self.store, jobs.iter().filter_map(|job| job.parent.as_ref()))
    }
}
