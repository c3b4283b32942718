//! Crashes, failing stores, and starts that cannot succeed.

use std::cell::RefCell;
use std::collections::BTreeSet;

use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn after_sigkill_during_pushes_a_resuming_subscriber_gets_each_acknowledged_event_once_in_order() {
    let mut server = Server::start(&[]).await;
    server.push([with(published("j", &[]), json!({ "open": true }))]).await;
    let acknowledged = RefCell::new(BTreeSet::new());
    let mut events = Vec::<Value>::new();
    let resume =
        |events: &[Value]| format!("/events?after={}", events.last().map_or("start", |event| text(&event["id"])));

    for round in 0..5 {
        let mut stream = server.sse(&resume(&events)).await;
        let request = &server.request(Method::POST, "/api/v1/reports");
        let acknowledged = &acknowledged;
        let writers = futures_util::future::join_all((0..8).map(async |writer| {
            for n in 0..100_000 {
                let minion = format!("r{round}-w{writer}-{n}");
                match request.try_clone().unwrap().body(returned("j", &minion, 0).to_string()).send().await {
                    Ok(response) => assert_eq!(response.status(), 200),
                    Err(_) => return,
                }
                acknowledged.borrow_mut().insert(minion);
            }
        }));
        let killer = async {
            let enough = acknowledged.borrow().len() + 50 + 37 * round;
            until("pushes", async || (acknowledged.borrow().len() >= enough).then_some(())).await;
            server.stop(Signal::KILL).await;
        };
        events.extend(tokio::join!(writers, killer, stream.rest()).2);
        server.resume().await;
    }
    server.push([json!({ "type": "closed", "jid": "j" })]).await;
    events.extend(server.sse(&resume(&events)).await.through("finished").await);

    events.retain(|event| event["type"] != "ready" && event["type"] != "heartbeat");
    assert!(events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq), "a gap, a repeat or a reset");
    let heard: BTreeSet<_> = events.iter().filter_map(|event| Some(event["minion"].as_str()?.to_owned())).collect();
    assert!(acknowledged.borrow().is_subset(&heard));
    assert_eq!((heard.len(), &server.job("j").await["counts"]["succeeded"]), (events.len() - 2, &json!(heard.len())));
}

#[tokio::test]
async fn while_the_store_cannot_write_pushes_get_503_and_nothing_is_told() {
    let server = Server::start(&[]).await;
    let mut events = server.sse("/events").await;
    let other_program = server.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    server.post_reports(published("refused", &[]).to_string()).await.assert_problem(503, "no report was taken");
    server.get("/readyz").await.assert_problem(503, "locked by another program");
    assert_eq!(server.get("/healthz").await.status, 200);

    drop(other_program);
    until("recovery", async || (server.get("/readyz").await.status == 200).then_some(())).await;
    server.push([published("taken", &[])]).await;
    assert_has(&events.next_of("published").await, json!({ "jid": "taken", "seq": 1 }));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_loses_nothing_that_was_acknowledged_and_the_server_recovers_by_itself() {
    use rustix::process::{Resource, Rlimit, prlimit};
    let mut server = Server::start(&[]).await;
    let limit_files =
        |current| prlimit(Some(server.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    limit_files(Some(1 << 20));
    let mut taken = 0;
    let refusal = loop {
        let answer = server.post_reports(published(&format!("j{taken}"), &[]).to_string()).await;
        if answer.status != 200 || taken == 900 {
            break answer;
        }
        taken += 1;
    };
    refusal.assert_problem(503, "no report was taken");
    limit_files(None);
    server.push([published("after", &[])]).await;
    server.crash_and_resume().await;
    assert_eq!(server.jobs("limit=1000").await.len(), taken + 1);
}

async fn assert_refused_in_one_line(mut start: tokio::process::Command, why: &str) {
    let (code, stdout, stderr) = outcome(&mut start).await;
    assert_eq!((code, stdout.as_str(), stderr.lines().count()), (2, "", 1), "{stderr}");
    assert_says(stderr, why);
}

#[tokio::test]
async fn a_start_on_another_servers_store_is_refused() {
    let running = Server::start(&[]).await;
    let other = Server::stopped(&[]);
    let start = jobtide(&["serve", "--listen", other.address(), "--store", running.store().to_str().unwrap()]);
    assert_refused_in_one_line(start, "held by another").await;
}

#[tokio::test]
async fn a_start_on_an_address_in_use_is_refused() {
    let running = Server::start(&[]).await;
    let other = Server::stopped(&[]);
    let start = jobtide(&["serve", "--listen", running.address(), "--store", other.store().to_str().unwrap()]);
    assert_refused_in_one_line(start, "already in use").await;
}

#[tokio::test]
async fn a_start_on_a_newer_store_or_another_programs_database_is_refused() {
    let mut server = Server::start(&[]).await;
    server.stop(Signal::TERM).await;
    server.database().execute_batch("PRAGMA user_version = 99").unwrap();
    assert_refused_in_one_line(server.command(), "it has format 99").await;
    server.database().execute_batch("PRAGMA application_id = 0").unwrap();
    assert_refused_in_one_line(server.command(), "not a jobtide store").await;
}

#[tokio::test]
async fn time_in_which_the_store_refused_reports_does_not_count_against_their_senders() {
    let server = Server::start(&[]).await;
    server.push([with(published("j", &["a"]), json!({ "timeout": 600 }))]).await;
    let before = server.job("j").await["minions"][0]["deadline"].clone();
    let other_program = server.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(server.post_reports(started("j", "a").to_string()).await.status, 503);
    drop(other_program);
    server.job_when("j", |job| text(&job["minions"][0]["deadline"]) > text(&before)).await;
}
