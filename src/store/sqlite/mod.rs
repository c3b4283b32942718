//! The default store: one SQLite file in a directory that one server holds.

mod columns;
mod list;
mod read;
mod schema;
mod write;

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, bail};
use rusqlite::{Connection, ErrorCode};

use super::{JobKey, Result, Snapshot, Store, StoreError, Transaction};

/// How long a write waits for another program's lock before its senders are told to try again.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Sqlite {
    file: PathBuf,
    // Readers close first, so that the writer's close can fold the log into the file.
    readers: Pool,
    writer: Pool,
    /// Released by the kernel however the process ends, so it is never stale.
    _lock: File,
}

/// Idle connections. Callers bound their own number: one journal, and a few reads at once.
#[derive(Default)]
struct Pool(Mutex<Vec<Connection>>);

impl Pool {
    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sqlite {
    /// Creates the directory and the store if need be, and brings an older format up to date.
    pub fn open(dir: &Path) -> anyhow::Result<Self> {
        let shown = dir.display();
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(dir)
            .with_context(|| format!("cannot create the store directory {shown}"))?;
        let private_file = |name| {
            let file = OpenOptions::new().create(true).append(true).mode(0o600).open(dir.join(name));
            file.with_context(|| format!("cannot write in the store directory {shown}"))
        };
        let lock = private_file("lock")?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!("the store {shown} is held by another jobtide process; stop that one, or choose another --store")
            }
            Err(TryLockError::Error(error)) => return Err(error).context(format!("cannot lock the store {shown}")),
        }
        // SQLite gives its log the mode of the database file.
        private_file("jobtide.db")?;

        let store =
            Self { file: dir.join("jobtide.db"), readers: Pool::default(), writer: Pool::default(), _lock: lock };
        let opened = connect(&store.file).map_err(anyhow::Error::from).and_then(schema::migrate);
        store.writer.idle().push(opened.with_context(|| format!("cannot open {}", store.file.display()))?);
        Ok(store)
    }

    fn begin<'a>(&self, pool: &'a Pool, statement: &str) -> Result<Session<'a>> {
        let idle = pool.idle().pop();
        let session =
            Session { connection: Some(idle.map_or_else(|| connect(&self.file), Ok)?), pool, unindexed: Vec::new() };
        session.db().prepare_cached(statement)?.execute([])?;
        Ok(session)
    }
}

fn connect(file: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(file)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    // FULL is what makes a commit survive a power cut; in WAL mode NORMAL does not.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864;")?;
    list::register_functions(&connection)?;
    Ok(connection)
}

impl Store for Sqlite {
    fn read(&self) -> Result<Box<dyn Snapshot + '_>> {
        Ok(Box::new(self.begin(&self.readers, "BEGIN")?))
    }

    fn write(&self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(self.begin(&self.writer, "BEGIN IMMEDIATE")?))
    }
}

/// An open transaction on a borrowed connection.
struct Session<'a> {
    connection: Option<Connection>,
    pool: &'a Pool,
    /// Indexed together at the commit: FTS5 writes out what it holds whenever another table's statement needs a savepoint.
    unindexed: Vec<(JobKey, String)>,
}

impl Session<'_> {
    fn db(&self) -> &Connection {
        self.connection.as_ref().expect("the connection is taken only on drop")
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        // A connection that cannot roll back is closed instead, which does the same.
        let reusable = |db: &Connection| db.is_autocommit() || db.execute_batch("ROLLBACK").is_ok();
        let connection = self.connection.take().filter(reusable);
        self.pool.idle().extend(connection);
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            _ => Self::failed(error),
        }
    }
}
