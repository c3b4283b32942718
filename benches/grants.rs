//! What a reader who is limited to 50 of 5,000 minions waits for, against one who is not: `scripts/bench grants`.
//!
//! One real server is filled with highstates, and the readers take turns. Before each turn a minion of the
//! newest job returns, as on a live server. Times are medians.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::Instant;

use support::*;

const HIGHSTATES: usize = 60;
const REQUESTS: usize = 41;
const PATHS: [&str; 3] = ["/jobs/live", "/", "/minions"];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut server = Server::start(&[]).await;
    for number in 0..HIGHSTATES {
        push_fleet(&server, &number.to_string(), 2).await;
    }
    // The last 500 minions are left running.
    for body in &fleet_bodies("live", 2)[..10] {
        server.post_reports(body.clone()).await.expect(200);
    }
    let admin = server.new_token("admin", "read,push", &[]).await;
    let names = (0..5000).step_by(100).map(fleet_minion).collect::<Vec<_>>().join(",");
    let mut ending = (4500..5000).map(fleet_minion);

    println!(
        "{:8} {:11} {:>12} {:>10} {:>6} {:>9}",
        "grant", "path", "unlimited ms", "limited ms", "ratio", "first ms"
    );
    for (kind, minions) in [("prefix", "web00[0-4]*"), ("suffix", "*00.dc1.example.org"), ("names", &names)] {
        let limited = server.new_token(kind, "read", &["--minions", minions]).await;
        for path in PATHS {
            let mut times = [Vec::new(), Vec::new()];
            for _ in 0..REQUESTS {
                server.token = Some(admin.clone());
                server.push([returned("live", &ending.next().unwrap(), 0)]).await;
                for (token, times) in [&admin, &limited].into_iter().zip(&mut times) {
                    server.token = Some(token.clone());
                    let began = Instant::now();
                    assert_eq!(server.page(path).await.status, 200);
                    times.push(began.elapsed().as_secs_f64() * 1000.0);
                }
            }
            let first = times[1][0];
            let [whole, part] = times.map(|mut times| *times.select_nth_unstable_by(REQUESTS / 2, f64::total_cmp).1);
            println!("{kind:8} {path:11} {whole:12.1} {part:10.1} {:6.2} {first:9.1}", part / whole);
        }
        assert_eq!(server.job("live").await["counts"]["total"], 50);
    }
}
