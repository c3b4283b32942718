//! Real masters' bytes, replayed through the socket and held to what Salt's own job cache said.

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::*;

/// Each minion's status as the cache has it, in the contract's sharper words.
fn expected_statuses(scenario: &str, job: &Value) -> BTreeMap<String, String> {
    let mut statuses = BTreeMap::new();
    for (minion, outcome) in job["outcomes"].as_object().unwrap() {
        let was_refused =
            job["cache_returns"][minion]["return"][0].as_str().is_some_and(|text| text.contains("is running as PID"));
        let status = match text(outcome) {
            "failed" if was_refused => "blocked",
            "no_return" if scenario == "kill_job" => "killed",
            "no_return" => "timed-out",
            other => other,
        };
        statuses.insert(minion.clone(), status.into());
    }
    if scenario == "missing_in_list" {
        statuses.insert("ghost".into(), "timed-out".into());
    }
    statuses
}

async fn replay(version: &str) {
    let (mut bus, server) = Bus::with_server(&["--job-timeout", "5"]).await;
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/recordings/salt-{version}"));
    let mut files: Vec<_> = dir.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().unwrap() == "json");
    files.sort();
    assert_eq!(files.len(), 31);

    let mut random = fastrand::Rng::with_seed(7520);
    let mut truths = BTreeMap::new();
    for file in files {
        let mut bytes = &std::fs::read(file.with_extension("ipc.bin")).unwrap()[..];
        while !bytes.is_empty() {
            let most = random.choice([3, 40, 2000]).unwrap().min(bytes.len());
            bus.write(bytes.split_off(..random.usize(1..=most)).unwrap()).await;
        }
        let truth: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        truths.insert(text(&truth["scenario"]).to_owned(), truth["jobs"].as_array().unwrap().clone());
    }
    bus.settle(&server).await;

    let mut expected_jobs = 1;
    for (scenario, job) in truths.iter().flat_map(|(scenario, jobs)| jobs.iter().map(move |job| (scenario, job))) {
        let jid = text(&job["jid"]);
        // Probes are no jobs, and nor are jids that only progress used. Salt 3006 does not cache a wheel call's twin.
        if job["fun"] == "saltutil.find_job" || (job["in_cache"] == false && job["kind"] != "wheel") {
            assert_eq!(server.get(&format!("/api/v1/jobs/{jid}")).await.status, 404, "{scenario}");
            continue;
        }
        expected_jobs += 1;
        let found = server.finished(jid).await;
        if job["in_cache"] == false {
            assert_eq!(found["status"], "succeeded", "{scenario}");
            continue;
        }
        let rows = found["minions"].as_array().unwrap().iter();
        let statuses: BTreeMap<_, _> =
            rows.map(|row| (text(&row["minion"]).into(), text(&row["status"]).into())).collect();
        assert_eq!(statuses, expected_statuses(scenario, job), "{scenario}");
        if job["kind"] == "job" && !["trimmed", "odd_types"].contains(&scenario.as_str()) {
            for (minion, cached) in job["cache_returns"].as_object().unwrap() {
                // The master adds fields to a failed state run between firing it and caching it.
                assert_has(&canonical(&cached["return"]), canonical(&server.minion(jid, minion).await["return"]));
            }
        }
    }
    assert_eq!(server.jobs("limit=1000").await.len(), expected_jobs);
    assert_eq!(server.get("/api/v1/sources").await.json()["sources"][0]["undecodable"], 0);
    check_details(&server, |scenario, index| text(&truths[scenario][index]["jid"]).to_owned()).await;
}

/// Python and Rust spell some floats differently.
fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (key, canonical(item))).collect(),
        other => other.clone(),
    }
}

