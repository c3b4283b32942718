//! From events of the bus to reports.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::event::{BusEvent, Undecodable, call, is_true, kwarg, list, minions, plain};
use super::returns;
use crate::job::{
    Announcement, Change, Evidence, IfUnknown, Jid, JobStatus, MAX_MINIONS, MinionId, Parent, Progress, Report, Stop,
    Time, text,
};

/// The minion of a runner or wheel job.
const MASTER: &str = "master";

const PROBE: &str = "saltutil.find_job";

const KILLERS: &[&str] = &[
    "saltutil.kill_job",
    "saltutil.term_job",
    "saltutil.signal_job",
    "saltutil.kill_all_jobs",
    "saltutil.term_all_jobs",
];

/// For these the master knows who matches. For the rest it goes by cached grains and pillar, or lists everyone.
const EXACT_TARGETS: &[&str] = &["glob", "list", "pcre"];

/// Only signals that end a job: `signal_job` can send others.
static SIGNALLED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^Signal (2|9|15) sent to job (.+) at pid \d+$").expect("a valid regex"));

/// The tags that say something about a job. A minion's name may hold slashes.
enum Tag<'a> {
    New { jid: &'a str },
    Start { jid: &'a str, minion: &'a str },
    Progress { jid: &'a str, minion: &'a str, index: u64 },
    Return { jid: &'a str, minion: &'a str },
    MasterNew { jid: &'a str },
    MasterStep { jid: &'a str },
    MasterReturn { jid: &'a str },
    Batch { jid: &'a str, phase: &'a str },
    MinionStart { minion: &'a str },
}

impl<'a> Tag<'a> {
    fn parse(tag: &'a str) -> Option<Self> {
        let mut parts = tag.strip_prefix("salt/")?.splitn(4, '/');
        Some(match (parts.next()?, parts.next()?, parts.next()?, parts.next()) {
            ("job", jid, "new", None) => Self::New { jid },
            ("job", jid, "start", Some(minion)) => Self::Start { jid, minion },
            ("job", jid, "ret", Some(minion)) => Self::Return { jid, minion },
            ("job", jid, "prog", Some(rest)) => {
                let (minion, index) = rest.rsplit_once('/')?;
                Self::Progress { jid, minion, index: index.parse().ok()? }
            }
            ("run" | "wheel", jid, "new", None) => Self::MasterNew { jid },
            ("run", jid, "args" | "progress" | "print", None) => Self::MasterStep { jid },
            ("run" | "wheel", jid, "ret", None) => Self::MasterReturn { jid },
            ("batch", jid, phase @ ("new" | "complete" | "halted"), None) => Self::Batch { jid, phase },
            ("minion", minion, "start", None) => Self::MinionStart { minion },
            _ => return None,
        })
    }
}

/// Whether an event is worth keeping and decoding at all.
pub fn is_of_interest(tag: &str) -> bool {
    Tag::parse(tag).is_some()
}

/// The jid and minion whose earlier progress this event overtakes, and whether it is itself only progress.
pub fn overtakes(tag: &str) -> Option<((&str, &str), bool)> {
    match Tag::parse(tag)? {
        Tag::Progress { jid, minion, .. } => Some(((jid, minion), true)),
        Tag::Return { jid, minion } => Some(((jid, minion), false)),
        _ => None,
    }
}

#[derive(Default)]
pub struct Translator {
    /// When each minion last started. This only words a reason, so it need not outlive the process.
    restarts: HashMap<MinionId, Time>,
}

impl Translator {
    pub fn translate(&mut self, mut event: BusEvent, now: Time) -> Result<Vec<Report>, Undecodable> {
        let tag = std::mem::take(&mut event.tag);
        let Some(tag) = Tag::parse(&tag) else { return Ok(Vec::new()) };
        let master = || MinionId::lossy(MASTER);
        Ok(match tag {
            Tag::New { jid } if is_probe(&event) => probe(jid, &event),
            Tag::New { jid } => vec![Report::new(Jid::lossy(jid), Change::Announced(announcement(&event)?))],
            Tag::Start { jid, minion } => {
                // It names the function but not the arguments, so it is a poor stand-in for an announcement.
                vec![Report::hearsay(Jid::lossy(jid), Change::Started(MinionId::lossy(minion), Evidence::StartEvent))]
            }
            Tag::Progress { jid, minion, index } => {
                // salt-call sends progress under a jid that nothing else ever uses.
                vec![Report::hearsay(
                    Jid::lossy(jid),
                    Change::Progressed(MinionId::lossy(minion), progress(&event, index)),
                )]
            }
            Tag::Return { minion, .. } if is_probe(&event) => self.probe_answer(MinionId::lossy(minion), &event),
            Tag::Return { jid, minion } => returned(jid, MinionId::lossy(minion), event, now)?,
            Tag::MasterNew { jid } => {
                let call = call(&event.data, "fun_args");
                let announcement = Announcement { call, minions: vec![master()], ..Announcement::default() };
                // The process that runs the function fires this, just before it does.
                let changes = [Change::Announced(announcement), Change::Started(master(), Evidence::StartEvent)];
                changes.map(|change| Report::new(Jid::lossy(jid), change)).into()
            }
            Tag::MasterStep { jid } => {
                vec![Report::hearsay(Jid::lossy(jid), Change::Started(master(), Evidence::Progress))]
            }
            Tag::MasterReturn { jid } => [children(jid, &event), returned(jid, master(), event, now)?].concat(),
            Tag::Batch { jid, phase } => batch(&Jid::lossy(jid), phase, &event),
            Tag::MinionStart { minion } => {
                if self.restarts.len() >= MAX_MINIONS {
                    self.restarts.clear();
                }
                self.restarts.insert(MinionId::lossy(minion), now);
                Vec::new()
            }
        })
    }

    fn probe_answer(&self, minion: MinionId, event: &BusEvent) -> Vec<Report> {
        let change = match event.get("return").as_object() {
            Some(running) if running.is_empty() => {
                Change::Denied { restarted_at: self.restarts.get(&minion).copied(), minion }
            }
            Some(_) => Change::Started(minion, Evidence::Probe),
            // An error says nothing either way.
            None => return Vec::new(),
        };
        Vec::from_iter(probed_jid(event, "fun_args").map(|jid| Report::hearsay(jid, change)))
    }
}

fn is_probe(event: &BusEvent) -> bool {
    event.get("fun") == PROBE
}

fn probed_jid(event: &BusEvent, arg_key: &str) -> Option<Jid> {
    let args = list(event.data.get(arg_key));
    kwarg(args, "jid").or(args.first()).map(|jid| Jid::lossy(&plain(jid)))
}

/// A probe is evidence about another job, and never a job itself.
fn probe(probe: &str, event: &BusEvent) -> Vec<Report> {
    let Some(jid) = probed_jid(event, "arg") else { return Vec::new() };
    vec![Report::hearsay(jid, Change::Probed { probe: Jid::lossy(probe), minions: minions(event.get("minions")) })]
}

fn announcement(event: &BusEvent) -> Result<Announcement, Undecodable> {
    let listed = event.data.get("minions").ok_or(Undecodable::Lacks("minions"))?;
    Ok(Announcement {
        call: call(&event.data, "arg"),
        minions: minions(listed),
        missing: minions(event.get("missing")),
        guessed: event.get("tgt_type").as_str().is_some_and(|kind| !EXACT_TARGETS.contains(&kind)),
        queued: is_true(kwarg(list(event.data.get("arg")), "queue")),
        // The master trimmed the list: minions are learnt as they answer, and nobody knows when all have.
        open: listed.is_string(),
        ..Announcement::default()
    })
}

/// Sent when state number `index` has ended.
fn progress(event: &BusEvent, index: u64) -> Progress {
    let (state, total) = (&event.get("data")["ret"], event.get("data")["len"].as_u64());
    let step = state.get("__id__").or_else(|| state.get("name")).map(|name| text::one_line(&plain(name)));
    Progress { step, done: Some(index.saturating_add(1)), total }
}

fn returned(jid: &str, minion: MinionId, mut event: BusEvent, now: Time) -> Result<Vec<Report>, Undecodable> {
    if !["return", "retcode", "success"].iter().any(|&key| event.data.contains_key(key)) {
        return Err(Undecodable::Lacks("return"));
    }
    let call = call(&event.data, "fun_args");
    // These stand for "no jid", so each such return is a job of its own.
    let is_placeholder = matches!(jid, "req" | "nocache");
    let jid = if is_placeholder { own_jid(jid, &minion, &event, now) } else { Jid::lossy(jid) };
    // A minion names a target only when it is answering nobody: a schedule, or salt-call.
    let is_unasked = event.data.contains_key("schedule") || (event.data.contains_key("tgt") && call.user.is_none());

    let mut reports = kills(&minion, &event);
    let outcome = returns::outcome(&mut event);
    let blocker = outcome.blocked_by.clone();
    reports.extend(blocker.map(|jid| Report::hearsay(jid, Change::Started(minion.clone(), Evidence::Reported))));
    let if_unknown = if is_placeholder || is_unasked {
        IfUnknown::MinionInitiated(call)
    } else {
        IfUnknown::AwaitAnnouncement(call)
    };
    reports.push(Report { jid, change: Change::Returned(minion, outcome.into()), if_unknown });
    Ok(reports)
}

/// Made from the master's stamp, so that the same event heard twice gets the same jid.
fn own_jid(placeholder: &str, minion: &MinionId, event: &BusEvent, now: Time) -> Jid {
    let stamp = event.get("_stamp").as_str().map_or_else(|| now.to_string(), Into::into);
    let digits: String = stamp.trim_end_matches("+00:00").chars().filter(char::is_ascii_digit).collect();
    Jid::lossy(&format!("{placeholder}-{digits}-{minion}"))
}

/// An orchestration's steps name the jobs that they ran, which is the only sure link to it.
fn children(jid: &str, event: &BusEvent) -> Vec<Report> {
    let by_master = event.get("return")["data"].as_object().into_iter().flat_map(Map::values);
    let steps = by_master.filter_map(Value::as_object).flat_map(Map::values);
    let link = || Change::Linked(Parent { jid: Jid::lossy(jid), inferred: false });
    steps.filter_map(|step| step["__jid__"].as_str()).map(|child| Report::hearsay(Jid::lossy(child), link())).collect()
}

/// A killed job sends no return. The only trace is the killer's.
fn kills(minion: &MinionId, event: &BusEvent) -> Vec<Report> {
    let Some(fun) = event.get("fun").as_str().filter(|fun| KILLERS.contains(fun)) else { return Vec::new() };
    let by = event.get("user").as_str().map_or_else(String::new, |user| format!(" by {user}"));
    let signals = list(event.data.get("return")).iter().filter_map(|line| SIGNALLED.captures(line.as_str()?));
    signals
        .map(|found| {
            let reason = format!("stopped{by} with {fun} (signal {})", &found[1]);
            Report::hearsay(
                Jid::lossy(&found[2]),
                Change::Stopped { minion: minion.clone(), stop: Stop::Killed, reason },
            )
        })
        .collect()
}

/// Salt 3008 runs all waves of a batch under one jid, which stays open until the batch says that it is over.
fn batch(jid: &Jid, phase: &str, event: &BusEvent) -> Vec<Report> {
    let state = event.get("state");
    let mut fields: Map<_, _> =
        event.data.iter().filter(|(key, _)| *key != "state").map(|(k, v)| (k.clone(), v.clone())).collect();
    fields.insert("arg".into(), state.get("arg").cloned().unwrap_or(Value::Null));
    // A batch that the master drives lists its minions only as they are asked, or abandoned.
    let later = minions(state.get("all_minions").unwrap_or(event.get("abandoned_pending")));
    let announced =
        Change::Announced(Announcement { call: call(&fields, "arg"), later, open: true, ..Announcement::default() });
    match phase {
        "new" => vec![Report::new(jid.clone(), announced)],
        _ => {
            let closed = Change::Closed { verdict: (phase == "halted").then_some(JobStatus::Failed) };
            [announced, closed].map(|change| Report::hearsay(jid.clone(), change)).into()
        }
    }
}
