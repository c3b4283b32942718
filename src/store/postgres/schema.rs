//! The store's format, and the way from each one to the next.

use anyhow::ensure;

use super::Postgres;
use super::columns::Columns;
use super::session::Session;
use crate::store::{Result, StoreError};

/// Entry `n` turns format `n` into `n + 1`. A released entry is never edited.
const MIGRATIONS: &[&str] = &[include_str!("001.sql"), include_str!("002.sql")];

/// Also made at each write, as another node may have been upgraded meanwhile.
pub fn check_format(format: usize) -> Result<()> {
    let latest = MIGRATIONS.len();
    let newer = || {
        StoreError::failed(format_args!(
            "it has format {format}, and this jobtide reads up to {latest}; upgrade jobtide"
        ))
    };
    if format > latest { Err(newer()) } else { Ok(()) }
}

/// Under the writers' lock, so of nodes that start together one does it and the others find it done.
pub fn migrate(store: &Postgres, may_create: bool) -> anyhow::Result<()> {
    // A store that is up to date needs no lock. Whatever else is the matter is found again below.
    let format =
        || Session::begin(store, "BEGIN READ ONLY")?.one("SELECT format FROM head", &[], |row| row.number::<usize>(0));
    match format() {
        Ok(format) if format == MIGRATIONS.len() => return Ok(()),
        Err(error @ (StoreError::Unreachable(_) | StoreError::Silent)) => return Err(error.into()),
        _ => {}
    }
    let session = store.lock()?;
    let sql = "SELECT current_setting('server_encoding'), count(n.oid), count(c.oid), count(c.oid) FILTER (WHERE relname = 'head')
               FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid WHERE nspname = 'jobtide'";
    let found =
        |row: &tokio_postgres::Row| Ok((row.value::<String>(0)?, [row.value::<i64>(1)?, row.value(2)?, row.value(3)?]));
    let (encoding, [schemas, relations, heads]) = session.one(sql, &[], found)?;
    ensure!(encoding == "UTF8", "its encoding is {encoding}; create the database with ENCODING 'UTF8'");
    ensure!(relations == 0 || heads == 1, "its schema `jobtide` holds something other than a jobtide store");
    ensure!(relations > 0 || may_create, "it holds no jobtide store; pass the server's --store or --config");
    let format = if relations == 0 { 0 } else { session.one("SELECT format FROM head", &[], |row| row.number(0))? };
    check_format(format)?;
    // `IF NOT EXISTS` would need the right to create one even if an administrator has already done so.
    if schemas == 0 {
        session.script("CREATE SCHEMA jobtide")?;
    }
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(format) {
        let script = format!("SET LOCAL statement_timeout = 0; {migration}; UPDATE head SET format = {}", index + 1);
        // Not through the session, whose patience is for small statements.
        store.handle.block_on(session.client().batch_execute(&script)).map_err(StoreError::from)?;
    }
    Ok(session.end("COMMIT")?)
}
