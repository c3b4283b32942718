//! One subscriber's guard in the log: read the store while behind, follow the bus while level.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tokio_stream::Stream;
use tokio_util::sync::CancellationToken;

use super::batch::{EventBatch, SelectedEvents};
use super::bus::BusReceiver;
use super::replays::ReplayPage;
use super::{Control, ControlType, FeedState, Filter, Start};
use crate::access::{CredentialWatch, Grants};
use crate::job::Jid;
use crate::store::{Cursor, Head, JobKey, Result, Snapshot};

pub const HEARTBEAT_AFTER: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_secs(1);

const PRUNED: &str = "pruned: events after this cursor are no longer kept";
const AHEAD: &str = "ahead: this cursor is past the end of the log; the store may have been wiped or restored";
const UNKNOWN: &str = "unknown: this cursor is from another log; the store may have been wiped or restored";

pub enum Delivery {
    Control(Control),
    Events(SelectedEvents),
}

pub struct Subscription {
    feed: Arc<FeedState>,
    /// Boxed, as an idle stream holds room for several copies of this struct.
    filter: Box<Filter>,
    grants: Grants,
    /// Everything up to here was delivered or filtered out.
    position: Cursor,
    /// Held only while level: a subscription that is behind must not keep batches on the bus.
    bus: Option<BusReceiver>,
    /// At most `ready` and `reset`.
    opening: VecDeque<Control>,
    credential_watch: CredentialWatch,
    stop: CancellationToken,
    heartbeat_at: Instant,
    ended: bool,
}

/// Why the log cannot go on from `cursor`, if it cannot.
pub(super) fn fault(store: &Snapshot, head: &Head, cursor: Cursor) -> Result<Option<&'static str>> {
    Ok(match cursor.seq {
        seq if seq > head.cursor.seq => Some(AHEAD),
        seq if seq < head.floor.seq => Some(PRUNED),
        _ if cursor == head.floor || store.tag(cursor.seq)? == Some(cursor.tag) => None,
        _ => Some(UNKNOWN),
    })
}

impl Subscription {
    pub(super) async fn open(
        feed: Arc<FeedState>,
        grants: Grants,
        start: Start,
        filter: Filter,
        credential_watch: CredentialWatch,
    ) -> Result<Self> {
        // The bus first, then the store: whatever the read misses is then on the bus.
        let bus = feed.bus.receiver(filter.only_job());
        let (head, requested, fault) = feed
            .reader
            .read(move |store| {
                let head = store.head()?;
                Ok(match start {
                    Start::Live => (head, head.cursor, None),
                    Start::Oldest => (head, head.floor, None),
                    Start::After(cursor) => (head, cursor, fault(store, &head, cursor)?),
                })
            })
            .await?;

        let mut opening = VecDeque::from([Control { kind: ControlType::Ready, id: requested, reason: None }]);
        opening.extend(fault.map(|reason| reset(head.floor, reason)));
        let position = if fault.is_some() { head.floor } else { requested };
        let (bus, stop) = ((position == head.cursor).then_some(bus), credential_watch.token());
        Ok(Self {
            feed,
            filter: filter.into(),
            grants,
            position,
            bus,
            opening,
            credential_watch,
            stop,
            heartbeat_at: Instant::now() + HEARTBEAT_AFTER,
            ended: false,
        })
    }

    /// Where events will go on from: the requested cursor, unless that was reset.
    pub fn position(&self) -> Cursor {
        self.position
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

    /// None after the `stream-error` that ends its credential_watch. Nothing is lost if this is cancelled.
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
        let (kind, reason) = match waited {
            Some(Ok(delivery)) => return Some(delivery),
            Some(Err(_)) => (ControlType::Heartbeat, None),
            None => {
                (ControlType::StreamError, Some(format!("{}; resume from this id", self.credential_watch.reason())))
            }
        };
        if let Some(position) = self.bus.as_ref().and_then(BusReceiver::level) {
            self.move_to(position);
        }
        self.ended = kind == ControlType::StreamError;
        Some(Delivery::Control(Control { kind, id: self.position, reason }))
    }

