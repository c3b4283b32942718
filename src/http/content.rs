//! The bodies of requests and answers, as the OpenAPI document describes them. Their schemas come from their types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::problem::ProblemBody;
use crate::feed::ControlBody;
use crate::input::fields::one_or_list;
use crate::journal::Envelope;
use crate::source::push::report::{self, ReportType};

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
    pub const FROM_SALT_API: Self = Self::object(&["application/json", "application/x-yaml"]);
    pub const SALT_EVENTS: Self = Self::text(&["text/event-stream"]);
    pub const TAR: Self = Self::text(&["application/x-tar"]);
    pub const PROBLEM: Self = Self { media_types: &["application/problem+json"], ..Self::json::<ProblemBody<'_>>() };
    pub const EVENTS: Self = Self::events::<Envelope<'_>>();
    pub const REPORTS: Self = Self { media_types: JSON, schema: |_| reports() };
    pub const PUPPET: Self = Self::object(&["application/x-yaml", "application/json"]);

    pub const fn request<T: JsonSchema>() -> Self {
        Self { media_types: JSON, schema: |_| request_schema::<T>() }
    }

    pub const fn json<T: JsonSchema>() -> Self {
        Self { media_types: JSON, schema: |schemas| schemas.subschema_for::<T>().into() }
    }

    pub const fn events<T: JsonSchema>() -> Self {
        Self { media_types: &["text/event-stream"], schema: events::<T> }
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

/// The schema of each message in a stream.
fn events<T: JsonSchema>(schemas: &mut SchemaGenerator) -> Value {
    let messages = [schemas.subschema_for::<T>(), schemas.subschema_for::<ControlBody<'_>>()];
    let data =
        json!({ "type": "string", "contentMediaType": "application/json", "contentSchema": { "anyOf": messages } });
    let properties = json!({ "id": { "type": "string" }, "event": { "type": "string" }, "data": data });
    json!({ "type": "object", "required": ["id", "event", "data"], "properties": properties, "additionalProperties": false })
}

fn reports() -> Value {
    let of_type = |kind: ReportType, mut schema: Value| {
        schema["properties"]["type"] = json!({ "const": kind.to_string() });
        schema
    };
    one_or_list(json!({ "oneOf": [
        of_type(ReportType::Published, request_schema::<report::Published>()),
        of_type(ReportType::MinionStarted, request_schema::<report::Started>()),
        of_type(ReportType::MinionProgress, request_schema::<report::Progressed>()),
        of_type(ReportType::MinionReturned, request_schema::<report::Returned>()),
        of_type(ReportType::Closed, request_schema::<report::Closed>()),
        of_type(ReportType::MinionOutput, request_schema::<report::Output>()),
    ] }))
}

pub fn request_schema<T: JsonSchema>() -> Value {
    let mut schemas =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = schemas.subschema_for::<T>().into();
    simplify(&mut schema);
    schema
}

/// Puts a derived schema into the form in which the document was released: an optional field is shown without the
/// null that it also takes, and an object lists what it requires first.
fn simplify(schema: &mut Value) {
    for key in ["anyOf", "type", "enum"] {
        let Some(Value::Array(choices)) = schema.get_mut(key) else { continue };
        choices.retain(|choice| !(choice.is_null() || choice == "null" || choice["type"] == "null"));
        match (key, choices.as_slice()) {
            ("anyOf", [only]) => *schema = only.clone(),
            ("type", [only]) => schema[key] = only.clone(),
            _ => {}
        }
    }
    if let Some(items) = schema.get_mut("items") {
        simplify(items);
    }
    if let Some(Value::Object(mut properties)) = schema.get_mut("properties").map(Value::take) {
        for property in properties.values_mut() {
            simplify(property);
        }
        let required = schema.get("required").cloned().unwrap_or_else(|| json!([]));
        *schema =
            json!({ "type": "object", "required": required, "properties": properties, "additionalProperties": false });
    }
}
