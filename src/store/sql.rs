//! What SQLite and PostgreSQL each provide, so that the rest of the store is written once.
//!
//! Statements use the SQL that both understand, with the placeholders `$1`, `$2` and so on.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::ControlFlow;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::{Cursor, Head, JobFilter, JobKey, ListedJob, Result, SearchWord, StoreError, StoreSize, Table, Tag};
use crate::input::glob::Globs;
use crate::job::{
    Condition, EventType, Functions, Jid, JobStatus, LauncherId, MinionId, MinionStatus, OutputStream, ReturnRole,
    Source, StepStatus, Time,
};

/// An open transaction on one database.
pub trait Session {
    fn dialect(&self) -> &'static Dialect;

    /// Gives each row to `take`, until that breaks. A statement need not use its last parameters.
    fn query(&self, sql: &str, params: &[Param], take: &mut TakeRow) -> Result<()>;

    /// Each row has a value for each of the table's columns. `on_conflict` is a whole `ON CONFLICT` clause, or empty.
    /// Its failure may show only at a later statement, or at the commit.
    fn insert(&self, table: &Table, rows: &mut dyn Iterator<Item = Vec<Param>>, on_conflict: &str) -> Result<()>;

    /// Deletes the rows that meet `condition`, or `limit` of them. Gives their number.
    fn delete(&self, table: &Table, condition: &str, params: &[Param], limit: Option<usize>) -> Result<usize>;

    /// The newest jobs that meet `conditions`, which were made from `filter`.
    fn list_jobs(&self, filter: &JobFilter, words: &[SearchWord], conditions: Conditions) -> Result<Vec<ListedJob>>;

    /// Gives each job's new search text to the search index, if there is one. None removes the job from it.
    fn index_for_search(&self, jobs: &[(JobKey, Option<&str>)]) -> Result<()>;

    fn size(&self) -> Result<StoreSize>;

    /// Once `token` is cancelled, the running statement and all later ones fail with [`StoreError::Abandoned`].
    fn abandon_on(&mut self, token: CancellationToken) -> Result<()>;

    /// Stores the head, and returns once everything is durable.
    fn commit(self: Box<Self>, head: &Head) -> Result<()>;
}

pub type TakeRow<'a> = dyn FnMut(&Row) -> Result<ControlFlow<()>> + 'a;

/// The pieces of SQL that differ between the databases.
pub struct Dialect {
    /// A condition that `column` is in the list `placeholder`.
    pub is_in: fn(column: &str, placeholder: &str) -> String,
    /// A condition that a column of ids matches globs.
    pub matches: fn(&mut Conditions, column: &str, &Globs) -> String,
    /// Goes after a table's name, to make a query use this index.
    pub using_index: fn(index: &str) -> String,
    /// The column `name`, in a form for which a job's minions are read in order, unless a planner knows better.
    pub name_unindexed: &'static str,
    /// The function that finds one text in another, and gives 0 if it is not there.
    pub position: &'static str,
    /// The store's format, as an expression over the table `head`.
    pub format: &'static str,
    /// The column `tgt` as bytes, which may hold a zero.
    pub tgt_bytes: &'static str,
    /// The runs that end after event `$1`. Rows past `$2` of them or `$3` bytes may be left out, or lack their JSON.
    pub events: &'static str,
    /// The same, but only those of the job `$4` and those of no job.
    pub events_of_job: &'static str,
    /// For each `[job, name]` in the JSON list `$1`, in order: that minion's `state`, or null.
    pub named_minions: &'static str,
}

