//! Fans committed events out. A subscriber gets every matching event once and in order, or a `reset` that says why not.
//!
//! The tailer reads and encodes each event once, and shares it with every subscription that has caught up. A
//! subscription that falls behind reads the store instead, so a slow client needs no queue and delays nobody.

mod batch;
mod bus;
mod control;
mod filter;
mod parts;
mod replays;
mod rosters;
mod subscription;
mod tailer;
mod wait;

use std::str::FromStr;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use batch::SelectedEvents;
pub use bus::count_in;
pub use control::{Control, ControlBody, ControlType};
pub use filter::Filter;
pub use subscription::{Delivery, HEARTBEAT_AFTER, Subscriber, Subscription};

use crate::access::{CredentialWatch, PartCache};
use crate::journal::Journal;
use crate::store::{Cursor, Reader, Result};
use bus::Bus;
use replays::Replays;
use rosters::Rosters;

#[derive(Clone)]
pub struct Feed(Arc<FeedState>);

struct FeedState {
    reader: Reader,
    bus: Arc<Bus>,
    replays: Arc<Replays>,
    rosters: Rosters,
    parts: Arc<PartCache>,
    /// The public URL's path, for the links in events.
    root: String,
    until_stop: CredentialWatch,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Start {
    #[default]
    Live,
    Oldest,
    After(Cursor),
}

impl FromStr for Start {
    type Err = <Cursor as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "start" { Ok(Self::Oldest) } else { text.parse().map(Self::After) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    Now,
    Cursor(Cursor),
}

impl FromStr for Until {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let fault = "is not a cursor; use an event's `id` or a job's `cursor` unchanged, or `now`";
        if text == "now" { Ok(Self::Now) } else { text.parse().map(Self::Cursor).map_err(|_| fault) }
    }
}

impl Feed {
    /// Starts the tailer, which the journal wakes. `stop` ends the tailer and every subscription.
    pub async fn start(reader: Reader, root: String, journal: &Journal, stop: CancellationToken) -> Result<Self> {
        let head = reader.read(|store| store.head()).await?.cursor;
        let feed = Arc::new(FeedState {
            rosters: Rosters::new(reader.clone()),
            reader,
            bus: Arc::new(Bus::new(head)),
            replays: Arc::new(Replays::new()),
            parts: Arc::default(),
            root,
            until_stop: CredentialWatch::until(&stop),
        });
        tokio::spawn(stop.run_until_cancelled_owned(tailer::run(
            feed.clone(),
            journal.recent.clone(),
            journal.committed(),
        )));
        Ok(Self(feed))
    }

    /// Requests share this with the subscriptions.
    pub fn parts(&self) -> Arc<PartCache> {
        self.0.parts.clone()
    }
}
