//! What the store keeps of a job's secrets: enough to recognise each in a text, and not the secret itself.
//!
//! A redactor knows only the secrets that it has seen since it started. The journal uses these to mask the others.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::key::Key;
use super::mask::{Mask, withhold};
use crate::job::{Change, KnownSecrets, Progress, Report, Return, Withheld};

const MAX_FINGERPRINTS: usize = 4096;

/// A longer secret is recognised by this much of its start, which bounds the work at each place in a text.
const DIGESTED_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Fingerprint {
    start: u16,
    bytes: usize,
    digest: u64,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredSecrets {
    fingerprints: BTreeSet<Fingerprint>,
    /// If none has, a secret cannot begin before the last space of a text that stops short.
    any_has_space: bool,
    /// Those of the job's call are all among them.
    covers_call: bool,
    has_overflowed: bool,
    withheld: Withheld,
}

impl StoredSecrets {
    /// Roughly the memory that it takes to load, use and store them.
    pub fn weight(&self) -> usize {
        (1 << Key::START_BITS) + self.fingerprints.len() * 256
    }
}

pub struct Fingerprints {
    key: Rc<Key>,
    pub stored: StoredSecrets,
    pub has_changed: bool,
    /// For each possible start, whether a fingerprint has it.
    starts: Vec<bool>,
    /// A job's reports mostly bring the same values, which need to be digested only once.
    last_values: Arc<BTreeSet<String>>,
}

impl Fingerprints {
    pub fn new(key: Rc<Key>, stored: StoredSecrets) -> Self {
        let mut starts = vec![false; 1 << Key::START_BITS];
        for fingerprint in &stored.fingerprints {
            starts[usize::from(fingerprint.start)] = true;
        }
        Self { key, stored, has_changed: false, starts, last_values: Arc::default() }
    }

    pub fn withholds_output(&self) -> bool {
        !self.stored.withheld.funs.is_empty()
    }

    pub(super) fn add(&mut self, secret: &str) {
        let bytes = secret.as_bytes();
        let digest = self.key.digest(&bytes[..bytes.len().min(DIGESTED_BYTES)]);
        self.stored.any_has_space |= secret.contains(char::is_whitespace);
        self.insert(Fingerprint { start: self.key.start(bytes), bytes: bytes.len(), digest });
    }

    fn insert(&mut self, fingerprint: Fingerprint) {
        if self.stored.fingerprints.contains(&fingerprint) {
            return;
        }
        if self.stored.fingerprints.len() < MAX_FINGERPRINTS {
            self.stored.fingerprints.insert(fingerprint);
            self.starts[usize::from(fingerprint.start)] = true;
            self.has_changed = true;
        } else {
            self.has_changed |= !std::mem::replace(&mut self.stored.has_overflowed, true);
        }
    }

    pub fn inherit(&mut self, other: &StoredSecrets) {
        self.stored.any_has_space |= other.any_has_space;
        for &fingerprint in &other.fingerprints {
            self.insert(fingerprint);
        }
    }

    /// Adds what the report's redactor knew. Gives the report once more, if that redactor did not know everything.
    pub fn redact(&mut self, report: &Report) -> Option<Report> {
        let known = report.secrets.clone().unwrap_or_default();
        self.learn(&known, report.knew_secrets);
        let knew_all = known.values.len() == self.stored.fingerprints.len()
            && known.withheld == self.stored.withheld
            && report.knew_secrets == self.stored.covers_call;
        let is_output = matches!(report.change, Change::Printed(..));
        (!knew_all && !is_output).then(|| self.masked(report.clone()))
    }

    fn learn(&mut self, known: &KnownSecrets, covers_call: bool) {
        if !Arc::ptr_eq(&known.values, &self.last_values) {
            for secret in known.values.iter() {
                self.add(secret);
            }
            self.last_values = known.values.clone();
        }
        let stored = &mut self.stored;
        if covers_call && !stored.covers_call {
            stored.covers_call = true;
            self.has_changed = true;
        }
        if known.has_overflowed && !stored.has_overflowed {
            stored.has_overflowed = true;
            self.has_changed = true;
        }
        if !known.withheld.funs.is_empty() && known.withheld != stored.withheld {
            stored.withheld = known.withheld.clone();
            self.has_changed = true;
        }
    }

    fn masked(&self, mut report: Report) -> Report {
        report.knew_secrets = self.stored.covers_call;
        match &mut report.change {
            Change::Announced(announcement) => {
                let call = &mut announcement.call;
                let mut args: Vec<Value> = serde_json::from_str(call.arg.get()).unwrap_or_default();
                if self.mask(&mut call.tgt) | self.mask_values(&mut args) {
                    call.replace_arg(&args);
                }
            }
            Change::Returned(minion, returned) => {
                let mut outcome = returned.unpack();
                if self.mask_outcome(&mut outcome) || self.withholds_output() {
                    withhold(&mut outcome, &self.stored.withheld);
                    *returned = Return::new(minion, outcome);
                }
            }
            Change::Progressed(_, progress) if self.stored.has_overflowed => progress.step = None,
            Change::Progressed(_, Progress { step: Some(text), .. })
            | Change::Stopped { reason: text, .. }
            | Change::Closed { reason: Some(text), .. } => _ = self.mask(text),
            _ => {}
        }
        report
    }

    /// The lengths of the secrets with this start, longest first. Many may share both, as tokens of one kind do.
    fn lengths(&self, start: u16) -> impl Iterator<Item = usize> {
        let longest_below = move |bytes: usize| {
            let shorter = Fingerprint { start, bytes: 0, digest: 0 }..Fingerprint { start, bytes, digest: 0 };
            self.stored.fingerprints.range(shorter).next_back().map(|fingerprint| fingerprint.bytes)
        };
        let longest = if self.starts[usize::from(start)] { longest_below(usize::MAX) } else { None };
        std::iter::successors(longest, move |&bytes| longest_below(bytes))
    }

    /// The length of the longest secret with which `text` begins.
    fn secret_at(&self, text: &[u8]) -> Option<usize> {
        let start = self.key.start(text);
        let mut of_long = None;
        self.lengths(start).filter(|&bytes| bytes <= text.len()).find(|&bytes| {
            let digest = match bytes {
                ..DIGESTED_BYTES => self.key.digest(&text[..bytes]),
                _ => *of_long.get_or_insert_with(|| self.key.digest(&text[..DIGESTED_BYTES])),
            };
            self.stored.fingerprints.contains(&Fingerprint { start, bytes, digest })
        })
    }

    /// The first place at which a secret may begin that more text would complete.
    pub(super) fn unfinished(&self, text: &str) -> Option<usize> {
        let longest = self.stored.fingerprints.iter().map(|fingerprint| fingerprint.bytes).max()?;
        let ends_secret = |c: char| c == '\n' || (c.is_whitespace() && !self.stored.any_has_space);
        let last_word = text.rsplit(ends_secret).next().unwrap_or("");
        let first = text.ceil_char_boundary(text.len() - last_word.len().min(longest));
        text[first..].char_indices().map(|(at, _)| first + at).find(|&at| {
            let rest = &text.as_bytes()[at..];
            rest.len() < Key::START_BYTES || self.lengths(self.key.start(rest)).next() > Some(rest.len())
        })
    }
}

impl Mask for Fingerprints {
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::<Range<usize>>::new();
        if self.stored.fingerprints.is_empty() {
            return found;
        }
        for (at, _) in text.char_indices() {
            if found.last().is_some_and(|last| at < last.end) {
                continue;
            }
            found.extend(self.secret_at(&text.as_bytes()[at..]).map(|bytes| at..text.ceil_char_boundary(at + bytes)));
        }
        found
    }
}
