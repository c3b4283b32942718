//! `jobtide watch`: a snapshot, then the stream from its cursor, until the job has finished.

mod bars;
mod drift;
mod screen;

use std::time::Duration;

use clap::Args;
use tokio::time::error::Elapsed;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::logs::print_output;
use super::sign_in::SignInFlags;
use super::{Exit, complain, exit_if_not_found};
use crate::client::{Body, Client, ClientError, StreamItem};
use crate::input::units::parse_duration;
use crate::job::{Jid, JobStatus, text};
pub use screen::Screen;

/// The snapshot may take this much longer than `--wait`, as the server may itself wait 2 s for the job.
const SNAPSHOT_GRACE: Duration = Duration::from_secs(5);

/// How long the verdict waits for the rest of the output.
const OUTPUT_GRACE: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Watch {
    /// The job's id
    jid: Jid,
    #[command(flatten)]
    watching: WatchFlags,
    #[command(flatten)]
    sign_in: SignInFlags,
}

#[derive(Args)]
pub struct WatchFlags {
    /// Stop watching after this long; the job goes on
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    wait: Option<Duration>,
    /// Print the job's events from its first, one JSON object per line
    #[arg(long)]
    pub json: bool,
    /// Also print what the minions print, as it comes
    #[arg(long, conflicts_with = "json")]
    output: bool,
    /// Exit 1 if the job is a dry run that would change something
    #[arg(long)]
    fail_on_drift: bool,
}

impl Watch {
    pub async fn run(self) -> anyhow::Result<Exit> {
        self.watching.watch(&self.sign_in.reader_of(&self.jid.href()).await?, &self.jid).await
    }
}

impl WatchFlags {
    pub async fn watch(&self, client: &Client, jid: &Jid) -> anyhow::Result<Exit> {
        let followed = self.follow_with_output(client, jid).await;
        let status = match followed {
            Ok(status) => status,
            Err(error) => return exit_if_not_found(error.into()),
        };
        if status == JobStatus::Running {
            complain(format_args!("job {jid} is still running; see {}", client.page_url(jid)));
        }
        if self.fail_on_drift && status == JobStatus::Succeeded {
            let drifted = drift::drifted_minions(client, jid).await?;
            if !drifted.is_empty() {
                complain(format_args!("drift: it would change {}", text::names(&drifted)));
                return Ok(Exit::Failed);
            }
        }
        Ok(status.into())
    }

    async fn follow_with_output(&self, client: &Client, jid: &Jid) -> Result<JobStatus, ClientError> {
        let output_ended = CancellationToken::new();
        let printing = async {
            // The job may have been published only a moment ago.
            if self.output
                && client.job(jid).await.is_ok()
                && let Err(error) = print_output(client, jid, "", None, drop).await
            {
                complain(format_args!("cannot print the output: {error:#}"));
            }
            output_ended.cancel();
            std::future::pending().await
        };
        tokio::select! {
            status = self.follow(client, jid, &output_ended) => status,
            never = printing => never,
        }
    }

    async fn follow(
        &self,
        client: &Client,
        jid: &Jid,
        output_ended: &CancellationToken,
    ) -> Result<JobStatus, ClientError> {
        // The verdict comes last. But a job that was closed can still have minions at work, so the wait has an end.
        let wait_for_output = async || _ = timeout(OUTPUT_GRACE, output_ended.cancelled()).await;
        let mut screen = Screen::new(self.json, !self.output);
        let give_up_at = self.wait.map(|wait| Instant::now() + wait);
        'snapshot: loop {
            let job = until(give_up_at.map(|at| at + SNAPSHOT_GRACE), client.job(jid)).await;
            let job = job.map_err(|elapsed| client.unreachable(&elapsed))??;
            let has_finished = job.status != JobStatus::Running;
            if has_finished {
                wait_for_output().await;
            }
            screen.snapshot(&job);
            if has_finished && !self.json {
                return Ok(job.status);
            }
            // In a replay, an earlier `finished` was revised, and is not the end.
            let end = job.finished_seq.filter(|_| has_finished).unwrap_or(job.seq + 1);
            let mut follower = client.follow(&[("jid", jid.as_str())], if self.json { "start" } else { &job.cursor });
            while let Ok(item) = until(give_up_at.filter(|_| !has_finished), follower.next()).await {
                match item? {
                    StreamItem::Interrupted(error) => screen.notice(&format!("{error}; trying again")),
                    StreamItem::Resumed => screen.notice("connected again"),
                    StreamItem::Event(event) => match event.body {
                        Body::Reset => continue 'snapshot,
                        // The replay is over, and the job's events are no longer kept.
                        Body::Heartbeat if has_finished => return Ok(job.status),
                        Body::SourceDown { .. } | Body::SourceUp { .. } if event.time < job.published_at => {}
                        Body::Finished { status, .. } if event.seq >= Some(end) => {
                            wait_for_output().await;
                            screen.event(&event);
                            return Ok(status);
                        }
                        _ => screen.event(&event),
                    },
                }
            }
            return Ok(JobStatus::Running);
        }
    }
}

async fn until<T>(deadline: Option<Instant>, future: impl Future<Output = T>) -> Result<T, Elapsed> {
    if let Some(deadline) = deadline { timeout_at(deadline, future).await } else { Ok(future.await) }
}
