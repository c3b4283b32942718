//! What kind of call a job makes, and which other jobs make the same one.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::status::words;
use super::{Call, Job, Minion, Source, SourceKind, text};

const FUN_LIMIT: usize = 64;

words! {
    Purpose {
        /// It brings a whole machine to its declared state.
        FullRun,
        /// A ping, or a question about the machine.
        LookUp,
        OtherWork,
        /// Its minions are not machines, but such as Heat's resources or a runner's master.
        OffMachine,
    }
}

/// How a source reads a call.
pub struct CallReading {
    pub purpose: Purpose,
    /// Equal for calls that ask for the same work, however they were written.
    pub identity: String,
    /// The system that runs it, if a script only announces it.
    pub run_by: Option<SourceKind>,
}

/// What is kept of a call with its [`Job`], so that a report need not load the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallProfile {
    pub purpose: Purpose,
    /// Cut short. It is only a label for metrics.
    pub fun: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_by: Option<SourceKind>,
    call: u64,
    target: u64,
}

impl CallProfile {
    pub fn new(source: &Source, call: &Call, CallReading { purpose, identity, run_by }: CallReading) -> Self {
        let source = run_by.map_or_else(|| source.clone(), Source::from);
        Self {
            purpose,
            run_by,
            fun: text::cut(&text::one_line(&call.fun.to_string()), FUN_LIMIT).into(),
            call: xxh3_64(format!("{source}\0{identity}").as_bytes()),
            target: xxh3_64(call.tgt.as_bytes()),
        }
    }
}

impl Job {
    /// None for a job of an older store format, until the journal has read its call.
    pub fn purpose(&self) -> Option<Purpose> {
        self.profile.as_ref().map(|profile| profile.purpose)
    }

    /// The source under which the fleet lists its minions.
    pub fn fleet_source(&self) -> Source {
        self.profile.as_ref().and_then(|profile| profile.run_by).map_or_else(|| self.source.clone(), Source::from)
    }

    /// The same for one minion, whose return may have come from another source than the job.
    pub fn fleet_source_of(&self, minion: &Minion) -> Source {
        minion.reported_run.map_or_else(|| self.fleet_source(), |run| run.by.into())
    }

    /// Equal for jobs of the same call, on whatever minions. A dry run is a different call. None without a function.
    pub fn call_digest(&self) -> Option<i64> {
        let profile = self.profile.as_ref().filter(|profile| !profile.fun.is_empty())?;
        Some(digest(&format!("{} {}", profile.call, self.asks_for_dry_run == Some(true))))
    }

    /// Equal for jobs that should take about as long: the same call, on the same target, in the same batches.
    pub fn timing_digest(&self) -> Option<i64> {
        let batch = self.batch.as_ref().map(|batch| serde_json::json!(batch.pacing).to_string()).unwrap_or_default();
        Some(digest(&format!("{} {} {batch}", self.call_digest()?, self.profile.as_ref()?.target)))
    }
}

/// It is stored, so it must never change.
fn digest(text: &str) -> i64 {
    xxh3_64(text.as_bytes()).cast_signed()
}
