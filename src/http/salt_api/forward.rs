//! Passing a request on to salt-api, and its answer back.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use reqwest::RequestBuilder;

use super::{Prefix, headers};
use crate::http::{Problem, Result};
use crate::source::salt::Master;
use crate::source::salt::api::lowstate::without_fields;
use crate::source::salt::api::{ANSWER_TIMEOUT, ApiAnswer, ApiError};

/// For a call that waits for its job. A master that hangs is noticed sooner; see [`Master::hangs`].
pub const LONGEST_CALL: Duration = Duration::from_secs(86_400);

pub async fn pass_through(master: &Master, head: &Parts, bytes: Bytes, is_quick: bool) -> Result<ApiAnswer> {
    let answer = tokio::select! {
        answer = forward(master, head, bytes, if is_quick { ANSWER_TIMEOUT } else { LONGEST_CALL })? => answer,
        error = master.hangs() => Err(error),
    };
    let may_publish = head.method == Method::POST && !Prefix::split(head).1.starts_with("/log");
    let warning = "Salt may still carry the call out: look at the job list before you send it again";
    match answer {
        Err(error) if may_publish && error.is_unclear() => Err(Problem::from(error).adding(warning)),
        answer => Ok(answer?),
    }
}

pub fn forward(
    master: &Master,
    head: &Parts,
    bytes: Bytes,
    limit: Duration,
) -> Result<impl Future<Output = Result<ApiAnswer, ApiError>>> {
    Ok(master.api()?.exchange(request(master, head, bytes)?, limit))
}

/// The same request, addressed to salt-api.
pub fn request(master: &Master, head: &Parts, bytes: Bytes) -> Result<RequestBuilder> {
    let api = master.api()?;
    let path = Prefix::split(head).1;
    // The HTTP client would resolve dots and backslashes, and so reach routes that we do not offer.
    let is_dots = |segment| matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "." | "..");
    if path.split('/').any(is_dots) || path.contains('\\') {
        let detail = "an id in the path must not be `.` or `..`, or hold a backslash";
        return Err(Problem::new(StatusCode::BAD_REQUEST, detail));
    }
    // This parameter is ours, and salt-api refuses one that it does not know.
    let query = without_fields(head.uri.query().unwrap_or("").as_bytes(), |name| name == "full_return");
    let query = if query.is_empty() { String::new() } else { format!("?{}", String::from_utf8_lossy(&query)) };
    let mut request = api.request(head.method.clone(), &format!("/{}{query}", path.trim_start_matches('/')));
    request = request.headers(headers::passed_on(&head.headers, path.starts_with("/hook")));
    if head.method == Method::POST {
        // CherryPy refuses a POST without a length, even an empty one.
        request = request.header(header::CONTENT_LENGTH, bytes.len()).body(bytes);
    }
    Ok(request)
}

pub fn relay(answer: ApiAnswer) -> Response {
    (answer.status, headers::passed_back(&answer.headers), answer.body).into_response()
}
