//! One stage of an orchestration: which jobs are its own, and the failures in them that Salt overlooks.

use std::collections::{BTreeSet, VecDeque};

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{KEPT, MAX_DELAY, is_wave, push_bounded};
use crate::job::{Announcement, Call, Jid, MinionId, MinionStatus, Outcome, Time};
use crate::source::salt::bus::event::joined;

/// How many minions a reason names.
const MAX_NAMED: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum StageKind {
    State,
    Function,
    /// A runner or wheel function.
    OnMaster,
}

/// How a stage picks the minions of its target.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pacing {
    AllAtOnce,
    /// It pings them, and runs on those that answer, in waves.
    Batch,
    /// It asks which have the function, and runs on some of those.
    Subset,
}

pub struct Stage {
    pub name: String,
    /// A hash of the call.
    digest: u64,
    kind: StageKind,
    pacing: Pacing,
    /// The function, or its prefix if the stage applies states.
    fun: String,
    tgt: String,
    /// Salt's own option: whether a minion that does not answer fails the stage.
    expects_minions: bool,
    /// Salt ignores the minions' exit codes.
    overlooks_codes: bool,
    began_at: Time,
    /// The job by which a batch or a subset found its minions.
    discovery_job: Option<Jid>,
    /// The minions of the discovery job that no wave has reached yet.
    not_yet_run: BTreeSet<MinionId>,
    /// The jobs that do the stage's work. Only the latest are kept.
    pub jobs: VecDeque<Jid>,
    /// The minions that were surely targeted and have not returned.
    silent: BTreeSet<MinionId>,
    /// The first minion that failed in a way that Salt does not pass on to the stage.
    unnoticed_failure: Option<String>,
}

impl Stage {
    pub fn read(event: &Map<String, Value>, now: Time) -> Self {
        let field = |key| event.get(key).map(joined).unwrap_or_default();
        let option = |key| event.get("args").map_or(&Value::Null, |options| &options[key]);
        let (kind, fun) = match field("type").as_str() {
            "state" => (StageKind::State, "state.".into()),
            "function" => (StageKind::Function, field("name")),
            on_master => (StageKind::OnMaster, format!("{on_master}.{}", field("name"))),
        };
        let pacing = match (option("batch"), option("subset")) {
            (Value::Null, Value::Null) => Pacing::AllAtOnce,
            (Value::Null, _) => Pacing::Subset,
            _ => Pacing::Batch,
        };
        Self {
            name: field("name"),
            digest: xxh3_64(["type", "name", "tgt", "args"].map(field).join("\0").as_bytes()),
            kind,
            pacing,
            fun,
            tgt: field("tgt"),
            expects_minions: *option("expect_minions") == true,
            overlooks_codes: kind == StageKind::Function && pacing == Pacing::Batch,
            began_at: now,
            discovery_job: None,
            not_yet_run: BTreeSet::new(),
            jobs: VecDeque::new(),
            silent: BTreeSet::new(),
            unnoticed_failure: None,
        }
    }

    pub fn of_execute_runner(fun: Value, tgt: Value, now: Time) -> Self {
        let event = Map::from_iter([("type".into(), "function".into()), ("name".into(), fun), ("tgt".into(), tgt)]);
        Self { overlooks_codes: true, ..Self::read(&event, now) }
    }

    /// The same call on the same target again is a retry, and only the last try counts.
    pub fn forget_failures_if_retried(&mut self, next: &Self) {
        if self.digest == next.digest {
            self.silent.clear();
            self.unnoticed_failure = None;
        }
    }

    fn runs(&self, call: &Call) -> bool {
        call.fun
            .only()
            .is_some_and(|fun| fun == self.fun || (self.kind == StageKind::State && fun.starts_with(&self.fun)))
    }

    pub fn has(&self, jid: &Jid) -> bool {
        self.discovery_job.as_ref() == Some(jid) || self.jobs.contains(jid)
    }

    /// Takes the job if it is this stage's, and gives the jobs that are now known to be the orchestration's children.
    pub fn adopt(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Option<Vec<Jid>> {
        let Announcement { call, minions, guessed, .. } = announcement;
        if self.discovery_job.is_some() {
            if !(self.runs(call) && is_wave(announcement, &self.not_yet_run)) {
                return None;
            }
            for minion in minions {
                self.not_yet_run.remove(minion);
            }
            if self.jobs.contains(jid) {
                return Some(Vec::new());
            }
            push_bounded(&mut self.jobs, jid.clone(), KEPT);
            return Some(self.discovery_job.iter().chain([jid]).cloned().collect());
        }

        let is_first_job = match self.pacing {
            Pacing::AllAtOnce => self.runs(call),
            Pacing::Batch => call.fun.only() == Some("test.ping"),
            Pacing::Subset => call.fun.only() == Some("sys.list_functions"),
        };
        if !(is_first_job && self.jobs.is_empty() && call.tgt == self.tgt && now.since(self.began_at) <= MAX_DELAY) {
            return None;
        }
        if !guessed && self.overlooks_silence() {
            self.silent = minions.iter().cloned().collect();
        }
        if self.pacing == Pacing::AllAtOnce {
            self.jobs.push_back(jid.clone());
            return Some(vec![jid.clone()]);
        }
        // Salt 3008 is about to name the batch, which is then the discovery job's parent.
        self.discovery_job = Some(jid.clone());
        self.not_yet_run = minions.iter().cloned().collect();
        Some(Vec::new())
    }

    /// Whether Salt passes this stage when a minion does not answer, although the user did not ask for that. For a
    /// function, `expect_minions` is off by default.
    fn overlooks_silence(&self) -> bool {
        match (self.kind, self.pacing) {
            (StageKind::State, Pacing::Batch) => self.expects_minions,
            (StageKind::Function, Pacing::Batch) => true,
            (StageKind::Function, Pacing::AllAtOnce) => !self.expects_minions,
            _ => false,
        }
    }

    pub fn returned(&mut self, minion: &MinionId, outcome: &Outcome) {
        self.silent.remove(minion);
        // Salt judges the failures that it sees, as the stage may allow them. It loses a batched function's code.
        let has_code = outcome.retcode.is_some_and(|code| code != 0);
        let is_salts_to_judge = !self.overlooks_codes && (has_code || outcome.value == false);
        if self.unnoticed_failure.is_none()
            && !is_salts_to_judge
            && let (MinionStatus::Failed | MinionStatus::Blocked, Some(reason)) = outcome.verdict()
        {
            self.unnoticed_failure = Some(format!("{} failed on {minion}: {reason}", self.name));
        }
    }

    pub fn failure(self) -> Option<String> {
        let mut names: Vec<_> = self.silent.iter().take(MAX_NAMED).map(MinionId::to_string).collect();
        names.extend((self.silent.len() > MAX_NAMED).then(|| format!("and {} more", self.silent.len() - MAX_NAMED)));
        let silence = (!names.is_empty()).then(|| format!("{} got no answer from {}", self.name, names.join(", ")));
        self.unnoticed_failure.or(silence)
    }
}
