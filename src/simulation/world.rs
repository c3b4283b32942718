//! Plays a plan, tick by tick, until the faults are over and everything that was promised has come.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::master::Master;
use super::model::{Model, Promise, SharedModel, Trace, Violation, require};
use super::node::{Node, Services};
use super::plan::{Fault, FaultKind, Plan, millis, one_in};
use super::store::{Database, NodeStore};
use super::{HAS_PANICKED, clients};

/// Nodes take turns within a tick, so their clocks seem to differ by up to this much.
const TICK: Duration = Duration::from_millis(100);

/// How long after the last fault everything must have come. A notifier may pause for a minute.
const PATIENCE: Duration = Duration::from_secs(80);

/// A real server leaves its tasks behind after four seconds. Here they must end by themselves, slow threads and all.
const LONGEST_STOP: Duration = Duration::from_secs(8);

pub struct World {
    plan: Arc<Plan>,
    model: SharedModel,
    now: Duration,
    /// None while that node is down.
    nodes: Vec<Option<Node>>,
    database: Arc<Database>,
    master: Master,
    unacknowledged: Vec<Push>,
    /// The latest connection of each of the model's streams.
    subscribers: Vec<Option<JoinHandle<()>>>,
    output_follower: Option<JoinHandle<()>>,
    _dir: TempDir,
}

struct Push {
    report: Value,
    send_at: Duration,
    /// Cancelled once it is acknowledged.
    waiting: CancellationToken,
}

impl World {
    pub fn new(mut trace: Trace) -> Self {
        // In memory if possible, where a sync costs nothing.
        let dir = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let plan = Arc::new(Plan::draw());
        trace.add(format_args!("{plan:?}"));
        let model = SharedModel::new(Model::new(plan.clone(), trace));
        let database = Arc::new(Database::create(dir.path(), model.clone()));
        let push = |(send_at, report)| Push { report, send_at, waiting: CancellationToken::new() };
        let subscribers = model.lock().streams.iter().map(|_| None).collect();
        Self {
            now: Duration::ZERO,
            nodes: (0..plan.nodes).map(|_| None).collect(),
            database,
            master: Master::new(dir.path(), &plan),
            unacknowledged: clients::reports_to_push(&plan).into_iter().map(push).collect(),
            subscribers,
            output_follower: None,
            plan,
            model,
            _dir: dir,
        }
    }

    pub fn run(mut self) -> (Trace, Result<(), Violation>) {
        let result = self.play();
        (self.model.lock().trace.clone(), result)
    }

    fn play(&mut self) -> Result<(), Violation> {
        let calm_at = self.plan.calm_at();
        loop {
            self.tick()?;
            if self.now > calm_at + Duration::from_secs(1) && self.now.subsec_millis() == 0 {
                let ending = self.check_ending();
                if ending.is_ok() || self.now > calm_at + PATIENCE {
                    return ending;
                }
            }
        }
    }

    fn check_ending(&self) -> Result<(), Violation> {
        let is_all_sent = self.unacknowledged.is_empty() && self.master.is_done();
        require!(Promise::EveryMinionEnds, is_all_sent, "a report was never taken");
        self.model.lock().check_ending()
    }

    fn tick(&mut self) -> Result<(), Violation> {
        self.model.lock().now = self.now;
        self.apply_faults();
        self.start_nodes();
        self.master.step(&mut self.model.lock());
        self.send_reports();
        self.connect_readers();
        self.run_nodes()?;
        self.now += TICK;
        require!(Promise::NoPanic, !HAS_PANICKED.get(), "a task has panicked");
        self.model.lock().violation.take().map_or(Ok(()), Err)
    }

    /// The faults that are a moment. Those that last are looked up by whatever they affect.
    fn apply_faults(&mut self) {
        let now = self.now;
        let is_now = |at: Duration| at < now && now <= at + TICK;
        for Fault { kind, period } in self.plan.faults.clone() {
            if is_now(period.start) {
                self.model.lock().note(format_args!("{kind:?} begins"));
                self.begin_fault(kind);
            }
            if is_now(period.end) {
                self.model.lock().note(format_args!("{kind:?} ends"));
            }
            if is_now(period.end) && kind == FaultKind::Restore {
                // A local store is restored with its server down. A shared one may fail over while its nodes run.
                if let [only] = &mut self.nodes[..] {
                    *only = None;
                }
                self.database.restore();
            }
        }
    }

