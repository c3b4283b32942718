//! Launches that fail in ways that leave open whether the job ran. `real::launching` has the rest.

use crate::support::*;

fn order() -> Value {
    json!({ "tgt": "a", "fun": "cmd.run", "arg": ["reboot"] })
}

async fn launch(server: &Server) -> Answer {
    Answer::to(server.launching("abc", &order()).header("idempotency-key", "k")).await
}

/// Answers look-ups with `cached`, and publishes.
fn cache_says(cached: Value) -> impl FnMut(&Value) -> Script {
    move |call| match text(&call["fun"]) {
        "jobs.list_job" => Script::Return(cached.clone()),
        "jobs.list_jobs_filter" | "config.get" => Script::Return(json!([])),
        _ => Script::Return(json!({ "jid": call["jid"], "minions": ["a"] })),
    }
}

#[tokio::test]
async fn after_an_unclear_failure_a_job_that_salt_has_is_not_sent_again() {
    let api = SaltApi::start(|_| Script::Status(500)).await;
    let (_bus, server) = api.with_server(&[]).await;
    let unclear = launch(&server).await;
    unclear.assert_problem(502, "may or may not have been published");

    // Neither a failed look-up nor an empty one says that it did not run.
    launch(&server).await.assert_problem(502, "may or may not");
    api.rescript(cache_says(json!({})));
    launch(&server).await.assert_problem(502, "cannot say whether the job ran");

    api.rescript(cache_says(
        json!({ "Function": "cmd.run", "Minions": ["a"], "Result": { "a": { "return": "", "retcode": 0 } } }),
    ));
    assert_has(
        &launch(&server).await.expect(202),
        json!({ "jid": unclear.json()["jid"], "status": "succeeded", "recovered": true }),
    );
    assert_eq!(api.calls("cmd.run").len(), 1);
}

#[tokio::test]
async fn a_job_that_salt_never_got_is_sent_again_under_its_jid_even_after_a_crash() {
    let api = SaltApi::start(|_| Script::Hang).await;
    let (mut bus, mut server) = api.with_server(&[]).await;
    let cut_off = tokio::spawn(server.launching("abc", &order()).header("idempotency-key", "k").send());
    let first = api.call("cmd.run", 0).await;
    server.crash_and_resume().await;
    assert!(cut_off.await.unwrap().is_err());
    bus.accept().await;

    api.rescript(cache_says(json!({ "Error": "Cannot contact returner or no job with this jid", "Result": {} })));
    // Nothing comes on the bus either, so salt-api's answer has to stand in for the announcement.
    let job = launch(&server).await.expect(202);
    assert_has(
        &job,
        json!({ "jid": first["jid"], "fun": "cmd.run", "minions": [{ "minion": "a", "status": "pending" }] }),
    );
    assert_eq!(api.calls("cmd.run"), [first.clone(), first]);
    assert_eq!(api.calls("jobs.list_job")[0]["kwarg"]["jid"], job["jid"]);
}

#[tokio::test]
async fn a_publish_that_the_bus_shows_has_succeeded_whatever_salt_api_says() {
    let api = SaltApi::start(|_| Script::Hang).await;
    let (mut bus, server) = api.with_server(&[]).await;
    let (answer, ()) = tokio::join!(launch(&server), async {
        bus.new_job(text(&api.call("cmd.run", 0).await["jid"]), &["a"], json!({})).await;
    });
    assert_eq!(answer.status, 202, "{}", answer.text);
}

#[tokio::test]
async fn a_local_call_that_salt_api_fails_says_which_job_to_look_for() {
    let api = SaltApi::start(|_| Script::Status(500)).await;
    let (_bus, server) = api.with_server(&[]).await;
    let call = server.request(reqwest::Method::POST, "/salt").header("x-auth-token", "abc");
    let answer = Answer::to(call.json(&[with(order(), json!({ "client": "local" }))])).await;
    answer.assert_problem(502, text(&api.calls("cmd.run")[0]["jid"]));
}

#[tokio::test]
async fn a_bad_launch_names_its_field_and_reaches_no_further() {
    let api = SaltApi::start(|_| Script::Hang).await;
    let (_bus, server) = api.with_server(&[]).await;
    for (change, detail) in [
        (json!({ "tgt": null }), "`tgt` is missing"),
        (json!({ "tgt": " " }), "`tgt` must not be empty"),
        (json!({ "tgt_type": "regex" }), "`tgt_type` must be one of glob"),
        (json!({ "kwarg": [] }), "`kwarg` must be an object"),
        (json!({ "wait": "soon" }), "`wait` must be a number"),
        (json!({ "fun": ["a.b", "c.d"] }), "one list of arguments for each function"),
        (json!({ "client": "runner" }), "`client` is unknown"),
        (json!({ "source_name": "west" }), "names no master"),
    ] {
        Answer::to(server.launching("abc", &with(order(), change))).await.assert_problem(400, detail);
    }
    assert!(api.calls("cmd.run").is_empty());
}

#[tokio::test]
async fn a_launch_with_an_empty_token_or_key_names_the_header_and_reaches_no_further() {
    let api = SaltApi::start(|_| Script::Hang).await;
    let (_bus, server) = api.with_server(&[]).await;
    Answer::to(server.launching("", &order())).await.assert_problem(401, "X-Auth-Token");
    Answer::to(server.launching("abc", &order()).header("idempotency-key", ""))
        .await
        .assert_problem(400, "Idempotency-Key");
    assert!(api.calls("cmd.run").is_empty());
}

#[tokio::test]
async fn a_launch_on_a_server_without_salt_api_is_501() {
    Answer::to(Server::start(&[]).await.launching("abc", &order())).await.assert_problem(501, "--salt-api");
}

#[tokio::test]
async fn run_reads_its_job_as_whoever_launched_it_whatever_other_token_it_has() {
    let api = SaltApi::start(cache_says(json!({}))).await;
    let (_bus, mut server) = api.with_sign_in(&[]).await;
    server.token = Some(server.new_token("ci", "run", &[]).await);
    let (code, _, stderr) = server.run(&["run", "--wait", "0", "a", "cmd.run", "reboot"]).await;
    assert_eq!((code, api.calls("cmd.run").len()), (5, 1), "{stderr}");
}
