//! The job list. Users' text is only ever a parameter.
//!
//! No one index serves every mix of filters, and SQLite's planner cannot know which of them is rare. So each filter
//! that has an index is a [`Sieve`], which gives the next keys that may pass it. The one whose keys reach furthest
//! back is the rarest here, and only its keys are checked against all filters. Each index is thus read once at most.

use std::collections::BTreeSet;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::ToSql;
use rusqlite::{Connection, params_from_iter};
use serde_json::value::RawValue;

use super::Session;
use super::columns::{Json, json};
use crate::glob::{GlobError, Globs};
use crate::job::{INLINE_LIMIT, Job, text};
use crate::store::filters::{Names, wanted_names};
use crate::store::{JobKey, JobQuery, ListedJob, Result};

/// The keys that a sieve gives at a time.
const STRIDE: usize = 256;

/// A glob that matches more minions than this is no sieve: it is cheaper to ask each job.
const MAX_SIEVED_MINIONS: usize = 64;

/// Enough of a word's trigrams to make it rare. Each is a list of keys to be intersected.
const MAX_TRIGRAMS: usize = 6;

/// Every name, found by leaping from each to the next in the index.
const MINION_NAMES: &str = "
    WITH RECURSIVE found (name) AS (
        SELECT min(name) FROM minions
        UNION ALL
        SELECT (SELECT min(name) FROM minions WHERE name > found.name) FROM found WHERE name IS NOT NULL
    ) SELECT name FROM found WHERE matches(?, name) LIMIT ?";

/// Lets SQL use the same globs as the streams do, so that a list and a stream never disagree on a filter.
pub fn register_functions(db: &Connection) -> rusqlite::Result<()> {
    db.create_scalar_function("matches", 2, FunctionFlags::SQLITE_DETERMINISTIC, |call| {
        let globs = call
            .get_or_create_aux(0, |text| -> Result<Globs, GlobError> { text.as_str().unwrap_or_default().parse() })?;
        Ok(call.get_raw(1).as_str().is_ok_and(|value| globs.matches(value)))
    })
}

/// Conditions joined by AND, with their parameters.
#[derive(Default)]
struct Conditions {
    sql: String,
    params: Vec<Box<dyn ToSql>>,
}

impl Conditions {
    /// `condition` has one `?`.
    fn and(&mut self, condition: &str, param: impl ToSql + 'static) {
        self.sql.push_str(&format!(" AND {condition}"));
        self.params.push(Box::new(param));
    }

    fn and_one_of(&mut self, column: &str, mut values: Vec<String>) {
        match values.len() {
            1 => self.and(&format!("{column} = ?"), values.remove(0)),
            _ => self.and(&format!("{column} IN (SELECT value FROM json_each(?))"), Json(values)),
        }
    }

    fn params(&self) -> impl Iterator<Item = &dyn ToSql> {
        self.params.iter().map(AsRef::as_ref)
    }
}

/// The keys in one index that meet some conditions.
struct Sieve {
    table: &'static str,
    key: &'static str,
    conditions: Conditions,
}

impl Sieve {
    fn new(table: &'static str, key: &'static str, add: impl FnOnce(&mut Conditions)) -> Self {
        let mut conditions = Conditions::default();
        add(&mut conditions);
        Self { table, key, conditions }
    }

    /// Descending. Fewer than [`STRIDE`] means that there are no more.
    fn keys_below(&self, session: &Session<'_>, bound: JobKey) -> Result<Vec<JobKey>> {
        let Self { table, key, conditions } = self;
        let sql =
            format!("SELECT {key} FROM {table} WHERE {key} < ? {} ORDER BY {key} DESC LIMIT {STRIDE}", conditions.sql);
        session.all(&sql, params_from_iter([&bound as &dyn ToSql].into_iter().chain(conditions.params())), |row| {
            row.get(0)
        })
    }
}

pub fn jobs(session: &Session<'_>, query: &JobQuery) -> Result<Vec<ListedJob>> {
    let known = |column| session.all("SELECT name FROM names WHERE kind = ?", [column], |row| row.get(0));
    let Some(names) = wanted_names(query, known)? else { return Ok(Vec::new()) };
    let sieves = sieves(session, query, &names)?;
    let mut all = Conditions::default();
    add_listed_conditions(&mut all, query, &names);
    if let Some(globs) = &query.parent {
        all.and("matches(?, parent)", globs.as_str().to_owned());
    }
    match query.minion.as_ref().map(|globs| (globs, globs.literals())) {
        Some((_, Some(names))) => all.and("EXISTS (SELECT 1 FROM json_each(?) AS one CROSS JOIN minions ON minions.job = jobs.key AND name = one.value)", Json(names.clone())),
        Some((globs, None)) => all.and("EXISTS (SELECT 1 FROM minions WHERE job = jobs.key AND matches(?, name))", globs.as_str().to_owned()),
        None => {}
    }
    if let Some(launcher) = &query.launcher {
        all.and("launcher = ?", launcher.clone());
    }
    for word in &query.words {
        all.and("instr(search, ?)", word.to_lowercase());
    }

    let (mut found, mut bound) = (Vec::new(), query.before.unwrap_or(JobKey(i64::MAX)));
    while found.len() < query.limit {
        let strides = sieves.iter().map(|sieve| sieve.keys_below(session, bound)).collect::<Result<Vec<_>>>()?;
        let rarest = strides.into_iter().min_by_key(|keys| (keys.len(), keys.last().copied())).unwrap_or_default();
        found.extend(check(session, &rarest, &all, query.limit - found.len())?);
        match rarest.get(STRIDE - 1) {
            Some(&last) => bound = last,
            None => break,
        }
    }
    Ok(found)
}

