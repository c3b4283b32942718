//! Finds the jobs of a list in SQLite.
//!
//! No one index serves every mix of filters, and SQLite's planner cannot know which filter is rare. So each filter that
//! has an index gets an [`IndexScan`], which gives the next keys that may pass it. The scan whose keys reach furthest
//! back is the rarest, and only its keys are checked against all filters. Each index is thus read once at most.

use std::collections::BTreeSet;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::input::glob::{GlobError, Globs};
use crate::store::list::listed_job;
use crate::store::sql::{Conditions, Session};
use crate::store::{JobFilter, JobKey, ListedJob, Param, Result, params};

/// The keys that a scan gives at a time.
const BATCH_SIZE: usize = 256;

/// A glob that matches more minions than this gets no scan: it is cheaper to ask each job.
const MAX_SCANNED_MINIONS: usize = 64;

/// Enough of a word's trigrams to make it rare. Each is a list of keys to be intersected.
const MAX_TRIGRAMS: usize = 6;

/// Every name, found by leaping from each to the next in the index.
const MINION_NAMES: &str = "
    WITH RECURSIVE found (name) AS (
        SELECT min(name) FROM minions
        UNION ALL
        SELECT (SELECT min(name) FROM minions WHERE name > found.name) FROM found WHERE name IS NOT NULL
    ) SELECT name FROM found WHERE matches($1, name) LIMIT $2";

/// Lets SQL use the same globs as the streams do, so that a list and a stream never disagree on a filter.
pub fn register_functions(db: &Connection) -> rusqlite::Result<()> {
    db.create_scalar_function("matches", 2, FunctionFlags::SQLITE_DETERMINISTIC, |call| {
        let globs = call
            .get_or_create_aux(0, |text| -> Result<Globs, GlobError> { text.as_str().unwrap_or_default().parse() })?;
        Ok(call.get_raw(1).as_str().is_ok_and(|value| globs.matches(value)))
    })
}

fn matches(conditions: &mut Conditions, column: &str, globs: &Globs) -> String {
    match globs.literals() {
        Some(names) => {
            format!("{column} IN (SELECT value FROM json_each({}))", conditions.bind(Param::list(names.clone())))
        }
        None => format!("matches({}, {column})", conditions.bind(globs.as_str().to_owned())),
    }
}

/// The job keys in one index that meet some conditions.
struct IndexScan {
    index: &'static str,
    key_column: &'static str,
    conditions: Conditions,
}

impl IndexScan {
    /// Descending. Fewer than [`BATCH_SIZE`] means that there are no more.
    fn keys_below(&self, db: &dyn Session, bound: JobKey) -> Result<Vec<JobKey>> {
        let Self { index, key_column: key, .. } = self;
        let mut conditions = self.conditions.clone();
        conditions.add(&format!("{key} < ?"), bound);
        let sql = format!("SELECT {key} FROM {index} WHERE {} ORDER BY {key} DESC LIMIT {BATCH_SIZE}", conditions.sql);
        db.all(&sql, &conditions.params, |row| row.get(0))
    }
}

/// `listed` are the conditions that the index `jobs_listed` can answer by itself.
pub fn jobs(db: &dyn Session, filter: &JobFilter, listed: Conditions) -> Result<Vec<ListedJob>> {
    let scans = scans(db, filter, listed.clone())?;
    let mut found = Vec::new();
    let mut bound = filter.before.unwrap_or(JobKey(i64::MAX));
    while found.len() < filter.limit {
        let batches = scans.iter().map(|scan| scan.keys_below(db, bound)).collect::<Result<Vec<_>>>()?;
        let rarest = batches.into_iter().min_by_key(|keys| (keys.len(), keys.last().copied())).unwrap_or_default();

        let mut all = listed.clone();
        all.add(&(db.dialect().is_in)("jobs.key", "?"), Param::list(rarest.iter().copied()));
        let sql = all.select(filter, matches, "jobs NOT INDEXED");
        found.extend(db.all(&sql, &all.params, listed_job)?);
        let Some(&last) = rarest.get(BATCH_SIZE - 1) else { break };
        bound = last;
    }
    found.truncate(filter.limit);
    Ok(found)
}

fn scans(db: &dyn Session, filter: &JobFilter, listed: Conditions) -> Result<Vec<IndexScan>> {
    let mut scans = vec![IndexScan { index: "jobs INDEXED BY jobs_listed", key_column: "key", conditions: listed }];
    let mut add_scan = |index, key_column, column, values| {
        let mut conditions = Conditions::new(db.dialect());
        conditions.add_one_of(column, values);
        scans.push(IndexScan { index, key_column, conditions });
    };
    if let Some(parents) = filter.parent.as_ref().and_then(Globs::literals) {
        add_scan("jobs INDEXED BY jobs_by_parent", "key", "parent", parents.iter().cloned().collect());
    }
    if let Some(launcher) = &filter.launcher {
        add_scan("jobs INDEXED BY jobs_by_launcher", "key", "launcher", vec![launcher.0.clone()]);
    }
    if let Some(globs) = &filter.minion {
        let minions = match globs.literals() {
            Some(literals) => literals.iter().cloned().collect(),
            None => db.all(MINION_NAMES, &params![globs.as_str(), MAX_SCANNED_MINIONS + 1], |row| row.get(0))?,
        };
        if minions.len() <= MAX_SCANNED_MINIONS {
            add_scan("minions INDEXED BY minions_by_name", "job", "name", minions);
        }
    }
    let trigrams: BTreeSet<_> = filter.words.iter().flat_map(|word| trigrams(&word.to_lowercase())).collect();
    if !trigrams.is_empty() {
        let mut conditions = Conditions::new(db.dialect());
        conditions.add("trigrams MATCH ?", Vec::from_iter(trigrams).join(" "));
        scans.push(IndexScan { index: "trigrams", key_column: "rowid", conditions });
    }
    Ok(scans)
}

/// As quoted terms, from the word's end, which in a jid or a numbered name is where it differs from others.
fn trigrams(word: &str) -> Vec<String> {
    let chars: Vec<_> = word.chars().collect();
    let terms = chars.windows(3).rev().take(MAX_TRIGRAMS).map(String::from_iter);
    terms.map(|term| format!("\"{}\"", term.replace('"', "\"\""))).collect()
}
