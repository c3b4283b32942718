//! A deterministic simulation. One seed decides the jobs, the faults, and the order in which tasks run.
//!
//! `plan` draws what will happen. `world` plays that, tick by tick, against real nodes (`node`) on a real store that can
//! fail (`store`). `master` stands in for Salt, and `clients` for everyone else. They tell the `model` all that they see,
//! and it checks the promises. `docs/architecture.md` says what this covers.

mod clients;
mod master;
mod model;
mod node;
mod plan;
mod store;
mod world;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::system::variable;
use model::{Trace, Violation};
use world::World;

const SEEDS_BY_DEFAULT: u64 = 300;
const MOST_FAILURES: usize = 10;

thread_local! {
    static HAS_PANICKED: Cell<bool> = const { Cell::new(false) };
}

/// `SEEDS` is one seed, which is then traced, or a range such as `0..10000`.
fn chosen_seeds() -> Range<u64> {
    let Some(text) = variable("SEEDS") else { return 0..SEEDS_BY_DEFAULT };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a number, or a range such as 0..10000");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

fn simulate(seed: u64, is_printed: bool) -> (Trace, Result<(), Violation>) {
    // Tokio catches a task's panic, and nobody may be waiting for that task.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            HAS_PANICKED.set(true);
            usual(panic);
        }));
    });
    HAS_PANICKED.set(false);
    fastrand::seed(seed);
    World::new(Trace::new(is_printed)).run()
}

#[test]
fn the_promises_hold_under_faults() {
    let seeds = chosen_seeds();
    assert!(!seeds.is_empty());
    let (next, is_printed) = (AtomicU64::new(seeds.start), seeds.clone().count() == 1);
    let failures = Mutex::new(BTreeMap::new());
    let work = || {
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&seed| seed < seeds.end) {
            if let (_, Err(violation)) = simulate(seed, is_printed) {
                failures.lock().insert(seed, violation);
            }
            if failures.lock().len() >= MOST_FAILURES {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });
    let lines: Vec<_> = failures.into_inner().iter().map(|(seed, fault)| format!("seed {seed}: {fault}")).collect();
    assert!(lines.is_empty(), "{}\nReplay one with: scripts/simulate SEED", lines.join("\n"));
}

/// A change to how the plan or the tasks draw their numbers gives these seeds other meanings.
#[test]
fn later_seeds_with_rare_faults_pass() {
    for (seed, faults) in [
        (2027, "a restore undoes the record of an outage, and no event"),
        (4559, "a restore undoes the record of a step back of the clock"),
        (7315, "the disk is full while Salt's jobs are recovered"),
    ] {
        simulate(seed, false).1.unwrap_or_else(|violation| panic!("{faults}: {violation}"));
    }
}

#[test]
fn a_seed_replays_exactly() {
    // Each in a thread of its own, which has its own keys for hash maps, and its own random numbers in tokio.
    let digest = |seed| std::thread::spawn(move || simulate(seed, false).0.digest()).join().unwrap();
    let digests = || Vec::from_iter((0..15).map(digest));
    let first = digests();
    assert_eq!(digests(), first);
    assert_ne!(first[0], first[1]);
}
