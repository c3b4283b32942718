//! Rows of jobs or of minions, as JSON lines or CSV. A row is the API's own object, so JSON lines lose no field.

use std::io::{self, Write};

use clap::ValueEnum;
use csv::{QuoteStyle, WriterBuilder};
use serde_json::{Map, Value};

use super::spreadsheet;
use crate::cli::escape_controls;
use crate::client::Client;
use crate::job::Jid;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Jsonl,
    Csv,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Per {
    Job,
    Minion,
}

/// Scripts count on the order of the columns, so a new one goes at the end.
#[rustfmt::skip]
const JOB_COLUMNS: &[&str] = &[
    "jid", "source", "source_name", "fun", "arg", "tgt", "user", "launched_by", "parent", "status", "reason",
    "published_at", "finished_at", "total", "succeeded", "failed", "timed-out", "blocked", "killed", "skipped",
    "running", "pending", "changed", "url", "dry_run", "would_change",
];

#[rustfmt::skip]
const MINION_COLUMNS: &[&str] = &[
    "jid", "source", "source_name", "fun", "arg", "user", "launched_by", "parent", "published_at", "job_status",
    "minion", "status", "changed", "retcode", "reason", "cause", "started_at", "ended_at", "url", "dry_run",
    "would_change",
];

/// What a minion's row repeats of its job. The target is left out, as it may list every minion.
const JOB_FIELDS_OF_MINION: [&str; 11] = [
    "jid",
    "source",
    "source_name",
    "fun",
    "arg",
    "arg_omitted",
    "user",
    "launched_by",
    "parent",
    "published_at",
    "dry_run",
];

pub fn minion_row(job: &Value, job_status: &Value, minion: Value) -> Value {
    let of_job = JOB_FIELDS_OF_MINION.into_iter().filter_map(|field| Some((field.into(), job.get(field)?.clone())));
    let mut row: Map<_, _> = of_job.collect();
    row.insert("job_status".into(), job_status.clone());
    if let Value::Object(fields) = minion {
        row.extend(fields);
    }
    row.into()
}

pub struct Export<'a> {
    format: Format,
    columns: &'static [&'static str],
    client: &'a Client,
    /// The header waits for the first page, so that a refused request writes nothing.
    has_header: bool,
}

impl<'a> Export<'a> {
    pub fn new(format: Format, per: Per, client: &'a Client) -> Self {
        let columns = if per == Per::Job { JOB_COLUMNS } else { MINION_COLUMNS };
        Self { format, columns, client, has_header: false }
    }

    pub fn write(&mut self, rows: impl IntoIterator<Item = Value>) -> io::Result<()> {
        let page = match self.format {
            Format::Jsonl => rows.into_iter().map(|row| escape_controls(row) + "\n").collect::<String>().into(),
            Format::Csv => self.csv(rows)?,
        };
        io::stdout().write_all(&page)
    }

    fn csv(&mut self, rows: impl IntoIterator<Item = Value>) -> io::Result<Vec<u8>> {
        // Text is always quoted, for spreadsheets that also split at a semicolon or a tab.
        let mut csv = WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(Vec::new());
        if !std::mem::replace(&mut self.has_header, true) {
            csv.write_record(self.columns)?;
        }
        for row in rows {
            csv.write_record(self.columns.iter().map(|column| self.cell(&row, column)))?;
        }
        csv.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    fn cell(&self, row: &Value, column: &str) -> String {
        if let ("url", Some(jid)) = (column, row["jid"].as_str()) {
            return spreadsheet::text_cell(&self.client.page_url(&Jid::lossy(jid)));
        }
        spreadsheet::cell(row["counts"].get(column).unwrap_or(&row[column]))
    }
}
