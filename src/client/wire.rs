//! The parts of the server's answers that the commands use. Unknown types and fields are ignored.

use serde::Deserialize;

use crate::job::{Counts, Jid, JobStatus, MinionId, MinionStatus, Progress, Rerun, Time};

#[derive(Debug, Deserialize)]
pub struct PushAnswer {
    pub other_returns: usize,
    /// The seconds of silence that the job allows.
    pub timeout: Option<f64>,
}

#[derive(Debug, Deserialize)]
pub struct JobSnapshot {
    pub jid: Jid,
    pub fun: String,
    pub tgt: String,
    pub status: JobStatus,
    pub counts: Counts,
    pub reason: Option<String>,
    pub published_at: Time,
    pub cursor: String,
    pub seq: u64,
    pub finished_seq: Option<u64>,
    pub minions: Vec<MinionSnapshot>,
    pub next: Option<String>,
    #[serde(default)]
    pub replayed: bool,
    pub launched_by: Option<String>,
    pub rerun_of: Option<Jid>,
    #[serde(default)]
    pub reruns: Vec<Rerun>,
    pub kill: Option<KillSnapshot>,
}

#[derive(Debug, Deserialize)]
pub struct KillSnapshot {
    pub by: String,
    pub unconfirmed: Vec<MinionId>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct MinionSnapshot {
    pub minion: MinionId,
    pub status: MinionStatus,
    #[serde(default)]
    pub changed: bool,
    pub reason: Option<String>,
    #[serde(default)]
    pub late: bool,
    #[serde(default)]
    pub truncated: bool,
    #[serde(flatten)]
    pub progress: Progress,
}

/// An event whose type implies the minion's status.
#[derive(Clone, Debug, Deserialize)]
pub struct MinionUpdate {
    pub minion: MinionId,
    pub reason: Option<String>,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Debug, Deserialize)]
pub struct ReceivedEvent {
    pub id: String,
    pub seq: Option<u64>,
    pub time: Time,
    #[serde(flatten)]
    pub body: Body,
    /// As the server sent it.
    #[serde(skip)]
    pub json: String,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Body {
    Published {
        jid: Jid,
        fun: String,
        total: usize,
        #[serde(default)]
        minions: Vec<MinionId>,
    },
    MinionStarted(MinionUpdate),
    MinionProgress(MinionUpdate),
    TimedOut(MinionUpdate),
    MinionReturned(MinionSnapshot),
    MinionStopped(MinionSnapshot),
    Finished {
        status: JobStatus,
        counts: Counts,
        reason: Option<String>,
    },
    SourceDown {
        source: String,
        reason: String,
    },
    SourceUp {
        source: String,
    },
    KillSent {
        by: String,
    },
    Reset,
    Heartbeat,
    #[serde(other)]
    Other,
}
