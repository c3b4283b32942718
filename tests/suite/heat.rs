//! Heat: recordings of a real one, and the answers that it will not give on demand.

use crate::support::*;

const CREATED: &str = "create succeeded: app=create db=create lb=create net=create";
const UPDATED: &str = "update succeeded: app=update lb=update";
const POOL: &str = "create succeeded: members=create members/0=create members/1=create members/2=create";
const SHRUNK: &str = "update succeeded: members=update members/1=delete members/2=delete";

/// Recordings, the stack in them, and its operations.
const OUTCOMES: &[(&str, &str, &[&str])] = &[
    ("create-in-progress", "web", &["create running: app=running db=create lb=pending net=create"]),
    ("create-failed", "broken", &["create failed: app=failed db=create lb=skipped net=create"]),
    (
        "create-rollback",
        "undone",
        &[
            "create failed: app=failed db=create net=create",
            "rollback of create succeeded: app=delete db=delete net=delete",
        ],
    ),
    (
        "update-rollback",
        "reverted",
        &[CREATED, "update failed: app=failed", "rollback of update succeeded: app=create+delete"],
    ),
    (
        "update-cancelled",
        "overtaken",
        &[
            "create superseded: app=create db=create net=create",
            "update succeeded: app=update lb=create",
            "update superseded: app=update",
            UPDATED,
            "update failed: app=update",
            "rollback of update succeeded: app=update",
        ],
    ),
    (
        "suspend-resume-check",
        "web",
        &[
            CREATED,
            UPDATED,
            "update succeeded:",
            "update succeeded: app=update+create+delete lb=update",
            "suspend succeeded: app=suspend db=suspend lb=suspend net=suspend",
            "resume succeeded: app=resume db=resume lb=resume net=resume",
            "check succeeded: app=check db=check lb=check net=check",
        ],
    ),
    (
        "delete-during-create",
        "abandoned",
        &["create failed: app=failed db=create net=create", "delete succeeded: app=delete db=delete net=delete"],
    ),
    ("nested-shrink", "pool", &[POOL, SHRUNK]),
    (
        "nested-deleted nested-deleted-child",
        "pool",
        &[POOL, SHRUNK, "delete succeeded: members=delete members/0=delete"],
    ),
    ("nested-failed", "badpool", &["create failed: members=failed members/0=failed members/1=failed members/2=failed"]),
    ("timed-out", "slow", &["create timed-out: slow=failed"]),
    ("engine-restarted", "orphan", &["create timed-out: slow=running"]),
    ("complete-then-failed", "web", &[CREATED, UPDATED, "update failed:"]),
    ("marked-unhealthy", "marked", &[CREATED]),
    ("failed-sibling-running", "siblings", &["create failed: bad=failed slow=running"]),
    ("failed-sibling-later", "siblings", &["create failed: bad=failed slow=create"]),
];

#[tokio::test]
async fn each_recording_gives_its_operations_resources_and_verdicts() {
    for (recordings, stack, expected) in OUTCOMES {
        let (_heat, server) = Heat::with_server(Cloud::recorded(recordings)).await;
        assert_eq!(operations(&server, stack).await, *expected, "{recordings}");
    }
    let (_heat, server) = Heat::with_server(Cloud::recorded("complete-then-failed")).await;
    let job = server.jobs("status=failed").await.remove(0);
    assert_says(text(&job["reason"]), "database is locked");
    assert_says(server.page(&format!("/jobs/{}", text(&job["jid"]))).await.text, "database is locked");
    let (code, stdout, _) = server.run(&["watch", text(&job["jid"])]).await;
    assert!(code == 1 && stdout.contains("database is locked"), "{code} {stdout}");

    // A deleted stack and the one that took its name.
    let (_heat, server) = Heat::with_server(Cloud::recorded("deleted-name-reused")).await;
    assert_eq!(
        operations(&server, "web").await.last().unwrap(),
        "delete succeeded: app=delete db=delete lb=delete net=delete"
    );
}

