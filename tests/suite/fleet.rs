//! Minions' conditions and unmet steps, by API, page, stream and terminal.

use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

const FLAGS: &[&str] = &["--full-run-funs", "deploy"];

async fn brief(server: &Server, query: &str) -> Vec<String> {
    let fleet = server.get(&format!("/api/v1/minions?{query}")).await.expect(200);
    let brief = |one: &Value| format!("{} {}", text(&one["minion"]), text(&one["condition"]));
    fleet["minions"].as_array().unwrap().iter().map(brief).collect()
}

async fn forget(server: &Server, minion: &str) -> Answer {
    Answer::to(server.request(Method::POST, &format!("/api/v1/minions/{minion}/forget"))).await
}

/// One minion of each condition. `bad` has failed since the second run.
async fn mixed_fleet() -> Server {
    let server = Server::start(FLAGS).await;
    server.push(whole_job("1", &[("good", ""), ("bad", ""), ("edited", "")])).await;
    server.push(whole_job("2", &[("good", ""), ("bad", "migrate")])).await;
    server.push(whole_job("3", &[("bad", "migrate restart")])).await;
    let would_change = json!({ "steps": [{ "id": "motd", "name": "/etc/motd", "status": "would-change" }] });
    let dry_run = with(published("4", &["edited"]), json!({ "dry_run": true }));
    server.push([dry_run, with(returned("4", "edited", 0), would_change)]).await;
    server.push([with(published("5", &["down"]), json!({ "timeout": 0.05 }))]).await;
    server.finished("5").await;
    server.push([with(published("6", &["new"]), json!({ "fun": "test.ping" })), returned("6", "new", 1)]).await;
    server
}

#[tokio::test]
async fn each_condition_comes_from_the_latest_full_run() {
    let server = mixed_fleet().await;
    assert_eq!(brief(&server, "").await, ["bad failing", "down silent", "edited drifted", "good ok", "new unknown"]);
    let ended_at = async |jid| server.minion(jid, "bad").await["ended_at"].take();
    assert_has(
        &server.condition("bad").await,
        json!({
            "source": "push", "since": ended_at("2").await, "first_jid": "2", "reason": "migrate: failed",
            "last_run": { "jid": "3", "status": "failed", "ended_at": ended_at("3").await },
            "last_success": { "jid": "1", "status": "succeeded" }, "last_heard_at": ended_at("3").await,
        }),
    );
    assert_has(
        &server.condition("edited").await,
        json!({ "last_run": { "jid": "4" }, "last_success": { "jid": "1" } }),
    );
    assert_has(
        &server.condition("down").await,
        json!({ "last_run": { "status": "timed-out" }, "last_heard_at": null }),
    );
    assert_has(&server.condition("new").await, json!({ "since": null, "last_run": null, "last_success": null }));
}

#[tokio::test]
async fn the_list_filters_and_pages_and_counts_every_condition() {
    let server = mixed_fleet().await;
    assert_eq!(brief(&server, "condition=failing,silent").await, ["bad failing", "down silent"]);
    assert_eq!(brief(&server, "step=motd&source=push").await, ["edited drifted"]);
    assert_eq!(brief(&server, "source=salt").await, [""; 0]);
    let narrowed = server.get("/api/v1/minions?minion=*d&condition=ok").await.expect(200);
    assert_eq!(narrowed["counts"], json!({ "failing": 1, "silent": 0, "drifted": 1, "unknown": 0, "ok": 1 }));

    let (mut next, mut names) = (json!("/api/v1/minions?limit=2"), Vec::new());
    while let Value::String(path) = next {
        let mut page = server.get(&path).await.expect(200);
        names.extend(page["minions"].as_array().unwrap().iter().map(|one| text(&one["minion"]).to_owned()));
        next = page["next"].take();
    }
    assert_eq!(names, ["bad", "down", "edited", "good", "new"]);
    server.get("/api/v1/minions?condition=failed").await.assert_problem(400, "none of failing, silent");
    server.get("/api/v1/minions?after=bad").await.assert_problem(400, "follow `next`");
}

