//! The store's own random key. It is kept in the store, because every node and every restored backup needs it.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::{hmac, rand};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct StoredKey([u8; 32]);

impl StoredKey {
    pub fn random() -> Result<Self, Unspecified> {
        Ok(Self(rand::generate(&rand::SystemRandom::new())?.expose()))
    }
}

pub struct Key {
    for_digests: hmac::Key,
    for_starts: u64,
    for_encryption: LessSafeKey,
}

impl Key {
    /// A fingerprint's start has this many bits. They let a search skip most places, and tell little of the secret.
    pub const START_BITS: u32 = 12;
    pub const START_BYTES: usize = 6;

    pub fn new(StoredKey(bytes): &StoredKey) -> Result<Self, Unspecified> {
        let root = hmac::Key::new(hmac::HMAC_SHA256, bytes);
        let derived = |purpose: &str| hmac::sign(&root, purpose.as_bytes());
        Ok(Self {
            for_digests: hmac::Key::new(hmac::HMAC_SHA256, derived("digests").as_ref()),
            for_starts: first_u64(derived("starts").as_ref()) | 1,
            for_encryption: LessSafeKey::new(UnboundKey::new(&AES_256_GCM_SIV, derived("encryption").as_ref())?),
        })
    }

    pub fn digest(&self, bytes: &[u8]) -> u64 {
        first_u64(hmac::sign(&self.for_digests, bytes).as_ref())
    }

    /// A hash of the first bytes, quick enough to be made at every place in a text.
    pub fn start(&self, bytes: &[u8]) -> u16 {
        let first = first_u64(&bytes[..bytes.len().min(Self::START_BYTES)]);
        (first.wrapping_mul(self.for_starts) >> (u64::BITS - Self::START_BITS)) as u16
    }

    pub fn encrypt(&self, mut bytes: Vec<u8>) -> Result<Vec<u8>, Unspecified> {
        let nonce: [u8; NONCE_LEN] = rand::generate(&rand::SystemRandom::new())?.expose();
        self.for_encryption.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)?;
        bytes.extend(nonce);
        Ok(bytes)
    }

    pub fn decrypt<'a>(&self, bytes: &'a mut [u8]) -> Result<&'a [u8], Unspecified> {
        let (encrypted, nonce) = bytes.split_last_chunk_mut().ok_or(Unspecified)?;
        Ok(self.for_encryption.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), encrypted)?)
    }
}

fn first_u64(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
}
