//! salt-api's own stream of events, passed on as it comes. Nothing is queued, so a slow client slows only its own stream.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::forward::{LONGEST_CALL, relay, request};
use super::{headers, master};
use crate::access::Credential;
use crate::feed::HEARTBEAT_AFTER;
use crate::http::{AppState, Problem, Result, auth};

/// Each takes one of salt-api's threads, of which there are 100 by default, and launches need them too.
const MAX_STREAMS: usize = 32;

/// A permit for each stream that may still be opened.
pub struct Streams(Arc<Semaphore>);

impl Default for Streams {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_STREAMS)))
    }
}

pub async fn events(State(app): AppState, head: Parts) -> Result {
    let master = master(&app)?;
    // It would show each account what its ACL is to keep from it.
    if app.authenticator.follows_acl() {
        let token = auth::provider_token(&head).map(|token| Credential::Provider(token.into()));
        let principal = app.authenticator.admit(Vec::from_iter(token), auth::peer(&head), false).await?;
        principal.require_everything().map_err(|refusal| Problem::from(refusal).adding("Use jobtide's /events"))?;
    }
    let permit = app.salt_streams.0.clone().try_acquire_owned().map_err(|_| {
        let detail =
            format!("{MAX_STREAMS} of salt-api's streams are open already; try again, or use jobtide's /events");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    })?;
    let response = match master.api()?.open(request(&master, &head, Bytes::new())?).await? {
        Ok(response) => response,
        Err(refusal) => return Ok(relay(refusal)),
    };
    let passed = headers::passed_back(response.headers());
    let stop = app.stop.child_token();
    // The body owns this, so the permit is given back however the stream ends.
    let end = async move {
        let _permit = permit;
        let _ = timeout(LONGEST_CALL, stop.cancelled()).await;
    };
    let body = Body::from_stream(with_heartbeats(response.bytes_stream()).take_until(end));
    // No proxy may hold the stream back to compress it, and nginx must not buffer it.
    let unbuffered =
        [(header::CACHE_CONTROL.as_str(), "no-cache, no-store, no-transform"), ("x-accel-buffering", "no")];
    Ok((passed, unbuffered, body).into_response())
}

/// salt-api sends nothing on a quiet bus. Proxies would cut the stream, and a client that has vanished would keep it.
/// The heartbeat is an empty line between events, as scripts that read Salt's stream do not expect comments.
fn with_heartbeats<E>(chunks: impl Stream<Item = Result<Bytes, E>>) -> impl Stream<Item = Result<Bytes, E>> {
    stream::unfold((Box::pin(chunks), true), |(mut chunks, is_between_events)| async move {
        let next = match is_between_events {
            true => timeout(HEARTBEAT_AFTER, chunks.next()).await,
            false => Ok(chunks.next().await),
        };
        let Ok(chunk) = next else { return Some((Ok(Bytes::from_static(b"\n")), (chunks, true))) };
        let chunk = chunk?;
        let is_between_events = chunk.as_ref().is_ok_and(|chunk| ends_event(chunk));
        Some((chunk, (chunks, is_between_events)))
    })
}

/// The stream's first line has no empty line after it.
fn ends_event(chunk: &[u8]) -> bool {
    chunk.ends_with(b"\n\n") || chunk == b"retry: 400\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What follows a chunk when salt-api then falls silent.
    async fn after(chunk: &'static str) -> Option<Bytes> {
        let chunks = stream::iter([Ok::<_, ()>(Bytes::from(chunk))]).chain(stream::pending());
        let mut rest = std::pin::pin!(with_heartbeats(chunks).skip(1));
        timeout(2 * HEARTBEAT_AFTER, rest.next()).await.ok().flatten()?.ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_heartbeat_comes_between_events_and_never_inside_one() {
        for chunk in ["retry: 400\n", "data: {}\n\n"] {
            assert_eq!(after(chunk).await.unwrap(), "\n");
        }
        for chunk in ["tag: a\n", "data: {", "retry: 400\ntag: 0\n"] {
            assert_eq!(after(chunk).await, None);
        }
    }
}
