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
/// The "action" of a resource on which none has begun.
pub const INIT: &str = "INIT";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    InProgress,
    Complete,
    Failed,
    #[strum(disabled)]
    Unknown,
}

/// Such as `UPDATE_IN_PROGRESS`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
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

impl From<Status> for String {
    fn from(status: Status) -> Self {
        status.to_string()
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
    /// When its latest operation began. The legacy engine dates only a create or an update so.
    pub fn changed_at(&self) -> Time {
        self.updated_time.unwrap_or(self.creation_time)
    }

    /// Whether the list shows that an operation was at work on it after `time`.
    pub fn was_active_after(&self, time: Time) -> bool {
        self.changed_at() >= time || self.deletion_time >= Some(time) || self.stack_status.state == State::InProgress
    }

    pub fn is_deleted(&self) -> bool {
        self.deletion_time.is_some()
    }
}

/// A stack as it shows itself.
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
    /// Whether it is about the stack whose event it is. The name is no test, as a resource may share it.
    pub fn is_own(&self, stack: &Stack) -> bool {
        self.physical_resource_id.as_ref() == Some(&stack.id)
    }

    pub fn is_start(&self) -> bool {
        self.resource_status.state == State::InProgress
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
    let parse =
        |text: String| text.parse::<Timestamp>().or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?));
    Option::deserialize(deserializer)?
        .map(|text| parse(text).map(Time::from))
        .transpose()
        .map_err(serde::de::Error::custom)
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
    time_if_any(deserializer)?.ok_or_else(|| serde::de::Error::custom("a time is null"))
}
