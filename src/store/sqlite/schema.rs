//! The store's format, and the way from each one to the next.

use anyhow::ensure;
use rusqlite::{Connection, TransactionBehavior};

use crate::store::{FORMAT, check_format};

/// Entry `n` turns format `n` into `n + 1`. A released entry is never edited.
const MIGRATIONS: [&str; FORMAT] = [
    include_str!("001.sql"),
    include_str!("002.sql"),
    include_str!("003.sql"),
    include_str!("004.sql"),
    include_str!("005.sql"),
    include_str!("006.sql"),
    include_str!("007.sql"),
];

/// "JBTD", in the file's header, so that someone else's database is never taken for an empty store.
const APPLICATION_ID: i32 = 0x4a42_5444;

fn format(db: &Connection) -> anyhow::Result<usize> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let is_empty: bool = db.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))?;
    ensure!(is_empty || pragma("application_id")? == APPLICATION_ID, "it is not a jobtide store");
    let format = usize::try_from(pragma("user_version")?)?;
    check_format(format)?;
    Ok(format)
}

pub fn is_current(db: &Connection) -> anyhow::Result<bool> {
    Ok(format(db)? == FORMAT)
}

pub fn migrate(mut db: Connection) -> anyhow::Result<Connection> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let format = format(&transaction)?;
    if format < FORMAT {
        for migration in &MIGRATIONS[format..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", i32::try_from(FORMAT)?)?;
    }
    transaction.commit()?;

    let mode: String = db.pragma_update_and_check(None, "journal_mode", "WAL", |row| row.get(0))?;
    ensure!(mode == "wal", "its file system does not support SQLite's write-ahead log; use a local disk");
    Ok(db)
}
