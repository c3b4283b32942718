//! A disk that really fills up.

use rustix::process::Signal;
use tokio::process::Command;

use crate::support::*;

async fn mount_small_disk(server: &Server) {
    let (code, _, stderr) =
        outcome(Command::new("mount").args(["-t", "tmpfs", "-o", "size=16m", "tmpfs"]).arg(server.dir.path())).await;
    assert_eq!(code, 0, "{stderr}");
}

#[tokio::test]
#[ignore = "needs mounts of its own: run scripts/test-real"]
async fn a_full_disk_turns_readyz_red_loses_nothing_and_mends_by_itself() {
    super::assert_isolated();
    let mut server = Server::stopped(&[]);
    mount_small_disk(&server).await;
    let ballast = server.dir.path().join("ballast");
    std::fs::write(&ballast, vec![1; 10 << 20]).unwrap();
    server.resume().await;
    let mut events = server.sse("/events?type=published").await;

    let job = |number: usize| with(published(&format!("j{number}"), &[]), json!({ "arg": ["x".repeat(50_000)] }));
    let mut taken = 0;
    let refusal = loop {
        match server.post_reports(job(taken).to_string()).await {
            answer if answer.status == 200 && taken < 999 => taken += 1,
            answer => break answer,
        }
    };
    refusal.assert_problem(503, "disk is full");
    server.get("/readyz").await.assert_problem(503, "disk is full");
    assert_eq!((server.jobs("limit=1000").await.len(), server.metric("ready").await), (taken, 0.0));

    std::fs::remove_file(ballast).unwrap();
    until("recovery", async || (server.get("/readyz").await.status == 200).then_some(())).await;
    server.push([job(taken)]).await;
    for number in 0..=taken {
        assert_eq!(events.next_of("published").await["jid"], format!("j{number}"));
    }
    server.crash_and_resume().await;
    assert_eq!(server.jobs("limit=1000").await.len(), taken + 1);
    outcome(Command::new("umount").arg("--lazy").arg(server.dir.path())).await;
}

#[tokio::test]
#[ignore = "needs mounts of its own: run scripts/test-real"]
async fn a_server_that_starts_on_a_full_disk_answers_reads_and_mends_by_itself() {
    super::assert_isolated();
    for signal in [Signal::TERM, Signal::KILL] {
        let mut server = Server::stopped(&[]);
        mount_small_disk(&server).await;
        server.resume().await;
        server.push(whole_job("old", &[("a", "")])).await;
        server.stop(signal).await;
        let ballast = server.dir.path().join("ballast");
        std::fs::write(&ballast, vec![1; 16 << 20]).unwrap_err();

        server.resume().await;
        assert_eq!(server.job("old").await["status"], "succeeded");
        server.post_reports(published("new", &["a"]).to_string()).await.assert_problem(503, "disk is full");
        server.get("/readyz").await.assert_problem(503, "disk is full");

        std::fs::remove_file(ballast).unwrap();
        until("recovery", async || (server.get("/readyz").await.status == 200).then_some(())).await;
        server.push([published("new", &["a"])]).await;
        assert_eq!(server.on_store(&["token", "list"]).await.0, 0, "other processes can use the store again");
        server.crash_and_resume().await;
        assert_eq!(server.jobs("").await.len(), 2);
        outcome(Command::new("umount").arg("--lazy").arg(server.dir.path())).await;
    }
}

#[tokio::test]
#[ignore = "needs mounts of its own: run scripts/test-real"]
async fn a_salt_job_keeps_its_time_while_the_disk_is_full() {
    super::assert_isolated();
    let server = Server::stopped(&["--no-auth", "--job-timeout", "6"]);
    mount_small_disk(&server).await;
    let (mut bus, server) = Bus::connect(server).await;
    bus.new_job("J", &["a"], json!({})).await;
    let ballast = server.dir.path().join("ballast");
    let fill = async || drop(std::fs::write(&ballast, vec![1; 16 << 20]).unwrap_err());
    keeps_its_time_through(&server, "J", fill, async || std::fs::remove_file(&ballast).unwrap()).await;
    outcome(Command::new("umount").arg("--lazy").arg(server.dir.path())).await;
}
