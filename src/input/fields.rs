//! Takes typed fields out of a JSON object. Shell scripts quote numbers and booleans, so those are read as meant.

use std::fmt::Display;
use std::str::FromStr;

use serde_json::{Map, Value};
use strum::VariantNames;

use crate::job::{MAX_NESTING, text};

/// What is wrong with which field.
pub struct Fault {
    pub field: String,
    pub message: String,
}

/// Converts one value, or says what it must be.
pub type Converted<T> = Result<T, String>;

pub struct Fields {
    object: Map<String, Value>,
    /// Such as `steps[2].`, for an object inside a report.
    prefix: String,
    known: Vec<&'static str>,
}

impl Fields {
    pub fn new(object: Map<String, Value>, prefix: String) -> Self {
        Self { object, prefix, known: Vec::new() }
    }

    pub fn fault(&self, field: &str, message: impl Into<String>) -> Fault {
        Fault { field: format!("{}{}", self.prefix, text::one_line(field)), message: message.into() }
    }

    /// A field that is null counts as absent.
    pub fn optional<T>(
        &mut self,
        field: &'static str,
        convert: impl FnOnce(Value) -> Converted<T>,
    ) -> Result<Option<T>, Fault> {
        self.known.push(field);
        let value = self.object.swap_remove(field).filter(|value| !value.is_null());
        value.map(convert).transpose().map_err(|message| self.fault(field, message))
    }

    pub fn required<T>(
        &mut self,
        field: &'static str,
        convert: impl FnOnce(Value) -> Converted<T>,
    ) -> Result<T, Fault> {
        self.optional(field, convert)?.ok_or_else(|| self.fault(field, "is missing"))
    }

    /// A list whose items are converted one by one, so that a fault names the item.
    pub fn list<T>(&mut self, field: &'static str, convert: impl Fn(Value) -> Converted<T>) -> Result<Vec<T>, Fault> {
        let items = self.optional(field, |value| match value {
            Value::Array(items) => Ok(items),
            other => Err(must_be("a list", &other)),
        })?;
        let convert =
            |(index, item)| convert(item).map_err(|message| self.fault(&format!("{field}[{index}]"), message));
        items.unwrap_or_default().into_iter().enumerate().map(convert).collect()
    }

    /// Refuses what is left. A misspelt field that was ignored would lose what it says, in silence.
    pub fn finish(self) -> Result<(), Fault> {
        match self.object.keys().next() {
            Some(stray) => Err(self.fault(stray, format!("is unknown; the fields here are {}", self.known.join(", ")))),
            None => Ok(()),
        }
    }
}

pub fn must_be(wanted: &str, found: &Value) -> String {
    let found = match found {
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        Value::String(text) => format!("{:?}", text::cut(text, 60)),
        other => text::cut(&other.to_string(), 60).into_owned(),
    };
    format!("must be {wanted}, not {found}")
}

pub fn string(value: Value) -> Converted<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(must_be("text", &other)),
    }
}

/// Text, or a list of texts, which is joined by commas.
pub fn joined(value: Value, limit: usize) -> Converted<String> {
    let text = match value {
        Value::Array(items) => items.into_iter().map(string).collect::<Converted<Vec<_>>>()?.join(","),
        other => string(other)?,
    };
    if text.len() > limit { Err(format!("is {} bytes long, and the limit is {limit}", text.len())) } else { Ok(text) }
}

pub fn id<T: FromStr<Err: Display>>(value: Value) -> Converted<T> {
    string(value)?.parse().map_err(|error: T::Err| error.to_string())
}

pub fn word<T: FromStr + VariantNames>(value: Value) -> Converted<T> {
    let word = value.as_str().and_then(|text| text.parse().ok());
    word.ok_or_else(|| must_be(&format!("one of {}", T::VARIANTS.join(", ")), &value))
}

/// `wanted` describes `T`.
pub fn scalar<T: FromStr>(value: Value, wanted: &str) -> Converted<T> {
    let text = match &value {
        Value::String(text) => text.trim().to_ascii_lowercase(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => String::new(),
    };
    // Some languages write every number with a fraction.
    text.strip_suffix(".0").unwrap_or(&text).parse().map_err(|_| must_be(wanted, &value))
}

pub fn boolean(value: Value) -> Converted<bool> {
    scalar(value, "true or false")
}

/// Any JSON within the limit on nesting.
pub fn json(value: Value) -> Converted<Value> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    if depth(&value) > MAX_NESTING { Err(format!("has nesting deeper than {MAX_NESTING}")) } else { Ok(value) }
}
