//! The job list for people, printed page by page.

use std::io::{self, Write};
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::cli::results::coloured;
use crate::cli::{aligned, time_cell};
use crate::client::MinionSnapshot;
use crate::job::text::{self, arguments, cut, one_line};
use crate::job::{Counts, Jid, JobStatus, Origin, Time};

type Row = [String; 7];

const OF_JOBS: [&str; 7] = ["JID", "STARTED", "TOOK", "STATUS", "FUNCTION", "TARGET", "MINIONS"];
const OF_MINIONS: [&str; 7] = ["JID", "STARTED", "ENDED", "STATUS", "FUNCTION", "MINION", "RESULT"];

#[derive(Deserialize)]
pub struct JobListEntry {
    jid: Jid,
    fun: String,
    arg: Option<Box<RawValue>>,
    tgt: String,
    status: JobStatus,
    #[serde(default)]
    partial: bool,
    counts: Counts,
    reason: Option<String>,
    origin: Option<Origin>,
    published_at: Time,
    duration: Option<f64>,
    #[serde(default)]
    dry_run: bool,
    #[serde(default)]
    matched: Vec<MinionSnapshot>,
    #[serde(default)]
    more_matched: bool,
}

#[derive(Default)]
pub struct Table {
    /// The columns' widths so far, which a later page may widen. None before the first row.
    widths: Option<[usize; 7]>,
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.widths.is_none()
    }

    /// Filtered by minion, a row is about that minion's own part in the job.
    pub fn print(&mut self, jobs: &[JobListEntry]) -> io::Result<()> {
        let Some(first) = jobs.first() else { return Ok(()) };
        let by_minion = !first.matched.is_empty();
        let mut rows =
            Vec::from_iter(self.is_empty().then(|| if by_minion { OF_MINIONS } else { OF_JOBS }.map(String::from)));
        for job in jobs {
            rows.extend(if by_minion { job.minion_rows() } else { vec![job.row()] });
        }
        // No cell holds a terminal escape but our colours: an id cannot, and `one_line` removes them from the rest.
        writeln!(io::stdout(), "{}", aligned(&rows, self.widths.get_or_insert_default()))
    }
}

fn status_cell(status: &str) -> String {
    coloured(status, status).to_string()
}

impl JobListEntry {
    fn call(&self) -> String {
        cut(&one_line(&format!("{} {}", self.fun, arguments(&self.arg))), 40).into()
    }

    fn row(&self) -> Row {
        let took = self.duration.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let reason = self.reason.as_ref().map(|reason| format!(" ({})", one_line(reason))).unwrap_or_default();
        let has_known_start = self.origin == Some(Origin::Announced) || took.is_some();
        [
            self.jid.to_string(),
            format!("{}{}", if has_known_start { "" } else { "before " }, time_cell(Some(self.published_at))),
            took.map_or_else(|| "-".into(), text::duration),
            status_cell(self.status.as_str()),
            self.call(),
            text::short_target(&self.tgt),
            self.counts.summary(self.dry_run) + if self.partial { " (your part)" } else { "" } + &reason,
        ]
    }

    fn minion_rows(&self) -> Vec<Row> {
        let row = |minion: &MinionSnapshot| {
            let dry_run = self.dry_run.then(|| "(dry run)".into());
            let is_like_job = minion.status.as_str() == self.status.as_str();
            let whole_job = (!is_like_job).then(|| format!("(the whole job: {})", self.status));
            [
                self.jid.to_string(),
                time_cell(minion.started_at),
                time_cell(minion.ended_at.filter(|_| !minion.recovered)),
                status_cell(minion.status.as_str()),
                self.call(),
                minion.minion.to_string(),
                dry_run.into_iter().chain(minion.notes()).chain(whole_job).collect::<Vec<_>>().join(" "),
            ]
        };
        let mut rows: Vec<_> = self.matched.iter().map(row).collect();
        if self.more_matched {
            rows.push([&self.jid.to_string(), "", "", "", "", "and more", ""].map(String::from));
        }
        rows
    }
}
