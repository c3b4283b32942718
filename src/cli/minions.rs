//! `jobtide minions`: which machines are wrong right now.

use std::collections::BTreeMap;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::results::{coloured, say_styled};
use super::sign_in::SignInFlags;
use super::{Exit, aligned, complain, exit_if_not_found, say, say_json, time_cell};
use crate::client::Client;
use crate::job::text::{self, cut, one_line};
use crate::job::{Condition, MinionId};
use crate::query::{Fleet, MinionCondition, RecentRun, Steps};

const MAX_STEPS: usize = 10;

/// Filters are comma-separated globs.
#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Minions {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only minions with these conditions: failing, silent, drifted, unknown or ok
    #[arg(long, value_name = "GLOBS")]
    condition: Option<String>,
    /// Only these minions
    #[arg(long, value_name = "GLOBS")]
    minion: Option<String>,
    /// Only minions from these sources
    #[arg(long, value_name = "GLOBS")]
    source: Option<String>,
    /// Only minions on which the step with this id failed or would change
    #[arg(long, value_name = "ID")]
    step: Option<String>,
    /// Exit 1 if any of them is failing or silent
    #[arg(long)]
    check: bool,
    /// Print the API's answer, with every minion and the top steps
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sign_in: SignInFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Remove a retired minion. Its jobs stay, and it comes back if it is heard again
    Forget {
        /// The minion's name
        name: MinionId,
        #[command(flatten)]
        sign_in: SignInFlags,
    },
}

impl Minions {
    pub const HELP: &str = "Exit codes: 0 done, 1 --check found a failing or silent minion, 2 usage or connection error, \
        4 no such minion, 5 --check while the jobs of an older store are still being read.";

    pub async fn run(self) -> anyhow::Result<Exit> {
        const LIST: &str = "/api/v1/minions?limit=1";
        match &self.action {
            Some(Action::Forget { name, sign_in }) => {
                forget(&sign_in.reader_of(LIST).await?, name).await.or_else(exit_if_not_found)
            }
            None => self.list(&self.sign_in.reader_of(LIST).await?).await,
        }
    }

    async fn list(&self, client: &Client) -> anyhow::Result<Exit> {
        let of_minions = [("minion", &self.minion), ("source", &self.source)];
        let all = [&of_minions[..], &[("condition", &self.condition), ("step", &self.step)]].concat();
        let mut fleet: Fleet = client.get(&format!("/api/v1/minions?{}", query(&all, 1000))).await?;
        while let Some(next) = fleet.next.take() {
            let page: Fleet = client.get_next(&next).await?;
            fleet.minions.extend(page.minions);
            fleet.next = page.next;
        }
        let steps: Steps = client.get(&format!("/api/v1/steps?{}", query(&of_minions, MAX_STEPS))).await?;
        if self.json {
            let mut answer = json!(fleet);
            answer["steps"] = json!(steps.steps);
            say_json(answer);
        } else {
            fleet.minions.sort_by_key(|minion| minion.condition);
            // The steps are those of all the minions that match by name and source.
            if self.condition.is_none() && self.step.is_none() {
                print_steps(&steps);
            }
            print_minions(&fleet);
        }
        if fleet.incomplete {
            complain("this is incomplete: the server is still reading the jobs that an earlier version stored");
        }
        // A misspelt filter must not keep a monitor green.
        let is_named = (self.minion.is_some() || self.source.is_some()) && self.step.is_none();
        if self.check && is_named && !fleet.incomplete && fleet.counts.values().all(|&count| count == 0) {
            complain("no minion matches, so nothing was checked");
            return Ok(Exit::Nothing);
        }
        Ok(if self.check { check(&fleet) } else { Exit::Succeeded })
    }
}

fn query(filters: &[(&str, &Option<String>)], limit: usize) -> String {
    let given = filters.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(given)
        .append_pair("limit", &limit.to_string())
        .finish()
}

fn check(fleet: &Fleet) -> Exit {
    let is_wrong = |minion: &MinionCondition| matches!(minion.condition, Condition::Failing | Condition::Silent);
    if fleet.incomplete {
        Exit::StillRunning
    } else if fleet.minions.iter().any(is_wrong) {
        Exit::Failed
    } else {
        Exit::Succeeded
    }
}

async fn forget(client: &Client, name: &MinionId) -> anyhow::Result<Exit> {
    client.act::<Value>(&format!("/api/v1/minions/{}/forget", name.in_url()), &json!({}), None).await?;
    say(format_args!("forgot {name}; it comes back if it is heard again"));
    Ok(Exit::Succeeded)
}

/// No cell holds a terminal escape but our colours: an id cannot, and `one_line` removes them from the rest.
fn print_table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) {
    let rows: Vec<_> = std::iter::once(header.map(String::from)).chain(rows).collect();
    say_styled(format_args!("{}\n", aligned(&rows, &mut [0; N])));
}

fn print_steps(steps: &Steps) {
    if steps.steps.is_empty() {
        return;
    }
    let rows = steps.steps.iter().map(|step| {
        [
            cut(&one_line(&step.id), 60).into(),
            coloured(step.status.as_str(), step.status).to_string(),
            step.count.to_string(),
            time_cell(Some(step.since)),
            step.first_jid.to_string(),
        ]
    });
    print_table(["STEP", "STATUS", "MINIONS", "SINCE", "FIRST RUN"], rows);
}

fn print_minions(fleet: &Fleet) {
    let rows = fleet.minions.iter().map(|minion| {
        [
            minion.minion.to_string(),
            minion.source.to_string(),
            coloured(minion.condition.as_str(), minion.condition).to_string(),
            time_cell(minion.since),
            minion.recent_runs.iter().map(sign).collect(),
            minion.trouble().map(|trouble| cut(&one_line(&trouble), 100).into()).unwrap_or_default(),
        ]
    });
    if !fleet.minions.is_empty() {
        print_table(["MINION", "SOURCE", "CONDITION", "SINCE", "LATEST RUNS", "WHY"], rows);
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for minion in &fleet.minions {
        *counts.entry(minion.condition).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(condition, count)| format!("{count} {condition}")).collect();
    let total = text::count(fleet.minions.len(), "minion");
    say(if counts.is_empty() { total } else { format!("{total}: {}", counts.join(", ")) });
}

/// As on the page.
fn sign(run: &RecentRun) -> String {
    let sign = match run.condition {
        Condition::Ok => '✓',
        Condition::Failing => '✕',
        Condition::Drifted => '~',
        Condition::Silent | Condition::Unknown => '?',
    };
    coloured(run.condition.as_str(), sign).to_string()
}
