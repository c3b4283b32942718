//! Subscribers, on both transports.

use bytes::BytesMut;
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use super::*;

pub trait Events {
    /// None when the stream ends or breaks.
    async fn try_next(&mut self) -> Option<Value>;

    async fn next(&mut self) -> Value {
        self.try_next().await.expect("the stream ended")
    }

    /// Up to and including the first message of this type.
    async fn through(&mut self, kind: &str) -> Vec<Value> {
        let mut events = Vec::<Value>::new();
        let began = Instant::now();
        while events.last().is_none_or(|event| event["type"] != kind) {
            assert!(began.elapsed() < PATIENCE, "no {kind} came after {:?}", briefs(&events));
            events.push(self.next().await);
        }
        events
    }

    async fn next_of(&mut self, kind: &str) -> Value {
        self.through(kind).await.pop().unwrap()
    }

    async fn rest(&mut self) -> Vec<Value> {
        let mut events = Vec::new();
        let began = Instant::now();
        while let Some(event) = self.try_next().await {
            assert!(began.elapsed() < PATIENCE, "the stream did not end after {:?}", briefs(&events));
            events.push(event);
        }
        events
    }
}

pub struct Sse {
    pub response: reqwest::Response,
    buffer: BytesMut,
}

impl Sse {
    pub async fn open(request: reqwest::RequestBuilder) -> Self {
        let response = soon("a stream", request.send()).await.unwrap();
        assert_eq!(response.status(), 200);
        Self::of(response)
    }

    pub fn of(response: reqwest::Response) -> Self {
        Self { response, buffer: BytesMut::new() }
    }
}

impl Events for Sse {
    async fn try_next(&mut self) -> Option<Value> {
        loop {
            if let Some(end) = memchr::memmem::find(&self.buffer, b"\n\n") {
                let frame = self.buffer.split_to(end + 2);
                let (fields, data) = str::from_utf8(&frame).unwrap().split_once("data: ").unwrap();
                let event: Value = serde_json::from_str(data).unwrap();
                let fields = fields.strip_prefix("retry: 2073600000\n").unwrap_or(fields);
                assert_eq!(fields, format!("id: {}\nevent: {}\n", text(&event["id"]), text(&event["type"])));
                return Some(event);
            }
            self.buffer.extend_from_slice(&soon("an event", self.response.chunk()).await.ok()??);
        }
    }
}

pub struct Ws(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Ws {
    pub async fn open(url: &str, headers: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        Self::try_open(url, headers).await.unwrap()
    }

    /// The error is the status that refused it.
    pub async fn try_open(url: &str, headers: impl IntoIterator<Item = (&'static str, String)>) -> Result<Self, u16> {
        let mut request = url.into_client_request().unwrap();
        headers.into_iter().for_each(|(name, value)| _ = request.headers_mut().insert(name, value.parse().unwrap()));
        match soon("a WebSocket", connect_async(request)).await {
            Err(tokio_tungstenite::tungstenite::Error::Http(response)) => Err(response.status().as_u16()),
            opened => Ok(Self(opened.unwrap().0)),
        }
    }

    pub async fn send(&mut self, message: impl ToString) {
        self.0.send(Message::text(message.to_string())).await.unwrap();
    }
}

impl Events for Ws {
    async fn try_next(&mut self) -> Option<Value> {
        match soon("an event", self.0.next()).await?.ok()? {
            Message::Text(text) => Some(serde_json::from_str(&text).unwrap()),
            Message::Close(_) => None,
            other => panic!("unexpected {other:?}"),
        }
    }
}
