//! The event log, and its head.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::{
    EventJob, EventRange, Head, JobKey, NewEvent, Param, Result, Seq, Snapshot, StoredEvent, Tag, Transaction,
    check_format, params, tables,
};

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
        self.db.optional("SELECT tag FROM events WHERE seq = $1", &params![seq], |row| row.get(0).map(Tag))
    }

    /// In order. The flag says that a limit cut the list short.
    pub fn events(&self, range: &EventRange) -> Result<(Vec<StoredEvent>, bool)> {
        let sql = if range.job.is_some() { self.db.dialect().events_of_job } else { self.db.dialect().events };
        // One more than is wanted shows whether there are more.
        let params = params![range.after, range.max_events.saturating_add(1), range.max_bytes, range.job];
        let (mut events, mut job_keys) = (Vec::new(), Vec::new());
        let (mut bytes, mut has_more) = (0, false);
        self.db.query(sql, &params, &mut |row| {
            has_more = events.len() >= range.max_events || bytes >= range.max_bytes;
            if has_more {
                return Ok(ControlFlow::Break(()));
            }
            let (source, kind, minion, status) = (row.get(3)?, row.get(4)?, row.get(5)?, row.get(6)?);
            let json: String = row.get(7)?;
            bytes += json.len();
            events.push(StoredEvent { cursor: row.cursor(0)?, job: None, source, kind, minion, status, json });
            job_keys.push(row.get(2)?);
            Ok(ControlFlow::Continue(()))
        })?;
        let jobs = self.event_jobs(job_keys.iter().copied().collect())?;
        for (event, key) in events.iter_mut().zip(job_keys) {
            event.job = jobs.get(&key).cloned();
        }
        Ok((events, has_more))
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
    pub fn add_events(&mut self, events: &[NewEvent]) -> Result<()> {
        let mut rows = events.iter().map(|NewEvent { cursor, time, job, source, kind, minion, status, json }| {
            params![cursor.seq, cursor.tag, *time, *job, source, kind.as_str(), minion.as_ref(), *status, json.as_str()]
        });
        self.db.insert(&tables::EVENTS, &mut rows, "")
    }

    /// Moves the head, and returns once everything is durable.
    pub fn commit(self, head: &Head) -> Result<()> {
        self.0.db.commit(head)
    }
}
