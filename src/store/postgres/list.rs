//! Finds the jobs of a list in PostgreSQL.
//!
//! Its planner serves every filter but words and minions' names, as it cannot know that one is only in old jobs. A common
//! one is found by checking the newest jobs, and a rare one through an index.

use super::session::PostgresSession;
use super::values::cells;
use crate::input::glob::Globs;
use crate::store::list::listed_job;
use crate::store::sql::{Conditions, Session};
use crate::store::{JobFilter, JobKey, ListedJob, Param, Result, SearchWord, params};

/// How many of the newest jobs are checked before the index is asked.
const FIRST_JOBS: usize = 500;

/// A word or a name that more jobs may have is not rare.
const MAX_CANDIDATES: usize = 20_000;

pub fn jobs(
    session: &PostgresSession,
    filter: &JobFilter,
    words: &[SearchWord],
    mut listed: Conditions,
) -> Result<Vec<ListedJob>> {
    let db: &dyn Session = session;
    if let Some(before) = filter.before {
        listed.add("key < ?", before);
    }
    let select = |among: Option<&[JobKey]>| -> Result<Vec<ListedJob>> {
        let mut all = listed.clone();
        if let Some(keys) = among {
            all.add("jobs.key = ANY(?)", Param::list(keys.iter().copied()));
        }
        let sql = all.select(filter, words, "jobs");
        session.planned_rows(&sql, &all.params)?.iter().map(|row| listed_job(&cells(row)?)).collect()
    };
    let names = filter.minion.as_ref().and_then(Globs::literals);
    if names.is_none() && !words.iter().any(SearchWord::is_indexed) {
        return select(None);
    }

    let sql = format!("SELECT key FROM jobs WHERE {} ORDER BY key DESC LIMIT {FIRST_JOBS}", listed.sql);
    let newest = session.planned_rows(&sql, &listed.params)?;
    let newest: Vec<_> = newest.iter().map(|row| cells(row)?.get(0)).collect::<Result<_>>()?;
    let found = select(Some(&newest))?;
    if found.len() == filter.limit || newest.len() < FIRST_JOBS {
        return Ok(found);
    }
    let of_names = names.into_iter().map(|names| jobs_of_minions(db, Param::list(names.clone())));
    let of_words = words.iter().filter(|word| word.is_indexed()).map(|word| jobs_with_word(db, word));
    for candidates in of_names.chain(of_words) {
        let candidates = candidates?;
        if candidates.len() < MAX_CANDIDATES {
            return select(Some(&candidates));
        }
    }
    select(None)
}

/// Up to [`MAX_CANDIDATES`] of them.
fn jobs_of_minions(db: &dyn Session, names: Param) -> Result<Vec<JobKey>> {
    db.all("SELECT job FROM minions WHERE name = ANY($1) LIMIT $2", &params![names, MAX_CANDIDATES], |row| row.get(0))
}

/// The jobs that may have the word, up to [`MAX_CANDIDATES`] of them.
fn jobs_with_word(db: &dyn Session, word: &SearchWord) -> Result<Vec<JobKey>> {
    let names = Param::list(word.all_minions(db, MAX_CANDIDATES)?);
    let sql = "SELECT job FROM calls WHERE trigrams(search) @> trigrams($1)
               UNION ALL SELECT job FROM minions WHERE name = ANY($2) LIMIT $3";
    db.all(sql, &params![word.rarest_part(), names, MAX_CANDIDATES], |row| row.get(0))
}
