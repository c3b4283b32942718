//! An outside system that has accounts of its own, such as a Salt master behind salt-api.

use anyhow::{Context, ensure};
use async_trait::async_trait;
use serde_json::Value;

use super::{Acl, ExternalAccount};
use crate::job::{Source, Time};
use crate::system::net::RemoteError;
use crate::system::variable;

/// Carries a provider's token.
pub const TOKEN_HEADER: &str = "x-auth-token";

pub const UNKNOWN_TOKEN: &str = "salt-api does not know this token: it has expired, was logged out, or is from before salt-api restarted; log in again";

#[async_trait]
pub trait Provider: Send + Sync {
    fn source(&self) -> &Source;

    /// The way to log in that a form should suggest.
    fn usual_eauth(&self) -> &str;

    async fn log_in(&self, login: &PasswordLogin) -> Result<ProviderSession, RemoteError>;

    /// A quick check, which may pass a token that has expired.
    async fn check_token(&self, token: &str) -> Result<(), RemoteError>;

    async fn check_unexpired(&self, token: &str) -> Result<(), RemoteError>;

    /// `of_groups` is as in the account's last ACL, or else the `permissions` of its login.
    /// An error means that the provider cannot be asked just now.
    async fn read_acl(&self, account: &ExternalAccount, of_groups: &[Value]) -> Result<Acl, RemoteError>;

    /// A token that cannot be given back expires by itself.
    async fn log_out(&self, token: &str);
}

/// What a login gives.
pub struct ProviderSession {
    pub token: String,
    pub account: ExternalAccount,
    pub expires_at: Time,
    /// What the login says that the account may run. It can say too much.
    pub permissions: Vec<Value>,
}

#[derive(Clone, derive_more::Debug)]
#[debug("{user} ({eauth})")]
pub struct PasswordLogin {
    pub user: String,
    pub password: String,
    /// Which of the provider's ways to check a password, such as `pam`.
    pub eauth: String,
}

impl PasswordLogin {
    /// None if neither is given. The default `eauth` is pepper's.
    pub fn new(user: Option<String>, password: Option<String>, eauth: Option<String>) -> anyhow::Result<Option<Self>> {
        ensure!(user.is_some() == password.is_some(), "`user` and `password` must be set together");
        let eauth = eauth.unwrap_or_else(|| "auto".into());
        Ok(user.zip(password).map(|(user, password)| Self { user, password, eauth }))
    }

    /// From the variables that pepper reads.
    pub fn from_environment() -> anyhow::Result<Option<Self>> {
        let login = Self::new(variable("SALTAPI_USER"), variable("SALTAPI_PASS"), variable("SALTAPI_EAUTH"));
        login.ok().context("SALTAPI_USER and SALTAPI_PASS must be set together")
    }
}
