//! The feed over WebSocket: one event per text message, and `subscribe` to change what is wanted.

use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, Utf8Bytes, WebSocket, WebSocketUpgrade, close_code};
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::SinkExt;
use serde_json::{Map, Value};

use super::auth::{Seeing, Staying};
use super::metrics::Counted;
use super::params::Params;
use super::problem::Problem;
use super::{Shared, subscribe};
use crate::credential::Launcher;
use crate::feed::{Delivery, Feed, Subscription, Tenure};
use crate::job::text;

/// Clients send only `subscribe`, and the default buffer would cost every idle socket 128 KiB.
const READ_BUFFER_BYTES: usize = 1 << 10;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

const MAX_CLOSE_REASON: usize = 123;

/// How long a client has to answer our close frame.
const CLOSE_WAIT: Duration = Duration::from_secs(1);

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
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let (start, filter) = subscribe::read(params, viewer.only_own())?;
    let upgrade = upgrade.map_err(|rejection| {
        let detail =
            format!("this is a WebSocket, and the request is no handshake ({rejection}); for curl, use /events");
        Problem::new(StatusCode::BAD_REQUEST, detail)
    })?;
    let subscription = app.feed.subscribe(start, filter, tenure.clone()).await?;
    let subscriber = Subscriber { feed: app.feed.clone(), launcher: viewer.only_own(), tenure };
    let running = (app.tasks.token(), Counted::among(&app.subscribers.websocket));
    Ok(upgrade
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES)
        .max_message_size(MAX_MESSAGE_BYTES)
        .on_upgrade(async move |socket| {
            if let Err(error) = converse(socket, subscription, &subscriber).await {
                tracing::debug!(%error, "a WebSocket ended badly");
            }
            drop(running);
        }))
}

async fn converse(
    mut socket: WebSocket,
    mut subscription: Subscription,
    subscriber: &Subscriber,
) -> Result<(), axum::Error> {
    loop {
        // `ready` and `reset` go out before any `subscribe` is heard, so that each subscription has its opening.
        let is_opening = subscription.is_opening();
        tokio::select! {
            delivery = subscription.next() => match delivery {
                Some(delivery) => send(&mut socket, delivery).await?,
                None => return close(socket, &subscriber.tenure).await,
            },
            message = socket.recv(), if !is_opening => {
                let request = match message.transpose()? {
                    None => return Ok(()),
                    Some(Message::Text(text)) => text.into(),
                    Some(Message::Binary(bytes)) => bytes,
                    // The library answers these itself.
                    Some(Message::Ping(_) | Message::Pong(_) | Message::Close(_)) => continue,
                };
                match resubscribe(&request, subscriber).await {
                    Ok(new) => subscription = new,
                    Err(problem) => send(&mut socket, subscription.error(problem.detail)).await?,
                }
            }
        }
    }
}

/// One flush for the whole delivery, so that its messages share a write.
async fn send(socket: &mut WebSocket, delivery: Delivery) -> Result<(), axum::Error> {
    match delivery {
        Delivery::Control(control) => socket.feed(Message::text(control.json())).await?,
        Delivery::Events(selection) => {
            for json in selection.messages() {
                socket.feed(Message::Text(Utf8Bytes::try_from(json).map_err(axum::Error::new)?)).await?;
            }
        }
    }
    socket.flush().await
}

async fn close(mut socket: WebSocket, tenure: &Tenure) -> Result<(), axum::Error> {
    socket
        .send(Message::Close(Some(CloseFrame {
            code: close_code::AWAY,
            reason: text::cut(tenure.reason(), MAX_CLOSE_REASON).as_ref().into(),
        })))
        .await?;
    let answered = async { while let Some(Ok(_)) = socket.recv().await {} };
    tokio::time::timeout(CLOSE_WAIT, answered).await.map_err(axum::Error::new)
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
