//! What the fleet's page and lists cost, and what conditions add to a highstate: `scripts/bench fleet [OLDER_JOBTIDE]`.
//!
//! It fills two real servers through their API, one with ten times the history, and asks them in turn. With the path of
//! a build that keeps no conditions, it also has that build store the same highstates. Times are medians.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::*;
use tokio::process::Command;

const MINIONS: usize = 10_000;
const HISTORIES: [usize; 2] = [10, 100];
const REQUESTS: usize = 31;
const HIGHSTATES: usize = 11;

const PATHS: &[&str] = &["/minions", "/minions?condition=ok&page=150", "/api/v1/minions", "/api/v1/steps"];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if let Some(older) = std::env::args().skip(1).find(|arg| !arg.starts_with("--")) {
        compare_storing(&older).await;
    }
    let mut servers = Vec::new();
    for runs in HISTORIES {
        let server = Server::start(&[]).await;
        for runs_ago in (0..runs).rev() {
            server.push(highstate(runs_ago)).await;
        }
        println!("{runs} runs: {}", server.get("/api/v1/minions").await.json()["counts"]);
        servers.push(server);
    }
    println!("{:34} {:>10} {:>11} {:>6} {:>8}", "path", "10 runs ms", "100 runs ms", "ratio", "bytes");
    for path in PATHS {
        let (mut times, mut bytes) = ([Vec::new(), Vec::new()], 0);
        for _ in 0..REQUESTS {
            for (server, times) in servers.iter().zip(&mut times) {
                let began = Instant::now();
                let answer = server.page(path).await;
                times.push(began.elapsed());
                assert_eq!(answer.status, 200, "{path}");
                bytes = answer.text.len();
            }
        }
        let [short, long] = times.map(median_millis);
        println!("{path:34} {short:10.1} {long:11.1} {:6.2} {bytes:8}", long / short);
    }
}

/// One minion in ten has failed for the last few runs, each in two of 60 steps. Each run also has some that fail once.
fn highstate(runs_ago: usize) -> Vec<Value> {
    let failed = |index: usize| match index {
        _ if index.is_multiple_of(10) && runs_ago <= index % 7 => {
            format!("pkg-{} service-{}", index % 200, index % 400)
        }
        _ if (index + runs_ago).is_multiple_of(97) => "flaky".into(),
        _ => String::new(),
    };
    let minions: Vec<_> = (0..MINIONS).map(|index| (fleet_minion(index), failed(index))).collect();
    let minions: Vec<_> = minions.iter().map(|(name, failed)| (name.as_str(), failed.as_str())).collect();
    let mut reports = whole_job(&format!("2026010100000000{runs_ago:04}"), &minions);
    reports[0]["fun"] = "state.highstate".into();
    reports
}

/// A first highstate adds every minion and makes an event for each. A later one finds ten runs to keep beside it.
async fn compare_storing(older: &str) {
    const EARLIER_RUNS: usize = 11;
    let (mut first, mut later) = (Vec::new(), Vec::new());
    for _ in 0..HIGHSTATES {
        first.push(store_on_both(&both_builds(older).await, 0).await);
    }
    let servers = both_builds(older).await;
    for number in 0..EARLIER_RUNS + HIGHSTATES {
        later.push(store_on_both(&servers, number).await);
    }
    for (name, pairs) in [("a first", &first[..]), ("a later", &later[EARLIER_RUNS..])] {
        let [before, now] = [0, 1].map(|build| median_millis(pairs.iter().map(|pair| pair[build]).collect()));
        println!("{name} 5,000-minion highstate: {before:.0} ms before, {now:.0} ms now, ratio {:.2}", now / before);
    }
}

async fn both_builds(older: &str) -> [Server; 2] {
    let mut before = Server::stopped(&[]);
    let mut command = Command::new(older);
    command.args(before.command().as_std().get_args()).env("JOBTIDE_LOG", "error").kill_on_drop(true);
    before.resume_by(command).await;
    [before, Server::start(&[]).await]
}

/// They take turns for each request, so that both meet the same noise.
async fn store_on_both(servers: &[Server; 2], number: usize) -> [Duration; 2] {
    let mut times = [Duration::ZERO; 2];
    for body in fleet_bodies(&format!("2026010100000000{number:04}"), 50) {
        for (server, time) in servers.iter().zip(&mut times) {
            let began = Instant::now();
            server.post_reports(body.clone()).await.expect(200);
            *time += began.elapsed();
        }
    }
    times
}

fn median_millis(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
