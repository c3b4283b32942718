//! The clients in `examples/`: each waits for a job through a crash of the server, and tells each event once.

use std::process::Stdio;

use axum::extract::Path;
use axum::routing::get;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::chromium::Browser;
use crate::support::*;

const JID: &str = "deploy 4,2*";
const TOLD: [&str; 4] = ["published", "minion-returned a", "minion-returned b", "finished"];

/// With a job that is half done.
async fn server(args: &[&str]) -> Server {
    let mut server = Server::start(args).await;
    server.token = Some(server.new_token("me", "read,push", &[]).await);
    server.push([published("deploy 4", &[]), published(JID, &["a", "b"]), returned(JID, "a", 0)]).await;
    server
}

async fn waits_and_resumes(program: impl Fn() -> Command) {
    for retcode in [0, 1] {
        let mut server = server(&[]).await;
        let mut command = program();
        command.arg(JID).env("JOBTIDE_URL", &server.url).env("no_proxy", "*").kill_on_drop(true);
        let (code, _, stderr) = outcome(command.env("JOBTIDE_TOKEN", "stale")).await;
        assert!(code != 0 && stderr.contains("token is not known"), "{code} {stderr}");

        command.env("JOBTIDE_TOKEN", server.token.as_ref().unwrap());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (mut lines, mut events) = (BufReader::new(child.stdout.take().unwrap()).lines(), Vec::new());
        while let Some(line) = soon("a line", lines.next_line()).await.unwrap() {
            let event: Value = serde_json::from_str(&line).unwrap();
            if event["minion"] == "a" {
                server.crash_and_resume().await;
                server.push([returned(JID, "b", retcode)]).await;
            }
            events.extend(event["seq"].is_u64().then_some(event));
        }
        assert_eq!(briefs(&events), TOLD);
        assert_eq!(child.wait().await.unwrap().code(), Some(retcode));

        // A revised verdict is the one that counts.
        server.push([returned(JID, "late", 1)]).await;
        assert_eq!(outcome(&mut command).await.0, 1);
    }
}

#[tokio::test]
#[ignore = "needs curl and jq: run scripts/test-real"]
async fn the_shell_example_follows_a_job() {
    waits_and_resumes(|| Command::new(source_file("examples/wait.sh"))).await;
}

#[tokio::test]
#[ignore = "needs Python's websockets: run scripts/test-real"]
async fn the_python_example_follows_a_job() {
    waits_and_resumes(|| {
        let mut python = python_tool("python");
        python.arg(source_file("examples/wait.py"));
        python
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn the_event_source_example_follows_a_job() {
    let file = async |Path(name): Path<String>| {
        let kind = if name.ends_with(".js") { "text/javascript" } else { "text/html" };
        ([("content-type", kind)], std::fs::read(source_file("examples").join(name)).unwrap_or_default())
    };
    let site = serve(axum::Router::new().route("/{name}", get(file))).await;
    let (mut server, browser) = (server(&["--no-auth", "--allowed-origins", &site]).await, Browser::start().await);
    browser.open(&format!("{site}/wait.html?url={}&jid=unknown", server.url)).await;
    browser.sees("h1", "refused with 404").await;
    browser.open(&format!("{site}/wait.html?url={}&jid={JID}", server.url)).await;
    browser.sees("ol", "minion-returned a").await;
    server.crash_and_resume().await;
    server.push([returned(JID, "b", 0)]).await;
    browser.sees("ol", "finished").await;
    assert_eq!(browser.text("body").await.replace(" succeeded", ""), format!("succeeded {}", TOLD.join(" ")));
}
