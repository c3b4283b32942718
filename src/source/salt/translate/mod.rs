//! From events of the bus to reports.

mod batches;
mod kills;
mod probes;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::{Map, Value};

use super::bus::event::{BusEvent, TRIMMED, Undecodable, argument, call, is_true, kwarg, list, minions, plain};
use super::family::{Family, Link};
use super::jids::Jids;
use super::own_calls::{LIST_RESOURCES, PROBE, RUNNER_PROBE, is_only_evidence};
use super::resources::Resources;
use super::tag::{EventTag, without_syndics};
use super::{own_calls, returns};
use crate::job::{
    Announcement, Blocked, Change, Draft, Evidence, IfUnknown, Jid, MAX_MINIONS, MinionId, Outcome, Parent, Progress,
    Report, Time,
};
use crate::redact::Redactor;

/// The minion of a runner or wheel job.
const MASTER: &str = "master";

/// For these the master knows who matches. For the rest it goes by cached grains and pillar, or lists everyone.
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
    /// Jobs of which the master cut something from an event. Its job cache has that whole.
    pub trimmed: Vec<Jid>,
}

impl Translation {
    fn for_known_job(&mut self, jid: Jid, change: Change<Box<Outcome>>) {
        self.drafts.push(Report::for_known_job(jid, change));
    }

    fn infer(&mut self, links: impl IntoIterator<Item = Link>) {
        for (child, jid) in links {
            self.for_known_job(child, Change::Linked(Parent { jid, inferred: true }));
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

impl Translator {
    pub fn new(jids: Jids, redactor: Redactor, resources: Resources, syndic_wait: Option<Duration>) -> Self {
        Self { jids, redactor, resources, syndic_wait, ..Self::default() }
    }

    pub fn translate(&mut self, mut event: BusEvent, now: Time, out: &mut Translation) -> Result<(), Undecodable> {
        let text = std::mem::take(&mut event.tag);
        let Some(tag) = EventTag::parse(&text) else { return Ok(()) };
        if without_syndics(&text) != text || matches!(tag, EventTag::SyndicStart) {
            self.syndic_wait.get_or_insert(SYNDIC_WAIT);
        }
        match tag {
            EventTag::New { jid } if event.get("fun") == PROBE => self.probe(jid, &event, out),
            EventTag::Return { minion, .. } if event.get("fun") == PROBE => {
                self.probe_answer(MinionId::lossy(minion), &event, out)
            }
            EventTag::MasterNew { .. } | EventTag::MasterReturn { .. } if own_calls::is_our_look_up(&event) => {}
            EventTag::MasterReturn { .. } if event.get("fun") == RUNNER_PROBE => self.runner_probe_answer(&event, out),
            EventTag::MasterReturn { .. } if event.get("fun") == LIST_RESOURCES => {
                self.resources.read_list(event.get("return"))
            }
            EventTag::MasterNew { .. } if event.get("fun").as_str().is_some_and(is_only_evidence) => {}
            EventTag::ResourceRefresh => self.resources.want_list(),
            EventTag::New { jid } => self.new_job(self.jids.ours(jid), &event, now, out)?,
            EventTag::Start { jid, minion } => {
                self.sign_of_life(jid, Change::Started(MinionId::lossy(minion), Evidence::StartEvent), now, out)
            }
            EventTag::Progress { jid, minion, index } => {
                self.sign_of_life(jid, Change::Progressed(MinionId::lossy(minion), progress(&event, index)), now, out);
            }
            EventTag::Return { jid, minion } => self.returned(jid, MinionId::lossy(minion), event, now, out)?,
            EventTag::MasterNew { jid } => {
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
                    out.for_known_job(self.jids.ours(jid), Change::Started(master(), Evidence::StartEvent));
                }
            }
            EventTag::Stage { jid } => {
                let jid = self.jids.ours(jid);
                let orchestration = self.family.stage(&jid, &event.data, now).unwrap_or(jid);
                out.for_known_job(orchestration, Change::Started(master(), Evidence::Progress));
            }
            EventTag::MasterProgress { jid } => {
                out.for_known_job(self.jids.ours(jid), Change::Started(master(), Evidence::Progress))
            }
            EventTag::MasterReturn { jid } => {
                self.link_children(self.jids.ours(jid), &event, out);
                self.returned(jid, master(), event, now, out)?;
            }
            EventTag::Batch { jid, phase } => self.batch(self.jids.ours(jid), phase, event, out),
            EventTag::MinionStart { minion } => {
                if self.restarts.len() >= MAX_MINIONS {
                    self.restarts.clear();
                }
                self.restarts.insert(MinionId::lossy(minion), now);
            }
            EventTag::Listed { jid } => {
                let listed = Announcement { minions: minions(event.get("minions")), ..Announcement::default() };
                out.for_known_job(self.jids.ours(jid), Change::Announced(listed));
            }
            EventTag::SyndicStart => {}
        }
        let subject = out.drafts.first().map(|report| report.jid.clone());
        for parent in subject.map(|jid| self.family.vouched_for_by(&jid, now)).unwrap_or_default() {
            out.for_known_job(parent, Change::Started(master(), Evidence::Progress));
        }
        out.reports.extend(out.drafts.drain(..).map(|draft| self.redactor.seal(draft)));
        Ok(())
    }

    /// These make no job: salt-call sends progress under a jid that nothing else ever uses.
    fn sign_of_life(&mut self, jid: &str, change: Change<Box<Outcome>>, now: Time, out: &mut Translation) {
        let report = Report::for_known_job(self.jids.ours(jid), change);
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
            out.for_known_job(jid.clone(), Change::Managed(managed));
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

    fn jid_argument(&self, event: &BusEvent, arg_key: &str) -> Option<Jid> {
        argument(list(event.data.get(arg_key)), 0, "jid").map(|jid| self.jids.ours(&plain(&jid)))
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
        self.note_soft_kill(&minion, &event);
        let (mut outcome, cuts) = returns::outcome(&mut event, &self.jids);
        let unnoticed = self.family.ended(&jid, &outcome.steps).or_else(|| self.soft_killed(&jid, &minion, &outcome));
        outcome.error = outcome.error.or(unnoticed);
        self.family.returned(&jid, &minion, &outcome, now);
        if let Some(found) = outcome.value.as_str().and_then(|text| REFUSED_BY_RESOURCE.captures(text)) {
            self.resources.add(&found[1], minion.clone());
            out.for_known_job(jid.clone(), Change::Managed(vec![minion.clone()]));
        }
        if let (Some(Blocked::By(blocker)), false) = (&outcome.blocked, outcome.recovered) {
            out.for_known_job(blocker.clone(), Change::Started(minion.clone(), Evidence::Reported));
        }
        out.trimmed.extend(cuts.contains(&returns::Cut::ByMaster).then(|| jid.clone()));
        out.drafts.push(Report { if_unknown, ..Report::for_known_job(jid, Change::Returned(minion, outcome.into())) });
        Ok(())
    }

    /// An orchestration's steps name the jobs that they ran, which is the only sure link to it.
    fn link_children(&self, jid: Jid, event: &BusEvent, out: &mut Translation) {
        let by_master = event.get("return")["data"].as_object().into_iter().flat_map(Map::values);
        let steps = by_master.filter_map(Value::as_object).flat_map(Map::values);
        for child in steps.filter_map(|step| step["__jid__"].as_str()) {
            out.for_known_job(self.jids.ours(child), Change::Linked(Parent { jid: jid.clone(), inferred: false }));
        }
    }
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
