//! The figures in docs/performance.md: `scripts/bench fanout [PART...]`. `RUNS=1` gives a quick look.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

mod bounds;
mod driver;
mod ingest;
mod servers;
mod streams;
#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../../tests/suite/support/mod.rs"]
mod support;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The median of each figure. One call of `run` measures both sides of each ratio, so they are interleaved.
async fn medians<const N: usize>(mut run: impl AsyncFnMut() -> [f64; N]) -> [f64; N] {
    let mut runs = Vec::new();
    for _ in 0..std::env::var("RUNS").map_or(3, |runs| runs.parse().unwrap()) {
        runs.push(run().await);
    }
    std::array::from_fn(|figure| {
        runs.sort_by(|one, other| one[figure].total_cmp(&other[figure]));
        runs[runs.len() / 2][figure]
    })
}

#[derive(Clone, Copy)]
enum Goal {
    None,
    AtMost(f64),
    AtLeast(f64),
}

/// One line: our figure, what it is measured against, and their ratio.
fn show(what: &str, unit: &str, ours: f64, (other, theirs): (&str, f64), goal: Goal) {
    let ratio = ours / theirs;
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    let goal = match goal {
        Goal::None => String::new(),
        Goal::AtMost(limit) => format!(", at most {limit:.3}: {}", verdict(ratio <= limit)),
        Goal::AtLeast(limit) => format!(", at least {limit:.3}: {}", verdict(ratio >= limit)),
    };
    println!("{what:58} {ours:9.2} {unit:4} {other} {theirs:.2}; ratio {ratio:.3}{goal}");
}

type Part = fn() -> std::pin::Pin<Box<dyn Future<Output = ()>>>;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let files = getrlimit(Resource::Nofile).maximum.map(|files| files.min(1 << 20));
    setrlimit(Resource::Nofile, Rlimit { current: files, maximum: files }).unwrap();
    const TMPFS: u64 = 0x0102_1994;
    let disk = rustix::fs::statfs(std::env::temp_dir()).unwrap();
    assert!(
        u64::try_from(disk.f_type) != Ok(TMPFS),
        "a sync costs nothing in memory; set TMPDIR to a directory on a disk"
    );
    let parts: [(_, Part); _] = [
        ("cpu", || Box::pin(streams::cpu(1_000, 1.0 / 50.0))),
        ("crowd", || Box::pin(streams::cpu(10_000, 1.0 / 75.0))),
        ("latency", || Box::pin(streams::latency())),
        ("stalled", || Box::pin(streams::stalled())),
        ("filters", || Box::pin(streams::filters())),
        ("resume", || Box::pin(streams::resume())),
        ("few", || Box::pin(streams::where_nchan_wins())),
        ("single", || Box::pin(ingest::beside_redis(1, 2.0))),
        ("batched", || Box::pin(ingest::beside_redis(100, 4.0))),
        ("highstate", || Box::pin(ingest::highstate())),
        ("scale", || Box::pin(ingest::scale())),
        ("puppet", || Box::pin(ingest::puppet())),
        ("bounds", || Box::pin(bounds::all())),
    ];
    let names = parts.map(|(name, _)| name);
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    assert!(wanted.iter().all(|name| names.contains(&&**name)), "the parts are {names:?}");
    for (_, part) in parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name)) {
        part().await;
    }
    println!("jobtide lost, repeated and reordered no event.");
}
