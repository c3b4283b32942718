//! Routes for browsers. They read what the API reads, and hand it to [`crate::ui`].

pub mod actions;
pub mod fleet;
pub mod refresh;
pub mod sign_in;

use askama::Template;
use axum::extract::Path;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;

use super::api::jobs::{self, ListParams};
use super::context::find_job;
use super::params::{FlagParam, Ids, MinionStatuses, Params, Query, TextParam, WholeNumber};
use super::problem::{Problem, no_such_route};
use super::{App, Context, Result};
use crate::access::{Credential, Principal};
use crate::job::{Jid, MinionId};
use crate::query::{OtherReturns, View};
use crate::store::MinionFilter;
use crate::system::clock;
use crate::ui::{
    self, Advice, ErrorPage, Frame, JobPage, JobPageFilter, ListForm, ListPage, Log, MinionPage, Pager, PreviousSteps,
    SourcesPage, Viewer,
};

const GAPS_PER_SOURCE: usize = 10;

pub fn wants_html(headers: &HeaderMap) -> bool {
    let accept = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
    accept.is_some_and(|accept| accept.contains("text/html"))
}

/// What every page shows around its content. `render` adds the sources, as they are read from the store.
fn frame(app: &App, principal: Option<&Principal>) -> Frame {
    let signed_in = principal.filter(|principal| matches!(principal.credential, Some(Credential::Cookie(_))));
    Frame {
        is_demo: app.is_demo,
        root: app.site.root().into(),
        signed_in_as: signed_in.map(|principal| principal.name.clone()),
        sees_only_own: principal.is_some_and(|principal| !principal.is_reader()),
        viewer: principal.map(|principal| Viewer {
            name: principal.credential.as_ref().map(|_| principal.name.clone()),
            is_limited: principal.grants().limited().is_some(),
            sees: principal.describe_grants(),
            warnings: principal.acl.iter().flat_map(|acl| acl.warnings.clone()).collect(),
        }),
        sources: Vec::new(),
        now: clock::now(),
    }
}

/// Builds a page from one snapshot, and renders it, off the async threads.
async fn render<T: Template>(
    context: &Context,
    build: impl FnOnce(&View, Frame) -> Result<T> + Clone + Send + 'static,
) -> Result {
    let frame = frame(&context.app, Some(&context.principal));
    let html = context.read(move |view| {
        let frame = Frame { sources: view.sources()?, now: clock::now(), ..frame };
        Ok(build(view, frame)?.render()?)
    });
    Ok(vary_by_accept(Html(html.await?).into_response()))
}

fn vary_by_accept(mut response: Response) -> Response {
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("accept"));
    response
}

/// What a page must know to say how to send this server its first job.
async fn advice(app: &App, head: &Parts) -> Result<Advice> {
    let host = head.uri.authority().map(Authority::as_str).or_else(|| head.headers.get(header::HOST)?.to_str().ok());
    let url = match &app.site.public_url {
        Some(url) => url.as_str().trim_end_matches('/').into(),
        None => {
            format!("{}://{}", if app.listener.tls.is_some() { "https" } else { "http" }, host.unwrap_or("localhost"))
        }
    };
    Ok(Advice { url, needs_token: app.authenticator.why_required().await?.is_some() })
}

pub async fn list(context: Context, head: Parts, params: Params) -> Result {
    let params = params.for_page::<ListParams>();
    let mut form = ListForm { values: params.0.clone(), mistake: None };
    let list = match jobs::read_list(&context, "/", params.clone()).await {
        Ok(list) => Some(list),
        Err(Problem { field: Some(field), detail, .. }) if wants_html(&head.headers) => {
            form.mistake = Some((field, detail));
            None
        }
        Err(problem) => return Err(problem),
    };
    let status = if list.is_some() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    let pager = Pager {
        newest: params.get("before").map(|_| format!("?{}", params.with("before", None))),
        older: list.as_ref().and_then(|list| list.next.clone()),
    };
    let advice = advice(&context.app, &head).await?;
    let build = move |view: &View, frame| {
        let known_parents = view.recorded_parents(list.as_ref().map_or(&[], |list| &list.jobs))?;
        Ok(ListPage { frame, known_parents, list, form, pager, advice })
    };
    Ok((status, render(&context, build).await?).into_response())
}

#[derive(Deserialize, JsonSchema)]
struct JobPageParams {
    status: Option<MinionStatuses>,
    group: Option<TextParam>,
    variants: Option<FlagParam>,
    q: Option<TextParam>,
    page: Option<WholeNumber>,
}

