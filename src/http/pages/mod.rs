//! Routes for browsers. They read what the API reads, and hand it to [`crate::ui`].

pub mod actions;
pub mod refresh;
pub mod sign_in;

use askama::Template;
use axum::extract::{Path, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;

use super::api::jobs;
use super::context::find_job;
use super::params::{Ids, ListPosition, MinionStatuses, NoQuery, Params, Query, TextParam, once};
use super::problem::{Problem, no_such_route};
use super::{App, AppState, Context, Result};
use crate::access::{Credential, Principal, Scope};
use crate::input::fields::field_types;
use crate::input::glob::Globs;
use crate::job::{Jid, MinionId};
use crate::query::{JobList, View};
use crate::store::{JobFilter, MinionFilter};
use crate::system::clock;
use crate::ui::{
    self, ErrorPage, Frame, HistoryPage, JobPage, JobPageFilter, ListForm, ListPage, MinionPage, SourcesPage,
};

const HISTORY_PER_PAGE: usize = 50;
const GAPS_PER_SOURCE: usize = 10;

fn wants_html(headers: &HeaderMap) -> bool {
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
        sees_only_own: principal.is_some_and(|principal| !principal.has(Scope::Read)),
        sources: Vec::new(),
        now: clock::now(),
    }
}

/// Builds a page from one snapshot, and renders it, off the async threads.
async fn render<T: Template>(
    context: &Context,
    build: impl FnOnce(&View, Frame) -> Result<T> + Send + 'static,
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

pub async fn list(context: Context, params: Params) -> Result {
    let params = params.without_blanks();
    let form = ListForm(ListForm::FIELDS.map(|name| (name, params.get(name).unwrap_or("").to_owned())));
    let is_filtered = !params.0.is_empty();
    let list = jobs::read_list(&context, "/", params).await?;
    let build = move |view: &View, frame| {
        Ok(ListPage { frame, known_parents: view.recorded_parents(&list.jobs)?, list, form, is_filtered })
    };
    render(&context, build).await
}

field_types! {
    PageNumber(usize) = |value| once(value)?.parse().map_err(|_| "must be a whole number".into()), { "type": "integer" };
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobPageParams {
    status: Option<MinionStatuses>,
    group: Option<TextParam>,
    q: Option<TextParam>,
    page: Option<PageNumber>,
}

pub async fn job(context: Context, Ids(jid): Ids<Jid>, head: Parts, params: Params) -> Result {
    if !wants_html(&head.headers) {
        return Ok(vary_by_accept(jobs::job(context, Ids(jid), head.uri, params).await?.into_response()));
    }
    let asked: JobPageParams = params.without_blanks().parse()?;
    let q = asked.q.map(|q| q.0).unwrap_or_default();
    let page = asked.page.map_or(1, |page| page.0);
    let filter =
        JobPageFilter { status: asked.status.map(|globs| globs.0), group: asked.group.map(|group| group.0), q, page };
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
pub async fn targets(context: Context, Ids(jid): Ids<Jid>, Query(asked): Query<TargetsParams>) -> Result<String> {
    let filter = MinionFilter::with_status(asked.status.map(|globs| globs.0).as_ref());
    let minions = context.read_job(&jid, move |job| Ok(job.minions(&filter)?)).await?;
    Ok(ui::target_list(minions.iter().map(|(id, _)| id)) + "\n")
}

pub async fn minion(context: Context, ids: Ids<(Jid, MinionId)>, headers: HeaderMap, query: NoQuery) -> Result {
    if !wants_html(&headers) {
        return Ok(vary_by_accept(jobs::minion(context, ids, query).await?.into_response()));
    }
    let Ids((jid, minion)) = ids;
    let build = move |view: &View, frame| {
        let job = find_job(view, &jid)?;
        Ok(MinionPage { frame, job: job.header()?, minion: jobs::find_minion(&job, &minion)? })
    };
    render(&context, build).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HistoryParams {
    /// A place in the list, as `next` gives it
    before: Option<ListPosition>,
}

pub async fn history(context: Context, Ids(minion): Ids<MinionId>, Query(asked): Query<HistoryParams>) -> Result {
    let before = asked.before.map(|position| position.0);
    let of_minion = Some(Globs::literal(minion.as_str()));
    let filter = JobFilter { minion: of_minion, before, limit: HISTORY_PER_PAGE, ..JobFilter::default() };
    let build = move |view: &View, frame| {
        let JobList { jobs, next, cursor } = view.jobs(&filter, |key| format!("?before={key}"))?;
        let mut parts = Vec::new();
        for header in jobs {
            parts.extend(find_job(view, &header.jid)?.row(&minion)?.map(|row| (header, row)));
        }
        Ok(HistoryPage { frame, minion, parts, next, cursor })
    };
    render(&context, build).await
}

pub async fn sources(context: Context, _: NoQuery) -> Result {
    let build = |view: &View, frame: Frame| {
        let gaps = frame.sources.iter().map(|health| view.latest_gaps(&health.source, GAPS_PER_SOURCE));
        Ok(SourcesPage { gaps: gaps.collect::<Result<_, _>>()?, frame, cursor: view.cursor()? })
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
pub async fn render_problems(State(app): AppState, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let from_browser = wants_html(&head.headers).then(|| head.clone());
    let mut response = next.run(Request::from_parts(head, body)).await;
    let Some(problem) = response.extensions_mut().remove::<Problem>() else { return response };
    let Some(head) = from_browser else { return response };
    let html = match problem.status {
        StatusCode::UNAUTHORIZED => {
            let was_admitted = response.extensions().get::<Principal>().is_some();
            sign_in::after_refusal(&app, &head, &problem, was_admitted).await
        }
        _ => {
            let frame = frame(&app, response.extensions().get());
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
