//! One event, in words for a person who was just woken up.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Url;
use serde::Deserialize;

use super::chat::{Chat, Message, Row, Urgency};
use crate::job::{
    Condition, Counts, EventType, Jid, JobStatus, MinionId, MinionStatus, Source, Time, split_reason, text,
    without_own_name,
};
use crate::query::{View, VisibleJob};
use crate::store::{Cursor, MinionFilter, Result, StoredEvent};

const MAX_CAUSES: usize = 5;
/// How many minions a cause names, and how many it keeps for a summary that has room for more.
pub const MAX_NAMES: usize = 3;
const KEPT_NAMES: usize = 40;
/// A phone cuts a title short, and the target comes after these.
const MAX_ARGUMENT_BYTES: usize = 60;

/// A source, or one minion of it.
pub type Subject = (Source, Option<MinionId>);

/// What the words depend on, beside the events.
#[derive(Clone)]
pub struct Wording {
    pub chat: Chat,
    pub public_url: Option<Url>,
}

pub struct Notice {
    pub cursor: Cursor,
    pub time: Time,
    pub message: Message,
    /// What happened, in a few fixed words, such as "Job failed".
    pub headline: String,
    /// What a summary says of it and of others like it: the function, or the source. Quoted.
    pub topic: String,
    pub cause: Option<Cause>,
    /// Set if the event says how this now stands, so that the next one about it replaces it.
    pub subject: Option<Subject>,
}

/// Why some minions did not succeed, or why a source is down.
#[derive(Clone)]
pub struct Cause {
    /// The same for reasons that differ only in a time, a process id or the minion's own name.
    pub key: String,
    pub reason: String,
    /// The first few.
    pub minions: Vec<MinionId>,
    pub count: usize,
}

/// The fields of any event that a message uses.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    time: Time,
    minion: Option<MinionId>,
    reason: Option<String>,
    counts: Counts,
    dry_run: bool,
    revised: bool,
    previous_status: Option<JobStatus>,
    unsuccessful: Vec<MinionId>,
    condition: Option<Condition>,
    previous: Option<Condition>,
    forgotten: bool,
    last_jid: Option<Jid>,
    usual_seconds: f64,
    awaited: usize,
    held_up_by: Vec<MinionId>,
    by: Option<String>,
    step: Option<String>,
}

impl Wording {
    pub fn url(&self, path: &str) -> Option<String> {
        self.public_url.as_ref().map(|url| format!("{}{path}", url.as_str().trim_end_matches('/')))
    }

    /// Such as "web1, web2, web3 and 40 more".
    pub fn names(&self, minions: &[MinionId], count: usize) -> String {
        let named = self.first_names(minions, MAX_NAMES);
        match count.saturating_sub(minions.len().min(MAX_NAMES)) {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    }

    pub fn first_names(&self, minions: &[MinionId], count: usize) -> String {
        let quote = |id: &MinionId| self.chat.quote(&text::cut_name(id.as_str(), 80));
        minions.iter().take(count).map(quote).collect::<Vec<_>>().join(", ")
    }

    pub fn gap(&self) -> Message {
        let line =
            "Retention removed events before they could be sent here. Jobs may have failed since the last message.";
        let title = "Notifications were lost".into();
        Message { title, lines: vec![line.into()], link: self.url("/"), urgency: Urgency::Bad, ..Message::default() }
    }
}

pub fn utc(time: Time) -> String {
    time.timestamp().strftime("%F %T UTC").to_string()
}

impl Notice {
    pub fn of_event(view: &View, event: &StoredEvent, json: &str, wording: &Wording) -> Result<Self> {
        // An event that cannot be read must not hold the target up. Its type and its job still make a message.
        let fields: Fields = serde_json::from_str(json).unwrap_or_default();
        let (headline, urgency) = headline(event, &fields);
        let quote = |text: &str| wording.chat.quote(text);
        let job = event.job.as_ref().map(|job| view.job(&job.jid)).transpose()?.flatten();

        let topic = quote(&event.job.as_ref().map_or_else(|| event.source.to_string(), |job| job.fun.to_string()));
        let subject = match (&job, &fields.minion) {
            (Some(job), minion) => {
                let call = job.call()?;
                let arguments = text::typed_arguments(&call.arg);
                let command = quote(&format!("{} {}", call.fun, text::cut(&arguments, MAX_ARGUMENT_BYTES)));
                let target = minion.as_ref().map_or_else(|| text::short_target(&call.tgt), MinionId::to_string);
                if target.is_empty() { command } else { format!("{command} on {}", quote(&target)) }
            }
            (None, Some(minion)) => quote(minion.as_str()),
            (None, None) => topic.clone(),
        };
        let title = format!("{headline}: {subject}");
        let link = wording.url(&page(event, &fields));
        let mut message =
            Message { title, lines: details(event, &fields, wording), link, urgency, ..Message::default() };

        let mut cause = Cause::of_event(&fields);
        if event.kind == EventType::Finished {
            cause = add_causes(&mut message, event, &fields, job.as_ref(), wording)?.or(cause);
        }
        message.lines.push(origin(event, &fields, wording));
        let subject = event.job.is_none().then(|| (event.source.clone(), fields.minion));
        Ok(Self { cursor: event.cursor, time: fields.time, message, headline, topic, cause, subject })
    }
}

impl Cause {
    fn of_event(fields: &Fields) -> Option<Self> {
        let reason = fields.reason.clone().unwrap_or_default();
        match &fields.minion {
            Some(minion) => Some(Self::of_minion(minion, &reason)),
            None if reason.is_empty() => None,
            None => Some(Self { key: reason.clone(), reason, minions: Vec::new(), count: 0 }),
        }
    }

