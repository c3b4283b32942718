//! The store's format, and the way from each one to the next.

use anyhow::ensure;

use super::Postgres;
use super::connect::SCHEMAS_WITH_STORE;
use super::session::PostgresSession;
use crate::store::sql::Session;
use crate::store::{FORMAT, Result, StoreError, check_format};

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

fn format(db: &dyn Session) -> Result<usize> {
    db.one("SELECT format FROM head", &[], |row| row.get(0))
}

/// Under the writers' lock, so of nodes that start together one does it and the others find it done.
pub fn migrate(store: &Postgres, may_create: bool) -> anyhow::Result<()> {
    let stores = PostgresSession::begin(store, "BEGIN READ ONLY")?.rows(SCHEMAS_WITH_STORE, &[])?.len();
    ensure!(
        stores < 2,
        "its schemas `jobtide` and `public` each hold a store; rename the schema whose store you do not want"
    );
    // A store that is up to date needs no lock. Whatever else is the matter is found again below.
    match PostgresSession::begin(store, "BEGIN READ ONLY").and_then(|session| format(&session)) {
        Ok(FORMAT) => return Ok(()),
        Err(error @ (StoreError::Unreachable(_) | StoreError::Silent)) => return Err(error.into()),
        _ => {}
    }
    let session = store.lock()?;
    let sql = "SELECT current_setting('server_encoding'), count(n.oid), count(c.oid), count(c.oid) FILTER (WHERE relname = 'head')
               FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid
               WHERE nspname = coalesce(current_schema(), 'jobtide')";
    let (encoding, schemas, relations, heads): (String, u64, u64, u64) =
        <dyn Session>::one(&session, sql, &[], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?)))?;
    ensure!(encoding == "UTF8", "its encoding is {encoding}; create the database with ENCODING 'UTF8'");
    ensure!(relations == 0 || heads == 1, "its schema `jobtide` holds something other than a jobtide store");
    ensure!(relations > 0 || may_create, "it holds no jobtide store; pass the server's --store or --config");
    let format = if relations == 0 { 0 } else { format(&session)? };
    check_format(format)?;
    // `IF NOT EXISTS` would need the right to create one even if an administrator has already done so.
    if schemas == 0 {
        session.script("CREATE SCHEMA jobtide")?;
    }
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(format) {
        let script = format!("SET LOCAL statement_timeout = 0; {migration}; UPDATE head SET format = {}", index + 1);
        // Not through the session, whose timeout is for small statements.
        store.handle.block_on(session.client().batch_execute(&script)).map_err(StoreError::from)?;
    }
    Ok(session.end("COMMIT")?)
}
