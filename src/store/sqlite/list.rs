//! Finds the jobs of a list in SQLite.
//!
//! No one index serves every mix of filters, and SQLite's planner cannot know which filter is rare. So each filter that
//! has an index gets a [`Scan`], which gives the next keys that may pass it. The scan whose keys reach furthest
//! back is the rarest, and only its keys are checked against all filters. Each index is thus read once at most.

use std::collections::BTreeSet;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::input::glob::{GlobError, Globs};
use crate::job::LauncherId;
use crate::store::list::listed_job;
use crate::store::search::{FEW_MINIONS, SearchWord};
use crate::store::sql::{Conditions, Session};
use crate::store::{JobFilter, JobKey, ListedJob, Param, Result, Within, params};

/// The keys that a scan gives at a time.
const BATCH_SIZE: usize = 256;

/// Reading the jobs of many minions at once is given up at this many rows of their index.
const MAX_MINION_ROWS: usize = 500_000;

/// If a list would need more batches than this, it is worth finding out which jobs its minions have.
const FEW_BATCHES: usize = 8;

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

/// Gives the keys of the jobs that may pass a filter.
enum Scan {
    /// Those in one index that meet some conditions.
    Index { index: &'static str, key_column: &'static str, conditions: Conditions },
    /// They were all read at once.
    Keys(BTreeSet<JobKey>),
}

impl Scan {
    fn of_values(
        db: &dyn Session,
        index: &'static str,
        key_column: &'static str,
        column: &str,
        values: Vec<String>,
    ) -> Self {
        let mut conditions = Conditions::new(db.dialect());
        conditions.add_one_of(column, values);
        Self::Index { index, key_column, conditions }
    }

    fn of_few_minions(db: &dyn Session, names: Vec<String>) -> Self {
        Self::of_values(db, "minions INDEXED BY minions_by_name", "job", "name", names)
    }

    /// For many minions each batch would be slow, so their jobs are read once. None if they have too many.
    fn of_minions(db: &dyn Session, names: Vec<String>, bound: JobKey) -> Result<Option<Self>> {
        if names.len() <= FEW_MINIONS {
            return Ok(Some(Self::of_few_minions(db, names)));
        }
        if names.len() >= MAX_MINION_ROWS {
            return Ok(None);
        }
        let sql = "SELECT job FROM json_each($1) CROSS JOIN minions INDEXED BY minions_by_name
                   WHERE name = value AND job < $2 LIMIT $3";
        let keys = db.all(sql, &params![Param::list(names), bound, MAX_MINION_ROWS], |row| row.get(0))?;
        Ok((keys.len() < MAX_MINION_ROWS).then(|| Self::Keys(keys.into_iter().collect())))
    }

    fn of_launcher(db: &dyn Session, launcher: &LauncherId) -> Self {
        Self::of_values(db, "jobs INDEXED BY jobs_by_launcher", "key", "launcher", vec![launcher.0.clone()])
    }

    /// None if the word can be where no index covers it, other than in a minion's name.
    fn of_search_text(db: &dyn Session, word: &SearchWord) -> Option<Self> {
        let mut conditions = Conditions::new(db.dialect());
        conditions.add("trigrams MATCH ?", trigrams(word.rarest_part()).join(" "));
        word.is_indexed().then_some(Self::Index { index: "trigrams", key_column: "rowid", conditions })
    }

    /// Descending. Fewer than [`BATCH_SIZE`] means that there are no more.
    fn keys_below(&self, db: &dyn Session, bound: JobKey) -> Result<Vec<JobKey>> {
        let (index, key, mut conditions) = match self {
            Self::Index { index, key_column, conditions } => (index, key_column, conditions.clone()),
            Self::Keys(keys) => return Ok(keys.range(..bound).rev().take(BATCH_SIZE).copied().collect()),
        };
        conditions.add(&format!("{key} < ?"), bound);
        let sql = format!(
            "SELECT DISTINCT {key} FROM {index} WHERE {} ORDER BY {key} DESC LIMIT {BATCH_SIZE}",
            conditions.sql
        );
        db.all(&sql, &conditions.params, |row| row.get(0))
    }
}

/// The same for the keys that are in any of these scans.
fn keys_below(db: &dyn Session, any_of: &[Scan], bound: JobKey) -> Result<Vec<JobKey>> {
    let mut keys = BTreeSet::new();
    for scan in any_of {
        keys.extend(scan.keys_below(db, bound)?);
    }
    Ok(keys.into_iter().rev().take(BATCH_SIZE).collect())
}

