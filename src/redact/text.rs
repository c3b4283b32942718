//! Finds secrets that are labelled as such inside a text: a command line, inline pillar, a diff or a log.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Rules;

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A://[^\s:/@]*:([^\s/]+)@").expect("a valid regex"));
static KEY_HEADER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----").expect("a valid regex"));
/// One word, which may be a diff's; a long run of base64 anywhere; or a header of an encrypted key.
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\A[\s+-]*\S*\s*\z|[A-Za-z0-9+/]{20}|(?:Proc-Type|DEK-Info|Version|Comment): ").expect("a valid regex")
});
/// A terminal's colour or other control, which a reader does not see.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B)").expect("a valid regex"));

/// How far to look for the end of a secret, so that no text is read over and over.
const LOOK_AHEAD: usize = 16 << 10;

/// Values that say that there is no secret.
const BLANKS: &[&str] = &["", "true", "false", "null", "none", "yes", "no", "~", "{}", "[]"];

pub struct Found {
    pub at: Range<usize>,
    /// It may be a word of a sentence, as in "bad token: expired", and so is not looked for elsewhere.
    pub is_doubtful: bool,
}

pub fn without_escapes(text: &str) -> Cow<'_, str> {
    ESCAPE.replace_all(text, "")
}

/// In order, and without overlaps. The text is read as a terminal would show it.
pub fn find(text: &str, rules: &Rules) -> Vec<Found> {
    if !text.contains('\x1b') {
        return find_in_plain(text, rules);
    }
    // For each escape: where it would stand in the plain text, and the bytes of all escapes up to its end.
    let mut escapes = vec![(0, 0)];
    let mut removed = 0;
    for escape in ESCAPE.find_iter(text) {
        removed += escape.len();
        escapes.push((escape.end() - removed, removed));
    }
    let in_text = |byte: usize| byte + escapes[escapes.partition_point(|&(at, _)| at <= byte) - 1].1;
    let mut found = find_in_plain(&without_escapes(text), rules);
    for Found { at, .. } in &mut found {
        *at = in_text(at.start)..in_text(at.end - 1) + 1;
    }
    found
}

fn find_in_plain(text: &str, rules: &Rules) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for (at, _) in text.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'=' | b':' | b'-' | b'<')) {
        if found.last().is_some_and(|last| at < last.at.end) {
            continue;
        }
        let sure = |at| Found { at, is_doubtful: false };
        let window = |bytes: usize| &text[at..text.floor_char_boundary(at + bytes)];
        let placed = |secret: Range<usize>| sure(at + secret.start..at + secret.end);
        found.extend(match &text.as_bytes()[at..] {
            [b':', b'/', b'/', ..] => url_password(window(1 << 10)).map(placed),
            rest if rest.starts_with(b"-----BEGIN ") => private_key(window(LOOK_AHEAD)).map(placed),
            [b'-', b'-', ..] => after_flag(text, at, rules).map(sure),
            [b'-', ..] => None,
            [b'<', ..] => in_element(text, at, rules).map(sure),
            _ => after_key(text, at, rules),
        });
    }
    found.retain(|Found { at, .. }| !BLANKS.iter().any(|blank| text[at.clone()].eq_ignore_ascii_case(blank)));
    found
}

fn url_password(text: &str) -> Option<Range<usize>> {
    Some(URL_PASSWORD.captures(text)?.get(1)?.range())
}

/// Up to its end line. A header that has none may only be mentioned, so then only lines that look like a key's count.
fn private_key(text: &str) -> Option<Range<usize>> {
    let start = KEY_HEADER.find(text)?.end();
    let body = &text[start..];
    let like_key = || body.split_inclusive('\n').take_while(|line| KEY_LINE.is_match(line)).map(str::len).sum();
    Some(start..start + body.find("-----END ").unwrap_or_else(like_key))
}

fn is_key_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

/// `--password VALUE`.
fn after_flag(text: &str, at: usize, rules: &Rules) -> Option<Range<usize>> {
    if text[..at].ends_with(is_key_char) {
        return None;
    }
    let rest = text[at..].trim_start_matches(is_key_char);
    let flag = &text[at + 2..text.len() - rest.len()];
    let value =
        rest.strip_prefix(' ').map(|value| value.trim_start_matches(' ')).filter(|value| !value.starts_with('-'))?;
    (rules.is_secret(flag) && !flag.starts_with("no-") && !flag.ends_with("-stdin"))
        .then(|| value_at(text, text.len() - value.len(), char::is_whitespace))
}

/// `<password>VALUE<`.
fn in_element(text: &str, at: usize, rules: &Rules) -> Option<Range<usize>> {
    let rest = text[at + 1..].trim_start_matches(is_key_char);
    let (name, inside) = (&text[at + 1..text.len() - rest.len()], rest.strip_prefix('>')?);
    let length =
        rules.is_secret(name).then(|| inside.find(['<', '\n']))?.filter(|&end| inside[end..].starts_with("</"))?;
    Some(text.len() - inside.len()..text.len() - inside.len() + length)
}

