//! A decoded event of the bus, and forgiving access to its fields: any minion can put anything on the bus.

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};

use super::frame::BusFrame;
use super::json;
use super::msgpack::{Decoder, STAND_INS};
use crate::job::{Call, MinionId, Time, text};
use crate::source::salt::verdicts::runs_states;
use crate::system::clock;

/// What the master puts in place of a value that makes an event exceed `max_event_size`.
pub const TRIMMED: &str = "VALUE_TRIMMED";

pub struct BusEvent {
    pub tag: String,
    pub data: Map<String, Value>,
    /// Part of it was nested too deeply to keep.
    pub cut: bool,
    pub encoded_bytes: usize,
    pub received_at: Time,
    /// Set if the event was rebuilt from the job cache: when its job was published.
    pub recovered_from: Option<Time>,
}

impl BusEvent {
    pub fn new(tag: String, data: Map<String, Value>) -> Self {
        Self { tag, data, cut: false, encoded_bytes: 0, received_at: clock::now(), recovered_from: None }
    }

    pub fn decode(frame: &BusFrame) -> Result<Self> {
        let mut msgpack = Decoder::default();
        let data = if frame.is_json {
            let mut event = json::decode(&frame.data).map_err(|error| anyhow!("it is not JSON ({error})"))?;
            event.get_mut("data").map(Value::take).unwrap_or_default()
        } else {
            msgpack.decode(&frame.data).map_err(|error| anyhow!("it is not msgpack ({error})"))?
        };
        let Value::Object(data) = data else { bail!("its data is not a map") };
        Ok(Self { cut: msgpack.has_cut, encoded_bytes: frame.data.len(), ..Self::new(frame.tag().into(), data) })
    }

    pub fn get(&self, key: &str) -> &Value {
        self.data.get(key).unwrap_or(&Value::Null)
    }

    pub fn list(&self, key: &str) -> &[Value] {
        list(self.get(key))
    }

    /// Empty if the job calls several functions.
    pub fn fun(&self) -> &str {
        self.get("fun").as_str().unwrap_or_default()
    }

    /// The call that the event describes, with its arguments under `arg_key`.
    pub fn call(&self, arg_key: &str) -> Call {
        let field = |key, limit| text::cut(&joined(self.get(key)), limit).into_owned();
        let name = |key| Some(field(key, Call::NAME_LIMIT)).filter(|name| !name.is_empty());
        let fun = field("fun", Call::NAME_LIMIT);
        let call = Call::new(&fun, self.list(arg_key), field("tgt", Call::TGT_LIMIT), name("user"));
        let has_stand_in = [TRIMMED].iter().chain(&STAND_INS).any(|mark| call.arg.get().contains(mark) || fun == *mark);
        // A master that forwards a return, or trims an event, may leave the arguments out.
        let altered = self.get(arg_key).is_null() || joined(self.get("fun")) != fun || has_stand_in;
        Call { tgt_type: name("tgt_type"), altered, dry_run: asks_for_dry_run(&fun, self.list(arg_key)), ..call }
    }
}

/// None if the minion's own configuration decides. Only state runs obey `test`: `cmd.run`, for one, runs all the same.
pub fn asks_for_dry_run(fun: &str, args: &[Value]) -> Option<bool> {
    if matches!(fun, "state.test" | "state.request") {
        return Some(true);
    }
    kwarg(args, "test").filter(|_| runs_states(fun)).map(|_| kwarg_is_true(args, "test"))
}

/// A list as it is, null as an empty list, and anything else as a list of one.
pub fn list(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// Empty if the list is absent or the master trimmed it.
pub fn minions(value: &Value) -> Vec<MinionId> {
    value.as_array().into_iter().flatten().map(|name| MinionId::lossy(&plain(name))).collect()
}

/// A keyword argument is either `name=value`, or in a map among the arguments. Salt marks that map with `__kwarg__`,
/// except for a runner or a schedule, where it is the last argument.
pub fn kwarg(args: &[Value], name: &str) -> Option<Value> {
    args.iter().find_map(|arg| match arg {
        Value::String(text) => text.strip_prefix(name)?.strip_prefix('=').map(Value::from),
        _ if arg.get("__kwarg__").is_some() || args.last().is_some_and(|last| std::ptr::eq(last, arg)) => {
            arg.get(name).cloned()
        }
        _ => None,
    })
}

/// Salt accepts `True` in several spellings.
pub fn kwarg_is_true(args: &[Value], name: &str) -> bool {
    kwarg(args, name).is_some_and(|value| match value {
        Value::Bool(flag) => flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => ["true", "yes", "on", "1"].iter().any(|word| text.eq_ignore_ascii_case(word)),
        _ => false,
    })
}

/// As text, without quotes around a string.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn joined(value: &Value) -> String {
    list(value).iter().map(plain).collect::<Vec<_>>().join(",")
}

/// An argument that can be given by its name or at this position.
pub fn argument(args: &[Value], position: usize, name: &str) -> Option<Value> {
    kwarg(args, name).or_else(|| args.get(position).cloned())
}
