//! An open transaction on a borrowed SQLite connection.

use parking_lot::{Mutex, RwLockReadGuard};
use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Connection, Statement, params_from_iter};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::store::sql::{Cell, Conditions, Dialect, Row, Session, TakeRow};
use crate::store::{
    Head, JobFilter, JobKey, ListedJob, Param, Result, SearchWord, StoreError, StoreSize, Table, params,
};

/// Idle connections. Callers bound their own number: one journal, and a few reads at once.
pub type Pool = Mutex<Vec<Connection>>;

/// How connections share the index of SQLite's log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// In a file, so that commands can work beside the server.
    Shared,
    /// In this process's memory, which locks out all others. On a full disk, that file cannot be made.
    Exclusive,
}

/// How often a statement looks whether it is still wanted: about every tenth of a millisecond.
const STEPS_PER_CHECK: i32 = 5000;

const DIALECT: Dialect = Dialect {
    is_in: |column, list| format!("{column} IN (SELECT value FROM json_each({list}))"),
    matches: super::list::matches,
    using_index: |index| format!("INDEXED BY {index}"),
    name_unindexed: "+name",
    position: "instr",
    // Only one server has the store, and it has checked the format at its start.
    format: "0",
    tgt_bytes: "CAST(tgt AS BLOB)",
    events: "SELECT seq, tag, job, source_path, type, minion, status, json FROM events WHERE seq > $1 ORDER BY seq",
    // Two index scans, merged: with `job IN (...)` SQLite would sort all of the job's events before giving the first.
    events_of_job: "
        SELECT seq, tag, job, source_path, type, minion, status, json FROM events WHERE seq > $1 AND job = $4 AND $4 <> 0
        UNION ALL SELECT seq, tag, job, source_path, type, minion, status, json FROM events WHERE seq > $1 AND job = 0
        ORDER BY seq",
    named_minions: "SELECT (SELECT state FROM minions WHERE job = value ->> 0 AND name = value ->> 1) FROM json_each($1)",
};

pub struct SqliteSession<'a> {
    /// Taken only on drop.
    connection: Option<Connection>,
    pool: &'a Pool,
    unwanted: Option<CancellationToken>,
    _mode: RwLockReadGuard<'a, Mode>,
}

impl<'a> SqliteSession<'a> {
    pub fn begin(
        connection: Connection,
        pool: &'a Pool,
        mode: RwLockReadGuard<'a, Mode>,
        statement: &str,
    ) -> Result<Self> {
        let session = Self { connection: Some(connection), pool, unwanted: None, _mode: mode };
        session.execute(statement, &[])?;
        Ok(session)
    }

    fn prepare(&self, sql: &str) -> Result<rusqlite::CachedStatement<'_>> {
        let connection = self.connection.as_ref().expect("the connection is taken only on drop");
        if self.unwanted.as_ref().is_some_and(CancellationToken::is_cancelled) {
            return Err(StoreError::Abandoned);
        }
        // SQLite would number `$2` by where it first occurs.
        Ok(connection.prepare_cached(&sql.replace('$', "?"))?)
    }

    /// Gives the number of rows that it changed.
    fn execute(&self, sql: &str, params: &[Param]) -> Result<usize> {
        let mut statement = self.prepare(sql)?;
        let params = used(&statement, params);
        Ok(statement.execute(params)?)
    }
}

fn used<'p>(statement: &Statement, params: &'p [Param]) -> impl rusqlite::Params + use<'p> {
    params_from_iter(params[..statement.parameter_count()].iter().map(|param| param as &dyn ToSql).collect::<Vec<_>>())
}

