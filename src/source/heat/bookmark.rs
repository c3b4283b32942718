//! Reads the new events of one root stack, and of the stacks nested in it.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::answer::HeatError;
use super::api::HeatApi;
use super::cursor::EventCursor;
use super::history::{StackEvents, StackHistory};
use super::wire::{CREATE, Stack, StackEvent, State};
use crate::job::{Change, Draft, Jid, Report, Time, text};
use crate::system::clock;

/// A stack is still read for this long after it last changed, as two operations can look the same in the list.
const LINGER: Duration = Duration::from_secs(15);
/// The same, for a stack whose listed status disagrees with its events.
const DISAGREEMENT: Duration = Duration::from_secs(300);
const MAX_PASSES: usize = 4;

/// All that is remembered of one root stack. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// As it was last listed.
    pub stack: Stack,
    pub is_gone: bool,
    /// The stack need not be read again until it is listed differently.
    pub is_settled: bool,
    /// When we last saw new events, or a change in the list.
    #[serde(rename = "stirred_at")]
    pub last_change_at: Time,
    /// Why the stack could not be read last time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    #[serde(rename = "trails")]
    cursors: BTreeMap<String, EventCursor>,
    /// Nested stacks, as they were listed when they were last read.
    children: BTreeMap<String, Stack>,
    #[serde(rename = "story")]
    history: StackHistory,
}

#[derive(Default)]
pub struct StackReports {
    pub drafts: Vec<Draft>,
    pub loss: Option<(Time, String)>,
    pub event_count: usize,
}

impl Bookmark {
    pub fn new(stack: Stack) -> Self {
        Self {
            stack,
            is_gone: false,
            is_settled: false,
            last_change_at: clock::now(),
            fault: None,
            cursors: BTreeMap::new(),
            children: BTreeMap::new(),
            history: StackHistory::default(),
        }
    }

    /// For a stack with nothing to read. This only serves to notice when the stack is listed differently.
    pub fn idle(stack: Stack) -> Self {
        Self { is_settled: true, ..Self::new(stack) }
    }

    pub fn is_idle(&self) -> bool {
        self.is_settled && self.cursors.is_empty()
    }

    /// If the fault has changed, returns a report of that for each of the stack's jobs.
    pub fn set_fault(&mut self, fault: Option<String>) -> Vec<Draft> {
        if self.fault == fault {
            return Vec::new();
        }
        self.fault = fault;
        let report = |jid: &Jid| Report::for_known_job(jid.clone(), Change::Unreadable(self.fault.clone()));
        self.history.jids().map(report).collect()
    }

    /// `listed` is None if the stack is no longer in Heat's list.
    pub fn set_listed(&mut self, listed: Option<&Stack>) {
        let is_gone = listed.is_none_or(Stack::is_deleted);
        let stack = listed.unwrap_or(&self.stack);
        if *stack != self.stack || is_gone != self.is_gone {
            self.stack = stack.clone();
            self.is_gone = is_gone;
            self.is_settled = false;
            self.last_change_at = clock::now();
        }
    }

    /// Reads and translates new events. A stack that is new to us is read from its first operation after `horizon`.
    pub async fn advance(&mut self, api: &HeatApi, horizon: Time) -> Result<StackReports, HeatError> {
        let mut readings = Vec::new();
        let mut reports = StackReports::default();
        let is_new = self.cursors.is_empty();
        // Taken before reading, so that an operation is overdue only if events read after its timeout do not end it.
        let now = clock::now();
        // Each stack is read after its owner, so an owner's end comes with all that led to it. But a nested stack's
        // start may then be read before the owner's event that explains it. Another pass fetches that event.
        for _ in 0..MAX_PASSES {
            if !self.read_events(api, &mut readings, &mut reports).await? {
                break;
            }
        }
        if let Some(root) = readings.first_mut().filter(|_| is_new) {
            reports.loss = start_at_horizon(root, horizon).or(reports.loss);
        }
        for reading in &mut readings {
            read_details(api, reading).await?;
        }
        reports.drafts = self.history.translate(readings, now);
        if reports.event_count > 0 {
            self.last_change_at = now;
        }
        let has_no_events = self.cursors.is_empty();
        let agrees = !has_no_events && self.history.status().is_none_or(|status| *status == self.stack.stack_status);
        let linger = if self.is_gone || agrees { LINGER } else { DISAGREEMENT };
        self.is_settled = !self.history.awaits(None, now) && now.since(self.last_change_at) > linger;
        if self.is_settled && has_no_events {
            let name = text::one_line(&self.stack.stack_name);
            let reason = format!("Heat listed the stack {name}, but gave no event of it");
            reports.loss = Some((self.stack.changed_at(), reason));
        }
        Ok(reports)
    }

