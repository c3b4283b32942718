//! What goes into a store and comes out of it.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Cursor, Seq};
use crate::job::{Call, EventType, Functions, Jid, Job, LauncherId, Minion, MinionId, Node, OutageCause, Source, Time};

/// The store's own number for a job. Unlike jids these ascend, which keeps inserts cheap. It is also a
/// position in the job list, which stays valid while newer jobs arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
pub struct JobKey(pub i64);

impl JobKey {
    /// No job has this key. Events about a source are filed under it.
    pub const NONE: Self = Self(0);
    /// Nor this one. Changes of minions' conditions are filed under it, so that no job's replay reads them.
    pub const FLEET: Self = Self(-1);
}

impl FromStr for JobKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self).map_err(|_| "is not a place in the list; follow `next` unchanged")
    }
}

/// The one row that every write locks and updates.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    /// After the newest event.
    pub cursor: Cursor,
    /// Before the oldest event kept.
    pub floor: Cursor,
    pub last_job: JobKey,
    /// The last moment at which a server is known to have been taking reports.
    pub alive_at: Time,
}

#[derive(Clone, Debug)]
pub struct StoredJob {
    pub key: JobKey,
    pub job: Job,
    /// Before its first event.
    pub start: Cursor,
    /// Its latest `finished` event.
    pub finished_seq: Option<Seq>,
    pub launcher: Option<LauncherId>,
}

impl StoredJob {
    /// The event at which this job's history ends, unless it is running.
    pub fn end(&self) -> Option<Seq> {
        self.job.finished_at.and(self.finished_seq)
    }
}

/// A job with its call and its minions.
pub struct WholeJob {
    pub job: Job,
    pub call: Call,
    pub minions: Vec<(MinionId, Minion)>,
}

impl WholeJob {
    pub fn minions_that(&self, condition: impl Fn(&Minion) -> bool) -> Vec<MinionId> {
        self.minions.iter().filter(|(_, minion)| condition(minion)).map(|(id, _)| id.clone()).collect()
    }
}

/// A job in a list, with only as much of its call as a list can carry.
#[derive(Debug)]
pub struct ListedJob {
    pub stored: StoredJob,
    pub call: Call,
    pub arg_omitted: bool,
}

#[derive(Debug)]
pub struct NewEvent {
    pub cursor: Cursor,
    pub time: Time,
    pub job: JobKey,
    pub source: Source,
    pub kind: EventType,
    pub minion: Option<MinionId>,
    pub status: Option<&'static str>,
    pub json: String,
}

/// An event as it was written, with what filters need to know of it.
#[derive(Clone, Debug)]
pub struct StoredEvent {
    pub cursor: Cursor,
    pub job: Option<Arc<EventJob>>,
    pub source: Source,
    pub kind: EventType,
    pub minion: Option<String>,
    pub status: Option<String>,
    pub json: String,
}

impl StoredEvent {
    /// A source's outage may hide an event of any job, so it concerns every subscriber.
    pub fn concerns_all_jobs(&self) -> bool {
        self.job.is_none() && self.kind != EventType::MinionCondition
    }
}

/// The job that an event is about.
#[derive(Debug)]
pub struct EventJob {
    pub key: JobKey,
    pub jid: Jid,
    pub fun: Functions,
    pub user: Option<String>,
    pub launcher: Option<LauncherId>,
}

/// A deadline that has passed: a minion's, or the job's own.
#[derive(Debug)]
pub struct Due {
    pub jid: Jid,
    pub minion: Option<MinionId>,
}

/// A period in which a source was not heard.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Gap {
    pub since: Time,
    /// None while it lasts.
    pub until: Option<Time>,
    pub reason: OutageCause,
    /// The source has since been asked for what was missed.
    pub recovered: bool,
}

/// A job that jobtide was asked to publish.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub jid: Jid,
    pub launcher: LauncherId,
    pub key: Option<String>,
    /// A digest of the credential that asked.
    pub credential: String,
    /// A digest of what it asked for, which only the same credential can make again.
    pub request: String,
    /// A digest of the same without its secrets, which any credential of the launcher can make.
    pub redacted_request: Option<String>,
    /// The name of the token or account.
    pub by: Option<String>,
    pub rerun_of: Option<Jid>,
    /// Set if the launcher chose the jid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<JidClaim>,
    /// The source has said that it started the job, and `jid` is the one that it chose.
    #[serde(default)]
    pub is_confirmed: bool,
    pub first_sent_at: Time,
    /// Until then someone is sending it, and nobody else may.
    pub sending_until: Time,
}

impl Launch {
    pub fn unsent(jid: Jid, launcher: LauncherId, now: Time) -> Self {
        Self {
            jid,
            launcher,
            key: None,
            credential: String::new(),
            request: String::new(),
            redacted_request: None,
            by: None,
            rerun_of: None,
            claim: None,
            is_confirmed: false,
            first_sent_at: now,
            sending_until: now,
        }
    }
}

/// The call for which someone chose a jid. Another's job may get the same jid, and must not become theirs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JidClaim {
    pub fun: String,
    /// Only a digest, as a target can hold a secret.
    pub tgt: u64,
    pub user: Option<String>,
}

impl JidClaim {
    /// A source publishes a job within this time, or never.
    pub const LIFE: Duration = Duration::from_secs(60);

    pub fn new(fun: String, tgt: &str, user: Option<String>) -> Self {
        Self { fun, tgt: xxh3_64(tgt.as_bytes()), user }
    }

    /// Other reports say less of the call, or nothing, so it is the announcement that settles this.
    pub fn fits(&self, call: &Call) -> bool {
        let has_same_target = call.tgt.is_empty() || xxh3_64(call.tgt.as_bytes()) == self.tgt;
        match (&self.user, &call.user) {
            _ if call.fun.is_empty() => true,
            (Some(own), Some(user)) => own == user,
            _ => call.fun.to_string() == self.fun && has_same_target,
        }
    }
}

/// A batch that jobtide has launched, and of which a wave may still come.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenBatch {
    pub launched_at: Time,
}

/// A job of the source's that is a wave of such a batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wave {
    pub batch: Jid,
}

/// The room that a store takes.
#[derive(Clone, Copy, Debug)]
pub struct StoreSize {
    /// Without what it has freed for reuse.
    pub used: u64,
    pub on_disk: u64,
}

/// One node's right to do what only one at a time may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub holder: Node,
    pub until: Time,
}
