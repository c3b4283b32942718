//! Counts of what this server has recorded since it started. Only the node that stores a report counts it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;

use crate::job::{Job, MinionStatus};

/// Whoever pushes can make up functions, so only this many get a label of their own.
const MAX_FUNS: usize = 100;
/// These have theirs whatever came first.
const COMMON_FUNS: [&str; 6] = ["state.apply", "state.highstate", "state.sls", "cmd.run", "test.ping", "puppet.run"];
const OTHER: &str = "other";

const BUCKET_SECONDS: [f64; 10] = [0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14_400.0];

type Labels = Vec<(&'static str, String)>;

#[derive(Clone, Debug)]
pub struct JobMetrics {
    pub returns: Family<Labels, Counter>,
    pub durations: Family<Labels, Histogram>,
    funs: Arc<Mutex<BTreeSet<String>>>,
}

/// What one transaction has to count of one job.
#[derive(Default)]
pub struct Tally {
    pub ended_minions: Vec<MinionStatus>,
    /// It has finished for the first time, after this long.
    pub duration: Option<Duration>,
}

impl Default for JobMetrics {
    fn default() -> Self {
        Self {
            returns: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKET_SECONDS)),
            funs: Arc::new(Mutex::new(COMMON_FUNS.map(String::from).into())),
        }
    }
}

impl JobMetrics {
    pub(super) fn add(&self, job: &Job, tally: &Tally) {
        if tally.ended_minions.is_empty() && tally.duration.is_none() {
            return;
        }
        let fun = ("fun", self.label(job.profile.as_ref().map_or("", |profile| &profile.fun)));
        for same in tally.ended_minions.chunk_by(MinionStatus::eq) {
            let labels = vec![fun.clone(), ("status", same[0].to_string())];
            self.returns.get_or_create(&labels).inc_by(same.len() as u64);
        }
        if let Some(duration) = tally.duration {
            self.durations.get_or_create(&vec![fun]).observe(duration.as_secs_f64());
        }
    }

    fn label(&self, fun: &str) -> String {
        let mut funs = self.funs.lock();
        if funs.len() < MAX_FUNS && !fun.is_empty() {
            funs.insert(fun.into());
        }
        if funs.contains(fun) { fun.into() } else { OTHER.into() }
    }
}
