//! salt-api's own routes, under `/salt/`, so that an existing script changes only its URL.
//!
//! Requests go through with the caller's own token. The one that is more than passed on is a single `client=local`
//! call: it gets a jid of ours, and races the caller's timeout.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use tokio::time::{Instant, sleep, sleep_until};

use super::params::{Ids, Params};
use super::problem::Problem;
use super::{App, Shared, body};
use crate::job::{Jid, JobStatus, SourceKind};
use crate::source::salt::api::lowstate::{Body, LocalCall};
use crate::source::salt::api::{Answer, ApiError, PROMPT, TOKEN_HEADER};
use crate::source::salt::{JobAnswer, Master, SaltError, jids};
use crate::store::MinionQuery;

/// For a call that waits for its job. A master that hangs is noticed sooner; see [`Master::hangs`].
const LONGEST_CALL: Duration = Duration::from_secs(86_400);

/// How long the journal has to catch up with an answer that salt-api has already given.
const CATCH_UP: Duration = Duration::from_secs(2);

const SESSION_COOKIE: &str = "session_id=";
const PASSED_ON: [HeaderName; 3] = [header::ACCEPT, header::CONTENT_TYPE, HeaderName::from_static(TOKEN_HEADER)];
const PASSED_BACK: [&str; 5] = ["content-type", TOKEN_HEADER, "set-cookie", "www-authenticate", "x-salt-version"];

pub fn routes() -> Router<Arc<App>> {
    let (get_or_post, only_post) = (get(call).post(call), post(call));
    let routes = [
        ("", &get_or_post),
        ("/login", &get_or_post),
        ("/logout", &only_post),
        ("/run", &only_post),
        ("/minions", &get_or_post),
        ("/jobs", &get(call)),
    ];
    let paths = routes
        .into_iter()
        .flat_map(|(path, methods)| ["", "/"].map(|slash| (format!("/salt{path}{slash}"), methods.clone())));
    paths
        .fold(Router::new(), |router, (path, methods)| router.route(&path, methods))
        .route("/salt/minions/{minion}", get(call))
        // `curl -L -X POST` stays with POST after a 303, and an error there would invite a second run.
        .route("/salt/jobs/{jid}", get(job).post(job))
}

/// Any route but one job's.
async fn call(State(app): Shared, request: Request) -> Result<Response, Problem> {
    let master = app.master(None)?;
    let (head, body) = request.into_parts();
    let bytes = body::read(Request::from_parts(head.clone(), body)).await?;
    let content_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("");
    let parsed = body::parse(&bytes, |bytes| Body::parse(content_type, bytes)).await;

    let route = head.uri.path().trim_start_matches("/salt").trim_matches('/');
    let is_prompt = match (&head.method, route) {
        (&Method::POST, "" | "run") => parsed.as_ref().is_some_and(Body::is_async),
        (&Method::POST, _) | (_, "" | "login") => true,
        _ => false,
    };
    let has_token = head.headers.contains_key(TOKEN_HEADER) || session_cookie(&head.headers).is_some();
    if head.method == Method::POST
        && route.is_empty()
        && has_token
        && let Some(parsed) = parsed
        && let Some(call) = parsed.local_call()
        && !is_known(&app, master, call.jid.as_deref()).await?
    {
        return race(&app, master, &head, parsed, call).await;
    }
    pass_through(master, &head, bytes, is_prompt).await.map(relay)
}

/// A call that reuses a jid must not be shown the earlier job's result as its own.
async fn is_known(app: &App, master: &Master, salts: Option<&str>) -> Result<bool, Problem> {
    let Some(salts) = salts else { return Ok(false) };
    Ok(app.reader.job(&master.jids.ours(salts)).await?.is_some())
}

