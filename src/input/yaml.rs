//! YAML as plain JSON data. Tags mean nothing here, and neither aliases nor nesting can make a document grow without bound.

use std::borrow::Cow;
use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

use super::yaml_breaks::{add_line_feeds, remove_line_feeds};
use crate::job::{MAX_NESTING, RESERVED_KEY, text};

/// In one document, with its aliases spelled out.
const MAX_VALUES: usize = 2_000_000;
/// What anchors and aliases together may copy, counted as in [`ContentSize`].
const MAX_COPIED_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {fault}")]
pub struct YamlError {
    pub line: usize,
    pub fault: String,
}

/// How much a part of the document holds.
#[derive(Clone, Copy, Default, derive_more::Add, derive_more::Sub)]
struct ContentSize {
    values: usize,
    text_bytes: usize,
}

/// A list or map whose end is still to come.
#[derive(Default)]
struct Open {
    items: Vec<Value>,
    anchor: usize,
    size_before: ContentSize,
    deepest: usize,
}

struct Anchored {
    value: Value,
    size: ContentSize,
    depth: usize,
}

struct Builder {
    /// The first is the document.
    open: Vec<Open>,
    anchors: HashMap<usize, Anchored>,
    size: ContentSize,
    copied_bytes: usize,
    plain: fn(&str) -> Value,
}

/// One document. `plain` reads an unquoted scalar, on which the versions and users of YAML disagree.
pub fn parse(text: &str, plain: fn(&str) -> Value) -> Result<Value, YamlError> {
    let (anchors, size) = (HashMap::new(), ContentSize::default());
    let mut builder = Builder { open: vec![Open::default()], anchors, size, copied_bytes: 0, plain };
    let document = add_line_feeds(text);
    for parsed in Parser::new_from_str(&document) {
        let (mut event, span) =
            parsed.map_err(|error| YamlError { line: error.marker().line(), fault: text::one_line(error.info()) })?;
        if let (Cow::Owned(_), Event::Scalar(word, style, ..)) = (&document, &mut event)
            && *style != ScalarStyle::DoubleQuoted
        {
            *word = remove_line_feeds(word).into_owned().into();
        }
        builder.take(event).map_err(|fault| YamlError { line: span.start.line(), fault })?;
    }
    Ok(builder.open.pop().and_then(|mut root| root.items.pop()).unwrap_or_default())
}

/// Null, flags in any usual case, numbers as JSON spells them, and anything else as text.
pub fn as_in_json(word: &str) -> Value {
    match word {
        "" | "~" | "null" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ if word.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
            word.parse().map_or_else(|_| word.into(), Value::Number)
        }
        _ => word.into(),
    }
}

impl Builder {
    fn take(&mut self, event: Event<'_>) -> Result<(), String> {
        let size_before = self.size;
        match event {
            Event::DocumentStart(..) if self.size.values > 0 => Err("there is more than one document".into()),
            Event::Scalar(word, style, anchor, _) => {
                self.grow(ContentSize { values: 1, text_bytes: word.len() })?;
                let value = if style == ScalarStyle::Plain { (self.plain)(&word) } else { word.into_owned().into() };
                self.add(value, 0, anchor, size_before)
            }
            Event::SequenceStart(anchor, ..) | Event::MappingStart(anchor, ..) => {
                self.grow(ContentSize { values: 1, text_bytes: 0 })?;
                self.check_depth(1)?;
                self.open.push(Open { items: Vec::new(), anchor, size_before, deepest: 0 });
                Ok(())
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Open { items, anchor, size_before, deepest } =
                    self.open.pop().ok_or("a bracket is never opened")?;
                let value = if matches!(event, Event::SequenceEnd) { items.into() } else { map(items)?.into() };
                self.add(value, deepest + 1, anchor, size_before)
            }
            Event::Alias(anchor) => {
                let &Anchored { size, depth, .. } = self.anchors.get(&anchor).ok_or("an alias refers to itself")?;
                self.grow(size)?;
                self.copy(size)?;
                self.check_depth(depth)?;
                self.add(self.anchors[&anchor].value.clone(), depth, 0, size_before)
            }
            _ => Ok(()),
        }
    }

    /// Anchor 0 is none.
    fn add(&mut self, value: Value, depth: usize, anchor: usize, before: ContentSize) -> Result<(), String> {
        if anchor != 0 {
            let size = self.size - before;
            self.copy(size)?;
            self.anchors.insert(anchor, Anchored { value: value.clone(), size, depth });
        }
        let parent = self.open.last_mut().ok_or("a bracket is never opened")?;
        parent.deepest = parent.deepest.max(depth);
        parent.items.push(value);
        Ok(())
    }

