//! Grants on real Salt: those that come from its ACL, and those that limit what a token launches.

use reqwest::Method;

use super::chromium::Browser;
use super::lab::{Gate, Lab};
use super::salt_access::{holding, signed_server};
use crate::support::*;

const MINIONS: [&str; 3] = ["db1", "web1", "web2"];

fn login(lab: &Lab, eauth: &str, user: &str) -> Value {
    let password = &lab.settings[if eauth == "pam" { "SALT_PAM_PASSWORD" } else { "SALT_API_PASSWORD" }];
    json!({ "username": user, "password": password, "eauth": eauth })
}

async fn token_from(server: &Server, url: &str, login: &Value) -> String {
    text(&Answer::to(server.http.post(format!("{url}/login")).json(login)).await.expect(200)["return"][0]["token"])
        .into()
}

async fn launch(server: &Server, order: &Value) -> String {
    text(&Answer::to(server.request(Method::POST, "/api/v1/jobs").json(order)).await.expect(202)["jid"]).into()
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn each_account_reads_exactly_what_salt_lets_it_run() {
    let lab = Lab::ready().await;
    let server = signed_server(&lab, &["--salt-acl"]).await;
    let calls = [
        json!({ "fun": "test.ping" }),
        json!({ "fun": "test.echo", "arg": ["hi"] }),
        json!({ "fun": "test.arg", "arg": ["ok then", 1], "kwarg": { "mode": "safely" } }),
        json!({ "fun": "test.arg", "arg": ["ok then", 1], "kwarg": { "mode": "unsafe" } }),
        json!({ "fun": "grains.get", "arg": ["id"] }),
    ];
    let mut jids = Vec::new();
    for call in &calls {
        jids.push(launch(&server, &with(call.clone(), json!({ "tgt": "*" }))).await);
    }
    let runner = launch(&server, &json!({ "client": "runner", "fun": "test.arg" })).await;

    let accounts = [
        ("sharedsecret", "by-glob", 9),
        ("sharedsecret", "by-prefix", 3),
        ("sharedsecret", "by-list", 2),
        ("sharedsecret", "by-data", 4),
        ("sharedsecret", "by-arguments", 3),
        ("pam", "pat", 3),
        ("pam", &lab.settings["SALT_PAM_GROUP_MEMBER"], 2),
    ];
    for (eauth, user, count) in accounts {
        let token = token_from(&server, &format!("{}/salt", server.url), &login(&lab, eauth, user)).await;
        let get = async |path: &str| Answer::to(holding(&server, &token, Method::GET, path)).await;
        let (mut may_run, mut may_read) = (Vec::new(), Vec::new());
        for (index, (call, jid)) in calls.iter().zip(&jids).enumerate() {
            for minion in MINIONS {
                // Straight to salt-api, so that the account does not come to own a job.
                let call = with(call.clone(), json!({ "client": "local_async", "tgt": minion }));
                let run = server.http.post(&lab.settings["SALT_API_URL"]).header("x-auth-token", &token).json(&[call]);
                may_run.extend((Answer::to(run).await.status == 200).then_some((index, minion)));
                let read = get(&format!("/api/v1/jobs/{jid}/minions/{minion}")).await;
                may_read.extend((read.status == 200).then_some((index, minion)));
            }
        }
        assert_eq!((&may_read, may_read.len()), (&may_run, count), "{user}");
        assert_eq!(get(&format!("/api/v1/jobs/{runner}")).await.status, 404, "{user}");
        get("/salt/events").await.assert_problem(403, "Use jobtide's /events");
        if user == "by-list" {
            assert_says(get("/").await.text, "Salt finds no minion for `G@id:nobody`");
        }
    }
}

#[tokio::test]
#[ignore = "needs Salt and Chromium: run scripts/test-real"]
async fn a_limited_account_follows_its_part_of_a_live_job() {
    let (lab, gate, browser) = (Lab::ready().await, Gate::closed(), Browser::start().await);
    let server = signed_server(&lab, &["--salt-acl"]).await;
    // So that the whole job neither ends nor succeeds.
    lab.control("freeze", "db1").await;
    let jid = launch(&server, &gate.order("*")).await;
    browser.open(&format!("{}/jobs/{jid}", server.url)).await;
    browser.find("[name=user]").await.send_keys("by-glob").await.unwrap();
    browser.find("[name=password]").await.send_keys(&format!("{}\n", lab.settings["SALT_API_PASSWORD"])).await.unwrap();
    browser.find("#partial").await;
    browser.eval("window.isSameLoad = true").await;
    browser.sees("#viewer", "You are by-glob").await;
    browser.sees("#verdict", "2 running").await;
    browser.sees("#connection", "Live").await;

    gate.open();
    browser.sees("#verdict", "succeeded 2 succeeded").await;
    assert!(!browser.text("main").await.contains("db1"));
    assert_eq!(server.job(&jid).await["status"], "running");
    lab.control("thaw", "db1").await;
    server.finished(&jid).await;
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_limited_token_runs_only_on_its_minions_whatever_glob_it_gives() {
    let lab = Lab::ready().await;
    let mut server = signed_server(&lab, &[]).await;
    server.limit_to("web?,mq1", "run").await;
    for (tgt, more, runs) in [("*1", json!({}), [0, 1, 0]), ("*", json!({ "batch": 1 }), [0, 1, 1])] {
        let gate = Gate::closed();
        gate.open();
        let job = server.finished(&launch(&server, &with(gate.order(tgt), more)).await).await;
        assert_has(&job, json!({ "status": "succeeded", "partial": null }));
        assert_eq!(MINIONS.map(|minion| gate.runs(minion)), runs, "{tgt}");
    }
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_token_from_salt_api_itself_stops_reading_when_it_expires() {
    let lab = Lab::ready().await;
    let server = signed_server(&lab, &[]).await;
    let brief = with(login(&lab, "sharedsecret", "lab"), json!({ "token_expire": 4 }));
    let [used, unused] = [&brief; 2].map(|login| token_from(&server, &lab.settings["SALT_API_URL"], login));
    let (unused, used) = (unused.await, used.await);
    let mut stream = Sse::open(holding(&server, &used, Method::GET, "/events")).await;
    assert_says(text(&stream.rest().await.last().unwrap()["reason"]), "it has expired");
    for token in [&used, &unused] {
        Answer::to(holding(&server, token, Method::GET, "/api/v1/jobs")).await.assert_problem(401, "it has expired");
    }
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_jid_that_was_chosen_for_nobody_gives_no_claim_to_a_later_job() {
    let lab = Lab::ready().await;
    let server = signed_server(&lab, &[]).await;
    let token = lab.login(&server, "pinger").await;
    for (tgt, status) in [("nobody", 403), ("web1", 200)] {
        // With a month above 12, Salt could no longer list its cache for the tests that follow.
        let jid = format!("20260101000000{:06}", fastrand::u32(..1_000_000));
        let call = json!({ "client": "local_async", "tgt": tgt, "fun": "test.ping", "jid": jid });
        Answer::to(holding(&server, &token, Method::POST, "/salt/").json(&[&call])).await.expect(200);
        let read = async || Answer::to(holding(&server, &token, Method::GET, &format!("/salt/jobs/{jid}"))).await;
        assert_eq!(read().await.status / 100, status / 100, "{tgt}");

        let theirs = with(with(call, json!({ "tgt": "db1" })), login(&lab, "sharedsecret", "lab"));
        Answer::to(server.anonymous(Method::POST, "/salt/run").json(&[theirs])).await.expect(200);
        server.job_when(&jid, |job| job["minions"][0]["minion"] == "db1").await;
        assert_eq!(read().await.status, 403, "{tgt}");
    }
}
