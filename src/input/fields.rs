//! Reads requests into serde types, with errors that name the field and say what it must be.
//!
//! The types here read one field each. Shell scripts quote numbers and booleans, so those are read as meant.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use serde::de::value::MapDeserializer;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use strum::VariantNames;

use crate::job::{Jid, MAX_NESTING, MinionId, text};

/// A JSON object whose values are not parsed yet. Of a repeated key, the last counts.
pub type Object<'a> = BTreeMap<String, &'a RawValue>;

pub struct FieldError {
    pub field: String,
    /// It goes on from the field's name, as in "must be a number".
    pub fault: String,
}

impl FieldError {
    pub fn new(field: &str, fault: impl Into<String>) -> Self {
        Self { field: text::one_line(field), fault: fault.into() }
    }
}

pub fn from_object<'a, T: Deserialize<'a>>(
    object: impl IntoIterator<Item = (String, &'a RawValue)>,
) -> Result<T, FieldError> {
    read(MapDeserializer::new(object.into_iter()), "is unknown; the fields here are")
}

/// Rewords serde's own errors for people who send requests. `is_unknown` leads up to the list of known fields.
pub fn read<'a, T: Deserialize<'a>>(
    from: impl Deserializer<'a, Error = serde_json::Error>,
    is_unknown: &str,
) -> Result<T, FieldError> {
    serde_path_to_error::deserialize(from).map_err(|error| {
        let message = super::json::cause(error.inner());
        let fault = if let Some(field) = message.strip_prefix("missing field `") {
            return FieldError::new(field.trim_end_matches('`'), "is missing");
        } else if message.starts_with("unknown field `") {
            let expected = message.rsplit_once("`, expected ").map_or("`none`", |(_, expected)| expected);
            format!("{is_unknown} {}", expected.split('`').skip(1).step_by(2).collect::<Vec<_>>().join(", "))
        } else if message.starts_with("invalid type: ") {
            // Only lists are left to serde.
            "must be a list".into()
        } else {
            message
        };
        FieldError::new(&error.path().to_string(), fault)
    })
}

/// A query or a form as a JSON object. The values of a repeated key become a list.
pub fn from_pairs(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Map<String, Value> {
    let mut object = Map::new();
    for (key, value) in pairs {
        match object.entry(key).or_insert(Value::Null) {
            absent @ Value::Null => *absent = value.into(),
            Value::Array(values) => values.push(value.into()),
            first => *first = json!([first.take(), value.into()]),
        }
    }
    object
}

/// A value, or else what it must be.
pub type Converted<T> = Result<T, String>;

/// A field is parsed from its own text, which keeps its numbers exactly as they were written.
pub fn convert<'de, D: Deserializer<'de>, T>(from: D, convert: fn(Value) -> Converted<T>) -> Result<T, D::Error> {
    let converted = match serde_json::from_str(Box::<RawValue>::deserialize(from)?.get()) {
        Ok(Value::Null) => Err("is missing".into()),
        Ok(value) => convert(value),
        Err(error) if super::json::is_too_deep(&error) => Err(too_deep()),
        Err(error) => Err(format!("is invalid JSON: {}", super::json::cause(&error))),
    };
    converted.map_err(serde::de::Error::custom)
}

/// Declares the types of fields: `Name(what it holds) = how it is converted from JSON, its schema;`
macro_rules! field_types {
    ($($name:ident($inner:ty) = $convert:expr, $schema:tt;)*) => {$(
        pub struct $name(pub $inner);

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                $crate::input::fields::convert(from, $convert).map(Self)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::Schema::try_from(serde_json::json!($schema)).expect("a schema is an object")
            }
        }
    )*};
}
pub(crate) use field_types;

field_types! {
    Text(String) = string, { "type": "string" };
    Flag(bool) = |value| scalar(value, "true or false"), { "type": "boolean" };
    AnyJson(Value) = json, {};
    Arguments(Vec<Value>) = |value| json(value).map(as_list), {};
    JidText(Jid) = parsed, (id_schema());
    MinionText(MinionId) = parsed, (id_schema());
}

pub fn id_schema() -> Value {
    json!({ "type": "string", "minLength": 1, "maxLength": 255 })
}

pub fn one_or_list(item: Value) -> Value {
    json!({ "anyOf": [item, { "type": "array", "items": item }] })
}

/// A list as it is, and anything else as a list of one.
pub fn as_list(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { vec![value] }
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
    let text = as_list(value).into_iter().map(string).collect::<Converted<Vec<_>>>()?.join(",");
    if text.len() > limit { Err(format!("is {} bytes long, and the limit is {limit}", text.len())) } else { Ok(text) }
}

pub fn parsed<T: FromStr<Err: Display>>(value: Value) -> Converted<T> {
    string(value)?.parse().map_err(|error: T::Err| error.to_string())
}

pub fn word<T: FromStr + VariantNames>(value: Value) -> Converted<T> {
    one_of(value, T::VARIANTS)
}

pub fn one_of<T: FromStr>(value: Value, words: &[&str]) -> Converted<T> {
    let word = value.as_str().filter(|text| words.contains(text)).and_then(|text| text.parse().ok());
    word.ok_or_else(|| must_be(&format!("one of {}", words.join(", ")), &value))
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

/// Any JSON within the limit on nesting.
pub fn json(value: Value) -> Converted<Value> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    if depth(&value) > MAX_NESTING { Err(too_deep()) } else { Ok(value) }
}

fn too_deep() -> String {
    format!("has nesting deeper than {MAX_NESTING}")
}
