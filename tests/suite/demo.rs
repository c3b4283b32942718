//! `jobtide demo`.

use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn the_demo_runs_real_jobs_and_leaves_nothing_behind() {
    let mut server = Server::stopped(&[]);
    let mut command = jobtide(&["demo", "--listen", server.address()]);
    command.env("TMPDIR", server.dir.path());
    let mut demo = Running::start(command);
    assert_says(demo.line().await, "This is a demo");
    let curl = until("the curl line", async || Some(demo.line().await).filter(|line| line.contains("curl -N"))).await;
    server.url = curl.split_whitespace().last().unwrap().trim_end_matches("/events").into();

    let job =
        server.job_when("demo-deploy-1", |job| job["counts"]["failed"] == 1 && job["counts"]["timed-out"] == 1).await;
    assert_has(
        &job["minions"],
        json!([{ "minion": "cache1" }, { "reason": "migrate: schema is locked" }, { "status": "succeeded" }, {}, {}]),
    );
    assert_says(server.page("/").await.text, "Demo: sample jobs");
    server.condition_is("cache1", "silent").await;
    let counts = json!({ "failing": 4, "silent": 1, "drifted": 2, "unknown": 0, "ok": 7 });
    assert_eq!(server.get("/api/v1/minions").await.json()["counts"], counts);
    demo.signal(Signal::INT);
    assert_eq!(demo.code().await, Some(0));
    // The workers share its output, which ends only when they all have.
    soon("the workers to end", async { while demo.lines.next_line().await.unwrap().is_some() {} }).await;
    assert_eq!(server.dir.path().read_dir().unwrap().count(), 0);
}
