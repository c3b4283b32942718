//! The job list: what its filters mean, as SQL for both databases. Users' text is only ever a parameter.

use super::sql::{Conditions, Row};
use super::{JobFilter, ListedJob, Result, Snapshot, params};
use crate::input::glob::Globs;
use crate::job::{Call, INLINE_LIMIT, Jid, JobStatus, text};

type Matcher = fn(&Globs, &str) -> bool;

/// What `q` looks in.
pub fn search_text(jid: &Jid, call: &Call) -> String {
    let (tgt, arg) = (text::cut(&call.tgt, INLINE_LIMIT), text::cut(call.arg.get(), INLINE_LIMIT));
    // People search for what they typed, not for its spelling in JSON.
    let arg = arg.replace("\\\"", "\"").replace(r"\\", r"\");
    let user = call.user.as_deref().unwrap_or("");
    format!("{jid}\n{}\n{user}\n{tgt}\n{arg}", call.fun).to_lowercase().replace('\0', " ")
}

impl Snapshot<'_> {
    /// Newest first, in the order in which they became known.
    pub fn jobs(&self, filter: &JobFilter) -> Result<Vec<ListedJob>> {
        let mut conditions = Conditions::new(self.db.dialect());
        let statuses =
            filter.status.as_ref().map(|globs| globs.select::<JobStatus>().iter().map(JobStatus::to_string).collect());
        let funs = self.names("fun", &filter.fun, |globs, name| globs.matches_functions(&name.into()))?;
        let users = self.names("user", &filter.user, Globs::matches)?;
        let sources = self
            .names("source_path", &filter.source, |globs, path| path.splitn(2, '/').any(|part| globs.matches(part)))?;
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
        self.db.list_jobs(filter, conditions)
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

impl Conditions {
    /// Adds the filters that reach beyond the listed columns of `jobs`, and gives the query for [`listed_job`].
    /// `matches` makes the condition that a column of ids matches globs.
    pub fn select(&mut self, filter: &JobFilter, matches: fn(&mut Self, &str, &Globs) -> String, from: &str) -> String {
        if let Some(launcher) = &filter.launcher {
            self.add("launcher = ?", launcher.0.clone());
        }
        for word in &filter.words {
            self.add(&format!("{}(search, ?) > 0", self.dialect.position), word.to_lowercase());
        }
        for (column, globs) in [("parent", &filter.parent), ("launched_by", &filter.launched_by)] {
            let Some(globs) = globs else { continue };
            let condition = matches(self, column, globs);
            self.sql += &format!(" AND {condition}");
        }
        if let Some(globs) = &filter.minion {
            let condition = matches(self, "name", globs);
            self.sql += &format!(" AND EXISTS (SELECT 1 FROM minions WHERE minions.job = jobs.key AND {condition})");
        }
        format!(
            r#"SELECT jobs.key, state, fun, "user", substr({}, 1, {INLINE_LIMIT} + 4), tgt_type,
                      CASE WHEN octet_length(arg) <= {INLINE_LIMIT} THEN arg END
               FROM {from} CROSS JOIN calls WHERE calls.job = jobs.key AND {} ORDER BY jobs.key DESC LIMIT {}"#,
            self.dialect.tgt_bytes, self.sql, filter.limit
        )
    }
}

pub fn listed_job(row: &Row) -> Result<ListedJob> {
    let tgt = text::cut(&row.get::<Option<String>>(4)?.unwrap_or_default(), INLINE_LIMIT).into_owned();
    let arg: Option<_> = row.json(6)?;
    let arg_omitted = arg.is_none();
    let arg = arg.unwrap_or_default();
    // It counts as altered, because a list may cut the target and leave the arguments out.
    let call = Call { fun: row.get(2)?, user: row.get(3)?, tgt, tgt_type: row.get(5)?, arg, altered: true };
    Ok(ListedJob { key: row.get(0)?, job: row.json(1)?, call, arg_omitted })
}
