//! Routes for browsers. They read what the API reads, and hand it to [`crate::ui`].

pub mod actions;
pub mod refresh;
pub mod sign_in;

use askama::Template;
use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use strum::VariantNames;

use super::auth::{Seeing, Viewer};
use super::params::{Ids, Params};
use super::problem::{Problem, no_such_route};
use super::{App, Shared, jobs};
use crate::clock;
use crate::credential::Credential;
use crate::glob::Globs;
use crate::job::{Jid, MinionId, MinionStatus, Time};
use crate::store::{JobQuery, MinionQuery, Snapshot};
use crate::ui::{self, ErrorPage, Frame, HistoryPage, JobPage, ListForm, ListPage, MinionPage, Selection, SourcesPage};
use crate::view::{JobHeader, JobList, RowReader, SourceHealth};

const HISTORY_PER_PAGE: usize = 50;
const GAPS_PER_SOURCE: usize = 10;

fn wants_html(headers: &HeaderMap) -> bool {
    headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains("text/html"))
}

/// Without the sources, which need the store.
fn frame(app: &App, viewer: Option<&Viewer>) -> Frame {
    let signed_in = viewer.filter(|viewer| matches!(viewer.credential, Some(Credential::Cookie(_))));
    Frame {
        is_demo: app.is_demo,
        root: app.site.root().into(),
        signed_in_as: signed_in.map(|viewer| viewer.name.clone()),
        only_own: viewer.and_then(Viewer::only_own),
        sources: Vec::new(),
        now: clock::now(),
    }
}

/// Builds a page from one snapshot, and renders it, off the async threads.
async fn render<T: Template>(
    app: &App,
    viewer: &Viewer,
    build: impl FnOnce(&dyn Snapshot, Frame) -> Result<T, Problem> + Send + 'static,
) -> Result<Response, Problem> {
    let (frame, listeners) = (frame(app, Some(viewer)), app.listeners.clone());
    let html = app.reader.read(move |store| {
        let frame = Frame { sources: SourceHealth::read(store, &listeners)?, now: clock::now(), ..frame };
        Ok(build(store, frame).and_then(|page| Ok(page.render()?)))
    });
    Ok(varying(Html(html.await??).into_response()))
}

fn varying(mut response: Response) -> Response {
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("accept"));
    response
}

pub async fn list(State(app): Shared, viewer: Seeing, params: Params) -> Result<Response, Problem> {
    let params = params.without_blanks();
    let form = ListForm(ListForm::FIELDS.map(|name| (name, params.peek(name).unwrap_or("").to_owned())));
    let is_filtered = !params.is_empty();
    let list = jobs::read_list(&app, &viewer, "/", params).await?;
    render(&app, &viewer, move |store, frame| {
        let parents: Vec<_> = list.jobs.iter().filter_map(|job| job.parent.as_ref()).collect();
        let known_parents = store.named_jobs(&parents)?.into_iter().map(|stored| stored.job.jid).collect();
        Ok(ListPage { frame, list, known_parents, form, is_filtered })
    })
    .await
}

pub async fn job(
    State(app): Shared,
    viewer: Seeing,
    Ids(jid): Ids<Jid>,
    uri: Uri,
    headers: HeaderMap,
    params: Params,
) -> Result<Response, Problem> {
    if !wants_html(&headers) {
        return Ok(varying(Json(jobs::read_job(&app, &jid, uri.path(), params).await?).into_response()));
    }
    let mut params = params.without_blanks();
    let selection = Selection {
        status: params.take_words("status", MinionStatus::VARIANTS)?,
        group: params.take("group")?,
        q: params.take("q")?.unwrap_or_default(),
        page: params.take_with("page", |page| page.parse().map_err(|_| "must be a whole number".into()))?.unwrap_or(1),
    };
    params.finish()?;
    let (shared, may_act) = (app.clone(), viewer.may_act());
    render(&app, &viewer, move |store, frame| {
        JobPage::read(store, frame, &jid, selection, |job| may_act && shared.master_of(job).is_ok())?
            .ok_or_else(|| Problem::no_such_job(&jid))
    })
    .await
}

