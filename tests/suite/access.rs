//! Tokens. `sign_in` has what a browser does with them.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use reqwest::Method;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

/// A server, and its token `ci`.
async fn with_token() -> (Server, String) {
    let server = Server::start(&[]).await;
    let token = server.new_token("ci", "read, PUSH", &[]).await;
    (server, token)
}

async fn revoke(server: &Server, name: &str) {
    assert_eq!(server.on_store(&["token", "revoke", name]).await.0, 0);
}

#[tokio::test]
async fn the_first_token_closes_an_open_server_and_its_streams() {
    let server = Server::start(&[]).await;
    let mut anonymous = server.sse("/events").await;
    server.new_token("ci", "read", &[]).await;
    let refused = server.get("/api/v1/jobs").await;
    refused.assert_problem(401, "jobtide token create");
    assert_says(refused.headers["www-authenticate"].to_str().unwrap(), "Bearer");
    assert_says(text(&anonymous.rest().await[1]["reason"]), "requires sign-in");
}

#[tokio::test]
async fn a_server_stays_closed_after_its_last_token_is_revoked() {
    let (mut server, _) = with_token().await;
    revoke(&server, "ci").await;
    server.crash_and_resume().await;
    assert_eq!(server.get("/api/v1/jobs").await.status, 401);
}

#[tokio::test]
async fn a_token_serves_as_a_basic_password() {
    let (server, token) = with_token().await;
    let as_password = server.request(Method::POST, "/api/v1/reports").basic_auth("puppet", Some(&token));
    Answer::to(as_password.json(&published("j", &[]))).await.expect(200);
}

#[tokio::test]
async fn a_command_takes_a_token_with_a_stray_space() {
    let (mut server, token) = with_token().await;
    server.token = Some(format!("{token} "));
    server.push([published("j", &[])]).await;
    assert_eq!(server.run(&["watch", "j"]).await.0, 4);
}

#[tokio::test]
async fn a_token_is_stored_only_as_a_digest() {
    let (mut server, token) = with_token().await;
    server.token = Some(token.clone());
    server.push([published("j", &[])]).await;
    assert!(!server.stored_text().contains(&token[3..]));
}

#[tokio::test]
async fn only_its_owner_may_open_the_store() {
    let (server, _) = with_token().await;
    for file in std::fs::read_dir(server.store()).unwrap().map(|file| file.unwrap().path()).chain([server.store()]) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }
}

#[tokio::test]
async fn the_token_command_refuses_a_name_that_is_taken_or_unknown() {
    let (server, _) = with_token().await;
    assert_says(server.on_store(&["token", "create", "ci", "--scope", "read"]).await.2, "already a token `ci`");
    assert_says(server.on_store(&["token", "revoke", "cj"]).await.2, "no token `cj`");
}

#[tokio::test]
async fn a_revoked_token_is_refused_and_listed_as_revoked() {
    let (mut server, token) = with_token().await;
    server.token = Some(token);
    server.get("/api/v1/jobs").await.expect(200);
    revoke(&server, "ci").await;
    server.get("/api/v1/jobs").await.assert_problem(401, "`ci` was revoked");
    let listed: Value = serde_json::from_str(&server.on_store(&["token", "list", "--json"]).await.1).unwrap();
    assert_has(&listed["tokens"], json!([{ "name": "ci", "scopes": ["read", "push"], "status": "revoked" }]));
}

#[tokio::test]
async fn a_busy_sender_is_refused_as_soon_as_it_is_no_longer_admitted() {
    let mut server = Server::start(&[]).await;
    let post = async |server: &Server, minion| server.post_reports(returned("j", minion, 0).to_string()).await;
    post(&server, "open").await.expect(200);
    let (reader, pusher) = (server.new_token("r", "read", &[]).await, server.new_token("ci", "push", &[]).await);
    let refused = post(&server, "closed").await;
    refused.assert_problem(401, "requires sign-in");
    assert_says(refused.headers["www-authenticate"].to_str().unwrap(), "Bearer");

    server.token = Some(pusher);
    post(&server, "with-token").await.expect(200);
    revoke(&server, "ci").await;
    post(&server, "revoked").await.assert_problem(401, "`ci` was revoked");
    server.token = Some(reader);
    post(&server, "reader").await.assert_problem(403, "lacks the scope");
    assert_has(&server.job("j").await["minions"], json!([{ "minion": "open" }, { "minion": "with-token" }]));
}

