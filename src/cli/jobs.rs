//! `jobtide jobs`: the job list.

use clap::Args;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Connection, Exit, complain, say, say_json};
use crate::job::text::{arguments, cut, one_line};
use crate::job::{Counts, Jid, JobStatus, Time};

/// Filters are comma-separated globs.
#[derive(Args)]
pub struct Jobs {
    /// Words to find in the jid, function, user, target or arguments
    words: Vec<String>,
    /// Only jobs with these statuses
    #[arg(long, value_name = "GLOBS")]
    status: Option<String>,
    /// Only jobs of these functions
    #[arg(long, value_name = "GLOBS")]
    fun: Option<String>,
    /// Only jobs on these minions
    #[arg(long, value_name = "GLOBS")]
    minion: Option<String>,
    /// Only jobs of these users
    #[arg(long, value_name = "GLOBS")]
    user: Option<String>,
    /// Only jobs from these sources
    #[arg(long, value_name = "GLOBS")]
    source: Option<String>,
    /// Only jobs from this time on: RFC 3339, a date, or an age such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only jobs before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// How many, newest first
    #[arg(long, value_name = "COUNT", default_value = "20")]
    limit: String,
    /// Print the API's answer
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Deserialize)]
struct List {
    jobs: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    jid: Jid,
    fun: String,
    arg: Option<Box<RawValue>>,
    tgt: String,
    status: JobStatus,
    counts: Counts,
    published_at: Time,
}

impl Jobs {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let Self { words, status, fun, minion, user, source, since, until, limit, json, connection } = self;
        let q = (!words.is_empty()).then(|| words.join(" "));
        let pairs = [
            ("q", q),
            ("status", status),
            ("fun", fun),
            ("minion", minion),
            ("user", user),
            ("source", source),
            ("since", since),
            ("until", until),
            ("limit", Some(limit)),
        ];
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs.into_iter().filter_map(|(key, value)| Some((key, value?))))
            .finish();
        let answer: Box<RawValue> = connection.client()?.get(&format!("/api/v1/jobs?{query}")).await?;
        if json {
            say_json(answer.get());
            return Ok(Exit::Succeeded);
        }

        let List { jobs } = serde_json::from_str(answer.get())?;
        if jobs.is_empty() {
            complain("no job matches");
            return Ok(Exit::Succeeded);
        }
        let mut rows = vec![["JID", "STARTED", "STATUS", "FUNCTION", "TARGET", "MINIONS"].map(String::from)];
        rows.extend(jobs.iter().map(|job| {
            let call = one_line(&format!("{} {}", job.fun, job.arg.as_deref().map_or("…".into(), arguments)));
            let started = TimeZone::system().to_datetime(job.published_at.timestamp()).strftime("%F %T").to_string();
            [
                job.jid.to_string(),
                started,
                job.status.to_string(),
                cut(&call, 40).into(),
                cut(&one_line(&job.tgt), 20).into(),
                job.counts.sentence(),
            ]
        }));
        let widths: [usize; 6] =
            std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        for row in &rows {
            say(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end());
        }
        Ok(Exit::Succeeded)
    }
}
