//! The OpenAPI document, held to what the server really reads.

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

/// A server that lets the helpers do anything, and its document.
async fn documented() -> (Server, Value) {
    let mut server = Server::start(&[]).await;
    server.token = Some(server.new_token("admin", "read,push,run", &[]).await);
    let document = server.get("/openapi.json").await.expect(200);
    (server, document)
}

#[tokio::test]
async fn the_document_names_exactly_the_parameters_that_are_read() {
    let (server, document) = documented().await;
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
}

#[tokio::test]
async fn the_document_names_exactly_the_fields_that_are_read() {
    let (server, document) = documented().await;
    let body = |path: &str| &document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"];
    for schema in body("/api/v1/reports")["anyOf"][0]["oneOf"].as_array().unwrap() {
        let fields = &schema["properties"];
        let mut report =
            json!({ "type": fields["type"]["const"], "jid": "j", "stray": 1, "minion": "a", "retcode": 0 });
        report.as_object_mut().unwrap().retain(|key, _| key == "stray" || fields.get(key).is_some());
        assert_eq!(listed(&server.post_reports(report.to_string()).await, "fields here are "), keys(fields));
    }
    let launch = server.request(Method::POST, "/api/v1/jobs").json(&json!({ "tgt": "a", "fun": "f", "stray": 1 }));
    assert_eq!(listed(&Answer::to(launch).await, "fields here are "), keys(&body("/api/v1/jobs")["properties"]));
}

#[tokio::test]
async fn every_reference_in_the_document_leads_somewhere() {
    let (_server, document) = documented().await;
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference:.50}");
    }
}

#[tokio::test]
async fn every_parameter_in_the_document_has_a_type() {
    let (_server, document) = documented().await;
    let operations =
        document["paths"].as_object().unwrap().values().flat_map(|path| path.as_object().unwrap().values());
    for parameter in operations.flat_map(|operation| operation["parameters"].as_array().unwrap()) {
        assert!(parameter["schema"]["type"].is_string(), "{parameter}");
    }
}
