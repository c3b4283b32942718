//! The parts of the server's answers that the commands use. Unknown types and fields are ignored.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::job::text::{duration, one_line};
use crate::job::{
    Counts, Jid, JobStatus, MinionId, MinionStatus, Origin, OutputStream, PreviousRun, Progress, Rerun, Time,
};
use crate::system::clock;

#[derive(Debug, Deserialize)]
pub struct PushAnswer {
    #[serde(default)]
    pub duplicates: usize,
    pub other_returns: usize,
    /// The seconds of silence that the job allows.
    pub timeout: Option<f64>,
}

#[derive(Debug, Deserialize)]
pub struct JobSnapshot {
    pub jid: Jid,
    pub fun: String,
    pub arg: Option<Box<RawValue>>,
    pub tgt: String,
    pub user: Option<String>,
    pub parent: Option<Jid>,
    pub origin: Option<Origin>,
    #[serde(default)]
    pub dry_run: bool,
    pub duration: Option<f64>,
    #[serde(default)]
    pub recovered: bool,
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
    pub usual_seconds: Option<f64>,
    pub expected_end: Option<Time>,
    #[serde(default)]
    pub slow: bool,
    #[serde(default)]
    pub held_up_by: Vec<MinionId>,
    #[serde(default)]
    pub partial: bool,
}

#[derive(Debug, Deserialize)]
pub struct KillSnapshot {
    pub by: String,
    pub unconfirmed: Vec<MinionId>,
}

#[serde_with::apply(bool => #[serde(default)])]
#[derive(Clone, Debug, Deserialize)]
pub struct MinionSnapshot {
    pub minion: MinionId,
    pub status: MinionStatus,
    pub changed: bool,
    pub would_change: bool,
    pub reason: Option<String>,
    pub late: bool,
    pub recovered: bool,
    pub truncated: bool,
    #[serde(flatten)]
    pub progress: Progress,
    pub progress_at: Option<Time>,
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub previous: Option<PreviousRun>,
}

impl MinionSnapshot {
    pub fn from_update(MinionUpdate { minion, reason, progress }: MinionUpdate, status: MinionStatus) -> Self {
        Self {
            minion,
            status,
            reason,
            progress,
            changed: false,
            would_change: false,
            late: false,
            recovered: false,
            truncated: false,
            progress_at: None,
            started_at: None,
            ended_at: None,
            previous: None,
        }
    }

    /// What there is to say besides its status, without terminal escapes.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.reason.as_deref().map(one_line));
        if self.status == MinionStatus::Running {
            let how_long =
                self.progress_at.map(|at| format!(", for {}", duration(clock::now().since(at)))).unwrap_or_default();
            notes.push(one_line(&self.progress.to_string()) + &how_long);
        }
        let flags = [
            (self.changed, "(changed)"),
            (self.would_change, "(would change)"),
            (self.late, "(late)"),
            (self.recovered, "(recovered)"),
            (self.truncated, "(truncated)"),
        ];
        notes.extend(flags.into_iter().filter(|&(is_set, _)| is_set).map(|(_, note)| note.into()));
        notes
    }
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
        #[serde(default)]
        dry_run: bool,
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
    Slow {
        held_up_by: Vec<MinionId>,
    },
    MinionOutput {
        minion: MinionId,
        stream: OutputStream,
        text: String,
    },
    End,
    Reset,
    Heartbeat,
    #[serde(other)]
    Other,
}
