//! Who is asking, and what they may see.
//!
//! A client presents a [`Credential`]. The [`Authenticator`] turns that into a [`Principal`], by our own tokens or by
//! asking a [`Provider`]. A principal has [`Grants`], without which `query` and `feed` give nothing. For one job,
//! those come to a [`Visibility`].

mod acl;
mod acl_refresh;
mod authenticator;
mod credential;
mod digest;
mod grants;
mod principal;
mod provider;
mod provider_tokens;
mod reporters;
mod throttle;
mod visibility;
mod watch;

pub use acl::{Acl, CallPattern, Pattern};
pub use authenticator::{AccessPolicy, Authenticator};
pub use credential::{Credential, ExternalAccount, Holder, Scope, SignIn, Token, TokenLimits, TokenStatus};
pub use digest::sha256;
pub use grants::{GrantedMinions, Grants, LimitedGrants, ReportsOnOthers, Rule};
pub use principal::Principal;
pub use provider::{PasswordLogin, Provider, ProviderSession, TOKEN_HEADER, UNKNOWN_TOKEN};
pub use throttle::{Attempt, Peer};
pub use visibility::{PartCache, Visibility, VisiblePart};
pub use watch::CredentialWatch;

use crate::journal::SubmitError;
use crate::store::StoreError;
use crate::system::net::RemoteError;

type Result<T, E = AccessError> = std::result::Result<T, E>;

const SIGN_IN_ADVICE: &str = "this server requires sign-in: send a token as `Authorization: Bearer`, or give commands --token. `jobtide token create` makes one";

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
