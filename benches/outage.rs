//! How long it takes to get over an outage, with few minions running and with many: `scripts/bench outage`.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use support::*;

const SIZES: [usize; 2] = [1_000, 1_000_000];
const RUNS: usize = 9;
const MINIONS_PER_JOB: usize = 25_000;

/// Long enough for PostgreSQL's nodes to count a source as not heard.
const OUTAGE: SignedDuration = SignedDuration::from_secs(6);

/// Half of the minions are Salt's, and half are pushed, so that both kinds of clock have an outage.
async fn fill(bus: &mut Bus, server: &Server, minions: usize) {
    let per_job = MINIONS_PER_JOB.min(minions / 2);
    let names: Vec<_> = (0..per_job).map(|n| format!("minion-{n:06}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    for number in 0..minions / 2 / per_job {
        let (pushed, salts) = (format!("pushed-{number}"), format!("salt-{number}"));
        server.push(names.iter().map(|name| started(&pushed, name)).chain([published(&pushed, &names)])).await;
        bus.new_job(&salts, &names, json!({})).await;
        for name in &names {
            bus.fire(&format!("salt/job/{salts}/start/{name}"), json!({})).await;
        }
        bus.settle(server).await;
    }
    let running: u64 =
        server.jobs("limit=1000").await.iter().map(|job| job["counts"]["running"].as_u64().unwrap()).sum();
    assert_eq!(running, minions as u64);
}

/// From the start of the process until it has stored a push and an event from the bus, which follows the outage's end.
async fn start(bus: &mut Bus, server: &mut Server, run: usize) -> Duration {
    let (began, jid) = (Instant::now(), format!("after-{run}"));
    server.resume().await;
    bus.accept().await;
    bus.new_job(&jid, &[], json!({})).await;
    server.push([published(&format!("pushed-{jid}"), &[])]).await;
    while server.get(&format!("/api/v1/jobs/{jid}")).await.status != 200 {}
    began.elapsed()
}

/// From the moment that PostgreSQL is back until each of two nodes has taken a push.
async fn restart_database(first: &mut Server) -> Duration {
    let mut second = Server::node(first.postgres.as_ref().unwrap(), &["--no-auth"]);
    tokio::join!(first.resume(), second.resume());
    postgres("crash").await;
    pass(Timestamp::now() + OUTAGE).await;
    postgres("start").await;
    let began = Instant::now();
    for node in [&*first, &second] {
        let push = async || node.post_reports(published("after-restart", &[]).to_string()).await.status;
        until("a push to be taken", async || (push().await == 200).then_some(())).await;
    }
    let took = began.elapsed();
    first.stop(Signal::KILL).await;
    took
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    for store in ["SQLite", "PostgreSQL"] {
        let mut setups = Vec::new();
        for minions in SIZES {
            let mut server = Server::stopped(&["--no-auth", "--job-timeout", "1d"]);
            server.postgres = (store == "PostgreSQL").then(|| Arc::new(Database::new()));
            let (mut bus, mut server) = Bus::connect(server).await;
            fill(&mut bus, &server, minions).await;
            // A clean stop leaves SQLite no log of the filling to read at the first start.
            server.stop(Signal::TERM).await;
            setups.push((bus, server, Vec::new()));
        }
        for run in 0..RUNS {
            pass(Timestamp::now() + OUTAGE).await;
            for (bus, server, times) in &mut setups {
                times.push(start(bus, server, run).await);
                server.stop(Signal::KILL).await;
            }
        }
        let mut medians = Vec::new();
        for (minions, (.., times)) in SIZES.iter().zip(&mut setups) {
            times.sort();
            medians.push(times[RUNS / 2]);
            println!("{store:10} {minions:9} running: median {:.1?}, longest {:.1?}", times[RUNS / 2], times[RUNS - 1]);
        }
        println!("{store:10} ratio {:.2}", medians[1].div_duration_f64(medians[0]));
        for (minions, (_, server, _)) in SIZES.iter().zip(&mut setups).filter(|_| store == "PostgreSQL") {
            println!(
                "two nodes  {minions:9} running: {:.1?} after the database's restart",
                restart_database(server).await
            );
        }
    }
}
