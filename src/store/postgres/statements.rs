//! The store's operations in PostgreSQL. Each is one statement, however many rows it is about.

use tokio_postgres::types::Type;
use tokio_util::sync::CancellationToken;

use super::session::PostgresSession;
use super::values::cells;
use crate::input::glob::Globs;
use crate::store::sql::{Conditions, Dialect, Session, TakeRow};
use crate::store::tables::{self, RowBytes};
use crate::store::{Head, JobFilter, JobKey, ListedJob, Param, Result, SearchWord, StoreSize, Table, params};

/// Rows in one statement, so that none runs into its timeout or keeps the server waiting for long.
const BATCH_SIZE: usize = 10_000;

/// The first run past the limit on bytes comes without its JSON, only to show that there are more.
macro_rules! within_bytes {
    ($events:literal) => {
        concat!(
            "SELECT seq, tag, job, source_path, type, minion, status, CASE WHEN before < $3 THEN json END FROM (
                 SELECT *, sum(octet_length(json)) OVER by_seq - octet_length(json) AS before,
                        lag(octet_length(json), 1, 0) OVER by_seq AS previous
                 FROM (",
            $events,
            " ORDER BY seq LIMIT $2) AS next WINDOW by_seq AS (ORDER BY seq)
             ) AS counted WHERE before - previous < $3 ORDER BY seq"
        )
    };
}

const DIALECT: Dialect = Dialect {
    is_in: |column, list| format!("{column} = ANY({list})"),
    matches,
    using_index: |_| String::new(),
    name_unindexed: "name",
    position: "strpos",
    format: "format",
    tgt_bytes: "tgt",
    events: within_bytes!("SELECT * FROM events WHERE seq > $1"),
    events_of_job: within_bytes!(
        "(SELECT * FROM events WHERE job = $4 AND $4 <> 0 AND seq > $1 ORDER BY seq LIMIT $2)
         UNION ALL (SELECT * FROM events WHERE job = 0 AND seq > $1 ORDER BY seq LIMIT $2)"
    ),
    named_minions: "
        SELECT (SELECT state FROM minions WHERE job = (pair ->> 0)::bigint AND name = pair ->> 1)
        FROM json_array_elements($1::text::json) WITH ORDINALITY AS wanted (pair, place) ORDER BY place",
};

impl PostgresSession<'_> {
    pub fn column_types(&self, table: &Table) -> Result<Vec<Type>> {
        let select = format!("SELECT {} FROM {}", table.columns(), table.name);
        let statement = self.wait(self.client().prepare_cached(&select))?;
        Ok(statement.columns().iter().map(|column| column.type_().clone()).collect())
    }
}

/// Makes a write give the number of rows that it touches, and the sum of `bytes` over them.
fn counted(write: &str, bytes: &str) -> String {
    format!(
        "WITH changed (bytes) AS ({write} RETURNING {bytes}) SELECT count(*), coalesce(sum(bytes), 0)::bigint FROM changed"
    )
}

pub fn row_bytes(table: &Table) -> String {
    match table.row_bytes {
        RowBytes::Negligible => "0".into(),
        RowBytes::Fixed(bytes) => bytes.to_string(),
        RowBytes::Sum(sum) => format!("({sum})"),
    }
}

/// By how much a row that is inserted or updated makes its table grow.
fn growth(table: &Table, may_update: bool) -> String {
    let (name, bytes, key) = (table.name, row_bytes(table), table.key[0]);
    match table.row_bytes {
        // `xmax` is 0 in a row that was inserted, and not updated.
        RowBytes::Fixed(_) => format!("(xmax = 0)::int * {bytes}"),
        // The subquery sees the table as it was before this statement.
        RowBytes::Sum(_) if may_update => {
            format!("{bytes} - coalesce((SELECT {bytes} FROM {name} AS earlier WHERE earlier.{key} = {name}.{key}), 0)")
        }
        _ => bytes,
    }
}

/// PostgreSQL refuses a zero byte, so it is replaced by 0x01. No id holds either, so neither can match.
fn matches(conditions: &mut Conditions, column: &str, globs: &Globs) -> String {
    let plain = Param::list(globs.plain_values().map(|value| value.replace('\0', "\x01")));
    let is_plain = format!("{column} = ANY({})", conditions.bind(plain));
    let Some(regex) = globs.wildcard_regex() else { return is_plain };
    format!("({is_plain} OR {column} ~ {})", conditions.bind(regex.replace('\0', "\x01")))
}

