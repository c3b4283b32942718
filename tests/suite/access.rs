//! Tokens, and signing in with them.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use reqwest::Method;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn the_first_token_closes_an_open_server_for_good_and_is_stored_only_as_a_digest() {
    let mut server = Server::start(&[]).await;
    let mut anonymous = server.sse("/events").await;
    let token = server.new_token("ci", "read, PUSH", &[]).await;
    let refused = server.get("/api/v1/jobs").await;
    refused.assert_problem(401, "jobtide token create");
    assert_says(refused.headers["www-authenticate"].to_str().unwrap(), "Bearer");
    assert_says(text(&anonymous.rest().await[1]["reason"]), "requires sign-in");

    let as_password = server.request(Method::POST, "/api/v1/reports").basic_auth("puppet", Some(&token));
    Answer::to(as_password.json(&published("j", &[]))).await.expect(200);
    server.token = Some(format!("{token} "));
    assert_eq!(server.run(&["watch", "j"]).await.0, 4);
    assert!(!server.stored_text().contains(&token[3..]));
    for file in std::fs::read_dir(server.store()).unwrap().map(|file| file.unwrap().path()).chain([server.store()]) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }

    assert_says(server.on_store(&["token", "create", "ci", "--scope", "read"]).await.2, "already a token `ci`");
    assert_says(server.on_store(&["token", "revoke", "cj"]).await.2, "no token `cj`");
    assert_eq!(server.on_store(&["token", "revoke", "ci"]).await.0, 0);
    server.get("/api/v1/jobs").await.assert_problem(401, "`ci` was revoked");
    let listed: Value = serde_json::from_str(&server.on_store(&["token", "list", "--json"]).await.1).unwrap();
    assert_has(&listed["tokens"], json!([{ "name": "ci", "scopes": ["read", "push"], "status": "revoked" }]));
    server.token = None;
    server.crash_and_resume().await;
    assert_eq!(server.get("/api/v1/jobs").await.status, 401);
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
        let (mut sse, mut ws) = (server.sse("/events").await, server.ws("").await);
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
async fn a_browser_signs_in_where_it_was_going_and_its_cookie_ends_with_its_token_or_its_sign_out() {
    let server = Server::start(&[]).await;
    let token = server.new_token("ann", "read", &[]).await;
    let asked = server.page("/?q=x&status=failed").await;
    assert_eq!(asked.status, 401);
    assert_says(&asked.text, r#"name="next" value="/?q=x&#38;status=failed""#);

    let sign_in = async |token: &str, next: &str| {
        Answer::to(server.request(Method::POST, "/sign-in").form(&[("token", token), ("next", next)])).await
    };
    let cookie_of =
        |answer: Answer| answer.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    let with = async |cookie: &str, method, path| {
        Answer::to(server.request(method, path).header("cookie", format!("theme=x; {cookie}"))).await
    };
    for (next, location) in [
        ("/?q=x", "/?q=x"),
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("https://example.org", "/"),
        ("/\t/x", "/"),
    ] {
        let answer = sign_in(&format!(" {token}\n"), next).await;
        assert_eq!((answer.status, answer.headers["location"].to_str().unwrap()), (303, location));
        assert_says(answer.headers["set-cookie"].to_str().unwrap(), "HttpOnly; SameSite=Lax");
    }
    let (first, second) = (cookie_of(sign_in(&token, "/").await), cookie_of(sign_in(&token, "/").await));
    assert_says(with(&first, Method::GET, "/").await.text, "Sign out");
    assert_eq!(with(&first, Method::POST, "/sign-out").await.status, 303);
    assert_eq!((with(&first, Method::GET, "/").await.status, with(&second, Method::GET, "/").await.status), (401, 200));

    let mut failures = 0;
    let throttled = loop {
        match sign_in("jt_guess", "/").await {
            answer if answer.status == 401 && failures < 100 => failures += 1,
            answer => break answer,
        }
    };
    assert_eq!((throttled.status, throttled.headers.contains_key("retry-after")), (429, true));
    assert_eq!(sign_in(&token, "/").await.status, 303, "a good token is never locked out");
    server.on_store(&["token", "revoke", "ann"]).await;
    assert_eq!(with(&second, Method::GET, "/").await.status, 401);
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
