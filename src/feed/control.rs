//! Messages about a stream itself. They have no `seq`, and pass every filter.

use bytes::Bytes;
use serde_json::json;

use super::batch::write_frame;
use crate::clock;
use crate::store::Cursor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum ControlType {
    Ready,
    Reset,
    Heartbeat,
    StreamError,
}

#[derive(Clone, Debug)]
pub struct Control {
    pub kind: ControlType,
    /// Always safe to resume from.
    pub id: Cursor,
    pub reason: Option<String>,
}

impl Control {
    pub fn json(&self) -> String {
        let mut message = json!({ "id": self.id, "type": <&str>::from(self.kind), "time": clock::now() });
        if let Some(reason) = &self.reason {
            message["reason"] = reason.as_str().into();
        }
        message.to_string()
    }

    pub fn sse(&self) -> Bytes {
        let mut frame = String::new();
        write_frame(&mut frame, self.id, self.kind.into(), &self.json());
        frame.into()
    }
}
