//! Pushing reports, and reading jobs back.

use reqwest::Method;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

fn failed_steps() -> Value {
    json!([{ "id": "migrate", "status": "failed", "comment": "locked", "duration_ms": 2.5 }])
}

/// All the reports of the job `deploy-42`.
fn deployment() -> [Value; 5] {
    [
        with(
            published("deploy-42", &["web1", "members/0"]),
            json!({ "arg": ["4.2"], "tgt": "web*", "user": "ann", "timeout": 120 }),
        ),
        started("deploy-42", "web1"),
        progress("deploy-42", "web1", 1, 3),
        with(returned("deploy-42", "web1", 0), json!({ "changed": true, "return": { "version": "4.2" } })),
        with(returned("deploy-42", "members/0", 0), json!({ "steps": failed_steps() })),
    ]
}

async fn deployed() -> Server {
    let server = Server::start(&[]).await;
    server.push(deployment()).await;
    server
}

#[tokio::test]
async fn reports_are_taken_one_after_another_under_curls_default_content_type() {
    let server = Server::start(&[]).await;
    let request =
        server.request(Method::POST, "/api/v1/reports").header("content-type", "application/x-www-form-urlencoded");
    let body = deployment().map(|report| format!("{report:#}\r\n")).concat();
    let receipt = Answer::to(request.body(body)).await.expect(200);
    assert_has(&receipt, json!({ "accepted": 5, "duplicates": 0, "timeout": 120.0 }));
}

#[tokio::test]
async fn reports_that_are_pushed_again_are_duplicates() {
    let server = Server::start(&[]).await;
    let receipt = server.push(deployment()).await;
    assert_has(
        &server.push(deployment()).await,
        json!({ "accepted": 0, "duplicates": 5, "cursor": receipt["cursor"] }),
    );
}

#[tokio::test]
async fn a_pushed_job_reads_back_as_the_contract_says() {
    let server = Server::start(&[]).await;
    let receipt = server.push(deployment()).await;
    let job = server.get("/api/v1/jobs/deploy-42?returns=true").await.expect(200);
    assert_has(
        &job,
        json!({
            "jid": "deploy-42", "source": "push", "fun": "deploy", "arg": ["4.2"], "tgt": "web*", "user": "ann",
            "status": "failed", "cursor": receipt["cursor"], "next": null,
            "counts": { "total": 2, "changed": 1, "pending": 0, "running": 0, "succeeded": 1, "failed": 1,
                        "blocked": 0, "killed": 0, "skipped": 0, "timed-out": 0 },
            "minions": [
                { "minion": "members/0", "status": "failed", "changed": false, "reason": "migrate: locked" },
                { "minion": "web1", "status": "succeeded", "changed": true, "reason": null, "return": { "version": "4.2" } },
            ],
        }),
    );
    assert!(
        text(&job["published_at"]).parse::<jiff::Timestamp>().unwrap() <= text(&job["finished_at"]).parse().unwrap()
    );
}

#[tokio::test]
async fn a_job_leaves_out_its_returns_unless_they_are_asked_for() {
    assert_eq!(deployed().await.job("deploy-42").await["minions"][1].get("return"), None);
}

#[tokio::test]
async fn a_jobs_page_is_json_for_a_client_that_is_no_browser() {
    let server = deployed().await;
    assert_eq!(server.get("/jobs/deploy-42").await.json()["counts"], server.job("deploy-42").await["counts"]);
}

#[tokio::test]
async fn a_minions_second_return_is_kept_beside_its_first() {
    let server = deployed().await;
    server.push([returned("deploy-42", "members/0", 9)]).await;
    let other_returns = json!([{ "retcode": 9, "return": "members/0 says 9" }]);
    let expected = json!({ "return": "members/0 says 0", "steps": failed_steps(), "other_returns": other_returns });
    assert_has(&server.minion("deploy-42", "members%2F0").await, expected);
}

