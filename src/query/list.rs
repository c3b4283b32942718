//! A page of the job list.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::minion::rows;
use super::{JobHeader, MAX_CHECKED_JOBS, View};
use crate::access::{Grants, Visibility, VisiblePart};
use crate::job::{Call, INLINE_LIMIT, Jid, JobStatus, MinionId, text};
use crate::store::{Cursor, JobFilter, JobKey, ListedJob, MinionFilter, Result, has_words};

const MAX_MATCHED: usize = 3;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct JobList {
    pub jobs: Vec<JobHeader>,
    pub next: Option<String>,
    pub cursor: Cursor,
}

impl View<'_> {
    /// `link` makes the URL of the page that follows a position.
    pub fn jobs(&self, filter: &JobFilter, link: impl FnOnce(JobKey) -> String) -> Result<JobList> {
        let (launcher, within) = (self.grants.only_launcher().cloned(), self.grants.within());
        let mut asked = JobFilter { launcher, within, limit: filter.limit + 1, ..filter.clone() };
        let (mut jobs, mut checked) = (Vec::new(), 0);
        // The store knows only whole jobs, so not all that it finds need pass for a limited reader.
        let stopped_at = loop {
            let found = if matches!(self.grants, Grants::Nothing) { Vec::new() } else { self.store.jobs(&asked)? };
            asked.before = found.get(asked.limit - 1).map(|last| last.stored.key);
            checked += found.len();
            for listed in found {
                if jobs.len() <= filter.limit {
                    jobs.extend(self.if_passing(listed, filter)?);
                }
            }
            if asked.before.is_none() || jobs.len() > filter.limit || checked >= MAX_CHECKED_JOBS {
                break asked.before;
            }
            asked.limit = (asked.limit * 2).min(1000);
        };
        let has_more = jobs.len() > filter.limit;
        jobs.truncate(filter.limit);
        let next = if has_more { jobs.last().map(|(last, _)| last.stored.key) } else { stopped_at };
        let jobs = jobs.into_iter().map(|(listed, visibility)| self.with_matched_minions(listed, &visibility, filter));
        Ok(JobList { jobs: jobs.collect::<Result<_>>()?, next: next.map(link), cursor: self.cursor()? })
    }

    /// The job as the reader may see it, if they may.
    pub(super) fn cut(&self, listed: ListedJob) -> Result<Option<(ListedJob, Visibility)>> {
        let ListedJob { stored, mut call, arg_omitted } = listed;
        let visibility = self.visibility(&stored)?;
        if let Some(part) = visibility.part() {
            call.tgt = text::cut(&part.tgt, INLINE_LIMIT).into();
        }
        Ok(visibility.cut(stored).map(|stored| (ListedJob { stored, call, arg_omitted }, visibility)))
    }

    fn if_passing(&self, listed: ListedJob, filter: &JobFilter) -> Result<Option<(ListedJob, Visibility)>> {
        let Some((listed, visibility)) = self.cut(listed)? else { return Ok(None) };
        let passes = self.grants.limited().is_none() || self.passes(&listed, &visibility, filter)?;
        Ok(passes.then_some((listed, visibility)))
    }

    /// Checks the filters whose answer depends on which minions are visible.
    fn passes(&self, listed: &ListedJob, visibility: &Visibility, filter: &JobFilter) -> Result<bool> {
        let (key, job) = (listed.stored.key, &listed.stored.job);
        let has_status = filter.status.as_ref().is_none_or(|globs| globs.matches(job.status().as_str()));
        let has_minion =
            visibility.part().is_none_or(|part| !filter.is_by_minion() || matched(part, filter).next().is_some());
        if !has_status || !has_minion || filter.words.is_empty() {
            return Ok(has_status && has_minion);
        }
        let call = Call { tgt: listed.call.tgt.clone(), ..self.store.call(key)? };
        let minions = match visibility.part() {
            Some(part) => part.minions.clone(),
            None => self
                .store
                .minions(key, &MinionFilter::default())?
                .into_iter()
                .map(|(id, one)| (id, one.status))
                .collect(),
        };
        Ok(has_words(&filter.words, job, &call, &minions))
    }

    fn with_matched_minions(
        &self,
        listed: ListedJob,
        visibility: &Visibility,
        filter: &JobFilter,
    ) -> Result<JobHeader> {
        let (key, job) = (listed.stored.key, &listed.stored.job);
        let mut minions = match visibility.part() {
            Some(part) => self.store.some_minions(key, matched(part, filter).take(MAX_MATCHED + 1))?,
            None => self.store.matched_minions(key, filter, MAX_MATCHED + 1)?,
        };
        let more_matched = minions.len() > MAX_MATCHED;
        minions.truncate(MAX_MATCHED);
        let matched = if minions.is_empty() { Vec::new() } else { rows(self, job, minions)? };
        let has_estimate = job.status() == JobStatus::Running && visibility.part().is_none();
        let estimate = if has_estimate { self.store.estimate(key, job)? } else { None };
        Ok(JobHeader { matched, more_matched, ..listed.into() }.with_estimate(estimate))
    }

    /// A job can name a parent that was never reported, or is no longer kept.
    pub fn recorded_parents(&self, jobs: &[JobHeader]) -> Result<BTreeSet<Jid>> {
        self.recorded(jobs.iter().filter_map(|job| job.parent.as_ref()))
    }
}

/// The minions that the filter asks for. None if it asks for no minion in particular.
fn matched<'a>(part: &'a VisiblePart, filter: &'a JobFilter) -> impl Iterator<Item = &'a MinionId> {
    let minions = if filter.is_by_minion() { &part.minions[..] } else { &[] };
    let passing = minions.iter().filter(|(id, status)| {
        filter.minion.as_ref().is_none_or(|globs| globs.matches(id.as_str()))
            && filter.minion_status.as_ref().is_none_or(|globs| globs.matches(status.as_str()))
    });
    passing.map(|(id, _)| id)
}
