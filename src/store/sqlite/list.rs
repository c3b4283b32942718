//! Finds the jobs of a list in SQLite.
//!
//! No one index serves every mix of filters, and SQLite's planner cannot know which filter is rare. So each filter that
//! has an index gets an [`IndexScan`], which gives the next keys that may pass it. The scan whose keys reach furthest
//! back is the rarest, and only its keys are checked against all filters. Each index is thus read once at most.

use std::collections::BTreeSet;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::input::glob::{GlobError, Globs};
use crate::job::LauncherId;
use crate::store::list::listed_job;
use crate::store::search::{FEW_MINIONS, MINION_NAMES, SearchWord};
use crate::store::sql::{Conditions, Session};
use crate::store::{JobFilter, JobKey, ListedJob, Param, Result, Within, params};

/// The keys that a scan gives at a time.
const BATCH_SIZE: usize = 256;

/// Enough of a word's trigrams to make it rare. Each is a list of keys to be intersected.
const MAX_TRIGRAMS: usize = 6;

/// Lets SQL use the same globs as the streams do, so that a list and a stream never disagree on a filter.
pub fn register_functions(db: &Connection) -> rusqlite::Result<()> {
    db.create_scalar_function("matches", 2, FunctionFlags::SQLITE_DETERMINISTIC, |call| {
        let globs = call
            .get_or_create_aux(0, |text| -> Result<Globs, GlobError> { text.as_str().unwrap_or_default().parse() })?;
        Ok(call.get_raw(1).as_str().is_ok_and(|value| globs.matches(value)))
    })
}

pub fn matches(conditions: &mut Conditions, column: &str, globs: &Globs) -> String {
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
    fn of_values(
        db: &dyn Session,
        index: &'static str,
        key_column: &'static str,
        column: &str,
        values: Vec<String>,
    ) -> Self {
        let mut conditions = Conditions::new(db.dialect());
        conditions.add_one_of(column, values);
        Self { index, key_column, conditions }
    }

    fn of_minions(db: &dyn Session, names: Vec<String>) -> Self {
        Self::of_values(db, "minions INDEXED BY minions_by_name", "job", "name", names)
    }

    fn of_launcher(db: &dyn Session, launcher: &LauncherId) -> Self {
        Self::of_values(db, "jobs INDEXED BY jobs_by_launcher", "key", "launcher", vec![launcher.0.clone()])
    }

    /// Descending. Fewer than [`BATCH_SIZE`] means that there are no more.
    fn keys_below(&self, db: &dyn Session, bound: JobKey) -> Result<Vec<JobKey>> {
        let Self { index, key_column: key, .. } = self;
        let mut conditions = self.conditions.clone();
        conditions.add(&format!("{key} < ?"), bound);
        let sql = format!(
            "SELECT DISTINCT {key} FROM {index} WHERE {} ORDER BY {key} DESC LIMIT {BATCH_SIZE}",
            conditions.sql
        );
        db.all(&sql, &conditions.params, |row| row.get(0))
    }
}

/// The same for the keys that are in any of these scans.
fn keys_below(db: &dyn Session, any_of: &[IndexScan], bound: JobKey) -> Result<Vec<JobKey>> {
    let mut keys = BTreeSet::new();
    for scan in any_of {
        keys.extend(scan.keys_below(db, bound)?);
    }
    Ok(keys.into_iter().rev().take(BATCH_SIZE).collect())
}

/// `listed` are the conditions that the index `jobs_listed` can answer by itself.
pub fn jobs(db: &dyn Session, filter: &JobFilter, words: &[SearchWord], listed: Conditions) -> Result<Vec<ListedJob>> {
    let mut scans = scans(db, filter, words, listed.clone())?;
    let mut within = filter.within.as_ref();
    let mut found = Vec::new();
    let mut bound = filter.before.unwrap_or(JobKey(i64::MAX));
    while found.len() < filter.limit {
        let batches = scans.iter().map(|any_of| keys_below(db, any_of, bound)).collect::<Result<Vec<_>>>()?;
        let rarest = batches.into_iter().min_by_key(|keys| (keys.len(), keys.last().copied())).unwrap_or_default();

        let mut all = listed.clone();
        all.add(&(db.dialect().is_in)("jobs.key", "?"), Param::list(rarest.iter().copied()));
        let sql = all.select(filter, words, "jobs NOT INDEXED");
        found.extend(db.all(&sql, &all.params, listed_job)?);
        let Some(&last) = rarest.get(BATCH_SIZE - 1) else { break };
        bound = last;
        // Finding the minions' names takes longer than most lists do, so it waits until their jobs prove to be rare.
        if let Some(within) = within.take().filter(|_| found.len() < filter.limit) {
            scans.extend(scans_within(db, within)?);
        }
    }
    found.truncate(filter.limit);
    Ok(found)
}

