//! From events of the bus to reports.

mod batches;
mod kills;
mod plugin;
mod probes;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::{Map, Value};

use super::bus::event::{BusEvent, TRIMMED, argument, kwarg_is_true, minions, plain};
use super::jids::Jids;
use super::links::{Link, Linker, push_bounded};
use super::own_calls::{LIST_RESOURCES, PROBE, RUNNER_PROBE, is_only_evidence};
use super::resources::Resources;
use super::tag::{EventTag, JobTag, without_syndics};
use super::{own_calls, returns};
use crate::job::{
    Announcement, Blocked, Change, Draft, Evidence, IfUnknown, Jid, MAX_MINIONS, MinionId, Outcome, Parent, Progress,
    Report, Time,
};
use crate::redact::Redactor;

/// For these target types the master knows who matches. For others it uses cached grains and pillar, or lists everyone.
const EXACT_TARGETS: &[&str] = &["glob", "list", "pcre"];

/// Salt's own default for how long its clients wait for syndics.
const SYNDIC_WAIT: Duration = Duration::from_secs(5);

/// How many starts and progress events wait for their announcement, and for how long.
const MAX_EARLY: usize = 1024;
const EARLY_BY: Duration = Duration::from_secs(2);

static REFUSED_BY_RESOURCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^Function '[^']*' is not supported for resource type '([^']*)'").expect("a valid regex")
});

#[derive(Default)]
pub struct Translation {
    drafts: Vec<Draft>,
    pub reports: Vec<Report>,
    /// Jobs with an event that the master trimmed. Its job cache has the whole data.
    pub trimmed: Vec<Jid>,
    /// Minions whose keys were deleted.
    pub retired: Vec<MinionId>,
}

impl Translation {
    /// The journal ignores this change if it does not know the job.
    fn add(&mut self, jid: Jid, change: Change<Box<Outcome>>) {
        self.drafts.push(Report::for_known_job(jid, change));
    }

    fn started(&mut self, jid: Jid, minion: MinionId, evidence: Evidence) {
        self.add(jid, Change::Started(minion, evidence));
    }

    fn managed(&mut self, jid: Jid, resources: Vec<MinionId>) {
        if !resources.is_empty() {
            self.add(jid, Change::Managed(resources));
        }
    }

    fn infer(&mut self, links: impl IntoIterator<Item = Link>) {
        for (child, jid) in links {
            self.add(child, Change::Linked(Parent { jid, inferred: true }));
        }
    }
}

#[derive(Default)]
pub struct Translator {
    pub out: Translation,
    jids: Jids,
    redactor: Redactor,
    syndic_wait: Option<Duration>,
    /// When each minion last started. It is used only in the text of a reason, so it is not stored.
    restarts: HashMap<MinionId, Time>,
    linker: Linker,
    resources: Resources,
    /// The runners in the latest answer to [`RUNNER_PROBE`].
    listed_runners: BTreeSet<Jid>,
    /// The state runs that have been told to stop early.
    soft_kills: VecDeque<(Jid, MinionId)>,
    /// Recent starts and progress. They count only for a known job, so they are repeated if it is announced later.
    early: VecDeque<(Time, Draft)>,
}

pub fn is_guessed(event: &BusEvent) -> bool {
    event.get("tgt_type").as_str().is_some_and(|kind| !EXACT_TARGETS.contains(&kind))
}

/// The minion of a runner or wheel job.
fn master() -> MinionId {
    MinionId::lossy("master")
}

impl Translator {
    pub fn new(jids: Jids, redactor: Redactor, resources: Resources, syndic_wait: Option<Duration>) -> Self {
        Self { jids, redactor, resources, syndic_wait, ..Self::default() }
    }

    pub fn translate(&mut self, mut event: BusEvent) -> Result<()> {
        let now = event.received_at;
        let text = std::mem::take(&mut event.tag);
        let Some(tag) = EventTag::parse(&text) else { return Ok(()) };
        if without_syndics(&text) != text || matches!(tag, EventTag::SyndicStart) {
            self.syndic_wait.get_or_insert(SYNDIC_WAIT);
        }
        match tag {
            EventTag::Job(jid, tag) => self.job_event(jid, tag, event)?,
            EventTag::MinionStart(minion) => {
                if self.restarts.len() >= MAX_MINIONS {
                    self.restarts.clear();
                }
                self.restarts.insert(MinionId::lossy(minion), now);
            }
            EventTag::ResourceRefresh => self.resources.want_list(),
            EventTag::Key if event.get("act") == "delete" && event.get("result") == true => {
                self.out.retired.extend(event.get("id").as_str().map(MinionId::lossy));
            }
            EventTag::Key | EventTag::SyndicStart => {}
        }
        if let Some(draft) = self.out.drafts.first() {
            for parent in self.linker.orchestrations.shown_alive_by(&draft.jid, now) {
                self.out.started(parent, master(), Evidence::Progress);
            }
        }
        self.out.reports.extend(self.out.drafts.drain(..).map(|draft| self.redactor.redact(draft)));
        Ok(())
    }

