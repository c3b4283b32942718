//! The audit trail, and the client's address behind a proxy.

use reqwest::Method;

use crate::support::*;

async fn trail(server: &Server) -> Value {
    server.on_store(&["audit", "--json"]).await.1.parse::<Value>().unwrap()["entries"].take()
}

#[tokio::test]
async fn sign_ins_launches_kills_and_token_changes_are_stored_without_secrets() {
    let api = SaltApi::checking_tokens().await;
    let (_bus, mut server) = api.with_sign_in(&[]).await;
    let token = server.new_token("ci", "read,run", &["--minions", "a"]).await;
    server.token = Some(token.clone());
    Answer::to(server.anonymous(Method::POST, "/sign-in").form(&[("token", &token)])).await;
    let launch = async |tgt: &str| {
        let order = json!({ "tgt": tgt, "fun": "cmd.run", "arg": ["echo tweety"] });
        Answer::to(server.request(Method::POST, "/api/v1/jobs").json(&order)).await.json()["jid"].take()
    };
    let jid = launch("a").await;
    launch("b\u{1b}[2J").await;
    Answer::to(server.request(Method::POST, &format!("/api/v1/jobs/{}/kill", text(&jid)))).await.expect(202);
    let login = json!({ "username": "ann", "password": "tweety", "eauth": "auto" });
    let session = Answer::to(server.anonymous(Method::POST, "/salt/login").json(&login)).await.expect(200);
    let calls =
        json!([{ "client": "runner", "fun": "manage.up" }, { "client": "local", "tgt": "*", "fun": "test.ping" }]);
    let as_ann = server.anonymous(Method::POST, "/salt/").header("x-auth-token", text(&session["return"][0]["token"]));
    Answer::to(as_ann.json(&calls)).await.expect(200);
    server.on_store(&["token", "revoke", "ci"]).await;
    server.crash_and_resume().await;

    let entries = trail(&server).await;
    assert_has(
        &entries,
        json!([
            { "action": "token-create", "detail": "admin: read,push", "from": null },
            { "action": "token-create", "detail": "ci: read,run minions=a" },
            { "action": "sign-in", "by": "ci" },
            { "action": "launch", "by": "ci", "jid": jid, "detail": "cmd.run on a" },
            { "action": "launch-failed", "by": "ci", "jid": null },
            { "action": "kill", "by": "ci", "jid": jid, "detail": "cmd.run on a" },
            { "action": "sign-in", "by": "ann", "detail": "as auto:ann of salt" },
            { "action": "launch", "by": "ann", "detail": "manage.up on the master; test.ping on *" },
            { "action": "token-revoke", "detail": "ci" },
        ]),
    );
    assert!(text(&entries[3]["from"]).starts_with("127.") && !entries.to_string().contains("tweety"));
    let (_, table, notice) = server.on_store(&["audit", "--since", "1h", "--limit", "5"]).await;
    assert!(table.lines().count() == 6 && !table.contains('\u{1b}') && notice.contains("raise --limit"), "{table}");
}

#[tokio::test]
async fn behind_a_trusted_proxy_the_throttle_and_the_trail_see_the_client() {
    for (proxies, expected) in [("127.0.0.0/8, 10.1.1.1", Some("192.0.2.7")), ("10.1.1.1", None)] {
        let server = Server::start(&["--trusted-proxies", proxies]).await;
        let token = server.new_token("ann", "read", &[]).await;
        let sign_in = async |token: &str, from: &str| {
            let request = server.anonymous(Method::POST, "/sign-in").header("x-forwarded-for", from);
            Answer::to(request.form(&[("token", token)])).await.status
        };
        // A client can put anything before what the proxies add.
        sign_in(&token, "203.0.113.1, 192.0.2.7:4711,10.1.1.1").await;
        let from = trail(&server).await[1]["from"].take();
        assert!(text(&from).starts_with(expected.unwrap_or("127.")), "{from}");

        until("the throttle", async || (sign_in("guess", "192.0.2.7").await == 429).then_some(())).await;
        assert_eq!(sign_in("guess", "192.0.2.8").await, if expected.is_some() { 401 } else { 429 });
    }
}
