//! Where reports come from, and whether that place is being heard.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status::words;
use super::{EventBody, Time};

words! {
    SourceKind { Salt, Heat, Puppet, Push }
}

impl SourceKind {
    /// Whether the sender waits for our answer. If so it can be refused, and misses nothing while we are away.
    pub fn awaits_answer(self) -> bool {
        matches!(self, Self::Push | Self::Puppet)
    }

    /// Whether it is asked for its own record, and so counts as heard only once we have caught up with that.
    pub fn is_polled(self) -> bool {
        self == Self::Heat
    }

    /// Whether what was missed during an outage is fetched once it is over.
    pub fn recovers_afterwards(self) -> bool {
        self == Self::Salt
    }

    /// Whether this kind's reports count toward a job that `owner` began.
    pub fn may_join(self, owner: Self) -> bool {
        self == owner || (self.awaits_answer() && owner.awaits_answer())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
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

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{}/{name}", self.kind),
            None => write!(f, "{}", self.kind),
        }
    }
}

impl FromStr for Source {
    type Err = strum::ParseError;

    fn from_str(path: &str) -> Result<Self, Self::Err> {
        let (kind, name) = path.split_once('/').map_or((path, None), |(kind, name)| (kind, Some(name.into())));
        Ok(Self { kind: kind.parse()?, name })
    }
}

/// What a source that we listen to says about its own connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hearing {
    /// Everything up to `at` has been reported. Repeated while connected, so that a crash has a known start.
    Up {
        at: Time,
    },
    Down {
        at: Time,
        reason: String,
    },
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
        reason: String,
    },
}

pub const OUR_DOWNTIME: &str = "jobtide was not running";

impl SourceState {
    /// The state with which a server starts, given the one that the last server left.
    pub fn at_start(stored: Option<Self>) -> Self {
        match stored {
            None => Self::Connecting { since: None },
            Some(Self::Up { heard_at }) => Self::Connecting { since: Some(heard_at) },
            Some(unheard) => unheard,
        }
    }

    /// Moves to the next state. The events alternate between `source-down` and `source-up`, one pair per outage.
    pub fn hear(&mut self, hearing: Hearing) -> Vec<EventBody> {
        let down = |reason: &str| EventBody::SourceDown { reason: reason.into() };
        let up = |since| EventBody::SourceUp { reason: "connected".into(), since };
        let (next, events) = match (self.clone(), hearing) {
            (Self::Up { .. }, Hearing::Up { at }) => (Self::Up { heard_at: at }, vec![]),
            (Self::Connecting { since: None }, Hearing::Up { at }) => (Self::Up { heard_at: at }, vec![up(at)]),
            (Self::Connecting { since: Some(since) }, Hearing::Up { at }) => {
                (Self::Up { heard_at: at }, vec![down(OUR_DOWNTIME), up(since)])
            }
            (Self::Down { since, .. }, Hearing::Up { at }) => (Self::Up { heard_at: at }, vec![up(since)]),
            (Self::Down { since, .. }, Hearing::Down { reason, .. }) => (Self::Down { since, reason }, vec![]),
            (Self::Connecting { since: Some(since) }, Hearing::Down { reason, .. })
            | (Self::Up { .. } | Self::Connecting { since: None }, Hearing::Down { at: since, reason }) => {
                let event = down(&reason);
                (Self::Down { since, reason }, vec![event])
            }
        };
        *self = next;
        events
    }

    pub fn is_up(&self) -> bool {
        matches!(self, Self::Up { .. })
    }

    /// Since when, and why, this source has not been heard.
    pub fn blind(&self) -> Option<(Time, &str)> {
        match self {
            Self::Up { .. } | Self::Connecting { since: None } => None,
            Self::Connecting { since: Some(since) } => Some((*since, OUR_DOWNTIME)),
            Self::Down { since, reason } => Some((*since, reason)),
        }
    }
}
