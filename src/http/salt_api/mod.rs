//! salt-api's own routes, under `/salt/wait/` and `/salt/`, so that an existing script changes only its URL.
//!
//! Requests go through with the caller's own token. A single call that publishes a job gets a jid of ours first, so
//! that the caller is known as its launcher; and if it waits for that job, its [`Prefix`] says for how long.

mod forward;
mod local;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};

use super::auth::{self, Attempt, Peer, Seeing, Viewer};
use super::body::{Received, Sender};
use super::params::{Ids, Params};
use super::problem::Problem;
use super::{App, Shared};
use crate::credential::Credential;
use crate::job::{Jid, JobStatus, SourceKind};
use crate::source::salt::api::{Answer, ApiError, lowstate};
use crate::source::salt::{JobAnswer, jids};
use forward::{pass_through, relay};
use local::LocalRequest;

/// The two places where salt-api's routes are served. They differ only in a call that waits for its job.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prefix {
    /// `/salt/`: a slow call is redirected to its job.
    Redirecting,
    /// `/salt/wait/`: a call ends when its job does.
    Waiting,
}

impl Prefix {
    fn as_str(self) -> &'static str {
        match self {
            Self::Redirecting => "/salt",
            Self::Waiting => "/salt/wait",
        }
    }

    /// A request's prefix, and the path that salt-api has for it.
    fn split(head: &Parts) -> (Self, &str) {
        let path = head.uri.path().trim_start_matches("/salt");
        match path.strip_prefix("/wait").filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => (Self::Waiting, rest),
            None => (Self::Redirecting, path),
        }
    }
}

async fn read<'a>(
    app: &'a App,
    head: &Parts,
    body: Body,
    sender: Sender,
) -> Result<(Received<'a>, Option<lowstate::Body>), Problem> {
    let body = app.bodies.read(&head.headers, body, sender).await?;
    let content_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("");
    let parsed = body.parse(|bytes| lowstate::Body::parse(content_type, bytes)).await;
    Ok((body, parsed))
}

/// Any route that is not named below.
pub async fn call(State(app): Shared, head: Parts, body: Body) -> Result<Response, Problem> {
    let (master, peer) = (app.master(None)?, Peer::of(&head));
    let (prefix, route) = Prefix::split(&head);
    let route = route.trim_matches('/');
    let is_post = head.method == Method::POST;
    let viewer = match auth::salt_token(&head).filter(|_| is_post && route != "run") {
        Some(token) => Some(app.gate.salt_token(token, Some(master), peer).await?),
        None => None,
    };
    let (body, parsed) =
        read(&app, &head, body, if viewer.is_some() { Sender::Known } else { Sender::Stranger }).await?;
    // Its room is given back here, as a call can last for hours.
    let bytes = { body }.bytes;
    let is_prompt = match route {
        "" | "run" if is_post => parsed.as_ref().is_some_and(lowstate::Body::is_async),
        _ => is_post || matches!(route, "" | "login"),
    };
    if route == "run" {
        return with_password(&app, &head, parsed, pass_through(master, &head, bytes, is_prompt)).await.map(relay);
    }
    if let Some((Viewer { name, launcher: Some(launcher), .. }, parsed)) = viewer.zip(parsed)
        && let Some(call) = parsed.local_call(route == "minions")
        && let salts = call.jid.clone().unwrap_or_else(jids::choose)
        && let jid = master.jids.ours(&salts)
        // A call that reuses a jid must not be shown the earlier job's result as its own.
        && master.reserve(jid.clone(), launcher).await?
    {
        tracing::info!(%jid, by = name, from = %peer.0, "launching");
        let body = parsed.asking_for_evidence(&salts);
        let is_async = call.is_async;
        let request = LocalRequest { app: &app, master, head: &head, call, salts, jid: jid.clone() };
        let response = match prefix {
            _ if is_async => pass_through(master, &head, body.into(), true).await.map(relay),
            Prefix::Redirecting => request.redirect_if_slow(body).await,
            Prefix::Waiting => request.wait_for_end(body).await,
        };
        if response.as_ref().map_or_else(|problem| problem.status, Response::status).is_client_error() {
            master.release(jid).await?;
        }
        return response;
    }
    pass_through(master, &head, bytes, is_prompt).await.map(relay)
}

