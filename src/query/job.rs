//! One job, with a page of its minions.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{MinionRow, View};
use crate::access::VisiblePart;
use crate::input::glob::Globs;
use crate::job::{
    Call, Counts, Estimate, Jid, Job, JobStatus, Kill, Minion, MinionId, Origin, OutageCause, Output, Pacing, Rerun,
    Source, Time, held_up_by, is_false,
};
use crate::store::{Cursor, Gap, ListedJob, MinionFilter, Result, Seq, Snapshot, StoredJob, WholeJob};

const MINIONS_PER_PAGE: usize = 1000;
const MAX_GAPS: usize = 100;

/// What the list and the job's own view both say of it.
#[serde_with::apply(bool => #[serde(skip_serializing_if = "is_false")])]
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct JobHeader {
    pub jid: Jid,
    #[serde(flatten)]
    pub source: Source,
    pub fun: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arg: Option<Box<RawValue>>,
    pub arg_omitted: bool,
    pub tgt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tgt_type: Option<String>,
    pub user: Option<String>,
    pub parent: Option<Jid>,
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
    pub truncated: bool,
    pub recovered: bool,
    pub href: String,
    /// The token or account that launched it through jobtide.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launched_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun_of: Option<Jid>,
    #[serde(flatten)]
    pub pacing: Option<Pacing>,
    /// It only says what it would change.
    #[serde_with(skip_apply)]
    pub dry_run: bool,
    /// In seconds. Null while it runs, and if its start or its end was not seen.
    pub duration: Option<f64>,
    /// The median time of the latest earlier successes of the same call on the same target, if there are three. A list
    /// has it only for a running job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_seconds: Option<f64>,
    /// While it runs: its start, plus its usual time. It may have passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_end: Option<Time>,
    /// While it runs, if its usual time is known: whether it is well past that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow: Option<bool>,
    /// False if `published_at` is only when it was first heard of.
    #[serde(skip)]
    pub has_known_start: bool,
    /// In a list that is filtered by minion: the first few of the minions that the filter matches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub matched: Vec<MinionRow>,
    /// The filter matches more of its minions than those.
    pub more_matched: bool,
    /// It has minions that the reader may not see. Its status and its counts are of the others alone.
    pub partial: bool,
}

impl JobHeader {
    pub fn new(job: &Job, call: Call) -> Self {
        let Call { fun, arg, tgt, tgt_type, user, .. } = call;
        Self {
            jid: job.jid.clone(),
            source: job.source.clone(),
            fun: fun.to_string(),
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
            launched_by: job.actions.launched_by.clone(),
            rerun_of: job.actions.rerun_of.clone(),
            pacing: job.pacing(),
            dry_run: job.is_dry_run(),
            duration: job.duration().map(|duration| duration.as_secs_f64()),
            usual_seconds: None,
            expected_end: None,
            slow: job.is_slow().then_some(true),
            has_known_start: job.has_known_start(),
            matched: Vec::new(),
            more_matched: false,
            partial: job.is_partial(),
        }
    }

    pub(super) fn with_estimate(mut self, estimate: Option<Estimate>) -> Self {
        let Some(Estimate { usual, .. }) = estimate else { return self };
        self.usual_seconds = Some(usual.as_secs_f64());
        if self.status == JobStatus::Running && self.has_known_start {
            self.expected_end = Some(self.published_at + usual);
            self.slow.get_or_insert(false);
        }
        self
    }

    pub fn is_slow(&self) -> bool {
        self.slow == Some(true)
    }

    pub fn summary(&self) -> String {
        self.counts.summary(self.dry_run)
    }
}

impl From<ListedJob> for JobHeader {
    fn from(ListedJob { stored, call, arg_omitted }: ListedJob) -> Self {
        let header = Self::new(&stored.job, call);
        Self { arg_omitted, arg: header.arg.filter(|_| !arg_omitted), ..header }
    }
}

/// Which of a job's minions to show.
#[derive(Clone, Debug, Default)]
pub struct MinionRange {
    pub status: Option<Globs>,
    pub after: Option<MinionId>,
    pub returns: bool,
}

impl MinionRange {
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
    /// While it is slow: the first 20 of the minions that it waits for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_up_by: Vec<MinionId>,
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reruns: Vec<Rerun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kill: Option<KillView>,
    /// This request launched nothing: an earlier one had launched the job.
    #[serde(skip_serializing_if = "is_false")]
    pub replayed: bool,
}

/// The latest kill that was sent through jobtide.
#[derive(Debug, Serialize, JsonSchema)]
pub struct KillView {
    #[serde(flatten)]
    pub sent: Kill,
    /// The minions that were told to kill the job, and may still be running it.
    pub unconfirmed: Vec<MinionId>,
}

/// A job that the reader may see. Everything about a job is read through this.
pub struct VisibleJob<'a> {
    pub(super) store: &'a Snapshot<'a>,
    pub(super) view: View<'a>,
    /// Already cut to `part`.
    pub stored: StoredJob,
    /// None if the reader sees the job whole.
    pub(super) part: Option<Arc<VisiblePart>>,
}

