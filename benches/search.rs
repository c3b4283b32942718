//! Finding jobs among 500,000, on PostgreSQL beside SQLite: `scripts/bench search`. Times are medians.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::sync::Arc;
use std::time::Instant;

use rustix::process::Signal;
use support::*;

const JOBS: usize = 500_000;
const RUNS: usize = 15;

const WORDS: &[&str] = &["nginx", "needle", "20260101000000000007", "nginx&fun=rare.*", "host0042", "gone", "absent"];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut sqlite = Server::start(&[]).await;
    push_history(&sqlite, JOBS).await;
    sqlite.stop(Signal::TERM).await;
    let database = Arc::new(Database::new());
    let copied = jobtide(&["copy"]).arg(sqlite.store()).arg(&database.url).status().await.unwrap();
    assert!(copied.success());
    let mut postgres = Server::node(&database, &[]);
    sqlite.resume().await;
    postgres.resume().await;

    println!("{:28} {:>9} {:>13} {:>6}", "query", "SQLite ms", "PostgreSQL ms", "ratio");
    let of_words = WORDS.iter().map(|word| (format!("q={word}"), format!("q={word}")));
    let of_names = [64, 65, 1000].map(|count| {
        let names: Vec<_> = (0..count).map(|number| format!("gone{number}")).collect();
        (format!("minion={count} old names"), format!("minion={}", names.join(",")))
    });
    for (name, query) in of_words.chain(of_names) {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..RUNS {
            let mut found = Vec::new();
            for (server, times) in [&sqlite, &postgres].into_iter().zip(&mut times) {
                let began = Instant::now();
                found.push(server.jobs(&query).await);
                times.push(began.elapsed().as_secs_f64() * 1000.0);
            }
            assert_eq!(found[0], found[1], "{name}");
        }
        let [local, shared] = times.map(|mut times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
        println!("{name:28} {local:9.1} {shared:13.1} {:6.2}", shared / local);
    }
}
