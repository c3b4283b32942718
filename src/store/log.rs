//! The event log, and its head.
//!
//! A row is a run of events that one commit wrote for one job, as a row for each would cost more than all else that a
//! report does. `seq` is that of the last. `type`, `minion`, `status` and `json` have a line for each.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::sql::damaged;
use super::{
    Cursor, EventJob, EventRange, Head, JobKey, NewEvent, Param, Result, Seq, Snapshot, StoredEvent, Tag, Transaction,
    check_format, params, tables,
};
use crate::job::{MinionId, Source};

/// A run ends once its JSON is this long.
const RUN_BYTES: usize = 32 << 10;

impl Snapshot<'_> {
    /// Fails if another node has meanwhile moved the store to a newer format.
    pub fn head(&self) -> Result<Head> {
        let format = self.db.dialect().format;
        let sql = format!("SELECT seq, tag, floor_seq, floor_tag, last_job, alive_at, {format} FROM head");
        self.db.one(&sql, &[], |row| {
            check_format(row.get(6)?)?;
            Ok(Head { cursor: row.cursor(0)?, floor: row.cursor(2)?, last_job: row.get(4)?, alive_at: row.get(5)? })
        })
    }

    /// The tag of event `seq`, if that is still kept.
    pub fn tag(&self, seq: Seq) -> Result<Option<Tag>> {
        let sql = "SELECT seq, tag, type FROM events WHERE seq >= $1 ORDER BY seq LIMIT 1";
        let run = self.db.optional(sql, &params![seq], |row| Ok((row.cursor(0)?, row.text(2)?.lines().count())))?;
        Ok(run.filter(|&(last, count)| last.seq - seq < count as u64).map(|(last, _)| last.tag))
    }

    /// In order. The flag says that a limit cut the list short.
    pub fn events(&self, range: &EventRange) -> Result<(Vec<StoredEvent>, bool)> {
        let sql = if range.job.is_some() { self.db.dialect().events_of_job } else { self.db.dialect().events };
        // One more than is wanted shows whether there are more.
        let params = params![range.after, range.max_events.saturating_add(1), range.max_bytes, range.job];
        let (mut events, mut job_keys) = (Vec::new(), Vec::new());
        let (mut bytes, mut has_more) = (0, false);
        self.db.query(sql, &params, &mut |row| {
            let Some(json) = row.optional_text(7)? else {
                has_more = true;
                return Ok(ControlFlow::Break(()));
            };
            let (last, key, source): (_, JobKey, Source) = (row.cursor(0)?, row.get(2)?, row.get(3)?);
            let kinds: Vec<_> = row.text(4)?.lines().collect();
            let mut minions = row.optional_text(5)?.unwrap_or_default().lines();
            let mut statuses = row.optional_text(6)?.unwrap_or_default().lines();
            let first = last.seq + 1 - kinds.len() as u64;
            for ((seq, kind), json) in (first..).zip(&kinds).zip(json.splitn(kinds.len(), '\n')) {
                let lines = [minions.next(), statuses.next()];
                if seq <= range.after {
                    continue;
                }
                has_more = events.len() >= range.max_events || bytes >= range.max_bytes;
                if has_more {
                    return Ok(ControlFlow::Break(()));
                }
                let [minion, status] = lines.map(|line| line.filter(|line| !line.is_empty()).map(String::from));
                let (cursor, kind) = (Cursor { seq, ..last }, kind.parse().map_err(damaged)?);
                bytes += json.len();
                let (source, json) = (source.clone(), json.into());
                events.push(StoredEvent { cursor, job: None, source, kind, minion, status, json });
                job_keys.push(key);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let jobs = self.event_jobs(job_keys.iter().copied().collect())?;
        for (event, key) in events.iter_mut().zip(job_keys) {
            event.job = jobs.get(&key).cloned();
        }
        Ok((events, has_more))
    }

    /// As [`events`](Self::events) would give them.
    pub fn as_stored(&self, events: Vec<NewEvent>) -> Result<Vec<StoredEvent>> {
        let jobs = self.event_jobs(events.iter().map(|event| event.job).collect())?;
        let stored = events.into_iter().map(|NewEvent { cursor, job, source, kind, minion, status, json, .. }| {
            let (minion, status) = (minion.map(|id| id.as_str().into()), status.map(Into::into));
            StoredEvent { cursor, job: jobs.get(&job).cloned(), source, kind, minion, status, json }
        });
        Ok(stored.collect())
    }

    fn event_jobs(&self, keys: BTreeSet<JobKey>) -> Result<HashMap<JobKey, Arc<EventJob>>> {
        if keys.is_empty() {
            return Ok(HashMap::new());
        }
        let condition = (self.db.dialect().is_in)("key", "$1");
        let sql = format!(r#"SELECT key, jid, fun, "user", launcher FROM jobs WHERE {condition}"#);
        let jobs = self.db.all(&sql, &[Param::list(keys)], |row| {
            let launcher = row.get(4)?;
            Ok(EventJob { key: row.get(0)?, jid: row.get(1)?, fun: row.get(2)?, user: row.get(3)?, launcher })
        })?;
        Ok(jobs.into_iter().map(|job| (job.key, Arc::new(job))).collect())
    }
}

impl Transaction<'_> {
    /// They must follow each other, and be of one commit.
    pub fn add_events(&mut self, events: &[NewEvent]) -> Result<()> {
        let mut bytes = 0;
        let runs = events.chunk_by(|one, next| {
            bytes += one.json.len();
            let goes_on = bytes < RUN_BYTES && one.job == next.job && one.source == next.source;
            if !goes_on {
                bytes = 0;
            }
            goes_on
        });
        self.db.insert(&tables::EVENTS, &mut runs.map(run_row), "")
    }

    /// Moves the head, and returns once everything is durable.
    pub fn commit(self, head: &Head) -> Result<()> {
        self.0.db.commit(head)
    }
}

fn run_row<'a>(run: &'a [NewEvent]) -> Vec<Param<'a>> {
    let NewEvent { cursor, time, job, source, .. } = &run[run.len() - 1];
    let lines = |field: fn(&'a NewEvent) -> Option<&'a str>| match run {
        [only] => Param::from(field(only)),
        _ => run.iter().map(|event| field(event).unwrap_or_default()).collect::<Vec<_>>().join("\n").into(),
    };
    let kinds = lines(|event| Some(event.kind.as_str()));
    let minions = lines(|event| event.minion.as_ref().map(MinionId::as_str));
    let (statuses, json) = (lines(|event| event.status), lines(|event| Some(&event.json)));
    params![cursor.seq, cursor.tag, *time, *job, source, kinds, minions, statuses, json]
}
