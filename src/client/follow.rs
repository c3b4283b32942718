//! Follows the feed over WebSocket, and resumes from the last id whenever the connection is lost.

use std::io;
use std::time::Duration;

use reqwest::{Method, StatusCode, Upgraded, header};
use tokio::time::{Instant, sleep, timeout};
use tokio_stream::StreamExt;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::{Client, ClientError, Event};

/// Two heartbeats missed: the connection is dead, though nobody has said so.
const SILENCE: Duration = Duration::from_secs(40);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);

pub enum StreamItem {
    Event(Event),
    /// Told once per outage.
    Interrupted(ClientError),
    Resumed,
}

pub struct Follower {
    client: Client,
    filter: String,
    after: String,
    socket: Option<WebSocketStream<Upgraded>>,
    lost_at: Option<Instant>,
}

impl Client {
    /// `filter` is a list of filter keys, each with the one value that it must equal.
    pub fn follow(&self, filter: &[(&str, &str)], after: &str) -> Follower {
        let literal = |&(key, value)| (key, crate::input::glob::Globs::literal(value).as_str().to_owned());
        let filter = form_urlencoded::Serializer::new(String::new()).extend_pairs(filter.iter().map(literal)).finish();
        Follower { client: self.clone(), filter, after: after.into(), socket: None, lost_at: None }
    }
}

impl Follower {
    pub async fn next(&mut self) -> Result<StreamItem, ClientError> {
        loop {
            let error = match &mut self.socket {
                Some(socket) => match receive(socket).await {
                    Ok(json) => {
                        let (event, id) = Event::parse(&json).map_err(|error| self.client.strange(error))?;
                        self.after = id;
                        return Ok(StreamItem::Event(event));
                    }
                    Err(error) => self.client.unreachable(&error),
                },
                None => match self.connect().await {
                    Ok(socket) => {
                        self.socket = Some(socket);
                        match self.lost_at.take() {
                            Some(_) => return Ok(StreamItem::Resumed),
                            None => continue,
                        }
                    }
                    Err(error) => error,
                },
            };
            self.socket = None;
            match self.lost_at {
                _ if !error.is_transient() => return Err(error),
                Some(lost_at) if lost_at.elapsed() > GIVE_UP_AFTER => return Err(error),
                // Longer as the outage lasts, and uneven, so that watchers do not all come back at once.
                Some(lost_at) => {
                    let pause = lost_at.elapsed().clamp(LONGEST_PAUSE / 20, LONGEST_PAUSE);
                    sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
                }
                None => {
                    self.lost_at = Some(Instant::now());
                    return Ok(StreamItem::Interrupted(error));
                }
            }
        }
    }

    /// The handshake goes through the HTTP client, so that streams get the same TLS and proxy settings as requests.
    async fn connect(&self) -> Result<WebSocketStream<Upgraded>, ClientError> {
        let request = (self.client.request(Method::GET, &format!("/ws?{}&after={}", self.filter, self.after)))
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let response = self.client.send(request).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(self.client.strange(format_args!("{} to a WebSocket handshake", response.status())));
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
