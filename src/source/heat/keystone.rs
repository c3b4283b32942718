//! Logging in to Keystone v3, and finding Heat in its catalog.

use std::time::Duration;

use reqwest::header::HeaderValue;
use reqwest::{Client, StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::answer::{HeatError, HttpAnswer, append_path};
use crate::job::Time;
use crate::system::net::parse_url;

#[derive(Clone, derive_more::Debug)]
#[debug("an account at {url}")]
pub struct KeystoneAccount {
    pub url: Url,
    /// The request's `auth` object, secret and all.
    pub auth: Value,
    pub region: Option<String>,
    pub interface: String,
    /// Used in place of the catalog's URL.
    pub heat_url: Option<Url>,
}

#[derive(Clone)]
pub struct KeystoneLogin {
    pub token: HeaderValue,
    pub heat: Url,
    pub renew_at: Instant,
}

#[derive(Deserialize)]
struct IssuedToken {
    issued_at: Time,
    expires_at: Time,
    project: Option<Project>,
    #[serde(default)]
    catalog: Vec<Service>,
}

#[derive(Deserialize)]
struct Project {
    id: String,
}

#[derive(Deserialize)]
struct Service {
    r#type: String,
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    interface: String,
    region_id: Option<String>,
    url: String,
}

impl KeystoneAccount {
    pub async fn log_in(&self, client: &Client) -> Result<KeystoneLogin, HeatError> {
        let has_version = self.url.path().trim_end_matches('/').ends_with("/v3");
        let url = append_path(&self.url, if has_version { &["auth", "tokens"] } else { &["v3", "auth", "tokens"] });
        let answer = HttpAnswer::fetch("Keystone", client.post(url).json(&json!({ "auth": self.auth }))).await?;
        if matches!(answer.status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED) {
            return Err(HeatError::BadCredential(answer.error_message()));
        }
        let IssuedToken { issued_at, expires_at, project, catalog } = answer.field("token")?;
        let mut token =
            answer.headers.get("x-subject-token").cloned().ok_or_else(|| answer.unreadable("it has no token"))?;
        token.set_sensitive(true);
        let project = project.ok_or(HeatError::NoProject)?;
        let heat = match &self.heat_url {
            Some(url) if url.path().trim_end_matches('/').ends_with("/v1") => append_path(url, &[&project.id]),
            Some(url) if url.path().contains("/v1/") => url.clone(),
            Some(url) => append_path(url, &["v1", &project.id]),
            None => self.find_heat(&catalog)?,
        };
        // Both times are Keystone's, so its clock need not agree with ours.
        let life = expires_at.since(issued_at).clamp(Duration::from_secs(1), Duration::from_secs(86_400));
        Ok(KeystoneLogin { token, heat, renew_at: Instant::now() + life * 3 / 4 })
    }

    fn find_heat(&self, catalog: &[Service]) -> Result<Url, HeatError> {
        let all =
            catalog.iter().filter(|service| service.r#type == "orchestration").flat_map(|service| &service.endpoints);
        let is_wanted = |one: &&Endpoint| {
            one.interface == self.interface && (self.region.is_none() || one.region_id == self.region)
        };
        all.clone().filter(is_wanted).find_map(|endpoint| parse_url(&endpoint.url).ok()).ok_or_else(|| {
            let place = |interface: &str, region: &Option<String>| {
                format!("{interface} in {}", region.as_deref().unwrap_or("any region"))
            };
            let others: Vec<_> = all.map(|one| place(&one.interface, &one.region_id)).collect();
            let others = if others.is_empty() { "none".into() } else { others.join(", ") };
            HeatError::NotInCatalog { wanted: place(&self.interface, &self.region), others }
        })
    }
}
