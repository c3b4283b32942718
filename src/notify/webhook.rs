//! One request to a target, and what its answer means.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode};

use super::Target;
use super::signature::sign;
use crate::job::{Time, text};
use crate::system::clock;
use crate::system::net::{self, read_body, root_cause};

/// A receiver that asks for a longer pause is tried again after this, in case it was mistaken.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// Reading an answer to its end lets the connection be used again.
const MAX_ANSWER_BYTES: usize = 16 << 10;

/// What is sent. It is the same on each attempt.
pub struct Payload {
    pub id: String,
    pub content_type: &'static str,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Payload {
    pub fn json(id: String, body: String) -> Self {
        Self { id, content_type: "application/json", headers: Vec::new(), body }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// It may pass by itself.
    Temporary,
    /// No message can get through until someone mends the URL, the credential or the receiver.
    Held,
    /// The receiver will never take this message, but may take the next.
    Refused,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    /// Has nothing of the URL or the headers.
    pub message: String,
    pub retry_after: Option<Duration>,
}

/// The way to a target's receiver. The simulation has one without a network.
#[async_trait]
pub trait Transport: Send + Sync {
    async fn post(&self, payload: &Payload) -> Result<(), Failure>;
}

pub struct Webhook {
    target: Arc<Target>,
    client: Client,
}

#[async_trait]
impl Transport for Webhook {
    async fn post(&self, payload: &Payload) -> Result<(), Failure> {
        let Target { url, secrets, headers, .. } = &*self.target;
        let now = clock::now().timestamp().as_second();
        let mut request = self.client.post(url.clone()).header(CONTENT_TYPE, payload.content_type);
        request = request.header("webhook-id", &payload.id).header("webhook-timestamp", now);
        if !secrets.is_empty() {
            request = request.header("webhook-signature", sign(secrets, &payload.id, now, &payload.body));
        }
        for (name, value) in &payload.headers {
            request = request.header(*name, value);
        }
        // Last, so that a configured header such as ntfy's `Priority` replaces ours.
        let sent = request.headers(headers.clone()).body(payload.body.clone()).send().await;
        self.judge(sent.map_err(|error| self.unanswered(error))?).await
    }
}

impl Webhook {
    pub fn new(target: Arc<Target>) -> anyhow::Result<Self> {
        let build = || {
            let builder = net::client(&target.url, target.ca.as_deref())?.timeout(target.timeout);
            anyhow::Ok(builder.user_agent(concat!("jobtide/", env!("CARGO_PKG_VERSION"))).build()?)
        };
        let client = build().with_context(|| format!("[[notify]] `{}`", target.name))?;
        Ok(Self { target, client })
    }

    fn unanswered(&self, error: reqwest::Error) -> Failure {
        let is_connected = !error.is_connect();
        let message = if error.is_timeout() && is_connected {
            format!("no answer within {}", text::duration(self.target.timeout))
        } else {
            let mut cause = root_cause(&error.without_url());
            // A fault of a certificate quotes the host's name.
            if let Some((start, _names)) = cause.split_once(" \"") {
                cause = format!("{start} in the URL");
            }
            format!("{}: {}", if is_connected { "no answer" } else { "cannot connect" }, text::one_line(&cause))
        };
        Failure { kind: FailureKind::Temporary, message, retry_after: None }
    }

    async fn judge(&self, mut answer: Response) -> Result<(), Failure> {
        let status = answer.status();
        let body = read_body(&mut answer, MAX_ANSWER_BYTES).await.ok().flatten().unwrap_or_default();
        if status.is_success() {
            return Ok(());
        }
        let (kind, advice) = meaning(status);
        let code = self.error_code(&body).map(|code| format!(" ({code})")).unwrap_or_default();
        let name = format!("{} {}", status.as_u16(), status.canonical_reason().unwrap_or(""));
        let message = format!("the receiver answered {}{code}{advice}", name.trim_end());
        let retry_after = answer.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        Err(Failure { kind, message, retry_after: retry_after.and_then(|value| pause_asked(value, clock::now())) })
    }

    /// A word such as Slack's `channel_not_found`, or ntfy's number. Nothing else is shown, as it may echo the request.
    fn error_code(&self, body: &[u8]) -> Option<String> {
        if let Some(number) =
            serde_json::from_slice::<serde_json::Value>(body).ok().and_then(|json| json["code"].as_u64())
        {
            return (number < 100_000).then(|| format!("code {number}"));
        }
        let code = str::from_utf8(body).ok()?.trim();
        let is_code = code.len() <= 40 && code.contains('_') && code.bytes().all(|c| matches!(c, b'a'..=b'z' | b'_'));
        let headers = self.target.headers.values().filter_map(|value| value.to_str().ok());
        let is_echo = headers.chain([self.target.url.as_str()]).any(|secret| secret.contains(code));
        (is_code && !is_echo).then(|| code.into())
    }
}

/// In doubt the target is held, because then nothing is lost.
fn meaning(status: StatusCode) -> (FailureKind, &'static str) {
    match status.as_u16() {
        400 | 409 | 413 | 415 | 422 => (FailureKind::Refused, ""),
        408 | 423 | 425 | 429 | 500.. => (FailureKind::Temporary, ""),
        300..400 => (FailureKind::Held, "; redirects are not followed, so set `url` to where it points"),
        401 | 403 | 407 => (FailureKind::Held, "; check the credential in `url`, `headers` or `secret`"),
        _ => (FailureKind::Held, "; check `url`"),
    }
}

/// `Retry-After` is a number of seconds, or a date.
fn pause_asked(value: &str, now: Time) -> Option<Duration> {
    let as_date =
        || Some(Time::from(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?).since(now));
    Some(value.trim().parse().map(Duration::from_secs).ok().or_else(as_date)?.min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_at_most_an_hour() {
        let now = "2026-10-21T07:28:00Z".parse::<jiff::Timestamp>().unwrap().into();
        for (value, seconds) in [
            (" 120", Some(120)),
            ("Wed, 21 Oct 2026 07:28:30 GMT", Some(30)),
            ("Tue, 20 Oct 2026 07:28:30 GMT", Some(0)),
            ("99999999999", Some(3600)),
            ("-1", None),
            ("soon", None),
        ] {
            assert_eq!(pause_asked(value, now), seconds.map(Duration::from_secs), "{value}");
        }
    }
}
