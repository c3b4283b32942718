//! salt-api's own routes, under `/salt/wait/` and `/salt/`, so that an existing script changes only its URL.
//!
//! Requests are forwarded with the caller's own token. A single call that publishes a job first gets a jid of ours, so
//! that the caller is recorded as its launcher. If the call waits for the job, its [`Prefix`] says for how long.

mod answer;
mod events;
mod forward;
mod headers;
mod local;
pub mod routes;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, json};

use super::body::{Received, Sender};
use super::params::{FlagParam, Ids, Params};
use super::{App, AppState, Context, Problem, Result, auth};
use crate::access::{Attempt, Credential};
use crate::job::{Jid, JobStatus};
use crate::source::salt::Master;
use crate::source::salt::api::lowstate::Lowstates;
use crate::source::salt::api::{ApiAnswer, ApiError};
use crate::source::{Caller, LaunchError, Launcher};
use crate::store::AuditAction;
use crate::system::net::RemoteError;
use answer::JobAnswer;
pub use events::Streams;
use forward::{pass_through, relay};
use local::LocalRequest;

/// How long a login may take while its master is known to be down.
const QUICK_LOGIN: Duration = Duration::from_secs(2);

/// The two places where salt-api's routes are served. They differ only in a call that waits for its job.
#[derive(Clone, Copy, strum::Display)]
enum Prefix {
    /// A slow call is redirected to its job.
    #[strum(to_string = "/salt")]
    Redirecting,
    /// A call ends when its job does.
    #[strum(to_string = "/salt/wait")]
    Waiting,
}

impl Prefix {
    /// A request's prefix, and the path that salt-api has for it.
    fn split(head: &Parts) -> (Self, &str) {
        let path = head.uri.path().trim_start_matches("/salt");
        match path.strip_prefix("/wait").filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => (Self::Waiting, rest),
            None => (Self::Redirecting, path),
        }
    }
}

async fn read<'a>(app: &'a App, head: &Parts, body: Body, sender: Sender) -> Result<(Received<'a>, Option<Lowstates>)> {
    let body = app.bodies.read(&head.headers, body, sender).await?;
    let content_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("");
    let parsed = body.parse(|bytes| Lowstates::parse(content_type, bytes)).await;
    Ok((body, parsed))
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        RemoteError::from(error).into()
    }
}

/// The first master that has a salt-api.
fn master(app: &App) -> Result<Arc<Master>, LaunchError> {
    let launcher: Arc<dyn Any + Send + Sync> = app.launchers.named(None)?;
    launcher.downcast().map_err(|_| LaunchError::NoApi)
}

/// Any route that has no handler of its own.
pub async fn call(State(app): AppState, head: Parts, body: Body) -> Result {
    let master = master(&app)?;
    let route = Prefix::split(&head).1.trim_matches('/');
    let is_post = head.method == Method::POST;
    let principal = match auth::provider_token(&head).filter(|_| is_post && route != "run") {
        Some(token) => Some(app.authenticator.provider_token(token, None, auth::peer(&head)).await?),
        None => None,
    };
    let sender = if principal.is_some() { Sender::Known } else { Sender::Anonymous };
    let (body, parsed) = read(&app, &head, body, sender).await?;
    // This frees the body's share of the memory budget, as a call can last for hours.
    let bytes = { body }.bytes;
    let is_quick = match route {
        "" | "run" if is_post => parsed.as_ref().is_some_and(Lowstates::is_async),
        _ => is_post || matches!(route, "" | "login" | "stats"),
    };
    let send_unchanged = pass_through(&master, &head, bytes, is_quick);
    let calls = if is_post { describe(&master, parsed.as_ref()) } else { String::new() };
    let audit =
        async |by: &str| app.journal.audit(auth::peer(&head).audit_entry(AuditAction::Launch, by, None, &calls)).await;
    if route == "run" {
        let user = parsed.as_ref().and_then(Lowstates::username).unwrap_or("a Salt token").to_owned();
        let answer = with_password(&app, &head, parsed, send_unchanged).await?;
        // Only now is it known that the name is the caller's.
        if answer.status.is_success() {
            audit(&user).await;
        }
        return Ok(relay(answer));
    }
    let Some(principal) = principal else { return send_unchanged.await.map(relay) };
    let caller = Caller::new(&principal, auth::peer(&head))?;
    if let Some(parsed) = parsed
        && let Some(call) = parsed.local_call(route == "minions")
        && let Some(request) =
            LocalRequest::reserve(Context { app: app.clone(), principal }, &master, &head, call, &parsed).await?
    {
        app.journal.audit(caller.audit_entry(AuditAction::Launch, Some(&request.jid), &calls)).await;
        return request.answer(parsed).await;
    }
    if !calls.is_empty() {
        audit(&caller.name).await;
    }
    send_unchanged.await.map(relay)
}

