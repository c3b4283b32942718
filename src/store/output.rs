//! What minions print. It is kept apart from the event log, in chunks that are numbered within their job.

use std::ops::RangeInclusive;

use super::sql::Row;
use super::{Cursor, JobKey, Param, Result, Seq, Snapshot, StoreError, Transaction, params, tables};
use crate::job::{ClockTime, Jid, MinionId, OutputStream, Source, Time};

/// Below this size zstd saves too little to pay for its set-up.
const COMPRESS_FROM: usize = 512;
/// No UTF-8 text begins as a zstd frame does.
const ZSTD_START: &[u8] = &[0x28, 0xb5];

const CHUNKS_PER_READ: usize = 1000;
const COLUMNS: &str = "seq, tag, minion, time, stream, part, line, start_byte, packed";

/// A piece of one minion's output, redacted and in its place.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// In its job's output, and not in the event log.
    pub cursor: Cursor,
    pub minion: MinionId,
    pub time: Time,
    /// None for a mark of ours.
    pub stream: Option<OutputStream>,
    pub part: Option<u64>,
    /// How many lines and bytes the minion had printed before it.
    pub line: u64,
    pub start_byte: u64,
    pub text: String,
}

/// What the journal needs to go on with one minion's output.
pub struct OutputState {
    pub job: JobKey,
    pub minion: MinionId,
    /// When to stop waiting for more, on this source's clock.
    pub deadline: Option<(Source, ClockTime)>,
    /// The end of its latest line that has text.
    pub last_line: String,
    /// It may hold text that has not been redacted yet.
    pub encrypted: Vec<u8>,
}

impl Snapshot<'_> {
    /// The job's latest chunk, or that of one minion. 0 if there is none.
    pub fn last_chunk(&self, job: JobKey, minion: Option<&MinionId>) -> Result<Seq> {
        let sql = format!("SELECT seq FROM {} ORDER BY seq DESC LIMIT 1", self.chunks_of(minion));
        Ok(self.db.optional(&sql, &params![job, minion.map_or("", MinionId::as_str)], |row| row.get(0))?.unwrap_or(0))
    }

    /// None if that chunk has been cut out, or never was.
    pub fn chunk_cursor(&self, job: JobKey, seq: Seq) -> Result<Option<Cursor>> {
        self.db.optional("SELECT seq, tag FROM output WHERE job = $1 AND seq = $2", &params![job, seq], |row| {
            row.cursor(0)
        })
    }

    /// The first chunks in `range`, up to the one that reaches `max_bytes`.
    pub fn chunks(
        &self,
        job: JobKey,
        minion: Option<&MinionId>,
        range: RangeInclusive<Seq>,
        max_bytes: usize,
    ) -> Result<Vec<Chunk>> {
        self.read_chunks(job, minion, range, max_bytes, "")
    }

    /// The same from the end of `range`, and newest first.
    pub fn chunks_backward(
        &self,
        job: JobKey,
        minion: &MinionId,
        range: RangeInclusive<Seq>,
        max_bytes: usize,
    ) -> Result<Vec<Chunk>> {
        self.read_chunks(job, Some(minion), range, max_bytes, "DESC")
    }

    /// The sizes are read first, because PostgreSQL would send every row that a query selects.
    fn read_chunks(
        &self,
        job: JobKey,
        minion: Option<&MinionId>,
        range: RangeInclusive<Seq>,
        max_bytes: usize,
        order: &str,
    ) -> Result<Vec<Chunk>> {
        let rows = format!("{} AND seq >= $3 AND seq <= $4 ORDER BY seq {order} LIMIT $5", self.chunks_of(minion));
        let params = |count| params![job, minion.map_or("", MinionId::as_str), *range.start(), *range.end(), count];
        let sizes: Vec<usize> =
            self.db.all(&format!("SELECT bytes FROM {rows}"), &params(CHUNKS_PER_READ), |row| row.get(0))?;
        let mut bytes = 0;
        let fitting = sizes.iter().take_while(|&&size| {
            bytes += size;
            bytes - size < max_bytes
        });
        match fitting.count() {
            0 => Ok(Vec::new()),
            count => self.db.all(&format!("SELECT {COLUMNS} FROM {rows}"), &params(count), chunk),
        }
    }

    /// `$1` is the job, and `$2` the minion or nothing.
    fn chunks_of(&self, minion: Option<&MinionId>) -> String {
        let using = self.db.dialect().using_index;
        match minion {
            Some(_) => format!("output {} WHERE job = $1 AND minion = $2", using("output_by_minion")),
            None => format!("output {} WHERE job = $1 AND $2 = ''", using("output_by_job")),
        }
    }

    /// The chunk in which the line begins that follows this many others.
    pub fn chunk_with_line(&self, job: JobKey, minion: &MinionId, lines_before: u64) -> Result<Seq> {
        let sql = format!("SELECT seq FROM {} AND line < $3 ORDER BY seq DESC LIMIT 1", self.chunks_of(Some(minion)));
        Ok(self.db.optional(&sql, &params![job, minion, lines_before], |row| row.get(0))?.unwrap_or(0))
    }

    /// Those of these minions of the job that have printed something.
    pub fn output_states(&self, job: JobKey, minions: &[&MinionId]) -> Result<Vec<OutputState>> {
        let sql = format!(
            "SELECT minion, source_path, deadline, last_line, encrypted FROM output_states WHERE job = $1 AND {}",
            (self.db.dialect().is_in)("minion", "$2")
        );
        self.db.all(&sql, &params![job, Param::list(minions.iter().copied())], |row| {
            let deadline = row.get::<Option<Source>>(1)?.zip(row.get::<Option<i64>>(2)?.map(ClockTime::from_millis));
            Ok(OutputState { job, minion: row.get(0)?, deadline, last_line: row.get(3)?, encrypted: row.get(4)? })
        })
    }

    /// The job's minions that have output which is not in chunks yet, but will be by a deadline.
    pub fn with_waiting_output(&self, job: JobKey) -> Result<Vec<MinionId>> {
        let index = (self.db.dialect().using_index)("output_states_by_deadline");
        let sql = format!("SELECT minion FROM output_states {index} WHERE deadline IS NOT NULL AND job = $1");
        self.db.all(&sql, &params![job], |row| row.get(0))
    }

    /// Up to `limit` of each source's minions whose deadline for output has passed.
    pub fn due_output(&self, until: &[(Source, ClockTime)], limit: usize) -> Result<Vec<(Jid, MinionId)>> {
        let index = (self.db.dialect().using_index)("output_states_by_deadline");
        let (mut selects, mut params) = (Vec::new(), params![limit]);
        for (source, time) in until {
            params.extend(params![source, time.millis()]);
            let last = params.len();
            selects.push(format!(
                "SELECT jid, minion FROM (
                     SELECT job, minion FROM output_states {index}
                     WHERE source_path = ${} AND deadline <= ${last} ORDER BY deadline LIMIT $1
                 ) AS due CROSS JOIN jobs WHERE key = job",
                last - 1
            ));
        }
        if selects.is_empty() {
            return Ok(Vec::new());
        }
        self.db.all(&selects.join(" UNION ALL "), &params, |row| Ok((row.get(0)?, row.get(1)?)))
    }
}

