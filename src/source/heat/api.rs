//! Asking Heat. Every URL is built here, and no link or redirect is followed, so the token goes nowhere else.

use std::time::Duration;

use anyhow::Context;
use reqwest::{Client, StatusCode, Url};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::HeatConfig;
use super::answer::{HeatError, HttpAnswer, below};
use super::keystone::{KeystoneAccount, KeystoneLogin};
use super::wire::{Resource, Stack, StackDetail, StackEvent};
use crate::job::Time;
use crate::system::net;

const PAGE: usize = 200;
/// Bounds a list whose pages never end.
const MAX_PAGES: usize = 500;
/// Keystone can lock an account that fails too often.
const AFTER_BAD_CREDENTIAL: Duration = Duration::from_secs(60);

enum Login {
    None,
    Open(KeystoneLogin),
    Refused(HeatError, Instant),
}

enum Access {
    Open(Url),
    Keystone { account: Box<KeystoneAccount>, url: Option<Url>, login: Box<Mutex<Login>> },
}

pub struct HeatApi {
    client: Client,
    access: Access,
}

impl HeatApi {
    pub fn new(HeatConfig { url, account, ca, .. }: HeatConfig) -> anyhow::Result<Self> {
        let mut first =
            account.as_ref().map(|account| &account.url).or(url.as_ref()).context("Heat has no URL")?.clone();
        let access = match account {
            Some(account) => {
                // Heat may use TLS where Keystone does not.
                let _ = first.set_scheme("https");
                Access::Keystone { account: account.into(), url, login: Box::new(Mutex::new(Login::None)) }
            }
            None => Access::Open(first.clone()),
        };
        Ok(Self { client: net::client(&first, ca.as_deref())?.build()?, access })
    }

    /// Heat's URL for this project, and a token if it needs one. `stale` is one that Heat has refused.
    pub async fn session(&self, stale: Option<&KeystoneLogin>) -> Result<(Url, Option<KeystoneLogin>), HeatError> {
        let (account, url, mut login) = match &self.access {
            Access::Open(url) => return Ok((url.clone(), None)),
            Access::Keystone { account, url, login } => (account, url, login.lock().await),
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
            match HttpAnswer::to("Heat", request).await?.field(key) {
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

/// A stack that Heat has forgotten has nothing more to tell.
fn if_found<T: Default>(answer: Result<T, HeatError>) -> Result<T, HeatError> {
    answer.or_else(|error| if error.is(StatusCode::NOT_FOUND) { Ok(T::default()) } else { Err(error) })
}
