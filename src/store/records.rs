//! Small values that are stored as JSON under a key, such as tokens, launches and clocks.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sql::FromCell;
use super::{Launch, Lease, OpenBatch, Param, Result, Snapshot, Table, Transaction, Wave, params, tables};
use crate::job::SourceClock;
use crate::redact::{StoredKey, StoredSecrets};

pub trait Record: Serialize + DeserializeOwned {
    /// It has one key column, and `state` as its last.
    const TABLE: &Table;

    /// The columns between those two, which repeat what queries need.
    fn indexed_columns(&self) -> Vec<Param<'_>> {
        Vec::new()
    }
}

impl Snapshot<'_> {
    pub fn record<'k, R: Record>(&self, key: impl Into<Param<'k>>) -> Result<Option<R>> {
        self.record_by(R::TABLE.key[0], key.into())
    }

    /// By key.
    pub fn records<K: FromCell, R: Record>(&self) -> Result<Vec<(K, R)>> {
        let sql = format!("SELECT {}, state FROM {} ORDER BY 1", R::TABLE.key[0], R::TABLE.name);
        self.db.all(&sql, &[], |row| Ok((row.get(0)?, row.json(1)?)))
    }

    pub fn launch_with_key(&self, idempotency_key: &str) -> Result<Option<Launch>> {
        self.record_by("idempotency_key", idempotency_key.into())
    }

    fn record_by<R: Record>(&self, column: &str, value: Param) -> Result<Option<R>> {
        let sql = format!("SELECT state FROM {} WHERE {column} = $1", R::TABLE.name);
        self.db.optional(&sql, &[value], |row| row.json(0))
    }
}

impl Transaction<'_> {
    pub fn put<'r, R: Record>(&mut self, key: impl Into<Param<'r>>, record: &'r R) -> Result<()> {
        let row = [vec![key.into()], record.indexed_columns(), vec![Param::json(record)]].concat();
        self.db.put(R::TABLE, [row])
    }

    pub fn remove<'k, R: Record>(&mut self, key: impl Into<Param<'k>>) -> Result<()> {
        self.db.delete(R::TABLE, &format!("{} = $1", R::TABLE.key[0]), &[key.into()], None).map(drop)
    }
}

impl Record for Launch {
    const TABLE: &Table = &tables::LAUNCHES;

    fn indexed_columns(&self) -> Vec<Param<'_>> {
        params![self.key.as_deref(), self.first_sent_at]
    }
}

impl Record for OpenBatch {
    const TABLE: &Table = &tables::OPEN_BATCHES;
}

impl Record for Wave {
    const TABLE: &Table = &tables::WAVES;

    fn indexed_columns(&self) -> Vec<Param<'_>> {
        params![&self.batch]
    }
}

impl Record for Lease {
    const TABLE: &Table = &tables::LEASES;
}

impl Record for SourceClock {
    const TABLE: &Table = &tables::CLOCKS;
}

impl Record for StoredSecrets {
    const TABLE: &Table = &tables::JOB_SECRETS;
}

impl Record for StoredKey {
    const TABLE: &Table = &tables::KEYS;
}
