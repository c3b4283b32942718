//! Copies a SQLite store, row for row, so that every cursor, token and key stays what it was.

use std::pin::pin;

use anyhow::{Context, ensure};
use rusqlite::types::ValueRef;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::{ToSql, Type};

use super::Postgres;
use super::columns::{Columns, JOB_BYTES, MINION_BYTES, ROW_BYTES};
use super::session::Session;
use super::write::CALL_SIZE;
use crate::store::{Head, Snapshot, Sqlite, Store, Transaction};

/// All but `head`, which is written by the commit; `leases`, which lapse; and SQLite's own search index.
const TABLES: [&str; 14] = [
    "jobs",
    "names",
    "calls",
    "minions",
    "returns",
    "discarded",
    "events",
    "sources",
    "clocks",
    "gaps",
    "launches",
    "tokens",
    "sign_ins",
    "bookmarks",
];

impl Postgres {
    /// All of it or nothing. The caller holds `from`, so no server is writing there.
    pub fn copy_from(&self, from: &Sqlite) -> anyhow::Result<Head> {
        let (head, source) = (from.read()?.head()?, from.raw()?);
        let mut session = self.lock()?;
        let is_empty =
            session.head()?.cursor.seq == 0 && session.head()?.last_job.0 == 0 && session.tokens()?.is_empty();
        ensure!(is_empty, "{} already holds jobs or tokens; copy into an empty database", self.address);
        session.script("SET LOCAL statement_timeout = 0; DELETE FROM sources; DELETE FROM clocks; DELETE FROM gaps")?;
        for table in TABLES {
            self.handle
                .block_on(copy_table(&source, &session, table))
                .with_context(|| format!("cannot copy the table {table}"))?;
        }
        let weigh = format!(
            "SELECT ((SELECT count(*) * {JOB_BYTES} FROM jobs) + (SELECT count(*) * {MINION_BYTES} FROM minions)
             + (SELECT coalesce(sum({CALL_SIZE}), 0) FROM calls)
             + (SELECT coalesce(sum(octet_length(packed) + {ROW_BYTES}), 0) FROM returns)
             + (SELECT coalesce(sum(octet_length(json) + {ROW_BYTES}), 0) FROM events))::bigint"
        );
        // Not through the session, whose patience is for small statements.
        let client = session.client();
        let weighed = self.handle.block_on(async {
            client.batch_execute(&format!("ANALYZE {}", TABLES.join(", "))).await?;
            client.query_one(&weigh, &[]).await
        });
        session.grown = weighed?.value(0)?;
        Box::new(session).commit(&head)?;
        Ok(head)
    }
}

async fn copy_table(source: &rusqlite::Connection, session: &Session<'_>, table: &str) -> anyhow::Result<()> {
    let (client, all) = (session.client(), format!("SELECT * FROM {table}"));
    let types: Vec<_> = client.prepare(&all).await?.columns().iter().map(|column| column.type_().clone()).collect();
    let sink = client.copy_in(&format!("COPY {table} FROM STDIN BINARY")).await?;
    let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));
    let mut statement = source.prepare(&all)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let values = types.iter().enumerate().map(|(index, kind)| convert(row.get_ref(index)?, kind));
        writer.as_mut().write_raw(values.collect::<anyhow::Result<Vec<_>>>()?).await?;
    }
    Ok(writer.finish().await.map(drop)?)
}

fn convert<'a>(value: ValueRef<'a>, kind: &Type) -> anyhow::Result<Box<dyn ToSql + Sync + 'a>> {
    Ok(match *kind {
        Type::INT8 => Box::new(value.as_i64_or_null()?),
        Type::BOOL => Box::new(value.as_i64()? != 0),
        Type::BYTEA => Box::new(value.as_bytes_or_null()?),
        _ => Box::new(value.as_str_or_null()?),
    })
}
