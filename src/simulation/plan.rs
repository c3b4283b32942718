//! What a seed decides in advance: the fleet, each job's true outcome, and the faults.
//!
//! Its times are true ones, counted from the start of the run. Only the wall clock is ever set.

use std::ops::Range;
use std::time::Duration;

use crate::job::Time;

/// The silence allowed to each minion.
pub const TIMEOUT: Duration = Duration::from_secs(5);

/// Jobs and faults begin in this period, in milliseconds. Before it, the first start is over.
const EVENTFUL: Range<u64> = 3000..15_000;
const WALL_AT_START: Time = Time::from_millis(1_800_000_000_000);

#[derive(Debug)]
pub struct Plan {
    /// With more than one, they share the store.
    pub nodes: usize,
    pub retention: Duration,
    pub jobs: Vec<PlannedJob>,
    pub faults: Vec<Fault>,
}

#[derive(Debug)]
pub struct PlannedJob {
    pub jid: String,
    /// Or else its reports are pushed.
    pub is_salt: bool,
    pub is_full_run: bool,
    pub begins_at: Duration,
    pub runs: Vec<Run>,
}

#[derive(Debug)]
pub struct Run {
    pub minion: String,
    pub outcome: Outcome,
    pub ends_at: Duration,
    /// How many lines it prints.
    pub lines: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeds,
    Fails,
    /// No return ever leaves the minion.
    Vanishes,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub period: Range<Duration>,
}

/// A number names a node, which is started again after the period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Crash(usize),
    CrashInCommit {
        node: usize,
        is_durable: bool,
    },
    Stop(usize),
    Freeze(usize),
    /// Some commits fail, and others are made but not confirmed.
    FlakyCommits,
    StoreDown,
    DiskFull,
    /// By this many milliseconds, when the period begins.
    ClockStep(i64),
    /// The master's jobs go on, but nobody can hear them.
    BusCut,
    ReceiverDown,
    /// A backup is made when the period begins, and restored when it ends.
    Restore,
}

pub fn millis(range: Range<u64>) -> Duration {
    Duration::from_millis(fastrand::u64(range))
}

pub fn one_in(count: u32) -> bool {
    fastrand::u32(..count) == 0
}

impl Plan {
    pub fn draw() -> Self {
        let nodes = if one_in(3) { 2 } else { 1 };
        let retention = if one_in(4) { millis(4000..12_000) } else { Duration::from_secs(30 * 86_400) };
        let mut plan = Self { nodes, retention, jobs: Vec::new(), faults: Vec::new() };
        for _ in 0..fastrand::usize(1..=6) {
            let kind = plan.draw_fault();
            let (begin, length) = (millis(EVENTFUL), millis(1000..if fastrand::bool() { 3000 } else { 9000 }));
            if kind != FaultKind::Restore || !plan.faults.iter().any(|fault| fault.kind == kind) {
                plan.faults.push(Fault { kind, period: begin..begin + length });
            }
        }
        let fleet = fastrand::usize(1..=3);
        for number in 0..fastrand::u32(2..=5) {
            plan.jobs.push(plan.draw_job(number, fleet));
        }
        plan
    }

    fn draw_fault(&self) -> FaultKind {
        let node = fastrand::usize(..self.nodes);
        match fastrand::u32(..12) {
            0 => FaultKind::Crash(node),
            1 => FaultKind::CrashInCommit { node, is_durable: fastrand::bool() },
            2 => FaultKind::Stop(node),
            3 => FaultKind::Freeze(node),
            4 | 5 => FaultKind::FlakyCommits,
            // Only a local store can tell that its disk is full.
            6 if self.nodes == 1 => FaultKind::DiskFull,
            6 | 7 => FaultKind::StoreDown,
            8 => FaultKind::ClockStep(fastrand::choice([3, -3, 90, -90, 3600, -3600]).unwrap() * 1000),
            9 => FaultKind::BusCut,
            10 => FaultKind::ReceiverDown,
            _ => FaultKind::Restore,
        }
    }

    fn draw_job(&self, number: u32, fleet: usize) -> PlannedJob {
        let (is_salt, begins_at) = (fastrand::bool(), millis(EVENTFUL));
        let jid = match is_salt {
            true => format!("{}{number:03}", self.wall(begins_at).timestamp().strftime("%Y%m%d%H%M%S%3f")),
            false => format!("push-{number}"),
        };
        let run = |number| Run {
            minion: format!("web{number}"),
            outcome: fastrand::choice([Outcome::Succeeds, Outcome::Succeeds, Outcome::Fails, Outcome::Vanishes])
                .unwrap(),
            ends_at: begins_at + millis(0..3000),
            lines: if is_salt { 0 } else { fastrand::u64(..4) },
        };
        let runs = (1..=fleet).filter(|&number| number == 1 || !one_in(4)).map(run).collect();
        PlannedJob { jid, is_salt, is_full_run: !one_in(3), begins_at, runs }
    }

    /// What the machines' clocks show at this true time.
    pub fn wall(&self, at: Duration) -> Time {
        let stepped: i64 = self.clock_steps(Duration::ZERO..at).sum();
        Time::from_millis((WALL_AT_START + at).millis() + stepped)
    }

    pub fn clock_steps(&self, within: Range<Duration>) -> impl Iterator<Item = i64> {
        self.faults.iter().filter_map(move |fault| match fault.kind {
            FaultKind::ClockStep(step) if within.contains(&fault.period.start) => Some(step),
            _ => None,
        })
    }

    pub fn has_fault(&self, kind: FaultKind, at: Duration) -> bool {
        self.faults.iter().any(|fault| fault.kind == kind && fault.period.contains(&at))
    }

    /// When the last fault and the last run have ended.
    pub fn calm_at(&self) -> Duration {
        let runs = self.jobs.iter().flat_map(|job| &job.runs).map(|run| run.ends_at);
        self.faults.iter().map(|fault| fault.period.end).chain(runs).max().unwrap()
    }

    pub fn job(&self, jid: &str) -> Option<&PlannedJob> {
        self.jobs.iter().find(|job| job.jid == jid)
    }

    pub fn run(&self, jid: &str, minion: &str) -> Option<&Run> {
        self.job(jid)?.runs.iter().find(|run| run.minion == minion)
    }
}

impl PlannedJob {
    pub fn source(&self) -> &'static str {
        if self.is_salt { "salt" } else { "push" }
    }

    /// Without an SLS, `state.apply` is a full run.
    pub fn arguments(&self) -> &'static [&'static str] {
        if self.is_full_run { &[] } else { &["app"] }
    }

    pub fn minions(&self) -> Vec<&str> {
        self.runs.iter().map(|run| run.minion.as_str()).collect()
    }
}

impl Outcome {
    /// The minion's status, once all that it sent has arrived.
    pub fn status(self) -> &'static str {
        match self {
            Self::Succeeds => "succeeded",
            Self::Fails => "failed",
            Self::Vanishes => "timed-out",
        }
    }
}
