//! Puppet's reports: recordings of real runs, and what is made of them.

use reqwest::Method;

use crate::support::*;

const NODE: &str = "node1.example.test";

fn recorded(name: &str) -> String {
    std::fs::read_to_string(source_file(&format!("tests/recordings/puppet/{name}"))).unwrap()
}

async fn post(server: &Server, query: &str, report: impl Into<reqwest::Body>) -> Answer {
    Answer::to(server.request(Method::POST, &format!("/api/v1/puppet{query}")).body(report)).await
}

/// The node's part in the job that this report makes.
async fn run(server: &Server, report: String) -> Value {
    assert_has(&post(server, "", report).await.expect(200), json!({ "accepted": 1 }));
    server.minion(text(&server.jobs("").await[0]["jid"]), NODE).await
}

#[tokio::test]
async fn each_recording_gives_its_true_verdict() {
    let server = Server::start(&[]).await;
    for (name, status, changed, reason, steps) in [
        ("unchanged.yaml", "succeeded", false, "", "succeeded succeeded"),
        ("changed.yaml", "succeeded", true, "", "succeeded succeeded"),
        ("drift.yaml", "succeeded", true, "", "succeeded succeeded"),
        ("noop.yaml", "succeeded", false, "", "would-change succeeded"),
        ("trimmed.yaml", "succeeded", false, "", ""),
        ("failed.yaml", "failed", true, "Exec[migrate]: change from 'notrun'", "succeeded failed skipped"),
        ("cycle.yaml", "failed", false, "Notify[a]: resource is part of a dependency cycle", "failed failed"),
        ("agent-compile-error.yaml", "failed", false, "Could not find class ::no_such_class", ""),
        ("agent-job-id.json", "succeeded", true, "", "succeeded"),
        ("agent-corrective.json", "succeeded", true, "", "succeeded"),
        ("service-race.yaml", "failed", true, "Service[demo]: Failed to call refresh", "succeeded succeeded failed"),
    ] {
        let node = run(&server, recorded(name)).await;
        assert_eq!((text(&node["status"]), &node["changed"]), (status, &json!(changed)), "{name}");
        assert_says(node["reason"].as_str().unwrap_or_default(), reason);
        let found: Vec<_> = node["steps"].as_array().unwrap().iter().map(|step| text(&step["status"])).collect();
        assert_eq!(found.join(" "), steps, "{name}");
        match name {
            "failed.yaml" => assert_has(
                &node["steps"],
                json!([
                    { "changes": { "ensure": { "old": "absent", "new": "file" } } },
                    { "changes": { "output": "cannot reach database" } },
                    { "comment": "Dependency Exec[migrate] has failures: true\nSkipping because of failed dependencies" },
                ]),
            ),
            "noop.yaml" => assert_says(text(&node["steps"][0]["changes"]["content"]["new"]), "{sha256}4406e8"),
            _ => {}
        }
    }
}

#[tokio::test]
async fn odd_values_keep_their_letters_and_lose_their_secrets() {
    let server = Server::start(&[]).await;
    let odd = run(&server, recorded("odd-values.yaml")).await.to_string();
    assert!(odd.contains("zażółć ✓") && !odd.contains("hunter2"));
}

#[tokio::test]
async fn a_run_on_a_cached_catalog_has_failed_with_the_error() {
    let server = Server::start(&[]).await;
    let node = run(&server, recorded("agent-compile-error-cached.yaml")).await;
    assert_has(&node, json!({ "status": "failed", "return": { "status": "unchanged" } }));
    assert_says(text(&node["reason"]), "used a cached catalog: Could not retrieve catalog");
    assert_eq!(server.run(&["watch", text(&node["jid"])]).await.0, 1);
}

#[tokio::test]
async fn the_agents_own_json_of_a_run_is_a_duplicate_of_its_yaml() {
    let server = Server::start(&[]).await;
    run(&server, recorded("agent-compile-error-cached.yaml")).await;
    assert_has(
        &post(&server, "", recorded("agent-compile-error-cached.json")).await.expect(200),
        json!({ "duplicates": 1 }),
    );
}

const OLD_REPORT: &str = "--- !ruby/object:Puppet::Transaction::Report
  host: node1.example.test
  report_format: 5
  status: changed
  logs:
    - !ruby/object:Puppet::Util::Log {level: !ruby/sym notice, message: done, source: Puppet, tags: !ruby/object:Puppet::Util::TagSet {hash: {}}}
  resource_statuses:
    File[/a]: !ruby/object:Puppet::Resource::Status
      changed: true
      events:
        - !ruby/object:Puppet::Transaction::Event {property: mode, previous_value: '0600', desired_value: &m '0644', historical_value: *m, status: success}
