//! Reading from SQLite.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rusqlite::{OptionalExtension, Params, Row, params};
use serde::de::DeserializeOwned;

use super::Session;
use super::columns::{cursor, json};
use crate::credential::{SignIn, Token};
use crate::glob::Globs;
use crate::job::{
    Call, ClockTime, Ears, Jid, JobStatus, Minion, MinionId, ReturnRole, Source, SourceClock, SourceState, Time,
};
use crate::store::{
    Due, EventQuery, Gap, Head, JobKey, JobQuery, Launch, Lease, ListedJob, MinionQuery, Result, Seq, Size, Snapshot,
    StoredEvent, StoredJob, Subject, Tag,
};

const ALL_EVENTS: &str = "
    SELECT seq, tag, job, source_path, type, minion, status, json FROM events WHERE seq > ?1 ORDER BY seq";

// Two index scans, merged: with `job IN (...)` SQLite would sort all of the job's events before giving the first.
const EVENTS_OF_JOB: &str = "
    SELECT seq, tag, job, source_path, type, minion, status, json FROM events WHERE seq > ?1 AND job = ?2 AND ?2 != 0
    UNION ALL
    SELECT seq, tag, job, source_path, type, minion, status, json FROM events WHERE seq > ?1 AND job = 0
    ORDER BY seq";

impl Session<'_> {
    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        self.db().prepare_cached(sql)?.query_row(params, read)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db().prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    fn state<T: DeserializeOwned>(&self, sql: &str, key: &str) -> Result<Option<T>> {
        Ok(self.one(sql, [key], |row| json(row, 0)).optional()?)
    }

    fn subject(&self, key: JobKey) -> rusqlite::Result<Subject> {
        self.one("SELECT jid, fun, user, launcher FROM jobs WHERE key = ?", [key], |row| {
            Ok(Subject { key, jid: row.get(0)?, fun: row.get(1)?, user: row.get(2)?, launcher: row.get(3)? })
        })
    }
}

