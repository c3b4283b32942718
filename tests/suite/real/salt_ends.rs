//! However a real job goes wrong, each minion ends with the right status and reason.

use reqwest::Method;
use rustix::process::Signal;

use super::lab::{Gate, Lab};
use crate::support::*;

/// Launches the gated state, and gives its jid once every minion is waiting at the gate.
async fn begin(lab: &Lab, server: &Server, gate: &Gate, tgt: &str) -> String {
    let job = Answer::to(server.launching(&lab.login(server, "lab").await, &gate.order(tgt))).await.expect(202);
    let is_at_gate = |job: &Value| job["minions"].as_array().unwrap().iter().all(|minion| minion["done"] == 1);
    text(&server.job_when(text(&job["jid"]), is_at_gate).await["jid"]).into()
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn probes_keep_a_silent_run_alive_and_name_the_dead() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.full_server(&["--probe-after", "12", "--job-timeout", "30"]).await;
    let jid = begin(&lab, &server, &gate, "*").await;
    let first_deadline = server.minion(&jid, "web1").await["deadline"].clone();
    lab.control("kill", "db1").await;
    lab.control("kill", "web2").await;
    lab.control("start", "web2").await;

    server
        .job_when(&jid, |job| {
            job["counts"]["timed-out"] == 2 && text(&job["minions"][1]["heard_at"]) > text(&first_deadline)
        })
        .await;
    gate.open();
    assert_has(
        &server.finished(&jid).await["minions"],
        json!([
            { "minion": "db1", "cause": "silent", "reason": "went silent after 1 of 2: no answer to two probes; it may be down or cut off" },
            { "minion": "web1", "status": "succeeded", "late": null },
            { "minion": "web2", "cause": "lost", "reason": "went silent after 1 of 2: restarted during the job, and sent no return; outcome unknown" },
        ]),
    );
    assert_eq!(server.jobs("").await.len(), 1, "probes and look-ups are not jobs");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_second_run_is_blocked_and_a_killed_job_is_killed() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.full_server(&[]).await;
    let (jid, token) = (begin(&lab, &server, &gate, "web*").await, lab.login(&server, "lab").await);
    let second =
        Answer::to(server.launching(&token, &with(gate.order("web1"), json!({ "wait": 80 })))).await.expect(200);
    assert_has(&second["minions"], json!([{ "status": "blocked", "blocked_by": jid }]));

    let kill = |token| {
        Answer::to(server.request(Method::POST, &format!("/api/v1/jobs/{jid}/kill")).header("x-auth-token", token))
    };
    kill(lab.login(&server, "pinger").await).await.assert_problem(403, "ACL");
    assert_has(&kill(token.clone()).await.expect(202), json!({ "minions": ["web1", "web2"] }));
    let killed = json!({ "status": "killed", "reason": "stopped by lab with saltutil.kill_job (signal 9)" });
    assert_has(&server.finished(&jid).await, json!({ "status": "failed", "minions": [killed, killed] }));
    kill(token).await.assert_problem(409, "no minion still runs");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_queued_state_waits_its_turn_though_salt_says_that_it_did_not_return() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.full_server(&["--probe-after", "2", "--job-timeout", "12"]).await;
    begin(&lab, &server, &gate, "web1").await;
    let queued = json!({ "client": "local", "tgt": "web1", "fun": "state.sls", "arg": ["changes", "queue=True"], "gather_job_timeout": 2 });
    let request = server.request(Method::POST, "/salt/").header("x-auth-token", lab.login(&server, "lab").await);
    let answer = Answer::to(request.json(&queued)).await.expect(303);
    assert_says(text(&answer["return"][0]["web1"]), "still running");

    gate.open();
    let job = server.finished(text(&answer["jid"])).await;
    assert_has(&job["minions"], json!([{ "status": "succeeded", "changed": true, "late": null }]));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_master_restart_mid_job_times_nobody_out() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.full_server(&[]).await;
    let jid = begin(&lab, &server, &gate, "web*").await;
    lab.control("stop", "master").await;
    server.source_is("down").await;
    lab.control("start", "master").await;
    lab.all_answer("test.ping", json!(true)).await;
    gate.open();
    let job = server.job_when(&jid, |job| job["status"] != "running" && job["gaps"][0]["recovered"] == true).await;
    assert_has(&job, json!({ "status": "succeeded", "minions": [{ "late": null }, { "late": null }] }));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn what_happened_while_jobtide_was_down_is_recovered_from_the_cache_files_or_through_salt_api() {
    let lab = Lab::ready().await;
    recovers(&lab, lab.full_server(&[]).await).await;
    recovers(&lab, lab.full_server(&["--salt-cache", "/nonexistent"]).await).await;
}

async fn recovers(lab: &Lab, mut server: Server) {
    let (gate, mark) = (Gate::closed(), format!("runner-{}", fastrand::u64(..)));
    let jid = begin(lab, &server, &gate, "web1").await;
    server.stop(Signal::KILL).await;
    gate.open();
    let missed = lab.publish(&["db1", "state.sls", "failing"]).await;
    assert_eq!(outcome(&mut lab.command("salt-run", &["test.arg", &mark])).await.0, 0);
    lab.all_answer("saltutil.running", json!([])).await;

    server.resume().await;
    let job = server.job_when(&jid, |job| job["gaps"][0]["recovered"] == true).await;
    assert_has(&job, json!({ "status": "succeeded", "minions": [{ "recovered": true }] }));
    // Running jobs are recovered first.
    let has_ended = async |query: &str| server.jobs(query).await.pop().filter(|job| job["status"] != "running");
    until("the missed job", async || has_ended(&format!("q={missed}")).await).await;
    let runner = until("the runner", async || has_ended(&format!("q={mark}")).await).await;
    let minions = json!([{ "status": "failed", "reason": "migrate: schema is locked", "recovered": true }]);
    assert_has(
        &server.job(&missed).await,
        json!({ "fun": "state.sls", "arg": ["failing"], "recovered": true, "minions": minions }),
    );
    assert_has(&runner, json!({ "fun": "runner.test.arg", "status": "succeeded" }));
    assert_eq!(server.jobs("fun=runner.jobs.*,saltutil.find_job").await, Vec::<Value>::new());
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_return_that_the_bus_trimmed_is_fetched_whole() {
    let lab = Lab::ready().await;
    let server = lab.full_server(&[]).await;
    let jid = lab.publish(&["web1", "lab.big_dict", "100000"]).await;
    server.job_when(&jid, |job| job["minions"][0]["recovered"] == true).await;
    let whole =
        json!({ "truncated": null, "other_returns": [], "return": { "small": "kept", "large": "x".repeat(100_000) } });
    assert_has(&server.minion(&jid, "web1").await, whole);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn without_a_socket_events_come_through_salt_api_and_its_private_ca() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    lab.control("start", "api-tls").await;
    let (url, ca) = (&lab.settings["SALT_API_TLS_URL"], format!("{}/tls/ca.pem", lab.dir));
    let server = lab.server_with(&["--salt-api", url, "--salt-api-ca", &ca]).await;
    assert_says(server.run(&["doctor", "--salt-api", url]).await.1, "--salt-api-ca");

    // A restart of salt-api ends every session.
    let jid = begin(&lab, &server, &gate, "web1").await;
    lab.control("kill", "api-tls").await;
    gate.open();
    lab.all_answer("saltutil.running", json!([])).await;
    lab.control("start", "api-tls").await;
    assert_has(&server.finished(&jid).await, json!({ "status": "succeeded", "minions": [{ "recovered": true }] }));

    // Bytes on the bus end salt-api's stream. This comes last, because the look-ups of that job end it again.
    let mut events = server.sse("/events").await;
    lab.publish(&["web2", "lab.raw_bytes"]).await;
    assert_says(text(&events.next_of("source-down").await["reason"]), "could not write as JSON");
    events.next_of("source-up").await;
    lab.control("kill", "api-tls").await;
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_batch_and_an_orchestration_are_each_one_action() {
    let lab = Lab::ready().await;
    let server = lab.full_server(&[]).await;
    assert_eq!(outcome(&mut lab.command("salt", &["-b", "1", "web*", "test.echo", "wave"])).await.0, 0);
    outcome(&mut lab.command("salt-run", &["state.orchestrate", "orch.deploy"])).await;
    let orchestration =
        until("the orchestration", async || server.jobs("fun=runner.state.*&status=failed").await.pop()).await;
    assert_eq!(server.jobs(&format!("parent={}", text(&orchestration["jid"]))).await.len(), 4);

    let mut roots = server.jobs("").await;
    roots.retain(|job| job["parent"].is_null());
    assert_has(&json!(roots), json!([{ "jid": orchestration["jid"] }, { "fun": "test.echo", "status": "succeeded" }]));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_job_waits_for_the_minions_behind_a_syndic() {
    let lab = Lab::ready().await;
    let top = lab.another(1, 1, ("MASTER_EXTRA", "order_masters: true")).await;
    let below = lab.another(2, 2, ("UPSTREAM", &top.0.port(0).to_string())).await;
    let server = top.0.full_server(&[]).await;
    below.0.control("start", "syndic").await;
    until("the syndic", async || {
        outcome(&mut top.0.command("salt", &["-t", "2", "web2", "test.ping"])).await.1.contains("True").then_some(())
    })
    .await;

    // The master at the top knows no web2, and lists nobody.
    let (code, stdout, stderr) = server.run(&["run", "web2", "state.apply", "slow"]).await;
    assert_eq!(code, 0, "{stdout}{stderr}");
    let jid = server.jobs("fun=state.apply").await[0]["jid"].clone();
    assert_has(&server.job(text(&jid)).await["minions"], json!([{ "minion": "web2", "unexpected": null, "done": 4 }]));
}
