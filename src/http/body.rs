//! Request bodies, within their limits: of size, of time, and of the memory that all of them take together.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;
use tokio_stream::StreamExt;

use super::problem::Problem;

const MAX_BYTES: usize = 32 << 20;
/// A body up to this size needs no room, as the cap on connections bounds those. It is parsed where it is, which
/// takes less time than handing the thread's work to another.
const SMALL_BYTES: usize = 16 << 10;
/// For all larger bodies, from their first byte until their reports are stored.
const ROOM_BYTES: usize = 2 * MAX_BYTES;
/// Salt's bus trims a larger event, by default.
const WEBHOOK_BYTES: usize = 1 << 20;
const WEBHOOK_ROOM_BYTES: usize = 16 * WEBHOOK_BYTES;
const ROOM_WAIT: Duration = Duration::from_secs(10);

/// How long a [`Sender::OneShot`] is kept waiting for any one thing. Puppet gives up after ten minutes.
pub const ONE_SHOT_WAIT: Duration = Duration::from_secs(600);

pub struct Bodies {
    room: Semaphore,
    webhook_room: Semaphore,
    /// For a whole body, once there is room for it.
    time_limit: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// It has shown no credential yet, so it gets no room.
    Anonymous,
    /// It may have no credential to show. It gets room apart, so that it cannot keep reports waiting.
    Webhook,
    /// It can be told to try again.
    Known,
    /// It never sends anything twice, so it waits its turn for as long as it can.
    OneShot,
}

/// A body, which keeps its room until it is dropped.
#[derive(derive_more::Deref)]
pub struct Received<'a> {
    #[deref]
    pub bytes: Bytes,
    _room: Option<SemaphorePermit<'a>>,
}

impl Bodies {
    pub fn new(time_limit: Duration) -> Self {
        Self { room: Semaphore::new(ROOM_BYTES), webhook_room: Semaphore::new(WEBHOOK_ROOM_BYTES), time_limit }
    }

    pub async fn read(&self, headers: &HeaderMap, body: Body, sender: Sender) -> Result<Received<'_>, Problem> {
        let limit = match sender {
            Sender::Anonymous => SMALL_BYTES,
            Sender::Webhook => WEBHOOK_BYTES,
            Sender::Known | Sender::OneShot => MAX_BYTES,
        };
        let too_large = || {
            let detail = format!("the body is larger than {}; send less at a time", bytesize::ByteSize(limit as u64));
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail.replace(".0 ", " "))
        };
        let length = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        if length.is_some_and(|length| length > limit) {
            return Err(too_large());
        }
        let encoding = headers.get(header::CONTENT_ENCODING);
        if encoding.is_some_and(|encoding| !encoding.as_bytes().eq_ignore_ascii_case(b"identity")) {
            let detail = "the body has a Content-Encoding; send it uncompressed";
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
        }

        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        let mut room = None;
        if !self.fill(&mut bytes, &mut chunks, SMALL_BYTES).await? {
            if sender == Sender::Anonymous {
                return Err(too_large());
            }
            let permit = room.insert(self.make_room(length.unwrap_or(limit), sender).await?);
            bytes.reserve_exact(length.unwrap_or(0).saturating_sub(bytes.len()));
            if !self.fill(&mut bytes, &mut chunks, limit).await? {
                return Err(too_large());
            }
            drop(permit.split(permit.num_permits().saturating_sub(bytes.len())));
        }
        Ok(Received { bytes: bytes.into(), _room: room })
    }

    /// True at the body's end, and false once there is more than `limit`.
    async fn fill(&self, bytes: &mut Vec<u8>, chunks: &mut BodyDataStream, limit: usize) -> Result<bool, Problem> {
        let fill = async {
            while bytes.len() <= limit {
                let Some(chunk) = chunks.next().await else { return Ok(true) };
                let broken =
                    |error| Problem::new(StatusCode::BAD_REQUEST, format!("the body could not be read: {error}"));
                bytes.extend_from_slice(&chunk.map_err(broken)?);
            }
            Ok(false)
        };
        timeout(self.time_limit, fill).await.unwrap_or_else(|_| {
            let detail = format!("the body did not arrive within {}", crate::job::text::duration(self.time_limit));
            Err(Problem::new(StatusCode::REQUEST_TIMEOUT, detail))
        })
    }

    async fn make_room(&self, bytes: usize, sender: Sender) -> Result<SemaphorePermit<'_>, Problem> {
        let wait = if sender == Sender::OneShot { ONE_SHOT_WAIT } else { ROOM_WAIT };
        let room = if sender == Sender::Webhook { &self.webhook_room } else { &self.room };
        let room = timeout(wait, room.acquire_many(u32::try_from(bytes).unwrap_or(u32::MAX))).await;
        let detail = "too many large bodies are arriving at once; send this one again";
        room.ok().and_then(Result::ok).ok_or_else(|| Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail))
    }
}

impl Received<'_> {
    /// Runs `parse` so that a large body holds up no stream, and so that only one is in its parsed size at a time.
    pub async fn parse<T>(&self, parse: impl FnOnce(&[u8]) -> T) -> T {
        static TURN: Semaphore = Semaphore::const_new(1);
        if self.len() <= SMALL_BYTES {
            return parse(self);
        }
        let _turn = TURN.acquire().await;
        tokio::task::block_in_place(|| parse(self))
    }
}
