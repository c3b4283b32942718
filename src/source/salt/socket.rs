//! Keeps a connection to the master's event socket, and drains it.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::backlog::Backlog;
use super::frame::Splitter;
use super::translate::is_of_interest;
use crate::clock;
use crate::job::Hearing;
use crate::source::Tally;

/// The bus has no replay, so every moment unconnected is lost, and a failed attempt on a Unix socket costs nothing.
const RECONNECT_AFTER: Duration = Duration::from_millis(200);

/// How often "heard up to now" is recorded: a crash's blind period is dated to within this.
const MARK_INTERVAL: Duration = Duration::from_secs(2);

const READ_BYTES: usize = 64 << 10;

/// Never ends.
pub async fn listen(path: &Path, backlog: &Backlog, tally: &Tally) {
    let mut told = None;
    loop {
        // `sock_dir` is what the master's configuration names, so it is taken too.
        let socket = if path.is_dir() { path.join("master_event_pub.ipc") } else { path.into() };
        let reason = match UnixStream::connect(&socket).await {
            Ok(stream) => {
                tracing::info!(socket = %socket.display(), "listening to the Salt master");
                told = None;
                match drain(stream, backlog, tally).await {
                    Ok(()) => "the Salt master closed its event socket".into(),
                    Err(error) => format!("cannot read the Salt master's event socket: {error}"),
                }
            }
            Err(error) => explain(&socket, &error),
        };
        if told.as_ref() != Some(&reason) {
            tracing::warn!("{reason}");
            backlog.mark(Hearing::Down { at: clock::now(), reason: reason.clone() });
            told = Some(reason);
        }
        sleep(RECONNECT_AFTER).await;
    }
}

async fn drain(mut stream: UnixStream, backlog: &Backlog, tally: &Tally) -> io::Result<()> {
    let mut splitter = Splitter::default();
    let mut marks = interval(MARK_INTERVAL);
    marks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    backlog.mark(Hearing::Up { at: clock::now() });
    marks.reset();
    loop {
        if splitter.buffer.is_empty() && splitter.buffer.try_reclaim(16 * READ_BYTES) {
            // It grew for one huge event, and would stay that large.
            splitter.buffer = BytesMut::new();
        }
        splitter.buffer.reserve(READ_BYTES);
        tokio::select! {
            read = stream.read_buf(&mut splitter.buffer) => if read? == 0 { return Ok(()) },
            _ = marks.tick() => backlog.mark(Hearing::Up { at: clock::now() }),
        }
        while let Some(frame) = splitter.next() {
            tally.received.fetch_add(1, Relaxed);
            match frame {
                Ok(frame) if is_of_interest(frame.tag()) => backlog.push(frame).await,
                Ok(_) => {}
                Err(damage) => super::skip(tally, damage),
            }
        }
    }
}

fn explain(socket: &Path, error: &io::Error) -> String {
    let socket = socket.display();
    match error.kind() {
        ErrorKind::NotFound => format!("there is no socket at {socket}; is salt-master running, with this sock_dir?"),
        ErrorKind::ConnectionRefused => format!("nobody listens on {socket}; is salt-master running?"),
        ErrorKind::PermissionDenied => format!("no permission to open {socket}; run jobtide as the Salt master's user"),
        _ => format!("cannot connect to {socket}: {error}"),
    }
}
