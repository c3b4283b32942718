//! Running a job again, and killing one. `real::deploys` does both on real Salt and in a browser.

use reqwest::Method;

use crate::support::*;

/// A job on which `a` and `b` have failed.
async fn failed(bus: &mut Bus, server: &Server, jid: &str, call: Value) {
    bus.new_job(jid, &["a", "b"], with(json!({ "fun": "cmd.run", "arg": ["deploy"] }), call)).await;
    fail(bus, server, jid).await;
}

async fn fail(bus: &mut Bus, server: &Server, jid: &str) {
    for minion in ["a", "b"] {
        bus.ret(jid, minion, json!({ "retcode": 1 })).await;
    }
    server.job_when(jid, |job| job["counts"]["failed"] == 2).await;
}

async fn act(api: &SaltApi, server: &Server, path: &str, body: Value) -> Answer {
    let request = server.request(Method::POST, &format!("/api/v1/jobs/{path}"));
    Answer::to(request.header("x-auth-token", api.new_token("ann")).json(&body)).await
}

#[tokio::test]
async fn whoever_asks_and_however_often_there_is_one_rerun_and_the_jobs_name_each_other() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, mut server) = api.with_server(&[]).await;
    failed(&mut bus, &server, "j", json!({})).await;
    let at_once = futures_util::future::join_all((0..4).map(|_| act(&api, &server, "j/rerun", json!({})))).await;
    let at_once: Vec<_> = at_once.iter().map(|answer| answer.expect(202)).collect();
    assert_eq!(at_once.iter().filter(|job| job["replayed"] != true).count(), 1);
    server.crash_and_resume().await;

    let later = act(&api, &server, "j/rerun", json!({})).await.expect(202);
    assert_has(&later, json!({ "jid": at_once[0]["jid"], "rerun_of": "j", "replayed": true }));
    assert_has(&server.job("j").await["reruns"], json!([{ "jid": later["jid"] }]));
    assert_has(&json!(api.calls("cmd.run")), json!([{ "tgt": ["a", "b"], "arg": ["deploy"] }]));
}

#[tokio::test]
async fn a_further_run_must_name_the_rerun_that_it_follows_and_is_also_once() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    failed(&mut bus, &server, "j", json!({})).await;
    let rerun = async |flags: &[&str]| server.run(&[&["rerun", "j", "--failed", "--async"], flags].concat()).await;
    let (_, first, stderr) = rerun(&[]).await;
    assert_says(stderr, r#"running again on a, b: cmd.run "deploy""#);
    let (_, same, stderr) = rerun(&[]).await;
    assert_eq!(same, first);
    assert_says(stderr, &format!("add --after {first}"));
    assert_says(rerun(&["--after", "j"]).await.2, "`after` is not a re-run of this job");

    assert_says(rerun(&["--after", first.trim()]).await.2, "its latest re-run is still running");
    fail(&mut bus, &server, first.trim()).await;
    let (_, second, stderr) = rerun(&["--after", first.trim()]).await;
    assert_says(stderr, "even those that succeeded in the re-run");
    assert!(second != first && rerun(&["--after", first.trim()]).await.1 == second);
    assert_eq!(api.calls("cmd.run").len(), 2);
}

#[tokio::test]
async fn nothing_is_run_again_on_a_minion_that_was_not_shown() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    failed(&mut bus, &server, "j", json!({})).await;
    let shown = server.get("/api/v1/jobs/j/rerun").await.expect(200);
    bus.ret("j", "late", json!({ "retcode": 1 })).await;
    bus.settle(&server).await;
    act(&api, &server, "j/rerun", json!({ "digest": shown["digest"] })).await.assert_problem(409, "have changed");
    assert!(api.calls("cmd.run").is_empty());
}

