//! Behind a real nginx: one with its defaults, and the one that the manual gives.

use std::process::Stdio;

use tokio::process::{Child, Command};

use super::chromium::Browser;
use crate::support::*;

/// With `server` as its one block.
async fn nginx(dir: &std::path::Path, address: &str, server: &str) -> Child {
    let temporary: String =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let config = format!(
        "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; gzip on; {temporary} {server} }}"
    );
    std::fs::write(dir.join("nginx.conf"), config).unwrap();
    let mut command = Command::new("nginx");
    command.arg("-p").arg(dir).args(["-c", "nginx.conf", "-e", "stderr"]).stdin(Stdio::null()).kill_on_drop(true);
    let child = command.spawn().expect("nginx is not on PATH; run this test through scripts/test-real");
    until("nginx", async || tokio::net::TcpStream::connect(address).await.ok()).await;
    child
}

fn free_address() -> String {
    std::net::TcpListener::bind(Server::stopped(&[]).address()).unwrap().local_addr().unwrap().to_string()
}

#[tokio::test]
#[ignore = "needs nginx: run scripts/test-real"]
async fn a_default_nginx_holds_no_event_back_and_heartbeats_outlast_its_read_timeout() {
    let (mut server, address) = (Server::start(&[]).await, free_address());
    let block =
        format!("server {{ listen {address}; location / {{ proxy_pass {}; proxy_read_timeout 18s; }} }}", server.url);
    let _nginx = nginx(server.dir.path(), &address, &block).await;
    server.url = format!("http://{address}");
    let mut events = Sse::open(server.request(reqwest::Method::GET, "/events").header("accept-encoding", "gzip")).await;
    server.push([published("j", &["a"])]).await;
    // Held back, these few bytes would never come: the stream does not end, and would take hours to fill a buffer.
    assert_eq!(briefs(&events.through("published").await), ["ready", "published"]);
    events.next_of("heartbeat").await;
    events.next_of("heartbeat").await;
    server.push([returned("j", "a", 0)]).await;
    events.next_of("finished").await;
}

#[tokio::test]
#[ignore = "needs nginx and Chromium: run scripts/test-real"]
async fn through_the_manuals_nginx_a_browser_signs_in_follows_a_job_and_is_signed_out_by_a_revocation() {
    let address = free_address();
    let public = format!("https://{address}/jobtide");
    let mut server = Server::start(&["--public-url", &public]).await;
    server.token = Some(server.new_token("admin", "read,push", &[]).await);
    let (dir, token) = (server.dir.path(), server.new_token("ann", "read", &[]).await);
    self_signed(address.split(':').next().unwrap(), &dir.join("cert.pem"), &dir.join("key.pem"));
    let manual = std::fs::read_to_string(source_file("docs/operations.md")).unwrap();
    let block = manual.split_once("```nginx").unwrap().1.split_once("```").unwrap().0;
    let block =
        block.replace("443", &address).replace("127.0.0.1:7520", server.address()).replace("/etc/nginx/tls/", "");
    let _nginx = nginx(dir, &address, &block).await;

    let large = "x".repeat(2 << 20);
    let ca = dir.join("cert.pem");
    std::fs::write(dir.join("large"), large).unwrap();
    let mut exec = server.client(&[
        "exec",
        "--url",
        &public,
        "--ca",
        ca.to_str().unwrap(),
        "--jid",
        "large",
        "--",
        "sh",
        "-c",
        "cat large; cat large >&2",
    ]);
    outcome(exec.current_dir(dir)).await;
    assert_eq!(server.job("large").await["status"], "succeeded");

    server.push([published("j", &["a"])]).await;
    let browser = Browser::start().await;
    browser.open(&format!("{public}/jobs/j")).await;
    browser.find("[name=token]").await.send_keys(&format!("{token}\n")).await.unwrap();
    browser.find("#verdict").await;
    browser.eval("window.isSameLoad = true").await;
    browser.sees("#connection", "Live").await;
    assert_eq!(
        browser.eval("[document.cookie, getComputedStyle(document.querySelector('.top')).position]").await,
        json!(["", "sticky"])
    );
    server.push([returned("j", "a", 0)]).await;
    browser.sees("#verdict", "1 succeeded").await;
    server.on_store(&["token", "revoke", "ann"]).await;
    browser.find("#with-token").await;
}
