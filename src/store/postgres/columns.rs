//! How domain types sit in PostgreSQL's columns.

use std::fmt::Display;
use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use crate::job::Time;
use crate::store::{Cursor, JobKey, Result, StoreError, Tag};

/// What a row is reckoned to take beside its text, with its index entries. A minion's is all that it is counted as.
pub const ROW_BYTES: i64 = 150;
pub const MINION_BYTES: i64 = 500;
pub const JOB_BYTES: i64 = 1200;

pub trait Columns {
    fn value<'a, T: FromSql<'a>>(&'a self, column: usize) -> Result<T>;

    fn number<T: TryFrom<i64, Error: Display>>(&self, column: usize) -> Result<T> {
        self.value::<i64>(column)?.try_into().map_err(StoreError::failed)
    }

    fn key(&self, column: usize) -> Result<JobKey> {
        self.value(column).map(JobKey)
    }

    fn time(&self, column: usize) -> Result<Option<Time>> {
        Ok(self.value::<Option<i64>>(column)?.map(Time::from_millis))
    }

    /// From a `seq` column and the `tag` after it.
    fn cursor(&self, column: usize) -> Result<Cursor> {
        Ok(Cursor { seq: self.number(column)?, tag: Tag(self.number(column + 1)?) })
    }

    fn parsed<T: FromStr<Err: Display>>(&self, column: usize) -> Result<T> {
        self.value::<&str>(column)?.parse().map_err(StoreError::failed)
    }

    fn parsed_if_any<T: FromStr<Err: Display>>(&self, column: usize) -> Result<Option<T>> {
        self.value::<Option<&str>>(column)?.map(str::parse).transpose().map_err(StoreError::failed)
    }

    /// Text in a `bytea`.
    fn text(&self, column: usize) -> Result<Option<String>> {
        Ok(self.value::<Option<&[u8]>>(column)?.map(|bytes| String::from_utf8_lossy(bytes).into()))
    }

    fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(self.value(column)?).map_err(|damage| StoreError::Rejected(damage.to_string()))
    }
}

impl Columns for Row {
    fn value<'a, T: FromSql<'a>>(&'a self, column: usize) -> Result<T> {
        Ok(self.try_get(column)?)
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(StoreError::failed)
}

pub fn bigint(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// One field of many rows, for `unnest`.
pub fn column<'a, R, T>(rows: &'a [R], field: impl FnMut(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

pub fn json_column<'a, R, T: Serialize>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Result<Vec<String>> {
    rows.iter().map(|row| json(&field(row))).collect()
}
