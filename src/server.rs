//! Starts the parts of a server, and stops them in order.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use axum::Router;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::{AccessPolicy, Authenticator, Token};
use crate::config::Config;
use crate::feed::Feed;
use crate::http::{self, HttpListener, Limits, Services, Tls};
use crate::job::Node;
use crate::journal::{FleetSettings, JobMetrics, Journal, JournalSettings, JournalThread, OutputSignal};
use crate::notify::{Notifier, Webhook};
use crate::query::Queries;
use crate::redact::Redactor;
use crate::source::{Core, Launchers, SourceConfig, list};
use crate::store::{Reader, StoreInUse};
use crate::system::retry::retry_for;

/// How long connections and sources have to finish, and then the journal. Together well under five seconds.
pub const GRACE: Duration = Duration::from_secs(2);

/// How long a stopping server can still hold the store or the pid file. It closes its port at once.
pub const HANDOVER: Duration = Duration::from_secs(5);
const PORT_HANDOVER: Duration = Duration::from_secs(1);

/// Room for all subscribers reconnecting at once after a restart. The kernel may lower it.
const BACKLOG: u32 = 4096;

/// File descriptors that clients cannot use up. They are for the store, the sources, and refusing further clients.
const RESERVED_FILES: u64 = 128;
const MOST_FILES: u64 = 1 << 20;

pub struct Server {
    address: SocketAddr,
    socket: TcpListener,
    router: Router,
    pub authenticator: Arc<Authenticator>,
    listener: Arc<HttpListener>,
    pub core: Core,
    journal: JournalThread,
    tasks: TaskTracker,
    stop: CancellationToken,
}

impl Server {
    /// Takes the store, and last of all the port. None if `stop` comes first. Everything that it starts ends with `stop`.
    pub async fn start(config: Config, stop: CancellationToken) -> anyhow::Result<Option<Self>> {
        let starting = Self::assemble(config, stop.clone());
        // Biased, so that no step is taken once the stop is known.
        tokio::select! {
            biased;
            () = stop.cancelled() => Ok(None),
            server = starting => server.map(Some),
        }
    }

    async fn assemble(config: Config, stop: CancellationToken) -> anyhow::Result<Self> {
        config.check()?;
        let tls = config.tls.clone().map(Tls::load).transpose()?.map(Arc::new);
        let limits = Limits { connections: config.limits.connections.min(raise_file_limit()), ..config.limits };
        let listener = Arc::new(HttpListener { limits, tls, permits: Arc::new(Semaphore::new(limits.connections)) });
        let output_signal = OutputSignal::default();
        let (core, journal) = start_core(&config, output_signal.clone(), &stop).await?;
        let connect = |source: &Arc<dyn SourceConfig>| {
            source.connector(Core { redactor: core.redactor.with_own_memory(), ..core.clone() })
        };
        let connectors = config.sources.iter().map(connect).collect::<anyhow::Result<Vec<_>>>()?;
        let socket = listen(config.listen).await?;

        let handles = connectors.iter().map(|connector| connector.handle().clone()).collect();
        let queries = Queries::new(core.reader.clone(), core.feed.clone(), output_signal, handles);
        // Before the sources, so that a new target misses none of their events.
        let public_url = config.site.public_url.as_ref();
        let notifier =
            Notifier::start(&config.targets, Webhook::new, &core.journal, &queries, public_url, &stop).await?;

        let tasks = TaskTracker::new();
        for connector in &connectors {
            connector.clone().start(&tasks, &stop);
        }
        if let Some(tls) = listener.tls.clone() {
            tokio::spawn(tls.renew());
        }
        let launchers = connectors.into_iter().filter_map(|connector| connector.launcher()).collect();
        let launchers = Launchers::new(launchers, list::LAUNCHING, core.reader.clone());
        let required_because = config.needs_sign_in();
        let policy = AccessPolicy {
            is_open: config.no_auth,
            required_because,
            readers: config.salt_readers,
            follows_acl: config.salt_acl,
            full_run_funs: list::functions_showing_conditions(config.full_run_funs.is_some()),
            reports_on_others: list::reports_on_others,
        };
        let providers = launchers.providers();
        let authenticator = Authenticator::new(policy, &core.reader, core.journal.clone(), providers, stop.clone());
        let authenticator = Arc::new(authenticator);
        let router = http::router(Services {
            redactor: core.redactor.clone(),
            journal: core.journal.clone(),
            queries,
            notifier,
            authenticator: authenticator.clone(),
            launchers,
            tasks: tasks.clone(),
            stop: stop.clone(),
            listener: listener.clone(),
            site: config.site,
            has_minion_metrics: config.has_minion_metrics,
            is_demo: config.is_demo,
        });
        Ok(Self { address: socket.local_addr()?, socket, router, authenticator, listener, core, journal, tasks, stop })
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.listener.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves until `stop`.
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { socket, router, listener, core, journal, tasks, stop, .. } = self;
        let mut committed = core.journal.committed();
        let journal_ended = async move { while committed.changed().await.is_ok() {} };
        let result = tokio::select! {
            () = listener.serve(socket, router, tasks.clone(), stop.clone()) => Ok(()),
            // A server that cannot record must not look as if it did.
            () = journal_ended => Err(anyhow!("the journal has stopped unexpectedly")),
        };
        stop.cancel();
        tasks.close();
        // Whatever misses these limits was never acknowledged, so leaving it behind is as safe as a crash.
        let _ = timeout(GRACE, tasks.wait()).await;
        let _ = timeout(GRACE, spawn_blocking(|| journal.stop())).await;
        result
    }
}

