//! A real master, heard on its event socket.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{ChildStdout, Command};

use super::chromium::Browser;
use super::lab::{Gate, Lab};
use crate::support::*;

struct Curl(Lines<BufReader<ChildStdout>>);

impl Events for Curl {
    async fn try_next(&mut self) -> Option<Value> {
        loop {
            if let Some(data) = soon("curl", self.0.next_line()).await.unwrap()?.strip_prefix("data: ") {
                return Some(serde_json::from_str(data).unwrap());
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs Salt and Chromium: run scripts/test-real"]
async fn a_state_run_shows_live_everywhere_and_survives_a_crash() {
    let (lab, browser) = (Lab::ready().await, Browser::start().await);
    let mut server = lab.server(&[]).await;
    let mut curl = Command::new("curl");
    curl.args(["-sN", "--noproxy", "*", &format!("{}/events", server.url)]).stdout(Stdio::piped()).kill_on_drop(true);
    let mut process = curl.spawn().unwrap();
    let (mut curl, mut ws) = (Curl(BufReader::new(process.stdout.take().unwrap()).lines()), server.ws("").await);
    tokio::join!(curl.next_of("ready"), ws.next_of("ready"));
    browser.open(&server.url).await;

    let _salt = lab.salt(&["*", "state.apply", "slow"]);
    let announced = ws.next_of("published").await;
    assert_has(&announced, json!({ "source": "salt", "fun": "state.apply", "arg": ["slow"], "tgt": "*", "total": 3 }));
    let jid = text(&announced["jid"]);
    browser.sees("#jobs", "state.apply slow").await;
    browser.open(&format!("{}/jobs/{jid}", server.url)).await;
    browser.sees("#awaited-web1", "/4 after step-").await;
    browser.sees("#verdict", "3 succeeded, 3 changed").await;

    let events = curl.through("finished").await;
    assert_eq!(events[1..], ws.through("finished").await);
    for minion in ["web1", "web2", "db1"] {
        let own: Vec<_> = events.iter().filter(|event| event["minion"] == minion).collect();
        let step =
            |done: u8| json!({ "type": "minion-progress", "step": format!("step-{done}"), "done": done, "total": 4 });
        let end = json!({ "type": "minion-returned", "status": "succeeded", "changed": true });
        assert_has(&json!(own), json!([{ "type": "minion-started" }, step(1), step(2), step(3), step(4), end]));
    }

    let before = server.job(jid).await;
    server.crash_and_resume().await;
    assert_has(&server.job(jid).await, json!({ "status": "succeeded", "minions": before["minions"] }));
    assert_eq!(server.minion(jid, "db1").await["steps"].as_array().unwrap().len(), 4);
    assert_eq!(server.jobs("").await.len(), 1, "the salt command's probes are not jobs");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_stopped_minion_ends_as_timed_out() {
    let lab = Lab::ready().await;
    let mut server = lab.server(&["--job-timeout", "10"]).await;
    lab.control("stop", "web2").await;
    let jid = lab.publish(&["*", "state.apply", "failing"]).await;
    let minions = json!([
        { "minion": "db1", "status": "failed", "reason": "migrate: schema is locked" },
        { "minion": "web1", "status": "succeeded" },
        { "minion": "web2", "status": "timed-out", "cause": "silent" },
    ]);
    server.job_when(&jid, |job| job["status"] != "running" && job["counts"]["timed-out"] == 1).await;
    server.crash_and_resume().await;
    assert_has(&server.job(&jid).await, json!({ "status": "failed", "minions": minions }));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_master_restart_during_a_job_is_a_blind_period_on_that_job() {
    let lab = Lab::ready().await;
    let server = lab.server(&[]).await;
    let mut events = server.sse("/events").await;
    let gate = Gate::closed();
    let jid = lab.publish(&["web1", "state.sls", "gated", &format!("pillar={}", gate.pillar())]).await;
    events.next_of("minion-progress").await;

    lab.control("stop", "master").await;
    events.next_of("source-down").await;
    lab.control("start", "master").await;
    let up = events.next_of("source-up").await;
    lab.all_answer("test.ping", json!(true)).await;
    gate.open();
    let job = server.finished(&jid).await;
    assert_eq!((&job["status"], &job["gaps"][0]["since"]), (&json!("succeeded"), &up["since"]));
}
