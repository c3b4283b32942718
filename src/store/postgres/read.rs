//! Reading from PostgreSQL. Each question is one round trip, however many rows it is about.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use strum::VariantNames;

use super::columns::{Columns, bigint, column};
use super::schema::check_format;
use super::session::Session;
use crate::credential::{SignIn, Token};
use crate::job::{
    Call, ClockTime, Ears, Jid, JobStatus, Minion, MinionId, MinionStatus, ReturnRole, Source, SourceClock,
    SourceState, Time,
};
use crate::store::{
    Due, EventQuery, Gap, Head, JobKey, JobQuery, Launch, Lease, ListedJob, MinionQuery, Result, Seq, Size, Snapshot,
    StoredEvent, StoredJob, Subject, Tag,
};

const ALL_EVENTS: &str = "SELECT * FROM events WHERE seq > $1 ORDER BY seq LIMIT $2";

const EVENTS_OF_JOB: &str = "
    (SELECT * FROM events WHERE job = $4 AND seq > $1 ORDER BY seq LIMIT $2)
    UNION ALL (SELECT * FROM events WHERE job = 0 AND seq > $1 ORDER BY seq LIMIT $2)
    ORDER BY seq LIMIT $2";

impl Session<'_> {
    fn state<T: DeserializeOwned>(&self, sql: &str, key: &str) -> Result<Option<T>> {
        self.optional(sql, &[&key], |row| row.json(0))
    }

    fn subjects(&self, keys: BTreeSet<i64>) -> Result<HashMap<JobKey, Arc<Subject>>> {
        if keys.is_empty() {
            return Ok(HashMap::new());
        }
        let sql = r#"SELECT key, jid, fun, "user", launcher FROM jobs WHERE key = ANY($1)"#;
        let subjects = self.all(sql, &[&Vec::from_iter(keys)], |row| {
            let (key, fun) = (row.key(0)?, row.text(2)?.unwrap_or_default());
            Ok((
                key,
                Arc::new(Subject {
                    key,
                    jid: row.parsed(1)?,
                    fun,
                    user: row.text(3)?,
                    launcher: row.parsed_if_any(4)?,
                }),
            ))
        });
        Ok(subjects?.into_iter().collect())
    }
}

