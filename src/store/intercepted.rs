//! A transaction whose commit a test takes over, to make it fail or to see what it stored.

use std::cell::Cell;

use tokio_util::sync::CancellationToken;

use super::sql::{Conditions, Dialect, Session, TakeRow};
use super::{
    Head, JobFilter, JobKey, ListedJob, Param, Result, SearchWord, Snapshot, StoreSize, Table, Transaction, tables,
};

pub struct Commit<'a> {
    session: Box<dyn Session + 'a>,
    pub head: Head,
    pub has_output: bool,
}

impl Commit<'_> {
    /// Without this call, the transaction is undone.
    pub fn make(self) -> Result<()> {
        self.session.commit(&self.head)
    }
}

impl<'a> Transaction<'a> {
    pub fn intercepted(self, on_commit: impl FnOnce(Commit) -> Result<()> + 'a) -> Self {
        Self(Snapshot::new(Intercepted { session: self.0.db, has_output: false.into(), on_commit }))
    }
}

struct Intercepted<'a, F> {
    session: Box<dyn Session + 'a>,
    has_output: Cell<bool>,
    on_commit: F,
}

impl<F: FnOnce(Commit) -> Result<()>> Session for Intercepted<'_, F> {
    fn dialect(&self) -> &'static Dialect {
        self.session.dialect()
    }

    fn query(&self, sql: &str, params: &[Param], take: &mut TakeRow) -> Result<()> {
        self.session.query(sql, params, take)
    }

    fn insert(&self, table: &Table, rows: &mut dyn Iterator<Item = Vec<Param>>, on_conflict: &str) -> Result<()> {
        self.has_output.update(|has_output| has_output || table.name == tables::OUTPUT.name);
        self.session.insert(table, rows, on_conflict)
    }

    fn delete(&self, table: &Table, condition: &str, params: &[Param], limit: Option<usize>) -> Result<usize> {
        self.session.delete(table, condition, params, limit)
    }

    fn list_jobs(&self, filter: &JobFilter, words: &[SearchWord], conditions: Conditions) -> Result<Vec<ListedJob>> {
        self.session.list_jobs(filter, words, conditions)
    }

    fn index_for_search(&self, jobs: &[(JobKey, Option<&str>)]) -> Result<()> {
        self.session.index_for_search(jobs)
    }

    fn size(&self) -> Result<StoreSize> {
        self.session.size()
    }

    fn abandon_on(&mut self, token: CancellationToken) -> Result<()> {
        self.session.abandon_on(token)
    }

    fn commit(self: Box<Self>, &head: &Head) -> Result<()> {
        (self.on_commit)(Commit { session: self.session, head, has_output: self.has_output.get() })
    }
}
