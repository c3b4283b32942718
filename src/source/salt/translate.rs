//! From events of the bus to reports.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::{Map, Value};

use super::bus::event::{BusEvent, TRIMMED, Undecodable, call, is_true, kwarg, list, minions, plain};
use super::family::{BatchPing, Family, Link};
use super::jids::Jids;
use super::resources::{self, Resources};
use super::tag::{Tag, without_syndics};
use super::{cache, returns};
use crate::job::{
    Announcement, Blocked, Change, Draft, Evidence, IfUnknown, Jid, JobStatus, MAX_MINIONS, MinionId, Outcome, Parent,
    Progress, Report, Stop, Time,
};
use crate::redact::Redactor;

/// The minion of a runner or wheel job.
const MASTER: &str = "master";

pub const PROBE: &str = "saltutil.find_job";
/// Lists the runners that are at work, from Salt 3007 on.
pub const RUNNER_PROBE: &str = "runner.jobs.master";
pub const KILL: &str = "saltutil.kill_job";

const KILLERS: &[&str] =
    &[KILL, "saltutil.term_job", "saltutil.signal_job", "saltutil.kill_all_jobs", "saltutil.term_all_jobs"];

/// Makes a state run return early, as if it had run to its end.
const SOFT_KILL: &str = "state.soft_kill";
const MAX_SOFT_KILLS: usize = 10_000;

/// For these the master knows who matches. For the rest it goes by cached grains and pillar, or lists everyone.
const EXACT_TARGETS: &[&str] = &["glob", "list", "pcre"];

/// Salt's own default for how long its clients wait for syndics.
const SYNDIC_WAIT: Duration = Duration::from_secs(5);

/// How many starts and progress events wait for their announcement, and for how long.
const MAX_EARLY: usize = 1024;
const EARLY_BY: Duration = Duration::from_secs(2);

/// Only signals that end a job: `signal_job` can send others.
static SIGNALLED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^Signal (2|9|15) sent to job (.+) at pid \d+$").expect("a valid regex"));

static REFUSED_BY_RESOURCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^Function '[^']*' is not supported for resource type '([^']*)'").expect("a valid regex")
});

#[derive(Default)]
pub struct Translation {
    drafts: Vec<Draft>,
    pub reports: Vec<Report>,
    /// Jobs of which the master cut something from an event. Its job cache has that whole.
    pub trimmed: Vec<Jid>,
}

impl Translation {
    fn hearsay(&mut self, jid: Jid, change: Change<Box<Outcome>>) {
        self.drafts.push(Report::hearsay(jid, change));
    }

    fn infer(&mut self, links: impl IntoIterator<Item = Link>) {
        for (child, jid) in links {
            self.hearsay(child, Change::Linked(Parent { jid, inferred: true }));
        }
    }
}

#[derive(Default)]
pub struct Translator {
    jids: Jids,
    redactor: Redactor,
    syndic_wait: Option<Duration>,
    /// When each minion last started. This only words a reason, so it need not outlive the process.
    restarts: HashMap<MinionId, Time>,
    family: Family,
    resources: Resources,
    has_seen_3008: bool,
    /// Those in the latest answer to [`RUNNER_PROBE`].
    listed_runners: BTreeSet<Jid>,
    /// The state runs that have been told to stop early.
    soft_kills: VecDeque<(Jid, MinionId)>,
    /// The latest starts and progress, which count only for a known job and so are said again if it is announced after them.
    early: VecDeque<(Time, Draft)>,
}

fn master() -> MinionId {
    MinionId::lossy(MASTER)
}

/// Whether calls of `fun` only tell us about other jobs, and are never jobs themselves.
pub fn is_only_evidence(fun: &str) -> bool {
    [PROBE, RUNNER_PROBE, resources::LIST].contains(&fun)
}

impl Translator {
    pub fn new(jids: Jids, redactor: Redactor, resources: Resources, syndic_wait: Option<Duration>) -> Self {
        Self { jids, redactor, resources, syndic_wait, ..Self::default() }
    }

