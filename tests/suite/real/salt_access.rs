//! Salt accounts and Salt's tokens as credentials, and secrets in real jobs.

use reqwest::{Method, RequestBuilder};

use super::lab::Lab;
use crate::support::*;

pub async fn signed_server(lab: &Lab, more: &[&str]) -> Server {
    let (socket, api) = (&lab.settings["SALT_SOCK_DIR"], &lab.settings["SALT_API_URL"]);
    let mut server = Server::stopped(&[&["--salt-socket", socket, "--salt-api", api], more].concat());
    (server.env, server.token) = (lab.account(), Some(server.new_token("admin", "read,run", &[]).await));
    server.resume().await;
    server.source_is("up").await;
    server
}

pub fn holding(server: &Server, token: &str, method: Method, path: &str) -> RequestBuilder {
    server.anonymous(method, path).header("x-auth-token", token).header("accept", "application/json")
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_salt_account_sees_only_what_it_launched_on_every_route_and_stream() {
    let lab = Lab::ready().await;
    let server = signed_server(&lab, &["--salt-readers", "sharedsecret:lab"]).await;
    let theirs = lab.publish(&["web1", "test.echo", "not yours"]).await;
    server.finished(&theirs).await;
    let token = lab.login(&server, "pinger").await;
    let (get, post) =
        (|path: &str| holding(&server, &token, Method::GET, path), |path| holding(&server, &token, Method::POST, path));
    let mut stream = Sse::open(get("/events?after=start&type=finished")).await;

    let ping = json!({ "tgt": "web1", "fun": "test.ping" });
    let mut own = vec![Answer::to(post("/api/v1/jobs").json(&ping)).await.expect(202)["jid"].clone()];
    let answer = Answer::to(post("/salt/").json(&[with(ping.clone(), json!({ "client": "local" }))])).await;
    own.push(answer.headers["location"].to_str().unwrap().rsplit('/').next().unwrap().into());
    let answer = Answer::to(post("/salt/").json(&[with(ping.clone(), json!({ "client": "local_async" }))])).await;
    own.push(answer.expect(200)["return"][0]["jid"].clone());
    own.push(Answer::to(post("/salt/minions").json(&[&ping])).await.expect(202)["return"][0]["jid"].clone());
    // Naming another's jid must not make it one's own.
    Answer::to(post("/salt/").json(&[with(ping, json!({ "client": "local_async", "jid": theirs }))])).await;
    for _ in &own {
        assert!(own.contains(&stream.next_of("finished").await["jid"]));
    }
    for path in ["/api/v1/jobs/", "/jobs/", "/salt/jobs/"] {
        Answer::to(get(&format!("{path}{theirs}"))).await.assert_problem(403, "only the jobs that it launched");
        Answer::to(get(&format!("{path}{}", text(&own[1])))).await.expect(200);
    }

    // They are the account's, so a sign-in on the page sees them too.
    let sign_in = async |password: &str| {
        let form = [("user", "pinger"), ("password", password), ("eauth", "sharedsecret")];
        Answer::to(server.anonymous(Method::POST, "/sign-in").form(&form)).await
    };
    let signed_in = sign_in(&lab.settings["SALT_API_PASSWORD"]).await;
    let cookie = signed_in.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let list = Answer::to(server.anonymous(Method::GET, "/").header("cookie", cookie)).await.text;
    assert!(own.iter().all(|jid| list.contains(text(jid))) && !list.contains(&theirs));
    let reader = lab.login(&server, "lab").await;
    Answer::to(holding(&server, &reader, Method::GET, &format!("/api/v1/jobs/{theirs}"))).await.expect(200);
    for _ in 0..20 {
        Answer::to(holding(&server, "0123abcd", Method::GET, "/api/v1/jobs"))
            .await
            .assert_problem(401, "does not know this token");
    }
    let guess = json!([{ "client": "local", "tgt": "web1", "fun": "test.ping", "username": "nobody", "password": "x", "eauth": "sharedsecret" }]);
    let guesses = futures_util::future::join_all(
        (0..20).map(|_| Answer::to(server.anonymous(Method::POST, "/salt/run").json(&guess))),
    )
    .await;
    assert!(guesses.iter().filter(|answer| answer.status == 429).count() >= 10);

    assert_eq!(Answer::to(post("/salt/logout").json(&json!([]))).await.status, 200);
    assert_eq!(stream.rest().await.last().unwrap()["type"], "stream-error");
    assert_eq!(Answer::to(get("/api/v1/jobs")).await.status, 401);
    let mut statuses = Vec::new();
    while statuses.last() != Some(&429) && statuses.len() < 30 {
        statuses.push(sign_in("guess").await.status);
    }
    assert_eq!(statuses.last(), Some(&429));
    let login = json!({ "username": "pinger", "password": "guess", "eauth": "sharedsecret" });
    assert_eq!(Answer::to(server.anonymous(Method::POST, "/salt/login").json(&login)).await.status, 429);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn tokens_that_salt_forgets_end_their_streams_and_the_server_logs_in_again() {
    let lab = Lab::ready().await;
    let server = signed_server(&lab, &[]).await;
    let launch = async || {
        let order = json!({ "tgt": "web1", "fun": "test.ping", "wait": 60 });
        Answer::to(server.request(Method::POST, "/api/v1/jobs").json(&order)).await.expect(200)["jid"].clone()
    };
    let theirs = launch().await;
    // From salt-api itself, so that jobtide does not know whose it is.
    let login = json!({ "username": "lab", "password": lab.settings["SALT_API_PASSWORD"], "eauth": "sharedsecret" });
    let session =
        Answer::to(server.http.post(format!("{}/login", lab.settings["SALT_API_URL"])).json(&login)).await.expect(200);
    let request = |method, path| holding(&server, text(&session["return"][0]["token"]), method, path);
    let own = Answer::to(
        request(Method::POST, "/api/v1/jobs").json(&json!({ "tgt": "web1", "fun": "test.ping", "wait": 60 })),
    )
    .await;
    let listed = Answer::to(request(Method::GET, "/salt/jobs")).await.expect(200);
    assert_eq!(
        json!(listed["return"][0].as_object().unwrap().keys().collect::<Vec<_>>()),
        json!([own.expect(200)["jid"]])
    );

    let mut stream = Sse::open(request(Method::GET, "/events")).await;
    lab.control("stop", "api").await;
    Answer::to(request(Method::GET, "/api/v1/jobs")).await.expect(200);
    Lab::ready().await;
    assert_says(text(&stream.rest().await.last().unwrap()["reason"]), "does not know this token");
    assert_ne!(launch().await, theirs);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn inline_pillar_in_a_real_state_run_is_stored_nowhere() {
    let lab = Lab::ready().await;
    let server = signed_server(&lab, &[]).await;
    let file = server.dir.path().join("conf");
    std::fs::write(&file, "old\n").unwrap();
    let template = "tpl:\n  file.managed:\n  - name: FILE\n  - contents: dsn tweety-Zq81x\nrun tweety-Zq81x:\n  cmd.run:\n  - name: echo tweety-Zq81x; false";
    let template = template.replace("FILE", file.to_str().unwrap());
    let jid =
        lab.publish(&["web1", "state.template_str", &template, r#"pillar={"db_password": "tweety-Zq81x"}"#]).await;
    assert_eq!(server.finished(&jid).await["status"], "failed");
    let pillar = lab.publish(&["web1", "pillar.get", "nothing", "default=a-default"]).await;
    server.finished(&pillar).await;
    assert_eq!(server.minion(&pillar, "web1").await["return"], "[redacted]");
    let stored = server.stored_text();
    assert!(stored.contains("+dsn [redacted]") && !stored.contains("tweety"));
    assert_says(server.page(&format!("/jobs/{jid}")).await.text, "cannot be run again");
}
