//! Reports for tests, written briefly or generated.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

pub const TIMEOUT: Duration = Duration::from_secs(60);

/// The same cases on every run. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    Config { cases, rng_seed: RngSeed::Fixed(7520), failure_persistence: None, ..Config::default() }
}

/// On a clock that has never stood still.
pub fn at(wall: Time) -> Now {
    SourceClock::default().now(wall)
}

pub fn id(name: &str) -> MinionId {
    MinionId::lossy(name)
}

pub fn ids(names: &str) -> Vec<MinionId> {
    names.split_whitespace().map(id).collect()
}

pub fn listing(names: &str) -> Announcement {
    Announcement { minions: ids(names), ..Announcement::default() }
}

pub fn announced(names: &str) -> Change {
    Change::Announced(listing(names))
}

pub fn started(name: &str) -> Change {
    Change::Started(id(name), Evidence::Reported)
}

pub fn progressed(name: &str, done: u64) -> Change {
    Change::Progressed(
        id(name),
        Progress { step: Some(format!("step-{done}")), done: Some(done), total: Some(3), step_ended: false },
    )
}

pub fn returned(name: &str, retcode: i64) -> Change {
    let changed = retcode == 2;
    outcome(name, Outcome { retcode: Some(retcode), value: json!(retcode), changed, ..Outcome::default() })
}

pub fn outcome(name: &str, outcome: Outcome) -> Change {
    Change::Returned(id(name), super::Return::new(&id(name), outcome))
}

pub fn killed(name: &str) -> Change {
    Change::Stopped { minion: id(name), stop: Stop::Killed, reason: "stopped".into() }
}

pub fn probed(probe: &str, names: &str) -> Change {
    Change::Probed { probe: Jid::lossy(probe), minions: ids(names) }
}

pub fn denied(name: &str) -> Change {
    Change::Denied { minion: id(name), restarted_at: None }
}

pub fn closed(verdict: Option<JobStatus>) -> Change {
    Change::Closed { verdict, reason: None }
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a few dozen exist at a time")]
pub enum Input {
    Report(Change),
    Wait(Duration),
}

/// Any report about the minions `a` to `d`, sensible or not, or the passing of time.
pub fn any_input() -> impl Strategy<Value = Input> {
    let name = || prop::sample::select(&["a", "b", "c", "d"]);
    let names = || prop::sample::subsequence(&["a", "b", "c", "d"], 0..=3).prop_map(|names| names.join(" "));
    let batch = prop::option::weighted(0.3, (names(), names()));
    let parts = (names(), batch, prop::bool::weighted(0.3), any::<bool>());
    let announcement = parts.prop_map(|(now, batch, open, queued)| {
        let (later, missing) = batch.map(|(later, missing)| (ids(&later), ids(&missing))).unwrap_or_default();
        // Only a batch has later waves, and a batch is open.
        Change::Announced(Announcement { open: open || !later.is_empty(), later, missing, queued, ..listing(&now) })
    });
    let verdict = prop::option::of(prop::sample::select(&[JobStatus::Failed, JobStatus::Succeeded]));
    let change = prop_oneof![
        3 => announcement,
        3 => name().prop_map(started),
        3 => (name(), 0..=3u64).prop_map(|(name, done)| progressed(name, done)),
        4 => (name(), 0..=2i64).prop_map(|(name, retcode)| returned(name, retcode)),
        1 => name().prop_map(killed),
        1 => names().prop_map(|names| Change::Managed(ids(&names))),
        1 => names().prop_map(|names| Change::Announced(Announcement { left_out: ids(&names), ..listing("") })),
        2 => (0..3u8, names()).prop_map(|(probe, names)| probed(&format!("p{probe}"), &names)),
        2 => name().prop_map(denied),
        1 => verdict.prop_map(closed),
    ];
    prop_oneof![
        4 => change.prop_map(Input::Report),
        1 => prop::sample::select(&[1, 3, 6, 16, 61]).prop_map(|seconds| Input::Wait(Duration::from_secs(seconds))),
    ]
}
