//! Where reports come from, and whether we are connected to it.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status::words;
use super::{EventBody, Time};

words! {
    SourceKind { Salt, Heat, Puppet, Push }
}

/// How a kind of source behaves. Each source declares its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourcePolicy {
    /// It waits for our answer, so its reports can be refused. Such sources may add to each other's jobs.
    Pushes,
    /// We listen to it. What we miss in an outage is fetched afterwards, and deadlines wait for that.
    Streams,
    /// We read its history. It counts as up only once we have caught up.
    Polled,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[display("{kind}{}", name.as_ref().map_or_else(String::new, |name| format!("/{name}")))]
pub struct Source {
    #[serde(rename = "source")]
    pub kind: SourceKind,
    /// Tells several sources of one kind apart.
    #[serde(rename = "source_name", default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Arc<str>>,
}

impl From<SourceKind> for Source {
    fn from(kind: SourceKind) -> Self {
        Self { kind, name: None }
    }
}

impl FromStr for Source {
    type Err = strum::ParseError;

    fn from_str(path: &str) -> Result<Self, Self::Err> {
        let (kind, name) = path.split_once('/').map_or((path, None), |(kind, name)| (kind, Some(name.into())));
        Ok(Self { kind: kind.parse()?, name })
    }
}

/// A change in our connection to a source. `Up` says that everything up to `at` has been reported. It is sent
/// repeatedly, so that a crash can be dated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConnectionChange {
    Up { at: Time },
    Down { at: Time, reason: OutageCause },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum SourceState {
    Up {
        heard_at: Time,
    },
    /// The server has just started, and the first attempt to connect will say what to publish.
    /// `since` is when the source was last heard, if it ever was.
    Connecting {
        since: Option<Time>,
    },
    Down {
        since: Time,
        reason: OutageCause,
    },
}

/// Why a source was down. The store and the API have it as text.
#[derive(Clone, Debug, PartialEq, Eq, serde_with::SerializeDisplay, Deserialize, JsonSchema, Display)]
#[display("{}", self.as_str())]
#[serde(from = "String")]
#[schemars(with = "String", inline, description = "")]
pub enum OutageCause {
    /// The fault was ours, and the source itself may have been well.
    NotRunning,
    Other(String),
}

impl OutageCause {
    pub fn as_str(&self) -> &str {
        match self {
            Self::NotRunning => "jobtide was not running",
            Self::Other(text) => text,
        }
    }
}

impl From<String> for OutageCause {
    fn from(text: String) -> Self {
        if text == Self::NotRunning.as_str() { Self::NotRunning } else { Self::Other(text) }
    }
}

impl SourceState {
    /// The state at start-up, given the one that the last server stored.
    pub fn at_start(stored: Option<Self>) -> Self {
        match stored {
            None => Self::Connecting { since: None },
            Some(Self::Up { heard_at }) => Self::Connecting { since: Some(heard_at) },
            Some(other) => other,
        }
    }

    /// Moves to the next state. The events alternate between `source-down` and `source-up`, one pair per outage.
    pub fn apply(&mut self, change: ConnectionChange) -> Vec<EventBody> {
        use ConnectionChange::{Down, Up};
        let down = |reason: &OutageCause| EventBody::SourceDown { reason: reason.as_str().into() };
        let up = |since| EventBody::SourceUp { reason: "connected".into(), since };
        let events = match (&*self, &change) {
            (Self::Up { .. }, Up { .. }) | (Self::Down { .. }, Down { .. }) => vec![],
            (_, Down { reason, .. }) => vec![down(reason)],
            (Self::Connecting { since: None }, Up { at }) => vec![up(*at)],
            (Self::Connecting { since: Some(since) }, Up { .. }) => vec![down(&OutageCause::NotRunning), up(*since)],
            (Self::Down { since, .. }, Up { .. }) => vec![up(*since)],
        };
        *self = match change {
            Up { at } => Self::Up { heard_at: at },
            Down { at, reason } => Self::Down { since: self.outage().map_or(at, |(since, _)| since), reason },
        };
        events
    }

    /// Restates its time for a wall clock that was set back.
    pub fn follow_step_back(&mut self, step: Duration) {
        if let Self::Up { heard_at: time } | Self::Connecting { since: Some(time) } | Self::Down { since: time, .. } =
            self
        {
            *time = *time - step;
        }
    }

    pub fn is_up(&self) -> bool {
        matches!(self, Self::Up { .. })
    }

    /// Since when, and why, the source is down.
    pub fn outage(&self) -> Option<(Time, &OutageCause)> {
        match self {
            Self::Up { .. } | Self::Connecting { since: None } => None,
            Self::Connecting { since: Some(since) } => Some((*since, &OutageCause::NotRunning)),
            Self::Down { since, reason } => Some((*since, reason)),
        }
    }
}
