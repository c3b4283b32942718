//! ConnectionChange the master's event bus, on its socket or through salt-api.
//!
//! Two tasks with a bounded [`backlog`] between them: one only drains the connection, because the master cuts off a
//! reader that stalls; the other decodes, translates and waits for the journal.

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

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Master;
use super::tag::is_of_interest;
use super::translate::{Translation, Translator};
use crate::job::{ConnectionChange, OutageCause, Time, text};
use crate::journal::{Submission, SubmitError};
use crate::source::SourceCounters;
use crate::system::clock;
use crate::system::retry::retry_for;
use backlog::{Backlog, Taken};
use event::BusEvent;
use frame::{BusFrame, Damage};

/// How often "heard up to now" is recorded. A deadline fires only once that record has passed it, and a crash's blind
/// period is dated by it.
const MARK_INTERVAL: Duration = Duration::from_secs(1);

/// A mark that is later than this shows that we were paused, and the master may hold events that wait for us.
const MARK_IS_LATE_AFTER: Duration = Duration::from_millis(500);

/// How long the master then has to send those.
const CATCH_UP: Duration = Duration::from_secs(2);

/// Listens until `stop`, then writes what it has already heard.
pub async fn run(master: Arc<Master>, stop: CancellationToken) {
    let backlog = Arc::new(Backlog::new(backlog::BacklogLimits::default(), master.handle.counters.clone()));
    let reader = tokio::spawn({
        let mut bus_reader = BusReader::new(backlog.clone(), master.handle.counters.clone());
        let master = master.clone();
        async move {
            match (&master.config.socket, &master.account) {
                (Some(socket), _) => stop.run_until_cancelled(socket::listen(socket, &mut bus_reader)).await,
                (None, Some(account)) => stop.run_until_cancelled(stream::listen(account, &mut bus_reader)).await,
                (None, None) => None,
            };
            bus_reader.backlog.close();
        }
    });
    write(&backlog, &master).await;
    reader.abort();
}

/// What both ways of listening do with what they hear.
struct BusReader {
    backlog: Arc<Backlog>,
    counters: Arc<SourceCounters>,
    /// The last one told, so that it is not logged at every attempt.
    fault: Option<String>,
    /// None while not connected.
    marked_at: Option<Time>,
    next_mark: Instant,
}

impl BusReader {
    fn new(backlog: Arc<Backlog>, counters: Arc<SourceCounters>) -> Self {
        Self { backlog, counters, fault: None, marked_at: None, next_mark: Instant::now() }
    }

    /// The caller must then call `mark` whenever `mark_is_due` ends and nothing waits to be read.
    fn connected(&mut self, to: impl std::fmt::Display) {
        tracing::info!(%to, "listening to the Salt master");
        self.fault = None;
        self.mark();
    }

    /// Safe to cancel.
    async fn mark_is_due(&mut self) {
        sleep_until(self.next_mark).await;
        while self.next_mark.elapsed() > MARK_IS_LATE_AFTER {
            self.next_mark = Instant::now() + CATCH_UP;
            sleep_until(self.next_mark).await;
        }
    }

    fn postpone_mark(&mut self, by: Duration) {
        self.next_mark = Instant::now() + by;
    }

    fn mark(&mut self) {
        let at = clock::now();
        self.backlog.mark(ConnectionChange::Up { at });
        self.marked_at = Some(at);
        self.postpone_mark(MARK_INTERVAL);
    }

    fn disconnected(&mut self, reason: String) {
        // The master cuts off a reader that is paused for long, which then loses all since it last read.
        let now = clock::now();
        let paused_at = self.marked_at.take().filter(|&at| now.since(at) > MARK_INTERVAL + MARK_IS_LATE_AFTER);
        if self.fault.as_ref() != Some(&reason) {
            tracing::warn!("{reason}");
            self.backlog.mark(ConnectionChange::Down {
                at: paused_at.unwrap_or(now),
                reason: OutageCause::Other(reason.clone()),
            });
            self.fault = Some(reason);
        }
    }

    async fn hear(&self, frame: Result<BusFrame, Damage>) {
        self.counters.received.fetch_add(1, Relaxed);
        match frame {
            Ok(frame) if is_of_interest(frame.tag()) => self.backlog.push(frame).await,
            Ok(_) => {}
            Err(damage) => skip(&self.counters, damage),
        }
    }
}

async fn write(backlog: &Backlog, master: &Master) {
    let mut translator = master.translator();
    let (source, counters) = (&master.handle.source, &master.handle.counters);
    while let Some(taken) = backlog.take().await {
        let written = match taken {
            Taken::ConnectionChange(change) => {
                submit(master, Submission::ConnectionChange(source.clone(), change)).await
            }
            Taken::Frames(frames) => {
                // Decoding and compressing a large return takes too long for an async thread.
                let translation = tokio::task::block_in_place(|| translate(&mut translator, &frames, counters));
                write_reports(master, translation).await
            }
        };
        if written.is_none() {
            return;
        }
    }
}

/// None if the server is stopping.
async fn write_reports(master: &Master, translation: Translation) -> Option<()> {
    if translation.reports.is_empty() {
        return Some(());
    }
    let (heard_at, reports) = (clock::now(), Arc::<[_]>::from(translation.reports));
    if let Some(error) = until_taken(|| master.report_all_but_refused(reports.clone())).await? {
        let reason = format!("an event was set aside, as the store refused it: {}", text::one_line(&error));
        submit(master, Submission::Loss(master.handle.source.clone(), heard_at, reason)).await?;
    }
    translation.trimmed.into_iter().for_each(|jid| master.wanted.add(jid));
    Some(())
}

async fn submit(master: &Master, submission: Submission) -> Option<()> {
    until_taken(|| master.core.journal.submit(submission.clone())).await.map(drop)
}

/// The bus has no replay, so what was heard is kept until the store works again. None if the server is stopping.
async fn until_taken<T, F: Future<Output = Result<T, SubmitError>>>(attempt: impl Fn() -> F) -> Option<T> {
    retry_for(Duration::MAX, |error| !matches!(error, SubmitError::Stopping), attempt).await.ok()
}

pub(super) fn translate(translator: &mut Translator, frames: &[BusFrame], counters: &SourceCounters) -> Translation {
    let mut translation = Translation::default();
    for frame in frames {
        let translated =
            BusEvent::decode(frame).and_then(|event| translator.translate(event, clock::now(), &mut translation));
        if let Err(error) = translated {
            skip(counters, format_args!("{:?}: {error}", text::one_line(frame.tag())));
        }
    }
    translation
}

/// Counts every undecodable event, and logs ever fewer of them.
fn skip(counters: &SourceCounters, what: impl std::fmt::Display) {
    let count = counters.undecodable.fetch_add(1, Relaxed) + 1;
    if count <= 16 || count.is_power_of_two() {
        tracing::warn!(count, "skipped an undecodable Salt event: {what}");
    }
}
