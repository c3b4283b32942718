//! Helpers that speak the product's language.

mod bus;
mod fleet;
mod heat;
mod postgres;
mod receiver;
mod running;
mod salt_api;
mod server;
mod stream;
mod time;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use bus::{Bus, frame, packed};
#[allow(unused_imports, reason = "only a benchmark uses it")]
pub use fleet::fleet_bodies;
pub use fleet::{FLEET_FAILURES, fleet_minion, large_puppet_report, push_bulk, push_fleet, push_history};
pub use heat::{Cloud, Heat, operations};
pub use postgres::Database;
pub use receiver::{Received, Receiver, Reply, TAKEN};
pub use running::Running;
pub use salt_api::{SaltApi, Script};
pub use serde_json::{Value, json};
pub use server::{Answer, Server, jobtide, outcome, program_at};
pub use stream::{Events, Sse, Ws};
pub use time::{keeps_its_time_through, pass, time};

/// Long enough for any loaded machine. No test is meant to come near it.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Asks until the answer is `Some`.
pub async fn until<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Asserts that `actual` has at least what `expected` has. Null stands for absent too.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, value)| has(&actual[key], value)),
            (Value::Array(all), Value::Array(items)) => {
                all.len() == items.len() && all.iter().zip(items).all(|(a, e)| has(a, e))
            }
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "expected {expected}\nin {:.4000}", actual.to_string());
}

#[track_caller]
pub fn assert_says(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "expected {part:?} in {:.4000}", text.as_ref());
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// Events in brief, such as `minion-returned a`.
pub fn briefs(events: &[Value]) -> Vec<String> {
    let brief = |event: &Value| {
        [&event["type"], &event["minion"]].iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
    };
    events.iter().map(brief).collect()
}

/// A pushed report, with `more` fields.
pub fn with(mut report: Value, more: Value) -> Value {
    report.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    report
}

pub fn published(jid: &str, minions: &[&str]) -> Value {
    json!({ "type": "published", "jid": jid, "fun": "deploy", "minions": minions })
}

pub fn started(jid: &str, minion: &str) -> Value {
    json!({ "type": "minion-started", "jid": jid, "minion": minion })
}

pub fn progress(jid: &str, minion: &str, done: usize, total: usize) -> Value {
    json!({ "type": "minion-progress", "jid": jid, "minion": minion, "step": format!("step-{done}"), "done": done, "total": total })
}

pub fn printed(jid: &str, minion: &str, part: u64, text: &str) -> Value {
    json!({ "type": "minion-output", "jid": jid, "minion": minion, "part": part, "text": text })
}

pub fn returned(jid: &str, minion: &str, retcode: i32) -> Value {
    json!({ "type": "minion-returned", "jid": jid, "minion": minion, "retcode": retcode, "return": format!("{minion} says {retcode}") })
}

/// The reports of a whole job. Each minion comes with the ids of its failed steps, with spaces between them.
pub fn whole_job(jid: &str, minions: &[(&str, &str)]) -> Vec<Value> {
    let returns = minions.iter().map(|(minion, failed)| {
        let steps: Vec<_> = failed.split_whitespace().map(|id| json!({ "id": id, "status": "failed" })).collect();
        with(returned(jid, minion, 0), json!({ "steps": steps }))
    });
    let names: Vec<_> = minions.iter().map(|&(minion, _)| minion).collect();
    [published(jid, &names)].into_iter().chain(returns).collect()
}

/// Writes a certificate and its key, and gives the certificate.
pub fn self_signed(host: &str, cert: &Path, key: &Path) -> String {
    let made = rcgen::generate_simple_self_signed([host.into()]).unwrap();
    std::fs::write(key, made.signing_key.serialize_pem()).unwrap();
    std::fs::write(cert, made.cert.pem()).unwrap();
    made.cert.pem()
}

/// A file of the repository.
pub fn source_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Serves a stand-in on a free port, and gives its URL.
pub async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let service = hyper_util::service::TowerToHyperService::new(router.clone());
            tokio::spawn(
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(hyper_util::rt::TokioIo::new(stream), service),
            );
        }
    });
    url
}

/// A program from `tests/requirements.txt`.
pub fn python_tool(name: &str) -> tokio::process::Command {
    let tools = std::env::var_os("PYTHON_TOOLS").expect("PYTHON_TOOLS is not set; run this through scripts/test-real");
    tokio::process::Command::new(Path::new(&tools).join("bin").join(name))
}

/// Has the PostgreSQL lab `crash`, `start`, `freeze` or `thaw` its server.
pub async fn postgres(action: &str) {
    let mut lab = tokio::process::Command::new(source_file("tests/lab/postgres-lab"));
    lab.arg(action).arg(std::env::var("POSTGRES_LAB").unwrap());
    assert!(soon("the lab", lab.status()).await.unwrap().success());
}

/// The first code block under this heading.
pub fn recipe(heading: &str) -> String {
    let page = std::fs::read_to_string(source_file("docs/recipes.md")).unwrap();
    let section = page.split_once(&format!("\n## {heading}\n")).unwrap().1;
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1.into()
}
