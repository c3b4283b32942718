//! Earlier jobs of the same call: how long they took, and how each minion did in them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::{JobKey, Param, Result, Seq, Snapshot, StoredJob, params};
use crate::job::{Estimate, Jid, Job, Minion, MinionId, MinionStatus, PreviousRun, Time};

/// For this many minions, it is quicker to read each one's history than to read whole jobs.
const FEW_MINIONS: usize = 16;
/// Reading whole jobs ends after this many of their rows for each minion that is still wanted.
const ROWS_PER_MINION: usize = 50;
const MAX_JOBS_AT_ONCE: usize = 1000;
/// How many older jobs are checked for having still been running.
const MAX_OVERLAPPING: usize = 100;

/// When a job was published or a minion began it, and the job's key to break ties.
type Position = (Time, JobKey);

struct OtherJob {
    position: Position,
    jid: Jid,
    start_seq: Seq,
    /// None while it runs.
    end_seq: Option<Seq>,
}

/// The minions whose previous runs are wanted, and the latest found so far for each.
struct Search<'a> {
    job: JobKey,
    call_digest: i64,
    own: HashMap<&'a str, Position>,
    found: HashMap<MinionId, (Position, PreviousRun)>,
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

    /// For each of these minions of the job that has one, its last earlier run of the same call.
    pub fn previous_runs<'m>(
        &self,
        stored: &StoredJob,
        minions: impl Iterator<Item = (&'m MinionId, &'m Minion)>,
    ) -> Result<HashMap<MinionId, PreviousRun>> {
        let StoredJob { key, job, .. } = stored;
        let position = |minion: &Minion| (minion.began_at().unwrap_or(job.published_at), *key);
        let own: HashMap<_, _> = minions.map(|(id, minion)| (id.as_str(), position(minion))).collect();
        let (Some(call_digest), Some(&latest)) = (job.call_digest(), own.values().max()) else {
            return Ok(HashMap::new());
        };
        let mut search = Search { job: *key, call_digest, own, found: HashMap::new() };
        let has_read_all = self.search_jobs(&mut search, latest)?;
        let mut found: HashMap<_, _> = search.found.into_iter().map(|(id, (_, run))| (id, run)).collect();
        if !has_read_all && found.len() < search.own.len() {
            for (name, position) in search.own {
                let id = MinionId::lossy(name);
                if !found.contains_key(&id) {
                    found.extend(self.search_history(call_digest, &id, position)?.map(|run| (id, run)));
                }
            }
        }
        Ok(found)
    }

    /// Reads whole jobs, latest first, while that pays. True if none is left. The latest usually has every minion, but a
    /// schedule makes a job for each, so it may take thousands.
    fn search_jobs(&self, search: &mut Search, mut before: Position) -> Result<bool> {
        let (mut jobs_at_once, mut rows_read, mut first_seq) = (1, 0, Seq::MAX);
        loop {
            let jobs = self.jobs_before(search, before, jobs_at_once)?;
            let Some(oldest) = jobs.last() else { return Ok(true) };
            before = oldest.position;
            first_seq = jobs.iter().map(|job| job.start_seq).fold(first_seq, Seq::min);
            let rows = self.search_in(search, &jobs)?;
            rows_read += rows.max(jobs.len());
            let wanted = search.own.len() - search.found.len();
            if wanted <= FEW_MINIONS || rows_read > wanted * ROWS_PER_MINION {
                break;
            }
            if rows < search.own.len() {
                jobs_at_once = (jobs_at_once * 4).min(MAX_JOBS_AT_ONCE);
            }
        }
        // A batch that began before those jobs may have reached a minion after them.
        let mut older = self.jobs_before(search, before, MAX_OVERLAPPING)?;
        let has_older = !older.is_empty();
        older.retain(|job| job.end_seq.is_none_or(|end| end > first_seq));
        self.search_in(search, &older)?;
        Ok(!has_older)
    }

    /// Latest first.
    fn jobs_before(&self, search: &Search, before: Position, limit: usize) -> Result<Vec<OtherJob>> {
        let sql = format!(
            "SELECT published_at, key, jid, start_seq, CASE WHEN status <> 'running' THEN finished_seq END FROM jobs {}
             WHERE call_digest = $1 AND (published_at, key) < ($2, $3) AND key <> $4
             ORDER BY published_at DESC, key DESC LIMIT $5",
            (self.db.dialect().using_index)("jobs_by_call")
        );
        self.db.all(&sql, &params![search.call_digest, before.0, before.1, search.job, limit], |row| {
            let position = (row.get(0)?, row.get(1)?);
            Ok(OtherJob { position, jid: row.get(2)?, start_seq: row.get(3)?, end_seq: row.get(4)? })
        })
    }

    /// Gives the number of rows that it read.
    fn search_in(&self, search: &mut Search, jobs: &[OtherJob]) -> Result<usize> {
        let is_in = self.db.dialect().is_in;
        let sql = format!(
            "SELECT job, name, status, began_at FROM minions WHERE {} AND name BETWEEN $2 AND $3 AND {}",
            is_in("job", "$1"),
            is_in("status", "$4")
        );
        let jobs: BTreeMap<_, _> = jobs.iter().map(|job| (job.position.1, job)).collect();
        let (first, last) = (search.own.keys().copied().min(), search.own.keys().copied().max());
        let params = params![Param::list(jobs.keys().copied()), first, last, statuses()];
        let rows: Vec<(JobKey, MinionId, MinionStatus, Option<Time>)> =
            self.db.all(&sql, &params, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?)))?;
        let count = rows.len();
        for (key, id, status, began_at) in rows {
            let position = (began_at.unwrap_or(jobs[&key].position.0), key);
            let is_earlier = search.own.get(id.as_str()).is_some_and(|own| position < *own);
            if is_earlier && search.found.get(&id).is_none_or(|(best, _)| *best < position) {
                search.found.insert(id, (position, PreviousRun { jid: jobs[&key].jid.clone(), status }));
            }
        }
        Ok(count)
    }

    fn search_history(&self, call_digest: i64, id: &MinionId, before: Position) -> Result<Option<PreviousRun>> {
        const BEGAN_AT: &str = "coalesce(began_at, published_at)";
        let dialect = self.db.dialect();
        let sql = format!(
            "SELECT jid, minions.status FROM minions {} CROSS JOIN jobs
             WHERE name = $1 AND key = job AND call_digest = $2 AND key <> $4 AND ({BEGAN_AT}, key) < ($3, $4) AND {}
             ORDER BY {BEGAN_AT} DESC, key DESC LIMIT 1",
            (dialect.using_index)("minions_by_name"),
            (dialect.is_in)("minions.status", "$5")
        );
        let params = params![id, call_digest, before.0, before.1, statuses()];
        self.db.optional(&sql, &params, |row| Ok(PreviousRun { jid: row.get(0)?, status: row.get(1)? }))
    }
}
