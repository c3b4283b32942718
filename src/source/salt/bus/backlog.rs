//! What has been read from the socket and not yet stored.
//!
//! It is bounded in bytes. When it is full it first drops progress that later events have overtaken, then stops
//! reading for less time than the master tolerates, and only then drops events, which it marks as a blind period.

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
use crate::source::salt::tag::overtakes;
use crate::system::clock;

const OVERLOADED: &str = "events were dropped, because the store did not keep up";

/// The most that is taken out at once, and so goes into one transaction.
const TAKE_BYTES: usize = 2 << 20;

pub struct BacklogLimits {
    pub bytes: usize,
    /// Salt 3007 and later cut off a reader that stalls for 60 s.
    pub pause: Duration,
}

impl Default for BacklogLimits {
    fn default() -> Self {
        Self { bytes: 64 << 20, pause: Duration::from_secs(40) }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Taken {
    Frames(Vec<BusFrame>),
    ConnectionChange(ConnectionChange),
}

enum Item {
    BusFrame(BusFrame),
    ConnectionChange(ConnectionChange),
}

#[derive(Default)]
struct Queue {
    items: VecDeque<Item>,
    bytes: usize,
    /// Added since progress was last coalesced. Waiting for enough keeps that linear overall.
    fresh_bytes: usize,
    dropping: bool,
    closed: bool,
}

/// For one reader and one writer.
pub struct Backlog {
    limits: BacklogLimits,
    counters: Arc<SourceCounters>,
    queue: Mutex<Queue>,
    added: Notify,
    taken: Notify,
}

impl Backlog {
    pub fn new(limits: BacklogLimits, counters: Arc<SourceCounters>) -> Self {
        Self { limits, counters, queue: Mutex::default(), added: Notify::new(), taken: Notify::new() }
    }

    pub async fn push(&self, frame: BusFrame) {
        let give_up_at = Instant::now() + self.limits.pause;
        while self.must_wait() {
            if timeout_at(give_up_at, self.taken.notified()).await.is_err() {
                tracing::error!("dropping Salt events: the store has taken none for {:?}", self.limits.pause);
                let mut queue = self.queue.lock();
                queue.mark(ConnectionChange::Down { at: clock::now(), reason: OutageCause::Other(OVERLOADED.into()) });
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
        queue.items.push_back(Item::BusFrame(frame));
        self.added.notify_one();
    }

    /// Puts news of the connection in its place among the events.
    pub fn mark(&self, change: ConnectionChange) {
        let mut queue = self.queue.lock();
        if !self.is_dropping(&mut queue) {
            queue.mark(change);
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
            let (taken, closed) = {
                let mut queue = self.queue.lock();
                (queue.take(), queue.closed)
            };
            if taken.is_some() || closed {
                self.taken.notify_one();
                return taken;
            }
            self.added.notified().await;
        }
    }

    fn must_wait(&self) -> bool {
        let mut queue = self.queue.lock();
        if queue.bytes >= self.limits.bytes && queue.fresh_bytes >= self.limits.bytes / 8 {
            self.counters.coalesced.fetch_add(queue.coalesce(), Relaxed);
        }
        queue.bytes >= self.limits.bytes && !queue.dropping
    }

    /// Dropping goes on until half is free, so that an overload is one blind period and not thousands.
    fn is_dropping(&self, queue: &mut Queue) -> bool {
        if queue.dropping && queue.bytes <= self.limits.bytes / 2 {
            queue.dropping = false;
            queue.mark(ConnectionChange::Up { at: clock::now() });
        }
        queue.dropping
    }
}

impl Queue {
    /// Marks with no event between them collapse, which bounds their number by that of the frames.
    fn mark(&mut self, change: ConnectionChange) {
        let is_down = |item: Option<&Item>| matches!(item, Some(Item::ConnectionChange(ConnectionChange::Down { .. })));
        let is_up = |item: Option<&Item>| matches!(item, Some(Item::ConnectionChange(ConnectionChange::Up { .. })));
        let follows_down = is_down(self.items.len().checked_sub(2).and_then(|index| self.items.get(index)));
        match change {
            // The first `Up` after a `Down` dates the end of the blind period.
            ConnectionChange::Up { .. } if is_up(self.items.back()) && follows_down => return,
            _ if is_up(self.items.back()) => drop(self.items.pop_back()),
            _ => {}
        }
        if !(matches!(change, ConnectionChange::Down { .. }) && is_down(self.items.back())) {
            self.items.push_back(Item::ConnectionChange(change));
        }
    }

    fn take(&mut self) -> Option<Taken> {
        let (mut frames, mut bytes) = (Vec::new(), 0);
        while let Some(item) = self
            .items
            .pop_front_if(|item| frames.is_empty() || (matches!(item, Item::BusFrame(_)) && bytes < TAKE_BYTES))
        {
            match item {
                Item::ConnectionChange(change) => return Some(Taken::ConnectionChange(change)),
                Item::BusFrame(frame) => {
                    bytes += frame.weight();
                    frames.push(frame);
                }
            }
        }
        self.bytes -= bytes;
        (!frames.is_empty()).then_some(Taken::Frames(frames))
    }

    /// Drops progress that a later event of the same minion and job makes moot, and says how much.
    fn coalesce(&mut self) -> u64 {
        let mut seen = HashSet::new();
        let moot = self.items.iter().rev().map(|item| {
            let Item::BusFrame(frame) = item else { return false };
            overtakes(frame.tag()).is_some_and(|(key, is_progress)| !seen.insert(key) && is_progress)
        });
        let mut moot: Vec<bool> = moot.collect();
        let mut dropped = 0;
        self.items.retain(|item| match (moot.pop(), item) {
            (Some(true), Item::BusFrame(frame)) => {
                self.bytes -= frame.weight();
                dropped += 1;
                false
            }
            _ => true,
        });
        self.fresh_bytes = 0;
        dropped
    }
}