#[tokio::test]
async fn if_one_report_is_invalid_none_is_taken() {
    let server = Server::start(&[]).await;
    let answer = server
        .post_reports(format!(
            "{}\n{}",
            published("j", &["a"]),
            with(returned("j", "a", 0), json!({ "minion": 1.5, "retcode": [] }))
        ))
        .await;
    answer.assert_problem(400, "line 2: field `retcode`");
    assert_has(&answer.json(), json!({ "line": 2, "field": "retcode" }));
    server.get("/api/v1/jobs/j").await.assert_problem(404, "no job `j`");
}

#[tokio::test]
async fn a_body_past_the_limit_is_refused_before_it_is_sent() {
    let server = Server::start(&[]).await;
    let mut socket = tokio::net::TcpStream::connect(server.address()).await.unwrap();
    let head =
        format!("POST /api/v1/reports HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n", (32 << 20) + 1);
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut answer = String::new();
    soon("the refusal", socket.read_to_string(&mut answer)).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("32 MiB"), "{answer}");
}

/// With the job `j`, whose minions are `m00000` and so on.
async fn with_job_of(minions: usize) -> Server {
    let server = Server::start(&[]).await;
    let names: Vec<_> = (0..minions).map(|n| format!("m{n:05}")).collect();
    server.push([with(published("j", &[]), json!({ "minions": names }))]).await;
    server
}

#[tokio::test]
async fn a_job_has_at_most_100_000_minions() {
    let server = with_job_of(100_000).await;
    server.post_reports(started("j", "one-more").to_string()).await.assert_problem(400, "more than 100000 minions");
    server.push([started("j", "m01000")]).await;
}

#[tokio::test]
async fn a_jobs_minions_come_1000_a_page() {
    let server = with_job_of(2500).await;
    server.push([started("j", "m01000")]).await;
    let first = server.job("j").await;
    assert_eq!(first["minions"].as_array().unwrap().len(), 1000);
    assert_has(
        &server.get(text(&first["next"])).await.json()["minions"][0],
        json!({ "minion": "m01000", "status": "running" }),
    );
    assert_has(&server.job("j?status=running").await, json!({ "minions": [{ "minion": "m01000" }], "next": null }));
}

async fn with_three_jobs() -> Server {
    let server = Server::start(&[]).await;
    for (jid, minion, more) in [
        ("j1", "web1", json!({ "fun": "state.apply", "user": "ann", "arg": ["Nginx 100%"] })),
        ("j2", "db1", json!({ "fun": ["test.ping", "cmd.run"], "user": "bob", "parent": "j1" })),
        ("j3", "web2", json!({ "fun": "state.sls", "arg": ["x".repeat(5000)] })),
    ] {
        server.push([with(published(jid, &[minion]), more)]).await;
    }
    server.push([returned("j1", "web1", 0), returned("j2", "db1", 1)]).await;
    server
}

#[tokio::test]
async fn the_list_takes_each_filter() {
    let server = with_three_jobs().await;
    for (query, expected) in [
        ("", "j3 j2 j1"),
        ("status=running,failed", "j3 j2"),
        ("fun=state.*", "j3 j1"),
        ("fun=cmd.run", "j2"),
        ("minion=web?&status=succ*", "j1"),
        ("minion=db1", "j2"),
        ("user=ann&user=bob", "j2 j1"),
        ("source=salt", ""),
        ("parent=j1", "j2"),
        ("q=nginx+ANN", "j1"),
        ("q=%25", "j1"),
        ("q='", ""),
        ("since=1h", "j3 j2 j1"),
        ("since=2000-01-01&until=2000-01-02T00:00:00+02:00", ""),
    ] {
        let jobs = server.jobs(query).await;
        assert_eq!(jobs.iter().map(|job| text(&job["jid"])).collect::<Vec<_>>().join(" "), expected, "{query}");
    }
}

