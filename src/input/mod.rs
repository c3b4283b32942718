//! Reads text as people and their programs really write it, and says where it is wrong.

pub mod fields;
pub mod glob;
pub mod json;
pub mod terminal;
pub mod time;
pub mod toml;
pub mod units;
pub mod yaml;
mod yaml_breaks;

use std::borrow::Cow;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {}{fault}", field.as_ref().map_or_else(String::new, |field| format!("field `{field}` ")))]
pub struct Invalid {
    pub line: usize,
    pub field: Option<String>,
    pub fault: String,
}

/// UTF-8 with or without a byte order mark, or UTF-16 with one, which is what Windows PowerShell writes.
pub fn decode_text(body: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(body);
    if is_malformed && let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
        let line = 1 + line_breaks(&text.as_bytes()[..at]);
        return Err(invalid(line, "the text is not UTF-8; convert it, with iconv for one"));
    }
    Ok(text)
}

pub fn invalid(line: usize, fault: impl Into<String>) -> Invalid {
    Invalid { line, field: None, fault: fault.into() }
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
