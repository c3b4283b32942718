//! Where reports come from. Each source only translates: the rules of a job are in [`crate::job`].
//!
//! Scripts and Puppet push their reports, so `push` and `puppet` are only parsers. The server connects to Salt and Heat:
//! each has a [`SourceConfig`], which makes a [`Connector`]. One that can start jobs is also a [`Launcher`].
//! [`list`] names them all.

mod finding;
pub mod heat;
mod launcher;
pub mod list;
pub mod puppet;
pub mod push;
pub mod salt;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use finding::{Finding, Verdict};
pub use launcher::{Caller, KillPlan, LaunchError, Launched, Launcher, Launchers, Order, Target};

use crate::feed::Feed;
use crate::job::Source;
use crate::journal::Journal;
use crate::redact::Redactor;
use crate::store::Reader;

/// How to reach one outside system.
#[async_trait]
pub trait SourceConfig: std::fmt::Debug + Send + Sync {
    fn source(&self) -> Source;

    /// The system's name as people write it.
    fn title(&self) -> &'static str;

    /// The checks of `jobtide doctor`. They change nothing.
    async fn examine(&self) -> Vec<Finding>;

    /// Fails if a server could not work with these settings.
    fn check(&self) -> anyhow::Result<()> {
        Ok(())
    }

    /// It sends nothing until it is started.
    /// Whether it has accounts, and the means to find out what they may run.
    fn can_read_acl(&self) -> bool {
        false
    }

    fn connector(&self, core: Core) -> anyhow::Result<Arc<dyn Connector>>;
}

/// Follows one outside system, and submits its reports to the journal.
pub trait Connector: Send + Sync {
    fn handle(&self) -> &SourceHandle;

    /// Its tasks end with `stop`.
    fn start(self: Arc<Self>, tasks: &TaskTracker, stop: &CancellationToken);

    fn launcher(self: Arc<Self>) -> Option<Arc<dyn Launcher>> {
        None
    }
}

/// Code of ours that runs inside an outside system.
pub struct Plugin {
    pub system: &'static str,
    /// Below the folder that the user names.
    pub path: &'static str,
    pub code: &'static str,
    pub next_steps: &'static str,
}

/// What a source works with.
#[derive(Clone)]
pub struct Core {
    pub redactor: Redactor,
    pub journal: Journal,
    pub reader: Reader,
    pub feed: Feed,
}

/// A source that this server connects to, and what it has counted since the server started.
#[derive(Clone, Debug)]
pub struct SourceHandle {
    pub source: Source,
    pub counters: Arc<SourceCounters>,
}

#[derive(Debug, Default, serde::Serialize, schemars::JsonSchema)]
pub struct SourceCounters {
    pub received: AtomicU64,
    /// Skipped because they could not be read.
    pub undecodable: AtomicU64,
    /// Progress that was overtaken while it waited for the store.
    pub coalesced: AtomicU64,
    /// Lost because the store did not keep up, or refused them. Each run of these is a blind period.
    pub dropped: AtomicU64,
    /// Parts of the source that cannot be read just now, although the rest is, each with the cause.
    #[schemars(with = "Vec<String>")]
    pub unreadable: Mutex<Vec<String>>,
}
