//! A stand-in for Heat, for recordings and for what a real one will not do on demand.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use jiff::{SignedDuration, Timestamp};

use super::*;

#[derive(Clone, Default)]
pub struct Cloud {
    pub stacks: BTreeMap<String, Value>,
    /// Of all stacks, oldest first.
    pub events: Vec<Value>,
    pub resources: Vec<Value>,
    /// The status and `Location` with which everything is answered.
    pub fault: Option<(u16, String)>,
    /// The stack whose own routes answer 500.
    pub broken: Option<&'static str>,
    /// Each with the token that it had.
    pub requests: Vec<(String, Option<String>)>,
}

/// The name and the id in its `stack` link.
fn owner(item: &Value) -> (&str, &str) {
    let link = item["links"].as_array().unwrap().iter().find(|link| link["rel"] == "stack").unwrap();
    let mut parts = text(&link["href"]).rsplit('/');
    let id = parts.next().unwrap();
    (parts.next().unwrap(), id)
}

fn ago(seconds: i64) -> String {
    static NOW: std::sync::LazyLock<Timestamp> = std::sync::LazyLock::new(Timestamp::now);
    format!("{:.0}", *NOW - SignedDuration::from_secs(seconds))
}

impl Cloud {
    /// The bodies in these recordings, moved in time so that they ended ten minutes ago.
    pub fn bodies(names: &str) -> Vec<Value> {
        let read = |name| std::fs::read_to_string(source_file(&format!("tests/recordings/heat/{name}.json"))).unwrap();
        let all = format!("[{}]", names.split(' ').map(read).collect::<Vec<_>>().join(","));
        let times = regex::Regex::new(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ").unwrap();
        let second = |time: &str| time.parse::<Timestamp>().unwrap().as_second();
        let last = times.find_iter(&all).map(|time| second(time.as_str())).max().unwrap();
        let moved = times.replace_all(&all, |time: &regex::Captures<'_>| ago(600 + last - second(&time[0])));
        let recordings: Vec<Vec<Value>> = serde_json::from_str(&moved).unwrap();
        recordings.into_iter().flatten().map(|mut answer| answer["body"].take()).collect()
    }

    pub fn recorded(names: &str) -> Self {
        let mut cloud = Self::default();
        for body in Self::bodies(names) {
            let items = |key: &str| body[key].as_array().cloned().unwrap_or_default();
            cloud.stacks.extend(
                items("stacks")
                    .into_iter()
                    .chain(body.get("stack").cloned())
                    .map(|stack| (text(&stack["id"]).into(), stack)),
            );
            let known: Vec<_> = cloud.events.iter().map(|event| event["id"].clone()).collect();
            cloud.events.extend(items("events").into_iter().filter(|event| !known.contains(&event["id"])));
            cloud.resources.extend(items("resources"));
        }
        cloud.events.sort_by_key(|event| text(&event["event_time"]).to_owned());
        let root = cloud.stacks.values().next().unwrap().clone();
        for (name, id) in cloud.events.iter().map(owner) {
            let child = with(root.clone(), json!({ "id": id, "stack_name": name, "parent": root["id"] }));
            cloud.stacks.entry(id.into()).or_insert(child);
        }
        cloud
    }

    /// Its name is its id too.
    pub fn stack(&mut self, name: &str, status: &str, seconds_ago: i64) {
        let stack = json!({ "id": name, "stack_name": name, "stack_status": status, "creation_time": ago(seconds_ago), "parent": null });
        self.stacks.insert(name.into(), stack);
    }

    /// One that names its own stack as the resource is the stack's own.
    pub fn event(&mut self, stack: &str, resource: &str, status: &str, seconds_ago: i64) {
        self.events.push(json!({
            "id": format!("e{}", self.events.len()), "event_time": ago(seconds_ago), "resource_name": resource,
            "physical_resource_id": resource, "resource_status": status, "resource_status_reason": "so it is",
            "links": [{ "rel": "stack", "href": format!("/stacks/{stack}/{stack}") }],
        }));
    }

    fn answer(&self, path: &[&str], query: &HashMap<String, String>) -> Option<Value> {
        let of =
            |items: &[Value], id: &str| items.iter().filter(|item| owner(item).1 == id).cloned().collect::<Vec<_>>();
        let page = |items: Vec<Value>| {
            let from = items.iter().position(|item| query.get("marker").is_some_and(|marker| item["id"] == **marker));
            Value::from_iter(items.into_iter().skip(from.map_or(0, |at| at + 1)).take(query["limit"].parse().unwrap()))
        };
        let is_listed = |stack: &&Value| {
            stack["parent"].as_str() == query.get("owner_id").map(String::as_str)
                && (stack["deletion_time"].is_null() || query.contains_key("show_deleted"))
        };
        Some(match *path {
            ["stacks"] => json!({ "stacks": page(self.stacks.values().filter(is_listed).cloned().collect()) }),
            ["stacks", _, id] => json!({ "stack": self.stacks.get(id)? }),
            ["stacks", _, id, "events"] => json!({ "events": page(of(&self.events, id)) }),
            ["stacks", _, id, "resources"] => json!({ "resources": of(&self.resources, id) }),
            _ => return None,
        })
    }
}

pub struct Heat {
    pub url: String,
    cloud: Arc<Mutex<Cloud>>,
}

impl Heat {
    pub async fn start(cloud: Cloud) -> Self {
        let cloud = Arc::new(Mutex::new(cloud));
        Self { url: serve(Router::new().fallback(respond).with_state(cloud.clone())).await + "/v1/p", cloud }
    }

    pub async fn with_server(cloud: Cloud) -> (Self, Server) {
        let heat = Self::start(cloud).await;
        let server = Server::start(&["--no-auth", "--heat-url", &heat.url, "--heat-poll", "0.02"]).await;
        server.source_is("up").await;
        (heat, server)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Cloud) -> T) -> T {
        change(&mut self.cloud.lock().unwrap())
    }

    /// Returns once a whole poll has begun and ended.
    pub async fn polled(&self) {
        let polls =
            || self.change(|cloud| cloud.requests.iter().filter(|(uri, _)| uri.ends_with("/stacks?limit=200")).count());
        let before = polls();
        until("a poll", async || (polls() >= before + 2).then_some(())).await;
    }
}

async fn respond(State(cloud): State<Arc<Mutex<Cloud>>>, uri: Uri, headers: HeaderMap) -> Response {
    let mut cloud = cloud.lock().unwrap();
    cloud.requests.push((uri.to_string(), headers.get("x-auth-token").map(|token| token.to_str().unwrap().into())));
    let is_broken = cloud.broken.is_some_and(|stack| uri.path().contains(&format!("/stacks/{stack}/")));
    if let Some((status, location)) = cloud.fault.clone().or(is_broken.then(|| (500, String::new()))) {
        let error = Json(json!({ "error": { "message": "the engine is away" } }));
        return (StatusCode::from_u16(status).unwrap(), [("location", location)], error).into_response();
    }
    let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    cloud
        .answer(&uri.path().split('/').skip(3).collect::<Vec<_>>(), &query)
        .map(Json)
        .ok_or(StatusCode::NOT_FOUND)
        .into_response()
}

/// The jobs of the stacks of this name, oldest first, such as `rollback of create succeeded: app=delete db=failed`.
/// A minion that succeeded shows its steps.
pub async fn operations(server: &Server, stack: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for job in server.jobs("source=heat").await.iter().rev().filter(|job| job["tgt"] == stack) {
        let action = |job: &Value| text(&job["fun"]).strip_prefix("stack.").unwrap().to_owned();
        let jid = text(&job["jid"]);
        let mut line = action(job);
        if let Some(parent) = job["parent"].as_str() {
            line += &format!(" of {}", action(&server.job(parent).await));
        }
        line += &format!(" {}:", text(&job["status"]));
        for row in server.job(jid).await["minions"].as_array().unwrap() {
            let minion = server.minion(jid, &text(&row["minion"]).replace('/', "%2F")).await;
            let steps: Vec<_> = minion["steps"].as_array().unwrap().iter().map(|step| text(&step["id"])).collect();
            let shown = if row["status"] == "succeeded" { steps.join("+") } else { text(&row["status"]).into() };
            line += &format!(" {}={shown}", text(&row["minion"]));
        }
        lines.push(line);
    }
    lines
}
