//! Which events, jobs or minions a read should give.

use std::sync::Arc;

use strum::VariantArray;

use super::{JobKey, Seq};
use crate::input::glob::Globs;
use crate::job::{LauncherId, MinionId, MinionStatus, Time};

#[derive(Clone, Copy, Debug)]
pub struct EventRange {
    pub after: Seq,
    /// Only this job's events, and those of no job.
    pub job: Option<JobKey>,
    pub max_events: usize,
    /// The list ends with the event that reaches this size.
    pub max_bytes: usize,
}

#[derive(Clone, Debug, Default)]
pub struct JobFilter {
    pub status: Option<Globs>,
    pub fun: Option<Globs>,
    pub minion: Option<Globs>,
    /// The status of one of the minions that `minion` matches.
    pub minion_status: Option<Globs>,
    pub user: Option<Globs>,
    pub source: Option<Globs>,
    pub parent: Option<Globs>,
    pub launched_by: Option<Globs>,
    pub launcher: Option<LauncherId>,
    /// With this, the list has every job whose part may pass `status` and `words`. The caller must check that it does.
    pub within: Option<Within>,
    /// Words that must all be found, in any case. `store::search` says where.
    pub words: Vec<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub before: Option<JobKey>,
    pub limit: usize,
}

impl JobFilter {
    pub fn is_by_minion(&self) -> bool {
        self.minion.is_some() || self.minion_status.is_some()
    }
}

/// The minions that count: those that match, and all in the jobs of one launcher.
#[derive(Clone, Debug)]
pub struct Within {
    pub minions: Arc<Globs>,
    pub or_launcher: Option<LauncherId>,
}

#[derive(Clone, Debug, Default)]
pub struct MinionFilter {
    pub statuses: Option<Vec<MinionStatus>>,
    pub after: Option<MinionId>,
    pub limit: Option<usize>,
}

impl MinionFilter {
    pub fn passes(&self, id: &MinionId, status: MinionStatus) -> bool {
        self.statuses.as_ref().is_none_or(|statuses| statuses.contains(&status)) && self.after.as_ref() < Some(id)
    }

    pub fn awaited() -> Self {
        Self { statuses: Some(vec![MinionStatus::Pending, MinionStatus::Running]), ..Self::default() }
    }

    pub fn unsuccessful() -> Self {
        let statuses = MinionStatus::VARIANTS.iter().copied().filter(|&status| status != MinionStatus::Succeeded);
        Self { statuses: Some(statuses.collect()), ..Self::default() }
    }

    pub fn with_status(globs: Option<&Globs>) -> Self {
        Self { statuses: globs.map(Globs::select), ..Self::default() }
    }
}
