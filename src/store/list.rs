//! The job list: what its filters mean, as SQL for both databases. Users' text is only ever a parameter.

use super::jobs::{JOB_COLUMNS, stored_job};
use super::search::{FEW_MINIONS, SearchWord, may_be_only_in_part};
use super::sql::{Conditions, Dialect, Row};
use super::{JobFilter, JobKey, ListedJob, Param, Result, Snapshot, Within, params};
use crate::input::glob::Globs;
use crate::job::{Call, INLINE_LIMIT, JobStatus, Minion, MinionId, MinionStatus, text};

type Matcher = fn(&Globs, &str) -> bool;

impl Snapshot<'_> {
    /// Newest first, in the order in which they became known.
    pub fn jobs(&self, filter: &JobFilter) -> Result<Vec<ListedJob>> {
        let mut conditions = Conditions::new(self.db.dialect());
        let of_whole_job = filter.status.as_ref().filter(|_| filter.within.is_none());
        let statuses = of_whole_job.map(|globs| globs.select::<JobStatus>().iter().map(JobStatus::to_string).collect());
        let funs = self.names("fun", &filter.fun, |globs, name| globs.matches_functions(&name.into()))?;
        let users = self.names("user", &filter.user, Globs::matches)?;
        let sources = self.names("source_path", &filter.source, matches_source)?;
        for (column, values) in [("status", statuses), ("fun", funs), (r#""user""#, users), ("source_path", sources)] {
            match values {
                Some(values) if values.is_empty() => return Ok(Vec::new()),
                Some(values) => conditions.add_one_of(column, values),
                None => {}
            }
        }
        if let Some(since) = filter.since {
            conditions.add("published_at >= ?", since);
        }
        if let Some(until) = filter.until {
            conditions.add("published_at < ?", until);
        }
        // No search text holds a zero byte, and PostgreSQL would refuse one.
        if filter.words.iter().any(|word| word.contains('\0')) {
            return Ok(Vec::new());
        }
        let mut words = filter.words.clone();
        words.retain(|word| filter.within.is_none() || !may_be_only_in_part(word));
        self.db.list_jobs(filter, &self.search_words(&words)?, conditions)
    }

    /// The first of a job's minions that the filter asks for, by name.
    pub fn matched_minions(&self, job: JobKey, filter: &JobFilter, limit: usize) -> Result<Vec<(MinionId, Minion)>> {
        let mut conditions = Conditions::new(self.db.dialect());
        let Some(is_matched) = conditions.of_minion(filter) else { return Ok(Vec::new()) };
        conditions.add("job = ?", job);
        let sql = format!(
            "SELECT name, state FROM minions WHERE {} AND {is_matched} ORDER BY name LIMIT {limit}",
            conditions.sql
        );
        self.db.all(&sql, &conditions.params, |row| Ok((row.get(0)?, row.json(1)?)))
    }

    /// The values that occur in a column of `jobs` and match, so that a glob is tried once on each and not on every job.
    fn names(&self, column: &str, globs: &Option<Globs>, matches: Matcher) -> Result<Option<Vec<String>>> {
        let Some(globs) = globs else { return Ok(None) };
        let mut names: Vec<String> =
            self.db.all("SELECT name FROM names WHERE kind = $1", &params![column], |row| row.get(0))?;
        names.retain(|name| matches(globs, name));
        Ok(Some(names))
    }
}

/// By its kind, its name, or both as in `salt/east`.
pub(super) fn matches_source(globs: &Globs, path: &str) -> bool {
    globs.matches(path) || path.splitn(2, '/').any(|part| globs.matches(part))
}

impl Conditions {
    /// Adds the filters that reach beyond the listed columns of `jobs`, and gives the query for [`listed_job`].
    pub fn select(&mut self, filter: &JobFilter, words: &[SearchWord], from: &str) -> String {
        if let Some(launcher) = &filter.launcher {
            self.add("launcher = ?", launcher.0.clone());
        }
        let counts = filter.within.as_ref().map_or_else(|| "true".into(), |within| self.add_within(within, filter));
        for word in words {
            let condition = word.condition(self, &counts);
            self.sql += &format!(" AND {condition}");
        }
        for (column, globs) in [("parent", &filter.parent), ("launched_by", &filter.launched_by)] {
            let Some(globs) = globs else { continue };
            let condition = (self.dialect.matches)(self, column, globs);
            self.sql += &format!(" AND {condition}");
        }
        if let Some(condition) = self.of_minion(filter) {
            self.sql += &format!(" AND EXISTS (SELECT 1 FROM minions WHERE minions.job = jobs.key AND {condition})");
        }
        format!(
            "SELECT {} FROM {from} CROSS JOIN calls WHERE calls.job = jobs.key AND {} ORDER BY jobs.key DESC LIMIT {}",
            listed_columns(self.dialect),
            self.sql,
            filter.limit
        )
    }

