//! The store that several servers share. PostgreSQL does the locking and the replication.
//!
//! The driver is async and the store's interface blocks, so the connections live on a small runtime of their own.

mod address;
mod connect;
mod copy;
mod list;
pub(super) mod password_file;
mod schema;
mod session;
mod statements;
mod values;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::Context;
use deadpool::managed::QueueMode;
use deadpool_postgres::{Manager, ManagerConfig, Pool};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::watch;
use tokio_postgres::{AsyncMessage, Config, Error};

pub use address::Address;

use super::{Result, Seq, Snapshot, Store, StoreError, Transaction};
use connect::Connector;
use session::PostgresSession;

/// More than the journal and all readers use at once.
const CONNECTIONS: usize = 20;

/// Writers queue on an advisory lock, which, unlike a row's, is fair and shows who holds it.
/// A commit must be on disk whatever the server's default is.
const BEGIN_WRITE: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
    SET LOCAL lock_timeout = '1s';
    SELECT pg_advisory_xact_lock(1245860932);
    SET LOCAL lock_timeout = DEFAULT";

/// Ends the session that holds the lock, if PostgreSQL has been waiting for its client for five seconds. Its
/// transaction is undone, and nothing of that was acknowledged.
const EVICT: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND objid = 1245860932 AND datname = current_database()
    AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '5 s'";

/// Time enough to evict a frozen node or two.
const LOCK_PATIENCE: Duration = Duration::from_secs(15);
const LISTEN_RETRY: Duration = Duration::from_millis(500);

pub struct Postgres {
    address: Address,
    connector: Connector,
    pool: Pool,
    handle: Handle,
    /// Taken only on drop.
    runtime: Option<Runtime>,
    commits: OnceLock<watch::Receiver<Seq>>,
}

impl Postgres {
    /// Brings an older format up to date. Blocks.
    pub fn open(address: &Address, may_create: bool) -> anyhow::Result<Self> {
        let connector = Connector::new(address)?;
        let manager = Manager::from_connect(address.config.clone(), connector.clone(), ManagerConfig::default());
        // The latest connection is used first, so that few of them grow large buffers.
        let pool = Pool::builder(manager).max_size(CONNECTIONS).queue_mode(QueueMode::Lifo).build()?;
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()?;
        let handle = runtime.handle().clone();
        let store = Self {
            address: address.clone(),
            connector,
            pool,
            handle,
            runtime: Some(runtime),
            commits: OnceLock::new(),
        };
        schema::migrate(&store, may_create).with_context(|| format!("cannot open {}", store.address))?;
        Ok(store)
    }

    fn lock(&self) -> Result<PostgresSession<'_>> {
        let began = Instant::now();
        loop {
            match PostgresSession::begin_on_its_clock(self, BEGIN_WRITE) {
                Err(StoreError::Busy) if began.elapsed() < LOCK_PATIENCE => {}
                session => return session,
            }
            if !PostgresSession::begin(self, "BEGIN")?.rows(EVICT, &[])?.is_empty() {
                tracing::warn!("evicted a node that had frozen while it held the store's lock");
            }
        }
    }
}

impl Store for Postgres {
    fn read(&self) -> Result<Snapshot<'_>> {
        Ok(Snapshot::new(PostgresSession::begin(self, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?))
    }

    fn write(&self) -> Result<Transaction<'_>> {
        Ok(Transaction(Snapshot::new(self.lock()?)))
    }

    fn is_full(&self) -> bool {
        false
    }

    fn shared(&self) -> Option<watch::Receiver<Seq>> {
        let listen = || {
            let (commits, receiver) = watch::channel(0);
            let (config, connector) = (self.address.config.clone(), self.connector.clone());
            self.handle.spawn(async move {
                loop {
                    // Meanwhile the feed finds new events by polling.
                    if let Err(error) = listen(&config, &connector, &commits).await {
                        tracing::debug!(%error, "cannot listen for other nodes' commits");
                    }
                    tokio::time::sleep(LISTEN_RETRY).await;
                }
            });
            receiver
        };
        Some(self.commits.get_or_init(listen).clone())
    }
}

async fn listen(config: &Config, connector: &Connector, commits: &watch::Sender<Seq>) -> Result<(), Error> {
    let (client, mut connection) = connector.open(config).await?;
    let receive = async {
        while let Some(message) = std::future::poll_fn(|cx| connection.poll_message(cx)).await {
            if let AsyncMessage::Notification(commit) = message? {
                commits.send_replace(commit.payload().parse().unwrap_or(0));
            }
        }
        Ok(())
    };
    tokio::try_join!(client.batch_execute("LISTEN jobtide"), receive).map(drop)
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // The last reference may be dropped inside another runtime, where waiting is not allowed.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
