//! One stage of an orchestration: which jobs are its own, and the failures in them that Salt overlooks.

use std::collections::{BTreeSet, VecDeque};

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{SOON, remember};
use crate::job::{Announcement, Call, Jid, MinionId, MinionStatus, Outcome, Time};
use crate::source::salt::bus::event::joined;

/// How many minions a reason names.
const NAMED: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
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
    /// Of all that its event says about the call.
    digest: u64,
    kind: Kind,
    pacing: Pacing,
    /// The function, or how it starts if the stage applies states.
    fun: String,
    tgt: String,
    /// Salt's own option: whether a minion that does not answer fails the stage.
    expects_minions: bool,
    /// Salt takes no notice of the minions' exit codes.
    overlooks_codes: bool,
    began_at: Time,
    /// The job by which a batch or a subset found its minions.
    survey: Option<Jid>,
    /// Those that the survey was sent to, and that no wave has been sent to since.
    not_yet_run: BTreeSet<MinionId>,
    /// The jobs that do the stage's work. Only the latest are kept.
    pub jobs: VecDeque<Jid>,
    /// Targeted for sure, and not returned.
    silent: BTreeSet<MinionId>,
    /// The first minion that failed in a way that Salt does not pass on to the stage.
    unnoticed_failure: Option<String>,
}

impl Stage {
    pub fn read(event: &Map<String, Value>, now: Time) -> Self {
        let field = |key| event.get(key).map(joined).unwrap_or_default();
        let option = |key| event.get("args").map_or(&Value::Null, |options| &options[key]);
        let (kind, fun) = match field("type").as_str() {
            "state" => (Kind::State, "state.".into()),
            "function" => (Kind::Function, field("name")),
            on_master => (Kind::OnMaster, format!("{on_master}.{}", field("name"))),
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
            overlooks_codes: kind == Kind::Function && pacing == Pacing::Batch,
            began_at: now,
            survey: None,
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

    pub fn is_same_call(&self, other: &Self) -> bool {
        self.digest == other.digest
    }

    pub fn forget_failures(&mut self) {
        self.silent.clear();
        self.unnoticed_failure = None;
    }

    fn runs(&self, call: &Call) -> bool {
        call.fun.only().is_some_and(|fun| fun == self.fun || (self.kind == Kind::State && fun.starts_with(&self.fun)))
    }

    pub fn has(&self, jid: &Jid) -> bool {
        self.survey.as_ref() == Some(jid) || self.jobs.contains(jid)
    }

    /// Takes the job if it is this stage's, and gives the jobs that are now known to be the orchestration's children.
    pub fn adopt(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Option<Vec<Jid>> {
        let Announcement { call, minions, guessed, .. } = announcement;
        if self.survey.is_some() {
            let is_wave = self.runs(call)
                && call.tgt_type.as_deref() == Some("list")
                && !minions.is_empty()
                && minions.iter().all(|minion| self.not_yet_run.contains(minion));
            if !is_wave {
                return None;
            }
            for minion in minions {
                self.not_yet_run.remove(minion);
            }
            if self.jobs.contains(jid) {
                return Some(Vec::new());
            }
            remember(&mut self.jobs, jid.clone());
            return Some(self.survey.iter().chain([jid]).cloned().collect());
        }

        let is_first_job = match self.pacing {
            Pacing::AllAtOnce => self.runs(call),
            Pacing::Batch => call.fun.only() == Some("test.ping"),
            Pacing::Subset => call.fun.only() == Some("sys.list_functions"),
        };
        if !(is_first_job && self.jobs.is_empty() && call.tgt == self.tgt && now.since(self.began_at) <= SOON) {
            return None;
        }
        if !guessed && self.overlooks_silence() {
            self.silent = minions.iter().cloned().collect();
        }
        if self.pacing == Pacing::AllAtOnce {
            self.jobs.push_back(jid.clone());
            return Some(vec![jid.clone()]);
        }
        // Salt 3008 is about to name the batch, which is then the survey's parent.
        self.survey = Some(jid.clone());
        self.not_yet_run = minions.iter().cloned().collect();
        Some(Vec::new())
    }

    /// Whether Salt would pass this stage although a minion did not answer, without having been told to.
    /// For a function, not expecting minions is Salt's default.
    fn overlooks_silence(&self) -> bool {
        match (self.kind, self.pacing) {
            (Kind::State, Pacing::Batch) => self.expects_minions,
            (Kind::Function, Pacing::Batch) => true,
            (Kind::Function, Pacing::AllAtOnce) => !self.expects_minions,
            _ => false,
        }
    }

    pub fn returned(&mut self, minion: &MinionId, outcome: &Outcome) {
        self.silent.remove(minion);
        // A failure that Salt sees is for Salt to judge, as the stage may allow it. It loses a batched function's code.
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
        let mut names: Vec<_> = self.silent.iter().take(NAMED).map(MinionId::to_string).collect();
        names.extend((self.silent.len() > NAMED).then(|| format!("and {} more", self.silent.len() - NAMED)));
        let silence = (!names.is_empty()).then(|| format!("{} got no answer from {}", self.name, names.join(", ")));
        self.unnoticed_failure.or(silence)
    }
}
