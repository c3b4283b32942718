//! Tokens and sign-ins, as they are stored: never the secret itself, only its digest.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::digest::sha256;
use crate::job::{Source, Time};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Scope {
    /// Read every job, stream and metric
    Read,
    /// Post reports
    Push,
    /// Launch and kill Salt jobs as the server's Salt account
    Run,
}

/// What a client presents.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Credential {
    Token(String),
    /// A browser's, from signing in.
    Cookie(String),
    /// salt-api's own token.
    Salt(String),
}

impl Credential {
    /// Safe in a URL without escapes, which Puppet does not decode. The prefix lets scanners recognise one.
    pub fn new_secret() -> Result<String, getrandom::Error> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)?;
        Ok(format!("jt_{}", URL_SAFE_NO_PAD.encode(bytes)))
    }

    pub fn secret(&self) -> &str {
        let (Self::Token(secret) | Self::Cookie(secret) | Self::Salt(secret)) = self;
        secret
    }

    /// A fast hash will do, as these secrets are random and not chosen by people.
    pub fn digest(&self) -> String {
        let kind = match self {
            Self::Token(_) => "token",
            Self::Cookie(_) => "cookie",
            Self::Salt(_) => "salt",
        };
        sha256(&[kind, self.secret()])
    }
}

/// A revoked token is kept: a server that has ever had one requires sign-in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    pub digest: String,
    pub name: String,
    pub scopes: BTreeSet<Scope>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TokenStatus {
    Active,
    Expired,
    Revoked,
}

impl Token {
    pub fn status(&self, now: Time) -> TokenStatus {
        match self {
            Self { revoked_at: Some(_), .. } => TokenStatus::Revoked,
            Self { expires_at: Some(end), .. } if *end <= now => TokenStatus::Expired,
            _ => TokenStatus::Active,
        }
    }
}

/// What a cookie, or a Salt token that Salt has vouched for, stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignIn {
    pub digest: String,
    pub expires_at: Time,
    pub holder: Holder,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holder {
    /// By its digest.
    Token(String),
    /// salt-api says whose a token is only at the login, so the account is known only if that went through us.
    Salt { master: Source, account: Option<SaltAccount> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SaltAccount {
    pub eauth: String,
    pub user: String,
}

impl fmt::Display for SaltAccount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.eauth, self.user)
    }
}

/// Who launched a job, and so may read it: a Salt account if that is known, and else one token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launcher(String);

impl Launcher {
    pub fn token(digest: &str) -> Self {
        Self(digest.into())
    }

    pub fn account(master: &Source, account: &SaltAccount) -> Self {
        Self(sha256(&[&master.to_string(), &account.eauth, &account.user]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Launcher {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(text.into()))
    }
}
