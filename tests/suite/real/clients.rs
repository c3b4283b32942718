//! The stream clients that people really use, with text from all of Unicode and a crash in the middle.

use axum::routing::get;
use tokio::process::Command;

use super::chromium::Browser;
use crate::support::*;

fn node_modules() -> String {
    std::env::var("NODE_MODULES").expect("NODE_MODULES is not set; run this test through scripts/test-real")
}

/// Every character, in pieces that are small enough to travel in an event.
fn all_of_unicode() -> Vec<String> {
    ('\0'..=char::MAX).collect::<Vec<_>>().chunks(600).map(String::from_iter).collect()
}

fn reports(texts: &[String], first: usize) -> impl Iterator<Item = Value> {
    texts.iter().zip(first..).map(|(text, n)| with(returned("j", &format!("✅{n}"), 0), json!({ "return": text })))
}

/// Reads on until it has had all of `texts`, and nothing else.
async fn receives(name: &str, client: &mut Running, texts: &[String]) {
    for (n, text) in texts.iter().enumerate() {
        let event = loop {
            let line = client.line().await;
            let json = if name == "curl" { line.strip_prefix("data: ").unwrap_or("{}") } else { &line };
            let event: Value = serde_json::from_str(json).unwrap_or_else(|error| panic!("{name}: {error}"));
            if event["type"] == "minion-returned" {
                break event;
            }
        };
        assert!(event["return"] == **text, "{name} got something else for piece {n}");
    }
}

#[tokio::test]
#[ignore = "needs curl, Node and Python's clients: run scripts/test-real"]
async fn each_client_gets_all_of_unicode_whole_and_once_across_a_crash() {
    let mut server = Server::start(&[]).await;
    let texts = all_of_unicode();
    let (before, after) = texts.split_at(texts.len() / 2);
    server.push([with(published("j", &[]), json!({ "open": true }))]).await;
    let cursor = server.push(reports(before, 0)).await["cursor"].take();

    let start = |mut command: Command| {
        command.env("no_proxy", "*").env("NODE_PATH", node_modules()).kill_on_drop(true);
        Running::start(command)
    };
    let library = |mut command: Command, script: &str, name: &'static str| {
        command.arg(source_file(script)).args([name, &server.url]);
        (name, start(command))
    };
    let curl = |server: &Server, after: &str| {
        let mut command = Command::new("curl");
        command.args(["-sN", &format!("{}/events?after={after}", server.url)]);
        ("curl", start(command))
    };
    let mut clients = vec![curl(&server, "start")];
    for name in ["requests", "httpx", "websockets"] {
        clients.push(library(python_tool("python"), "tests/clients/read.py", name));
    }
    for name in ["eventsource", "event-source-polyfill"] {
        clients.push(library(Command::new("node"), "tests/clients/read.cjs", name));
    }
    for (name, client) in &mut clients {
        receives(name, client, before).await;
    }

    server.crash_and_resume().await;
    server.push(reports(after, before.len())).await;
    clients[0] = curl(&server, text(&cursor));
    for (name, client) in &mut clients {
        receives(name, client, after).await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium and npm's event-source-polyfill: run scripts/test-real"]
async fn the_polyfill_on_another_site_sends_a_token_and_resumes() {
    let site = serve(axum::Router::new().route("/", get(async || axum::response::Html("<body>")))).await;
    let (mut server, browser) = (Server::start(&["--allowed-origins", &site]).await, Browser::start().await);
    let token = server.new_token("me", "read,push", &[]).await;
    server.token = Some(token.clone());
    server.push([published("j", &["a", "b"]), returned("j", "a", 0)]).await;

    browser.open(&site).await;
    let polyfill = std::fs::read_to_string(format!("{}/event-source-polyfill/src/eventsource.js", node_modules()));
    let follow = "const [url, token] = arguments;
        const headers = { Authorization: `Bearer ${token}`, 'Cache-Control': 'no-cache' };
        new EventSourcePolyfill(`${url}/events?after=start`, { headers })
            .addEventListener('minion-returned', ({ data }) => document.body.append(JSON.parse(data).minion));";
    browser.client.execute(&(polyfill.unwrap() + follow), vec![json!(server.url), json!(token)]).await.unwrap();
    browser.sees("body", "a").await;
    server.crash_and_resume().await;
    server.push([returned("j", "b", 0)]).await;
    browser.sees("body", "b").await;
    assert_eq!(browser.text("body").await, "ab");
}
