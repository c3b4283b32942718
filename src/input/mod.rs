//! Reads text as people and their programs really write it, and says where it is wrong.

pub mod fields;
pub mod glob;
pub mod json;
pub mod toml;
pub mod units;
pub mod yaml;

use std::borrow::Cow;
use std::fmt;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub struct Invalid {
    pub line: usize,
    pub field: Option<String>,
    pub fault: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.field {
            Some(field) => write!(f, "line {}: field `{field}` {}", self.line, self.fault),
            None => write!(f, "line {}: {}", self.line, self.fault),
        }
    }
}

/// UTF-8 with or without a byte order mark, or UTF-16 with one, which is what Windows PowerShell writes.
pub fn decode_text(body: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(body);
    match text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) {
        Some(at) => Err(invalid(
            1 + line_breaks(text[..at].as_bytes()),
            "the text is not UTF-8; convert it, with iconv for one",
        )),
        None => Ok(text),
    }
}

fn invalid(line: usize, fault: impl Into<String>) -> Invalid {
    Invalid { line, field: None, fault: fault.into() }
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
