//! Bounds the memory of large answers that their clients have not read yet.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Problem;

/// An answer up to this size needs no room.
const SMALL_BYTES: u64 = 1 << 20;
const ROOM_BYTES: u32 = 256 << 20;
const ROOM_WAIT: Duration = Duration::from_secs(30);

pub struct AnswerRoom(Arc<Semaphore>);

impl Default for AnswerRoom {
    fn default() -> Self {
        Self(Semaphore::new(ROOM_BYTES as usize).into())
    }
}

/// The room is free once the last of these bytes has been written.
struct HeldBytes {
    bytes: Bytes,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for HeldBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AnswerRoom {
    /// An answer's size is known only once it is made. If it has no room, it is dropped, and made again when it has.
    pub async fn answer<F: Future<Output = Response>>(&self, make: impl Fn() -> F) -> Response {
        let first = make().await;
        let Some(size) = first.body().size_hint().exact().filter(|&size| size > SMALL_BYTES) else { return first };
        // One that is larger than the whole room gets the room to itself.
        let size = u32::try_from(size).unwrap_or(u32::MAX).min(ROOM_BYTES);
        if let Ok(room) = self.0.clone().try_acquire_many_owned(size) {
            return holding(room, first).await;
        }
        drop(first);
        let Ok(Ok(room)) = timeout(ROOM_WAIT, self.0.clone().acquire_many_owned(size)).await else {
            let detail = "too many large answers are waiting for their clients; ask again";
            return Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail).into_response();
        };
        holding(room, make().await).await
    }
}

async fn holding(room: OwnedSemaphorePermit, answer: Response) -> Response {
    let (head, body) = answer.into_parts();
    match axum::body::to_bytes(body, usize::MAX).await {
        Ok(bytes) => Response::from_parts(head, Body::from(Bytes::from_owner(HeldBytes { bytes, _room: room }))),
        Err(error) => Problem::new(StatusCode::BAD_GATEWAY, format!("the answer broke off: {error}")).into_response(),
    }
}
