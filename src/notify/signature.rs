//! Signatures, as the Standard Webhooks specification defines them.

use std::str::FromStr;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

const PREFIX: &str = "whsec_";
const MIN_BYTES: usize = 24;

pub struct Secret(hmac::Key);

/// None of these quotes the secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SecretError {
    #[error("must begin with `{PREFIX}`")]
    Prefix,
    #[error("must be base64 after `{PREFIX}`")]
    Encoding,
    #[error("has {0} bytes, and needs at least {MIN_BYTES}")]
    TooShort(usize),
}

impl FromStr for Secret {
    type Err = SecretError;

    fn from_str(text: &str) -> Result<Self, SecretError> {
        let encoded = text.trim().strip_prefix(PREFIX).ok_or(SecretError::Prefix)?;
        let bytes = STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).map_err(|_| SecretError::Encoding)?;
        if bytes.len() < MIN_BYTES {
            return Err(SecretError::TooShort(bytes.len()));
        }
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &bytes)))
    }
}

/// The value of `webhook-signature`: one signature for each secret.
pub fn sign(secrets: &[Secret], id: &str, unix_seconds: i64, body: &str) -> String {
    let signed = format!("{id}.{unix_seconds}.{body}");
    let signature = |Secret(key): &Secret| format!("v1,{}", STANDARD.encode(hmac::sign(key, signed.as_bytes())));
    secrets.iter().map(signature).collect::<Vec<_>>().join(" ")
}
