//! `jobtide audit`. Like `jobtide token`, it works on the store itself, so no token can read the trail.

use anyhow::anyhow;
use clap::Args;
use jiff::tz::TimeZone;
use serde_json::json;

use super::settings::StoreChoice;
use super::{complain, say_json, say_table, time_cell};
use crate::input::time::parse_time;
use crate::job::Time;
use crate::store::AuditEntry;
use crate::system::clock;

#[derive(Args)]
pub struct Audit {
    /// Only from this time on: RFC 3339, a date, a time of day, `yesterday`, or an age such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only this many of the latest entries
    #[arg(long, value_name = "COUNT", default_value = "100")]
    limit: std::num::NonZeroU32,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    store: StoreChoice,
}

impl Audit {
    pub fn run(self) -> anyhow::Result<()> {
        let since = self.since.map(|text| parse_time(&text, &TimeZone::system(), clock::now()));
        let since = since.transpose().map_err(|fault| anyhow!("--since {fault}"))?.unwrap_or(Time::from_millis(0));
        let limit = self.limit.get() as usize;
        let mut entries = self.store.location()?.open_beside_server(false)?.read()?.audit_trail(since, limit + 1)?;
        if entries.len() > limit {
            entries.remove(0);
            complain(format_args!("there are entries before these {limit}; raise --limit to see them"));
        }
        if self.json {
            say_json(json!({ "entries": entries }));
            return Ok(());
        }
        let rows = entries.into_iter().map(|AuditEntry { time, action, by, from, jid, detail }| {
            let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
            let (from, jid) = (or_dash(from.map(|from| from.to_string())), or_dash(jid.map(|jid| jid.to_string())));
            [time_cell(Some(time)), action.to_string(), by, from, jid, detail]
        });
        say_table(["TIME", "ACTION", "BY", "FROM", "JOB", "DETAIL"], rows);
        Ok(())
    }
}
