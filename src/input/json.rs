//! From a request's bytes to JSON objects, each with the line on which it starts.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Invalid, invalid, line_breaks};

/// In one object. Parsed, a value takes some fifty times the two bytes that it can be written in.
const MAX_VALUES: usize = 1_000_000;

static RESERVED: LazyLock<Finder> =
    LazyLock::new(|| Finder::new(&format!("{{\"{}", crate::job::RESERVED_KEY)).into_owned());

/// Reads a text that must be a single object.
pub fn parse_object<'a, T: Deserialize<'a> + Default>(text: &'a str) -> Result<T, Invalid> {
    let mut found = None;
    for_each_object(text, |line, object| match found.replace(object) {
        Some(_) => Err(invalid(line, "the body must hold one JSON object, and holds more")),
        None => Ok(()),
    })?;
    Ok(found.unwrap_or_default())
}

/// Reads one object, an array of them, or one after another.
pub fn for_each_object<'a, T: Deserialize<'a>>(
    text: &'a str,
    mut take: impl FnMut(usize, T) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    let mut lines = Lines { text, offset: 0, line: 1 };
    let mut rest = skip_padding(text);
    if rest.is_empty() {
        return Err(invalid(1, "the body is empty; send JSON"));
    }
    while !rest.is_empty() {
        let line = lines.of(rest);
        let (items, length) = next_values(rest)
            .map_err(|error| non_finite(line, rest, &error).unwrap_or_else(|| syntax(line, &error)))?;
        for item in items {
            let line = lines.of(item.get());
            check(item.get()).map_err(|fault| invalid(line, fault))?;
            if !item.get().starts_with('{') {
                return Err(invalid(line, "expected a JSON object"));
            }
            take(line, serde_json::from_str(item.get()).map_err(|error| syntax(line, &error))?)?;
        }
        rest = skip_padding(&rest[length..]);
    }
    Ok(())
}

/// The items of the array that `text` starts with, or else its first value; and how many bytes that takes.
fn next_values(text: &str) -> serde_json::Result<(Vec<&RawValue>, usize)> {
    fn first<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<(Option<T>, usize)> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        Ok((values.next().transpose()?, values.byte_offset()))
    }
    if text.starts_with('[') {
        first(text).map(|(items, length)| (items.unwrap_or_default(), length))
    } else {
        first(text).map(|(value, length)| (Vec::from_iter(value), length))
    }
}

/// Refuses what would not survive being parsed.
fn check(json: &str) -> Result<(), String> {
    if RESERVED.find(json.as_bytes()).is_some() {
        return Err(format!("a key must not start with `{}`", crate::job::RESERVED_KEY));
    }
    if has_too_many_values(json.as_bytes()) {
        return Err(format!("it holds more than {MAX_VALUES} values; send bulk data as one string"));
    }
    Ok(())
}

/// Each value follows a comma or a bracket.
pub fn has_too_many_values(json: &[u8]) -> bool {
    // Those inside strings count too here, so only a suspect is looked at closely.
    let is_suspect = memchr::memchr3_iter(b',', b'[', b'{', json).nth(MAX_VALUES).is_some();
    if !is_suspect {
        return false;
    }
    let (mut is_in_string, mut is_escaped, mut values) = (false, false, 0);
    for &byte in json {
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        values += usize::from(!is_in_string && b",[{".contains(&byte));
    }
    values > MAX_VALUES
}

/// Files joined with `cat` bring their byte order marks along.
fn skip_padding(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// The error without its position.
pub(super) fn cause(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).into()
}

pub(super) fn is_too_deep(error: &serde_json::Error) -> bool {
    cause(error) == "recursion limit exceeded"
}

/// Python's `json.dumps` writes these words, although they are not JSON. `text` begins on line `start`.
fn non_finite(start: usize, text: &str, error: &serde_json::Error) -> Option<Invalid> {
    let lines_before = error.line().checked_sub(1)?;
    let at_error = text.split('\n').nth(lines_before)?.get(error.column().checked_sub(1)?..)?;
    let word = ["NaN", "Infinity"].into_iter().find(|word| at_error.starts_with(word))?;
    let fix = "send null or a string; in Python, json.dumps(…, allow_nan=False) finds such values";
    Some(invalid(start + lines_before, format!("invalid JSON: `{word}` is no JSON number, so {fix}")))
}

/// `error` counts lines from `start`, where its value began.
fn syntax(start: usize, error: &serde_json::Error) -> Invalid {
    let cause = cause(error);
    let line = start + error.line().saturating_sub(1);
    match error {
        _ if is_too_deep(error) => invalid(line, format!("nesting is deeper than {}", crate::job::MAX_NESTING)),
        _ if error.is_eof() => invalid(start, "the JSON that starts here never ends; the body may be cut short"),
        _ if line > start => invalid(line, format!("invalid JSON: {cause}, in the value that starts on line {start}")),
        _ => invalid(line, format!("invalid JSON: {cause}")),
    }
}

/// Counts lines once, moving forward through the text.
struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    /// `part` must be a slice of the text, no earlier than the last one.
    fn of(&mut self, part: &str) -> usize {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.line += line_breaks(&self.text.as_bytes()[self.offset..offset]);
        self.offset = offset;
        self.line
    }
}
