//! The client that the commands use. It calls only the public HTTP API.

mod follow;
mod wire;

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, header};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use follow::StreamItem;
pub use wire::{Body, JobSnapshot, MinionSnapshot, MinionUpdate, PushAnswer, ReceivedEvent};

use crate::access::{PasswordLogin, TOKEN_HEADER};
use crate::job::{Jid, text};
use crate::system::net::{self, root_cause};

/// Longer than the server's own waits for salt-api, so that we get its answer.
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(180);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach jobtide at {url}: {cause}")]
    Unreachable { url: String, cause: String, was_sent: bool },
    #[error("{detail}")]
    Refused { status: StatusCode, detail: String, field: Option<String>, may_have_run: bool },
    #[error("{url} does not answer as jobtide does ({cause}); check --url")]
    NotJobtide { url: String, cause: String },
}

impl ClientError {
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
    }

    /// Whether a launch that failed in this way may have started its job all the same.
    pub fn may_have_run(&self) -> bool {
        match *self {
            Self::Unreachable { was_sent, .. } => was_sent,
            Self::Refused { may_have_run, .. } => may_have_run,
            Self::NotJobtide { .. } => true,
        }
    }
}

#[derive(Clone)]
pub struct Client {
    /// Without a trailing slash. It may have a path, for a server behind a proxy.
    base: String,
    origin: String,
    http: reqwest::Client,
    /// Only one is sent, so that a job is launched and then read by the same principal.
    credential: Option<(HeaderName, HeaderValue)>,
}

impl Client {
    pub fn new(url: &Url, token: Option<&str>, ca: Option<&Path>) -> anyhow::Result<Self> {
        let token = token.map(str::trim).filter(|token| !token.is_empty());
        let credential = token.map(|token| secret(header::AUTHORIZATION, &format!("Bearer {token}"))).transpose()?;
        let base = url.as_str().trim_end_matches('/').into();
        Ok(Self { base, origin: url.origin().ascii_serialization(), http: net::client(url, ca)?.build()?, credential })
    }

    /// Replaces the jobtide token.
    pub fn use_salt_token(&mut self, token: &str) -> anyhow::Result<()> {
        self.credential = Some(secret(TOKEN_HEADER.parse()?, token.trim())?);
        Ok(())
    }

    pub fn has_salt_token(&self) -> bool {
        self.credential.as_ref().is_some_and(|(name, _)| name == TOKEN_HEADER)
    }

    /// Returns a salt-api token.
    pub async fn salt_login(&self, credentials: &PasswordLogin) -> anyhow::Result<String> {
        let PasswordLogin { user, password, eauth } = credentials;
        let body = json!({ "username": user, "password": password, "eauth": eauth });
        let request = self.request(Method::POST, "/salt/login").header(header::ACCEPT, "application/json").json(&body);
        let answer = self.json::<Value>(request).await;
        if let Err(ClientError::Refused { status: StatusCode::UNAUTHORIZED, .. }) = answer {
            bail!("Salt refused the password of `{user}` with eauth `{eauth}`");
        }
        Ok(answer?["return"][0]["token"].as_str().ok_or_else(|| self.not_jobtide("a login without a token"))?.into())
    }

    /// A launch, a re-run or a kill.
    pub async fn act<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &Value,
        key: Option<&str>,
    ) -> Result<T, ClientError> {
        let mut request = self.request(Method::POST, path).timeout(LAUNCH_TIMEOUT).json(body);
        if let Some(key) = key {
            request = request.header("idempotency-key", key);
        }
        self.json(request).await
    }

    pub fn page_url(&self, jid: &Jid) -> String {
        format!("{}/jobs/{}", self.base, jid.in_url())
    }

    pub async fn push(&self, reports: &[Value]) -> Result<PushAnswer, ClientError> {
        self.json(self.request(Method::POST, "/api/v1/reports").json(reports)).await
    }

    /// The job with all of its minions. Its cursor is the first page's, so a stream from there may repeat what
    /// later pages already show, but misses nothing.
    pub async fn job(&self, jid: &Jid) -> Result<JobSnapshot, ClientError> {
        // `wait` gives a job that was launched a moment ago time to arrive.
        let mut job: JobSnapshot = self.get(&format!("{}?wait=0", jid.href())).await?;
        while let Some(next) = job.next.take() {
            let page: JobSnapshot = self.get_next(&next).await?;
            job.minions.extend(page.minions);
            job.next = page.next;
        }
        Ok(job)
    }

    pub async fn groups<T: DeserializeOwned>(&self, jid: &Jid) -> Result<T, ClientError> {
        self.get(&format!("{}/groups", jid.href())).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ClientError> {
        self.json(self.request(Method::GET, path)).await
    }

    /// Follows a link from the server, which already has the server's path prefix.
    pub async fn get_next<T: DeserializeOwned>(&self, next: &str) -> Result<T, ClientError> {
        let path = self.base.strip_prefix(&self.origin).and_then(|root| next.strip_prefix(root));
        self.get(path.unwrap_or(next)).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base)).timeout(REQUEST_TIMEOUT);
        request.headers(self.credential.iter().cloned().collect())
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, ClientError> {
        let body = self.send(request).await?.bytes().await.map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(&body).map_err(|error| self.not_jobtide(error))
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
                let cause = detail.unwrap_or_else(|| status.to_string());
                ClientError::Unreachable { url: self.base.clone(), cause, was_sent: true }
            }
            Some(detail) => {
                let field = problem["field"].as_str().map(Into::into);
                ClientError::Refused { status, detail, field, may_have_run: problem["may_have_run"] == true }
            }
            // The server passed this on from salt-api.
            None if status == StatusCode::UNAUTHORIZED => {
                ClientError::Refused { status, detail: status.to_string(), field: None, may_have_run: false }
            }
            None => self.not_jobtide(status),
        })
    }

    pub fn unreachable(&self, error: &(dyn Error + 'static)) -> ClientError {
        let is_unsent =
            error.downcast_ref::<reqwest::Error>().is_some_and(|error| error.is_connect() || error.is_builder());
        ClientError::Unreachable { url: self.base.clone(), cause: root_cause(error), was_sent: !is_unsent }
    }

    fn not_jobtide(&self, cause: impl std::fmt::Display) -> ClientError {
        ClientError::NotJobtide { url: self.base.clone(), cause: text::one_line(&cause.to_string()) }
    }
}

fn secret(name: HeaderName, text: &str) -> anyhow::Result<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::try_from(text).context("the token holds a control character")?;
    value.set_sensitive(true);
    Ok((name, value))
}
