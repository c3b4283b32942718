//! Gives each event its cursor, and serialises it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::job::{Event, EventBody, EventType, FinishedSubject, Jid, Job, JobStatus, Source, Time};
use crate::store::{Cursor, Head, JobKey, NewEvent, Result, Seq, StoreError, Tag};

/// The events of one transaction.
pub struct LogAppender<'a> {
    pub head: Head,
    /// Before the first of them.
    pub start: Cursor,
    pub events: Vec<NewEvent>,
    /// Of their JSON.
    pub bytes: usize,
    tag: Tag,
    now: Time,
    root: &'a str,
}

/// One event, the same on every transport.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Event")]
pub struct Envelope<'a> {
    id: Cursor,
    seq: Seq,
    #[serde(rename = "type")]
    kind: EventType,
    time: Time,
    #[serde(flatten)]
    source: &'a Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    jid: Option<&'a Jid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    job_status: Option<JobStatus>,
    #[serde(flatten)]
    body: &'a EventBody,
}

impl<'a> Envelope<'a> {
    pub fn new(
        id: Cursor,
        time: Time,
        source: &'a Source,
        job: Option<(&'a Jid, JobStatus)>,
        body: &'a EventBody,
    ) -> Self {
        let (jid, job_status) = job.unzip();
        Self { id, seq: id.seq, kind: body.kind(), time, source, jid, job_status, body }
    }
}

impl<'a> LogAppender<'a> {
    pub fn new(head: Head, now: Time, root: &'a str) -> Self {
        Self { head, start: head.cursor, events: Vec::new(), bytes: 0, tag: Tag::random(), now, root }
    }

    pub fn next_job_key(&mut self) -> JobKey {
        self.head.last_job.0 += 1;
        self.head.last_job
    }

    pub fn append_of_job(&mut self, key: JobKey, job: &Job, mut event: Event) -> Result<Seq> {
        if let EventBody::Published { href: Some(href), .. }
        | EventBody::MinionReturned { href: Some(href), .. }
        | EventBody::Finished { subject: FinishedSubject { href, .. }, .. } = &mut event.body
        {
            href.insert_str(0, self.root);
        }
        self.append(&job.source, key, Some((&job.jid, event.job_status)), &event.body)
    }

    pub fn append_of_source(&mut self, source: &Source, body: &EventBody) -> Result<Seq> {
        self.append(source, JobKey::NONE, None, body)
    }

    pub fn append_of_fleet(&mut self, source: &Source, body: &EventBody) -> Result<Seq> {
        self.append(source, JobKey::FLEET, None, body)
    }

    fn append(
        &mut self,
        source: &Source,
        key: JobKey,
        job: Option<(&Jid, JobStatus)>,
        body: &EventBody,
    ) -> Result<Seq> {
        let cursor = Cursor { seq: self.head.cursor.seq + 1, tag: self.tag };
        let kind = body.kind();
        let envelope = Envelope::new(cursor, self.now, source, job, body);
        let json = serde_json::to_string(&envelope).map_err(StoreError::failed)?;
        self.bytes += json.len();
        let (minion, status) = (body.minion().cloned(), body.status());
        self.events.push(NewEvent {
            cursor,
            time: self.now,
            job: key,
            source: source.clone(),
            kind,
            minion,
            status,
            json,
        });
        self.head.cursor = cursor;
        Ok(cursor.seq)
    }
}
