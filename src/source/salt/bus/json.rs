//! Reads JSON as Python writes it, with bare `NaN` and `Infinity`.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::Value;

/// Strings are matched too, so that the words inside them are left alone.
static STRING_OR_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#).expect("a valid regex"));

/// The bare words become strings, as they do in msgpack.
pub fn decode(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).or_else(|_| {
        let quote = |found: &Captures<'_>| {
            found.get(1).map_or_else(|| found[0].to_vec(), |word| [b"\"", word.as_bytes(), b"\""].concat())
        };
        serde_json::from_slice(&STRING_OR_WORD.replace_all(bytes, quote))
    })
}
