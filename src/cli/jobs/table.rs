//! The job list for people, printed page by page.

use std::io::{self, Write};

use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::cli::aligned;
use crate::job::text::{arguments, cut, one_line};
use crate::job::{Counts, Jid, JobStatus, Time};

const HEADER: [&str; 6] = ["JID", "STARTED", "STATUS", "FUNCTION", "TARGET", "MINIONS"];

#[derive(Deserialize)]
pub struct JobListEntry {
    jid: Jid,
    fun: String,
    arg: Option<Box<RawValue>>,
    tgt: String,
    status: JobStatus,
    counts: Counts,
    published_at: Time,
}

#[derive(Default)]
pub struct Table {
    /// The columns' widths so far, which a later page may widen. None before the first row.
    widths: Option<[usize; 6]>,
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.widths.is_none()
    }

    pub fn print(&mut self, jobs: &[JobListEntry]) -> io::Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let header = self.is_empty().then(|| HEADER.map(String::from));
        let rows: Vec<_> = header.into_iter().chain(jobs.iter().map(cells)).collect();
        // No cell holds a terminal escape: a jid cannot, and `one_line` removes them from the rest.
        writeln!(io::stdout(), "{}", aligned(&rows, self.widths.get_or_insert_default()))
    }
}

fn cells(job: &JobListEntry) -> [String; 6] {
    let started = TimeZone::system().to_datetime(job.published_at.timestamp()).strftime("%F %T").to_string();
    let call = one_line(&format!("{} {}", job.fun, arguments(&job.arg)));
    let target = cut(&one_line(&job.tgt), 20).into();
    [job.jid.to_string(), started, job.status.to_string(), cut(&call, 40).into(), target, job.counts.summary()]
}
