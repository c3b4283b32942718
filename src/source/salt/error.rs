//! Why something that goes through Salt did not happen.

use super::api::ApiError;
use crate::job::Jid;
use crate::journal::SubmitError;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum SaltError {
    #[error("this server has no salt-api to go through; start it with --salt-api URL")]
    NoApi,
    #[error(
        "a `run` token launches as the server's Salt account, and it has none; set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH there"
    )]
    NoAccount,
    #[error("no minion matched the target, so nothing was run")]
    NoMatch,
    #[error(
        "this Idempotency-Key was first used with another credential. This request ran nothing, but that one may have: look at the job list before you use a new key"
    )]
    KeyOfAnother,
    #[error("this Idempotency-Key was first used with another request. This one ran nothing, but that one may have")]
    KeyReused,
    #[error("{0}")]
    NothingToKill(&'static str),
    #[error("{cause}. Job {jid} may or may not have been published, so look for it before you run it again")]
    Unclear { jid: Jid, cause: ApiError },
    #[error("cannot read the master's job cache: {0}")]
    Cache(std::io::Error),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Read(#[from] StoreError),
    #[error(transparent)]
    Write(#[from] SubmitError),
}
