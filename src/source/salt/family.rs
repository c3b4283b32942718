//! Guesses which jobs belong to one action, where Salt does not say. Every link made here is marked as inferred.
//!
//! This is the only memory that the translation has of earlier jobs. Losing it loses guesses, and no job.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use serde_json::Value;

use super::bus::event::joined;
use crate::job::{Announcement, Call, Jid, MinionId, Time};

/// How many of each kind of clue are kept; the oldest make way.
const KEPT: usize = 64;

/// How soon after its clue a job must be published. A batch's ping may wait this long for minions that are down.
const SOON: Duration = Duration::from_secs(30);

/// A sign of life is passed from a child to its orchestration at most this often.
const VOUCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Family {
    orchestrations: VecDeque<Orchestration>,
    stages: VecDeque<Stage>,
    pings: VecDeque<Ping>,
    wheel_call: Option<(Jid, String)>,
}

struct Orchestration {
    jid: Jid,
    children: VecDeque<Jid>,
    vouched_at: Time,
}

/// What an orchestration has said that it is about to run.
struct Stage {
    orchestration: Jid,
    /// The function, or how it starts if the stage applies states.
    fun: String,
    tgt: String,
    at: Time,
}

/// A batch begins with a ping. Before Salt 3008 each wave is then a job of its own, aimed at a list.
struct Ping {
    jid: Jid,
    call: Call,
    not_yet_run: BTreeSet<MinionId>,
    at: Time,
    first_wave: Option<(Jid, Call)>,
}

/// A child and its parent.
pub type Link = (Jid, Jid);

fn remember<T>(clues: &mut VecDeque<T>, clue: T) {
    if clues.len() == KEPT {
        clues.pop_front();
    }
    clues.push_back(clue);
}

impl Family {
    /// Says which orchestration the stage is of. Through salt-api its event has a jid that belongs to no job.
    pub fn stage(&mut self, jid: &Jid, stage: &serde_json::Map<String, Value>, now: Time) -> Option<Jid> {
        let only = self.orchestrations.front().filter(|_| self.orchestrations.len() == 1);
        let orchestration = self.orchestrations.iter().find(|one| one.jid == *jid).or(only)?.jid.clone();
        let field = |key| stage.get(key).map(joined).unwrap_or_default();
        let fun = match field("type").as_str() {
            "state" => "state.".into(),
            "function" => field("name"),
            on_master => format!("{on_master}.{}", field("name")),
        };
        remember(&mut self.stages, Stage { orchestration: orchestration.clone(), fun, tgt: field("tgt"), at: now });
        Some(orchestration)
    }

    pub fn announced(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        let call = &announcement.call;
        let mut links = Vec::from_iter(self.stage_of(jid, call, now).or_else(|| self.wheel_twin(jid, call)));
        if links.is_empty() {
            links = self.wave(jid, announcement, now);
        }
        if call.fun.starts_with("runner.state.orch") || call.fun == "runner.state.sls" {
            remember(
                &mut self.orchestrations,
                Orchestration { jid: jid.clone(), children: VecDeque::new(), vouched_at: now },
            );
        } else if call.fun == "test.ping" && links.is_empty() {
            let not_yet_run = announcement.minions.iter().cloned().collect();
            remember(
                &mut self.pings,
                Ping { jid: jid.clone(), call: call.clone(), not_yet_run, at: now, first_wave: None },
            );
        }
        links
    }

    /// A batch that Salt itself names adopts the ping that went before it.
    pub fn batch(&mut self, jid: &Jid, call: &Call, now: Time) -> Option<Link> {
        let is_its =
            |ping: &Ping| (&ping.call.tgt, &ping.call.user) == (&call.tgt, &call.user) && now.since(ping.at) <= SOON;
        let ping = self.pings.remove(self.pings.iter().rposition(is_its)?)?;
        Some((ping.jid, jid.clone()))
    }

    pub fn ended(&mut self, jid: &Jid) {
        self.orchestrations.retain(|one| one.jid != *jid);
    }

    /// The orchestration that news of `child` shows to be alive. It says nothing itself while a stage runs.
    pub fn vouched_for_by(&mut self, child: &Jid, now: Time) -> Option<Jid> {
        let is_due =
            |one: &&mut Orchestration| now.since(one.vouched_at) >= VOUCH_INTERVAL && one.children.contains(child);
        let orchestration = self.orchestrations.iter_mut().find(is_due)?;
        orchestration.vouched_at = now;
        Some(orchestration.jid.clone())
    }

    fn stage_of(&mut self, jid: &Jid, call: &Call, now: Time) -> Option<Link> {
        let is_it = |stage: &Stage| {
            let is_its_fun = call.fun == stage.fun || (stage.fun == "state." && call.fun.starts_with(&stage.fun));
            is_its_fun && call.tgt == stage.tgt && now.since(stage.at) <= SOON
        };
        let parent = self.stages.remove(self.stages.iter().position(is_it)?)?.orchestration;
        if let Some(orchestration) = self.orchestrations.iter_mut().find(|one| one.jid == parent) {
            remember(&mut orchestration.children, jid.clone());
        }
        Some((jid.clone(), parent))
    }

    /// Before 3008, salt-api fires two jobs per wheel call, the second as nobody.
    fn wheel_twin(&mut self, jid: &Jid, call: &Call) -> Option<Link> {
        if !call.fun.starts_with("wheel.") {
            return None;
        }
        let (first, fun) = self.wheel_call.replace((jid.clone(), call.fun.clone()))?;
        (fun == call.fun && call.user.as_deref() == Some("UNKNOWN")).then(|| (jid.clone(), first))
    }

    /// One list after a ping is too common to mean anything, so links are made from the second wave on.
    fn wave(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        let Announcement { call, minions, .. } = announcement;
        let continues = |ping: &&mut Ping| {
            ping.call.user == call.user
                && minions.iter().all(|minion| ping.not_yet_run.contains(minion))
                && match &ping.first_wave {
                    Some((first, its)) => first != jid && its.fun == call.fun && its.arg.get() == call.arg.get(),
                    None => now.since(ping.at) <= SOON,
                }
        };
        let is_list = call.tgt_type.as_deref() == Some("list") && !minions.is_empty();
        let Some(ping) = self.pings.iter_mut().rev().filter(|_| is_list).find(continues) else { return Vec::new() };
        for minion in minions {
            ping.not_yet_run.remove(minion);
        }
        match &ping.first_wave {
            Some((first, _)) => vec![(ping.jid.clone(), first.clone()), (jid.clone(), first.clone())],
            None => {
                ping.first_wave = Some((jid.clone(), call.clone()));
                Vec::new()
            }
        }
    }
}
