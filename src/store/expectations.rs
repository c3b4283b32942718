//! The runs that are expected: at most one for each minion and function.

use std::collections::{BTreeMap, BTreeSet};

use super::{JobKey, Param, Result, Snapshot, Transaction, params, tables};
use crate::job::{ClockTime, Expectation, Minion, MinionId, Source};

pub struct StoredExpectation {
    /// The job that set it.
    pub job: JobKey,
    /// Whose clock its deadline is on.
    pub source: Source,
    pub expectation: Expectation,
}

/// What one transaction sets. Here as in the table, an older job never replaces the expectation of a newer one.
#[derive(Default)]
pub struct NewExpectations(BTreeMap<(MinionId, String), StoredExpectation>);

impl NewExpectations {
    pub fn add(&mut self, job: JobKey, source: &Source, expectations: Vec<Expectation>) {
        for expectation in expectations {
            let key = (expectation.minion.clone(), expectation.fun.clone());
            if self.0.get(&key).is_none_or(|earlier| earlier.job <= job) {
                self.0.insert(key, StoredExpectation { job, source: source.clone(), expectation });
            }
        }
    }
}

impl Snapshot<'_> {
    /// Up to `limit` expectations of these sources, each up to its own time.
    pub fn due_expectations(&self, until: &[(Source, ClockTime)], limit: usize) -> Result<Vec<StoredExpectation>> {
        let mut selects = Vec::new();
        let mut params = params![limit];
        for (source, time) in until {
            params.extend(params![source, time.millis()]);
            let last = params.len();
            let is_due = format!("source_path = ${} AND deadline <= ${last} ORDER BY deadline LIMIT $1", last - 1);
            selects.push(format!(
                "SELECT * FROM (SELECT job, source_path, state FROM expectations WHERE {is_due}) AS due"
            ));
        }
        if selects.is_empty() {
            return Ok(Vec::new());
        }
        self.db.all(&format!("{} LIMIT $1", selects.join(" UNION ALL ")), &params, |row| {
            Ok(StoredExpectation { job: row.get(0)?, source: row.get(1)?, expectation: row.json(2)? })
        })
    }

    /// Those of `minions` that have begun a job of `fun` which is newer than `job`.
    pub fn begun_after(&self, job: JobKey, fun: &str, minions: &[&MinionId]) -> Result<BTreeSet<MinionId>> {
        let dialect = self.db.dialect();
        // A minion can time out or be killed with or without having begun, and only its state says which.
        let sql = format!(
            "SELECT DISTINCT name, CASE WHEN status IN ('timed-out', 'killed') THEN state END FROM minions {}
             WHERE {} AND job > $2 AND status NOT IN ('pending', 'skipped')
             AND (SELECT fun FROM jobs WHERE key = job) = $3",
            (dialect.using_index)("minions_by_name"),
            (dialect.is_in)("name", "$1"),
        );
        let params = params![Param::list(minions.iter().copied()), job, fun];
        let rows: Vec<(_, Option<Minion>)> = self.db.all(&sql, &params, |row| Ok((row.get(0)?, row.json(1)?)))?;
        let begun = rows.into_iter().filter(|(_, state)| state.as_ref().is_none_or(|minion| minion.heard_at.is_some()));
        Ok(begun.map(|(name, _)| name).collect())
    }
}

impl Transaction<'_> {
    pub fn save_expectations(&mut self, new: &NewExpectations) -> Result<()> {
        if new.0.is_empty() {
            return Ok(());
        }
        let mut rows = new.0.values().map(|StoredExpectation { job, source, expectation }| {
            let Expectation { minion, fun, deadline, .. } = expectation;
            params![minion, fun.as_str(), *job, source, deadline.millis(), Param::json(expectation)]
        });
        let keep_newest = "ON CONFLICT (minion, fun) DO UPDATE
            SET job = excluded.job, source_path = excluded.source_path, deadline = excluded.deadline, state = excluded.state
            WHERE expectations.job <= excluded.job";
        self.db.insert(&tables::EXPECTATIONS, &mut rows, keep_newest)
    }

    pub fn remove_expectations(&mut self, fun: &str, minions: &[&MinionId]) -> Result<()> {
        let condition = format!("{} AND fun = $2", (self.db.dialect().is_in)("minion", "$1"));
        let params = params![Param::list(minions.iter().copied()), fun];
        self.db.delete(&tables::EXPECTATIONS, &condition, &params, None).map(drop)
    }
}
