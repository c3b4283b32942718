//! Real answers to generated requests, held to the OpenAPI document.

use crate::support::*;

#[tokio::test]
#[ignore = "needs schemathesis: run scripts/test-real"]
async fn answers_to_generated_requests_fit_the_openapi_document() {
    let api = SaltApi::start(|_| Script::Return(json!({}))).await;
    let (mut bus, server) = api.with_sign_in(&[]).await;
    bus.new_job("j", &["a", "b", "c"], json!({})).await;
    let state = json!({ "cmd_|-x_|-x_|-run": { "result": false, "comment": "no", "changes": { "stderr": "bad" }, "duration": 1.5 } });
    bus.ret("j", "a", json!({ "fun": "state.apply", "retcode": 2, "return": state })).await;
    bus.ret("j", "a", json!({})).await;
    bus.ret("j", "b", json!({})).await;
    bus.ret("j", "c", json!({})).await;
    bus.settle(&server).await;
    let token = server.new_token("all", "read,push,run", &[]).await;

    let mut schemathesis = python_tool("schemathesis");
    schemathesis.arg("--config-file").arg(source_file("tests/schemathesis.toml"));
    schemathesis.args([
        "run",
        &format!("{}/openapi.json", server.url),
        "--header",
        &format!("Authorization: Bearer {token}"),
    ]);
    // These two streams do not end, and the rest are salt-api's answers, passed on.
    schemathesis.args([
        "--exclude-path-regex",
        "^/(events|ws|salt(/wait)?(/(jobs|log.*|minions.*|run|keys.*|hook.*|events|stats))?)$",
    ]);
    schemathesis.args(["--max-examples", &std::env::var("PROPTEST_CASES").unwrap_or_else(|_| "10".into())]);
    let output = schemathesis.current_dir(server.dir.path()).env("no_proxy", "*").output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}