/// The minions of one status, as a list for `salt -L`.
pub async fn targets(State(app): Shared, Ids(jid): Ids<Jid>, mut params: Params) -> Result<String, Problem> {
    let query = MinionQuery { status: params.take_words("status", MinionStatus::VARIANTS)?, ..MinionQuery::default() };
    params.finish()?;
    let stored = app.reader.job(&jid).await?.ok_or_else(|| Problem::no_such_job(&jid))?;
    let minions = app.reader.read(move |store| store.minions(stored.key, &query)).await?;
    Ok(ui::target_list(minions.iter().map(|(id, _)| id)) + "\n")
}

pub async fn minion(
    State(app): Shared,
    viewer: Seeing,
    Ids(ids): Ids<(Jid, MinionId)>,
    headers: HeaderMap,
    params: Params,
) -> Result<Response, Problem> {
    params.finish()?;
    let minion = jobs::read_minion(&app, ids).await?;
    if !wants_html(&headers) {
        return Ok(varying(Json(minion).into_response()));
    }
    render(&app, &viewer, move |store, frame| {
        let stored = store.job(&minion.jid)?.ok_or_else(|| Problem::no_such_job(&minion.jid))?;
        Ok(MinionPage { frame, job: JobHeader::new(&stored.job, store.call(stored.key)?), minion })
    })
    .await
}

pub async fn history(
    State(app): Shared,
    viewer: Seeing,
    Ids(minion): Ids<MinionId>,
    mut params: Params,
) -> Result<Response, Problem> {
    let (before, globs) = (params.take("before")?, Some(Globs::literal(minion.as_str())));
    params.finish()?;
    render(&app, &viewer, move |store, frame| {
        let query = JobQuery {
            minion: globs,
            launcher: frame.only_own.clone(),
            before,
            limit: HISTORY_PER_PAGE,
            ..JobQuery::default()
        };
        let JobList { jobs, next, cursor } = JobList::read(store, &query, |key| format!("?before={key}"))?;
        let mut parts = Vec::new();
        for header in jobs {
            let Some(stored) = store.job(&header.jid)? else { continue };
            let mut rows = RowReader::new(store, &stored.job)?;
            let row = store.minion(stored.key, &minion)?.map(|one| rows.row(minion.clone(), one)).transpose()?;
            parts.extend(row.map(|row| (header, row)));
        }
        Ok(HistoryPage { frame, minion, parts, next, cursor })
    })
    .await
}

pub async fn sources(State(app): Shared, viewer: Seeing, params: Params) -> Result<Response, Problem> {
    params.finish()?;
    render(&app, &viewer, |store, frame| {
        let latest = |health: &SourceHealth| store.gaps(&health.source, Time::from_millis(0), None, GAPS_PER_SOURCE);
        let mut gaps = frame.sources.iter().map(latest).collect::<Result<Vec<_>, _>>()?;
        gaps.iter_mut().for_each(|gaps| gaps.reverse());
        Ok(SourcesPage { frame, gaps, cursor: store.head()?.cursor })
    })
    .await
}

pub async fn asset(Path(name): Path<String>, uri: Uri) -> Result<Response, Problem> {
    let Some(asset) = ui::assets::find(&name) else { return Err(no_such_route(uri).await) };
    // Pages link to it with a hash of its content.
    let headers = [(header::CONTENT_TYPE, asset.content_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
    Ok((StatusCode::OK, headers, asset.body).into_response())
}

/// Shows a browser a page in place of a problem's JSON: the sign-in page, if that is what it lacks.
pub async fn render_problems(State(app): Shared, request: Request, next: Next) -> Response {
    let asked_for = wants_html(request.headers()).then(|| (request.method().clone(), request.uri().clone()));
    let mut response = next.run(request).await;
    let Some(((method, uri), problem)) = asked_for.zip(response.extensions_mut().remove::<Problem>()) else {
        return response;
    };
    let html = match problem.status {
        StatusCode::UNAUTHORIZED => {
            let uri = app.site.routed(&uri).unwrap_or(uri);
            let next = uri.path_and_query().filter(|_| method == Method::GET).map_or("/", |path| path.as_str());
            sign_in::page(&app, &sign_in::Form::leading_to(next), None)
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
