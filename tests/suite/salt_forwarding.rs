//! What salt-api receives from the routes that are passed on, and what comes back.

use std::convert::Infallible;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::routing::{get, post};
use futures_util::stream;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use rustix::process::Signal;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::support::*;

async fn before(salt_api: Router) -> Server {
    Server::start(&["--salt-api", &serve(salt_api).await, "--salt-socket", "/nonexistent"]).await
}

/// Its salt-api takes any token, and answers with the request that it got.
async fn echoing() -> Server {
    before(Router::new().fallback(async |head: Parts, body: String| {
        let headers = head.headers.iter().map(|(name, value)| (name.to_string(), json!(value.to_str().unwrap())));
        let headers: serde_json::Map<_, _> = headers.collect();
        axum::Json(json!({ "return": [], "uri": head.uri.to_string(), "headers": headers, "body": body }))
    }))
    .await
}

async fn received(request: RequestBuilder) -> Value {
    Answer::to(request).await.expect(200)
}

#[tokio::test]
async fn hook_keys_and_stats_reach_salt_under_both_prefixes() {
    let server = echoing().await;
    let posts = ["/hook", "/hook/ci/build%201/done?x=1", "/keys"].map(|path| (Method::POST, path));
    for (method, path) in posts.into_iter().chain(["/keys", "/keys/web1", "/stats"].map(|path| (Method::GET, path))) {
        for prefix in ["/salt", "/salt/wait"] {
            assert_eq!(received(server.request(method.clone(), &format!("{prefix}{path}"))).await["uri"], path);
        }
    }
}

#[tokio::test]
async fn only_full_return_itself_is_taken_out_of_a_query() {
    let server = echoing().await;
    for (query, passed) in
        [("?mid=no_full_return&full_return=1&a=%2F+", "?mid=no_full_return&a=%2F+"), ("?full_return", "")]
    {
        let request = server.request(Method::GET, &format!("/salt/minions{query}"));
        assert_eq!(received(request).await["uri"], format!("/minions{passed}"));
    }
}

fn call(server: &Server, path: &str, form: &'static str) -> RequestBuilder {
    let request = server.request(Method::POST, path).header("x-auth-token", "0123abcd");
    request.header("content-type", "application/x-www-form-urlencoded").body(form)
}

#[tokio::test]
async fn an_empty_jid_in_a_form_is_replaced_by_ours() {
    let server = echoing().await;
    let sent = received(call(&server, "/salt", "client=local_async&jid=&tgt=*&fun=test.ping&arg=")).await;
    let body = text(&sent["body"]);
    assert!(body.starts_with("client=local_async&tgt=*&fun=test.ping&arg=&jid=2"), "{body}");
    assert_eq!(body.matches("jid=").count(), 1);
}

#[tokio::test]
async fn a_hooks_body_is_unchanged_even_if_it_looks_like_a_call() {
    let form = "client=local_async&tgt=*&fun=test.ping";
    assert_eq!(received(call(&echoing().await, "/salt/hook", form)).await["body"], form);
}

#[tokio::test]
async fn a_hook_without_a_token_may_have_a_body_of_one_mebibyte() {
    let server = echoing().await;
    let hook = |bytes| server.request(Method::POST, "/salt/hook").body("x".repeat(bytes));
    assert_eq!(text(&received(hook(1 << 20)).await["body"]).len(), 1 << 20);
    // Announced and not sent, so that the refusal cannot be lost in a reset.
    Answer::to(hook(0).header("content-length", (1 << 20) + 1)).await.assert_problem(413, "1 MiB");
}

#[tokio::test]
async fn a_hook_gets_its_senders_headers_but_none_that_claims_an_address() {
    let server = echoing().await;
    let hook =
        server.request(Method::POST, "/salt/hook").header("x-hub-signature", "sha1=00").bearer_auth("for-a-reactor");
    let sent = received(hook.header("remote-addr", "127.0.0.9").header("remote_addr", "127.0.0.9")).await;
    assert_has(&sent["headers"], json!({ "x-hub-signature": "sha1=00", "authorization": "Bearer for-a-reactor" }));
    assert!(!sent.to_string().contains("127.0.0.9"), "{sent}");
}

