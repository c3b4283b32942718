//! `POST /api/v1/reports`.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::http::{StatusCode, header};
use serde::Serialize;

use super::Shared;
use super::params::Params;
use super::problem::Problem;
use crate::job::SourceKind;
use crate::journal::Submission;
use crate::source::push;
use crate::store::Cursor;

pub const MAX_BODY_BYTES: usize = 32 << 20;

/// A body up to this size is parsed where it is: that takes less time than handing it to another thread.
const SMALL_BODY_BYTES: usize = 16 << 10;

#[derive(Serialize)]
pub struct Answer {
    accepted: usize,
    duplicates: usize,
    cursor: Cursor,
    timeout: Option<f64>,
}

pub async fn push(State(app): Shared, params: Params, request: Request) -> Result<Json<Answer>, Problem> {
    params.finish()?;
    let body = read_body(request).await?;
    let parse = || push::parse(&body);
    let reports = if body.len() <= SMALL_BODY_BYTES { parse() } else { tokio::task::block_in_place(parse) }?;
    drop(body);
    let receipt = app.journal.submit(Submission::Reports(SourceKind::Push.into(), reports.into())).await?;
    let timeout = receipt.timeout.map(|timeout| timeout.as_secs_f64());
    Ok(Json(Answer { accepted: receipt.accepted, duplicates: receipt.duplicates, cursor: receipt.cursor, timeout }))
}

async fn read_body(request: Request) -> Result<Bytes, Problem> {
    let too_large = || {
        let detail =
            format!("the body is larger than {} MiB; send the reports in several requests", MAX_BODY_BYTES >> 20);
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    };
    let headers = request.headers();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    if header(header::CONTENT_LENGTH)
        .and_then(|length| length.parse().ok())
        .is_some_and(|length: usize| length > MAX_BODY_BYTES)
    {
        return Err(too_large());
    }
    if header(header::CONTENT_ENCODING).is_some_and(|encoding| !encoding.eq_ignore_ascii_case("identity")) {
        return Err(Problem::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the body has a Content-Encoding; send it uncompressed",
        ));
    }
    Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        status => Problem::new(status, format!("the body could not be read: {}", rejection.body_text())),
    })
}
