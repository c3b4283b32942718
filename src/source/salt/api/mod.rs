//! Talking to salt-api. It answers 200 to much that failed and 401 to several different things; this sorts them out.

mod account;
mod error;
pub mod lowstate;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use bytes::Bytes;
use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::{Value, json};

pub use account::Account;
pub use error::ApiError;

use super::bus::json;
use crate::access::{PasswordLogin, Provider, ProviderAccount, ProviderSession, TOKEN_HEADER};
use crate::job::{Source, Time};
use crate::system::net;
use crate::system::net::RemoteError;

/// For a call that a healthy master answers at once. With its master stopped, salt-api does not answer at all.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

const MAX_ANSWER_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct SaltApi {
    /// Without a trailing slash.
    base: String,
    http: reqwest::Client,
}

/// salt-api's answer, whole.
pub struct ApiAnswer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl ApiAnswer {
    /// `GET /jobs/{jid}` answers 200 for a job that it has never heard of.
    pub fn knows_no_job(&self) -> bool {
        self.body.len() < 1024
            && json::decode(&self.body)
                .is_ok_and(|all| all["info"][0]["Error"].is_string() && all["return"] == json!([{}]))
    }

    pub fn json(&self) -> Value {
        json::decode(&self.body).unwrap_or_default()
    }

    /// Of `POST /login`, in JSON or in YAML.
    pub fn session(&self) -> Option<ProviderSession> {
        let yaml = || crate::input::yaml::parse(str::from_utf8(&self.body).ok()?, crate::input::yaml::as_in_json).ok();
        let mut session = json::decode(&self.body).ok().or_else(yaml)?.pointer_mut("/return/0")?.take();
        // The header has the same token, and no YAML reader can take that one for a number.
        if let (Some(token), Some(session)) = (self.headers.get(TOKEN_HEADER), session.as_object_mut()) {
            session.insert("token".into(), token.to_str().ok()?.into());
        }
        read_session(session)
    }

    /// How salt-api says that no minion matched, in JSON or in YAML.
    pub fn is_empty(&self) -> bool {
        self.body.len() < 32
            && (self.body == "return:\n- {}\n"
                || json::decode(&self.body).is_ok_and(|all| all["return"] == json!([{}])))
    }
}

impl SaltApi {
    /// `ca` is a PEM file whose certificates are trusted in place of the system's.
    pub fn new(url: &Url, ca: Option<&Path>) -> anyhow::Result<Self> {
        // A connection that salt-api closed while it was idle would make a publish fail in a way that proves nothing.
        let builder = net::client(url, ca)?.pool_max_idle_per_host(0).tcp_keepalive(Duration::from_secs(15));
        Ok(Self {
            base: url.as_str().trim_end_matches('/').into(),
            http: builder.build().context("cannot set up TLS for salt-api")?,
        })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base))
    }

    /// Whatever salt-api answers, if it does within `limit`.
    pub async fn exchange(&self, request: RequestBuilder, limit: Duration) -> Result<ApiAnswer, ApiError> {
        let exchange = async { self.read(self.send(request).await?).await };
        tokio::time::timeout(limit, exchange).await.map_err(|_| ApiError::Silent(limit))?
    }

    /// Runs one lowstate as the owner of `token`, and gives its result.
    pub async fn call(&self, token: &str, lowstate: &Value, limit: Duration) -> Result<Value, ApiError> {
        self.post("/", Some(token), &json!([lowstate]), limit).await
    }

    /// Whether salt-api knows this token. It runs nothing, and does not need the master.
    pub async fn check_token(&self, token: &str) -> Result<(), ApiError> {
        let ask = async || self.post("/", Some(token), &json!([]), ANSWER_TIMEOUT).await.map(drop);
        match ask().await {
            // salt-api 3006 has been seen to fail one of two such requests that came at once.
            Err(ApiError::Failed(_)) => ask().await,
            answer => answer,
        }
    }

    pub async fn login(&self, credentials: &PasswordLogin) -> Result<ProviderSession, ApiError> {
        let PasswordLogin { user, password, eauth } = credentials;
        let body = json!({ "username": user, "password": password, "eauth": eauth });
        let session = self.post("/login", None, &body, ANSWER_TIMEOUT).await.map_err(|error| match error {
            ApiError::BadToken | ApiError::NotPermitted => {
                ApiError::BadPassword { user: user.clone(), eauth: eauth.clone() }
            }
            other => other,
        });
        read_session(session?).ok_or_else(|| self.strange("a login without a token"))
    }

    /// Gives the first result.
    async fn post(&self, path: &str, token: Option<&str>, body: &Value, limit: Duration) -> Result<Value, ApiError> {
        let mut request = self.request(Method::POST, path).header(ACCEPT, "application/json").json(body);
        if let Some(token) = token {
            request = request.header(TOKEN_HEADER, token);
        }
        let answer = self.exchange(request, limit).await?;
        if !answer.status.is_success() {
            return Err(self.refusal(&answer));
        }
        let mut all = tokio::task::block_in_place(|| json::decode(&answer.body)).unwrap_or_default();
        match all.get_mut("return").map(Value::take) {
            Some(Value::Array(results)) => Ok(results.into_iter().next().unwrap_or_default()),
            _ => Err(self.strange("an answer that is not salt-api's JSON")),
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ApiError> {
        request.send().await.map_err(|error| self.broken(&error))
    }

    async fn read(&self, mut response: Response) -> Result<ApiAnswer, ApiError> {
        let body = net::read_body(&mut response, MAX_ANSWER_BYTES).await.map_err(|error| self.broken(&error))?;
        let body =
            body.ok_or_else(|| ApiError::Failed(format!("its answer is larger than {} MiB", MAX_ANSWER_BYTES >> 20)))?;
        Ok(ApiAnswer { status: response.status(), headers: std::mem::take(response.headers_mut()), body: body.into() })
    }
}

/// From the answer to a login.
fn read_session(answer: Value) -> Option<ProviderSession> {
    let text = |key| answer[key].as_str().map(String::from);
    let expires_at = Time::from_millis((answer["expire"].as_f64()? * 1000.0) as i64);
    Some(ProviderSession {
        token: text("token")?,
        account: ProviderAccount { eauth: text("eauth")?, user: text("user")? },
        expires_at,
    })
}

/// A master's `external_auth` accounts.
pub struct ExternalAuth {
    pub source: Source,
    pub api: SaltApi,
    pub usual_eauth: String,
}

#[async_trait]
impl Provider for ExternalAuth {
    fn source(&self) -> &Source {
        &self.source
    }

    fn usual_eauth(&self) -> &str {
        &self.usual_eauth
    }

    async fn log_in(&self, login: &PasswordLogin) -> Result<ProviderSession, RemoteError> {
        Ok(self.api.login(login).await?)
    }

    async fn check_token(&self, token: &str) -> Result<(), RemoteError> {
        Ok(self.api.check_token(token).await?)
    }

    async fn log_out(&self, token: &str) {
        let request = self.api.request(Method::POST, "/logout").header(TOKEN_HEADER, token).json(&json!([]));
        let _ = self.api.exchange(request, ANSWER_TIMEOUT).await;
    }
}
