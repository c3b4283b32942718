//! What people have done to a job through jobtide: launched it, run it again, or killed it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Jid, MinionId, Time};

/// `by` is the name of a token or of an account.
#[derive(Clone, Debug)]
pub enum Action {
    Launched { by: Option<String>, rerun_of: Option<Jid> },
    RunAgain { by: Option<String>, rerun: Jid },
    KillSent { by: String, minions: Vec<MinionId>, warnings: Vec<String> },
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actions {
    pub launched_by: Option<String>,
    pub rerun_of: Option<Jid>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reruns: Vec<Rerun>,
    /// The latest.
    pub kill: Option<Kill>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rerun {
    pub jid: Jid,
    pub by: Option<String>,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Kill {
    pub by: String,
    pub at: Time,
    /// What it could not stop.
    pub warnings: Vec<String>,
}

impl Actions {
    /// They are stored with the job, which every report rewrites.
    pub const MAX_RERUNS: usize = 100;

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The re-run that follows `after`, or the first one. An error if `after` is not a re-run of this job.
    pub fn rerun_after(&self, after: Option<&Jid>) -> Result<Option<&Rerun>, &'static str> {
        let Some(after) = after else { return Ok(self.reruns.first()) };
        let index = self.reruns.iter().position(|rerun| rerun.jid == *after).ok_or("is not a re-run of this job")?;
        Ok(self.reruns.get(index + 1))
    }
}
