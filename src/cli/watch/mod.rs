//! `jobtide watch`: a snapshot, then the stream from its cursor, until the job has finished.

mod bars;
mod screen;

use std::time::Duration;

use clap::Args;
use reqwest::StatusCode;

use super::{Connection, Exit, complain};
use crate::client::{Body, Client, ClientError, StreamItem};
use crate::input::units::parse_duration;
use crate::job::{Jid, JobStatus};
pub use screen::Screen;

/// How much longer than `--wait` the server has to say how the job stands. It may itself wait 2 s for the job.
const FIRST_ANSWER: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Watch {
    /// The job's id
    jid: Jid,
    #[command(flatten)]
    watching: Watching,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct Watching {
    /// Stop watching after this long; the job goes on
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    wait: Option<Duration>,
    /// Print the job's events from its first, one JSON object per line
    #[arg(long)]
    pub json: bool,
}

impl Watch {
    pub async fn run(self) -> anyhow::Result<Exit> {
        self.watching.watch(&self.connection.client()?, &self.jid).await
    }
}

impl Watching {
    pub async fn watch(&self, client: &Client, jid: &Jid) -> anyhow::Result<Exit> {
        let mut screen = Screen::new(self.json);
        let give_up_at = self.wait.map(|wait| tokio::time::Instant::now() + wait);
        let watched = follow(client, jid, &mut screen, give_up_at).await;
        drop(screen);
        match watched {
            Ok(JobStatus::Running) => {
                complain(format_args!("job {jid} is still running; see {}", client.page_url(jid)));
                Ok(Exit::StillRunning)
            }
            Ok(status) => Ok(status.into()),
            Err(ClientError::Refused { status: StatusCode::NOT_FOUND, detail, .. }) => {
                complain(detail);
                Ok(Exit::Nothing)
            }
            Err(error) => Err(error.into()),
        }
    }
}

async fn follow(
    client: &Client,
    jid: &Jid,
    screen: &mut Screen,
    give_up_at: Option<tokio::time::Instant>,
) -> Result<JobStatus, ClientError> {
    'snapshot: loop {
        let job = match give_up_at {
            Some(at) => tokio::time::timeout_at(at + FIRST_ANSWER, client.job(jid))
                .await
                .map_err(|error| client.unreachable(&error))??,
            None => client.job(jid).await?,
        };
        screen.snapshot(&job);
        let has_finished = job.status != JobStatus::Running;
        if has_finished && !screen.wants_history() {
            return Ok(job.status);
        }
        // In a replay, an earlier `finished` was revised, and is not the end.
        let end = job.finished_seq.filter(|_| has_finished).unwrap_or(job.seq + 1);
        let mut follower =
            client.follow(&[("jid", jid.as_str())], if screen.wants_history() { "start" } else { &job.cursor });
        loop {
            let heard = match give_up_at.filter(|_| !has_finished) {
                Some(at) => tokio::time::timeout_at(at, follower.next()).await.ok(),
                None => Some(follower.next().await),
            };
            let event = match heard.transpose()? {
                None => return Ok(JobStatus::Running),
                Some(StreamItem::Event(event)) => event,
                Some(StreamItem::Interrupted(error)) => {
                    screen.notice(&format!("{error}; trying again"));
                    continue;
                }
                Some(StreamItem::Resumed) => {
                    screen.notice("connected again");
                    continue;
                }
            };
            match event.body {
                Body::Reset => continue 'snapshot,
                // The replay is over, and the job's events are no longer kept.
                Body::Heartbeat if has_finished => return Ok(job.status),
                Body::SourceDown { .. } | Body::SourceUp { .. } if event.time < job.published_at => {}
                Body::Finished { status, .. } if event.seq >= Some(end) => {
                    screen.event(&event);
                    return Ok(status);
                }
                _ => screen.event(&event),
            }
        }
    }
}
