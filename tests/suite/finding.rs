//! Finding a job in the list, and in a minion's history.

use regex::Regex;

use crate::support::*;

async fn found(server: &Server, query: &str) -> Vec<String> {
    server.jobs(query).await.iter().map(|job| text(&job["jid"]).into()).collect()
}

/// The jids of a page's rows.
fn rows(page: &str) -> Vec<&str> {
    Regex::new(r#"id="job-([^"]*)""#).unwrap().captures_iter(page).map(|row| row.get(1).unwrap().as_str()).collect()
}

fn link(page: &str, id: &str) -> String {
    let after = page.split_once(&format!("id=\"{id}\" href=\"")).unwrap_or_else(|| panic!("no {id} in {page}")).1;
    after.split('"').next().unwrap().replace("&#38;", "&")
}

#[tokio::test]
async fn whatever_a_row_shows_and_a_minions_name_can_be_found() {
    let server = Server::start(&[]).await;
    let arg = json!(["web", { "__kwarg__": true, "test": true, "pillar": { "v": "4.2" } }]);
    let fleet = Vec::from_iter((0..100).map(|n| format!("Node-{n}")));
    server
        .push([
            with(published("one", &["Prod-DB-01"]), json!({ "arg": arg, "dry_run": true })),
            with(published("two", &[]), json!({ "minions": fleet })),
            returned("two", "Node-7", 1),
            with(published("three", &["a"]), json!({ "open": true, "parent": "two" })),
            returned("three", "a", 0),
        ])
        .await;
    server.push([json!({ "type": "closed", "jid": "three", "status": "failed", "reason": "Smoke test broke" })]).await;
    for (words, jids) in [
        ("test=true", &["one"][..]),
        (r#"deploy web test=True pillar={"v":"4…"#, &["one"]),
        ("dry run", &["one"]),
        ("db-01", &["one"]),
        ("node-", &["two"]),
        ("node-42 deploy", &["two"]),
        ("smoke", &["three"]),
        ("failed", &["three", "two"]),
        ("running failed,", &["two"]),
        ("1 failed, 99 pending", &["two"]),
        ("100 failed", &[]),
        ("part of another", &["three"]),
        ("kwarg", &[]),
        ("node-42 smoke", &[]),
    ] {
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("q", words).finish();
        assert_eq!(found(&server, &query).await, jids, "{words}");
    }
}

#[tokio::test]
async fn a_job_that_was_closed_as_failed_does_not_look_well_in_the_list() {
    let server = Server::start(&[]).await;
    let closed = json!({ "type": "closed", "jid": "j", "status": "failed", "reason": "smoke test broke" });
    server.push([published("j", &["a"]), returned("j", "a", 0), closed]).await;
    for path in ["/", "/jobs/j"] {
        let page = server.page(path).await.text;
        assert!(page.contains("smoke test broke") && page.contains("<rect class=\"failed\""), "{page}");
    }
}

#[tokio::test]
async fn filtered_by_minion_a_row_has_that_minions_own_status() {
    let server = Server::start(&[]).await;
    let names = ["web1", "web2", "web3", "web4", "db1"];
    server
        .push([published("j", &names), started("j", "web1"), returned("j", "web1", 0), returned("j", "db1", 1)])
        .await;
    let own = json!([{ "matched": [{ "minion": "web1", "status": "succeeded" }], "more_matched": null }]);
    assert_has(&json!(server.jobs("minion=web1").await), own);
    assert_has(&json!(server.jobs("minion=web*").await), json!([{ "matched": [{}, {}, {}], "more_matched": true }]));
    assert_has(&json!(server.jobs("minion_status=failed").await), json!([{ "matched": [{ "minion": "db1" }] }]));
    assert!(server.jobs("minion=web*&minion_status=failed").await.is_empty());
    server.get("/api/v1/jobs?minion_status=fialed").await.assert_problem(400, "`minion_status` has");

    assert_says(server.page("/?minion=web1").await.text, "succeeded</span> web1");
    let table = server.run(&["jobs", "--minion", "db1", "--minion-status", "failed"]).await.1;
    let row = Regex::new(r"\nj +- +\S+ \S+ +failed +deploy +db1 +exit code 1.*the whole job: running").unwrap();
    assert!(row.is_match(&table), "{table}");
}

#[tokio::test]
async fn times_are_read_in_the_zone_that_is_named() {
    let server = Server::start(&[]).await;
    server.push([published("j", &[])]).await;
    let in_tokyo =
        jiff::tz::offset(9).to_datetime(time(&server.job("j").await["published_at"])).strftime("%F %T").to_string();
    assert_eq!(found(&server, &format!("since={in_tokyo}&tz=Asia/Tokyo")).await, ["j"]);
    assert!(found(&server, &format!("since={in_tokyo}")).await.is_empty());
    server.get("/api/v1/jobs?tz=Mars/Olympus").await.assert_problem(400, "`tz` must be");

    let table = outcome(server.client(&["jobs", "--since", &in_tokyo]).env("TZ", "Asia/Tokyo")).await.1;
    assert_says(table, &format!("j    {in_tokyo}"));
}

#[tokio::test]
async fn a_mistake_is_shown_beside_its_field_and_every_filter_stays() {
    let server = Server::start(&[]).await;
    let page = server.page("/?fun=state.*&until=2030-01-01&since=soonish&status=failed&status=running&limit=5").await;
    assert_eq!(page.status, 400);
    for part in [
        r#"name="fun" value="state.*""#,
        r#"name="until" value="2030-01-01""#,
        r#"name="limit" value="5""#,
        "<option selected>failed,running</option>",
        r#"autofocus><span class="mistake" id="mistake" role="alert"><code>since</code> must be"#,
    ] {
        assert_says(&page.text, part);
    }
    assert_says(server.page("/?status=fialed").await.text, "<code>status</code> has");
}

#[tokio::test]
async fn a_page_takes_a_trailing_slash_and_parameters_that_are_not_its_own() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"])]).await;
    for path in ["", "/jobs/j", "/jobs/j/minions/a", "/minions/a", "/sources", "/sign-in"] {
        assert_eq!(server.page(&format!("{path}/?utm_source=x")).await.status, 200, "{path}");
    }
    server.get("/api/v1/jobs?utm_source=x").await.assert_problem(400, "is not a parameter");
}

#[tokio::test]
async fn a_history_is_in_the_minions_own_order_with_its_last_success() {
    let server = Server::start(&[]).await;
    let steps = [
        vec![with(published("A", &["other"]), json!({ "fun": "joined.late", "open": true }))],
        vec![published("B", &["m"]), returned("B", "m", 0)],
        vec![published("C", &["m"]), returned("C", "m", 1)],
        vec![published("A", &["m"])],
        vec![with(published("D", &["m"]), json!({ "dry_run": true })), returned("D", "m", 0)],
    ];
    for reports in steps {
        server.push(reports).await;
        pass(jiff::Timestamp::now() + jiff::SignedDuration::from_millis(2)).await;
    }
    let page = server.page("/minions/m").await.text;
    assert_eq!(rows(&page), ["D", "A", "C", "B"]);
    assert_says(&page, "Last success: <a href=\"/jobs/B\">");
    assert_eq!(rows(&server.page("/minions/m?status=failed").await.text), ["C"]);
}

#[tokio::test]
async fn paging_keeps_the_filter_misses_nothing_and_has_a_way_back() {
    let server = Server::start(&[]).await;
    let jids = Vec::from_iter((0..70).map(|n| format!("j{n}")));
    server.push(jids.iter().flat_map(|jid| [published(jid, &["m"]), returned(jid, "m", 1)])).await;
    for path in ["/", "/minions/m"] {
        let first = server.page(&format!("{path}?status=failed")).await.text;
        assert_eq!(link(&first, "above-older"), link(&first, "below-older"));
        let second = server.page(&format!("{path}{}", link(&first, "below-older").trim_start_matches('/'))).await.text;
        assert_eq!([rows(&first), rows(&second)].concat(), Vec::from_iter(jids.iter().rev()));
        assert_eq!(link(&second, "below-newest"), "?status=failed");
    }
}

#[tokio::test]
async fn a_start_that_was_not_seen_is_not_given_as_known() {
    let server = Server::start(&[]).await;
    server.push([published("seen", &["a"]), returned("unseen", "a", 0)]).await;
    server.finished("unseen").await;
    assert_eq!(server.page("/").await.text.matches(">before</span>").count(), 1);
    let table = server.run(&["jobs"]).await.1;
    assert!(Regex::new(r"\nunseen +before \d.*\nseen +\d").unwrap().is_match(&table), "{table}");
}
