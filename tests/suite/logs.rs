//! Output on the command line: `exec` sends it, and `logs` and `watch` print it.

use std::sync::Arc;

use axum::http::StatusCode;
use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::io::AsyncWriteExt;

use crate::support::*;

fn exec(server: &Server, flags: &[&str], script: &str) -> tokio::process::Command {
    server.client(&[&["exec", "--jid", "j", "--minion", "m"], flags, &["--", "sh", "-c", script]].concat())
}

async fn type_in(command: &mut Running, bytes: &[u8]) {
    command.child.stdin.as_mut().unwrap().write_all(bytes).await.unwrap();
}

#[tokio::test]
async fn exec_sends_output_as_it_comes_with_whole_characters_and_catches_up_after_a_crash() {
    let mut server = Server::start(&[]).await;
    let mut cat = Running::start(exec(&server, &[], "exec cat"));
    type_in(&mut cat, b"one\n\xc4").await;
    server.output_when("j", "m", "one\n").await;
    let mut logs = Running::start(server.client(&["logs", "j", "--follow"]));
    assert_eq!(logs.line().await, "one");

    server.stop(Signal::KILL).await;
    type_in(&mut cat, b"\x85\n").await;
    assert_eq!([cat.line().await, cat.line().await], ["one", "ą"]);
    server.resume().await;
    assert_eq!(logs.line().await, "ą");
    type_in(&mut cat, b"last").await;
    drop(cat.child.stdin.take());
    assert_eq!((logs.line().await.as_str(), logs.code().await), ("last", Some(0)));
    assert_eq!(server.output("j", "m", "").await, "one\ną\nlast");
}

#[tokio::test]
async fn with_the_server_away_exec_keeps_the_latest_output_and_marks_the_rest() {
    let mut server = Server::start(&[]).await;
    server.stop(Signal::TERM).await;
    let mut command = Running::start(exec(&server, &[], "printf '%20000000s\\nend\\n' x; exec cat"));
    assert_eq!((command.line().await.len(), command.line().await), (20_000_000, "end".into()));
    server.resume().await;
    until("the end", async || {
        server.get("/api/v1/jobs/j/minions/m/output?tail=1").await.text.ends_with("end\n").then_some(())
    })
    .await;
    let output = server.output("j", "m", "").await;
    let (head, rest) = output.split_once("\n[jobtide: ").unwrap();
    let (dropped, tail) = rest.split_once(" bytes are left out here, as the server did not keep up]\n").unwrap();
    assert_eq!(head.len() + dropped.parse::<usize>().unwrap() + tail.len(), 20_000_005);
}

#[tokio::test]
async fn a_second_run_of_a_minion_follows_the_first_behind_a_mark() {
    let server = Server::start(&[]).await;
    server.push([printed("j", "m", 0, "killed after this\n")]).await;
    assert_eq!(outcome(&mut exec(&server, &[], "echo again")).await.0, 0);
    assert_eq!(server.output("j", "m", "").await, "killed after this\n\n[jobtide: the command was run again]\nagain\n");
}

#[tokio::test]
async fn with_tty_the_command_has_a_terminal_and_its_streams_stay_apart() {
    let server = Server::start(&[]).await;
    let script = "test -t 1 && test -t 2 && echo terminal; echo error >&2; exit 3";
    assert_eq!(outcome(&mut exec(&server, &["--tty"], script)).await, (3, "terminal\n".into(), "error\n".into()));
    assert_eq!(server.run(&["logs", "j"]).await, (0, "terminal\n".into(), "error\n".into()));
}

/// The first release refuses a whole request that has a report of an unknown type.
#[tokio::test]
async fn exec_still_reports_its_result_to_a_server_that_knows_no_output() {
    let taken = Arc::new(Mutex::new(String::new()));
    let kept = taken.clone();
    let old = axum::routing::post(async move |body: String| {
        if body.contains("minion-output") {
            return (StatusCode::BAD_REQUEST, json!({ "detail": "unknown type", "field": "type" }).to_string());
        }
        *kept.lock() += &body;
        (
            StatusCode::OK,
            json!({ "accepted": 1, "duplicates": 0, "other_returns": 0, "cursor": "1-00000001" }).to_string(),
        )
    });
    let url = serve(axum::Router::new().route("/api/v1/reports", old)).await;
    let ran = outcome(&mut jobtide(&["exec", "--url", &url, "--jid", "j", "echo", "hello"])).await;
    assert_eq!(ran, (0, "hello\n".into(), String::new()));
    assert_says(&*taken.lock(), r#""stdout":"hello\n""#);
}

#[tokio::test]
async fn logs_names_each_of_several_minions_and_passes_only_colours() {
    let server = Server::start(&[]).await;
    let hostile = "\x1b]0;title\x07\x1b[2J\x1b[31mred\x1b[0m\n";
    let parts = [printed("j", "a", 0, "one\ntw"), printed("j", "b", 0, hostile), printed("j", "a", 1, "o\n1%\r99%\n")];
    server.push([published("j", &["a", "b"])].into_iter().chain(parts)).await;
    for (args, expected) in [
        (&["logs", "j"][..], "a | one\nb | red\na | two\na | 99%\n"),
        (&["logs", "j", "--tail", "1"], "b | red\na | 99%\n"),
        (&["logs", "j", "b"], "red\n"),
    ] {
        assert_eq!(server.run(args).await, (0, expected.into(), String::new()), "{args:?}");
    }
    let coloured = outcome(server.client(&["logs", "j", "b"]).env("CLICOLOR_FORCE", "1")).await.1;
    assert_eq!(coloured, "\x1b[0;31mred\x1b[0m\n");
    assert_eq!([server.run(&["logs", "k"]).await.0, server.run(&["logs", "j", "c"]).await.0], [4, 4]);
}

#[tokio::test]
async fn watch_with_output_prints_it_as_it_comes_and_exits_with_the_verdict() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"]), printed("j", "a", 0, "one\n")]).await;
    let mut watch = Running::start(server.client(&["watch", "j", "--output"]));
    while watch.line().await != "a | one" {}
    server.push([printed("j", "a", 1, "two\n"), returned("j", "a", 1)]).await;
    while watch.line().await != "a | two" {}
    while !watch.line().await.starts_with("failed: 1 failed") {}
    assert_eq!(watch.code().await, Some(1));
}
