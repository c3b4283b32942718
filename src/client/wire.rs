//! The parts of the server's answers that the commands use. Unknown types and fields are ignored.

use std::time::Duration;

use serde::Deserialize;

use crate::job::{Counts, Jid, JobStatus, MinionId, MinionStatus, Progress, Time};

#[derive(Debug, Deserialize)]
pub struct Receipt {
    pub other_returns: usize,
    timeout: Option<f64>,
}

impl Receipt {
    /// The silence that the job allows.
    pub fn timeout(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.timeout?).ok()
    }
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
    pub minions: Vec<Row>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Row {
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

#[derive(Debug)]
pub struct Event {
    pub seq: Option<u64>,
    pub time: Time,
    pub body: Body,
    /// As the server sent it.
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
    MinionStarted {
        minion: MinionId,
    },
    MinionProgress {
        minion: MinionId,
        #[serde(flatten)]
        progress: Progress,
    },
    MinionReturned(Row),
    MinionStopped(Row),
    TimedOut {
        minion: MinionId,
        reason: String,
    },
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
    Reset,
    Heartbeat,
    #[serde(other)]
    Other,
}

impl Event {
    /// The event, and its id.
    pub(super) fn parse(json: &str) -> serde_json::Result<(Self, String)> {
        #[derive(Deserialize)]
        struct Envelope {
            id: String,
            seq: Option<u64>,
            time: Time,
        }
        let Envelope { id, seq, time } = serde_json::from_str(json)?;
        Ok((Self { seq, time, body: serde_json::from_str(json)?, json: json.into() }, id))
    }
}
