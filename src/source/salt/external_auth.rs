//! A master's `external_auth` accounts, as a provider of credentials.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::acl::AclReader;
use super::api::{ANSWER_TIMEOUT, SaltApi, lowstate};
use super::own_calls::{NO_MINION, PROBE};
use crate::access::{Acl, ExternalAccount, PasswordLogin, Provider, ProviderSession};
use crate::job::{MinionId, Source};
use crate::system::net::RemoteError;

pub struct ExternalAuth {
    pub source: Source,
    pub api: SaltApi,
    pub usual_eauth: String,
    /// None if the server has no account of its own.
    pub acls: Option<Arc<AclReader>>,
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

    /// Only the master knows. Every account may send this call, and it publishes nothing.
    async fn check_unexpired(&self, token: &str) -> Result<(), RemoteError> {
        let probe = lowstate::about_job(PROBE, "0", &[MinionId::lossy(NO_MINION)]);
        Ok(self.api.call(token, &probe, ANSWER_TIMEOUT).await.map(drop)?)
    }

    async fn read_acl(&self, account: &ExternalAccount, of_groups: &[Value]) -> Result<Acl, RemoteError> {
        let Some(acls) = &self.acls else {
            let warning =
                format!("Salt's ACL grants nothing here, because the server has no account on {}", self.source);
            return Ok(Acl { warnings: vec![warning], ..Acl::default() });
        };
        Ok(acls.read(account, of_groups).await?)
    }

    async fn log_out(&self, token: &str) {
        self.api.log_out(token).await;
    }
}
