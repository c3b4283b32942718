//! The bus as salt-api's `GET /events` relays it, for a server that cannot reach the socket.
//!
//! Each event is a `tag:` line and a `data:` line. The stream has no heartbeat and no replay, and it ends when
//! an event holds bytes or its token has expired; every end is a blind period, which recovery then fills in.

use std::time::Duration;

use bytes::BytesMut;
use reqwest::Response;
use tokio::time::{Instant, sleep};

use super::BusReader;
use super::frame::{BusFrame, MAX_BODY_BYTES};
use crate::source::salt::api::Account;
use crate::system::net::root_cause;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Never ends.
pub(super) async fn listen(account: &Account, bus_reader: &mut BusReader) {
    let mut pause = SHORTEST_PAUSE;
    loop {
        let began = Instant::now();
        let reason = match account.events().await {
            Ok(response) => drain(response, bus_reader).await,
            Err(error) => error.to_string(),
        };
        bus_reader.disconnected(reason);
        pause = if began.elapsed() > LONGEST_PAUSE { SHORTEST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
        sleep(pause).await;
    }
}

/// Says why the stream ended.
async fn drain(mut response: Response, bus_reader: &mut BusReader) -> String {
    // salt-api sends its headers with its first line, which it writes once it has subscribed to the bus.
    bus_reader.connected(response.url());
    let (mut buffer, mut tag) = (BytesMut::new(), None);
    loop {
        let chunk = tokio::select! {
            chunk = response.chunk() => chunk,
            () = bus_reader.mark_is_due() => {
                bus_reader.mark();
                continue;
            }
        };
        let chunk = match chunk {
            Ok(Some(chunk)) if buffer.len() <= MAX_BODY_BYTES => chunk,
            Ok(Some(_)) => return format!("salt-api sent an event of more than {MAX_BODY_BYTES} bytes"),
            _ if tag.is_some() => {
                return "salt-api ended its event stream at an event that it could not write as JSON".into();
            }
            Ok(None) => return "salt-api ended its event stream".into(),
            Err(error) => return format!("salt-api's event stream broke: {}", root_cause(&error)),
        };
        let mut searched = buffer.len();
        buffer.extend_from_slice(&chunk);
        while let Some(end) = memchr::memchr(b'\n', &buffer[searched..]) {
            let line = buffer.split_to(std::mem::take(&mut searched) + end + 1);
            if let Some(text) = line.strip_prefix(b"tag: ") {
                tag = Some(String::from_utf8_lossy(text.trim_ascii_end()).into_owned());
            } else if let Some(json) = line.strip_prefix(b"data: ") {
                bus_reader
                    .hear(tag.take().map(|tag| BusFrame::from_json(&tag, json)).ok_or(super::Damage::NoTag))
                    .await;
            }
        }
    }
}
