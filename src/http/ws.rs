//! The feed over WebSocket: one event per text message, and `subscribe` to change what is wanted.
//!
//! Events are written as the feed's shared frames, straight to the socket. The library reads, and answers pings.

use std::pin::pin;
use std::time::Duration;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{FutureExt, SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde_json::{Map, Value};
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::auth::{Seeing, Staying};
use super::params::Params;
use super::problem::Problem;
use super::{Shared, subscribe};
use crate::counted::Counted;
use crate::credential::Launcher;
use crate::feed::{Delivery, Feed, Subscription, Tenure};
use crate::job::text;

/// Clients send only `subscribe`, and the default buffer would cost every idle socket 128 KiB.
const READ_BUFFER_BYTES: usize = 256;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

const MAX_CLOSE_REASON: usize = 123;

/// How long a client has to answer our close frame.
const CLOSE_WAIT: Duration = Duration::from_secs(1);

type WebSocket = WebSocketStream<TokioIo<Upgraded>>;

/// What each of a socket's subscriptions is made with.
struct Subscriber {
    feed: Feed,
    launcher: Option<Launcher>,
    tenure: Tenure,
}

pub async fn upgrade(
    State(app): Shared,
    viewer: Seeing,
    Extension(tenure): Staying,
    params: Params,
    mut request: Request,
) -> Result<Response, Problem> {
    let (start, filter) = subscribe::read(params, viewer.only_own())?;
    let accept = accept_key(request.headers()).map_err(|fault| {
        let detail = format!("this is a WebSocket, and the request is no handshake ({fault}); for curl, use /events");
        Problem::new(StatusCode::BAD_REQUEST, detail)
    })?;
    let subscription = app.feed.subscribe(start, filter, tenure.clone()).await?;
    let subscriber = Subscriber { feed: app.feed.clone(), launcher: viewer.only_own(), tenure };
    let (upgraded, counted) = (hyper::upgrade::on(&mut request), Counted::among(&app.subscribers.websocket));
    app.tasks.spawn(async move {
        let Ok(upgraded) = upgraded.await else { return };
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES).write_buffer_size(0);
        let config = config.max_frame_size(Some(MAX_MESSAGE_BYTES)).max_message_size(Some(MAX_MESSAGE_BYTES));
        let mut socket = Box::pin(WebSocket::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config))).await;
        if let Err(error) = converse(&mut socket, subscription, &subscriber).await {
            tracing::debug!(%error, "a WebSocket ended badly");
        }
        drop(counted);
    });
    let headers =
        [(header::CONNECTION, "upgrade"), (header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_ACCEPT, &accept)];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}

fn accept_key(headers: &HeaderMap) -> Result<String, String> {
    for (name, wanted) in
        [(header::CONNECTION, "upgrade"), (header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_VERSION, "13")]
    {
        let mut words =
            headers.get_all(&name).iter().filter_map(|value| value.to_str().ok()).flat_map(|value| value.split(','));
        if !words.any(|word| word.trim().eq_ignore_ascii_case(wanted)) {
            return Err(format!("its `{name}` header lacks `{wanted}`"));
        }
    }
    Ok(derive_accept_key(
        headers.get(header::SEC_WEBSOCKET_KEY).ok_or("it has no `sec-websocket-key` header")?.as_bytes(),
    ))
}

enum Turn {
    Deliver(Delivery),
    Request(Bytes),
    /// The subscription has said why.
    End,
    Closed,
}

/// The rare steps are boxed, so that an idle socket does not carry their size.
async fn converse(
    socket: &mut WebSocket,
    mut subscription: Subscription,
    subscriber: &Subscriber,
) -> Result<(), Error> {
    let (code, reason) = loop {
        let (code, fault) = match next_turn(socket, &mut subscription).await {
            Ok(Turn::Deliver(delivery)) => {
                send(socket, delivery).await?;
                continue;
            }
            Ok(Turn::Request(request)) => {
                match Box::pin(resubscribe(&request, subscriber)).await {
                    Ok(new) => subscription = new,
                    Err(problem) => send(socket, subscription.error(problem.detail)).await?,
                }
                continue;
            }
            Ok(Turn::End) => break (CloseCode::Away, subscriber.tenure.reason().into()),
            Ok(Turn::Closed) => return socket.flush().await,
            Err(Error::Capacity(_)) => {
                (CloseCode::Size, format!("a message may have {} KiB at most; use globs", MAX_MESSAGE_BYTES >> 10))
            }
            Err(Error::Utf8(_)) => (CloseCode::Invalid, "a text message must be UTF-8".into()),
            Err(error @ Error::Protocol(_)) => (CloseCode::Protocol, error.to_string()),
            Err(error) => return Err(error),
        };
        send(socket, subscription.error(fault.clone())).await?;
        break (code, fault);
    };
    Box::pin(close(socket, code, &reason)).await
}