#[tokio::test]
async fn steps_come_with_their_minions_and_the_run_in_which_the_streak_began() {
    let server = mixed_fleet().await;
    server.push(whole_job("7", &[("good", "restart")])).await;
    let steps = server.get("/api/v1/steps?limit=2").await.expect(200);
    let since = server.minion("3", "bad").await["ended_at"].take();
    assert_has(
        &steps["steps"],
        json!([
            { "id": "restart", "status": "failed", "count": 2, "minions": ["bad", "good"], "first_jid": "3", "since": since },
            { "id": "migrate", "count": 1, "first_jid": "2" },
        ]),
    );
    assert_has(
        &server.get(text(&steps["next"])).await.expect(200),
        json!({ "steps": [{ "id": "motd", "name": "/etc/motd", "status": "would-change" }], "next": null }),
    );
    server.push(whole_job("8", &[("bad", "")])).await;
    let left = server.get("/api/v1/steps?status=failed").await.expect(200);
    assert_has(&left["steps"], json!([{ "id": "restart", "minions": ["good"], "first_jid": "7" }]));
}

#[tokio::test]
async fn a_late_return_takes_its_place_by_when_it_ran() {
    let server = Server::start(FLAGS).await;
    server.push([with(published("old", &["a"]), json!({ "timeout": 0.05 }))]).await;
    server.finished("old").await;
    server.push(whole_job("new", &[("a", "")])).await;
    server.push([returned("old", "a", 1)]).await;
    let recent = json!([{ "jid": "old", "condition": "failing" }, { "jid": "new", "condition": "ok" }]);
    assert_has(&server.condition("a").await, json!({ "condition": "ok", "first_jid": "new", "recent_runs": recent }));
    assert_has(&server.get("/api/v1/minions/a").await.expect(200)["runs"], json!([{ "jid": "new" }, { "jid": "old" }]));
}

#[tokio::test]
async fn salts_partial_runs_runners_and_unknown_names_say_nothing() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let states =
        |result| json!({ "return": { "cmd_|-x_|-x_|-run": { "result": result, "comment": "", "changes": {} } } });
    bus.new_job("1", &["a"], json!({ "fun": "state.apply", "tgt_type": "list", "missing": ["typo"] })).await;
    bus.ret("1", "a", with(states(false), json!({ "fun": "state.apply" }))).await;
    bus.new_job("2", &["a"], json!({ "fun": "state.apply", "arg": ["nginx"] })).await;
    bus.ret("2", "a", with(states(true), json!({ "fun": "state.apply", "fun_args": ["nginx"] }))).await;
    bus.new_job("3", &["a"], json!({ "fun": "state.highstate" })).await;
    let busy = r#"The function "state.sls" is running as PID 1 and was started at noon with jid 2"#;
    bus.ret("3", "a", json!({ "fun": "state.highstate", "return": [busy], "retcode": 1 })).await;
    bus.fire("salt/run/4/new", json!({ "fun": "runner.manage.up", "fun_args": [] })).await;
    bus.fire("salt/run/4/ret", json!({ "fun": "runner.manage.up", "return": [], "success": true })).await;
    for jid in ["1", "4"] {
        server.finished(jid).await;
    }
    assert_eq!(server.minion("3", "a").await["status"], "blocked");
    // A script on the same machine does not list it again.
    server.push([published("cron", &["a"]), returned("cron", "a", 0)]).await;
    assert_eq!(brief(&server, "").await, ["a failing"]);
    assert_has(&server.condition("a").await, json!({ "source": "salt", "last_run": { "jid": "1" } }));
}

