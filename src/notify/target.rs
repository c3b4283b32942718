//! One receiver of notifications, as it is configured.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::HeaderMap;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::{Chat, Secret};
use crate::access::{CredentialWatch, Grants};
use crate::feed::{Filter, Start, Subscriber, Subscription};
use crate::job::words;
use crate::query::Queries;
use crate::store::{Cursor, Result};

words! {
    Format { Json, Slack, Ntfy }
}

/// Its URL and its headers are as secret as its secrets: for Slack and ntfy, the URL is the credential.
#[derive(derive_more::Debug)]
#[debug("Target({name})")]
pub struct Target {
    pub name: String,
    pub url: Url,
    pub secrets: Vec<Secret>,
    pub headers: HeaderMap,
    pub ca: Option<PathBuf>,
    pub timeout: Duration,
    pub format: Format,
    pub filter: Filter,
    /// The files that its URL, secrets and headers were read from.
    pub secret_files: Vec<PathBuf>,
}

impl Target {
    /// None for a target that gets the events themselves.
    pub fn chat(&self) -> Option<Chat> {
        match self.format {
            Format::Json => None,
            Format::Slack => Some(Chat::Slack),
            Format::Ntfy => Some(Chat::Ntfy),
        }
    }

    /// Enough to notice a new URL, and too little to guess it by.
    pub fn url_digest(&self) -> u16 {
        xxh3_64(self.url.as_str().as_bytes()) as u16
    }

    pub(super) async fn subscribe(
        &self,
        queries: &Queries,
        after: Cursor,
        stop: &CancellationToken,
    ) -> Result<Subscription> {
        let subscriber = Subscriber { grants: Grants::Everything, watch: CredentialWatch::until(stop) };
        // Whoever was told that a job timed out might run it again, unless they also hear that it succeeded after all.
        let filter = Filter { with_corrections: self.chat().is_some(), ..self.filter.clone() };
        queries.subscribe(subscriber, Start::After(after), filter).await
    }
}
