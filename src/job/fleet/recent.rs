//! A minion's latest full runs, and the sum of those before them. It needs no job, so it outlives retention.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::run::{Findings, FullRun, RunResult};
use super::streaks::Streaks;
use crate::job::Time;

const MAX_RECENT: usize = 10;

/// Which runs a job's news concerns.
#[must_use]
#[derive(PartialEq, Eq)]
pub enum Placed {
    Recent,
    /// The caller must now call [`RecentRuns::sum_earlier_again`].
    Earlier,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct RecentRuns {
    earlier: Option<Streaks>,
    /// Oldest first.
    recent: Vec<RunResult>,
}

impl RecentRuns {
    /// None if there has been no run.
    pub fn streaks(&self) -> Option<Streaks> {
        Streaks::sum(self.earlier.clone(), &self.recent)
    }

    /// Oldest first.
    pub fn runs(&self) -> impl Iterator<Item = &FullRun> {
        self.recent.iter().map(|result| &result.run)
    }

    /// Takes what a job now says, in place of anything that it said before.
    pub fn put(&mut self, job: i64, published_at: Time, result: Option<RunResult>) -> Placed {
        let was_recent = self.recent.extract_if(.., |known| known.run.job == job).count() > 0;
        // A run never begins before its job, so only an old job can have had one among the earlier runs.
        let may_have_been_earlier = !was_recent && self.is_among_earlier((published_at, job));
        if let Some(result) = result {
            let position = result.run.position();
            if self.is_among_earlier(position) {
                return Placed::Earlier;
            }
            self.recent.insert(self.recent.partition_point(|known| known.run.position() < position), result);
        }
        let excess = self.recent.len().saturating_sub(MAX_RECENT);
        self.earlier = Streaks::sum(self.earlier.take(), &self.recent[..excess]);
        self.recent.drain(..excess);
        if may_have_been_earlier { Placed::Earlier } else { Placed::Recent }
    }

    fn is_among_earlier(&self, position: (Time, i64)) -> bool {
        self.earlier.as_ref().is_some_and(|earlier| position <= earlier.last.position())
    }

    /// `kept` is every full run of the minion whose job is still stored. `changed` are the jobs that were just put.
    pub fn sum_earlier_again(&mut self, mut kept: Vec<RunResult>, changed: &[i64]) {
        let Some(old) = self.earlier.take() else { return };
        let is_whole = changed.contains(&old.first_job) || kept.iter().any(|result| result.run.job == old.first_job);
        kept.retain(|result| self.runs().all(|run| run.job != result.run.job));
        kept.sort_by_key(|result| result.run.position());
        if is_whole {
            self.earlier = Streaks::sum(None, &kept);
            return;
        }
        // Retention has removed the oldest runs. One that belongs among those has no place in a streak.
        let start = kept.iter().position(|result| !changed.contains(&result.run.job)).unwrap_or(kept.len());
        let (unplaced, placed) = kept.split_at(start);
        let mut sum = Streaks::sum(None, placed).unwrap_or_else(|| old.clone());
        if let Some(first) = placed.first() {
            sum.extend_back(&first.run, &old);
        }
        let successes = unplaced.iter().map(|result| result.run.clone()).filter(FullRun::is_success);
        sum.last_success = successes.chain(sum.last_success.take()).max_by_key(FullRun::position);
        self.earlier = Some(sum);
    }
}

/// Runs in a row mostly find the same, so each has only the index of its findings.
#[derive(Serialize, Deserialize)]
struct Stored {
    earlier: Option<Streaks>,
    recent: Vec<(FullRun, usize)>,
    findings: Vec<Arc<Findings>>,
}

impl From<RecentRuns> for Stored {
    fn from(runs: RecentRuns) -> Self {
        let mut stored = Self { earlier: runs.earlier, recent: Vec::new(), findings: Vec::new() };
        for RunResult { run, findings } in runs.recent {
            let known = stored.findings.iter().position(|known| *known == findings);
            stored.recent.push((run, known.unwrap_or(stored.findings.len())));
            if known.is_none() {
                stored.findings.push(findings);
            }
        }
        stored
    }
}

impl TryFrom<Stored> for RecentRuns {
    type Error = &'static str;

    fn try_from(Stored { earlier, recent, findings }: Stored) -> Result<Self, Self::Error> {
        let result = |(run, index): (FullRun, usize)| Some(RunResult { run, findings: findings.get(index)?.clone() });
        let recent = recent.into_iter().map(result).collect::<Option<_>>().ok_or("a run's findings are missing")?;
        Ok(Self { earlier, recent })
    }
}