    fn grow(&mut self, by: ContentSize) -> Result<(), String> {
        self.size = self.size + by;
        if self.size.values > MAX_VALUES { Err(format!("it holds more than {MAX_VALUES} values")) } else { Ok(()) }
    }

    fn copy(&mut self, size: ContentSize) -> Result<(), String> {
        self.copied_bytes += size.values * size_of::<Value>() + size.text_bytes;
        if self.copied_bytes > MAX_COPIED_BYTES {
            return Err(format!("its aliases expand to more than {} MiB", MAX_COPIED_BYTES >> 20));
        }
        Ok(())
    }

    fn check_depth(&self, depth: usize) -> Result<(), String> {
        if self.open.len() - 1 + depth > MAX_NESTING {
            return Err(format!("nesting is deeper than {MAX_NESTING}"));
        }
        Ok(())
    }
}

/// From keys and values in turn.
fn map(items: Vec<Value>) -> Result<Map<String, Value>, String> {
    let (mut map, mut items) = (Map::with_capacity(items.len() / 2), items.into_iter());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        match (key, value) {
            (Value::String(key), _) if key.starts_with(RESERVED_KEY) => {
                return Err(format!("a key must not start with `{RESERVED_KEY}`"));
            }
            (key, Value::Object(merged)) if key == "<<" => merge(&mut map, merged),
            (key, Value::Array(maps)) if key == "<<" && maps.iter().all(Value::is_object) => {
                merge(&mut map, maps.iter().filter_map(Value::as_object).flat_map(Map::clone));
            }
            (Value::String(key), value) => drop(map.insert(key, value)),
            // A key that is itself a map would double its escapes at each level.
            (Value::Array(_) | Value::Object(_), value) => drop(map.insert(format!("key {}", map.len() + 1), value)),
            (key, value) => drop(map.insert(key.to_string(), value)),
        }
    }
    Ok(map)
}

fn merge(map: &mut Map<String, Value>, merged: impl IntoIterator<Item = (String, Value)>) {
    for (key, value) in merged {
        map.entry(key).or_insert(value);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tags_are_plain_data_and_aliases_are_spelled_out() {
        let text = "--- !ruby/object:A\na: &x !ruby/object:B {n: 1, mode: 0644}\nb: {<<: *x, n: '2'}\n3: [~, True]\n";
        let expected = json!({ "a": { "n": 1, "mode": "0644" }, "b": { "n": "2", "mode": "0644" }, "3": [null, true] });
        assert_eq!(parse(text, as_in_json).unwrap(), expected);
        assert_eq!(parse("<<: [{a: 1}, {a: 2, b: 3}]", as_in_json).unwrap(), json!({ "a": 1, "b": 3 }));
    }

    #[test]
    fn line_and_paragraph_separators_are_read_as_libyaml_writes_them() {
        // `¶` stands for the character. Each value is as Ruby 3.1 wrote it.
        for (written, value) in [
            ("'a¶    b c'\n", "a¶b c"),
            ("'end¶    '\n", "end¶"),
            ("'a¶¶    b: \"c'\n", "a¶¶b: \"c"),
            ("|\n    l1\n    l2¶    l3\n", "l1\nl2¶l3\n"),
            ("|\n    a\n¶    b¶", "a\n¶b¶"),
            ("|-\n    a¶\n    b\n", "a¶\nb"),
            ("|-\n    a\n    b¶     c\n", "a\nb¶ c"),
            // And as YAML 1.2 would have it.
            ("a¶b\n", "a¶b"),
        ] {
            for separator in ["\u{2028}", "\u{2029}"] {
                let text = format!("logs:\n- message: {written}  level: err\n").replace('¶', separator);
                let expected = json!({ "logs": [{ "message": value.replace('¶', separator), "level": "err" }] });
                assert_eq!(parse(&text, as_in_json).unwrap(), expected);
            }
        }
    }

    #[test]
    fn what_would_grow_without_bound_is_refused() {
        let aliases = |first: &str, each: &dyn Fn(usize) -> String, count| {
            format!("a0: &a0 {first}\n")
                + &(1..count).map(|n| format!("a{n}: &a{n} {}\n", each(n - 1))).collect::<String>()
        };
        for (text, cause) in [
            (aliases("x", &|n| format!("[{}]", format!("*a{n},").repeat(9)), 12), "aliases expand"),
            (aliases(&"x".repeat(1 << 20), &|_| "[*a0]".into(), 100), "aliases expand"),
            (aliases("x", &|n| format!("[*a{n}]"), 200), "nesting"),
            ("- ".repeat(5000), "nesting"),
            ("a: &a [*a]".into(), "itself"),
            ("a: 1\n---\nb: 2".into(), "more than one"),
        ] {
            let error = parse(&text, as_in_json).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