/// Those that the index `jobs_listed` can answer by itself.
fn add_listed_conditions(conditions: &mut Conditions, query: &JobQuery, names: &Names) {
    for (column, values) in names {
        conditions.and_one_of(column, values.clone());
    }
    for (condition, time) in [("published_at >= ?", query.since), ("published_at < ?", query.until)] {
        time.into_iter().for_each(|time| conditions.and(condition, time));
    }
}

fn sieves(session: &Session<'_>, query: &JobQuery, names: &Names) -> Result<Vec<Sieve>> {
    let mut sieves =
        vec![Sieve::new("jobs INDEXED BY jobs_listed", "key", |sieve| add_listed_conditions(sieve, query, names))];
    if let Some(parents) = query.parent.as_ref().and_then(Globs::literals) {
        sieves.push(Sieve::new("jobs INDEXED BY jobs_by_parent", "key", |sieve| {
            sieve.and_one_of("parent", parents.iter().cloned().collect())
        }));
    }
    if let Some(launcher) = &query.launcher {
        sieves.push(Sieve::new("jobs INDEXED BY jobs_by_launcher", "key", |sieve| {
            sieve.and("launcher = ?", launcher.clone())
        }));
    }
    if let Some(globs) = &query.minion {
        let minions = match globs.literals() {
            Some(literals) => literals.iter().cloned().collect(),
            None => session
                .all(MINION_NAMES, rusqlite::params![globs.as_str(), MAX_SIEVED_MINIONS + 1], |row| row.get(0))?,
        };
        if minions.len() <= MAX_SIEVED_MINIONS {
            sieves.push(Sieve::new("minions INDEXED BY minions_by_name", "job", |sieve| {
                sieve.and_one_of("name", minions)
            }));
        }
    }
    let trigrams: BTreeSet<_> = query.words.iter().flat_map(|word| trigrams(&word.to_lowercase())).collect();
    if !trigrams.is_empty() {
        sieves.push(Sieve::new("trigrams", "rowid", |sieve| {
            sieve.and("trigrams MATCH ?", Vec::from_iter(trigrams).join(" "))
        }));
    }
    Ok(sieves)
}

/// As quoted terms, from the word's end, which in a jid or a numbered name is where it differs from others.
fn trigrams(word: &str) -> Vec<String> {
    let chars: Vec<_> = word.chars().collect();
    let terms = chars.windows(3).rev().filter(|three| !three.contains(&'\0')).take(MAX_TRIGRAMS).map(String::from_iter);
    terms.map(|term| format!("\"{}\"", term.replace('"', "\"\""))).collect()
}

/// The first `limit` of these jobs that meet all conditions.
fn check(session: &Session<'_>, keys: &[JobKey], all: &Conditions, limit: usize) -> Result<Vec<ListedJob>> {
    let sql = format!(
        "SELECT key, state, fun, user, substr(CAST(tgt AS BLOB), 1, {INLINE_LIMIT} + 4), iif(octet_length(arg) <= {INLINE_LIMIT}, arg, NULL), tgt_type
         FROM jobs NOT INDEXED CROSS JOIN calls ON calls.job = jobs.key
         WHERE key IN (SELECT value FROM json_each(?)) {} ORDER BY key DESC LIMIT ?",
        all.sql
    );
    let keys = Json(keys.iter().map(|key| key.0).collect::<Vec<_>>());
    let params = [&keys as &dyn ToSql].into_iter().chain(all.params()).chain([&limit as &dyn ToSql]);
    session.all(&sql, params_from_iter(params), |row| {
        let job: Job = json(row, 1)?;
        Ok(ListedJob {
            key: row.get(0)?,
            job,
            fun: row.get(2)?,
            user: row.get(3)?,
            tgt: text::cut(
                &String::from_utf8_lossy(&row.get::<_, Option<Vec<u8>>>(4)?.unwrap_or_default()),
                INLINE_LIMIT,
            )
            .into_owned(),
            arg: row.get::<_, Option<Json<Box<RawValue>>>>(5)?.map(|Json(arg)| arg),
            tgt_type: row.get(6)?,
        })
    })
}
