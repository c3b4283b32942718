//! Masking known secrets wherever they recur, whether they are known by value or only by fingerprint.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::job::{Outcome, Withheld, text};

pub const MASK: &str = "[redacted]";

pub trait Mask {
    /// In order and without overlaps. Of two that begin at one place, the longer.
    fn find(&self, text: &str) -> Vec<Range<usize>>;

    /// True if anything was masked.
    fn mask(&self, text: &mut String) -> bool {
        let found = self.find(text);
        if found.is_empty() {
            return false;
        }
        *text = masked(text, found);
        true
    }

    fn mask_value(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => self.mask(text),
            Value::Number(number) if self.find(number.as_str()).contains(&(0..number.as_str().len())) => {
                *value = MASK.into();
                true
            }
            Value::Array(items) => self.mask_values(items),
            Value::Object(map) => {
                let in_keys = rewrite_keys(map, |key| !self.find(key).is_empty(), |key| _ = self.mask(key));
                in_keys | self.mask_values(map.values_mut())
            }
            _ => false,
        }
    }

    fn mask_values<'a>(&self, values: impl IntoIterator<Item = &'a mut Value>) -> bool {
        values.into_iter().fold(false, |any, value| self.mask_value(value) | any)
    }

    fn mask_outcome(&self, outcome: &mut Outcome) -> bool {
        let mut has_masked = self.mask_value(&mut outcome.value);
        if let Some(error) = &mut outcome.error {
            has_masked |= self.mask(error);
        }
        for step in &mut outcome.steps {
            for text in [&mut step.id, &mut step.name, &mut step.comment] {
                has_masked |= self.mask(text);
            }
            has_masked |= self.mask_value(&mut step.changes);
        }
        has_masked
    }
}

/// `secrets` must be in order, and must not overlap.
pub fn masked(text: &str, secrets: impl IntoIterator<Item = Range<usize>>) -> String {
    let parts = text::split_at(text, secrets).into_iter();
    parts.map(|(part, is_secret)| if is_secret && !part.trim().is_empty() { MASK } else { part }).collect()
}

/// Rewrites the keys, if any `needs` it. Keys that become equal are numbered, so that no entry is lost.
pub fn rewrite_keys(
    map: &mut Map<String, Value>,
    needs: impl Fn(&str) -> bool,
    mut rewrite: impl FnMut(&mut String),
) -> bool {
    if !map.keys().any(|key| needs(key)) {
        return false;
    }
    for (index, (mut key, value)) in std::mem::take(map).into_iter().enumerate() {
        rewrite(&mut key);
        map.insert(if map.contains_key(&key) { format!("{key} ({})", index + 1) } else { key }, value);
    }
    true
}

/// Masks the whole return of a function that gives out secrets. The reason for a failure is kept.
pub fn withhold(outcome: &mut Outcome, withheld: &Withheld) {
    if withheld.funs.is_empty() {
        return;
    }
    if !withheld.is_all
        && let Value::Object(by_function) = &mut outcome.value
    {
        for (_, value) in by_function.iter_mut().filter(|(fun, _)| withheld.funs.contains(fun)) {
            *value = MASK.into();
        }
        return;
    }
    outcome.value = MASK.into();
    for step in &mut outcome.steps {
        step.changes = MASK.into();
    }
}
