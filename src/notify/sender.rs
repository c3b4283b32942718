//! Sends one target its events, one message at a time, and stores its cursor after each.
//!
//! The log is the only queue. While a message is being retried, nothing further is read.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use reqwest::Url;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::notice::{Notice, Wording};
use super::state::{Fault, Progress};
use super::summary::Summary;
use super::webhook::{FailureKind, Payload, Transport};
use super::{Chat, Target, TargetState};
use crate::access::Grants;
use crate::feed::{Control, ControlType, Delivery, SelectedEvents, Subscription, Until};
use crate::journal::{Journal, SubmitError};
use crate::query::{Queries, View};
use crate::store::{Cursor, StoreError};
use crate::system::clock;
use crate::system::retry::PAUSES;

/// Jitter makes each pause up to twice as long.
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(30);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(MAX_RETRY_PAUSE)
    .with_jitter()
    .without_max_times();

/// How often the cursor is moved past events that do not match. Otherwise retention would overtake an idle target.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(5);
const SLOW_SENDING: Duration = Duration::from_millis(250);
const RESTART_AFTER: Duration = Duration::from_secs(1);

/// The pause after a chat message, in seconds, by how many were sent recently. Slack takes one a second, and ntfy one
/// every five seconds after a burst.
const CHAT_PAUSES: [u64; 5] = [1, 1, 4, 15, 30];
const RECENTLY: Duration = Duration::from_secs(300);

pub struct Sender {
    pub target: Arc<Target>,
    pub transport: Box<dyn Transport>,
    pub journal: Journal,
    pub queries: Queries,
    pub public_url: Option<Url>,
    pub stop: CancellationToken,
}

/// Why the sender must start again from the stored cursor.
#[derive(Debug, thiserror::Error)]
enum Restart {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Journal(#[from] SubmitError),
    #[error("another node has moved the cursor")]
    Overtaken,
}

impl Sender {
    /// Runs until it is dropped. With several nodes, it sends only while this one has the target's lease.
    pub async fn run(self) {
        let send = async || {
            let mut pace = Pace::default();
            let mut last_fault = None;
            loop {
                let Err(error) = self.follow(&mut pace).await else {
                    last_fault = None;
                    continue;
                };
                let is_news = last_fault.replace(error.to_string()) != last_fault;
                if is_news && !matches!(error, Restart::Overtaken) {
                    tracing::warn!(name = self.target.name, %error, "cannot read a target's events; they wait");
                }
                sleep(RESTART_AFTER).await;
            }
        };
        self.journal.while_leased(format!("notify {}", self.target.name), send).await;
    }

    /// Goes on from the stored cursor, for as long as one subscription serves.
    async fn follow(&self, pace: &mut Pace) -> Result<(), Restart> {
        let Some(mut progress) = Progress::read(&self.queries, &self.target).await? else {
            let name = self.target.name.clone();
            return Ok(self.journal.edit(move |store| Progress::add_if_new(store, &name)).await?);
        };
        let mut subscription = self.subscribe(progress.cursor).await?;
        while subscription.is_opening() {
            if let Some(Delivery::Control(control)) = subscription.next().await
                && control.kind == ControlType::Reset
            {
                self.tell_of_gap(&mut progress, &control, pace).await?;
            }
        }
        loop {
            let next = timeout(CHECKPOINT_EVERY, subscription.next()).await;
            match (next, self.target.chat()) {
                (Ok(Some(Delivery::Events(_))), Some(chat)) => {
                    drop(subscription);
                    return self.send_to_chat(&mut progress, chat, pace).await;
                }
                (Ok(Some(Delivery::Events(events))), None) => {
                    let mut sending = pin!(self.send_each(&mut progress, &events));
                    if let Ok(sent) = timeout(SLOW_SENDING, &mut sending).await {
                        sent?;
                    } else {
                        subscription.pause();
                        sending.await?;
                    }
                }
                // If the store was restored, its own cursor of this target is the right one.
                (Ok(Some(Delivery::Control(Control { kind: ControlType::Reset, .. })) | None), _) => return Ok(()),
                _ => {
                    let next = progress.idle_at(subscription.position());
                    self.save(&mut progress, next).await?;
                }
            }
        }
    }

