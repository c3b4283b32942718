//! The OpenAPI document, held to what the server really reads; and the metrics.

use std::collections::BTreeSet;

use reqwest::Method;

use crate::support::*;

/// What a refusal of an unknown name lists after `words`.
fn listed(answer: &Answer, words: &str) -> BTreeSet<String> {
    let problem = answer.expect(400);
    let (_, names) = text(&problem["detail"]).split_once(words).unwrap();
    names.split('.').next().unwrap().split(", ").filter(|name| *name != "none").map(Into::into).collect()
}

fn keys(object: &Value) -> BTreeSet<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

#[tokio::test]
async fn the_document_names_exactly_the_parameters_and_fields_that_are_read() {
    let mut server = Server::start(&[]).await;
    server.token = Some(server.new_token("admin", "read,push,run", &[]).await);
    let document = server.get("/openapi.json").await.expect(200);
    let paths = document["paths"].as_object().unwrap();
    for (path, methods) in
        paths.iter().filter(|(path, _)| path.starts_with("/api") || ["/events", "/ws"].contains(&path.as_str()))
    {
        for (method, operation) in methods.as_object().unwrap() {
            let in_query = operation["parameters"].as_array().unwrap().iter().filter(|one| one["in"] == "query");
            let asked = server.request(method.to_uppercase().parse().unwrap(), &format!("{path}?stray=1"));
            assert_eq!(
                listed(&Answer::to(asked).await, "this takes "),
                in_query.map(|one| text(&one["name"]).into()).collect(),
                "{path}"
            );
        }
    }

    let body = |path: &str| &paths[path]["post"]["requestBody"]["content"]["application/json"]["schema"];
    for schema in body("/api/v1/reports")["anyOf"][0]["oneOf"].as_array().unwrap() {
        let fields = &schema["properties"];
        let mut report =
            json!({ "type": fields["type"]["const"], "jid": "j", "stray": 1, "minion": "a", "retcode": 0 });
        report.as_object_mut().unwrap().retain(|key, _| key == "stray" || fields.get(key).is_some());
        assert_eq!(listed(&server.post_reports(report.to_string()).await, "fields here are "), keys(fields));
    }
    let launch = server.request(Method::POST, "/api/v1/jobs").json(&json!({ "tgt": "a", "fun": "f", "stray": 1 }));
    assert_eq!(listed(&Answer::to(launch).await, "fields here are "), keys(&body("/api/v1/jobs")["properties"]));

    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference:.50}");
    }
}

#[tokio::test]
async fn metrics_follow_jobs_sources_and_subscribers() {
    let mut server = Server::stopped(&["--no-auth"]);
    let config = server.dir.path().join("jobtide.toml");
    std::fs::write(&config, "[[salt]]\nname = 'e\"ast\\'\nsocket = '/nonexistent'").unwrap();
    server.env.push(("JOBTIDE_CONFIG", config.to_str().unwrap().into()));
    server.resume().await;
    server.source_is("down").await;
    server.push([published("i", &["a"]), published("j", &["a"]), returned("j", "a", 1)]).await;
    let _stream = server.sse("/events").await;
    for (name, value) in [
        (r#"jobs{status="running"}"#, 1.0),
        (r#"jobs{status="failed"}"#, 1.0),
        (r#"jobs{status="succeeded"}"#, 0.0),
        (r#"source_up{source="salt/e\"ast\\"}"#, 0.0),
        (r#"subscribers{transport="sse"}"#, 1.0),
        ("events_total", 5.0),
        ("ready", 1.0),
    ] {
        assert_eq!(server.metric(name).await, value, "{name}");
    }
    assert!(server.metric("store_size_bytes").await > 0.0 && server.metric("ingest_lag_seconds").await > 0.0);
}