/// A ping does not interrupt the subscription, or a client that pings often could keep it from catching up.
async fn next_turn(socket: &mut WebSocket, subscription: &mut Subscription) -> Result<Turn, Error> {
    // `ready` and `reset` go out before any `subscribe` is heard, so that each subscription has its opening.
    let is_opening = subscription.is_opening();
    let mut delivery = pin!(subscription.next().map(|next| next.map_or(Turn::End, Turn::Deliver)));
    loop {
        let message = tokio::select! {
            turn = &mut delivery => return Ok(turn),
            message = socket.next(), if !is_opening => message.transpose()?,
        };
        match message {
            Some(request @ (Message::Text(_) | Message::Binary(_))) => return Ok(Turn::Request(request.into_data())),
            // The library's answer must be out before any more of ours: never half of it, and nothing after a close.
            Some(Message::Ping(_)) => {
                // The subscription is polled meanwhile, as it may hold a turn that others wait for.
                let mut pong = pin!(socket.flush());
                tokio::select! {
                    biased;
                    sent = &mut pong => sent?,
                    turn = &mut delivery => return pong.await.map(|()| turn),
                }
            }
            Some(Message::Close(_)) | None => return Ok(Turn::Closed),
            Some(Message::Pong(_) | Message::Frame(_)) => {}
        }
    }
}

async fn send(socket: &mut WebSocket, delivery: Delivery) -> std::io::Result<()> {
    let frames = match delivery {
        Delivery::Control(control) => control.websocket(),
        Delivery::Events(selection) => selection.websocket(),
    };
    socket.get_mut().write_all(&frames).await?;
    socket.get_mut().flush().await
}

async fn close(socket: &mut WebSocket, code: CloseCode, reason: &str) -> Result<(), Error> {
    socket.close(Some(CloseFrame { code, reason: text::cut(reason, MAX_CLOSE_REASON).as_ref().into() })).await?;
    socket.get_mut().shutdown().await?;
    // Closing with input unread would reset the connection, and our last words with it.
    let drained = tokio::time::timeout(CLOSE_WAIT, tokio::io::copy(socket.get_mut(), &mut tokio::io::sink())).await;
    Ok(drained.map_err(std::io::Error::from)?.map(drop)?)
}

async fn resubscribe(request: &[u8], subscriber: &Subscriber) -> Result<Subscription, Problem> {
    let expected = r#"send {"op":"subscribe"} with any of the query's keys"#;
    let mut request: Map<String, Value> = serde_json::from_slice(request).map_err(|error| {
        Problem::new(StatusCode::BAD_REQUEST, format!("the message is not a JSON object ({error}); {expected}"))
    })?;
    if request.shift_remove("op").is_none_or(|op| op != "subscribe") {
        return Err(Problem::parameter("op", format!("is missing or unknown; {expected}")));
    }
    let mut pairs = Vec::new();
    for (key, value) in request {
        let values = match value {
            Value::Null => continue,
            Value::Array(values) if !values.is_empty() => values,
            single => vec![single],
        };
        for value in values {
            match value {
                Value::String(text) => pairs.push((key.clone(), text)),
                Value::Number(number) => pairs.push((key.clone(), number.to_string())),
                _ => return Err(Problem::parameter(&key, "must be text, or a list of one or more texts")),
            }
        }
    }
    let (start, filter) = subscribe::read(Params::new(pairs), subscriber.launcher.clone())?;
    Ok(subscriber.feed.subscribe(start, filter, subscriber.tenure.clone()).await?)
}