    async fn send_each(&self, progress: &mut Progress, events: &SelectedEvents) -> Result<(), Restart> {
        for (event, json) in events.with_json() {
            let payload = Payload::json(event.cursor.to_string(), json.into());
            self.deliver_events(progress, &payload, event.cursor, 1).await?;
        }
        Ok(())
    }

    async fn subscribe(&self, after: Cursor) -> Result<Subscription, StoreError> {
        self.target.subscribe(&self.queries, after, &self.stop).await
    }

    fn wording(&self, chat: Chat) -> Wording {
        Wording { chat, public_url: self.public_url.clone() }
    }

    async fn tell_of_gap(&self, progress: &mut Progress, reset: &Control, pace: &mut Pace) -> Result<(), Restart> {
        let mut next = progress.clone();
        if !progress.is_in_gap {
            tracing::warn!(name = self.target.name, "events were removed before a target got them");
            let id = format!("gap-{}", progress.cursor);
            let payload = match self.target.chat() {
                None => Payload::json(id, reset.json()),
                Some(chat) => {
                    pace.wait().await;
                    chat.payload(id, &self.wording(chat).gap())
                }
            };
            next = self.deliver(progress, &payload).await?;
            next.gaps += 1;
            pace.note_message();
        }
        self.save(progress, Progress { is_in_gap: true, ..next.moved_to(reset.id) }).await
    }

    /// Sends one message about all the events that are waiting.
    async fn send_to_chat(&self, progress: &mut Progress, chat: Chat, pace: &mut Pace) -> Result<(), Restart> {
        pace.wait().await;
        let mut range = self.subscribe(progress.cursor).await?;
        let until = progress.sending_until.map_or(Until::Now, Until::Cursor);
        range.end_at(until).await?.map_err(StoreError::failed)?;
        let mut summary = Summary::new(self.wording(chat));
        while let Some(delivery) = range.next().await {
            match delivery {
                Delivery::Events(events) => {
                    let wording = self.wording(chat);
                    let read = move |view: &View| -> Result<Vec<_>, StoreError> {
                        events.with_json().map(|(event, json)| Notice::of_event(view, event, json, &wording)).collect()
                    };
                    summary.extend(self.queries.read(Grants::Everything, read).await?);
                }
                Delivery::Control(Control { kind: ControlType::Reset | ControlType::StreamError, .. }) => return Ok(()),
                Delivery::Control(_) => {}
            }
        }
        let (until, events) = (range.position(), summary.events());
        // The range is empty if the filter was changed while its message was being sent.
        let Some((id, message)) = summary.into_message() else {
            return self.save(progress, progress.moved_to(until).idle_at(until)).await;
        };
        self.save(progress, Progress { sending_until: Some(until), ..progress.clone() }).await?;
        self.deliver_events(progress, &chat.payload(id, &message), until, events).await?;
        pace.note_message();
        Ok(())
    }

    async fn deliver_events(
        &self,
        progress: &mut Progress,
        payload: &Payload,
        until: Cursor,
        events: u64,
    ) -> Result<(), Restart> {
        let mut next = self.deliver(progress, payload).await?.moved_to(until);
        match next.state {
            TargetState::Refusing => next.refused += events,
            _ => next.delivered += events,
        }
        self.save(progress, next).await
    }

