//! Translates a stack's resources into the minions of an operation.

use serde_json::json;

use super::translator::HeatTranslator;
use super::{GRACE, Operation, ResourceAction, ResourceScope, StackEvents};
use crate::job::{Change, Outcome, Step, StepStatus, Time};
use crate::source::heat::wire::{CREATE, DELETE, INIT, Stack, StackEvent, State, Status};

impl HeatTranslator<'_> {
    /// Within one second, an end can come before its start.
    pub(super) fn put_start_first(&self, events: &mut [StackEvent], stack: &Stack) {
        let [end, rest @ ..] = events else { return };
        if end.is_start() || end.is_own(stack) || self.open_action(end, stack).is_some() {
            return;
        }
        let same_second = rest.iter_mut().take_while(|other| other.event_time == end.event_time);
        let mut starts = same_second.filter(|other| other.is_start() && !other.is_own(stack));
        if let Some(start) = starts.find(|one| one.resource_name == end.resource_name && one.action() == end.action()) {
            std::mem::swap(end, start);
        }
    }

    /// Finds the action of its owner that a nested stack starts for. It can have none, as when a group scales.
    pub(super) fn nested_start(&mut self, event: &StackEvent, stack: &Stack) {
        let mut owners = self.history.actions.iter().filter(|action| {
            stack.is_called(&action.physical) && action.ended_at.is_none_or(|end| event.event_time <= end)
        });
        // The last one to have begun is the owner. If none had, the engines' clocks may differ.
        let begins_soon = owners.clone().find(|action| action.began_at <= event.event_time + GRACE);
        if let Some(owner) = owners.rfind(|action| action.began_at <= event.event_time).or(begins_soon) {
            let scope = ResourceScope { jid: owner.jid.clone(), prefix: format!("{}/", owner.minion) };
            self.history.nested.insert(stack.id.clone(), scope);
        } else {
            self.history.nested.remove(&stack.id);
        }
    }

    fn scope(&self, reading: &StackEvents) -> Option<(ResourceScope, &Operation)> {
        let root = ResourceScope { jid: self.history.operations.last()?.jid.clone(), prefix: String::new() };
        let scope = if reading.is_root { &root } else { self.history.nested.get(&reading.stack.id)? };
        Some((scope.clone(), self.history.operation(&scope.jid)?))
    }

    fn open_action(&self, event: &StackEvent, stack: &Stack) -> Option<usize> {
        self.history.actions.iter().rposition(|action| {
            action.ended_at.is_none()
                && action.stack == stack.id
                && action.resource == event.resource_name
                && action.name == event.action()
        })
    }

    pub(super) fn resource_event(&mut self, event: &StackEvent, reading: &StackEvents) {
        // Signals and hooks only repeat a resource's status.
        let is_hook = event.reason().contains("Hook ") && event.reason().ends_with(" is cleared");
        if matches!(event.action(), INIT | "SIGNAL") || is_hook {
            return;
        }
        let open = self.open_action(event, &reading.stack);
        if let Some(index) = open.filter(|_| !event.is_start()) {
            if reading.is_root && event.state() == State::Failed {
                if self.history.jids().last() == Some(&self.history.actions[index].jid) {
                    self.history.overtaken_failures.clear();
                } else {
                    self.history.overtaken_failures.push(event.reason().into());
                }
            }
            return self.end(index, event, false);
        }
        let Some((scope, operation)) = self.scope(reading) else { return };
        let is_repeat = open.is_some_and(|index| self.history.actions[index].jid == scope.jid);
        let is_in_operation = match operation.status.state {
            State::InProgress => true,
            // Resources still start for a while after a failure.
            state if reading.is_root => event.is_start() && state == State::Failed,
            // A nested stack is read after the root, which may have ended by then.
            _ => event.is_start() || event.event_time <= operation.last_event_at,
        };
        if is_in_operation && !is_repeat {
            let index = self.begin(event, &reading.stack, &scope);
            if !event.is_start() {
                self.end(index, event, false);
            }
        }
    }

    /// Returns the new action's index.
    fn begin(&mut self, event: &StackEvent, stack: &Stack, scope: &ResourceScope) -> usize {
        let minion = scope.minion(&event.resource_name);
        let reports = self.reports.entry(scope.jid.clone()).or_default();
        reports.listed.insert(minion.clone());
        if event.is_start() {
            let operation = self.history.operation(&scope.jid);
            let returns = operation.and_then(|operation| operation.returns.get(&minion)).copied().unwrap_or(0);
            reports.changes.push((event.event_time, Change::Resumed { minion: minion.clone(), returns }));
        }
        self.history.actions.push(ResourceAction {
            jid: scope.jid.clone(),
            stack: stack.id.clone(),
            resource: event.resource_name.clone(),
            minion,
            name: event.action().into(),
            physical: event.physical_resource_id.clone(),
            began_at: event.event_time,
            ended_at: None,
        });
        self.history.actions.len() - 1
    }

    fn end(&mut self, index: usize, event: &StackEvent, recovered: bool) {
        let action = &mut self.history.actions[index];
        action.ended_at = Some(event.event_time);
        if let Some(operation) = self.history.operations.iter_mut().find(|operation| operation.jid == action.jid) {
            *operation.returns.entry(action.minion.clone()).or_default() += 1;
        }
        let outcome = Outcome { recovered, ..outcome(event, action.began_at) };
        let returned = Change::Returned(action.minion.clone(), outcome.into());
        self.reports.entry(action.jid.clone()).or_default().changes.push((event.event_time, returned));
    }

    /// Announces the resources that are still to come. After a gap, also ends those whose end event was lost.
    pub(super) fn add_listed(&mut self, reading: &StackEvents) {
        let Some((scope, operation)) = self.scope(reading) else { return };
        let operation = operation.clone();
        for resource in &reading.resources {
            let minion = scope.minion(&resource.resource_name);
            let Status { action, state } = &resource.resource_status;
            let is_to_come = match &*operation.status.action {
                CREATE | "UPDATE" => action == INIT && operation.status.state != State::Complete,
                DELETE => action != INIT && operation.is_open(),
                _ => false,
            };
            if is_to_come {
                self.reports.entry(scope.jid.clone()).or_default().listed.insert(minion.clone());
            }
            let has_ended = action != INIT && matches!(state, State::Complete | State::Failed);
            let updated_at = resource.updated_time.filter(|&time| time >= operation.began_at);
            if let Some(time) = updated_at.filter(|_| reading.is_after_gap && has_ended) {
                let event = StackEvent {
                    id: String::new(),
                    event_time: time,
                    resource_name: resource.resource_name.clone(),
                    physical_resource_id: resource.physical_resource_id.clone(),
                    resource_status: resource.resource_status.clone(),
                    resource_status_reason: resource.resource_status_reason.clone(),
                };
                let index = match self.open_action(&event, &reading.stack) {
                    Some(index) => index,
                    None if operation.returns.contains_key(&minion) => continue,
                    None => self.begin(&event, &reading.stack, &scope),
                };
                self.end(index, &event, true);
            }
        }
    }
}

fn outcome(event: &StackEvent, began_at: Time) -> Outcome {
    let name = event.action().to_lowercase();
    let has_failed = event.state() == State::Failed;
    let status = if has_failed { StepStatus::Failed } else { StepStatus::Succeeded };
    let changed = !has_failed && !matches!(&*name, "check" | "snapshot");
    let step = Step {
        id: name.clone(),
        status,
        changed,
        name,
        comment: if event.reason() == "state changed" { String::new() } else { event.reason().into() },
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