impl dyn Session + '_ {
    pub fn all<T>(&self, sql: &str, params: &[Param], read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.query(sql, params, &mut |row| {
            all.push(read(row)?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(all)
    }

    pub fn optional<T>(&self, sql: &str, params: &[Param], read: impl Fn(&Row) -> Result<T>) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    pub fn one<T>(&self, sql: &str, params: &[Param], read: impl Fn(&Row) -> Result<T>) -> Result<T> {
        self.optional(sql, params, read)?.ok_or_else(|| StoreError::failed("a row is missing"))
    }

    pub fn execute(&self, sql: &str, params: &[Param]) -> Result<()> {
        self.all(sql, params, |_| Ok(())).map(drop)
    }

    /// Inserts the rows. Where a row's key exists already, it sets the `updated` columns.
    pub fn upsert(&self, table: &Table, rows: &mut dyn Iterator<Item = Vec<Param>>, updated: &[&str]) -> Result<()> {
        let mut rows = rows.peekable();
        if rows.peek().is_none() {
            return Ok(());
        }
        let updates: Vec<_> = updated.iter().map(|column| format!("{column} = excluded.{column}")).collect();
        let on_conflict = format!("ON CONFLICT ({}) DO UPDATE SET {}", table.key.join(", "), updates.join(", "));
        self.insert(table, &mut rows, &on_conflict)
    }

    /// Inserts the rows, or replaces those with the same keys.
    pub fn put<'p>(&self, table: &Table, rows: impl IntoIterator<Item = Vec<Param<'p>>>) -> Result<()> {
        self.upsert(table, &mut rows.into_iter(), table.values)
    }
}

/// Conditions that are joined by AND, with their parameters.
#[derive(Clone)]
pub struct Conditions {
    pub dialect: &'static Dialect,
    pub sql: String,
    pub params: Vec<Param<'static>>,
}

impl Conditions {
    pub fn new(dialect: &'static Dialect) -> Self {
        Self { dialect, sql: "true".into(), params: Vec::new() }
    }

    /// Gives the value's placeholder.
    pub fn bind(&mut self, value: impl Into<Param<'static>>) -> String {
        self.params.push(value.into());
        format!("${}", self.params.len())
    }

    /// `condition` has a `?` for the value.
    pub fn add(&mut self, condition: &str, value: impl Into<Param<'static>>) {
        let condition = condition.replace('?', &self.bind(value));
        self.sql += &format!(" AND {condition}");
    }

    /// The condition that a column of names matches globs, in a form for which an index on it is used.
    pub fn within(&mut self, column: &str, globs: &Globs) -> String {
        let matches = (self.dialect.matches)(self, column, globs);
        if globs.literals().is_some() {
            return matches;
        }
        let (lowest, highest) = globs.bounds();
        format!("{column} BETWEEN {} AND {} AND {matches}", self.bind(lowest), self.bind(highest))
    }

    pub fn add_one_of(&mut self, column: &str, mut values: Vec<String>) {
        match values.len() {
            // An index gives the rows of one value already in order.
            1 => self.add(&format!("{column} = ?"), values.remove(0)),
            _ => self.add(&(self.dialect.is_in)(column, "?"), Param::list(values)),
        }
    }
}

/// A value on its way into a statement.
#[derive(Clone, Debug)]
pub enum Param<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    List(Vec<Param<'a>>),
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { Vec::from([$($crate::store::Param::from($value)),*]) };
}
pub(crate) use params;

impl<'a> Param<'a> {
    pub fn json(value: &impl Serialize) -> Self {
        serde_json::to_string(value).expect("stored types have only text and numbers as keys").into()
    }

    pub fn into_owned(self) -> Param<'static> {
        match self {
            Self::Null => Param::Null,
            Self::Integer(number) => Param::Integer(number),
            Self::Text(text) => Param::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Param::Bytes(bytes.into_owned().into()),
            Self::List(items) => Param::List(items.into_iter().map(Param::into_owned).collect()),
        }
    }

    pub fn list(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<'a, T: Into<Param<'a>>> From<Option<T>> for Param<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

macro_rules! into_param {
    ($($from:ty: |$value:ident| $param:expr;)*) => {$(
        impl<'a> From<$from> for Param<'a> {
            fn from($value: $from) -> Self {
                $param
            }
        }
    )*};
}
into_param! {
    i64: |number| Self::Integer(number);
    u64: |number| Self::Integer(number.try_into().unwrap_or(i64::MAX));
    usize: |number| Self::Integer(number.try_into().unwrap_or(i64::MAX));
    bool: |flag| Self::Integer(flag.into());
    Time: |time| Self::Integer(time.millis());
    JobKey: |key| Self::Integer(key.0);
    Tag: |tag| Self::Integer(tag.0.into());
    String: |text| Self::Text(text.into());
    &'a str: |text| Self::Text(text.into());
    &'a [u8]: |bytes| Self::Bytes(bytes.into());
    &'a Jid: |jid| jid.as_str().into();
    &'a MinionId: |id| id.as_str().into();
    &'a LauncherId: |id| id.0.as_str().into();
    &'a Source: |source| source.to_string().into();
}

/// A value on its way out of a statement. Text comes as its bytes.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Bytes(&'a [u8]),
}

pub struct Row<'a>(pub Vec<Cell<'a>>);

impl Row<'_> {
    pub fn get<T: FromCell>(&self, column: usize) -> Result<T> {
        T::from_cell(self.0[column])
    }

    pub fn text(&self, column: usize) -> Result<&str> {
        self.optional_text(column)?.ok_or_else(|| damaged("a column is null"))
    }

    pub fn optional_text(&self, column: usize) -> Result<Option<&str>> {
        let Cell::Bytes(bytes) = self.0[column] else { return Ok(None) };
        str::from_utf8(bytes).map(Some).map_err(damaged)
    }

    /// A null column is read as JSON's null.
    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        let json = if let Cell::Bytes(json) = self.0[column] { json } else { b"null" };
        serde_json::from_slice(json).map_err(damaged)
    }

    /// From a `seq` column and the `tag` after it.
    pub fn cursor(&self, column: usize) -> Result<Cursor> {
        Ok(Cursor { seq: self.get(column)?, tag: Tag(self.get(column + 1)?) })
    }
}

pub(super) fn damaged(cause: impl Display) -> StoreError {
    StoreError::Rejected(cause.to_string())
}

pub trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Result<Self>;
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Result<Self> {
        if matches!(cell, Cell::Null) { Ok(None) } else { T::from_cell(cell).map(Some) }
    }
}

macro_rules! from_cell {
    ($($($to:ty),+: $kind:ident($value:ident) => $converted:expr;)*) => {$($(
        impl FromCell for $to {
            fn from_cell(cell: Cell) -> Result<Self> {
                let Cell::$kind($value) = cell else { return Err(damaged("a column has the wrong type")) };
                Ok($converted)
            }
        }
    )+)*};
}
from_cell! {
    i64: Integer(number) => number;
    u32, u64, usize: Integer(number) => number.try_into().map_err(damaged)?;
    bool: Integer(number) => number != 0;
    Time: Integer(millis) => Time::from_millis(millis);
    JobKey: Integer(key) => JobKey(key);
    Vec<u8>: Bytes(bytes) => bytes.into();
    String: Bytes(text) => String::from_utf8_lossy(text).into();
    Functions: Bytes(text) => (*String::from_utf8_lossy(text)).into();
    LauncherId: Bytes(text) => LauncherId(String::from_utf8_lossy(text).into());
    Jid, MinionId, Source, EventType, ReturnRole, JobStatus, OutputStream, MinionStatus, StepStatus, Condition:
        Bytes(text) => String::from_utf8_lossy(text).parse().map_err(damaged)?;
}
