//! Streams that end, by `until`.

use reqwest::Method;

use crate::support::*;

/// With the jobs `one` and `two`, and the cursor after each.
async fn with_two_jobs() -> (Server, String, String) {
    let server = Server::start(&[]).await;
    let first = server.push([published("one", &["a"]), returned("one", "a", 0)]).await;
    let second = server.push([published("two", &["b"]), started("two", "b")]).await;
    (server, text(&first["cursor"]).into(), text(&second["cursor"]).into())
}

/// All the messages, which both transports must agree on.
async fn range(server: &Server, query: &str) -> Vec<Value> {
    let over_sse = server.sse(&format!("/events?{query}")).await.rest().await;
    let over_ws = server.ws(query).await.rest().await;
    let ids = |events: &[Value]| events.iter().map(|event| event["id"].clone()).collect::<Vec<_>>();
    assert_eq!((briefs(&over_sse), ids(&over_sse)), (briefs(&over_ws), ids(&over_ws)));
    over_sse
}

#[tokio::test]
async fn a_stream_until_a_cursor_ends_with_that_event() {
    let (server, first, _) = with_two_jobs().await;
    let events = range(&server, &format!("after=start&until={first}")).await;
    assert_eq!(briefs(&events), ["ready", "published", "minion-returned a", "finished", "end"]);
    assert_eq!([&events[3]["id"], &events[4]["id"]], [&first, &first]);
}

#[tokio::test]
async fn a_stream_until_now_leaves_out_what_comes_while_it_is_read() {
    let server = Server::start(&[]).await;
    let reports = (0..3000).map(|step| progress("j", "a", step, 3000));
    let now = server.push([published("j", &["a"])].into_iter().chain(reports)).await["cursor"].clone();
    let mut stream = server.sse("/events?after=start&until=now").await;
    server.push([returned("j", "a", 0)]).await;
    let events = stream.rest().await;
    assert!(events.iter().filter_map(|event| event["seq"].as_u64()).eq(1..=3002));
    assert_has(events.last().unwrap(), json!({ "type": "end", "id": now }));
}

#[tokio::test]
async fn a_range_ends_even_if_its_last_events_do_not_pass_the_filter() {
    let (server, _, now) = with_two_jobs().await;
    for (filter, passing) in [("type=finished", 1), ("jid=one", 3), ("jid=none", 0), ("minion=a", 3)] {
        let events = range(&server, &format!("after=start&until=now&{filter}")).await;
        assert_eq!(events.len(), passing + 2, "{filter}");
        assert_has(events.last().unwrap(), json!({ "type": "end", "id": now }));
    }
}

#[tokio::test]
async fn an_empty_range_is_204_over_sse_and_ends_at_once_over_websocket() {
    let (server, first, second) = with_two_jobs().await;
    for query in [format!("after={first}&until={first}"), format!("after={second}&until={first}"), "until=now".into()] {
        assert_eq!(server.get(&format!("/events?{query}")).await.status, 204, "{query}");
        assert_eq!(briefs(&server.ws(&query).await.rest().await), ["ready", "end"]);
    }
}

#[tokio::test]
async fn a_browser_that_comes_back_after_the_end_gets_204() {
    let (server, first, _) = with_two_jobs().await;
    let path = format!("/events?after=start&until={first}&type=published");
    let last = server.sse(&path).await.rest().await.pop().unwrap();
    let again = server.request(Method::GET, &path).header("last-event-id", text(&last["id"]));
    assert_eq!(Answer::to(again).await.status, 204);
}

#[tokio::test]
async fn a_browser_is_told_not_to_come_back_for_a_later_now() {
    let (server, _, now) = with_two_jobs().await;
    let stream = server.get("/events?after=start&until=now").await.text;
    assert_says(stream, &format!("\n\nretry: 2073600000\nid: {now}\nevent: end\n"));
}

#[tokio::test]
async fn a_range_still_ends_after_a_reset() {
    let (server, first, _) = with_two_jobs().await;
    let events = range(&server, &format!("after=99-00000000&until={first}&type=finished")).await;
    assert_eq!(briefs(&events), ["ready", "reset", "finished", "end"]);
}

#[tokio::test]
async fn a_range_that_was_pruned_whole_says_so_and_ends() {
    let server = Server::start(&["--retention", "1s"]).await;
    let mut cursors = Vec::new();
    for report in [published("j", &["a"]), started("j", "a"), returned("j", "a", 0)] {
        cursors.push(server.push([report]).await["cursor"].clone());
    }
    until("retention", async || server.jobs("").await.is_empty().then_some(())).await;
    let events = range(&server, &format!("after={}&until={}", text(&cursors[0]), text(&cursors[1]))).await;
    assert_eq!(briefs(&events), ["ready", "reset", "end"]);
}

#[tokio::test]
async fn an_end_that_is_not_in_this_log_is_refused() {
    let (server, ..) = with_two_jobs().await;
    for (until, detail) in [("99-00000000", "past the end"), ("1-00000000", "another log"), ("start", "or `now`")] {
        let answer = server.get(&format!("/events?after=start&until={until}")).await;
        answer.assert_problem(400, detail);
        assert_eq!(answer.json()["field"], "until");
    }
}

#[tokio::test]
async fn a_websocket_can_subscribe_to_a_range() {
    let (server, first, _) = with_two_jobs().await;
    let mut ws = server.ws("").await;
    ws.send(json!({ "op": "subscribe", "after": first, "until": "now" })).await;
    assert_eq!(briefs(&ws.rest().await), ["ready", "ready", "published", "minion-started b", "end"]);
}
