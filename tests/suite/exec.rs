//! `jobtide exec`.

use rustix::process::Signal;
use tokio::io::AsyncWriteExt;

use crate::support::*;

/// As the minion `m` of the job `j`. It has begun, and runs until its input ends.
async fn endless_exec(server: &Server) -> Running {
    let args = ["exec", "--jid", "j", "--minion", "m", "--", "sh", "-c", "echo began; exec cat"];
    let mut exec = Running::start(server.client(&args));
    assert_eq!(exec.line().await, "began");
    exec
}

#[tokio::test]
async fn exec_reports_a_real_command_and_exits_as_it_did() {
    let server = Server::start(&[]).await;
    let script = "echo out; echo err >&2; exit 7";
    let ran = server.run(&["exec", "--jid", "j", "--minion", "m", "--", "sh", "-c", script]).await;
    assert_eq!(ran, (7, "out\n".into(), "err\n".into()));
    assert_has(&server.job("j").await, json!({ "fun": "sh", "arg": ["-c", script], "status": "failed" }));
    assert_has(
        &server.minion("j", "m").await,
        json!({ "retcode": 7, "return": { "stdout": "out\n", "stderr": "err\n" } }),
    );
    assert_eq!(briefs(&server.history("j").await), ["published", "minion-started m", "minion-returned m", "finished"]);
}

#[tokio::test]
async fn exec_records_a_missing_program_as_failed_and_exits_127() {
    let server = Server::start(&[]).await;
    let (code, _, stderr) = server.run(&["exec", "no-such-program", "--flag"]).await;
    let job = &server.jobs("fun=no-such-program").await[0];
    assert_eq!((code, &job["status"]), (127, &json!("failed")));
    assert_says(stderr, text(&job["jid"]));
}

#[tokio::test]
async fn exec_shows_life_within_the_timeout_of_the_job_that_it_joins() {
    let server = Server::start(&[]).await;
    server.push([with(published("j", &["alive", "silent"]), json!({ "timeout": 3 }))]).await;
    let mut exec = Running::start(server.client(&["exec", "--jid", "j", "--minion", "alive", "--", "head", "-n1"]));
    let first = server.job_when("j", |job| job["counts"]["running"] == 1).await["minions"][0]["deadline"].clone();
    server.job_when("j", |job| text(&job["minions"][0]["heard_at"]) > text(&first)).await;
    exec.child.stdin.as_mut().unwrap().write_all(b"typed\n").await.unwrap();
    assert_eq!((exec.line().await.as_str(), exec.code().await), ("typed", Some(0)));
    assert_has(
        &server.finished("j").await["minions"],
        json!([{ "status": "succeeded", "late": null }, { "status": "timed-out" }]),
    );
}

#[tokio::test]
async fn an_unreachable_server_never_stops_the_command() {
    let mut server = Server::start(&[]).await;
    server.stop(Signal::TERM).await;
    let (code, stdout, stderr) = server.run(&["exec", "--jid", "lost", "--", "sh", "-c", "echo ran; exit 3"]).await;
    assert_eq!((code, stdout.as_str()), (3, "ran\n"));
    assert_says(stderr, "the result of job lost was not recorded");
}

#[tokio::test]
async fn exec_reports_to_a_server_that_comes_back_while_the_command_runs() {
    let mut server = Server::start(&[]).await;
    server.stop(Signal::TERM).await;
    let mut exec = endless_exec(&server).await;
    server.resume().await;
    server.job_when("j", |job| job["counts"]["running"] == 1).await;
    drop(exec.child.stdin.take());
    assert_eq!(server.finished("j").await["status"], "succeeded");
}

#[tokio::test]
async fn exec_passes_a_signal_on_and_reports_the_end_that_it_causes() {
    let server = Server::start(&[]).await;
    let mut exec = endless_exec(&server).await;
    server.job_when("j", |job| job["counts"]["running"] == 1).await;
    exec.signal(Signal::TERM);
    assert_has(&server.finished("j").await["minions"][0], json!({ "reason": "exit code 143: ended by signal 15" }));
    assert_eq!(exec.code().await, Some(143));
}

#[tokio::test]
async fn exec_passes_all_output_on_and_keeps_its_first_and_last_lines() {
    let server = Server::start(&[]).await;
    let (code, stdout, _) = server.run(&["exec", "--jid", "j", "--minion", "m", "seq", "500000"]).await;
    assert_eq!((code, stdout.lines().count()), (0, 500_000));
    let minion = server.minion("j", "m").await;
    let kept = text(&minion["return"]["stdout"]);
    assert!(
        minion["truncated"] == true
            && kept.starts_with("1\n")
            && kept.ends_with("\n500000\n")
            && kept.contains("left out")
    );
}

#[tokio::test]
async fn exec_says_so_when_an_earlier_result_stands() {
    let server = Server::start(&[]).await;
    assert_eq!(server.run(&["exec", "--jid", "nightly", "true"]).await, (0, String::new(), String::new()));
    assert_says(server.run(&["exec", "--jid", "nightly", "false"]).await.2, "that result stands");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn exec_leaves_ignored_signals_ignored() {
    let server = Server::start(&[]).await;
    let mut nohup = tokio::process::Command::new("nohup");
    nohup.args([
        env!("CARGO_BIN_EXE_jobtide"),
        "exec",
        "--url",
        &server.url,
        "sh",
        "-c",
        "kill -HUP $$ $PPID; echo alive",
    ]);
    assert_eq!(outcome(&mut nohup).await.1, "alive\n");
}

#[tokio::test]
async fn exec_neither_waits_for_nor_ends_what_the_command_leaves_running() {
    let server = Server::start(&[]).await;
    let mut exec =
        Running::start(server.client(&["exec", "sh", "-c", "exec 3<&0; (read -r line <&3; echo \"$line\") &"]));
    let mut input = exec.child.stdin.take().unwrap();
    assert_eq!(exec.code().await, Some(0));
    input.write_all(b"still here\n").await.unwrap();
    assert_eq!(exec.line().await, "still here");
}
