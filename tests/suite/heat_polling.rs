//! Reaching Heat: credentials, what a poll costs, and polls that fail.

use crate::support::*;

/// 450 stacks that have long been idle, and one that was just created with 300 resources, as the job `e0`.
async fn with_large_cloud() -> (Heat, Server) {
    let mut cloud = Cloud::default();
    (0..450).for_each(|number| cloud.stack(&format!("idle-{number}"), "CREATE_COMPLETE", 200_000));
    cloud.stack("recent", "CREATE_COMPLETE", 100);
    cloud.event("recent", "recent", "CREATE_IN_PROGRESS", 100);
    (0..300).for_each(|number| cloud.event("recent", &format!("r{number}"), "CREATE_COMPLETE", 99));
    cloud.event("recent", "recent", "CREATE_COMPLETE", 98);
    Heat::with_server(cloud).await
}

#[tokio::test]
async fn a_recent_operation_is_recovered_whole_from_among_many_stacks() {
    let (_heat, server) = with_large_cloud().await;
    assert_has(
        &server.job("e0").await,
        json!({ "status": "succeeded", "counts": { "succeeded": 300 }, "recovered": true }),
    );
}

#[tokio::test]
async fn idle_stacks_cost_only_the_list() {
    let (heat, _server) = with_large_cloud().await;
    assert!(heat.change(|cloud| cloud.requests.iter().all(|(uri, _)| !uri.contains("/idle-"))));
    until("only lists to be asked for", async || {
        heat.change(|cloud| cloud.requests.clear());
        heat.polled().await;
        heat.change(|cloud| cloud.requests.iter().all(|(uri, _)| uri.contains("/stacks?"))).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_failed_poll_is_a_blind_period() {
    let (heat, server) = Heat::with_server(Cloud::default()).await;
    let mut events = server.sse("/events").await;
    heat.change(|cloud| cloud.fault = Some((503, String::new())));
    assert_says(text(&events.next_of("source-down").await["reason"]), "Heat answered 503 Service Unavailable");
    heat.change(|cloud| cloud.fault = None);
    assert_has(&events.next().await, json!({ "type": "source-up", "source": "heat" }));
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

/// A server that has its token for this Heat from a stand-in Keystone.
async fn with_keystone(heat: &Heat) -> Server {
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
    server
}

#[tokio::test]
async fn a_server_with_a_clouds_credential_requires_sign_in() {
    let heat = Heat::start(Cloud::default()).await;
    with_keystone(&heat).await.get("/api/v1/jobs").await.expect(401);
}

#[tokio::test]
async fn the_token_follows_no_redirect() {
    let elsewhere = Heat::start(Cloud::default()).await;
    let heat = Heat::start(Cloud { fault: Some((302, format!("{}/stacks", elsewhere.url))), ..Cloud::default() }).await;
    let mut server = with_keystone(&heat).await;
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
