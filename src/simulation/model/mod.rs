//! Checks the promises. It knows the plan, each commit that was really made, and all that any client was told.
//!
//! It uses none of jobtide's rules. It reads events as JSON, as a client would, and holds them against the manual.

mod ending;
mod log;
mod output;
mod streams;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Arguments;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use streams::Interest;
pub use views::Shown;

use super::plan::{FaultKind, Plan};
use crate::job::Time;
use crate::store::{Cursor, Seq};
use log::{Event, Stored};
use output::StoredChunk;
use streams::{Notifications, Stream};

/// The README's five, and what goes without saying.
#[derive(Clone, Copy, Debug)]
pub enum Promise {
    StoredBeforeTold,
    NoSilentGap,
    EveryMinionEnds,
    OneTruth,
    StopMeansStop,
    NoPanic,
}

#[derive(Debug, derive_more::Display)]
#[display("{promise:?}: {what}")]
pub struct Violation {
    pub promise: Promise,
    pub what: String,
}

type Checked = Result<(), Violation>;

macro_rules! require {
    ($promise:expr, $holds:expr, $($what:tt)+) => {
        if !$holds {
            return Err($crate::simulation::model::Violation { promise: $promise, what: format!($($what)+) });
        }
    };
}
pub(super) use require;

/// All that happened in a run, in order.
#[derive(Clone)]
pub struct Trace {
    digest: u64,
    is_printed: bool,
}

impl Trace {
    pub fn new(is_printed: bool) -> Self {
        Self { digest: 0, is_printed }
    }

    pub fn add(&mut self, line: Arguments) {
        let line = line.to_string();
        self.digest = xxh3_64_with_seed(line.as_bytes(), self.digest);
        if self.is_printed {
            println!("{line}");
        }
    }

    pub fn digest(&self) -> u64 {
        self.digest
    }
}

pub struct Model {
    pub plan: Arc<Plan>,
    /// The true time.
    pub now: Duration,
    /// The part of that in which a node could have taken a report.
    pub uptime: Duration,
    pub trace: Trace,
    /// The first one.
    pub violation: Option<Violation>,

    /// What the store holds now.
    stored: Stored,
    backup: Option<Stored>,
    pub restored_at: Option<Duration>,
    /// All that was ever committed, by id, even if retention or the restore has removed it since.
    all_events: BTreeMap<String, Arc<Event>>,
    all_chunks: BTreeMap<String, Arc<StoredChunk>>,
    /// Retention has removed the events up to here, and these jobs, even if the restore has brought some back.
    pruned_until: Seq,
    removed_jobs: BTreeSet<String>,

    /// When the master fired an event with no node connected.
    unheard_at: Vec<Duration>,
    pub streams: Vec<Stream>,
    /// The last chunk of each job that the follower has got.
    followed: BTreeMap<String, Cursor>,
    notifications: Notifications,
    /// Whether anyone has looked at the jobs since the last event.
    is_seen: bool,
}

impl Model {
    pub fn new(plan: Arc<Plan>, trace: Trace) -> Self {
        Self {
            plan,
            now: Duration::ZERO,
            uptime: Duration::ZERO,
            trace,
            violation: None,
            stored: Stored::default(),
            backup: None,
            restored_at: None,
            all_events: BTreeMap::new(),
            all_chunks: BTreeMap::new(),
            pruned_until: 0,
            removed_jobs: BTreeSet::new(),
            unheard_at: Vec::new(),
            streams: Vec::new(),
            followed: BTreeMap::new(),
            notifications: Notifications::default(),
            is_seen: false,
        }
    }

    pub fn note(&mut self, what: Arguments) {
        self.trace.add(format_args!("{:6.1} {what}", self.now.as_secs_f64()));
    }

    pub fn wall(&self) -> Time {
        self.plan.wall(self.now)
    }

    pub fn has_fault(&self, kind: FaultKind) -> bool {
        self.plan.has_fault(kind, self.now)
    }

    pub fn fired(&mut self, tag: &str, listeners: usize) {
        self.note(format_args!("the master fires {tag} to {listeners}"));
        if listeners == 0 {
            self.unheard_at.push(self.now);
        }
    }

    pub fn back_up(&mut self) {
        self.backup = Some(self.stored.clone());
    }

    pub fn restore(&mut self) {
        self.stored = self.backup.take().unwrap();
        self.restored_at = Some(self.now);
        self.is_seen = false;
    }
}

#[derive(Clone, derive_more::Deref)]
pub struct SharedModel(Arc<Mutex<Model>>);

impl SharedModel {
    pub fn new(model: Model) -> Self {
        Self(Arc::new(model.into()))
    }

    /// A violation ends the run after this tick.
    pub fn check(&self, check: impl FnOnce(&mut Model) -> Checked) {
        let mut model = self.lock();
        if let Err(violation) = check(&mut model) {
            model.violation.get_or_insert(violation);
        }
    }
}

fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
