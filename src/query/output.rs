//! Reading a job's output, once or as it comes. A reader has only a position, so a slow one costs nobody else anything.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::{Queries, VisibleJob};
use crate::access::{Grants, VisiblePart};
use crate::feed::HEARTBEAT_AFTER;
use crate::input::glob::Globs;
use crate::job::{Jid, JobStatus, MinionId, OutputStream, SourcePolicy};
use crate::source::list::policies;
use crate::store::{Chunk, Cursor, Result, Seq, Tag};
use crate::system::clock;

const BYTES_PER_READ: usize = 256 << 10;
/// Bounds a page's work even if each byte came as a part of its own.
const MAX_WINDOW_CHUNKS: usize = 70_000;

/// Another node's output, and a minion's end, wake nobody.
const POLL: Duration = Duration::from_millis(150);
/// Lets a busy job's chunks gather, as a read costs much the same for many as for one.
const LEAST_INTERVAL: Duration = Duration::from_millis(25);
/// Salt's output and its return take different ways to the master, so the last of it may come after the end.
const LINGER: Duration = Duration::from_millis(1500);

/// Before a job's first chunk.
const START: Cursor = Cursor { seq: 0, tag: Tag(0) };

#[derive(Clone, Default)]
pub struct OutputFilter {
    pub minion: Option<Globs>,
    pub stream: Option<OutputStream>,
    pub after: Option<Cursor>,
    /// Only this many of each minion's last lines so far.
    pub tail: Option<usize>,
    /// Until the job has ended, or the one minion that is named.
    pub follow: bool,
}

impl OutputFilter {
    fn only_minion(&self) -> Option<MinionId> {
        self.minion.as_ref()?.literals().filter(|names| names.len() == 1)?.first()?.parse().ok()
    }

    fn has_minion(&self, minion: &MinionId) -> bool {
        self.minion.as_ref().is_none_or(|globs| globs.matches(minion.as_str()))
    }

    /// A mark may concern either stream.
    fn passes(&self, chunk: &Chunk) -> bool {
        self.has_minion(&chunk.minion)
            && (self.stream.is_none() || chunk.stream.is_none() || self.stream == chunk.stream)
    }
}

/// A chunk, and a byte in its text.
pub type TextPosition = (Seq, usize);

pub enum OutputRead {
    Chunks(Vec<Chunk>),
    /// Nothing has come for a while.
    Quiet,
    End,
    /// Retention has removed the job.
    Gone,
    /// What was read so far is no longer the job's output, as after a restore.
    Replaced,
}

pub struct OutputReader {
    queries: Queries,
    grants: Grants,
    /// Only its grants are used, which do not change as the job goes on.
    part: Option<Arc<VisiblePart>>,
    jid: Jid,
    filter: OutputFilter,
    pub position: Cursor,
    /// The cursor that was asked for is not from this store, so reading starts anew.
    pub was_reset: bool,
    /// Nothing was left to read even at the start.
    pub is_complete: bool,
    until: Seq,
    /// Where each minion's tail begins.
    tails: BTreeMap<MinionId, TextPosition>,
    written: watch::Receiver<()>,
}

impl Queries {
    /// None if the reader knows no such job.
    pub async fn output(&self, grants: Grants, jid: Jid, filter: OutputFilter) -> Result<Option<OutputReader>> {
        let queries = Self { reader: self.output_reader.clone(), ..self.clone() };
        let reading = queries.clone();
        let open = reading.read(grants.clone(), move |view| {
            let Some(job) = view.job(&jid)? else { return Ok(None) };
            let (store, key) = (job.store, job.stored.key);
            let last = store.last_chunk(key, None)?;
            let was_reset = filter.after.map_or(Ok(false), |after| job.lacks_chunk(after))?;
            let mut position = filter.after.filter(|_| !was_reset).unwrap_or(START);
            let tails = if filter.after.is_none() { job.tails(&filter)? } else { BTreeMap::new() };
            if let Some(before) = tails.values().map(|&(seq, _)| seq.saturating_sub(1)).min() {
                position = store.chunk_cursor(key, before)?.unwrap_or(Cursor { seq: before, ..START });
            }
            let has_more = job.last_chunk(&filter)? > position.seq;
            let is_complete = !has_more && !was_reset && (!filter.follow || job.output_has_ended(&filter)?);
            let until = if filter.follow { Seq::MAX } else { last };
            let written = queries.output_signal.subscribe(key);
            Ok(Some(OutputReader {
                queries,
                grants,
                part: job.part.clone(),
                jid,
                filter,
                position,
                was_reset,
                is_complete,
                until,
                tails,
                written,
            }))
        });
        open.await
    }
}