    /// Adds what the job's part must have. Gives the condition that a row of `minions` counts.
    fn add_within(&mut self, within: &Within, filter: &JobFilter) -> String {
        let is_within = self.within("name", &within.minions);
        let is_own = within.or_launcher.as_ref().map(|own| format!("OR launcher = {}", self.bind(own.0.clone())));
        let is_own = is_own.unwrap_or_default();
        let has_minion =
            |condition| format!("EXISTS (SELECT 1 FROM minions WHERE job = jobs.key AND {is_within} AND {condition})");
        let is_matched = self.of_minion(filter).unwrap_or_else(|| "true".into());
        self.sql += &format!(" AND ({} {is_own})", has_minion(is_matched));
        if let Some(wanted) = filter.status.as_ref().map(Globs::select::<JobStatus>) {
            // A part can have any status while its job runs. Otherwise it has its job's, or one that its minions give it.
            let of_job = self.bind(Param::list(wanted.iter().chain([&JobStatus::Running]).map(|one| one.as_str())));
            let of_minion = self.bind(Param::list(wanted.into_iter().flat_map(causes).map(|one| one.as_str())));
            let (of_job, of_minion) =
                ((self.dialect.is_in)("jobs.status", &of_job), (self.dialect.is_in)("minions.status", &of_minion));
            self.sql += &format!(" AND ({of_job} OR {})", has_minion(of_minion));
        }
        format!("({is_within} {is_own})")
    }

    /// The condition on a row of `minions`, if the filter has one.
    fn of_minion(&mut self, filter: &JobFilter) -> Option<String> {
        let mut all = Vec::new();
        if let Some(globs) = &filter.minion {
            // Most jobs have few minions, and reading those is cheaper than looking for each of many names.
            let has_many = globs.plain_values().nth(FEW_MINIONS).is_some();
            all.push((self.dialect.matches)(self, if has_many { self.dialect.name_unindexed } else { "name" }, globs));
        }
        if let Some(globs) = &filter.minion_status {
            let statuses = self.bind(Param::list(globs.select().into_iter().map(MinionStatus::as_str)));
            all.push((self.dialect.is_in)("minions.status", &statuses));
        }
        (!all.is_empty()).then(|| all.join(" AND "))
    }
}

/// The statuses of minions that can give a part this status.
fn causes(status: JobStatus) -> &'static [MinionStatus] {
    use MinionStatus::{Blocked, Failed, Killed, Pending, Running, Skipped, Succeeded, TimedOut};
    match status {
        JobStatus::Running => &[Pending, Running],
        JobStatus::Succeeded => &[Succeeded],
        JobStatus::Failed => &[Failed, Blocked, Killed, Skipped],
        JobStatus::TimedOut => &[TimedOut],
        JobStatus::NoTargets | JobStatus::Superseded => &[],
    }
}

/// What [`listed_job`] reads, from `jobs` and `calls`.
pub fn listed_columns(dialect: &Dialect) -> String {
    format!(
        r#"{JOB_COLUMNS}, fun, "user", substr({}, 1, {INLINE_LIMIT} + 4), tgt_type,
           CASE WHEN octet_length(arg) <= {INLINE_LIMIT} THEN arg END"#,
        dialect.tgt_bytes
    )
}

pub fn listed_job(row: &Row) -> Result<ListedJob> {
    let tgt = text::cut(&row.get::<Option<String>>(8)?.unwrap_or_default(), INLINE_LIMIT).into_owned();
    let arg: Option<_> = row.json(10)?;
    let arg_omitted = arg.is_none();
    let arg = arg.unwrap_or_default();
    // It counts as altered, because a list may cut the target and leave the arguments out.
    let call =
        Call { fun: row.get(6)?, user: row.get(7)?, tgt, tgt_type: row.get(9)?, arg, altered: true, dry_run: None };
    Ok(ListedJob { stored: stored_job(row)?, call, arg_omitted })
}
