//! One action, one job: batches, orchestrations, syndics and several masters.

use crate::support::*;

#[tokio::test]
async fn masters_share_a_job_unless_a_prefix_keeps_them_apart() {
    let mut buses = [Bus::down(), Bus::down(), Bus::down()];
    let mut server = Server::stopped(&[]);
    let table = |name: &str, bus: &Bus| format!("[[salt]]\nname = '{name}'\nsocket = '{}'\n", bus.path().display());
    let file = format!(
        "no_auth = true\n{}{}{}jid_prefix = 'far-'\n",
        table("m1", &buses[0]),
        table("m2", &buses[1]),
        table("far", &buses[2])
    );
    let path = server.dir.path().join("jobtide.toml");
    std::fs::write(&path, file).unwrap();
    server.args = vec!["--config".into(), path.to_str().unwrap().into()];
    buses.iter_mut().for_each(Bus::listen);
    server.resume().await;
    for bus in &mut buses {
        bus.accept().await;
    }

    let [m1, m2, far] = &mut buses;
    m1.new_job("J", &["a"], json!({})).await;
    m1.ret("J", "a", json!({})).await;
    server.finished("J").await;
    m2.ret("J", "a", json!({})).await;
    m2.settle(&server).await;
    far.new_job("J", &["z"], json!({})).await;
    far.ret("J", "z", json!({ "retcode": 1 })).await;
    assert_has(
        &server.finished("far-J").await,
        json!({ "source_name": "far", "status": "failed", "minions": [{ "minion": "z" }] }),
    );
    assert_eq!(briefs(&server.history("J").await), ["published", "minion-returned a", "finished"]);
    assert_has(&json!(server.jobs("source=m1").await), json!([{ "jid": "J", "source": "salt", "source_name": "m1" }]));
}

#[tokio::test]
async fn a_3008_batch_is_one_job_that_outlasts_its_first_wave() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    for (jid, end) in [("whole", "complete"), ("halted", "halted")] {
        let batch = json!({ "fun": "test.sleep", "tgt": "*", "user": "root", "state": { "all_minions": ["a", "b"], "arg": [1] } });
        bus.fire(&format!("salt/batch/{jid}/new"), batch.clone()).await;
        bus.new_job(jid, &["a"], json!({ "tgt": ["a"], "tgt_type": "list" })).await;
        bus.ret(jid, "a", json!({})).await;
        bus.settle(&server).await;
        let waiting = json!({ "status": "running", "tgt": "*", "arg": [1], "minions": [{}, { "status": "pending", "deadline": null }] });
        assert_has(&server.job(jid).await, waiting);
        if end == "complete" {
            bus.new_job(jid, &["b"], json!({})).await;
            bus.ret(jid, "b", json!({})).await;
        }
        bus.fire(&format!("salt/batch/{jid}/{end}"), batch).await;
    }
    assert_has(&server.finished("whole").await, json!({ "status": "succeeded", "counts": { "succeeded": 2 } }));
    let not_run = json!({ "status": "skipped", "reason": "not run: the job ended before its turn" });
    assert_has(
        &server.finished("halted").await,
        json!({ "status": "failed", "minions": [{ "status": "succeeded" }, not_run] }),
    );
}

#[tokio::test]
async fn the_waves_of_a_3006_batch_are_grouped_as_a_guess() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("ping", &["a", "b", "c"], json!({})).await;
    for (jid, minion, fun) in
        [("w1", "a", "test.sleep"), ("other", "b", "cmd.run"), ("w2", "b", "test.sleep"), ("again", "b", "test.sleep")]
    {
        bus.new_job(jid, &[minion], json!({ "fun": fun, "tgt": [minion], "tgt_type": "list" })).await;
    }
    bus.settle(&server).await;
    let children = json!([{ "jid": "w2", "parent_inferred": true }, { "jid": "ping", "parent_inferred": true }]);
    assert_has(&json!(server.jobs("parent=*").await), children);
}

#[tokio::test]
async fn only_an_orchestrations_own_children_are_linked_to_it() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let runner = json!({ "fun": "runner.state.orchestrate", "fun_args": ["deploy"], "user": "root" });
    bus.fire("salt/run/R/new", runner.clone()).await;
    bus.fire("salt/run/R/args", json!({ "type": "state", "tgt": "web*", "name": "web-tier" })).await;
    bus.new_job("J2", &["db1"], json!({ "fun": "state.sls", "tgt": "db*" })).await;
    bus.new_job("J1", &["web1"], json!({ "fun": "state.sls", "tgt": "web*" })).await;
    bus.settle(&server).await;
    assert_has(&json!(server.jobs("parent=R").await), json!([{ "jid": "J1", "parent_inferred": true }]));

    let steps = json!({ "salt_|-web-tier_|-web-tier_|-state": { "result": true, "__jid__": "J1" } });
    bus.fire(
        "salt/run/R/ret",
        with(runner, json!({ "success": true, "return": { "data": { "master": steps }, "outputter": "highstate" } })),
    )
    .await;
    assert_eq!(server.finished("R").await["status"], "succeeded");
    assert_has(&json!(server.jobs("parent=R").await), json!([{ "jid": "J1", "parent_inferred": null }]));
}

