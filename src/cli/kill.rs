//! `jobtide kill`: say what can be stopped, stop it, and say who has confirmed.

use std::time::Duration;

use clap::Args;
use reqwest::StatusCode;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::sign_in::SignInFlags;
use super::{Exit, complain, confirm, exit_if_not_found, say};
use crate::client::{Client, ClientError};
use crate::input::units::parse_duration;
use crate::job::Jid;
use crate::job::text::names;
use crate::source::KillPlan;

const POLL: Duration = Duration::from_millis(250);
const CAN_SPARE: &str = "if Salt's ACL grants the runner batch.stop, can keep it from starting on";

#[derive(Args)]
#[command(
    after_help = "Exit codes: 0 nothing of the job runs any more, 2 usage or connection error or nothing to kill, \
    4 unknown job, 5 the kill was sent, but part of the job may still run."
)]
pub struct Kill {
    /// The job's id
    jid: Jid,
    /// Only say what a kill could stop
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first on a terminal
    #[arg(short, long)]
    yes: bool,
    /// How long to wait for the minions to confirm
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = parse_duration)]
    wait: Duration,
    #[command(flatten)]
    sign_in: SignInFlags,
}

impl Kill {
    pub async fn run(self) -> anyhow::Result<Exit> {
        self.kill(&self.sign_in.launcher(false).await?).await.or_else(exit_if_not_found)
    }

    async fn kill(&self, client: &Client) -> anyhow::Result<Exit> {
        let path = format!("{}/kill", self.jid.href());
        // Salt's ACL decides who may kill, and that can be someone who may not read the job.
        let mut reader = client.clone();
        let mut plan = reader.get::<KillPlan>(&path).await;
        if is_forbidden(&plan)
            && let Some(with_token) = self.sign_in.token_client()?
        {
            reader = with_token;
            plan = reader.get(&path).await;
        }
        let plan = if is_forbidden(&plan) && !self.dry_run { None } else { Some(plan?) };
        match &plan {
            Some(plan) => describe(plan, "can kill it on", CAN_SPARE, &[]),
            None => complain("you may not read this job, so what a kill can stop is not known beforehand"),
        }
        if self.dry_run {
            return Ok(Exit::Succeeded);
        }
        if !self.yes {
            confirm("Kill it?")?;
        }
        let done: KillPlan = client.act(&path, &json!({}), None).await?;
        let warned = plan.as_ref().map_or(&[][..], |plan| &plan.warnings);
        describe(&done, "kill sent to", "kept from starting on", warned);
        if plan.is_none() { Ok(Exit::StillRunning) } else { self.await_confirmations(&reader, done.spared).await }
    }

    async fn await_confirmations(&self, client: &Client, spared: usize) -> anyhow::Result<Exit> {
        let give_up_at = Instant::now() + self.wait;
        loop {
            let job = client.job(&self.jid).await?;
            let unconfirmed = job.kill.map(|kill| kill.unconfirmed).unwrap_or_default();
            // Salt says that a batch has stopped a moment after it is told to.
            let is_stopping = spared > 0 && job.counts.pending > 0 && Instant::now() < give_up_at;
            if unconfirmed.is_empty() && !is_stopping {
                say(job.counts.summary(job.dry_run));
                return Ok(if job.counts.awaited() == 0 { Exit::Succeeded } else { Exit::StillRunning });
            }
            if !unconfirmed.is_empty() && Instant::now() >= give_up_at {
                say(format_args!("not confirmed by {}", names(&unconfirmed)));
                return Ok(Exit::StillRunning);
            }
            sleep(POLL).await;
        }
    }
}

fn is_forbidden<T>(answer: &Result<T, ClientError>) -> bool {
    matches!(answer, Err(ClientError::Refused { status: StatusCode::FORBIDDEN, .. }))
}

fn describe(plan: &KillPlan, before_minions: &str, before_spared: &str, already_said: &[String]) {
    if !plan.minions.is_empty() {
        say(format_args!("{before_minions} {}", names(&plan.minions)));
    }
    if plan.spared > 0 {
        say(format_args!("{before_spared} {} more", plan.spared));
    }
    for warning in plan.warnings.iter().filter(|warning| !already_said.contains(warning)) {
        complain(warning);
    }
}
