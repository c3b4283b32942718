//! Heat's operations as jobs: recordings of a real Heat, and events that it will not give on demand.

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
}

#[tokio::test]
async fn a_stacks_own_failure_is_the_reason_in_json_on_the_page_and_in_watch() {
    let (_heat, server) = Heat::with_server(Cloud::recorded("complete-then-failed")).await;
    let job = server.jobs("status=failed").await.remove(0);
    assert_says(text(&job["reason"]), "database is locked");
    assert_says(server.page(&format!("/jobs/{}", text(&job["jid"]))).await.text, "database is locked");
    let (code, stdout, _) = server.run(&["watch", text(&job["jid"])]).await;
    assert!(code == 1 && stdout.contains("database is locked"), "{code} {stdout}");
}

#[tokio::test]
async fn a_deleted_stack_is_followed_to_its_end_though_another_took_its_name() {
    let (_heat, server) = Heat::with_server(Cloud::recorded("deleted-name-reused")).await;
    assert_eq!(
        operations(&server, "web").await.last().unwrap(),
        "delete succeeded: app=delete db=delete lb=delete net=delete"
    );
}

#[tokio::test]
async fn recordings_end_the_same_when_read_event_by_event_with_crashes_and_stale_answers() {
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

/// The stack `s` has failed while its resource `r1` was in progress.
async fn with_failed_stack() -> (Heat, Server) {
    let mut cloud = Cloud::default();
    cloud.stack("s", "CREATE_FAILED", 9);
    cloud.event("s", "s", "CREATE_IN_PROGRESS", 9);
    cloud.event("s", "r1", "CREATE_IN_PROGRESS", 8);
    cloud.event("s", "s", "CREATE_FAILED", 7);
    Heat::with_server(cloud).await
}

#[tokio::test]
async fn a_failed_stack_names_its_unfinished_resource() {
    let (_heat, server) = with_failed_stack().await;
    assert_eq!(operations(&server, "s").await, ["create failed: r1=running"]);
}

#[tokio::test]
async fn late_events_never_move_a_failed_stack_back() {
    let (heat, server) = with_failed_stack().await;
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

/// The stack `s` is in its second update, the job `e1`, and a child has completed.
async fn with_running_update() -> (Heat, Server) {
    let mut cloud = Cloud::default();
    cloud.stack("s", "UPDATE_COMPLETE", 9);
    cloud.event("s", "s", "UPDATE_COMPLETE", 30);
    cloud.event("s", "s", "UPDATE_IN_PROGRESS", 9);
    cloud.event("s", "child", "UPDATE_COMPLETE", 8);
    Heat::with_server(cloud).await
}

#[tokio::test]
async fn only_the_root_ends_an_operation() {
    let (_heat, server) = with_running_update().await;
    assert_eq!(operations(&server, "s").await, ["update succeeded:", "update running: child=update"]);
    assert_eq!(server.run(&["watch", "e1", "--wait", "0.1"]).await.0, 5);
}

#[tokio::test]
async fn a_rollback_is_a_failed_update() {
    let (heat, server) = with_running_update().await;
    heat.change(|cloud| cloud.event("s", "s", "ROLLBACK_COMPLETE", 7));
    assert_eq!(server.run(&["watch", "e1"]).await.0, 1);
    assert_eq!(operations(&server, "s").await[1..], ["update failed: child=update", "rollback of update succeeded:"]);
}

/// An update of the stack `s` began to replace its resource `r` over an hour ago.
async fn with_overdue_replacement() -> (Heat, Server) {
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
    Heat::with_server(cloud).await
}

#[tokio::test]
async fn a_replaced_resource_runs_again() {
    let (_heat, server) = with_overdue_replacement().await;
    assert_eq!(operations(&server, "s").await, ["update timed-out: r=running"]);
}

#[tokio::test]
async fn heats_verdict_replaces_our_timeout() {
    let (heat, server) = with_overdue_replacement().await;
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

/// The stack `s`, made a moment ago, with these events of updates: the resource, its state and the reason.
async fn with_updates(events: &[(&str, &str, &str)]) -> (Heat, Server) {
    let mut cloud = Cloud::default();
    cloud.stack("s", &format!("UPDATE_{}", events.last().unwrap().1), 20);
    for &(resource, status, reason) in events {
        cloud.event("s", resource, &format!("UPDATE_{status}"), 20 - cloud.events.len() as i64);
        cloud.events.last_mut().unwrap()["resource_status_reason"] = reason.into();
    }
    Heat::with_server(cloud).await
}

#[tokio::test]
async fn the_failure_of_an_overtaken_update_is_not_the_next_ones() {
    const CANCELLED: &str = "resources.g: Stack UPDATE cancelled";
    let (_heat, server) = with_updates(&[
        ("s", "IN_PROGRESS", ""),
        ("g", "IN_PROGRESS", ""),
        ("s", "IN_PROGRESS", ""),
        ("g", "FAILED", CANCELLED),
        ("s", "FAILED", &format!("Resource UPDATE failed: {CANCELLED}")),
        ("g", "IN_PROGRESS", ""),
        ("g", "COMPLETE", ""),
        ("s", "COMPLETE", ""),
    ])
    .await;
    assert_eq!(operations(&server, "s").await, ["update superseded: g=failed", "update succeeded: g=update"]);
}

#[tokio::test]
async fn no_failure_passes_for_a_hook() {
    let (_heat, server) = with_updates(&[
        ("s", "IN_PROGRESS", ""),
        ("g", "COMPLETE", "UPDATE paused until Hook pre-update is cleared"),
        ("g", "IN_PROGRESS", ""),
        ("g", "FAILED", "Hook script exited 1"),
        ("s", "FAILED", "Resource UPDATE failed: Hook script exited 1"),
    ])
    .await;
    assert_eq!(operations(&server, "s").await, ["update failed: g=failed"]);
}

#[tokio::test]
async fn a_new_stack_whose_events_lack_its_creation_is_told_as_purged() {
    let (_heat, server) = with_updates(&[("s", "IN_PROGRESS", ""), ("s", "COMPLETE", "")]).await;
    assert_says(text(&server.sse("/events?after=start").await.next_of("source-down").await["reason"]), "purged events");
}

#[tokio::test]
async fn an_operation_that_leaves_an_idle_stacks_updated_time_alone_is_a_job() {
    let mut cloud = Cloud::default();
    let days_ago = 3 * 86_400;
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
