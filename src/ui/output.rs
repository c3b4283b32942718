//! What jobs print, cut to fit a page and sorted into lines that a style sheet can colour.

use std::cell::Cell;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::job::text;

const MAX_VALUE_BYTES: usize = 20 << 10;
/// A value gets this much even when the page's budget is spent.
const MIN_VALUE_BYTES: usize = 120;
const MAX_FIELDS: usize = 200;

/// About what the markup around one line or field takes.
const MARKUP_BYTES: usize = 40;

pub struct Block {
    pub label: String,
    /// Runs of lines, each with its class.
    pub runs: Vec<(&'static str, String)>,
    /// Bytes that are not shown.
    pub more: usize,
}

impl Block {
    pub fn is_short(&self) -> bool {
        matches!(self.runs.as_slice(), [("", text)] if text.len() < 100 && !text.contains('\n'))
    }
}

/// The bytes that a page may still show.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self(Cell::new(bytes))
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }

    fn spend(&self, bytes: usize) {
        self.0.set(self.0.get().saturating_sub(bytes));
    }

    /// A step's heading. Its markup counts against the budget too.
    pub fn line(&self, text: &str) -> String {
        let line = text::one_line(text);
        self.spend(line.len() + 4 * MARKUP_BYTES);
        line
    }

    pub fn text(&self, label: &str, whole: &str) -> Block {
        let is_diff = label.ends_with("diff") || whole.starts_with("--- ") || whole.starts_with("@@ ");
        let limit = self.0.get().clamp(MIN_VALUE_BYTES, MAX_VALUE_BYTES);
        let whole = text::cut_middle(whole.trim_end(), limit);
        let mut block = Block { label: text::one_line(label), runs: Vec::new(), more: whole.len() };
        // Usually enough for all of it, with its markup.
        let mut room = 2 * limit;
        self.spend(block.label.len() + MARKUP_BYTES);
        for line in whole.split_inclusive('\n') {
            let shown = &line[..line.floor_char_boundary(room)];
            let class = match line.as_bytes() {
                _ if !is_diff => "",
                [b'@', b'@', ..] | [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => "hunk",
                [b'+', ..] => "added",
                [b'-', ..] => "removed",
                _ => "",
            };
            // Escaping makes five bytes of some characters.
            let mut cost = shown.len() + 4 * shown.matches(['<', '>', '&', '"', '\'']).count();
            match block.runs.last_mut() {
                Some((last, run)) if *last == class => run.push_str(shown),
                _ => {
                    block.runs.push((class, shown.into()));
                    cost += MARKUP_BYTES;
                }
            }
            block.more -= shown.len();
            self.spend(cost);
            room = room.saturating_sub(cost);
            if room == 0 || shown.len() < line.len() {
                break;
            }
        }
        for (_, run) in &mut block.runs {
            *run = text::printable(run);
        }
        block
    }

    /// A step's changes or a return, as a block for each field that says something.
    pub fn fields(&self, value: &Value) -> Vec<Block> {
        let mut blocks = Vec::new();
        self.add_fields("", value, &mut blocks);
        blocks
    }

    fn add_fields(&self, label: &str, value: &Value, blocks: &mut Vec<Block>) {
        let plain = |value: &Value| value.as_str().map_or_else(|| format!("{value:#}"), Into::into);
        match value {
            Value::Object(map) if map.len() == 2 && map.contains_key("old") && map.contains_key("new") => {
                let side =
                    |key, sign| plain(&map[key]).lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
                let diff = side("old", "- ") + &side("new", "+ ");
                blocks.push(Block { label: text::one_line(label), ..self.text("diff", &diff) });
            }
            Value::Object(map) if label.matches('›').count() < 2 => {
                for (index, (key, item)) in map.iter().filter(|(key, _)| *key != "pid").enumerate() {
                    if blocks.len() >= MAX_FIELDS || (self.is_spent() && !blocks.is_empty()) {
                        blocks.push(self.text("…", &format!("{} more fields", map.len() - index)));
                        break;
                    }
                    let label = if label.is_empty() { key.clone() } else { format!("{label} › {key}") };
                    self.add_fields(&label, item, blocks);
                }
            }
            Value::String(text) if text.trim().is_empty() => {}
            Value::Array(lines) if !lines.is_empty() && lines.iter().all(Value::is_string) => {
                blocks.push(self.text(label, &lines.iter().map(plain).collect::<Vec<_>>().join("\n")));
            }
            other => blocks.push(self.text(label, &plain(other))),
        }
    }

    /// A return as JSON, or as its text if that is all it is.
    pub fn raw(&self, raw: &RawValue) -> Block {
        let parsed = (raw.get().len() <= 32 * MAX_VALUE_BYTES).then(|| serde_json::from_str(raw.get()).ok()).flatten();
        match parsed {
            Some(Value::String(text)) => self.text("", &text),
            Some(value) => self.text("", &format!("{value:#}")),
            None => self.text("", raw.get()),
        }
    }
}
