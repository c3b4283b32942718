//! Salt, heard on the master's event socket. Nothing outside this module knows what a Salt payload looks like.
//!
//! Two tasks with a bounded [`backlog`] between them: one only drains the socket, because the master cuts off a
//! reader that stalls; the other decodes, translates and waits for the journal.

mod backlog;
mod event;
mod frame;
mod msgpack;
mod returns;
mod socket;
mod translate;

#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Listener, Tally};
use crate::clock;
use crate::job::Report;
use crate::journal::{Journal, Submission, SubmitError};
use backlog::{Backlog, Taken};
use event::BusEvent;
use frame::Frame;
use translate::Translator;

/// Where a master with the default `sock_dir` has its socket.
pub const DEFAULT_SOCKET: &str = "/var/run/salt/master/master_event_pub.ipc";

const RETRY_AFTER: Duration = Duration::from_millis(500);

/// Listens until `stop`, then writes what it has already heard.
pub async fn run(socket: PathBuf, listener: Listener, journal: Journal, stop: CancellationToken) {
    let backlog = Arc::new(Backlog::new(backlog::Limits::default(), listener.tally.clone()));
    let reader = tokio::spawn({
        let (backlog, tally) = (backlog.clone(), listener.tally.clone());
        async move {
            stop.run_until_cancelled(socket::listen(&socket, &backlog, &tally)).await;
            backlog.close();
        }
    });
    write(&backlog, &listener, &journal).await;
    reader.abort();
}

async fn write(backlog: &Backlog, listener: &Listener, journal: &Journal) {
    let mut translator = Translator::default();
    while let Some(taken) = backlog.take().await {
        let submission = match taken {
            Taken::Hearing(hearing) => Submission::Hearing(listener.source.clone(), hearing),
            Taken::Frames(frames) => {
                // Decoding and compressing a large return takes too long for an async thread.
                let reports = tokio::task::block_in_place(|| translate(&mut translator, &frames, &listener.tally));
                if reports.is_empty() {
                    continue;
                }
                Submission::Reports(listener.source.clone(), reports.into())
            }
        };
        // The bus has no replay, so what was heard is kept until the store takes it.
        while let Err(error) = journal.submit(submission.clone()).await {
            if matches!(error, SubmitError::Stopping) {
                return;
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }
}

fn translate(translator: &mut Translator, frames: &[Frame], tally: &Tally) -> Vec<Report> {
    let mut reports = Vec::new();
    for frame in frames {
        match BusEvent::decode(frame).and_then(|event| translator.translate(event, clock::now())) {
            Ok(more) => reports.extend(more),
            Err(error) => skip(tally, format_args!("{:?}: {error}", crate::job::text::one_line(frame.tag()))),
        }
    }
    reports
}

/// Counts every undecodable event, and logs ever fewer of them.
fn skip(tally: &Tally, what: impl std::fmt::Display) {
    let count = tally.undecodable.fetch_add(1, Relaxed) + 1;
    if count <= 16 || count.is_power_of_two() {
        tracing::warn!(count, "skipped an undecodable Salt event: {what}");
    }
}
