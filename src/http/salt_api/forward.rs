//! Passing a request on to salt-api, and its answer back.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;

use super::Prefix;
use crate::access::TOKEN_HEADER;
use crate::http::auth::{SALT_COOKIE, cookie};
use crate::http::{Problem, Result};
use crate::source::salt::Master;
use crate::source::salt::api::{ANSWER_TIMEOUT, ApiAnswer, ApiError};

/// For a call that waits for its job. A master that hangs is noticed sooner; see [`Master::hangs`].
pub const LONGEST_CALL: Duration = Duration::from_secs(86_400);

const PASSED_ON: [HeaderName; 3] = [header::ACCEPT, header::CONTENT_TYPE, HeaderName::from_static(TOKEN_HEADER)];
const PASSED_BACK: [&str; 5] = ["content-type", TOKEN_HEADER, "set-cookie", "www-authenticate", "x-salt-version"];

pub async fn pass_through(master: &Master, head: &Parts, bytes: Bytes, is_quick: bool) -> Result<ApiAnswer> {
    let answer = tokio::select! {
        answer = forward(master, head, bytes, if is_quick { ANSWER_TIMEOUT } else { LONGEST_CALL })? => answer,
        error = master.hangs() => Err(error),
    };
    let may_publish = head.method == Method::POST && !head.uri.path().contains("/log");
    let warning = "Salt may still carry the call out: look at the job list before you send it again";
    match answer {
        Err(error) if may_publish && error.is_unclear() => Err(Problem::from(error).adding(warning)),
        answer => Ok(answer?),
    }
}

/// Sends on only what salt-api reads, and so none of jobtide's own credentials.
pub fn forward(
    master: &Master,
    head: &Parts,
    bytes: Bytes,
    limit: Duration,
) -> Result<impl Future<Output = Result<ApiAnswer, ApiError>>> {
    let api = master.api()?;
    let path = Prefix::split(head).1;
    // The HTTP client would resolve dots and backslashes, and so reach routes that we do not offer.
    let is_dots = |segment| matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "." | "..");
    if path.split('/').any(is_dots) || path.contains('\\') {
        let detail = "an id in the path must not be `.` or `..`, or hold a backslash";
        return Err(Problem::new(StatusCode::BAD_REQUEST, detail));
    }
    let query = head.uri.query().filter(|query| !query.contains("full_return"));
    let query = query.map_or_else(String::new, |query| format!("?{query}"));
    let mut request = api.request(head.method.clone(), &format!("/{}{query}", path.trim_start_matches('/')));
    for name in PASSED_ON {
        for value in head.headers.get_all(&name) {
            request = request.header(&name, value);
        }
    }
    if let Some(cookie) = cookie(&head.headers, SALT_COOKIE) {
        request = request.header(header::COOKIE, format!("{SALT_COOKIE}={cookie}"));
    }
    if head.method == Method::POST {
        // CherryPy refuses a POST without a length, even an empty one.
        request = request.header(header::CONTENT_LENGTH, bytes.len()).body(bytes);
    }
    Ok(api.exchange(request, limit))
}

pub fn relay(answer: ApiAnswer) -> Response {
    let passed = answer.headers.iter().filter(|(name, _)| PASSED_BACK.contains(&name.as_str()));
    let headers: HeaderMap = passed.map(|(name, value)| (name.clone(), value.clone())).collect();
    (answer.status, headers, answer.body).into_response()
}