impl OutputReader {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<OutputRead> {
        let began = Instant::now();
        loop {
            self.written.mark_unchanged();
            let read_at = Instant::now();
            match self.read().await? {
                OutputRead::Chunks(mut chunks) => {
                    self.position = chunks.last().map_or(self.position, |last| last.cursor);
                    chunks.retain_mut(|chunk| {
                        self.part.as_ref().is_none_or(|part| part.granted.has(chunk.minion.as_str()))
                            && self.filter.passes(chunk)
                            && keep_tail(chunk, self.tails.get(&chunk.minion))
                    });
                    if !chunks.is_empty() {
                        return Ok(OutputRead::Chunks(chunks));
                    }
                }
                OutputRead::Quiet => {
                    // Whether it was woken or not, it is time to look again.
                    let _ = timeout(POLL, self.written.changed()).await;
                    sleep_until(read_at + LEAST_INTERVAL).await;
                }
                end => return Ok(end),
            }
            if began.elapsed() >= HEARTBEAT_AFTER {
                return Ok(OutputRead::Quiet);
            }
        }
    }

    async fn read(&self) -> Result<OutputRead> {
        let (jid, filter, position) = (self.jid.clone(), self.filter.clone(), self.position);
        let range = position.seq + 1..=self.until;
        let read = self.queries.read(self.grants.clone(), move |view| {
            let Some(job) = view.job(&jid)? else { return Ok(OutputRead::Gone) };
            let chunks = job.store.chunks(job.stored.key, filter.only_minion().as_ref(), range, BYTES_PER_READ)?;
            Ok(if chunks.is_empty() && filter.follow && !job.output_has_ended(&filter)? {
                OutputRead::Quiet
            } else if job.lacks_chunk(position)? {
                OutputRead::Replaced
            } else if chunks.is_empty() {
                OutputRead::End
            } else {
                OutputRead::Chunks(chunks)
            })
        });
        read.await
    }
}

/// Drops what comes before the tail. False if nothing is left.
fn keep_tail(chunk: &mut Chunk, tail: Option<&TextPosition>) -> bool {
    let Some(&(seq, byte)) = tail else { return true };
    if chunk.cursor.seq == seq {
        // The chunk may since have been cut, and a mark have taken its place.
        let before = chunk.text.get(..byte).filter(|_| chunk.stream.is_some()).unwrap_or("");
        chunk.line += before.matches('\n').count() as u64;
        chunk.text.drain(..before.len());
    }
    chunk.cursor.seq >= seq && !chunk.text.is_empty()
}

