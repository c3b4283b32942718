//! A true end for every Salt minion: probes, and what the job cache fills in.

use rustix::process::Signal;

use crate::support::*;

async fn probe(bus: &mut Bus, probe: &str, about: &str, answers: &[(&str, Value)]) {
    let minions: Vec<_> = answers.iter().map(|(minion, _)| *minion).collect();
    bus.new_job(probe, &minions, json!({ "fun": "saltutil.find_job", "arg": [about], "tgt_type": "list" })).await;
    for (minion, answer) in answers {
        bus.ret(probe, minion, json!({ "fun": "saltutil.find_job", "fun_args": [about], "return": answer })).await;
    }
}

fn running() -> Value {
    json!({ "pid": 7, "fun": "state.apply" })
}

#[tokio::test]
async fn a_minion_that_restarts_mid_job_is_lost_unless_its_return_comes() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("J", &["gone", "back", "quiet"], json!({})).await;
    probe(&mut bus, "P1", "J", &[("gone", running()), ("back", running()), ("quiet", running())]).await;
    bus.settle(&server).await;
    for minion in ["gone", "back", "quiet"] {
        bus.fire(&format!("salt/minion/{minion}/start"), json!({ "id": minion })).await;
    }
    probe(&mut bus, "P2", "J", &[("gone", json!({})), ("back", json!({}))]).await;
    bus.ret("J", "back", json!({})).await;
    assert_has(
        &server.job_when("J", |job| job["counts"]["timed-out"] == 1).await["minions"],
        json!([
            { "minion": "back", "status": "succeeded", "late": null },
            { "minion": "gone", "cause": "lost", "reason": "restarted during the job, and sent no return; outcome unknown" },
            { "minion": "quiet", "status": "running" },
        ]),
    );
}

#[tokio::test]
async fn what_was_missed_is_recovered_and_marked_so() {
    let now = jiff::Timestamp::now().strftime("%Y, %b %d %H:%M:%S.%6f").to_string();
    let api = SaltApi::start(move |call| {
        let entry = |jid, time: &str| json!({ "JID": jid, "Function": "test.ping", "User": "ann", "StartTime": time });
        Script::Return(match (text(&call["fun"]), call["kwarg"]["jid"].as_str()) {
            ("config.get", _) => json!("/nonexistent"),
            ("jobs.list_jobs_filter", _) => {
                json!([entry("old", "2020, Jan 01 00:00:00.000000"), entry("J", &now), entry("missed", &now)])
            }
            (_, Some("unreadable")) => return Script::Status(500),
            (_, jid) => with(
                entry(jid.unwrap(), &now),
                json!({ "Minions": ["a"], "Result": { "a": { "return": "cached", "retcode": 0 } } }),
            ),
        })
    });
    let api = api.await;
    let (mut bus, mut server) = api.with_server(&["--probe-after", "600"]).await;
    bus.new_job("unreadable", &["a"], json!({})).await;
    bus.new_job("J", &["a"], json!({})).await;
    bus.settle(&server).await;
    server.stop(Signal::KILL).await;
    server.resume().await;
    bus.accept().await;

    let job = server.job_when("J", |job| job["gaps"][0]["recovered"] == true).await;
    assert_has(&job, json!({ "status": "succeeded", "recovered": null, "minions": [{ "recovered": true }] }));
    let history = json!([{ "type": "published", "user": "ann", "recovered": true }, { "return": "cached", "recovered": true }, {}]);
    assert_has(&json!(server.history("missed").await), history);
    assert_eq!(server.get("/api/v1/jobs/old").await.status, 404);

    // A finished minion never goes back to running.
    bus.fire("salt/job/J/start/a", json!({})).await;
    bus.settle(&server).await;
    assert_eq!(server.job("J").await["minions"], job["minions"]);
}

#[tokio::test]
async fn a_refused_run_links_to_the_other_which_gains_proof_of_life() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let refusal =
        "The function \"state.apply\" is running as PID 7 and was started at 2026, Jan 01 10:00:00.000001 with jid J1";
    bus.new_job("J1", &["a"], json!({})).await;
    bus.new_job("J2", &["a"], json!({})).await;
    bus.ret("J2", "a", json!({ "fun": "state.apply", "return": [refusal], "retcode": 1, "success": false })).await;
    let blocked = json!({ "status": "blocked", "blocked_by": "J1", "reason": "did not run: busy with job J1" });
    assert_has(&server.finished("J2").await["minions"][0], blocked);
    assert_eq!(server.job("J1").await["minions"][0]["status"], "running");
    assert_says(server.page("/jobs/J2").await.text, "href=\"/jobs/J1\"");
}

