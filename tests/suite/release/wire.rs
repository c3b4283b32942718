//! The wire format: which fields real answers and events have, and of which types; and the OpenAPI document.

use std::collections::{BTreeMap, BTreeSet};

use super::sample;
use crate::support::*;

/// Their values are the job's own data.
const FREE: [&str; 3] = ["return", "arg", "changes"];
/// Their values are fixed words.
const WORDS: [&str; 7] = ["status", "job_status", "source", "cause", "evidence", "origin", "state"];

#[derive(Default)]
struct Shapes(BTreeMap<String, BTreeSet<String>>);

impl Shapes {
    fn add(&mut self, path: &str, value: &Value) {
        let key = path.rsplit(['.', ' ']).next().unwrap();
        let shape = match value {
            _ if FREE.contains(&key) => "any".into(),
            Value::Object(fields) => {
                return fields.iter().for_each(|(key, field)| self.add(&format!("{path}.{key}"), field));
            }
            Value::Array(items) => return items.iter().for_each(|item| self.add(&format!("{path}[]"), item)),
            Value::String(_) if WORDS.contains(&key) => value.to_string(),
            Value::String(text) if text.parse::<jiff::Timestamp>().is_ok() => "time".into(),
            Value::String(_) => "text".into(),
            Value::Number(_) => "number".into(),
            Value::Bool(_) => "flag".into(),
            Value::Null => "null".into(),
        };
        self.0.entry(path.into()).or_default().insert(shape);
    }
}

#[tokio::test]
async fn answers_and_events_are_as_released() {
    let sample = sample::make(Server::stopped(&[])).await;
    let (server, mut shapes) = (&sample.server, Shapes::default());
    let mut ws = server.ws("after=999999-00000000&type=finished").await;
    ws.send("{}").await;
    for message in [sample::events(server).await, ws.through("stream-error").await].concat() {
        shapes.add(&format!("event {} ", text(&message["type"])), &message);
    }
    for (path, answer) in sample::answers(server).await {
        let kinds = [("/minions/", "minion"), ("/groups", "groups"), ("returns=true", "job"), ("", "list")];
        shapes.add(&format!("{} ", kinds.iter().find(|(part, _)| path.contains(part)).unwrap().1), &answer);
    }
    shapes.add("fleet ", &server.get("/api/v1/minions").await.json());
    shapes.add("steps ", &server.get("/api/v1/steps").await.json());
    shapes.add("history ", &server.get("/api/v1/minions/node1.example.test").await.json());
    shapes.add("sources ", &server.get("/api/v1/sources").await.json());
    shapes.add("receipt ", &server.push(sample::pushed()).await);
    shapes.add("problem ", &server.post_reports("{}").await.expect(400));
    let lines =
        shapes.0.iter().map(|(path, shapes)| format!("{path}: {}\n", Vec::from_iter(shapes.clone()).join(" | ")));
    insta::assert_snapshot!("wire", lines.collect::<String>());

    let metrics = server.get("/metrics").await.text;
    let series = metrics.lines().filter_map(|line| {
        if line.starts_with('#') { line.strip_prefix("# TYPE ") } else { Some(line.rsplit_once(' ')?.0) }
    });
    insta::assert_snapshot!("metrics", Vec::from_iter(BTreeSet::from_iter(series)).join("\n"));

    let mut document = server.get("/openapi.json").await.json();
    document["info"]["version"].take();
    insta::assert_snapshot!("openapi", format!("{document:#}"));
}
