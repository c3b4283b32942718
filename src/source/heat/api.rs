//! Requests to Heat. Every URL is built here, and no link or redirect is followed, so the token goes nowhere else.

use std::time::Duration;

use reqwest::header::HeaderValue;
use reqwest::{Client, StatusCode, Url};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::answer::{HeatError, HttpAnswer, append_path};
use super::config::{HeatAuth, HeatConfig};
use super::keystone::KeystoneLogin;
use super::wire::{Resource, Stack, StackDetail, StackEvent};
use crate::job::Time;
use crate::system::net;

const PAGE: usize = 200;
/// Bounds a list whose pages never end.
const MAX_PAGES: usize = 500;
/// Keystone can lock an account that fails too often.
const AFTER_BAD_CREDENTIAL: Duration = Duration::from_secs(60);

enum LoginState {
    None,
    Open(KeystoneLogin),
    Refused(HeatError, Instant),
}

pub struct HeatApi {
    client: Client,
    auth: HeatAuth,
    login: Mutex<LoginState>,
}

impl HeatApi {
    pub fn new(HeatConfig { auth, ca, .. }: &HeatConfig) -> anyhow::Result<Self> {
        let url = match auth {
            HeatAuth::Anonymous(url) => url.clone(),
            // Heat may use TLS where Keystone does not.
            HeatAuth::Keystone(account) => account.url.as_str().replacen("http://", "https://", 1).parse()?,
        };
        let client = net::client(&url, ca.as_deref())?.build()?;
        Ok(Self { client, auth: auth.clone(), login: Mutex::new(LoginState::None) })
    }

    /// Heat's URL for this project, and a token if it needs one. `refused` is a token that Heat has just refused.
    pub async fn session(&self, refused: Option<&HeaderValue>) -> Result<(Url, Option<HeaderValue>), HeatError> {
        let account = match &self.auth {
            HeatAuth::Anonymous(url) => return Ok((url.clone(), None)),
            HeatAuth::Keystone(account) => account,
        };
        let mut state = self.login.lock().await;
        let login = match &*state {
            LoginState::Open(open) if Instant::now() < open.renew_at && refused != Some(&open.token) => open.clone(),
            LoginState::Refused(error, at) if at.elapsed() < AFTER_BAD_CREDENTIAL => return Err(error.clone()),
            _ => account.log_in(&self.client).await.inspect_err(|error| {
                if matches!(error, HeatError::BadCredential(_)) {
                    *state = LoginState::Refused(error.clone(), Instant::now());
                }
            })?,
        };
        *state = LoginState::Open(login.clone());
        Ok((login.heat, Some(login.token)))
    }

    /// Logs in again, once, if Heat refuses the token.
    async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)], key: &str) -> Result<T, HeatError> {
        let mut refused = None;
        loop {
            let (base, token) = self.session(refused.as_ref()).await?;
            let mut url = append_path(&base, path);
            url.query_pairs_mut().extend_pairs(query);
            let mut request = self.client.get(url);
            if let Some(token) = &token {
                request = request.header("x-auth-token", token);
            }
            let answer = HttpAnswer::fetch("Heat", request).await?;
            if answer.status != StatusCode::UNAUTHORIZED || token.is_none() || refused.is_some() {
                return answer.field(key);
            }
            refused = token;
        }
    }

    /// Reads a list from `marker` on. Stops after a short page, or after one whose last item `is_last`.
    async fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        mut marker: Option<String>,
        id: impl Fn(&T) -> &String,
        is_last: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>, HeatError> {
        let mut all = Vec::new();
        let limit = PAGE.to_string();
        let key = path.last().copied().unwrap_or_default();
        for _ in 0..MAX_PAGES {
            let mut query = [query, &[("limit", &limit)]].concat();
            query.extend(marker.as_deref().map(|marker| ("marker", marker)));
            let page: Vec<T> = self.get(path, &query, key).await?;
            let next = page.last().filter(|last| page.len() >= PAGE && !is_last(last)).map(|last| id(last).clone());
            all.extend(page);
            if next.is_none() || next == marker {
                return Ok(all);
            }
            marker = next;
        }
        let fault = format!("it has more than {MAX_PAGES} pages");
        Err(HeatError::Unreadable { service: "Heat", path: path.join("/"), fault })
    }

    /// The stacks that are neither deleted nor nested.
    pub async fn stacks(&self) -> Result<Vec<Stack>, HeatError> {
        self.pages(&["stacks"], &[], None, |stack: &Stack| &stack.id, |_| false).await
    }

    /// At least the stacks whose deletion began after `since`.
    pub async fn deleted_stacks(&self, since: Time) -> Result<Vec<Stack>, HeatError> {
        let query = [
            ("show_deleted", "true"),
            ("sort_keys", "updated_time"),
            ("sort_dir", "desc"),
            ("status", "COMPLETE"),
            ("action", "DELETE"),
            ("action", "ROLLBACK"),
        ];
        self.pages(&["stacks"], &query, None, |stack: &Stack| &stack.id, |stack| stack.changed_at() < since).await
    }

    pub async fn children(&self, owner: &Stack) -> Result<Vec<Stack>, HeatError> {
        let query = [("show_nested", "true"), ("show_deleted", "true"), ("owner_id", &owner.id)];
        self.pages(&["stacks"], &query, None, |stack: &Stack| &stack.id, |_| false).await
    }

    /// Oldest first. Without `nested_depth`, which hides every stack that has no resources left.
    pub async fn events(&self, stack: &Stack, marker: Option<String>) -> Result<Vec<StackEvent>, HeatError> {
        let path = ["stacks", &stack.stack_name, &stack.id, "events"];
        if_found(self.pages(&path, &[("sort_dir", "asc")], marker, |event: &StackEvent| &event.id, |_| false).await)
    }

    pub async fn resources(&self, stack: &Stack) -> Result<Vec<Resource>, HeatError> {
        if_found(self.get(&["stacks", &stack.stack_name, &stack.id, "resources"], &[], "resources").await)
    }

    pub async fn detail(&self, stack: &Stack) -> Result<Option<StackDetail>, HeatError> {
        if_found(self.get(&["stacks", &stack.stack_name, &stack.id], &[("resolve_outputs", "false")], "stack").await)
    }
}

/// A stack that Heat has forgotten counts as empty.
fn if_found<T: Default>(answer: Result<T, HeatError>) -> Result<T, HeatError> {
    match answer {
        Err(HeatError::Refused { service: "Heat", status: StatusCode::NOT_FOUND, .. }) => Ok(T::default()),
        answer => answer,
    }
}
