//! Runs that are expected, and the flags of `jobtide exec` for cron.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use tokio::io::AsyncWriteExt;

use crate::support::*;

const HOUR: f64 = 3600.0;
/// For a test that sends its next report in the same request, or depends on none.
const BRIEFLY: f64 = 0.2;

fn expecting(jid: &str, minions: &[&str], seconds: f64) -> Value {
    with(published(jid, minions), json!({ "expect_next": seconds }))
}

async fn missed(server: &Server) -> Vec<Value> {
    server.jobs("q=-missed-&fun=deploy").await
}

/// With its minions.
async fn first_missed(server: &Server) -> Value {
    let job = until("a missed run", async || missed(server).await.pop()).await;
    server.job(text(&job["jid"])).await
}

/// Returns once every expectation that was set for this long has had its turn, as a later one has fired.
async fn outwait(server: &Server, seconds: f64) {
    let jid = format!("witness{}", fastrand::u32(..));
    server.push([with(expecting(&jid, &["w"], seconds + 0.1), json!({ "fun": jid }))]).await;
    until("the witness", async || server.jobs(&format!("fun={jid}&status=timed-out")).await.pop()).await;
}

#[tokio::test]
async fn a_run_that_does_not_come_is_recorded_as_a_timed_out_job() {
    let server = Server::start(&[]).await;
    let call = json!({ "arg": ["--full"], "user": "ann" });
    server.push([with(expecting("j", &["a"], BRIEFLY), call.clone()), returned("j", "a", 0)]).await;
    let job = first_missed(&server).await;
    let reason = "the next run did not begin within 200 ms of job j";
    let minions = json!([{ "minion": "a", "status": "timed-out", "cause": "silent", "reason": reason }]);
    assert_has(&job, with(call, json!({ "fun": "deploy", "tgt": "a", "status": "timed-out", "minions": minions })));
    assert_eq!(briefs(&server.history(text(&job["jid"])).await), ["published", "timed-out a", "finished"]);
    assert_eq!(server.job("j").await["status"], "succeeded");
}

#[tokio::test]
async fn only_minions_that_have_begun_no_later_job_of_the_function_are_missed() {
    let server = Server::start(&[]).await;
    let reports = [
        expecting("j", &["began", "returned", "went-silent", "only-listed", "never-answered", "other-fun"], 2.0),
        published("later", &["began", "returned", "only-listed"]),
        started("later", "began"),
        returned("later", "returned", 1),
        with(published("brief", &["went-silent", "never-answered"]), json!({ "timeout": 0.1 })),
        started("brief", "went-silent"),
        with(published("other", &["other-fun"]), json!({ "fun": "other" })),
        started("other", "other-fun"),
    ];
    server.push(reports).await;
    assert_has(
        &first_missed(&server).await["minions"],
        json!([{ "minion": "never-answered" }, { "minion": "only-listed" }, { "minion": "other-fun" }]),
    );
}

#[tokio::test]
async fn a_later_job_replaces_the_expectation() {
    let server = Server::start(&[]).await;
    server.push([expecting("first", &["a"], HOUR)]).await;
    server.push([expecting("second", &["a"], BRIEFLY)]).await;
    assert_says(text(&first_missed(&server).await["minions"][0]["reason"]), "of job second");
}

#[tokio::test]
async fn an_older_job_never_replaces_a_newer_expectation() {
    let server = Server::start(&[]).await;
    server.push([expecting("repeated", &["a"], HOUR), published("late", &["a"])]).await;
    server.push([expecting("new", &["a"], 1.0), expecting("repeated", &["a"], HOUR)]).await;
    server.push([expecting("late", &["a"], HOUR)]).await;
    assert_says(text(&first_missed(&server).await["minions"][0]["reason"]), "of job new");
}

#[tokio::test]
async fn zero_ends_the_expectation() {
    let server = Server::start(&[]).await;
    server.push([expecting("j", &["a", "b"], 3.0)]).await;
    server.push([expecting("last", &["a"], 0.0), expecting("j", &["b"], 0.0), expecting("j", &["a", "b"], 3.0)]).await;
    outwait(&server, 3.0).await;
    assert_eq!(missed(&server).await, [] as [Value; 0]);
}

