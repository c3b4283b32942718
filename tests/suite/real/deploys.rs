//! Launching, running again and killing. `scripts/test-real` runs these on both Salt 3006 and 3008.
//!
//! Each minion counts its own runs in a file, which is the witness.

use reqwest::Method;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::process::Command;

use super::chromium::Browser;
use super::lab::{Gate, Lab};
use crate::support::*;

const WEB: [&str; 2] = ["web1", "web2"];

fn is_3008(lab: &Lab) -> bool {
    lab.settings["SALT_BIN"].contains("3008")
}

fn runs(gate: &Gate) -> [usize; 2] {
    WEB.map(|minion| gate.runs(minion))
}

/// Counts, waits for the gate, and exits with `code`.
fn counting(gate: &Gate, code: u8) -> String {
    let gate = gate.path();
    format!("echo ran >>{gate}.{{{{grains.id}}}}; until test -e {gate}; do sleep 0.1; done; exit {code}")
}

fn order(gate: &Gate, code: u8, more: Value) -> Value {
    let kwarg = json!({ "template": "jinja", "python_shell": true, "timeout": 180 });
    with(json!({ "tgt": "web*", "fun": "cmd.run", "arg": [counting(gate, code)], "kwarg": kwarg }), more)
}

/// With a fresh login each time, as a step of a pipeline has.
async fn launch(lab: &Lab, server: &Server, order: &Value) -> Answer {
    Answer::to(server.launching(&lab.login(server, "lab").await, order).header("idempotency-key", "k")).await
}

async fn started(gate: &Gate, total: usize) {
    until("the runs", async || (runs(gate).iter().sum::<usize>() >= total).then_some(())).await;
}

