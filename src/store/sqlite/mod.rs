//! The default store: one SQLite file in a directory that one server holds.

mod files;
mod list;
mod schema;
mod session;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use parking_lot::RwLock;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tokio::sync::watch;

use super::{Result, Seq, Snapshot, Store, StoreError, Transaction};
use session::{Mode, Pool, SqliteSession};

/// How long a write waits for another program's lock before its senders are told to try again.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// With less than this free, the disk counts as full.
const LEAST_FREE_BYTES: u64 = 1 << 20;

pub struct Sqlite {
    file: PathBuf,
    // Readers close first, so that the writer's close can fold the log into the file.
    readers: Pool,
    writer: Pool,
    /// Each transaction holds it, so it changes only while all connections are idle.
    mode: RwLock<Mode>,
    /// Released by the kernel however the process ends, so it is never stale.
    _lock: Option<File>,
}

impl Sqlite {
    /// For the one server that holds it. Creates the store if need be, and brings an older format up to date.
    pub fn open(dir: &Path) -> anyhow::Result<Self> {
        let lock = files::hold(dir)?;
        let store = Self::at(dir, Some(lock));
        let mode = if store.is_full() { Mode::Exclusive } else { Mode::Shared };
        *store.mode.write() = mode;
        let opened = connect(&store.file, mode).map_err(anyhow::Error::from).and_then(schema::migrate);
        store.writer.lock().push(opened.with_context(|| format!("cannot open {}", store.file.display()))?);
        Ok(store)
    }

    /// For a command that works beside a running server. It takes the store for itself only to create or migrate it.
    pub fn open_beside_server(dir: &Path, may_create: bool) -> anyhow::Result<Self> {
        let store = Self::at(dir, None);
        let exists = store.file.try_exists().with_context(|| format!("cannot read the store {}", dir.display()))?;
        ensure!(exists || may_create, "there is no store in {}; pass the server's --store or --config", dir.display());
        let is_current = || schema::is_current(&connect(&store.file, Mode::Shared)?);
        if exists && is_current().with_context(|| format!("cannot open {}", store.file.display()))? {
            return Ok(store);
        }
        Self::open(dir)
    }

    fn at(dir: &Path, lock: Option<File>) -> Self {
        let (readers, writer) = Default::default();
        Self { file: dir.join(files::DATABASE), readers, writer, mode: Mode::Shared.into(), _lock: lock }
    }

    /// Writes a copy of one instant to a file that must not exist, without holding up the server.
    pub fn back_up(&self, to: &Path) -> anyhow::Result<()> {
        files::create_whole(to, |draft| {
            let draft = draft.to_str().context("its name is not UTF-8")?;
            Ok(connect(&self.file, *self.mode.read())?.execute("VACUUM INTO ?", [draft]).map(drop)?)
        })
    }

    fn begin<'a>(&'a self, pool: &'a Pool, statement: &str) -> Result<Snapshot<'a>> {
        let mode = self.mode.read();
        let idle = pool.lock().pop();
        let connection = idle.map_or_else(|| connect(&self.file, *mode), Ok)?;
        Ok(Snapshot::new(SqliteSession::begin(connection, pool, mode, statement)?))
    }

    /// After a start on a full disk, this lets other programs in as soon as there is room, and no read is running.
    fn share_if_possible(&self) {
        if *self.mode.read() == Mode::Exclusive
            && !self.is_full()
            && let Some(mut mode) = self.mode.try_write()
        {
            self.readers.lock().clear();
            self.writer.lock().clear();
            *mode = Mode::Shared;
        }
    }
}

fn connect(file: &Path, mode: Mode) -> rusqlite::Result<Connection> {
    let file_system = if mode == Mode::Exclusive { "unix-excl" } else { "unix" };
    let connection = Connection::open_with_flags_and_vfs(file, OpenFlags::default(), file_system)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(128);
    // FULL is what makes a commit survive a power cut; in WAL mode NORMAL does not.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864;")?;
    list::register_functions(&connection)?;
    Ok(connection)
}

impl Store for Sqlite {
    fn read(&self) -> Result<Snapshot<'_>> {
        self.begin(&self.readers, "BEGIN")
    }

    fn write(&self) -> Result<Transaction<'_>> {
        self.share_if_possible();
        self.begin(&self.writer, "BEGIN IMMEDIATE").map(Transaction)
    }

    fn shared(&self) -> Option<watch::Receiver<Seq>> {
        None
    }

    fn is_full(&self) -> bool {
        let disk = rustix::fs::statvfs(&self.file);
        disk.is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_FREE_BYTES)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            Some(ErrorCode::OperationInterrupted) => Self::Abandoned,
            Some(ErrorCode::ConstraintViolation | ErrorCode::TooBig) => Self::Rejected(error.to_string()),
            _ => Self::failed(error),
        }
    }
}
