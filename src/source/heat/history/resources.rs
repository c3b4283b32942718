//! What the events and the list of a stack's resources say of an operation's minions.

use serde_json::json;

use super::translator::HeatTranslator;
use super::{GRACE, Operation, ResourceAction, Scope, StackEvents, StackHistory};
use crate::job::{Change, Outcome, Step, StepStatus, Time};
use crate::source::heat::wire::{CREATE, DELETE, INIT, Stack, StackEvent, State, Status};

impl HeatTranslator<'_> {
    /// Within one second, an end can come before its start.
    pub(super) fn put_start_first(&self, events: &mut [StackEvent], stack: &Stack) {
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

    /// A nested stack that starts outside any action of its owner, as when it scales, is part of no operation.
    pub(super) fn nest(&mut self, event: &StackEvent, stack: &Stack) {
        let is_its = |action: &&ResourceAction| {
            action.physical.as_ref().is_some_and(|physical| [&stack.id, &stack.stack_name].contains(&physical))
                && action.ended_at.is_none_or(|end| event.event_time <= end)
        };
        if event.is_start() {
            let mut owners = self.history.actions.iter().filter(is_its);
            // Of those that had not ended, the last that had begun; the first allows for clocks that differ.
            let first = owners.clone().find(|action| action.began_at <= event.event_time + GRACE);
            match owners.rfind(|action| action.began_at <= event.event_time).or(first) {
                Some(owner) => self
                    .history
                    .nested
                    .insert(stack.id.clone(), Scope { jid: owner.jid.clone(), prefix: format!("{}/", owner.minion) }),
                None => self.history.nested.remove(&stack.id),
            };
        }
    }

    fn scope(&self, stack: &Stack, is_root: bool) -> Option<(Scope, &Operation)> {
        let root = || Some(Scope { jid: self.history.operations.last()?.jid.clone(), prefix: String::new() });
        let scope = if is_root { root()? } else { self.history.nested.get(&stack.id)?.clone() };
        self.history.operations.iter().find(|operation| operation.jid == scope.jid).map(|operation| (scope, operation))
    }

    fn open_action(&self, event: &StackEvent, stack: &Stack) -> Option<usize> {
        self.history.actions.iter().rposition(|action| {
            action.ended_at.is_none()
                && action.stack == stack.id
                && action.resource == event.resource_name
                && action.name == event.action()
        })
    }

    pub(super) fn resource_event(&mut self, event: &StackEvent, stack: &Stack, is_root: bool) {
        // Signals and hooks repeat a resource's status, and are no action.
        let is_hook = event.reason().contains("Hook ") && event.reason().ends_with(" is cleared");
        if matches!(event.action(), INIT | "SIGNAL") || is_hook {
            return;
        }
        let open = self.open_action(event, stack);
        if let Some(index) = open.filter(|_| !event.is_start()) {
            if is_root && event.resource_status.state == State::Failed {
                let StackHistory { operations, actions, overtaken_failures, .. } = &mut *self.history;
                match operations.last().is_some_and(|current| current.jid == actions[index].jid) {
                    true => overtaken_failures.clear(),
                    false => overtaken_failures.push(event.reason().into()),
                }
            }
            return self.end(index, event, false);
        }
        let Some((scope, operation)) = self.scope(stack, is_root) else { return };
        let is_repeat = open.is_some_and(|index| self.history.actions[index].jid == scope.jid);
        // Work goes on for a while after a failure. A nested stack is read after its root may have ended.
        let is_within = match (operation.status.state, is_root) {
            (State::InProgress, _) => true,
            (state, true) => event.is_start() && state == State::Failed,
            (_, false) => event.is_start() || event.event_time <= operation.last_event_at,
        };
        if is_within && !is_repeat {
            let index = self.begin(event, stack, &scope);
            if !event.is_start() {
                self.end(index, event, false);
            }
        }
    }

    /// Gives the action's index.
    fn begin(&mut self, event: &StackEvent, stack: &Stack, scope: &Scope) -> usize {
        let minion = scope.minion(&event.resource_name);
        let reports = self.reports.entry(scope.jid.clone()).or_default();
        reports.listed.insert(minion.clone());
        if event.is_start() {
            let operation = self.history.operations.iter().find(|operation| operation.jid == scope.jid);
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

    /// From the list of resources: those still to come, and after a gap those whose end was lost.
    pub(super) fn add_listed(&mut self, reading: &StackEvents, is_root: bool) {
        let Some((scope, operation)) = self.scope(&reading.stack, is_root).map(|(scope, one)| (scope, one.clone()))
        else {
            return;
        };
        for resource in &reading.resources {
            let (minion, Status { action, state }) = (scope.minion(&resource.resource_name), &resource.resource_status);
            let is_to_come = match &*operation.status.action {
                CREATE | "UPDATE" => action == INIT && operation.status.state != State::Complete,
                DELETE => action != INIT && operation.is_open(),
                _ => false,
            };
            if is_to_come {
                self.reports.entry(scope.jid.clone()).or_default().listed.insert(minion.clone());
            }
            let ended = resource
                .updated_time
                .filter(|&time| time >= operation.began_at && matches!(state, State::Complete | State::Failed));
            if let Some(time) = ended.filter(|_| reading.is_after_gap && action != INIT) {
                let event = StackEvent {
                    id: String::new(),
                    event_time: time,
                    resource_name: resource.resource_name.clone(),
                    physical_resource_id: resource.physical_resource_id.clone(),
                    resource_status: resource.resource_status.clone(),
                    resource_status_reason: resource.resource_status_reason.clone(),
                };
                let is_unreported = !operation.returns.contains_key(&minion);
                let index = self
                    .open_action(&event, &reading.stack)
                    .or_else(|| is_unreported.then(|| self.begin(&event, &reading.stack, &scope)));
                index.into_iter().for_each(|index| self.end(index, &event, true));
            }
        }
    }
}

fn outcome(event: &StackEvent, began_at: Time) -> Outcome {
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
