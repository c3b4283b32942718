//! From Salt's msgpack to JSON. What JSON has no type for is spelled out, so that nothing is lost.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::civil::DateTime;
use rmpv::ValueRef;
use serde_json::{Map, Number, Value, json};

use crate::job::{MAX_NESTING, RESERVED_KEY};

const EXT_DATETIME: i8 = 78;
const EXT_CONSTANT: i8 = 79;

const TOO_DEEP: &str = "VALUE_TOO_DEEP";

/// A value that contains one of these was converted or cut, so it cannot be sent back to Salt.
pub const STAND_INS: [&str; 4] = [TOO_DEEP, "\"$base64\"", "\"$constant\"", "\"$ext\""];

#[derive(Default)]
pub struct Decoder {
    /// Something was nested too deeply, and replaced by [`TOO_DEEP`].
    pub has_cut: bool,
}

impl Decoder {
    pub fn decode(&mut self, mut bytes: &[u8]) -> Result<Value, rmpv::decode::Error> {
        // One level for the event itself: the limit is on its return or arguments.
        Ok(self.convert(&rmpv::decode::read_value_ref(&mut bytes)?, MAX_NESTING + 1))
    }

    fn convert(&mut self, packed: &ValueRef<'_>, levels: usize) -> Value {
        match packed {
            ValueRef::Nil => Value::Null,
            ValueRef::Boolean(flag) => Value::Bool(*flag),
            ValueRef::Integer(number) => number.as_i64().map_or_else(|| number.as_u64().into(), Value::from),
            ValueRef::F32(number) => float(f64::from(*number)),
            ValueRef::F64(number) => float(*number),
            ValueRef::String(text) => text_or_bytes(text.as_bytes()),
            ValueRef::Binary(bytes) => text_or_bytes(bytes),
            ValueRef::Array(_) | ValueRef::Map(_) | ValueRef::Ext(EXT_CONSTANT, _) if levels == 0 => {
                self.has_cut = true;
                TOO_DEEP.into()
            }
            ValueRef::Array(items) => items.iter().map(|item| self.convert(item, levels - 1)).collect(),
            ValueRef::Map(entries) => self.map(entries, levels - 1).into(),
            ValueRef::Ext(code, bytes) => {
                let known = match *code {
                    EXT_DATETIME => datetime(bytes),
                    EXT_CONSTANT => {
                        let pair = rmpv::decode::read_value_ref(&mut &**bytes).ok();
                        pair.map(|pair| json!({ "$constant": self.convert(&pair, levels - 1) }))
                    }
                    _ => None,
                };
                known.unwrap_or_else(|| json!({ "$ext": code, "$base64": BASE64_STANDARD.encode(bytes) }))
            }
        }
    }

    fn map(&mut self, entries: &[(ValueRef<'_>, ValueRef<'_>)], levels: usize) -> Map<String, Value> {
        let mut map = Map::with_capacity(entries.len());
        for (index, (key, value)) in entries.iter().enumerate() {
            let mut key = match self.convert(key, levels.min(2)) {
                Value::String(text) => text,
                other => other.to_string(),
            };
            if key.starts_with(RESERVED_KEY) {
                key.insert(0, '#');
            }
            // Python keeps 1 and "1" apart.
            while map.contains_key(&key) {
                key = format!("{key}#{}", index + 1);
            }
            map.insert(key, self.convert(value, levels));
        }
        map
    }
}

fn float(number: f64) -> Value {
    match Number::from_f64(number) {
        Some(finite) => finite.into(),
        None if number.is_nan() => "NaN".into(),
        None if number > 0.0 => "Infinity".into(),
        None => "-Infinity".into(),
    }
}

fn text_or_bytes(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| json!({ "$base64": BASE64_STANDARD.encode(bytes) }), Value::from)
}

/// Salt drops the zone, so this has none either.
fn datetime(bytes: &[u8]) -> Option<Value> {
    Some(DateTime::strptime("%4Y%m%dT%H:%M:%S%.f", bytes).ok()?.to_string().into())
}
