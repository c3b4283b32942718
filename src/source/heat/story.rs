//! From the events of a stack and of those nested in it, to reports. No I/O.
//!
//! Events name no operation. The root's own start opens one, and a resource's end belongs to the operation that saw
//! its start, even when another has begun since. A nested stack works for the operation of the resource that it is.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::wire::{CREATE, DELETE, Event, INIT, ROLLBACK, Resource, Stack, StackDetail, State, Status};
use crate::job::{
    Announcement, Call, Change, Draft, Jid, JobStatus, MAX_TIMEOUT, MinionId, Outcome, Parent, Report, Step,
    StepStatus, Time, text,
};

/// Heat's own, for a stack that sets none.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
/// How long after its timeout Heat still has to say so itself.
const GRACE: Duration = Duration::from_secs(30);
/// An operation that is first read later than this is marked as recovered.
const LIVE_WITHIN: Duration = Duration::from_secs(60);
const TIMED_OUT: &str = "Timed out";

/// One stack's new events, with what else was read to make sense of them.
pub struct Reading {
    pub stack: Stack,
    pub events: Vec<Event>,
    /// What came before these is lost, or was never read.
    pub is_after_gap: bool,
    pub detail: Option<StackDetail>,
    pub resources: Vec<Resource>,
}

/// What must be remembered of a root stack from one reading to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Story {
    /// The last is the current one. Earlier ones stay while a resource works for them.
    operations: Vec<Operation>,
    actions: Vec<Action>,
    /// By the id of a nested stack.
    nested: BTreeMap<String, Place>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Operation {
    jid: Jid,
    status: Status,
    began_at: Time,
    /// Of its latest own event.
    told_at: Time,
    timeout: Duration,
    /// We gave up on it, which Heat's verdict can take back.
    is_overdue: bool,
    /// How many actions each resource has ended.
    returns: BTreeMap<MinionId, usize>,
}

/// What a stack's resources are part of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    jid: Jid,
    /// Such as `members/`.
    prefix: String,
}

impl Place {
    fn minion(&self, resource: &str) -> MinionId {
        MinionId::lossy(&format!("{}{resource}", self.prefix))
    }
}

/// One action on one resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Action {
    jid: Jid,
    stack: String,
    resource: String,
    minion: MinionId,
    name: String,
    /// If the resource is a stack: its name while it is being created, and after that its id.
    physical: Option<String>,
    began_at: Time,
    ended_at: Option<Time>,
}

/// One job's reports from one reading.
#[derive(Default)]
struct Chapter {
    announcement: Option<Announcement>,
    listed: BTreeSet<MinionId>,
    changes: Vec<(Time, Change<Box<Outcome>>)>,
}

struct Teller<'a> {
    story: &'a mut Story,
    chapters: BTreeMap<Jid, Chapter>,
    now: Time,
}

impl Story {
    /// `readings` has the root first, and each nested stack after its owner.
    pub fn tell(&mut self, readings: Vec<Reading>, now: Time) -> Vec<Draft> {
        let mut teller = Teller { story: self, chapters: BTreeMap::new(), now };
        readings.into_iter().enumerate().for_each(|(index, reading)| teller.read(reading, index == 0));
        teller.give_up_if_overdue();
        let drafts = teller.drafts();

        let is_awaited = |action: &Action| {
            let operation = self.operations.iter().find(|operation| operation.jid == action.jid);
            action.ended_at.is_none() && operation.is_some_and(|one| now < action.began_at + one.timeout + 2 * GRACE)
        };
        // One that is long overdue is forgotten only with its operation, as it may yet end.
        let current = self.operations.last().map(|operation| operation.jid.clone());
        self.actions.retain(|action| {
            is_awaited(action) || (action.ended_at.is_none() && Some(&action.jid) == current.as_ref())
        });
        self.operations.retain(|one| {
            Some(&one.jid) == current.as_ref() || self.actions.iter().any(|action| action.jid == one.jid)
        });
        self.nested.retain(|_, place| self.operations.iter().any(|operation| operation.jid == place.jid));
        drafts
    }

