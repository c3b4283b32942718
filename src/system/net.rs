//! What every outgoing HTTP client here has in common.

use std::error::Error;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Response, Url};

use super::tls::Trust;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Why a call to another system failed, in terms that mean the same for every system.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("{0}")]
    BadCredential(String),
    #[error("{0}")]
    NotPermitted(String),
    #[error("{0}")]
    Silent(String),
    #[error("{0}")]
    Failed(String),
}

/// The whole body of an answer, or None if it has more than `limit` bytes.
pub async fn read_body(response: &mut Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

/// A URL, or just `HOST:PORT`.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let text = text.trim();
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    let is_usable =
        |url: &Url| matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none();
    match url.ok().filter(is_usable) {
        // It would end up in logs and error messages.
        Some(url) if url.password().is_some() => Err("must not hold a password".into()),
        Some(url) => Ok(url),
        None => Err("expected a URL such as http://127.0.0.1:7520".into()),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or("").trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// A client for one server. It follows no redirect, so a credential goes only where it was meant to.
/// `ca` is a PEM file whose certificates are trusted in place of the system's.
pub fn client(url: &Url, ca: Option<&Path>) -> anyhow::Result<ClientBuilder> {
    let mut builder = Client::builder().connect_timeout(CONNECT_TIMEOUT).http1_only().redirect(Policy::none());
    if is_loopback(url) {
        // A proxy's loopback is not ours.
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's certificates is slow, and fails on a machine that has none.
        builder = builder.tls_certs_only([]);
    }
    if let Some(ca) = ca {
        builder = builder.tls_backend_preconfigured(Trust::File(ca.into()).client()?.with_no_client_auth());
    }
    Ok(builder)
}

/// The innermost cause, which is the one that says "connection refused".
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string();
    // That is how rustls introduces a refusal that we have worded.
    cause.trim_start_matches("unexpected error: ").into()
}