#[tokio::test]
async fn news_of_a_child_keeps_its_orchestration_alive() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.fire("salt/run/R/new", json!({ "fun": "runner.state.orchestrate" })).await;
    bus.fire("salt/run/unrelated/args", json!({ "type": "function", "tgt": "*", "name": "test.ping" })).await;
    bus.new_job("J", &["a"], json!({})).await;
    bus.settle(&server).await;
    let before = server.minion("R", "master").await["deadline"].clone();
    until("a renewed deadline", async || {
        bus.fire("salt/job/J/start/a", json!({})).await;
        (server.minion("R", "master").await["deadline"] != before).then_some(())
    })
    .await;
}

fn function_stage(command: &str) -> Value {
    json!({ "type": "function", "tgt": "web*", "name": command, "args": {} })
}

/// The return of an orchestration whose stages, by Salt's word, all succeeded.
fn passed(names: &[&str]) -> Value {
    let step = |name: &&str| (format!("salt_|-{name}_|-{name}_|-function"), json!({ "result": true, "name": name }));
    let steps: serde_json::Map<_, _> = names.iter().map(step).collect();
    let returned = json!({ "data": { "master": steps }, "outputter": "highstate" });
    json!({ "fun": "runner.state.orchestrate", "success": true, "return": returned })
}

/// A stage whose one minion fails under exit code 0.
async fn overlooked_failure(bus: &mut Bus, run: &str) {
    bus.fire(&format!("salt/run/{run}/args"), function_stage("file.chown")).await;
    bus.new_job("child", &["web1"], json!({ "fun": "file.chown", "tgt": "web*" })).await;
    bus.ret("child", "web1", json!({ "fun": "file.chown", "return": "User does not exist" })).await;
}

#[tokio::test]
async fn two_orchestrations_started_together_through_salt_api_each_get_their_own_verdict() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    for jid in ["1", "2"] {
        bus.fire(&format!("salt/run/{jid}/new"), json!({ "fun": "runner.state.orchestrate" })).await;
    }
    overlooked_failure(&mut bus, "3").await;
    bus.fire("salt/run/4/args", function_stage("test.true")).await;
    bus.fire("salt/run/2/ret", passed(&["test.true"])).await;
    bus.fire("salt/run/1/ret", passed(&["file.chown"])).await;
    assert_eq!(server.finished("1").await["status"], "failed");
    assert_eq!(server.finished("2").await["status"], "succeeded");
}

#[tokio::test]
async fn a_failure_in_an_early_stage_is_not_forgotten_in_a_long_orchestration() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.fire("salt/run/R/new", json!({ "fun": "runner.state.orchestrate" })).await;
    overlooked_failure(&mut bus, "R").await;
    for number in 0..200 {
        bus.fire("salt/run/R/args", function_stage(&format!("test.stage{number}"))).await;
    }
    bus.fire("salt/run/R/ret", passed(&["file.chown"])).await;
    assert_eq!(server.finished("R").await["status"], "failed");
}

#[tokio::test]
async fn a_batch_takes_the_ping_of_its_own_target_and_not_a_later_one() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("own", &["web1", "db1"], json!({ "tgt": "*1" })).await;
    bus.ret("own", "web1", json!({})).await;
    for (jid, minion) in [("stray1", "web1"), ("stray2", "web2")] {
        bus.new_job(jid, &[minion], json!({ "tgt": [minion], "tgt_type": "list" })).await;
        bus.ret(jid, minion, json!({})).await;
    }
    bus.fire("salt/batch/B/new", json!({ "fun": "cmd.run", "tgt": "*1", "state": { "all_minions": ["web1"] } })).await;
    bus.settle(&server).await;
    assert_has(&server.job("B").await["minions"], json!([{ "minion": "db1" }, { "minion": "web1" }]));
}

#[tokio::test]
async fn the_wait_between_a_batchs_waves_is_no_silence() {
    let (mut bus, server) = Bus::with_server(&["--job-timeout", "1"]).await;
    for (jid, batch_wait) in [("waits", 600), ("silent", 0)] {
        let state = json!({ "all_minions": ["a"], "batch_wait": batch_wait });
        bus.fire(&format!("salt/batch/{jid}/new"), json!({ "fun": "cmd.run", "tgt": "*", "state": state })).await;
    }
    assert_eq!(server.finished("silent").await["status"], "timed-out");
    assert_eq!(server.job("waits").await["status"], "running");
}