#[tokio::test]
async fn read_event_by_event_with_crashes_and_stale_answers_they_end_the_same_and_nothing_is_told_twice() {
    for (recordings, stack, expected) in OUTCOMES
        .iter()
        .filter(|(name, ..)| ["update-cancelled", "nested-shrink", "suspend-resume-check"].contains(name))
    {
        let all = Cloud::recorded(recordings);
        let (heat, mut server) =
            Heat::with_server(Cloud { events: Vec::new(), resources: Vec::new(), ..all.clone() }).await;
        for count in 1..=all.events.len() {
            for shown in [count, count / 2] {
                heat.change(|cloud| cloud.events = all.events[..shown].to_vec());
                heat.polled().await;
            }
            if count % 9 == 0 {
                server.crash_and_resume().await;
            }
        }
        assert_eq!(operations(&server, stack).await, *expected, "{recordings}");
        let mut returned = Vec::new();
        for job in server.jobs("").await {
            let history = server.history(text(&job["jid"])).await;
            returned.extend(history.iter().filter_map(|event| event["return"]["event_id"].as_str().map(String::from)));
        }
        let is_end = |event: &&Value| {
            !text(&event["resource_status_reason"]).starts_with("Stack ")
                && !text(&event["resource_status"]).ends_with("PROGRESS")
        };
        let mut ends: Vec<_> = all.events.iter().filter(is_end).map(|event| text(&event["id"])).collect();
        ends.sort_unstable();
        returned.sort_unstable();
        assert_eq!(returned, ends, "{recordings}");
    }
}

#[tokio::test]
async fn a_failed_stack_names_its_unfinished_resource_and_nothing_moves_it_back() {
    let mut cloud = Cloud::default();
    cloud.stack("s", "CREATE_FAILED", 9);
    cloud.event("s", "s", "CREATE_IN_PROGRESS", 9);
    cloud.event("s", "r1", "CREATE_IN_PROGRESS", 8);
    cloud.event("s", "s", "CREATE_FAILED", 7);
    let (heat, server) = Heat::with_server(cloud).await;
    assert_eq!(operations(&server, "s").await, ["create failed: r1=running"]);
    heat.change(|cloud| {
        cloud.stack("s", "CREATE_IN_PROGRESS", 9);
        cloud.event("s", "s", "CREATE_IN_PROGRESS", 7);
        cloud.event("s", "r2", "CREATE_COMPLETE", 6);
        cloud.event("s", "r2", "CREATE_IN_PROGRESS", 6);
    });
    heat.polled().await;
    assert_eq!(operations(&server, "s").await, ["create failed: r1=running r2=create"]);
    let history = server.history("e0").await;
    assert!(
        history.iter().skip_while(|event| event["type"] != "finished").all(|event| event["job_status"] == "failed")
    );
}

#[tokio::test]
async fn only_the_root_ends_an_operation_and_a_rollback_is_a_failed_update() {
    let mut cloud = Cloud::default();
    cloud.stack("s", "UPDATE_COMPLETE", 9);
    cloud.event("s", "s", "UPDATE_COMPLETE", 30);
    cloud.event("s", "s", "UPDATE_IN_PROGRESS", 9);
    cloud.event("s", "child", "UPDATE_COMPLETE", 8);
    let (heat, server) = Heat::with_server(cloud).await;
    assert_eq!(operations(&server, "s").await, ["update succeeded:", "update running: child=update"]);
    assert_eq!(server.run(&["watch", "e1", "--wait", "0.1"]).await.0, 5);
    heat.change(|cloud| cloud.event("s", "s", "ROLLBACK_COMPLETE", 7));
    assert_eq!(server.run(&["watch", "e1"]).await.0, 1);
    assert_eq!(operations(&server, "s").await[1..], ["update failed: child=update", "rollback of update succeeded:"]);
}

