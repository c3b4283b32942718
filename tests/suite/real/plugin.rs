//! The Salt plugin, on real minions.

use std::fs;

use rustix::process::Signal;
use tokio::process::Command;

use super::chromium::Browser;
use super::lab::{Gate, Lab};
use crate::support::*;

const WITH_PLUGIN: &str = "--module-executors=[jobtide, direct_call]";

/// Installs it as a user would, on these minions.
async fn install(lab: &Lab, minions: &str) {
    let (code, stdout, _) = outcome(&mut jobtide(&["plugin", "salt", &format!("{}/states", lab.dir)])).await;
    assert!(code == 0 && stdout.contains("saltutil.sync_all"));
    assert_eq!(outcome(&mut lab.command("salt", &[minions, "saltutil.sync_executors"])).await.0, 0);
}

fn write_state(lab: &Lab, name: &str, states: Value) {
    fs::write(format!("{}/states/{name}.sls", lab.dir), states.to_string()).unwrap();
}

fn lines(numbers: std::ops::RangeInclusive<usize>) -> String {
    numbers.map(|n| format!("line {n}\n")).collect()
}

/// The text of a stream's messages until it has `end`, and the id to resume from.
async fn read_until(events: &mut impl Events, end: &str) -> (String, String) {
    let mut all = String::new();
    loop {
        let event = events.next_of("minion-output").await;
        all += text(&event["text"]);
        if all.contains(end) {
            return (all, text(&event["id"]).into());
        }
    }
}

struct Curl(Running);

impl Curl {
    fn start(server: &Server, jid: &str, after: &str) -> Self {
        let mut curl = Command::new("curl");
        curl.args(["-sN", "--noproxy", "*", "-H", &format!("Last-Event-ID: {after}")]).kill_on_drop(true);
        curl.arg(format!("{}/api/v1/jobs/{jid}/output", server.url));
        Self(Running::start(curl))
    }
}

