//! Asking Heat. Every URL is built here, and no link or redirect is followed, so the token goes nowhere else.

use std::time::Duration;

use anyhow::Context;
use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Settings;
use super::keystone::{Account, Session};
use super::wire::{Event, Resource, Stack, StackDetail};
use crate::job::{Time, text};
use crate::net;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 32 << 20;
const PAGE: usize = 200;
/// Bounds a list whose pages never end.
const MAX_PAGES: usize = 500;
/// Keystone can lock an account that fails too often.
const AFTER_BAD_CREDENTIAL: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, thiserror::Error)]
pub enum HeatError {
    #[error("cannot reach {service} at {origin}: {cause}")]
    Unreachable { service: &'static str, origin: String, cause: String },
    #[error("{service} answered {status} at {path}: {message}")]
    Refused { service: &'static str, status: StatusCode, path: String, message: String },
    #[error("the answer of {service} at {path} cannot be read: {fault}")]
    Unreadable { service: &'static str, path: String, fault: String },
    #[error("Keystone refused the credential: {0}")]
    BadCredential(String),
    #[error("Keystone's token is for no project")]
    NoProject,
    #[error("Keystone's catalog has no orchestration endpoint that is {wanted}; it has {others}")]
    NotInCatalog { wanted: String, others: String },
}

impl HeatError {
    fn is(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Refused { service: "Heat", status, .. } if *status == wanted)
    }
}

pub fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// From Heat or from Keystone.
pub struct Answer {
    service: &'static str,
    path: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

impl Answer {
    pub async fn to(service: &'static str, request: RequestBuilder) -> Result<Self, HeatError> {
        let unreachable = |error: reqwest::Error| HeatError::Unreachable {
            service,
            origin: error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default(),
            cause: net::root_cause(&error),
        };
        let mut response =
            request.header(ACCEPT, "application/json").timeout(TIMEOUT).send().await.map_err(unreachable)?;
        let (path, status, headers) = (response.url().path().into(), response.status(), response.headers().clone());
        let mut answer = Self { service, path, status, headers, body: Vec::new() };
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            answer.body.extend_from_slice(&chunk);
            if answer.body.len() > MAX_ANSWER_BYTES {
                return Err(answer.unreadable(format_args!("it is larger than {} MiB", MAX_ANSWER_BYTES >> 20)));
            }
        }
        Ok(answer)
    }

    /// What an error says.
    pub fn message(&self) -> String {
        let body = serde_json::from_slice::<Value>(&self.body).unwrap_or_default();
        text::one_line(body["error"]["message"].as_str().unwrap_or("it gave no reason"))
    }

    pub fn unreadable(&self, fault: impl std::fmt::Display) -> HeatError {
        HeatError::Unreadable {
            service: self.service,
            path: self.path.clone(),
            fault: text::one_line(&fault.to_string()),
        }
    }

    /// The one field of a successful answer that matters.
    pub fn field<T: DeserializeOwned>(&self, key: &str) -> Result<T, HeatError> {
        if !self.status.is_success() {
            let (service, status) = (self.service, self.status);
            return Err(HeatError::Refused { service, status, path: self.path.clone(), message: self.message() });
        }
        let fields: std::collections::HashMap<String, &RawValue> =
            serde_json::from_slice(&self.body).map_err(|_| self.unreadable("it is not a JSON object"))?;
        let field = fields.get(key).ok_or_else(|| self.unreadable(format_args!("it has no `{key}`")))?;
        serde_json::from_str(field.get()).map_err(|error| self.unreadable(error))
    }
}

enum Login {
    None,
    Open(Session),
    Refused(HeatError, Instant),
}

enum Way {
    Open(Url),
    Keystone { account: Box<Account>, url: Option<Url>, login: Box<Mutex<Login>> },
}

pub struct Api {
    client: Client,
    way: Way,
}

impl Api {
    pub fn new(Settings { url, account, ca, .. }: Settings) -> anyhow::Result<Self> {
        let mut first =
            account.as_ref().map(|account| &account.url).or(url.as_ref()).context("Heat has no URL")?.clone();
        let way = match account {
            Some(account) => {
                // Heat may use TLS where Keystone does not.
                let _ = first.set_scheme("https");
                Way::Keystone { account: account.into(), url, login: Box::new(Mutex::new(Login::None)) }
            }
            None => Way::Open(first.clone()),
        };
        Ok(Self { client: net::client(&first, ca.as_deref())?.build()?, way })
    }

    /// Heat's URL for this project, and a token if it needs one. `stale` is one that Heat has refused.
    pub async fn session(&self, stale: Option<&Session>) -> Result<(Url, Option<Session>), HeatError> {
        let (account, url, mut login) = match &self.way {
            Way::Open(url) => return Ok((url.clone(), None)),
            Way::Keystone { account, url, login } => (account, url, login.lock().await),
        };
        let session = match &*login {
            Login::Open(open)
                if Instant::now() < open.renew_at && stale.is_none_or(|stale| stale.token != open.token) =>
            {
                open.clone()
            }
            Login::Refused(error, at) if at.elapsed() < AFTER_BAD_CREDENTIAL => return Err(error.clone()),
            _ => account.log_in(&self.client, url.as_ref()).await.inspect_err(|error| {
                if matches!(error, HeatError::BadCredential(_)) {
                    *login = Login::Refused(error.clone(), Instant::now());
                }
            })?,
        };
        *login = Login::Open(session.clone());
        Ok((session.heat.clone(), Some(session)))
    }

    async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)], key: &str) -> Result<T, HeatError> {
        let mut stale = None;
        loop {
            let (base, session) = self.session(stale.as_ref()).await?;
            let mut url = below(&base, path);
            url.query_pairs_mut().extend_pairs(query);
            let request = session
                .iter()
                .fold(self.client.get(url), |request, session| request.header("x-auth-token", &session.token));
            match Answer::to("Heat", request).await?.field(key) {
                Err(error) if error.is(StatusCode::UNAUTHORIZED) && stale.is_none() && session.is_some() => {
                    stale = session
                }
                answer => return answer,
            }
        }
    }

    /// A list from `marker` on, up to a short page, or one that ends in an item that `is_last`.
    async fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        mut marker: Option<String>,
        id: impl Fn(&T) -> &String,
        is_last: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>, HeatError> {
        let (mut all, limit, key) = (Vec::new(), PAGE.to_string(), path.last().copied().unwrap_or_default());
        for _ in 0..MAX_PAGES {
            let paging = [("limit", &*limit)].into_iter().chain(marker.as_deref().map(|marker| ("marker", marker)));
            let page: Vec<T> = self.get(path, &query.iter().copied().chain(paging).collect::<Vec<_>>(), key).await?;
            let next = page.last().filter(|last| page.len() >= PAGE && !is_last(last)).map(|last| id(last).clone());
            all.extend(page);
            if next.is_none() || next == marker {
                return Ok(all);
            }
            marker = next;
        }
        Err(HeatError::Unreadable {
            service: "Heat",
            path: path.join("/"),
            fault: format!("it has more than {MAX_PAGES} pages"),
        })
    }

    /// Those that are neither deleted nor nested.
    pub async fn stacks(&self) -> Result<Vec<Stack>, HeatError> {
        self.pages(&["stacks"], &[], None, |stack: &Stack| &stack.id, |_| false).await
    }

    /// At least those whose deletion began after `since`.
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
    pub async fn events(&self, stack: &Stack, marker: Option<String>) -> Result<Vec<Event>, HeatError> {
        let path = ["stacks", &stack.stack_name, &stack.id, "events"];
        if_found(self.pages(&path, &[("sort_dir", "asc")], marker, |event: &Event| &event.id, |_| false).await)
    }

    pub async fn resources(&self, stack: &Stack) -> Result<Vec<Resource>, HeatError> {
        if_found(self.get(&["stacks", &stack.stack_name, &stack.id, "resources"], &[], "resources").await)
    }

    pub async fn detail(&self, stack: &Stack) -> Result<Option<StackDetail>, HeatError> {
        if_found(self.get(&["stacks", &stack.stack_name, &stack.id], &[("resolve_outputs", "false")], "stack").await)
    }
}

/// A stack that Heat has forgotten has nothing more to tell.
fn if_found<T: Default>(answer: Result<T, HeatError>) -> Result<T, HeatError> {
    answer.or_else(|error| if error.is(StatusCode::NOT_FOUND) { Ok(T::default()) } else { Err(error) })
}
