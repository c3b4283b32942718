//! Reading a store from async code.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Result, Seq, Snapshot, Store, StoreError, StoredJob};
use crate::job::Jid;
use crate::system::blocking::spawn_blocking;

/// How many reads run at once. The rest queue, so many resuming subscribers cost no threads.
const CONCURRENT_READS: usize = 4;

/// A request's read that takes longer than this is a long one, and only a few of those run at once.
const SHORT_READ: Duration = Duration::from_millis(25);
/// Over a network even a small read takes tens of milliseconds, and abandoning one costs its connection.
const SHORT_SHARED_READ: Duration = Duration::from_millis(250);
/// Unpacking returns cannot be interrupted, so a read that needs more than this of them is a long one from the start.
const SHORT_READ_BYTES: usize = 1 << 20;
const CONCURRENT_LONG_READS: usize = 2;

#[derive(Clone)]
pub struct Reader {
    store: Arc<dyn Store>,
    turns: Arc<Semaphore>,
    long_turns: Arc<Semaphore>,
}

impl Reader {
    pub fn new(store: Arc<dyn Store>) -> Self {
        let [turns, long_turns] = [CONCURRENT_READS, CONCURRENT_LONG_READS].map(|count| Semaphore::new(count).into());
        Self { store, turns, long_turns }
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
        let task = spawn_blocking(move || {
            let _turn = turn;
            read(&store.read()?)
        });
        task.await.map_err(StoreError::failed)?
    }

    /// The same, for a read whose cost a client chooses. It ends if this future is dropped, and keeps no short read waiting.
    ///
    /// Nobody can tell in advance which reads are long, so each begins as a short one. If it proves long and no turn
    /// for that is free, it is abandoned, and runs again once there is one.
    pub async fn read_for_request<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Snapshot) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await.map_err(StoreError::failed)?;
        let mut first = self.begin(turn, SHORT_READ_BYTES, read.clone());
        let limit = if self.shared().is_some() { SHORT_SHARED_READ } else { SHORT_READ };
        let result = match timeout(limit, first.result()).await {
            Ok(result) => result,
            Err(_) if let Ok(long_turn) = self.long_turns.clone().try_acquire_owned() => {
                *first.turn.lock() = long_turn;
                first.result().await
            }
            Err(_) => None,
        };
        drop(first);
        if let Some(result) = result {
            return result;
        }
        let long_turn = self.long_turns.clone().acquire_owned().await.map_err(StoreError::failed)?;
        self.begin(long_turn, usize::MAX, read).result().await.expect("it may unpack everything")
    }

    fn begin<T: Send + 'static>(
        &self,
        turn: OwnedSemaphorePermit,
        may_unpack: usize,
        read: impl FnOnce(&Snapshot) -> Result<T> + Send + 'static,
    ) -> RunningRead<T> {
        let (store, turn, unwanted) = (self.store.clone(), Arc::new(Mutex::new(turn)), CancellationToken::new());
        let (held, abandon) = (turn.clone(), unwanted.clone().drop_guard());
        let task = spawn_blocking(move || {
            let _turn = held;
            let mut snapshot = store.read()?;
            snapshot.db.abandon_on(unwanted)?;
            snapshot.may_unpack.set(Some(may_unpack));
            let result = read(&snapshot);
            snapshot.may_unpack.get().map(|_| result).transpose()
        });
        RunningRead { task, turn, _abandon: abandon }
    }
}

/// Dropping it abandons the read.
struct RunningRead<T> {
    task: JoinHandle<Result<Option<T>>>,
    /// Shared with the read's thread, which keeps it until it has really stopped.
    turn: Arc<Mutex<OwnedSemaphorePermit>>,
    _abandon: DropGuard,
}

impl<T> RunningRead<T> {
    /// None if it needed to unpack more than it may.
    async fn result(&mut self) -> Option<Result<T>> {
        (&mut self.task).await.map_err(StoreError::failed).flatten().transpose()
    }
}
