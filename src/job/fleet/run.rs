//! One minion's full run, as far as its condition depends on it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Condition;
use crate::job::text::one_line;
use crate::job::{Cause, Jid, Job, Minion, MinionStatus, Purpose, SourceKind, Step, StepStatus, Time};

const MAX_UNMET_STEPS: usize = 1000;

/// A return that says itself that it is of a full run, whatever job it counts toward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportedRun {
    pub by: SourceKind,
    pub is_dry_run: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredRun", into = "StoredRun")]
pub struct FullRun {
    /// The store's key of its job.
    pub job: i64,
    pub jid: Jid,
    /// When it began, or else when it was asked for.
    began_at: Time,
    pub ended_at: Time,
    pub status: MinionStatus,
    pub condition: Condition,
    pub is_dry_run: bool,
    /// Its return was late or recovered, so `ended_at` is only when that was heard.
    was_heard_late: bool,
}

/// Without field names, because each report of a full run rewrites a dozen of these.
#[derive(Serialize, Deserialize)]
struct StoredRun(i64, Jid, i64, i64, MinionStatus, Condition, u8, u8);

impl From<FullRun> for StoredRun {
    fn from(run: FullRun) -> Self {
        let FullRun { job, jid, began_at, ended_at, status, condition, is_dry_run, was_heard_late } = run;
        Self(
            job,
            jid,
            began_at.millis(),
            ended_at.millis(),
            status,
            condition,
            is_dry_run.into(),
            was_heard_late.into(),
        )
    }
}

impl From<StoredRun> for FullRun {
    fn from(StoredRun(job, jid, began_at, ended_at, status, condition, is_dry_run, was_heard_late): StoredRun) -> Self {
        let (began_at, ended_at) = (Time::from_millis(began_at), Time::from_millis(ended_at));
        let (is_dry_run, was_heard_late) = (is_dry_run != 0, was_heard_late != 0);
        Self { job, jid, began_at, ended_at, status, condition, is_dry_run, was_heard_late }
    }
}

impl FullRun {
    /// None unless the minion's part in the job is a full run that has ended, and says something of the machine.
    pub fn new(key: i64, job: &Job, minion: &Minion) -> Option<Self> {
        if job.purpose() != Some(Purpose::FullRun) && minion.reported_run.is_none() {
            return None;
        }
        let is_dry_run = minion.reported_run.map(|run| run.is_dry_run).or(job.declared_dry_run());
        // A minion can be set up to make only dry runs, and then only its steps show that.
        let is_dry_run = is_dry_run.unwrap_or(minion.would_change && !minion.changed);
        let condition = match minion.status {
            MinionStatus::Succeeded if is_dry_run && minion.would_change => Condition::Drifted,
            MinionStatus::Succeeded => Condition::Ok,
            MinionStatus::Failed | MinionStatus::Killed => Condition::Failing,
            MinionStatus::TimedOut if minion.cause != Some(Cause::Missing) => Condition::Silent,
            _ => return None,
        };
        Some(Self {
            job: key,
            jid: job.jid.clone(),
            began_at: minion.began_at().unwrap_or(job.published_at),
            ended_at: minion.ended_at?,
            status: minion.status,
            condition,
            is_dry_run,
            was_heard_late: minion.reported_run.is_none() && (minion.late || minion.recovered),
        })
    }

    /// Its place among the minion's runs.
    pub fn position(&self) -> (Time, i64) {
        (self.began_at, self.job)
    }

    /// When the machine is known to have been as this run found it.
    pub fn time(&self) -> Time {
        if self.was_heard_late { self.began_at } else { self.ended_at }
    }

    /// A dry run did no work, so it does not count.
    pub fn is_success(&self) -> bool {
        self.status == MinionStatus::Succeeded && !self.is_dry_run
    }
}

/// A step that failed or would change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnmetStep {
    pub status: StepStatus,
    pub id: String,
    pub name: String,
}

impl UnmetStep {
    /// Without the name, which is often a path or a command that differs between minions.
    pub fn key(&self) -> (StepStatus, &str) {
        (self.status, &self.id)
    }
}

/// What a run found wrong.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Sorted by their keys, with each key once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<UnmetStep>,
}

#[derive(Clone, Debug)]
pub struct RunResult {
    pub run: FullRun,
    pub findings: Arc<Findings>,
}

impl RunResult {
    /// Whether the minion's steps must be read. Unpacking a return is costly, and most have no unmet step.
    pub fn needs_steps(minion: &Minion) -> bool {
        minion.status == MinionStatus::Failed || minion.would_change
    }

    pub fn new(run: FullRun, minion: &Minion, steps: &[Step]) -> Self {
        let unmet = steps.iter().filter(|step| matches!(step.status, StepStatus::Failed | StepStatus::WouldChange));
        let mut steps: Vec<_> = unmet
            .map(|step| UnmetStep { status: step.status, id: one_line(&step.id), name: one_line(&step.name) })
            .collect();
        steps.sort_by(|a, b| a.key().cmp(&b.key()));
        steps.dedup_by(|a, b| a.key() == b.key());
        steps.truncate(MAX_UNMET_STEPS);
        Self { run, findings: Findings { reason: minion.reason.clone(), steps }.into() }
    }
}
