//! The feed over WebSocket: one event per text message, and `subscribe` to change what is wanted.
//!
//! Events are written as the feed's shared frames, straight to the socket. The library reads, and answers pings.

use std::pin::pin;
use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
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

use super::StreamParams;
use crate::feed::{Delivery, Subscription, count_in};
use crate::http::params::{Query, parse_object};
use crate::http::{Context, Problem, Result};
use crate::job::text;

/// Clients send only `subscribe`, and the default buffer would cost every idle socket 128 KiB.
const READ_BUFFER_BYTES: usize = 256;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

const MAX_CLOSE_REASON: usize = 123;

/// How long a client has to answer our close frame.
const CLOSE_WAIT: Duration = Duration::from_secs(1);

pub type WebSocket = WebSocketStream<TokioIo<Upgraded>>;

pub async fn upgrade(context: Context, Query(asked): Query<StreamParams>, request: Request) -> Result {
    let (start, until, filter) = asked.into_parts();
    let subscription = context.subscribe(start, until, filter).await?;
    let own = context.clone();
    accept(&context, request, |mut socket| async move { serve(&mut socket, subscription, &own).await })
}

/// Answers a handshake, and has `serve` use the socket in a task of its own.
pub fn accept<F: Future<Output = Result<(), Error>> + Send>(
    context: &Context,
    mut request: Request,
    serve: impl FnOnce(Box<WebSocket>) -> F + Send + 'static,
) -> Result {
    let accept = accept_key(request.headers()).map_err(|fault| {
        let detail = format!("this is a WebSocket, and the request is no handshake ({fault}); for curl, use /events");
        Problem::new(StatusCode::BAD_REQUEST, detail)
    })?;
    let upgraded = hyper::upgrade::on(&mut request);
    let counted = count_in(&context.app.subscribers.websocket);
    context.app.tasks.clone().spawn(async move {
        let Ok(upgraded) = upgraded.await else { return };
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES).write_buffer_size(0);
        let config = config.max_frame_size(Some(MAX_MESSAGE_BYTES)).max_message_size(Some(MAX_MESSAGE_BYTES));
        let socket =
            Box::new(Box::pin(WebSocket::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config))).await);
        if let Err(error) = serve(socket).await {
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
    let key = headers.get(header::SEC_WEBSOCKET_KEY).ok_or("it has no `sec-websocket-key` header")?;
    Ok(derive_accept_key(key.as_bytes()))
}

enum SocketEvent {
    Deliver(Delivery),
    Request(Bytes),
    /// The subscription has ended, and has already sent the reason.
    End,
    Closed,
}

/// The rare steps are boxed, so that an idle socket does not carry their size.
async fn serve(socket: &mut WebSocket, mut subscription: Subscription, context: &Context) -> Result<(), Error> {
    let (code, reason) = loop {
        let (code, fault) = match next_event(socket, &mut subscription).await {
            Ok(SocketEvent::Deliver(delivery)) => {
                send(socket, delivery).await?;
                continue;
            }
            Ok(SocketEvent::Request(request)) => {
                match Box::pin(resubscribe(&request, context)).await {
                    // A withdrawn credential must not get a fresh watch by subscribing again.
                    Ok(_) if subscription.subscriber.watch.cancellation().is_cancelled() => {}
                    Ok(new) => subscription = new,
                    Err(problem) => send(socket, subscription.error(problem.detail)).await?,
                }
                continue;
            }
            Ok(SocketEvent::End) if subscription.is_complete() => break (CloseCode::Normal, String::new()),
            Ok(SocketEvent::End) => break (CloseCode::Away, subscription.subscriber.watch.reason().into()),
            Ok(SocketEvent::Closed) => return socket.flush().await,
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
async fn next_event(socket: &mut WebSocket, subscription: &mut Subscription) -> Result<SocketEvent, Error> {
    // `ready` and `reset` go out before any `subscribe` is read, so that every subscription begins with them.
    let is_opening = subscription.is_opening();
    let mut delivery = pin!(subscription.next().map(|next| next.map_or(SocketEvent::End, SocketEvent::Deliver)));
    loop {
        let message = tokio::select! {
            event = &mut delivery => return Ok(event),
            message = socket.next(), if !is_opening => message.transpose()?,
        };
        match message {
            Some(request @ (Message::Text(_) | Message::Binary(_))) => {
                return Ok(SocketEvent::Request(request.into_data()));
            }
            // The library's pong must be written whole before we write again, or the two frames would be mixed.
            Some(Message::Ping(_)) => {
                // The subscription is polled meanwhile, as it may hold a turn that others wait for.
                let mut pong = pin!(socket.flush());
                tokio::select! {
                    biased;
                    sent = &mut pong => sent?,
                    event = &mut delivery => return pong.await.map(|()| event),
                }
            }
            Some(Message::Close(_)) | None => return Ok(SocketEvent::Closed),
            Some(Message::Pong(_) | Message::Frame(_)) => {}
        }
    }
}

async fn send(socket: &mut WebSocket, delivery: Delivery) -> std::io::Result<()> {
    let frames = match delivery {
        Delivery::Control(control) => control.websocket(),
        Delivery::Events(events) => events.websocket(),
    };
    socket.get_mut().write_all(&frames).await?;
    socket.get_mut().flush().await
}

pub async fn close(socket: &mut WebSocket, code: CloseCode, reason: &str) -> Result<(), Error> {
    socket.close(Some(CloseFrame { code, reason: text::cut(reason, MAX_CLOSE_REASON).as_ref().into() })).await?;
    socket.get_mut().shutdown().await?;
    // Closing with input unread would reset the connection, and the client could lose our close frame.
    let drained = tokio::time::timeout(CLOSE_WAIT, tokio::io::copy(socket.get_mut(), &mut tokio::io::sink())).await;
    Ok(drained.map_err(std::io::Error::from)?.map(drop)?)
}

async fn resubscribe(request: &[u8], context: &Context) -> Result<Subscription> {
    let expected = r#"send {"op":"subscribe"} with any of the query's keys"#;
    let mut request: Map<String, Value> = serde_json::from_slice(request).map_err(|error| {
        Problem::new(StatusCode::BAD_REQUEST, format!("the message is not a JSON object ({error}); {expected}"))
    })?;
    if request.shift_remove("op").is_none_or(|op| op != "subscribe") {
        return Err(Problem::parameter("op", format!("is missing or unknown; {expected}")));
    }
    request.retain(|_, value| !value.is_null());
    let (start, until, filter) = parse_object::<StreamParams>(request)?.into_parts();
    context.subscribe(start, until, filter).await
}