#[tokio::test]
async fn a_replaced_resource_runs_again_and_heats_verdict_replaces_our_timeout() {
    let mut cloud = Cloud::default();
    cloud.stack("s", "UPDATE_IN_PROGRESS", 4000);
    for (resource, status) in [
        ("s", "UPDATE_IN_PROGRESS"),
        ("r", "UPDATE_IN_PROGRESS"),
        ("r", "UPDATE_COMPLETE"),
        ("r", "CREATE_IN_PROGRESS"),
    ] {
        cloud.event("s", resource, status, 4000);
    }
    let (heat, server) = Heat::with_server(cloud).await;
    assert_eq!(operations(&server, "s").await, ["update timed-out: r=running"]);
    assert_eq!(server.run(&["watch", "e0"]).await.0, 3);
    heat.change(|cloud| {
        cloud.event("s", "r", "CREATE_COMPLETE", 2);
        cloud.event("s", "s", "UPDATE_COMPLETE", 1);
        cloud.stack("s", "UPDATE_COMPLETE", 4000);
    });
    heat.polled().await;
    assert_eq!(operations(&server, "s").await, ["update succeeded: r=update+create"]);
    assert_has(&server.job("e0").await, json!({ "reason": null }));
}

#[tokio::test]
async fn purged_events_are_told_and_no_other_operations_verdict_is_taken_for_a_lost_one() {
    let [before, after, _] = Cloud::bodies("purge").try_into().unwrap();
    let [before, after] = [before, after].map(|body| body["events"].as_array().unwrap().clone());
    let mut cloud = Cloud { events: before[..4].to_vec(), ..Cloud::default() };
    cloud.stack(text(&before[0]["physical_resource_id"]), "CREATE_IN_PROGRESS", 700);
    cloud.stacks.values_mut().for_each(|stack| stack["stack_name"] = "web".into());
    let (heat, server) = Heat::with_server(cloud).await;
    let mut events = server.sse("/events?type=source-*").await;
    heat.change(|cloud| cloud.events = after);
    assert_says(text(&events.next_of("source-down").await["reason"]), "purged events of the stack web");
    events.next_of("source-up").await;
    assert_eq!(operations(&server, "web").await, ["create timed-out: db=running net=create", UPDATED, UPDATED]);
    let lost = server.job(text(&before[0]["id"])).await;
    assert_says(text(&lost["reason"]), "outcome unknown");
    assert_has(&lost["gaps"], json!([{ "recovered": false }]));
}

#[tokio::test]
async fn an_operation_that_outlives_a_purge_is_rebuilt_from_its_resources() {
    let mut cloud = Cloud::default();
    cloud.stack("s", "CREATE_IN_PROGRESS", 50);
    let story = [
        ("s", "IN_PROGRESS"),
        ("a", "IN_PROGRESS"),
        ("a", "COMPLETE"),
        ("b", "IN_PROGRESS"),
        ("b", "COMPLETE"),
        ("c", "COMPLETE"),
        ("s", "COMPLETE"),
    ];
    (0..)
        .zip(story)
        .for_each(|(second, (name, state))| cloud.event("s", name, &format!("CREATE_{state}"), 50 - second));
    let all = cloud.events.clone();
    cloud.events.truncate(2);
    let (heat, server) = Heat::with_server(cloud).await;
    heat.change(|cloud| {
        cloud.resources =
            [2, 4, 5].map(|index| with(all[index].clone(), json!({ "updated_time": all[index]["event_time"] }))).into();
        cloud.events = all[5..].to_vec();
    });
    server.finished("e0").await;
    assert_eq!(operations(&server, "s").await, ["create succeeded: a=create b=create c=create"]);
    assert_has(
        &server.job("e0").await["minions"],
        json!([{ "recovered": true }, { "recovered": true }, { "recovered": null }]),
    );
}

