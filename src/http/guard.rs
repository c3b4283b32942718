//! Keeps other web sites out. A browser on the server's machine can reach loopback, and so can any page that it shows.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::Shared;
use super::problem::Problem;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn check_host_and_origin(State(app): Shared, request: Request, next: Next) -> Result<Response, Problem> {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let host = text(header::HOST);
    // Any other name that leads to loopback is one that someone has pointed here, to read us as their own site.
    if app.is_loopback && host.is_some_and(|host| !is_local(host)) {
        let detail =
            "the Host header does not name this server, which listens on loopback; use localhost or its address";
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    let is_own =
        |origin: &str| origin.split_once("://").zip(host).is_some_and(|((_, from), to)| from.eq_ignore_ascii_case(to));
    if text(header::ORIGIN).is_some_and(|origin| !is_own(origin)) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "the Origin header names another site, and only this server's own pages may call it",
        ));
    }
    Ok(next.run(request).await)
}

fn is_local(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost") || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    })
}

pub async fn add_security_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_SECURITY_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // A cached answer would be an older truth.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
