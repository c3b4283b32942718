//! Durable storage, behind one interface. A store keeps what it is given and decides nothing.
//!
//! The interface blocks. The journal calls it from a thread of its own, and everyone else goes through [`Reader`].

mod cursor;
mod filters;
mod location;
mod postgres;
mod query;
mod reader;
mod rows;
mod sqlite;

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

pub use cursor::{Cursor, Seq, Tag};
pub use location::Location;
pub use postgres::Postgres;
pub use query::{EventQuery, JobQuery, MinionQuery};
pub use reader::Reader;
pub use rows::{Due, Gap, Head, JobKey, Launch, Lease, ListedJob, NewEvent, Size, StoredEvent, StoredJob, Subject};
pub use sqlite::Sqlite;

use tokio::sync::watch;

use crate::credential::{SignIn, Token};
use crate::job::{
    Call, ClockTime, Ears, Jid, JobStatus, KeptReturn, Minion, MinionId, ReturnRole, Source, SourceClock, SourceState,
    Time,
};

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
    #[error("the store failed: {0}")]
    Failed(String),
}

/// Perhaps by a server that is just stopping.
#[derive(Debug, thiserror::Error)]
#[error("the store {0} is held by another jobtide process; stop that one, or choose another --store")]
pub struct Held(String);

impl StoreError {
    pub fn failed(cause: impl std::fmt::Display) -> Self {
        Self::Failed(cause.to_string())
    }
}

pub trait Store: Send + Sync {
    /// A view of one instant, which shows every write that has been committed.
    fn read(&self) -> Result<Box<dyn Snapshot + '_>>;

    /// Takes the log's head lock. Dropping the transaction undoes it.
    fn write(&self) -> Result<Box<dyn Transaction + '_>>;

    /// Whether its disk is known to be full. Small writes can then still succeed, in room that a failed one claimed.
    fn is_full(&self) -> bool;

    /// For a store that several servers share: the newest event that any of them has committed. Only a hint.
    fn shared(&self) -> Option<watch::Receiver<Seq>>;
}

pub trait Snapshot {
    fn head(&self) -> Result<Head>;

    /// The tag of event `seq`, if that is still kept.
    fn tag(&self, seq: Seq) -> Result<Option<Tag>>;

    /// In order. The flag says that a limit cut the list short.
    fn events(&self, query: &EventQuery) -> Result<(Vec<StoredEvent>, bool)>;

    /// Those that exist, in any order.
    fn named_jobs(&self, jids: &[&Jid]) -> Result<Vec<StoredJob>>;
    fn job(&self, jid: &Jid) -> Result<Option<StoredJob>> {
        Ok(self.named_jobs(&[jid])?.pop())
    }

    fn call(&self, job: JobKey) -> Result<Call>;

    /// Newest first, in the order in which they became known.
    fn jobs(&self, query: &JobQuery) -> Result<Vec<ListedJob>>;

    /// By name.
    fn minions(&self, job: JobKey, query: &MinionQuery) -> Result<Vec<(MinionId, Minion)>>;

    /// One answer for each name, in their order.
    fn named_minions(&self, names: &[(JobKey, &MinionId)]) -> Result<Vec<Option<Minion>>>;
    fn minion(&self, job: JobKey, name: &MinionId) -> Result<Option<Minion>> {
        Ok(self.named_minions(&[(job, name)])?.pop().flatten())
    }

    /// The names of all of a job's minions, sorted.
    fn roster(&self, job: JobKey) -> Result<Vec<MinionId>>;

    /// In the order in which they came, each still packed.
    fn returns(&self, job: JobKey, minion: &MinionId) -> Result<Vec<(ReturnRole, Vec<u8>)>>;

    /// Up to `limit` deadlines of these sources, each up to its own time.
    fn due(&self, until: &[(Source, ClockTime)], limit: usize) -> Result<Vec<Due>>;

    /// This source's jobs that have a deadline, or a minion with one. Sorted.
    fn unsettled(&self, source: &Source) -> Result<Vec<Jid>>;