    pub fn translate(&mut self, mut event: BusEvent, now: Time, out: &mut Translation) -> Result<(), Undecodable> {
        let text = std::mem::take(&mut event.tag);
        let Some(tag) = Tag::parse(&text) else { return Ok(()) };
        if without_syndics(&text) != text || matches!(tag, Tag::SyndicStart) {
            self.syndic_wait.get_or_insert(SYNDIC_WAIT);
        }
        match tag {
            Tag::New { jid } if event.get("fun") == PROBE => self.probe(jid, &event, out),
            Tag::Return { minion, .. } if event.get("fun") == PROBE => {
                self.probe_answer(MinionId::lossy(minion), &event, out)
            }
            Tag::MasterNew { .. } | Tag::MasterReturn { .. } if cache::is_our_look_up(&event) => {}
            Tag::MasterReturn { .. } if event.get("fun") == RUNNER_PROBE => self.runner_probe_answer(&event, out),
            Tag::MasterReturn { .. } if event.get("fun") == resources::LIST => {
                self.resources.read_list(event.get("return"))
            }
            Tag::MasterNew { .. } if event.get("fun").as_str().is_some_and(is_only_evidence) => {}
            Tag::ResourceRefresh => self.resources.want_list(),
            Tag::New { jid } => self.new_job(self.jids.ours(jid), &event, now, out)?,
            Tag::Start { jid, minion } => {
                self.sign_of_life(jid, Change::Started(MinionId::lossy(minion), Evidence::StartEvent), now, out)
            }
            Tag::Progress { jid, minion, index } => {
                self.sign_of_life(jid, Change::Progressed(MinionId::lossy(minion), progress(&event, index)), now, out);
            }
            Tag::Return { jid, minion } => self.returned(jid, MinionId::lossy(minion), event, now, out)?,
            Tag::MasterNew { jid } => {
                let call = call(&event.data, "fun_args");
                let announcement = Announcement {
                    call,
                    minions: vec![master()],
                    recovered_from: event.recovered_from,
                    ..Announcement::default()
                };
                self.announce(self.jids.ours(jid), announcement, now, out);
                if event.recovered_from.is_none() {
                    // The process that runs the function fires this, just before it does.
                    out.hearsay(self.jids.ours(jid), Change::Started(master(), Evidence::StartEvent));
                }
            }
            Tag::Stage { jid } => {
                let jid = self.jids.ours(jid);
                let orchestration = self.family.stage(&jid, &event.data, now).unwrap_or(jid);
                out.hearsay(orchestration, Change::Started(master(), Evidence::Progress));
            }
            Tag::MasterProgress { jid } => {
                out.hearsay(self.jids.ours(jid), Change::Started(master(), Evidence::Progress))
            }
            Tag::MasterReturn { jid } => {
                self.link_children(self.jids.ours(jid), &event, out);
                self.returned(jid, master(), event, now, out)?;
            }
            Tag::Batch { jid, phase } => self.batch(self.jids.ours(jid), phase, event, out),
            Tag::MinionStart { minion } => {
                if self.restarts.len() >= MAX_MINIONS {
                    self.restarts.clear();
                }
                self.restarts.insert(MinionId::lossy(minion), now);
            }
            Tag::Listed { jid } => {
                let listed = Announcement { minions: minions(event.get("minions")), ..Announcement::default() };
                out.hearsay(self.jids.ours(jid), Change::Announced(listed));
            }
            Tag::SyndicStart => {}
        }
        let subject = out.drafts.first().map(|report| report.jid.clone());
        for parent in subject.map(|jid| self.family.vouched_for_by(&jid, now)).unwrap_or_default() {
            out.hearsay(parent, Change::Started(master(), Evidence::Progress));
        }
        out.reports.extend(out.drafts.drain(..).map(|draft| self.redactor.seal(draft)));
        Ok(())
    }

    /// These make no job: salt-call sends progress under a jid that nothing else ever uses.
    fn sign_of_life(&mut self, jid: &str, change: Change<Box<Outcome>>, now: Time, out: &mut Translation) {
        let report = Report::hearsay(self.jids.ours(jid), change);
        if self.early.len() == MAX_EARLY {
            self.early.pop_front();
        }
        self.early.push_back((now, report.clone()));
        out.drafts.push(report);
    }

