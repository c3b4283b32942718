//! A run of events, encoded once for every subscriber and both transports.

use std::fmt::Write;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};

use crate::job::{EventType, text};
use crate::journal::RecentEvents;
use crate::store::{Cursor, EventRange, Head, JobKey, Result, Seq, Snapshot, StoredEvent};

const MAX_EVENTS: usize = 1024;
const MAX_BYTES: usize = 256 << 10;

pub struct EventBatch {
    /// The batch covers the log from just after `after` up to `until`.
    pub after: Seq,
    pub until: Cursor,
    /// The log went on past `until` when this was read.
    pub more: bool,
    pub entries: Vec<Entry>,
    sse: Frames,
    /// Made for the first subscriber that needs it.
    websocket: OnceLock<Frames>,
}

/// Every event as one transport sends it.
struct Frames {
    bytes: Bytes,
    ends: Vec<usize>,
}

impl Frames {
    /// Joins the runs, so that they take one write. A single run is shared instead of copied, unless it is small: a
    /// stalled client would then keep the whole batch in memory for a few events.
    fn select(&self, runs: &[Range<usize>]) -> Bytes {
        let span =
            |run: &Range<usize>| run.start.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[run.end - 1];
        match runs {
            [run] if span(run).len() >= self.bytes.len() / 8 => self.bytes.slice(span(run)),
            runs => runs.iter().map(|run| &self.bytes[span(run)]).collect::<Vec<_>>().concat().into(),
        }
    }
}

pub struct Entry {
    /// Without its JSON, which has moved into the frames.
    pub event: StoredEvent,
    /// Where its JSON lies in the SSE frames.
    data: Range<usize>,
}

impl EventBatch {
    /// A batch that continues no position, so every subscriber goes back to the store to check its cursor.
    pub fn after_rewind(head: Cursor) -> Self {
        Self::new(Seq::MAX, head, false, Vec::new())
    }

    pub fn is_rewind(&self) -> bool {
        self.after == Seq::MAX
    }

    pub fn holds(&self, cursor: Cursor) -> bool {
        let index = self.entries.binary_search_by_key(&cursor.seq, |entry| entry.event.cursor.seq);
        index.is_ok_and(|index| self.entries[index].event.cursor == cursor)
    }

    pub fn json(&self, entry: &Entry) -> &str {
        // The range was written as text.
        str::from_utf8(&self.sse.bytes[entry.data.clone()]).unwrap_or_default()
    }

    fn websocket(&self) -> &Frames {
        self.websocket.get_or_init(|| {
            let mut bytes = Vec::with_capacity(self.sse.bytes.len());
            let ends = self.entries.iter().map(|entry| {
                write_websocket(&mut bytes, &self.sse.bytes[entry.data.clone()]);
                bytes.len()
            });
            Frames { ends: ends.collect(), bytes: bytes.into() }
        })
    }

    /// The events after `after`; with `job`, only its own and those of no job.
    pub fn read(store: &Snapshot, head: &Head, after: Seq, job: Option<JobKey>) -> Result<Self> {
        let (events, more) = store.events(&EventRange { after, job, max_events: MAX_EVENTS, max_bytes: MAX_BYTES })?;
        let until = events.last().filter(|_| more).map_or(head.cursor, |last| last.cursor);
        Ok(Self::new(after.max(head.floor.seq), until, more, events))
    }

    /// The events after `position`, if the journal still has them.
    pub fn take(recent: &RecentEvents, position: Cursor) -> Option<Self> {
        let (events, more) = recent.take(position, MAX_EVENTS, MAX_BYTES);
        Some(Self::new(position.seq, events.last()?.cursor, more, events))
    }

    /// A batch of only these entries, which keeps none of the others in memory.
    pub fn part(&self, indices: &[usize]) -> Self {
        let events = indices.iter().map(|&index| {
            let entry = &self.entries[index];
            StoredEvent { json: self.json(entry).into(), ..entry.event.clone() }
        });
        self.with_events(events.collect())
    }

    /// It covers the same stretch of the log.
    pub fn with_events(&self, events: Vec<StoredEvent>) -> Self {
        Self::new(self.after, self.until, self.more, events)
    }

    fn new(after: Seq, until: Cursor, more: bool, events: Vec<StoredEvent>) -> Self {
        let mut frames = String::with_capacity(events.iter().map(|event| event.json.len() + 64).sum());
        let mut ends = Vec::with_capacity(events.len());
        let mut entries = Vec::with_capacity(events.len());
        for mut event in events {
            let data = write_sse(&mut frames, event.cursor, event.kind.as_str(), &std::mem::take(&mut event.json));
            ends.push(frames.len());
            entries.push(Entry { event, data });
        }
        let sse = Frames { bytes: frames.into(), ends };
        Self { after, until, more, entries, sse, websocket: OnceLock::new() }
    }
}

/// Appends one text message. A server does not mask its messages, so they are the same for every client.
pub fn write_websocket(frames: &mut Vec<u8>, json: &[u8]) {
    // Writing to a `Vec` cannot fail.
    let _ =
        FrameHeader { opcode: OpCode::Data(Data::Text), ..FrameHeader::default() }.format(json.len() as u64, frames);
    frames.extend_from_slice(json);
}

/// Appends one frame, and returns the range of its data. Escaping here, and not when an event is written, also covers
/// the events that earlier releases stored.
pub fn write_sse(frames: &mut String, id: Cursor, kind: &str, json: &str) -> Range<usize> {
    let json = text::json_on_one_line(json);
    // Writing to a `String` cannot fail.
    let _ = write!(frames, "id: {id}\nevent: {kind}\ndata: {json}\n\n");
    let end = frames.len() - "\n\n".len();
    end - json.len()..end
}

/// The part of a batch that one subscriber gets.
#[derive(Clone)]
pub struct SelectedEvents {
    pub(super) batch: Arc<EventBatch>,
    /// Runs of entries: a single one when nothing is filtered out.
    pub(super) runs: Vec<Range<usize>>,
}

impl SelectedEvents {
    fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.runs.iter().flat_map(|run| &self.batch.entries[run.clone()])
    }

    pub fn count(&self) -> usize {
        self.runs.iter().map(Range::len).sum()
    }

    pub fn with_json(&self) -> impl Iterator<Item = (&StoredEvent, &str)> {
        self.entries().map(|entry| (&entry.event, self.batch.json(entry)))
    }

    pub fn last_of(&self, kind: EventType) -> Option<Seq> {
        self.entries().rfind(|entry| entry.event.kind == kind).map(|entry| entry.event.cursor.seq)
    }

    /// Leaves out what follows event `seq`.
    pub fn end_at(&mut self, seq: Seq) {
        let end = self.batch.entries.partition_point(|entry| entry.event.cursor.seq <= seq);
        self.runs.retain(|run| run.start < end);
        for run in &mut self.runs {
            run.end = run.end.min(end);
        }
    }

    pub fn sse(&self) -> Bytes {
        self.batch.sse.select(&self.runs)
    }

    pub fn websocket(&self) -> Bytes {
        self.batch.websocket().select(&self.runs)
    }
}
