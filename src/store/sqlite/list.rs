//! The job list: a query built from whichever filters are set. Users' text is only ever a parameter.

use rusqlite::functions::FunctionFlags;
use rusqlite::types::ToSql;
use rusqlite::{Connection, params_from_iter};
use serde_json::value::RawValue;

use super::Session;
use super::columns::{Json, json};
use crate::glob::{GlobError, Globs};
use crate::job::{Call, INLINE_LIMIT, Jid, Job, text};
use crate::store::{JobPosition, JobQuery, ListedJob, Result};

/// Lets SQL use the same globs as the streams do, so that a list and a stream never disagree on a filter.
pub fn register_functions(db: &Connection) -> rusqlite::Result<()> {
    let register = |name: &str, matches: fn(&Globs, &str) -> bool| {
        db.create_scalar_function(name, 2, FunctionFlags::SQLITE_DETERMINISTIC, move |call| {
            let globs = call.get_or_create_aux(0, |text| -> Result<Globs, GlobError> {
                text.as_str().unwrap_or_default().parse()
            })?;
            Ok(call.get_raw(1).as_str().is_ok_and(|value| matches(&globs, value)))
        })
    };
    register("matches", Globs::matches)?;
    register("matches_any_part", Globs::matches_any_part)
}

/// What `q` looks in.
pub fn search_text(jid: &Jid, call: &Call) -> String {
    let (tgt, arg) = (text::cut(&call.tgt, INLINE_LIMIT), text::cut(call.arg.get(), INLINE_LIMIT));
    format!("{jid}\n{}\n{}\n{tgt}\n{arg}", call.fun, call.user.as_deref().unwrap_or("")).to_lowercase()
}

#[derive(Default)]
struct Conditions {
    sql: String,
    params: Vec<Box<dyn ToSql>>,
}

impl Conditions {
    fn param(&mut self, value: impl ToSql + 'static) -> String {
        self.params.push(Box::new(value));
        format!("?{}", self.params.len())
    }

    fn and(&mut self, condition: impl FnOnce(&mut Self) -> String) {
        let condition = condition(self);
        self.sql.push_str(&format!(" AND ({condition})"));
    }

    /// Plain values are compared directly, so that an index can serve.
    fn matching(&mut self, column: &str, globs: &Globs) -> String {
        match globs.literals() {
            Some(values) => {
                let params: Vec<_> = values.iter().map(|value| self.param(value.clone())).collect();
                format!("{column} IN ({})", params.join(", "))
            }
            None => format!("matches({}, {column})", self.param(globs.as_str().to_owned())),
        }
    }
}

pub fn jobs(session: &Session<'_>, query: &JobQuery) -> Result<Vec<ListedJob>> {
    let mut all = Conditions::default();
    for (column, globs) in [("status", &query.status), ("user", &query.user), ("parent", &query.parent)] {
        if let Some(globs) = globs {
            all.and(|all| all.matching(column, globs));
        }
    }
    if let Some(globs) = &query.fun {
        all.and(|all| format!("matches_any_part({}, fun)", all.param(globs.as_str().to_owned())));
    }
    if let Some(globs) = &query.source {
        all.and(|all| format!("{} OR {}", all.matching("source", globs), all.matching("source_name", globs)));
    }
    if let Some(globs) = &query.minion {
        all.and(|all| {
            format!("EXISTS (SELECT 1 FROM minions WHERE job = jobs.key AND {})", all.matching("name", globs))
        });
    }
    for word in &query.words {
        all.and(|all| format!("instr(search, {})", all.param(word.to_lowercase())));
    }
    for (comparison, time) in [(">=", query.since), ("<", query.until)] {
        if let Some(time) = time {
            all.and(|all| format!("published_at {comparison} {}", all.param(time)));
        }
    }
    if let Some(JobPosition { published_at, key }) = query.before {
        all.and(|all| format!("(published_at, key) < ({}, {})", all.param(published_at), all.param(key)));
    }

    let limit = all.param(query.limit);
    let sql = format!(
        "SELECT key, state, fun, user, substr(tgt, 1, {INLINE_LIMIT} + 1), iif(octet_length(arg) <= {INLINE_LIMIT}, arg, NULL), tgt_type
         FROM jobs CROSS JOIN calls ON calls.job = key WHERE true {} ORDER BY published_at DESC, key DESC LIMIT {limit}",
        all.sql
    );
    session.all(&sql, params_from_iter(all.params), |row| {
        let job: Job = json(row, 1)?;
        Ok(ListedJob {
            position: JobPosition { published_at: job.published_at, key: row.get(0)? },
            job,
            fun: row.get(2)?,
            user: row.get(3)?,
            tgt_type: row.get(6)?,
            tgt: text::cut(&row.get::<_, String>(4)?, INLINE_LIMIT).into_owned(),
            arg: row.get::<_, Option<Json<Box<RawValue>>>>(5)?.map(|Json(arg)| arg),
        })
    })
}