    /// Adds to `readings`, from the root down. Returns whether a nested stack has started an operation.
    async fn read_events(
        &mut self,
        api: &HeatApi,
        readings: &mut Vec<StackEvents>,
        reports: &mut StackReports,
    ) -> Result<bool, HeatError> {
        let mut queue = VecDeque::from([self.stack.clone()]);
        let mut seen = HashSet::from([self.stack.id.clone()]);
        let mut has_nested_start = false;
        while let Some(stack) = queue.pop_front() {
            let is_root = stack.id == self.stack.id;
            let mut cursor = self.cursors.get(&stack.id).cloned().unwrap_or_default();
            let mut events = api.events(&stack, cursor.marker()).await?;
            let purged_since = cursor.advance(&mut events);
            if reports.loss.is_none() {
                reports.loss = purged_since.map(|since| purge(&stack, since));
            }
            has_nested_start |= !is_root && events.iter().any(|event| event.is_start_of(&stack));
            if !events.is_empty() {
                self.cursors.insert(stack.id.clone(), cursor);
            }
            reports.event_count += events.len();

            let reading = match readings.iter().position(|reading| reading.stack.id == stack.id) {
                Some(index) => &mut readings[index],
                None => readings.push_mut(StackEvents::new(stack.clone(), is_root)),
            };
            reading.is_after_gap |= purged_since.is_some();
            reading.events.extend(events);

            let now = clock::now();
            if reading.events.is_empty() && !self.history.awaits((!is_root).then_some(&stack.id), now) {
                continue;
            }
            for child in api.children(&stack).await? {
                let may_have_events = self.children.get(&child.id) != Some(&child)
                    || child.stack_status.state != State::Complete
                    || reading.events.iter().any(|event| child.is_called(&event.physical_resource_id))
                    || self.history.awaits(Some(&child.id), now);
                if may_have_events && seen.insert(child.id.clone()) {
                    self.children.insert(child.id.clone(), child.clone());
                    queue.push_back(child);
                }
            }
        }
        Ok(has_nested_start)
    }
}

/// Drops the operations that began before `horizon`. Returns a loss if Heat purged the start of a stack made since.
fn start_at_horizon(root: &mut StackEvents, horizon: Time) -> Option<(Time, String)> {
    let is_start = |event: &StackEvent| event.event_time >= horizon && event.is_start_of(&root.stack);
    let has_creation = root.events.iter().any(|event| is_start(event) && matches!(event.action(), CREATE | "ADOPT"));
    let first = root.events.first()?;
    if first.event_time >= horizon {
        root.is_after_gap = !is_start(first);
    } else {
        root.events.drain(..root.events.iter().position(is_start).unwrap_or(root.events.len()));
    }
    (root.stack.creation_time >= horizon && !has_creation).then(|| purge(&root.stack, root.stack.creation_time))
}

/// Reads the stack's detail and resources, if it has started or ended an operation, or lost events.
async fn read_details(api: &HeatApi, reading: &mut StackEvents) -> Result<(), HeatError> {
    let StackEvents { stack, events, detail, .. } = reading;
    if !reading.is_after_gap && !events.iter().any(|event| event.is_own(stack)) {
        return Ok(());
    }
    if reading.is_root {
        *detail = api.detail(stack).await?;
    }
    // The resources are listed as they are now, which says nothing of an operation that another has followed.
    let last_start = events.iter().rfind(|event| event.is_start_of(stack));
    let status = detail.as_ref().map(|detail| &detail.stack.stack_status);
    if stack.is_deleted() || last_start.zip(status).is_some_and(|(start, status)| status.action != start.action()) {
        return Ok(());
    }
    // Unless events were lost, the list only names the resources still to come, and must not hold up a verdict.
    let resources = api.resources(stack).await;
    reading.resources = if reading.is_after_gap { resources? } else { resources.unwrap_or_default() };
    Ok(())
}

fn purge(stack: &Stack, since: Time) -> (Time, String) {
    (since, format!("Heat purged events of the stack {} before they were read", text::one_line(&stack.stack_name)))
}
