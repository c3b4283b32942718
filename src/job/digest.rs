//! Finds results that differ only in times, process ids and the minion's own name.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use super::outcome::hash_token;
use super::{MinionId, Step, StepStatus};

/// Keys whose values differ on every run.
const VOLATILE_KEYS: &[&str] = &[
    "pid",
    "duration",
    "duration_ms",
    "start_time",
    "end_time",
    "time",
    "timestamp",
    "_stamp",
    "transaction_uuid",
    "configuration_version",
];

/// Times, pids and durations. A duration needs two decimals: `timeout 30s` in a diff is a setting.
static VOLATILE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(?:\d{4}-\d\d-\d\d[T ]|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w{3} +\d+ |\b)(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:[.,]\d+)?\b";
    Regex::new(&format!(r"(?-u){time}|(?i:\bpid)[ :=]+\d+|\b\d+\.\d{{2,}} ?(?:ms|s|secs?|seconds)\b"))
        .expect("a valid regex")
});

/// Stands for the minion's name in text that several minions share.
const OWN_NAME: &str = "‹minion›";

/// `text` with the minion's name, and its host's short name, replaced wherever they stand as a word.
pub fn without_own_name<'a>(text: &'a str, minion: &MinionId) -> Cow<'a, str> {
    let name = minion.as_str();
    let mut text = Cow::Borrowed(text);
    for name in [name, name.split('.').next().unwrap_or(name)] {
        // A name such as `1` or `a` is too likely to mean something else.
        if name.len() < 2 || !name.contains(char::is_alphabetic) || !text.contains(name) {
            continue;
        }
        let (mut replaced, mut copied) = (String::new(), 0);
        for (at, _) in text.match_indices(name) {
            if !text[..at].ends_with(char::is_alphanumeric)
                && !text[at + name.len()..].starts_with(char::is_alphanumeric)
            {
                replaced.extend([&text[copied..at], OWN_NAME]);
                copied = at + name.len();
            }
        }
        text = Cow::Owned(replaced + &text[copied..]);
    }
    text
}

/// A hash that is equal for like results. It is stored, but changing it only splits the groups of running jobs.
pub struct ResultDigest<'a> {
    minion: &'a MinionId,
    hasher: Xxh3,
}

impl<'a> ResultDigest<'a> {
    /// Hashes the notable steps, or the value if there are no steps.
    pub fn of_return(minion: &'a MinionId, value: &Value, steps: &[Step]) -> u64 {
        Self::of(minion, |digest| {
            if steps.is_empty() {
                digest.value(value);
            }
            for step in steps.iter().filter(|step| step.is_notable()) {
                digest.step(step);
            }
        })
    }

    /// Hashes every failed step, because the one-line reason is too short to tell causes apart.
    pub fn of_failure(minion: &'a MinionId, steps: &[Step]) -> u64 {
        Self::of(minion, |digest| {
            for step in steps.iter().filter(|step| step.status == StepStatus::Failed) {
                digest.text(&step.id);
                digest.text(&step.comment);
                digest.value(&step.changes["stderr"]);
            }
        })
    }

    pub fn of_step(minion: &'a MinionId, step: &Step) -> u64 {
        Self::of(minion, |digest| digest.step(step))
    }

    pub fn of_text(minion: &'a MinionId, text: &str) -> u64 {
        Self::of(minion, |digest| digest.text(text))
    }

    fn of(minion: &'a MinionId, add: impl FnOnce(&mut Self)) -> u64 {
        let mut digest = Self { minion, hasher: Xxh3::new() };
        add(&mut digest);
        digest.hasher.digest()
    }

    fn step(&mut self, step: &Step) {
        for text in [&step.id, &step.name, step.status.as_str(), &step.comment] {
            self.text(text);
        }
        self.value(&step.changes);
    }

    fn text(&mut self, text: &str) {
        let text = without_own_name(text, self.minion);
        let stable = VOLATILE_TEXT.replace_all(&text, |found: &Captures<'_>| {
            let (before, after) = (&text[..found.get_match().start()], &text.as_bytes()[found.get_match().end()..]);
            // Part of a MAC or an IPv6 address can look like a time.
            let is_in_address =
                before.strip_suffix(':').is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_hexdigit()))
                    || matches!(after, [b':', next, ..] if next.is_ascii_hexdigit());
            if is_in_address { found[0].to_owned() } else { String::new() }
        });
        hash_token(&mut self.hasher, b'"', &stable);
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                hash_token(&mut self.hasher, b'[', "");
                for item in items {
                    self.value(item);
                }
                hash_token(&mut self.hasher, b']', "");
            }
            Value::Object(map) => {
                let mut entries: Vec<_> =
                    map.iter().filter(|(key, _)| !VOLATILE_KEYS.contains(&key.as_str())).collect();
                entries.sort_unstable_by_key(|&(key, _)| key);
                hash_token(&mut self.hasher, b'{', "");
                for (key, item) in entries {
                    self.text(key);
                    self.value(item);
                }
                hash_token(&mut self.hasher, b'}', "");
            }
            scalar => hash_token(&mut self.hasher, b'=', &scalar.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_times_pids_and_the_minions_own_name_are_ignored() {
        let (web1, web10) = (MinionId::lossy("web1.example.org"), MinionId::lossy("web10.example.org"));
        for (one, other, are_alike) in [
            (json!({ "pid": 1, "stdout": "ok" }), json!({ "stdout": "ok", "pid": 2 }), true),
            (json!("hi web1.example.org, or web1"), json!("hi web10.example.org, or web10"), true),
            (json!({ "/etc/web1.conf": 1 }), json!({ "/etc/web10.conf": 1 }), true),
            (json!("2026-01-01T10:00:00.5 PID 7 took 1.25s"), json!("2026-01-02T11:22:33.75 PID 88 took 13.50s"), true),
            (json!("talks to web10"), json!("talks to web10"), false),
            (json!("+timeout 30s"), json!("+timeout 60s"), false),
            (json!("52:54:00:12:34:56"), json!("52:54:00:12:34:11"), false),
            (json!("nginx 1.24.0"), json!("nginx 1.26.0"), false),
            (json!(["a", "b"]), json!([["a"], "b"]), false),
            (json!(true), json!("true"), false),
        ] {
            let digests = [ResultDigest::of_return(&web1, &one, &[]), ResultDigest::of_return(&web10, &other, &[])];
            assert_eq!(digests[0] == digests[1], are_alike, "{one}");
        }
    }
}