pub async fn job(context: Context, Ids(jid): Ids<Jid>, head: Parts, params: Params) -> Result {
    if !wants_html(&head.headers) {
        return Ok(vary_by_accept(jobs::job(context, Ids(jid), head.uri, params).await?.into_response()));
    }
    let asked: JobPageParams = params.for_page::<JobPageParams>().parse()?;
    let filter = JobPageFilter {
        status: asked.status.map(|globs| globs.0),
        group: asked.group.map(|group| group.0),
        only_variants: asked.variants.is_some_and(|flag| flag.0),
        q: asked.q.map(|q| q.0).unwrap_or_default(),
        page: asked.page.map_or(1, |page| page.0),
    };
    let viewer = context.clone();
    let build = move |view: &View, frame| {
        Ok(JobPage::read(view, &find_job(view, &jid)?, frame, filter, |job| actions::offers(&viewer, job))?)
    };
    render(&context, build).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TargetsParams {
    /// Statuses, as comma-separated globs
    status: Option<MinionStatuses>,
}

/// The minions of one status, as a list for `salt -L`.
pub async fn targets(context: Context, Ids(jid): Ids<Jid>, Query(asked): Query<TargetsParams>) -> Result {
    let filter = MinionFilter::with_status(asked.status.map(|globs| globs.0).as_ref());
    let minions = context.read_job(&jid, move |job| Ok(job.minions(&filter)?)).await?;
    let (listed, apart): (Vec<_>, Vec<_>) = minions.iter().map(|(id, _)| id).partition(|id| ui::fits_in_list(id));
    let left_out = (!apart.is_empty()).then_some([("jobtide-left-out", apart.len())]);
    Ok((left_out, ui::target_list(listed.into_iter()) + "\n").into_response())
}

#[derive(Deserialize, JsonSchema)]
struct MinionPageParams {
    /// The first line of output to show.
    from: Option<WholeNumber>,
}

pub async fn minion(context: Context, ids: Ids<(Jid, MinionId)>, headers: HeaderMap, params: Params) -> Result {
    if !wants_html(&headers) {
        let query = Query(params.parse()?);
        return Ok(vary_by_accept(jobs::minion(context, ids, query).await?.into_response()));
    }
    let Ids((jid, minion)) = ids;
    let from = params.for_page::<MinionPageParams>().parse::<MinionPageParams>()?.from.map(|line| line.0 as u64);
    let build = move |view: &View, frame| {
        let job = find_job(view, &jid)?;
        let others = OtherReturns { skipped: 0, bytes: MinionPage::RETURN_BYTES };
        let (log, minion) = (Log::read(&job, &minion, from)?, jobs::find_minion(&job, &minion, others)?);
        let previous_steps = PreviousSteps::new(job.previous_steps(&minion.row)?);
        Ok(MinionPage { frame, job: job.header()?, minion, previous_steps, log, is_log_pinned: from.is_some() })
    };
    render(&context, build).await
}

pub async fn sources(context: Context, head: Parts) -> Result {
    let advice = advice(&context.app, &head).await?;
    let targets = context.targets().await?;
    let build = |view: &View, frame: Frame| {
        let gaps = frame.sources.iter().map(|health| view.latest_gaps(&health.source, GAPS_PER_SOURCE));
        Ok(SourcesPage { gaps: gaps.collect::<Result<_, _>>()?, frame, advice, targets, cursor: view.cursor()? })
    };
    render(&context, build).await
}

pub async fn asset(Path(name): Path<String>, uri: Uri) -> Result {
    let Some(asset) = ui::assets::find(&name) else { return Err(no_such_route(uri).await) };
    // Pages link to it with a hash of its content.
    let headers = [(header::CONTENT_TYPE, asset.content_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
    Ok((StatusCode::OK, headers, asset.body).into_response())
}

/// Shows a browser a page in place of a problem's JSON: the sign-in page, if that is what it lacks.
pub async fn render_problem(app: &App, head: &Parts, problem: Problem, response: Response) -> Response {
    let html = match problem.status {
        StatusCode::UNAUTHORIZED => {
            let was_admitted = response.extensions().get::<Principal>().is_some();
            sign_in::after_refusal(app, head, &problem, was_admitted).await
        }
        _ => {
            let frame = frame(app, response.extensions().get());
            ErrorPage { frame, title: problem.title(), detail: &problem.detail, jid: problem.jid.as_ref() }.render()
        }
    };
    html.map_or_else(|_| problem.clone().into_response(), |html| in_place_of(response, html))
}

/// A page with the status and the headers of a problem.
fn in_place_of(problem: Response, html: String) -> Response {
    let (mut head, _) = problem.into_parts();
    head.headers.remove(header::CONTENT_TYPE);
    head.headers.remove(header::CONTENT_LENGTH);
    head.extensions.remove::<Problem>();
    (head, Html(html)).into_response()
}