    fn clocks(&self) -> Result<Vec<(Source, SourceClock)>>;
    fn clock(&self, source: &Source) -> Result<SourceClock> {
        Ok(self.clocks()?.into_iter().find(|(one, _)| one == source).map(|(_, clock)| clock).unwrap_or_default())
    }

    fn sources(&self) -> Result<Vec<(Source, SourceState)>>;

    fn ears(&self, source: &Source) -> Result<Ears>;
    fn lease(&self, name: &str) -> Result<Option<Lease>>;
    /// Keys and states: all of this source's, or only the one with `key`.
    fn bookmarks(&self, source: &Source, key: Option<&str>) -> Result<Vec<(String, String)>>;
    /// The latest `limit` ended blind periods of `source` that overlap `from..until`, oldest first.
    fn gaps(&self, source: &Source, from: Time, until: Option<Time>, limit: usize) -> Result<Vec<Gap>>;

    fn launch(&self, jid: &Jid) -> Result<Option<Launch>>;
    fn launch_with_key(&self, key: &str) -> Result<Option<Launch>>;

    fn token(&self, digest: &str) -> Result<Option<Token>>;
    /// Revoked and expired ones too.
    fn tokens(&self) -> Result<Vec<Token>>;
    fn sign_in(&self, digest: &str) -> Result<Option<SignIn>>;

    fn count_jobs(&self) -> Result<Vec<(JobStatus, u64)>>;
    fn size(&self) -> Result<Size>;
}

pub trait Transaction: Snapshot {
    fn put_jobs(&mut self, jobs: &[&StoredJob]) -> Result<()>;
    /// After their jobs.
    fn put_calls(&mut self, calls: &[(&StoredJob, &Call)]) -> Result<()>;
    fn put_minions(&mut self, minions: &[(&StoredJob, &MinionId, &Minion)]) -> Result<()>;
    fn add_returns(&mut self, returns: &[(JobKey, &KeptReturn)]) -> Result<()>;
    fn add_events(&mut self, events: &[NewEvent]) -> Result<()>;

    fn put_source(&mut self, source: &Source, state: &SourceState, ears: &Ears) -> Result<()>;
    fn put_clock(&mut self, source: &Source, clock: &SourceClock) -> Result<()>;
    fn put_lease(&mut self, name: &str, lease: &Lease) -> Result<()>;

    /// None removes it.
    fn put_bookmark(&mut self, source: &Source, key: &str, state: Option<&str>) -> Result<()>;
    fn add_gap(&mut self, source: &Source, gap: &Gap) -> Result<()>;

    /// Marks the blind period that ended at `until`.
    fn mark_recovered(&mut self, source: &Source, until: Time) -> Result<()>;

    fn put_launch(&mut self, launch: &Launch) -> Result<()>;

    fn remove_launch(&mut self, jid: &Jid) -> Result<()>;
    fn put_token(&mut self, token: &Token) -> Result<()>;
    fn put_sign_in(&mut self, sign_in: &SignIn) -> Result<()>;
    fn remove_sign_in(&mut self, digest: &str) -> Result<()>;

    /// Removes up to `limit` of the events after `floor`, stopping at the first that is not older than `before`.
    /// Gives the last one removed.
    fn prune_events(&mut self, floor: Seq, before: Time, limit: usize) -> Result<Option<Cursor>>;
    /// Removes up to `limit` jobs that finished by `floor`, await no minion and have no event left. True if there were any.
    fn discard_jobs(&mut self, floor: Seq, limit: usize) -> Result<bool>;
    /// Removes up to `limit` minions or returns of discarded jobs. True if there was anything to do.
    fn sweep(&mut self, limit: usize) -> Result<bool>;
    /// Removes what is older than `before` and concerns no job that is kept, and sign-ins that expired by `lapsed`.
    fn tidy(&mut self, before: Time, lapsed: Time) -> Result<()>;

    /// Moves the head, and returns once everything is durable.
    fn commit(self: Box<Self>, head: &Head) -> Result<()>;
}
