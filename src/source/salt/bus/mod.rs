//! Reads the master's event bus, on its socket or through salt-api.
//!
//! Two tasks share a bounded [`backlog`]. One only drains the connection, because the master cuts off a reader that
//! stalls. The other decodes, translates and waits for the journal.

pub mod backlog;
pub mod event;
pub mod frame;
pub mod json;
pub mod msgpack;
pub mod socket;
mod stream;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::task::block_in_place;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Master;
use super::tag::EventTag;
use super::translate::{Translation, Translator};
use crate::job::{ConnectionChange, OutageCause, Time, text};
use crate::journal::{Submission, SubmitError};
use crate::source::SourceCounters;
use crate::system::clock;
use crate::system::retry::retry_for;
use backlog::{Backlog, Taken};
use event::BusEvent;
use frame::{BusFrame, Damage};

/// A heartbeat records that every event up to now was read. A deadline fires only once a heartbeat has passed it. After
/// a crash, the gap starts at the last heartbeat.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// A heartbeat later than this shows that we were paused, so the master may still hold events for us.
const LATE_AFTER: Duration = Duration::from_millis(500);

/// How long the master has to send those events after such a pause.
const CATCH_UP: Duration = Duration::from_secs(2);

const BACKLOG_BYTES: usize = 64 << 20;

/// Listens until `stop`, then writes what it has already read.
pub async fn run(master: Arc<Master>, stop: CancellationToken) {
    let counters = master.handle.counters.clone();
    let backlog = Arc::new(Backlog::new(BACKLOG_BYTES, counters.clone()));
    let next_heartbeat = Instant::now();
    let reader = BusReader { backlog: backlog.clone(), counters, fault: None, last_heartbeat: None, next_heartbeat };
    let reading = tokio::spawn(read(reader, master.clone(), stop));
    write(&backlog, &master).await;
    reading.abort();
}

async fn read(mut reader: BusReader, master: Arc<Master>, stop: CancellationToken) {
    if let Some(socket) = &master.config.socket {
        stop.run_until_cancelled(socket::listen(socket, &mut reader)).await;
    } else if let Some(account) = &master.account {
        stop.run_until_cancelled(stream::listen(account, &mut reader)).await;
    }
    reader.backlog.close();
}

/// Puts what the socket or salt-api's stream delivers into the backlog.
struct BusReader {
    backlog: Arc<Backlog>,
    counters: Arc<SourceCounters>,
    /// The last fault, so that it is not logged at every attempt.
    fault: Option<String>,
    /// None while not connected.
    last_heartbeat: Option<Time>,
    next_heartbeat: Instant,
}

impl BusReader {
    /// The caller must then call `heartbeat` whenever `heartbeat_is_due` ends and nothing waits to be read.
    fn connected(&mut self, to: impl std::fmt::Display) {
        tracing::info!(%to, "listening to the Salt master");
        self.fault = None;
        self.heartbeat();
    }

    /// Safe to cancel.
    async fn heartbeat_is_due(&mut self) {
        sleep_until(self.next_heartbeat).await;
        while self.next_heartbeat.elapsed() > LATE_AFTER {
            self.next_heartbeat = Instant::now() + CATCH_UP;
            sleep_until(self.next_heartbeat).await;
        }
    }

    fn postpone_heartbeat(&mut self, by: Duration) {
        self.next_heartbeat = Instant::now() + by;
    }

    fn heartbeat(&mut self) {
        let at = clock::now();
        self.backlog.push_change(ConnectionChange::Up { at });
        self.last_heartbeat = Some(at);
        self.postpone_heartbeat(HEARTBEAT_INTERVAL);
    }

    fn disconnected(&mut self, reason: String) {
        // The master cuts off a reader that is paused for long. The gap then starts at the last heartbeat.
        let now = clock::now();
        let at =
            self.last_heartbeat.take().filter(|&at| now.since(at) > HEARTBEAT_INTERVAL + LATE_AFTER).unwrap_or(now);
        if self.fault.as_ref() != Some(&reason) {
            tracing::warn!("{reason}");
            self.backlog.push_change(ConnectionChange::Down { at, reason: OutageCause::Other(reason.clone()) });
            self.fault = Some(reason);
        }
    }

    async fn receive(&self, frame: Result<BusFrame, Damage>) {
        self.counters.received.fetch_add(1, Relaxed);
        match frame {
            Ok(frame) if EventTag::parse(frame.tag()).is_some() => self.backlog.push(frame).await,
            Ok(_) => {}
            Err(damage) => skip(&self.counters, damage),
        }
    }
}

/// Ends when the backlog is closed and empty, or when the server is stopping.
async fn write(backlog: &Backlog, master: &Master) -> Option<()> {
    let mut translator = master.translator();
    loop {
        match backlog.take().await? {
            Taken::Change(change) => {
                submit(master, Submission::ConnectionChange(master.handle.source.clone(), change)).await?
            }
            Taken::Frames(frames) => {
                // Decoding and compressing a large return takes too long for an async thread.
                let mut translation = block_in_place(|| translate(&mut translator, &frames, &master.handle.counters));
                let retired = std::mem::take(&mut translation.retired);
                write_reports(master, translation).await?;
                if !retired.is_empty() {
                    submit(master, Submission::Forget(Some(master.handle.source.clone()), retired)).await?;
                }
            }
        }
    }
}

async fn write_reports(master: &Master, translation: Translation) -> Option<()> {
    if translation.reports.is_empty() {
        return Some(());
    }
    let received_at = clock::now();
    let reports = Arc::<[_]>::from(translation.reports);
    if let Some(error) = until_stored(|| master.report_all_but_refused(reports.clone())).await? {
        let reason = format!("an event was set aside, as the store refused it: {}", text::one_line(&error));
        submit(master, Submission::Loss(master.handle.source.clone(), received_at, reason)).await?;
    }
    for jid in translation.trimmed {
        master.look_ups.add(jid);
    }
    Some(())
}

async fn submit(master: &Master, submission: Submission) -> Option<()> {
    until_stored(|| master.core.journal.submit(submission.clone())).await.map(drop)
}

/// The bus has no replay, so this retries until the store works again. None if the server is stopping.
async fn until_stored<T, F: Future<Output = Result<T, SubmitError>>>(attempt: impl Fn() -> F) -> Option<T> {
    retry_for(Duration::MAX, |error| !matches!(error, SubmitError::Stopping), attempt).await.ok()
}

pub(super) fn translate(translator: &mut Translator, frames: &[BusFrame], counters: &SourceCounters) -> Translation {
    for frame in frames {
        if let Err(error) = BusEvent::decode(frame).and_then(|event| translator.translate(event)) {
            skip(counters, format_args!("{:?}: {error}", text::one_line(frame.tag())));
        }
    }
    std::mem::take(&mut translator.out)
}

/// Counts every undecodable event, and logs ever fewer of them.
fn skip(counters: &SourceCounters, what: impl std::fmt::Display) {
    let count = counters.undecodable.fetch_add(1, Relaxed) + 1;
    if count <= 16 || count.is_power_of_two() {
        tracing::warn!(count, "skipped an undecodable Salt event: {what}");
    }
}
