//! Hearing the master's event bus, on its socket or through salt-api.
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

use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, sleep};
use tokio_util::sync::CancellationToken;

use super::Master;
use super::tag::is_of_interest;
use super::translate::{Translation, Translator};
use crate::clock;
use crate::job::{Hearing, text};
use crate::journal::{Submission, SubmitError};
use crate::source::Tally;
use backlog::{Backlog, Taken};
use event::BusEvent;
use frame::{Damage, Frame};

const RETRY_AFTER: Duration = Duration::from_millis(500);

/// How often "heard up to now" is recorded: a crash's blind period is dated to within this, and
/// deadlines wait while the record is behind.
const MARK_INTERVAL: Duration = Duration::from_secs(1);

/// Listens until `stop`, then writes what it has already heard.
pub async fn run(master: Arc<Master>, stop: CancellationToken) {
    let backlog = Arc::new(Backlog::new(backlog::Limits::default(), master.listener.tally.clone()));
    let reader = tokio::spawn({
        let mut ear = Ear { backlog: backlog.clone(), tally: master.listener.tally.clone(), fault: None };
        let master = master.clone();
        async move {
            match (&master.socket, &master.account) {
                (Some(socket), _) => stop.run_until_cancelled(socket::listen(socket, &mut ear)).await,
                (None, Some(account)) => stop.run_until_cancelled(stream::listen(account, &mut ear)).await,
                (None, None) => None,
            };
            ear.backlog.close();
        }
    });
    write(&backlog, &master).await;
    reader.abort();
}

/// What both ways of listening do with what they hear.
struct Ear {
    backlog: Arc<Backlog>,
    tally: Arc<Tally>,
    /// The last one told, so that it is not logged at every attempt.
    fault: Option<String>,
}

impl Ear {
    /// The caller must call `still_connected` at each tick.
    fn connected(&mut self, to: impl std::fmt::Display) -> Interval {
        tracing::info!(%to, "listening to the Salt master");
        self.fault = None;
        self.still_connected();
        let mut marks = interval_at(Instant::now() + MARK_INTERVAL, MARK_INTERVAL);
        marks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        marks
    }

    fn still_connected(&self) {
        self.backlog.mark(Hearing::Up { at: clock::now() });
    }

    fn disconnected(&mut self, reason: String) {
        if self.fault.as_ref() != Some(&reason) {
            tracing::warn!("{reason}");
            self.backlog.mark(Hearing::Down { at: clock::now(), reason: reason.clone() });
            self.fault = Some(reason);
        }
    }

    async fn hear(&self, frame: Result<Frame, Damage>) {
        self.tally.received.fetch_add(1, Relaxed);
        match frame {
            Ok(frame) if is_of_interest(frame.tag()) => self.backlog.push(frame).await,
            Ok(_) => {}
            Err(damage) => skip(&self.tally, damage),
        }
    }
}

async fn write(backlog: &Backlog, master: &Master) {
    let mut translator = master.translator();
    let (source, tally) = (&master.listener.source, &master.listener.tally);
    while let Some(taken) = backlog.take().await {
        let (submission, trimmed) = match taken {
            Taken::Hearing(hearing) => (Submission::Hearing(source.clone(), hearing), Vec::new()),
            Taken::Frames(frames) => {
                // Decoding and compressing a large return takes too long for an async thread.
                let translation = tokio::task::block_in_place(|| translate(&mut translator, &frames, tally));
                if translation.reports.is_empty() {
                    continue;
                }
                (Submission::Reports(source.clone(), translation.reports.into()), translation.trimmed)
            }
        };
        // The bus has no replay, so what was heard is kept until the store takes it.
        while let Err(error) = master.journal.submit(submission.clone()).await {
            if matches!(error, SubmitError::Stopping) {
                return;
            }
            sleep(RETRY_AFTER).await;
        }
        trimmed.into_iter().for_each(|jid| master.wanted.add(jid));
    }
}

pub(super) fn translate(translator: &mut Translator, frames: &[Frame], tally: &Tally) -> Translation {
    let mut translation = Translation::default();
    for frame in frames {
        let translated =
            BusEvent::decode(frame).and_then(|event| translator.translate(event, clock::now(), &mut translation));
        if let Err(error) = translated {
            skip(tally, format_args!("{:?}: {error}", text::one_line(frame.tag())));
        }
    }
    translation
}

/// Counts every undecodable event, and logs ever fewer of them.
fn skip(tally: &Tally, what: impl std::fmt::Display) {
    let count = tally.undecodable.fetch_add(1, Relaxed) + 1;
    if count <= 16 || count.is_power_of_two() {
        tracing::warn!(count, "skipped an undecodable Salt event: {what}");
    }
}
