//! What the journal records. These types are the wire format: an event is serialised once, when it is written.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::status::words;
use super::{
    Cause, Condition, Counts, Evidence, Jid, JobStatus, MinionId, MinionStatus, Origin, Progress, Stop, Time, is_false,
};

/// A `return`, `arg` or `minions` of more bytes than this is left out of an event, which links to it instead.
pub const INLINE_LIMIT: usize = 4096;

/// An event of a job, before it has a cursor.
#[derive(Clone, Debug, Serialize)]
pub struct Event {
    /// As it stands after this event.
    pub job_status: JobStatus,
    #[serde(flatten)]
    pub body: EventBody,
    /// The minions that a `published` or a `kill-sent` is about.
    #[serde(skip)]
    pub listed: Vec<MinionId>,
}

words! {
    EventType {
        Published, MinionStarted, MinionProgress, MinionReturned, TimedOut, MinionStopped, Finished, SourceDown, SourceUp,
        KillSent, Rerun, MinionCondition, Slow, Closed,
    }
}

/// Untagged, because the journal writes [`EventBody::kind`] among the fields that all events share.
#[serde_with::apply(
    Option => #[serde(skip_serializing_if = "Option::is_none")],
    bool => #[serde(skip_serializing_if = "is_false")],
)]
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum EventBody {
    Published {
        fun: String,
        arg: Option<Box<RawValue>>,
        arg_omitted: bool,
        tgt: String,
        tgt_cut: bool,
        #[serde_with(skip_apply)]
        user: Option<String>,
        #[serde_with(skip_apply)]
        parent: Option<Jid>,
        parent_inferred: bool,
        origin: Origin,
        recovered: bool,
        dry_run: bool,
        total: usize,
        minions: Option<Box<RawValue>>,
        minions_omitted: bool,
        href: Option<String>,
    },
    MinionStarted {
        minion: MinionId,
        evidence: Evidence,
        late: bool,
        unexpected: bool,
    },
    MinionProgress {
        minion: MinionId,
        #[serde(flatten)]
        progress: Progress,
    },
    MinionReturned {
        minion: MinionId,
        status: MinionStatus,
        #[serde_with(skip_apply)]
        changed: bool,
        would_change: bool,
        #[serde_with(skip_apply)]
        retcode: Option<i64>,
        #[serde_with(skip_apply)]
        reason: Option<String>,
        blocked_by: Option<Jid>,
        #[serde(rename = "return")]
        value: Option<Box<RawValue>>,
        return_omitted: bool,
        href: Option<String>,
        truncated: bool,
        late: bool,
        recovered: bool,
        unexpected: bool,
    },
    TimedOut {
        minion: MinionId,
        cause: Cause,
        reason: String,
    },
    MinionStopped {
        minion: MinionId,
        status: Stop,
        reason: String,
    },
    Finished {
        status: JobStatus,
        counts: Counts,
        reason: Option<String>,
        revised: bool,
        /// The status of the verdict that a revised one replaces.
        previous_status: Option<JobStatus>,
        dry_run: bool,
        #[serde(flatten)]
        subject: FinishedSubject,
    },
    SourceDown {
        reason: String,
    },
    SourceUp {
        reason: String,
        since: Time,
    },
    KillSent {
        by: String,
        total: usize,
    },
    Rerun {
        rerun: Jid,
        by: Option<String>,
    },
    MinionCondition {
        minion: MinionId,
        condition: Condition,
        previous: Condition,
        last_jid: Option<Jid>,
        reason: Option<String>,
        forgotten: bool,
    },
    Slow {
        usual_seconds: f64,
        awaited: usize,
        held_up_by: Vec<MinionId>,
    },
    Closed {
        awaited: usize,
    },
}

// What `finished` says beside the verdict, so that a receiver can act without a second request.
// Nothing is required, because the events that earlier releases stored lack all of it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(extend("required" = []))]
pub struct FinishedSubject {
    pub fun: String,
    pub user: Option<String>,
    pub href: String,
    /// Up to 20 of the minions that did not succeed: worst status first, and then by name.
    pub unsuccessful: Vec<MinionId>,
}

impl FinishedSubject {
    pub const MAX_UNSUCCESSFUL: usize = 20;
}

impl EventBody {
    pub fn kind(&self) -> EventType {
        match self {
            Self::Published { .. } => EventType::Published,
            Self::MinionStarted { .. } => EventType::MinionStarted,
            Self::MinionProgress { .. } => EventType::MinionProgress,
            Self::MinionReturned { .. } => EventType::MinionReturned,
            Self::TimedOut { .. } => EventType::TimedOut,
            Self::MinionStopped { .. } => EventType::MinionStopped,
            Self::Finished { .. } => EventType::Finished,
            Self::SourceDown { .. } => EventType::SourceDown,
            Self::SourceUp { .. } => EventType::SourceUp,
            Self::KillSent { .. } => EventType::KillSent,
            Self::Rerun { .. } => EventType::Rerun,
            Self::MinionCondition { .. } => EventType::MinionCondition,
            Self::Slow { .. } => EventType::Slow,
            Self::Closed { .. } => EventType::Closed,
        }
    }

    pub fn minion(&self) -> Option<&MinionId> {
        match self {
            Self::MinionStarted { minion, .. }
            | Self::MinionProgress { minion, .. }
            | Self::MinionReturned { minion, .. }
            | Self::TimedOut { minion, .. }
            | Self::MinionCondition { minion, .. }
            | Self::MinionStopped { minion, .. } => Some(minion),
            _ => None,
        }
    }

    /// The event's own `status` field, which the filter of that name compares.
    pub fn status(&self) -> Option<&'static str> {
        match self {
            Self::MinionReturned { status, .. } => Some(status.as_str()),
            Self::MinionStopped { status, .. } => Some(status.as_str()),
            Self::Finished { status, .. } => Some(status.as_str()),
            _ => None,
        }
    }
}