#[tokio::test]
async fn the_list_pages_newest_first_and_a_new_job_shifts_no_page() {
    let server = with_three_jobs().await;
    let first = server.get("/api/v1/jobs?limit=2&source=push").await.json();
    assert_has(&first["jobs"], json!([{ "jid": "j3", "arg": null, "arg_omitted": true }, { "jid": "j2", "arg": [] }]));
    server.push([published("newer", &[])]).await;
    assert_has(&server.get(text(&first["next"])).await.json(), json!({ "jobs": [{ "jid": "j1" }], "next": null }));
}

#[tokio::test]
async fn wait_holds_until_the_job_finishes_and_answers_200_either_way() {
    let server = Server::start(&[]).await;
    let (job, ()) = tokio::join!(server.job("j?wait=600"), async {
        server.push([published("j", &["a"])]).await;
        assert_eq!(server.job("j?wait=0.2").await["status"], "running");
        server.push([returned("j", "a", 0)]).await;
    });
    assert_eq!(job["status"], "succeeded");
}

#[tokio::test]
async fn a_bad_request_is_a_problem_that_names_its_cause() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"])]).await;
    for (path, status, detail) in [
        ("/api/v1/jobs?colour=red", 400, "`colour` is not a parameter here; this takes status, fun"),
        ("/api/v1/jobs?limit=0", 400, "`limit` must be a whole number from 1 to 1000"),
        ("/api/v1/jobs?status=done", 400, "`status` has \"done\", which is none of running"),
        ("/api/v1/jobs?since=soonish", 400, "`since` must be a time"),
        ("/api/v1/jobs?before=x", 400, "`before` is not a place"),
        ("/api/v1/jobs/j?wait=-1", 400, "`wait` must be a number of seconds"),
        ("/api/v1/jobs/j?wait=1&wait=2", 400, "`wait` is given more than once"),
        ("/api/v1/jobs/a%0Ab", 400, "control characters"),
        ("/api/v1/jobs/j/minions/b", 404, "job `j` has no minion `b`"),
        ("/api/v1/jobs/k/events", 404, "no job `k`"),
        ("/api/v1/reports", 405, "does not take GET"),
        ("/api/v2", 404, "there is nothing at /api/v2"),
        ("/events?jid=", 400, "`jid` has an empty value"),
        ("/events?minion=web[1", 400, "`minion` has a `[` that is never closed"),
        ("/events?type=finished,finshed", 400, "`type` has \"finshed\""),
        ("/ws?jids=j", 400, "`jids` is not a parameter"),
        ("/ws", 400, "for curl, use /events"),
    ] {
        server.get(path).await.assert_problem(status, detail);
    }
}

#[tokio::test]
async fn other_web_sites_are_kept_out() {
    let server = Server::start(&[]).await;
    let push = |name, value| {
        Answer::to(
            server.request(Method::POST, "/api/v1/reports").header(name, value).body(published("j", &[]).to_string()),
        )
    };
    push("origin", "http://elsewhere.example").await.assert_problem(403, "Origin");
    push("host", "elsewhere.example").await.assert_problem(403, "Host");
    assert_has(&push("origin", server.url.as_str()).await.expect(200), json!({ "accepted": 1 }));
}

#[tokio::test]
async fn the_list_shows_a_target_with_a_zero_byte_whole() {
    let server = Server::start(&[]).await;
    server.push([with(published("j", &[]), json!({ "tgt": "a\0b" }))]).await;
    assert_eq!(server.jobs("").await[0]["tgt"], "a\0b");
}

#[tokio::test]
async fn a_pushed_failures_message_is_its_reason() {
    let server = Server::start(&[]).await;
    let said = json!({ "return": { "message": "disk full" } });
    let by_flag = json!({ "type": "minion-returned", "jid": "j", "minion": "b", "success": false });
    server.push([with(returned("j", "a", 1), said.clone()), with(by_flag, said)]).await;
    assert_has(
        &server.job("j").await["minions"],
        json!([{ "reason": "exit code 1: disk full" }, { "reason": "disk full" }]),
    );
}
