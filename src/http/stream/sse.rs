//! Server-sent events. The body is the feed's shared bytes: axum's `Sse` would encode each event for each client.

use std::convert::Infallible;

use axum::Extension;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_stream::{Stream, StreamExt};

use super::StreamParams;
use crate::feed::{Control, ControlType, Delivery, Filter, Start, Subscription, Until, count_in};
use crate::http::listen::LongAnswer;
use crate::http::params::{Ids, Params, StartParam};
use crate::http::{App, Context, Problem, Result};
use crate::job::{EventType, Jid};
use crate::store::Seq;

/// Tells an `EventSource` to wait 24 days before it reconnects, which is the most that a browser's timer can hold.
const DO_NOT_RECONNECT: &[u8] = b"retry: 2073600000\n";

/// Stands for the header `Last-Event-ID` in the query of npm's `event-source-polyfill`.
const RESUME_PARAMETER: &str = "lastEventId";

pub async fn events(context: Context, headers: HeaderMap, mut params: Params) -> Result {
    let resumed = last_event_id(&headers, &mut params)?;
    let (start, until, filter) = params.parse::<StreamParams>()?.into_parts();
    let start = resumed.unwrap_or(start);
    let subscription = context.subscribe(start, until, filter).await?;
    if subscription.is_complete() && !subscription.was_reset() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let deliveries = subscription.into_stream();
    Ok(if until == Some(Until::Now) {
        respond(&context.app, deliveries.map(frames_until_now))
    } else {
        respond(&context.app, deliveries.map(frames))
    })
}

/// A browser that came back would ask for a later `now`, and on a busy server would never get its 204.
fn frames_until_now(delivery: Delivery) -> Bytes {
    let is_end = matches!(delivery, Delivery::Control(Control { kind: ControlType::End, .. }));
    if is_end { [DO_NOT_RECONNECT, &frames(delivery)].concat().into() } else { frames(delivery) }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobEventsParams {
    /// A cursor to replay from, or `start`. `Last-Event-ID` overrides it
    after: Option<StartParam>,
}

/// One job, from its first event to its latest `finished`.
pub async fn job_events(context: Context, Ids(jid): Ids<Jid>, headers: HeaderMap, mut params: Params) -> Result {
    let resumed = last_event_id(&headers, &mut params)?;
    let after = params.parse::<JobEventsParams>()?.after.map(|start| start.0);
    let first = context.read_job(&jid, |job| Ok(job.stored.start)).await?;
    let start = match resumed.or(after) {
        Some(resumed @ Start::After(_)) => resumed,
        _ => Start::After(first),
    };
    let subscription = context.subscribe(start, None, Filter::job(&jid)).await?;
    let stream = JobStream { context: context.clone(), jid, subscription };

    // Read again, now that the position is fixed: if the job had ended by then, there are no events left to send.
    if stream.job_end().await?.is_some_and(|end| end <= stream.position()) && !stream.subscription.was_reset() {
        // The one answer that stops a browser's `EventSource` from reconnecting.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(respond(
        &context.app,
        futures_util::stream::unfold(Some(stream), async |stream| stream?.next().await).map(frames),
    ))
}

struct JobStream {
    context: Context,
    jid: Jid,
    subscription: Subscription,
}

impl JobStream {
    fn position(&self) -> Seq {
        self.subscription.position().seq
    }

    /// None while the job runs.
    async fn job_end(&self) -> Result<Option<Seq>> {
        self.context.read_job(&self.jid, |job| Ok(job.stored.end())).await
    }

    /// Gives itself back unless that was the last delivery. If the job cannot be read the stream ends too, and a
    /// client that resumes gets the rest.
    async fn next(mut self) -> Option<(Delivery, Option<Self>)> {
        let mut delivery = self.subscription.next().await?;
        let is_last = match &mut delivery {
            Delivery::Events(events) if let Some(seq) = events.last_of(EventType::Finished) => {
                let is_end = self.job_end().await.ok().is_none_or(|end| end == Some(seq));
                if is_end {
                    events.end_at(seq);
                }
                is_end
            }
            // Its end may have been pruned while this client lagged.
            Delivery::Control(Control { kind: ControlType::Reset, .. }) => {
                self.job_end().await.ok().is_none_or(|end| end.is_some_and(|end| end <= self.position()))
            }
            _ => false,
        };
        Some((delivery, (!is_last).then_some(self)))
    }
}

/// Takes its parameter out of `params`.
pub fn last_event_id(headers: &HeaderMap, params: &mut Params) -> Result<Option<Start>> {
    let in_query = params.0.extract_if(.., |(key, _)| key == RESUME_PARAMETER).last().map(|(_, id)| id);
    let in_header = headers.get("last-event-id").map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
    for (name, id) in [("Last-Event-ID", in_header), (RESUME_PARAMETER, in_query)] {
        if let Some(id) = id.filter(|id| !id.is_empty()) {
            return id.parse().map(Some).map_err(|fault| Problem::parameter(name, fault));
        }
    }
    Ok(None)
}

fn frames(delivery: Delivery) -> Bytes {
    match delivery {
        Delivery::Control(control) => control.sse(),
        Delivery::Events(events) => events.sse(),
    }
}

pub fn respond(app: &App, frames: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let counted = count_in(&app.subscribers.sse);
    let frames = frames.map(move |frames| {
        let _counted = &counted;
        Ok::<_, Infallible>(frames)
    });
    // The standard needs no charset, but Python's `requests` would assume Latin-1.
    (unbuffered("text/event-stream; charset=utf-8"), Extension(LongAnswer), Body::from_stream(frames)).into_response()
}

/// No proxy may hold a stream back to compress it, and nginx must not buffer it.
pub fn unbuffered(content_type: &'static str) -> [(&'static str, &'static str); 3] {
    [("content-type", content_type), ("cache-control", "no-cache, no-store, no-transform"), ("x-accel-buffering", "no")]
}
