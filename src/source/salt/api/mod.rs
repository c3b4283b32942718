//! Talking to salt-api. It answers 200 to much that failed and 401 to several different things; this sorts them out.

mod account;
mod error;
pub mod lowstate;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use bytes::{Bytes, BytesMut};
use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::{Value, json};

pub use account::{Account, Credentials};
pub use error::ApiError;

use super::bus::json;
use crate::credential::SaltAccount;
use crate::job::Time;

pub const TOKEN_HEADER: &str = "x-auth-token";

/// For a call that a healthy master answers at once. With its master stopped, salt-api does not answer at all.
pub const PROMPT: Duration = Duration::from_secs(15);

const MAX_ANSWER_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct Api {
    /// Without a trailing slash.
    base: String,
    http: reqwest::Client,
}

/// salt-api's answer, whole.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Answer {
    /// `GET /jobs/{jid}` answers 200 for a job that it has never heard of.
    pub fn knows_no_job(&self) -> bool {
        self.body.len() < 1024
            && json::decode(&self.body)
                .is_ok_and(|all| all["info"][0]["Error"].is_string() && all["return"] == json!([{}]))
    }

    /// Of `POST /login`, in JSON or in YAML.
    pub fn session(&self) -> Option<Session> {
        let yaml = || crate::input::yaml::parse(str::from_utf8(&self.body).ok()?, crate::input::yaml::as_in_json).ok();
        let mut session = json::decode(&self.body).ok().or_else(yaml)?.pointer_mut("/return/0")?.take();
        // The header has the same token, and no YAML reader can take that one for a number.
        if let (Some(token), Some(session)) = (self.headers.get(TOKEN_HEADER), session.as_object_mut()) {
            session.insert("token".into(), token.to_str().ok()?.into());
        }
        serde_json::from_value(session).ok()
    }

    /// How salt-api says that no minion matched, in JSON or in YAML.
    pub fn is_empty(&self) -> bool {
        self.body.len() < 32
            && (self.body == "return:\n- {}\n"
                || json::decode(&self.body).is_ok_and(|all| all["return"] == json!([{}])))
    }
}

impl Api {
    /// `ca` is a PEM file whose certificates are trusted in place of the system's.
    pub fn new(url: &Url, ca: Option<&Path>) -> anyhow::Result<Self> {
        // A connection that salt-api closed while it was idle would make a publish fail in a way that proves nothing.
        let builder = crate::net::client(url, ca)?.pool_max_idle_per_host(0).tcp_keepalive(Duration::from_secs(15));
        Ok(Self {
            base: url.as_str().trim_end_matches('/').into(),
            http: builder.build().context("cannot set up TLS for salt-api")?,
        })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base))
    }

    /// Whatever salt-api answers, if it does within `limit`.
    pub async fn exchange(&self, request: RequestBuilder, limit: Duration) -> Result<Answer, ApiError> {
        let exchange = async { self.read(self.send(request).await?).await };
        tokio::time::timeout(limit, exchange).await.map_err(|_| ApiError::Silent(limit))?
    }

    /// Runs one lowstate as the owner of `token`, and gives its result.
    pub async fn call(&self, token: &str, lowstate: &Value, limit: Duration) -> Result<Value, ApiError> {
        Ok(self.post("/", Some(token), &json!([lowstate]), limit).await?.take_first())
    }

    /// Whether salt-api knows this token. It runs nothing, and does not need the master.
    pub async fn vouch(&self, token: &str) -> Result<(), ApiError> {
        let ask = async || self.post("/", Some(token), &json!([]), PROMPT).await.map(drop);
        match ask().await {
            // salt-api 3006 has been seen to fail one of two such requests that came at once.
            Err(ApiError::Failed(_)) => ask().await,
            answer => answer,
        }
    }

    pub async fn login(&self, credentials: &Credentials) -> Result<Session, ApiError> {
        let Credentials { user, password, eauth } = credentials;
        let body = json!({ "username": user, "password": password, "eauth": eauth });
        let session = self.post("/login", None, &body, PROMPT).await.map_err(|error| match error {
            ApiError::BadToken | ApiError::NotPermitted => {
                ApiError::BadPassword { user: user.clone(), eauth: eauth.clone() }
            }
            other => other,
        });
        serde_json::from_value(session?.take_first()).map_err(|_| self.strange("a login without a token"))
    }

    /// A token that cannot be given back expires by itself.
    pub async fn logout(&self, token: &str) {
        let _ = self
            .exchange(self.request(Method::POST, "/logout").header(TOKEN_HEADER, token).json(&json!([])), PROMPT)
            .await;
    }

    async fn post(&self, path: &str, token: Option<&str>, body: &Value, limit: Duration) -> Result<Results, ApiError> {
        let mut request = self.request(Method::POST, path).header(ACCEPT, "application/json").json(body);
        if let Some(token) = token {
            request = request.header(TOKEN_HEADER, token);
        }
        let answer = self.exchange(request, limit).await?;
        if !answer.status.is_success() {
            return Err(self.refusal(&answer));
        }
        match tokio::task::block_in_place(|| json::decode(&answer.body))
            .ok()
            .as_mut()
            .and_then(|all| all.get_mut("return"))
            .map(Value::take)
        {
            Some(Value::Array(results)) => Ok(Results(results)),
            _ => Err(self.strange("an answer that is not salt-api's JSON")),
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ApiError> {
        request.send().await.map_err(|error| self.broken(&error))
    }

    async fn read(&self, mut response: Response) -> Result<Answer, ApiError> {
        let mut body = BytesMut::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(&error))? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_ANSWER_BYTES {
                return Err(ApiError::Failed(format!("its answer is larger than {} MiB", MAX_ANSWER_BYTES >> 20)));
            }
        }
        Ok(Answer { status: response.status(), headers: std::mem::take(response.headers_mut()), body: body.freeze() })
    }
}

/// What a login gives.
#[derive(serde::Deserialize)]
pub struct Session {
    pub token: String,
    user: String,
    eauth: String,
    /// In seconds since 1970.
    expire: f64,
}

impl Session {
    pub fn account(&self) -> SaltAccount {
        SaltAccount { eauth: self.eauth.clone(), user: self.user.clone() }
    }

    pub fn expires_at(&self) -> Time {
        Time::from_millis((self.expire * 1000.0) as i64)
    }
}

struct Results(Vec<Value>);

impl Results {
    fn take_first(self) -> Value {
        self.0.into_iter().next().unwrap_or_default()
    }
}
