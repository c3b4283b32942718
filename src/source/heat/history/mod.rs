//! From the events of a stack and of those nested in it, to reports. No I/O.
//!
//! Events name no operation. The root's own start opens one, and a resource's end belongs to the operation that saw
//! its start, even when another has begun since. A nested stack works for the operation of the resource that it is.

mod resources;
mod translator;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wire::{Resource, Stack, StackDetail, StackEvent, State, Status};
use crate::job::{Draft, Jid, MinionId, Time};

/// How long after its timeout Heat still has to say so itself.
const GRACE: Duration = Duration::from_secs(30);

/// One stack's new events, with what else was read to make sense of them.
pub struct StackEvents {
    pub stack: Stack,
    pub events: Vec<StackEvent>,
    /// What came before these is lost, or was never read.
    pub is_after_gap: bool,
    pub detail: Option<StackDetail>,
    pub resources: Vec<Resource>,
}

/// What must be remembered of a root stack from one reading to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StackHistory {
    /// The last is the current one. Earlier ones stay while a resource works for them.
    operations: Vec<Operation>,
    actions: Vec<ResourceAction>,
    /// By the id of a nested stack.
    nested: BTreeMap<String, Scope>,
    /// Why resources have just failed that worked for an overtaken operation. Heat writes a failure of the whole stack
    /// after each, though the current operation goes on.
    overtaken_failures: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Operation {
    jid: Jid,
    status: Status,
    began_at: Time,
    /// Of its latest own event.
    #[serde(rename = "told_at")]
    last_event_at: Time,
    timeout: Duration,
    /// We gave up on it, which Heat's verdict can take back.
    is_overdue: bool,
    /// How many actions each resource has ended.
    returns: BTreeMap<MinionId, usize>,
}

/// What a stack's resources are part of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Scope {
    jid: Jid,
    /// Such as `members/`.
    prefix: String,
}

impl Scope {
    fn minion(&self, resource: &str) -> MinionId {
        MinionId::lossy(&format!("{}{resource}", self.prefix))
    }
}

/// One action on one resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ResourceAction {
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

impl StackHistory {
    /// `readings` has the root first, and each nested stack after its owner.
    pub fn translate(&mut self, readings: Vec<StackEvents>, now: Time) -> Vec<Draft> {
        let drafts = translator::translate(self, readings, now);
        let is_awaited = |action: &ResourceAction| {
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
        self.nested.retain(|_, scope| self.operations.iter().any(|operation| operation.jid == scope.jid));
        drafts
    }

    /// Whether this stack, or with None any of them, has an action that should end soon.
    pub fn awaits(&self, stack: Option<&str>, now: Time) -> bool {
        let longest = self.operations.iter().map(|operation| operation.timeout).max().unwrap_or_default();
        let mut actions = self.actions.iter().filter(|action| stack.is_none_or(|id| id == action.stack));
        actions.any(|action| now < action.began_at + longest + 2 * GRACE)
            || (stack.is_none() && self.operations.last().is_some_and(|one| one.is_open() && !one.is_overdue))
    }

    /// The operations whose jobs may still be waiting for events.
    pub fn jids(&self) -> impl Iterator<Item = &Jid> {
        self.operations.iter().map(|operation| &operation.jid)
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
