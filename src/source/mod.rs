//! Where reports come from. Each source only translates: the rules of a job are in [`crate::job`].

mod finding;
pub mod push;
pub mod salt;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use finding::{Finding, Verdict};

use crate::job::Source;

/// A source that this server connects to, and what it has counted since the server started.
#[derive(Clone, Debug)]
pub struct Listener {
    pub source: Source,
    pub tally: Arc<Tally>,
}

#[derive(Debug, Default, serde::Serialize)]
pub struct Tally {
    pub received: AtomicU64,
    /// Skipped because they could not be read.
    pub undecodable: AtomicU64,
    /// Progress that was overtaken while it waited for the store.
    pub coalesced: AtomicU64,
    /// Lost because the store did not keep up. Each run of these is a blind period.
    pub dropped: AtomicU64,
}