    pub fn into_stream(self) -> impl Stream<Item = Delivery> + Send {
        futures_util::stream::unfold(self, async |mut subscription| Some((subscription.next().await?, subscription)))
    }

    async fn next_events(&mut self) -> Delivery {
        loop {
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
        // Boxed, so that an idle subscriber does not carry the size of what it is not doing.
        let Some(bus) = &mut self.bus else { return Box::pin(self.catch_up()).await };
        let batch = bus.next(self.position.seq).await;
        let bus = self.bus.take();
        let Some(batch) = batch else { return Ok(None) };
        self.deliver(batch, bus).await
    }

    async fn catch_up(&mut self) -> Result<Option<Delivery>> {
        match next_page(&self.feed, self.position, self.filter.only_job()).await? {
            Ok(ReplayPage { batch, onward }) => self.deliver(batch, onward).await,
            Err(reset) => {
                self.position = reset.id;
                Ok(Some(Delivery::Control(reset)))
            }
        }
    }

    /// Moves past `batch`. Only then is `bus` kept: if this fails or is cancelled, the store is asked again.
    async fn deliver(&mut self, batch: Arc<EventBatch>, bus: Option<BusReceiver>) -> Result<Option<Delivery>> {
        let unseen = batch.entries.partition_point(|entry| entry.event.cursor.seq <= self.position.seq);
        let runs = self.select(&batch, unseen..batch.entries.len()).await?;
        self.move_to(batch.until);
        self.bus = bus;
        Ok((!runs.is_empty()).then(|| Delivery::Events(SelectedEvents { batch, runs })))
    }

    /// The tailer can be behind a subscription that has read the store itself.
    fn move_to(&mut self, cursor: Cursor) {
        if cursor.seq > self.position.seq {
            self.position = cursor;
        }
    }

    async fn select(&mut self, batch: &EventBatch, unseen: Range<usize>) -> Result<Vec<Range<usize>>> {
        if self.grants == Grants::Everything && self.filter.passes_all() {
            return Ok(Vec::from_iter((!unseen.is_empty()).then_some(unseen)));
        }
        let mut runs: Vec<Range<usize>> = Vec::new();
        for index in unseen {
            let event = &batch.entries[index].event;
            let is_granted = event.job.as_ref().is_none_or(|job| self.grants.include(job.launcher.as_ref()));
            match (is_granted && self.filter.passes(event, &self.feed.rosters).await?, runs.last_mut()) {
                (true, Some(run)) if run.end == index => run.end += 1,
                (true, _) => runs.push(index..index + 1),
                // So that a search that a heartbeat interrupts does not begin again.
                (false, None) => self.move_to(event.cursor),
                (false, Some(_)) => {}
            }
        }
        Ok(runs)
    }
}

/// What follows `position`, or else the `reset` that says why nothing can. One job's history is read by its index.
async fn next_page(feed: &FeedState, position: Cursor, jid: Option<Jid>) -> Result<Result<ReplayPage, Control>> {
    let _turn = feed.replays.turn().await;
    let replays = jid.is_none().then(|| feed.replays.clone());
    if let Some(page) = replays.as_ref().and_then(|replays| replays.find(position)) {
        return Ok(Ok(page));
    }
    let receiver = feed.bus.receiver(jid.clone());
    let read = feed.reader.read(move |store| {
        // Another may have read it while this one waited for the store.
        if let Some(page) = replays.as_ref().and_then(|replays| replays.find(position)) {
            return Ok(Ok(page));
        }
        let head = store.head()?;
        if let Some(reason) = fault(store, &head, position)? {
            return Ok(Err(reset(head.floor, reason)));
        }
        let job = jid.map(|jid| store.job(&jid)).transpose()?.map(|job| job.map_or(JobKey::NONE, |job| job.key));
        let batch = Arc::new(EventBatch::read(store, &head, position.seq, job)?);
        let page = ReplayPage { onward: (!batch.more).then_some(receiver), batch };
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
