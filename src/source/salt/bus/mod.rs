//! Reads the master's event bus, on its socket or through salt-api.
//!
//! One task only drains the connection into a bounded [`backlog`], because the master cuts off a reader that stalls.
//! The [`pipeline`] takes it from there to the journal.

pub mod backlog;
pub mod event;
pub mod frame;
pub mod json;
pub mod msgpack;
pub(super) mod pipeline;
pub mod socket;
mod stream;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Master;
use super::tag::EventTag;
use crate::job::{ConnectionChange, OutageCause, Time};
use crate::source::SourceCounters;
use crate::system::clock;
use backlog::Backlog;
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
    pipeline::run(backlog, master).await;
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

/// Counts every undecodable event, and logs ever fewer of them.
fn skip(counters: &SourceCounters, what: impl std::fmt::Display) {
    let count = counters.undecodable.fetch_add(1, Relaxed) + 1;
    if count <= 16 || count.is_power_of_two() {
        tracing::warn!(count, "skipped an undecodable Salt event: {what}");
    }
}
