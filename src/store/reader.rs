//! Reading a store from async code.

use std::sync::Arc;

use tokio::sync::{Semaphore, watch};

use super::{Result, Seq, Snapshot, Store, StoreError, StoredJob};
use crate::job::Jid;

/// How many reads run at once. The rest queue, so many resuming subscribers cost no threads.
const CONCURRENT_READS: usize = 4;

#[derive(Clone)]
pub struct Reader {
    store: Arc<dyn Store>,
    turns: Arc<Semaphore>,
}

impl Reader {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, turns: Arc::new(Semaphore::new(CONCURRENT_READS)) }
    }

    /// A reader with a queue of its own, for a task that must not wait behind requests.
    pub fn with_own_queue(&self) -> Self {
        Self::new(self.store.clone())
    }

    pub fn shared(&self) -> Option<watch::Receiver<Seq>> {
        self.store.shared()
    }

    pub fn is_full(&self) -> bool {
        self.store.is_full()
    }

    pub async fn job(&self, jid: &Jid) -> Result<Option<StoredJob>> {
        let jid = jid.clone();
        self.read(move |store| store.job(&jid)).await
    }

    /// Runs `read` on one snapshot, off the async threads.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await.map_err(StoreError::failed)?;
        let store = self.store.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            read(&store.read()?)
        });
        task.await.map_err(StoreError::failed)?
    }
}