#[tokio::test]
async fn a_run_that_a_minion_started_is_repeated_only_if_its_arguments_have_one_meaning() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    for (jid, arguments, status) in [
        ("keywords", json!(["drift", { "saltenv": "base" }]), 409),
        ("text-or-keyword", json!(["drift", "test=True"]), 409),
        ("text-or-flag", json!(["drift", "True"]), 409),
        ("text-or-number", json!(["drift", "010"]), 409),
        ("plain", json!(["web.nginx,drift"]), 202),
    ] {
        bus.ret(
            jid,
            "a",
            json!({ "fun": "state.sls", "fun_args": arguments, "retcode": 2, "schedule": "s", "tgt": "a" }),
        )
        .await;
        server.finished(jid).await;
        assert_eq!(act(&api, &server, &format!("{jid}/rerun"), json!({})).await.status, status, "{jid}");
    }
    assert_eq!(api.calls("state.sls").len(), 1);
}

#[tokio::test]
async fn a_job_that_ran_in_waves_of_unknown_size_is_not_run_again_all_at_once() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    for minion in ["a", "b"] {
        bus.new_job("j", &[minion], json!({ "fun": "cmd.run", "tgt": [minion], "tgt_type": "list" })).await;
    }
    fail(&mut bus, &server, "j").await;
    act(&api, &server, "j/rerun", json!({})).await.assert_problem(409, "may have run as a batch");
    assert_says(server.page("/jobs/j").await.text, "It cannot be run again from here: it may have run as a batch");
}

#[tokio::test]
async fn a_recovered_job_is_repeated_only_if_its_arguments_have_one_meaning() {
    let keywords = json!({ "saltenv": "base" });
    for (last, status) in [(keywords.clone(), 409), (with(keywords, json!({ "__kwarg__": true })), 200)] {
        let cached = json!({ "Function": "state.sls", "Arguments": ["drift", last], "Minions": ["a"], "Result": { "a": { "return": "", "retcode": 2 } } });
        let api = SaltApi::start(move |call| match text(&call["fun"]) {
            "jobs.list_job" => Script::Return(cached.clone()),
            _ => Script::Status(500),
        });
        let (_bus, server) = api.await.with_server(&[]).await;
        let order = json!({ "tgt": "a", "fun": "state.sls" });
        let launch = async || Answer::to(server.launching("abc", &order).header("idempotency-key", "k")).await;
        launch().await.expect(502);
        let job = launch().await.expect(202);
        assert_has(&job, json!({ "recovered": true, "status": "failed" }));
        server.get(&format!("/api/v1/jobs/{}/rerun", text(&job["jid"]))).await.expect(status);
    }
}

#[tokio::test]
async fn a_colleague_who_only_finds_a_rerun_in_the_job_cache_has_not_launched_it() {
    let cached = json!({ "Function": "cmd.run", "Minions": ["a"], "Result": {} });
    let api = SaltApi::start(move |call| match text(&call["fun"]) {
        "jobs.list_job" => Script::Return(cached.clone()),
        _ => Script::Status(500),
    });
    let (mut bus, mut server) = api.await.with_server(&[]).await;
    failed(&mut bus, &server, "j", json!({})).await;
    for (user, code) in [("ann", 2), ("bob", 0)] {
        server.env = vec![("SALTAPI_USER", user.into()), ("SALTAPI_PASS", "p".into())];
        assert_eq!(server.run(&["rerun", "j", "--failed", "--async"]).await.0, code);
    }
    assert_has(&server.job("j").await["reruns"], json!([{ "by": "ann" }]));
}

#[tokio::test]
async fn with_a_salt_login_and_a_token_someone_elses_job_is_read_by_the_token() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, mut server) = api.with_sign_in(&[]).await;
    server.token = Some(server.new_token("ops", "read,run", &[]).await);
    failed(&mut bus, &server, "j", json!({})).await;
    let (code, rerun, stderr) = server.run(&["rerun", "j", "--failed", "--async"]).await;
    assert_eq!(code, 0, "{stderr}");
    let stdout = server.run(&["kill", rerun.trim(), "--wait", "0"]).await.1;
    assert_eq!(stdout, "can kill it on a\nkill sent to a\nnot confirmed by a\n");
    assert_has(&server.job(rerun.trim()).await, json!({ "launched_by": "ops", "kill": { "by": "lab" } }));
}

#[tokio::test]
async fn a_refused_kill_gives_no_verdict_to_someone_who_may_not_read_the_job() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_sign_in(&[]).await;
    failed(&mut bus, &server, "j", json!({})).await;
    let kill = server.anonymous(Method::POST, "/api/v1/jobs/j/kill").header("x-auth-token", api.new_token("ann"));
    assert_eq!(Answer::to(kill).await.expect(409)["detail"], "no minion still runs this job, or Salt cannot stop it");
}