/// The block below the line at `at` that is indented further, as in YAML and Salt's output.
fn block_below(text: &str, at: usize) -> Option<Range<usize>> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '+', '-']).len();
    let own = indent(&text[text[..at].rfind('\n').map_or(0, |end| end + 1)..]);
    let start = at + text[at..].find('\n')? + 1;
    let length: usize = text[start..].split_inclusive('\n').take_while(|line| indent(line) > own).map(str::len).sum();
    let block = text[start..start + length].trim_end();
    Some(start + indent(block)..start + block.len()).filter(|range| !range.is_empty())
}

/// `KEY=VALUE` or `KEY: VALUE`, with the sign at `at`.
fn after_key(text: &str, at: usize, rules: &Rules) -> Option<Found> {
    let to_key = text[..at].trim_end_matches([' ', '\t', '"', '\'', '\\', ']']);
    let before = to_key.trim_end_matches(is_key_char);
    let key = to_key[before.len()..].trim_start_matches('-');
    if !rules.is_secret(key) || before.ends_with('/') || text[at + 1..].starts_with([':', '=']) {
        return None;
    }
    let is_assignment = text[at..].starts_with('=');
    let mut rest = &text[at + 1..];
    // `PASSWORD= ./run` gives it no value, but `password = x` and `password => x` do.
    if !is_assignment || text[..at].ends_with([' ', '\t']) {
        rest = rest.strip_prefix('>').unwrap_or(rest).trim_start_matches([' ', '\t']);
    }
    let start = text.len() - rest.len();
    let is_quoted_key = before.ends_with(['"', '\'']) && text[to_key.len()..at].contains(['"', '\'']);
    let before = before.trim_end_matches([' ', '\t', '"', '\'', '\\', '+']);
    let starts_line = before.is_empty() || before.ends_with(['\n', '-']);
    let is_line_label = starts_line && !is_assignment;
    // The `passwd` program and nsswitch.conf start their lines like this.
    if key == "passwd" && is_line_label && !is_quoted_key && rest.lines().next().is_some_and(|line| line.contains(' '))
    {
        return None;
    }
    if is_line_label && rest.trim_start_matches(['|', '>', '-', '+', '\r']).starts_with('\n') {
        return block_below(text, at).map(|at| Found { at, is_doubtful: false });
    }
    // What ends the value depends on its context: a URL, a connection string, a shell, a map, a header or YAML.
    let ends: fn(char) -> bool = match () {
        () if before.ends_with(['?', '&']) => |c| c.is_whitespace() || "&\"'".contains(c),
        () if is_assignment && before.ends_with(';') => |c| c.is_whitespace() || c == ';',
        () if is_assignment => char::is_whitespace,
        () if before.ends_with(['{', ',']) || is_quoted_key => |c| ",}\r\n".contains(c),
        () if before.ends_with("-H") || key.eq_ignore_ascii_case("authorization") => |c| "\"'\r\n".contains(c),
        () if starts_line => |c| "\r\n".contains(c),
        () => {
            let at = value_at(&text[..line_end(text, start)], start, char::is_whitespace);
            return Some(Found { at, is_doubtful: true });
        }
    };
    // Test runners print "PASS: name".
    (key != "PASS" || is_assignment).then(|| Found { at: value_at(text, start, ends), is_doubtful: false })
}

/// What is in the quotes or brackets at `start`, or else everything up to a character that `ends` it.
fn value_at(text: &str, start: usize, ends: fn(char) -> bool) -> Range<usize> {
    let rest = &text[start..];
    let (skipped, length) = match rest.as_bytes() {
        [b'\\', b'"', ..] => (2, rest[2..].find("\\\"")),
        [quote @ (b'"' | b'\''), inside @ ..] => (1, closing_quote(inside, *quote)),
        [b'{' | b'[', ..] => {
            // More may follow the bracket, as in `{SSHA}hash`.
            let end_after =
                |at: usize| rest[at..].find(|c| ends(c) || "\"'".contains(c)).map_or(rest.len(), |n| at + n);
            (0, closing_bracket(rest).map(|bracket| end_after(bracket + 1)))
        }
        _ => (0, Some(rest[..rest.find(ends).unwrap_or(rest.len())].trim_end_matches([' ', '"', '\'']).len())),
    };
    start + skipped..length.map_or_else(|| line_end(text, start), |length| start + skipped + length)
}

/// Whether the secret began with a quote or a bracket that more text may close.
pub fn is_open(text: &str, secret: &Range<usize>) -> bool {
    let rest = &text[secret.start..];
    match text[..secret.start].bytes().last() {
        _ if rest.len() >= LOOK_AHEAD => false,
        Some(quote @ (b'"' | b'\'')) if !text[..secret.start - 1].ends_with('\\') => {
            closing_quote(rest.as_bytes(), quote).is_none()
        }
        _ => rest.starts_with(['{', '[']) && closing_bracket(rest).is_none(),
    }
}

fn closing_quote(text: &[u8], quote: u8) -> Option<usize> {
    let mut is_escaped = false;
    text.iter().position(|&byte| {
        let is_closing = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_closing
    })
}

fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().take(LOOK_AHEAD).position(|byte| {
        depth += i32::from(b"{[".contains(&byte)) - i32::from(b"}]".contains(&byte));
        depth == 0
    })
}

fn line_end(text: &str, from: usize) -> usize {
    let end = text.floor_char_boundary(from + LOOK_AHEAD);
    text[from..end].find('\n').map_or(end, |length| from + length)
}