impl Session for SqliteSession<'_> {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn query(&self, sql: &str, params: &[Param], take: &mut TakeRow) -> Result<()> {
        let mut statement = self.prepare(sql)?;
        let (params, columns) = (used(&statement, params), statement.column_count());
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            let cells = (0..columns).map(|column| row.get_ref(column).map(cell));
            if take(&Row(cells.collect::<rusqlite::Result<_>>()?))?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn insert(&self, table: &Table, rows: &mut dyn Iterator<Item = Vec<Param>>, on_conflict: &str) -> Result<()> {
        let Some(first) = rows.next() else { return Ok(()) };
        let values = vec!["?"; first.len()].join(", ");
        let mut statement =
            self.prepare(&format!("INSERT INTO {} ({}) VALUES ({values}) {on_conflict}", table.name, table.columns()))?;
        for row in std::iter::once(first).chain(rows) {
            statement.execute(params_from_iter(&row))?;
        }
        Ok(())
    }

    fn delete(&self, table: &Table, condition: &str, params: &[Param], limit: Option<usize>) -> Result<usize> {
        let (name, key) = (table.name, table.key.join(", "));
        let sql = match limit {
            Some(limit) => format!(
                "DELETE FROM {name} WHERE ({key}) IN (SELECT {key} FROM {name} WHERE {condition} LIMIT {limit})"
            ),
            None => format!("DELETE FROM {name} WHERE {condition}"),
        };
        self.execute(&sql, params)
    }

    fn list_jobs(&self, filter: &JobFilter, words: &[SearchWord], conditions: Conditions) -> Result<Vec<ListedJob>> {
        super::list::jobs(self, filter, words, conditions)
    }

    /// All in a row: FTS5 writes out what it holds whenever another table's statement needs a savepoint.
    fn index_for_search(&self, jobs: &[(JobKey, Option<&str>)]) -> Result<()> {
        for &(key, text) in jobs {
            match text {
                Some(text) => {
                    self.execute("REPLACE INTO trigrams (rowid, search) VALUES ($1, $2)", &params![key, text])?
                }
                None => self.execute("DELETE FROM trigrams WHERE rowid = $1", &params![key])?,
            };
        }
        Ok(())
    }

    fn size(&self) -> Result<StoreSize> {
        let sql = "SELECT (page_count - freelist_count) * page_size, page_count * page_size
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        <dyn Session>::one(self, sql, &[], |row| Ok(StoreSize { used: row.get(0)?, on_disk: row.get(1)? }))
    }

    fn abandon_on(&mut self, token: CancellationToken) -> Result<()> {
        self.unwanted = Some(token.clone());
        let connection = self.connection.as_mut().expect("the connection is taken only on drop");
        Ok(connection.progress_handler(STEPS_PER_CHECK, Some(move || token.is_cancelled()))?)
    }

    fn commit(self: Box<Self>, &Head { cursor, floor, last_job, alive_at }: &Head) -> Result<()> {
        let sql = "UPDATE head SET seq = $1, tag = $2, floor_seq = $3, floor_tag = $4, last_job = $5, alive_at = $6";
        self.execute(sql, &params![cursor.seq, cursor.tag, floor.seq, floor.tag, last_job, alive_at])?;
        self.execute("COMMIT", &[]).map(drop)
    }
}

impl Drop for SqliteSession<'_> {
    fn drop(&mut self) {
        let Some(mut db) = self.connection.take() else { return };
        let reset = |db: &mut Connection| {
            db.progress_handler(0, None::<fn() -> bool>)?;
            if db.is_autocommit() { Ok(0) } else { db.prepare_cached("ROLLBACK")?.execute([]) }
        };
        // A connection that cannot roll back is closed instead, which does the same.
        if reset(&mut db).is_ok() {
            self.pool.lock().push(db);
        }
    }
}

fn cell(value: ValueRef<'_>) -> Cell<'_> {
    match value {
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Bytes(bytes),
        ValueRef::Null | ValueRef::Real(_) => Cell::Null,
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => rusqlite::types::Null.to_sql(to),
            Self::Integer(number) => number.to_sql(to),
            Self::Text(text) => text.to_sql(to),
            Self::Bytes(bytes) => bytes.as_ref().to_sql(to),
            Self::List(_) => json(self).to_string().into_sql(to),
        }
    }
}

/// SQLite has no arrays, and reads a list from JSON.
fn json(param: &Param) -> Value {
    match param {
        Param::Null | Param::Bytes(_) => Value::Null,
        Param::Integer(number) => (*number).into(),
        Param::Text(text) => text.as_ref().into(),
        Param::List(items) => items.iter().map(json).collect(),
    }
}
