//! The feed, over SSE and WebSocket.

use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn both_transports_carry_the_same_events() {
    let server = Server::start(&[]).await;
    let before = server.push([published("earlier", &["a"])]).await;
    let mut sse = server.sse("/events").await;
    let mut ws = server.ws("").await;
    assert_has(
        &json!([sse.next().await, ws.next().await]),
        json!(vec![json!({ "type": "ready", "id": before["cursor"], "seq": null }); 2]),
    );
    assert_eq!(sse.response.headers()["x-accel-buffering"], "no");

    for report in [published("j", &["a"]), started("j", "a"), progress("j", "a", 1, 2), returned("j", "a", 3)] {
        server.push([report]).await;
    }
    let events = sse.through("finished").await;
    assert_eq!(events, ws.through("finished").await);
    assert_has(
        &json!(events),
        json!([
            { "seq": 2, "type": "published", "source": "push", "jid": "j", "job_status": "running", "fun": "deploy", "arg": [], "total": 1, "minions": ["a"] },
            { "seq": 3, "type": "minion-started", "minion": "a", "evidence": "reported" },
            { "seq": 4, "type": "minion-progress", "step": "step-1", "done": 1, "total": 2 },
            { "seq": 5, "type": "minion-returned", "job_status": "failed", "status": "failed", "changed": false, "retcode": 3, "return": "a says 3" },
            { "seq": 6, "type": "finished", "status": "failed", "counts": { "failed": 1 }, "revised": null },
        ]),
    );
}

#[tokio::test]
async fn filters_pass_the_same_events_live_and_in_replay() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let start = server.sse("/events").await.next().await;
    let cases = [
        ("jid=j1", "published, minion-returned web1, minion-returned db1, finished"),
        ("jid=j%5C,2", "published, minion-returned web2, finished"),
        ("minion=db1", "published, minion-returned db1, finished"),
        ("minion=web*&type=minion-*,source-down", "minion-returned web1, minion-returned web2"),
        ("fun=back*&user=ann", "published, minion-returned web2, finished"),
        ("status=failed", "minion-returned db1, finished"),
        ("source=salt", ""),
    ];
    let mut live = Vec::new();
    for (filter, _) in cases {
        live.push(server.sse(&format!("/events?{filter}")).await);
    }
    let second = with(published("j,2", &["web2"]), json!({ "fun": "backup", "user": "ann" }));
    server
        .push([
            published("j1", &["web1", "db1"]),
            second,
            returned("j1", "web1", 0),
            returned("j,2", "web2", 0),
            returned("j1", "db1", 1),
        ])
        .await;
    // It passes all of these filters, and so marks their end.
    bus.stop();

    for ((filter, expected), mut live) in cases.into_iter().zip(live) {
        let events = live.through("source-down").await;
        assert_eq!(briefs(&events[1..events.len() - 1]).join(", "), expected, "{filter}");
        let replayed = server.ws(&format!("{filter}&after={}", text(&start["id"]))).await.through("source-down").await;
        assert_eq!(replayed[1..], events[1..], "{filter}");
    }
}

#[tokio::test]
async fn last_event_id_overrides_after() {
    let server = Server::start(&[]).await;
    let first = server.push([published("j", &["a"])]).await;
    server.push([returned("j", "a", 0)]).await;
    let request = server.request(Method::GET, "/events?after=start").header("last-event-id", text(&first["cursor"]));
    assert_eq!(briefs(&Sse::open(request).await.through("finished").await), ["ready", "minion-returned a", "finished"]);
}

#[tokio::test]
async fn a_cursor_that_the_server_does_not_have_is_reset_inside_the_stream() {
    let wiped = Server::start(&[]).await.push([published("j", &[]), published("k", &[])]).await["cursor"].clone();
    let mut server = Server::start(&[]).await;
    let pruned = server.push([published("old", &["a"])]).await["cursor"].clone();
    let floor = server.push([returned("old", "a", 0)]).await["cursor"].clone();
    server.push([published("kept", &[])]).await;
    server.stop(Signal::TERM).await;
    server.execute("UPDATE head SET floor_seq = 3, floor_tag = (SELECT tag FROM events WHERE seq = 3); DELETE FROM events WHERE seq <= 3");
    server.resume().await;

    let future = json!(text(&floor).replacen('3', "999", 1));
    for (cursor, reason) in [(pruned, "pruned"), (future, "ahead"), (wiped, "unknown")] {
        let events = server.sse(&format!("/events?after={}", text(&cursor))).await.through("published").await;
        assert_has(
            &json!(events),
            json!([{ "type": "ready", "id": cursor }, { "type": "reset", "id": floor }, { "jid": "kept" }]),
        );
        assert_says(text(&events[1]["reason"]), reason);
    }
    assert_eq!(
        briefs(&server.ws(&format!("after={}", text(&floor))).await.through("published").await),
        ["ready", "published"]
    );
    assert_eq!(briefs(&server.sse("/api/v1/jobs/old/events").await.rest().await), ["ready", "reset"]);
}