/// A call that carries a password is a way to guess one, so it is throttled. A refusal stays in salt-api's own words.
async fn with_password(
    app: &App,
    head: &Parts,
    parsed: Option<lowstate::Body>,
    send: impl Future<Output = Result<Answer, Problem>>,
) -> Result<Answer, Problem> {
    let (attempt, mut sent) =
        (Attempt { peer: Peer::of(head), user: parsed.as_ref().and_then(lowstate::Body::username) }, None);
    let ask = async {
        let is_refused = sent.insert(send.await).as_ref().is_ok_and(|answer| answer.status == StatusCode::UNAUTHORIZED);
        if is_refused { Err(ApiError::BadToken) } else { Ok(()) }
    };
    let throttled = app.gate.log_in(attempt, ask).await.err();
    sent.or(throttled.map(Err)).unwrap_or_else(|| Err(ApiError::BadToken.into()))
}

pub async fn login(State(app): Shared, head: Parts, body: Body) -> Result<Response, Problem> {
    let master = app.master(None)?;
    let (body, parsed) = read(&app, &head, body, Sender::Stranger).await?;
    let answer = with_password(&app, &head, parsed, pass_through(master, &head, body.bytes, true)).await?;
    if let Some(session) = answer.session() {
        tracing::info!(account = session.account().to_string(), from = %Peer::of(&head).0, "signed in");
        app.gate.note_login(master, &session).await?;
    }
    Ok(relay(answer))
}

pub async fn logout(State(app): Shared, head: Parts, body: Body) -> Result<Response, Problem> {
    let body = app.bodies.read(&head.headers, body, Sender::Stranger).await?;
    if let Some(token) = auth::salt_token(&head) {
        app.gate.sign_out(&Credential::Salt(token.into())).await?;
    }
    pass_through(app.master(None)?, &head, body.bytes, true).await.map(relay)
}

/// salt-api lists every job to any token.
pub async fn jobs(State(app): Shared, viewer: Seeing, mut head: Parts) -> Result<Response, Problem> {
    let master = app.master(None)?.clone();
    let Some(launcher) = viewer.only_own() else {
        return pass_through(&master, &head, Bytes::new(), false).await.map(relay);
    };
    let accept = head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
    // salt-api also takes the jid of one job from the query.
    head.uri = axum::http::Uri::from_static("/salt/jobs");
    let answer = pass_through(&master, &head, Bytes::new(), false).await?;
    if !answer.status.is_success() {
        return Ok(relay(answer));
    }
    let own = app.reader.read(move |store| {
        let mut own = Map::new();
        let all = serde_json::from_slice::<Value>(&answer.body).unwrap_or_default();
        for (salts, job) in all["return"][0].as_object().into_iter().flatten() {
            if store.launch(&master.jids.ours(salts))?.is_some_and(|launch| launch.launcher == launcher) {
                own.insert(salts.clone(), job.clone());
            }
        }
        Ok(own)
    });
    Ok((as_asked(accept.as_ref()), Json(json!({ "return": [own.await?] }))).into_response())
}

/// JSON is also YAML.
fn as_asked(accept: Option<&HeaderValue>) -> Option<[(header::HeaderName, &'static str); 1]> {
    accept
        .is_some_and(|accept| accept == "application/x-yaml")
        .then_some([(header::CONTENT_TYPE, "application/x-yaml")])
}

/// From our store if the job is there: 202 while it runs, and 200 once it has finished.
pub async fn job(
    State(app): Shared,
    Ids(salts): Ids<Jid>,
    mut params: Params,
    mut head: Parts,
) -> Result<Response, Problem> {
    let full_return = params.take_flag("full_return")?;
    let master = app.master(None)?;
    head.method = Method::GET;
    let Some(job) = read_job(&app, master.jids.ours(salts.as_str()), salts.to_string(), full_return).await? else {
        let answer = pass_through(master, &head, Bytes::new(), false).await?;
        return if answer.knows_no_job() { Err(Problem::no_such_job(&salts)) } else { Ok(relay(answer)) };
    };
    let status = if job.status == JobStatus::Running { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, as_asked(head.headers.get(header::ACCEPT)), Json(job)).into_response())
}

async fn read_job(app: &App, jid: Jid, salts: String, full_return: bool) -> Result<Option<JobAnswer>, Problem> {
    let read = app.reader.read(move |store| {
        let stored = store.job(&jid)?.filter(|stored| stored.job.source.kind == SourceKind::Salt);
        stored.map(|stored| JobAnswer::read(store, &stored, &salts, full_return)).transpose()
    });
    Ok(read.await?)
}
