//! How fast output reaches its readers, and what a fleet that prints costs everyone else: `scripts/bench output`.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use support::*;
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, sleep_until};

const LINES: usize = 1000;
const MINIONS: usize = 1000;
const BYTES_PER_SECOND: usize = 10_000;
const ROUND: Duration = Duration::from_secs(10);
const ROUNDS: usize = 3;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    line_from_exec().await;
    printing_fleet().await;
    page_of_a_long_log().await;
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort();
    times[times.len() * percent / 100]
}

/// Lines such as a build prints, which compress about as well.
fn log_text(bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        let (unit, hash, millis) = (fastrand::u16(..), fastrand::u64(..), fastrand::u16(..));
        text += &format!("2026-01-01 10:00:00 INFO compiled src/module_{unit}.c to {hash:016x}.o in {millis} ms\n");
    }
    text.truncate(bytes - 1);
    text + "\n"
}

/// From a line's write to `cat`, under `exec`, until a follower has it.
async fn line_from_exec() {
    let server = Server::start(&[]).await;
    let mut cat = Running::start(server.client(&["exec", "--jid", "j", "cat"]));
    server.job_when("j", |_| true).await;
    let mut follower = server.sse("/api/v1/jobs/j/output").await;
    let mut times = Vec::new();
    for _ in 0..LINES {
        let began = Instant::now();
        cat.child.stdin.as_mut().unwrap().write_all(b"a line\n").await.unwrap();
        follower.next_of("minion-output").await;
        times.push(began.elapsed());
        sleep(Duration::from_millis(fastrand::u64(..20))).await;
    }
    println!("a line from exec: p50 {:.1?}, p99 {:.1?}", percentile(&mut times, 50), percentile(&mut times, 99));
}

/// From each report of another job until a subscriber has its event.
async fn lifecycle_times(server: &Server, http: &reqwest::Client, jid: &str) -> Vec<Duration> {
    server.push([published(jid, &["m"])]).await;
    let mut events = server.sse(&format!("/events?jid={jid}")).await;
    let (end, mut times) = (Instant::now() + ROUND, Vec::new());
    while Instant::now() < end {
        let began = Instant::now();
        let pushed = push(server, http, progress(jid, "m", times.len(), 1_000_000).to_string());
        let heard = async {
            events.next_of("minion-progress").await;
            began.elapsed()
        };
        times.push(tokio::join!(pushed, heard).1);
        sleep(Duration::from_millis(fastrand::u64(..10))).await;
    }
    times
}

/// Over a connection that is kept, as `exec` has.
async fn push(server: &Server, http: &reqwest::Client, body: String) {
    let answer = Answer::to(http.post(format!("{}/api/v1/reports", server.url)).body(body)).await;
    assert_eq!(answer.status, 200, "{}", answer.text);
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// Each minion sends one report a second for a round, on a connection of its own. Gives the time that this took.
async fn report_each_second(server: &Server, report: impl Fn(&str, u64) -> String) -> Duration {
    let began = Instant::now();
    let minion = async |number: usize| {
        let (http, name) = (client(), format!("m{number}"));
        let offset = Duration::from_secs(1).mul_f64(number as f64 / MINIONS as f64);
        for second in 0..ROUND.as_secs() {
            sleep_until((began + offset + Duration::from_secs(second)).into()).await;
            push(server, &http, report(&name, second)).await;
        }
    };
    join_all((0..MINIONS).map(minion)).await;
    began.elapsed()
}

/// The fleet has a thread of its own, so that it does not delay the measuring.
fn beside<T: Send>(fleet: impl AsyncFnOnce() -> T + Send, measure: impl AsyncFnOnce() + Send) -> T {
    fn block_on<T>(future: impl Future<Output = T>) -> T {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
    }
    std::thread::scope(|scope| {
        scope.spawn(|| block_on(measure()));
        scope.spawn(|| block_on(fleet())).join().unwrap()
    })
}

/// Three loads take turns: none, a fleet that only says that it is alive, and the same fleet printing.
async fn printing_fleet() {
    let server = Server::start(&[]).await;
    let texts = Vec::from_iter((0..100).map(|_| json!(log_text(BYTES_PER_SECOND)).to_string()));
    let mut times = [("idle", Vec::new()), ("signs of life", Vec::new()), ("printing", Vec::new())];
    let mut printing_took = Duration::ZERO;
    for round in 0..ROUNDS {
        let jid = format!("fleet-{round}");
        let names = Vec::from_iter((0..MINIONS).map(|number| format!("m{number}")));
        server.push(names.iter().map(|name| started(&jid, name)).chain([published(&jid, &[])])).await;
        let output = |name: &str, part: u64| {
            let text = &texts[fastrand::usize(..texts.len())];
            format!(r#"{{"type":"minion-output","jid":"{jid}","minion":"{name}","part":{part},"text":{text}}}"#)
        };
        for (load, times) in &mut times {
            let fleet = async || match *load {
                "printing" => printing_took += report_each_second(&server, output).await,
                "signs of life" => _ = report_each_second(&server, |name, _| started(&jid, name).to_string()).await,
                _ => {}
            };
            beside(fleet, async || {
                times.extend(lifecycle_times(&server, &client(), &format!("{jid}-{load}").replace(' ', "-")).await)
            });
        }
        for name in names.iter().step_by(97) {
            assert_eq!(server.output(&jid, name, "").await.len(), BYTES_PER_SECOND * ROUND.as_secs() as usize);
        }
    }
    let megabytes = (ROUNDS * MINIONS * BYTES_PER_SECOND) as f64 * ROUND.as_secs_f64() / 1e6;
    println!("{MINIONS} minions stored {:.1} MB a second", megabytes / printing_took.as_secs_f64());
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid().as_raw_nonzero())).unwrap();
    println!(
        "the server's peak memory: {}",
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim()
    );
    let printing = percentile(&mut times[2].1, 99);
    for (load, times) in &mut times {
        let (median, p99) = (percentile(times, 50), percentile(times, 99));
        println!(
            "a lifecycle event, {load:13}: p50 {median:.1?}, p99 {p99:.1?}; printing is {:.2} times that",
            printing.div_duration_f64(p99)
        );
    }
}

async fn page_of_a_long_log() {
    let server = Server::start(&[]).await;
    let sizes = [("small", 1), ("large", 64)];
    for (jid, mebibytes) in sizes {
        for first in (0..mebibytes * 256).step_by(256) {
            server.push((first..first + 256).map(|part| printed(jid, "m", part, &log_text(4096)))).await;
        }
    }
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..51 {
        for ((jid, _), times) in sizes.iter().zip(&mut times) {
            let began = Instant::now();
            assert_says(server.page(&format!("/jobs/{jid}/minions/m")).await.text, "compiled");
            times.push(began.elapsed());
        }
    }
    let [small, large] = times.map(|mut times| percentile(&mut times, 50));
    println!(
        "a minion's page: {small:.1?} with 1 MiB, {large:.1?} with 64 MiB, ratio {:.2}",
        large.div_duration_f64(small)
    );
}
