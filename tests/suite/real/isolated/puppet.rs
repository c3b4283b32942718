//! Real `puppet apply`, reporting to a server that requires sign-in.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use reqwest::StatusCode;
use tokio::process::Command;

use crate::support::*;

#[tokio::test]
#[ignore = "needs Puppet: run scripts/test-real"]
async fn real_runs_report_with_a_push_token_as_their_password() {
    let mut server = Server::stopped(&[]);
    server.token = Some(server.new_token("me", "read,push", &[]).await);
    let token = server.new_token("puppet", "push", &[]).await;
    server.resume().await;
    server.push([published("rollout", &["web1", "web2", "web3"])]).await;
    let url = format!("--reporturl=http://puppet:{token}@{}/api/v1/puppet?job=rollout", server.address());
    for (node, manifest, flags, code) in [
        ("web1", "site.pp", "", 2),
        ("web2", "failed.pp", "", 6),
        ("web3", "site.pp", "--noop", 0),
        ("web1", "site.pp", "", 0),
    ] {
        let mut puppet = super::puppet(&server.dir.path().join(node), manifest);
        puppet
            .args(["--reports=http", &url, &format!("--certname={node}"), "--show_diff"])
            .args(flags.split_whitespace());
        let (exit, _, stderr) = outcome(puppet.env("FACTER_port", "80")).await;
        assert_eq!(exit, code, "{stderr}");
    }
    let rows = json!([{ "status": "succeeded", "changed": true }, { "status": "failed" }, { "status": "succeeded", "changed": false }]);
    assert_has(&server.job("rollout").await, json!({ "status": "failed", "minions": rows }));
    let would = json!({ "status": "would-change", "changes": { "ensure": { "old": "absent" } } });
    assert_has(&server.minion("rollout", "web3").await["steps"], json!([would, would]));
    assert_has(
        &server.jobs("parent=rollout").await.into(),
        json!([{ "tgt": "web1", "status": "succeeded", "counts": { "changed": 0 } }]),
    );
}

#[tokio::test]
#[ignore = "needs Puppet: run scripts/test-real"]
async fn a_real_run_whose_postrun_command_fails_has_failed() {
    let server = Server::start(&[]).await;
    let url = format!("--reporturl={}/api/v1/puppet?job=run", server.url);
    let mut puppet = super::puppet(&server.dir.path().join("node"), "site.pp");
    let (exit, _, stderr) =
        outcome(puppet.args(["--reports=http", &url, "--postrun_command=/bin/false"]).env("FACTER_port", "80")).await;
    assert_eq!(exit, 1, "{stderr}");
    let job = server.finished("run").await;
    assert_eq!(job["status"], "failed");
    assert_says(text(&job["minions"][0]["reason"]), "Could not run command from postrun_command");
}

#[tokio::test]
#[ignore = "needs Puppet: run scripts/test-real"]
async fn a_real_report_with_line_separators_is_read() {
    let server = Server::start(&[]).await;
    let url = format!("--reporturl={}/api/v1/puppet?job=run", server.url);
    let mut puppet = super::puppet(&server.dir.path().join("node"), "separators.pp");
    let (exit, _, stderr) = outcome(puppet.args(["--reports=http", &url, "--certname=web1"])).await;
    assert_eq!(exit, 2, "{stderr}");
    let steps = server.minion("run", "web1").await["steps"].take();
    let message = |text| json!({ "changes": { "message": { "new": text } } });
    assert_has(&steps, json!([message("a\u{2028}b"), message("a\nb\u{2029}c")]));
}

#[tokio::test]
#[ignore = "needs Puppet: run scripts/test-real"]
async fn only_puppet_8_sends_a_report_again_and_only_if_it_is_told_when() {
    super::assert_isolated();
    let is_puppet_7 = outcome(Command::new("puppet").arg("--version")).await.1.starts_with('7');
    for (retry_after, expected) in [(None, 1), (Some([("retry-after", "1")]), if is_puppet_7 { 1 } else { 2 })] {
        let requests = Arc::new(AtomicUsize::new(0));
        let counted = requests.clone();
        let answer = async move |_report: String| match counted.fetch_add(1, Relaxed) {
            0 => (StatusCode::SERVICE_UNAVAILABLE, retry_after, ()),
            _ => (StatusCode::OK, None, ()),
        };
        let url = format!("--reporturl={}", serve(axum::Router::new().fallback(answer)).await);
        let home = tempfile::tempdir().unwrap();
        outcome(super::puppet(home.path(), "separators.pp").args(["--reports=http", &url])).await;
        assert_eq!(requests.load(Relaxed), expected);
    }
}