#[tokio::test]
async fn puppets_recorded_reports_give_the_right_condition_and_first_run() {
    let server = Server::start(&[]).await;
    let start = regex::Regex::new("(?m)^time: .*$").unwrap();
    let id = regex::Regex::new("(?m)^transaction_uuid: .*$").unwrap();
    for (name, hour, condition, first, step) in [
        ("changed", 1, "ok", "at-1", None),
        ("failed", 3, "failing", "at-3", Some("Exec[migrate]")),
        ("failed", 4, "failing", "at-3", Some("Exec[migrate]")),
        // It comes late, and moves the start of the streak.
        ("failed", 2, "failing", "at-2", Some("Exec[migrate]")),
        ("noop", 5, "drifted", "at-5", Some("File[")),
        ("drift", 6, "ok", "at-6", None),
        ("agent-compile-error-cached", 7, "failing", "at-7", None),
        ("unchanged", 8, "ok", "at-8", None),
    ] {
        let report = std::fs::read_to_string(source_file(&format!("tests/recordings/puppet/{name}.yaml"))).unwrap();
        let report = start.replace(&report, format!("time: '2026-01-01T0{hour}:00:00+00:00'"));
        let report = id.replace(&report, format!("transaction_uuid: at-{hour}")).into_owned();
        Answer::to(server.request(Method::POST, "/api/v1/puppet").body(report)).await.expect(200);
        let expected = json!({ "source": "puppet", "condition": condition, "first_jid": first });
        assert_has(&server.condition("node1.example.test").await, expected);
        let top = server.get("/api/v1/steps").await.expect(200)["steps"][0].clone();
        assert_eq!(top["first_jid"], json!(step.and(Some(first))), "{name}");
        assert_says(top["id"].as_str().unwrap_or_default(), step.unwrap_or_default());
    }
}

#[tokio::test]
async fn a_change_of_condition_is_an_event_of_no_job() {
    let server = Server::start(FLAGS).await;
    for (jid, failing) in [("1", ""), ("2", ""), ("3", "migrate")] {
        server.push(whole_job(jid, &[("a", failing), ("b", "")])).await;
    }
    let replay = async |query: &str| {
        let mut events =
            server.sse(&format!("/events?after=start&until=now&type=minion-condition&{query}")).await.rest().await;
        events.retain(|event| event["seq"].is_u64());
        json!(events)
    };
    assert_has(
        &replay("minion=a").await,
        json!([
            { "minion": "a", "condition": "ok", "previous": "unknown", "jid": null },
            { "condition": "failing", "previous": "ok", "last_jid": "3", "reason": "migrate: failed" },
        ]),
    );
    for of_jobs in ["jid=3", "fun=deploy", "status=failed"] {
        assert_eq!(replay(of_jobs).await, json!([]), "{of_jobs}");
    }
}

#[tokio::test]
async fn whoever_may_only_launch_learns_no_condition() {
    let mut server = Server::stopped(FLAGS);
    server.token = Some(server.new_token("admin", "read,push", &[]).await);
    server.resume().await;
    server.push(whole_job("1", &[("hidden", "migrate")])).await;
    server.token = Some(server.new_token("ci", "run", &[]).await);
    let events = server.sse("/events?after=start&until=now").await.rest().await;
    assert!(events.iter().all(|event| event["seq"].is_null()), "{events:?}");
    assert_has(&server.get("/api/v1/minions/hidden").await.expect(200), json!({ "conditions": [], "runs": [] }));
}

#[tokio::test]
async fn a_run_that_grows_too_old_makes_its_minion_silent_until_the_next_or_until_the_limit_goes() {
    let mut server = Server::start(&[FLAGS, &["--expect-every", "1"]].concat()).await;
    let mut events = server.sse("/events?type=minion-condition").await;
    let mut told = async || events.through("minion-condition").await.pop().unwrap();
    for jid in ["1", "2"] {
        server.push(whole_job(jid, &[("a", "")])).await;
        assert_eq!(told().await["condition"], "ok");
        assert_has(
            &told().await,
            json!({ "condition": "silent", "reason": "no full run for over 1 s; the last one left it ok" }),
        );
    }
    let silent = server.condition("a").await;
    assert_eq!(time(&silent["since"]).duration_since(time(&silent["last_run"]["ended_at"])).as_millis(), 1000);

    server.args.truncate(FLAGS.len());
    server.crash_and_resume().await;
    assert_eq!(server.condition_is("a", "ok").await["first_jid"], "1");
}