";

fn old_reports_steps() -> Value {
    json!([{ "id": "File[/a]", "changed": true, "changes": { "mode": { "old": "0600", "new": "0644" } } }])
}

#[tokio::test]
async fn rubys_tags_in_an_old_report_are_only_data() {
    let server = Server::start(&[]).await;
    assert_has(&run(&server, OLD_REPORT.into()).await["steps"], old_reports_steps());
}

#[tokio::test]
async fn a_report_in_an_unknown_format_is_read_as_far_as_it_is_known() {
    let server = Server::start(&[]).await;
    let future = OLD_REPORT.replace("format: 5", "format: 99\n  novelty: [1]");
    assert_has(&run(&server, future).await["steps"], old_reports_steps());
}

#[tokio::test]
async fn a_report_without_an_id_is_a_duplicate_only_of_the_same_report() {
    let server = Server::start(&[]).await;
    run(&server, OLD_REPORT.into()).await;
    run(&server, OLD_REPORT.replace("format: 5", "format: 99\n  novelty: [1]")).await;
    assert_has(&post(&server, "", OLD_REPORT).await.expect(200), json!({ "accepted": 0, "duplicates": 1 }));
    assert_eq!(server.jobs("").await.len(), 2);
}

#[tokio::test]
async fn what_is_no_report_is_refused_with_its_cause() {
    let server = Server::start(&[]).await;
    let bomb = (1..12).fold("a0: &a0 x\n".to_owned(), |all, n| {
        all + &format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))
    });
    for (body, cause) in [
        (String::new(), "the body is empty"),
        ("hello".into(), "must be a map"),
        ("status: changed".into(), "no `host`"),
        ("host: a\nstatus: 'changed".into(), "line 2"),
        ("{\"host\": ".into(), "cut short"),
        ("host: a\nstatus: changed\nresource_statuses: 3".into(), "`resource_statuses` must be a map"),
        (bomb, "aliases expand"),
        ("- ".repeat(5000), "nesting"),
    ] {
        post(&server, "", body).await.assert_problem(400, cause);
    }
    assert!(server.jobs("").await.is_empty());
}

/// With the job `deploy-42`, in which one of two nodes has reported.
async fn with_announced_job() -> Server {
    let server = Server::start(&[]).await;
    // The report's own `job_id` outweighs the query.
    post(&server, "?job=other", recorded("agent-job-id.yaml")).await.expect(200);
    server.push([with(published("deploy-42", &[NODE, "silent"]), json!({ "timeout": 0.3 }))]).await;
    server
}

#[tokio::test]
async fn an_announced_job_times_out_a_silent_node() {
    assert_has(
        &with_announced_job().await.finished("deploy-42").await,
        json!({ "fun": "deploy", "minions": [{ "status": "succeeded" }, { "status": "timed-out" }] }),
    );
}

#[tokio::test]
async fn a_further_run_of_a_node_in_one_job_is_a_job_of_its_own() {
    let server = with_announced_job().await;
    for accepted in [1, 0] {
        assert_has(
            &post(&server, "?job=deploy-42", recorded("failed.yaml")).await.expect(200),
            json!({ "accepted": accepted }),
        );
    }
    assert_has(&post(&server, "", recorded("agent-job-id.yaml")).await.expect(200), json!({ "duplicates": 1 }));
    assert_eq!(server.minion("deploy-42", NODE).await["status"], "succeeded");
    let further =
        json!({ "jid": "63eab20d-0265-498c-a488-12229577c641", "source": "puppet", "tgt": NODE, "status": "failed" });
    assert_has(&server.jobs("parent=deploy-42").await.into(), json!([further]));
}

#[tokio::test]
async fn a_report_that_names_a_salt_job_becomes_its_child() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("123", &["a"], json!({})).await;
    bus.settle(&server).await;
    post(&server, "?job=123", recorded("changed.yaml")).await.expect(200);
    assert_has(&server.jobs("parent=123").await.into(), json!([{ "source": "puppet", "status": "succeeded" }]));
}

#[tokio::test]
async fn a_report_waits_for_a_store_that_refuses_other_pushes() {
    let server = Server::start(&[]).await;
    let database = server.database();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let refuse = async {
        for _ in 0..2 {
            server.post_reports(published("j", &[]).to_string()).await.expect(503);
        }
        database.execute_batch("ROLLBACK").unwrap();
    };
    assert_eq!(tokio::join!(run(&server, recorded("changed.yaml")), refuse).0["status"], "succeeded");
}

