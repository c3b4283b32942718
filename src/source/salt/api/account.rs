//! The server's own Salt account, which logs in again whenever its token has gone.

use std::time::Duration;

use reqwest::{Method, Response};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::{ANSWER_TIMEOUT, ApiError, SaltApi};
use crate::access::{PasswordLogin, TOKEN_HEADER};

/// A wrong password is tried no more often than this, so that it does not get the account locked.
const AFTER_BAD_PASSWORD: Duration = Duration::from_secs(60);

enum Login {
    None,
    Token(String),
    Refused(ApiError, Instant),
}

pub struct Account {
    api: SaltApi,
    pub credentials: PasswordLogin,
    /// Held through a login, so that callers share one.
    login: Mutex<Login>,
}

impl Account {
    pub fn new(api: SaltApi, credentials: PasswordLogin) -> Self {
        Self { api, credentials, login: Mutex::new(Login::None) }
    }

    pub async fn call(&self, lowstate: &Value, limit: Duration) -> Result<Value, ApiError> {
        let token = self.token(None).await?;
        match self.api.call(&token, lowstate, limit).await {
            Err(ApiError::BadToken) => self.api.call(&self.token(Some(&token)).await?, lowstate, limit).await,
            result => result,
        }
    }

    /// The open stream of `GET /events`.
    pub async fn events(&self) -> Result<Response, ApiError> {
        let token = self.token(None).await?;
        match self.open_events(&token).await {
            Err(ApiError::BadToken) => self.open_events(&self.token(Some(&token)).await?).await,
            result => result,
        }
    }

    async fn open_events(&self, token: &str) -> Result<Response, ApiError> {
        let open = async {
            let response = self.api.send(self.api.request(Method::GET, "/events").header(TOKEN_HEADER, token)).await?;
            if response.status().is_success() {
                Ok(response)
            } else {
                Err(self.api.refusal(&self.api.read(response).await?))
            }
        };
        timeout(ANSWER_TIMEOUT, open).await.map_err(|_| ApiError::Silent(ANSWER_TIMEOUT))?
    }

    /// A token other than `stale`.
    pub async fn token(&self, stale: Option<&str>) -> Result<String, ApiError> {
        let mut login =
            timeout(ANSWER_TIMEOUT, self.login.lock()).await.map_err(|_| ApiError::Silent(ANSWER_TIMEOUT))?;
        match &*login {
            Login::Token(token) if stale != Some(token) => return Ok(token.clone()),
            Login::Refused(error, at) if at.elapsed() < AFTER_BAD_PASSWORD => return Err(error.clone()),
            _ => {}
        }
        let token = self.api.login(&self.credentials).await.map(|session| session.token);
        *login = match &token {
            Ok(token) => Login::Token(token.clone()),
            Err(error @ ApiError::BadPassword { .. }) => Login::Refused(error.clone(), Instant::now()),
            Err(_) => Login::None,
        };
        token
    }
}
