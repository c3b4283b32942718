//! Messages about a stream itself. They have no `seq`, and pass every filter.

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::batch::{write_sse, write_websocket};
use crate::job::{Time, text, words};
use crate::store::Cursor;
use crate::system::clock;

words! {
    ControlType { Ready, Reset, Heartbeat, StreamError, End }
}

#[derive(Clone, Debug)]
pub struct Control {
    pub kind: ControlType,
    /// Always safe to resume from.
    pub id: Cursor,
    pub reason: Option<String>,
}

/// A message about the stream itself.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Control")]
pub struct ControlBody<'a> {
    id: Cursor,
    r#type: ControlType,
    time: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

impl Control {
    pub fn json(&self) -> String {
        let reason = self.reason.as_deref();
        json!(ControlBody { id: self.id, r#type: self.kind, time: clock::now(), reason }).to_string()
    }

    pub fn websocket(&self) -> Bytes {
        let mut frame = Vec::new();
        write_websocket(&mut frame, text::json_on_one_line(&self.json()).as_bytes());
        frame.into()
    }

    pub fn sse(&self) -> Bytes {
        let mut frame = String::new();
        write_sse(&mut frame, self.id, self.kind.into(), &self.json());
        frame.into()
    }
}
