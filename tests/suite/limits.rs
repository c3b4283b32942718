//! Clients that take too much, or too long. Each gets a clear refusal, and the rest are served.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

async fn send(server: &Server, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.address()).await.unwrap();
    stream.write_all(bytes.as_bytes()).await.unwrap();
    stream
}

/// Until the server closes it.
async fn answer(mut stream: TcpStream) -> String {
    let mut answer = Vec::new();
    let _ = soon("the server to close", stream.read_to_end(&mut answer)).await;
    String::from_utf8_lossy(&answer).into()
}

async fn impatient_server() -> Server {
    Server::start(&["--header-timeout", "1", "--stall-timeout", "1"]).await
}

/// With only the first byte of its body.
fn unfinished_post(path: &str, length: usize) -> String {
    format!("POST {path} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{{")
}

async fn assert_refused(server: &Server, request: &str, status: u16, says: &str) {
    let answer = answer(send(server, request).await).await;
    assert!(answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(says), "{answer}");
}

#[tokio::test]
async fn slow_headers_get_408() {
    let server = impatient_server().await;
    assert_refused(&server, "GET / HTTP/1.1\r\nhost: local", 408, "headers did not arrive within 1 s").await;
}

#[tokio::test]
async fn a_slow_body_gets_408() {
    let server = impatient_server().await;
    assert_refused(&server, &unfinished_post("/api/v1/reports", 9), 408, "body did not arrive within 1 s").await;
}

#[tokio::test]
async fn a_huge_body_is_refused_unread() {
    let server = impatient_server().await;
    assert_refused(&server, &unfinished_post("/api/v1/reports", 1 << 30), 413, "32 MiB").await;
}

/// As Python's `urllib` does, it reads nothing until it has written everything.
#[tokio::test]
async fn a_client_that_sends_all_of_a_huge_body_still_gets_its_413() {
    let server = Server::start(&[]).await;
    let request = unfinished_post("/api/v1/reports", (32 << 20) + 1) + &" ".repeat(32 << 20);
    assert_refused(&server, &request, 413, "32 MiB").await;
}

#[tokio::test]
async fn a_stranger_may_send_only_a_small_body() {
    let server = impatient_server().await;
    let launch = unfinished_post("/api/v1/jobs", 1 << 20).replace("close", "close\r\nx-auth-token: made-up");
    assert_refused(&server, &launch, 413, "16 KiB").await;
    assert_refused(&server, &unfinished_post("/sign-in", 1 << 20), 413, "16 KiB").await;
}

#[tokio::test]
async fn huge_headers_get_431() {
    let server = impatient_server().await;
    assert_refused(&server, &format!("GET / HTTP/1.1\r\nx: {}", "x".repeat(70_000)), 431, "Too Large").await;
    let whole = format!("GET /healthz HTTP/1.1\r\nconnection: close\r\nx: {}\r\n\r\n", "x".repeat(100_000));
    assert_refused(&server, &whole, 431, "Too Large").await;
}

#[tokio::test]
async fn an_idle_connection_is_closed_in_silence() {
    let server = impatient_server().await;
    assert_eq!(answer(send(&server, "").await).await, "");
}

#[tokio::test]
async fn subscribers_that_stop_reading_are_cut_off() {
    let server = Server::start(&["--stall-timeout", "2"]).await;
    let _sse = send(&server, "GET /events HTTP/1.1\r\n\r\n").await;
    let _ws = server.ws("").await;
    let subscribers = async || {
        server.metric(r#"subscribers{transport="sse"}"#).await
            + server.metric(r#"subscribers{transport="websocket"}"#).await
    };
    until("both", async || (subscribers().await == 2.0).then_some(())).await;
    for job in 0..10 {
        let report = |minion: usize| {
            with(returned(&format!("j{job}"), &minion.to_string(), 0), json!({ "return": "x".repeat(4000) }))
        };
        server.push((0..500).map(report)).await;
    }
    until("both to be cut off", async || (subscribers().await == 0.0).then_some(())).await;
}

#[tokio::test]
async fn the_cap_on_connections_follows_the_raised_file_limit_and_counts_websockets() {
    let server = Server::start_under("ulimit -S -n 64 && ulimit -H -n 200").await;
    assert_eq!(server.metric("connections_limit").await, 72.0);
    let mut sockets = Vec::new();
    let url = format!("ws://{}/ws", server.address());
    while sockets.len() < 72 {
        sockets.push(until("a place", async || Ws::try_open(&url, []).await.ok()).await);
    }
    for _ in 0..3 {
        server.get("/healthz").await.assert_problem(503, "already has its 72 connections");
    }
    sockets.pop();
    until("a free place", async || {
        (server.post_reports(published("j", &[]).to_string()).await.status == 200).then_some(())
    })
    .await;
    sockets[0].next_of("published").await;
}

#[tokio::test]
async fn the_worst_bodies_at_once_are_answered_under_a_memory_cap() {
    let server = Server::start_under("ulimit -d 1000000").await;
    let returning =
        |value: String| format!(r#"{{"type":"minion-returned","jid":"j","minion":"a","retcode":0,"return":{value}}}"#);
    let list = |item: &str, count| format!("[{}0]", format!("{item},").repeat(count));
    let started = |n| format!(r#"{{"type":"closed","jid":"{n}"}}"#);
    let bodies = [
        (returning(format!("\"{}\"", "x".repeat(31 << 20))), 200, ""),
        (returning(list("0", 990_000)), 200, ""),
        (returning(list("0", 15_000_000)), 400, "more than 1000000 values"),
        (returning(list(&format!("{}{}", "[".repeat(15), "]".repeat(15)), 990_000)), 400, "more than 1000000 values"),
        (returning("[".repeat(30 << 20)), 400, ""),
        ((0..900_000).map(started).collect(), 400, "more than 200000 reports"),
    ];
    let post = async |(body, status, says): &(String, u16, &str)| {
        let answer =
            until("room", async || Some(server.post_reports(body.clone()).await).filter(|answer| answer.status != 503))
                .await;
        assert_says(answer.expect(*status).to_string(), says);
    };
    futures_util::future::join_all(bodies.iter().chain(&bodies).map(post)).await;
    assert_eq!(server.get("/readyz").await.status, 200);
}
