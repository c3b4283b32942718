//! PostgreSQL beside SQLite, in one run: `scripts/bench cluster`.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use support::*;

const RUNS: usize = 3;
const PUBLISHERS: usize = 16;
const LATENCY_EVENTS: usize = 1000;

fn report(jid: &str, minion: usize) -> Value {
    with(returned(jid, &format!("minion-{minion:06}"), 0), json!({ "return": "x".repeat(300) }))
}

/// Returns a second, from publishers that are spread over the nodes and each have a job.
async fn ingest(nodes: &[&Server], run: &str, per_post: usize, posts: usize) -> f64 {
    let jids: Vec<_> = (0..PUBLISHERS).map(|publisher| format!("{run}-{publisher}")).collect();
    nodes[0].push(jids.iter().map(|jid| with(published(jid, &[]), json!({ "open": true })))).await;
    let body = |jid, post| Value::from_iter((0..per_post).map(|n| report(jid, post * per_post + n))).to_string();
    let bodies: Vec<Vec<_>> = jids.iter().map(|jid| (0..posts).map(|post| body(jid, post)).collect()).collect();
    let began = Instant::now();
    join_all(bodies.into_iter().zip(nodes.iter().cycle()).map(async |(bodies, node)| {
        for body in bodies {
            assert_eq!(node.post_reports(body).await.expect(200)["accepted"], per_post);
        }
    }))
    .await;
    (PUBLISHERS * per_post * posts) as f64 / began.elapsed().as_secs_f64()
}

/// From just before a report is sent to one node until its event is read from another, at 100 a second. Sorted.
async fn latencies(from: &Server, to: &Server) -> Vec<Duration> {
    let mut events = to.sse("/events?jid=timed&type=minion-returned").await;
    let (mut ticks, mut times) = (tokio::time::interval(Duration::from_millis(10)), Vec::new());
    for minion in 0..LATENCY_EVENTS {
        ticks.tick().await;
        let began = Instant::now();
        let heard = async { (events.next_of("minion-returned").await, began.elapsed()).1 };
        times.push(tokio::join!(from.push([report("timed", minion)]), heard).1);
    }
    times.sort();
    times
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let database = Arc::new(Database::new());
    let mut servers = [Server::stopped(&[]), Server::node(&database, &[]), Server::node(&database, &[])];
    for server in &mut servers {
        server.http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        server.resume().await;
    }
    let [sqlite, one, two] = &servers;
    let setups: [(&str, &[&Server]); 3] =
        [("SQLite", &[sqlite]), ("PostgreSQL, one node", &[one]), ("PostgreSQL, two nodes", &[one, two])];
    for (per_post, posts) in [(100, 30), (1, 300)] {
        let mut rates = setups.map(|_| Vec::new());
        for run in 0..RUNS {
            for (index, (_, nodes)) in setups.iter().enumerate() {
                rates[index].push(ingest(nodes, &format!("{per_post}-{run}-{index}"), per_post, posts).await);
            }
        }
        rates.iter_mut().for_each(|rates| rates.sort_by(f64::total_cmp));
        for ((name, _), rate) in setups.iter().zip(rates.each_ref().map(|rates| rates[RUNS / 2])) {
            println!(
                "{per_post:3} a POST, {name:22} {rate:7.0} returns/s, {:.2} of SQLite's",
                rate / rates[0][RUNS / 2]
            );
        }
    }
    for (name, from, to) in [("SQLite", sqlite, sqlite), ("one node to another", one, two)] {
        let times = latencies(from, to).await;
        println!(
            "latency, {name:20} median {:.1?}, p99 {:.1?}",
            times[LATENCY_EVENTS / 2],
            times[LATENCY_EVENTS * 99 / 100]
        );
    }
}
