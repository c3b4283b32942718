//! Real jobs that are silent for long, or cannot be probed as a minion can, are not called timed-out.

use jiff::SignedDuration;

use super::lab::{Gate, Lab};
use crate::support::*;

/// Asserts that the job outlives a deadline, then lets it end, and asserts that nobody was ever timed out.
async fn outlasts_its_timeout(server: &Server, jid: &str, gate: &Gate) {
    let job = server.job_when(jid, |_| true).await;
    pass(time(&job["published_at"]) + SignedDuration::from_secs_f64(job["timeout"].as_f64().unwrap() + 5.0)).await;
    gate.open();
    assert_eq!(server.finished(jid).await["status"], "succeeded");
    let events = server.history(jid).await;
    assert!(events.iter().all(|event| event["type"] != "timed-out"), "{:?}", briefs(&events));
}

async fn jid_of(server: &Server, fun: &str) -> String {
    let job = until(fun, async || server.jobs(&format!("fun={fun}")).await.pop()).await;
    text(&job["jid"]).into()
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_batched_stage_is_its_orchestrations_child_and_keeps_it_running() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    // Without an account, so that only the batch can show the orchestration to be alive.
    let server = lab.server(&["--job-timeout", "15"]).await;
    let pillar = format!("pillar={}", gate.pillar());
    let _salt = lab.salt_run(&["state.orchestrate", "orch.rolling", &pillar]);
    let orchestration = jid_of(&server, "runner.state.orchestrate").await;
    outlasts_its_timeout(&server, &orchestration, &gate).await;
    let waves = server.jobs("fun=state.sls").await;
    assert!(!waves.is_empty() && waves.iter().all(|job| job["parent"] == orchestration), "{waves:?}");
    assert_eq!((gate.runs("web1"), gate.runs("web2")), (1, 1));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_silent_runner_is_kept_alive_and_one_that_was_killed_is_lost() {
    let (own, gate) = (Lab::ready().await.with_resources().await, Gate::closed());
    let (lab, server) = (&own.0, own.0.full_server(&["--probe-after", "2", "--job-timeout", "20"]).await);
    let mut killed = lab.salt_run(&["test.sleep", "80"]);
    let wait = format!("until test -e {}; do sleep 0.1; done", gate.path());
    let runner = ["salt.cmd", "cmd.run", &wait, "python_shell=True", "timeout=180"];
    let _salt = lab.salt_run(&runner);
    let lost = jid_of(&server, "runner.test.sleep").await;
    server.job_when(&lost, |job| job["minions"][0]["heard_at"] != job["minions"][0]["started_at"]).await;
    killed.kill().await.unwrap();
    outlasts_its_timeout(&server, &jid_of(&server, "runner.salt.cmd").await, &gate).await;
    assert_has(&server.finished(&lost).await["minions"], json!([{ "cause": "lost" }]));
    assert_eq!(server.jobs("").await.len(), 2, "probes are not jobs");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn neither_a_resource_nor_its_managing_minion_is_given_up_on() {
    let own = Lab::ready().await.with_resources().await;
    let (lab, server) = (&own.0, own.0.full_server(&["--probe-after", "2", "--job-timeout", "45"]).await);
    let (gate, other_gate) = (Gate::closed(), Gate::closed());
    let alone = lab.publish(&["-C", "T@dummy:dummy-01", "lab.wait_for", &gate.path()]).await;
    // The resources answer this one at once, and web1 then denies that it runs it.
    let beside = lab.publish(&["*", "lab.wait_on_minion", &other_gate.path()]).await;
    pass(time(&server.job_when(&beside, |_| true).await["published_at"]) + SignedDuration::from_secs(30)).await;
    other_gate.open();
    let minions = json!([{ "minion": "dummy-01" }, { "minion": "dummy-02" }, { "minion": "web1", "late": null }]);
    assert_has(&server.finished(&beside).await, json!({ "status": "succeeded", "minions": minions }));
    outlasts_its_timeout(&server, &alone, &gate).await;
    assert_has(&server.job(&alone).await["minions"], json!([{ "minion": "dummy-01" }]));
    assert_eq!(server.jobs("").await.len(), 2, "probes and look-ups are not jobs");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_job_that_a_scheduled_run_blocks_links_to_no_job() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.server(&[]).await;
    let kwargs = format!("job_kwargs={}", json!({ "pillar": gate.pillar() }));
    let add =
        ["schedule.add", "busy", "function=state.sls", "job_args=[gated]", &kwargs, "days=365", "run_on_start=False"];
    for call in [&add[..], &["schedule.run_job", "busy"]] {
        assert_eq!(outcome(&mut lab.command("salt", &[&["web1"], call].concat())).await.0, 0);
    }
    until("the scheduled run", async || (gate.runs("web1") == 1).then_some(())).await;
    let jid = lab.publish(&["web1", "state.sls", "changes"]).await;
    let job = server.finished(&jid).await;
    gate.open();
    outcome(&mut lab.command("salt", &["web1", "schedule.delete", "busy"])).await;
    assert_has(&job["minions"], json!([{ "status": "blocked", "blocked_by": null }]));
}