/// For the audit trail. Empty for a request without calls.
fn describe(master: &Master, parsed: Option<&Lowstates>) -> String {
    const MAX_DESCRIBED: usize = 10;
    let Some(calls) = parsed.map(Lowstates::lowstates) else { return "a request that only salt-api could read".into() };
    calls.iter().take(MAX_DESCRIBED).map(|call| master.describe_call(call)).collect::<Vec<_>>().join("; ")
}

/// A call with a password could be used to guess one, so it is throttled. salt-api's refusal is passed on unchanged.
async fn with_password(
    app: &App,
    head: &Parts,
    parsed: Option<Lowstates>,
    send: impl Future<Output = Result<ApiAnswer>>,
) -> Result<ApiAnswer> {
    let attempt = Attempt { peer: auth::peer(head), user: parsed.as_ref().and_then(Lowstates::username) };
    let is_refused: fn(&Result<ApiAnswer>) -> bool = match Prefix::split(head).1 {
        // Here salt-api answers a wrong password with 500, as it does any other failure.
        "/keys" => |sent| sent.as_ref().is_ok_and(|sent| matches!(sent.status.as_u16(), 401 | 500)),
        _ => |sent| sent.as_ref().is_ok_and(|sent| sent.status == StatusCode::UNAUTHORIZED),
    };
    app.authenticator.throttled(attempt, send, is_refused).await?
}

pub async fn login(State(app): AppState, head: Parts, body: Body) -> Result {
    let master = master(&app)?;
    let (body, parsed) = read(&app, &head, body, Sender::Anonymous).await?;
    let send = unless_down(&master, pass_through(&master, &head, body.bytes, true));
    let answer = with_password(&app, &head, parsed, send).await?;
    if let Some(session) = answer.session() {
        app.authenticator.note_login(&*master.provider()?, session, auth::peer(&head)).await?;
    }
    Ok(relay(answer))
}

/// salt-api leaves a login unanswered while its master is down. It is still tried, because only our own connection to
/// the master may be broken, but it is not waited for long.
async fn unless_down(master: &Master, login: impl Future<Output = Result<ApiAnswer>>) -> Result<ApiAnswer> {
    let down = async {
        tokio::time::sleep(QUICK_LOGIN).await;
        master.refuse_if_down().await
    };
    tokio::select! {
        answer = login => answer,
        Err(down @ LaunchError::SourceDown { .. }) = down => Err(down.into()),
    }
}

/// Makes and accepts a minion's keys. salt-api takes a password here, and no session.
pub async fn new_keys(State(app): AppState, head: Parts, body: Body) -> Result {
    let master = master(&app)?;
    let (body, parsed) = read(&app, &head, body, Sender::Anonymous).await?;
    with_password(&app, &head, parsed, pass_through(&master, &head, body.bytes, false)).await.map(relay)
}

