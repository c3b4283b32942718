//! The costliest legal requests, at full size. The server runs under a cap on its memory, and dies if it passes that.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::driver::Tree;
use crate::servers::target;
use crate::support::*;
use crate::{Goal, show};

const CAP_MB: u32 = 1000;

async fn capped() -> Server {
    Server::start_under(&format!("ulimit -d {}", CAP_MB * 1000)).await
}

fn show_peak(what: &str, server: &Server) {
    show(what, "MB", Tree::of(target(server).pid).peak_rss() / 1e6, ("allowed", CAP_MB.into()), Goal::AtMost(1.0));
}

fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number}")).collect()
}

async fn milliseconds(work: impl Future) -> f64 {
    let began = Instant::now();
    work.await;
    began.elapsed().as_secs_f64() * 1e3
}

/// How long `big` takes, and the longest that `small` took when it was repeated meanwhile.
async fn beside(big: impl Future, small: impl AsyncFn(usize)) -> (f64, f64) {
    let mut longest = 0.0_f64;
    let repeat = async {
        for round in 0.. {
            longest = longest.max(milliseconds(small(round)).await);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let taken = tokio::select! {
        taken = milliseconds(big) => taken,
        () = repeat => unreachable!(),
    };
    (taken, longest)
}

pub async fn all() {
    long_target().await;
    large_returns().await;
    let huge_job = |jid: &String| with(published(jid, &[]), json!({ "minions": names("m", 100_000) }));
    large_body("30 jobs of 100,000 minions", names("j", 30).iter().map(huge_job).collect()).await;
    large_body("200,000 jobs of one return", names("j", 200_000).iter().map(|jid| returned(jid, "m", 0)).collect())
        .await;
    many_names().await;
    for path in ["/jobs/big", "/api/v1/jobs/big/groups"] {
        many_readers(path).await;
    }
}

async fn long_target() {
    let server = capped().await;
    let first = with(published("j", &[]), json!({ "tgt": "t".repeat(1_000_000) }));
    server.push([first].into_iter().chain(names("m", 499).iter().map(|minion| published("j", &[minion])))).await;
    show_peak("A target of 1 MB, announced 500 times", &server);
}

async fn large_returns() {
    let server = capped().await;
    for letter in 'a'..='t' {
        server.push([with(returned("j", "m", 0), json!({ "return": letter.to_string().repeat(30_000_000) }))]).await;
    }
    for path in ["/api/v1/jobs/j", "/api/v1/jobs/j/minions/m", "/jobs/j", "/jobs/j/minions/m"] {
        assert_eq!(server.page(path).await.status, 200);
    }
    show_peak("Twenty returns of 30 MB for one minion, and its pages", &server);
}

async fn large_body(what: &str, reports: Vec<Value>) {
    let (server, count, body) = (capped().await, reports.len(), json!(reports).to_string());
    let big = async { assert_eq!(server.post_reports(body).await.expect(200)["accepted"], count) };
    let small = async |round: usize| drop(server.push([returned("small", &round.to_string(), 0)]).await);
    let (taken, longest) = beside(big, small).await;
    show_peak(&format!("One body with {what}"), &server);
    show("  the slowest other report meanwhile", "ms", longest, ("the body", taken), Goal::None);
}

async fn many_names() {
    let server = capped().await;
    push_history(&server, 60_000).await;
    let time = async |count| {
        let (query, mut times) = (format!("minion={}", names("gone", count).join(",")), Vec::new());
        for _ in 0..9 {
            times.push(milliseconds(async { assert!(server.jobs(&query).await.len() >= 50) }).await);
        }
        times.sort_by(f64::total_cmp);
        times[4]
    };
    let few = time(64).await;
    for count in [65, 1000] {
        let what = format!("A list by {count} minions that only old jobs have");
        show(&what, "ms", time(count).await, ("64", few), Goal::None);
    }
}

async fn many_readers(path: &str) {
    let (server, minions) = (capped().await, names("m", 50_000));
    server.push([with(published("big", &[]), json!({ "minions": minions })), published("small", &["m"])]).await;
    let differing = |minion: &String| with(returned("big", minion, 0), json!({ "return": minion.replace('m', "") }));
    server.push(minions[1..].iter().map(differing)).await;
    let load = async || assert_eq!(server.page(path).await.status, 200);
    let alone = milliseconds(load()).await;
    let readers = join_all((0..100).map(async |_| {
        for _ in 0..10 {
            load().await;
        }
    }));
    let (taken, longest) = beside(readers, async |_| drop(server.job("small").await)).await;
    show(&format!("100 readers of {path}, each load"), "ms", taken / 10.0, ("one reader", alone), Goal::None);
    show("  the slowest read of a small job meanwhile", "ms", longest, ("one reader", alone), Goal::None);
}
