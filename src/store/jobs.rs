//! Jobs, with their calls, minions, returns and deadlines.

use std::collections::BTreeMap;

use super::search::search_text;
use super::sql::{Conditions, Row};
use super::{
    Due, JobKey, MinionFilter, Param, Result, Seq, Snapshot, StoreError, StoreSize, StoredJob, Transaction, WholeJob,
    params, tables,
};
use crate::input::glob::Globs;
use crate::job::{
    Call, ClockTime, Jid, JobStatus, KeptReturn, LauncherId, Minion, MinionId, MinionStatus, Output, Purpose,
    ReturnRole, ReturnsReview, Source, Time,
};

/// What [`stored_job`] reads.
pub const JOB_COLUMNS: &str = "jobs.key, state, start_seq, start_tag, finished_seq, launcher";

pub fn stored_job(row: &Row) -> Result<StoredJob> {
    let (start, finished_seq, launcher) = (row.cursor(2)?, row.get(4)?, row.get(5)?);
    Ok(StoredJob { key: row.get(0)?, job: row.json(1)?, start, finished_seq, launcher })
}

impl Snapshot<'_> {
    /// Those that exist, in any order.
    pub fn named_jobs(&self, jids: &[&Jid]) -> Result<Vec<StoredJob>> {
        let condition = (self.db.dialect().is_in)("jid", "$1");
        let sql = format!("SELECT {JOB_COLUMNS} FROM jobs WHERE {condition}");
        self.db.all(&sql, &[Param::list(jids.iter().copied())], stored_job)
    }

    pub fn job(&self, jid: &Jid) -> Result<Option<StoredJob>> {
        Ok(self.named_jobs(&[jid])?.pop())
    }

    pub fn call(&self, job: JobKey) -> Result<Call> {
        let sql = r#"SELECT fun, "user", tgt, arg, tgt_type, altered FROM calls JOIN jobs ON key = job WHERE job = $1"#;
        self.db.one(sql, &params![job], |row| {
            let (fun, user, tgt) = (row.get(0)?, row.get(1)?, row.get(2)?);
            Ok(Call { fun, user, tgt, arg: row.json(3)?, tgt_type: row.get(4)?, altered: row.get(5)?, dry_run: None })
        })
    }

    /// By name.
    pub fn minions(&self, job: JobKey, filter: &MinionFilter) -> Result<Vec<(MinionId, Minion)>> {
        let condition =
            if filter.statuses.is_some() { (self.db.dialect().is_in)("status", "$4") } else { "true".into() };
        let sql = format!(
            "SELECT name, state FROM minions WHERE job = $1 AND name > $2 AND {condition} ORDER BY name LIMIT $3"
        );
        let after = filter.after.as_ref().map_or("", MinionId::as_str);
        let statuses = Param::list(filter.statuses.iter().flatten().map(|status| status.as_str()));
        let params = params![job, after, filter.limit.unwrap_or(usize::MAX), statuses];
        self.db.all(&sql, &params, |row| Ok((row.get(0)?, row.json(1)?)))
    }

    /// Those whose names match, by name.
    pub fn minions_within(&self, job: JobKey, globs: &Globs) -> Result<Vec<(MinionId, Minion)>> {
        let mut conditions = Conditions::new(self.db.dialect());
        conditions.add("job = ?", job);
        let is_within = conditions.within("name", globs);
        let sql = format!("SELECT name, state FROM minions WHERE {} AND {is_within} ORDER BY name", conditions.sql);
        self.db.all(&sql, &conditions.params, |row| Ok((row.get(0)?, row.json(1)?)))
    }

    /// With only those of its minions that pass `filter`.
    pub fn whole_job(&self, stored: &StoredJob, filter: &MinionFilter) -> Result<WholeJob> {
        Ok(WholeJob {
            job: stored.job.clone(),
            call: self.call(stored.key)?,
            minions: self.minions(stored.key, filter)?,
        })
    }

    /// One answer for each name, in their order.
    pub fn named_minions(&self, names: &[(JobKey, &MinionId)]) -> Result<Vec<Option<Minion>>> {
        let pairs: Vec<_> = names.iter().map(|(job, name)| (job.0, name)).collect();
        self.db.all(self.db.dialect().named_minions, &[Param::json(&pairs)], |row| row.json(0))
    }

    /// Those of these that the job has, in their order.
    pub fn some_minions<'m>(
        &self,
        job: JobKey,
        names: impl Iterator<Item = &'m MinionId>,
    ) -> Result<Vec<(MinionId, Minion)>> {
        let names: Vec<_> = names.map(|name| (job, name)).collect();
        let minions = if names.is_empty() { Vec::new() } else { self.named_minions(&names)? };
        Ok(names.into_iter().zip(minions).filter_map(|((_, name), minion)| Some((name.clone(), minion?))).collect())
    }

    pub fn minion(&self, job: JobKey, name: &MinionId) -> Result<Option<Minion>> {
        Ok(self.named_minions(&[(job, name)])?.pop().flatten())
    }

    /// The names of all of a job's minions, sorted.
    pub fn roster(&self, job: JobKey) -> Result<Vec<MinionId>> {
        self.db.all("SELECT name FROM minions WHERE job = $1 ORDER BY name", &params![job], |row| row.get(0))
    }

    /// Only their names and statuses, which is several times cheaper than reading them whole.
    pub fn unsuccessful_minions(&self, job: JobKey) -> Result<Vec<(MinionId, MinionStatus)>> {
        let sql = "SELECT name, status FROM minions WHERE job = $1 AND status <> 'succeeded'";
        self.db.all(sql, &params![job], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The ordinal and the role of each of a minion's returns, in the order in which they came.
    pub fn return_roles(&self, job: JobKey, minion: &MinionId) -> Result<Vec<(usize, ReturnRole)>> {
        let sql = "SELECT ordinal, role FROM returns WHERE job = $1 AND minion = $2 ORDER BY ordinal";
        self.db.all(sql, &params![job, minion], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// They are read one at a time, because a minion can have a hundred, of 30 MB each.
    pub fn one_return(&self, job: JobKey, minion: &MinionId, ordinal: usize) -> Result<Output> {
        let sql = "SELECT packed FROM returns WHERE job = $1 AND minion = $2 AND ordinal = $3";
        self.db.one(sql, &params![job, minion, ordinal], |row| self.unpack(row.get(0)?))
    }

    /// Works out what a format before 4 did not store of a minion's returns.
    pub fn review_returns(&self, job: JobKey, minion: &MinionId) -> Result<ReturnsReview> {
        let mut review = ReturnsReview::default();
        for (ordinal, role) in self.return_roles(job, minion)? {
            review.add(minion, role, &self.one_return(job, minion, ordinal)?);
        }
        Ok(review)
    }

    /// The return that counts as the minion's result.
    pub fn standing_return(&self, job: JobKey, minion: &MinionId) -> Result<Option<Output>> {
        let sql =
            "SELECT packed FROM returns WHERE job = $1 AND minion = $2 AND role <> $3 ORDER BY ordinal DESC LIMIT 1";
        self.db.optional(sql, &params![job, minion, ReturnRole::Other.as_str()], |row| self.unpack(row.get(0)?))
    }

    /// Up to `limit` deadlines of these sources, each up to its own time.
    pub fn due(&self, until: &[(Source, ClockTime)], limit: usize) -> Result<Vec<Due>> {
        let mut selects = Vec::new();
        let mut params = params![limit];
        for (source, time) in until {
            params.extend(params![source, time.millis()]);
            // The order makes a planner use the indexes, whatever it guesses of how many are due.
            let last = params.len();
            let is_due = format!("source_path = ${} AND deadline <= ${last} ORDER BY deadline LIMIT $1", last - 1);
            for rows in ["jid, NULL FROM jobs", "(SELECT jid FROM jobs WHERE key = job), name FROM minions"] {
                selects.push(format!("SELECT * FROM (SELECT {rows} WHERE {is_due}) AS due"));
            }
        }
        if selects.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!("{} LIMIT $1", selects.join(" UNION ALL "));
        self.db.all(&sql, &params, |row| Ok(Due { jid: row.get(0)?, minion: row.get(1)? }))
    }

    /// This source's jobs that have a deadline, or a minion with one. Sorted.
    pub fn jobs_with_deadlines(&self, source: &Source) -> Result<Vec<Jid>> {
        let sql = format!(
            "SELECT (SELECT jid FROM jobs WHERE key = job) FROM (
                 SELECT key AS job FROM jobs {} WHERE source_path = $1 AND deadline IS NOT NULL
                 UNION SELECT job FROM minions {} WHERE source_path = $1 AND deadline IS NOT NULL
             ) AS waiting ORDER BY 1",
            (self.db.dialect().using_index)("jobs_by_deadline"),
            (self.db.dialect().using_index)("minions_by_deadline"),
        );
        self.db.all(&sql, &params![source], |row| row.get(0))
    }

    /// The newest of the jobs whose rows are still as an older format wrote them.
    pub fn outdated_jobs(&self, limit: usize) -> Result<Vec<(JobKey, Jid)>> {
        let sql = "SELECT key, jid FROM outdated_jobs JOIN jobs ON key = job ORDER BY job DESC LIMIT $1";
        self.db.all(sql, &params![limit], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn count_jobs(&self) -> Result<Vec<(JobStatus, u64)>> {
        let index = (self.db.dialect().using_index)("jobs_listed");
        let sql = format!("SELECT status, count(*) FROM jobs {index} GROUP BY status");
        self.db.all(&sql, &[], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn size(&self) -> Result<StoreSize> {
        self.db.size()
    }
}

impl Snapshot<'_> {
    fn unpack(&self, packed: Vec<u8>) -> Result<Output> {
        self.may_unpack.update(|bytes| bytes?.checked_sub(Output::unpacked_bytes(&packed)));
        self.may_unpack.get().ok_or_else(|| StoreError::failed("this read may unpack no more returns"))?;
        Output::unpack(&packed).map_err(|error| StoreError::failed(format_args!("a stored return is damaged: {error}")))
    }
}

/// What one transaction has changed of one job.
pub struct JobChanges<'a> {
    pub stored: StoredJob,
    /// None if it has not changed. A new job has one.
    pub call: Option<&'a Call>,
    /// Its [`JobColumns`] have changed.
    pub has_new_columns: bool,
    pub minions: Vec<(&'a MinionId, &'a Minion)>,
    pub returns: &'a [KeptReturn],
}

/// What the columns of `jobs` repeat of a job, other than its deadline and its call. Most reports change none of it.
#[derive(PartialEq, Eq)]
pub struct JobColumns {
    status: JobStatus,
    parent: Option<Jid>,
    launcher: Option<LauncherId>,
    published_at: Time,
    finished_seq: Option<Seq>,
    launched_by: Option<String>,
    purpose: Option<Purpose>,
    digests: [Option<i64>; 2],
    took: Option<i64>,
}

impl JobColumns {
    pub fn of(StoredJob { job, launcher, finished_seq, .. }: &StoredJob) -> Self {
        let took = job.duration().filter(|_| job.status() == JobStatus::Succeeded);
        Self {
            status: job.status(),
            parent: job.parent.as_ref().map(|parent| parent.jid.clone()),
            launcher: launcher.clone(),
            published_at: job.published_at,
            finished_seq: *finished_seq,
            launched_by: job.actions.launched_by.clone(),
            purpose: job.purpose(),
            digests: [job.call_digest(), job.timing_digest()],
            took: took.and_then(|took| i64::try_from(took.as_millis()).ok()),
        }
    }
}

/// The columns of `jobs` that a report can change.
#[rustfmt::skip]
const CHANGING: &[&str] = &[
    "status", "parent", "published_at", "deadline", "finished_seq", "state", "launcher", "launched_by", "purpose",
    "call_digest", "timing_digest", "took",
];

impl Transaction<'_> {
    pub fn save_jobs(&mut self, jobs: &[JobChanges]) -> Result<()> {
        // SQLite rewrites the indexes of every column that is set, even to the value that it has.
        for (has_new_columns, updated) in [(false, &["deadline", "state"][..]), (true, CHANGING)] {
            let same_call = jobs.iter().filter(|one| one.call.is_none() && one.has_new_columns == has_new_columns);
            self.db.upsert(&tables::JOBS, &mut same_call.map(|changes| job_row(&changes.stored, None)), updated)?;
        }
        self.save_calls(&jobs.iter().filter_map(|changes| Some((&changes.stored, changes.call?))).collect::<Vec<_>>())?;

        let minions = jobs.iter().flat_map(|JobChanges { stored, minions, .. }| {
            minions.iter().map(move |&(name, minion)| {
                let deadline = minion.deadline.map(ClockTime::millis);
                let source = deadline.and(Some(&stored.job.source));
                params![
                    stored.key,
                    name,
                    minion.status.as_str(),
                    deadline,
                    Param::json(minion),
                    source,
                    minion.ran_at(),
                    minion.began_at()
                ]
            })
        });
        self.db.put(&tables::MINIONS, minions)?;

        let mut returns = jobs.iter().flat_map(|JobChanges { stored, returns, .. }| {
            returns
                .iter()
                .map(|kept| params![stored.key, &kept.minion, kept.ordinal, kept.role.as_str(), &kept.packed[..]])
        });
        self.db.insert(&tables::RETURNS, &mut returns, "")
    }

    pub fn mark_up_to_date(&mut self, jobs: &[JobKey]) -> Result<()> {
        let condition = (self.db.dialect().is_in)("job", "$1");
        self.db.delete(&tables::OUTDATED_JOBS, &condition, &[Param::list(jobs.iter().copied())], None).map(drop)
    }

    /// Writes these jobs with their calls, and what the list's filters need to know of those.
    fn save_calls(&mut self, calls: &[(&StoredJob, &Call)]) -> Result<()> {
        let mut jobs = calls.iter().map(|&(stored, call)| job_row(stored, Some(call)));
        self.db.upsert(&tables::JOBS, &mut jobs, &[CHANGING, &["fun", r#""user""#]].concat())?;

        let searches: Vec<_> = calls.iter().map(|(stored, call)| search_text(&stored.job, call)).collect();
        let rows = calls.iter().zip(&searches).map(|((stored, Call { altered, tgt_type, tgt, arg, .. }), search)| {
            params![stored.key, *altered, tgt_type.as_deref(), search.as_str(), tgt.as_str(), arg.get()]
        });
        self.db.put(&tables::CALLS, rows)?;
        let indexed: Vec<_> =
            calls.iter().zip(&searches).map(|((stored, _), search)| (stored.key, Some(&**search))).collect();
        self.db.index_for_search(&indexed)?;

        let mut last_jobs = BTreeMap::new();
        for (stored, call) in calls {
            let names = [("fun", call.fun.to_string()), ("source_path", stored.job.source.to_string())];
            for name in names.into_iter().chain(call.user.clone().map(|user| ("user", user))) {
                let last_job = last_jobs.entry(name).or_insert(stored.key);
                *last_job = stored.key.max(*last_job);
            }
        }
        let mut names = last_jobs.into_iter().map(|((kind, name), last_job)| params![kind, name, last_job]);
        let keep_latest = "ON CONFLICT (kind, name) DO UPDATE SET last_job = excluded.last_job WHERE names.last_job < excluded.last_job";
        self.db.insert(&tables::NAMES, &mut names, keep_latest)
    }
}

fn job_row<'a>(stored: &'a StoredJob, call: Option<&'a Call>) -> Vec<Param<'a>> {
    let job = &stored.job;
    let columns = JobColumns::of(stored);
    params![
        stored.key,
        &job.jid,
        &job.source,
        columns.status.as_str(),
        call.map(|call| call.fun.to_string()).unwrap_or_default(),
        call.and_then(|call| call.user.as_deref()),
        columns.parent.map(|jid| jid.to_string()),
        columns.launcher.map(|launcher| launcher.0),
        columns.published_at,
        job.deadline().into_iter().chain(job.pace_deadline()).min().map(ClockTime::millis),
        stored.start.seq,
        stored.start.tag,
        columns.finished_seq,
        Param::json(job),
        columns.launched_by,
        columns.purpose.map(Purpose::as_str),
        columns.digests[0],
        columns.digests[1],
        columns.took,
    ]
}
