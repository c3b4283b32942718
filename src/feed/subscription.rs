//! One subscriber's position in the log. It reads the store while it is behind, and then follows the bus.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tokio_stream::Stream;
use tokio_util::sync::CancellationToken;

use super::batch::{EventBatch, SelectedEvents};
use super::bus::BusReceiver;
use super::parts::PartEvents;
use super::replays::ReplayPage;
use super::{Control, ControlType, Feed, FeedState, Filter, Start, Until};
use crate::access::{CredentialWatch, Grants};
use crate::job::Jid;
use crate::store::{Cursor, Head, JobKey, Result, Seq, Snapshot};

pub const HEARTBEAT_AFTER: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_secs(1);

const PRUNED: &str = "pruned: events after this cursor are no longer kept";
const AHEAD: &str = "ahead: this cursor is past the end of the log; the store may have been wiped or restored";
const UNKNOWN: &str = "unknown: this cursor is from another log; the store may have been wiped or restored";

pub enum Delivery {
    Control(Control),
    Events(SelectedEvents),
}

pub struct Subscriber {
    pub grants: Grants,
    pub watch: CredentialWatch,
}

pub struct Subscription {
    feed: Arc<FeedState>,
    /// Boxed, as an idle stream holds room for several copies of this struct.
    filter: Box<Filter>,
    pub subscriber: Subscriber,
    /// Everything up to here was delivered or filtered out.
    position: Cursor,
    /// It began halfway through this event, which only a limited subscriber can.
    resumed_in: Option<Seq>,
    /// None while behind, so that it keeps no batches on the bus.
    bus: Option<BusReceiver>,
    /// At most `ready` and `reset`.
    opening: VecDeque<Control>,
    stop: CancellationToken,
    heartbeat_at: Instant,
    ended: bool,
}

/// Why the log cannot continue from `cursor`, if it cannot.
pub(super) fn reset_reason(store: &Snapshot, head: &Head, cursor: Cursor) -> Result<Option<&'static str>> {
    Ok(match cursor.seq {
        seq if seq > head.cursor.seq => Some(AHEAD),
        seq if seq < head.floor.seq => Some(PRUNED),
        _ if cursor == head.floor || store.tag(cursor.seq)? == Some(cursor.tag) => None,
        _ => Some(UNKNOWN),
    })
}

/// If `cursor` is [halfway](Cursor::halfway) through an event that is still kept: the position before that event.
fn before_halfway(store: &Snapshot, head: &Head, cursor: Cursor) -> Result<Option<Cursor>> {
    if store.tag(cursor.seq)? != Some(cursor.halfway().tag) {
        return Ok(None);
    }
    let seq = cursor.seq - 1;
    Ok(Some(store.tag(seq)?.map_or(head.floor, |tag| Cursor { seq, tag })))
}

impl Feed {
    pub async fn subscribe(&self, subscriber: Subscriber, start: Start, filter: Filter) -> Result<Subscription> {
        let feed = self.0.clone();
        // The bus first, then the store: whatever the read misses is then on the bus.
        let bus = feed.bus.receiver(filter.only_job());
        let is_limited = subscriber.grants.limited().is_some();
        let read = feed.reader.read(move |store| {
            let head = store.head()?;
            let requested = match start {
                Start::Live => head.cursor,
                Start::Oldest => head.floor,
                Start::After(cursor) => cursor,
            };
            let before = if is_limited { before_halfway(store, &head, requested)? } else { None };
            Ok((head, requested, before, reset_reason(store, &head, before.unwrap_or(requested))?))
        });
        let (head, requested, before, reason) = read.await?;

        let mut opening = VecDeque::from([Control { kind: ControlType::Ready, id: requested, reason: None }]);
        opening.extend(reason.map(|reason| reset(head.floor, reason)));
        let position = if reason.is_some() { head.floor } else { before.unwrap_or(requested) };
        Ok(Subscription {
            feed,
            filter: filter.into(),
            position,
            resumed_in: before.map(|_| requested.seq),
            bus: (position == head.cursor).then_some(bus),
            opening,
            stop: subscriber.watch.cancellation(),
            subscriber,
            heartbeat_at: Instant::now() + HEARTBEAT_AFTER,
            ended: false,
        })
    }
}

impl Subscription {
    /// Where events will go on from: the requested cursor, unless that was reset.
    pub fn position(&self) -> Cursor {
        self.position
    }

