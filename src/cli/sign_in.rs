//! The credential of a command that reads or launches jobs: a token of jobtide's, a Salt token, or a Salt login.

use anyhow::bail;
use clap::Args;
use reqwest::StatusCode;
use serde::de::IgnoredAny;

use super::{ClientFlags, complain};
use crate::access::PasswordLogin;
use crate::client::{Client, ClientError};

#[derive(Args)]
pub struct SignInFlags {
    /// A salt-api token [default: log in with SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH]
    #[arg(long, env = "JOBTIDE_SALT_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    salt_token: Option<String>,
    #[command(flatten)]
    server: ClientFlags,
}

impl SignInFlags {
    /// A client that can read `path`. It logs in to Salt only if it cannot otherwise, as the SALTAPI variables may be
    /// meant for another program.
    pub async fn reader_of(&self, path: &str) -> anyhow::Result<Client> {
        let mut client = self.server.client()?;
        let login = PasswordLogin::from_environment().unwrap_or_default();
        if self.salt_token.is_none() && login.is_none() {
            return Ok(client);
        }
        let Err(ClientError::Refused { status: StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, .. }) =
            client.get::<IgnoredAny>(path).await
        else {
            return Ok(client);
        };
        match (&self.salt_token, login) {
            (Some(token), _) => client.use_salt_token(token)?,
            (None, Some(login)) => client.use_salt_token(&client.salt_login(&login).await?)?,
            (None, None) => {}
        }
        Ok(client)
    }

    /// A client that can both read `path` and launch. A Salt account reads only its own jobs, so for another job
    /// this is the token, if there is one.
    pub async fn launcher_that_reads(&self, path: &str) -> anyhow::Result<Client> {
        let client = self.launcher(false).await?;
        if client.has_salt_token()
            && self.server.token.is_some()
            && let Err(ClientError::Refused { status: StatusCode::FORBIDDEN, .. }) =
                client.get::<IgnoredAny>(path).await
        {
            complain("the Salt account may not read this job, so this uses --token");
            return self.server.client();
        }
        Ok(client)
    }

    /// A client with only the token of ours, if there is one.
    pub fn token_client(&self) -> anyhow::Result<Option<Client>> {
        self.server.token.as_ref().map(|_| self.server.client()).transpose()
    }

    /// A client that can launch. With both a token of ours and a Salt account, the account is used, so that Salt's ACL
    /// decides. But a launch that `has_key` uses the token, so that a key keeps its owner.
    pub async fn launcher(&self, has_key: bool) -> anyhow::Result<Client> {
        let mut client = self.server.client()?;
        match (&self.salt_token, PasswordLogin::from_environment()?, &self.server.token) {
            (Some(token), ..) => client.use_salt_token(token)?,
            (None, Some(_), Some(_)) if has_key => {
                complain("with a key, this launches with --token, and not as SALTAPI_USER")
            }
            (None, Some(login), _) => client.use_salt_token(&client.salt_login(&login).await?)?,
            (None, None, Some(_)) => {}
            (None, None, None) => bail!(
                "launching needs a credential: set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH, or pass --salt-token, or a --token with the scope `run`"
            ),
        }
        Ok(client)
    }
}