#[tokio::test]
async fn the_confirmation_shows_the_whole_call() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    let long = format!("{}<end>", "x".repeat(5000));
    failed(&mut bus, &server, "j", json!({ "arg": [long, { "__kwarg__": true, "cwd": "/srv" }] })).await;
    let page = server.page("/jobs/j/do/run-again").await.text;
    assert_says(&page, &format!("{}&#60;end&#62;&#34;\ncwd=&#34;/srv&#34;", "x".repeat(5000)));
}

#[tokio::test]
async fn someone_who_reruns_as_another_account_is_told_which_job_that_launched() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_sign_in(&[]).await;
    let login = Answer::to(server.anonymous(Method::POST, "/salt/login").json(&json!({ "username": "ann" }))).await;
    let as_ann = |method, path: &str| {
        let token = text(&login.json()["return"][0]["token"]).to_owned();
        server.anonymous(method, path).header("x-auth-token", token).header("accept", "text/html")
    };
    let order = json!({ "tgt": "a", "fun": "cmd.run" });
    let job = Answer::to(as_ann(Method::POST, "/api/v1/jobs").json(&order)).await.expect(202);
    let jid = text(&job["jid"]);
    fail(&mut bus, &server, jid).await;

    let digest = server.get(&format!("/api/v1/jobs/{jid}/rerun")).await.expect(200)["digest"].take();
    let form = [("user", "bob"), ("password", "p"), ("eauth", "auto"), ("digest", text(&digest))];
    let page = Answer::to(as_ann(Method::POST, &format!("/jobs/{jid}/do/run-again")).form(&form)).await;
    assert_eq!(page.status, 200);
    assert_says(page.text, &format!("Launched as bob, job {}", text(&api.calls("cmd.run")[1]["jid"])));
}

#[tokio::test]
async fn a_page_says_why_a_token_cannot_kill() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_sign_in(&[]).await;
    bus.new_job("j", &["a"], json!({})).await;
    bus.settle(&server).await;
    let page = server.page("/jobs/j").await.text;
    assert!(page.contains("lacks the scope <code>run</code>") && !page.contains("do/kill"), "{page}");
}

#[tokio::test]
async fn a_job_shows_who_sent_a_kill_and_who_has_not_confirmed() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    bus.new_job("j", &["a", "b"], json!({})).await;
    bus.settle(&server).await;
    let (code, stdout, _) = server.run(&["kill", "j", "--wait", "0"]).await;
    assert_eq!((code, stdout.lines().last()), (5, Some("not confirmed by a, b")));

    bus.ret("k", "a", json!({ "fun": "saltutil.kill_job", "return": "Signal 9 sent to job j at pid 7" })).await;
    bus.settle(&server).await;
    assert_has(&server.job("j").await["kill"], json!({ "by": "lab", "unconfirmed": ["b"] }));
    assert_says(server.page("/jobs/j").await.text, "not confirmed by b");
}

#[tokio::test]
async fn a_kill_warns_beforehand_of_a_run_that_may_be_queued() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    bus.new_job("j", &["a"], json!({ "fun": "state.apply", "arg": ["queue=True"] })).await;
    bus.settle(&server).await;
    assert_says(server.run(&["kill", "j", "--dry-run"]).await.2, "It may be queued on a");
    assert_says(server.page("/jobs/j/do/kill").await.text, "It may be queued on a");
    assert!(api.calls("saltutil.kill_job").is_empty());
}

#[tokio::test]
async fn a_kill_of_a_finished_job_names_its_status_and_sends_nothing() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, server) = api.with_server(&[]).await;
    failed(&mut bus, &server, "j", json!({})).await;
    act(&api, &server, "j/kill", json!({})).await.assert_problem(409, "it has finished as failed");
    assert_says(server.page("/jobs/j/do/kill").await.text, r#"href="/jobs/j""#);
    assert_eq!(server.run(&["kill", "nonesuch"]).await.0, 4);
    assert!(api.calls("saltutil.kill_job").is_empty());
}
