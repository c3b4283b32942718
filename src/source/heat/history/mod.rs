//! Translates the events of a stack, and of the stacks nested in it, into reports. No I/O.
//!
//! Events do not name their operation. The root stack's own start opens one. A resource's end belongs to the operation
//! in which it started, even if another has begun since. A nested stack is a resource of its owner, and follows that.

mod resources;
#[cfg(test)]
mod tests;
mod translator;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wire::{Resource, Stack, StackDetail, StackEvent, State, Status};
use crate::job::{Draft, Jid, MinionId, Time};

/// How long after a timeout we wait for Heat to report it.
const GRACE: Duration = Duration::from_secs(30);

/// One stack's new events, and what else was read to explain them.
pub struct StackEvents {
    pub stack: Stack,
    pub events: Vec<StackEvent>,
    pub is_root: bool,
    /// Earlier events were purged, or never read.
    pub is_after_gap: bool,
    pub detail: Option<StackDetail>,
    pub resources: Vec<Resource>,
}

impl StackEvents {
    pub fn new(stack: Stack, is_root: bool) -> Self {
        Self { stack, events: Vec::new(), is_root, is_after_gap: false, detail: None, resources: Vec::new() }
    }
}

/// What is remembered of a root stack from one poll to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StackHistory {
    /// The last is the current one. An earlier one stays until its actions have ended.
    operations: Vec<Operation>,
    actions: Vec<ResourceAction>,
    /// By the id of a nested stack.
    nested: BTreeMap<String, ResourceScope>,
    /// The reasons of resources that just failed in an overtaken operation. Heat follows each with a failure of the
    /// whole stack, though the current operation goes on.
    overtaken_failures: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Operation {
    jid: Jid,
    status: Status,
    began_at: Time,
    #[serde(rename = "told_at")]
    last_event_at: Time,
    timeout: Duration,
    /// We reported it as timed out. Heat's own verdict can still replace that.
    is_overdue: bool,
    /// How many actions each resource has ended.
    returns: BTreeMap<MinionId, usize>,
}

/// The job that a stack's resources belong to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ResourceScope {
    jid: Jid,
    /// Goes before each resource's name, such as `members/`.
    prefix: String,
}

impl ResourceScope {
    fn minion(&self, resource: &str) -> MinionId {
        MinionId::lossy(&format!("{}{resource}", self.prefix))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ResourceAction {
    jid: Jid,
    stack: String,
    resource: String,
    minion: MinionId,
    name: String,
    physical: Option<String>,
    began_at: Time,
    ended_at: Option<Time>,
}

impl StackHistory {
    /// `readings` has the root first, and each nested stack after its owner.
    pub fn translate(&mut self, readings: Vec<StackEvents>, now: Time) -> Vec<Draft> {
        let mut translator = translator::HeatTranslator { history: self, reports: BTreeMap::new(), now };
        for reading in readings {
            translator.read(reading);
        }
        translator.give_up_if_overdue();
        let drafts = translator.drafts();
        self.forget_ended(now);
        drafts
    }

    fn forget_ended(&mut self, now: Time) {
        let Some(current) = self.operations.last().map(|operation| operation.jid.clone()) else { return };
        self.actions.retain(|action| {
            let operation = self.operations.iter().find(|operation| operation.jid == action.jid);
            let is_awaited = operation.is_some_and(|operation| now < action.began_at + operation.timeout + 2 * GRACE);
            // An overdue action may still end, so it is kept while its operation is current.
            action.ended_at.is_none() && (is_awaited || action.jid == current)
        });
        self.operations.retain(|one| one.jid == current || self.actions.iter().any(|action| action.jid == one.jid));
        self.nested.retain(|_, scope| self.operations.iter().any(|operation| operation.jid == scope.jid));
    }

    /// Whether this stack, or with None any stack, has an action that should end soon.
    pub fn awaits(&self, stack: Option<&str>, now: Time) -> bool {
        let longest = self.operations.iter().map(|operation| operation.timeout).max().unwrap_or_default();
        let mut actions = self.actions.iter().filter(|action| stack.is_none_or(|id| id == action.stack));
        actions.any(|action| now < action.began_at + longest + 2 * GRACE)
            || (stack.is_none() && self.operations.last().is_some_and(Operation::is_awaited))
    }

    /// The jobs that may still be waiting for events.
    pub fn jids(&self) -> impl Iterator<Item = &Jid> {
        self.operations.iter().map(|operation| &operation.jid)
    }

    /// The root stack's status, according to its events.
    pub fn status(&self) -> Option<&Status> {
        self.operations.last().map(|operation| &operation.status)
    }

    fn operation(&self, jid: &Jid) -> Option<&Operation> {
        self.operations.iter().find(|operation| operation.jid == *jid)
    }
}

impl Operation {
    fn is_open(&self) -> bool {
        self.status.state == State::InProgress
    }

    fn is_awaited(&self) -> bool {
        self.is_open() && !self.is_overdue
    }
}
