//! Copies a SQLite store, row for row, so that every cursor, token and key stays what it was.

use std::ops::ControlFlow;
use std::pin::pin;

use anyhow::{Context, ensure};
use tokio_postgres::binary_copy::BinaryCopyInWriter;

use super::Postgres;
use super::session::PostgresSession;
use super::statements::row_bytes;
use crate::store::sql::{Cell, Session};
use crate::store::{Head, Param, Result, Snapshot, Sqlite, Store, Table, tables};

impl Postgres {
    /// All of it or nothing. The caller holds `from`, so no server is writing there.
    pub fn copy_from(&self, from: &Sqlite) -> anyhow::Result<Head> {
        let (source, session) = (from.read()?, self.lock()?);
        let sql = "SELECT seq = 0 AND last_job = 0 AND NOT EXISTS (SELECT 1 FROM tokens) FROM head";
        let is_empty: bool = <dyn Session>::one(&session, sql, &[], |row| row.get(0))?;
        ensure!(is_empty, "{} already holds jobs or tokens; copy into an empty database", self.address);
        session.script("SET LOCAL statement_timeout = 0")?;
        for table in tables::ALL {
            self.copy_table(&source, &session, table)
                .with_context(|| format!("cannot copy the table {}", table.name))?;
        }
        let head = source.head()?;
        Box::new(session).commit(&head)?;
        Ok(head)
    }

    /// It waits on the runtime and not through the session, whose timeout is for small statements.
    fn copy_table(&self, source: &Snapshot, session: &PostgresSession, table: &Table) -> Result<()> {
        let (client, name, columns) = (session.client(), table.name, table.columns());
        // A server that was started on the empty database has left rows about its sources.
        session.delete(table, "true", &[], None)?;
        let types = session.column_types(table)?;
        let sink = self.handle.block_on(client.copy_in(&format!("COPY {name} ({columns}) FROM STDIN BINARY")))?;
        let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));
        source.db.query(&format!("SELECT {columns} FROM {name}"), &[], &mut |row| {
            let values = row.0.iter().map(|&cell| match cell {
                Cell::Null => Param::Null,
                Cell::Integer(number) => Param::Integer(number),
                Cell::Bytes(bytes) => Param::Bytes(bytes.into()),
            });
            self.handle.block_on(writer.as_mut().write_raw(values))?;
            Ok(ControlFlow::Continue(()))
        })?;
        self.handle.block_on(writer.finish())?;

        self.handle.block_on(client.batch_execute(&format!("ANALYZE {name}")))?;
        let weigh = format!("SELECT coalesce(sum({}), 0)::bigint FROM {name}", row_bytes(table));
        let bytes: i64 = self.handle.block_on(client.query_one(&weigh, &[]))?.try_get(0)?;
        session.grow(bytes);
        Ok(())
    }
}