impl VisibleJob<'_> {
    /// Whether the cursor is from another store's output of this job. A chunk that was cut at the limit does not count.
    fn lacks_chunk(&self, cursor: Cursor) -> Result<bool> {
        Ok(match self.store.chunk_cursor(self.stored.key, cursor.seq)? {
            Some(own) => own != cursor,
            None => cursor.seq > self.store.last_chunk(self.stored.key, None)?,
        })
    }

    /// Of the one minion that is named, or else of all that are visible.
    fn last_chunk(&self, filter: &OutputFilter) -> Result<Seq> {
        let (key, only) = (self.stored.key, filter.only_minion());
        let Some(part) = &self.part else { return self.store.last_chunk(key, only.as_ref()) };
        let mut names = part.names().filter(|name| filter.has_minion(name));
        names.try_fold(0, |last, name| Ok(self.store.last_chunk(key, Some(name))?.max(last)))
    }

    fn output_has_ended(&self, filter: &OutputFilter) -> Result<bool> {
        let job = &self.stored.job;
        let minion = filter.only_minion().map(|name| self.minion(&name)).transpose()?.flatten();
        let ended_at = match minion {
            Some(minion) => minion.ended_at.filter(|_| !minion.status.is_awaited()),
            None => job.finished_at.filter(|_| job.status() != JobStatus::Running && job.counts.awaited() == 0),
        };
        let Some(ended_at) = ended_at else { return Ok(false) };
        let may_follow = policies().get(&job.source.kind) == Some(&SourcePolicy::Streams);
        let is_lingering = may_follow && (ended_at..ended_at + LINGER).contains(&clock::now());
        Ok(!is_lingering
            && !self
                .store
                .with_waiting_output(self.stored.key)?
                .iter()
                .any(|name| self.shows(name) && filter.has_minion(name)))
    }

    fn tails(&self, filter: &OutputFilter) -> Result<BTreeMap<MinionId, TextPosition>> {
        let Some(lines) = filter.tail else { return Ok(BTreeMap::new()) };
        let names = filter.only_minion().map_or_else(|| self.store.roster(self.stored.key), |name| Ok(vec![name]))?;
        let mut tails = BTreeMap::new();
        for name in names.into_iter().filter(|name| self.shows(name) && filter.has_minion(name)) {
            tails.extend(self.tail(&name, filter, lines, usize::MAX)?.map(|start| (name, start)));
        }
        Ok(tails)
    }

    /// Where a minion's last lines begin, but no further back than about `max_bytes`. None if it has printed nothing.
    fn tail(
        &self,
        minion: &MinionId,
        filter: &OutputFilter,
        lines: usize,
        max_bytes: usize,
    ) -> Result<Option<TextPosition>> {
        let (mut start, mut lines_left, mut bytes) = (None, lines, 0);
        let mut before = Seq::MAX;
        loop {
            let chunks =
                self.store.chunks_backward(self.stored.key, minion, 0..=before, max_bytes.min(BYTES_PER_READ))?;
            let Some(oldest) = chunks.last() else { return Ok(start) };
            before = oldest.cursor.seq - 1;
            for Chunk { cursor, text, .. } in chunks.iter().filter(|chunk| filter.passes(chunk)) {
                if lines == 0 {
                    return Ok(Some((cursor.seq + 1, 0)));
                }
                // The line break at the very end begins no line.
                let searched = if start.is_none() { text.strip_suffix('\n').unwrap_or(text) } else { text };
                for (at, _) in searched.rmatch_indices('\n') {
                    lines_left -= 1;
                    if lines_left == 0 || bytes + text.len() - at > max_bytes {
                        return Ok(Some((cursor.seq, at + 1)));
                    }
                }
                bytes += text.len();
                start = Some((cursor.seq, text.ceil_char_boundary(bytes.saturating_sub(max_bytes))));
                if bytes >= max_bytes {
                    return Ok(start);
                }
            }
        }
    }

    /// For a page: a minion's output from the line with this number on, or else its last `lines`. It has about
    /// `max_bytes` at most. Also says whether more follows.
    pub fn output_window(
        &self,
        minion: &MinionId,
        from: Option<u64>,
        lines: usize,
        max_bytes: usize,
    ) -> Result<(Vec<Chunk>, bool)> {
        let key = self.stored.key;
        let start = match from {
            _ if !self.shows(minion) => None,
            Some(number) => Some((self.store.chunk_with_line(key, minion, number.saturating_sub(1))?, 0)),
            None => self.tail(minion, &OutputFilter::default(), lines, max_bytes)?,
        };
        let Some(start @ (first, _)) = start else { return Ok((Vec::new(), false)) };
        let last = self.store.last_chunk(key, Some(minion))?;
        let mut chunks = Vec::<Chunk>::new();
        let (mut next, mut bytes) = (first, 0);
        // The first chunk may lie mostly before the window, so it does not count.
        while next <= last && (from.is_none() || bytes < max_bytes) && chunks.len() < MAX_WINDOW_CHUNKS {
            let read = self.store.chunks(key, Some(minion), next..=last, max_bytes)?;
            next = read.last().map_or(last, |chunk| chunk.cursor.seq) + 1;
            chunks.extend(read);
            bytes = chunks.iter().skip(1).map(|chunk| chunk.text.len()).sum();
        }
        chunks.retain_mut(|chunk| keep_tail(chunk, Some(&start)));
        Ok((chunks, next <= last))
    }

    /// The end of the latest line of each of these minions that has printed one.
    pub fn last_lines(&self, minions: &[&MinionId]) -> Result<BTreeMap<MinionId, String>> {
        let states =
            if minions.is_empty() { Vec::new() } else { self.store.output_states(self.stored.key, minions)? };
        Ok(states
            .into_iter()
            .filter(|state| self.shows(&state.minion))
            .map(|state| (state.minion, state.last_line))
            .collect())
    }
}
