//! A client of the HTTP API, for the commands. It has no other way in than any program has.

mod follow;
mod wire;

use std::error::Error;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use follow::Heard;
pub use wire::{Body, Event, JobSnapshot, Receipt, Row};

use crate::job::{Jid, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach jobtide at {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("{detail}")]
    Refused { status: StatusCode, detail: String },
    #[error("{url} does not answer as jobtide does ({cause}); check --url")]
    Strange { url: String, cause: String },
}

impl ClientError {
    /// Whether the same request may succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
    }
}

#[derive(Clone)]
pub struct Client {
    /// Without a trailing slash. It may have a path, for a server behind a proxy.
    base: String,
    http: reqwest::Client,
}

/// A URL, or just `HOST:PORT`.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let text = text.trim();
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
    url.ok_or_else(|| "expected a URL such as http://127.0.0.1:7520".into())
}

/// An HTTP client for one server.
pub fn http_builder(url: &Url) -> reqwest::ClientBuilder {
    let mut builder = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).http1_only();
    let host = url.host_str().unwrap_or("").trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback()) {
        // A proxy's loopback is not ours.
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's certificates is slow, and fails on a machine that has none.
        builder = builder.tls_certs_only([]);
    }
    builder.redirect(reqwest::redirect::Policy::none())
}

/// The innermost cause, which is the one that says "connection refused".
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

impl Client {
    pub fn new(url: &Url) -> anyhow::Result<Self> {
        Ok(Self { base: url.as_str().trim_end_matches('/').into(), http: http_builder(url).build()? })
    }

    pub fn page_url(&self, jid: &Jid) -> String {
        format!("{}/jobs/{}", self.base, jid.in_url())
    }

    pub async fn push(&self, reports: &[Value]) -> Result<Receipt, ClientError> {
        self.json(self.request(Method::POST, "/api/v1/reports").json(reports)).await
    }

    /// The job with all of its minions. Its cursor is the first page's, so a stream from there may repeat what
    /// later pages already show, but misses nothing.
    pub async fn job(&self, jid: &Jid) -> Result<JobSnapshot, ClientError> {
        // `wait` gives a job that was launched a moment ago time to arrive.
        let mut job: JobSnapshot = self.get(&format!("{}?wait=0", jid.href())).await?;
        while let Some(next) = job.next.take() {
            let page: JobSnapshot = self.get(&next).await?;
            job.minions.extend(page.minions);
            job.next = page.next;
        }
        Ok(job)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ClientError> {
        self.json(self.request(Method::GET, path)).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base)).timeout(REQUEST_TIMEOUT)
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, ClientError> {
        let body = self.send(request).await?.bytes().await.map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(&body).map_err(|error| self.strange(error))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() || status.is_informational() {
            return Ok(response);
        }
        let problem = response.json::<Value>().await.unwrap_or_default();
        Err(match problem["detail"].as_str().map(text::printable) {
            detail if status == StatusCode::SERVICE_UNAVAILABLE || (status.is_server_error() && detail.is_none()) => {
                ClientError::Unreachable { url: self.base.clone(), cause: detail.unwrap_or_else(|| status.to_string()) }
            }
            Some(detail) => ClientError::Refused { status, detail },
            None => self.strange(status),
        })
    }

    fn unreachable(&self, error: &(dyn Error + 'static)) -> ClientError {
        ClientError::Unreachable { url: self.base.clone(), cause: root_cause(error) }
    }

    fn strange(&self, cause: impl std::fmt::Display) -> ClientError {
        ClientError::Strange { url: self.base.clone(), cause: text::one_line(&cause.to_string()) }
    }
}