impl VisibleJob<'_> {
    pub fn call(&self) -> Result<Call> {
        let call = self.store.call(self.stored.key)?;
        Ok(Call { tgt: self.part.as_ref().map_or(call.tgt, |part| part.tgt.clone()), ..call })
    }

    /// Whether the reader is limited to some minions in it, even if it has no others.
    pub fn is_part(&self) -> bool {
        self.part.is_some()
    }

    /// Whether the reader may see this minion's part, if the job has or gets one.
    pub(super) fn shows(&self, minion: &MinionId) -> bool {
        self.part.as_ref().is_none_or(|part| part.granted.has(minion.as_str()))
    }

    pub(super) fn minion(&self, id: &MinionId) -> Result<Option<Minion>> {
        if self.shows(id) { self.store.minion(self.stored.key, id) } else { Ok(None) }
    }

    pub fn header(&self) -> Result<JobHeader> {
        self.header_with(self.call()?)
    }

    pub fn header_with(&self, call: Call) -> Result<JobHeader> {
        let StoredJob { key, job, .. } = &self.stored;
        // Earlier jobs took as long as their slowest minion, whoever's that was.
        let estimate = if self.part.is_none() { self.store.estimate(*key, job)? } else { None };
        Ok(JobHeader::new(job, call).with_estimate(estimate))
    }

    /// Empty unless it is slow.
    pub fn held_up_by(&self) -> Result<Vec<MinionId>> {
        let awaited = if self.stored.job.is_slow() { self.minions(&MinionFilter::awaited())? } else { Vec::new() };
        Ok(held_up_by(awaited.iter().map(|(id, minion)| (id, minion))))
    }

    /// By name.
    pub fn minions(&self, filter: &MinionFilter) -> Result<Vec<(MinionId, Minion)>> {
        let Some(part) = &self.part else { return self.store.minions(self.stored.key, filter) };
        let wanted = part.minions.iter().filter(|(id, status)| filter.passes(id, *status)).map(|(id, _)| id);
        self.store.some_minions(self.stored.key, wanted.take(filter.limit.unwrap_or(usize::MAX)))
    }

    pub fn whole(&self) -> Result<WholeJob> {
        Ok(WholeJob {
            job: self.stored.job.clone(),
            call: self.call()?,
            minions: self.minions(&MinionFilter::default())?,
        })
    }

    pub fn standing_return(&self, minion: &MinionId) -> Result<Option<Output>> {
        if self.shows(minion) { self.store.standing_return(self.stored.key, minion) } else { Ok(None) }
    }

    /// `path` is where this view is served, for the link to its next page.
    pub fn with_minions(&self, range: &MinionRange, path: &str) -> Result<JobView> {
        let of_status = MinionFilter::with_status(range.status.as_ref());
        let filter = MinionFilter { after: range.after.clone(), limit: Some(MINIONS_PER_PAGE + 1), ..of_status };
        let minions = self.minions(&filter)?;
        let mut previous = self.previous_runs(minions.iter().map(|(id, minion)| (id, minion)))?;
        let mut rows = self.rows(minions)?;
        let (mut shown, mut bytes) = (0, 0);
        for row in rows.iter_mut().take(MINIONS_PER_PAGE) {
            if range.returns {
                row.value = self.standing_return(&row.minion)?.map(|output| output.value);
            }
            shown += 1;
            bytes += row.value.as_ref().map_or(0, |value| value.get().len());
            if bytes >= super::RETURN_BYTES_PER_PAGE {
                break;
            }
        }
        let has_more = rows.len() > shown;
        rows.truncate(shown);
        for row in &mut rows {
            row.previous = previous.remove(&row.minion);
        }
        let cursor = self.store.head()?.cursor;
        let next = rows.last().filter(|_| has_more).map(|last| format!("{path}?{}", range.query_after(&last.minion)));
        let finished_seq = self.stored.finished_seq;
        let header = self.header()?;
        Ok(JobView {
            header,
            gaps: self.gaps()?,
            cursor,
            seq: cursor.seq,
            finished_seq,
            minions: rows,
            next,
            held_up_by: self.held_up_by()?,
            reruns: self.stored.job.actions.reruns.clone(),
            kill: self.kill()?,
            replayed: false,
        })
    }

    pub fn kill(&self) -> Result<Option<KillView>> {
        let Some(sent) = self.stored.job.actions.kill.clone() else { return Ok(None) };
        let minions = self.minions(&MinionFilter::default())?.into_iter();
        let unconfirmed = minions.filter(|(_, minion)| minion.has_unconfirmed_kill()).map(|(id, _)| id).collect();
        Ok(Some(KillView { sent, unconfirmed }))
    }

    /// The periods during the job in which its source was down, or could not be asked about it.
    pub fn gaps(&self) -> Result<Vec<Gap>> {
        let job = &self.stored.job;
        let mut gaps = self.store.gaps(&job.source, job.published_at, job.finished_at, MAX_GAPS)?;
        for gap in &mut gaps {
            gap.recovered |= gap.until <= job.recovered_until;
        }
        let own = job.unreadable.clone().map(|unreadable| (unreadable.since, OutageCause::Other(unreadable.reason)));
        let of_source = self.store.source(&job.source)?.0.outage().map(|(since, cause)| (since, cause.clone()));
        for (since, reason) in own.into_iter().chain(of_source) {
            if job.finished_at.is_none_or(|end| since < end) {
                gaps.push(Gap { since, until: None, reason, recovered: false });
            }
        }
        Ok(gaps)
    }
}
