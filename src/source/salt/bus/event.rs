//! A decoded event of the bus, and forgiving access to its fields: any minion can put anything on the bus.

use serde_json::{Map, Value};

use super::frame::BusFrame;
use super::json;
use super::msgpack::{self, Decoded};
use crate::job::{Call, MinionId, Time, text};

/// What the master puts in place of a value that makes an event exceed `max_event_size`.
pub const TRIMMED: &str = "VALUE_TRIMMED";

#[derive(Debug, thiserror::Error)]
pub enum Undecodable {
    #[error("it is not msgpack ({0})")]
    Msgpack(#[from] rmpv::decode::Error),
    #[error("it is not JSON ({0})")]
    Json(#[from] serde_json::Error),
    #[error("its data is not a map")]
    NotAMap,
    #[error("it has no `{0}`")]
    Lacks(&'static str),
}

pub struct BusEvent {
    pub tag: String,
    pub data: Map<String, Value>,
    /// Part of it was nested too deeply to keep.
    pub cut: bool,
    pub encoded_bytes: usize,
    /// It was made from the job cache, which dates its job to this time.
    pub recovered_from: Option<Time>,
}

impl BusEvent {
    pub fn new(tag: String, data: Map<String, Value>) -> Self {
        Self { tag, data, cut: false, encoded_bytes: 0, recovered_from: None }
    }

    pub fn decode(frame: &BusFrame) -> Result<Self, Undecodable> {
        let decoded = match frame.is_json {
            true => Decoded {
                value: json::decode(frame.data())?.get_mut("data").map(Value::take).unwrap_or_default(),
                cut: false,
            },
            false => msgpack::decode(frame.data())?,
        };
        let Decoded { value: Value::Object(data), cut } = decoded else { return Err(Undecodable::NotAMap) };
        Ok(Self { cut, encoded_bytes: frame.data().len(), ..Self::new(frame.tag().into(), data) })
    }

    pub fn get(&self, key: &str) -> &Value {
        self.data.get(key).unwrap_or(&Value::Null)
    }
}

/// The call that `fields` describe, with its arguments under `arg_key`.
pub fn call(fields: &Map<String, Value>, arg_key: &str) -> Call {
    let field = |key, limit| text::cut(&joined(fields.get(key).unwrap_or(&Value::Null)), limit).into_owned();
    let name = |key| Some(field(key, Call::NAME_LIMIT)).filter(|name| !name.is_empty());
    let fun = field("fun", Call::NAME_LIMIT);
    let call = Call::new(&fun, list(fields.get(arg_key)), field("tgt", Call::TGT_LIMIT), name("user"));
    // A master that forwards a return, or trims an event, may leave the arguments out.
    let lacks_arguments = fields.get(arg_key).is_none_or(Value::is_null);
    let is_fun_cut = fields.get("fun").is_some_and(|whole| joined(whole) != fun);
    let has_stand_in =
        [TRIMMED].iter().chain(&msgpack::STAND_INS).any(|mark| call.arg.get().contains(mark) || fun == *mark);
    let altered = lacks_arguments || is_fun_cut || has_stand_in;
    Call { tgt_type: name("tgt_type"), altered, ..call }
}

/// A list as it is, and anything else as a list of one.
pub fn list(value: Option<&Value>) -> &[Value] {
    match value {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items,
        Some(single) => std::slice::from_ref(single),
    }
}

/// Nobody, if the list is absent or the master trimmed it.
pub fn minions(value: &Value) -> Vec<MinionId> {
    value.as_array().into_iter().flatten().map(|name| MinionId::lossy(&plain(name))).collect()
}

/// A keyword argument. Those come as a map among the others, or as `name=value`, which only the minion takes apart.
/// Salt marks the map with `__kwarg__`, except for a runner or a schedule, where it is the last argument.
pub fn kwarg(args: &[Value], name: &str) -> Option<Value> {
    args.iter().find_map(|arg| match arg {
        Value::String(text) => text.strip_prefix(name)?.strip_prefix('=').map(Value::from),
        _ if arg.get("__kwarg__").is_some() || args.last().is_some_and(|last| std::ptr::eq(last, arg)) => {
            arg.get(name).cloned()
        }
        _ => None,
    })
}

/// Whether Salt, which takes `True` in several spellings, would take this for it.
pub fn is_true(value: Option<&Value>) -> bool {
    value.is_some_and(|value| match value {
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => ["true", "yes", "on", "1"].iter().any(|word| text.eq_ignore_ascii_case(word)),
        _ => false,
    })
}

pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn joined(value: &Value) -> String {
    list(Some(value)).iter().map(plain).collect::<Vec<_>>().join(",")
}

/// An argument that can be given by its name or at this position.
pub fn argument(args: &[Value], position: usize, name: &str) -> Option<Value> {
    kwarg(args, name).or_else(|| args.get(position).cloned())
}