    /// Tries until the receiver takes the message, or refuses it for good. Gives what is then to be stored.
    async fn deliver(&self, progress: &mut Progress, payload: &Payload) -> Result<Progress, Restart> {
        let name = &self.target.name;
        let mut pauses = RETRIES.build();
        // The receiver may have asked for this before a restart.
        let asked_by = Some(self.target.url_digest());
        let not_before = progress.not_before.filter(|_| progress.asked_by == asked_by);
        let mut pause = not_before.map(|time| time.since(clock::now())).filter(|pause| !pause.is_zero());
        let least_pause = Duration::from_secs(if self.target.chat().is_some() { CHAT_PAUSES[0] } else { 0 });
        loop {
            if let Some(pause) = pause {
                sleep(pause).await;
            }
            let answer = self.transport.post(payload).await;
            let now = clock::now();
            let ended = Progress { failure: None, not_before: None, ..progress.clone() };
            let Err(failure) = answer else {
                if progress.state != TargetState::Ok {
                    tracing::info!(name, "a target takes notifications again");
                }
                return Ok(Progress { state: TargetState::Ok, last_delivered_at: Some(now), ..ended });
            };
            let fault = Fault { webhook_id: payload.id.clone(), error: failure.message, at: now };
            let state = match failure.kind {
                FailureKind::Temporary => TargetState::Retrying,
                FailureKind::Held => TargetState::Held,
                FailureKind::Refused => {
                    tracing::warn!(
                        name,
                        id = payload.id,
                        error = fault.error,
                        "a target refused a notification for good"
                    );
                    return Ok(Progress { state: TargetState::Refusing, last_refusal: Some(fault), ..ended });
                }
            };
            // A fault that stays the same is logged and stored only once.
            let fault = progress.failure.clone().filter(|earlier| earlier.error == fault.error).unwrap_or_else(|| {
                tracing::warn!(name, error = fault.error, "cannot notify a target; its events wait");
                fault
            });
            let not_before = failure.retry_after.map(|asked| now + asked);
            self.save(progress, Progress { state, failure: Some(fault), not_before, asked_by, ..ended }).await?;
            let asked = failure.retry_after.unwrap_or_default();
            pause = Some(pauses.next().unwrap_or(MAX_RETRY_PAUSE).max(asked).max(least_pause));
        }
    }

    /// Waits out a store that cannot be written. Starting again instead would send the same message over and over.
    async fn save(&self, progress: &mut Progress, next: Progress) -> Result<(), Restart> {
        if next == *progress {
            return Ok(());
        }
        let write = || {
            let (name, before, next) = (self.target.name.clone(), progress.clone(), next.clone());
            self.journal.edit(move |store| match store.record::<Progress>(&*name)? {
                // It is `next` already if an earlier attempt was committed without an answer.
                Some(stored) if stored == before || stored == next => store.put(&*name, &next).map(|()| true),
                _ => Ok(false),
            })
        };
        if !write.retry(PAUSES).await? {
            return Err(Restart::Overtaken);
        }
        *progress = next;
        Ok(())
    }
}

/// Spaces chat messages out. The more there were of late, the longer events gather into the next.
#[derive(Default)]
struct Pace {
    /// The latest few, oldest first.
    sent_at: VecDeque<Instant>,
}

impl Pace {
    fn note_message(&mut self) {
        self.sent_at.retain(|time| time.elapsed() < RECENTLY);
        if self.sent_at.len() == CHAT_PAUSES.len() {
            self.sent_at.pop_front();
        }
        self.sent_at.push_back(Instant::now());
    }

    async fn wait(&self) {
        if let Some(&last) = self.sent_at.back() {
            sleep_until(last + Duration::from_secs(CHAT_PAUSES[self.sent_at.len() - 1])).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_storm_gets_ever_fewer_messages_and_a_quiet_time_ends_that() {
        let mut pace = Pace::default();
        for _ in 0..2 {
            let (began, mut times) = (Instant::now(), Vec::new());
            for _ in 0..8 {
                pace.wait().await;
                pace.note_message();
                times.push(began.elapsed().as_secs());
            }
            assert_eq!(times, [0, 1, 2, 6, 21, 51, 81, 111]);
            sleep(RECENTLY).await;
        }
    }
}
