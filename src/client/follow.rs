//! Follows the feed over WebSocket, and resumes from the last id whenever the connection is lost.

use std::io;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{Method, StatusCode, Upgraded, header};
use tokio::time::{Instant, timeout};
use tokio_stream::StreamExt;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::{Client, ClientError, ReceivedEvent};
use crate::job::Jid;

/// After two missed heartbeats the connection counts as lost.
const SILENCE: Duration = Duration::from_secs(40);
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);
/// Pauses between reconnections, with jitter, so that watchers do not all come back at once.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(1))
    .with_jitter()
    .without_max_times();

#[allow(clippy::large_enum_variant, reason = "nearly every item is an event, and one exists at a time")]
pub enum StreamItem {
    Event(ReceivedEvent),
    /// Given once for each outage.
    Interrupted(ClientError),
    Resumed,
}

pub struct Follower {
    client: Client,
    /// With its query, but for `after`.
    path: String,
    after: String,
    socket: Option<WebSocketStream<Upgraded>>,
    is_interrupted: bool,
}

impl Client {
    /// `filter` is a list of filter keys, each with the one value that it must equal.
    pub fn follow(&self, filter: &[(&str, &str)], after: &str) -> Follower {
        let literal = |&(key, value)| (key, crate::input::glob::Globs::literal(value).as_str().to_owned());
        let filter = form_urlencoded::Serializer::new(String::new()).extend_pairs(filter.iter().map(literal)).finish();
        self.follower(format!("/ws?{filter}"), after)
    }

    pub fn follow_output(&self, jid: &Jid, query: &str) -> Follower {
        self.follower(format!("{}/output?{query}", jid.href()), "start")
    }

    fn follower(&self, path: String, after: &str) -> Follower {
        Follower { client: self.clone(), path, after: after.into(), socket: None, is_interrupted: false }
    }
}

impl Follower {
    pub async fn next(&mut self) -> Result<StreamItem, ClientError> {
        if self.is_interrupted {
            let began = Instant::now();
            let may_retry = |error: &ClientError| error.is_transient() && began.elapsed() <= GIVE_UP_AFTER;
            self.socket = Some((|| self.connect()).retry(PAUSES).when(may_retry).await?);
            self.is_interrupted = false;
            return Ok(StreamItem::Resumed);
        }
        match self.next_event().await {
            Err(error) if error.is_transient() => {
                self.is_interrupted = true;
                Ok(StreamItem::Interrupted(error))
            }
            event => event.map(StreamItem::Event),
        }
    }

    async fn next_event(&mut self) -> Result<ReceivedEvent, ClientError> {
        let mut socket = if let Some(socket) = self.socket.take() { socket } else { self.connect().await? };
        let json = receive(&mut socket).await.map_err(|error| self.client.unreachable(&error))?;
        self.socket = Some(socket);
        let event: ReceivedEvent = serde_json::from_str(&json).map_err(|error| self.client.not_jobtide(error))?;
        self.after.clone_from(&event.id);
        Ok(ReceivedEvent { json, ..event })
    }

    /// The handshake goes through the HTTP client, so that streams get the same TLS and proxy settings as requests.
    async fn connect(&self) -> Result<WebSocketStream<Upgraded>, ClientError> {
        let request = (self.client.request(Method::GET, &format!("{}&after={}", self.path, self.after)))
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let response = self.client.send(request).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(self.client.not_jobtide(format_args!("{} to a WebSocket handshake", response.status())));
        }
        let connection = response.upgrade().await.map_err(|error| self.client.unreachable(&error))?;
        Ok(WebSocketStream::from_raw_socket(connection, Role::Client, None).await)
    }
}

async fn receive(socket: &mut WebSocketStream<Upgraded>) -> io::Result<String> {
    loop {
        match timeout(SILENCE, socket.next()).await? {
            Some(Ok(Message::Text(text))) => return Ok(text.as_str().into()),
            Some(Ok(Message::Close(_)) | Err(_)) | None => return Err(io::Error::other("the connection was closed")),
            Some(Ok(_)) => {}
        }
    }
}
