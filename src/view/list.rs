//! A page of the job list.

use schemars::JsonSchema;
use serde::Serialize;

use super::JobHeader;
use crate::store::{Cursor, JobKey, JobQuery, Result, Snapshot};

#[derive(Debug, Serialize, JsonSchema)]
pub struct JobList {
    pub jobs: Vec<JobHeader>,
    pub next: Option<String>,
    pub cursor: Cursor,
}

impl JobList {
    /// `link` makes the URL of the page that follows a position.
    pub fn read(store: &dyn Snapshot, query: &JobQuery, link: impl FnOnce(JobKey) -> String) -> Result<Self> {
        let mut jobs = store.jobs(&JobQuery { limit: query.limit + 1, ..query.clone() })?;
        let more = jobs.len() > query.limit;
        jobs.truncate(query.limit);
        Ok(Self {
            next: jobs.last().filter(|_| more).map(|last| link(last.key)),
            jobs: jobs.into_iter().map(Into::into).collect(),
            cursor: store.head()?.cursor,
        })
    }
}