#[tokio::test]
async fn repeats_do_not_move_the_deadline() {
    let server = Server::start(&[]).await;
    server.push([expecting("j", &["a"], 2.0)]).await;
    let repeat_and_look = async || {
        assert_eq!(server.push([expecting("j", &["a"], 2.0)]).await["duplicates"], 1);
        missed(&server).await.pop()
    };
    until("a missed run", repeat_and_look).await;
}

#[tokio::test]
async fn an_absence_fires_once_despite_repeats_and_a_restart() {
    let mut server = Server::start(&[]).await;
    server.push([expecting("j", &["a"], BRIEFLY)]).await;
    let job = first_missed(&server).await;
    server.crash_and_resume().await;
    assert_eq!(server.push([expecting("j", &["a"], BRIEFLY)]).await["duplicates"], 1);
    outwait(&server, BRIEFLY).await;
    assert_eq!(missed(&server).await.len(), 1);
    assert_eq!(server.job(text(&job["jid"])).await["finished_seq"], job["finished_seq"]);
}

#[tokio::test]
async fn each_new_absence_gets_a_job_of_its_own() {
    let server = Server::start(&[]).await;
    server.push([expecting("monday", &["a"], BRIEFLY)]).await;
    first_missed(&server).await;
    server.push([expecting("friday", &["a"], BRIEFLY)]).await;
    until("a second missed run", async || (missed(&server).await.len() == 2).then_some(())).await;
}

#[tokio::test]
async fn a_minion_that_joins_a_published_job_can_set_its_expectation() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a", "b"])]).await;
    assert_eq!(server.push([expecting("j", &["b"], BRIEFLY)]).await["accepted"], 1);
    assert_has(&first_missed(&server).await["minions"], json!([{ "minion": "b" }]));
}

#[tokio::test]
async fn an_expectation_keeps_its_time_through_a_crash_and_the_reason_admits_the_outage() {
    let mut server = Server::start(&[]).await;
    server.push([expecting("j", &["a"], 4.0)]).await;
    let deadline = time(&server.job("j").await["published_at"]) + SignedDuration::from_secs(4);
    server.stop(Signal::KILL).await;
    let left = deadline.duration_since(Timestamp::now());
    pass(deadline + SignedDuration::from_secs(1)).await;
    let resumed_at = Timestamp::now();
    server.resume().await;
    let minion = &first_missed(&server).await["minions"][0];
    assert!(time(&minion["ended_at"]).duration_since(resumed_at) >= left);
    assert_says(text(&minion["reason"]), "of job j; jobtide was down for");
}

