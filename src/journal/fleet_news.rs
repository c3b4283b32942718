//! What the jobs of one transaction say of the fleet.

use std::collections::BTreeMap;

use super::jobs::LoadedJob;
use crate::job::{FullRun, Job, Minion, Output, RunResult, Source, Time};
use crate::store::{FleetKey, JobKey, MinionSighting, Result, Snapshot};

/// What one transaction has learned of one minion's full runs.
#[derive(Default)]
pub struct MinionNews {
    /// For each job: its key, when it was published, and what it now says.
    pub runs: Vec<(JobKey, Time, Option<RunResult>)>,
    pub heard_at: Option<Time>,
    /// Set by a report that says more than the source of the minion's key.
    pub shown_source: Option<Source>,
}

#[derive(Default)]
pub struct FleetNews {
    pub runs: BTreeMap<FleetKey, MinionNews>,
    pub sightings: BTreeMap<FleetKey, MinionSighting>,
    /// Old jobs are being read, so no change of a condition is news.
    pub is_backfill: bool,
}

impl FleetNews {
    pub fn add(&mut self, store: &Snapshot, loaded: &LoadedJob, key: FleetKey) {
        let (job, minion) = (&loaded.machine.job, &loaded.machine.minions[&key.minion]);
        let heard_at = minion.last_heard(job);
        let is_full_run = loaded.is_or_was_full_run() || minion.reported_run.is_some();
        // A late sign of life takes a timeout back.
        let has_ever_ended = minion.ended_at.is_some() || minion.late;
        if minion.is_missing() || !(is_full_run || has_ever_ended || heard_at.is_some()) {
            return;
        }
        let shown_source = minion.reported_run.map_or_else(|| job.source.clone(), |run| run.by.into());
        if !(is_full_run && has_ever_ended) {
            let sighting = self.sightings.entry(key).or_insert(MinionSighting { shown_source, heard_at });
            sighting.heard_at = sighting.heard_at.max(heard_at);
            return;
        }
        let result = run_result(loaded.key, job, minion, || loaded.standing_return(store, &key.minion));
        let shown_source = Some(shown_source).filter(|source| *source != key.source);
        let news = self.runs.entry(key).or_default();
        news.runs.push((loaded.key, job.published_at, result));
        news.heard_at = news.heard_at.max(heard_at);
        news.shown_source = shown_source.or(news.shown_source.take());
    }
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
