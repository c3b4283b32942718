//! Reading for a request. This is the only way from a handler to the store, and every call takes the reader's grants.
//!
//! The API serialises what is read here and the pages render it, so the two agree.

mod fleet;
mod grouping;
mod groups;
mod history;
mod job;
mod list;
mod minion;
mod output;
mod previous;
mod sample;
mod source;

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::time::Instant;

pub use fleet::{Fleet, FleetRange, MinionCondition, RecentRun, Steps};
pub use grouping::Members;
pub use groups::{Group, Groups};
pub use history::{HistoryView, Run};
pub use job::{JobHeader, JobView, KillView, MinionRange, VisibleJob};
pub use list::JobList;
pub use minion::{MinionDetail, MinionRow, OtherReturns};
pub use output::{OutputFilter, OutputRead, OutputReader};
pub use source::SourceHealth;

use crate::access::{Grants, PartCache, Visibility};
use crate::feed::{Feed, Filter, Start, Subscriber, Subscription};
use crate::job::{Jid, JobStatus};
use crate::journal::OutputSignal;
use crate::source::SourceHandle;
use crate::store::{Cursor, Launch, Reader, Record, Result, Snapshot, StoreError, StoreSize, StoredJob, Wave};

/// A limited reader's list checks each job, and ends its page early after this many.
const MAX_CHECKED_JOBS: usize = 10_000;

/// A page of returns ends once it holds this much.
const RETURN_BYTES_PER_PAGE: usize = 32 << 20;

#[derive(Clone)]
pub struct Queries {
    reader: Reader,
    /// Those who follow output queue apart from other requests.
    output_reader: Reader,
    feed: Feed,
    output_signal: OutputSignal,
    sources: Arc<[SourceHandle]>,
}

impl Queries {
    pub fn new(reader: Reader, feed: Feed, output_signal: OutputSignal, sources: Arc<[SourceHandle]>) -> Self {
        Self { output_reader: reader.with_own_queue(), reader, feed, output_signal, sources }
    }

    /// For a task whose reads must not make requests wait.
    pub fn with_own_queue(&self) -> Self {
        Self { reader: self.reader.with_own_queue(), ..self.clone() }
    }

    /// Runs `read` on one instant of the store, off the async threads. A long read may be begun twice.
    pub async fn read<T: Send + 'static, E: From<StoreError> + Send + 'static>(
        &self,
        grants: Grants,
        read: impl FnOnce(&View) -> Result<T, E> + Clone + Send + 'static,
    ) -> Result<T, E> {
        let (sources, parts) = (self.sources.clone(), self.feed.parts());
        self.reader.read_for_request(move |store| Ok(read(&View { store, grants, parts, sources: &sources }))).await?
    }

    pub async fn subscribe(&self, subscriber: Subscriber, start: Start, filter: Filter) -> Result<Subscription> {
        self.feed.subscribe(subscriber, start, filter).await
    }

    /// False if the job is still unknown at `until`.
    pub async fn await_job(&self, grants: Grants, jid: &Jid, until: Instant) -> Result<bool> {
        Ok(self.feed.await_job(grants, jid, until, |_| true).await?.is_some())
    }

    /// False if the job has not ended by `until`.
    pub async fn await_end(&self, grants: Grants, jid: &Jid, until: Instant) -> Result<bool> {
        let has_ended = |stored: &StoredJob| stored.job.finished_at.is_some();
        Ok(self.feed.await_job(grants, jid, until, has_ended).await?.as_ref().is_some_and(has_ended))
    }

    pub fn is_disk_full(&self) -> bool {
        self.reader.is_full()
    }
}

/// The store at one instant, as one reader may see it.
#[derive(Clone)]
pub struct View<'a> {
    store: &'a Snapshot<'a>,
    grants: Grants,
    parts: Arc<PartCache>,
    sources: &'a [SourceHandle],
}

/// Figures about the whole store.
pub struct Totals {
    pub jobs: Vec<(JobStatus, u64)>,
    pub events: u64,
    pub size: StoreSize,
}

impl<'a> View<'a> {
    #[cfg(test)]
    pub fn of_everything(store: &'a Snapshot) -> Self {
        Self { store, grants: Grants::Everything, parts: Arc::default(), sources: &[] }
    }

    /// A stream from here misses and repeats nothing.
    pub fn cursor(&self) -> Result<Cursor> {
        Ok(self.store.head()?.cursor)
    }

    /// None also for a job that the reader may not see.
    pub fn job(&self, jid: &Jid) -> Result<Option<VisibleJob<'a>>> {
        let Some(stored) = self.store.job(jid)? else { return Ok(None) };
        let visibility = self.visibility(&stored)?;
        let Some(mut stored) = visibility.cut(stored) else { return Ok(None) };
        let part = visibility.part().cloned();
        if part.is_some() {
            let reruns = &mut stored.job.actions.reruns;
            let visible = self.recorded(reruns.iter().map(|rerun| &rerun.jid))?;
            reruns.retain(|rerun| visible.contains(&rerun.jid));
        }
        Ok(Some(VisibleJob { view: self.clone(), store: self.store, stored, part }))
    }

    fn visibility(&self, stored: &StoredJob) -> Result<Visibility> {
        self.parts.visibility(self.store, &self.grants, stored)
    }

    /// Those of these jobs that are in the store, to link to them. For a limited reader, a hidden job is not there.
    fn recorded<'j>(&self, jids: impl IntoIterator<Item = &'j Jid>) -> Result<BTreeSet<Jid>> {
        let mut recorded = BTreeSet::new();
        for stored in stored_jobs(self.store, jids)? {
            if self.grants.limited().is_none() || !self.visibility(&stored)?.is_hidden() {
                recorded.insert(stored.job.jid);
            }
        }
        Ok(recorded)
    }

    /// The batch of which the source's job `jid` was a wave, if the reader may see that.
    pub fn batch_of(&self, jid: &Jid) -> Result<Option<Jid>> {
        let Some(Wave { batch }) = self.store.record(jid)? else { return Ok(None) };
        Ok(self.job(&batch)?.map(|_| batch))
    }

    /// Whether the reader may see the job of this jid, which may have been launched but not yet recorded.
    pub fn may_see(&self, jid: &Jid) -> Result<bool> {
        if let Some(stored) = self.store.job(jid)? {
            return Ok(!self.visibility(&stored)?.is_hidden());
        }
        // Anyone can choose a jid, such as that of an old job which only the source still has.
        let launch = self.store.record::<Launch>(jid)?.filter(|launch| launch.claim.is_none());
        Ok(self.grants.include_whole(launch.map(|launch| launch.launcher).as_ref()))
    }

    /// A small record that belongs to no job. None unless the reader may see everything.
    pub fn record<R: Record>(&self, key: &str) -> Result<Option<R>> {
        if self.grants.is_everything() { self.store.record(key) } else { Ok(None) }
    }

    /// None unless the reader may see every job.
    pub fn totals(&self) -> Result<Option<Totals>> {
        if !self.grants.is_everything() {
            return Ok(None);
        }
        Ok(Some(Totals { jobs: self.store.count_jobs()?, events: self.cursor()?.seq, size: self.store.size()? }))
    }
}

fn stored_jobs<'j>(store: &Snapshot, jids: impl IntoIterator<Item = &'j Jid>) -> Result<Vec<StoredJob>> {
    let jids = Vec::from_iter(BTreeSet::from_iter(jids));
    if jids.is_empty() { Ok(Vec::new()) } else { store.named_jobs(&jids) }
}
