//! Opens and closes operations, and puts each job's reports in order.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::json;

use super::{GRACE, Operation, StackEvents, StackHistory};
use crate::job::{
    Announcement, Call, Change, Draft, Jid, JobStatus, MAX_TIMEOUT, MinionId, Outcome, Parent, Report, Time, text,
};
use crate::source::heat::wire::{CREATE, ROLLBACK, StackEvent, State, Status};

const HEAT_DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
/// An operation that is first read later than this is marked as recovered.
const LIVE_WITHIN: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct JobReports {
    announcement: Option<Announcement>,
    pub listed: BTreeSet<MinionId>,
    pub changes: Vec<(Time, Change<Box<Outcome>>)>,
}

pub(super) struct HeatTranslator<'a> {
    pub history: &'a mut StackHistory,
    pub reports: BTreeMap<Jid, JobReports>,
    pub now: Time,
}

impl HeatTranslator<'_> {
    pub fn read(&mut self, mut reading: StackEvents) {
        let mut events = std::mem::take(&mut reading.events);
        if reading.is_root && reading.is_after_gap && !events.is_empty() {
            self.resume_after_gap(&events, &reading);
        }
        for index in 0..events.len() {
            self.put_start_first(&mut events[index..], &reading.stack);
            match &events[index] {
                event if event.state() == State::Unknown => {}
                event if !event.is_own(&reading.stack) => self.resource_event(event, &reading),
                event if reading.is_root => self.root_event(event, &reading),
                event if event.is_start() => self.nested_start(event, &reading.stack),
                _ => {}
            }
        }
        self.add_listed(&reading);
    }

    /// Closes the operation whose end was lost, and opens the one whose start was lost.
    fn resume_after_gap(&mut self, events: &[StackEvent], reading: &StackEvents) {
        let stack = reading.detail.as_ref().map_or(&reading.stack, |detail| &detail.stack);
        let is_latest = !events.iter().any(|event| event.is_start_of(stack));
        if let Some(current) = self.history.operations.last() {
            // A stack says when its latest operation began, which shows whether that is still the current one.
            if is_latest && stack.changed_at() <= current.began_at + Duration::from_secs(1) {
                return;
            }
            if current.is_open() {
                let reason = "Heat purged its end before that was read; outcome unknown";
                self.close(JobStatus::TimedOut, reason, current.last_event_at);
                for operation in &mut self.history.operations {
                    operation.is_overdue = true;
                    operation.status.state = State::Unknown;
                }
            }
        }
        let began_at = if is_latest { stack.changed_at().min(events[0].event_time) } else { events[0].event_time };
        match events.iter().find(|event| event.is_own(stack)) {
            Some(end) if !end.is_start() => self.open(Jid::lossy(&end.id), end.action(), began_at, reading),
            None if stack.stack_status.state == State::InProgress => {
                self.open(Jid::lossy(&events[0].id), &stack.stack_status.action, began_at, reading);
            }
            _ => {}
        }
    }

    fn root_event(&mut self, event: &StackEvent, reading: &StackEvents) {
        let overtaken = &mut self.history.overtaken_failures;
        match overtaken.iter().position(|reason| !reason.is_empty() && event.reason().ends_with(reason)) {
            Some(index) if event.state() == State::Failed => return drop(overtaken.remove(index)),
            _ if event.state() == State::Complete => overtaken.clear(),
            _ => {}
        }
        match self.history.operations.last().filter(|current| current.status.action == event.action()) {
            Some(_) if !event.is_start() => self.end_operation(event),
            // This start is a repeat, or out of date.
            Some(current) if event.action() == CREATE || event.event_time < current.last_event_at => {}
            _ if event.is_start() => self.start_operation(event, reading),
            // A rollback is recorded even if only its end is seen.
            _ if event.action() == ROLLBACK => {
                self.start_operation(event, reading);
                self.end_operation(event);
            }
            // The end of an overtaken operation can be written after the next one's start.
            _ => {}
        }
    }

    fn start_operation(&mut self, event: &StackEvent, reading: &StackEvents) {
        let current = self.history.operations.last();
        if event.action() == ROLLBACK && current.is_some_and(Operation::is_open) {
            self.close(JobStatus::Failed, "it was cancelled and rolled back", event.event_time);
        } else if current.is_some_and(Operation::is_awaited) {
            let reason = format!("overtaken by {} {}", fun(event.action()), event.id);
            self.close(JobStatus::Superseded, &reason, event.event_time);
        }
        self.open(Jid::lossy(&event.id), event.action(), event.event_time, reading);
    }

    /// A failure is final, but a success can still be followed by a failure.
    fn end_operation(&mut self, event: &StackEvent) {
        let current = self.history.operations.last_mut();
        let Some(current) = current.filter(|current| current.status.state != State::Failed) else { return };
        current.status = event.resource_status.clone();
        current.last_event_at = event.event_time;
        let (verdict, reason) = match (event.state(), event.reason()) {
            (State::Failed, "Timed out") => (JobStatus::TimedOut, "Heat stopped it at the stack's timeout"),
            (State::Failed, reason) => (JobStatus::Failed, reason),
            _ => (JobStatus::Succeeded, ""),
        };
        self.close(verdict, reason, event.event_time);
    }

    fn open(&mut self, jid: Jid, action: &str, began_at: Time, reading: &StackEvents) {
        let timeout = match reading.detail.as_ref().and_then(|detail| detail.timeout_mins.as_ref()?.as_u64()) {
            None | Some(0) => HEAT_DEFAULT_TIMEOUT,
            Some(minutes) => Duration::from_secs(minutes.saturating_mul(60)).min(MAX_TIMEOUT),
        };
        let undone = self.history.operations.last().filter(|_| action == ROLLBACK);
        let tgt = text::cut(&reading.stack.stack_name, Call::NAME_LIMIT).into();
        self.reports.entry(jid.clone()).or_default().announcement = Some(Announcement {
            call: Call::new(&fun(action), &[json!(reading.stack.id)], tgt, None),
            open: true,
            parent: undone.map(|undone| Parent { jid: undone.jid.clone(), inferred: false }),
            timeout: Some(timeout + GRACE),
            recovered_from: (self.now.since(began_at) > LIVE_WITHIN).then_some(began_at),
            ..Announcement::default()
        });
        let status = Status { action: action.into(), state: State::InProgress };
        let operation = Operation {
            jid,
            status,
            began_at,
            last_event_at: began_at,
            timeout,
            is_overdue: false,
            returns: BTreeMap::new(),
        };
        self.history.operations.push(operation);
    }

    fn close(&mut self, verdict: JobStatus, reason: &str, at: Time) {
        let Some(current) = self.history.operations.last() else { return };
        let closed = Change::Closed { verdict: Some(verdict), reason: (!reason.is_empty()).then(|| reason.into()) };
        self.reports.entry(current.jid.clone()).or_default().changes.push((at, closed));
    }

    /// A stack whose engine has died stays in progress for ever.
    pub fn give_up_if_overdue(&mut self) {
        let Some(current) = self.history.operations.last_mut() else { return };
        if current.is_awaited() && self.now > current.began_at + current.timeout + GRACE {
            current.is_overdue = true;
            let timeout = text::duration(current.timeout);
            let reason = format!("still {} past its timeout of {timeout}; Heat's engine may have died", current.status);
            self.close(JobStatus::TimedOut, &reason, Time::from_millis(i64::MAX));
        }
    }

    pub fn drafts(mut self) -> Vec<Draft> {
        let mut drafts = Vec::new();
        for Operation { jid, .. } in &self.history.operations {
            let Some(JobReports { announcement, listed, mut changes }) = self.reports.remove(jid) else { continue };
            let later = Vec::from_iter(listed);
            if let Some(announcement) = announcement {
                drafts.push(Report::new(jid.clone(), Change::Announced(Announcement { later, ..announcement })));
            } else if !later.is_empty() {
                let announced = Change::Announced(Announcement { later, ..Announcement::default() });
                drafts.push(Report::for_known_job(jid.clone(), announced));
            }
            // Within one second the order between two stacks is unknown, so a verdict comes last.
            changes.sort_by_key(|(time, change)| (*time, matches!(change, Change::Closed { .. })));
            drafts.extend(changes.into_iter().map(|(_, change)| Report::for_known_job(jid.clone(), change)));
        }
        drafts
    }
}

fn fun(action: &str) -> String {
    format!("stack.{}", text::cut(action, 100).to_lowercase())
}
