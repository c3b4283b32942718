//! Durable storage, in SQLite or PostgreSQL. A store keeps what it is given and decides nothing.
//!
//! Reads are methods of [`Snapshot`], and writes of [`Transaction`]. Each is written once, in the file for its concern:
//! `log`, `jobs`, `list`, `search`, `history`, `same_call`, `fleet`, `output`, `sources`, `expectations`, `records`,
//! `audit` and `retention`. A database only implements [`sql::Session`].
//!
//! All of this blocks. The journal calls it from a thread of its own, and everyone else goes through [`Reader`].

mod audit;
mod cursor;
mod expectations;
mod filters;
mod fleet;
mod history;
mod jobs;
mod list;
mod location;
mod log;
mod output;
mod postgres;
mod reader;
mod records;
mod retention;
mod rows;
mod same_call;
mod search;
mod sources;
mod sql;
mod sqlite;
pub mod tables;

#[cfg(test)]
mod intercepted;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use tokio::sync::watch;

pub use audit::{AuditAction, AuditEntry};
pub use cursor::{Cursor, Seq, Tag};
pub use expectations::{NewExpectations, StoredExpectation};
pub use filters::{EventRange, JobFilter, MinionFilter, Within};
pub use fleet::{
    FleetChange, FleetEntry, FleetFilter, FleetKey, FleetOrder, FleetStep, GrantedFleet, MinionSummary, StepFilter,
};
pub use history::{HistoryFilter, HistoryPosition};
#[cfg(test)]
pub use intercepted::Commit;
pub use jobs::{JobChanges, JobColumns};
pub use location::Location;
pub use output::{Chunk, OutputState};
pub use postgres::Postgres;
#[cfg(any(test, fuzzing))]
pub use postgres::password_file::find as find_password;
pub use reader::Reader;
pub use records::Record;
pub use rows::{
    Due, EventJob, Gap, Head, JidClaim, JobKey, Launch, Lease, ListedJob, NewEvent, OpenBatch, StoreSize, StoredEvent,
    StoredJob, Wave, WholeJob,
};
pub use search::{has_words, searchable_outcome};
pub(crate) use sql::{Param, params};
pub use sqlite::Sqlite;
pub use tables::Table;

use search::SearchWord;
use sql::Session;

/// The store format that this version writes. Each database has this many migrations.
const FORMAT: usize = 7;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// No write can succeed just now, whatever it holds.
    #[error("the store is locked by another program")]
    Busy,
    #[error("the store cannot be reached: {0}")]
    Unreachable(String),
    /// Each attempt would take as long to fail.
    #[error("the store does not answer")]
    Silent,
    /// The commit was sent, and no answer came.
    #[error("the store did not confirm the write: {0}")]
    InDoubt(String),
    /// The fault lies in what was to be written, or in a row that it concerns. Trying again would not help.
    #[error("the store refused it: {0}")]
    Rejected(String),
    #[error("the read is no longer wanted")]
    Abandoned,
    #[error("the store failed: {0}")]
    Failed(String),
}

/// The other process may be a server that is just stopping, so this is worth retrying.
#[derive(Debug, thiserror::Error)]
#[error("the store {0} is held by another jobtide process; stop that one, or choose another --store")]
pub struct StoreInUse(String);

impl StoreError {
    pub fn failed(cause: impl std::fmt::Display) -> Self {
        Self::Failed(cause.to_string())
    }
}

fn check_format(format: usize) -> Result<()> {
    if format > FORMAT {
        let cause = format!("it has format {format}, and this jobtide reads up to {FORMAT}; upgrade jobtide");
        return Err(StoreError::Failed(cause));
    }
    Ok(())
}

pub trait Store: Send + Sync {
    fn read(&self) -> Result<Snapshot<'_>>;

    /// Waits for the one write lock.
    fn write(&self) -> Result<Transaction<'_>>;

    /// Whether its disk is known to be full. Small writes can then still succeed, in room that a failed one claimed.
    fn is_full(&self) -> bool;

    /// For a store that several servers share: the newest event that any of them has committed. Only a hint.
    fn shared(&self) -> Option<watch::Receiver<Seq>>;
}

/// The store at one instant, with every write that had been committed by then.
pub struct Snapshot<'a> {
    db: Box<dyn Session + 'a>,
    /// The bytes of returns that may still be unpacked. None once one was refused.
    may_unpack: Cell<Option<usize>>,
}

impl<'a> Snapshot<'a> {
    fn new(db: impl Session + 'a) -> Self {
        Self { db: Box::new(db), may_unpack: Some(usize::MAX).into() }
    }
}

/// Reads like a [`Snapshot`], and writes. Dropping it without a commit undoes its writes.
#[derive(derive_more::Deref)]
pub struct Transaction<'a>(Snapshot<'a>);