    fn new_job(&mut self, jid: Jid, event: &BusEvent, now: Time, out: &mut Translation) -> Result<(), Undecodable> {
        let listed = event.data.get("minions").ok_or(Undecodable::Lacks("minions"))?;
        let is_trimmed = listed == TRIMMED;
        out.trimmed.extend(is_trimmed.then(|| jid.clone()));
        let announcement = Announcement {
            call: call(&event.data, "arg"),
            minions: minions(listed),
            missing: minions(event.get("missing")),
            guessed: event.get("tgt_type").as_str().is_some_and(|kind| !EXACT_TARGETS.contains(&kind)),
            queued: is_true(kwarg(list(event.data.get("arg")), "queue").as_ref()),
            // Minions are then learnt as they answer, and only the job cache can say when all have.
            open: is_trimmed,
            gather: self.syndic_wait.filter(|wait| !wait.is_zero()),
            recovered_from: event.recovered_from,
            ..Announcement::default()
        };
        let managed = self.resources_among(&announcement, event);
        self.announce(jid.clone(), announcement, now, out);
        if !managed.is_empty() {
            out.hearsay(jid.clone(), Change::Managed(managed));
        }
        let early = self.early.iter().filter(|(at, report)| report.jid == jid && now.since(*at) <= EARLY_BY);
        out.drafts.extend(early.map(|(_, report)| report.clone()));
        Ok(())
    }

    fn resources_among(&mut self, announcement: &Announcement, event: &BusEvent) -> Vec<MinionId> {
        // Only 3008 writes a zone there. An older master would log our question as an error.
        let is_3008 = event.get("_stamp").as_str().is_some_and(|stamp| stamp.ends_with("+00:00"));
        if is_3008 && !std::mem::replace(&mut self.has_seen_3008, true) {
            self.resources.want_list();
        }
        if announcement.call.tgt_type.as_deref() == Some("compound") {
            self.resources.read_target(&announcement.call.tgt, &announcement.minions);
        }
        self.resources.among(&announcement.minions)
    }

    fn announce(&mut self, jid: Jid, mut announcement: Announcement, now: Time, out: &mut Translation) {
        let mut links = self.family.announced(&jid, &announcement, now);
        // Its own link goes in the announcement, so that the `published` event has it.
        let own = links.pop_if(|(child, _)| *child == jid);
        announcement.parent = own.map(|(_, jid)| Parent { jid, inferred: true });
        out.drafts.push(Report::new(jid, Change::Announced(announcement)));
        out.infer(links);
    }

    fn probed_jid(&self, event: &BusEvent, arg_key: &str) -> Option<Jid> {
        let args = list(event.data.get(arg_key));
        kwarg(args, "jid").as_ref().or(args.first()).map(|jid| self.jids.ours(&plain(jid)))
    }

    /// A probe is evidence about another job, and never a job itself.
    fn probe(&self, probe: &str, event: &BusEvent, out: &mut Translation) {
        if let Some(jid) = self.probed_jid(event, "arg") {
            out.hearsay(jid, Change::Probed { probe: Jid::lossy(probe), minions: minions(event.get("minions")) });
        }
    }

    fn probe_answer(&self, minion: MinionId, event: &BusEvent, out: &mut Translation) {
        // An error says nothing either way.
        let (Some(jid), Some(running)) = (self.probed_jid(event, "fun_args"), event.get("return").as_object()) else {
            return;
        };
        if running.is_empty() {
            return out.hearsay(jid, Change::Denied { restarted_at: self.restarts.get(&minion).copied(), minion });
        }
        // A managing minion answers for its resources, and may have no part in the job itself.
        let running = event.get("return");
        if running["minion_is_target"] != false && running["pure_resource_target"] != true {
            out.hearsay(jid.clone(), Change::Started(minion, Evidence::Probe));
        }
        let mut managed = Vec::new();
        for resource in list(running.get("resource_targets")) {
            let (Some(kind), Some(id)) = (resource["type"].as_str(), resource["id"].as_str()) else { continue };
            self.resources.add(kind, MinionId::lossy(id));
            out.hearsay(jid.clone(), Change::Started(MinionId::lossy(id), Evidence::Probe));
            managed.push(MinionId::lossy(id));
        }
        if !managed.is_empty() {
            out.hearsay(jid, Change::Managed(managed));
        }
    }