/// A job that passes the filter is in one scan of each list.
fn scans(
    db: &dyn Session,
    filter: &JobFilter,
    words: &[SearchWord],
    listed: Conditions,
) -> Result<Vec<Vec<IndexScan>>> {
    let mut scans = vec![IndexScan { index: "jobs INDEXED BY jobs_listed", key_column: "key", conditions: listed }];
    if let Some(parents) = filter.parent.as_ref().and_then(Globs::literals) {
        let parents = parents.iter().cloned().collect();
        scans.push(IndexScan::of_values(db, "jobs INDEXED BY jobs_by_parent", "key", "parent", parents));
    }
    scans.extend(filter.launcher.as_ref().map(|launcher| IndexScan::of_launcher(db, launcher)));
    if let Some(globs) = &filter.minion {
        let sql = format!("{MINION_NAMES} AND matches($1, name) LIMIT $2");
        let minions = match globs.literals() {
            Some(literals) => literals.iter().cloned().collect(),
            None => db.all(&sql, &params![globs.as_str(), FEW_MINIONS + 1], |row| row.get(0))?,
        };
        if minions.len() <= FEW_MINIONS {
            scans.push(IndexScan::of_minions(db, minions));
        }
    }
    let of_words = words.iter().filter_map(|word| scans_for_word(db, word));
    Ok(scans.into_iter().map(|scan| vec![scan]).chain(of_words).collect())
}

/// None if there are too many such minions.
fn scans_within(db: &dyn Session, within: &Within) -> Result<Option<Vec<IndexScan>>> {
    let sql = "
        WITH RECURSIVE found (name) AS (
            SELECT min(name) FROM minions WHERE name >= $2
            UNION ALL
            SELECT (SELECT min(name) FROM minions WHERE name > found.name) FROM found WHERE name < $3
        ) SELECT name FROM found WHERE name IS NOT NULL AND matches($1, name) LIMIT $4";
    let (lowest, highest) = within.minions.bounds();
    let minions: Vec<_> = match within.minions.literals() {
        Some(literals) => literals.iter().cloned().collect(),
        None => db.all(sql, &params![within.minions.as_str(), lowest, highest, FEW_MINIONS + 1], |row| row.get(0))?,
    };
    let own = within.or_launcher.as_ref().map(|launcher| IndexScan::of_launcher(db, launcher));
    Ok((minions.len() <= FEW_MINIONS).then(|| own.into_iter().chain([IndexScan::of_minions(db, minions)]).collect()))
}

/// None if no index covers every place where the word can be.
fn scans_for_word(db: &dyn Session, word: &SearchWord) -> Option<Vec<IndexScan>> {
    let trigrams = trigrams(&word.text);
    if trigrams.is_empty() || word.status.is_some() || word.count.is_some() || !word.has_few_minions() {
        return None;
    }
    let mut conditions = Conditions::new(db.dialect());
    conditions.add("trigrams MATCH ?", trigrams.join(" "));
    let mut any_of = vec![IndexScan { index: "trigrams", key_column: "rowid", conditions }];
    any_of.extend((!word.minions.is_empty()).then(|| IndexScan::of_minions(db, word.minions.clone())));
    Some(any_of)
}

/// As quoted terms, from the word's end, which in a jid or a numbered name is where it differs from others. Each is there once,
/// as the index would be read again for a repeat.
fn trigrams(word: &str) -> Vec<String> {
    let chars: Vec<_> = word.chars().collect();
    let terms: BTreeSet<_> = chars.windows(3).rev().take(MAX_TRIGRAMS).map(String::from_iter).collect();
    terms.iter().map(|term| format!("\"{}\"", term.replace('"', "\"\""))).collect()
}
