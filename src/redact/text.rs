//! Finds secrets that are labelled as such inside a text: a command line, inline pillar, a diff or a log.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Rules;

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A://[^\s:/@]*:([^\s/]+)@").expect("a valid regex"));
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\A-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.+?)(?:-----END |\z)").expect("a valid regex")
});

/// Values that say that there is no secret.
const BLANKS: &[&str] = &["", "true", "false", "null", "none", "yes", "no", "~", "{}", "[]"];

pub struct Found {
    pub at: Range<usize>,
    /// It may be a word of a sentence, as in "bad token: expired", and so is not looked for elsewhere.
    pub is_doubtful: bool,
}

/// In order, and without overlaps.
pub fn find(text: &str, rules: &Rules) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for at in memchr::memchr3_iter(b'=', b':', b'-', text.as_bytes()) {
        if found.last().is_some_and(|last| at < last.at.end) {
            continue;
        }
        let sure = |at| Found { at, is_doubtful: false };
        let capture = |regex: &Regex, within: usize| {
            let window = &text[at..text.floor_char_boundary(at.saturating_add(within))];
            regex.captures(window)?.get(1).map(|secret| sure(at + secret.start()..at + secret.end()))
        };
        found.extend(match &text.as_bytes()[at..] {
            [b':', b'/', b'/', ..] => capture(&URL_PASSWORD, 1 << 10),
            rest if rest.starts_with(b"-----BEGIN ") => capture(&PRIVATE_KEY, 16 << 10),
            [b'-', b'-', ..] => after_flag(text, at, rules).map(sure),
            [b'-', ..] => None,
            _ => after_key(text, at, rules),
        });
    }
    found.retain(|Found { at, .. }| !BLANKS.iter().any(|blank| text[at.clone()].eq_ignore_ascii_case(blank)));
    found
}

fn is_in_key(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

/// `--password VALUE`.
fn after_flag(text: &str, at: usize, rules: &Rules) -> Option<Range<usize>> {
    if text[..at].ends_with(is_in_key) {
        return None;
    }
    let rest = text[at..].trim_start_matches(is_in_key);
    let flag = &text[at + 2..text.len() - rest.len()];
    let value = rest.strip_prefix(' ').filter(|value| !value.starts_with('-'))?;
    (rules.is_secret(flag) && !flag.starts_with("no-") && !flag.ends_with("-stdin"))
        .then(|| value_at(text, text.len() - value.len(), char::is_whitespace))
}

/// `KEY=VALUE` or `KEY: VALUE`, with the sign at `at`.
fn after_key(text: &str, at: usize, rules: &Rules) -> Option<Found> {
    let to_key = text[..at].trim_end_matches([' ', '"', '\'', '\\']);
    let before = to_key.trim_end_matches(is_in_key);
    let key = to_key[before.len()..].trim_start_matches('-');
    if !rules.is_secret(key) || before.ends_with('/') || text[at + 1..].starts_with([':', '=']) {
        return None;
    }
    let (is_assignment, rest) = (text[at..].starts_with('='), &text[at + 1..]);
    // `PASSWORD= ./run` gives it no value, but `password = x` and `password => x` do.
    let rest = match is_assignment && !text[..at].ends_with(' ') {
        true => rest,
        false => rest.trim_start_matches('>').trim_start_matches([' ', '\t']),
    };
    let start = text.len() - rest.len();
    let is_quoted_key = before.ends_with(['"', '\'']) && text[to_key.len()..at].contains(['"', '\'']);
    let before = before.trim_end_matches([' ', '\t', '"', '\'', '\\', '+']);
    let ends: fn(char) -> bool = match () {
        () if before.ends_with(['?', '&']) => |c| c.is_whitespace() || "&\"'".contains(c),
        () if is_assignment => char::is_whitespace,
        () if before.ends_with(['{', ',']) || is_quoted_key => |c| ",}\r\n".contains(c),
        () if before.is_empty() || before.ends_with(['\n', '-']) => |c| "\r\n".contains(c),
        () if key.eq_ignore_ascii_case("authorization") => |c| "\"'\r\n".contains(c),
        () => return Some(Found { at: value_at(text, start, char::is_whitespace), is_doubtful: true }),
    };
    // Test runners print "PASS: name".
    (key != "PASS" || is_assignment).then(|| Found { at: value_at(text, start, ends), is_doubtful: false })
}

/// What is in the quotes or brackets at `start`, or else everything up to a character that `ends` it.
fn value_at(text: &str, start: usize, ends: fn(char) -> bool) -> Range<usize> {
    let rest = &text[start..];
    let (skipped, length) = match rest.as_bytes() {
        [b'\\', b'"', ..] => (2, rest[2..].find("\\\"")),
        [quote @ (b'"' | b'\''), inside @ ..] => {
            let mut is_escaped = false;
            let is_closing = |byte: &u8| {
                let was_escaped = std::mem::replace(&mut is_escaped, *byte == b'\\');
                is_escaped &= !was_escaped;
                byte == quote && !was_escaped
            };
            (1, inside.iter().position(is_closing))
        }
        [b'{' | b'[', ..] => {
            let mut depth = 0;
            let is_closing = |byte| {
                depth += i32::from(b"{[".contains(&byte)) - i32::from(b"}]".contains(&byte));
                depth == 0
            };
            // More may follow, as in `{SSHA}hash`.
            let closed = rest.bytes().position(is_closing);
            (
                0,
                closed
                    .and_then(|end| rest[end + 1..].find(|c| ends(c) || "\"'".contains(c)).map(|more| end + 1 + more)),
            )
        }
        _ => (0, Some(rest[..rest.find(ends).unwrap_or(rest.len())].trim_end_matches([' ', '"', '\'']).len())),
    };
    start + skipped..length.map_or(text.len(), |length| start + skipped + length)
}
