//! Bodies, as the document describes them. Answers are derived from their types. Requests are read field by field,
//! so that an error can name its field; a test holds their schemas to the fields that are read.

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};
use strum::VariantNames;

use crate::feed::ControlBody;
use crate::http::launch::TARGET_TYPES;
use crate::http::problem::ProblemBody;
use crate::job::{MAX_MINIONS, MAX_TIMEOUT, StepStatus};
use crate::journal::Envelope;

#[derive(Clone, Copy)]
pub struct Content {
    media_types: &'static [&'static str],
    schema: fn(&mut SchemaGenerator) -> Value,
}

const JSON: &[&str] = &["application/json"];

impl Content {
    pub const NONE: Self = Self::text(&[]);
    pub const ANY: Self = Self::text(&["*/*"]);
    pub const HTML: Self = Self::text(&["text/html"]);
    pub const TEXT: Self = Self::text(&["text/plain"]);
    pub const METRICS: Self = Self::text(&["application/openmetrics-text"]);
    pub const OBJECT: Self = Self::object(JSON);
    pub const FORM: Self = Self::object(&["application/x-www-form-urlencoded"]);
    pub const SALTS: Self = Self::object(&["application/json", "application/x-yaml"]);
    pub const PROBLEM: Self = Self { media_types: &["application/problem+json"], ..Self::json::<ProblemBody<'_>>() };
    pub const EVENTS: Self = Self { media_types: &["text/event-stream"], schema: events };
    pub const REPORTS: Self = Self { media_types: JSON, schema: |_| reports() };
    pub const PUPPET: Self = Self::object(&["application/x-yaml", "application/json"]);
    pub const LAUNCH: Self = Self { media_types: JSON, schema: |_| launch() };

    pub const fn json<T: JsonSchema>() -> Self {
        Self { media_types: JSON, schema: |schemas| schemas.subschema_for::<T>().into() }
    }

    const fn text(media_types: &'static [&'static str]) -> Self {
        Self { media_types, schema: |_| json!({ "type": "string" }) }
    }

    const fn object(media_types: &'static [&'static str]) -> Self {
        Self { media_types, schema: |_| json!({ "type": "object" }) }
    }

    pub(super) fn describe(&self, schemas: &mut SchemaGenerator) -> Map<String, Value> {
        let described = json!({ "schema": (self.schema)(schemas) });
        self.media_types.iter().map(|&media_type| (media_type.into(), described.clone())).collect()
    }
}

pub fn id() -> Value {
    json!({ "type": "string", "minLength": 1, "maxLength": 255 })
}

/// Of each message in the stream.
fn events(schemas: &mut SchemaGenerator) -> Value {
    let messages = [schemas.subschema_for::<Envelope<'_>>(), schemas.subschema_for::<ControlBody<'_>>()];
    let data =
        json!({ "type": "string", "contentMediaType": "application/json", "contentSchema": { "anyOf": messages } });
    object(&["id", "event", "data"], json!({ "id": of("string"), "event": of("string"), "data": data }))
}

fn of(kind: &str) -> Value {
    json!({ "type": kind })
}

fn one_or_list(item: Value) -> Value {
    json!({ "anyOf": [item, { "type": "array", "items": item }] })
}

fn object(required: &[&str], properties: Value) -> Value {
    json!({ "type": "object", "required": required, "properties": properties, "additionalProperties": false })
}

fn reports() -> Value {
    let report = |kind: &str, mut properties: Value| {
        let minion = kind.starts_with("minion-").then_some("minion");
        let required: Vec<_> = ["type", "jid"].into_iter().chain(minion).collect();
        required.iter().for_each(|name| properties[name] = id());
        properties["type"] = json!({ "const": kind });
        object(&required, properties)
    };
    let count = json!({ "type": "integer", "minimum": 0 });
    let step = json!({
        "id": of("string"), "name": of("string"), "status": { "enum": StepStatus::VARIANTS }, "changed": of("boolean"),
        "comment": of("string"), "changes": {}, "duration_ms": { "type": "number", "minimum": 0 },
    });
    let published = json!({
        "fun": one_or_list(of("string")), "arg": {}, "tgt": one_or_list(of("string")), "user": of("string"),
        "minions": { "type": "array", "items": id(), "maxItems": MAX_MINIONS }, "parent": id(), "open": of("boolean"),
        "timeout": { "type": "number", "exclusiveMinimum": 0, "maximum": MAX_TIMEOUT.as_secs() },
    });
    let returned = json!({
        "retcode": of("integer"), "success": of("boolean"), "changed": of("boolean"), "return": {},
        "truncated": of("boolean"), "steps": { "type": "array", "items": object(&["status"], step) },
    });
    one_or_list(json!({ "oneOf": [
        report("published", published),
        report("minion-started", json!({})),
        report("minion-progress", json!({ "step": of("string"), "done": count, "total": count })),
        report("minion-returned", returned),
        report("closed", json!({ "status": { "enum": ["succeeded", "failed", "timed-out", "superseded"] }, "reason": of("string") })),
    ] }))
}

fn launch() -> Value {
    let names = one_or_list(json!({ "type": "string", "minLength": 1 }));
    let properties = json!({
        "tgt": names, "tgt_type": { "enum": TARGET_TYPES }, "fun": names, "arg": {}, "kwarg": of("object"),
        "wait": { "type": "number", "minimum": 0 }, "source_name": of("string"),
    });
    object(&["tgt", "fun"], properties)
}
