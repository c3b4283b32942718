//! A limited token reports for its own minions, and speaks for nobody else's job.

use reqwest::Method;

use super::{closed, post_as, push_as};
use crate::support::*;

/// A server whose helpers have no limit, and a token each for `web*` and `db*`.
async fn with_teams() -> (Server, String, String) {
    let mut server = Server::stopped(&[]);
    server.token = Some(server.new_token("admin", "read,push", &[]).await);
    let web = server.new_token("web", "push", &["--minions", "web*"]).await;
    let db = server.new_token("db", "push", &["--minions", "db*"]).await;
    server.resume().await;
    (server, web, db)
}

#[tokio::test]
async fn a_request_that_names_another_minion_is_refused_whole() {
    let (server, web, _) = with_teams().await;
    for report in [
        published("j", &["web1", "db1"]),
        started("j", "db1"),
        progress("j", "db1", 1, 2),
        printed("j", "db1", 0, "text"),
        returned("j", "db1", 0),
    ] {
        let answer = post_as(&server, &web, [returned("j", "web1", 0), report]).await;
        answer.assert_problem(403, "only for the minions `web*`, and `db1` is not one of them");
    }
    assert_eq!(server.get("/api/v1/jobs/j").await.status, 404);
}

#[tokio::test]
async fn it_reports_its_part_of_a_shared_job_and_says_nothing_of_the_whole() {
    let (server, web, db) = with_teams().await;
    server.push([published("shared", &["db1", "web1"]), published("theirs", &["db1"]), started("early", "db1")]).await;
    server.push([with(published("open", &[]), json!({ "open": true }))]).await;
    push_as(&server, &db, [with(published("of-db", &[]), json!({ "open": true }))]).await;
    for (report, action) in [
        (closed("shared", Some("succeeded")), "close it"),
        (closed("open", None), "close it"),
        (closed("of-db", None), "close it"),
        (with(published("shared", &["web1"]), json!({ "open": true })), "open it"),
        (with(published("shared", &["web1"]), json!({ "parent": "p" })), "give it a parent"),
        (published("early", &["web1"]), "announce it"),
        (returned("theirs", "web1", 1), "add a minion"),
    ] {
        post_as(&server, &web, [report]).await.assert_problem(403, &format!("so the token cannot {action}"));
    }
    let would_change = json!({ "steps": [{ "id": "x", "status": "would-change" }] });
    push_as(&server, &web, [with(returned("shared", "web1", 0), would_change), returned("open", "web1", 0)]).await;
    push_as(&server, &db, [with(returned("shared", "db1", 0), json!({ "changed": true }))]).await;
    assert_has(
        &server.job("shared").await,
        json!({ "status": "succeeded", "dry_run": false, "counts": { "changed": 1 } }),
    );
}

#[tokio::test]
async fn what_it_says_of_its_own_job_stands_only_until_others_take_part() {
    let (server, web, db) = with_teams().await;
    for jid in ["joined", "announced"] {
        push_as(&server, &web, [published(jid, &["web1"]), returned(jid, "web1", 0), closed(jid, Some("succeeded"))])
            .await;
        assert_eq!(server.job(jid).await["status"], "succeeded");
    }
    push_as(&server, &db, [published("joined", &["db1"]), returned("joined", "db1", 1)]).await;
    assert_eq!(server.job("joined").await["status"], "failed");
    server.push([with(published("announced", &["db1"]), json!({ "fun": "real" }))]).await;
    assert_has(&server.job("announced").await, json!({ "fun": "real", "status": "running" }));
}

#[tokio::test]
async fn machines_with_a_token_each_share_a_job_through_exec() {
    let (server, web, db) = with_teams().await;
    for (token, minion) in [(&web, "web1"), (&db, "db1")] {
        let mut exec = server.client(&["exec", "--jid", "j", "--minion", minion, "--", "true"]);
        assert_eq!(outcome(exec.env("JOBTIDE_TOKEN", token)).await.0, 0);
    }
    assert_has(&server.job("j").await, json!({ "status": "succeeded", "counts": { "succeeded": 2 } }));
}

#[tokio::test]
async fn a_puppet_node_reports_only_for_itself_and_stays_out_of_a_job_that_does_not_list_it() {
    let (server, web, _) = with_teams().await;
    server.push([published("theirs", &["db1"])]).await;
    let report = async |host: &str, run: &str| {
        let report = json!({ "host": host, "status": "unchanged", "transaction_uuid": run, "resource_statuses": {} });
        Answer::to(server.anonymous(Method::POST, "/api/v1/puppet?job=theirs").bearer_auth(&web).json(&report)).await
    };
    report("db1", "1").await.assert_problem(403, "`db1` is not one of them");
    report("web1", "theirs").await.assert_problem(403, "add a minion");
    report("web1", "2").await.expect(200);
    assert_has(&server.job("2").await, json!({ "parent": "theirs", "minions": [{ "minion": "web1" }] }));
    assert_eq!(server.job("theirs").await["counts"]["total"], 1);
}

#[tokio::test]
async fn its_announcement_neither_times_others_out_nor_hides_their_changes() {
    let (server, web, db) = with_teams().await;
    let hasty = |jid| with(published(jid, &["web1"]), json!({ "dry_run": true, "timeout": 30 }));
    push_as(&server, &web, [hasty("joined"), hasty("taken-over")]).await;
    push_as(&server, &db, [with(published("joined", &["db1", "db2"]), json!({ "timeout": 3600 }))]).await;
    server.push([with(published("taken-over", &["db1", "db2"]), json!({ "timeout": 3600 }))]).await;
    for jid in ["joined", "taken-over"] {
        push_as(&server, &db, [with(returned(jid, "db2", 0), json!({ "changed": true }))]).await;
        assert_has(&server.job(jid).await, json!({ "timeout": 3600.0, "counts": { "changed": 1, "would_change": 0 } }));
    }
}
