//! Cutting the output that a group shows down to a bounded size.

use serde_json::Value;

use crate::job::text;

pub const SAMPLE_BYTES: usize = 128 << 10;
const STRING_BYTES: usize = 16 << 10;

pub struct SampleBudget {
    bytes: usize,
    pub has_cut: bool,
}

impl SampleBudget {
    pub fn new() -> Self {
        Self { bytes: SAMPLE_BYTES, has_cut: false }
    }

    /// Even with no bytes left, enough stays to say what a thing is.
    pub fn fit_text(&mut self, text: &mut String) {
        let limit = self.bytes.clamp(100, STRING_BYTES);
        if text.len() > limit {
            *text = text::cut_middle(text, limit).into_owned();
            self.has_cut = true;
        }
        self.bytes = self.bytes.saturating_sub(text.len());
    }

    fn keeps(&mut self, item: &mut Value, key_bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_sub(key_bytes + 8);
        let is_kept = self.bytes > 0;
        if is_kept {
            self.fit(item)
        } else {
            self.has_cut = true
        }
        is_kept
    }

    pub fn fit(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.fit_text(text),
            Value::Array(items) => items.retain_mut(|item| self.keeps(item, 0)),
            Value::Object(map) => map.retain(|key, item| self.keeps(item, key.len())),
            _ => {}
        }
    }
}