    fn job_event(&mut self, salt_jid: &str, tag: JobTag, event: BusEvent) -> Result<()> {
        let jid = self.jids.ours(salt_jid);
        let fun = event.fun();
        let now = event.received_at;
        if matches!(tag, JobTag::New) {
            self.resources.read_stamp(event.get("_stamp"));
        }
        match tag {
            JobTag::New if fun == PROBE => self.probe(salt_jid, &event),
            JobTag::Return(minion) if fun == PROBE => self.probe_answer(MinionId::lossy(minion), &event),
            JobTag::MasterNew | JobTag::MasterReturn if own_calls::is_our_look_up(&event) => {}
            JobTag::MasterReturn if fun == RUNNER_PROBE => self.runner_probe_answer(&event),
            JobTag::MasterReturn if fun == LIST_RESOURCES => self.resources.read_list(event.get("return")),
            JobTag::MasterNew if is_only_evidence(fun) => {}
            JobTag::New => self.new_job(jid, &event)?,
            JobTag::Start(minion) => {
                self.sign_of_life(jid, Change::Started(MinionId::lossy(minion), Evidence::StartEvent), now)
            }
            JobTag::Progress(minion, index) => {
                self.sign_of_life(jid, Change::Progressed(MinionId::lossy(minion), progress(&event, index)), now)
            }
            JobTag::Return(minion) => self.returned(salt_jid, MinionId::lossy(minion), event)?,
            JobTag::Plugin(minion) => self.plugin_event(jid, minion, &event)?,
            JobTag::MasterNew => self.new_master_job(jid, &event),
            JobTag::Stage => {
                let orchestration = self.linker.orchestrations.begin_stage(&jid, &event.data, now);
                self.out.started(orchestration.unwrap_or(jid), master(), Evidence::Progress);
            }
            JobTag::MasterProgress => self.out.started(jid, master(), Evidence::Progress),
            JobTag::MasterReturn => {
                self.link_children(jid, &event);
                self.returned(salt_jid, master(), event)?;
            }
            JobTag::Batch(phase) => self.batch(jid, phase, event),
            JobTag::SyndicMinions => {
                let listed = Announcement { minions: minions(event.get("minions")), ..Announcement::default() };
                self.out.add(jid, Change::Announced(listed));
            }
        }
        Ok(())
    }

    /// A start or progress never creates a job: salt-call sends progress under a jid that nothing else uses.
    fn sign_of_life(&mut self, jid: Jid, change: Change<Box<Outcome>>, now: Time) {
        let report = Report::for_known_job(jid, change);
        push_bounded(&mut self.early, (now, report.clone()), MAX_EARLY);
        self.out.drafts.push(report);
    }

    fn new_master_job(&mut self, jid: Jid, event: &BusEvent) {
        let call = event.call("fun_args");
        let recovered_from = event.recovered_from;
        let announcement = Announcement { call, minions: vec![master()], recovered_from, ..Announcement::default() };
        self.announce(jid.clone(), announcement, event.received_at);
        if recovered_from.is_none() {
            // The process that runs the function fires this event just before it does.
            self.out.started(jid, master(), Evidence::StartEvent);
        }
    }

    fn new_job(&mut self, jid: Jid, event: &BusEvent) -> Result<()> {
        let listed = event.data.get("minions").context("it has no `minions`")?;
        let is_trimmed = listed == TRIMMED;
        self.out.trimmed.extend(is_trimmed.then(|| jid.clone()));
        let announcement = Announcement {
            call: event.call("arg"),
            minions: minions(listed),
            missing: minions(event.get("missing")),
            guessed: is_guessed(event),
            queued: kwarg_is_true(event.list("arg"), "queue"),
            // Without the list, minions are added as they answer, and only the job cache can say when all have.
            open: is_trimmed,
            gather: self.syndic_wait.filter(|wait| !wait.is_zero()),
            recovered_from: event.recovered_from,
            ..Announcement::default()
        };
        let managed = self.resources_among(&announcement);
        self.announce(jid.clone(), announcement, event.received_at);
        self.out.managed(jid.clone(), managed);
        let early =
            self.early.iter().filter(|(at, report)| report.jid == jid && event.received_at.since(*at) <= EARLY_BY);
        self.out.drafts.extend(early.map(|(_, report)| report.clone()));
        Ok(())
    }