impl Snapshot for Session<'_> {
    fn head(&self) -> Result<Head> {
        self.one("SELECT seq, tag, floor_seq, floor_tag, last_job, alive_at, format FROM head", &[], |row| {
            check_format(row.number(6)?)?;
            let alive_at = Time::from_millis(row.value(5)?);
            Ok(Head { cursor: row.cursor(0)?, floor: row.cursor(2)?, last_job: row.key(4)?, alive_at })
        })
    }

    fn tag(&self, seq: Seq) -> Result<Option<Tag>> {
        self.optional("SELECT tag FROM events WHERE seq = $1", &[&bigint(seq)], |row| row.number(0).map(Tag))
    }

    fn events(&self, query: &EventQuery) -> Result<(Vec<StoredEvent>, bool)> {
        // Those past the limit on bytes come without their JSON, only to show that there are more.
        let sql = format!(
            "SELECT seq, tag, job, source_path, type, minion, status,
                    CASE WHEN sum(octet_length(json)) OVER (ORDER BY seq) - octet_length(json) < $3 THEN json END
             FROM ({}) AS next ORDER BY seq",
            if query.job.is_some() { EVENTS_OF_JOB } else { ALL_EVENTS }
        );
        let (after, limit, bytes) =
            (bigint(query.after), bigint(query.max_events.saturating_add(1)), bigint(query.max_bytes));
        let rows = match query.job {
            // Without events of its own, as it does not exist.
            Some(JobKey::NONE) => self.rows(&sql, &[&after, &limit, &bytes, &-1_i64])?,
            Some(job) => self.rows(&sql, &[&after, &limit, &bytes, &job.0])?,
            None => self.rows(&sql, &[&after, &limit, &bytes])?,
        };
        let within = rows.iter().take(query.max_events).take_while(|row| row.value::<&str>(7).is_ok());
        let subjects = self.subjects(within.clone().map(|row| row.value(2)).collect::<Result<_>>()?)?;
        let event = |row: &tokio_postgres::Row| {
            let (job, minion, status) = (subjects.get(&row.key(2)?).cloned(), row.value(5)?, row.value(6)?);
            Ok(StoredEvent {
                cursor: row.cursor(0)?,
                job,
                source: row.parsed(3)?,
                kind: row.parsed(4)?,
                minion,
                status,
                json: row.value(7)?,
            })
        };
        let events = within.map(event).collect::<Result<Vec<_>>>()?;
        let more = events.len() < rows.len();
        Ok((events, more))
    }

    fn named_jobs(&self, jids: &[&Jid]) -> Result<Vec<StoredJob>> {
        let sql = "SELECT key, state, start_seq, start_tag, finished_seq, launcher FROM jobs WHERE jid = ANY($1)";
        self.all(sql, &[&column(jids, |jid| jid.as_str())], |row| {
            let finished_seq = row.value::<Option<i64>>(4)?.map(i64::unsigned_abs);
            Ok(StoredJob {
                key: row.key(0)?,
                job: row.json(1)?,
                start: row.cursor(2)?,
                finished_seq,
                launcher: row.parsed_if_any(5)?,
            })
        })
    }

    fn call(&self, job: JobKey) -> Result<Call> {
        let sql = r#"SELECT fun, "user", tgt, arg, tgt_type, altered FROM calls JOIN jobs ON key = job WHERE job = $1"#;
        self.one(sql, &[&job.0], |row| {
            let (fun, tgt) = (row.text(0)?.unwrap_or_default(), row.text(2)?.unwrap_or_default());
            Ok(Call { fun, user: row.text(1)?, tgt, arg: row.json(3)?, tgt_type: row.text(4)?, altered: row.value(5)? })
        })
    }

    fn jobs(&self, query: &JobQuery) -> Result<Vec<ListedJob>> {
        super::list::jobs(self, query)
    }

    fn minions(&self, job: JobKey, query: &MinionQuery) -> Result<Vec<(MinionId, Minion)>> {
        let statuses = MinionStatus::VARIANTS
            .iter()
            .filter(|status| query.status.as_ref().is_none_or(|globs| globs.matches(status)));
        self.all(
            "SELECT name, state FROM minions WHERE job = $1 AND name > $2 AND status = ANY($3) ORDER BY name LIMIT $4",
            &[
                &job.0,
                &query.after.as_ref().map_or("", MinionId::as_str),
                &statuses.collect::<Vec<_>>(),
                &query.limit.map(bigint),
            ],
            |row| Ok((row.parsed(0)?, row.json(1)?)),
        )
    }

    fn named_minions(&self, names: &[(JobKey, &MinionId)]) -> Result<Vec<Option<Minion>>> {
        self.all(
            "SELECT coalesce((SELECT state FROM minions WHERE job = wanted.job AND name = wanted.name), 'null')
             FROM unnest($1::bigint[], $2::text[]) WITH ORDINALITY AS wanted (job, name, place) ORDER BY place",
            &[&column(names, |(job, _)| job.0), &column(names, |(_, name)| name.as_str())],
            |row| row.json(0),
        )
    }

    fn roster(&self, job: JobKey) -> Result<Vec<MinionId>> {
        self.all("SELECT name FROM minions WHERE job = $1 ORDER BY name", &[&job.0], |row| row.parsed(0))
    }

    fn returns(&self, job: JobKey, minion: &MinionId) -> Result<Vec<(ReturnRole, Vec<u8>)>> {
        let sql = "SELECT role, packed FROM returns WHERE job = $1 AND minion = $2 ORDER BY ordinal";
        self.all(sql, &[&job.0, &minion.as_str()], |row| Ok((row.parsed(0)?, row.value(1)?)))
    }

    fn due(&self, until: &[(Source, ClockTime)], limit: usize) -> Result<Vec<Due>> {
        // The order makes the planner use the indexes, whatever it guesses of how many are due.
        self.all(
            "SELECT jid, name FROM unnest($1::text[], $2::bigint[]) AS clock (source, due_until) CROSS JOIN LATERAL (
                 (SELECT jid, NULL AS name FROM jobs
                  WHERE source_path = source AND deadline <= due_until ORDER BY deadline LIMIT $3)
                 UNION ALL
                 (SELECT (SELECT jid FROM jobs WHERE key = job), name FROM minions
                  WHERE source_path = source AND deadline <= due_until ORDER BY deadline LIMIT $3)
             ) AS due LIMIT $3",
            &[
                &column(until, |(source, _)| source.to_string()),
                &column(until, |(_, time)| time.millis()),
                &bigint(limit),
            ],
            |row| Ok(Due { jid: row.parsed(0)?, minion: row.parsed_if_any(1)? }),
        )
    }

    fn unsettled(&self, source: &Source) -> Result<Vec<Jid>> {
        self.all(
            "SELECT jid FROM jobs WHERE key = ANY(ARRAY(
                 SELECT key FROM jobs WHERE source_path = $1 AND deadline IS NOT NULL
                 UNION SELECT job FROM minions WHERE source_path = $1 AND deadline IS NOT NULL
             )) ORDER BY jid",
            &[&source.to_string()],
            |row| row.parsed(0),
        )
    }

    fn clocks(&self) -> Result<Vec<(Source, SourceClock)>> {
        self.all("SELECT source_path, state FROM clocks", &[], |row| Ok((row.parsed(0)?, row.json(1)?)))
    }

    fn sources(&self) -> Result<Vec<(Source, SourceState)>> {
        self.all("SELECT source_path, state FROM sources ORDER BY source_path", &[], |row| {
            Ok((row.parsed(0)?, row.json(1)?))
        })
    }

    fn ears(&self, source: &Source) -> Result<Ears> {
        Ok(self.state("SELECT ears FROM sources WHERE source_path = $1", &source.to_string())?.unwrap_or_default())
    }

    fn lease(&self, name: &str) -> Result<Option<Lease>> {
        self.state("SELECT state FROM leases WHERE name = $1", name)
    }

    fn bookmarks(&self, source: &Source, key: Option<&str>) -> Result<Vec<(String, String)>> {
        let sql = "SELECT key, state FROM bookmarks WHERE source_path = $1 AND ($2::text IS NULL OR key = $2)";
        self.all(sql, &[&source.to_string(), &key], |row| Ok((row.value(0)?, row.value(1)?)))
    }

    fn gaps(&self, source: &Source, from: Time, until: Option<Time>, limit: usize) -> Result<Vec<Gap>> {
        let mut gaps = self.all(
            "SELECT since, until, reason, recovered FROM gaps WHERE source_path = $1 AND until > $2 AND since < $3
             ORDER BY until DESC LIMIT $4",
            &[&source.to_string(), &from.millis(), &until.map_or(i64::MAX, Time::millis), &bigint(limit)],
            |row| {
                let (since, reason) = (Time::from_millis(row.value(0)?), row.text(2)?.unwrap_or_default());
                Ok(Gap { since, until: row.time(1)?, reason, recovered: row.value(3)? })
            },
        )?;
        gaps.reverse();
        Ok(gaps)
    }

    fn launch(&self, jid: &Jid) -> Result<Option<Launch>> {
        self.state("SELECT state FROM launches WHERE jid = $1", jid.as_str())
    }

    fn launch_with_key(&self, key: &str) -> Result<Option<Launch>> {
        self.state("SELECT state FROM launches WHERE idempotency_key = $1", key)
    }

    fn token(&self, digest: &str) -> Result<Option<Token>> {
        self.state("SELECT state FROM tokens WHERE digest = $1", digest)
    }

    fn tokens(&self) -> Result<Vec<Token>> {
        self.all("SELECT state FROM tokens", &[], |row| row.json(0))
    }

    fn sign_in(&self, digest: &str) -> Result<Option<SignIn>> {
        self.state("SELECT state FROM sign_ins WHERE digest = $1", digest)
    }

    fn count_jobs(&self) -> Result<Vec<(JobStatus, u64)>> {
        self.all("SELECT status, count(*) FROM jobs GROUP BY status", &[], |row| Ok((row.parsed(0)?, row.number(1)?)))
    }

    fn size(&self) -> Result<Size> {
        let sql = "SELECT greatest(0, bytes + $1), (SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
                   WHERE relnamespace = 'jobtide'::regnamespace AND relkind = 'r') FROM head";
        self.one(sql, &[&self.grown], |row| Ok(Size { used: row.number(0)?, on_disk: row.number(1)? }))
    }
}
