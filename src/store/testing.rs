//! An empty store, of the kind that `TEST_STORE` chooses.

#[allow(dead_code, clippy::unwrap_used, reason = "shared with the tests of the whole program")]
#[path = "../../tests/suite/support/postgres.rs"]
mod postgres;

use std::sync::Arc;

use super::{Location, Reader, Store};

#[derive(derive_more::Deref)]
pub struct TestStore {
    #[deref(forward)]
    store: Arc<dyn Store>,
    _homes: (tempfile::TempDir, Option<postgres::Database>),
}

impl TestStore {
    pub fn new() -> Self {
        let (dir, database) = (tempfile::tempdir().unwrap(), postgres::Database::if_chosen());
        let location = database.as_ref().map_or_else(|| dir.path().into(), |database| database.url.clone().into());
        Self { store: Location::parse(location).unwrap().open().unwrap(), _homes: (dir, database) }
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.store.clone())
    }
}