impl Session for PostgresSession<'_> {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn query(&self, sql: &str, params: &[Param], take: &mut TakeRow) -> Result<()> {
        for row in self.rows(sql, params)? {
            if take(&cells(&row)?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// The rows go as one array for each column.
    fn insert(&self, table: &Table, rows: &mut dyn Iterator<Item = Vec<Param>>, on_conflict: &str) -> Result<()> {
        let mut rows = rows.peekable();
        if rows.peek().is_none() {
            return Ok(());
        }
        let types = self.column_types(table)?;
        let arrays: Vec<_> = types.iter().zip(1..).map(|(kind, number)| format!("${number}::{kind}[]")).collect();
        let (name, columns) = (table.name, table.columns());
        let sql = format!("INSERT INTO {name} ({columns}) SELECT * FROM unnest({}) {on_conflict}", arrays.join(", "));
        let sql = counted(&sql, &growth(table, !on_conflict.is_empty()));
        while rows.peek().is_some() {
            let mut arrays = vec![Vec::new(); types.len()];
            for row in rows.by_ref().take(BATCH_SIZE) {
                for (array, value) in arrays.iter_mut().zip(row) {
                    array.push(value.into_owned());
                }
            }
            self.write_later(&sql, arrays.into_iter().map(Param::List).collect())?;
            if rows.peek().is_some() {
                self.send_writes()?;
            }
            self.has_events.set(self.has_events.get() || name == tables::EVENTS.name);
        }
        Ok(())
    }

    fn delete(&self, table: &Table, condition: &str, params: &[Param], limit: Option<usize>) -> Result<usize> {
        let name = table.name;
        let sql = match limit {
            Some(limit) => format!(
                "DELETE FROM {name} WHERE ctid = ANY(ARRAY(SELECT ctid FROM {name} WHERE {condition} LIMIT {limit}))"
            ),
            None => format!("DELETE FROM {name} WHERE {condition}"),
        };
        let sql = counted(&sql, &format!("-{}", row_bytes(table)));
        let (rows, bytes) = <dyn Session>::one(self, &sql, params, |row| Ok((row.get(0)?, row.get(1)?)))?;
        self.grow(bytes);
        Ok(rows)
    }

    fn list_jobs(&self, filter: &JobFilter, words: &[SearchWord], conditions: Conditions) -> Result<Vec<ListedJob>> {
        super::list::jobs(self, filter, words, conditions)
    }

    /// PostgreSQL indexes the column itself.
    fn index_for_search(&self, _: &[(JobKey, Option<&str>)]) -> Result<()> {
        Ok(())
    }

    fn size(&self) -> Result<StoreSize> {
        let sql = "SELECT greatest(0, bytes + $1), (SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
                   WHERE relnamespace = 'jobtide'::regnamespace AND relkind = 'r') FROM head";
        <dyn Session>::one(self, sql, &params![self.grown()?], |row| {
            Ok(StoreSize { used: row.get(0)?, on_disk: row.get(1)? })
        })
    }

    fn abandon_on(&mut self, token: CancellationToken) -> Result<()> {
        self.unwanted = token;
        Ok(())
    }

    fn commit(self: Box<Self>, &Head { cursor, floor, last_job, alive_at }: &Head) -> Result<()> {
        // Only numbers of our own, so they can be spelled out, and all of this takes one round trip.
        let (seq, tag, floor_seq, floor_tag) = (cursor.seq, cursor.tag.0, floor.seq, floor.tag.0);
        let notify = if self.has_events.get() { format!("NOTIFY jobtide, '{seq}';") } else { String::new() };
        let statements = format!(
            "UPDATE head SET seq = {seq}, tag = {tag}, floor_seq = {floor_seq}, floor_tag = {floor_tag}, last_job = {last_job},
             alive_at = {}, bytes = bytes + ({}); {notify} COMMIT",
            alive_at.millis(),
            self.grown()?
        );
        self.end(&statements)
    }
}
