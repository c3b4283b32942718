//! Earlier jobs of the same call: how long they took, and how each minion did in them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::{JobKey, Param, Result, Snapshot, StoredJob, params};
use crate::job::{Estimate, Jid, Job, MinionId, MinionStatus, PreviousRun, Time};

/// For this many minions, it is quicker to read each one's history than to read whole jobs.
const FEW_MINIONS: usize = 16;
/// Reading whole jobs ends after this many of their rows for each minion that is wanted.
const ROWS_PER_MINION: usize = 50;
const MAX_JOBS_AT_ONCE: usize = 1000;

/// The jobs of a call that were published before some job.
#[derive(Clone, Copy)]
struct Earlier {
    call_digest: i64,
    before: (Time, JobKey),
}

impl Earlier {
    const SQL: &str = "call_digest = $1 AND (published_at, key) < ($2, $3)";

    fn params(self) -> Vec<Param<'static>> {
        params![self.call_digest, self.before.0, self.before.1]
    }
}

fn statuses() -> Param<'static> {
    Param::list(PreviousRun::STATUSES.map(MinionStatus::as_str))
}

impl Snapshot<'_> {
    pub fn estimate(&self, key: JobKey, job: &Job) -> Result<Option<Estimate>> {
        let Some(digest) = job.timing_digest() else { return Ok(None) };
        let sql = format!(
            "SELECT took FROM jobs {} WHERE timing_digest = $1 AND key < $2 AND took IS NOT NULL ORDER BY key DESC LIMIT {}",
            (self.db.dialect().using_index)("jobs_by_timing"),
            Estimate::SAMPLES
        );
        Ok(Estimate::new(self.db.all(&sql, &params![digest, key], |row| row.get(0).map(Duration::from_millis))?))
    }

    /// For each of these minions that has one, its last earlier run of the job's call.
    pub fn previous_runs(&self, job: &StoredJob, minions: &[&MinionId]) -> Result<HashMap<MinionId, PreviousRun>> {
        let mut found = HashMap::new();
        let Some(call_digest) = job.job.call_digest() else { return Ok(found) };
        let mut earlier = Earlier { call_digest, before: (job.job.published_at, job.key) };
        let mut wanted: HashSet<_> = minions.iter().copied().collect();
        let (mut jobs_at_once, mut rows_read) = (1, 0);
        // The latest job usually has them all. But a schedule makes a job for each minion, so it may take thousands.
        while !wanted.is_empty() {
            let jobs = self.earlier_jobs(earlier, jobs_at_once)?;
            let Some((&oldest, _)) = jobs.first_key_value() else { return Ok(found) };
            let rows = self.ended_minions(&jobs, &wanted)?;
            if rows.len() < minions.len() {
                jobs_at_once = (jobs_at_once * 4).min(MAX_JOBS_AT_ONCE);
            }
            rows_read += rows.len().max(jobs.len());
            for (name, run) in rows {
                if wanted.remove(&name) {
                    found.insert(name, run);
                }
            }
            earlier.before = oldest;
            if wanted.len() <= FEW_MINIONS || rows_read > wanted.len() * ROWS_PER_MINION {
                break;
            }
        }
        for name in wanted {
            found.extend(self.previous_run(earlier, name)?.map(|run| (name.clone(), run)));
        }
        Ok(found)
    }

    fn earlier_jobs(&self, earlier: Earlier, limit: usize) -> Result<BTreeMap<(Time, JobKey), Jid>> {
        let sql = format!(
            "SELECT published_at, key, jid FROM jobs {} WHERE {} ORDER BY published_at DESC, key DESC LIMIT $4",
            (self.db.dialect().using_index)("jobs_by_call"),
            Earlier::SQL
        );
        let params = [earlier.params(), params![limit]].concat();
        Ok(BTreeMap::from_iter(self.db.all(&sql, &params, |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?))
    }

    /// The runs in these jobs, the latest job's first. It may include minions that are not wanted.
    fn ended_minions(
        &self,
        jobs: &BTreeMap<(Time, JobKey), Jid>,
        wanted: &HashSet<&MinionId>,
    ) -> Result<Vec<(MinionId, PreviousRun)>> {
        let is_in = self.db.dialect().is_in;
        let sql = format!(
            "SELECT job, name, status FROM minions WHERE {} AND name BETWEEN $2 AND $3 AND {}",
            is_in("job", "$1"),
            is_in("status", "$4")
        );
        let (first, last) = (wanted.iter().copied().min(), wanted.iter().copied().max());
        let params = params![Param::list(jobs.keys().map(|&(_, key)| key)), first, last, statuses()];
        let mut by_job = HashMap::<JobKey, Vec<_>>::new();
        for (job, name, status) in self.db.all(&sql, &params, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))? {
            by_job.entry(job).or_default().push((name, status));
        }
        let mut runs = Vec::new();
        for ((_, key), jid) in jobs.iter().rev() {
            let minions = by_job.remove(key).into_iter().flatten();
            runs.extend(minions.map(|(name, status)| (name, PreviousRun { jid: jid.clone(), status })));
        }
        Ok(runs)
    }

    fn previous_run(&self, earlier: Earlier, name: &MinionId) -> Result<Option<PreviousRun>> {
        let dialect = self.db.dialect();
        let sql = format!(
            "SELECT jid, minions.status FROM minions {} CROSS JOIN jobs
             WHERE name = $4 AND key = job AND {} AND {} ORDER BY published_at DESC, key DESC LIMIT 1",
            (dialect.using_index)("minions_by_name"),
            Earlier::SQL,
            (dialect.is_in)("minions.status", "$5")
        );
        let params = [earlier.params(), params![name, statuses()]].concat();
        self.db.optional(&sql, &params, |row| Ok(PreviousRun { jid: row.get(0)?, status: row.get(1)? }))
    }
}