#[tokio::test]
async fn an_expectation_outlives_the_job_that_set_it() {
    let server = Server::start(&["--retention", "1s"]).await;
    let call = json!({ "arg": ["--full"], "user": "ann" });
    server.push([with(expecting("j", &["a"], HOUR), call.clone()), returned("j", "a", 0)]).await;
    until("retention", async || server.jobs("").await.is_empty().then_some(())).await;
    let mut events = server.sse("/events").await;
    server.execute("UPDATE expectations SET deadline = 0");
    assert_has(&events.next_of("published").await, with(call, json!({ "fun": "deploy", "minions": ["a"] })));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn with_several_nodes_an_absence_fires_once() {
    let database = Arc::new(Database::new());
    let mut nodes = [(); 3].map(|()| Server::node(&database, &[]));
    futures_util::future::join_all(nodes.iter_mut().map(Server::resume)).await;
    nodes[0].push([expecting("j", &["a"], 1.0), returned("j", "a", 0)]).await;
    outwait(&nodes[1], 1.0).await;
    let events = nodes[2].sse("/events?after=start&until=now&type=timed-out&fun=deploy").await.rest().await;
    assert_eq!(briefs(&events), ["ready", "timed-out a", "end"]);
}

#[tokio::test]
async fn exec_with_a_name_has_the_whole_command_as_its_arguments() {
    let server = Server::start(&[]).await;
    server.run(&["exec", "--jid", "j", "--name", "backup", "--", "echo", "hello"]).await;
    assert_has(&server.job("j").await, json!({ "fun": "backup", "arg": ["echo", "hello"] }));
}

#[tokio::test]
async fn exec_expects_the_next_run_after_its_period_and_grace() {
    let server = Server::start(&[]).await;
    server.run(&["exec", "--name", "deploy", "--every", "1s", "--grace", "0.5", "true"]).await;
    assert_says(text(&first_missed(&server).await["minions"][0]["reason"]), "within 1.5 s");
}

#[tokio::test]
async fn exec_sends_expect_next_only_when_asked_so_that_an_older_server_takes_it() {
    let (sender, mut bodies) = tokio::sync::mpsc::unbounded_channel();
    let take = async move |axum::Json(body): axum::Json<Value>| {
        sender.send(body).unwrap();
        axum::Json(json!({ "other_returns": 0 }))
    };
    let url = serve(axum::Router::new().route("/api/v1/reports", axum::routing::post(take))).await;
    for (flags, sent) in [(&[][..], None), (&["--every", "never"], Some(0.0)), (&["--every", "1d"], Some(90_000.0))] {
        outcome(jobtide(&["exec", "--url", &url]).args(flags).arg("true")).await;
        let body = std::iter::from_fn(|| bodies.try_recv().ok()).last().unwrap();
        assert_eq!(body[0].get("expect_next"), sent.map(Value::from).as_ref());
    }
}

#[tokio::test]
async fn exec_refuses_a_bad_flag_by_name_and_runs_nothing() {
    let server = Server::start(&[]).await;
    for (flags, named) in [
        (&["--every", "daily"][..], "--every"),
        (&["--every", "9999d"], "--every"),
        (&["--every", "1d", "--grace", "never"], "--grace"),
        (&["--grace", "5m"], "--every"),
        (&["--name", " "], "--name"),
    ] {
        let (code, stdout, stderr) = server.run(&[&["exec"], flags, &["echo", "ran"]].concat()).await;
        assert_eq!((code, stdout.as_str()), (2, ""));
        assert_says(stderr, named);
    }
}

#[tokio::test]
async fn quiet_exec_adds_nothing_to_the_output_of_a_recorded_success() {
    let server = Server::start(&[]).await;
    assert_eq!(server.run(&["exec", "--quiet", "echo", "own"]).await, (0, "own\n".into(), String::new()));
}

#[tokio::test]
async fn quiet_exec_says_nothing_of_an_outage_that_cost_nothing() {
    let (sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
    let take_only_the_result = async move |body: String| {
        sender.send(()).unwrap();
        let is_result = body.contains("minion-returned");
        is_result.then_some(r#"{"other_returns":0}"#).ok_or(axum::http::StatusCode::SERVICE_UNAVAILABLE)
    };
    let url = serve(axum::Router::new().route("/api/v1/reports", axum::routing::post(take_only_the_result))).await;
    let mut exec = jobtide(&["exec", "--url", &url, "--quiet", "sh", "-c", "read line"]);
    let mut exec = exec.stdin(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    // The second request shows that it has seen the first fail.
    for _ in 0..2 {
        soon("a report", requests.recv()).await;
    }
    exec.stdin.take().unwrap().write_all(b"\n").await.unwrap();
    let output = soon("exec", exec.wait_with_output()).await.unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[tokio::test]
async fn quiet_exec_gives_the_url_of_a_failure() {
    let server = Server::start(&[]).await;
    let (code, _, stderr) = server.run(&["exec", "--quiet", "--jid", "j", "false"]).await;
    assert_eq!((code, stderr), (1, format!("jobtide: job j failed with exit code 1, at {}/jobs/j\n", server.url)));
}

#[tokio::test]
async fn quiet_exec_warns_when_the_result_is_not_recorded() {
    let mut server = Server::start(&[]).await;
    server.stop(Signal::TERM).await;
    let (code, _, stderr) = server.run(&["exec", "--quiet", "true"]).await;
    assert_eq!((code, stderr.lines().count()), (0, 1));
    assert_says(stderr, "was not recorded");
}
