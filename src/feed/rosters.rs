//! A cache of each job's minion names, shared by all subscribers with a `minion` filter.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::job::{MAX_MINIONS, MinionId};
use crate::store::{JobKey, Reader, Result, Seq};

const MAX_JOBS: usize = 64;
const MAX_NAMES: usize = 2 * MAX_MINIONS;

/// Sorted.
pub type Roster = Arc<[MinionId]>;

pub struct Rosters {
    reader: Reader,
    /// Oldest first, each with the head of the log at which it was read.
    kept: Mutex<VecDeque<(JobKey, Seq, Roster)>>,
    /// Lets subscribers that want the same roster share one read.
    reading: tokio::sync::Mutex<()>,
}

impl Rosters {
    pub fn new(reader: Reader) -> Self {
        Self { reader, kept: Mutex::default(), reading: Default::default() }
    }

    /// As of event `seq`, or later.
    pub async fn of(&self, job: JobKey, seq: Seq) -> Result<Roster> {
        if let Some(roster) = self.find(job, seq) {
            return Ok(roster);
        }
        let _reading = self.reading.lock().await;
        if let Some(roster) = self.find(job, seq) {
            return Ok(roster);
        }
        let read = self.reader.read(move |store| Ok((store.head()?.cursor.seq, Roster::from(store.roster(job)?))));
        let (head, roster) = read.await?;
        let mut kept = self.kept.lock();
        kept.retain(|(key, ..)| *key != job);
        kept.push_back((job, head, roster.clone()));
        while kept.len() > MAX_JOBS || kept.iter().map(|(.., roster)| roster.len()).sum::<usize>() > MAX_NAMES {
            kept.pop_front();
        }
        Ok(roster)
    }

    pub fn forget_all(&self) {
        self.kept.lock().clear();
    }

    fn find(&self, job: JobKey, seq: Seq) -> Option<Roster> {
        self.kept.lock().iter().find(|&&(key, head, _)| key == job && head >= seq).map(|(.., roster)| roster.clone())
    }
}
