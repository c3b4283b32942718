//! Guesses which jobs belong to one action, where Salt does not say. Every link made here is marked as inferred.
//!
//! This lives in memory only. Losing it loses guesses, and no job.

mod orchestrations;
mod pings;
mod stage;

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Map, Value};

use super::bus::event::argument;
use crate::job::{Announcement, Call, Functions, Jid, MinionId, Outcome, Step, Time};
use orchestrations::Orchestrations;
use pings::Pings;

/// How many of each kind of clue are kept; the oldest make way.
const KEPT: usize = 64;

/// How soon after its clue a job must be published.
const SOON: Duration = Duration::from_secs(30);

/// A child and its parent.
pub type Link = (Jid, Jid);

#[derive(Default)]
pub struct Family {
    orchestrations: Orchestrations,
    pings: Pings,
    wheel_call: Option<(Jid, Functions)>,
}

/// What a batch's ping says about the batch.
#[derive(Default)]
pub struct BatchPing {
    pub link: Option<Link>,
    /// The orchestration of which the batch is a stage.
    pub parent: Option<Jid>,
    pub answered: Vec<MinionId>,
    pub silent: Vec<MinionId>,
    pub missing: Vec<MinionId>,
    pub guessed: bool,
}

/// Gives the oldest clue, if it had to make way.
fn remember<T>(clues: &mut VecDeque<T>, clue: T) -> Option<T> {
    clues.push_back(clue);
    if clues.len() > KEPT { clues.pop_front() } else { None }
}

impl Family {
    /// Says which orchestration the stage is of. Through salt-api its event has a jid that belongs to no job.
    pub fn stage(&mut self, jid: &Jid, stage: &Map<String, Value>, now: Time) -> Option<Jid> {
        self.orchestrations.begin_stage(jid, stage, now)
    }

    pub fn announced(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        let call = &announcement.call;
        let mut links = self.orchestrations.adopt(jid, announcement, now);
        let is_of_stage = self.orchestrations.parent_of(jid).is_some();
        if !is_of_stage {
            links =
                self.wheel_twin(jid, call).map_or_else(|| self.pings.wave(jid, announcement, now), |twin| vec![twin]);
        }
        let fun = call.fun.only().unwrap_or_default();
        if fun.starts_with("runner.state.orch") || fun == "runner.state.sls" {
            self.orchestrations.begin(jid);
        } else if fun == "runner.salt.execute" {
            let args: Vec<Value> = serde_json::from_str(call.arg.get()).unwrap_or_default();
            let (tgt, fun) = (argument(&args, 0, "tgt"), argument(&args, 1, "fun"));
            self.orchestrations.begin_single_stage(jid, fun.unwrap_or_default(), tgt.unwrap_or_default(), now);
        } else if fun == "test.ping" && links.is_empty() {
            self.pings.add(jid, announcement, now);
        }
        links
    }

    /// A batch that Salt itself names adopts the ping that went before it, which `total` minions answered.
    pub fn batch(&mut self, jid: &Jid, batch: &Announcement, total: usize) -> BatchPing {
        let Some((ping_jid, mut ping)) = self.pings.take_for_batch(batch, total) else {
            return BatchPing::default();
        };
        ping.parent = self.orchestrations.adopt_batch(&ping_jid, jid);
        ping.link = Some((ping_jid, jid.clone()));
        ping
    }

    pub fn returned(&mut self, jid: &Jid, minion: &MinionId, outcome: &Outcome, now: Time) {
        self.pings.answered(jid, minion, now);
        self.orchestrations.child_returned(jid, minion, outcome);
    }

    /// Forgets an orchestration. Gives the first failure in its stages that Salt takes no notice of.
    pub fn ended(&mut self, jid: &Jid, steps: &[Step]) -> Option<String> {
        self.orchestrations.end(jid, steps)
    }

    /// The orchestration whose state run has this jid.
    pub fn orchestration_of_run(&self, run_jid: &Jid) -> Option<Jid> {
        self.orchestrations.job_of_run(run_jid)
    }

    /// The orchestrations that news of `child` shows to be alive. They say nothing themselves while a stage runs.
    pub fn vouched_for_by(&mut self, child: &Jid, now: Time) -> Vec<Jid> {
        self.orchestrations.vouched_for_by(child, now)
    }

    /// Before 3008, salt-api fires two jobs per wheel call, the second as nobody.
    fn wheel_twin(&mut self, jid: &Jid, call: &Call) -> Option<Link> {
        if !call.fun.only()?.starts_with("wheel.") {
            return None;
        }
        let (first, fun) = self.wheel_call.replace((jid.clone(), call.fun.clone()))?;
        (fun == call.fun && call.user.as_deref() == Some("UNKNOWN")).then(|| (jid.clone(), first))
    }
}
