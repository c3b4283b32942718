//! How soon a failure reaches a receiver, and what dead targets cost ingest: `scripts/bench notify`.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use support::*;

const FAILURES: usize = 1000;
const DEAD_TARGETS: usize = 10;
const PUBLISHERS: usize = 16;
const PAIRS: usize = 41;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (healthy, stalled, failing) = (Receiver::start().await, Receiver::start().await, Receiver::start().await);
    stalled.answer(|_| Reply::Stall);
    failing.answer(|_| Reply::Status(503));
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let urls = [stalled.url.clone(), failing.url.clone(), format!("http://{closed}/")];
    let table = |(number, url)| format!("[[notify]]\nname = 'dead-{number}'\nurl = '{url}'\nfilter = 'type=*'\n");
    let dead: String = (0..DEAD_TARGETS).zip(urls.iter().cycle()).map(table).collect();

    let times = latencies(&start(&(healthy.table("healthy", "") + &dead)).await, &healthy).await;
    let (median, p99) = (times[FAILURES / 2], times[FAILURES * 99 / 100]);
    println!("from a failing report to its receiver, beside the dead targets: median {median:.1?}, p99 {p99:.1?}");

    for (per_post, posts) in [(1, 200), (100, 8)] {
        let servers = [start("").await, start(&dead).await];
        let mut pairs = Vec::new();
        for pair in 0..PAIRS {
            // They take turns to go first, so that neither always meets the other's leftover work.
            let mut rates = [0.0; 2];
            for index in [pair % 2, 1 - pair % 2] {
                rates[index] = ingest(&servers[index], pair, per_post, posts).await;
            }
            pairs.push(rates);
        }
        pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
        let [without, with] = pairs[PAIRS / 2];
        let ratio = with / without;
        println!(
            "{per_post:3} a POST: {without:.0} reports/s with no target, {with:.0} with dead ones, ratio {ratio:.3}"
        );
    }
}

async fn start(config: &str) -> Server {
    let mut server = Server::configured(config);
    server.http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    server.resume().await;
    server
}

/// From just before a report is sent until the receiver has read the request, at 100 a second. Sorted.
async fn latencies(server: &Server, receiver: &Receiver) -> Vec<Duration> {
    let (mut ticks, mut sent) = (tokio::time::interval(Duration::from_millis(10)), Vec::new());
    for number in 0..FAILURES {
        ticks.tick().await;
        sent.push(Instant::now());
        server.push(whole_job(&number.to_string(), &[("a", "migrate")])).await;
    }
    let received = receiver.taken(FAILURES).await;
    assert!(received.iter().map(|one| text(&one.json()["jid"]).parse::<usize>().unwrap()).eq(0..FAILURES));
    let mut times: Vec<_> = received.iter().zip(sent).map(|(one, sent)| one.at - sent).collect();
    times.sort();
    times
}

/// Failed returns a second, from publishers that each have a job.
async fn ingest(server: &Server, run: usize, per_post: usize, posts: usize) -> f64 {
    let jids: Vec<_> = (0..PUBLISHERS).map(|publisher| format!("{run}-{publisher}")).collect();
    server.push(jids.iter().map(|jid| with(published(jid, &[]), json!({ "open": true })))).await;
    let report =
        |jid, number: usize| with(returned(jid, &format!("m{number}"), 1), json!({ "return": "x".repeat(300) }));
    let body = |jid, post| Value::from_iter((0..per_post).map(|n| report(jid, post * per_post + n))).to_string();
    let bodies: Vec<Vec<_>> = jids.iter().map(|jid| (0..posts).map(|post| body(jid, post)).collect()).collect();
    let began = Instant::now();
    join_all(bodies.into_iter().map(async |bodies| {
        for body in bodies {
            assert_eq!(server.post_reports(body).await.expect(200)["accepted"], per_post);
        }
    }))
    .await;
    (PUBLISHERS * per_post * posts) as f64 / began.elapsed().as_secs_f64()
}
