//! The running orchestrations, and the jobs that their stages publish.
//!
//! Before each stage an orchestration says what it is about to run, and where. The next job that fits is its child.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Map, Value};

use super::stage::Stage;
use super::{Link, remember};
use crate::job::{Announcement, Jid, MinionId, Outcome, Step, Time};

/// A sign of life is passed from a child to its orchestration at most this often.
const VOUCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Orchestrations(VecDeque<Orchestration>);

struct Orchestration {
    jid: Jid,
    run: StateRun,
    vouched_at: Option<Time>,
}

/// The state run inside an orchestration.
#[derive(Default)]
struct StateRun {
    /// The jid in its stages' events. From `salt-run` that is the orchestration's own. Through salt-api it is a new
    /// one, made a moment later, and we have to guess whose it is.
    jid: Option<Jid>,
    /// Only the latest are kept.
    stages: VecDeque<Stage>,
    /// The first failure among the stages that are no longer kept.
    earlier_failure: Option<String>,
}

impl StateRun {
    fn add(&mut self, stage: Stage) {
        // The same call on the same target again is a retry, and the last try counts.
        if let Some(tried) = self.stages.back_mut().filter(|last| last.is_same_call(&stage)) {
            tried.forget_failures();
        }
        if let Some(oldest) = remember(&mut self.stages, stage) {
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
    fn has_run_for_sure(&self) -> bool {
        self.run.jid.as_ref() == Some(&self.jid)
    }
}

impl Orchestrations {
    pub fn begin(&mut self, jid: &Jid) {
        remember(&mut self.0, Orchestration { jid: jid.clone(), run: StateRun::default(), vouched_at: None });
    }

    /// The runner `salt.execute` is an orchestration of one stage, which fails for nothing that its minions do.
    pub fn begin_single_stage(&mut self, jid: &Jid, fun: Value, tgt: Value, now: Time) {
        let mut run = StateRun { jid: Some(jid.clone()), ..StateRun::default() };
        run.add(Stage::of_execute_runner(fun, tgt, now));
        remember(&mut self.0, Orchestration { jid: jid.clone(), run, vouched_at: None });
    }

    /// Gives the orchestration of which it is a stage. `run_jid` is the jid in the event.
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
            self.hand_on(run);
        }
        Some(jid)
    }

    /// Gives a run that was taken for the wrong orchestration's to the next likeliest.
    fn hand_on(&mut self, run: StateRun) {
        if let Some(next) = self.0.iter_mut().rfind(|one| one.run.jid.is_none() && Some(&one.jid) < run.jid.as_ref()) {
            next.run = run;
        }
    }

    /// The job that ends early if the master's state run with this jid is told to.
    pub fn job_of_run(&self, run_jid: &Jid) -> Option<Jid> {
        let job = self.0.iter().find(|one| one.run.jid.as_ref().unwrap_or(&one.jid) == run_jid)?;
        Some(job.jid.clone())
    }

    /// The links that follow, with the job's own last.
    pub fn adopt(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        for orchestration in &mut self.0 {
            // The latest first: a batch that is over still awaits the minions that it left out.
            let children =
                orchestration.run.stages.iter_mut().rev().find_map(|stage| stage.adopt(jid, announcement, now));
            if let Some(children) = children {
                return children.into_iter().map(|child| (child, orchestration.jid.clone())).collect();
            }
        }
        Vec::new()
    }

    /// Gives the orchestration, if the batch's ping was a stage's.
    pub fn adopt_batch(&mut self, ping: &Jid, batch: &Jid) -> Option<Jid> {
        let parent = self.parent_of(ping)?;
        remember(&mut self.stage_of(ping)?.jobs, batch.clone());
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

    /// The steps that it returned show whether we guessed its run rightly.
    pub fn end(&mut self, jid: &Jid, steps: &[Step]) -> Option<String> {
        let mut ended = self.0.remove(self.0.iter().position(|one| one.jid == *jid)?)?;
        if ended.has_run_for_sure() || ended.run.fits(steps) {
            return ended.run.failure();
        }
        let is_its_run = |one: &&mut Orchestration| {
            !one.has_run_for_sure() && one.run.jid.as_ref() > Some(jid) && one.run.fits(steps)
        };
        let Some(other) = self.0.iter_mut().find(is_its_run) else {
            self.hand_on(ended.run);
            return None;
        };
        std::mem::swap(&mut ended.run, &mut other.run);
        ended.run.failure()
    }

    /// The child's orchestration, that one's own, and so on.
    pub fn vouched_for_by(&mut self, child: &Jid, now: Time) -> Vec<Jid> {
        let (mut vouched, mut child) = (Vec::new(), child.clone());
        while let Some(parent) = self.0.iter_mut().find(|one| one.run.has(&child))
            && parent.vouched_at.is_none_or(|at| now.since(at) >= VOUCH_INTERVAL)
        {
            parent.vouched_at = Some(now);
            child = parent.jid.clone();
            vouched.push(child.clone());
        }
        vouched
    }
}
