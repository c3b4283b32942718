//! The parts of Heat's answers that are used.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize};

use crate::job::Time;

pub const CREATE: &str = "CREATE";
pub const DELETE: &str = "DELETE";
pub const ROLLBACK: &str = "ROLLBACK";
/// The "action" of a resource that has not started.
pub const INIT: &str = "INIT";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    InProgress,
    Complete,
    Failed,
    #[strum(disabled)]
    Unknown,
}

/// Such as `UPDATE_IN_PROGRESS`.
#[derive(Clone, Debug, PartialEq, Eq, serde_with::SerializeDisplay, Deserialize)]
#[serde(from = "String")]
pub struct Status {
    pub action: String,
    pub state: State,
}

impl From<String> for Status {
    fn from(text: String) -> Self {
        let known = text.split_once('_').and_then(|(action, state)| Some((action.into(), state.parse().ok()?)));
        let (action, state) = known.unwrap_or((text, State::Unknown));
        Self { action, state }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.state {
            State::Unknown => f.write_str(&self.action),
            state => write!(f, "{}_{state}", self.action),
        }
    }
}

/// A stack as a list shows it. If this differs from last time, the stack has new events.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    pub id: String,
    pub stack_name: String,
    pub stack_status: Status,
    #[serde(deserialize_with = "time")]
    pub creation_time: Time,
    #[serde(default, deserialize_with = "time_if_any")]
    updated_time: Option<Time>,
    #[serde(default, deserialize_with = "time_if_any")]
    deletion_time: Option<Time>,
}

impl Stack {
    /// When its latest operation began. Heat's legacy engine records that only for a create or an update.
    pub fn changed_at(&self) -> Time {
        self.updated_time.unwrap_or(self.creation_time)
    }

    pub fn was_active_after(&self, time: Time) -> bool {
        self.changed_at() >= time || self.deletion_time >= Some(time) || self.stack_status.state == State::InProgress
    }

    pub fn is_deleted(&self) -> bool {
        self.deletion_time.is_some()
    }

    /// An owner refers to a nested stack by name while creating it, and by id after that.
    pub fn is_called(&self, physical_id: &Option<String>) -> bool {
        physical_id.as_ref().is_some_and(|id| *id == self.id || *id == self.stack_name)
    }
}

#[derive(Debug, Deserialize)]
pub struct StackDetail {
    #[serde(flatten)]
    pub stack: Stack,
    pub timeout_mins: Option<serde_json::Number>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct StackEvent {
    pub id: String,
    /// In whole seconds, so many are equal.
    #[serde(deserialize_with = "time")]
    pub event_time: Time,
    pub resource_name: String,
    pub physical_resource_id: Option<String>,
    pub resource_status: Status,
    pub resource_status_reason: Option<String>,
}

impl StackEvent {
    /// Whether it is about the stack itself. Names cannot show that, as a resource may have the name of its stack.
    pub fn is_own(&self, stack: &Stack) -> bool {
        self.physical_resource_id.as_ref() == Some(&stack.id)
    }

    pub fn is_start(&self) -> bool {
        self.state() == State::InProgress
    }

    pub fn is_start_of(&self, stack: &Stack) -> bool {
        self.is_start() && self.is_own(stack)
    }

    pub fn state(&self) -> State {
        self.resource_status.state
    }

    pub fn action(&self) -> &str {
        &self.resource_status.action
    }

    pub fn reason(&self) -> &str {
        self.resource_status_reason.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Resource {
    pub resource_name: String,
    pub physical_resource_id: Option<String>,
    pub resource_status: Status,
    pub resource_status_reason: Option<String>,
    /// When its latest action began.
    #[serde(default, deserialize_with = "time_if_any")]
    pub updated_time: Option<Time>,
}

/// Older releases leave the zone out, and mean UTC.
fn time_if_any<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Time>, D::Error> {
    let Some(text) = Option::<String>::deserialize(deserializer)? else { return Ok(None) };
    let timestamp = text.parse::<Timestamp>().or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?));
    Ok(Some(timestamp.map_err(serde::de::Error::custom)?.into()))
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
    time_if_any(deserializer)?.ok_or_else(|| serde::de::Error::custom("a time is null"))
}