#[tokio::test]
async fn a_failed_poll_is_a_blind_period_and_idle_stacks_cost_only_the_list() {
    let mut cloud = Cloud::default();
    (0..450).for_each(|number| cloud.stack(&format!("idle-{number}"), "CREATE_COMPLETE", 200_000));
    cloud.stack("recent", "CREATE_COMPLETE", 100);
    cloud.event("recent", "recent", "CREATE_IN_PROGRESS", 100);
    (0..300).for_each(|number| cloud.event("recent", &format!("r{number}"), "CREATE_COMPLETE", 99));
    cloud.event("recent", "recent", "CREATE_COMPLETE", 98);
    let (heat, server) = Heat::with_server(cloud).await;
    assert_has(
        &server.job("e0").await,
        json!({ "status": "succeeded", "counts": { "succeeded": 300 }, "recovered": true }),
    );
    assert!(heat.change(|cloud| cloud.requests.iter().all(|(uri, _)| !uri.contains("/idle-"))));

    let mut events = server.sse("/events").await;
    heat.change(|cloud| cloud.fault = Some((503, String::new())));
    assert_says(text(&events.next_of("source-down").await["reason"]), "Heat answered 503 Service Unavailable");
    heat.change(|cloud| cloud.fault = None);
    assert_has(&events.next().await, json!({ "type": "source-up", "source": "heat" }));
    until("only lists to be asked for", async || {
        heat.change(|cloud| cloud.requests.clear());
        heat.polled().await;
        heat.change(|cloud| cloud.requests.iter().all(|(uri, _)| uri.contains("/stacks?"))).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_token_follows_no_redirect_and_sign_in_is_required() {
    let elsewhere = Heat::start(Cloud::default()).await;
    let heat = Heat::start(Cloud { fault: Some((302, format!("{}/stacks", elsewhere.url))), ..Cloud::default() }).await;
    let token = json!({ "token": { "issued_at": "2026-01-01T00:00:00Z", "expires_at": "2026-01-01T01:00:00Z", "project": { "id": "p" } } });
    let keystone =
        serve(axum::Router::new().route(
            "/v3/auth/tokens",
            axum::routing::post(async || ([("x-subject-token", "t0ken")], axum::Json(token))),
        ))
        .await;
    let mut server = Server::stopped(&["--heat-url", heat.url.trim_end_matches("/v1/p")]);
    server.env = [("OS_AUTH_URL", &*keystone), ("OS_USERNAME", "u"), ("OS_PASSWORD", "p"), ("OS_PROJECT_NAME", "p")]
        .map(|(name, value)| (name, value.into()))
        .into();
    server.resume().await;
    server.get("/api/v1/jobs").await.expect(401);
    server.token = Some(server.new_token("me", "read", &[]).await);
    server.source_is("down").await;
    assert_eq!(heat.change(|cloud| cloud.requests[0].clone()), ("/v1/p/stacks?limit=200".into(), Some("t0ken".into())));
    assert_eq!(elsewhere.change(|cloud| cloud.requests.len()), 0);
}

#[tokio::test]
async fn a_faulty_cloud_is_one_line_that_names_the_fault_and_no_secret() {
    let server = Server::stopped(&["--os-cloud", "lab"]);
    let file = server.dir.path().join("clouds.yaml");
    for (yaml, fault) in [
        ("clouds:\n  other: {}", "has no cloud `lab`; it has: other"),
        ("clouds:\n  lab:\n    auth: {password: hunter2, auth_url: 'http://127.0.0.1:1'}", "no `username`"),
        ("clouds:\n  lab:\n    auth_type: v3oidcpassword", "use `password` or"),
        ("clouds:\n  lab: {auth: {password: 'hunter2}", "line 2"),
        ("clouds:\n  lab: {profile: vexxhost}", "`profile` is not read"),
        (
            "clouds:\n  lab: {orchestration_endpoint_override: 'ftp://x'}",
            "`orchestration_endpoint_override`: expected a URL",
        ),
        ("- hunter2", "no map called `clouds`"),
    ] {
        std::fs::write(&file, yaml).unwrap();
        let (code, _, stderr) = outcome(server.command().env("OS_CLIENT_CONFIG_FILE", &file)).await;
        assert_says(&stderr, fault);
        assert_eq!((code, stderr.lines().count(), stderr.contains("hunter2")), (2, 1, false), "{stderr}");
    }
}

#[tokio::test]
async fn the_failure_of_an_overtaken_update_is_not_the_next_ones_and_no_failure_passes_for_a_hook() {
    const CANCELLED: &str = "resources.g: Stack UPDATE cancelled";
    let mut cloud = Cloud::default();
    cloud.stack("s", "UPDATE_FAILED", 20);
    for (resource, status, reason) in [
        ("s", "IN_PROGRESS", ""),
        ("g", "IN_PROGRESS", ""),
        ("s", "IN_PROGRESS", ""),
        ("g", "FAILED", CANCELLED),
        ("s", "FAILED", &format!("Resource UPDATE failed: {CANCELLED}")),
        ("g", "IN_PROGRESS", ""),
        ("g", "COMPLETE", ""),
        ("s", "COMPLETE", ""),
        ("s", "IN_PROGRESS", ""),
        ("g", "COMPLETE", "UPDATE paused until Hook pre-update is cleared"),
        ("g", "IN_PROGRESS", ""),
        ("g", "FAILED", "Hook script exited 1"),
        ("s", "FAILED", "Resource UPDATE failed: Hook script exited 1"),
    ] {
        cloud.event("s", resource, &format!("UPDATE_{status}"), 20 - cloud.events.len() as i64);
        cloud.events.last_mut().unwrap()["resource_status_reason"] = reason.into();
    }
    let (_heat, server) = Heat::with_server(cloud).await;
    let expected = ["update superseded: g=failed", "update succeeded: g=update", "update failed: g=failed"];
    assert_eq!(operations(&server, "s").await, expected);
    // It was made a moment ago, and its events do not say so.
    assert_says(text(&server.sse("/events?after=start").await.next_of("source-down").await["reason"]), "purged events");
}

#[tokio::test]
async fn a_stack_that_cannot_be_read_affects_only_its_own_job() {
    let mut cloud = Cloud::default();
    for stack in ["web", "db"] {
        cloud.stack(stack, "CREATE_IN_PROGRESS", 10);
        cloud.event(stack, stack, "CREATE_IN_PROGRESS", 10);
    }
    let (heat, server) = Heat::with_server(cloud).await;
    heat.change(|cloud| {
        cloud.broken = Some("web");
        cloud.event("web", "web", "CREATE_COMPLETE", 0);
        cloud.event("db", "db", "CREATE_COMPLETE", 0);
    });
    assert_has(&server.finished("e1").await, json!({ "status": "succeeded", "gaps": [] }));
    let unreadable = server.job_when("e0", |job| job["gaps"] != json!([])).await;
    assert_has(&unreadable, json!({ "status": "running", "gaps": [{ "until": null }] }));
    heat.polled().await;
    let health = server.get("/api/v1/sources").await.json()["sources"][0].take();
    assert_eq!(health["state"], "up");
    for told in
        [text(&health["unreadable"][0]), &server.page("/jobs/e0").await.text, &server.page("/sources").await.text]
    {
        assert_says(told, "the stack web cannot be read: Heat answered 500");
    }

    heat.change(|cloud| cloud.broken = None);
    assert_has(&server.finished("e0").await, json!({ "status": "succeeded", "gaps": [] }));
}

#[tokio::test]
async fn an_operation_that_leaves_an_idle_stacks_updated_time_alone_is_a_job() {
    let (mut cloud, days_ago) = (Cloud::default(), 3 * 86_400);
    for stack in ["deleted", "suspended"] {
        cloud.stack(stack, "CREATE_COMPLETE", days_ago);
        cloud.event(stack, stack, "CREATE_IN_PROGRESS", days_ago);
        cloud.event(stack, stack, "CREATE_COMPLETE", days_ago);
    }
    let (heat, mut server) = Heat::with_server(cloud).await;
    server.stop(rustix::process::Signal::KILL).await;
    heat.change(|cloud| {
        for (stack, action) in [("deleted", "DELETE"), ("suspended", "SUSPEND")] {
            cloud.stack(stack, &format!("{action}_COMPLETE"), days_ago);
            cloud.event(stack, stack, &format!("{action}_IN_PROGRESS"), 1);
            cloud.event(stack, stack, &format!("{action}_COMPLETE"), 0);
        }
        // Even the list of deleted stacks may not reach back to it.
        cloud.stacks.remove("deleted");
    });
    server.resume().await;
    heat.polled().await;
    assert_eq!(operations(&server, "deleted").await, ["delete succeeded:"]);
    assert_eq!(operations(&server, "suspended").await, ["suspend succeeded:"]);
}
