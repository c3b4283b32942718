//! Routes for browsers. They read what the API reads, and hand it to [`crate::ui`].

use askama::Template;
use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};

use super::params::{Ids, Params};
use super::problem::{Problem, no_such_route};
use super::{App, Shared, jobs};
use crate::job::{Jid, MinionId};
use crate::ui::{self, ErrorPage, Frame, JobPage, ListPage, MinionPage};
use crate::view::SourceHealth;

fn wants_html(headers: &HeaderMap) -> bool {
    headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains("text/html"))
}

async fn frame(app: &App) -> Result<Frame, Problem> {
    let listeners = app.listeners.clone();
    Ok(Frame::new(app.is_demo, app.reader.read(move |store| SourceHealth::read(store, &listeners)).await?))
}

fn page(page: &impl Template) -> Result<Response, Problem> {
    Ok(Html(page.render()?).into_response())
}

fn varying(mut response: Response) -> Response {
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("accept"));
    response
}

pub async fn list(State(app): Shared, params: Params) -> Result<Response, Problem> {
    let params = params.without_blanks();
    let [q, status] = ["q", "status"].map(|name| params.peek(name).unwrap_or("").to_owned());
    let is_filtered = !params.is_empty();
    let list = jobs::read_list(&app, "/", params).await?;
    page(&ListPage { frame: frame(&app).await?, list, q, status, is_filtered })
}

pub async fn job(
    State(app): Shared,
    Ids(jid): Ids<Jid>,
    uri: Uri,
    headers: HeaderMap,
    params: Params,
) -> Result<Response, Problem> {
    let status = params.peek("status").map(Into::into);
    let job = jobs::read_job(&app, &jid, uri.path(), params).await?;
    if !wants_html(&headers) {
        return Ok(varying(Json(job).into_response()));
    }
    page(&JobPage { frame: frame(&app).await?, job, status }).map(varying)
}

pub async fn minion(
    State(app): Shared,
    Ids(ids): Ids<(Jid, MinionId)>,
    headers: HeaderMap,
    params: Params,
) -> Result<Response, Problem> {
    params.finish()?;
    let minion = jobs::read_minion(&app, ids).await?;
    if !wants_html(&headers) {
        return Ok(varying(Json(minion).into_response()));
    }
    page(&MinionPage { frame: frame(&app).await?, minion }).map(varying)
}

pub async fn asset(Path(name): Path<String>, uri: Uri) -> Result<Response, Problem> {
    let Some(asset) = ui::assets::find(&name) else { return Err(no_such_route(uri).await) };
    // Pages link to it with a hash of its content.
    let headers = [(header::CONTENT_TYPE, asset.content_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
    Ok((StatusCode::OK, headers, asset.body).into_response())
}

/// Shows a browser a page in place of a problem's JSON.
pub async fn render_problems(State(app): Shared, request: Request, next: Next) -> Response {
    let is_browser = wants_html(request.headers());
    let mut response = next.run(request).await;
    if is_browser && let Some(problem) = response.extensions_mut().remove::<Problem>() {
        let page =
            ErrorPage { frame: Frame::new(app.is_demo, Vec::new()), title: problem.title(), detail: &problem.detail };
        if let Ok(html) = page.render() {
            let (mut head, _) = response.into_parts();
            head.headers.remove(header::CONTENT_TYPE);
            head.headers.remove(header::CONTENT_LENGTH);
            return (head, Html(html)).into_response();
        }
    }
    response
}