    fn resources_among(&mut self, announcement: &Announcement) -> Vec<MinionId> {
        if announcement.call.tgt_type.as_deref() == Some("compound") {
            self.resources.read_target(&announcement.call.tgt, &announcement.minions);
        }
        self.resources.among(&announcement.minions)
    }

    fn announce(&mut self, jid: Jid, mut announcement: Announcement, now: Time) {
        let mut links = self.linker.announced(&jid, &announcement, now);
        // The job's own link goes in its announcement, so that the `published` event has the parent.
        let own = links.pop_if(|(child, _)| *child == jid);
        announcement.parent = own.map(|(_, jid)| Parent { jid, inferred: true });
        self.out.drafts.push(Report::new(jid, Change::Announced(announcement)));
        self.out.infer(links);
    }

    fn jid_argument(&self, event: &BusEvent, arg_key: &str) -> Option<Jid> {
        argument(event.list(arg_key), 0, "jid").map(|jid| self.jids.ours(&plain(&jid)))
    }

    fn returned(&mut self, jid: &str, minion: MinionId, mut event: BusEvent) -> Result<()> {
        let has_result = ["return", "retcode", "success"].iter().any(|&key| event.data.contains_key(key));
        ensure!(has_result, "it has no `return`");
        let call = event.call("fun_args");
        // These stand for "no jid", so each such return is a job of its own.
        let is_placeholder = matches!(jid, "req" | "nocache");
        let jid = self.jids.ours(&if is_placeholder { invented_jid(jid, &minion, &event) } else { jid.into() });
        // A return has a target only if no master asked for it: it comes from a schedule, or from salt-call.
        let is_unasked = event.data.contains_key("schedule") || (event.data.contains_key("tgt") && call.user.is_none());
        let if_unknown = if is_placeholder || is_unasked {
            IfUnknown::MinionInitiated(call)
        } else {
            IfUnknown::AwaitAnnouncement(call)
        };

        self.kills(&minion, &event);
        self.note_soft_kill(&minion, &event);
        let (mut outcome, is_trimmed) = returns::outcome(&mut event, &self.jids);
        let unnoticed = self.linker.orchestrations.end(&jid, &outcome.steps);
        let unnoticed = unnoticed.or_else(|| self.soft_killed(&jid, &minion, &outcome));
        outcome.error = outcome.error.or(unnoticed);
        self.linker.pings.answered(&jid, &minion, event.received_at);
        self.linker.orchestrations.child_returned(&jid, &minion, &outcome);
        if let Some(found) = outcome.value.as_str().and_then(|text| REFUSED_BY_RESOURCE.captures(text)) {
            self.resources.add(&found[1], minion.clone());
            self.out.managed(jid.clone(), vec![minion.clone()]);
        }
        if let Some(Blocked::By(blocker)) = &outcome.blocked
            && !outcome.recovered
        {
            self.out.started(blocker.clone(), minion.clone(), Evidence::Reported);
        }
        self.out.trimmed.extend(is_trimmed.then(|| jid.clone()));
        let report = Report::for_known_job(jid, Change::Returned(minion, outcome.into()));
        self.out.drafts.push(Report { if_unknown, ..report });
        Ok(())
    }

    /// An orchestration's steps name the jobs that they ran, which is the only sure link to it.
    fn link_children(&mut self, jid: Jid, event: &BusEvent) {
        let by_master = event.get("return")["data"].as_object().into_iter().flat_map(Map::values);
        let steps = by_master.filter_map(Value::as_object).flat_map(Map::values);
        for child in steps.filter_map(|step| step["__jid__"].as_str()) {
            self.out.add(self.jids.ours(child), Change::Linked(Parent { jid: jid.clone(), inferred: false }));
        }
    }
}

/// Sent when state number `index` has ended.
fn progress(event: &BusEvent, index: u64) -> Progress {
    let state = &event.get("data")["ret"];
    let total = event.get("data")["len"].as_u64();
    let step = state.get("__id__").or_else(|| state.get("name")).map(plain);
    Progress { step, done: Some(index.saturating_add(1)), total, step_ended: true }
}

/// Made from the master's stamp, so that an event that is received twice gets the same jid.
fn invented_jid(placeholder: &str, minion: &MinionId, event: &BusEvent) -> String {
    let stamp = event.get("_stamp").as_str().map_or_else(|| event.received_at.to_string(), Into::into);
    let digits: String = stamp.trim_end_matches("+00:00").chars().filter(char::is_ascii_digit).collect();
    format!("{placeholder}-{digits}-{minion}")
}