impl Events for Curl {
    async fn try_next(&mut self) -> Option<Value> {
        loop {
            if let Some(json) = self.0.line().await.strip_prefix("data: ") {
                return serde_json::from_str(json).ok();
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs Salt and Chromium: run scripts/test-real"]
async fn a_line_a_second_is_read_in_chromium_with_curl_and_over_websocket_through_a_restart() {
    let (lab, gate, browser) = (Lab::ready().await, Gate::closed(), Browser::start().await);
    install(&lab, "web1").await;
    let count = format!("{}.count", gate.path());
    let script =
        format!("n=0; until test -e {}; do n=$((n+1)); echo line $n; echo $n > {count}; sleep 1; done", gate.path());
    let counting = json!({ "cmd.run": [{ "name": script }, { "require": ["first"] }] });
    write_state(&lab, "counting", json!({ "first": "test.nop", "count-up": counting }));
    let printed = || fs::read_to_string(&count).ok().and_then(|count| count.trim().parse::<usize>().ok());
    let mut server = lab.server(&[]).await;
    let jid = lab.publish(&[WITH_PLUGIN, "web1", "state.sls", "counting"]).await;
    server.job_when(&jid, |job| job["minions"][0]["step"] == "count-up").await;

    browser.open(&format!("{}/jobs/{jid}", server.url)).await;
    browser.sees("#awaited-web1", "count-up").await;
    browser.sees("#awaited-web1 samp", "line ").await;
    browser.open(&format!("{}/jobs/{jid}/minions/web1", server.url)).await;
    let by_curl = read_until(&mut Curl::start(&server, &jid, "start"), "line 2\n").await;
    let by_ws = read_until(&mut server.output_ws(&jid, "").await, "line 2\n").await;

    server.stop(Signal::KILL).await;
    let at_crash = until("the count", async || printed()).await;
    until("lines that nobody hears", async || printed().filter(|&count| count >= at_crash + 3)).await;
    server.resume().await;
    browser.sees("#log", &format!("line {}", at_crash + 4)).await;
    gate.open();
    assert_eq!(server.finished(&jid).await["status"], "succeeded");

    let total = printed().unwrap();
    let last = format!("line {total}\n");
    assert_eq!(by_curl.0 + &read_until(&mut Curl::start(&server, &jid, &by_curl.1), &last).await.0, lines(1..=total));
    let mut resumed = server.output_ws(&jid, &format!("after={}", by_ws.1)).await;
    assert_eq!(by_ws.0 + &read_until(&mut resumed, &last).await.0, lines(1..=total));
    browser.sees("#log", last.trim()).await;
    let shown = "Array.from(document.querySelectorAll('#log p'), p => p.lastChild.textContent + '\\n').join('')";
    assert_eq!(browser.eval(shown).await, lines(1..=total));
}

/// Without what differs on every run.
fn without_measurements(value: &mut Value) {
    let Some(map) = value.as_object_mut() else { return };
    map.retain(|key, _| !["pid", "start_time", "duration", "jid"].contains(&key.as_str()));
    map.values_mut().for_each(without_measurements);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn it_streams_what_was_asked_for_hides_what_salt_hides_and_changes_no_return() {
    let lab = Lab::ready().await;
    install(&lab, "web1").await;
    let server = lab.full_server(&[]).await;
    let token = lab.login(&server, "lab").await;
    fs::write(format!("{}/states/script.sh", lab.dir), "#!/bin/sh\necho scripted\n").unwrap();
    let run = |command: &str, more: Value| json!({ "cmd.run": [{ "name": command }, more] });
    let states = json!({
        "1": run("echo shown", json!({ "onlyif": "echo condition" })),
        "2": run("echo hidden", json!({ "hide_output": true })),
        "3": run("echo quiet", json!({ "output_loglevel": "quiet" })),
        "4": { "cmd.script": [{ "name": "salt://script.sh" }] },
        "5": run("echo failing; exit 3", json!({ "timeout": 30 })),
    });
    write_state(&lab, "printing", states);

    for (fun, arg, kwarg, expected) in [
        ("cmd.run_all", "printf 'z\\304\\205b \\377\\n' >&2; exit 3", json!({}), "ząb \u{fffd}\n"),
        ("cmd.run", "cat", json!({ "stdin": "typed" }), "typed"),
        ("cmd.run", "echo in a terminal", json!({ "use_vt": true }), "in a terminal\n"),
        ("cmd.run", "echo quiet", json!({ "output_loglevel": "quiet" }), ""),
        ("cmd.retcode", "echo discarded", json!({}), ""),
        ("cmd.script", "salt://script.sh", json!({}), "scripted\n"),
        ("state.sls", "printing", json!({}), "shown\nscripted\nfailing\n"),
    ] {
        let call = async |executors: Value| {
            let call = json!({ "client": "local", "tgt": "web1", "fun": fun, "arg": [arg], "kwarg": kwarg, "full_return": true, "module_executors": executors });
            let request = server.request(reqwest::Method::POST, "/salt/wait/").header("x-auth-token", &token);
            let mut answer = Answer::to(request.json(&call)).await.expect(200)["return"][0]["web1"].take();
            let jid = text(&answer["jid"]).to_owned();
            without_measurements(&mut answer);
            (jid, answer)
        };
        let (plain, watched) = (call(json!(["direct_call"])).await, call(json!(["jobtide", "direct_call"])).await);
        assert_eq!(watched.1, plain.1, "{fun} {arg}");
        server.output_when(&watched.0, "web1", expected).await;
        assert_eq!(server.output(&watched.0, "web1", "follow=true").await, expected, "{fun} {arg}");
        assert_eq!(server.output(&plain.0, "web1", "").await, "");
    }
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_flood_is_dropped_with_a_mark_and_does_not_swamp_the_master() {
    let lab = Lab::ready().await;
    install(&lab, "web1").await;
    let server = lab.server(&[]).await;
    let received = async || server.get("/api/v1/sources").await.json()["sources"][0]["received"].as_u64().unwrap();
    let (before, began) = (received().await, std::time::Instant::now());
    let flood = "for n in $(seq 10); do seq 30000; sleep 0.3; done; echo last";
    let jid = lab.publish(&[WITH_PLUGIN, "web1", "cmd.run", flood]).await;
    assert_says(server.output_when(&jid, "web1", "\nlast\n").await, "bytes are left out here");
    // Besides the job's own few events, and the plugin's first and last.
    assert!(received().await - before <= 2 * began.elapsed().as_secs() + 15);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn doctor_names_those_who_have_it_and_a_minion_that_has_it_on_reports_its_start() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    install(&lab, "web*").await;
    let mut doctor = jobtide(&["doctor", "--salt-api", &lab.settings["SALT_API_URL"]]);
    assert_says(outcome(doctor.envs(lab.account())).await.1, "installed on web1, web2; missing on db1");

    let setting = format!("{}/minions/web2/etc/minion.d/jobtide.conf", lab.dir);
    fs::create_dir_all(std::path::Path::new(&setting).parent().unwrap()).unwrap();
    fs::write(&setting, "module_executors: [jobtide, direct_call]\n").unwrap();
    lab.control("stop", "web2").await;
    let lab = Lab::ready().await;
    // Only its next start, which is some other test's, reads the configuration again.
    fs::remove_file(setting).unwrap();

    let server = lab.full_server(&["--probe-after", "3600"]).await;
    let mut run = server.client(&["run", "--output", "web2", "cmd.run"]);
    run.arg(format!("echo waiting; until test -e {}; do sleep 0.1; done", gate.path()));
    let mut run = Running::start(run);
    while run.line().await != "web2 | waiting" {}
    let jid = server.jobs("fun=cmd.run").await[0]["jid"].clone();
    assert_has(&server.minion(text(&jid), "web2").await, json!({ "status": "running", "evidence": "start-event" }));
    gate.open();
    assert_eq!(run.code().await, Some(0));
    lab.control("stop", "web2").await;
}