/// `listed` are the conditions that the index `jobs_listed` can answer by itself.
pub fn jobs(db: &dyn Session, filter: &JobFilter, words: &[SearchWord], listed: Conditions) -> Result<Vec<ListedJob>> {
    let mut scans = cheap_scans(db, filter, words, listed.clone());
    let mut has_costly_scans = false;
    let mut found = Vec::new();
    let mut bound = filter.before.unwrap_or(JobKey(i64::MAX));
    for batches_checked in 1.. {
        let batches = scans.iter().map(|any_of| keys_below(db, any_of, bound)).collect::<Result<Vec<_>>>()?;
        let rarest = batches.into_iter().min_by_key(|keys| (keys.len(), keys.last().copied())).unwrap_or_default();

        let mut all = listed.clone();
        all.add(&(db.dialect().is_in)("jobs.key", "?"), Param::list(rarest.iter().copied()));
        let sql = all.select(filter, words, "jobs NOT INDEXED");
        found.extend(db.all(&sql, &all.params, listed_job)?);
        let Some(&last) = rarest.get(BATCH_SIZE - 1).filter(|_| found.len() < filter.limit) else { break };
        bound = last;
        if !has_costly_scans && found.len() * FEW_BATCHES < filter.limit * batches_checked {
            scans.extend(costly_scans(db, filter, words, bound)?);
            has_costly_scans = true;
        }
    }
    found.truncate(filter.limit);
    Ok(found)
}

/// A job that passes the filter is in one scan of each list.
fn cheap_scans(db: &dyn Session, filter: &JobFilter, words: &[SearchWord], listed: Conditions) -> Vec<Vec<Scan>> {
    let mut scans = vec![Scan::Index { index: "jobs INDEXED BY jobs_listed", key_column: "key", conditions: listed }];
    if let Some(parents) = filter.parent.as_ref().and_then(Globs::literals) {
        let parents = parents.iter().cloned().collect();
        scans.push(Scan::of_values(db, "jobs INDEXED BY jobs_by_parent", "key", "parent", parents));
    }
    scans.extend(filter.launcher.as_ref().map(|launcher| Scan::of_launcher(db, launcher)));
    scans.extend(filter.minion.as_ref().and_then(few_names).map(|names| Scan::of_few_minions(db, names)));
    let of_words = words.iter().filter(|word| word.has_few_minions()).filter_map(|word| {
        let of_minions = (!word.minions.is_empty()).then(|| Scan::of_few_minions(db, word.minions.clone()));
        Some([Scan::of_search_text(db, word)?].into_iter().chain(of_minions).collect())
    });
    scans.into_iter().map(|scan| vec![scan]).chain(of_words).collect()
}

fn few_names(globs: &Globs) -> Option<Vec<String>> {
    globs.literals().filter(|names| names.len() <= FEW_MINIONS).map(|names| names.iter().cloned().collect())
}

/// Those that take longer to set up than most lists take.
fn costly_scans(db: &dyn Session, filter: &JobFilter, words: &[SearchWord], bound: JobKey) -> Result<Vec<Vec<Scan>>> {
    let mut scans = Vec::new();
    let mut add = |names, or_else: Option<Scan>| -> Result<()> {
        let of_minions = Scan::of_minions(db, names, bound)?;
        scans.extend(of_minions.map(|scan| or_else.into_iter().chain([scan]).collect()));
        Ok(())
    };
    if let Some(globs) = filter.minion.as_ref().filter(|globs| few_names(globs).is_none()) {
        add(minion_names(db, globs)?, None)?;
    }
    if let Some(Within { minions, or_launcher }) = &filter.within {
        add(minion_names(db, minions)?, or_launcher.as_ref().map(|launcher| Scan::of_launcher(db, launcher)))?;
    }
    for word in words.iter().filter(|word| !word.has_few_minions()) {
        let Some(of_text) = Scan::of_search_text(db, word) else { continue };
        add(word.all_minions(db, MAX_MINION_ROWS)?, Some(of_text))?;
    }
    Ok(scans)
}

/// Those that match, up to [`MAX_MINION_ROWS`] of them.
fn minion_names(db: &dyn Session, globs: &Globs) -> Result<Vec<String>> {
    let sql = "
        WITH RECURSIVE found (name) AS (
            SELECT min(name) FROM minions WHERE name >= $2
            UNION ALL
            SELECT (SELECT min(name) FROM minions WHERE name > found.name) FROM found WHERE name < $3
        ) SELECT name FROM found WHERE name IS NOT NULL AND matches($1, name) LIMIT $4";
    let (lowest, highest) = globs.bounds();
    match globs.literals() {
        Some(literals) => Ok(literals.iter().cloned().collect()),
        None => db.all(sql, &params![globs.as_str(), lowest, highest, MAX_MINION_ROWS], |row| row.get(0)),
    }
}

/// As quoted terms. Each is there once, as the index would be read again for a repeat.
fn trigrams(word: &str) -> Vec<String> {
    let chars: Vec<_> = word.chars().collect();
    let terms: BTreeSet<_> = chars.windows(3).map(String::from_iter).collect();
    terms.iter().map(|term| format!("\"{}\"", term.replace('"', "\"\""))).collect()
}
