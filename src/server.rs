//! Puts the parts together, and takes them apart in order.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::Config;
use crate::feed::Feed;
use crate::http::{self, App, Door, Limits, Policy, Tls};
use crate::job::Node;
use crate::journal::{self, Journal, JournalThread};
use crate::redact::Redactor;
use crate::retry::retry_for;
use crate::source::{Core, heat, salt};
use crate::store::{Held, Reader};

/// How long connections and sources have to finish, and then the journal. Together well under five seconds.
const GRACE: Duration = Duration::from_secs(2);

/// How long a server that was told to stop can still hold the store or the pid file. The port it closes at once.
pub const HANDOVER: Duration = Duration::from_secs(5);
const PORT_HANDOVER: Duration = Duration::from_secs(1);

/// Room for all subscribers reconnecting at once after a restart. The kernel may lower it.
const BACKLOG: u32 = 4096;

/// Kept from clients: for the store, the sources, and telling clients past the cap that they are.
const RESERVED_FILES: u64 = 128;
const MOST_FILES: u64 = 1 << 20;

pub struct Server {
    address: SocketAddr,
    listener: TcpListener,
    app: Arc<App>,
    door: Arc<Door>,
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
        let listening = config.sources();
        let policy = Policy {
            is_waived: config.no_auth,
            required_as: config.needs_sign_in(),
            salt_readers: config.salt_readers,
        };
        let tls = config.tls.map(Tls::load).transpose()?.map(Arc::new);
        let limits = Limits { connections: config.limits.connections.min(raise_file_limit()), ..config.limits };
        let door = Arc::new(Door { limits, tls, places: Arc::new(Semaphore::new(limits.connections)) });

        let open = async || {
            let location = config.store.clone();
            spawn_blocking(move || location.open()).await?
        };
        let store = retry_for(HANDOVER, anyhow::Error::is::<Held>, open).await?;
        let settings = journal::Settings {
            job_timeout: config.job_timeout,
            listening,
            node: Node(fastrand::u32(..)),
            is_alone: store.shared().is_none(),
            retention: config.retention,
            root: config.site.root().into(),
        };
        let reader = Reader::new(store.clone());
        let started = spawn_blocking(move || Journal::start(store, settings)).await?;
        let (journal, thread) = started.with_context(|| format!("cannot write to the store {}", config.store))?;
        let feed = Feed::start(reader.clone(), journal.committed(), stop.child_token()).await?;
        let core = Core { redactor: Redactor::new(config.redaction), journal, reader, feed };
        let masters =
            config.masters.into_iter().map(|settings| salt::Master::new(settings, core.clone()).map(Arc::new));
        let masters = masters.collect::<anyhow::Result<Vec<_>>>()?;

        let heat = config.heat.map(|settings| heat::Heat::new(settings, core.clone())).transpose()?;
        let listeners = masters.iter().map(|master| &master.listener).chain(heat.as_ref().map(|heat| &heat.listener));
        let listeners = listeners.cloned().collect();

        let is_taken = |error: &std::io::Error| error.kind() == ErrorKind::AddrInUse;
        let listener = retry_for(PORT_HANDOVER, is_taken, async || bind(config.listen)).await.map_err(|error| {
            let cause = if is_taken(&error) {
                "the port is already in use; choose another with --listen".into()
            } else {
                error.to_string()
            };
            anyhow!("cannot listen on {}: {cause}", config.listen)
        })?;

        let tasks = TaskTracker::new();
        masters.iter().for_each(|master| master.start(config.probe_after, &tasks, &stop));
        heat.into_iter().for_each(|heat| heat.start(&tasks, &stop));
        if let Some(tls) = door.tls.clone() {
            tokio::spawn(tls.renew());
        }
        let settings = http::Settings {
            site: config.site,
            policy,
            redirect_after: config.redirect_after,
            is_demo: config.is_demo,
            listeners,
        };
        let app = Arc::new(App::new(settings, core.clone(), masters, door.clone(), tasks.clone(), stop.clone()));
        Ok(Self { address: listener.local_addr()?, listener, app, door, core, journal: thread, tasks, stop })
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.door.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves until `stop`.
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { listener, app, door, core, journal, tasks, stop, .. } = self;
        let mut committed = core.journal.committed();
        let journal_ended = async move { while committed.changed().await.is_ok() {} };
        let result = tokio::select! {
            () = door.serve(listener, http::router(app), tasks.clone(), stop.clone()) => Ok(()),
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

/// Gives the connections that there is then room for.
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