    fn of_minion(minion: &MinionId, reason: &str) -> Self {
        Self { key: split_reason(reason, minion).0, reason: reason.into(), minions: vec![minion.clone()], count: 1 }
    }

    /// Adds another with the same key.
    pub fn add(&mut self, other: Self) {
        if let [only] = &self.minions[..]
            && other.minions != self.minions
        {
            self.reason = without_own_name(&self.reason, only).into();
        }
        self.count += other.count;
        for minion in other.minions {
            if self.minions.len() < KEPT_NAMES && !self.minions.contains(&minion) {
                self.minions.push(minion);
            }
        }
    }
}

fn headline(event: &StoredEvent, fields: &Fields) -> (String, Urgency) {
    let status = event.status.as_deref().unwrap_or("");
    let in_words = match status {
        "timed-out" => "timed out",
        "no-targets" => "had no targets",
        "superseded" => "was superseded",
        "blocked" => "was blocked",
        "killed" => "was killed",
        "skipped" => "was skipped",
        other => other,
    };
    let by_status = if status == "succeeded" { Urgency::Good } else { Urgency::Bad };
    let plain = |words: &str, urgency| (words.to_owned(), urgency);
    match event.kind {
        // Each late return revises the counts, and none of them should wake anyone again.
        EventType::Finished if has_same_verdict(event, fields) => {
            (format!("Update: {} {in_words}", if fields.dry_run { "dry run" } else { "job" }), Urgency::Neutral)
        }
        EventType::Finished if fields.revised => {
            (format!("Correction: {} {in_words}", if fields.dry_run { "dry run" } else { "job" }), by_status)
        }
        EventType::Finished => (format!("{} {in_words}", if fields.dry_run { "Dry run" } else { "Job" }), by_status),
        EventType::MinionReturned | EventType::MinionStopped => (format!("Minion {in_words}"), by_status),
        EventType::MinionCondition => match fields.condition {
            _ if fields.forgotten => plain("Minion was forgotten", Urgency::Neutral),
            Some(Condition::Ok) => plain("Minion is ok", Urgency::Good),
            Some(Condition::Failing) => plain("Minion is failing", Urgency::Bad),
            Some(Condition::Silent) => plain("Minion is silent", Urgency::Bad),
            Some(Condition::Drifted) => plain("Minion has drifted", Urgency::Neutral),
            Some(Condition::Unknown) | None => plain("Minion's condition is unknown", Urgency::Neutral),
        },
        EventType::TimedOut => plain("Minion timed out", Urgency::Bad),
        EventType::Slow => plain("Job is slow", Urgency::Bad),
        EventType::SourceDown => plain("Source is not heard", Urgency::Bad),
        EventType::SourceUp => plain("Source is heard again", Urgency::Good),
        EventType::Published => plain("Job was published", Urgency::Neutral),
        EventType::MinionStarted => plain("Minion started", Urgency::Neutral),
        EventType::MinionProgress => plain("Minion made progress", Urgency::Neutral),
        EventType::KillSent => plain("Kill was sent", Urgency::Neutral),
        EventType::Closed => plain("Job takes no more minions", Urgency::Neutral),
        EventType::Rerun => plain("Job was run again", Urgency::Neutral),
    }
}

fn has_same_verdict(event: &StoredEvent, fields: &Fields) -> bool {
    fields.previous_status.is_some_and(|previous| event.status.as_deref() == Some(previous.as_str()))
}

fn details(event: &StoredEvent, fields: &Fields, wording: &Wording) -> Vec<String> {
    let quote = |text: &str| wording.chat.quote(text);
    let mut lines = Vec::new();
    if event.kind == EventType::Finished {
        if has_same_verdict(event, fields) {
            lines.push("This corrects the counts of an earlier verdict, which stands.".into());
        } else if fields.revised {
            let earlier = fields.previous_status.map(|status| format!(" ({status})")).unwrap_or_default();
            lines.push(format!("This corrects an earlier verdict{earlier}."));
        }
        lines.push(fields.counts.summary(fields.dry_run));
    }
    if event.kind == EventType::Slow {
        let usual = Duration::try_from_secs_f64(fields.usual_seconds).unwrap_or_default();
        lines.push(format!("It usually takes {}.", text::duration(usual)));
        let has_names = !fields.held_up_by.is_empty();
        lines.extend(has_names.then(|| format!("It waits for {}.", wording.names(&fields.held_up_by, fields.awaited))));
    }
    lines.extend(fields.previous.map(|previous| format!("Its condition was: {previous}.")));
    lines.extend(fields.by.as_deref().map(|by| format!("By {}", quote(by))));
    lines.extend(fields.step.iter().chain(&fields.reason).map(|text| quote(text)));
    lines
}

/// Which job or source it is about, and when it happened: a message can come much later.
fn origin(event: &StoredEvent, fields: &Fields, wording: &Wording) -> String {
    let quote = |text: &str| wording.chat.quote(text);
    let job = event.job.as_deref();
    let jid = job.map(|job| &job.jid).or(fields.last_jid.as_ref()).map(|jid| format!("job {}", quote(jid.as_str())));
    let user = job.and_then(|job| job.user.as_deref()).map(|user| format!("user {}", quote(user)));
    let source = format!("source {}", quote(&event.source.to_string()));
    [Some(utc(fields.time)), jid, user, Some(source)].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn page(event: &StoredEvent, fields: &Fields) -> String {
    match (&event.job, &fields.minion) {
        (Some(job), _) => format!("/jobs/{}", job.jid.in_url()),
        (None, Some(minion)) => format!("/minions/{}", minion.in_url()),
        (None, None) => "/sources".into(),
    }
}

/// Gives the most common cause.
fn add_causes(
    message: &mut Message,
    event: &StoredEvent,
    fields: &Fields,
    job: Option<&VisibleJob>,
    wording: &Wording,
) -> Result<Option<Cause>> {
    let unsuccessful = fields.counts.total.saturating_sub(fields.counts.succeeded);
    // The store has the minions as they are now, which may not fit this verdict.
    let Some(job) = job.filter(|job| job.stored.end() == Some(event.cursor.seq)) else {
        if !fields.unsuccessful.is_empty() {
            message.lines.push(format!("Did not succeed: {}", wording.names(&fields.unsuccessful, unsuccessful)));
        }
        message.lines.extend(job.map(|_| "The job has changed since.".into()));
        return Ok(None);
    };
    let mut causes = BTreeMap::<(MinionStatus, String), Cause>::new();
    let minions = if unsuccessful == 0 { Vec::new() } else { job.minions(&MinionFilter::unsuccessful())? };
    for (id, minion) in minions {
        let cause = Cause::of_minion(&id, minion.reason.as_deref().unwrap_or(""));
        let key = (minion.status, cause.key.clone());
        match causes.get_mut(&key) {
            Some(same) => same.add(cause),
            None => drop(causes.insert(key, cause)),
        }
    }
    let mut causes: Vec<_> = causes.into_iter().map(|((status, _), cause)| (status, cause)).collect();
    // Minions are skipped because others failed, so however many they are, they explain nothing.
    causes.sort_by_key(|(status, cause)| (*status == MinionStatus::Skipped, Reverse(cause.count)));
    causes.truncate(MAX_CAUSES);
    message.total = (unsuccessful, "minion");
    for (status, Cause { reason, minions, count, .. }) in &causes {
        let reason = if reason.is_empty() { String::new() } else { format!(": {}", wording.chat.quote(reason)) };
        let text = format!("{count} {status}{reason} ({})", wording.names(minions, *count));
        message.rows.push(Row { text, count: *count });
    }
    Ok(causes.into_iter().next().map(|(_, cause)| cause))
}
