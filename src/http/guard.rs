//! Keeps other web sites out. A browser on the server's machine can reach loopback, and so can any page that it shows.

use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::IntoResponse;

use super::listen::HEAD_BYTES;
use super::site::Site;
use super::{Problem, Result};
use crate::access::Peer;
use crate::job::text;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const ALLOWED_HEADERS: &str =
    "authorization, cache-control, content-type, idempotency-key, last-event-id, x-auth-token";

pub fn find_client(site: &Site, head: &mut Parts) {
    if let Some(Peer(address)) = head.extensions.get_mut() {
        *address = site.client_behind(*address, &head.headers);
    }
}

/// Passes the request on if its size, its host and its origin are allowed.
pub async fn check(site: &Site, mut request: Request, next: Next) -> Result {
    check_size(&request)?;
    let allowed = other_site(site, &request)?;
    if let Some(routed) = site.routed(request.uri()) {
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

/// hyper checks this only while a head is incomplete, and so passes a larger one that arrives in one piece.
fn check_size(request: &Request) -> Result<()> {
    let headers = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len() + ": \r\n".len());
    if request.uri().path_and_query().map_or(0, |path| path.as_str().len()) + headers.sum::<usize>() > HEAD_BYTES {
        let detail = format!("the URL and the headers are larger than {} KiB together", HEAD_BYTES >> 10);
        return Err(Problem::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, detail));
    }
    Ok(())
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

pub fn add_security_headers(headers: &mut HeaderMap) {
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_SECURITY_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    // A cached answer would be out of date.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
}
