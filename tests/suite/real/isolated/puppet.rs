//! Real `puppet apply`, reporting to a server that requires sign-in.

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
