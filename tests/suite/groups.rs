//! Alike results as one group, and different ones kept apart.

use crate::support::*;

/// With the job `j`, whose seven results make four groups.
async fn with_alike_results() -> Server {
    let server = Server::start(&[]).await;
    let conf = |name: &str, pid: u8| {
        let changes = json!({ "pid": pid, "diff": format!("@@ -1 +1 @@\n-old\n+host {name} at 10:00:0{}\n", pid % 2) });
        json!({ "id": "conf", "status": "succeeded", "changed": true, "changes": changes, "duration_ms": pid })
    };
    let failure = |name: &str| {
        let failed = json!({ "id": "db", "status": "failed", "comment": "ran", "changes": { "stderr": format!("{name}: locked") } });
        json!([failed, { "id": "restart", "status": "skipped" }])
    };
    let package = json!({ "id": "pkg", "status": "succeeded", "changed": true, "changes": { "vim": { "old": "8", "new": "9" } } });
    let idle = |id| json!([{ "id": id, "status": "succeeded" }]);
    let parts = [
        ("w1", json!([conf("w1", 1)])),
        ("w2", json!([conf("w2", 2)])),
        ("w3", json!([conf("w3", 3), package])),
        ("w4", idle("x")),
        ("w5", idle("y")),
        ("w6", failure("w6")),
        ("w7", failure("w7")),
    ];
    server.push([published("j", &parts.each_ref().map(|part| part.0))]).await;
    server.push(parts.map(|(name, steps)| with(returned("j", name, 0), json!({ "steps": steps })))).await;
    server
}

#[tokio::test]
async fn alike_results_are_one_group_in_json() {
    let server = with_alike_results().await;
    let groups = server.get("/api/v1/jobs/j/groups").await.expect(200)["groups"].clone();
    assert_has(
        &groups,
        json!([
            { "status": "failed", "minions": ["w6", "w7"], "reason": "db: ‹minion›: locked", "steps": [{ "id": "db" }, { "id": "restart" }] },
            { "status": "succeeded", "changed": true, "minions": ["w1", "w2"], "steps": [{ "id": "conf" }] },
            { "minions": ["w3"] },
            { "changed": false, "count": 2, "steps": [], "return": null },
        ]),
    );
}

#[tokio::test]
async fn groups_past_the_limit_are_counted() {
    let server = with_alike_results().await;
    assert_has(
        &server.get("/api/v1/jobs/j/groups?limit=1").await.json(),
        json!({ "more_groups": 2, "more_minions": 3 }),
    );
}

#[tokio::test]
async fn alike_results_are_one_group_on_the_page() {
    let server = with_alike_results().await;
    let page = server.page("/jobs/j").await.text;
    assert_eq!(
        (page.matches("<span class=\"removed\">-old").count(), page.matches("shown in an earlier group").count()),
        (1, 1)
    );
    for part in ["2 failed, 5 succeeded, 3 changed", "1 skipped because of this", "no changes", ">w6,w7</pre>"] {
        assert_says(&page, part);
    }
}

#[tokio::test]
async fn a_jobs_page_filters_its_minions_by_status_name_or_group() {
    let server = with_alike_results().await;
    let groups = server.get("/api/v1/jobs/j/groups").await.expect(200)["groups"].take();
    let rows =
        async |query: &str| server.page(&format!("/jobs/j?{query}")).await.text.matches("<tr id=\"minion-").count();
    assert_eq!(
        [rows("status=failed").await, rows("q=W3").await, rows(&format!("group={}", text(&groups[3]["id"]))).await],
        [2, 1, 2]
    );
}

#[tokio::test]
async fn alike_results_are_one_group_in_show() {
    let server = with_alike_results().await;
    let (_, shown, _) = server.run(&["show", "j"]).await;
    assert_says(&shown, "2 succeeded: w1, w2\n");
    assert_says(&shown, "2 failed: w6, w7\n  db: ‹minion›: locked\n");
}

/// With the job `j`, whose failures begin alike.
async fn with_similar_failures() -> Server {
    let server = Server::start(&[]).await;
    let failed = |id: &str, detail: &str| json!({ "id": id, "status": "failed", "comment": format!("Problem encountered:\n{detail}") });
    let long = failed("build", &format!("{}the real error\nbye", "noise\n".repeat(10_000)));
    let skipped = vec![json!({ "id": "later", "status": "skipped" }); 150];
    let parts = [
        ("w1", vec![failed("pkg", "no space")]),
        ("w2", vec![failed("pkg", "locked")]),
        ("w3", [vec![failed("pkg", "locked")], skipped, vec![failed("db", "corrupt")]].concat()),
        ("w4", vec![long]),
    ];
    server.push(parts.map(|(name, steps)| with(returned("j", name, 2), json!({ "steps": steps })))).await;
    server
}

#[tokio::test]
async fn a_failure_hides_behind_no_other() {
    let server = with_similar_failures().await;
    let page = server.page("/jobs/j").await.text;
    for part in ["no space", "locked", "corrupt", "150 skipped because"] {
        assert_says(&page, part);
    }
}

#[tokio::test]
async fn a_long_failure_keeps_its_last_words() {
    let server = with_similar_failures().await;
    assert_says(server.page("/jobs/j").await.text, "the real error");
    assert_says(server.page("/jobs/j/minions/w4").await.text, "the real error");
}

#[tokio::test]
async fn a_search_within_a_group_stays_within_it() {
    let server = with_alike_results().await;
    let id = server.get("/api/v1/jobs/j/groups").await.expect(200)["groups"][0]["id"].take();
    let page = server.page(&format!("/jobs/j?group={}", text(&id))).await.text;
    assert_says(page, &format!(r#"<input type="hidden" name="group" value={id}>"#));
}
