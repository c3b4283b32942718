//! What jobs print, cut to fit a page and sorted into lines that a style sheet can colour.

use std::cell::Cell;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::job::{Step, text};

const MAX_VALUE_BYTES: usize = 20 << 10;
/// A value gets this much even when the page's budget is spent.
const MIN_VALUE_BYTES: usize = 120;
const MAX_FIELDS: usize = 200;

/// About what the markup around one line or field takes.
const MARKUP_BYTES: usize = 40;

/// Text in pieces, each with whether it varies between the minions of a group.
pub type Marked = Vec<(String, bool)>;

pub struct Block {
    pub label: Marked,
    /// Runs of lines, each with its class.
    pub runs: Vec<(&'static str, Marked)>,
    /// Bytes that are not shown.
    pub more: usize,
}

impl Block {
    pub fn is_short(&self) -> bool {
        let is_short = |pieces: &Marked| {
            pieces.iter().map(|(text, _)| text.len()).sum::<usize>() < 100
                && !pieces.iter().any(|(text, _)| text.contains('\n'))
        };
        matches!(self.runs.as_slice(), [("", pieces)] if is_short(pieces))
    }
}

/// The bytes that part of a page may still show, and the words to mark in them.
pub struct Budget {
    left: Cell<usize>,
    has_cut: Cell<bool>,
    varying: Option<AhoCorasick>,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { left: bytes.into(), has_cut: false.into(), varying: None }
    }

    pub fn marking(self, words: &[String]) -> Self {
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(words).ok();
        Self { varying: if words.is_empty() { None } else { build() }, ..self }
    }

    pub fn is_spent(&self) -> bool {
        self.left.get() == 0
    }

    /// Whether anything may have been left out so far.
    pub fn has_cut(&self) -> bool {
        self.has_cut.get() || self.is_spent()
    }

    fn spend(&self, bytes: usize) {
        self.left.set(self.left.get().saturating_sub(bytes));
    }

    pub fn marked(&self, text: &str) -> Marked {
        let found = self.varying.iter().flat_map(|words| words.find_iter(text)).map(|found| found.range());
        let pieces = text::split_at(text, found.filter(|found| text::is_word(text, found.clone())));
        self.spend(pieces.len() / 2 * "<mark></mark>".len());
        pieces.into_iter().map(|(piece, varies)| (piece.into(), varies)).collect()
    }

    /// A step's heading. Its markup counts against the budget too.
    pub fn line(&self, text: &str) -> Marked {
        self.spend(4 * MARKUP_BYTES);
        self.line_of(text)
    }

    fn line_of(&self, text: &str) -> Marked {
        let line = text::one_line(text);
        self.has_cut.set(self.has_cut.get() || line.ends_with('…'));
        self.spend(line.len());
        self.marked(&line)
    }

    pub fn text(&self, label: &str, whole: &str) -> Block {
        let is_diff = label.ends_with("diff") || whole.starts_with("--- ") || whole.starts_with("@@ ");
        let limit = self.left.get().clamp(MIN_VALUE_BYTES, MAX_VALUE_BYTES);
        let is_too_long = whole.trim_end().len() > limit;
        let mut runs = Vec::<(&str, String)>::new();
        let whole = text::cut_middle(whole.trim_end(), limit);
        let mut block = Block { label: self.line_of(label), runs: Vec::new(), more: whole.len() };
        // Usually enough for all of it, with its markup.
        let mut room = 2 * limit;
        self.spend(MARKUP_BYTES);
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
            match runs.last_mut() {
                Some((last, run)) if *last == class => run.push_str(shown),
                _ => {
                    runs.push((class, shown.into()));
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
        block.runs = runs.into_iter().map(|(class, run)| (class, self.marked(&text::printable(&run)))).collect();
        self.has_cut.set(self.has_cut.get() || is_too_long || block.more > 0);
        block
    }

    pub fn changes(&self, step: &Step) -> Vec<Block> {
        self.fields(&step.without_command_pid().changes)
    }

    /// A return that is the whole answer, so that even an empty one is shown.
    pub fn answer(&self, value: &Value) -> Vec<Block> {
        let blocks = self.fields(value);
        if blocks.is_empty() { vec![self.text("", &value.to_string())] } else { blocks }
    }

    /// A step's changes or a return, as a block for each field that says something.
    fn fields(&self, value: &Value) -> Vec<Block> {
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
                blocks.push(Block { label: self.line_of(label), ..self.text("diff", &diff) });
            }
            Value::Object(map) if label.matches('›').count() < 2 && (label.is_empty() || !map.is_empty()) => {
                for (index, (key, item)) in map.iter().enumerate() {
                    if blocks.len() >= MAX_FIELDS || (self.is_spent() && !blocks.is_empty()) {
                        self.has_cut.set(true);
                        blocks.push(self.text("…", &text::count(map.len() - index, "more field")));
                        break;
                    }
                    let label = if label.is_empty() { key.clone() } else { format!("{label} › {key}") };
                    self.add_fields(&label, item, blocks);
                }
            }
            Value::String(text) if text.trim().is_empty() && matches!(label, "" | "stdout" | "stderr") => {}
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
