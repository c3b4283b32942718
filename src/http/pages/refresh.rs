//! Shares one render among everyone who is asking for a page, or for a job's groups, so that its cost does not grow with their number.
//!
//! This is no cache: a watcher only ever gets a render that began after it asked, so it is never shown an older state.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::access::Credential;
use crate::http::Context;

/// Sent by a page that is keeping itself fresh.
const HEADER: &str = "x-jobtide-refresh";

const LEAST_INTERVAL: Duration = Duration::from_millis(250);

struct Render {
    began: Instant,
    answer: Option<(StatusCode, HeaderMap, Bytes)>,
}

type Slot = Arc<tokio::sync::Mutex<Option<Render>>>;

/// The latest render of each URL that someone is waiting for, or asked for a moment ago.
#[derive(Default)]
pub struct Renders(Mutex<HashMap<String, Slot>>);

impl Renders {
    fn slot(&self, url: String) -> Slot {
        let mut slots = self.0.lock();
        let is_recent = |slot: &Slot| {
            slot.try_lock().is_ok_and(|last| last.as_ref().is_some_and(|last| last.began.elapsed() < LEAST_INTERVAL))
        };
        if !slots.contains_key(&url) {
            slots.retain(|_, slot| Arc::strong_count(slot) > 1 || is_recent(slot));
        }
        slots.entry(url).or_default().clone()
    }
}

pub fn is_refresh(headers: &HeaderMap) -> bool {
    headers.contains_key(HEADER)
}

pub async fn share(Context { app, principal }: Context, request: Request, next: Next) -> Response {
    // A page's JSON is cheap, and may be a long wait.
    let is_costly = super::wants_html(request.headers()) || request.uri().path().starts_with("/api/");
    if request.method() != Method::GET || !is_costly {
        return next.run(request).await;
    }
    let asked_at = Instant::now();
    // Only those whose pages are the same in every way share one.
    let is_signed_in = matches!(principal.credential, Some(Credential::Cookie(_)));
    let who = (is_signed_in, &principal.name, &principal.scopes, &principal.launcher, principal.grants().digest());
    let slot = app.renders.slot(format!("{:?} {} {who:?}", request.headers().get(header::HOST), request.uri()));
    let mut last = slot.lock().await;
    if let Some(Render { began, answer }) = &*last {
        match answer {
            Some(answer) if *began >= asked_at => return answer.clone().into_response(),
            _ if is_refresh(request.headers()) => sleep_until(*began + LEAST_INTERVAL).await,
            _ => {}
        }
    }
    // Noted first, so that a watcher who leaves in mid-render still counts against the rate.
    let render = last.insert(Render { began: Instant::now(), answer: None });
    let (head, body) = next.run(request).await.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    // A problem is made into a page only later, for each who asked.
    render.answer = head.status.is_success().then(|| (head.status, head.headers.clone(), body.clone()));
    Response::from_parts(head, Body::from(body))
}