#[tokio::test]
async fn a_hook_gets_none_of_jobtides_credentials() {
    let server = echoing().await;
    let token = server.new_token("ann", "read", &[]).await;
    let cookie = Answer::to(server.request(Method::POST, "/sign-in").form(&[("token", &token)])).await.cookie();
    let hook = || server.request(Method::POST, "/salt/hook").header("cookie", format!("{cookie}; session_id=0123"));
    for hook in [hook().bearer_auth(&token), hook().basic_auth("", Some(&token)), hook().header("x-auth-token", &token)]
    {
        let expected = json!({ "cookie": "session_id=0123", "authorization": null, "x-auth-token": null });
        assert_has(&received(hook).await["headers"], expected);
    }
}

#[tokio::test]
async fn guesses_at_keys_are_throttled_though_salt_answers_them_with_500() {
    let server = before(Router::new().route("/keys", post(async || StatusCode::INTERNAL_SERVER_ERROR))).await;
    let mut statuses = Vec::new();
    while statuses.last() != Some(&429) && statuses.len() < 30 {
        statuses.push(Answer::to(call(&server, "/salt/wait/keys", "mid=a&username=ann&password=x")).await.status);
    }
    assert_eq!((statuses[0], statuses.last()), (500, Some(&429)));
}

/// A server, and salt-api's end of each stream that is opened through it.
async fn streaming() -> (Server, UnboundedReceiver<UnboundedSender<&'static str>>) {
    let (opened, ends) = unbounded_channel();
    let events = async move || {
        let (end, mut chunks) = unbounded_channel::<&'static str>();
        end.send("retry: 400\n").unwrap();
        opened.send(end).unwrap();
        let next = move |cx: &mut std::task::Context| chunks.poll_recv(cx).map(|chunk| chunk.map(Ok::<_, Infallible>));
        ([("content-type", "text/event-stream")], Body::from_stream(stream::poll_fn(next)))
    };
    (before(Router::new().route("/events", get(events))).await, ends)
}

async fn open(server: &Server) -> Response {
    soon("a stream", server.request(Method::GET, "/salt/events").send()).await.unwrap()
}

/// What comes before the stream's clean end.
async fn rest(stream: Response) -> Bytes {
    soon("the stream to end", stream.bytes()).await.unwrap()
}

#[tokio::test]
async fn salts_events_come_as_they_are_sent_and_end_with_salts_stream() {
    let (server, mut ends) = streaming().await;
    let (mut stream, end) = (open(&server).await, ends.recv().await.unwrap());
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    assert_eq!(soon("a chunk", stream.chunk()).await.unwrap().unwrap(), "retry: 400\n");
    end.send("tag: a\ndata: {}\n\n").unwrap();
    drop(end);
    assert_eq!(rest(stream).await, "tag: a\ndata: {}\n\n");
}

#[tokio::test]
async fn salts_stream_is_closed_when_its_client_leaves() {
    let (server, mut ends) = streaming().await;
    drop(open(&server).await);
    soon("salt-api to be left", ends.recv().await.unwrap().closed()).await;
}

#[tokio::test]
async fn salts_stream_ends_cleanly_when_the_server_stops() {
    let (mut server, _ends) = streaming().await;
    let stream = open(&server).await;
    assert!(server.stop(Signal::TERM).await.success());
    rest(stream).await;
}

#[tokio::test]
async fn only_so_many_of_salts_streams_are_open_at_once() {
    let (server, _ends) = streaming().await;
    let mut streams = futures_util::future::join_all((0..32).map(|_| open(&server))).await;
    assert!(streams.iter().all(|stream| stream.status() == 200));
    server.get("/salt/wait/events").await.assert_problem(503, "32 of salt-api's streams");
    streams.pop();
    until("room for a stream", async || (open(&server).await.status() == 200).then_some(())).await;
}
