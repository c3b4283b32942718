//! `jobtide show`: how a job stands, or everything that one of its minions returned.

use clap::Args;
use serde::Deserialize;
use serde_json::Value;

use super::results::{MinionOutput, print_children, print_groups, print_trends};
use super::sign_in::SignInFlags;
use super::watch::Screen;
use super::{Exit, exit_if_not_found, say, say_json};
use crate::client::{Client, MinionSnapshot};
use crate::job::{Jid, MinionId, compare};
use crate::query::Groups;

#[derive(Args)]
pub struct Show {
    /// The job's id
    jid: Jid,
    /// Show this minion's steps and return
    minion: Option<MinionId>,
    /// Print every minion's result, in place of the groups
    #[arg(long, conflicts_with_all = ["minion", "json"])]
    each: bool,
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
            None if self.json => self.job_as_json(&client).await,
            None => self.job(&client).await,
        };
        shown.map(|()| Exit::Succeeded).or_else(exit_if_not_found)
    }

    async fn job(&self, client: &Client) -> anyhow::Result<()> {
        let job = client.job(&self.jid).await?;
        let mut screen = Screen::default();
        screen.heading(&job);
        let (awaited, ended): (Vec<_>, Vec<_>) = job.minions.iter().partition(|row| row.status.is_awaited());
        for row in awaited {
            screen.row(row);
        }
        let trends =
            compare(ended.iter().filter_map(|row| Some((&row.minion, row.previous.as_ref()?.status, row.status))));
        print_trends(&trends);
        print_children(client, &self.jid).await?;
        if self.each {
            for row in ended {
                say("");
                self.minion(client, &row.minion).await?;
            }
            say("");
        } else {
            let mut groups: Groups = client.groups(&self.jid).await?;
            groups.groups.sort_by_cached_key(|group| !group.is_newly_failing(&trends));
            print_groups(&groups);
        }
        screen.verdict_of(&job);
        Ok(())
    }

    async fn job_as_json(&self, client: &Client) -> anyhow::Result<()> {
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
        MinionOutput::deserialize(&detail)?.print();
        Ok(())
    }
}
