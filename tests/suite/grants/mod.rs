//! Tokens that are limited to some minions. `real::salt_acl` does the same for Salt's accounts.

mod launching;
mod pushing;
mod same_answers;

use reqwest::Method;

use crate::support::*;

/// A server whose helpers read only `web*`, and the token that can push for everyone.
async fn limited_to_web() -> (Server, String) {
    let mut server = Server::stopped(&[]);
    let pusher = server.new_token("pusher", "read,push", &[]).await;
    server.limit_to("web*", "read").await;
    server.resume().await;
    (server, pusher)
}

async fn post_as(server: &Server, token: &str, reports: impl IntoIterator<Item = Value>) -> Answer {
    Answer::to(server.anonymous(Method::POST, "/api/v1/reports").bearer_auth(token).json(&Value::from_iter(reports)))
        .await
}

async fn push_as(server: &Server, token: &str, reports: impl IntoIterator<Item = Value>) {
    post_as(server, token, reports).await.expect(200);
}

fn closed(jid: &str, status: Option<&str>) -> Value {
    json!({ "type": "closed", "jid": jid, "status": status })
}

/// Without `ready` and `end`.
async fn events_so_far(server: &Server, query: &str) -> Vec<Value> {
    let mut events = server.sse(&format!("/events?until=now&{query}")).await.rest().await;
    events.retain(|event| event["seq"].is_number());
    events
}

#[tokio::test]
async fn a_part_ends_and_is_revised_by_its_own_minions_while_the_others_run() {
    let (server, pusher) = limited_to_web().await;
    let announced = with(published("j", &["db1", "web1", "web2"]), json!({ "timeout": 2, "tgt": "db1,web1,web2" }));
    push_as(&server, &pusher, [announced, returned("j", "web1", 0)]).await;
    let mut stream = server.sse("/events?after=start").await;
    let keep_running = async {
        until("the part to time out", async || {
            push_as(&server, &pusher, [started("j", "db1")]).await;
            (server.job("j").await["status"] == "timed-out").then_some(())
        })
        .await;
    };
    let (waited, ()) = tokio::join!(server.get("/api/v1/jobs/j?wait=60"), keep_running);
    let part =
        json!({ "status": "timed-out", "partial": true, "tgt": "web1,web2", "counts": { "total": 2, "running": 0 } });
    assert_has(&waited.expect(200), part);
    let events = stream.through("finished").await;
    assert_eq!(briefs(&events), ["ready", "published", "minion-returned web1", "timed-out web2", "finished"]);
    assert_has(&events[1], json!({ "minions": ["web1", "web2"], "total": 2, "tgt": "web1,web2" }));
    assert_has(&events[4], json!({ "status": "timed-out", "job_status": "timed-out", "unsuccessful": ["web2"] }));

    push_as(&server, &pusher, [returned("j", "web2", 0), returned("j", "db1", 1)]).await;
    let revised = json!({ "status": "succeeded", "revised": true, "previous_status": "timed-out", "unsuccessful": [] });
    assert_has(&stream.next_of("finished").await, revised);
    assert_eq!(server.history("j").await.len(), 6);
    assert_eq!(server.run(&["watch", "j"]).await.0, 0);
    assert_says(server.run(&["show", "j"]).await.1, "only your minions");
}

#[tokio::test]
async fn a_stream_resumes_from_each_of_its_ids_with_exactly_the_rest() {
    let (server, pusher) = limited_to_web().await;
    for jid in ["1", "2"] {
        push_as(&server, &pusher, whole_job(jid, &[("db1", ""), ("web1", "x"), ("db2", "")])).await;
    }
    push_as(&server, &pusher, [returned("2", "db3", 0)]).await;
    let all = events_so_far(&server, "after=start").await;
    assert_eq!(all.len(), 6);
    for (index, event) in all.iter().enumerate() {
        let rest = server.sse(&format!("/events?until=now&after={}", text(&event["id"]))).await.rest().await;
        assert_eq!(rest[1..rest.len() - 1], all[index + 1..], "after {event}");
    }
}

#[tokio::test]
async fn a_part_of_an_open_job_runs_until_that_is_closed_and_takes_no_verdict_that_covers_others() {
    let (server, pusher) = limited_to_web().await;
    let open = |jid, minions| with(published(jid, minions), json!({ "open": true }));
    push_as(&server, &pusher, [open("shared", &["db1", "web1"]), returned("shared", "web1", 0)]).await;
    assert_eq!(server.job("shared").await["status"], "running");
    // This makes no event, as db1 is still awaited.
    push_as(&server, &pusher, [closed("shared", None)]).await;
    assert_eq!(server.get("/api/v1/jobs/shared?wait=60").await.json()["status"], "succeeded");
    push_as(&server, &pusher, [closed("shared", Some("failed"))]).await;
    assert_has(&json!(server.history("shared").await), json!([{}, {}, { "type": "finished", "status": "succeeded" }]));

    push_as(&server, &pusher, [open("own", &["web1"]), returned("own", "web1", 0), closed("own", Some("failed"))])
        .await;
    assert_has(&server.job("own").await, json!({ "status": "failed", "partial": null }));
    assert_has(&json!(server.history("own").await), json!([{}, {}, { "status": "failed", "revised": null }]));
}

