//! Time in which jobtide could not hear a minion never counts against it. `scripts/test-real` runs these on PostgreSQL too.

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn a_salt_job_keeps_the_time_that_it_had_left_through_a_freeze() {
    let (mut bus, server) = Bus::with_server(&["--job-timeout", "6"]).await;
    bus.new_job("J", &["a"], json!({})).await;
    keeps_its_time_through(&server, "J", async || server.signal(Signal::STOP), async || server.signal(Signal::CONT))
        .await;
    assert_eq!(server.job("J").await["gaps"], json!([]), "the socket held all that was sent");
}

#[tokio::test]
async fn a_pushed_job_keeps_its_time_through_a_freeze_and_lists_the_gap() {
    let server = Server::start(&[]).await;
    server.push([with(published("j", &["a"]), json!({ "timeout": 6 }))]).await;
    keeps_its_time_through(&server, "j", async || server.signal(Signal::STOP), async || server.signal(Signal::CONT))
        .await;
    let gaps = server.job("j").await["gaps"].take();
    assert_has(&gaps[0], json!({ "reason": "jobtide was held up, and took no reports", "recovered": false }));
}

#[tokio::test]
async fn a_salt_job_keeps_its_time_while_the_store_is_locked() {
    let mut server = Server::stopped(&["--no-auth", "--job-timeout", "6"]);
    server.postgres = None;
    let (mut bus, server) = Bus::connect(server).await;
    bus.new_job("J", &["a"], json!({})).await;
    let other_program = server.database();
    let execute = |sql| other_program.execute_batch(sql).unwrap();
    keeps_its_time_through(&server, "J", async || execute("BEGIN IMMEDIATE"), async || execute("ROLLBACK")).await;
}

#[tokio::test]
async fn returns_that_came_during_a_freeze_are_read_before_any_deadline_fires() {
    let (mut bus, server) = Bus::with_server(&["--job-timeout", "5"]).await;
    // More than the kernel holds, so that most of it waits at the sender, as it would at a master.
    let names: Vec<_> = (0..200).map(|n| format!("m{n}")).collect();
    let output = "x".repeat(5000);
    bus.new_job("J", &names.iter().map(String::as_str).collect::<Vec<_>>(), json!({})).await;
    let deadline = time(&server.job_when("J", |_| true).await["minions"][0]["deadline"]);
    pass(deadline - SignedDuration::from_secs(1)).await;
    server.signal(Signal::STOP);
    let answer = async {
        for name in &names {
            bus.ret("J", name, json!({ "return": output })).await;
        }
    };
    let resume = async {
        pass(deadline + SignedDuration::from_secs(3)).await;
        server.signal(Signal::CONT);
    };
    tokio::join!(answer, resume);
    server.job_when("J", |job| job["counts"]["succeeded"] == 200).await;
    let mut events = server.history("J").await;
    events.retain(|event| event["type"] != "minion-returned");
    assert_eq!(briefs(&events), ["published", "finished"]);
}

#[tokio::test]
async fn a_sender_that_shows_life_is_not_timed_out_by_a_short_freeze_or_a_slow_restart() {
    for is_restart in [false, true] {
        let mut server = Server::start(&[]).await;
        server.push([with(published("j", &["a"]), json!({ "timeout": 3 })), started("j", "a")]).await;
        let deadline = time(&server.minion("j", "a").await["deadline"]);
        if is_restart {
            server.stop(Signal::KILL).await;
        } else {
            server.signal(Signal::STOP);
        }
        pass(deadline + SignedDuration::from_secs(1)).await;
        if is_restart {
            server.resume().await;
        } else {
            server.signal(Signal::CONT);
        }
        let job = server.job_when("j", |job| job["gaps"] != json!([])).await;
        assert!(time(&job["gaps"][0]["since"]) < deadline && time(&job["gaps"][0]["until"]) > deadline, "{job}");
        server.push([returned("j", "a", 0)]).await;
        assert_eq!(
            briefs(&server.history("j").await),
            ["published", "minion-started a", "minion-returned a", "finished"]
        );
    }
}

#[tokio::test]
async fn a_master_that_cut_us_off_during_a_freeze_was_not_heard_since_the_freeze_began() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("J", &["a"], json!({})).await;
    server.job_when("J", |_| true).await;
    server.signal(Signal::STOP);
    let frozen_at = Timestamp::now();
    pass(frozen_at + SignedDuration::from_secs(3)).await;
    bus.stop();
    server.signal(Signal::CONT);
    let job = server.job_when("J", |job| job["gaps"] != json!([])).await;
    assert!(time(&job["gaps"][0]["since"]) < frozen_at + SignedDuration::from_secs(1), "{job}");
}