#[tokio::test]
async fn a_malformed_cursor_is_400() {
    let server = Server::start(&[]).await;
    let cursor = server.push([published("j", &[])]).await["cursor"].take();
    server.get("/events?after=abc").await.assert_problem(400, "`after` is not a cursor");
    let request = server.request(Method::GET, "/events").header("last-event-id", &text(&cursor)[..5]);
    Answer::to(request).await.assert_problem(400, "`Last-Event-ID` is not a cursor");
}

#[tokio::test]
async fn a_client_that_drops_before_its_first_event_misses_nothing() {
    let server = Server::start(&[]).await;
    let ready = server.sse("/events?jid=quiet").await.next().await;
    server.push([published("quiet", &["a"])]).await;
    let request = server.request(Method::GET, "/events?jid=quiet").header("last-event-id", text(&ready["id"]));
    assert_has(&Sse::open(request).await.next_of("published").await, json!({ "jid": "quiet" }));
}

#[tokio::test]
async fn a_heartbeat_moves_a_filtered_clients_cursor_on() {
    let server = Server::start(&[]).await;
    let mut sse = server.sse("/events?jid=quiet").await;
    let mut ws = server.ws("jid=quiet").await;
    let receipt = server.push([published("other", &[])]).await;
    for events in [sse.through("heartbeat").await, ws.through("heartbeat").await] {
        assert_has(&json!(events), json!([{ "type": "ready" }, { "id": receipt["cursor"], "seq": null }]));
    }
}

#[tokio::test]
async fn a_jobs_own_stream_ends_at_its_latest_finished_and_a_resume_there_is_204() {
    let server = Server::start(&[]).await;
    server.push([published("other", &["a"]), published("j", &["a"])]).await;
    let mut live = server.sse("/api/v1/jobs/j/events").await;
    server.push([returned("j", "a", 0), returned("other", "a", 0)]).await;
    let events = live.rest().await;
    assert_eq!(briefs(&events), ["ready", "published", "minion-returned a", "finished"]);

    let resume =
        || server.request(Method::GET, "/api/v1/jobs/j/events").header("last-event-id", text(&events[3]["id"]));
    assert_eq!(Answer::to(resume()).await.status, 204);
    server.push([returned("j", "b", 1)]).await;
    assert_eq!(briefs(&Sse::open(resume()).await.rest().await), ["ready", "minion-returned b", "finished"]);
    assert_eq!(server.history("j").await.len(), 5);
}

/// Subscribers join at every moment of a run, so that some hand over from the store to the bus mid-batch.
#[tokio::test]
async fn the_hand_over_from_history_to_live_loses_and_repeats_nothing() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"]), started("j", "a")]).await;
    let mut subscribers = Vec::new();
    for round in 0..30 {
        let reports = (1..=50).map(|step| progress("j", "a", round * 50 + step, 1500));
        let query = if round % 2 == 0 { "/events?after=start" } else { "/events?after=start&jid=j&minion=a" };
        subscribers.push(tokio::join!(server.push(reports), server.sse(query)).1);
    }
    server.push([returned("j", "a", 0)]).await;
    for mut subscriber in subscribers {
        let seqs: Vec<_> =
            subscriber.through("finished").await.iter().filter_map(|event| event["seq"].as_u64()).collect();
        assert_eq!(seqs, Vec::from_iter(1..=1504));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_subscriber_that_stops_reading_costs_only_itself_and_loses_nothing() {
    const EVENTS: u64 = 70_000;
    let server = Server::start(&[]).await;
    let peak_memory = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid().as_raw_nonzero())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
    };
    async fn read(events: &mut impl Events, seqs: std::ops::RangeInclusive<u64>) {
        for seq in seqs {
            let event =
                until("an event", async || Some(events.next().await).filter(|event| event["seq"].is_u64())).await;
            assert_eq!(event["seq"], seq);
        }
    }
    server.push([with(published("j", &[]), json!({ "open": true }))]).await;
    let mut stalled_sse = server.sse("/events").await;
    let mut stalled_ws = server.ws("").await;
    let mut sse = server.sse("/events").await;
    let mut ws = server.ws("").await;

    let padding = "x".repeat(3000);
    let before = peak_memory();
    for first in (0..EVENTS).step_by(500) {
        let report = |n| with(returned("j", &format!("m{n:05}"), 0), json!({ "return": padding }));
        server.push((first..first + 500).map(report)).await;
        // The others keep up: each round is read before the next is pushed.
        tokio::join!(read(&mut sse, first + 2..=first + 501), read(&mut ws, first + 2..=first + 501));
    }
    tokio::join!(read(&mut stalled_sse, 2..=EVENTS + 1), read(&mut stalled_ws, 2..=EVENTS + 1));
    let grown = peak_memory() - before;
    let streamed = EVENTS * padding.len() as u64;
    assert!(grown < streamed / 2, "the server grew by {grown} bytes while {streamed} went unread");
}

