//! Keeps other web sites out. A browser on the server's machine can reach loopback, and so can any page that it shows.

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::site::Site;
use super::{AppState, Problem, Result};
use crate::access::Peer;
use crate::job::text;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const ALLOWED_HEADERS: &str =
    "authorization, cache-control, content-type, idempotency-key, last-event-id, x-auth-token";

pub async fn find_client(State(app): AppState, mut request: Request) -> Request {
    if let Some(&Peer(connected)) = request.extensions().get() {
        let client = app.site.client_behind(connected, request.headers());
        request.extensions_mut().insert(Peer(client));
    }
    request
}

pub async fn check_host_and_origin(State(app): AppState, mut request: Request, next: Next) -> Result {
    let allowed = other_site(&app.site, &request)?;
    if let Some(routed) = app.site.routed(request.uri()) {
        *request.uri_mut() = routed;
    }
    let Some(origin) = allowed else { return Ok(next.run(request).await) };
    let response = match *request.method() {
        Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        _ => next.run(request).await,
    };
    let permissions = [
        (header::ACCESS_CONTROL_ALLOW_CREDENTIALS, "true"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, ALLOWED_HEADERS),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, "location, retry-after"),
    ];
    Ok(([(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)], permissions, response).into_response())
}

/// The origin of a request from another site, which must be an allowed one.
fn other_site(site: &Site, request: &Request) -> Result<Option<HeaderValue>> {
    let header = |name| request.headers().get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    // HTTP/2 has it in the URI.
    let host = request.uri().authority().map(Authority::as_str).or_else(|| header(header::HOST));
    let forbidden = |detail| Err(Problem::new(StatusCode::FORBIDDEN, detail));
    if let Some(host) = host.filter(|host| !site.answers_to(host)).map(text::one_line) {
        let advice = "use its address, or give it that name with --public-url or --allowed-hosts";
        return forbidden(format!("the Host header says `{host}`, which is no name of this server; {advice}"));
    }
    let foreign = header(header::ORIGIN).filter(|origin| !site.is_own(origin, host));
    if let Some(origin) = foreign.filter(|origin| !site.allowed_origins.iter().any(|allowed| allowed == origin)) {
        let advice = "if that is this server's proxy set --public-url, and else see --allowed-origins";
        return forbidden(format!("the Origin header names another site, `{}`; {advice}", text::one_line(origin)));
    }
    Ok(foreign.and_then(|_| request.headers().get(header::ORIGIN).cloned()))
}

pub async fn add_security_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_SECURITY_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    // A cached answer would be out of date.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
