//! The bus as salt-api's `GET /events` relays it, for a server that cannot reach the socket.
//!
//! Each event is a `tag:` line and a `data:` line. The stream has no heartbeat and no replay. It ends when an event
//! holds bytes or the token has expired. Every end leaves a gap, which recovery fills.

use std::time::Duration;

use bytes::BytesMut;
use reqwest::Response;
use tokio::time::{Instant, sleep};

use super::BusReader;
use super::frame::{BusFrame, Damage, MAX_BODY_BYTES};
use crate::source::salt::api::Account;
use crate::system::net::root_cause;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(super) async fn listen(account: &Account, reader: &mut BusReader) {
    let mut pause = SHORTEST_PAUSE;
    loop {
        let began = Instant::now();
        let reason = match account.events().await {
            Ok(response) => drain(response, reader).await,
            Err(error) => error.to_string(),
        };
        reader.disconnected(reason);
        pause = if began.elapsed() > LONGEST_PAUSE { SHORTEST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
        sleep(pause).await;
    }
}

/// Says why the stream ended.
async fn drain(mut response: Response, reader: &mut BusReader) -> String {
    // salt-api sends its headers with its first line, which it writes once it has subscribed to the bus.
    reader.connected(response.url());
    let mut buffer = BytesMut::new();
    let mut tag = None;
    loop {
        let chunk = tokio::select! {
            chunk = response.chunk() => chunk,
            () = reader.heartbeat_is_due() => {
                reader.heartbeat();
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
            let line = buffer.split_to(searched + end + 1);
            searched = 0;
            if let Some(text) = line.strip_prefix(b"tag: ") {
                tag = Some(String::from_utf8_lossy(text.trim_ascii_end()).into_owned());
            } else if let Some(json) = line.strip_prefix(b"data: ") {
                let frame = tag.take().map(|tag| BusFrame::from_json(&tag, json));
                reader.receive(frame.ok_or(Damage::NoTag)).await;
            }
        }
    }
}
