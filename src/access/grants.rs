//! What a reader may see: which jobs, and which of their minions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::CallPattern;
use crate::input::glob::Globs;
use crate::job::{Call, Functions, LauncherId, MinionId, Source, SourceKind};
use crate::store::{GrantedFleet, Within};

/// Whether a source's function returns what other minions did, as an orchestration does.
pub type ReportsOnOthers = fn(SourceKind, &Functions) -> bool;

#[derive(Clone, Debug, Default)]
pub enum Grants {
    #[default]
    Nothing,
    LaunchedBy(LauncherId),
    Limited(Arc<LimitedGrants>),
    Everything,
}

/// To their holder, other minions do not exist.
#[derive(Clone, Debug)]
pub struct LimitedGrants {
    rules: Vec<Rule>,
    /// The rules are only about this source's jobs.
    source: Option<Source>,
    own_jobs: OwnJobs,
    /// Every minion that some rule has.
    pub(super) minions: Arc<Globs>,
    /// The minions whose conditions may be seen.
    pub fleet: GrantedFleet,
    reports_on_others: ReportsOnOthers,
    /// Equal for grants that show the same.
    pub(super) digest: u128,
}

/// Grants these minions' part in some jobs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub minions: Arc<Globs>,
    /// None for every call.
    pub calls: Option<Vec<CallPattern>>,
}

/// How having launched a job changes what one sees of it.
#[derive(Clone, Debug, Serialize)]
enum OwnJobs {
    LikeOthers,
    /// No others are seen.
    Only(LauncherId),
    /// They are seen whole, whatever the rules say.
    Whole(LauncherId),
}

/// The minions that may be seen in one job: for each of its functions, those that any one of the globs matches.
pub struct GrantedMinions(Vec<Vec<Arc<Globs>>>);

impl GrantedMinions {
    pub fn has(&self, minion: &str) -> bool {
        self.0.iter().all(|any_of| any_of.iter().any(|globs| globs.matches(minion)))
    }
}

impl Grants {
    pub fn is_everything(&self) -> bool {
        matches!(self, Self::Everything)
    }

    pub fn limited(&self) -> Option<&LimitedGrants> {
        if let Self::Limited(limited) = self { Some(limited) } else { None }
    }

    /// Whether all of a job with this launcher may be seen, whatever minions it has.
    pub fn include_whole(&self, launcher: Option<&LauncherId>) -> bool {
        match self {
            Self::Nothing => false,
            Self::LaunchedBy(own) => launcher == Some(own),
            Self::Limited(limited) => matches!(&limited.own_jobs, OwnJobs::Whole(own) if launcher == Some(own)),
            Self::Everything => true,
        }
    }

    /// The launcher whose jobs are the only ones that may be seen.
    pub fn only_launcher(&self) -> Option<&LauncherId> {
        match self {
            Self::LaunchedBy(own) => Some(own),
            Self::Limited(limited) if let OwnJobs::Only(own) = &limited.own_jobs => Some(own),
            _ => None,
        }
    }

    /// Every job that limited grants show has one of these minions, or this launcher.
    pub fn within(&self) -> Option<Within> {
        let LimitedGrants { minions, own_jobs, .. } = self.limited()?;
        let or_launcher = if let OwnJobs::Whole(own) = own_jobs { Some(own.clone()) } else { None };
        Some(Within { minions: minions.clone(), or_launcher })
    }

    /// False only if no job can show this minion.
    pub fn may_include(&self, minion: &MinionId) -> bool {
        self.within().is_none_or(|within| within.or_launcher.is_some() || within.minions.matches(minion.as_str()))
    }

    pub fn include_condition(&self, source: &Source, minion: &str) -> bool {
        self.is_everything() || self.limited().is_some_and(|limited| limited.fleet.has(source, minion))
    }

    /// It changes if what they show does.
    pub fn digest(&self) -> Option<u128> {
        self.limited().map(|limited| limited.digest)
    }
}

impl LimitedGrants {
    /// With `only`, they show no jobs but that launcher's.
    pub(super) fn of_token(minions: Arc<Globs>, only: Option<LauncherId>, reports_on_others: ReportsOnOthers) -> Self {
        let fleet = if only.is_none() { minions.clone() } else { Globs::any_of(&[]).into() };
        let own_jobs = only.map_or(OwnJobs::LikeOthers, OwnJobs::Only);
        Self::new(vec![Rule { minions, calls: None }], None, own_jobs, fleet, reports_on_others)
    }

    /// `fleet` are the minions whose conditions the account may see.
    pub(super) fn of_account(
        rules: Vec<Rule>,
        source: Source,
        launcher: LauncherId,
        fleet: Arc<Globs>,
        reports_on_others: ReportsOnOthers,
    ) -> Self {
        Self::new(rules, Some(source), OwnJobs::Whole(launcher), fleet, reports_on_others)
    }

    fn new(
        rules: Vec<Rule>,
        source: Option<Source>,
        own_jobs: OwnJobs,
        fleet: Arc<Globs>,
        reports_on_others: ReportsOnOthers,
    ) -> Self {
        let minions = match &rules[..] {
            [only] => only.minions.clone(),
            rules => Globs::union(rules.iter().map(|rule| &*rule.minions)).into(),
        };
        let digest = xxh3_128(serde_json::json!([rules, source, own_jobs]).to_string().as_bytes());
        let fleet = GrantedFleet { minions: fleet, source: source.clone() };
        Self { rules, source, own_jobs, minions, fleet, reports_on_others, digest }
    }

    /// The same, in whoever's jobs.
    pub(super) fn in_any_job(&self) -> Self {
        let own_jobs = if let OwnJobs::Only(_) = self.own_jobs { OwnJobs::LikeOthers } else { self.own_jobs.clone() };
        Self::new(self.rules.clone(), self.source.clone(), own_jobs, self.fleet.minions.clone(), self.reports_on_others)
    }

    /// False if no call could make the rules apply to such a job.
    pub(super) fn cover(&self, source: &Source, launcher: Option<&LauncherId>) -> bool {
        let is_other_launcher = matches!(&self.own_jobs, OwnJobs::Only(own) if launcher != Some(own));
        !is_other_launcher && self.source.as_ref().is_none_or(|own| own == source)
    }

    pub(super) fn minions_in(&self, source: &Source, call: &Call) -> GrantedMinions {
        if (self.reports_on_others)(source.kind, &call.fun) {
            return GrantedMinions(vec![Vec::new()]);
        }
        let granted = |index: usize| {
            let has_call = |calls: &Vec<CallPattern>| calls.iter().any(|pattern| pattern.matches(call, index));
            let rules = self.rules.iter().filter(|rule| rule.calls.as_ref().is_none_or(has_call));
            rules.map(|rule| rule.minions.clone()).collect()
        };
        GrantedMinions((0..call.fun.iter().len()).map(granted).collect())
    }
}