#[tokio::test]
async fn a_report_of_8_mb_is_taken_whole() {
    let server = Server::start(&[]).await;
    let report = large_puppet_report();
    assert!(report.len() > 8_000_000);
    let node = run(&server, report).await;
    assert_eq!(node["steps"].as_array().unwrap().len(), 7_000);
}

/// Of a run on a cached catalog, which changed a secret setting and logged three errors.
fn report_with_secret_setting() -> String {
    let message = "value changed 'old-secret' to 'new-secret'";
    let event = json!({ "property": "value", "previous_value": "old-secret", "desired_value": "new-secret", "status": "success", "message": message });
    let logs = ["Could not load a plugin", "Could not retrieve catalog: no such class", message];
    let report = json!({
        "host": NODE, "status": "changed", "cached_catalog_status": "on_failure",
        "logs": logs.map(|message| json!({ "level": "err", "source": "Puppet", "message": message })),
        "resource_statuses": { "Keystone_config[DEFAULT/admin_token]": { "title": "DEFAULT/admin_token", "events": [event] } },
    });
    report.to_string()
}

#[tokio::test]
async fn a_setting_whose_title_is_a_secret_key_is_redacted() {
    let node = run(&Server::start(&[]).await, report_with_secret_setting()).await;
    assert!(!node.to_string().contains("-secret"), "{node}");
}

#[tokio::test]
async fn of_several_errors_the_catalogs_is_the_reason_for_a_cached_run() {
    let node = run(&Server::start(&[]).await, report_with_secret_setting()).await;
    assert_eq!(node["reason"], "used a cached catalog: Could not retrieve catalog: no such class");
}

fn report_with_errors(status: &str, errors: &[(&str, &str)]) -> String {
    let logs = errors.iter().map(|(source, message)| json!({ "level": "err", "source": source, "message": message }));
    json!({ "host": NODE, "status": status, "logs": Value::from_iter(logs) }).to_string()
}

#[tokio::test]
async fn facters_errors_do_not_fail_a_run() {
    let server = Server::start(&[]).await;
    let facter = ("Facter", "Permission denied");
    assert_eq!(run(&server, report_with_errors("unchanged", &[facter])).await["status"], "succeeded");
}

#[tokio::test]
async fn a_failed_command_before_or_after_the_run_fails_it() {
    let server = Server::start(&[]).await;
    let facter = ("Facter", "Permission denied");
    for setting in ["prerun_command", "postrun_command"] {
        let error = format!("Could not run command from {setting}: Execution of '/bin/false' returned 1:");
        let node = run(&server, report_with_errors("unchanged", &[facter, ("Puppet", &error)])).await;
        assert_has(&node, json!({ "status": "failed", "reason": error }));
    }
}

#[tokio::test]
async fn a_failure_with_no_failed_resource_has_the_logged_error_as_its_reason() {
    let server = Server::start(&[]).await;
    let errors =
        [("Facter", "Permission denied"), ("/Stage[main]/Main/File[/srv]", "Failed to generate additional resources")];
    let node = run(&server, report_with_errors("failed", &errors)).await;
    assert_eq!(node["reason"], "/Stage[main]/Main/File[/srv]: Failed to generate additional resources");
}

#[tokio::test]
async fn a_run_has_its_reports_own_times_unless_the_nodes_clock_is_ahead() {
    let server = Server::start(&[]).await;
    let report = recorded("failed.yaml").replace("0.118866651", "95.0");
    let node =
        run(&server, report.replace("'2026-12-25T02:42:26.700512145+00:00'", "2020-01-02 04:00:00.5 +01:00")).await;
    let (start, end) = ("2020-01-02T03:00:00.500Z", "2020-01-02T03:01:35.500Z");
    assert_has(&node, json!({ "started_at": start, "ended_at": end }));
    assert_has(&server.jobs("").await[0], json!({ "published_at": start, "finished_at": end, "duration": 95.0 }));
    assert_says(server.page("/").await.text, "1 min 35 s");

    let node = run(&server, report.replace("2026-12-25", "2999-12-25").replace("63eab20d", "other")).await;
    assert!(time(&node["ended_at"]) <= jiff::Timestamp::now());
    assert_eq!(server.jobs("").await[0]["duration"], 95.0);
}

#[tokio::test]
async fn a_noop_run_is_a_dry_run() {
    let server = Server::start(&[]).await;
    run(&server, recorded("noop.yaml")).await;
    assert_has(&server.jobs("").await[0], json!({ "dry_run": true, "counts": { "would_change": 1 } }));
}