impl Transaction<'_> {
    pub fn add_chunks(&mut self, chunks: &[(JobKey, Chunk)]) -> Result<()> {
        if chunks.is_empty() {
            return Ok(());
        }
        let mut compressor = zstd::bulk::Compressor::new(1).map_err(StoreError::failed)?;
        let mut compress =
            |text: &str| (text.len() >= COMPRESS_FROM).then(|| compressor.compress(text.as_bytes()).ok());
        let compressed: Vec<_> = chunks.iter().map(|(_, chunk)| compress(&chunk.text).flatten()).collect();
        let mut rows = chunks.iter().zip(&compressed).map(|((job, chunk), compressed)| {
            let Chunk { cursor, minion, time, stream, part, line, start_byte, text } = chunk;
            let packed = Param::from(compressed.as_deref().unwrap_or(text.as_bytes()));
            let stream = stream.map(OutputStream::as_str);
            params![*job, cursor.seq, cursor.tag, minion, *time, stream, *part, *line, *start_byte, text.len(), packed]
        });
        self.db.insert(&tables::OUTPUT, &mut rows, "")
    }

    pub fn save_output_states(&mut self, states: &[OutputState]) -> Result<()> {
        if states.is_empty() {
            return Ok(());
        }
        let rows = states.iter().map(|OutputState { job, minion, deadline, last_line, encrypted }| {
            let (source, deadline) = deadline.as_ref().map(|(source, at)| (source, at.millis())).unzip();
            params![*job, minion, source, deadline, last_line.as_str(), &encrypted[..]]
        });
        self.db.put(&tables::OUTPUT_STATES, rows)
    }

    /// Removes a minion's chunks from `first` on that begin before `kept_from`. Gives the last one removed, and the byte
    /// at which it ends.
    pub fn cut_output(
        &mut self,
        job: JobKey,
        minion: &MinionId,
        first: Seq,
        kept_from: u64,
    ) -> Result<Option<(Cursor, u64)>> {
        let sql = format!(
            "SELECT seq, tag, start_byte + bytes FROM {} AND seq >= $3 AND start_byte < $4 ORDER BY seq DESC LIMIT 1",
            self.chunks_of(Some(minion))
        );
        let last =
            self.db.optional(&sql, &params![job, minion, first, kept_from], |row| Ok((row.cursor(0)?, row.get(2)?)))?;
        if let Some((last, _)) = last {
            let condition = "job = $1 AND minion = $2 AND seq >= $3 AND seq <= $4";
            self.db.delete(&tables::OUTPUT, condition, &params![job, minion, first, last.seq], None)?;
        }
        Ok(last)
    }
}

fn chunk(row: &Row) -> Result<Chunk> {
    let mut bytes: Vec<u8> = row.get(8)?;
    if bytes.starts_with(ZSTD_START) {
        bytes = zstd::decode_all(&bytes[..])
            .map_err(|error| StoreError::failed(format_args!("stored output is damaged: {error}")))?;
    }
    Ok(Chunk {
        cursor: row.cursor(0)?,
        minion: row.get(2)?,
        time: row.get(3)?,
        stream: row.get(4)?,
        part: row.get(5)?,
        line: row.get(6)?,
        start_byte: row.get(7)?,
        text: String::from_utf8_lossy(&bytes).into(),
    })
}
