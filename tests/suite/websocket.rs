//! What only a WebSocket has: messages from the client, and control frames.

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

/// With the jobs `one` and `two`, and a WebSocket that follows `one`.
async fn following_one() -> (Server, Ws) {
    let server = Server::start(&[]).await;
    server.push([published("one", &["a"]), published("two", &["a"])]).await;
    let ws = server.ws("jid=one").await;
    (server, ws)
}

#[tokio::test]
async fn subscribe_replaces_the_subscription() {
    let (server, mut ws) = following_one().await;
    ws.send(json!({ "op": "subscribe", "jid": ["two", "three"], "after": "start" })).await;
    assert_has(
        &json!(ws.through("published").await),
        json!([{ "type": "ready" }, { "type": "ready" }, { "jid": "two" }]),
    );
    server.push([started("one", "a"), started("two", "a")]).await;
    assert_has(&ws.next().await, json!({ "type": "minion-started", "jid": "two" }));
}

#[tokio::test]
async fn a_bad_message_is_told_and_leaves_the_subscription_in_place() {
    let (server, mut ws) = following_one().await;
    for (bad, reason) in
        [("hello", "not a JSON object"), (r#"{"op":"x"}"#, "`op`"), (r#"{"op":"subscribe","after":"x"}"#, "`after`")]
    {
        ws.send(bad).await;
        assert_says(text(&ws.next_of("stream-error").await["reason"]), reason);
    }
    server.push([started("two", "a"), started("one", "a")]).await;
    assert_has(&ws.next().await, json!({ "type": "minion-started", "jid": "one" }));
}

#[tokio::test]
async fn pings_are_answered_between_events() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"])]).await;
    let (mut socket, _) = tokio_tungstenite::connect_async(format!("ws://{}/ws", server.address())).await.unwrap();
    // A frame's header grows past 65,535 bytes.
    for (round, length) in [1, 70_000].into_iter().enumerate() {
        let report = with(published(&format!("j{round}"), &["a"]), json!({ "tgt": "x".repeat(length) }));
        tokio::join!(server.push([report]), socket.send(Message::Ping("hello".into()))).1.unwrap();
        let mut has_pong = false;
        let mut has_event = false;
        while !(has_pong && has_event) {
            match soon("a message", socket.next()).await.unwrap().unwrap() {
                Message::Pong(data) => has_pong = data == "hello",
                other => {
                    has_event |=
                        serde_json::from_slice::<Value>(&other.into_data()).unwrap()["tgt"] == "x".repeat(length)
                }
            }
        }
    }
}

#[tokio::test]
async fn a_close_is_answered_with_a_close() {
    let server = Server::start(&[]).await;
    let (mut socket, _) = tokio_tungstenite::connect_async(format!("ws://{}/ws", server.address())).await.unwrap();
    assert!(soon("`ready`", socket.next()).await.unwrap().unwrap().is_text());
    socket.close(None).await.unwrap();
    assert!(soon("its answer", socket.next()).await.unwrap().unwrap().is_close());
}

#[tokio::test]
async fn a_plain_request_is_pointed_to_the_event_stream() {
    let server = Server::start(&[]).await;
    server.get("/ws").await.assert_problem(400, "for curl, use /events");
}

#[tokio::test]
async fn a_message_past_the_limit_ends_the_websocket_with_its_reason() {
    let server = Server::start(&[]).await;
    let mut ws = server.ws("").await;
    ws.send(json!({ "op": "subscribe", "minion": "x".repeat(70_000) })).await;
    assert_has(
        &json!(ws.rest().await),
        json!([{ "type": "ready" }, { "reason": "a message may have 64 KiB at most; use globs" }]),
    );
}
