//! Reading the master's socket through outages, damaged frames and a store that fails.

use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn the_source_may_start_before_the_master() {
    let mut bus = Bus::down();
    let server = bus.server(&[]).await;
    let mut events = server.sse("/events?after=start&type=source-*").await;
    assert_says(text(&events.next_of("source-down").await["reason"]), "there is no socket at");
    bus.listen();
    bus.accept().await;
    events.next_of("source-up").await;
}

#[tokio::test]
async fn each_blind_period_is_told_and_listed_on_the_jobs_that_ran_in_it() {
    let (mut bus, mut server) = Bus::with_server(&[]).await;
    let mut events = server.sse("/events?type=source-*").await;
    bus.new_job("J", &["a"], json!({})).await;
    // The master may go in the middle of a frame.
    bus.write(&frame("salt/job/J/ret/a", &[0; 100])[..50]).await;
    bus.stop();
    let down = events.next_of("source-down").await;
    assert_has(&server.job("J").await["gaps"], json!([{ "until": null }]));
    assert_says(server.page("/").await.text, "is not being heard");
    bus.listen();
    bus.accept().await;
    let up = events.next().await;
    assert!(up["type"] == "source-up" && text(&up["since"]) <= text(&down["time"]));

    server.stop(Signal::KILL).await;
    server.resume().await;
    bus.accept().await;
    bus.ret("J", "a", json!({})).await;
    let job = server.finished("J").await;
    assert_has(
        &job,
        json!({ "status": "succeeded", "gaps": [{ "since": up["since"] }, { "reason": "jobtide was not running" }] }),
    );
    assert_says(server.page("/jobs/J").await.text, "was not heard from");

    bus.new_job("K", &[], json!({})).await;
    assert_eq!(server.finished("K").await["gaps"], json!([]));
}

#[tokio::test]
async fn the_socket_is_drained_while_the_store_is_stalled() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let other_program = server.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    bus.new_job("J", &[], json!({})).await;
    // Far more than the kernel buffers, so these writes return only if jobtide reads on.
    for n in 0..200 {
        bus.ret("J", &format!("m{n}"), json!({ "return": "x".repeat(100_000) })).await;
    }
    until("a failed write", async || (server.get("/readyz").await.status == 503).then_some(())).await;
    drop(other_program);
    assert_eq!(server.job_when("J", |job| job["counts"]["succeeded"] == 200).await["gaps"], json!([]));
}

#[tokio::test]
async fn an_undecodable_event_is_counted_and_the_next_one_is_not_lost() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let damaged = [
        frame("salt/job/J/ret/a", b"\x85\xa1"),
        frame("salt/job/J/ret/a", &packed(&json!([1]))),
        b"not a frame".to_vec(),
    ];
    for (index, bytes) in damaged.iter().enumerate() {
        bus.write(bytes).await;
        bus.settle(&server).await;
        assert_eq!(server.get("/api/v1/sources").await.json()["sources"][0]["undecodable"], index + 1);
    }
}

#[tokio::test]
async fn an_event_that_the_store_refuses_for_good_is_set_aside_and_the_rest_goes_on() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    for (table, refused) in [("jobs", "NEW.jid = 'refused'"), ("events", "NEW.json LIKE '%poison%'")] {
        server.execute(&match server.postgres {
            Some(_) => format!("ALTER TABLE {table} ADD CHECK (NOT {})", refused.replace("NEW.", "")),
            None => format!(
                "CREATE TRIGGER no_{table} BEFORE INSERT ON {table} WHEN {refused} BEGIN SELECT RAISE(ABORT, 'no'); END"
            ),
        });
    }
    let new = |jid| frame(&format!("salt/job/{jid}/new"), &packed(&json!({ "fun": "cmd.run", "minions": ["a", "b"] })));
    let ret = |minion, output| {
        frame(&format!("salt/job/J/ret/{minion}"), &packed(&json!({ "return": output, "retcode": 0 })))
    };
    bus.write(&[new("J"), new("refused"), ret("a", "poison"), ret("b", "fine")].concat()).await;
    bus.settle(&server).await;

    let minions =
        json!([{ "status": "succeeded", "truncated_reason": "The store refused the output" }, { "truncated": null }]);
    assert_has(&server.finished("J").await, json!({ "status": "succeeded", "minions": minions }));
    assert_has(&server.get("/api/v1/sources").await.json()["sources"], json!([{ "state": "up", "dropped": 2 }]));
    let told = server.sse("/events?after=start").await.next_of("source-down").await;
    assert_says(text(&told["reason"]), "an event was set aside");
    assert_eq!(server.get("/readyz").await.status, 200);
}
