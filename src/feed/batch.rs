//! A run of events, encoded once for every subscriber and both transports.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::OnceCell;

use crate::job::{EventType, MinionId};
use crate::store::{Cursor, EventQuery, Head, JobKey, Result, Seq, Snapshot, StoredEvent};

const MAX_EVENTS: usize = 1024;
const MAX_BYTES: usize = 256 << 10;

pub struct Batch {
    /// The batch accounts for all of the log from just after here up to `until`.
    pub after: Seq,
    pub until: Cursor,
    /// The log went on past `until` when this was read.
    pub more: bool,
    pub entries: Vec<Entry>,
    /// Every event as an SSE frame. A WebSocket message is the `data` inside one.
    frames: Bytes,
}

pub struct Entry {
    /// Without its JSON, which has moved into the frames.
    pub event: StoredEvent,
    /// The job's minions, read for the first subscriber that filters on one and shared with the rest.
    pub roster: OnceCell<Vec<MinionId>>,
    frame: Range<usize>,
    data: Range<usize>,
}

impl Batch {
    /// Follows on from no position, so that everyone goes back to the store and has theirs checked.
    pub fn after_rewind(head: Cursor) -> Self {
        Self { after: Seq::MAX, until: head, more: false, entries: Vec::new(), frames: Bytes::new() }
    }

    /// The events after `after`; with `job`, only its own and those of no job.
    pub fn read(store: &dyn Snapshot, head: &Head, after: Seq, job: Option<JobKey>) -> Result<Self> {
        let (events, more) = store.events(&EventQuery { after, job, max_events: MAX_EVENTS, max_bytes: MAX_BYTES })?;
        let until = events.last().filter(|_| more).map_or(head.cursor, |last| last.cursor);

        let mut frames = String::with_capacity(events.iter().map(|event| event.json.len() + 64).sum());
        let entries = events.into_iter().map(|mut event| {
            let start = frames.len();
            let data = write_frame(&mut frames, event.cursor, event.kind.as_str(), &std::mem::take(&mut event.json));
            Entry { event, roster: OnceCell::new(), frame: start..frames.len(), data }
        });
        let entries = entries.collect();
        Ok(Self { after: after.max(head.floor.seq), until, more, entries, frames: frames.into() })
    }
}

/// Appends one SSE frame, and says where its data lies. JSON from serde holds no line break.
pub fn write_frame(frames: &mut String, id: Cursor, kind: &str, json: &str) -> Range<usize> {
    // Writing to a `String` cannot fail.
    let _ = write!(frames, "id: {id}\nevent: {kind}\ndata: {json}\n\n");
    let end = frames.len() - "\n\n".len();
    end - json.len()..end
}

/// The part of a batch that one subscriber gets.
pub struct Selection {
    pub(super) batch: Arc<Batch>,
    /// Runs of entries: a single one when nothing is filtered out.
    pub(super) runs: Vec<Range<usize>>,
}

impl Selection {
    fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.runs.iter().flat_map(|run| &self.batch.entries[run.clone()])
    }

    pub fn last_of(&self, kind: EventType) -> Option<Seq> {
        self.entries().rfind(|entry| entry.event.kind == kind).map(|entry| entry.event.cursor.seq)
    }

    /// Leaves out what follows event `seq`.
    pub fn end_at(&mut self, seq: Seq) {
        let end = self.batch.entries.partition_point(|entry| entry.event.cursor.seq <= seq);
        self.runs.retain(|run| run.start < end);
        self.runs.iter_mut().for_each(|run| run.end = run.end.min(end));
    }

    /// All of it as one piece, so that it takes one write. A single run is shared and not copied.
    pub fn sse(&self) -> Bytes {
        let Batch { entries, frames, .. } = &*self.batch;
        let span = |run: &Range<usize>| entries[run.start].frame.start..entries[run.end - 1].frame.end;
        match self.runs.as_slice() {
            [run] => frames.slice(span(run)),
            runs => runs.iter().map(|run| &frames[span(run)]).collect::<Vec<_>>().concat().into(),
        }
    }

    /// Each event's JSON.
    pub fn messages(&self) -> impl Iterator<Item = Bytes> {
        self.entries().map(|entry| self.batch.frames.slice(entry.data.clone()))
    }
}