impl Snapshot for Session<'_> {
    fn head(&self) -> Result<Head> {
        Ok(self.one("SELECT seq, tag, floor_seq, floor_tag, last_job, alive_at FROM head", [], |row| {
            Ok(Head { cursor: cursor(row, 0)?, floor: cursor(row, 2)?, last_job: row.get(4)?, alive_at: row.get(5)? })
        })?)
    }

    fn tag(&self, seq: Seq) -> Result<Option<Tag>> {
        Ok(self.one("SELECT tag FROM events WHERE seq = ?", [seq], |row| row.get(0)).optional()?)
    }

    fn events(&self, query: &EventQuery) -> Result<(Vec<StoredEvent>, bool)> {
        let mut statement = self.db().prepare_cached(if query.job.is_some() { EVENTS_OF_JOB } else { ALL_EVENTS })?;
        let mut rows = match query.job {
            Some(job) => statement.query(params![query.after, job])?,
            None => statement.query([query.after])?,
        };
        let (mut events, mut bytes, mut subjects) = (Vec::new(), 0, HashMap::new());
        while let Some(row) = rows.next()? {
            if events.len() >= query.max_events || bytes >= query.max_bytes {
                return Ok((events, true));
            }
            let job = match subjects.entry(row.get::<_, JobKey>(2)?) {
                Entry::Occupied(known) => Some(Arc::clone(known.get())),
                Entry::Vacant(new) if *new.key() == JobKey::NONE => None,
                Entry::Vacant(new) => {
                    let subject = self.subject(*new.key())?;
                    Some(new.insert(Arc::new(subject)).clone())
                }
            };
            let json: String = row.get(7)?;
            bytes += json.len();
            let (kind, minion, status) = (row.get(4)?, row.get(5)?, row.get(6)?);
            events.push(StoredEvent { cursor: cursor(row, 0)?, job, source: row.get(3)?, kind, minion, status, json });
        }
        Ok((events, false))
    }

    fn named_jobs(&self, jids: &[&Jid]) -> Result<Vec<StoredJob>> {
        let sql = "SELECT key, state, start_seq, start_tag, finished_seq, launcher FROM jobs WHERE jid = ?";
        let mut statement = self.db().prepare_cached(sql)?;
        let read = |row: &Row<'_>| {
            let (start, finished_seq, launcher) = (cursor(row, 2)?, row.get(4)?, row.get(5)?);
            Ok(StoredJob { key: row.get(0)?, job: json(row, 1)?, start, finished_seq, launcher })
        };
        let found = jids.iter().filter_map(|jid| statement.query_row([jid], read).optional().transpose());
        Ok(found.collect::<rusqlite::Result<_>>()?)
    }

    fn call(&self, job: JobKey) -> Result<Call> {
        Ok(self.one(
            "SELECT fun, user, tgt, arg, tgt_type, altered FROM calls JOIN jobs ON key = job WHERE job = ?",
            [job],
            |row| {
                Ok(Call {
                    fun: row.get(0)?,
                    user: row.get(1)?,
                    tgt: row.get(2)?,
                    arg: json(row, 3)?,
                    tgt_type: row.get(4)?,
                    altered: row.get(5)?,
                })
            },
        )?)
    }

    fn jobs(&self, query: &JobQuery) -> Result<Vec<ListedJob>> {
        super::list::jobs(self, query)
    }

    fn minions(&self, job: JobKey, query: &MinionQuery) -> Result<Vec<(MinionId, Minion)>> {
        self.all(
            "SELECT name, state FROM minions WHERE job = ?1 AND name > ?2 AND (?3 IS NULL OR matches(?3, status))
             ORDER BY name LIMIT coalesce(?4, -1)",
            params![
                job,
                query.after.as_ref().map_or("", MinionId::as_str),
                query.status.as_ref().map(Globs::as_str),
                query.limit
            ],
            |row| Ok((row.get(0)?, json(row, 1)?)),
        )
    }

    fn named_minions(&self, names: &[(JobKey, &MinionId)]) -> Result<Vec<Option<Minion>>> {
        let mut statement = self.db().prepare_cached("SELECT state FROM minions WHERE job = ? AND name = ?")?;
        let found =
            names.iter().map(|(job, name)| statement.query_row(params![job, name], |row| json(row, 0)).optional());
        Ok(found.collect::<rusqlite::Result<_>>()?)
    }

    fn roster(&self, job: JobKey) -> Result<Vec<MinionId>> {
        self.all("SELECT name FROM minions WHERE job = ? ORDER BY name", [job], |row| row.get(0))
    }

    fn returns(&self, job: JobKey, minion: &MinionId) -> Result<Vec<(ReturnRole, Vec<u8>)>> {
        let sql = "SELECT role, packed FROM returns WHERE job = ? AND minion = ? ORDER BY ordinal";
        self.all(sql, params![job, minion], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    fn due(&self, until: &[(Source, ClockTime)], limit: usize) -> Result<Vec<Due>> {
        let mut due = Vec::new();
        for (source, time) in until {
            due.extend(self.all(
                "SELECT jid, NULL FROM jobs WHERE source_path = ?1 AND deadline <= ?2
                 UNION ALL
                 SELECT jid, name FROM minions CROSS JOIN jobs ON key = job
                 WHERE minions.source_path = ?1 AND minions.deadline <= ?2
                 LIMIT ?3",
                params![source, time.millis(), limit - due.len()],
                |row| Ok(Due { jid: row.get(0)?, minion: row.get(1)? }),
            )?);
        }
        Ok(due)
    }

    fn unsettled(&self, source: &Source) -> Result<Vec<Jid>> {
        self.all(
            "SELECT jid FROM jobs WHERE key IN (
                 SELECT key FROM jobs WHERE source_path = ?1 AND deadline IS NOT NULL
                 UNION ALL
                 SELECT job FROM minions INDEXED BY minions_by_deadline WHERE source_path = ?1 AND deadline IS NOT NULL
             ) ORDER BY +jid",
            params![source],
            |row| row.get(0),
        )
    }

    fn clocks(&self) -> Result<Vec<(Source, SourceClock)>> {
        self.all("SELECT source_path, state FROM clocks", [], |row| Ok((row.get(0)?, json(row, 1)?)))
    }

    fn sources(&self) -> Result<Vec<(Source, SourceState)>> {
        self.all("SELECT source_path, state FROM sources", [], |row| Ok((row.get(0)?, json(row, 1)?)))
    }

    fn ears(&self, source: &Source) -> Result<Ears> {
        Ok(self.state("SELECT ears FROM sources WHERE source_path = ?", &source.to_string())?.unwrap_or_default())
    }

    fn lease(&self, name: &str) -> Result<Option<Lease>> {
        self.state("SELECT state FROM leases WHERE name = ?", name)
    }

    fn bookmarks(&self, source: &Source, key: Option<&str>) -> Result<Vec<(String, String)>> {
        let sql = "SELECT key, state FROM bookmarks WHERE source_path = ?1 AND (?2 IS NULL OR key = ?2)";
        self.all(sql, params![source, key], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    fn gaps(&self, source: &Source, from: Time, until: Option<Time>, limit: usize) -> Result<Vec<Gap>> {
        let mut gaps = self.all(
            "SELECT since, until, reason, recovered FROM gaps
             WHERE source_path = ?1 AND until > ?2 AND (?3 IS NULL OR since < ?3)
             ORDER BY until DESC LIMIT ?4",
            params![source, from, until, limit],
            |row| Ok(Gap { since: row.get(0)?, until: row.get(1)?, reason: row.get(2)?, recovered: row.get(3)? }),
        )?;
        gaps.reverse();
        Ok(gaps)
    }

    fn launch(&self, jid: &Jid) -> Result<Option<Launch>> {
        self.state("SELECT state FROM launches WHERE jid = ?", jid.as_str())
    }

    fn launch_with_key(&self, key: &str) -> Result<Option<Launch>> {
        self.state("SELECT state FROM launches WHERE idempotency_key = ?", key)
    }

    fn token(&self, digest: &str) -> Result<Option<Token>> {
        self.state("SELECT state FROM tokens WHERE digest = ?", digest)
    }

    fn tokens(&self) -> Result<Vec<Token>> {
        self.all("SELECT state FROM tokens", [], |row| json(row, 0))
    }

    fn sign_in(&self, digest: &str) -> Result<Option<SignIn>> {
        self.state("SELECT state FROM sign_ins WHERE digest = ?", digest)
    }

    fn count_jobs(&self) -> Result<Vec<(JobStatus, u64)>> {
        let sql = "SELECT status, count(*) FROM jobs INDEXED BY jobs_listed GROUP BY status";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    fn size(&self) -> Result<Size> {
        let sql = "SELECT (page_count - freelist_count) * page_size, page_count * page_size
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.one(sql, [], |row| Ok(Size { used: row.get(0)?, on_disk: row.get(1)? }))?)
    }
}
