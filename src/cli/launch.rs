//! What `run` and `rerun` share: sending a launch so that it runs once, and following its job.

use std::cell::Cell;
use std::time::Duration;

use backon::Retryable;
use clap::Args;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::results::{print_children, print_groups};
use super::watch::WatchFlags;
use super::{Exit, complain, say, say_json};
use crate::client::{Client, ClientError, JobSnapshot};
use crate::job::text;
use crate::system::clock;

const RETRY_PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(3)];

#[derive(Args)]
pub struct LaunchFlags {
    /// Print the jid, with --json as {"jid":...}, and exit without watching
    #[arg(long = "async", conflicts_with_all = ["wait", "fail_on_drift", "output"])]
    is_async: bool,
    /// Exit 6, and not 2, if the job was or may have been launched and its outcome is unknown
    #[arg(long)]
    detailed_exit_codes: bool,
    #[command(flatten)]
    watching: WatchFlags,
}

impl LaunchFlags {
    /// The request must be safe to repeat, as it is if it has a key or is a re-run.
    pub async fn launch(&self, client: &Client, path: &str, body: &Value, key: Option<&str>) -> anyhow::Result<Exit> {
        let may_have_run = Cell::new(false);
        let note = |error: &ClientError| may_have_run.set(may_have_run.get() || error.may_have_run());
        let launched = (async || client.act::<JobSnapshot>(path, body, key).await.inspect_err(note))
            .retry(RETRY_PAUSES.into_iter())
            .when(ClientError::is_transient)
            .notify(|error, _| complain(format_args!("{error}; trying again")));
        match launched.await {
            Ok(job) => self.follow(client, &job).await,
            Err(ClientError::Refused { status: StatusCode::UNPROCESSABLE_ENTITY, detail, field, .. })
                if field.as_deref() == Some("tgt") =>
            {
                complain(detail);
                Ok(Exit::Nothing)
            }
            // The request that first used the key may have launched a job.
            Err(ClientError::Refused { status: StatusCode::UNPROCESSABLE_ENTITY, detail, field, .. })
                if field.as_deref() == Some("Idempotency-Key") =>
            {
                Ok(self.lost(detail))
            }
            Err(error @ ClientError::Refused { may_have_run: true, .. }) => Ok(self.lost(error)),
            Err(error) if may_have_run.get() => Ok(self
                .lost(format_args!("{error}. The job may have been launched, so look for it before you run it again"))),
            Err(error) => Err(anyhow::Error::from(error).context("nothing was launched")),
        }
    }

    async fn follow(&self, client: &Client, job: &JobSnapshot) -> anyhow::Result<Exit> {
        let jid = &job.jid;
        if job.replayed {
            let by = job.launched_by.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
            let ago = text::duration(clock::now().since(job.published_at));
            complain(format_args!(
                "this is a replay, and nothing was run now: job {jid} was launched{by} {ago} ago, at {}",
                job.published_at
            ));
        }
        if self.is_async {
            match (self.watching.json, job.replayed) {
                (false, _) => say(jid),
                (true, false) => say_json(json!({ "jid": jid })),
                (true, true) => say_json(json!({ "jid": jid, "replayed": true })),
            }
            return Ok(Exit::Succeeded);
        }
        let exit = match self.watching.watch(client, jid).await {
            Ok(exit) => exit,
            Err(error) => {
                let advice = format!("do not run it again: `jobtide watch {jid}` goes on");
                return Ok(
                    self.lost(format_args!("job {jid} was launched, so {advice}. It could not be watched: {error:#}"))
                );
            }
        };
        if !self.watching.json && !matches!(exit, Exit::StillRunning | Exit::Nothing) {
            // The exit code is the verdict, even if the output cannot be fetched.
            let print = async {
                print_children(client, jid).await?;
                client.groups(jid).await.map(|groups| print_groups(&groups))
            };
            print.await.unwrap_or_else(complain);
        }
        Ok(exit)
    }

    fn lost(&self, message: impl std::fmt::Display) -> Exit {
        complain(message);
        if self.detailed_exit_codes { Exit::LostFromSight } else { Exit::Error }
    }
}