    /// Makes it end there, with an `end`. The inner error says why that is no position in this log.
    pub async fn end_at(&mut self, until: Until) -> Result<Result<(), &'static str>> {
        let read = self.feed.reader.read(move |store| {
            let head = store.head()?;
            let Until::Cursor(cursor) = until else { return Ok(Ok(head.cursor)) };
            let cursor = before_halfway(store, &head, cursor)?.map_or(cursor, |_| cursor.halfway());
            // A pruned cursor lies before every event that is kept, so the range is merely empty.
            Ok(reset_reason(store, &head, cursor)?.filter(|&reason| reason != PRUNED).map_or(Ok(cursor), Err))
        });
        Ok(read.await?.map(|cursor| {
            self.filter.until = Some(cursor);
            // The whole range is in the store, and a job's channel would not show other jobs' events going by.
            self.bus = None;
        }))
    }

    /// For a subscriber that will not ask for a while. It then costs the feed nothing, and later goes on from the store.
    pub fn pause(&mut self) {
        self.bus = None;
    }

    /// Whether it has an end, and no event is left before that.
    pub fn is_complete(&self) -> bool {
        self.filter.until.is_some_and(|until| until.seq <= self.position.seq)
    }

    pub fn is_opening(&self) -> bool {
        !self.opening.is_empty()
    }

    /// Whether its opening, if not yet taken, holds a `reset`.
    pub fn was_reset(&self) -> bool {
        self.opening.iter().any(|control| control.kind == ControlType::Reset)
    }

    /// A `stream-error` that leaves the subscription as it is.
    pub fn error(&self, reason: String) -> Delivery {
        Delivery::Control(Control { kind: ControlType::StreamError, id: self.position, reason: Some(reason) })
    }

    /// None once an `end` or a `stream-error` has ended the subscription. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Option<Delivery> {
        if let Some(control) = self.opening.pop_front() {
            return Some(Delivery::Control(control));
        }
        if self.ended {
            return None;
        }
        let stop = self.stop.clone();
        let waited = stop.run_until_cancelled(timeout_at(self.heartbeat_at, self.next_events())).await;
        self.heartbeat_at = Instant::now() + HEARTBEAT_AFTER;
        match waited {
            Some(Ok(delivery)) => return Some(delivery),
            Some(Err(_elapsed)) => {}
            None => self.ended = true,
        }
        if let Some(position) = self.bus.as_ref().and_then(BusReceiver::caught_up_to) {
            self.move_to(position);
        }
        if self.ended {
            return Some(self.error(format!("{}; resume from this id", self.subscriber.watch.reason())));
        }
        Some(Delivery::Control(Control { kind: ControlType::Heartbeat, id: self.position, reason: None }))
    }

    pub fn into_stream(self) -> impl Stream<Item = Delivery> + Send {
        futures_util::stream::unfold(self, async |mut subscription| Some((subscription.next().await?, subscription)))
    }

    async fn next_events(&mut self) -> Delivery {
        loop {
            if self.is_complete() {
                self.ended = true;
                return Delivery::Control(Control { kind: ControlType::End, id: self.position, reason: None });
            }
            match self.advance().await {
                Ok(Some(delivery)) => return delivery,
                Ok(None) => {}
                // The position has not moved, so the stream goes on without a gap when the store is back.
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    /// Waits for the next batch on the bus, or reads it from the store.
    async fn advance(&mut self) -> Result<Option<Delivery>> {
        // Boxed, to keep an idle subscriber's future small.
        let Some(bus) = &mut self.bus else { return Box::pin(self.catch_up()).await };
        let batch = bus.next(self.position.seq).await;
        let bus = self.bus.take();
        let Some(batch) = batch else { return Ok(None) };
        self.deliver(batch, bus).await
    }

    async fn catch_up(&mut self) -> Result<Option<Delivery>> {
        match next_page(&self.feed, self.position, self.filter.only_job()).await? {
            Ok(ReplayPage { batch, receiver }) => self.deliver(batch, receiver).await,
            Err(reset) => {
                self.position = reset.id;
                // The log was replaced, so the end that was asked for will never come.
                if reset.reason.as_deref() != Some(PRUNED) {
                    self.filter.until = self.filter.until.and(Some(reset.id));
                }
                Ok(Some(Delivery::Control(reset)))
            }
        }
    }

    /// Moves past `batch`. `bus` is kept only on success, so after an error or a cancellation the store is read again.
    async fn deliver(&mut self, batch: Arc<EventBatch>, bus: Option<BusReceiver>) -> Result<Option<Delivery>> {
        let after = |cursor: Cursor| batch.entries.partition_point(|entry| entry.event.cursor.seq <= cursor.seq);
        let unseen = after(self.position)..self.filter.until.map_or(batch.entries.len(), after);
        let (batch, runs) = if self.subscriber.grants.limited().is_some() {
            let selected = Box::pin(self.select_parts(batch, unseen)).await?;
            let all = 0..selected.entries.len();
            (selected.into(), Vec::from_iter((!all.is_empty()).then_some(all)))
        } else {
            let runs = self.select(&batch, unseen).await?;
            (batch, runs)
        };
        self.move_to(batch.until);
        self.bus = bus;
        Ok((!runs.is_empty()).then(|| Delivery::Events(SelectedEvents { batch, runs })))
    }

    /// The tailer can be behind a subscription that has read the store itself.
    fn move_to(&mut self, cursor: Cursor) {
        let cursor = self.filter.until.filter(|until| until.seq < cursor.seq).unwrap_or(cursor);
        if cursor.seq > self.position.seq {
            self.position = cursor;
        }
    }

    async fn select_parts(&self, batch: Arc<EventBatch>, unseen: Range<usize>) -> Result<EventBatch> {
        let (feed, grants, filter) = (self.feed.clone(), self.subscriber.grants.clone(), (*self.filter).clone());
        let events = PartEvents { feed, grants, filter, resumed_in: self.resumed_in };
        // A batch may begin after `until`.
        let unseen = unseen.start.min(unseen.end)..unseen.end;
        self.feed.reader.read(move |store| events.select(store, &batch, unseen)).await
    }

    async fn select(&mut self, batch: &EventBatch, unseen: Range<usize>) -> Result<Vec<Range<usize>>> {
        if self.subscriber.grants.is_everything() && self.filter.passes_all() {
            return Ok(Vec::from_iter((!unseen.is_empty()).then_some(unseen)));
        }
        let mut runs: Vec<Range<usize>> = Vec::new();
        for index in unseen {
            let entry = &batch.entries[index];
            let event = &entry.event;
            let launcher = event.job.as_ref().and_then(|job| job.launcher.as_ref());
            let is_granted = event.concerns_all_jobs() || self.subscriber.grants.include_whole(launcher);
            let is_wanted = is_granted && self.filter.passes(event, || batch.json(entry), &self.feed.rosters).await?;
            match runs.last_mut() {
                Some(run) if is_wanted && run.end == index => run.end += 1,
                _ if is_wanted => runs.push(index..index + 1),
                // Move on now, so that a heartbeat does not make the search begin again.
                None => self.move_to(event.cursor),
                Some(_) => {}
            }
        }
        Ok(runs)
    }
}

/// The page after `position`, or the `reset` that says why there is none.
async fn next_page(feed: &FeedState, position: Cursor, jid: Option<Jid>) -> Result<Result<ReplayPage, Control>> {
    let _turn = feed.replays.turn().await;
    let replays = jid.is_none().then(|| feed.replays.clone());
    if let Some(page) = replays.as_ref().and_then(|replays| replays.find(position)) {
        return Ok(Ok(page));
    }
    let receiver = feed.bus.receiver(jid.clone());
    let read = feed.reader.read(move |store| {
        // Another subscriber may have read the page while this one waited for the store.
        if let Some(page) = replays.as_ref().and_then(|replays| replays.find(position)) {
            return Ok(Ok(page));
        }
        let head = store.head()?;
        if let Some(reason) = reset_reason(store, &head, position)? {
            return Ok(Err(reset(head.floor, reason)));
        }
        let job = jid.map(|jid| store.job(&jid)).transpose()?.map(|job| job.map_or(JobKey::NONE, |job| job.key));
        let batch = Arc::new(EventBatch::read(store, &head, position.seq, job)?);
        let page = ReplayPage { receiver: (!batch.more).then_some(receiver), batch };
        if let Some(replays) = replays {
            replays.keep(position, &page);
        }
        Ok(Ok(page))
    });
    read.await
}

fn reset(floor: Cursor, reason: &str) -> Control {
    Control { kind: ControlType::Reset, id: floor, reason: Some(reason.into()) }
}
