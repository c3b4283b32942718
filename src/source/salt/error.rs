//! Why a probe or a recovery did not happen.

use super::api::ApiError;
use crate::journal::SubmitError;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum SaltError {
    #[error("cannot read the master's job cache: {0}")]
    Cache(std::io::Error),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Read(#[from] StoreError),
    #[error(transparent)]
    Write(#[from] SubmitError),
}
