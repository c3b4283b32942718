//! A server with something of every kind in its store: each source, status, type of event and table.

use reqwest::Method;

use crate::support::*;

pub struct Sample {
    pub server: Server,
    /// Tokens, a cookie, and the jid that a key launched.
    pub secrets: Value,
    _sources: (Bus, SaltApi, Heat),
}

pub fn launching(server: &Server) -> reqwest::RequestBuilder {
    let order = json!({ "tgt": "a", "fun": "cmd.run", "arg": ["uptime"] });
    server.request(Method::POST, "/api/v1/jobs").header("idempotency-key", "once").json(&order)
}

/// Any second launch fails.
pub async fn salt_api() -> SaltApi {
    SaltApi::start(|_| Script::Status(500)).await
}

/// An update that has one resource done, and another at work.
pub fn cloud() -> Cloud {
    let mut cloud = Cloud::default();
    cloud.stack("web", "UPDATE_IN_PROGRESS", 100);
    for (resource, status) in [
        ("web", "UPDATE_IN_PROGRESS"),
        ("app", "CREATE_IN_PROGRESS"),
        ("app", "CREATE_COMPLETE"),
        ("app", "DELETE_IN_PROGRESS"),
        ("app", "DELETE_COMPLETE"),
        ("db", "UPDATE_IN_PROGRESS"),
    ] {
        cloud.event("web", resource, status, 100);
    }
    cloud
}

/// Whose repeats a later release must still know for what they are.
pub fn pushed() -> Vec<Value> {
    let steps = json!([
        { "id": "fetch", "status": "succeeded", "changed": true, "changes": { "diff": "+zażółć ✓" }, "duration_ms": 1.5 },
        { "id": "migrate", "status": "failed", "comment": "schema is locked" },
        { "id": "restart", "status": "skipped" },
    ]);
    let call =
        json!({ "arg": ["4.2", { "password": "hunter22" }], "tgt": "web*", "user": "ann", "timeout": 31_536_000 });
    vec![
        with(published("deploy/1", &["a", "b", "c"]), call),
        with(returned("deploy/1", "a", 2), json!({ "steps": steps, "return": { "nul": "\0", "n": 1.25 } })),
        with(returned("deploy/1", "b", 0), json!({ "return": "long ".repeat(1000), "truncated": true })),
        with(returned("deploy/1", "b", 1), json!({ "return": "again" })),
        returned("deploy/1", "stranger", 0),
        progress("deploy/1", "c", 1, 3),
        with(published("halted", &["a"]), json!({ "open": true, "parent": "deploy/1", "arg": ["x".repeat(5000)] })),
        json!({ "type": "closed", "jid": "halted", "status": "superseded", "reason": "overtaken" }),
        published("nobody", &[]),
    ]
}

pub async fn make(mut server: Server) -> Sample {
    let heat = Heat::start(Cloud::default()).await;
    let api = SaltApi::start(|call| match text(&call["fun"]) {
        "cmd.run" => Script::Return(json!({ "jid": call["jid"], "minions": ["a"] })),
        _ => Script::Return(json!({})),
    })
    .await;
    let token = server.new_token("admin", "read,push,run", &[]).await;
    let revoked = server.new_token("old", "read", &["--expires", "1d"]).await;
    assert_eq!(server.on_store(&["token", "revoke", "old"]).await.0, 0);
    server.token = Some(token.clone());
    server.args.extend(["--heat-url", &heat.url, "--heat-poll", "0.05", "--probe-after", "1h"].map(Into::into));
    let (mut bus, server) = api.connect(server).await;
    heat.polled().await;

    server.push(pushed()).await;
    server.push([with(published("slow", &["late", "silent"]), json!({ "timeout": 0.1 }))]).await;
    server.finished("slow").await;
    server.push([returned("slow", "late", 0)]).await;
    let call = with(published("printing", &["a"]), json!({ "arg": ["token=plum-orchard"], "timeout": 31_536_000 }));
    server.push([call, printed("printing", "a", 0, &format!("{}as plum-or", "line\n".repeat(200)))]).await;
    let puppet = std::fs::read(source_file("tests/recordings/puppet/failed.yaml")).unwrap();
    Answer::to(server.request(Method::POST, "/api/v1/puppet").body(puppet)).await.expect(200);
    heat.change(|empty| *empty = cloud());
    server.job_when("e0", |job| job["counts"]["running"] == 1).await;

    for name in ["failing_state", "conflict", "kill_job"] {
        bus.write(&std::fs::read(source_file(&format!("tests/recordings/salt-3008.4/{name}.ipc.bin"))).unwrap()).await;
    }
    let (launched, ()) = tokio::join!(Answer::to(launching(&server)), async {
        let call = api.call("cmd.run", 0).await;
        bus.new_job(text(&call["jid"]), &["a"], json!({ "fun": "cmd.run" })).await;
    });
    let launched = launched.expect(202)["jid"].take();
    bus.stop();
    server.source_is("down").await;
    bus.listen();
    bus.accept().await;
    bus.ret(text(&launched), "a", json!({})).await;
    server.finished(text(&launched)).await;

    let signed_in = Answer::to(server.anonymous(Method::POST, "/sign-in").form(&[("token", &token)])).await;
    let cookie = signed_in.headers["set-cookie"].to_str().unwrap().split(';').next();
    let secrets = json!({ "token": token, "revoked": revoked, "cookie": cookie, "launched": launched });
    Sample { server, secrets, _sources: (bus, api, heat) }
}

/// The whole log.
pub async fn events(server: &Server) -> Vec<Value> {
    let (mut stream, mut events) = (server.sse("/events?after=start").await, Vec::new());
    let last = server.metric("events_total").await as usize;
    while events.len() < last {
        events.extend(Some(stream.next().await).filter(|event| event["seq"].is_u64()));
    }
    events
}

/// Every job, group and minion, and the list under each kind of filter, by their paths.
pub async fn answers(server: &Server) -> serde_json::Map<String, Value> {
    let filters = [
        "limit=1000",
        "status=failed",
        "fun=state.*",
        "minion=db1",
        "user=ann",
        "source=heat",
        "parent=deploy/1",
        "q=4.2",
    ];
    let mut paths = Vec::from(filters.map(|filter| format!("/api/v1/jobs?{filter}")));
    for job in server.jobs("limit=1000").await {
        let href = text(&job["href"]);
        paths.extend([format!("{href}?returns=true"), format!("{href}/groups")]);
        let minions = server.get(href).await.expect(200)["minions"].take();
        paths.extend(minions.as_array().unwrap().iter().map(|row| format!("{href}/minions/{}", text(&row["minion"]))));
    }
    let mut answers = serde_json::Map::new();
    for path in paths {
        answers.insert(path.clone(), server.get(&path).await.expect(200));
    }
    answers
}