#[tokio::test]
async fn the_first_start_that_needs_sign_in_prints_a_command_that_gets_you_in() {
    let mut server = Server::stopped(&["--public-url", "https://jobs.example.org"]);
    let mut child = server.command().stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = async || soon("a line", lines.next_line()).await.unwrap().unwrap();
    server.url = next().await.split([' ', ',']).find(|word| word.starts_with("http")).unwrap().into();
    assert_says(next().await, "as it has a public URL");
    let command = next().await + &next().await;
    assert_eq!(server.get("/api/v1/jobs").await.status, 401);
    let (_, token, _) = outcome(&mut jobtide(&command.split_whitespace().skip(1).collect::<Vec<_>>())).await;
    server.token = Some(token.trim().into());
    server.get("/api/v1/jobs").await.expect(200);
}

#[tokio::test]
async fn no_auth_waives_reading_and_pushing_but_never_launching() {
    let server = Server::start(&["--no-auth"]).await;
    server.new_token("ci", "read", &[]).await;
    server.push([published("j", &["a"])]).await;
    assert_eq!(server.jobs("").await.len(), 1);
    for path in ["/api/v1/jobs", "/api/v1/jobs/j/kill"] {
        Answer::to(server.request(Method::POST, path)).await.assert_problem(401, "need a credential");
    }
}

#[tokio::test]
async fn idle_streams_end_with_their_token_and_a_new_one_resumes_without_loss() {
    let mut server = Server::start(&[]).await;
    let admin = server.new_token("admin", "read,push", &[]).await;
    server.token = Some(admin.clone());
    server.push([published("j", &["a", "b"])]).await;
    for (name, minion, more, reason) in
        [("brief", "a", &["--expires", "5"][..], "has expired"), ("cut", "b", &[], "was revoked")]
    {
        server.token = Some(server.new_token(name, "read", more).await);
        let mut sse = server.sse("/events").await;
        let mut ws = server.ws("").await;
        let revoke = async {
            assert!(!more.is_empty() || server.on_store(&["token", "revoke", name]).await.0 == 0);
        };
        let (poll, sse, ws, ()) = tokio::join!(server.get("/api/v1/jobs/j?wait=600"), sse.rest(), ws.rest(), revoke);
        poll.assert_problem(401, reason);
        for events in [&sse, &ws] {
            assert_eq!(briefs(events), ["ready", "stream-error"]);
            assert_says(text(&events[1]["reason"]), reason);
        }
        server.token = Some(admin.clone());
        server.push([started("j", minion)]).await;
        let mut resumed = server.sse(&format!("/events?after={}", text(&sse[1]["id"]))).await;
        assert_eq!(
            briefs(&resumed.through("minion-started").await),
            ["ready".into(), format!("minion-started {minion}")]
        );
    }
}

#[tokio::test]
async fn a_run_token_launches_as_the_servers_account_and_sees_only_that() {
    let api = SaltApi::start(|call| Script::Return(json!({ "jid": call["jid"], "minions": ["a"] }))).await;
    let (mut bus, mut server) = api.with_sign_in(&[]).await;
    bus.new_job("theirs", &["a"], json!({ "user": "runner" })).await;
    server.push([with(published("pushed", &["a"]), json!({ "user": "runner" }))]).await;
    server.token = Some(server.new_token("runner", "run", &[]).await);
    let mut ws = server.ws("after=start&type=published").await;

    let (code, jid, stderr) = outcome(
        server.client(&["run", "a", "test.ping", "--async"]).env_remove("SALTAPI_USER").env_remove("SALTAPI_PASS"),
    )
    .await;
    assert_eq!(code, 0, "{stderr}");
    let jid = jid.trim();
    assert_eq!(ws.next_of("published").await["jid"], jid);
    ws.send(json!({ "op": "subscribe", "after": "start" })).await;
    assert_eq!(ws.next_of("published").await["jid"], jid);
    assert_has(&json!(server.jobs("").await), json!([{ "jid": jid }]));
    assert_eq!(server.job(jid).await["fun"], "test.ping");
    let history = server.page("/minions/a").await.text;
    assert!(history.contains(jid) && !history.contains("theirs") && !history.contains("pushed"));
    for other in ["theirs", "pushed", "none"] {
        server.get(&format!("/api/v1/jobs/{other}")).await.assert_problem(403, "lacks the scope `read`");
    }
}
