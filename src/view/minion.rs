//! One minion's part in a job.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::job::{
    Cause, Evidence, Jid, Job, Minion, MinionId, MinionStatus, Now, Output, Progress, ReturnRole, Step, Time, is_false,
};
use crate::store::{Cursor, JobKey, Result, Snapshot, StoreError, StoredJob};

#[derive(Debug, Serialize, JsonSchema)]
pub struct MinionRow {
    pub minion: MinionId,
    pub status: MinionStatus,
    pub changed: bool,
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
    pub started_at: Option<Time>,
    pub heard_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub deadline: Option<Time>,
    #[serde(skip_serializing_if = "is_false")]
    pub late: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub recovered: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub unexpected: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated_reason: Option<String>,
    #[serde(rename = "return", skip_serializing_if = "Option::is_none")]
    pub value: Option<Box<RawValue>>,
}

/// Makes the rows of one job.
pub struct RowReader<'a> {
    store: &'a dyn Snapshot,
    job: &'a Job,
    now: Now,
    /// Whether each job that has blocked a minion is in the store.
    blockers: BTreeMap<Jid, bool>,
}

impl<'a> RowReader<'a> {
    pub fn new(store: &'a dyn Snapshot, job: &'a Job) -> Result<Self> {
        Ok(Self { store, job, now: store.clock(&job.source)?.now(crate::clock::now()), blockers: BTreeMap::new() })
    }

    pub fn row(&mut self, id: MinionId, minion: Minion) -> Result<MinionRow> {
        Ok(MinionRow {
            minion: id,
            unexpected: minion.is_unexpected(self.job),
            blocked_by: self.blocker(&minion)?,
            status: minion.status,
            changed: minion.changed,
            reason: minion.reason,
            retcode: minion.retcode,
            cause: minion.cause,
            evidence: minion.evidence,
            progress: minion.progress,
            started_at: minion.started_at,
            heard_at: minion.heard_at,
            ended_at: minion.ended_at,
            deadline: minion.deadline.map(|deadline| self.now.wall_time_of(deadline)),
            late: minion.late,
            recovered: minion.recovered,
            truncated: minion.truncated.is_some(),
            truncated_reason: minion.truncated,
            value: None,
        })
    }

    /// The job that blocked this minion, if there is one to link to. A scheduled run never has the jid that the
    /// minion knows it by.
    pub fn blocker(&mut self, minion: &Minion) -> Result<Option<Jid>> {
        let Some(jid) = &minion.blocked_by else { return Ok(None) };
        if !self.blockers.contains_key(jid) {
            self.blockers.insert(jid.clone(), self.store.job(jid)?.is_some());
        }
        Ok(self.blockers[jid].then(|| jid.clone()))
    }
}

impl MinionRow {
    /// Steps done, and steps in all.
    pub fn fraction(&self) -> Option<(u64, u64)> {
        self.progress.as_ref().and_then(|progress| progress.done.zip(progress.total))
    }

    /// Fills in the return that stands.
    pub(super) fn add_return(&mut self, store: &dyn Snapshot, job: JobKey) -> Result<()> {
        let standing = store.returns(job, &self.minion)?.into_iter().rfind(|(role, _)| *role != ReturnRole::Other);
        self.value = standing.map(|(_, packed)| unpack(&packed)).transpose()?.map(|output| output.value);
        Ok(())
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
    pub cursor: Cursor,
}

impl MinionDetail {
    pub fn read(store: &dyn Snapshot, job: &StoredJob, id: &MinionId) -> Result<Option<Self>> {
        let Some(minion) = store.minion(job.key, id)? else { return Ok(None) };
        let mut detail = Self {
            jid: job.job.jid.clone(),
            row: RowReader::new(store, &job.job)?.row(id.clone(), minion)?,
            steps: Vec::new(),
            other_returns: Vec::new(),
            cursor: store.head()?.cursor,
        };
        for (role, packed) in store.returns(job.key, &detail.row.minion)? {
            let output = unpack(&packed)?;
            match role {
                ReturnRole::First | ReturnRole::Whole => {
                    (detail.row.value, detail.steps) = (Some(output.value), output.steps)
                }
                ReturnRole::Further => {
                    detail.row.value = Some(output.value);
                    detail.steps.extend(output.steps);
                }
                ReturnRole::Other => detail.other_returns.push(output),
            }
        }
        Ok(Some(detail))
    }
}

fn unpack(packed: &[u8]) -> Result<Output> {
    Output::unpack(packed).map_err(|error| StoreError::failed(format_args!("a stored return is damaged: {error}")))
}