/// Opens the store, and starts the journal and the feed on it.
async fn start_core(
    config: &Config,
    output_signal: OutputSignal,
    stop: &CancellationToken,
) -> anyhow::Result<(Core, JournalThread)> {
    let open = async || {
        let location = config.store.clone();
        spawn_blocking(move || location.open()).await?
    };
    let store = retry_for(HANDOVER, anyhow::Error::is::<StoreInUse>, open).await?;
    let settings = JournalSettings {
        job_timeout: config.job_timeout,
        configured: config.sources.iter().map(|source| source.source()).collect(),
        node: Node(fastrand::u32(..)),
        is_single_node: store.shared().is_none(),
        retention: config.retention,
        root: config.site.root().into(),
        policies: list::policies(),
        asks_for_dry_run: list::asks_for_dry_run,
        has_limited_readers: if config.salt_acl { |_| Ok(true) } else { Token::any_is_limited },
        redaction: config.redaction.clone(),
        output_limit: config.output_limit,
        output_signal,
        fleet: FleetSettings {
            read_call: list::read_call,
            full_run_funs: config.full_run_funs.clone(),
            expect_every: config.expect_every,
        },
        metrics: JobMetrics::default(),
    };
    let reader = Reader::new(store.clone());
    let started = spawn_blocking(move || Journal::start(store, settings)).await?;
    let (journal, thread) = started.with_context(|| format!("cannot write to the store {}", config.store))?;
    let feed = Feed::start(reader.clone(), config.site.root().into(), &journal, stop.child_token()).await?;
    Ok((Core { redactor: Redactor::new(config.redaction.clone()), journal, reader, feed }, thread))
}

async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let is_taken = |error: &std::io::Error| error.kind() == ErrorKind::AddrInUse;
    match retry_for(PORT_HANDOVER, is_taken, async || bind(address)).await {
        Ok(socket) => Ok(socket),
        Err(error) if is_taken(&error) => {
            bail!("cannot listen on {address}: the port is already in use; choose another with --listen")
        }
        Err(error) => bail!("cannot listen on {address}: {error}"),
    }
}

/// Raises the limit on open files, and gives the connections that there is then room for.
fn raise_file_limit() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(MOST_FILES).min(MOST_FILES);
    let is_raised = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok();
    let files = if is_raised { wanted } else { current.unwrap_or(MOST_FILES) };
    usize::try_from(files.saturating_sub(RESERVED_FILES).max(files / 4)).unwrap_or(usize::MAX)
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
