//! Puts the parts together, and takes them apart in order.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::{block_in_place, spawn_blocking};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::Config;
use crate::feed::Feed;
use crate::http::{self, App};
use crate::journal::{self, Journal, JournalThread};
use crate::source::salt;
use crate::store::{Reader, Sqlite};

/// How long connections and sources have to finish, and then the journal. Together well under five seconds.
const GRACE: Duration = Duration::from_secs(2);

/// Room for all subscribers reconnecting at once after a restart. The kernel may lower it.
const BACKLOG: u32 = 4096;

pub struct Server {
    pub address: SocketAddr,
    listener: TcpListener,
    app: Arc<App>,
    journal: JournalThread,
    stop: CancellationToken,
}

impl Server {
    /// Takes the store and the port, and starts the sources. Everything that it starts ends with `stop`.
    pub async fn start(config: Config, stop: CancellationToken) -> anyhow::Result<Self> {
        config.check()?;
        let listener = bind(config.listen)?;
        let store = Arc::new(block_in_place(|| Sqlite::open(&config.store))?);

        let listening = config.masters.iter().map(salt::Settings::source).collect();
        let settings = journal::Settings { job_timeout: config.job_timeout, listening };
        let (journal, thread) = block_in_place(|| Journal::start(store.clone(), settings))
            .with_context(|| format!("cannot write to the store {}", config.store.display()))?;

        let reader = Reader::new(store);
        let feed = Feed::start(reader.clone(), journal.committed(), stop.child_token()).await?;
        let tasks = TaskTracker::new();
        let master =
            |settings| salt::Master::new(settings, journal.clone(), reader.clone(), feed.clone()).map(Arc::new);
        let masters = config.masters.into_iter().map(master).collect::<anyhow::Result<Vec<_>>>()?;
        masters.iter().for_each(|master| master.start(config.probe_after, &tasks, &stop));
        let listeners = masters.iter().map(|master| master.listener.clone()).collect();
        let (is_loopback, is_demo) = (config.listen.ip().is_loopback(), config.is_demo);
        let app = Arc::new(App {
            journal,
            reader,
            feed,
            listeners,
            masters,
            tasks,
            redirect_after: config.redirect_after,
            renders: http::Renders::default(),
            is_loopback,
            is_demo,
        });
        Ok(Self { address: listener.local_addr()?, listener, app, journal: thread, stop })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Serves until `stop`.
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { listener, app, journal, stop, .. } = self;
        let mut committed = app.journal.committed();
        let journal_ended = async move { while committed.changed().await.is_ok() {} };
        let result = tokio::select! {
            () = http::serve(listener, http::router(app.clone()), app.tasks.clone(), stop.clone()) => Ok(()),
            // A server that cannot record must not look as if it did.
            () = journal_ended => Err(anyhow!("the journal has stopped unexpectedly")),
        };
        stop.cancel();
        app.tasks.close();
        // Whatever misses these limits was never acknowledged, so leaving it behind is as safe as a crash.
        let _ = timeout(GRACE, app.tasks.wait()).await;
        let _ = timeout(GRACE, spawn_blocking(|| journal.stop())).await;
        result
    }
}

fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    let listener = socket.and_then(|socket| {
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    });
    listener.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("cannot listen on {address}: the port is already in use; choose another with --listen")
        }
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}