/// The body is data for an event, even if it looks like a call. Whether it needs a token is a setting of salt-api's.
pub async fn hook(State(app): AppState, head: Parts, body: Body) -> Result {
    let master = master(&app)?;
    let body = app.bodies.read(&head.headers, body, Sender::Webhook).await?;
    pass_through(&master, &head, body.bytes.clone(), true).await.map(relay)
}

pub async fn logout(State(app): AppState, head: Parts, body: Body) -> Result {
    let body = app.bodies.read(&head.headers, body, Sender::Anonymous).await?;
    if let Some(token) = auth::provider_token(&head) {
        app.authenticator.sign_out(&Credential::Provider(token.into())).await?;
    }
    pass_through(&*master(&app)?, &head, body.bytes, true).await.map(relay)
}

/// salt-api lists every job to any token, so this leaves out those that the caller may not read.
pub async fn jobs(context: Context, mut head: Parts) -> Result {
    let master = master(&context.app)?;
    if context.principal.grants().is_everything() {
        return pass_through(&master, &head, Bytes::new(), false).await.map(relay);
    }
    let accept = head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
    // salt-api also takes the jid of one job from the query.
    head.uri = axum::http::Uri::from_static("/salt/jobs");
    let answer = pass_through(&master, &head, Bytes::new(), false).await?;
    if !answer.status.is_success() {
        return Ok(relay(answer));
    }
    let own = context.read(move |view| {
        let (mut own, answer) = (Map::new(), answer.json());
        let Some(all) = answer["return"][0].as_object() else {
            let detail = "Salt gave no list of jobs, as happens when that is above the master's max_event_size; use /api/v1/jobs";
            return Err(Problem::new(StatusCode::BAD_GATEWAY, detail));
        };
        for (salt_jid, job) in all.iter().filter(|(_, job)| job.is_object()) {
            let jid = master.jids.ours(salt_jid);
            if !view.may_see(&jid)? {
                continue;
            }
            let mut job = job.clone();
            // Salt's own entry may name other minions.
            if let Some(visible) = view.job(&jid)?.filter(|visible| visible.is_part()) {
                job["Target"] = answer::target(&visible.call()?);
            }
            own.insert(salt_jid.clone(), job);
        }
        Ok(own)
    });
    Ok((yaml_if_accepted(accept.as_ref()), Json(json!({ "return": [own.await?] }))).into_response())
}

/// JSON is also YAML, so only the content type has to change.
fn yaml_if_accepted(accept: Option<&HeaderValue>) -> Option<[(header::HeaderName, &'static str); 1]> {
    const YAML: &str = "application/x-yaml";
    (accept? == YAML).then_some([(header::CONTENT_TYPE, YAML)])
}

#[derive(Deserialize, JsonSchema)]
pub struct SaltJobParams {
    /// Give each return with its `retcode`
    full_return: Option<FlagParam>,
}

/// From our store if the job is there: 202 while it runs, and 200 once it has finished.
pub async fn job(context: Context, Ids(salt_jid): Ids<Jid>, params: Params, mut head: Parts) -> Result {
    let master = master(&context.app)?;
    let jid = master.jids.ours(salt_jid.as_str());
    auth::require_job(&context, jid.clone()).await?;
    let full_return = params.parse::<SaltJobParams>()?.full_return.is_some_and(|flag| flag.0);
    head.method = Method::GET;
    let Some(job) = JobAnswer::find(&context, jid, salt_jid.to_string(), full_return).await? else {
        // A job of another source may have that jid, and Salt's cache is not cut to anyone's minions.
        if context.principal.limits.minions.is_some() {
            return Err(Problem::no_such_job(&salt_jid));
        }
        let answer = pass_through(&master, &head, Bytes::new(), false).await?;
        return if answer.knows_no_job() { Err(Problem::no_such_job(&salt_jid)) } else { Ok(relay(answer)) };
    };
    let status = if job.status == JobStatus::Running { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, yaml_if_accepted(head.headers.get(header::ACCEPT)), Json(job)).into_response())
}
