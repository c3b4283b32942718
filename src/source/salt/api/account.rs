//! The server's own Salt account, which logs in again whenever its token has gone.

use std::time::Duration;

use reqwest::Response;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::{ANSWER_TIMEOUT, ApiError, SaltApi, within};
use crate::access::PasswordLogin;

/// A wrong password is tried no more often than this, so that it does not get the account locked.
const AFTER_BAD_PASSWORD: Duration = Duration::from_secs(60);

enum LoginState {
    LoggedOut,
    Token(String),
    Refused(ApiError, Instant),
}

pub struct Account {
    api: SaltApi,
    pub credentials: PasswordLogin,
    /// Held through a login, so that callers share one.
    login: Mutex<LoginState>,
}

impl Account {
    pub fn new(api: SaltApi, credentials: PasswordLogin) -> Self {
        Self { api, credentials, login: Mutex::new(LoginState::LoggedOut) }
    }

    pub async fn call(&self, lowstate: &Value) -> Result<Value, ApiError> {
        self.call_within(lowstate, ANSWER_TIMEOUT).await
    }

    pub async fn call_within(&self, lowstate: &Value, limit: Duration) -> Result<Value, ApiError> {
        self.with_token(|token| async move { self.api.call(&token, lowstate, limit).await }).await
    }

    /// Opens the stream of `GET /events`.
    pub async fn events(&self) -> Result<Response, ApiError> {
        self.with_token(|token| async move { self.api.events(&token).await }).await
    }

    /// If the token has expired, logs in and sends the request once more.
    async fn with_token<T, F>(&self, request: impl Fn(String) -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let token = self.token(None).await?;
        match request(token.clone()).await {
            Err(ApiError::BadToken) => request(self.token(Some(&token)).await?).await,
            result => result,
        }
    }

    /// A token other than `stale`.
    pub async fn token(&self, stale: Option<&str>) -> Result<String, ApiError> {
        let mut login = within(ANSWER_TIMEOUT, self.login.lock()).await?;
        match &*login {
            LoginState::Token(token) if stale != Some(token) => return Ok(token.clone()),
            LoginState::Refused(error, at) if at.elapsed() < AFTER_BAD_PASSWORD => return Err(error.clone()),
            _ => {}
        }
        let token = self.api.login(&self.credentials).await.map(|session| session.token);
        *login = match &token {
            Ok(token) => LoginState::Token(token.clone()),
            Err(error @ ApiError::BadPassword { .. }) => LoginState::Refused(error.clone(), Instant::now()),
            Err(_) => LoginState::LoggedOut,
        };
        token
    }
}