    fn begin_fault(&mut self, kind: FaultKind) {
        match kind {
            FaultKind::Crash(number) => self.nodes[number] = None,
            FaultKind::CrashInCommit { node, is_durable } if let Some(node) = &self.nodes[node] => {
                *node.store.crash_in_commit.lock() = Some(is_durable);
            }
            FaultKind::Stop(number) if let Some(node) = &self.nodes[number] => node.stop.cancel(),
            FaultKind::Restore => self.database.back_up(),
            _ => {}
        }
    }

    fn start_nodes(&mut self) {
        for (number, place) in self.nodes.iter_mut().enumerate().filter(|(_, place)| place.is_none()) {
            let crashes = [true, false].map(|is_durable| FaultKind::CrashInCommit { node: number, is_durable });
            let mut keeping_down = [FaultKind::Crash(number), FaultKind::Stop(number)].into_iter().chain(crashes);
            if keeping_down.any(|kind| self.plan.has_fault(kind, self.now)) {
                continue;
            }
            self.model.lock().note(format_args!("node {number} starts"));
            let store = NodeStore::new(self.database.clone(), number);
            let node = place.insert(Node::start(store, self.master.config(), self.model.clone()));
            if !self.now.is_zero() && one_in(5) {
                let stop = node.stop.clone();
                node.spawn(async move {
                    sleep(millis(0..100)).await;
                    stop.cancel();
                });
            }
        }
    }

    /// As a load balancer would choose one, which does not notice a freeze.
    fn any_node(&self) -> Option<(&Node, Services)> {
        let node = self.nodes[fastrand::usize(..self.nodes.len())].as_ref()?;
        Some((node, node.services()?))
    }

    /// A sender tries again each second, also if its last request is still open.
    fn send_reports(&mut self) {
        let mut pushes = std::mem::take(&mut self.unacknowledged);
        pushes.retain(|push| !push.waiting.is_cancelled());
        for push in pushes.iter_mut().filter(|push| push.send_at <= self.now) {
            push.send_at = self.now + Duration::from_secs(1);
            let Some((node, services)) = self.any_node() else { continue };
            let request = clients::push(services, self.model.clone(), push.report.clone());
            let waiting = push.waiting.clone();
            node.spawn(async move {
                if request.await {
                    waiting.cancel();
                }
            });
        }
        self.unacknowledged = pushes;
    }

    fn connect_readers(&mut self) {
        let is_due = |task: &Option<JoinHandle<()>>| task.as_ref().is_none_or(JoinHandle::is_finished) && one_in(4);
        let model = || self.model.clone();
        for number in 0..self.subscribers.len() {
            if is_due(&self.subscribers[number])
                && let Some((node, services)) = self.any_node()
            {
                self.subscribers[number] = Some(node.spawn(clients::subscribe(services, model(), number)));
            }
        }
        if is_due(&self.output_follower)
            && let Some((node, services)) = self.any_node()
        {
            self.output_follower = Some(node.spawn(clients::follow_output(services, model())));
        }
        if one_in(25)
            && let Some((node, services)) = self.any_node()
        {
            node.spawn(clients::look(services, model()));
        }
    }

    fn run_nodes(&mut self) -> Result<(), Violation> {
        let mut is_served = false;
        for (number, place) in self.nodes.iter_mut().enumerate() {
            let Some(node) = place else { continue };
            if self.plan.has_fault(FaultKind::Freeze(number), self.now) {
                node.freeze_for(TICK);
                continue;
            }
            is_served = true;
            node.run_for(TICK, self.plan.wall(self.now));
            require!(Promise::StopMeansStop, node.stopping_for < LONGEST_STOP, "tasks of node {number} still run");
            if node.has_ended() {
                self.model.lock().note(format_args!("node {number} has ended"));
                *place = None;
            }
        }
        let mut model = self.model.lock();
        if is_served && !model.has_fault(FaultKind::StoreDown) && !model.has_fault(FaultKind::DiskFull) {
            model.uptime += TICK;
        }
        Ok(())
    }
}
