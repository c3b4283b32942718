//! How domain types sit in SQLite columns.

use std::error::Error;
use std::str::FromStr;

use rusqlite::Row;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::credential::Launcher;
use crate::job::{EventType, Jid, JobStatus, MinionId, ReturnRole, Source, Time};
use crate::store::{Cursor, JobKey, Tag};

pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        let json = serde_json::to_string(&self.0);
        json.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.into_sql(to)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

pub fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    row.get(column).map(|Json(value)| value)
}

fn parse<T: FromStr<Err: Error + Send + Sync + 'static>>(value: ValueRef<'_>) -> FromSqlResult<T> {
    value.as_str()?.parse().map_err(FromSqlError::other)
}

macro_rules! as_text {
    ($($name:ty),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
                self.as_str().to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                parse(value)
            }
        }
    )*};
}
as_text!(Jid, MinionId, EventType, ReturnRole, JobStatus, Launcher);

macro_rules! as_integer {
    ($($name:ty: $make:expr, $take:expr;)*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
                $take(*self).to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                FromSql::column_result(value).map($make)
            }
        }
    )*};
}
as_integer! {
    Time: Time::from_millis, Time::millis;
    JobKey: JobKey, |key: JobKey| key.0;
    Tag: Tag, |tag: Tag| tag.0;
}

/// From a `seq` column and the `tag` after it.
pub fn cursor(row: &Row<'_>, column: usize) -> rusqlite::Result<Cursor> {
    Ok(Cursor { seq: row.get(column)?, tag: row.get(column + 1)? })
}

impl ToSql for Source {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        self.to_string().into_sql(to)
    }
}

impl FromSql for Source {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        parse(value)
    }
}
