//! `watch`, `exec` and `demo`.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::support::*;

struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    async fn line(&mut self) -> String {
        soon("a line", self.lines.next_line()).await.unwrap().expect("the command ended")
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.child.id().unwrap().try_into().unwrap()).unwrap(), signal).unwrap();
    }

    async fn code(&mut self) -> Option<i32> {
        soon("the command to end", self.child.wait()).await.unwrap().code()
    }
}

#[tokio::test]
async fn watch_prints_plain_lines_and_resumes_across_a_crash() {
    let mut server = Server::start(&[]).await;
    server.push([published("j", &["web1"])]).await;
    let mut watch = Running::start(server.client(&["watch", "j"]));
    assert_eq!([watch.line().await, watch.line().await], ["job j: deploy", "web1  pending"]);
    server.push([with(progress("j", "web1", 1, 2), json!({ "step": "\u{1b}[2Jfetch" }))]).await;
    assert_eq!([watch.line().await, watch.line().await], ["web1  running", "web1  running    1/2 fetch"]);

    server.crash_and_resume().await;
    server.push([returned("j", "web1", 3)]).await;
    assert_eq!(
        [watch.line().await, watch.line().await],
        ["web1  failed     exit code 3: web1 says 3", "failed: 1 failed"]
    );
    assert_eq!(watch.code().await, Some(1));
}

#[tokio::test]
async fn watch_exits_as_the_contract_says() {
    let mut server = Server::start(&[]).await;
    server
        .push([
            published("good", &["a"]),
            returned("good", "a", 0),
            published("superseded", &["a"]),
            json!({ "type": "closed", "jid": "superseded", "status": "superseded" }),
            with(published("silent", &["a"]), json!({ "timeout": 0.5 })),
            published("empty", &[]),
            published("slow", &["a"]),
        ])
        .await;
    for (jid, code) in [("silent", 3), ("good", 0), ("superseded", 1), ("empty", 4)] {
        assert_eq!(server.run(&["watch", jid]).await.0, code, "{jid}");
    }
    assert_eq!(server.run(&["watch", "slow", "--wait", "0.2"]).await.0, 5);
    assert_eq!(server.run(&["watch", "good", "--wait", "0"]).await.0, 0);
    assert_eq!(server.run(&["watch"]).await.0, 2);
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

    let mut exec = Running::start(server.client(&[
        "exec",
        "--jid",
        "j",
        "--minion",
        "m",
        "--",
        "sh",
        "-c",
        "echo began; exec cat",
    ]));
    assert_eq!(exec.line().await, "began");
    server.resume().await;
    server.job_when("j", |job| job["counts"]["running"] == 1).await;
    exec.signal(Signal::TERM);
    assert_has(&server.finished("j").await["minions"][0], json!({ "reason": "exit code 143: ended by signal 15" }));
    assert_eq!(exec.code().await, Some(143));
}

#[tokio::test]
async fn exec_passes_all_output_on_and_reports_its_start_and_end() {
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
async fn the_demo_runs_real_jobs_and_leaves_nothing_behind() {
    let mut server = Server::stopped(&[]);
    let mut command = jobtide(&["demo", "--listen", server.address()]);
    command.env("TMPDIR", server.dir.path());
    let mut demo = Running::start(command);
    assert_says(demo.line().await, "This is a demo");
    let curl = until("the curl line", async || Some(demo.line().await).filter(|line| line.contains("curl -N"))).await;
    server.url = curl.split_whitespace().last().unwrap().trim_end_matches("/events").into();

    let job =
        server.job_when("demo-deploy-1", |job| job["counts"]["failed"] == 1 && job["counts"]["timed-out"] == 1).await;
    assert_has(
        &job["minions"],
        json!([{ "minion": "cache1" }, { "reason": "migrate: schema is locked" }, { "status": "succeeded" }, {}, {}]),
    );
    assert_says(server.page("/").await.text, "Demo: sample jobs");
    demo.signal(Signal::INT);
    assert_eq!(demo.code().await, Some(0));
    // The workers share its output, which ends only when they all have.
    soon("the workers to end", async { while demo.lines.next_line().await.unwrap().is_some() {} }).await;
    assert_eq!(server.dir.path().read_dir().unwrap().count(), 0);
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
    let mut nohup = Command::new("nohup");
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
