//! Faults from the field, fired at the Salt source through its socket.

use crate::support::*;

#[tokio::test]
async fn a_silent_minion_times_out_once_even_across_a_restart() {
    for restart in [false, true] {
        let (mut bus, mut server) = Bus::with_server(&["--job-timeout", "3"]).await;
        bus.new_job("J", &["a", "b"], json!({})).await;
        bus.ret("J", "a", json!({})).await;
        server.job_when("J", |job| job["counts"]["succeeded"] == 1).await;
        if restart {
            server.crash_and_resume().await;
            bus.accept().await;
        }
        let (job, (code, ..)) = tokio::join!(server.job("J?wait=60"), server.run(&["watch", "J"]));
        assert_has(&job, json!({ "status": "timed-out", "counts": { "total": 2, "succeeded": 1, "timed-out": 1 } }));
        assert_has(&job["minions"][1], json!({ "minion": "b", "cause": "silent", "reason": "no answer in 3 s" }));
        assert_eq!(code, 3);
        assert_eq!(briefs(&server.history("J").await), ["published", "minion-returned a", "timed-out b", "finished"]);
    }
}

#[tokio::test]
async fn a_late_answer_revises_the_verdict_and_the_timeout_stays_in_the_history() {
    let (mut bus, server) = Bus::with_server(&["--job-timeout", "0.2"]).await;
    bus.new_job("J", &["a"], json!({})).await;
    server.finished("J").await;
    bus.ret("J", "a", json!({})).await;
    server.job_when("J", |job| job["status"] == "succeeded").await;
    assert_has(&server.minion("J", "a").await, json!({ "late": true, "return": true }));
    assert_has(
        &json!(server.history("J").await),
        json!([
            { "type": "published" },
            { "type": "timed-out" },
            { "type": "finished", "status": "timed-out" },
            { "type": "minion-returned", "late": true, "return": true },
            { "type": "finished", "status": "succeeded", "revised": true },
        ]),
    );
}

#[tokio::test]
async fn nothing_matched_is_never_success() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("J", &[], json!({})).await;
    assert_eq!(server.finished("J").await["status"], "no-targets");
    let (code, stdout, _) = server.run(&["watch", "J"]).await;
    assert_eq!((code, stdout.lines().last()), (4, Some("no-targets: no targets known")));
}

#[tokio::test]
async fn waiting_for_a_job_that_never_comes_ends_in_no_such_job() {
    let (_bus, server) = Bus::with_server(&[]).await;
    server.get("/api/v1/jobs/never?wait=60").await.assert_problem(404, "no job `never`");
    let (code, _, stderr) = server.run(&["watch", "never"]).await;
    assert_eq!(code, 4);
    assert_says(stderr, "no job `never`");
}

#[tokio::test]
async fn a_minion_that_salt_expected_may_not_have_matched_and_an_unexpected_one_counts() {
    let (mut bus, server) = Bus::with_server(&["--job-timeout", "1"]).await;
    bus.new_job("J", &["a", "b", "c"], json!({ "tgt": "G@role:web and a*", "tgt_type": "compound" })).await;
    bus.ret("J", "a", json!({})).await;
    bus.ret("J", "d", json!({})).await;
    let unmatched = json!({ "status": "timed-out", "reason": "no answer, may not have matched the target" });
    assert_has(
        &server.job_when("J", |job| job["counts"]["succeeded"] == 2 && job["status"] != "running").await,
        json!({
            "counts": { "total": 4, "succeeded": 2, "timed-out": 2 },
            "minions": [{ "unexpected": null }, unmatched, unmatched, { "minion": "d", "status": "succeeded", "unexpected": true }],
        }),
    );
}

#[tokio::test]
async fn the_body_outweighs_the_success_flag() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let state = |result| json!({ "pkg_|-vim_|-vim_|-installed": { "result": result, "comment": "no mirror", "changes": { "vim": 9 } } });
    let errors = json!(["No matching sls found"]);
    for (jid, data, expected) in [
        ("state", json!({ "return": state(json!(false)) }), json!({ "status": "failed", "reason": "vim: no mirror" })),
        ("list", json!({ "return": errors, "retcode": 1 }), json!({ "status": "failed", "reason": errors[0] })),
        ("no-code", json!({ "return": errors, "retcode": null }), json!({ "status": "failed", "reason": errors[0] })),
        ("text", json!({ "fun": "cmd.run", "return": "0 errors" }), json!({ "status": "succeeded" })),
        (
            "dry",
            json!({ "return": state(Value::Null) }),
            json!({ "status": "succeeded", "changed": false, "steps": [{ "status": "would-change" }] }),
        ),
    ] {
        bus.new_job(jid, &["a"], json!({})).await;
        bus.ret(jid, "a", with(json!({ "fun": "state.apply" }), data)).await;
        assert_eq!(server.finished(jid).await["status"], expected["status"]);
        assert_has(&server.minion(jid, "a").await, expected);
    }
}

#[tokio::test]
async fn jobs_that_nobody_published_are_each_their_own() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    for (jid, minion, time) in
        [("req", "a", "00:00"), ("req", "b", "00:00"), ("req", "a", "01:00"), ("nocache", "a", "01:00")]
    {
        bus.ret(jid, minion, json!({ "_stamp": format!("2026-01-01T10:{time}.000001") })).await;
    }
    bus.ret("20260101100200000000", "a", json!({ "user": "root" })).await;
    server.finished("20260101100200000000").await;
    let job = |origin| json!({ "origin": origin, "fun": "test.ping", "status": "succeeded", "counts": { "total": 1 } });
    let own = job("minion-initiated");
    assert_has(&json!(server.jobs("").await), json!([job("publish-not-seen"), own, own, own, own]));
}

