//! Server-sent events. The body is the feed's shared bytes: axum's `Sse` would encode each event for each client.

use std::convert::Infallible;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio_stream::{Stream, StreamExt};

use super::auth::{Seeing, Staying};
use super::params::{Ids, Params};
use super::problem::Problem;
use super::{App, Shared, subscribe};
use crate::counted::Counted;
use crate::feed::{Control, ControlType, Delivery, Filter, Start, Subscription};
use crate::job::{EventType, Jid};
use crate::store::{Reader, StoredJob};

pub async fn events(
    State(app): Shared,
    viewer: Seeing,
    Extension(tenure): Staying,
    headers: HeaderMap,
    params: Params,
) -> Result<Response, Problem> {
    let (start, filter) = subscribe::read(params, viewer.only_own())?;
    let start = last_event_id(&headers)?.unwrap_or(start);
    Ok(respond(&app, app.feed.subscribe(start, filter, tenure).await?.into_stream()))
}

/// One job, from its first event to its latest `finished`.
pub async fn job_events(
    State(app): Shared,
    Ids(jid): Ids<Jid>,
    viewer: Seeing,
    Extension(tenure): Staying,
    headers: HeaderMap,
    mut params: Params,
) -> Result<Response, Problem> {
    let after = params.take("after")?;
    params.finish()?;
    let stored = app.reader.job(&jid).await?.ok_or_else(|| Problem::no_such_job(&jid))?;
    let start = match last_event_id(&headers)?.or(after) {
        Some(resumed @ Start::After(_)) => resumed,
        _ => Start::After(stored.start),
    };
    let subscription =
        app.feed.subscribe(start, Filter { launcher: viewer.only_own(), ..Filter::job(&jid) }, tenure).await?;

    // Read again, now that the position is fixed: a job that is at its end here has nothing left to tell.
    let end = app.reader.job(&jid).await?.and_then(|stored| stored.end());
    if end.is_some_and(|end| end <= subscription.position().seq) && !subscription.was_reset() {
        // The one answer that stops a browser's `EventSource` from reconnecting.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(respond(&app, until_finished(subscription, app.reader.clone(), jid)))
}

fn until_finished(subscription: Subscription, reader: Reader, jid: Jid) -> impl Stream<Item = Delivery> {
    futures_util::stream::unfold(Some((subscription, reader, jid)), async |state| {
        let (mut subscription, reader, jid) = state?;
        let mut delivery = subscription.next().await?;
        if let Delivery::Events(selection) = &mut delivery
            && let Some(seq) = selection.last_of(EventType::Finished)
        {
            // If the store cannot say, the stream ends too, and a client that resumes is told the rest.
            if reader.job(&jid).await.ok().flatten().is_none_or(|stored| stored.end() == Some(seq)) {
                selection.end_at(seq);
                return Some((delivery, None));
            }
        }
        if matches!(delivery, Delivery::Control(Control { kind: ControlType::Reset, .. })) {
            // Its end may have been pruned while this client lagged.
            let is_over = |stored: StoredJob| stored.end().is_some_and(|end| end <= subscription.position().seq);
            if reader.job(&jid).await.ok().flatten().is_none_or(is_over) {
                return Some((delivery, None));
            }
        }
        Some((delivery, Some((subscription, reader, jid))))
    })
}

fn last_event_id(headers: &HeaderMap) -> Result<Option<Start>, Problem> {
    let id = headers.get("last-event-id").map(|id| String::from_utf8_lossy(id.as_bytes())).filter(|id| !id.is_empty());
    id.map(|id| id.parse()).transpose().map_err(|fault| Problem::parameter("Last-Event-ID", fault))
}

fn respond(app: &App, deliveries: impl Stream<Item = Delivery> + Send + 'static) -> Response {
    let counted = Counted::among(&app.subscribers.sse);
    let frames = deliveries.map(move |delivery| {
        let _counted = &counted;
        Ok::<_, Infallible>(match delivery {
            Delivery::Control(control) => control.sse(),
            Delivery::Events(selection) => selection.sse(),
        })
    });
    let headers = [
        (header::CONTENT_TYPE.as_str(), "text/event-stream"),
        // No proxy may hold the stream back to compress it, and nginx must not buffer it.
        (header::CACHE_CONTROL.as_str(), "no-cache, no-store, no-transform"),
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(frames)).into_response()
}
