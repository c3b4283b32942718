//! What differs between minions without telling their results apart: their own names, times, process ids and the like.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{MinionId, text};

/// Stands for the minion's name in text that several minions share.
const OWN_NAME: &str = "‹minion›";

/// Keys whose values differ on every run.
#[rustfmt::skip]
pub const KEYS: &[&str] = &[
    "pid", "duration", "duration_ms", "start_time", "end_time", "time", "timestamp", "_stamp", "transaction_uuid",
    "configuration_version", "elapsed", "took",
];

const CLOCK_TIME: &str = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w{3} +\d+ |\b)(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:[.,]\d+)?(?:Z\b|\b)";
const PID: &str = r"(?i:\bpid)[ :=]+\d+";

/// A duration needs two decimals here, because `timeout 30s` in a diff is a setting.
const IN_CHANGE: &[&str] = &[CLOCK_TIME, PID, r"\b\d+\.\d{2,} ?(?:ms|s|secs?|seconds)\b"];

const IN_FAILURE: &[&str] = &[
    CLOCK_TIME,
    PID,
    // Other ways to give a process id, such as `sshd[812]:` and a shell's `line 3:  812 Killed`.
    r#"(?i:\bpid)["']: *\d+|(?i:\bprocess(?: id)?) \d+\b|\[\d{2,}\]:|\b\d+ +(?:Killed|Terminated|Aborted|Segmentation fault)\b"#,
    // Durations. A bare `m` or `h` is as likely to be a size, as in `512m`.
    r"\b(?:\d+h)?(?:\d+m)?\d+(?:\.\d+)? ?(?:ns|us|µs|ms|s|msecs?|secs?|mins?|(?:milli|micro)?seconds?|minutes?|hours?)\b",
    // Made afresh for each run: a UUID, an address in memory, and the name of a temporary file.
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]{9,}\b|(?:/tmp/tmp\.?|__salt\.tmp\.)\w{6,}",
];

/// Where text comes from, which decides what in it is noise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Noise {
    InChange,
    InFailure,
}

impl Noise {
    pub fn find(self, text: &str) -> impl Iterator<Item = Range<usize>> {
        static REGEXES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [IN_CHANGE, IN_FAILURE].map(|all| Regex::new(&format!("(?-u){}", all.join("|"))).expect("a valid regex"))
        });
        REGEXES[self as usize].find_iter(text).map(|found| found.range()).filter(|found| !is_in_address(text, found))
    }
}

/// Part of a MAC or an IPv6 address can look like a time.
fn is_in_address(text: &str, found: &Range<usize>) -> bool {
    let (before, after) = (&text[..found.start], &text.as_bytes()[found.end..]);
    text[found.clone()].contains(':')
        && (before.strip_suffix(':').is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_hexdigit()))
            || matches!(after, [b':', next, ..] if next.is_ascii_hexdigit()))
}

/// Where the minion's name, or its host's short name, stands as a word in `text`.
pub fn own_names(text: &str, minion: &MinionId) -> Vec<Range<usize>> {
    let full = minion.as_str();
    let short = full.split('.').next().unwrap_or(full);
    // A name such as `1` or `a` is too likely to mean something else.
    let is_distinct = |name: &str| name.len() >= 2 && name.contains(char::is_alphabetic);
    let shortest = if is_distinct(short) { short } else { full };
    // Most text has no name, and `contains` is the quickest way to learn that.
    if !is_distinct(shortest) || !text.contains(shortest) {
        return Vec::new();
    }
    let mut found = Vec::<Range<usize>>::new();
    for (at, _) in text.match_indices(shortest) {
        let is_here = |name: &&str| text[at..].starts_with(name) && text::is_word(text, at..at + name.len());
        if found.last().is_none_or(|last| last.end <= at)
            && let Some(name) = [full, shortest].into_iter().find(is_here)
        {
            found.push(at..at + name.len());
        }
    }
    found
}

pub fn without_own_name<'a>(text: &'a str, minion: &MinionId) -> Cow<'a, str> {
    let names = own_names(text, minion);
    if names.is_empty() {
        return text.into();
    }
    text::split_at(text, names).into_iter().map(|(part, is_name)| if is_name { OWN_NAME } else { part }).collect()
}

/// A reason without its noise, and that noise.
pub fn split_reason(reason: &str, minion: &MinionId) -> (String, Vec<String>) {
    let reason = without_own_name(reason, minion);
    let (noise, rest): (Vec<_>, Vec<_>) =
        text::split_at(&reason, Noise::InFailure.find(&reason)).into_iter().partition(|&(_, is_noise)| is_noise);
    (rest.into_iter().map(|(part, _)| part).collect(), noise.into_iter().map(|(part, _)| part.into()).collect())
}
