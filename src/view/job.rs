//! One job, with a page of its minions.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{MinionRow, RowReader};
use crate::glob::Globs;
use crate::job::{Call, Counts, Jid, Job, JobStatus, MinionId, Origin, Source, Time, is_false};
use crate::store::{Cursor, Gap, ListedJob, MinionQuery, Result, Seq, Snapshot, StoredJob};

const MINIONS_PER_PAGE: usize = 1000;
/// A page with returns ends early once it holds this much, so that its size is bounded too.
const RETURN_BYTES_PER_PAGE: usize = 32 << 20;
const MAX_GAPS: usize = 100;

/// What the list and the job's own view both say of it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct JobHeader {
    pub jid: Jid,
    #[serde(flatten)]
    pub source: Source,
    pub fun: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arg: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "is_false")]
    pub arg_omitted: bool,
    pub tgt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tgt_type: Option<String>,
    pub user: Option<String>,
    pub parent: Option<Jid>,
    #[serde(skip_serializing_if = "is_false")]
    pub parent_inferred: bool,
    pub origin: Option<Origin>,
    pub status: JobStatus,
    pub counts: Counts,
    pub published_at: Time,
    pub finished_at: Option<Time>,
    /// What the source said with its own verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// In seconds.
    pub timeout: f64,
    #[serde(skip_serializing_if = "is_false")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub recovered: bool,
    pub href: String,
}

impl JobHeader {
    pub fn new(job: &Job, call: Call) -> Self {
        let Call { fun, arg, tgt, tgt_type, user, .. } = call;
        Self {
            jid: job.jid.clone(),
            source: job.source.clone(),
            fun,
            arg: Some(arg),
            arg_omitted: false,
            tgt,
            tgt_type,
            user,
            parent: job.parent.as_ref().map(|parent| parent.jid.clone()),
            parent_inferred: job.parent.as_ref().is_some_and(|parent| parent.inferred),
            origin: job.origin,
            status: job.status(),
            counts: job.counts,
            published_at: job.published_at,
            finished_at: job.finished_at,
            reason: job.reason(),
            timeout: job.timeout.as_secs_f64(),
            truncated: job.truncated,
            recovered: job.recovered,
            href: job.jid.href(),
        }
    }
}

impl From<ListedJob> for JobHeader {
    fn from(listed: ListedJob) -> Self {
        let ListedJob { job, fun, user, tgt, tgt_type, arg, .. } = listed;
        Self {
            arg_omitted: arg.is_none(),
            arg,
            ..Self::new(&job, Call { fun, tgt, tgt_type, user, ..Call::default() })
        }
    }
}

/// Which of a job's minions to show.
#[derive(Clone, Debug, Default)]
pub struct MinionPage {
    pub status: Option<Globs>,
    pub after: Option<MinionId>,
    pub returns: bool,
}

impl MinionPage {
    fn query_after(&self, last: &MinionId) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.status.as_ref().map(|status| ("status", status.as_str())));
        query.extend_pairs(self.returns.then_some(("returns", "true")));
        query.append_pair("after_minion", last.as_str()).finish()
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct JobView {
    #[serde(flatten)]
    pub header: JobHeader,
    /// Periods during the job in which its source was not heard.
    pub gaps: Vec<Gap>,
    /// Streaming from here misses and repeats nothing.
    pub cursor: Cursor,
    /// The `seq` at `cursor`.
    pub seq: Seq,
    /// The `seq` of its latest `finished` event.
    pub finished_seq: Option<Seq>,
    pub minions: Vec<MinionRow>,
    pub next: Option<String>,
}

impl JobView {
    /// `path` is where this view is served, for the link to its next page.
    pub fn read(store: &dyn Snapshot, jid: &Jid, page: &MinionPage, path: &str) -> Result<Option<Self>> {
        let Some(stored) = store.job(jid)? else { return Ok(None) };
        let (minions, more) = minions(store, &stored, page)?;
        let cursor = store.head()?.cursor;
        Ok(Some(Self {
            header: JobHeader::new(&stored.job, store.call(stored.key)?),
            gaps: gaps(store, &stored.job)?,
            cursor,
            seq: cursor.seq,
            finished_seq: stored.finished_seq,
            next: minions.last().filter(|_| more).map(|last| format!("{path}?{}", page.query_after(&last.minion))),
            minions,
        }))
    }
}

fn minions(store: &dyn Snapshot, stored: &StoredJob, page: &MinionPage) -> Result<(Vec<MinionRow>, bool)> {
    let query =
        MinionQuery { status: page.status.clone(), after: page.after.clone(), limit: Some(MINIONS_PER_PAGE + 1) };
    let mut reader = RowReader::new(store, &stored.job)?;
    let (mut rows, mut bytes) = (Vec::new(), 0);
    for (id, minion) in store.minions(stored.key, &query)? {
        if rows.len() == MINIONS_PER_PAGE || bytes >= RETURN_BYTES_PER_PAGE {
            return Ok((rows, true));
        }
        let wants_return = page.returns && minion.has_returned();
        let mut row = reader.row(id, minion)?;
        if wants_return {
            row.add_return(store, stored.key)?;
            bytes += row.value.as_ref().map_or(0, |value| value.get().len());
        }
        rows.push(row);
    }
    Ok((rows, false))
}

/// The periods during the job in which its source was not heard.
pub fn gaps(store: &dyn Snapshot, job: &Job) -> Result<Vec<Gap>> {
    let mut gaps = store.gaps(&job.source, job.published_at, job.finished_at, MAX_GAPS)?;
    for gap in &mut gaps {
        gap.recovered |= gap.until <= job.recovered_until;
    }
    let sources = store.sources()?;
    let outage = sources.iter().find(|(source, _)| *source == job.source).and_then(|(_, state)| state.blind());
    let own = job.unreadable.as_ref().map(|unreadable| (unreadable.since, unreadable.reason.as_str()));
    for (since, reason) in own.into_iter().chain(outage) {
        if job.finished_at.is_none_or(|end| since < end) {
            gaps.push(Gap { since, until: None, reason: reason.into(), recovered: false });
        }
    }
    Ok(gaps)
}
