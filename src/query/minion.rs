//! One minion's part in a job.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{RETURN_BYTES_PER_PAGE, View, VisibleJob};
use crate::job::{
    Cause, Evidence, Jid, Job, Minion, MinionId, MinionStatus, Output, PreviousRun, Progress, ReturnRole, SourceClock,
    Step, Time, is_false,
};
use crate::store::{Cursor, Result};
use crate::system::clock;

#[serde_with::apply(bool => #[serde(skip_serializing_if = "is_false")])]
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MinionRow {
    pub minion: MinionId,
    pub status: MinionStatus,
    #[serde_with(skip_apply)]
    pub changed: bool,
    /// A step would change something, as in a dry run.
    pub would_change: bool,
    pub reason: Option<String>,
    pub retcode: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<Jid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(flatten)]
    pub progress: Option<Progress>,
    /// When it reported that progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress_at: Option<Time>,
    pub started_at: Option<Time>,
    pub heard_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub deadline: Option<Time>,
    /// It has printed something, which its `output` route has.
    pub has_output: bool,
    pub late: bool,
    pub recovered: bool,
    pub unexpected: bool,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated_reason: Option<String>,
    /// Its last earlier run of the same call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<PreviousRun>,
    #[serde(rename = "return", skip_serializing_if = "Option::is_none")]
    pub value: Option<Box<RawValue>>,
}

impl MinionRow {
    /// A recovered return has only the time at which it was fetched.
    pub fn own_end(&self) -> Option<Time> {
        self.ended_at.filter(|_| !self.recovered)
    }

    /// Steps done, and steps in all.
    pub fn fraction(&self) -> Option<(u64, u64)> {
        self.progress.as_ref().and_then(|progress| progress.done.zip(progress.total))
    }
}

/// The row, with everything that the minion returned.
#[derive(Debug, Serialize, JsonSchema)]
pub struct MinionDetail {
    pub jid: Jid,
    #[serde(flatten)]
    pub row: MinionRow,
    pub steps: Vec<Step>,
    pub other_returns: Vec<Output>,
    /// How many more of those there are, at `next`.
    #[serde(skip_serializing_if = "is_zero")]
    pub more_other_returns: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    pub cursor: Cursor,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Which of a minion's other returns to read.
#[derive(Clone, Copy, Default)]
pub struct OtherReturns {
    pub skipped: usize,
    /// No more are read once they take this much.
    pub bytes: usize,
}

impl OtherReturns {
    pub fn page(skipped: usize) -> Self {
        Self { skipped, bytes: RETURN_BYTES_PER_PAGE }
    }
}

impl VisibleJob<'_> {
    /// These minions of the job, as they are shown.
    pub fn rows(&self, minions: Vec<(MinionId, Minion)>) -> Result<Vec<MinionRow>> {
        rows(&self.view, &self.stored.job, minions)
    }

    pub fn row(&self, id: &MinionId) -> Result<Option<MinionRow>> {
        let minion = self.minion(id)?.map(|minion| (id.clone(), minion));
        Ok(self.rows(Vec::from_iter(minion))?.pop())
    }

    pub fn minion_detail(&self, id: &MinionId, wanted: OtherReturns) -> Result<Option<MinionDetail>> {
        let Some(minion) = self.minion(id)? else { return Ok(None) };
        let previous = self.previous_runs(std::iter::once((id, &minion)))?.remove(id);
        let Some(mut row) = self.rows(vec![(id.clone(), minion)])?.pop() else { return Ok(None) };
        row.previous = previous;
        let roles = self.store.return_roles(self.stored.key, id)?;
        let (others, standing): (Vec<_>, Vec<_>) = roles.into_iter().partition(|(_, role)| *role == ReturnRole::Other);
        let mut steps = Vec::new();
        for (ordinal, role) in standing {
            let output = self.store.one_return(self.stored.key, id, ordinal)?;
            if role != ReturnRole::Further {
                steps.clear();
            }
            row.value = Some(output.value);
            steps.extend(output.steps);
        }

        let (mut other_returns, mut bytes) = (Vec::new(), 0);
        for &(ordinal, _) in others.iter().skip(wanted.skipped) {
            if bytes >= wanted.bytes {
                break;
            }
            let output = self.store.one_return(self.stored.key, id, ordinal)?;
            bytes += output.bytes();
            other_returns.push(output);
        }
        let (jid, cursor) = (self.stored.job.jid.clone(), self.store.head()?.cursor);
        let passed = wanted.skipped + other_returns.len();
        let more_other_returns = others.len().saturating_sub(passed);
        let next = (more_other_returns > 0).then(|| format!("{}?skip_other_returns={passed}", jid.minion_href(id)));
        Ok(Some(MinionDetail { jid, row, steps, other_returns, more_other_returns, next, cursor }))
    }

    /// The steps of the row's previous run.
    pub fn previous_steps(&self, row: &MinionRow) -> Result<Vec<Step>> {
        let Some(previous) = &row.previous else { return Ok(Vec::new()) };
        let Some(stored) = self.store.job(&previous.jid)? else { return Ok(Vec::new()) };
        Ok(self.store.standing_return(stored.key, &row.minion)?.map(|output| output.steps).unwrap_or_default())
    }
}

pub(super) fn rows(view: &View, job: &Job, minions: Vec<(MinionId, Minion)>) -> Result<Vec<MinionRow>> {
    let now = view.store.record::<SourceClock>(&job.source)?.unwrap_or_default().now(clock::now());
    // A scheduled run never has the jid that the minion knows it by, and then there is no job to link to.
    let blockers = view.recorded(minions.iter().filter_map(|(_, minion)| minion.blocked_by.as_ref()))?;
    let row = |(id, minion): (MinionId, Minion)| MinionRow {
        minion: id,
        unexpected: minion.is_unexpected(job),
        blocked_by: minion.blocked_by.filter(|jid| blockers.contains(jid)),
        status: minion.status,
        changed: minion.changed,
        would_change: minion.would_change,
        reason: minion.reason,
        retcode: minion.retcode,
        cause: minion.cause,
        evidence: minion.evidence,
        progress: minion.progress,
        progress_at: minion.progress_at,
        started_at: minion.started_at,
        heard_at: minion.heard_at,
        ended_at: minion.ended_at,
        deadline: minion.deadline.map(|deadline| now.wall_time_of(deadline)),
        has_output: minion.has_output,
        late: minion.late,
        recovered: minion.recovered,
        truncated: minion.truncated.is_some(),
        truncated_reason: minion.truncated,
        previous: None,
        value: None,
    };
    Ok(minions.into_iter().map(row).collect())
}
