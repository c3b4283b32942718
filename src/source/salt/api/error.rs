//! The ways in which a call to salt-api fails, and whether Salt may have acted on it all the same.

use std::time::Duration;

use crate::access::UNKNOWN_TOKEN;
use crate::job::text::duration;
use crate::source::LaunchError;
use crate::system::net::RemoteError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error("cannot reach salt-api at {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("salt-api says that the Salt master is not running")]
    MasterDown,
    #[error("salt-api refused the password of `{user}` with eauth `{eauth}`")]
    BadPassword { user: String, eauth: String },
    #[error("{UNKNOWN_TOKEN}")]
    BadToken,
    #[error("Salt's ACL does not permit this account to do that; see external_auth on the master")]
    NotPermitted,
    #[error("salt-api refused the call: {0}")]
    Rejected(String),
    #[error("{url} does not answer as salt-api does: {what}")]
    Unexpected { url: String, what: String },
    #[error("salt-api did not answer within {}; the Salt master may be hung or stopped", duration(*.0))]
    Silent(Duration),
    #[error("the connection to salt-api broke: {0}")]
    Broken(String),
    #[error("salt-api failed: {0}")]
    Failed(String),
}

impl ApiError {
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::MasterDown | Self::Silent(_) | Self::Broken(_))
    }

    /// Whether the call may have been carried out.
    pub fn is_unclear(&self) -> bool {
        matches!(self, Self::Silent(_) | Self::Broken(_) | Self::Failed(_) | Self::Unexpected { .. })
    }
}

impl From<ApiError> for RemoteError {
    fn from(error: ApiError) -> Self {
        let detail = error.to_string();
        match error {
            ApiError::BadToken | ApiError::BadPassword { .. } => Self::BadCredential(detail),
            ApiError::NotPermitted => Self::NotPermitted(detail),
            ApiError::Silent(_) => Self::Silent(detail),
            _ => Self::Failed(detail),
        }
    }
}

impl From<ApiError> for LaunchError {
    fn from(error: ApiError) -> Self {
        Self::Remote(error.into())
    }
}