    /// A runner's absence counts only once it has been listed, as Salt 3006 lists none.
    fn runner_probe_answer(&mut self, event: &BusEvent, out: &mut Translation) {
        let Some(running) = event.get("return").as_array() else { return };
        let listed: BTreeSet<_> = running.iter().filter_map(|one| Some(self.jids.ours(one["jid"].as_str()?))).collect();
        for jid in &listed {
            out.hearsay(jid.clone(), Change::Started(master(), Evidence::Probe));
        }
        for jid in self.listed_runners.difference(&listed) {
            out.hearsay(jid.clone(), Change::Denied { minion: master(), restarted_at: None });
        }
        self.listed_runners = listed;
    }

    fn returned(
        &mut self,
        jid: &str,
        minion: MinionId,
        mut event: BusEvent,
        now: Time,
        out: &mut Translation,
    ) -> Result<(), Undecodable> {
        if !["return", "retcode", "success"].iter().any(|&key| event.data.contains_key(key)) {
            return Err(Undecodable::Lacks("return"));
        }
        let call = call(&event.data, "fun_args");
        // These stand for "no jid", so each such return is a job of its own.
        let is_placeholder = matches!(jid, "req" | "nocache");
        let jid = self.jids.ours(&if is_placeholder { own_jid(jid, &minion, &event, now) } else { jid.into() });
        // A minion names a target only when it is answering nobody: a schedule, or salt-call.
        let is_unasked = event.data.contains_key("schedule") || (event.data.contains_key("tgt") && call.user.is_none());
        let if_unknown = if is_placeholder || is_unasked {
            IfUnknown::MinionInitiated(call)
        } else {
            IfUnknown::AwaitAnnouncement(call)
        };

        self.kills(&minion, &event, out);
        let mut outcome = returns::outcome(&mut event, &self.jids);
        let unnoticed = self.family.ended(&jid).or_else(|| self.soft_killed(&jid, &minion, &outcome));
        outcome.error = outcome.error.or(unnoticed);
        self.family.returned(&jid, &minion, &outcome, now);
        if let Some(found) = outcome.value.as_str().and_then(|text| REFUSED_BY_RESOURCE.captures(text)) {
            self.resources.add(&found[1], minion.clone());
            out.hearsay(jid.clone(), Change::Managed(vec![minion.clone()]));
        }
        if let (Some(Blocked::By(blocker)), false) = (&outcome.blocked, outcome.recovered) {
            out.hearsay(blocker.clone(), Change::Started(minion.clone(), Evidence::Reported));
        }
        out.trimmed.extend(returns::was_trimmed(&outcome).then(|| jid.clone()));
        out.drafts.push(Report { if_unknown, ..Report::hearsay(jid, Change::Returned(minion, outcome.into())) });
        Ok(())
    }

    /// Why a run that was told to stop early has not succeeded, unless its progress shows that it ran every state.
    fn soft_killed(&mut self, jid: &Jid, minion: &MinionId, outcome: &Outcome) -> Option<String> {
        self.soft_kills.remove(self.soft_kills.iter().position(|(one, on)| one == jid && on == minion)?);
        let total = self.early.iter().rev().find_map(|(_, report)| match &report.change {
            Change::Progressed(on, progress) if report.jid == *jid && on == minion => progress.total,
            _ => None,
        });
        let ran = outcome.steps.len() as u64;
        match total {
            Some(total) if ran >= total => None,
            Some(total) => Some(format!("stopped with {SOFT_KILL} after {ran} of {total} states")),
            None => Some(format!("told to stop with {SOFT_KILL}; {ran} states ran, and others may not have")),
        }
    }

    /// An orchestration's steps name the jobs that they ran, which is the only sure link to it.
    fn link_children(&self, jid: Jid, event: &BusEvent, out: &mut Translation) {
        let by_master = event.get("return")["data"].as_object().into_iter().flat_map(Map::values);
        let steps = by_master.filter_map(Value::as_object).flat_map(Map::values);
        for child in steps.filter_map(|step| step["__jid__"].as_str()) {
            out.hearsay(self.jids.ours(child), Change::Linked(Parent { jid: jid.clone(), inferred: false }));
        }
    }

