//! The running orchestrations, and the jobs that their stages publish.
//!
//! Before each stage an orchestration fires an event with the function and target. The next job that fits is its child.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Map, Value};

use super::stage::Stage;
use super::{KEPT, Link, push_bounded};
use crate::job::{Announcement, Jid, MinionId, Outcome, Step, Time};

/// A child's events count as a sign of life of its orchestration at most this often.
const ALIVE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Orchestrations(VecDeque<Orchestration>);

struct Orchestration {
    jid: Jid,
    run: StateRun,
    shown_alive_at: Option<Time>,
}

/// The state run inside an orchestration.
#[derive(Default)]
struct StateRun {
    /// The jid in its stages' events. From `salt-run` this is the orchestration's jid. Through salt-api it is a new
    /// jid, made a moment later, so we have to guess which orchestration it belongs to.
    jid: Option<Jid>,
    /// Only the latest are kept.
    stages: VecDeque<Stage>,
    /// The first failure among the stages that are no longer kept.
    earlier_failure: Option<String>,
}

impl StateRun {
    fn add(&mut self, stage: Stage) {
        if let Some(last) = self.stages.back_mut() {
            last.forget_failures_if_retried(&stage);
        }
        if let Some(oldest) = push_bounded(&mut self.stages, stage, KEPT) {
            self.earlier_failure = self.earlier_failure.take().or(oldest.failure());
        }
    }

    fn has(&self, child: &Jid) -> bool {
        self.stages.iter().any(|stage| stage.has(child))
    }

    /// Whether it could be the run that returned these steps.
    fn fits(&self, steps: &[Step]) -> bool {
        !self.stages.is_empty() && self.stages.iter().all(|stage| steps.iter().any(|step| step.name == stage.name))
    }

    fn failure(self) -> Option<String> {
        self.earlier_failure.or_else(|| self.stages.into_iter().find_map(Stage::failure))
    }
}

impl Orchestration {
    fn is_run_certain(&self) -> bool {
        self.run.jid.as_ref() == Some(&self.jid)
    }
}

impl Orchestrations {
    fn add(&mut self, jid: &Jid, run: StateRun) {
        push_bounded(&mut self.0, Orchestration { jid: jid.clone(), run, shown_alive_at: None }, KEPT);
    }

    pub fn begin(&mut self, jid: &Jid) {
        self.add(jid, StateRun::default());
    }

    /// The runner `salt.execute` is treated as an orchestration of one stage. Salt ignores its minions' failures.
    pub fn begin_single_stage(&mut self, jid: &Jid, fun: Value, tgt: Value, now: Time) {
        let mut run = StateRun { jid: Some(jid.clone()), ..StateRun::default() };
        run.add(Stage::of_execute_runner(fun, tgt, now));
        self.add(jid, run);
    }

    /// Gives the stage's orchestration. `run_jid` is the jid in the event.
    pub fn begin_stage(&mut self, run_jid: &Jid, event: &Map<String, Value>, now: Time) -> Option<Jid> {
        let known = self.0.iter().position(|one| one.jid == *run_jid || one.run.jid.as_ref() == Some(run_jid));
        // Jids are times, so the likeliest is the last that began before this run did.
        let likeliest = || self.0.iter().rposition(|one| one.run.jid.is_none() && one.jid < *run_jid);
        let index = known.or_else(likeliest)?;
        let orchestration = &mut self.0[index];
        let jid = orchestration.jid.clone();
        let guessed_wrong = orchestration.run.jid.as_ref().is_some_and(|taken| taken != run_jid);
        let others_run = guessed_wrong.then(|| std::mem::take(&mut orchestration.run));
        orchestration.run.jid = Some(run_jid.clone());
        orchestration.run.add(Stage::read(event, now));
        if let Some(run) = others_run {
            self.reassign(run);
        }
        Some(jid)
    }

    /// Moves a run that was matched to the wrong orchestration to the next likeliest one.
    fn reassign(&mut self, run: StateRun) {
        if let Some(next) = self.0.iter_mut().rfind(|one| one.run.jid.is_none() && Some(&one.jid) < run.jid.as_ref()) {
            next.run = run;
        }
    }

    /// The orchestration whose state run has this jid.
    pub fn job_of_run(&self, run_jid: &Jid) -> Option<Jid> {
        self.0.iter().find(|one| one.run.jid.as_ref().unwrap_or(&one.jid) == run_jid).map(|one| one.jid.clone())
    }

    /// Offers a new job to the stages. Gives the new links, with the job's own last.
    pub fn adopt(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        for orchestration in &mut self.0 {
            // The latest first: a batch that is over still awaits the minions that it left out.
            let mut stages = orchestration.run.stages.iter_mut().rev();
            if let Some(children) = stages.find_map(|stage| stage.adopt(jid, announcement, now)) {
                return children.into_iter().map(|child| (child, orchestration.jid.clone())).collect();
            }
        }
        Vec::new()
    }

    /// If the batch's ping belongs to a stage, so does the batch. Gives the orchestration.
    pub fn adopt_batch(&mut self, ping: &Jid, batch: &Jid) -> Option<Jid> {
        let parent = self.parent_of(ping)?;
        push_bounded(&mut self.stage_of(ping)?.jobs, batch.clone(), KEPT);
        Some(parent)
    }

    pub fn parent_of(&self, child: &Jid) -> Option<Jid> {
        self.0.iter().find(|one| one.run.has(child)).map(|one| one.jid.clone())
    }

    fn stage_of(&mut self, child: &Jid) -> Option<&mut Stage> {
        self.0.iter_mut().flat_map(|one| &mut one.run.stages).find(|stage| stage.has(child))
    }

    pub fn child_returned(&mut self, child: &Jid, minion: &MinionId, outcome: &Outcome) {
        if let Some(stage) = self.stage_of(child).filter(|stage| stage.jobs.contains(child)) {
            stage.returned(minion, outcome);
        }
    }

    /// Forgets an orchestration, and gives the first failure in its stages that Salt overlooks. The `steps` that it
    /// returned show whether it was matched to the right run.
    pub fn end(&mut self, jid: &Jid, steps: &[Step]) -> Option<String> {
        let mut ended = self.0.remove(self.0.iter().position(|one| one.jid == *jid)?)?;
        if ended.is_run_certain() || ended.run.fits(steps) {
            return ended.run.failure();
        }
        let is_its_run =
            |one: &&mut Orchestration| !one.is_run_certain() && one.run.jid.as_ref() > Some(jid) && one.run.fits(steps);
        let Some(other) = self.0.iter_mut().find(is_its_run) else {
            self.reassign(ended.run);
            return None;
        };
        std::mem::swap(&mut ended.run, &mut other.run);
        ended.run.failure()
    }

    /// The ancestors that an event of `child` shows to be alive. An orchestration is silent while a stage runs.
    pub fn shown_alive_by(&mut self, child: &Jid, now: Time) -> Vec<Jid> {
        let mut ancestors = Vec::new();
        let mut child = child.clone();
        while let Some(parent) = self.0.iter_mut().find(|one| one.run.has(&child))
            && parent.shown_alive_at.is_none_or(|at| now.since(at) >= ALIVE_INTERVAL)
        {
            parent.shown_alive_at = Some(now);
            child = parent.jid.clone();
            ancestors.push(child.clone());
        }
        ancestors
    }
}
