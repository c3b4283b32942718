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
        (json!({ "clients": "runner" }), "`clients` is unknown"),
        (json!({ "client": "wheel" }), "`client` must be one of local, runner"),
        (json!({ "client": "runner" }), "`tgt` cannot be given for a runner"),
        (json!({ "client": "runner", "tgt": null, "batch": 1 }), "`batch` cannot be given for a runner"),
        (json!({ "client": "runner", "tgt": null, "fun": "jobs.master" }), "`fun` only looks at other jobs"),
        (json!({ "batch": 0 }), "`batch` must be a number of minions from 1 up"),
        (json!({ "batch": "0%" }), "`batch` must be a number of minions from 1 up"),
        (json!({ "batch": 1, "batch_wait": 0.5 }), "`batch_wait` must be a whole number of seconds"),
        (json!({ "batch_wait": 5 }), "`batch_wait` needs `batch`"),
        (json!({ "failhard": true }), "`failhard` needs `batch`"),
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

async fn log_in(server: &Server, user: &str) -> String {
    let login = server.anonymous(reqwest::Method::POST, "/salt/login").json(&json!({ "username": user }));
    text(&Answer::to(login).await.expect(200)["return"][0]["token"]).into()
}

#[tokio::test]
async fn a_key_belongs_to_the_account_and_a_replay_says_so() {
    let api = SaltApi::checking_tokens().await;
    let (_bus, server) = api.with_server(&[]).await;
    let launch_as = async |user, order: Value| {
        Answer::to(server.launching(&log_in(&server, user).await, &order).header("idempotency-key", "k")).await
    };
    let first = launch_as("ann", order()).await.expect(202);
    assert_eq!((&first["launched_by"], first.get("replayed")), (&json!("ann"), None));
    assert_has(&launch_as("ann", order()).await.expect(202), json!({ "jid": first["jid"], "replayed": true }));
    launch_as("ann", with(order(), json!({ "arg": ["halt"] }))).await.assert_problem(422, "another request");
    launch_as("ann", with(order(), json!({ "batch": 1 }))).await.assert_problem(422, "another request");
    launch_as("bob", order()).await.assert_problem(422, "another credential");
    assert_eq!(api.calls("cmd.run").len(), 1);
}

#[tokio::test]
async fn the_list_is_filtered_by_who_launched() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    for user in ["ann", "bob"] {
        Answer::to(server.launching(&log_in(&server, user).await, &order())).await.expect(202);
    }
    bus.settle(&server).await;
    assert_has(&json!(server.jobs("launched_by=a*").await), json!([{ "launched_by": "ann" }]));
    assert_eq!(server.jobs("launched_by=ann,bob").await.len(), 2);
}

#[tokio::test]
async fn while_the_master_is_down_nothing_is_sent_and_only_a_replay_is_answered() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    let run = ["run", "--async", "--detailed-exit-codes", "a", "cmd.run", "reboot", "--idempotency-key"];
    let (_, jid, _) = server.run(&[&run[..], &["before"]].concat()).await;
    bus.stop();
    server.source_is("down").await;

    let (code, _, stderr) = server.run(&[&run[..], &["during"]].concat()).await;
    assert_eq!(code, 2);
    assert_says(stderr, "nothing was launched: the master has been down since");
    let (code, same, stderr) = server.run(&[&run[..], &["before"]].concat()).await;
    assert_eq!((code, same), (0, jid));
    assert_says(stderr, "this is a replay, and nothing was run now");
    assert_eq!(api.calls("cmd.run").len(), 1);
}

#[tokio::test]
async fn run_tells_a_job_that_may_have_started_from_one_that_did_not() {
    let api = SaltApi::start(|_| Script::Status(500)).await;
    let (_bus, mut server) = api.with_server(&[]).await;
    let run = async |server: &Server, flags: &[&str]| server.run(&[&["run", "a", "cmd.run"], flags].concat()).await;
    assert_eq!(run(&server, &[]).await.0, 2);
    let (code, _, stderr) = run(&server, &["--detailed-exit-codes"]).await;
    assert_eq!(code, 6);
    assert_says(stderr, "may or may not have been published");
    run(&server, &["--idempotency-key", "k"]).await;
    assert_eq!(run(&server, &["other", "--idempotency-key", "k", "--detailed-exit-codes"]).await.0, 6);

    server.stop(rustix::process::Signal::TERM).await;
    let (code, _, stderr) = run(&server, &["--detailed-exit-codes", "--salt-token", "abc"]).await;
    assert_eq!(code, 2);
    assert_says(stderr, "nothing was launched");
}

