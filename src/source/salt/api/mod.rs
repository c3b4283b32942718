//! A client for salt-api, which answers 200 to many failures, and 401 for several different reasons.

mod account;
mod error;
pub mod lowstate;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use reqwest::header::{ACCEPT, HeaderMap, LOCATION};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::{Value, json};

pub use account::Account;
pub use error::ApiError;

use super::bus::json;
use crate::access::{ExternalAccount, PasswordLogin, ProviderSession, TOKEN_HEADER};
use crate::input::yaml;
use crate::job::text::one_line;
use crate::job::{MAX_TIMEOUT, Time};
use crate::system::net::{self, root_cause};

/// For a call that a healthy master answers at once. With its master stopped, salt-api does not answer at all.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

const MAX_ANSWER_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct SaltApi {
    /// Without a trailing slash.
    base: String,
    http: reqwest::Client,
}

#[derive(Clone)]
pub struct ApiAnswer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl ApiAnswer {
    /// `GET /jobs/{jid}` answers 200 even for an unknown job.
    pub fn knows_no_job(&self) -> bool {
        self.body.len() < 1024 && self.json()["info"][0]["Error"].is_string() && self.json()["return"] == json!([{}])
    }

    pub fn json(&self) -> Value {
        json::decode(&self.body).unwrap_or_default()
    }

    /// Reads the answer to `POST /login`, in JSON or in YAML.
    pub fn session(&self) -> Option<ProviderSession> {
        let yaml = || yaml::parse(str::from_utf8(&self.body).ok()?, yaml::as_in_json).ok();
        let mut session = json::decode(&self.body).ok().or_else(yaml)?.pointer_mut("/return/0")?.take();
        // YAML could read the body's token as a number, so the header's copy is used.
        if let (Some(token), Some(session)) = (self.headers.get(TOKEN_HEADER), session.as_object_mut()) {
            session.insert("token".into(), token.to_str().ok()?.into());
        }
        read_session(session)
    }

    /// The answer may be JSON or YAML.
    pub fn matched_nobody(&self) -> bool {
        self.body.len() < 32 && (self.body == "return:\n- {}\n" || self.json()["return"] == json!([{}]))
    }
}