#[tokio::test]
async fn an_empty_look_up_in_the_job_cache_changes_nothing() {
    let api =
        SaltApi::start(|call| Script::Return(if call["fun"] == "jobs.list_job" { json!({}) } else { json!([]) })).await;
    let (mut bus, mut server) = api.with_server(&["--probe-after", "600"]).await;
    bus.new_job("J", &["done", "open"], json!({})).await;
    bus.ret("J", "done", json!({ "return": "kept" })).await;
    bus.settle(&server).await;
    server.crash_and_resume().await;
    bus.accept().await;
    let job = server.job_when("J?returns=true", |job| job["gaps"][0]["recovered"] == true).await;
    assert_eq!(api.calls("jobs.list_job")[0]["kwarg"]["jid"], "J");
    assert_has(
        &job,
        json!({ "status": "running", "minions": [{ "return": "kept", "recovered": null }, { "status": "pending" }] }),
    );
}

#[tokio::test]
async fn probes_are_evidence_and_never_jobs() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("J", &["a"], json!({})).await;
    probe(&mut bus, "P", "J", &[("a", running())]).await;
    let first = server.job_when("J", |job| job["counts"]["running"] == 1).await["minions"][0].clone();
    assert_eq!(first["evidence"], "probe");
    for n in 0..500 {
        probe(&mut bus, &format!("P{n}"), "J", &[("a", running())]).await;
    }
    bus.settle(&server).await;
    assert_has(&json!(server.jobs("").await), json!([{ "fun": "settle" }, { "jid": "J" }]));
    assert!(text(&server.minion("J", "a").await["heard_at"]) > text(&first["heard_at"]));
}

#[tokio::test]
async fn viewers_cause_no_probes() {
    let api = SaltApi::start(|_| Script::Return(json!({}))).await;
    let (mut bus, server) = api.with_server(&["--probe-after", "600"]).await;
    bus.new_job("J", &["a"], json!({})).await;
    probe(&mut bus, "P", "J", &[("a", running())]).await;
    server.job_when("J", |job| job["counts"]["running"] == 1).await;
    let mut viewers = Vec::new();
    for _ in 0..50 {
        assert_eq!(server.page("/jobs/J").await.status, 200);
        viewers.push(server.ws("jid=J").await);
    }
    bus.settle(&server).await;
    assert!(api.calls("saltutil.find_job").is_empty());
}

#[tokio::test]
async fn each_round_is_one_probe_of_the_silent_minions_and_never_of_a_probe() {
    let api = SaltApi::start(|_| Script::Return(json!({}))).await;
    let (mut bus, _server) = api.with_server(&["--probe-after", "0.5"]).await;
    let job = [
        frame("salt/job/J/new", &packed(&json!({ "fun": "test.sleep", "minions": ["a", "b", "done"] }))),
        frame("salt/job/J/ret/done", &packed(&json!({ "return": true }))),
        frame("salt/job/P/new", &packed(&json!({ "fun": "saltutil.find_job", "arg": ["other"], "minions": ["a"] }))),
        frame("salt/run/R/new", &packed(&json!({ "fun": "runner.test.sleep" }))),
    ];
    bus.write(&job.concat()).await;
    for round in 0..3 {
        let expected = json!({ "client": "local_async", "tgt": ["a", "b"], "tgt_type": "list", "arg": ["J"] });
        assert_has(&api.call("saltutil.find_job", round).await, expected);
    }
}

#[tokio::test]
async fn a_trimmed_return_counts_and_the_verdict_rests_on_what_is_left() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let inside = json!({ "file_|-f_|-f_|-managed": { "result": false, "comment": "no space", "changes": { "diff": "VALUE_TRIMMED" } } });
    bus.new_job("J", &["inside", "whole"], json!({})).await;
    bus.ret("J", "inside", json!({ "fun": "state.apply", "return": inside })).await;
    bus.ret("J", "whole", json!({ "fun": "state.apply", "return": "VALUE_TRIMMED" })).await;
    let minions = json!([{ "status": "failed", "reason": "f: no space", "truncated": true }, { "status": "succeeded", "truncated": true }]);
    assert_has(&server.finished("J").await["minions"], minions);
    assert_says(server.page("/jobs/J/minions/whole").await.text, "Salt cut the output");
}