async fn pass_through(master: &Master, head: &Parts, bytes: Bytes, is_prompt: bool) -> Result<Answer, Problem> {
    let answer = tokio::select! {
        answer = forward(master, head, bytes, if is_prompt { PROMPT } else { LONGEST_CALL })? => answer,
        error = master.hangs() => Err(error),
    };
    answer.map_err(|error| {
        match error.is_unclear() && head.method == Method::POST && !head.uri.path().contains("/log") {
            true => Problem::from(error)
                .adding("Salt may still carry the call out: look at the job list before you send it again"),
            false => error.into(),
        }
    })
}

async fn race(app: &App, master: &Master, head: &Parts, body: Body, call: LocalCall) -> Result<Response, Problem> {
    let began = Instant::now();
    let until = began + call.timeout.unwrap_or(app.redirect_after).min(LONGEST_CALL);
    let salts = call.jid.unwrap_or_else(jids::choose);
    let jid = master.jids.ours(&salts);
    let location = format!(
        "/salt/jobs/{}{}",
        Jid::lossy(&salts).in_url(),
        if call.full_return { "?full_return=true" } else { "" }
    );
    let location = HeaderValue::try_from(location).map_err(|_| Problem::parameter("jid", "cannot be part of a URL"))?;

    let mut answer = pin!(forward(master, head, body.asking_for_evidence(&salts).into(), LONGEST_CALL)?);
    // There must be a job to point to, and a master that has published nothing by now is not merely slow.
    let published = async {
        let job = app.feed.await_job(&jid, began + PROMPT, |_| true).await?;
        let is_heard = app
            .reader
            .read(|store| store.sources())
            .await?
            .iter()
            .any(|(source, state)| *source == master.listener.source && state.blind().is_none());
        if job.is_some() || !is_heard {
            sleep_until(until).await;
        }
        Ok::<_, Problem>(())
    };
    let answer = tokio::select! {
        answer = &mut answer => answer,
        waited = published => waited.map(|()| Err(ApiError::Silent(began.elapsed())))?,
    };

    match answer {
        Err(error) if !error.is_unclear() => return Err(error.into()),
        Ok(answer) if answer.status.is_client_error() => return Ok(relay(answer)),
        Ok(answer) if answer.status.is_success() => {
            if answer.is_empty() && app.reader.job(&jid).await?.is_none() {
                return Err(SaltError::NoMatch.into());
            }
            if !gave_up_too_soon(app, &jid).await? {
                return Ok(([(header::LOCATION, location)], relay(answer)).into_response());
            }
            app.feed.await_end(&jid, until).await?;
        }
        // salt-api also fails on a return that JSON cannot hold, though the job went well.
        failed => {
            if app.feed.await_job(&jid, Instant::now() + CATCH_UP, |_| true).await?.is_none() {
                let cause = failed.map_or_else(Ok, |answer| master.api().map(|api| api.refusal(&answer)))?;
                return Err(if cause.is_unclear() { SaltError::Unclear { jid, cause }.into() } else { cause.into() });
            }
        }
    }
    let body = read_job(app, jid.clone(), salts, call.full_return).await?.ok_or_else(|| Problem::no_such_job(&jid))?;
    Ok((StatusCode::SEE_OTHER, [(header::LOCATION, location)], Json(body)).into_response())
}

/// Salt says "did not return" of a minion that is only waiting its turn, and the caller would then run the job again.
async fn gave_up_too_soon(app: &App, jid: &Jid) -> Result<bool, Problem> {
    let give_up_at = Instant::now() + CATCH_UP;
    loop {
        let jid = jid.clone();
        let is_at_work = app.reader.read(move |store| {
            let Some(stored) = store.job(&jid)?.filter(|stored| stored.job.counts.awaited() > 0) else {
                return Ok(false);
            };
            let query = MinionQuery { status: "pending,running".parse().ok(), ..MinionQuery::default() };
            Ok(store.minions(stored.key, &query)?.iter().any(|(_, minion)| minion.is_at_work()))
        });
        match is_at_work.await? {
            true if Instant::now() < give_up_at => sleep(CATCH_UP / 100).await,
            is_at_work => return Ok(is_at_work),
        }
    }
}

