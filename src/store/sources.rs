//! What is kept about each source: its state, its gaps, and the bookmarks of one that is polled.

use std::time::Duration;

use super::{Gap, Param, Result, Snapshot, Transaction, params, tables};
use crate::job::{Connections, Source, SourceState, Time};

impl Snapshot<'_> {
    pub fn sources(&self) -> Result<Vec<(Source, SourceState)>> {
        self.db.all("SELECT source_path, state FROM sources ORDER BY 1", &[], |row| Ok((row.get(0)?, row.json(1)?)))
    }

    /// A source that has never been stored is one that has never connected.
    pub fn source(&self, source: &Source) -> Result<(SourceState, Connections)> {
        let sql = "SELECT state, ears FROM sources WHERE source_path = $1";
        let stored = self.db.optional(sql, &params![source], |row| Ok((row.json(0)?, row.json(1)?)))?;
        Ok(stored.unwrap_or_else(|| (SourceState::at_start(None), Connections::default())))
    }

    /// The latest `limit` ended gaps of `source` that overlap `from..until`, oldest first.
    pub fn gaps(&self, source: &Source, from: Time, until: Option<Time>, limit: usize) -> Result<Vec<Gap>> {
        let sql =
            "SELECT since, until, reason, recovered FROM gaps WHERE source_path = $1 AND until > $2 AND since < $3
                   ORDER BY until DESC LIMIT $4";
        let until = until.map_or(i64::MAX, Time::millis);
        let mut gaps = self.db.all(sql, &params![source, from, until, limit], |row| {
            let reason = row.get::<String>(2)?.into();
            Ok(Gap { since: row.get(0)?, until: row.get(1)?, reason, recovered: row.get(3)? })
        })?;
        gaps.reverse();
        Ok(gaps)
    }

    /// Keys and states.
    pub fn bookmarks(&self, source: &Source) -> Result<Vec<(String, String)>> {
        let sql = "SELECT key, state FROM bookmarks WHERE source_path = $1";
        self.db.all(sql, &params![source], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn bookmark(&self, source: &Source, key: &str) -> Result<Option<String>> {
        let sql = "SELECT state FROM bookmarks WHERE source_path = $1 AND key = $2";
        self.db.optional(sql, &params![source, key], |row| row.get(0))
    }
}

impl Transaction<'_> {
    pub fn put_source(&mut self, source: &Source, state: &SourceState, connections: &Connections) -> Result<()> {
        self.db.put(&tables::SOURCES, [params![source, Param::json(state), Param::json(connections)]])
    }

    pub fn add_gap(&mut self, source: &Source, gap: &Gap) -> Result<()> {
        let row = params![source, gap.since, gap.until, gap.reason.as_str(), gap.recovered];
        self.db.insert(&tables::GAPS, &mut [row].into_iter(), "")
    }

    /// Marks the gap that ended at `until`.
    pub fn mark_recovered(&mut self, source: &Source, until: Time) -> Result<()> {
        let sql = "UPDATE gaps SET recovered = true WHERE source_path = $1 AND until = $2";
        self.db.execute(sql, &params![source, until])
    }

    /// None removes it.
    /// Makes the gaps that are not recovered, and end after `time`, begin earlier.
    pub fn widen_gaps(&mut self, source: &Source, time: Time, by: Duration) -> Result<()> {
        let sql = "UPDATE gaps SET since = since - $3 WHERE source_path = $1 AND until > $2 AND NOT recovered";
        self.db.execute(sql, &params![source, time, i64::try_from(by.as_millis()).unwrap_or(i64::MAX)])
    }

    pub fn put_bookmark(&mut self, source: &Source, key: &str, state: Option<&str>) -> Result<()> {
        if let Some(state) = state {
            return self.db.put(&tables::BOOKMARKS, [params![source, key, state]]);
        }
        self.db.delete(&tables::BOOKMARKS, "source_path = $1 AND key = $2", &params![source, key], None).map(drop)
    }
}
