//! Follows the log and puts it on the bus.

use std::sync::Arc;
use std::time::Duration;

use async_broadcast::Sender;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::batch::Batch;
use crate::store::{Reader, Seq};

/// A wake-up is only a hint: the log is also polled, which is how a failed read is tried again.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The pause after a batch, per subscriber: about twice the cost of one socket write.
const PAUSE_PER_SUBSCRIBER: Duration = Duration::from_micros(20);
const MAX_PAUSE: Duration = Duration::from_millis(100);

pub async fn run(reader: Reader, mut position: Seq, mut committed: watch::Receiver<Seq>, bus: Sender<Arc<Batch>>) {
    loop {
        committed.mark_unchanged();
        match reader.read(move |store| Batch::read(store, position, None)).await {
            Ok(batch) if batch.until.seq > position => {
                position = batch.until.seq;
                let more = batch.more;
                // This fails only when nobody listens.
                let _ = bus.try_broadcast(Arc::new(batch));
                if more {
                    continue;
                }
                coalesce(bus.receiver_count()).await;
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(%error, "cannot read new events; streams wait"),
        }
        if let Ok(Err(_)) = timeout(POLL_INTERVAL, committed.changed()).await {
            sleep(POLL_INTERVAL).await;
        }
    }
}

/// A write costs much the same for one event as for dozens. So an event after a quiet spell goes out at once,
/// and those that come while it is being written wait, and share the next write.
async fn coalesce(subscribers: usize) {
    let pause = PAUSE_PER_SUBSCRIBER.saturating_mul(subscribers.try_into().unwrap_or(u32::MAX)).min(MAX_PAUSE);
    // Timers count in milliseconds, and would stretch anything shorter.
    if pause >= Duration::from_millis(1) {
        sleep(pause).await;
    }
}
