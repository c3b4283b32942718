//! Fans committed events out. A subscriber gets every matching event once and in order, or a `reset` that says why not.
//!
//! The tailer reads each event once and shares it, already encoded, with every subscription that is level with it.
//! One that falls behind reads the store instead, so a slow client costs only itself and holds no queue.

mod batch;
mod control;
mod filter;
mod subscription;
mod tailer;
mod tenure;
mod wait;

use std::str::FromStr;
use std::sync::Arc;

use async_broadcast::InactiveReceiver;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use control::{Control, ControlBody, ControlType};
pub use filter::Filter;
pub use subscription::{Delivery, HEARTBEAT_AFTER, Subscription};
pub use tenure::Tenure;

use crate::store::{self, Cursor, Reader, Seq};
use batch::Batch;

/// Batches held for subscribers that lag. Past this the oldest is dropped, and they go back to the store.
const BUS_CAPACITY: usize = 64;

#[derive(Clone)]
pub struct Feed(Arc<Shared>);

struct Shared {
    reader: Reader,
    /// Inactive, so that the bus stays open, and keeps nothing, while nobody listens.
    bus: InactiveReceiver<Arc<Batch>>,
    until_stop: Tenure,
}

/// Where a subscription starts.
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

impl Feed {
    /// Starts the tailer, which `committed` wakes. It and every subscription end with `stop`.
    pub async fn start(
        reader: Reader,
        committed: watch::Receiver<Seq>,
        stop: CancellationToken,
    ) -> store::Result<Self> {
        let (mut sender, receiver) = async_broadcast::broadcast(BUS_CAPACITY);
        sender.set_overflow(true);
        let head = reader.read(|store| store.head()).await?.cursor;
        let tailer = tailer::run(reader.with_own_queue(), head, committed, sender);
        tokio::spawn(stop.clone().run_until_cancelled_owned(tailer));
        Ok(Self(Arc::new(Shared { reader, bus: receiver.deactivate(), until_stop: Tenure::until(&stop) })))
    }

    pub async fn subscribe(&self, start: Start, filter: Filter, tenure: Tenure) -> store::Result<Subscription> {
        Subscription::open(self.0.clone(), start, filter, tenure).await
    }
}
