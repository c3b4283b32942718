//! The signals that a server heeds.

use std::io;

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Cancelled by SIGTERM or SIGINT. Call this before anything that would need undoing.
pub fn stop_token() -> io::Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Once handled, a file size limit is a failed write, like a full disk, and no longer ends the process.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    let stop = CancellationToken::new();
    let cancel = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        drop(cancel);
    });
    Ok(stop)
}
