//! How minions did in a job, compared with their last earlier runs of the same call.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Jid, MinionId, MinionStatus};

/// A minion's last earlier run of the same call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PreviousRun {
    pub jid: Jid,
    pub status: MinionStatus,
}

impl PreviousRun {
    /// With any other status, the minion did not run the job or has not ended.
    pub const STATUSES: [MinionStatus; 4] =
        [MinionStatus::Succeeded, MinionStatus::Failed, MinionStatus::Killed, MinionStatus::TimedOut];
}

/// In the order in which people want to read about them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub enum Trend {
    #[display("newly failing")]
    NewlyFailing,
    #[display("newly timed-out")]
    NewlyTimedOut,
    #[display("still failing")]
    StillFailing,
    #[display("still timed-out")]
    StillTimedOut,
    #[display("fixed")]
    Fixed,
    #[display("answering again")]
    AnsweringAgain,
}

impl Trend {
    /// A timeout is not a failure: nobody knows how that run went.
    fn between(previous: MinionStatus, now: MinionStatus) -> Option<Self> {
        use MinionStatus::{Failed, Killed, Succeeded, TimedOut};
        match (previous, now) {
            (Failed | Killed, Failed | Killed) => Some(Self::StillFailing),
            (_, Failed | Killed) => Some(Self::NewlyFailing),
            (TimedOut, TimedOut) => Some(Self::StillTimedOut),
            (_, TimedOut) => Some(Self::NewlyTimedOut),
            (Failed | Killed, Succeeded) => Some(Self::Fixed),
            (TimedOut, Succeeded) => Some(Self::AnsweringAgain),
            _ => None,
        }
    }

    /// The status whose sign and colour it takes.
    pub fn status(self) -> MinionStatus {
        match self {
            Self::NewlyFailing | Self::StillFailing => MinionStatus::Failed,
            Self::NewlyTimedOut | Self::StillTimedOut => MinionStatus::TimedOut,
            Self::Fixed | Self::AnsweringAgain => MinionStatus::Succeeded,
        }
    }
}

/// The minions of each trend, by name.
pub type Trends = BTreeMap<Trend, Vec<MinionId>>;

/// Takes minions in the order of their names, each with its previous status and then its present one.
pub fn compare<'a>(minions: impl Iterator<Item = (&'a MinionId, MinionStatus, MinionStatus)>) -> Trends {
    let mut trends = Trends::new();
    for (id, previous, now) in minions {
        if let Some(trend) = Trend::between(previous, now) {
            trends.entry(trend).or_default().push(id.clone());
        }
    }
    trends
}
