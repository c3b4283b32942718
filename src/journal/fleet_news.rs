//! What the jobs of one transaction say of the fleet.

use std::collections::BTreeMap;

use super::jobs::LoadedJob;
use crate::job::{FullRun, Job, Minion, MinionId, Output, RunResult, Time};
use crate::store::{FleetKey, JobKey, Result, Snapshot};

/// What one job now says of one minion.
pub struct RunNews {
    pub job: JobKey,
    pub published_at: Time,
    /// None takes back anything that it said before.
    pub result: Option<RunResult>,
    pub heard_at: Option<Time>,
    pub recorded_at: Option<Time>,
}

#[derive(Default)]
pub struct FleetNews {
    pub runs: BTreeMap<FleetKey, Vec<RunNews>>,
    /// Minions that jobs have named without changing their conditions, and when they were heard.
    pub sightings: BTreeMap<FleetKey, Option<Time>>,
    /// Old jobs are being read, so no change of a condition is news.
    pub is_backfill: bool,
}

impl FleetNews {
    pub fn add(&mut self, store: &Snapshot, loaded: &LoadedJob, id: &MinionId) {
        let (job, minion) = (&loaded.machine.job, &loaded.machine.minions[id]);
        let heard_at = minion.last_heard(job);
        let is_full_run = loaded.is_or_was_full_run() || minion.reported_run.is_some();
        // A late sign of life takes a timeout back.
        let has_ever_ended = minion.ended_at.is_some() || minion.late;
        if minion.is_missing() || !(is_full_run || has_ever_ended || heard_at.is_some()) {
            return;
        }
        let key = FleetKey { minion: id.clone(), source: job.fleet_source_of(minion) };
        if !(is_full_run && has_ever_ended) {
            let latest = self.sightings.entry(key).or_default();
            *latest = heard_at.max(*latest);
            return;
        }
        let (published_at, recorded_at) = (job.published_at, recorded_at(minion));
        let news = |result| RunNews { job: loaded.key, published_at, result, heard_at, recorded_at };
        // Its timeout was filed under the job's own source.
        if minion.late && key.source != job.fleet_source() {
            self.runs.entry(FleetKey { minion: id.clone(), source: job.fleet_source() }).or_default().push(news(None));
        }
        let result = run_result(loaded.key, job, minion, || loaded.standing_return(store, id));
        self.runs.entry(key).or_default().push(news(result));
    }
}

/// A run that was recorded before its minion was forgotten does not count.
pub fn recorded_at(minion: &Minion) -> Option<Time> {
    if minion.has_returned() { minion.heard_at } else { minion.ended_at.or(minion.heard_at) }
}

pub fn run_result(
    key: JobKey,
    job: &Job,
    minion: &Minion,
    read_return: impl FnOnce() -> Result<Option<Output>>,
) -> Option<RunResult> {
    let run = FullRun::new(key.0, job, minion)?;
    // A damaged return must not stop reports. If the store itself fails, so does the commit.
    let output = if RunResult::needs_steps(minion) { read_return().unwrap_or_default() } else { None };
    Some(RunResult::new(run, minion, &output.map(|output| output.steps).unwrap_or_default()))
}
