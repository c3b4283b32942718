//! Batches that jobtide launches, with events in orders that real Salt will not give on demand. `real::deploys` has the rest.

use reqwest::Method;

use crate::support::*;

/// `a` and `b` are up, and `c` is down. The batch itself gets `batch`.
fn salt(batch: fn() -> Script) -> impl FnMut(&Value) -> Script {
    move |call| match (text(&call["client"]), call["tgt"][0].as_str()) {
        ("local", _) => Script::Return(json!({ "a": {}, "b": {}, "c": false })),
        ("local_batch", Some("a")) => batch(),
        ("local_async", Some("a" | "b")) => Script::Return(json!({ "jid": "killer" })),
        _ => Script::Return(json!({})),
    }
}

fn sent_batches(api: &SaltApi) -> usize {
    api.calls("cmd.run").iter().filter(|call| call["tgt"] == json!(["a", "b"])).count()
}

async fn launch(api: &SaltApi, server: &Server) -> String {
    let order = json!({ "tgt": "*", "fun": "cmd.run", "arg": ["deploy", 1e3], "batch": 1 });
    let job = Answer::to(server.launching("abc", &order).header("idempotency-key", "k")).await.expect(202);
    until("the batch", async || (sent_batches(api) > 0).then_some(())).await;
    text(&job["jid"]).into()
}

async fn wave(bus: &mut Bus, jid: &str, minion: &str, command: &str) {
    let call = json!({ "fun": "cmd.run", "arg": [command, 1000], "tgt": [minion], "tgt_type": "list" });
    bus.new_job(jid, &[minion], call).await;
}

async fn wave_returns(bus: &mut Bus, jid: &str, minion: &str) {
    bus.ret(jid, minion, json!({ "fun": "cmd.run", "fun_args": ["deploy", 1000], "user": "root" })).await;
}

fn statuses(job: &Value) -> Vec<&str> {
    job["minions"].as_array().unwrap().iter().map(|minion| text(&minion["status"])).collect()
}

#[tokio::test]
async fn its_waves_are_one_job_even_across_a_crash_and_it_is_not_sent_again() {
    let api = SaltApi::start(salt(|| Script::Hang)).await;
    let (mut bus, mut server) = api.with_server(&[]).await;
    let jid = launch(&api, &server).await;
    wave(&mut bus, "w1", "a", "deploy").await;
    bus.settle(&server).await;
    server.crash_and_resume().await;
    bus.accept().await;

    assert_eq!(launch(&api, &server).await, jid);
    wave_returns(&mut bus, "w1", "a").await;
    // This wave was published while the server was down.
    wave_returns(&mut bus, "w2", "b").await;
    assert_eq!(statuses(&server.finished(&jid).await), ["succeeded", "succeeded", "timed-out"]);
    assert_eq!((server.jobs("fun=cmd.run").await.len(), sent_batches(&api)), (1, 1));
    server.get("/api/v1/jobs/w2").await.assert_problem(404, &format!("recorded as job `{jid}`"));
}

#[tokio::test]
async fn another_call_or_a_second_run_on_a_minion_is_no_wave() {
    let api = SaltApi::start(salt(|| Script::Hang)).await;
    let (mut bus, server) = api.with_server(&[]).await;
    let jid = launch(&api, &server).await;
    wave(&mut bus, "w1", "a", "deploy").await;
    for (other, minion, command) in
        [("other-call", "b", "reboot"), ("again", "a", "deploy"), ("left-out", "c", "deploy")]
    {
        wave(&mut bus, other, minion, command).await;
        wave_returns(&mut bus, other, minion).await;
        assert_eq!(server.finished(other).await["status"], "succeeded");
    }
    assert_eq!(statuses(&server.job(&jid).await)[..2], ["pending", "pending"]);
}

#[tokio::test]
async fn a_batch_whose_next_wave_never_comes_says_that_it_was_cut_short() {
    let api = SaltApi::start(salt(|| Script::Hang)).await;
    let (mut bus, server) = api.with_server(&["--job-timeout", "3"]).await;
    let jid = launch(&api, &server).await;
    wave(&mut bus, "w1", "a", "deploy").await;
    wave_returns(&mut bus, "w1", "a").await;
    let job = server.finished(&jid).await;
    assert_eq!((text(&job["status"]), statuses(&job)[1]), ("timed-out", "timed-out"));
    assert_says(text(&job["reason"]), "cut short");
}

#[tokio::test]
async fn a_minion_in_salts_answer_is_never_said_not_to_have_run() {
    let api = SaltApi::start(salt(|| Script::Return(json!({ "a": "done" })))).await;
    let (_bus, server) = api.with_server(&[]).await;
    let jid = launch(&api, &server).await;
    let job = server.job_when(&jid, |job| job["counts"]["skipped"] == 1).await;
    assert_eq!(statuses(&job)[..2], ["pending", "skipped"]);
}

#[tokio::test]
async fn a_batch_that_salt_refuses_fails_with_the_reason() {
    let api = SaltApi::start(salt(|| Script::Status(400))).await;
    let (_bus, server) = api.with_server(&[]).await;
    let job = server.finished(&launch(&api, &server).await).await;
    assert_eq!(job["status"], "failed");
    assert_says(text(&job["reason"]), "the batch did not start: salt-api refused the call");
}

#[tokio::test]
async fn a_wave_is_probed_and_killed_by_salts_jid() {
    let api = SaltApi::start(salt(|| Script::Hang)).await;
    let (mut bus, server) = api.with_server(&["--probe-after", "0.2"]).await;
    let jid = launch(&api, &server).await;
    wave(&mut bus, "w1", "a", "deploy").await;
    assert_has(&api.call("saltutil.find_job", 1).await, json!({ "tgt": ["a"], "arg": ["w1"] }));

    let kill = server.request(Method::POST, &format!("/api/v1/jobs/{jid}/kill")).header("x-auth-token", "abc");
    assert_says(text(&Answer::to(kill).await.expect(202)["warnings"][0]), "Later waves will still run, on b");
    assert_has(&json!(api.calls("saltutil.kill_job")), json!([{ "tgt": ["a"], "arg": ["w1"] }]));
}

#[tokio::test]
async fn a_batch_is_refused_while_one_with_the_same_call_waits_for_the_same_minions() {
    let api = SaltApi::start(salt(|| Script::Hang)).await;
    let (_bus, server) = api.with_server(&[]).await;
    let jid = launch(&api, &server).await;
    let another = async |command: &str| {
        let order = json!({ "tgt": "*", "fun": "cmd.run", "arg": [command, 1000], "batch": 2 });
        Answer::to(server.launching("abc", &order).header("idempotency-key", "another")).await
    };
    another("deploy").await.assert_problem(409, &format!("still running on these minions, as job {jid}"));
    another("reboot").await.expect(202);
}

#[tokio::test]
async fn a_batch_waits_for_slow_minions_unless_the_master_is_known_to_be_older_than_3008() {
    for (stamp, timeout) in [(json!(null), json!(600)), (json!("2026-01-01T00:00:00.000000"), json!(null))] {
        let api = SaltApi::start(salt(|| Script::Hang)).await;
        let (mut bus, server) = api.with_server(&["--job-timeout", "600"]).await;
        bus.new_job("earlier", &[], json!({ "_stamp": stamp })).await;
        bus.settle(&server).await;
        launch(&api, &server).await;
        assert_eq!(api.calls("cmd.run").last().unwrap()["gather_job_timeout"], timeout);
    }
}