#[tokio::test]
async fn a_list_finds_rare_jobs_behind_many_of_others_and_pages_through_them() {
    let (server, pusher) = limited_to_web().await;
    let minion = |number: usize| if number.is_multiple_of(150) { "web1" } else { "db1" };
    push_as(&server, &pusher, (0..700).flat_map(|number| whole_job(&number.to_string(), &[(minion(number), "")])))
        .await;
    let (mut next, mut jids) = (json!("/api/v1/jobs?limit=2"), Vec::new());
    while let Some(path) = next.as_str() {
        let page = server.get(path).await.expect(200);
        jids.extend(page["jobs"].as_array().unwrap().iter().map(|job| job["jid"].clone()));
        next = page["next"].clone();
    }
    assert_eq!(jids, ["600", "450", "300", "150", "0"]);
}

#[tokio::test]
async fn a_job_of_an_older_store_has_parts_too() {
    let (mut server, pusher) = limited_to_web().await;
    push_as(&server, &pusher, whole_job("ended", &[("web1", ""), ("db1", "x")])).await;
    push_as(&server, &pusher, [published("running", &["db1", "web1", "web2"])]).await;
    server.stop(rustix::process::Signal::TERM).await;
    for table in ["jobs", "minions"] {
        server.execute(&format!(r#"UPDATE {table} SET state = replace(state, '"marks"', '"unknown"')"#));
    }
    server.resume().await;
    push_as(&server, &pusher, [returned("running", "web1", 0), returned("running", "web2", 0)]).await;
    for (jid, total) in [("ended", 1), ("running", 2)] {
        let events = server.history(jid).await;
        assert_eq!(events.len(), total + 2, "{:?}", briefs(&events));
        assert_has(&events[total + 1], json!({ "status": "succeeded", "counts": { "total": total } }));
    }
}

#[tokio::test]
async fn limits_are_listed_and_taken_as_people_type_them() {
    let server = Server::stopped(&[]);
    let typed = ["--minions", "\u{feff}web*, db1\rdb2,\r\n", "--minions", "mq?", "--funs", "test.*"];
    server.new_token("ci", "run", &typed).await;
    let listed: Value = server.on_store(&["token", "list", "--json"]).await.1.parse().unwrap();
    assert_has(&listed["tokens"][0], json!({ "minions": "mq?,web*, db1,db2", "funs": "test.*" }));
    assert_says(server.on_store(&["token", "list"]).await.1, "funs=test.*");
    for (flags, fault) in [
        (["--minions", ""], "leave the flag out for no limit"),
        (["--minions", "web["], "never closed"),
        (["--funs", "test.*"], "limits only the scope `run`"),
    ] {
        let (code, _, stderr) =
            server.on_store(&[&["token", "create", "x", "--scope", "read"], &flags[..]].concat()).await;
        assert!(code == 2 && stderr.contains(fault), "{stderr}");
    }
}

#[tokio::test]
async fn a_part_of_an_open_job_finishes_when_that_is_closed() {
    let (server, pusher) = limited_to_web().await;
    let announced = with(published("j", &["db1", "web1"]), json!({ "open": true, "tgt": "web1 db1" }));
    push_as(&server, &pusher, [announced, returned("j", "web1", 0)]).await;
    let mut stream = server.sse("/api/v1/jobs/j/events").await;
    push_as(&server, &pusher, [closed("j", None)]).await;
    let events = stream.rest().await;
    assert_eq!(briefs(&events), ["ready", "published", "minion-returned web1", "finished"]);
    assert_eq!(events[1]["tgt"], "web1");
}

#[tokio::test]
async fn a_sources_verdict_is_revised_when_a_hidden_minion_joins() {
    let (server, pusher) = limited_to_web().await;
    let announced = with(published("j", &["web1"]), json!({ "open": true }));
    push_as(&server, &pusher, [announced, returned("j", "web1", 0), closed("j", Some("failed"))]).await;
    push_as(&server, &pusher, [returned("j", "db1", 1)]).await;
    let verdicts = json!([{ "status": "failed" }, { "status": "succeeded", "revised": true }]);
    assert_has(&json!(events_so_far(&server, "after=start&type=finished").await), verdicts);
}

#[tokio::test]
async fn a_limit_in_another_syntax_is_refused() {
    let server = Server::stopped(&[]);
    for limit in ["web*,!web1", "web1 db1", "G@role:db", "web{1,2}", "web* and not web1", "web1|db1", r"web\..*"] {
        let (code, _, stderr) = server.on_store(&["token", "create", "t", "--scope", "read", "--minions", limit]).await;
        assert_eq!(code, 2, "{limit}");
        assert_says(stderr, "has no special meaning here");
    }
    server.new_token("t", "read", &["--minions", r"web[!1], db1,my\ host"]).await;
}
