//! Where reports come from. Each source only translates: the rules of a job are in [`crate::job`].

mod finding;
pub mod heat;
pub mod puppet;
pub mod push;
pub mod salt;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};

pub use finding::{Finding, Verdict};

use crate::feed::Feed;
use crate::job::Source;
use crate::journal::Journal;
use crate::redact::Redactor;
use crate::store::Reader;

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
pub struct Listener {
    pub source: Source,
    pub tally: Arc<Tally>,
}

#[derive(Debug, Default, serde::Serialize, schemars::JsonSchema)]
pub struct Tally {
    pub received: AtomicU64,
    /// Skipped because they could not be read.
    pub undecodable: AtomicU64,
    /// Progress that was overtaken while it waited for the store.
    pub coalesced: AtomicU64,
    /// Lost because the store did not keep up, or refused them. Each run of these is a blind period.
    pub dropped: AtomicU64,
    /// Parts of the source that cannot be read just now, although the rest is, each with the cause.
    unreadable: Mutex<Vec<String>>,
}

impl Tally {
    pub fn unreadable(&self) -> Vec<String> {
        self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_unreadable(&self, faults: Vec<String>) {
        *self.unreadable.lock().unwrap_or_else(PoisonError::into_inner) = faults;
    }
}
