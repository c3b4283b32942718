//! The output that one transaction loads, numbers, cuts to the limit and saves.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use tokio::sync::watch;

use super::printing::{AfterHead, NewChunk, Printing, mark};
use crate::job::{ClockTime, MinionId, Source, Time};
use crate::redact::Key;
use crate::store::{Chunk, Cursor, JobKey, OutputState, Result, Seq, Snapshot, StoreError, Tag, Transaction};

/// Wakes those who follow a job's output. Jobs share a few channels, so none has to be made or removed.
#[derive(Clone, Debug)]
pub struct OutputSignal(Arc<[watch::Sender<()>]>);

impl Default for OutputSignal {
    fn default() -> Self {
        Self((0..64).map(|_| watch::Sender::new(())).collect())
    }
}

impl OutputSignal {
    pub fn subscribe(&self, job: JobKey) -> watch::Receiver<()> {
        self.channel(job).subscribe()
    }

    fn channel(&self, job: JobKey) -> &watch::Sender<()> {
        &self.0[job.0.unsigned_abs() as usize % self.0.len()]
    }
}

pub struct LoadedOutput {
    /// The bytes that are kept for each minion.
    limit: u64,
    now: Time,
    minions: BTreeMap<(JobKey, MinionId), LoadedMinion>,
    last_chunks: BTreeMap<JobKey, Seq>,
    chunks: Vec<(JobKey, Chunk)>,
}

#[derive(Default)]
pub struct LoadedMinion {
    pub printing: Printing,
    pub deadline: Option<(Source, ClockTime)>,
    pub has_changed: bool,
}

impl LoadedOutput {
    pub fn new(limit: u64, now: Time) -> Self {
        Self { limit, now, minions: BTreeMap::new(), last_chunks: BTreeMap::new(), chunks: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.minions.is_empty()
    }

    /// It must have been loaded.
    pub fn of(&mut self, job: JobKey, minion: &MinionId) -> &mut LoadedMinion {
        self.minions.entry((job, minion.clone())).or_default()
    }

    pub fn wake_followers(&self, signal: &OutputSignal) {
        for &job in self.last_chunks.keys() {
            signal.channel(job).send_replace(());
        }
    }

    /// Loads these minions' states in one query.
    pub fn load(&mut self, store: &Snapshot, key: &Key, job: JobKey, minions: &[&MinionId]) -> Result<()> {
        let is_new = |minion: &&MinionId| !self.minions.contains_key(&(job, (*minion).clone()));
        let minions: Vec<_> = minions.iter().copied().filter(is_new).collect();
        if minions.is_empty() {
            return Ok(());
        }
        for OutputState { minion, deadline, mut encrypted, .. } in store.output_states(job, &minions)? {
            let printing = key.decrypt(&mut encrypted).ok().and_then(|json| serde_json::from_slice(json).ok());
            let printing =
                printing.ok_or_else(|| StoreError::Rejected("the state of some output is damaged".into()))?;
            self.minions.insert((job, minion), LoadedMinion { printing, deadline, has_changed: false });
        }
        for minion in minions {
            self.minions.entry((job, minion.clone())).or_default();
        }
        Ok(())
    }

    pub fn number_chunks(&mut self, store: &Snapshot, job: JobKey, minion: &MinionId) -> Result<()> {
        let Self { minions, last_chunks, chunks, limit, now } = self;
        let printing = &mut minions.entry((job, minion.clone())).or_default().printing;
        let last = match last_chunks.entry(job) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(store.last_chunk(job, None)?),
        };
        let (limit, time) = (*limit, *now);
        let new = std::mem::take(&mut printing.new_chunks).into_iter();
        for NewChunk { stream, part, line, start_byte, text } in new.flat_map(|chunk| chunk.split(limit as usize / 16))
        {
            *last += 1;
            if start_byte >= limit / 2 {
                printing.after_head.get_or_insert(AfterHead { seq: *last, line, start_byte });
            }
            let cursor = Cursor { seq: *last, tag: Tag::random() };
            chunks.push((job, Chunk { cursor, minion: minion.clone(), time, stream, part, line, start_byte, text }));
        }
        Ok(())
    }

    pub fn save(&mut self, store: &mut Transaction, key: &Key) -> Result<()> {
        store.add_chunks(&self.chunks)?;
        let mut states = Vec::new();
        for ((job, minion), mut own) in std::mem::take(&mut self.minions) {
            if !own.has_changed {
                continue;
            }
            self.cut_to_limit(store, job, &minion, &mut own.printing)?;
            let json = serde_json::to_vec(&own.printing).map_err(StoreError::failed)?;
            let encrypted = key.encrypt(json).map_err(StoreError::failed)?;
            states.push(OutputState {
                job,
                minion,
                deadline: own.deadline,
                last_line: own.printing.last_line,
                encrypted,
            });
        }
        store.save_output_states(&states)
    }

    /// Cuts a little more than it must, so that it is not needed at every report.
    fn cut_to_limit(
        &self,
        store: &mut Transaction,
        job: JobKey,
        minion: &MinionId,
        printing: &mut Printing,
    ) -> Result<()> {
        let limit = self.limit;
        let Some(after_head) = printing.after_head.filter(|_| printing.bytes - printing.bytes_cut > limit) else {
            return Ok(());
        };
        let AfterHead { seq, line, start_byte } = after_head;
        let Some((cursor, end)) = store.cut_output(job, minion, seq, printing.bytes - limit / 8 * 3)? else {
            return Ok(());
        };
        printing.bytes_cut = printing.bytes_cut.max(end - start_byte);
        // It takes the place of the last chunk that was cut, so a reader who is past that never sees it.
        let text = format!("\n{}", mark(&format!("{} bytes are left out here, at the limit", printing.bytes_cut)));
        let mark =
            Chunk { cursor, minion: minion.clone(), time: self.now, stream: None, part: None, line, start_byte, text };
        store.add_chunks(&[(job, mark)])
    }
}
