//! `jobtide jobs`: the job list, as a table or for export.

mod export;
mod spreadsheet;
mod table;

use std::io::{self, ErrorKind};

use clap::Args;
use jiff::tz::TimeZone;
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::sign_in::SignInFlags;
use super::{complain, say_json};
use crate::client::{Client, ClientError};
use crate::input::glob::Globs;
use crate::input::time::parse_time;
use crate::job::Jid;
use crate::system::clock;
use export::{Export, Format, Per};
use table::Table;

/// The most that the server gives at once.
const LARGEST_PAGE: &str = "1000";

/// Filters are comma-separated globs.
#[derive(Args)]
pub struct Jobs {
    /// Words to find in the jid, call, user, target, statuses or minions' names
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
    /// Only jobs in which that minion, or else any, has one of these statuses
    #[arg(long, value_name = "GLOBS")]
    minion_status: Option<String>,
    /// Only jobs of these users
    #[arg(long, value_name = "GLOBS")]
    user: Option<String>,
    /// Only jobs from these sources
    #[arg(long, value_name = "GLOBS")]
    source: Option<String>,
    /// Only jobs whose parents have these jids
    #[arg(long, value_name = "GLOBS")]
    parent: Option<String>,
    /// Only jobs that these tokens or accounts launched through jobtide
    #[arg(long, value_name = "GLOBS")]
    launched_by: Option<String>,
    /// Only jobs from this time on: a local date or time, `yesterday`, RFC 3339, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = local_time)]
    since: Option<String>,
    /// Only jobs before this time
    #[arg(long, value_name = "TIME", value_parser = local_time)]
    until: Option<String>,
    /// How many, newest first
    #[arg(long, value_name = "COUNT", default_value = "20")]
    limit: String,
    /// Every job that matches, however many
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Write rows for a program or a spreadsheet, in place of the table
    #[arg(long)]
    format: Option<Format>,
    /// What a row of --format stands for. With --minion, only those minions get one
    #[arg(long, default_value = "job", requires = "format")]
    per: Per,
    /// Print the API's answer
    #[arg(long, conflicts_with_all = ["all", "format", "per"])]
    json: bool,
    #[command(flatten)]
    server: SignInFlags,
}

/// Read in this machine's zone, as the table shows times.
fn local_time(text: &str) -> Result<String, &'static str> {
    parse_time(text, &TimeZone::system(), clock::now()).map(|time| time.to_string())
}

#[derive(Deserialize)]
struct JobsPage<T> {
    jobs: Vec<T>,
    next: Option<String>,
}

#[derive(Deserialize)]
struct MinionsPage {
    status: Value,
    minions: Vec<Value>,
    next: Option<String>,
}

impl Jobs {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.server.reader_of("/api/v1/jobs?limit=1").await?;
        if client.has_salt_token() {
            complain("a Salt account sees only the jobs that it launched through jobtide");
        }
        let printed = match self.format {
            _ if self.json => client.get::<Box<RawValue>>(&self.path()).await.map(say_json).map_err(Into::into),
            Some(format) => self.export(&client, format).await,
            None => self.print_table(&client).await,
        };
        // The reader, such as `head`, has all that it wants.
        printed.or_else(|error| match error.downcast_ref::<io::Error>() {
            Some(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
            Some(_) => Err(error.context("cannot write the output")),
            None => Err(error),
        })
    }

    fn path(&self) -> String {
        let q = (!self.words.is_empty()).then(|| self.words.join(" "));
        let filters = [
            ("q", &q),
            ("status", &self.status),
            ("fun", &self.fun),
            ("minion", &self.minion),
            ("minion_status", &self.minion_status),
            ("user", &self.user),
            ("source", &self.source),
            ("parent", &self.parent),
            ("launched_by", &self.launched_by),
            ("since", &self.since),
            ("until", &self.until),
        ];
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(filters.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))))
            .append_pair("limit", if self.all { LARGEST_PAGE } else { &self.limit })
            .finish();
        format!("/api/v1/jobs?{query}")
    }

    /// Fetches a page only once the one before has been written, so memory holds one page.
    async fn for_each_page<T: DeserializeOwned>(
        &self,
        client: &Client,
        mut write: impl AsyncFnMut(Vec<T>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut page: JobsPage<T> = client.get(&self.path()).await?;
        loop {
            write(page.jobs).await?;
            let Some(next) = page.next.filter(|_| self.all) else { return Ok(()) };
            page = client.get_next(&next).await?;
        }
    }

    async fn print_table(&self, client: &Client) -> anyhow::Result<()> {
        let mut table = Table::default();
        self.for_each_page(client, async |jobs| Ok(table.print(&jobs)?)).await?;
        if table.is_empty() {
            complain("no job matches");
        }
        Ok(())
    }

    async fn export(&self, client: &Client, format: Format) -> anyhow::Result<()> {
        let mut wanted = Vec::new();
        for (flag, field, globs) in
            [("minion", "minion", &self.minion), ("minion-status", "status", &self.minion_status)]
        {
            let Some(globs) = globs else { continue };
            wanted.push((field, globs.parse::<Globs>().map_err(|fault| anyhow::anyhow!("--{flag} {fault}"))?));
        }
        let mut export = Export::new(format, self.per, client);
        let write = async |jobs: Vec<Value>| {
            if self.per == Per::Job {
                return Ok(export.write(jobs)?);
            }
            // The header, even if no row follows.
            export.write([])?;
            for job in jobs {
                export_minions(client, &job, &wanted, &mut export).await?;
            }
            Ok(())
        };
        self.for_each_page(client, write).await
    }
}

/// `wanted` has the globs that fields of a minion must match.
async fn export_minions(
    client: &Client,
    job: &Value,
    wanted: &[(&str, Globs)],
    export: &mut Export<'_>,
) -> anyhow::Result<()> {
    let jid = Jid::deserialize(&job["jid"])?;
    let is_wanted = |minion: &Value| {
        wanted.iter().all(|(field, globs)| minion[field].as_str().is_some_and(|text| globs.matches(text)))
    };
    let mut answer = client.get(&jid.href()).await;
    loop {
        // An export of everything ends at the oldest jobs, which are the ones that retention is removing.
        if let Err(ClientError::Refused { status: StatusCode::NOT_FOUND, .. }) = answer {
            complain(format_args!("job {jid} was removed during the export, so rows of its minions are missing"));
            return Ok(());
        }
        let MinionsPage { status, minions, next } = answer?;
        export.write(minions.into_iter().filter(is_wanted).map(|minion| export::minion_row(job, &status, minion)))?;
        let Some(next) = next else { return Ok(()) };
        answer = client.get_next(&next).await;
    }
}