    /// Whether this stack, or with None any of them, has an action that should end soon.
    pub fn awaits(&self, stack: Option<&str>, now: Time) -> bool {
        let longest = self.operations.iter().map(|operation| operation.timeout).max().unwrap_or_default();
        let mut actions = self.actions.iter().filter(|action| stack.is_none_or(|id| id == action.stack));
        actions.any(|action| now < action.began_at + longest + 2 * GRACE)
            || (stack.is_none() && self.operations.last().is_some_and(|one| one.is_open() && !one.is_overdue))
    }

    /// The root's, by its events.
    pub fn status(&self) -> Option<&Status> {
        self.operations.last().map(|operation| &operation.status)
    }
}

impl Operation {
    fn is_open(&self) -> bool {
        self.status.state == State::InProgress
    }
}

impl Teller<'_> {
    fn read(&mut self, mut reading: Reading, is_root: bool) {
        let mut events = std::mem::take(&mut reading.events);
        if is_root && reading.is_after_gap && !events.is_empty() {
            self.bridge(&events, &reading);
        }
        for index in 0..events.len() {
            self.put_start_first(&mut events[index..], &reading.stack);
            let event = &events[index];
            match (event.is_own(&reading.stack), is_root) {
                _ if event.resource_status.state == State::Unknown => {}
                (true, true) => self.root_event(event, &reading),
                (true, false) => self.nest(event, &reading.stack),
                (false, _) => self.resource_event(event, &reading.stack, is_root),
            }
        }
        self.add_listed(&reading, is_root);
    }

    /// Within one second, an end can come before its start.
    fn put_start_first(&self, events: &mut [Event], stack: &Stack) {
        let [end, rest @ ..] = events else { return };
        if end.is_start() || end.is_own(stack) || self.open_action(end, stack).is_some() {
            return;
        }
        let mut same_second = rest.iter_mut().take_while(|other| other.event_time == end.event_time);
        if let Some(start) = same_second.find(|one| {
            one.is_start()
                && !one.is_own(stack)
                && (&one.resource_name, one.action()) == (&end.resource_name, end.action())
        }) {
            std::mem::swap(end, start);
        }
    }

    /// After a gap, settles what became of the open operation, and opens the one whose start was lost.
    fn bridge(&mut self, events: &[Event], reading: &Reading) {
        let stack = reading.detail.as_ref().map_or(&reading.stack, |detail| &detail.stack);
        let mut own = events.iter().filter(|event| event.is_own(stack));
        let (first, is_latest) = (own.clone().next(), !own.any(Event::is_start));
        // Heat's events name no operation, but a stack says when its latest began.
        let goes_on = |one: &Operation| is_latest && stack.changed_at() <= one.began_at + Duration::from_secs(1);
        match self.story.operations.last().cloned() {
            Some(current) if goes_on(&current) => return,
            Some(current) if current.is_open() => {
                self.close(
                    JobStatus::TimedOut,
                    "Heat purged its end before that was read; outcome unknown",
                    current.told_at,
                );
                self.story
                    .operations
                    .iter_mut()
                    .for_each(|one| (one.is_overdue, one.status.state) = (true, State::Unknown));
            }
            _ => {}
        }
        let began_at = if is_latest { stack.changed_at().min(events[0].event_time) } else { events[0].event_time };
        match first {
            Some(end) if !end.is_start() => self.open(Jid::lossy(&end.id), end.action(), began_at, reading),
            None if stack.stack_status.state == State::InProgress => {
                self.open(Jid::lossy(&events[0].id), &stack.stack_status.action, began_at, reading);
            }
            _ => {}
        }
    }

    fn root_event(&mut self, event: &Event, reading: &Reading) {
        let current = self.story.operations.last();
        let is_same = current.is_some_and(|one| one.status.action == event.action());
        if event.is_start()
            && is_same
            && (event.action() == CREATE || current.is_some_and(|one| event.event_time < one.told_at))
        {
            return;
        }
        // A rollback shows that there was one even by its end alone.
        let opens = event.is_start() || (event.action() == ROLLBACK && !is_same);
        if opens {
            match current.filter(|one| one.is_open()) {
                Some(_) if event.action() == ROLLBACK => {
                    self.close(JobStatus::Failed, "it was cancelled and rolled back", event.event_time)
                }
                Some(one) if !one.is_overdue => {
                    self.close(
                        JobStatus::Superseded,
                        &format!("overtaken by {} {}", fun(event.action()), event.id),
                        event.event_time,
                    );
                }
                _ => {}
            }
            self.open(Jid::lossy(&event.id), event.action(), event.event_time, reading);
        }
        // The end of an overtaken operation can be written after the next one's start.
        let Some(current) = self.story.operations.last_mut().filter(|_| !event.is_start() && (opens || is_same)) else {
            return;
        };
        if current.status.state != State::Failed {
            (current.status, current.told_at) = (event.resource_status.clone(), event.event_time);
            match event.resource_status.state {
                State::Failed if event.reason() == TIMED_OUT => {
                    self.close(JobStatus::TimedOut, "Heat stopped it at the stack's timeout", event.event_time)
                }
                State::Failed => self.close(JobStatus::Failed, event.reason(), event.event_time),
                _ => self.close(JobStatus::Succeeded, "", event.event_time),
            }
        }
    }

    fn open(&mut self, jid: Jid, action: &str, began_at: Time, reading: &Reading) {
        let minutes = reading
            .detail
            .as_ref()
            .and_then(|detail| detail.timeout_mins.as_ref()?.as_u64())
            .filter(|&minutes| minutes > 0);
        let timeout =
            minutes.map_or(DEFAULT_TIMEOUT, |minutes| Duration::from_secs(minutes.saturating_mul(60)).min(MAX_TIMEOUT));
        let undone = self.story.operations.last().filter(|_| action == ROLLBACK);
        let tgt = text::cut(&reading.stack.stack_name, Call::NAME_LIMIT).into();
        self.chapters.entry(jid.clone()).or_default().announcement = Some(Announcement {
            call: Call::new(fun(action), &[json!(reading.stack.id)], tgt, None),
            open: true,
            parent: undone.map(|undone| Parent { jid: undone.jid.clone(), inferred: false }),
            timeout: Some(timeout + GRACE),
            recovered_from: (self.now.since(began_at) > LIVE_WITHIN).then_some(began_at),
            ..Announcement::default()
        });
        let status = Status { action: action.into(), state: State::InProgress };
        self.story.operations.push(Operation {
            jid,
            status,
            began_at,
            told_at: began_at,
            timeout,
            is_overdue: false,
            returns: BTreeMap::new(),
        });
    }

    /// Gives the current operation its verdict.
    fn close(&mut self, verdict: JobStatus, reason: &str, at: Time) {
        let Some(current) = self.story.operations.last() else { return };
        let closed = Change::Closed { verdict: Some(verdict), reason: (!reason.is_empty()).then(|| reason.into()) };
        self.chapters.entry(current.jid.clone()).or_default().changes.push((at, closed));
    }

    /// A stack whose engine has died stays in progress for ever.
    fn give_up_if_overdue(&mut self) {
        let is_due =
            |one: &&mut Operation| one.is_open() && !one.is_overdue && self.now > one.began_at + one.timeout + GRACE;
        if let Some(current) = self.story.operations.last_mut().filter(is_due) {
            current.is_overdue = true;
            let reason = format!(
                "still {} past its timeout of {}; Heat's engine may have died",
                current.status,
                text::duration(current.timeout)
            );
            self.close(JobStatus::TimedOut, &reason, Time::from_millis(i64::MAX));
        }
    }

    /// A nested stack that starts outside any action of its owner, as when it scales, is part of no operation.
    fn nest(&mut self, event: &Event, stack: &Stack) {
        let is_its = |action: &&Action| {
            action.physical.as_ref().is_some_and(|physical| [&stack.id, &stack.stack_name].contains(&physical))
                && action.ended_at.is_none_or(|end| event.event_time <= end)
        };
        if event.is_start() {
            let mut owners = self.story.actions.iter().filter(is_its);
            // Of those that had not ended, the last that had begun; the first allows for clocks that differ.
            let first = owners.clone().find(|action| action.began_at <= event.event_time + GRACE);
            match owners.rfind(|action| action.began_at <= event.event_time).or(first) {
                Some(owner) => self
                    .story
                    .nested
                    .insert(stack.id.clone(), Place { jid: owner.jid.clone(), prefix: format!("{}/", owner.minion) }),
                None => self.story.nested.remove(&stack.id),
            };
        }
    }

    fn place(&self, stack: &Stack, is_root: bool) -> Option<(Place, &Operation)> {
        let root = || Some(Place { jid: self.story.operations.last()?.jid.clone(), prefix: String::new() });
        let place = if is_root { root()? } else { self.story.nested.get(&stack.id)?.clone() };
        self.story.operations.iter().find(|operation| operation.jid == place.jid).map(|operation| (place, operation))
    }

    fn open_action(&self, event: &Event, stack: &Stack) -> Option<usize> {
        self.story.actions.iter().rposition(|action| {
            action.ended_at.is_none()
                && action.stack == stack.id
                && action.resource == event.resource_name
                && action.name == event.action()
        })
    }

    fn resource_event(&mut self, event: &Event, stack: &Stack, is_root: bool) {
        // Signals and hooks repeat a resource's status, and are no action.
        if matches!(event.action(), INIT | "SIGNAL") || event.reason().contains("Hook ") {
            return;
        }
        let open = self.open_action(event, stack);
        if let Some(index) = open.filter(|_| !event.is_start()) {
            return self.end(index, event, false);
        }
        let Some((place, operation)) = self.place(stack, is_root) else { return };
        let is_repeat = open.is_some_and(|index| self.story.actions[index].jid == place.jid);
        // Work goes on for a while after a failure. A nested stack is read after its root may have ended.
        let is_within = match (operation.status.state, is_root) {
            (State::InProgress, _) => true,
            (state, true) => event.is_start() && state == State::Failed,
            (_, false) => event.is_start() || event.event_time <= operation.told_at,
        };
        if is_within && !is_repeat {
            let index = self.begin(event, stack, &place);
            if !event.is_start() {
                self.end(index, event, false);
            }
        }
    }

    /// Gives the action's index.
    fn begin(&mut self, event: &Event, stack: &Stack, place: &Place) -> usize {
        let minion = place.minion(&event.resource_name);
        let chapter = self.chapters.entry(place.jid.clone()).or_default();
        chapter.listed.insert(minion.clone());
        if event.is_start() {
            let operation = self.story.operations.iter().find(|operation| operation.jid == place.jid);
            let returns = operation.and_then(|operation| operation.returns.get(&minion)).copied().unwrap_or(0);
            chapter.changes.push((event.event_time, Change::Resumed { minion: minion.clone(), returns }));
        }
        self.story.actions.push(Action {
            jid: place.jid.clone(),
            stack: stack.id.clone(),
            resource: event.resource_name.clone(),
            minion,
            name: event.action().into(),
            physical: event.physical_resource_id.clone(),
            began_at: event.event_time,
            ended_at: None,
        });
        self.story.actions.len() - 1
    }

    fn end(&mut self, index: usize, event: &Event, recovered: bool) {
        let action = &mut self.story.actions[index];
        action.ended_at = Some(event.event_time);
        if let Some(operation) = self.story.operations.iter_mut().find(|operation| operation.jid == action.jid) {
            *operation.returns.entry(action.minion.clone()).or_default() += 1;
        }
        let outcome = Outcome { recovered, ..outcome(event, action.began_at) };
        let returned = Change::Returned(action.minion.clone(), outcome.into());
        self.chapters.entry(action.jid.clone()).or_default().changes.push((event.event_time, returned));
    }

    /// From the list of resources: those still to come, and after a gap those whose end was lost.
    fn add_listed(&mut self, reading: &Reading, is_root: bool) {
        let Some((place, operation)) = self.place(&reading.stack, is_root).map(|(place, one)| (place, one.clone()))
        else {
            return;
        };
        for resource in &reading.resources {
            let (minion, Status { action, state }) = (place.minion(&resource.resource_name), &resource.resource_status);
            let is_to_come = match &*operation.status.action {
                CREATE | "UPDATE" => action == INIT && operation.status.state != State::Complete,
                DELETE => action != INIT && operation.is_open(),
                _ => false,
            };
            if is_to_come {
                self.chapters.entry(place.jid.clone()).or_default().listed.insert(minion.clone());
            }
            let ended = resource
                .updated_time
                .filter(|&time| time >= operation.began_at && matches!(state, State::Complete | State::Failed));
            if let Some(time) = ended.filter(|_| reading.is_after_gap && action != INIT) {
                let event = Event {
                    id: String::new(),
                    event_time: time,
                    resource_name: resource.resource_name.clone(),
                    physical_resource_id: resource.physical_resource_id.clone(),
                    resource_status: resource.resource_status.clone(),
                    resource_status_reason: resource.resource_status_reason.clone(),
                };
                let is_untold = !operation.returns.contains_key(&minion);
                let index = self
                    .open_action(&event, &reading.stack)
                    .or_else(|| is_untold.then(|| self.begin(&event, &reading.stack, &place)));
                index.into_iter().for_each(|index| self.end(index, &event, true));
            }
        }
    }

    /// Job by job. Within one second the order between two stacks is unknown, so a verdict comes last.
    fn drafts(mut self) -> Vec<Draft> {
        let mut drafts = Vec::new();
        for Operation { jid, .. } in &self.story.operations {
            let Some(Chapter { announcement, listed, mut changes }) = self.chapters.remove(jid) else { continue };
            let announcement = announcement.or_else(|| (!listed.is_empty()).then(Announcement::default));
            let announced =
                announcement.map(|known| Change::Announced(Announcement { later: Vec::from_iter(listed), ..known }));
            changes.sort_by_key(|(time, change)| (*time, matches!(change, Change::Closed { .. })));
            for change in announced.into_iter().chain(changes.into_iter().map(|(_, change)| change)) {
                let is_first = matches!(&change, Change::Announced(announcement) if announcement.open);
                drafts.push(if is_first {
                    Report::new(jid.clone(), change)
                } else {
                    Report::hearsay(jid.clone(), change)
                });
            }
        }
        drafts
    }
}

fn fun(action: &str) -> String {
    format!("stack.{}", text::cut(action, 100).to_lowercase())
}

fn outcome(event: &Event, began_at: Time) -> Outcome {
    let (name, has_failed) = (event.action().to_lowercase(), event.resource_status.state == State::Failed);
    let step = Step {
        id: name.clone(),
        status: if has_failed { StepStatus::Failed } else { StepStatus::Succeeded },
        changed: !has_failed && !matches!(&*name, "check" | "snapshot"),
        name,
        comment: Some(event.reason()).filter(|&reason| reason != "state changed").unwrap_or_default().into(),
        changes: json!({}),
        duration_ms: Some(event.event_time.since(began_at).as_secs_f64() * 1000.0),
    };
    let value = json!({
        "status": event.resource_status,
        "reason": event.reason(),
        "physical_resource_id": event.physical_resource_id,
        "event_id": event.id,
        "time": event.event_time,
    });
    Outcome { value, steps: vec![step], success: Some(!has_failed), further: true, ..Outcome::default() }
}
