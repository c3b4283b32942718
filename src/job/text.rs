//! Turning what jobs print into short, harmless text for people.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;

use super::MinionId;

/// The most bytes in a `reason` or a step's name in a progress event.
const LINE_LIMIT: usize = 300;

/// One line of bounded length, without terminal escapes or other control characters.
pub fn one_line(text: &str) -> String {
    // Cut first: the text may be megabytes long.
    let plain = printable(&text[..text.floor_char_boundary(8 * LINE_LIMIT)]);
    cut(&plain.split_whitespace().collect::<Vec<_>>().join(" "), LINE_LIMIT).into_owned()
}

/// Without terminal escapes, and with no control character but line feed and tab.
pub fn printable(text: &str) -> String {
    console::strip_ansi_codes(text)
        .replace("\r\n", "\n")
        .chars()
        .map(|c| match c {
            '\r' => '\n',
            '\n' | '\t' => c,
            _ if c.is_control() => '\u{fffd}',
            _ => c,
        })
        .collect()
}

/// Escapes what JSON may hold bare, but line readers such as Python's take for a line's end, or terminals for a command.
pub fn json_on_one_line(json: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| matches!(c, '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}');
    if json.is_ascii() || !json.contains(needs_escape) {
        return json.into();
    }
    json.chars().map(|c| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// At most `limit` bytes, ending in an ellipsis if anything was left out.
pub fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))]).into()
}

/// Keeps about `limit` bytes, from the start and the end, where a command says what went wrong.
pub fn cut_middle(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let (start, end) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}\n… {} bytes are left out here …\n{}", &text[..start], end - start, &text[end..]).into()
}

pub fn first_line(text: &str) -> Option<&str> {
    text.lines().map(str::trim).find(|line| !line.is_empty())
}

/// At most `limit` bytes on one line, from the start and the end, as names often differ only at their ends.
pub fn cut_name(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let half = limit.saturating_sub('…'.len_utf8()) / 2;
    format!("{}…{}", &text[..text.floor_char_boundary(half)], &text[text.ceil_char_boundary(text.len() - half)..])
        .into()
}

/// A target on one line. A list is cut between its names, and a single name only if it is very long.
pub fn short_target(tgt: &str) -> String {
    const LIST_BYTES: usize = 60;
    let mut commas = tgt.match_indices(',').map(|(at, _)| at);
    let end = commas.clone().take_while(|&at| at < LIST_BYTES).last().or_else(|| commas.next());
    match end.filter(|_| tgt.len() > LIST_BYTES) {
        Some(end) => one_line(&format!("{},…", cut_name(&tgt[..end], 120))),
        None => one_line(&cut_name(tgt, 120)),
    }
}

/// Whether this part of `text` neither begins nor ends in the middle of a word.
pub fn is_word(text: &str, part: Range<usize>) -> bool {
    let splits_word =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric);
    !splits_word(part.start) && !splits_word(part.end)
}

/// All of `text` in pieces, each with whether it is one of `parts`. Those must be in order, and must not overlap.
pub fn split_at(text: &str, parts: impl IntoIterator<Item = Range<usize>>) -> Vec<(&str, bool)> {
    let mut pieces = Vec::new();
    let mut end = 0;
    for part in parts {
        pieces.extend([(&text[end..part.start], false), (&text[part.clone()], true)]);
        end = part.end;
    }
    pieces.push((&text[end..], false));
    pieces.retain(|(piece, _)| !piece.is_empty());
    pieces
}

/// As JSON, but text without quotes.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Such as "1 step" or "2 steps".
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Arguments much as they were typed.
pub fn typed_arguments(arg: &RawValue) -> String {
    let mut words = Vec::new();
    for value in serde_json::from_str::<Vec<Value>>(arg.get()).unwrap_or_default() {
        if let Value::Object(named) = &value {
            let named = named.iter().filter(|(key, _)| !key.starts_with("__"));
            words.extend(named.map(|(key, value)| format!("{key}={}", plain(value))));
        } else {
            words.push(plain(&value));
        }
    }
    words.join(" ")
}

/// The same on one short line, or an ellipsis if they were left out.
pub fn arguments(arg: &Option<Box<RawValue>>) -> String {
    arg.as_deref().map_or_else(|| "…".into(), |arg| one_line(&typed_arguments(arg)))
}

/// Every argument in full, each on a line of its own and as JSON, so that `"1"` and `1` differ.
pub fn whole_arguments(arg: &RawValue) -> Vec<String> {
    let mut lines = Vec::new();
    for value in serde_json::from_str::<Vec<Value>>(arg.get()).unwrap_or_default() {
        match value.as_object().filter(|named| named.contains_key("__kwarg__")) {
            Some(named) => {
                let named = named.iter().filter(|(key, _)| *key != "__kwarg__");
                lines.extend(named.map(|(key, value)| format!("{}={value}", key.escape_debug())));
            }
            None => lines.push(value.to_string()),
        }
    }
    lines
}

/// Such as "a, b, c, and 5 more".
pub fn names(minions: &[MinionId]) -> String {
    let named: Vec<_> = minions.iter().take(10).map(MinionId::as_str).collect();
    match minions.len() - named.len() {
        0 => named.join(", "),
        more => format!("{}, and {more} more", named.join(", ")),
    }
}

/// A length of time in its two largest units, such as `450 ms`, `2.5 s` or `3 min 20 s`.
pub fn duration(duration: Duration) -> String {
    let two_units = |large: u64, large_unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{large} {large_unit}"),
        _ => format!("{large} {large_unit} {small} {small_unit}"),
    };
    match (duration.as_secs(), duration.subsec_millis()) {
        (0, millis) => format!("{millis} ms"),
        (seconds @ ..10, millis @ 100..) => format!("{seconds}.{} s", millis / 100),
        (seconds @ ..60, _) => format!("{seconds} s"),
        (seconds @ ..3600, _) => two_units(seconds / 60, "min", seconds % 60, "s"),
        (seconds @ ..86_400, _) => two_units(seconds / 3600, "h", seconds / 60 % 60, "min"),
        (seconds, _) => two_units(seconds / 86_400, "d", seconds / 3600 % 24, "h"),
    }
}

/// Quoted if a shell would read anything into it, or a command take it for a flag.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.starts_with('-') && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-,/@:".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_is_short_and_harmless() {
        assert_eq!(one_line("  \x1b[31mred\x1b[0m\r\nnext\x07"), "red next\u{fffd}");
        let long = one_line(&"é".repeat(5000));
        assert!(long.len() <= LINE_LIMIT && long.ends_with('…'));
    }

    #[test]
    fn durations_read_naturally() {
        for (millis, text) in
            [(450, "450 ms"), (2_000, "2 s"), (2_540, "2.5 s"), (200_000, "3 min 20 s"), (7_200_000, "2 h")]
        {
            assert_eq!(duration(Duration::from_millis(millis)), text);
        }
    }
}
