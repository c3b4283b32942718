//! `jobtide watch`.

use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn watch_prints_plain_lines_and_resumes_across_a_crash() {
    let mut server = Server::start(&[]).await;
    server.push([published("j", &["web1"])]).await;
    let mut watch = Running::start(server.client(&["watch", "j"]));
    assert_eq!(watch.line().await, "job j: deploy");
    assert_says(watch.line().await, ", running for ");
    assert_eq!(watch.line().await, "web1  pending");
    server.push([with(progress("j", "web1", 1, 2), json!({ "step": "\u{1b}[2Jfetch" }))]).await;
    assert_eq!([watch.line().await, watch.line().await], ["web1  running", "web1  running    1/2 fetch"]);

    server.crash_and_resume().await;
    server.push([returned("j", "web1", 3)]).await;
    assert_eq!(watch.line().await, "web1  failed     exit code 3: web1 says 3");
    assert_says(watch.line().await, "took ");
    assert_eq!(watch.line().await, "failed: 1 failed");
    assert_eq!(watch.code().await, Some(1));
}

#[tokio::test]
async fn watch_exits_with_the_code_of_the_verdict() {
    let server = Server::start(&[]).await;
    server
        .push([
            published("good", &["a"]),
            returned("good", "a", 0),
            published("superseded", &["a"]),
            json!({ "type": "closed", "jid": "superseded", "status": "superseded" }),
            with(published("silent", &["a"]), json!({ "timeout": 0.5 })),
            published("empty", &[]),
        ])
        .await;
    for (jid, code) in [("silent", 3), ("good", 0), ("superseded", 1), ("empty", 4)] {
        assert_eq!(server.run(&["watch", jid]).await.0, code, "{jid}");
    }
}

#[tokio::test]
async fn watch_exits_5_only_if_the_job_outlasts_its_wait() {
    let server = Server::start(&[]).await;
    server.push([published("slow", &["a"]), published("good", &["a"]), returned("good", "a", 0)]).await;
    assert_eq!(server.run(&["watch", "slow", "--wait", "0.2"]).await.0, 5);
    assert_eq!(server.run(&["watch", "good", "--wait", "0"]).await.0, 0);
}

#[tokio::test]
async fn watch_without_a_job_exits_2() {
    let server = Server::start(&[]).await;
    assert_eq!(server.run(&["watch"]).await.0, 2);
}

#[tokio::test]
async fn watch_exits_2_if_the_server_is_unreachable() {
    let mut server = Server::start(&[]).await;
    server.stop(Signal::TERM).await;
    let (code, _, stderr) = server.run(&["watch", "good"]).await;
    assert_eq!(code, 2);
    assert_says(stderr, "cannot reach jobtide at");
}

#[tokio::test]
async fn watch_json_prints_the_whole_history_up_to_the_latest_verdict() {
    let server = Server::start(&[]).await;
    server
        .push([
            published("j", &["a"]),
            returned("j", "a", 0),
            with(returned("j", "b", 1), json!({ "return": "\u{9b}2J" })),
        ])
        .await;
    let (code, stdout, _) = server.run(&["watch", "j", "--json"]).await;
    let events: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((code, events), (1, server.history("j").await));
    assert!(!stdout.contains('\u{9b}'));
}
