//! Every minion's condition, and the steps that are unmet across the fleet. A reader sees those that are granted.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{View, stored_jobs};
use crate::job::{Condition, FullRun, Jid, MinionId, MinionStatus, Source, StepStatus, Time, is_false};
use crate::store::{
    Cursor, FleetEntry, FleetFilter, FleetKey, FleetOrder, FleetStep, MinionSummary, Result, StepFilter,
};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fleet {
    pub minions: Vec<MinionCondition>,
    /// Of all the minions that pass the filters other than `condition`.
    pub counts: BTreeMap<Condition, usize>,
    pub next: Option<String>,
    pub cursor: Cursor,
    /// The jobs of an older store are still being read, so a condition may be out of date.
    #[serde(default, skip_serializing_if = "is_false")]
    pub incomplete: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MinionCondition {
    pub minion: MinionId,
    #[serde(flatten)]
    pub source: Source,
    pub condition: Condition,
    /// Null if it has had no full run.
    pub since: Option<Time>,
    /// The first run of the unbroken series with this condition. Null if it is silent only because its last run is old.
    pub first_jid: Option<Jid>,
    pub reason: Option<String>,
    /// The ids of the first few steps that failed or would change in its last run.
    pub steps: Vec<String>,
    pub last_run: Option<RunView>,
    /// A dry run does not count.
    pub last_success: Option<RunView>,
    pub last_heard_at: Option<Time>,
    /// Up to ten, oldest first.
    pub recent_runs: Vec<RecentRun>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunView {
    pub jid: Jid,
    pub status: MinionStatus,
    pub ended_at: Time,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecentRun {
    pub jid: Jid,
    pub condition: Condition,
    pub dry_run: bool,
    pub time: Time,
}

impl From<&FullRun> for RunView {
    fn from(run: &FullRun) -> Self {
        Self { jid: run.jid.clone(), status: run.status, ended_at: run.ended_at }
    }
}

impl MinionCondition {
    const MAX_STEPS: usize = 10;

    fn new(entry: FleetEntry) -> Self {
        let streaks = entry.runs.streaks();
        let streaks = streaks.as_ref();
        let steps = streaks.into_iter().flat_map(|streaks| &streaks.findings.steps).take(Self::MAX_STEPS);
        let recent = |run: &FullRun| RecentRun {
            jid: run.jid.clone(),
            condition: run.condition,
            dry_run: run.is_dry_run,
            time: run.time(),
        };
        Self {
            minion: entry.key.minion,
            source: entry.key.source,
            condition: entry.condition.unwrap_or(Condition::Unknown),
            since: entry.overdue_at.or(streaks.map(|streaks| streaks.began.time())),
            first_jid: streaks.filter(|_| entry.overdue_at.is_none()).map(|streaks| streaks.began.jid.clone()),
            reason: streaks.and_then(|streaks| streaks.reason(entry.overdue_at)),
            steps: steps.map(|step| step.id.clone()).collect(),
            last_run: streaks.map(|streaks| (&streaks.last).into()),
            last_success: streaks.and_then(|streaks| streaks.last_success.as_ref()).map(Into::into),
            last_heard_at: entry.heard_at,
            recent_runs: entry.runs.runs().map(recent).collect(),
        }
    }

    /// The jobs that it names.
    pub fn jids(&self) -> impl Iterator<Item = &Jid> {
        let runs = self.last_run.iter().chain(&self.last_success).map(|run| &run.jid);
        runs.chain(&self.first_jid).chain(self.recent_runs.iter().map(|run| &run.jid))
    }

    /// What is wrong with it, in a line.
    pub fn trouble(&self) -> Option<String> {
        let (named, others) = self.steps.split_at(self.steps.len().min(Self::MAX_STEPS / 2));
        let more = if others.is_empty() { "" } else { ", …" };
        let drift = (!named.is_empty()).then(|| format!("would change {}{more}", named.join(", ")));
        self.reason.clone().or(drift)
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Steps {
    pub steps: Vec<StepView>,
    pub next: Option<String>,
    /// As for minions.
    #[serde(default, skip_serializing_if = "is_false")]
    pub incomplete: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepView {
    pub id: String,
    /// On the minion whose streak began first. It may differ on others.
    pub name: String,
    pub status: StepStatus,
    pub count: usize,
    /// The first 1,000, by name.
    pub minions: Vec<MinionId>,
    /// When the earliest of those minions' streaks began.
    pub since: Time,
    /// The run in which it did.
    pub first_jid: Jid,
}

/// Which of the fleet's minions to show.
#[derive(Clone)]
pub struct FleetRange {
    pub filter: FleetFilter,
    pub conditions: Option<Vec<Condition>>,
    pub order: FleetOrder,
    pub limit: usize,
}

impl View<'_> {
    /// None if the reader sees no conditions.
    fn granted(&self, filter: &FleetFilter) -> Option<FleetFilter> {
        let granted = self.grants.limited().map(|limited| limited.fleet.clone());
        (granted.is_some() || self.grants.is_everything()).then(|| FleetFilter { granted, ..filter.clone() })
    }

    pub fn is_fleet_incomplete(&self) -> Result<bool> {
        Ok(!self.store.fleet_backlog(1)?.is_empty())
    }

    /// It has every condition.
    pub fn condition_counts(&self, filter: &FleetFilter) -> Result<BTreeMap<Condition, usize>> {
        let mut counts: BTreeMap<_, _> = Condition::VARIANTS.iter().map(|&condition| (condition, 0)).collect();
        if let Some(filter) = self.granted(filter) {
            counts.extend(self.store.count_conditions(&filter)?);
        }
        Ok(counts)
    }

    /// `link` makes the URL of the page that follows a minion.
    pub fn fleet(&self, range: &FleetRange, link: impl FnOnce(&FleetKey) -> String) -> Result<Fleet> {
        let FleetRange { filter, conditions, order, limit } = range;
        let mut entries = match self.granted(filter) {
            Some(filter) => self.store.fleet(&filter, conditions.clone(), order, limit + 1)?,
            None => Vec::new(),
        };
        let has_more = entries.len() > *limit;
        entries.truncate(*limit);
        Ok(Fleet {
            next: entries.last().filter(|_| has_more).map(|last| link(&last.key)),
            minions: entries.into_iter().map(MinionCondition::new).collect(),
            counts: self.condition_counts(filter)?,
            cursor: self.cursor()?,
            incomplete: self.is_fleet_incomplete()?,
        })
    }

    /// One for each source that has a minion of this name.
    pub fn conditions_of(&self, minion: &MinionId) -> Result<Vec<MinionCondition>> {
        const MAX_SOURCES: usize = 100;
        let Some(filter) = self.granted(&FleetFilter::named(minion)) else { return Ok(Vec::new()) };
        let entries = self.store.fleet(&filter, None, &FleetOrder::ByName { after: None }, MAX_SOURCES)?;
        Ok(entries.into_iter().map(MinionCondition::new).collect())
    }

    pub fn minion_summaries(&self, limit: usize) -> Result<Vec<MinionSummary>> {
        self.granted(&FleetFilter::default())
            .map_or(Ok(Vec::new()), |filter| self.store.minion_summaries(&filter, limit))
    }

    /// `link` makes the URL of the page that follows this many steps.
    pub fn steps(&self, filter: &StepFilter, link: impl FnOnce(usize) -> String) -> Result<Steps> {
        let mut steps = match self.granted(&filter.minions) {
            Some(minions) => {
                self.store.fleet_steps(&StepFilter { minions, limit: filter.limit + 1, ..filter.clone() })?
            }
            None => Vec::new(),
        };
        let next = (steps.len() > filter.limit).then(|| link(filter.skipped + filter.limit));
        steps.truncate(filter.limit);
        let view = |FleetStep { status, id, count, minions, name, since, first_jid }| StepView {
            id,
            name,
            status,
            count,
            minions,
            since,
            first_jid,
        };
        Ok(Steps { steps: steps.into_iter().map(view).collect(), next, incomplete: self.is_fleet_incomplete()? })
    }

    /// A condition outlives its jobs, and a page links only to those that are kept. `jids` are from visible conditions.
    pub fn kept_jobs<'j>(&self, jids: impl IntoIterator<Item = &'j Jid>) -> Result<BTreeSet<Jid>> {
        Ok(stored_jobs(self.store, jids)?.into_iter().map(|stored| stored.job.jid).collect())
    }
}
