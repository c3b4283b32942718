//! The questions that a store answers with lists.

use super::{JobKey, Seq};
use crate::credential::Launcher;
use crate::glob::Globs;
use crate::job::{MinionId, Time};

#[derive(Clone, Copy, Debug)]
pub struct EventQuery {
    pub after: Seq,
    /// Only this job's events, and those of no job.
    pub job: Option<JobKey>,
    pub max_events: usize,
    /// The list ends with the event that reaches this size.
    pub max_bytes: usize,
}

#[derive(Clone, Debug, Default)]
pub struct JobQuery {
    pub status: Option<Globs>,
    pub fun: Option<Globs>,
    pub minion: Option<Globs>,
    pub user: Option<Globs>,
    pub source: Option<Globs>,
    pub parent: Option<Globs>,
    pub launcher: Option<Launcher>,
    /// Words that must all occur in the jid, function, user, target or arguments, in any case.
    pub words: Vec<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub before: Option<JobKey>,
    pub limit: usize,
}

#[derive(Clone, Debug, Default)]
pub struct MinionQuery {
    pub status: Option<Globs>,
    pub after: Option<MinionId>,
    pub limit: Option<usize>,
}