/// They share what is read for the first of them, though each starts elsewhere in it and wants another part.
#[tokio::test]
async fn subscribers_that_resume_together_each_get_exactly_their_own_events() {
    let server = Server::start(&[]).await;
    let mut starts = Vec::new();
    for round in 0..8 {
        let report = |n: usize| started(["even", "odd"][n % 2], &format!("m{n}"));
        let announced = ["even", "odd"].map(|jid| with(published(jid, &[]), json!({ "open": true })));
        starts.push(server.push(announced.into_iter().chain((round * 400..round * 400 + 400).map(report))).await);
    }
    server.push([published("end", &[])]).await;
    let readers = starts.iter().enumerate().flat_map(|start| ["", "&jid=odd,end"].map(|filter| (start, filter)));
    futures_util::future::join_all(readers.map(async |((round, start), filter)| {
        let events = server.ws(&format!("after={}{filter}", text(&start["cursor"]))).await.through("finished").await;
        let wanted = (round * 400 + 400..3200).filter(|n| filter.is_empty() || n % 2 == 1);
        let minions = events.iter().filter_map(|event| event["minion"].as_str());
        assert_eq!(Vec::from_iter(minions), Vec::from_iter(wanted.map(|n| format!("m{n}"))));
    }))
    .await;
}

#[tokio::test]
async fn a_job_that_all_have_left_can_be_followed_again() {
    let server = Server::start(&[]).await;
    let mut staying = server.ws("jid=stays").await;
    drop((server.ws("jid=stays").await, server.ws("jid=left").await));
    until("two to leave", async || (server.metric(r#"subscribers{transport="websocket"}"#).await == 1.0).then_some(()))
        .await;
    let mut back = server.ws("jid=left").await;
    for jid in ["left", "other", "stays"] {
        server.push([published(jid, &["a"])]).await;
    }
    assert_has(
        &json!([staying.next_of("published").await, back.next_of("published").await]),
        json!([{ "jid": "stays" }, { "jid": "left" }]),
    );
}

#[tokio::test]
async fn a_minion_filter_passes_a_further_announcement_that_adds_its_minion() {
    let server = Server::start(&[]).await;
    let mut first = server.ws("minion=a").await;
    let mut added = server.ws("minion=b").await;
    server.push([published("j", &["a"])]).await;
    first.next_of("published").await;
    server.push([published("j", &["b"])]).await;
    until("its announcement", async || (added.next_of("published").await["minions"] == json!(["b"])).then_some(()))
        .await;
}

#[tokio::test]
async fn a_jobs_own_stream_ends_when_the_job_was_pruned_while_it_lagged() {
    let server = Server::start(&["--retention", "1s"]).await;
    server.push([with(published("j", &[]), json!({ "open": true }))]).await;
    let mut lagging = server.sse("/api/v1/jobs/j/events").await;
    // More than the sockets' buffers hold.
    let report = |n| with(returned("j", &format!("m{n}"), 0), json!({ "return": "x".repeat(4000) }));
    server.push((0..5000).map(report).chain([json!({ "type": "closed", "jid": "j" })])).await;
    until("its removal", async || (server.get("/api/v1/jobs/j").await.status == 404).then_some(())).await;
    assert_eq!(lagging.rest().await.last().unwrap()["type"], "reset");
}

#[tokio::test]
async fn a_replay_for_a_job_that_is_not_known_yet_has_each_blind_period_once() {
    let (_bus, server) = Bus::with_server(&[]).await;
    let mut stream = server.sse("/events?after=start&jid=later").await;
    let mut events = stream.through("source-up").await;
    server.push([published("later", &["a"])]).await;
    events.extend(stream.through("published").await);
    assert_eq!(briefs(&events), ["ready", "source-up", "published"]);
}

/// Earlier releases stored such characters bare, as this one does, so they are escaped when an event is sent.
#[tokio::test]
async fn no_character_in_an_event_can_be_taken_for_the_end_of_a_line() {
    let server = Server::start(&[]).await;
    let value = "é✅\u{85}\u{2028}\u{2029}\u{9b}\u{b}\r";
    server.push([published("j", &["a"]), with(returned("j", "a", 0), json!({ "return": value }))]).await;
    let stream = server.get("/api/v1/jobs/j/events").await;
    assert_eq!(stream.headers["content-type"], "text/event-stream; charset=utf-8");
    assert_says(stream.text, r#""return":"é✅\u0085\u2028\u2029\u009b\u000b\r""#);
}

#[tokio::test]
async fn a_stream_resumes_from_the_parameter_that_the_polyfill_sends() {
    let server = Server::start(&[]).await;
    let cursor = server.push([published("j", &["a"])]).await["cursor"].take();
    server.push([returned("j", "a", 0)]).await;
    for path in ["/events?after=start&", "/api/v1/jobs/j/events?"] {
        let events = server.sse(&format!("{path}lastEventId={}", text(&cursor))).await.through("finished").await;
        assert_eq!(briefs(&events), ["ready", "minion-returned a", "finished"]);
    }
}