    /// A killed job sends no return. The only trace is the killer's.
    fn kills(&mut self, minion: &MinionId, event: &BusEvent, out: &mut Translation) {
        if event.get("fun") == SOFT_KILL
            && event.get("success") != false
            && let Some(jid) = self.probed_jid(event, "fun_args")
        {
            if self.soft_kills.len() == MAX_SOFT_KILLS {
                self.soft_kills.pop_front();
            }
            self.soft_kills.push_back((jid, minion.clone()));
        }
        let Some(fun) = event.get("fun").as_str().filter(|fun| KILLERS.contains(fun)) else { return };
        let by = event.get("user").as_str().map_or_else(String::new, |user| format!(" by {user}"));
        for found in list(event.data.get("return")).iter().filter_map(|line| SIGNALLED.captures(line.as_str()?)) {
            let reason = format!("stopped{by} with {fun} (signal {})", &found[1]);
            out.hearsay(
                self.jids.ours(&found[2]),
                Change::Stopped { minion: minion.clone(), stop: Stop::Killed, reason },
            );
        }
    }

    /// Salt 3008 runs all waves of a batch under one jid, which stays open until the batch says that it is over.
    fn batch(&mut self, jid: Jid, phase: &str, mut event: BusEvent, out: &mut Translation) {
        let state = event.data.swap_remove("state").unwrap_or_default();
        event.data.insert("arg".into(), state["arg"].clone());
        let call = call(&event.data, "arg");
        let queued = is_true(kwarg(list(state.get("arg")), "queue").as_ref());
        // A batch that the master drives lists its minions only as they are asked, or abandoned.
        let later = minions(state.get("all_minions").unwrap_or(event.get("abandoned_pending")));
        let mut announcement = Announcement { call, later, queued, open: true, ..Announcement::default() };
        if phase == "new" {
            let total = event.get("total_minions").as_u64().and_then(|total| total.try_into().ok());
            let ping = self.family.batch(&jid, &announcement.call, total.unwrap_or(announcement.later.len()));
            let link = ping.link.clone();
            add_those_left_out(&mut announcement, ping, event.get("tgt"));
            out.drafts.push(Report::new(jid, Change::Announced(announcement)));
            return out.infer(link);
        }
        out.hearsay(jid.clone(), Change::Announced(announcement));
        // Salt also calls a batch complete when it is interrupted. Minions that never had their turn then fail the job.
        let reason = match state.get("halted_reason").unwrap_or(event.get("reason")).as_str() {
            Some("failhard") => "the batch stopped at a failure, as --failhard asks",
            _ => "the batch was stopped",
        };
        let verdict = (phase == "halted").then_some(JobStatus::Failed);
        out.hearsay(jid, Change::Closed { verdict, reason: Some(reason.into()) });
    }
}

/// A batch lists only the minions that answered its ping. The others are in the ping, or in a target that is a list.
fn add_those_left_out(batch: &mut Announcement, ping: BatchPing, target: &Value) {
    if batch.later.is_empty() {
        batch.later = ping.answered.clone();
    }
    if !batch.later.is_empty() {
        let named = if ping.link.is_none() { minions(target) } else { Vec::new() };
        let to_run: BTreeSet<_> = batch.later.iter().collect();
        let targeted = [ping.answered, ping.silent, named].into_iter().flatten();
        batch.left_out = targeted.filter(|minion| !to_run.contains(minion)).collect();
    }
    batch.missing = ping.missing;
    batch.guessed = ping.guessed;
    batch.parent = ping.parent.map(|jid| Parent { jid, inferred: true });
}

/// Sent when state number `index` has ended.
fn progress(event: &BusEvent, index: u64) -> Progress {
    let (state, total) = (&event.get("data")["ret"], event.get("data")["len"].as_u64());
    let step = state.get("__id__").or_else(|| state.get("name")).map(plain);
    Progress { step, done: Some(index.saturating_add(1)), total }
}

/// Made from the master's stamp, so that the same event heard twice gets the same jid.
fn own_jid(placeholder: &str, minion: &MinionId, event: &BusEvent, now: Time) -> String {
    let stamp = event.get("_stamp").as_str().map_or_else(|| now.to_string(), Into::into);
    let digits: String = stamp.trim_end_matches("+00:00").chars().filter(char::is_ascii_digit).collect();
    format!("{placeholder}-{digits}-{minion}")
}