/// From our store if the job is there: 202 while it runs, and 200 once it has finished.
async fn job(
    State(app): Shared,
    Ids(salts): Ids<Jid>,
    mut params: Params,
    request: Request,
) -> Result<Response, Problem> {
    let full_return = params.take_flag("full_return")?;
    let master = app.master(None)?;
    let (mut head, _) = request.into_parts();
    head.method = Method::GET;
    let Some(job) = read_job(&app, master.jids.ours(salts.as_str()), salts.to_string(), full_return).await? else {
        let answer = pass_through(master, &head, Bytes::new(), false).await?;
        return if answer.knows_no_job() { Err(Problem::no_such_job(&salts)) } else { Ok(relay(answer)) };
    };
    let status = if job.status == JobStatus::Running { StatusCode::ACCEPTED } else { StatusCode::OK };
    // JSON is also YAML.
    let wants_yaml = head.headers.get(header::ACCEPT).is_some_and(|accept| accept == "application/x-yaml");
    Ok((status, wants_yaml.then_some([(header::CONTENT_TYPE, "application/x-yaml")]), Json(job)).into_response())
}

async fn read_job(app: &App, jid: Jid, salts: String, full_return: bool) -> Result<Option<JobAnswer>, Problem> {
    let read = app.reader.read(move |store| {
        let stored = store.job(&jid)?.filter(|stored| stored.job.source.kind == SourceKind::Salt);
        stored.map(|stored| JobAnswer::read(store, &stored, &salts, full_return)).transpose()
    });
    Ok(read.await?)
}

fn session_cookie(headers: &HeaderMap) -> Option<&str> {
    let cookies = headers.get_all(header::COOKIE).into_iter().filter_map(|cookies| cookies.to_str().ok());
    cookies.flat_map(|cookies| cookies.split(';')).map(str::trim).find(|cookie| cookie.starts_with(SESSION_COOKIE))
}

/// Sends on only what salt-api reads, and so none of jobtide's own credentials.
fn forward(
    master: &Master,
    head: &Parts,
    bytes: Bytes,
    limit: Duration,
) -> Result<impl Future<Output = Result<Answer, ApiError>>, Problem> {
    let api = master.api()?;
    let path = head.uri.path().trim_start_matches("/salt");
    // A URL parser would resolve these, and reach routes that are not ours to offer.
    if path
        .split('/')
        .any(|segment| matches!(&*percent_encoding::percent_decode_str(segment).decode_utf8_lossy(), "." | ".."))
        || path.contains('\\')
    {
        return Err(Problem::new(
            StatusCode::BAD_REQUEST,
            "an id in the path must not be `.` or `..`, or hold a backslash",
        ));
    }
    let query = head
        .uri
        .query()
        .filter(|query| !query.contains("full_return"))
        .map_or_else(String::new, |query| format!("?{query}"));
    let mut request = api.request(head.method.clone(), &format!("/{}{query}", path.trim_start_matches('/')));
    for name in PASSED_ON {
        request = head.headers.get_all(&name).into_iter().fold(request, |request, value| request.header(&name, value));
    }
    if let Some(cookie) = session_cookie(&head.headers) {
        request = request.header(header::COOKIE, cookie);
    }
    if head.method == Method::POST {
        // CherryPy refuses a POST without a length, even an empty one.
        request = request.header(header::CONTENT_LENGTH, bytes.len()).body(bytes);
    }
    Ok(api.exchange(request, limit))
}

fn relay(answer: Answer) -> Response {
    let passed = answer.headers.iter().filter(|(name, _)| PASSED_BACK.contains(&name.as_str()));
    let headers: HeaderMap = passed.map(|(name, value)| (name.clone(), value.clone())).collect();
    (answer.status, headers, answer.body).into_response()
}
