//! Who is asking, and what they may see.
//!
//! A client presents a [`Credential`]. The [`Authenticator`] turns that into a [`Principal`], by our own tokens or by
//! asking a [`Provider`]. A principal has [`Grants`], without which `query` and `feed` give nothing.

mod authenticator;
mod credential;
mod digest;
mod provider;
mod provider_tokens;
mod throttle;
mod watch;

use std::collections::BTreeSet;

pub use authenticator::{AccessPolicy, Authenticator};
pub use credential::{Credential, ExternalAccount, Holder, Scope, SignIn, Token, TokenStatus};
pub use digest::sha256;
pub use provider::{PasswordLogin, Provider, ProviderSession, TOKEN_HEADER, UNKNOWN_TOKEN};
pub use throttle::{Attempt, Peer};
pub use watch::CredentialWatch;

use crate::job::LauncherId;
use crate::journal::SubmitError;
use crate::store::StoreError;
use crate::system::net::RemoteError;

type Result<T, E = AccessError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    /// There is no credential, or not a good one.
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("too many sign-ins have failed; try again in {seconds} s")]
    Throttled { seconds: u64 },
    #[error(transparent)]
    Provider(#[from] RemoteError),
    #[error("{0}")]
    NoRandomNumbers(getrandom::Error),
    #[error(transparent)]
    Read(#[from] StoreError),
    #[error(transparent)]
    Write(#[from] SubmitError),
}

impl AccessError {
    /// Whether the credential itself is at fault.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Unauthenticated(_) | Self::Provider(RemoteError::BadCredential(_)))
    }
}

/// The jobs that a reader may see.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Grants {
    #[default]
    Nothing,
    LaunchedBy(LauncherId),
    Everything,
}

impl Grants {
    pub fn include(&self, launcher: Option<&LauncherId>) -> bool {
        match self {
            Self::Nothing => false,
            Self::LaunchedBy(own) => launcher == Some(own),
            Self::Everything => true,
        }
    }
}

#[derive(Clone, Default)]
pub struct Principal {
    /// None for anyone at all, where no sign-in is required.
    pub credential: Option<Credential>,
    pub name: String,
    pub scopes: BTreeSet<Scope>,
    /// Present once a credential has been verified.
    pub launcher: Option<LauncherId>,
    pub is_provider_account: bool,
    /// Known only if the login went through us.
    pub account: Option<ExternalAccount>,
}

impl Principal {
    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    pub fn grants(&self) -> Grants {
        match &self.launcher {
            _ if self.has(Scope::Read) => Grants::Everything,
            Some(launcher) if self.may_launch() => Grants::LaunchedBy(launcher.clone()),
            _ => Grants::Nothing,
        }
    }

    /// An account's provider decides what that account may run.
    pub fn may_launch(&self) -> bool {
        self.has(Scope::Run) || self.is_provider_account
    }

    /// Whether pages offer to kill and to run again. Without the scope, they ask for a provider's password.
    pub fn may_act(&self) -> bool {
        self.may_launch() || self.credential.is_none()
    }

    pub fn lacks(&self, scope: Scope) -> AccessError {
        let name = &self.name;
        AccessError::Forbidden(if !self.is_provider_account {
            format!("the token `{name}` lacks the scope `{scope}`; `jobtide token create` makes one that has it")
        } else if scope == Scope::Read {
            format!("{name} sees only the jobs that it launched; --salt-readers can grant it more")
        } else {
            format!("a Salt account cannot do this; use a token with the scope `{scope}`")
        })
    }
}
