//! Goes through one visit's readings: opens and closes operations, and puts each job's reports in order.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::json;

use super::{GRACE, Operation, StackEvents, StackHistory};
use crate::job::{
    Announcement, Call, Change, Draft, Jid, JobStatus, MAX_TIMEOUT, MinionId, Outcome, Parent, Report, Time, text,
};
use crate::source::heat::wire::{CREATE, ROLLBACK, StackEvent, State, Status};

/// Heat's own, for a stack that sets none.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
/// An operation that is first read later than this is marked as recovered.
const LIVE_WITHIN: Duration = Duration::from_secs(60);
const TIMED_OUT: &str = "Timed out";

/// One job's reports from one reading.
#[derive(Default)]
pub(super) struct JobReports {
    announcement: Option<Announcement>,
    pub listed: BTreeSet<MinionId>,
    pub changes: Vec<(Time, Change<Box<Outcome>>)>,
}

pub(super) struct HeatTranslator<'a> {
    pub history: &'a mut StackHistory,
    pub reports: BTreeMap<Jid, JobReports>,
    now: Time,
}

pub(super) fn translate(history: &mut StackHistory, readings: Vec<StackEvents>, now: Time) -> Vec<Draft> {
    let mut translator = HeatTranslator { history, reports: BTreeMap::new(), now };
    readings.into_iter().enumerate().for_each(|(index, reading)| translator.read(reading, index == 0));
    translator.give_up_if_overdue();
    translator.drafts()
}

impl HeatTranslator<'_> {
    fn read(&mut self, mut reading: StackEvents, is_root: bool) {
        let mut events = std::mem::take(&mut reading.events);
        if is_root && reading.is_after_gap && !events.is_empty() {
            self.resume_after_gap(&events, &reading);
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

    /// After a gap, settles what became of the open operation, and opens the one whose start was lost.
    fn resume_after_gap(&mut self, events: &[StackEvent], reading: &StackEvents) {
        let stack = reading.detail.as_ref().map_or(&reading.stack, |detail| &detail.stack);
        let mut own = events.iter().filter(|event| event.is_own(stack));
        let (first, is_latest) = (own.clone().next(), !own.any(StackEvent::is_start));
        // Heat's events name no operation, but a stack says when its latest began.
        let goes_on = |one: &Operation| is_latest && stack.changed_at() <= one.began_at + Duration::from_secs(1);
        match self.history.operations.last().cloned() {
            Some(current) if goes_on(&current) => return,
            Some(current) if current.is_open() => {
                self.close(
                    JobStatus::TimedOut,
                    "Heat purged its end before that was read; outcome unknown",
                    current.last_event_at,
                );
                self.history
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

    fn root_event(&mut self, event: &StackEvent, reading: &StackEvents) {
        let overtaken = &mut self.history.overtaken_failures;
        match overtaken.iter().position(|reason| !reason.is_empty() && event.reason().ends_with(reason)) {
            Some(index) if event.resource_status.state == State::Failed => return drop(overtaken.remove(index)),
            _ if event.resource_status.state == State::Complete => overtaken.clear(),
            _ => {}
        }
        let current = self.history.operations.last();
        let is_same = current.is_some_and(|one| one.status.action == event.action());
        if event.is_start()
            && is_same
            && (event.action() == CREATE || current.is_some_and(|one| event.event_time < one.last_event_at))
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
        let Some(current) = self.history.operations.last_mut().filter(|_| !event.is_start() && (opens || is_same))
        else {
            return;
        };
        if current.status.state != State::Failed {
            (current.status, current.last_event_at) = (event.resource_status.clone(), event.event_time);
            match event.resource_status.state {
                State::Failed if event.reason() == TIMED_OUT => {
                    self.close(JobStatus::TimedOut, "Heat stopped it at the stack's timeout", event.event_time)
                }
                State::Failed => self.close(JobStatus::Failed, event.reason(), event.event_time),
                _ => self.close(JobStatus::Succeeded, "", event.event_time),
            }
        }
    }

    fn open(&mut self, jid: Jid, action: &str, began_at: Time, reading: &StackEvents) {
        let minutes = reading
            .detail
            .as_ref()
            .and_then(|detail| detail.timeout_mins.as_ref()?.as_u64())
            .filter(|&minutes| minutes > 0);
        let timeout =
            minutes.map_or(DEFAULT_TIMEOUT, |minutes| Duration::from_secs(minutes.saturating_mul(60)).min(MAX_TIMEOUT));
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
        self.history.operations.push(Operation {
            jid,
            status,
            began_at,
            last_event_at: began_at,
            timeout,
            is_overdue: false,
            returns: BTreeMap::new(),
        });
    }

    /// Gives the current operation its verdict.
    fn close(&mut self, verdict: JobStatus, reason: &str, at: Time) {
        let Some(current) = self.history.operations.last() else { return };
        let closed = Change::Closed { verdict: Some(verdict), reason: (!reason.is_empty()).then(|| reason.into()) };
        self.reports.entry(current.jid.clone()).or_default().changes.push((at, closed));
    }

    /// A stack whose engine has died stays in progress for ever.
    fn give_up_if_overdue(&mut self) {
        let is_due =
            |one: &&mut Operation| one.is_open() && !one.is_overdue && self.now > one.began_at + one.timeout + GRACE;
        if let Some(current) = self.history.operations.last_mut().filter(is_due) {
            current.is_overdue = true;
            let reason = format!(
                "still {} past its timeout of {}; Heat's engine may have died",
                current.status,
                text::duration(current.timeout)
            );
            self.close(JobStatus::TimedOut, &reason, Time::from_millis(i64::MAX));
        }
    }

    /// Job by job. Within one second the order between two stacks is unknown, so a verdict comes last.
    fn drafts(mut self) -> Vec<Draft> {
        let mut drafts = Vec::new();
        for Operation { jid, .. } in &self.history.operations {
            let Some(JobReports { announcement, listed, mut changes }) = self.reports.remove(jid) else { continue };
            let announcement = announcement.or_else(|| (!listed.is_empty()).then(Announcement::default));
            let announced =
                announcement.map(|known| Change::Announced(Announcement { later: Vec::from_iter(listed), ..known }));
            changes.sort_by_key(|(time, change)| (*time, matches!(change, Change::Closed { .. })));
            for change in announced.into_iter().chain(changes.into_iter().map(|(_, change)| change)) {
                let is_first = matches!(&change, Change::Announced(announcement) if announcement.open);
                drafts.push(if is_first {
                    Report::new(jid.clone(), change)
                } else {
                    Report::for_known_job(jid.clone(), change)
                });
            }
        }
        drafts
    }
}

fn fun(action: &str) -> String {
    format!("stack.{}", text::cut(action, 100).to_lowercase())
}