/// Sends a request, and hangs up once the server has acted on it, without reading the answer.
async fn drop_answer(server: &Server, token: &str, path: &str, body: &Value, has_acted: impl Future) {
    let body = body.to_string();
    let head = format!("x-auth-token: {token}\r\nidempotency-key: k\r\ncontent-length: {}", body.len());
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    socket
        .write_all(format!("POST {path} HTTP/1.1\r\nhost: localhost\r\n{head}\r\n\r\n{body}").as_bytes())
        .await
        .unwrap();
    has_acted.await;
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_batch_keeps_its_pace_and_runs_once_through_a_dropped_answer_a_crash_and_retries() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let mut server = lab.full_server(&[]).await;
    let order = order(&gate, 0, json!({ "batch": "50%" }));
    drop_answer(&server, &lab.login(&server, "lab").await, "/api/v1/jobs", &order, started(&gate, 1)).await;
    let began = jiff::Timestamp::now();
    server.crash_and_resume().await;

    let slow = launch(&lab, &server, &with(order.clone(), json!({ "wait": 1 }))).await.expect(303);
    // By default, Salt 3008 would start the second minion after 15 s.
    pass(began + jiff::SignedDuration::from_secs(if is_3008(&lab) { 18 } else { 0 })).await;
    assert_eq!(runs(&gate).iter().sum::<usize>(), 1);
    gate.open();
    let job = launch(&lab, &server, &with(order, json!({ "wait": 60 }))).await.expect(200);
    let expected =
        json!({ "jid": slow["jid"], "status": "succeeded", "replayed": true, "launched_by": "lab", "batch": "50%" });
    assert_has(&job, with(expected, json!({ "counts": { "total": 2, "succeeded": 2 } })));
    assert_eq!((runs(&gate), server.jobs("fun=cmd.run").await.len()), ([1, 1], 1));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn failhard_stops_a_batch_and_says_so() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    gate.open();
    let server = lab.full_server(&[]).await;
    let run = ["run", "-b", "1", "--batch-wait", "1", "--failhard", "web*", "cmd.run", &counting(&gate, 3)];
    let (code, stdout, stderr) = server.run(&[&run[..], &["template=jinja", "python_shell=True"]].concat()).await;
    assert_eq!((code, runs(&gate).iter().sum::<usize>()), (1, 1), "{stdout}{stderr}");
    assert_says(&stdout, "1 failed, 1 skipped");
    assert_says(&stdout, "the batch stopped at a failure");

    let jid = server.jobs("fun=cmd.run").await[0]["jid"].take();
    assert_says(server.run(&["rerun", text(&jid), "--failed"]).await.2, "and this does not run it there either");
    assert_eq!(runs(&gate).iter().max(), Some(&2));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_batch_that_ends_with_salt_api_says_that_it_was_cut_short() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.full_server(&[]).await;
    let order = order(&gate, 0, json!({ "batch": 1 }));
    let jid = launch(&lab, &server, &order).await.expect(202)["jid"].take();
    started(&gate, 1).await;
    lab.control("kill", "api").await;
    gate.open();
    Lab::ready().await;
    let job = server.finished(text(&jid)).await;
    assert_says(text(&job["reason"]), "interrupted, and never ran on 1 of its 2 minions");
    assert_has(&launch(&lab, &server, &order).await.expect(202), json!({ "jid": jid, "status": "failed" }));
    assert_eq!(runs(&gate).iter().sum::<usize>(), 1);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_kill_stops_later_waves_where_salt_can_and_otherwise_warns_first() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.full_server(&[]).await;
    let job = launch(&lab, &server, &with(gate.order("web*"), json!({ "batch": 1 }))).await.expect(202);
    let jid = text(&job["jid"]);
    started(&gate, 1).await;
    let warning = server.run(&["kill", jid, "--dry-run"]).await.2;
    let (code, stdout, stderr) = server.run(&["kill", jid]).await;
    gate.open();
    let job = server.job_when(jid, |job| job["counts"]["pending"] == 0 && job["counts"]["running"] == 0).await;
    assert_has(
        &job,
        json!({ "status": "failed", "counts": { "killed": 1 }, "kill": { "by": "lab", "unconfirmed": [] } }),
    );
    lab.all_answer("saltutil.running", json!([])).await;
    let outcome = (code, warning.contains("Later waves will still run"), runs(&gate).iter().sum::<usize>());
    assert_eq!(outcome, if is_3008(&lab) { (0, false, 1) } else { (5, true, 2) }, "{stdout}{stderr}");
    assert_eq!(job["kill"]["warnings"] == json!([]), is_3008(&lab), "{job}");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_kill_between_two_waves_stops_the_batch_or_says_that_it_cannot() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    gate.open();
    let server = lab.full_server(&[]).await;
    let job = launch(&lab, &server, &order(&gate, 0, json!({ "batch": 1, "batch_wait": 10 }))).await.expect(202);
    let jid = text(&job["jid"]);
    server.job_when(jid, |job| job["counts"]["succeeded"] == 1).await;
    let (code, stdout, stderr) = server.run(&["kill", jid]).await;
    let job = server.finished(jid).await;
    let outcome = (code, job["kill"]["by"].as_str(), runs(&gate).iter().sum::<usize>());
    assert_eq!(outcome, if is_3008(&lab) { (0, Some("lab"), 1) } else { (2, None, 2) }, "{stdout}{stderr}");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_launch_with_a_login_is_refused_while_the_master_is_down() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    gate.open();
    let server = lab.full_server(&[]).await;
    lab.control("stop", "master").await;
    server.source_is("down").await;
    let run = ["run", "web*", "cmd.run", &counting(&gate, 0), "template=jinja", "python_shell=True"];
    let (code, _, stderr) = server.run(&run).await;
    Lab::ready().await;
    assert_eq!((code, runs(&gate)), (2, [0, 0]));
    assert_says(stderr, "nothing was launched: the master has been down since");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_rerun_keeps_the_pace_and_runs_once_through_a_dropped_answer_a_crash_and_a_colleague() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    gate.open();
    let mut server = lab.full_server(&[]).await;
    let command = counting(&gate, 3);
    // Only 3008 shows someone else's batch as one job.
    let jid = if is_3008(&lab) {
        let salt = ["-b", "1", "web*", "cmd.run", &command, "template=jinja", "python_shell=True"];
        lab.salt(&salt).wait().await.unwrap();
        until("the batch", async || server.jobs("fun=cmd.run&status=failed").await.pop()).await["jid"].take()
    } else {
        launch(&lab, &server, &order(&gate, 3, json!({ "batch": 1, "wait": 60 }))).await.expect(200)["jid"].take()
    };
    std::fs::remove_file(gate.path()).unwrap();

    let path = format!("/api/v1/jobs/{}/rerun", text(&jid));
    drop_answer(&server, &lab.login(&server, "lab").await, &path, &json!({}), started(&gate, 3)).await;
    server.crash_and_resume().await;
    let again = server.request(Method::POST, &path).header("x-auth-token", lab.login(&server, "colleague").await);
    let rerun = Answer::to(again).await.expect(202);
    assert_has(&rerun, json!({ "rerun_of": jid, "replayed": true, "launched_by": "lab", "batch": "1" }));
    assert_eq!(runs(&gate).iter().sum::<usize>(), 3);
    gate.open();
    assert_eq!(server.run(&["rerun", text(&jid), "--failed"]).await.0, 1);
    assert_eq!(runs(&gate), [2, 2]);
}