async fn check_details(server: &Server, jid: impl Fn(&str, usize) -> String) {
    let steps = json!([
        { "id": "prepare", "status": "succeeded", "changed": false },
        { "id": "migrate", "status": "failed", "changes": { "stderr": "schema is locked" } },
        { "id": "restart", "status": "skipped" },
    ]);
    let odd = json!({
        "when": "2020-01-02T03:04:05.000006", "int_keys": { "1": "one", "2": "two" }, "nan": "NaN",
        "u64": u64::MAX, "huge": "1208925819614629174706176",
    });
    for (scenario, index, minion, expected) in [
        ("failing_state", 0, "db1", json!({ "reason": "migrate: schema is locked", "retcode": 2, "steps": steps })),
        ("changes", 0, "web1", json!({ "changed": true })),
        ("changes", 1, "web1", json!({ "changed": false, "steps": [{ "status": "would-change" }, {}] })),
        ("conflict", 1, "web1", json!({ "blocked_by": jid("conflict", 0) })),
        ("cmd_nonzero", 0, "web1", json!({ "reason": "exit code 7: err" })),
        ("cmd_nonzero", 1, "web1", json!({ "reason": "exit code 7: err" })),
        ("bad_function", 0, "web1", json!({ "reason": "'no.such' is not available." })),
        ("bad_function", 2, "web1", json!({ "reason": "Exception: boom" })),
        ("render_error", 1, "web1", json!({ "reason": "No matching sls found for 'no_such_sls' in env 'base'" })),
        ("kill_job", 0, "web2", json!({ "reason": "stopped by lab with saltutil.term_job (signal 15)" })),
        ("missing_in_list", 0, "ghost", json!({ "cause": "missing" })),
        ("minion_killed", 0, "db1", json!({ "cause": "silent", "done": 1, "total": 4 })),
        ("jid_after_restart", 0, "db1", json!({ "return": "first", "other_returns": [{ "return": "second" }] })),
        ("odd_types", 0, "web1", json!({ "return": odd })),
        ("trimmed", 1, "web1", json!({ "truncated": true, "return": { "small": "kept" } })),
        ("orchestrate", 0, "master", json!({ "retcode": 1, "reason": "everything: Run failed on minions: db1" })),
    ] {
        assert_has(&server.minion(&jid(scenario, index), minion).await, expected);
    }
    let last_stage = &server.minion(&jid("orchestrate", 0), "master").await["steps"][3];
    assert_eq!(
        last_stage["changes"],
        json!({ "db1": "failed: migrate: schema is locked", "web1": "succeeded", "web2": "succeeded" })
    );
    assert_has(&server.job(&jid("multi_function", 0)).await, json!({ "fun": "test.ping,test.echo,cmd.run" }));
    assert_has(&server.job(&jid("scheduled", 1)).await, json!({ "origin": "minion-initiated", "arg": ["tock"] }));
    assert_has(&server.job(&jid("salt_call", 1)).await, json!({ "origin": "minion-initiated" }));
    assert_eq!(server.jobs(&format!("parent={}", jid("orchestrate", 0))).await.len(), 4);
    for scenario in ["orchestrate", "orchestrate_cli"] {
        let child = jid(scenario, if scenario == "orchestrate" { 2 } else { 1 });
        assert_has(&server.history(&child).await[0], json!({ "parent": jid(scenario, 0), "parent_inferred": true }));
        assert_has(&server.job(&child).await, json!({ "parent": jid(scenario, 0), "parent_inferred": null }));
    }
    assert_has(
        &server.job(&jid("batch", 0)).await,
        json!({ "fun": "test.ping", "parent": jid("batch", 1), "parent_inferred": true }),
    );
    let finishes = server.history(&jid("batch", 1)).await.into_iter().filter(|event| event["type"] == "finished");
    assert_eq!(finishes.count(), 1);
}

#[tokio::test]
async fn salt_3006s_recordings_with_length_prefixes_give_the_true_jobs() {
    replay("3006.29").await;
}

#[tokio::test]
async fn salt_3008s_recordings_without_length_prefixes_give_the_true_jobs() {
    replay("3008.4").await;
}
