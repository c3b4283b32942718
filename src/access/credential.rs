//! Tokens and sign-ins, as they are stored: never the secret itself, only its digest.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::{Acl, sha256};
use crate::input::glob::Globs;
use crate::job::{LauncherId, Source, Time, words};
use crate::store::{Param, Record, Snapshot, StoreError, Table, params, tables};

/// How long a browser stays signed in, and how long Salt's tokens last by default.
pub const SIGN_IN_LIFE: Duration = Duration::from_secs(12 * 3600);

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

const SECRET_PREFIX: &str = "jt_";
/// 32 bytes, in base64.
const SECRET_CHARACTERS: usize = 43;

/// What a client presents.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Credential {
    Token(String),
    /// A browser's, from signing in.
    Cookie(String),
    /// A token that a provider gave out.
    Provider(String),
}

impl Credential {
    /// Safe in a URL without escapes, which Puppet does not decode. The prefix lets scanners recognise one.
    pub fn new_secret() -> Result<String, getrandom::Error> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)?;
        Ok(format!("{SECRET_PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// Whether any part of the text has the shape of one of our tokens or cookies.
    pub fn appears_in(text: &str) -> bool {
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        text.match_indices(SECRET_PREFIX).any(|(at, prefix)| {
            let rest = &text.as_bytes()[at + prefix.len()..];
            rest.get(..SECRET_CHARACTERS).is_some_and(|random| random.iter().all(is_base64))
        })
    }

    pub fn secret(&self) -> &str {
        let (Self::Token(secret) | Self::Cookie(secret) | Self::Provider(secret)) = self;
        secret
    }

    /// A fast hash will do, as these secrets are random and not chosen by people.
    pub fn digest(&self) -> String {
        let kind = match self {
            Self::Token(_) => "token",
            Self::Cookie(_) => "cookie",
            Self::Provider(_) => "salt",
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
    #[serde(flatten)]
    pub limits: TokenLimits,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TokenLimits {
    /// Limits every scope.
    pub minions: Option<Arc<Globs>>,
    /// Limits what it launches and kills.
    pub funs: Option<Arc<Globs>>,
}

impl TokenLimits {
    pub fn is_none(&self) -> bool {
        self.minions.is_none() && self.funs.is_none()
    }
}

words! {
    TokenStatus { Active, Expired, Revoked }
}

impl Token {
    /// Revoked and expired ones too.
    pub fn all(store: &Snapshot) -> Result<Vec<Self>, StoreError> {
        Ok(store.records::<String, Self>()?.into_iter().map(|(_, token)| token).collect())
    }

    pub fn any_is_limited(store: &Snapshot) -> Result<bool, StoreError> {
        Ok(Self::all(store)?.iter().any(|token| token.limits.minions.is_some() && token.revoked_at.is_none()))
    }

    /// What a look-up found, or why that admits nobody.
    pub(super) fn if_active(found: Option<Self>) -> Result<Self, String> {
        let token = found.ok_or("this token is not known here; `jobtide token list` shows those that are")?;
        match token.status(crate::system::clock::now()) {
            TokenStatus::Active => Ok(token),
            TokenStatus::Expired => Err(format!("the token `{}` has expired; use a new one", token.name)),
            TokenStatus::Revoked => Err(format!("the token `{}` was revoked; use a new one", token.name)),
        }
    }

    pub fn status(&self, now: Time) -> TokenStatus {
        match self {
            Self { revoked_at: Some(_), .. } => TokenStatus::Revoked,
            Self { expires_at: Some(end), .. } if *end <= now => TokenStatus::Expired,
            _ => TokenStatus::Active,
        }
    }
}

/// What a cookie, or a token that its provider has confirmed, stands for.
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
    /// A provider says whose a token is only at the login, so the account is known only if that went through us.
    #[serde(rename = "salt")]
    Provider {
        #[serde(rename = "master")]
        source: Source,
        account: Option<ExternalAccount>,
        /// Only if the server read accounts' ACLs at the time of the login.
        #[serde(skip_serializing_if = "Option::is_none")]
        acl: Option<Box<Acl>>,
    },
    /// A token that its provider has refused as expired, though a quick check would still pass it.
    Expired,
}

#[derive(Clone, Debug, Serialize, Deserialize, derive_more::Display)]
#[display("{eauth}:{user}")]
pub struct ExternalAccount {
    pub eauth: String,
    pub user: String,
}

impl Record for Token {
    const TABLE: &Table = &tables::TOKENS;
}

impl Record for SignIn {
    const TABLE: &Table = &tables::SIGN_INS;

    fn indexed_columns(&self) -> Vec<Param<'_>> {
        params![self.expires_at]
    }
}

impl ExternalAccount {
    pub fn launcher_id(&self, provider: &Source) -> LauncherId {
        LauncherId(sha256(&[&provider.to_string(), &self.eauth, &self.user]))
    }
}
