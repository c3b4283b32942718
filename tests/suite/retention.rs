//! Removing old jobs.

use crate::support::*;

#[tokio::test]
async fn old_jobs_go_whole_and_their_room_is_reused_but_a_running_job_keeps_its_returns() {
    let server = Server::start(&["--retention", "1s"]).await;
    let first = server.push([published("long", &["a", "b"]), returned("long", "a", 0)]).await;
    let mut sizes = Vec::new();
    for round in 0..3 {
        push_bulk(&server, round, 20).await;
        until("retention", async || (server.metric("store_used_bytes").await < 400_000.0).then_some(())).await;
        sizes.push(server.metric("store_size_bytes").await);
    }
    assert!(sizes[2] < 3_000_000.0, "6 MB were pushed, and the store grew to {sizes:?}");
    until("the last job to go", async || (server.jobs("").await.len() == 1).then_some(())).await;
    assert_eq!((server.get("/api/v1/jobs/r0-0").await.status, server.jobs("q=r0-").await.len()), (404, 0));
    assert_eq!(server.minion("long", "a").await["return"], "a says 0");
    let mut resumed = server.sse(&format!("/events?after={}", text(&first["cursor"]))).await;
    assert_says(text(&resumed.next_of("reset").await["reason"]), "pruned");

    server.push([printed("long", "b", 0, "password=hunter-22\n"), returned("long", "b", 0)]).await;
    assert_has(&resumed.next_of("finished").await, json!({ "jid": "long", "counts": { "succeeded": 2 } }));
    let tables = [
        "jobs",
        "calls",
        "trigrams",
        "minions",
        "returns",
        "events",
        "discarded",
        "output",
        "output_states",
        "job_secrets",
    ];
    let rows = format!("SELECT {}", tables.map(|table| format!("(SELECT count(*) FROM {table})")).join(" + "));
    until("an empty store", async || (server.database().query_row(&rows, [], |row| row.get(0)) == Ok(0)).then_some(()))
        .await;
}

#[tokio::test]
async fn past_its_size_the_store_gives_up_the_oldest_jobs_and_no_more() {
    let server = Server::start(&["--retention", "forever", "--retention-size", "3MB"]).await;
    push_bulk(&server, 0, 60).await;
    until("retention", async || (server.metric("store_used_bytes").await <= 3e6).then_some(())).await;
    let kept = server.jobs("limit=100").await;
    assert!((10..30).contains(&kept.len()), "{}", kept.len());
    assert!(kept.iter().zip((0..60).rev()).all(|(job, number)| job["jid"] == format!("r0-{number}")));
}
