//! SHA-256, as hexadecimal.

use sha2::{Digest, Sha256};

/// Of the parts with a zero byte between them, so that moving text from one to the next changes it.
pub fn sha256(parts: &[&str]) -> String {
    Sha256::digest(parts.join("\0")).iter().map(|byte| format!("{byte:02x}")).collect()
}
