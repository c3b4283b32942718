//! Launching through a real salt-api: natively, under `/salt/`, and from the command line.

use reqwest::Method;
use tokio::process::Command;

use super::lab::{Gate, Lab};
use crate::support::*;

async fn local_call(server: &Server, token: &str, lowstate: Value) -> Answer {
    let lowstate = with(json!({ "client": "local" }), lowstate);
    Answer::to(server.request(Method::POST, "/salt/").header("x-auth-token", token).json(&[lowstate])).await
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn retries_with_one_key_run_the_state_once() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let mut server = lab.full_server(&[]).await;
    let (token, order) = (lab.login(&server, "lab").await, gate.order("web1"));
    let launch = |server: &Server, token: &str, more| {
        Answer::to(server.launching(token, &with(order.clone(), more)).header("idempotency-key", "k"))
    };

    let (first, second) =
        tokio::join!(launch(&server, &token, json!({})), launch(&server, &token, json!({ "wait": 1 })));
    let jid = first.expect(202)["jid"].clone();
    assert_has(&second.expect(303), json!({ "jid": jid, "status": "running", "user": "lab" }));
    assert_eq!(second.headers["location"], format!("/jobs/{}", text(&jid)));

    server.job_when(text(&jid), |job| job["minions"][0]["done"] == 1).await;
    server.crash_and_resume().await;
    gate.open();
    let job = launch(&server, &token, json!({ "wait": 80 })).await.expect(200);
    assert!(job["jid"] == jid && job["status"] == "succeeded" && job["minions"][0]["return"].is_object(), "{job}");

    launch(&server, &token, json!({ "tgt": "web2" })).await.assert_problem(422, "another request");
    launch(&server, &lab.login(&server, "pinger").await, json!({})).await.assert_problem(422, "another credential");
    assert_eq!((gate.runs("web1"), gate.runs("web2")), (1, 0));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn curl_is_led_to_the_running_job_and_later_to_its_result() {
    let lab = Lab::ready().await;
    let server = lab.full_server(&[]).await;
    let token = format!("X-Auth-Token: {}", lab.login(&server, "lab").await);
    let form = "-d client=local -d fun=state.sls -d arg=slow -d tgt=web1 -d timeout=2".split(' ');
    let mut curl = Command::new("curl");
    curl.args([
        "-sL",
        "--noproxy",
        "*",
        "-H",
        &token,
        "-w",
        "\n%{http_code} %{url_effective}",
        &format!("{}/salt/", server.url),
    ])
    .args(form);
    let (_, stdout, _) = outcome(&mut curl).await;
    let (body, end) = stdout.rsplit_once('\n').unwrap();
    let body: Value = serde_json::from_str(body).unwrap();
    let jid = text(&body["jid"]);
    assert_eq!(end, format!("202 {}/salt/jobs/{jid}", server.url));
    assert_says(text(&body["return"][0]["web1"]), &format!("still running as job {jid}"));
    assert_has(
        &body,
        json!({ "status": "running", "info": [{ "Function": "state.sls", "Minions": ["web1"], "User": "lab" }] }),
    );

    assert_eq!(server.finished(jid).await["arg"], json!(["slow", "state_events=True"]));
    let ours = server.get(&format!("/salt/jobs/{jid}")).await.expect(200);
    let mut direct = Command::new("curl");
    direct.args(["-s", "--noproxy", "*", "-H", &token, &format!("{}/jobs/{jid}", lab.settings["SALT_API_URL"])]);
    let salts: Value = serde_json::from_str(&outcome(&mut direct).await.1).unwrap();
    assert_eq!((&ours["status"], ours["return"][0]["web1"].as_object().unwrap().len()), (&json!("succeeded"), 4));
    for key in ["jid", "Function", "Arguments", "Target", "Target-type", "User", "Minions"] {
        assert_eq!(ours["info"][0][key], salts["info"][0][key], "{key}");
    }
    assert_has(
        &ours["info"][0]["Result"]["web1"],
        json!({ "retcode": 0, "success": true, "return": ours["return"][0]["web1"] }),
    );
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn other_calls_get_salt_apis_own_answers() {
    let lab = Lab::ready().await;
    let server = lab.full_server(&[]).await;
    let token = lab.login(&server, "lab").await;
    let post = |path: &str, body: Value| {
        Answer::to(server.request(Method::POST, path).header("x-auth-token", &token).json(&body))
    };
    let ping = json!({ "client": "local", "tgt": "web1", "fun": "test.ping" });

    let quick = local_call(&server, &token, ping.clone()).await;
    assert_eq!(quick.text, r#"{"return": [{"web1": true}]}"#);
    // salt-api may have answered before the return was stored.
    let location = quick.headers["location"].to_str().unwrap();
    let stored =
        until("the return", async || Some(server.get(location).await).filter(|answer| answer.status != 202)).await;
    assert_eq!(stored.expect(200)["return"], json!([{ "web1": true }]));
    local_call(&server, &token, with(ping.clone(), json!({ "tgt": "nobody" })))
        .await
        .assert_problem(422, "no minion matched");
    // salt-api cannot write this one as JSON.
    let bytes = local_call(&server, &token, with(ping.clone(), json!({ "fun": "lab.raw_bytes" }))).await;
    assert_eq!(bytes.status, 303);

    assert_eq!(
        post(bytes.headers["location"].to_str().unwrap(), ping.clone()).await.status,
        200,
        "as after `curl -L -X POST`"
    );
    Answer::to(server.request(Method::GET, "/salt/jobs/123").header("x-auth-token", &token))
        .await
        .assert_problem(404, "no job");

    assert_eq!(
        post("/salt/", json!([ping, ping])).await.expect(200),
        json!({ "return": [{ "web1": true }, { "web1": true }] })
    );
    let account = json!({ "username": "lab", "password": lab.settings["SALT_API_PASSWORD"], "eauth": "sharedsecret" });
    assert_eq!(
        post("/salt/run", with(ping.clone(), account)).await.expect(200),
        json!({ "return": [{ "web1": true }] })
    );
    let jid = post("/salt/minions", json!({ "tgt": "web1", "fun": "test.ping" })).await.expect(202)["return"][0]["jid"]
        .clone();
    let get =
        |path| Answer::to(server.request(Method::GET, path).header("cookie", format!("other=1; session_id={token}")));
    assert_has(&get("/salt/jobs").await.expect(200)["return"][0][text(&jid)], json!({ "Function": "test.ping" }));
    assert_has(&get("/salt/minions/web1").await.expect(200)["return"][0]["web1"], json!({ "id": "web1" }));

    let logout = server.request(Method::POST, "/salt/logout").header("x-auth-token", &token);
    assert_eq!(Answer::to(logout).await.status, 200);
    assert_eq!(local_call(&server, &token, ping).await.status, 401);
}

/// Its exit code, and what it wrote to stdout and stderr.
async fn pepper_at(lab: &Lab, url: &str, args: &[&str]) -> (i32, String, String) {
    let (mut pepper, home) =
        (Command::new(format!("{}/pepper", lab.settings["SALT_BIN"])), tempfile::tempdir().unwrap());
    pepper.env_clear().envs(lab.account()).env("SALTAPI_URL", url).env("HOME", home.path());
    outcome(pepper.env("PYTHONPATH", &lab.settings["PYTHONPATH"]).args(args)).await
}

#[tokio::test]
#[ignore = "needs Salt and pepper: run scripts/test-real"]
async fn under_salt_wait_pepper_ends_as_it_does_against_salt_api() {
    let lab = Lab::ready().await;
    let server = lab.full_server(&["--redirect-after", "1"]).await;
    let (ours, jids) = (format!("{}/salt/wait/", server.url), regex::Regex::new(r"\d{20}").unwrap());
    let mut codes = Vec::new();
    for call in [
        &["web1", "cmd.run", "echo quick"][..],
        &["web1", "cmd.run", "echo failing; exit 1"],
        &["web1", "cmd.run", "sleep 7; echo slow"],
        &["web1", "cmd.run", "sleep 7; echo slow and failing; exit 1"],
        &["nobody", "test.ping"],
    ] {
        let flags = ["--fail-any", "--fail-any-none", "--fail-all", "--fail-if-incomplete", "--client=local"];
        let compared = flags.map(async |flag| {
            let args = [&[flag], call].concat();
            let (direct, through_us) =
                tokio::join!(pepper_at(&lab, &lab.settings["SALT_API_URL"], &args), pepper_at(&lab, &ours, &args));
            assert_eq!(through_us.0, direct.0, "{args:?}: {through_us:?}");
            assert_eq!(jids.replace_all(&through_us.1, "JID"), jids.replace_all(&direct.1, "JID"), "{args:?}");
            direct.0
        });
        codes.push(futures_util::future::join_all(compared).await[0]);
    }
    assert_eq!(codes[..4], [0, 1, 0, 1], "with --fail-any");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn under_salt_wait_a_minion_that_salt_gave_up_on_gets_its_true_answer() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.full_server(&["--probe-after", "2"]).await;
    let token = lab.login(&server, "lab").await;
    let call = |lowstate: Value| {
        let request = server.request(Method::POST, "/salt/wait/").header("x-auth-token", &token);
        Answer::to(request.json(&with(json!({ "client": "local", "timeout": 1, "gather_job_timeout": 2 }), lowstate)))
    };
    Answer::to(server.launching(&token, &gate.order("web1"))).await.expect(202);
    until("the first run", async || (gate.runs("web1") == 1).then_some(())).await;
    let queued =
        call(json!({ "tgt": "web*", "fun": "state.sls", "arg": ["changes", "queue=True"], "full_return": true }));
    let open_late = async {
        let job = until("the queued job", async || server.jobs("q=changes").await.pop()).await;
        pass(time(&job["published_at"]) + jiff::SignedDuration::from_secs(10)).await;
        gate.open();
    };
    let answer = tokio::join!(queued, open_late).0.expect(200);
    for minion in ["web1", "web2"] {
        assert_eq!(
            (&answer["return"][0][minion]["retcode"], answer.as_object().unwrap().len()),
            (&json!(0), 1),
            "{answer}"
        );
        assert!(answer["return"][0][minion]["ret"].to_string().contains("release-file"), "{answer}");
    }

    let bytes = call(json!({ "tgt": "web1", "fun": "lab.raw_bytes" })).await.expect(200);
    assert!(bytes["return"][0]["web1"]["$base64"].is_string(), "{bytes}");
}

#[tokio::test]
#[ignore = "needs Salt and pepper: run scripts/test-real"]
async fn under_salt_pepper_is_told_that_a_slow_job_still_runs() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let server = lab.full_server(&[]).await;
    let pepper = async |args: &[&str]| pepper_at(&lab, &format!("{}/salt/", server.url), args).await;
    for flag in ["--fail-any", "--fail-if-incomplete"] {
        let (code, stdout, stderr) = pepper(&[flag, "web*", "test.echo", "hello"]).await;
        assert_eq!((code, stdout.matches("hello").count()), (0, 2), "{stdout}{stderr}");
    }
    let slow = json!([with(gate.order("web1"), json!({ "client": "local", "timeout": 1, "full_return": true }))]);
    let (code, stdout, _) = pepper(&["--fail-any", "--json", &slow.to_string()]).await;
    assert_says(stdout, "still running");
    assert_ne!(code, 0);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn each_fault_has_its_own_answer_and_none_runs_a_job_twice() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    gate.open();
    let mut server = lab.full_server(&[]).await;
    let token = lab.login(&server, "lab").await;
    let launch = |server: &Server, token: &str, tgt| {
        Answer::to(
            server.launching(token, &with(gate.order(tgt), json!({ "wait": 80 }))).header("idempotency-key", "k"),
        )
    };

    // None of these uses the key up.
    launch(&server, &token, "nobody").await.assert_problem(422, "no minion matched");
    launch(&server, &lab.login(&server, "pinger").await, "web1").await.assert_problem(403, "ACL does not permit");
    launch(&server, "0123abcd", "web1").await.assert_problem(401, "log in again");

    lab.control("freeze", "master").await;
    let (native, passed_on) =
        tokio::join!(launch(&server, &token, "web1"), local_call(&server, &token, gate.order("web2")));
    lab.control("thaw", "master").await;
    native.assert_problem(504, "may or may not have been published");
    passed_on.assert_problem(504, "may or may not have been published");
    assert_has(
        &launch(&server, &token, "web1").await.expect(200),
        json!({ "jid": native.json()["jid"], "status": "succeeded" }),
    );
    lab.all_answer("saltutil.running", json!([])).await;
    assert_eq!(gate.runs("web1"), 1);

    server.env[1].1 = "wrong".into();
    let (code, _, stderr) = server.run(&["run", "web1", "test.ping"]).await;
    assert_eq!(code, 2);
    assert_says(stderr, "refused the password of `lab`");

    lab.control("stop", "api").await;
    Answer::to(server.launching(&token, &gate.order("web1"))).await.assert_problem(502, "cannot reach salt-api");
    local_call(&server, &token, gate.order("web1")).await.assert_problem(502, "cannot reach salt-api");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn the_commands_run_jobs_show_and_doctor_work_against_a_real_master() {
    let lab = Lab::ready().await;
    let mut server = lab.full_server(&[]).await;
    let (code, stdout, _) = server.run(&["run", "-L", "web1,db1", "state.apply", "failing"]).await;
    assert_eq!(code, 1);
    assert_says(stdout, "failed: 1 failed, 1 succeeded, 2 changed\n\n1 failed: db1\n");
    assert_eq!(server.run(&["run", "nobody", "test.ping"]).await.0, 4);

    // The same words through `salt` itself give the same arguments.
    let words = [
        "web1",
        "test.arg",
        "7",
        "0644",
        "1.5",
        "1e3",
        "yes",
        "None",
        "'7'",
        "[a, 2]",
        "a: b",
        "x==y",
        "n=1",
        "p={k: [True]}",
        "e=",
        "q={b: 0644, c: y, d: 'no', e: }",
        "[010, 1e3]",
        "0x1F",
    ];
    let (_, ours, _) = server.run(&[&["run", "--async"], &words[..]].concat()).await;
    let (_, as_json, _) = server.run(&["run", "--async", "--json", "web1", "test.ping"]).await;
    assert_eq!(server.finished(text(&as_json.parse::<Value>().unwrap()["jid"])).await["fun"], "test.ping");
    let salts = lab.publish(&words).await;
    assert_eq!(server.finished(ours.trim()).await["arg"], server.finished(&salts).await["arg"]);

    let (_, list, _) = server.run(&["jobs", "--status", "failed"]).await;
    assert_eq!(list.lines().count(), 2, "{list}");
    let jid = list.lines().nth(1).unwrap().split(' ').next().unwrap();
    assert_says(server.run(&["show", jid]).await.1, "migrate: schema is locked");
    assert_says(server.run(&["show", jid, "db1"]).await.1, "      stderr: schema is locked\n");
    assert_has(
        &serde_json::from_str(&server.run(&["show", jid, "--json"]).await.1).unwrap(),
        json!({ "jid": jid, "status": "failed" }),
    );
    assert_eq!(server.run(&["show", jid, "nobody"]).await.0, 4);

    let doctor = [&["doctor"], &server.args.iter().map(String::as_str).collect::<Vec<_>>()[..]]
        .concat()
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>();
    let doctor: Vec<_> = doctor.iter().map(String::as_str).collect();
    let (code, stdout, _) = server.run(&doctor).await;
    assert_eq!((code, stdout.matches("  ok  ").count(), stdout.contains("fix:")), (0, 9, false), "{stdout}");
    assert_eq!(server.jobs("").await.len(), 4, "its look-ups are not jobs");
    server.env[0].1 = "pinger".into();
    let (code, stdout, _) = server.run(&doctor).await;
    assert_eq!(code, 1);
    assert_says(stdout, "fix: grant '@jobs' to pinger");
}
