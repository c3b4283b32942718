//! `jobtide rerun`: run a job again where it failed, once.

use clap::Args;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::launch::LaunchFlags;
use super::sign_in::SignInFlags;
use super::{Exit, complain, confirm, exit_if_not_found};
use crate::job::{self, Jid, MinionId, Pacing, text};

#[derive(Args)]
pub struct Rerun {
    /// The job's id
    jid: Jid,
    /// Run it on the minions that failed. Timed-out ones are left out, as they may have run it
    #[arg(long, required = true)]
    failed: bool,
    /// Run it once more, although it has been run again already as this job
    #[arg(long, value_name = "JID")]
    after: Option<Jid>,
    /// Do not ask first on a terminal
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    launching: LaunchFlags,
    #[command(flatten)]
    sign_in: SignInFlags,
}

#[derive(Deserialize)]
struct Plan {
    existing: Option<job::Rerun>,
    fun: String,
    arg: Box<RawValue>,
    minions: Vec<MinionId>,
    batch: Option<job::BatchSize>,
    #[serde(default)]
    batch_wait: u64,
    #[serde(default)]
    failhard: bool,
    warnings: Vec<String>,
    digest: String,
}

impl Rerun {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let path = format!("{}/rerun", self.jid.href());
        let client = self.sign_in.launcher_that_reads(&path).await?;
        let query = self.after.as_ref().map(|after| format!("?after={}", after.in_url())).unwrap_or_default();
        let plan: Plan = match client.get(&format!("{path}{query}")).await {
            Ok(plan) => plan,
            Err(error) => return exit_if_not_found(error.into()),
        };
        if let Some(existing) = &plan.existing {
            complain(format_args!("it has been run again already. To run it once more, add --after {}", existing.jid));
        } else {
            complain(plan.describe());
            for warning in &plan.warnings {
                complain(warning);
            }
            if !self.yes {
                confirm("Run it again?")?;
            }
        }
        self.launching.launch(&client, &path, &json!({ "after": self.after, "digest": plan.digest }), None).await
    }
}

impl Plan {
    fn describe(&self) -> String {
        let pacing = self.batch.map(|batch| Pacing { batch, batch_wait: self.batch_wait, failhard: self.failhard });
        let pacing = pacing.map(|pacing| format!(" ({})", pacing.summary())).unwrap_or_default();
        let call = [vec![self.fun.clone()], text::whole_arguments(&self.arg)].concat().join(" ");
        format!("running again on {}{pacing}: {call}", text::names(&self.minions))
    }
}
