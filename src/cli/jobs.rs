//! `jobtide jobs`: the job list.

use clap::Args;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::sign_in::SignInFlags;
use super::{complain, say_json, say_table};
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
    server: SignInFlags,
}

#[derive(Deserialize)]
struct JobListAnswer {
    jobs: Vec<JobListEntry>,
}

#[derive(Deserialize)]
struct JobListEntry {
    jid: Jid,
    fun: String,
    arg: Option<Box<RawValue>>,
    tgt: String,
    status: JobStatus,
    counts: Counts,
    published_at: Time,
}

impl Jobs {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { words, status, fun, minion, user, source, since, until, limit, json, server } = self;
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
        let answer: Box<RawValue> =
            server.reader_of("/api/v1/jobs?limit=1").await?.get(&format!("/api/v1/jobs?{query}")).await?;
        if json {
            say_json(answer);
            return Ok(());
        }
        let JobListAnswer { jobs } = serde_json::from_str(answer.get())?;
        if jobs.is_empty() {
            complain("no job matches");
        } else {
            say_table(["JID", "STARTED", "STATUS", "FUNCTION", "TARGET", "MINIONS"], jobs.iter().map(cells));
        }
        Ok(())
    }
}

fn cells(job: &JobListEntry) -> [String; 6] {
    let started = TimeZone::system().to_datetime(job.published_at.timestamp()).strftime("%F %T").to_string();
    let call = one_line(&format!("{} {}", job.fun, arguments(&job.arg)));
    let target = cut(&one_line(&job.tgt), 20).into();
    [job.jid.to_string(), started, job.status.to_string(), cut(&call, 40).into(), target, job.counts.summary()]
}
