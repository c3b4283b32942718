//! Redacts a stream of output, in which a secret may be split between parts.
//!
//! Text that may be the start of a secret is held back until more comes. Everything else is passed on at once.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Rules;
use super::fingerprints::Fingerprints;
use super::mask::{Mask, masked};
use super::scan::Scan;
use super::text::{self, Found};

/// How much of what was passed on is kept, because it may hold the label of a secret that is still to come.
const CONTEXT_BYTES: usize = 256;

/// More than this is not held back. It is masked as far as it has come.
const MAX_HELD_BYTES: usize = 32 << 10;

/// Stands for the rest of an unfinished line. It completes any value, a URL's password and an XML element.
const CONTINUATION: &str = "xx@x</";

#[derive(Default, Serialize, Deserialize)]
pub struct StreamRedactor {
    context: String,
    held: String,
}

impl StreamRedactor {
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Gives what is now safe to store. After the part that `is_last`, nothing is held back.
    pub fn redact(&mut self, part: &str, is_last: bool, rules: &Rules, known: &mut Fingerprints) -> String {
        if rules.is_off {
            return part.into();
        }
        let begin = self.context.len();
        let mut text = [&self.context, &self.held, part].concat();
        let (unfinished, whole): (Vec<_>, Vec<_>) = labelled(&mut text, begin, is_last, rules)
            .into_iter()
            .partition(|found| !is_last && is_unfinished(&text, found));
        let mut scan = Scan::new(rules);
        for Found { at, is_doubtful } in whole.iter().filter(|found| found.at.start >= begin) {
            scan.learn(&text[at.clone()], *is_doubtful);
        }
        for secret in scan.secrets.values.iter() {
            known.add(secret);
        }

        let mut secrets =
            merged(whole.iter().chain(&unfinished).map(|found| found.at.clone()).chain(known.find(&text)));
        let may_be_known = known.unfinished(&text).filter(|_| !is_last);
        let first_unsafe = unfinished.iter().map(|found| found.at.start).chain(may_be_known).min();
        let safe_end = safe_end(first_unsafe, &secrets, text.len()).max(begin);
        secrets.retain(|secret| secret.end > begin && secret.start < safe_end);
        let within =
            secrets.into_iter().map(|secret| secret.start.max(begin) - begin..secret.end.min(safe_end) - begin);
        let safe = masked(&text[begin..safe_end], within);

        self.held = text.split_off(safe_end);
        self.context += &safe;
        self.context.drain(..self.context.ceil_char_boundary(self.context.len().saturating_sub(CONTEXT_BYTES)));
        self.context.shrink_to_fit();
        safe
    }
}

/// The labelled secrets that reach past `begin`. Unless the text `is_whole`, one may also reach past its end.
fn labelled(text: &mut String, begin: usize, is_whole: bool, rules: &Rules) -> Vec<Found> {
    let end = text.len();
    if !is_whole && !text.ends_with('\n') {
        *text += if text.ends_with('<') { "/" } else { CONTINUATION };
    }
    let mut found = text::find(text, rules);
    text.truncate(end);
    // A quote that was left open on a line that has been passed on is no secret's.
    found.retain(|Found { at, .. }| at.end > begin && !text[at.start.min(begin)..begin].contains('\n'));
    found
}

/// Where the text that must be held back begins. No secret is split there.
fn safe_end(first_unsafe: Option<usize>, secrets: &[Range<usize>], end: usize) -> usize {
    let at = first_unsafe.unwrap_or(end).min(end);
    let at = secrets.iter().find(|secret| secret.contains(&at)).map_or(at, |split| split.start);
    if end - at > MAX_HELD_BYTES { end } else { at }
}

/// A secret may go on if its line has not ended. So may one that has lines of its own, as a key or a YAML block does.
fn is_unfinished(text: &str, Found { at: secret, is_doubtful }: &Found) -> bool {
    let Some(after) = text.get(secret.end..) else { return true };
    if !is_doubtful && text::is_open(text, secret) {
        return true;
    }
    let begins_line = text[..secret.start].trim_end_matches([' ', '+', '-']).ends_with('\n');
    !after.contains(['\n', '\r']) || (begins_line && after.trim().is_empty())
}

