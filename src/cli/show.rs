//! `jobtide show`: how a job stands, or everything that one of its minions returned.

use clap::Args;
use serde::Deserialize;
use serde_json::Value;

use super::sign_in::SignInFlags;
use super::watch::Screen;
use super::{Exit, complain, exit_if_not_found, say, say_json};
use crate::client::{Client, MinionSnapshot};
use crate::job::text::{names, one_line};
use crate::job::{Jid, MinionId, Step};
use crate::query::Groups;

#[derive(Args)]
pub struct Show {
    /// The job's id
    jid: Jid,
    /// Show this minion's steps and return
    minion: Option<MinionId>,
    /// Print JSON, with every minion's return and the groups
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sign_in: SignInFlags,
}

impl Show {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let client = self.sign_in.reader_of(&self.jid.href()).await?;
        let shown = match &self.minion {
            Some(minion) => self.minion(&client, minion).await,
            None => self.job(&client).await,
        };
        shown.map(|()| Exit::Succeeded).or_else(exit_if_not_found)
    }

    async fn job(&self, client: &Client) -> anyhow::Result<()> {
        if !self.json {
            let job = client.job(&self.jid).await?;
            let groups: Groups = client.groups(&self.jid).await?;
            Screen::default().summary(&job, || print_groups(&groups));
            return Ok(());
        }
        let mut job: Value = client.get(&format!("{}?returns=true", self.jid.href())).await?;
        while let Some(Value::String(next)) = job.get_mut("next").map(Value::take) {
            let mut page: Value = client.get_next(&next).await?;
            if let (Some(all), Some(more)) = (job["minions"].as_array_mut(), page["minions"].as_array_mut()) {
                all.append(more);
            }
            job["next"] = page["next"].take();
        }
        job["groups"] = client.groups::<Value>(&self.jid).await?["groups"].take();
        say_json(job);
        Ok(())
    }

    async fn minion(&self, client: &Client, minion: &MinionId) -> anyhow::Result<()> {
        let detail: Value = client.get(&self.jid.minion_href(minion)).await?;
        if self.json {
            say_json(detail);
            return Ok(());
        }
        Screen::default().row(&MinionSnapshot::deserialize(&detail)?);
        let steps = Vec::<Step>::deserialize(&detail["steps"])?;
        print_steps(&steps);
        if steps.is_empty()
            && let Some(value) = detail.get("return")
        {
            print_value(value, 2);
        }
        if let Some(reason) = detail["truncated_reason"].as_str() {
            complain(reason);
        }
        Ok(())
    }
}

pub fn print_groups(groups: &Groups) {
    for group in &groups.groups {
        say(format_args!("\n{} {}: {}", group.count, group.status, names(&group.minions)));
        if let Some(reason) = &group.reason {
            say(format_args!("  {reason}"));
        }
        print_steps(&group.steps);
        if let Some(value) = &group.value {
            print_value(value, 4);
        }
        if group.shortened {
            say(format_args!("  (shortened; add the name {} for all of it)", group.sample));
        } else if group.is_unchanged() {
            say("  no changes");
        }
    }
    if groups.more_groups > 0 {
        say(format_args!("\nand {} smaller groups, with {} minions", groups.more_groups, groups.more_minions));
    }
    say("");
}

/// A step that succeeded and changed nothing gets one line.
fn print_steps(steps: &[Step]) {
    for step in steps {
        let changed = if step.changed { " (changed)" } else { "" };
        say(format_args!("  {:12} {}{changed}", step.status, one_line(&step.id)));
        if step.is_notable() {
            print_value(&step.comment.as_str().into(), 6);
            print_value(&step.changes, 6);
        }
    }
}

/// Nested maps as indented keys, and text as its lines.
fn print_value(value: &Value, indent: usize) {
    let pad = " ".repeat(indent);
    let short = |value: &Value| match value {
        Value::String(text) => (!text.trim_end().contains('\n')).then(|| text.trim_end().to_owned()),
        Value::Array(items) if !items.is_empty() => None,
        Value::Object(map) if !map.is_empty() => None,
        other => Some(other.to_string()),
    };
    let entry = |label: String, value: &Value| match short(value) {
        Some(text) => say(format!("{pad}{label} {text}").trim_end()),
        None => {
            say(format_args!("{pad}{label}"));
            print_value(value, indent + 2);
        }
    };
    match value {
        Value::Object(map) => {
            for (key, item) in map {
                entry(format!("{}:", one_line(key)), item);
            }
        }
        Value::Array(items) => {
            for item in items {
                entry("-".into(), item);
            }
        }
        Value::String(text) => {
            for line in text.lines() {
                say(format_args!("{pad}{line}"));
            }
        }
        other => say(format_args!("{pad}{other}")),
    }
}
