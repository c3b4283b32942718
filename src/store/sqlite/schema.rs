//! The store's format, and the way from each one to the next.

use anyhow::ensure;
use rusqlite::{Connection, TransactionBehavior};

/// Entry `n` turns format `n` into `n + 1`. A released entry is never edited.
const MIGRATIONS: &[&str] = &[include_str!("001.sql"), include_str!("002.sql")];

/// "JBTD", in the file's header, so that someone else's database is never taken for an empty store.
const APPLICATION_ID: i32 = 0x4a42_5444;

fn format(db: &Connection) -> anyhow::Result<usize> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let is_empty: bool = db.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))?;
    ensure!(is_empty || pragma("application_id")? == APPLICATION_ID, "it is not a jobtide store");
    let (format, latest) = (usize::try_from(pragma("user_version")?)?, MIGRATIONS.len());
    ensure!(format <= latest, "it has format {format}, and this jobtide reads up to {latest}; upgrade jobtide");
    Ok(format)
}

pub fn is_current(db: &Connection) -> anyhow::Result<bool> {
    Ok(format(db)? == MIGRATIONS.len())
}

pub fn migrate(mut db: Connection) -> anyhow::Result<Connection> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let (format, latest) = (format(&transaction)?, MIGRATIONS.len());
    if format < latest {
        for migration in &MIGRATIONS[format..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", i32::try_from(latest)?)?;
    }
    transaction.commit()?;

    let mode: String = db.pragma_update_and_check(None, "journal_mode", "WAL", |row| row.get(0))?;
    ensure!(mode == "wal", "its file system does not support SQLite's write-ahead log; use a local disk");
    Ok(db)
}
