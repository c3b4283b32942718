//! A receiver of webhooks, which answers as a test tells it to.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request, Response};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::sync::watch;

use super::*;

#[derive(Clone, Debug)]
pub struct Received {
    pub headers: HeaderMap,
    pub body: String,
    pub at: Instant,
    pub reply: Reply,
}

/// Each comes after the whole request has been read.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Status(u16),
    /// With a header and a body.
    Full(u16, (&'static str, String), String),
    Stall,
    Drop,
}

pub const TAKEN: Reply = Reply::Status(200);

type Script = Box<dyn FnMut(&str) -> Reply + Send>;

pub struct Receiver {
    /// Its path stands for a secret.
    pub url: String,
    script: Arc<Mutex<Script>>,
    received: watch::Receiver<Vec<Received>>,
}

impl Received {
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Of a message for Slack.
    pub fn text(&self) -> String {
        text(&self.json()["text"]).into()
    }
}

impl Receiver {
    /// It takes everything, until it is told otherwise.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hooks/hidden_path", listener.local_addr().unwrap());
        let script = Arc::new(Mutex::new(Box::new(|_: &str| TAKEN) as Script));
        let (log, received) = watch::channel(Vec::new());
        let its_script = script.clone();
        let service = hyper::service::service_fn(move |request| answer(request, its_script.clone(), log.clone()));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let http = hyper::server::conn::http1::Builder::new();
                tokio::spawn(http.serve_connection(TokioIo::new(stream), service.clone()));
            }
        });
        Self { url, script, received }
    }

    /// `script` gets each request's body.
    pub fn answer(&self, script: impl FnMut(&str) -> Reply + Send + 'static) {
        *self.script.lock().unwrap() = Box::new(script);
    }

    /// A [[notify]] table for it, with `more` keys.
    pub fn table(&self, name: &str, more: &str) -> String {
        format!("[[notify]]\nname = '{name}'\nurl = '{}'\n{more}\n", self.url)
    }

    /// Every request so far, once they are `enough`.
    pub async fn when(&self, enough: impl Fn(&[Received]) -> bool) -> Vec<Received> {
        soon("notifications", self.received.clone().wait_for(|all| enough(all))).await.unwrap().clone()
    }

    /// Those that it took, once there are at least `count`.
    pub async fn taken(&self, count: usize) -> Vec<Received> {
        let mut all = self.when(|all| all.iter().filter(|one| one.reply == TAKEN).count() >= count).await;
        all.retain(|one| one.reply == TAKEN);
        all
    }
}

async fn answer(
    request: Request<Incoming>,
    script: Arc<Mutex<Script>>,
    log: watch::Sender<Vec<Received>>,
) -> Result<Response<Body>, &'static str> {
    let (head, body) = request.into_parts();
    let body = to_bytes(Body::new(body), usize::MAX).await.map_err(|_| "the sender has gone")?;
    let body = String::from_utf8(body.into()).unwrap();
    let reply = script.lock().unwrap()(&body);
    log.send_modify(|all| all.push(Received { headers: head.headers, body, at: Instant::now(), reply: reply.clone() }));
    let response = match reply {
        Reply::Status(status) => Response::builder().status(status).body(Body::empty()),
        Reply::Full(status, (name, value), body) => {
            Response::builder().status(status).header(name, value).body(body.into())
        }
        Reply::Stall => std::future::pending().await,
        Reply::Drop => return Err("dropped on purpose"),
    };
    Ok(response.unwrap())
}
