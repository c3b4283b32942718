//! The ways in which a call to salt-api fails, and whether Salt may have acted on it all the same.

use std::time::Duration;

use reqwest::StatusCode;

use super::{ApiAnswer, SaltApi};
use crate::access::UNKNOWN_TOKEN;
use crate::job::text::{duration, one_line};
use crate::source::LaunchError;
use crate::system::net::{RemoteError, root_cause};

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
    Strange { url: String, what: String },
    #[error("salt-api did not answer within {}; the Salt master may be hung or stopped", duration(*.0))]
    Silent(Duration),
    #[error("the connection to salt-api broke: {0}")]
    Broken(String),
    #[error("salt-api failed: {0}")]
    Failed(String),
}

impl ApiError {
    /// Whether the same call may well succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::MasterDown | Self::Silent(_) | Self::Broken(_))
    }

    /// Whether the call may have been carried out.
    pub fn is_unclear(&self) -> bool {
        matches!(self, Self::Silent(_) | Self::Broken(_) | Self::Failed(_) | Self::Strange { .. })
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

impl SaltApi {
    pub(super) fn broken(&self, error: &reqwest::Error) -> ApiError {
        let cause = root_cause(error);
        if error.is_builder() {
            // Such as a token that cannot be a header.
            ApiError::BadToken
        } else if error.is_connect() {
            let advice = if cause.contains("certificate") { "; for a private CA, pass --salt-api-ca" } else { "" };
            ApiError::Unreachable { url: self.base.clone(), cause: format!("{cause}{advice}") }
        } else {
            ApiError::Broken(cause)
        }
    }

    pub(super) fn strange(&self, what: impl Into<String>) -> ApiError {
        ApiError::Strange { url: self.base.clone(), what: what.into() }
    }

    /// salt-api's errors are HTML whatever was asked for, and only their text tells them apart.
    pub fn refusal(&self, answer: &ApiAnswer) -> ApiError {
        let body = String::from_utf8_lossy(&answer.body);
        let paragraph =
            body.split_once("<p>").and_then(|(_, rest)| rest.split_once("</p>")).map(|(text, _)| one_line(text));
        let says = |words| paragraph.as_ref().is_some_and(|text| text.contains(words));
        match answer.status {
            StatusCode::UNAUTHORIZED if says("Authorization error") || says("occurred for user") => {
                ApiError::NotPermitted
            }
            StatusCode::UNAUTHORIZED => ApiError::BadToken,
            StatusCode::BAD_REQUEST => ApiError::Rejected(paragraph.unwrap_or_else(|| answer.status.to_string())),
            StatusCode::SERVICE_UNAVAILABLE if says("Master is not available") => ApiError::MasterDown,
            StatusCode::INTERNAL_SERVER_ERROR => ApiError::Failed(paragraph.unwrap_or_else(|| "a master that does not answer and a call that Salt cannot read, such as one to an unknown nodegroup, both cause this; see its log".into())),
            // From a proxy, or from salt-api when the master keeps it waiting.
            status if status.is_server_error() => ApiError::Broken(status.to_string()),
            status => self.strange(status.to_string()),
        }
    }
}