#[tokio::test]
async fn a_huge_result_is_kept_whole_and_travels_as_a_link() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let diff = Value::from_iter(
        (0..120).map(|n| (format!("file-{n}"), json!({ "diff": format!("+line {n:03}\n").repeat(10_000) }))),
    );
    let huge = json!({ "file_|-tree_|-/srv_|-recurse": { "result": true, "comment": "updated", "changes": diff } });
    bus.new_job("J", &["a", "b", "c"], json!({})).await;
    bus.ret("J", "a", json!({ "fun": "state.apply", "return": huge })).await;
    bus.ret("J", "b", json!({})).await;
    bus.ret("J", "c", json!({ "return": { "small": "kept", "large": "x".repeat(33 << 20) } })).await;
    assert_eq!(server.finished("J").await["counts"]["succeeded"], 3);

    let events = server.history("J").await;
    assert_has(
        &events[1],
        json!({ "minion": "a", "changed": true, "return": null, "return_omitted": true, "truncated": null }),
    );
    assert_has(&events[2], json!({ "minion": "b", "return": true }));
    assert!(server.get(text(&events[1]["href"])).await.json()["return"] == huge);
    assert_has(&server.minion("J", "c").await, json!({ "truncated": true, "return": { "small": "kept" } }));
    assert_says(server.page("/jobs/J/minions/c").await.text, "jobtide cut text after 1 MiB");
    for (path, most) in [("/jobs/J", 150_000), ("/jobs/J/minions/a", 1_000_000)] {
        let page = server.page(path).await;
        assert!(page.status == 200 && page.text.len() < most, "{path} has {} bytes", page.text.len());
    }
}

#[tokio::test]
async fn a_push_cannot_touch_a_salt_job() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("J", &["a"], json!({})).await;
    bus.settle(&server).await;
    server.post_reports(returned("J", "a", 0).to_string()).await.assert_problem(409, "belongs to the source `salt`");
}

#[tokio::test]
async fn progress_that_overtakes_its_announcement_is_not_lost() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let progress =
        frame("salt/job/J/prog/a/0", &packed(&json!({ "data": { "ret": { "__id__": "first" }, "len": 2 } })));
    let announcement = frame("salt/job/J/new", &packed(&json!({ "fun": "state.apply", "minions": ["a"] })));
    bus.write(&[progress, announcement].concat()).await;
    bus.settle(&server).await;
    assert_has(&server.minion("J", "a").await, json!({ "status": "running", "step": "first", "done": 1 }));
}

#[tokio::test]
async fn a_result_that_salt_overwrote_is_said_to_be_missing() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let call = json!({ "fun": ["cmd.run", "cmd.run"], "fun_args": [["exit 3"], ["echo fine"]] });
    bus.new_job("J", &["by-name", "in-order"], json!({})).await;
    bus.ret(
        "J",
        "by-name",
        with(call.clone(), json!({ "return": { "cmd.run": "fine" }, "retcode": { "cmd.run": 0 } })),
    )
    .await;
    bus.ret("J", "in-order", with(call, json!({ "return": ["", "fine"], "retcode": [3, 0] }))).await;
    let minions = server.finished("J").await["minions"].take();
    assert_has(&minions, json!([{ "truncated": true }, { "status": "failed", "truncated": null }]));
    assert_says(text(&minions[0]["truncated_reason"]), "A result was overwritten");
    assert_says(server.run(&["watch", "J"]).await.1, "(truncated)");
}

#[tokio::test]
async fn a_minion_that_dies_half_way_is_not_said_to_have_never_answered() {
    let (mut bus, server) = Bus::with_server(&["--job-timeout", "2"]).await;
    bus.new_job("J", &["a"], json!({})).await;
    bus.fire("salt/job/J/prog/a/0", json!({ "data": { "ret": { "__id__": "first" }, "len": 8 } })).await;
    server.job_when("J", |job| job["status"] == "timed-out" && job["minions"][0]["done"] == 1).await;
    for told in
        [server.run(&["watch", "J"]).await.1, server.run(&["show", "J"]).await.1, server.page("/jobs/J").await.text]
    {
        assert!(told.contains("went silent after 1 of 8") && !told.contains("never answered"), "{told}");
    }
}

#[tokio::test]
async fn nothing_links_to_a_job_that_is_not_recorded() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let refusal =
        "The function \"state.apply\" is running as PID 7 and was started at 2026, Jan 01 10:00:00.000001 with jid own";
    bus.new_job("J", &["a"], json!({})).await;
    bus.ret("J", "a", json!({ "fun": "state.apply", "return": [refusal], "retcode": 1 })).await;
    let blocked = json!({ "status": "blocked", "blocked_by": null, "reason": "did not run: busy with job own" });
    assert_has(&server.finished("J").await["minions"][0], blocked.clone());
    assert_has(&server.history("J").await[1], blocked.clone());
    assert_has(&server.get("/api/v1/jobs/J/groups").await.json()["groups"][0], blocked);
    server.push([with(published("child", &[]), json!({ "parent": "own" }))]).await;
    for path in ["/jobs/J", "/jobs/J/minions/a", "/minions/a", "/jobs/child", "/"] {
        assert!(!server.page(path).await.text.contains("/jobs/own"), "{path}");
    }
}
