//! The running orchestrations, and the jobs that their stages publish.
//!
//! Before each stage an orchestration says what it is about to run, and where. The next job that fits is its child.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use serde_json::{Map, Value};

use super::{Link, SOON, remember};
use crate::job::{Announcement, Call, Jid, MinionId, MinionStatus, Outcome, Time};
use crate::source::salt::bus::event::joined;

/// A sign of life is passed from a child to its orchestration at most this often.
const VOUCH_INTERVAL: Duration = Duration::from_secs(1);

/// How many minions a reason names.
const NAMED: usize = 5;

#[derive(Default)]
pub struct Orchestrations(VecDeque<Orchestration>);

struct Orchestration {
    jid: Jid,
    stages: VecDeque<Stage>,
    vouched_at: Option<Time>,
}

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

struct Stage {
    name: String,
    kind: Kind,
    pacing: Pacing,
    /// The function, or how it starts if the stage applies states.
    fun: String,
    tgt: String,
    /// Salt's own option: whether a minion that does not answer fails the stage.
    expects_minions: bool,
    began_at: Time,
    /// The job by which a batch or a subset found its minions.
    survey: Option<Jid>,
    /// Those that the survey was sent to, and that no wave has been sent to since.
    not_yet_run: BTreeSet<MinionId>,
    /// The jobs that do the stage's work. Only the latest are kept.
    jobs: VecDeque<Jid>,
    /// Targeted for sure, and not returned.
    silent: BTreeSet<MinionId>,
    /// The first minion that failed in a way that Salt does not pass on to the stage.
    unnoticed_failure: Option<String>,
}

impl Stage {
    fn read(event: &Map<String, Value>, now: Time) -> Self {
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
            kind,
            pacing,
            fun,
            tgt: field("tgt"),
            expects_minions: *option("expect_minions") == true,
            began_at: now,
            survey: None,
            not_yet_run: BTreeSet::new(),
            jobs: VecDeque::new(),
            silent: BTreeSet::new(),
            unnoticed_failure: None,
        }
    }

    fn runs(&self, call: &Call) -> bool {
        call.fun == self.fun || (self.kind == Kind::State && call.fun.starts_with(&self.fun))
    }

    fn has(&self, jid: &Jid) -> bool {
        self.survey.as_ref() == Some(jid) || self.jobs.contains(jid)
    }

    /// Takes the job if it is this stage's, and gives the jobs that are now known to be the orchestration's children.
    fn adopt(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Option<Vec<Jid>> {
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
            Pacing::Batch => call.fun == "test.ping",
            Pacing::Subset => call.fun == "sys.list_functions",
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

    fn returned(&mut self, minion: &MinionId, outcome: &Outcome) {
        self.silent.remove(minion);
        // Salt judges a state run that has an exit code by itself, and `allow_fail` may waive that.
        let is_salts_to_judge = self.kind != Kind::Function && outcome.retcode.is_some_and(|code| code != 0);
        if self.unnoticed_failure.is_none()
            && !is_salts_to_judge
            && let (MinionStatus::Failed | MinionStatus::Blocked, Some(reason)) = outcome.verdict()
        {
            self.unnoticed_failure = Some(format!("{} failed on {minion}: {reason}", self.name));
        }
    }

    fn failure(self) -> Option<String> {
        let mut names: Vec<_> = self.silent.iter().take(NAMED).map(MinionId::to_string).collect();
        names.extend((self.silent.len() > NAMED).then(|| format!("and {} more", self.silent.len() - NAMED)));
        let silence = (!names.is_empty()).then(|| format!("{} got no answer from {}", self.name, names.join(", ")));
        self.unnoticed_failure.or(silence)
    }
}

impl Orchestrations {
    pub fn begin(&mut self, jid: &Jid) {
        remember(&mut self.0, Orchestration { jid: jid.clone(), stages: VecDeque::new(), vouched_at: None });
    }

    pub fn begin_stage(&mut self, jid: &Jid, event: &Map<String, Value>, now: Time) -> Option<Jid> {
        let only = (self.0.len() == 1).then_some(0);
        let index = self.0.iter().position(|one| one.jid == *jid).or(only)?;
        remember(&mut self.0[index].stages, Stage::read(event, now));
        Some(self.0[index].jid.clone())
    }

    /// The links that follow, with the job's own last.
    pub fn adopt(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        for orchestration in &mut self.0 {
            // The latest first: a batch that is over still awaits the minions that it left out.
            let children = orchestration.stages.iter_mut().rev().find_map(|stage| stage.adopt(jid, announcement, now));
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
        self.0.iter().find(|one| one.stages.iter().any(|stage| stage.has(child))).map(|one| one.jid.clone())
    }

    fn stage_of(&mut self, child: &Jid) -> Option<&mut Stage> {
        self.0.iter_mut().flat_map(|one| &mut one.stages).find(|stage| stage.has(child))
    }

    pub fn child_returned(&mut self, child: &Jid, minion: &MinionId, outcome: &Outcome) {
        if let Some(stage) = self.stage_of(child).filter(|stage| stage.jobs.contains(child)) {
            stage.returned(minion, outcome);
        }
    }

    pub fn end(&mut self, jid: &Jid) -> Option<String> {
        let ended = self.0.remove(self.0.iter().position(|one| one.jid == *jid)?)?;
        ended.stages.into_iter().find_map(Stage::failure)
    }

    /// The child's orchestration, that one's own, and so on.
    pub fn vouched_for_by(&mut self, child: &Jid, now: Time) -> Vec<Jid> {
        let (mut vouched, mut child) = (Vec::new(), child.clone());
        while let Some(parent) = self.0.iter_mut().find(|one| one.stages.iter().any(|stage| stage.has(&child)))
            && parent.vouched_at.is_none_or(|at| now.since(at) >= VOUCH_INTERVAL)
        {
            parent.vouched_at = Some(now);
            child = parent.jid.clone();
            vouched.push(child.clone());
        }
        vouched
    }
}