impl SaltApi {
    /// `ca` is a PEM file whose certificates are trusted in place of the system's.
    pub fn new(url: &Url, ca: Option<&Path>) -> anyhow::Result<Self> {
        // No pooling: a publish on a connection that salt-api has closed fails without showing whether the job ran.
        let builder = net::client(url, ca)?.pool_max_idle_per_host(0).tcp_keepalive(Duration::from_secs(15));
        let http = builder.build().context("cannot set up TLS for salt-api")?;
        Ok(Self { base: url.as_str().trim_end_matches('/').into(), http })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base))
    }

    /// Whatever salt-api answers, if it does within `limit`.
    pub async fn exchange(&self, request: RequestBuilder, limit: Duration) -> Result<ApiAnswer, ApiError> {
        within(limit, async { self.read(self.send(request).await?).await }).await?
    }

    /// A successful answer with its body still to come, or else the whole refusal.
    pub async fn open(&self, request: RequestBuilder) -> Result<Result<Response, ApiAnswer>, ApiError> {
        let opening = async {
            let response = self.send(request).await?;
            Ok(if response.status().is_success() { Ok(response) } else { Err(self.read(response).await?) })
        };
        within(ANSWER_TIMEOUT, opening).await?
    }

    async fn events(&self, token: &str) -> Result<Response, ApiError> {
        let opened = self.open(self.request(Method::GET, "/events").header(TOKEN_HEADER, token)).await?;
        opened.map_err(|answer| self.refusal(&answer))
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
        match self.post("/login", None, &body, ANSWER_TIMEOUT).await {
            Err(ApiError::BadToken | ApiError::NotPermitted) => {
                Err(ApiError::BadPassword { user: user.clone(), eauth: eauth.clone() })
            }
            answer => read_session(answer?).ok_or_else(|| self.unexpected("a login without a token")),
        }
    }

    pub async fn log_out(&self, token: &str) {
        let request = self.request(Method::POST, "/logout").header(TOKEN_HEADER, token).json(&json!([]));
        let _ = self.exchange(request, ANSWER_TIMEOUT).await;
    }

    /// Gives the first result.
    async fn post(&self, path: &str, token: Option<&str>, body: &Value, limit: Duration) -> Result<Value, ApiError> {
        Ok(self.results(path, token, body, limit).await?.into_iter().next().unwrap_or_default())
    }

    /// Runs a batch to its end, and gives one result for each minion that Salt asked.
    pub async fn call_batch(&self, token: &str, lowstate: &Value) -> Result<Vec<Value>, ApiError> {
        self.results("/", Some(token), &json!([lowstate]), MAX_TIMEOUT).await
    }

    async fn results(
        &self,
        path: &str,
        token: Option<&str>,
        body: &Value,
        limit: Duration,
    ) -> Result<Vec<Value>, ApiError> {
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
            Some(Value::Array(results)) => Ok(results),
            _ => Err(self.unexpected("an answer that is not salt-api's JSON")),
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ApiError> {
        request.send().await.map_err(|error| self.transport_error(&error))
    }

    async fn read(&self, mut response: Response) -> Result<ApiAnswer, ApiError> {
        let body =
            net::read_body(&mut response, MAX_ANSWER_BYTES).await.map_err(|error| self.transport_error(&error))?;
        let body =
            body.ok_or_else(|| ApiError::Failed(format!("its answer is larger than {} MiB", MAX_ANSWER_BYTES >> 20)))?;
        Ok(ApiAnswer { status: response.status(), headers: std::mem::take(response.headers_mut()), body: body.into() })
    }

    fn transport_error(&self, error: &reqwest::Error) -> ApiError {
        let cause = root_cause(error);
        if error.is_builder() {
            // Such as a token that cannot be a header.
            ApiError::BadToken
        } else if error.is_connect() {
            let advice = if cause.contains("certificate") { "; for a private CA, pass --salt-api-ca" } else { "" };
            ApiError::Unreachable { url: self.base.clone(), cause: format!("{cause}{advice}") }
        } else {
            ApiError::Broken(cause)
        }
    }

    fn unexpected(&self, what: impl Into<String>) -> ApiError {
        ApiError::Unexpected { url: self.base.clone(), what: what.into() }
    }

    /// salt-api's errors are HTML whatever was asked for, and only their text tells them apart.
    pub fn refusal(&self, answer: &ApiAnswer) -> ApiError {
        let body = String::from_utf8_lossy(&answer.body);
        let paragraph =
            body.split_once("<p>").and_then(|(_, rest)| rest.split_once("</p>")).map(|(text, _)| one_line(text));
        let says = |words| paragraph.as_ref().is_some_and(|text| text.contains(words));
        match answer.status {
            StatusCode::UNAUTHORIZED if says("Authorization error") || says("occurred for user") => {
                ApiError::NotPermitted
            }
            StatusCode::UNAUTHORIZED => ApiError::BadToken,
            // That is how rest_tornado refuses a token.
            StatusCode::FOUND if answer.headers.get(LOCATION).is_some_and(|to| to == "/login") => ApiError::BadToken,
            StatusCode::BAD_REQUEST => ApiError::Rejected(paragraph.unwrap_or_else(|| answer.status.to_string())),
            StatusCode::SERVICE_UNAVAILABLE if says("Master is not available") => ApiError::MasterDown,
            StatusCode::INTERNAL_SERVER_ERROR => ApiError::Failed(paragraph.unwrap_or_else(|| "a master that does not answer and a call that Salt cannot read, such as one to an unknown nodegroup or runner, both cause this; see its log".into())),
            // From a proxy, or from salt-api when the master keeps it waiting.
            status if status.is_server_error() => ApiError::Broken(status.to_string()),
            status => self.unexpected(status.to_string()),
        }
    }
}

async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Result<T, ApiError> {
    tokio::time::timeout(limit, future).await.map_err(|_| ApiError::Silent(limit))
}

fn read_session(answer: Value) -> Option<ProviderSession> {
    let text = |key| answer[key].as_str().map(String::from);
    let expires_at = Time::from_millis((answer["expire"].as_f64()? * 1000.0) as i64);
    let account = ExternalAccount { eauth: text("eauth")?, user: text("user")? };
    let permissions = answer["perms"].as_array().cloned().unwrap_or_default();
    Some(ProviderSession { token: text("token")?, account, expires_at, permissions })
}
