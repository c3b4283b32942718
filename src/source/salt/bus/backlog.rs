//! What has been read from the socket and not yet stored.
//!
//! It is bounded in bytes. When full, it first drops progress that later events have overtaken. Next it stops reading,
//! for less time than the master tolerates. Only then does it drop events, and record a gap.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::frame::BusFrame;
use crate::job::{ConnectionChange, OutageCause};
use crate::source::SourceCounters;
use crate::source::salt::tag::{EventTag, JobTag};
use crate::system::clock;

const OVERLOADED: &str = "events were dropped, because the store did not keep up";

/// The most that is taken out at once, and so goes into one transaction.
const TAKE_BYTES: usize = 1 << 20;

/// How long a full backlog stops reading. Salt 3007 and later cut off a reader that stalls for 60 s.
const MAX_PAUSE: Duration = Duration::from_secs(40);

/// Its events are frames at first, and are converted on their way to the journal.
pub enum Taken<T = Vec<BusFrame>> {
    Events(T),
    Change(ConnectionChange),
}

impl<T> Taken<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Taken<U> {
        match self {
            Self::Events(events) => Taken::Events(convert(events)),
            Self::Change(change) => Taken::Change(change),
        }
    }
}

enum Item {
    Frame(BusFrame),
    Change(ConnectionChange),
}

#[derive(Default)]
struct Queue {
    items: VecDeque<Item>,
    bytes: usize,
    /// Bytes added since the last `coalesce`. Waiting for enough of them keeps its total cost linear.
    fresh_bytes: usize,
    dropping: bool,
    closed: bool,
}

/// For one reader and one writer.
pub struct Backlog {
    max_bytes: usize,
    counters: Arc<SourceCounters>,
    queue: Mutex<Queue>,
    added: Notify,
    taken: Notify,
}

impl Backlog {
    pub fn new(max_bytes: usize, counters: Arc<SourceCounters>) -> Self {
        Self { max_bytes, counters, queue: Mutex::default(), added: Notify::new(), taken: Notify::new() }
    }

    pub async fn push(&self, frame: BusFrame) {
        let give_up_at = Instant::now() + MAX_PAUSE;
        while self.must_wait() {
            if timeout_at(give_up_at, self.taken.notified()).await.is_err() {
                tracing::error!("dropping Salt events: the store has taken none for {MAX_PAUSE:?}");
                let mut queue = self.queue.lock();
                let reason = OutageCause::Other(OVERLOADED.into());
                queue.push_change(ConnectionChange::Down { at: clock::now(), reason });
                queue.dropping = true;
            }
        }
        let mut queue = self.queue.lock();
        if self.is_dropping(&mut queue) {
            self.counters.dropped.fetch_add(1, Relaxed);
            return;
        }
        queue.bytes += frame.weight();
        queue.fresh_bytes += frame.weight();
        queue.items.push_back(Item::Frame(frame));
        self.added.notify_one();
    }

    pub fn push_change(&self, change: ConnectionChange) {
        let mut queue = self.queue.lock();
        if !self.is_dropping(&mut queue) {
            queue.push_change(change);
            self.added.notify_one();
        }
    }

    pub fn close(&self) {
        self.queue.lock().closed = true;
        self.added.notify_one();
    }

    /// None once the backlog is closed and empty.
    pub async fn take(&self) -> Option<Taken> {
        loop {
            // Read first, so that nothing added before the close is missed.
            let closed = self.queue.lock().closed;
            let taken = self.queue.lock().take();
            if taken.is_some() || closed {
                self.taken.notify_one();
                return taken;
            }
            self.added.notified().await;
        }
    }

    fn must_wait(&self) -> bool {
        let mut queue = self.queue.lock();
        if queue.bytes >= self.max_bytes && queue.fresh_bytes >= self.max_bytes / 8 {
            self.counters.coalesced.fetch_add(queue.coalesce(), Relaxed);
        }
        queue.bytes >= self.max_bytes && !queue.dropping
    }

    /// Dropping goes on until half is free, so that an overload is one gap and not thousands.
    fn is_dropping(&self, queue: &mut Queue) -> bool {
        if queue.dropping && queue.bytes <= self.max_bytes / 2 {
            queue.dropping = false;
            queue.push_change(ConnectionChange::Up { at: clock::now() });
        }
        queue.dropping
    }
}

impl Queue {
    /// Connection changes with no frame between them are merged, so that they cannot pile up.
    fn push_change(&mut self, change: ConnectionChange) {
        let is_down = |item: Option<&Item>| matches!(item, Some(Item::Change(ConnectionChange::Down { .. })));
        let is_up = matches!(change, ConnectionChange::Up { .. });
        if let Some(Item::Change(ConnectionChange::Up { .. })) = self.items.back() {
            // The first `Up` after a `Down` dates the end of the gap, so it stays.
            if is_up && is_down(self.items.iter().nth_back(1)) {
                return;
            }
            self.items.pop_back();
        }
        if is_up || !is_down(self.items.back()) {
            self.items.push_back(Item::Change(change));
        }
    }

    fn take(&mut self) -> Option<Taken> {
        let mut frames = match self.items.pop_front()? {
            Item::Change(change) => return Some(Taken::Change(change)),
            Item::Frame(frame) => vec![frame],
        };
        let mut bytes = frames[0].weight();
        while bytes < TAKE_BYTES
            && let Some(Item::Frame(frame)) = self.items.pop_front_if(|item| matches!(item, Item::Frame(_)))
        {
            bytes += frame.weight();
            frames.push(frame);
        }
        self.bytes -= bytes;
        Some(Taken::Events(frames))
    }

    /// Drops progress that a later event of the same job and minion has overtaken, and the plugin's events likewise: the
    /// hole in the output is then marked. Gives the number dropped.
    fn coalesce(&mut self) -> u64 {
        let mut seen = HashSet::new();
        let mut overtaken = HashSet::new();
        for (index, item) in self.items.iter().enumerate().rev() {
            if let Item::Frame(frame) = item
                && let Some(EventTag::Job(jid, tag)) = EventTag::parse(frame.tag())
                && let JobTag::Progress(minion, _) | JobTag::Plugin(minion) | JobTag::Return(minion) = tag
                && !seen.insert((jid, minion, matches!(tag, JobTag::Plugin(_))))
                && !matches!(tag, JobTag::Return(_))
            {
                overtaken.insert(index);
                self.bytes -= frame.weight();
            }
        }
        let mut indexes = 0..;
        self.items.retain(|_| indexes.next().is_some_and(|index| !overtaken.contains(&index)));
        self.fresh_bytes = 0;
        overtaken.len() as u64
    }
}