#[tokio::test]
async fn a_condition_outlives_its_jobs() {
    let server = Server::start(&[FLAGS, &["--retention", "1s"]].concat()).await;
    server.push(whole_job("1", &[("a", "migrate")])).await;
    until("retention", async || server.jobs("").await.is_empty().then_some(())).await;
    let page = server.page("/minions").await.text;
    assert!(page.contains("1 failing") && !page.contains("/jobs/1"), "{page}");
    server.push(whole_job("2", &[("a", "migrate")])).await;
    assert_eq!(server.condition("a").await["first_jid"], "1");
    assert_eq!(server.get("/api/v1/steps").await.json()["steps"][0]["first_jid"], "1");
}

#[tokio::test]
async fn a_forgotten_minion_stays_away_until_it_is_heard_again() {
    let server = mixed_fleet().await;
    assert_eq!(server.run(&["minions", "forget", "bad"]).await.0, 0);
    server.push([with(published("7", &["bad"]), json!({ "timeout": 0.05 }))]).await;
    server.finished("7").await;
    assert_eq!(brief(&server, "minion=bad").await, [""; 0]);
    assert_eq!(server.get("/api/v1/steps?status=failed").await.json()["steps"], json!([]));
    forget(&server, "bad").await.assert_problem(404, "no minion `bad` is listed");
    assert_eq!(server.run(&["minions", "forget", "bad"]).await.0, 4);

    server.push(whole_job("8", &[("bad", "migrate")])).await;
    assert_has(
        &server.condition("bad").await,
        json!({ "condition": "failing", "first_jid": "8", "last_success": null }),
    );
}

#[tokio::test]
async fn the_terminal_shows_the_worst_first_and_check_gates_on_them() {
    let server = mixed_fleet().await;
    let (code, stdout, _) = server.run(&["minions"]).await;
    let firsts: Vec<_> = stdout.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!((code, firsts.join(" ")), (0, "STEP migrate restart motd MINION bad down edited new good 5".into()));
    assert_says(&stdout, "✓✕✕");
    assert_says(&stdout, "5 minions: 1 failing, 1 silent, 1 drifted, 1 unknown, 1 ok");
    for (minions, code) in [("*", 1), ("bad", 1), ("down", 1), ("good,edited,new", 0), ("typo", 4)] {
        assert_eq!(server.run(&["minions", "--check", "--minion", minions]).await.0, code, "{minions}");
    }
    let answer: Value = serde_json::from_str(&server.run(&["minions", "--json"]).await.1).unwrap();
    assert_eq!(answer["minions"], server.get("/api/v1/minions").await.json()["minions"]);
    assert_eq!(server.run(&["minions", "--condition", "broken"]).await.0, 2);
}

