//! `jobtide watch`: a snapshot, then the stream from its cursor, until the job has finished.

mod bars;
mod drift;
mod screen;

use std::time::Duration;

use clap::Args;
use tokio::time::error::Elapsed;
use tokio::time::{Instant, timeout_at};

use super::sign_in::SignInFlags;
use super::{Exit, complain, exit_if_not_found};
use crate::client::{Body, Client, ClientError, StreamItem};
use crate::input::units::parse_duration;
use crate::job::{Jid, JobStatus, text};
pub use screen::Screen;

/// The snapshot may take this much longer than `--wait`, as the server may itself wait 2 s for the job.
const SNAPSHOT_GRACE: Duration = Duration::from_secs(5);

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
        let status = match self.follow(client, jid).await {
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

    async fn follow(&self, client: &Client, jid: &Jid) -> Result<JobStatus, ClientError> {
        let mut screen = Screen::new(self.json);
        let give_up_at = self.wait.map(|wait| Instant::now() + wait);
        'snapshot: loop {
            let job = until(give_up_at.map(|at| at + SNAPSHOT_GRACE), client.job(jid)).await;
            let job = job.map_err(|elapsed| client.unreachable(&elapsed))??;
            screen.snapshot(&job);
            let has_finished = job.status != JobStatus::Running;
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