fn merged(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = ranges.collect();
    ranges.sort_unstable_by_key(|range| range.start);
    let mut merged = Vec::<Range<usize>>::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use proptest::prelude::*;

    use super::super::{Key, StoredKey, StoredSecrets};
    use super::*;

    /// What each part lets through, and then what the end does. The job is known to have the secret `plum-orchard`.
    fn redact(parts: &[&str]) -> Vec<String> {
        let key = Rc::new(Key::new(&StoredKey::random().unwrap()).unwrap());
        let mut known = Fingerprints::new(key, StoredSecrets::default());
        known.add("plum-orchard");
        let (mut stream, rules) = (StreamRedactor::default(), Rules::default());
        let parts = parts.iter().map(|part| (*part, false)).chain([("", true)]);
        parts.map(|(part, is_last)| stream.redact(part, is_last, &rules, &mut known)).collect()
    }

    const SAMPLES: &[(&str, &str)] = &[
        ("as plum-orchard, ząb\nplum-orchard", "as [redacted], ząb\n[redacted]"),
        ("a\npassword=november1 ok\nagain november1\n", "a\npassword=[redacted] ok\nagain [redacted]\n"),
        ("{\"token\": \"two words\"}\nok\n", "{\"token\": \"[redacted]\"}\nok\n"),
        ("go --password hunter-22 -v\n", "go --password [redacted] -v\n"),
        ("to postgres://me:hunter-22@db:5432/x\n", "to postgres://me:[redacted]@db:5432/x\n"),
        ("<password>hunter-22</password>\n", "<password>[redacted]</password>\n"),
        ("password: |\n  line-one\n  line-two\nport: 1\n", "password: |\n  [redacted]\nport: 1\n"),
        (
            "k\n-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\nBgkqhkiG9w0B\n-----END PRIVATE KEY-----\nok\n",
            "k\n-----BEGIN PRIVATE KEY-----[redacted]-----END PRIVATE KEY-----\nok\n",
        ),
        ("\"credentials\": {\n  \"id\": \"AKIA123456\"\n}\nok\n", "\"credentials\": [redacted]\nok\n"),
        ("password=\"one\nsecond-line\"\nok\n", "password=\"[redacted]\"\nok\n"),
        (
            "db_\x1b[01;31m\x1b[Kpass\x1b[m\x1b[Kword=grepped456\n",
            "db_\x1b[01;31m\x1b[Kpass\x1b[m\x1b[Kword=[redacted]\n",
        ),
        (
            "\x1b[32mtoken=\x1b[1mgreen-99\x1b[0m\nas green-99\n",
            "\x1b[32mtoken=\x1b[1m[redacted]\x1b[0m\nas [redacted]\n",
        ),
        (
            "needs -----BEGIN PRIVATE KEY-----\nit has failed\nok\n",
            "needs -----BEGIN PRIVATE KEY-----\nit has failed\nok\n",
        ),
        ("a=true, http://host:80/a plum-pie\n", "a=true, http://host:80/a plum-pie\n"),
    ];

    #[test]
    fn a_secret_is_masked_wherever_the_parts_are_split() {
        for &(text, expected) in SAMPLES {
            for (at, _) in text.char_indices() {
                assert_eq!(redact(&[&text[..at], &text[at..]]).concat(), expected, "split at {at}");
            }
            let characters: Vec<_> = text.split_inclusive(|_| true).collect();
            assert_eq!(redact(&characters).concat(), expected);
        }
    }

    #[test]
    fn whole_lines_and_words_are_not_held_back() {
        assert_eq!(redact(&["one\n", "50%\r", "Continue? "]), ["one\n", "50%\r", "Continue? ", ""]);
    }

    proptest! {
        #![proptest_config(crate::job::testing::seeded(500))]

        #[test]
        fn any_parts_can_be_redacted(parts in prop::collection::vec(
            r#"(password|<token>|</|://|-----BEGIN PRIVATE KEY-----|plum-|orchard|[ =:@'"\\{}\[\]|\né-]){0,6}"#, 0..6,
        )) {
            let shown = redact(&Vec::from_iter(parts.iter().map(String::as_str))).concat();
            prop_assert!(!shown.contains("plum-orchard"));
        }
    }
}
