//! The default store: one SQLite file in a directory that one server holds.

mod columns;
mod files;
mod list;
mod prune;
mod read;
mod schema;
mod write;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};
use tokio::sync::watch;

use super::{JobKey, Result, Seq, Snapshot, Store, StoreError, Transaction};

/// How long a write waits for another program's lock before its senders are told to try again.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// With less than this free, the disk counts as full.
const LEAST_FREE_BYTES: u64 = 1 << 20;

pub struct Sqlite {
    file: PathBuf,
    // Readers close first, so that the writer's close can fold the log into the file.
    readers: Pool,
    writer: Pool,
    /// Released by the kernel however the process ends, so it is never stale.
    _lock: Option<File>,
}

/// Idle connections. Callers bound their own number: one journal, and a few reads at once.
type Pool = Mutex<Vec<Connection>>;

impl Sqlite {
    /// For the one server that holds it. Creates the store if need be, and brings an older format up to date.
    pub fn open(dir: &Path) -> anyhow::Result<Self> {
        let lock = files::hold(dir)?;
        let store = Self::at(dir, Some(lock));
        let opened = connect(&store.file).map_err(anyhow::Error::from).and_then(schema::migrate);
        store.writer.lock().push(opened.with_context(|| format!("cannot open {}", store.file.display()))?);
        Ok(store)
    }

    /// For a command that works beside a running server. It takes the store for itself only to create or migrate it.
    pub fn visit(dir: &Path, may_create: bool) -> anyhow::Result<Self> {
        let store = Self::at(dir, None);
        let exists = store.file.try_exists().with_context(|| format!("cannot read the store {}", dir.display()))?;
        ensure!(exists || may_create, "there is no store in {}; pass the server's --store or --config", dir.display());
        let is_current = || schema::is_current(&connect(&store.file)?);
        if exists && is_current().with_context(|| format!("cannot open {}", store.file.display()))? {
            return Ok(store);
        }
        Self::open(dir)
    }

    fn at(dir: &Path, lock: Option<File>) -> Self {
        Self { file: dir.join(files::DATABASE), readers: Pool::default(), writer: Pool::default(), _lock: lock }
    }

    /// For reading its tables as they are, to copy them.
    pub(super) fn raw(&self) -> rusqlite::Result<Connection> {
        connect(&self.file)
    }

    /// Writes a copy of one instant to a file that must not exist, without holding up the server.
    pub fn back_up(&self, to: &Path) -> anyhow::Result<()> {
        files::create_whole(to, |draft| {
            let draft = draft.to_str().context("its name is not UTF-8")?;
            Ok(connect(&self.file)?.execute("VACUUM INTO ?", [draft]).map(drop)?)
        })
    }

    fn begin<'a>(&self, pool: &'a Pool, statement: &str) -> Result<Session<'a>> {
        let idle = pool.lock().pop();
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

    fn shared(&self) -> Option<watch::Receiver<Seq>> {
        None
    }

    fn is_full(&self) -> bool {
        let disk = rustix::fs::statvfs(&self.file);
        disk.is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_FREE_BYTES)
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
        self.pool.lock().extend(connection);
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, ToSqlConversionFailure};
        let is_unconvertible = matches!(error, FromSqlConversionFailure(..) | ToSqlConversionFailure(_));
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            Some(ErrorCode::ConstraintViolation | ErrorCode::TooBig) => Self::Rejected(error.to_string()),
            None if is_unconvertible => Self::Rejected(error.to_string()),
            _ => Self::failed(error),
        }
    }
}
