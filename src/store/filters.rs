//! Which events, jobs or minions a read should give.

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
    /// Words that must all be found, in any case. `store::search` says where.
    pub words: Vec<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub before: Option<JobKey>,
    pub limit: usize,
}

#[derive(Clone, Debug, Default)]
pub struct MinionFilter {
    pub statuses: Option<Vec<MinionStatus>>,
    pub after: Option<MinionId>,
    pub limit: Option<usize>,
}

impl MinionFilter {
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
