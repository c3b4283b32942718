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
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (units, rest) = bytes.as_chunks();
        let text = char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<String, _>>().ok();
        text.filter(|_| rest.is_empty())
            .map(Cow::Owned)
            .ok_or_else(|| invalid(1, "the text starts as UTF-16 but is not"))
    };
    match body {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).map(Cow::Borrowed).map_err(|error| {
            invalid(
                1 + line_breaks(&rest[..error.valid_up_to()]),
                "the text is not UTF-8; convert it, with iconv for one",
            )
        }),
    }
}

fn invalid(line: usize, fault: impl Into<String>) -> Invalid {
    Invalid { line, field: None, fault: fault.into() }
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