#[tokio::test]
async fn a_runner_that_got_no_answer_is_never_sent_again() {
    let api = SaltApi::start(|_| Script::Status(500)).await;
    let (mut bus, server) = api.with_server(&[]).await;
    let runner = json!({ "client": "runner", "fun": "state.orchestrate", "arg": ["deploy"] });
    for _ in 0..2 {
        let answer = Answer::to(server.launching("abc", &runner).header("idempotency-key", "k")).await;
        answer.assert_problem(502, "The runner `state.orchestrate` may or may not have started");
        assert_eq!(answer.json()["may_have_run"], true);
        api.rescript(|_| Script::Return(json!({ "jid": "1" })));
    }
    bus.stop();
    server.source_is("down").await;
    let answer = Answer::to(server.launching("abc", &runner).header("idempotency-key", "k")).await;
    assert_has(&answer.expect(502), json!({ "may_have_run": true, "jid": null }));
    assert_eq!(api.calls("state.orchestrate").len(), 1);
}

#[tokio::test]
async fn a_launch_that_cannot_be_stored_says_that_the_job_may_have_run() {
    let api = SaltApi::start(|_| Script::Return(json!({ "jid": "R" }))).await;
    let (_bus, server) = api.with_server(&[]).await;
    // A runner's launch moves to Salt's jid once Salt has answered.
    server.execute(match server.postgres {
        Some(_) => "ALTER TABLE jobtide.launches ADD CHECK (jid <> 'R')",
        None => {
            "CREATE TRIGGER refuse BEFORE INSERT ON launches WHEN new.jid = 'R' BEGIN SELECT raise(ABORT, 'no'); END"
        }
    });
    let answer = Answer::to(server.launching("abc", &json!({ "client": "runner", "fun": "state.orchestrate" }))).await;
    assert_has(&answer.expect(503), json!({ "may_have_run": true }));
}

#[tokio::test]
async fn a_runner_that_is_announced_before_its_answer_still_gets_its_launcher() {
    let api = SaltApi::start(|_| Script::Return(json!({ "jid": "R" }))).await;
    let (mut bus, server) = api.with_sign_in(&[]).await;
    bus.fire("salt/run/R/new", json!({ "fun": "runner.state.orchestrate", "jid": "R", "user": "ann" })).await;
    server.job_when("R", |_| true).await;
    let runner = json!({ "client": "runner", "fun": "state.orchestrate" });
    let launch = server.anonymous(reqwest::Method::POST, "/api/v1/jobs").json(&runner);
    let job = Answer::to(launch.header("x-auth-token", log_in(&server, "ann").await)).await.expect(202);
    assert_has(&job, json!({ "jid": "R", "launched_by": "ann" }));
}

#[tokio::test]
async fn commands_that_read_log_in_to_salt_as_run_does() {
    let api = SaltApi::checking_tokens().await;
    let (_bus, mut server) = api.with_sign_in(&[]).await;
    // With no token at all, and with one that did not launch the job.
    for token in [None, Some(server.new_token("ci", "run", &[]).await)] {
        server.token = token;
        let (_, jid, _) = server.run(&["run", "--async", "a", "cmd.run"]).await;
        assert_says(server.run(&["show", jid.trim()]).await.1, "cmd.run");
        assert_eq!(server.run(&["watch", "--wait", "0", jid.trim()]).await.0, 5);
    }
    server.token = None;
    let (_, stdout, stderr) = server.run(&["jobs"]).await;
    assert_eq!(stdout.lines().count(), 3);
    assert_says(stderr, "only the jobs that it launched");
}

#[tokio::test]
async fn only_a_step_that_would_change_is_drift() {
    let server = Server::start(&[]).await;
    for (jid, status, code) in [("clean", "succeeded", 0), ("drifted", "would-change", 1)] {
        // Past the steps that a group's sample holds.
        let steps =
            (0..200).map(|n| json!({ "id": n, "status": if n < 199 { "succeeded" } else { status }, "changed": true }));
        let steps = json!({ "steps": steps.collect::<Vec<_>>() });
        server.push([published(jid, &["a", "b"]), returned(jid, "a", 0), with(returned(jid, "b", 0), steps)]).await;
        let (found, _, stderr) = server.run(&["watch", "--fail-on-drift", jid]).await;
        assert_eq!((found, stderr.contains("it would change b")), (code, code == 1));
        assert_eq!(server.run(&["watch", jid]).await.0, 0);
    }
}
