//! How the pages hold up with a large fleet and a long history: `cargo bench --bench dashboard`.
//!
//! It fills a real server through its API. Times are medians, and each is also given as a multiple of the time that
//! the same server takes for the page of a three-minion job.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use support::*;

const JOBS: usize = 500_000;
const RUNS: usize = 9;
const WATCHERS: usize = 200;
const WATCH_FOR: Duration = Duration::from_secs(5);

const LISTS: &[&str] = &[
    "/",
    "/?status=failed",
    "/?status=superseded",
    "/?fun=state.*",
    "/?fun=rare.*",
    "/?user=retired",
    "/?fun=cmd.run&user=user1",
    "/?minion=host0042",
    "/?minion=host00*",
    "/?minion=*&status=failed",
    "/?minion=gone*",
    "/?q=nginx",
    "/?q=needle",
    "/?q=20260101000000000007",
    "/?q=nginx&fun=rare.*",
    "/?until=2020-01-01",
    "/minions/host0042",
];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let server = Server::start(&[]).await;
    let began = Instant::now();
    push_history(&server, JOBS).await;
    println!("stored {JOBS} jobs in {:.0?}", began.elapsed());
    server.push([published("small", &["a", "b", "c"])]).await;
    push_fleet(&server, "huge", 50).await;

    let (base, _) = measure(&server, "/jobs/small").await;
    println!("{:32} {:>8} {:>8} {:>9}", "page", "ms", "x small", "bytes");
    for path in ["/jobs/small", "/jobs/huge"].iter().chain(LISTS) {
        let (time, bytes) = measure(&server, path).await;
        println!("{path:32} {:8.1} {:8.1} {bytes:9}", time.as_secs_f64() * 1000.0, time.div_duration_f64(base));
    }
    watch(&server).await;
}

async fn measure(server: &Server, path: &str) -> (Duration, usize) {
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        let began = Instant::now();
        let page = server.page(path).await;
        runs.push((began.elapsed(), page.text.len()));
        assert_eq!(page.status, 200, "{path}");
    }
    runs.sort();
    runs[RUNS / 2]
}

/// Watchers that ask again as fast as they are answered, which is faster than the real page does.
async fn watch(server: &Server) {
    let (began, renders) = (Instant::now(), RefCell::new(BTreeSet::new()));
    let watcher = async |_| {
        let mut pages = 0;
        while began.elapsed() < WATCH_FOR {
            let request = server.request(reqwest::Method::GET, "/jobs/huge").header("accept", "text/html");
            let page = Answer::to(request.header("x-jobtide-refresh", "1")).await.text;
            let rendered_at = page.split_once("data-now=\"").unwrap().1.split_once('"').unwrap().0;
            renders.borrow_mut().insert(rendered_at.parse::<jiff::Timestamp>().unwrap());
            pages += 1;
        }
        pages
    };
    let pages: usize = join_all((0..WATCHERS).map(watcher)).await.into_iter().sum();
    let renders = renders.into_inner();
    let span = renders.last().unwrap().duration_since(*renders.first().unwrap()).as_secs_f64();
    println!("{WATCHERS} watchers got {pages} pages from {:.1} renders a second", (renders.len() - 1) as f64 / span);
}