#[tokio::test]
async fn the_page_filters_and_keeps_what_users_named_as_text() {
    let server = mixed_fleet().await;
    server.push(whole_job("7", &[("<b>x", "<i>&y")])).await;
    let rows = async |query: &str| {
        let page = server.page(&format!("/minions?{query}")).await.text;
        assert!(!page.contains("<b>") && !page.contains("<i>"), "{page}");
        page.split("id=\"minion-push-")
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(rows("").await, "&#60;b&#62;x bad down edited new good");
    assert_eq!(rows("condition=silent&minion=&page=9").await, "down");
    assert_eq!(rows("step=%3Ci%3E%26y").await, "&#60;b&#62;x");
    assert_eq!(rows("step=%00").await, "");
}

#[tokio::test]
async fn a_history_is_json_too_and_can_leave_out_look_ups() {
    let server = Server::start(FLAGS).await;
    server.push(whole_job("1", &[("a", "migrate")])).await;
    for (jid, fun) in [("2", "test.ping"), ("3", "grains.items"), ("4", "cmd.run")] {
        server.push([with(published(jid, &["a"]), json!({ "fun": fun })), returned(jid, "a", 0)]).await;
    }
    let first = server.get("/api/v1/minions/a?lookups=false&limit=1").await.expect(200);
    assert_has(
        &first,
        json!({ "runs": [{ "jid": "4", "fun": "cmd.run" }], "conditions": [{ "condition": "failing" }] }),
    );
    let second = server.get(text(&first["next"])).await.expect(200);
    assert_has(&second, json!({ "runs": [{ "jid": "1", "status": "failed" }], "next": null }));
    assert_eq!(server.get("/minions/a").await.expect(200)["runs"].as_array().unwrap().len(), 4);
    let page = server.page("/minions/a?lookups=false").await.text;
    assert!(page.contains("job-4") && !page.contains("job-2"));
}

#[tokio::test]
async fn an_older_store_is_filled_in_while_the_server_serves_and_across_a_crash() {
    const JOBS: usize = 7000;
    let mut server = Server::start(FLAGS).await;
    server
        .push((0..JOBS).flat_map(|n| whole_job(&n.to_string(), &[("a", if n < 100 { "" } else { "migrate" })])))
        .await;
    let events = server.metric("events_total").await;
    server.stop(Signal::TERM).await;
    // As the migration leaves it.
    let without_profile = match server.postgres {
        Some(_) => "(state::jsonb - 'profile')::text",
        None => "json_remove(state, '$.profile')",
    };
    server.execute(&format!(
        "DELETE FROM fleet; DELETE FROM fleet_runs; DELETE FROM fleet_steps; INSERT INTO fleet_backlog SELECT key FROM jobs;
         UPDATE jobs SET purpose = NULL, call_digest = NULL, timing_digest = NULL, took = NULL, state = {without_profile}"
    ));
    server.resume().await;
    // It goes on only at its first heartbeat, two seconds later.
    let (fleet, page) = tokio::join!(server.get("/api/v1/minions"), server.page("/minions"));
    assert_eq!(fleet.json()["incomplete"], true);
    assert_says(page.text, "This page is incomplete");
    server.push(whole_job("live", &[("a", "migrate")])).await;
    server.crash_and_resume().await;

    until("the end", async || server.get("/api/v1/minions").await.json()["incomplete"].is_null().then_some(())).await;
    let expected = json!({ "first_jid": "100", "last_run": { "jid": "live" }, "last_success": { "jid": "99" } });
    assert_has(&server.condition("a").await, expected);
    assert_eq!(server.metric("events_total").await, events + 3.0, "only the live job made events");
}

#[tokio::test]
async fn a_run_from_before_a_minion_was_forgotten_stays_forgotten() {
    let server = Server::start(FLAGS).await;
    server.push([returned("early", "a", 1)]).await;
    let mut events = server.sse("/events?type=minion-condition").await;
    forget(&server, "a").await.expect(200);
    assert_has(&events.next_of("minion-condition").await, json!({ "minion": "a", "forgotten": true }));
    server.push([returned("ping", "a", 0)]).await;
    server.push([published("early", &["a"])]).await;
    assert_eq!(brief(&server, "").await, ["a unknown"]);
}

#[tokio::test]
async fn puppet_and_scripts_have_a_row_each_whichever_job_a_report_joins() {
    const NODE: &str = "node1.example.test";
    let server = Server::start(FLAGS).await;
    let sources = async || server.get("/api/v1/minions").await.expect(200)["minions"].take();
    server.push(whole_job("script", &[(NODE, "")])).await;
    for (jid, fun, silent) in [("announced", "puppet.run", "puppet"), ("joined", "deploy", "push")] {
        server.push([with(published(jid, &[NODE]), json!({ "fun": fun, "timeout": 0.05 }))]).await;
        server.finished(jid).await;
        assert_eq!(brief(&server, &format!("source={silent}")).await, [format!("{NODE} silent")]);
        let report = std::fs::read(source_file("tests/recordings/puppet/failed.yaml")).unwrap();
        Answer::to(server.request(Method::POST, &format!("/api/v1/puppet?job={jid}")).body(report)).await.expect(200);
        let rows = json!([{ "source": "puppet", "condition": "failing" }, { "source": "push", "condition": "ok" }]);
        assert_has(&sources().await, rows);
    }
}
