//! One run of one server: the real journal, feed, Salt source and notifier, on a runtime of their own.
//!
//! So a crash is the end of that runtime, and a freeze is a time in which it is not run.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::{advance, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::clients::Receiver;
use super::model::SharedModel;
use super::plan::TIMEOUT;
use super::store::NodeStore;
use crate::feed::Feed;
use crate::job::{self, Time};
use crate::journal::{FleetSettings, Journal, JournalSettings, OutputSignal, Retention};
use crate::notify::Notifier;
use crate::query::Queries;
use crate::redact::{Redactor, Rules};
use crate::server::GRACE;
use crate::source::salt::MasterConfig;
use crate::source::{Core, SourceConfig, list};
use crate::store::{Reader, Store};
use crate::system::testing::{delay, with_wall_clock};

static RULES: LazyLock<Rules> = LazyLock::new(|| Rules { of_sources: list::secret_functions(), ..Rules::default() });

pub struct Node {
    runtime: Runtime,
    pub store: Arc<NodeStore>,
    pub stop: CancellationToken,
    services: Arc<OnceLock<Services>>,
    /// How long it has not been run.
    frozen_for: Duration,
    /// How long it has been run since it was told to stop.
    pub stopping_for: Duration,
}

/// What the HTTP handlers would use.
#[derive(Clone)]
pub struct Services {
    pub core: Core,
    pub queries: Queries,
    pub stop: CancellationToken,
}

impl Node {
    pub fn start(store: NodeStore, master: MasterConfig, model: SharedModel) -> Self {
        let runtime = Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        let (frozen_for, stopping_for, stop, services) = Default::default();
        let node = Self { runtime, store: store.into(), stop, services, frozen_for, stopping_for };
        let (store, stop, services) = (node.store.clone(), node.stop.clone(), node.services.clone());
        node.spawn(async move {
            let tasks = TaskTracker::new();
            let started = stop.run_until_cancelled(assemble(store, master, model, &tasks, &stop)).await;
            let Some(Ok(started)) = started else { return stop.cancel() };
            let Services { core, .. } = services.get_or_init(|| started);
            stop.cancelled().await;
            tasks.close();
            let _ = timeout(GRACE, tasks.wait()).await;
            core.journal.stop_task();
        });
        node
    }

    /// None while it would refuse a connection.
    pub fn services(&self) -> Option<Services> {
        self.services.get().filter(|_| !self.stop.is_cancelled()).cloned()
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        self.runtime.spawn(task)
    }

    pub fn run_for(&mut self, tick: Duration, wall: Time) {
        let missed = std::mem::take(&mut self.frozen_for);
        self.runtime.block_on(with_wall_clock(wall - missed, async {
            if !missed.is_zero() {
                advance(missed).await;
            }
            sleep(tick).await;
        }));
        if self.stop.is_cancelled() {
            self.stopping_for += tick;
        }
    }

    pub fn freeze_for(&mut self, tick: Duration) {
        self.frozen_for += tick;
    }

    pub fn has_ended(&self) -> bool {
        self.store.has_crashed.load(Relaxed) || self.runtime.metrics().num_alive_tasks() == 0
    }
}

/// In the order of `Server::assemble`.
async fn assemble(
    store: Arc<NodeStore>,
    master: MasterConfig,
    model: SharedModel,
    tasks: &TaskTracker,
    stop: &CancellationToken,
) -> anyhow::Result<Services> {
    let output_signal = OutputSignal::default();
    let settings = JournalSettings {
        job_timeout: TIMEOUT,
        configured: vec![master.source()],
        node: job::Node(fastrand::u32(..)),
        is_single_node: store.shared().is_none(),
        retention: Retention { age: model.lock().plan.retention, bytes: None },
        root: String::new(),
        policies: list::policies(),
        asks_for_dry_run: list::asks_for_dry_run,
        has_limited_readers: |_| Ok(false),
        redaction: RULES.clone(),
        output_limit: 1 << 20,
        output_signal: output_signal.clone(),
        fleet: FleetSettings { read_call: list::read_call, full_run_funs: None, expect_every: None },
        metrics: Default::default(),
    };
    delay().await;
    let journal = Journal::start_as_task(store.clone(), settings)?;
    let reader = Reader::new(store);
    let feed = Feed::start(reader.clone(), String::new(), &journal, stop.child_token()).await?;
    let core = Core { redactor: Redactor::new(RULES.clone()), journal, reader, feed };
    let salt = master.connector(Core { redactor: core.redactor.with_own_memory(), ..core.clone() })?;
    let queries = Queries::new(core.reader.clone(), core.feed.clone(), output_signal, [salt.handle().clone()].into());
    let receiver = |_| Ok(Receiver(model.clone()));
    Notifier::start(&[Receiver::target()], receiver, &core.journal, &queries, None, stop).await?;
    salt.start(tasks, stop);
    Ok(Services { core, queries, stop: stop.clone() })
}
