//! Request bodies, within their limit.

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};

use tokio::sync::Semaphore;

use super::problem::Problem;

pub const MAX_BYTES: usize = 32 << 20;

/// A body up to this size is parsed where it is: that takes less time than handing the thread's work to another.
const SMALL_BYTES: usize = 16 << 10;

pub async fn read(request: Request) -> Result<Bytes, Problem> {
    let too_large = || {
        Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is larger than {} MiB; send less at a time", MAX_BYTES >> 20),
        )
    };
    let headers = request.headers();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    if header(header::CONTENT_LENGTH)
        .and_then(|length| length.parse().ok())
        .is_some_and(|length: usize| length > MAX_BYTES)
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

/// Runs `parse` so that a large body holds up no stream, and so that few are in their parsed size at once.
pub async fn parse<T>(bytes: &[u8], parse: impl FnOnce(&[u8]) -> T) -> T {
    static TURNS: Semaphore = Semaphore::const_new(2);
    if bytes.len() <= SMALL_BYTES {
        return parse(bytes);
    }
    let _turn = TURNS.acquire().await;
    tokio::task::block_in_place(|| parse(bytes))
}