#[tokio::test]
#[ignore = "needs Salt and Chromium: run scripts/test-real"]
async fn in_a_browser_back_reload_a_double_click_a_restart_and_a_colleague_run_nothing_twice() {
    let (lab, browser, gate) = (Lab::ready().await, Browser::start().await, Gate::closed());
    gate.open();
    let mut server = lab.full_server(&[]).await;
    let job = launch(&lab, &server, &order(&gate, 3, json!({ "wait": 60 }))).await.expect(200);
    let page = format!("{}/jobs/{}", server.url, text(&job["jid"]));
    let fill = async |user: &str| {
        browser.find("[name=user]").await.send_keys(user).await.unwrap();
        browser.find("[name=password]").await.send_keys(&lab.settings["SALT_API_PASSWORD"]).await.unwrap();
    };
    // A colleague has the same confirmation open, and answers it last.
    browser.open(&format!("{page}/do/run-again")).await;
    fill("colleague").await;
    let colleague = browser.client.window().await.unwrap();
    browser.client.switch_to_window(browser.client.new_window(true).await.unwrap().handle).await.unwrap();

    browser.open(&page).await;
    browser.find("#run-again").await.click().await.unwrap();
    fill("lab").await;
    let twice = "const form = document.querySelector('form.confirm'); \
                 fetch(form.action, { method: 'POST', body: new URLSearchParams(new FormData(form)) }); form.submit()";
    browser.client.execute(twice, Vec::new()).await.unwrap();
    browser.find("#rerun-of, #rerun").await;
    let rerun = server.job(text(&job["jid"])).await["reruns"][0]["jid"].take();
    server.finished(text(&rerun)).await;

    browser.client.back().await.unwrap();
    browser.client.refresh().await.unwrap();
    assert_says(browser.find("#rerun").await.text().await.unwrap(), text(&rerun));
    server.crash_and_resume().await;
    browser.client.switch_to_window(colleague).await.unwrap();
    browser.find("button.danger").await.click().await.unwrap();
    assert_says(browser.find("#rerun").await.text().await.unwrap(), "already been run again");
    assert_eq!(runs(&gate), [2, 2]);

    server.source_is("up").await;
    browser.find("#run-once-more").await.click().await.unwrap();
    fill("lab").await;
    browser.find("button.danger").await.click().await.unwrap();
    browser.find("#verdict .failed").await;
    assert_eq!(runs(&gate), [3, 3]);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn an_orchestration_runs_once_through_a_dropped_answer_and_a_crash() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let mut server = lab.full_server(&[]).await;
    let order = json!({ "client": "runner", "fun": "state.orchestrate", "arg": ["orch.rolling"], "kwarg": { "pillar": gate.pillar() } });
    drop_answer(&server, &lab.login(&server, "lab").await, "/api/v1/jobs", &order, started(&gate, 1)).await;
    server.crash_and_resume().await;
    let job = launch(&lab, &server, &order).await.expect(202);
    assert_has(&job, json!({ "fun": "runner.state.orchestrate", "replayed": true, "launched_by": "lab" }));

    gate.open();
    let pillar = format!("pillar={}", gate.pillar());
    let run = ["run", "--idempotency-key", "k", "--runner", "state.orchestrate", "orch.rolling", &pillar];
    let (code, stdout, stderr) = server.run(&run).await;
    assert_eq!((code, runs(&gate)), (0, [1, 1]), "{stdout}{stderr}");
    assert_says(stderr, &format!("nothing was run now: job {} was launched by lab", text(&job["jid"])));
}

/// A server with the account that the docs describe, and a token for a pipeline.
async fn documented_server(lab: &Lab) -> Server {
    let documented = std::fs::read_to_string(source_file("docs/salt.md")).unwrap();
    let acl = documented.lines().find(|line| line.starts_with("    jobtide: [")).unwrap();
    assert_says(std::fs::read_to_string(format!("{}/master", lab.settings["SALT_CONFIG_DIR"])).unwrap(), acl);
    let mut server = Server::stopped(&[
        "--salt-socket",
        &lab.settings["SALT_SOCK_DIR"],
        "--salt-api",
        &lab.settings["SALT_API_URL"],
    ]);
    server.env = lab.account();
    server.env[0].1 = "jobtide".into();
    server.token = Some(server.new_token("ci", "run", &[]).await);
    server.resume().await;
    server.source_is("up").await;
    server.env.clear();
    server
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn the_recipes_for_a_deploy_and_a_drift_gate_work_as_written_with_the_documented_account() {
    let lab = Lab::ready().await;
    let server = documented_server(&lab).await;
    let follow = async |heading: &str| {
        let mut shell = Command::new("sh");
        let programs = std::path::Path::new(env!("CARGO_BIN_EXE_jobtide")).parent().unwrap();
        shell
            .args(["-ec", &recipe(heading)])
            .env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        shell
            .env("JOBTIDE_URL", &server.url)
            .env("JOBTIDE_TOKEN", server.token.as_ref().unwrap())
            .env("CI_PIPELINE_ID", "7");
        outcome(&mut shell).await
    };
    let files = WEB.map(|minion| format!("{}/minions/{minion}/app.txt", lab.dir));
    let installed = || files.each_ref().map(|file| std::fs::exists(file).unwrap());

    let (code, stdout, stderr) = follow("A rolling deploy from CI").await;
    assert_eq!((code, installed()), (0, [true, true]), "{stdout}{stderr}");
    assert_eq!(follow("A drift gate").await.0, 0);
    std::fs::remove_file(&files[1]).unwrap();
    assert_eq!((follow("A rolling deploy from CI").await.0, installed()), (0, [true, false]));
    let (code, _, stderr) = follow("A drift gate").await;
    assert_eq!((code, installed()), (1, [true, false]));
    assert_says(stderr, "it would change web2");

    for flags in [&[][..], &["-b", "1"]] {
        let (code, _, stderr) = server.run(&[&["run", "web*", "cmd.run", "true"], flags].concat()).await;
        assert_eq!(code, 2);
        assert_says(stderr, "the server's account `jobtide` to run `cmd.run`");
    }
}
