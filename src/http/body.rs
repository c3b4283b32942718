//! Request bodies, within their limits: of size, of time, and of the memory that all of them take together.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::block_in_place;
use tokio::time::timeout;
use tokio_stream::StreamExt;

use super::problem::Problem;
use crate::job::Report;

const MAX_BYTES: usize = 32 << 20;
/// A body up to this size needs no room, as the cap on connections bounds those. It is parsed where it is, which
/// takes less time than handing the thread's work to another.
const SMALL_BYTES: usize = 16 << 10;
/// Bodies up to this size queue apart from larger ones, which can keep their queue waiting for many seconds.
const MEDIUM_BYTES: usize = 1 << 20;
/// Salt's bus trims a larger event, by default.
const WEBHOOK_BYTES: usize = 1 << 20;
const ROOM_WAIT: Duration = Duration::from_secs(10);

/// How long a [`Sender::OneShot`] is kept waiting for any one thing. Puppet gives up after ten minutes.
pub const ONE_SHOT_WAIT: Duration = Duration::from_secs(600);

/// What the bodies of one kind share.
struct Queue {
    /// For their bytes, from the first until their reports are stored.
    room: Semaphore,
    /// So that only one at a time is in its parsed size.
    parsing_turn: Semaphore,
    /// For their reports, which can take twenty times as much.
    report_room: Semaphore,
    /// The most that one body's reports count as, so that it leaves room for others.
    report_bytes_per_body: usize,
}

impl Queue {
    fn new(bytes: usize) -> Self {
        let [room, parsing_turn, report_room] = [bytes, 1, 4 * bytes].map(Semaphore::new);
        Self { room, parsing_turn, report_room, report_bytes_per_body: 3 * bytes }
    }
}

pub struct Bodies {
    medium: Queue,
    large: Queue,
    webhooks: Queue,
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
    /// None for a small body.
    place: Option<(&'a Queue, SemaphorePermit<'a>)>,
}

impl Bodies {
    pub fn new(time_limit: Duration) -> Self {
        let [medium, large, webhooks] = [16 * MEDIUM_BYTES, 2 * MAX_BYTES, 16 * WEBHOOK_BYTES].map(Queue::new);
        Self { medium, large, webhooks, time_limit }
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
        if self.fill(&mut bytes, &mut chunks, SMALL_BYTES).await? {
            return Ok(Received { bytes: bytes.into(), place: None });
        }
        let queue = match sender {
            Sender::Anonymous => return Err(too_large()),
            Sender::Webhook => &self.webhooks,
            _ if length.is_some_and(|length| length <= MEDIUM_BYTES) => &self.medium,
            _ => &self.large,
        };
        let wait = if sender == Sender::OneShot { ONE_SHOT_WAIT } else { ROOM_WAIT };
        let mut room = wait_for(&queue.room, length.unwrap_or(limit), wait).await?;
        bytes.reserve_exact(length.unwrap_or(0).saturating_sub(bytes.len()));
        if !self.fill(&mut bytes, &mut chunks, limit).await? {
            return Err(too_large());
        }
        drop(room.split(room.num_permits().saturating_sub(bytes.len())));
        Ok(Received { bytes: bytes.into(), place: Some((queue, room)) })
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
}

async fn wait_for(room: &Semaphore, bytes: usize, wait: Duration) -> Result<SemaphorePermit<'_>, Problem> {
    let room = timeout(wait, room.acquire_many(u32::try_from(bytes).unwrap_or(u32::MAX))).await;
    let detail = "too many large bodies are arriving at once; send this one again";
    room.ok().and_then(Result::ok).ok_or_else(|| Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail))
}

impl<'a> Received<'a> {
    /// Runs `parse` so that a large body holds up no stream.
    pub async fn parse<T>(&self, parse: impl FnOnce(&[u8]) -> T) -> T {
        let Some((queue, _)) = &self.place else { return parse(self) };
        let _turn = queue.parsing_turn.acquire().await;
        block_in_place(|| parse(self))
    }

    /// The same for reports, which keep their room until its permit is dropped.
    pub async fn parse_reports(
        &self,
        parse: impl FnOnce(&[u8]) -> Result<Vec<Report>, Problem>,
    ) -> Result<(Vec<Report>, Option<SemaphorePermit<'a>>), Problem> {
        let Some((queue, _)) = self.place else { return Ok((parse(self)?, None)) };
        // The turn lasts until they have room, so that only one body's reports are ever without.
        let _turn = queue.parsing_turn.acquire().await;
        let mut reports = block_in_place(|| parse(self))?;
        reports.shrink_to_fit();
        let bytes = reports.iter().map(Report::weight).sum::<usize>().min(queue.report_bytes_per_body);
        Ok((reports, Some(wait_for(&queue.report_room, bytes, ROOM_WAIT).await?)))
    }
}
