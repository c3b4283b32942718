//! Who may use which route.

use std::collections::BTreeSet;

use reqwest::Method;

use crate::support::*;

/// For a caller with no token, and with `read`, `push` and `run`: 401, 403, or 0 for being let in.
type Refusals = [u16; 4];

const OPEN: Refusals = [0, 0, 0, 0];
const READ: Refusals = [401, 0, 403, 403];
/// `run` is let in to see what it launched.
const READ_OWN: Refusals = [401, 0, 403, 0];
const PUSH: Refusals = [401, 403, 0, 403];
const RUN: Refusals = [401, 403, 403, 0];
/// `read` may not act, and `run` did not launch this job.
const READ_AND_RUN: Refusals = [401, 403, 403, 403];

const TABLE: &[(&str, Refusals)] = &[
    ("GET /events", READ_OWN),
    ("GET /ws", READ_OWN),
    ("GET /api/v1/jobs", READ_OWN),
    ("POST /api/v1/jobs", RUN),
    ("GET /api/v1/jobs/{jid}", READ),
    ("POST /api/v1/jobs/{jid}/kill", RUN),
    ("GET /api/v1/jobs/{jid}/kill", READ),
    ("GET /api/v1/jobs/{jid}/rerun", READ),
    ("POST /api/v1/jobs/{jid}/rerun", READ_AND_RUN),
    ("GET /api/v1/jobs/{jid}/events", READ),
    ("GET /api/v1/jobs/{jid}/minions/{minion}", READ),
    ("GET /api/v1/jobs/{jid}/groups", READ),
    ("GET /api/v1/jobs/{jid}/output", READ),
    ("GET /api/v1/jobs/{jid}/minions/{minion}/output", READ),
    ("GET /api/v1/minions", READ),
    ("GET /api/v1/minions/{minion}", READ_OWN),
    // It needs both `read` and `push`.
    ("POST /api/v1/minions/{minion}/forget", [401, 403, 403, 403]),
    ("GET /api/v1/steps", READ),
    ("GET /api/v1/notifications", READ),
    ("POST /api/v1/reports", PUSH),
    ("POST /api/v1/puppet", PUSH),
    ("GET /api/v1/sources", READ_OWN),
    // These go to salt-api with no credential of ours, and it decides.
    ("GET /salt", OPEN),
    ("POST /salt", OPEN),
    ("GET /salt/login", OPEN),
    ("POST /salt/login", OPEN),
    ("POST /salt/logout", OPEN),
    ("POST /salt/run", OPEN),
    ("GET /salt/minions", OPEN),
    ("POST /salt/minions", OPEN),
    ("GET /salt/minions/{minion}", OPEN),
    ("GET /salt/keys", OPEN),
    ("POST /salt/keys", OPEN),
    ("GET /salt/keys/{minion}", OPEN),
    ("POST /salt/hook", OPEN),
    ("POST /salt/hook/{tag}", OPEN),
    ("GET /salt/events", OPEN),
    ("GET /salt/stats", OPEN),
    ("GET /salt/jobs", READ_OWN),
    ("GET /salt/jobs/{jid}", READ),
    ("POST /salt/jobs/{jid}", READ),
    ("GET /", READ_OWN),
    ("GET /jobs/{jid}", READ),
    ("GET /jobs/{jid}/minions/{minion}", READ),
    ("GET /jobs/{jid}/targets", READ),
    ("GET /jobs/{jid}/do/{action}", READ_AND_RUN),
    ("POST /jobs/{jid}/do/{action}", READ_AND_RUN),
    ("GET /minions/{minion}", READ_OWN),
    ("GET /minions", READ),
    ("GET /sources", READ_OWN),
    ("GET /sign-in", OPEN),
    // Its form is the credential, and this one is empty.
    ("POST /sign-in", [401; 4]),
    ("POST /sign-out", OPEN),
    ("GET /static/{name}", OPEN),
    ("GET /healthz", OPEN),
    ("GET /readyz", OPEN),
    ("GET /metrics", READ),
    ("GET /openapi.json", OPEN),
];

#[tokio::test]
async fn every_route_is_tried_with_no_token_and_with_each_scope() {
    let api = SaltApi::start(|_| Script::Return(json!({}))).await;
    let (mut bus, mut server) = api.with_sign_in(&[]).await;
    bus.new_job("j", &["a"], json!({ "fun": "secret.plan" })).await;
    server.job_when("j", |_| true).await;
    server.token = None;

    // The router is made from the same table as this document.
    let document = server.get("/openapi.json").await.expect(200);
    let served = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let under_wait = TABLE.iter().filter(|(route, _)| route.contains(" /salt"));
    let under_wait = under_wait.map(|(route, expected)| (route.replace(" /salt", " /salt/wait"), expected));
    let table: Vec<_> = TABLE.iter().map(|(route, expected)| (route.to_string(), expected)).chain(under_wait).collect();
    assert_eq!(served.collect::<BTreeSet<_>>(), table.iter().map(|(route, _)| route.clone()).collect());

    let mut tokens = vec![None];
    for scope in ["read", "push", "run"] {
        tokens.push(Some(server.new_token(scope, scope, &[]).await));
    }
    for (route, expected) in table {
        let (method, path) = route.split_once(' ').unwrap();
        let path = path
            .replace("{jid}", "j")
            .replace("{minion}", "a")
            .replace("{tag}", "a/b")
            .replace("{action}", "kill")
            .replace("{name}", "live.js");
        for (index, (token, &expected)) in tokens.iter().zip(expected).enumerate() {
            server.token.clone_from(token);
            let response = server.request(method.parse::<Method>().unwrap(), &path).send().await.unwrap();
            let status = response.status().as_u16();
            assert_eq!(
                if [401, 403].contains(&status) { status } else { 0 },
                expected,
                "{route} by caller {index}: {status}"
            );
            if index != 1 && path != "/events" {
                assert!(!response.text().await.unwrap().contains("secret.plan"), "{route} by caller {index}");
            }
        }
    }
}
