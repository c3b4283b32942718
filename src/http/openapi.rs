//! The OpenAPI document, from the table of routes and the types that they take and answer with.

use axum::http::StatusCode;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::auth::{COMMON_COOKIE, Need};
use super::content::Content;
use super::route::Route;
use crate::input::fields::id_schema;

const COOKIE: &str = "`POST /sign-in` sets it with a suffix for this server's address. Either name is taken.";

pub fn describe(routes: &[Route], root: &str) -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas =
        settings.with(|settings| settings.definitions_path = "/components/schemas".into()).into_generator();
    let mut paths = json!({});
    for route in routes {
        paths[path_of(route)][route.method] = operation(route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "jobtide", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION") },
        "servers": [{ "url": root }],
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {
                "token": { "type": "http", "scheme": "bearer" },
                "tokenAsPassword": { "type": "http", "scheme": "basic" },
                "cookie": { "type": "apiKey", "in": "cookie", "name": COMMON_COOKIE, "description": COOKIE },
                "saltToken": { "type": "apiKey", "in": "header", "name": "X-Auth-Token" },
            },
        },
    })
}

/// OpenAPI has no mark for a parameter that takes the rest of the path.
fn path_of(route: &Route) -> String {
    route.path.replace("{*", "{")
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let path = path_of(route);
    let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = in_path.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": id_schema() }));
    let fields = route.query.iter().filter_map(|schema| schema["properties"].as_object()).flatten();
    let in_query = fields.map(|(name, field)| {
        json!({ "name": name, "in": "query", "description": field["description"], "schema": { "type": field["type"] } })
    });
    let words = route.path.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut operation = json!({
        "operationId": std::iter::once(route.method).chain(words).collect::<Vec<_>>().join("_"),
        "summary": route.summary,
        "parameters": in_path.chain(in_query).collect::<Vec<_>>(),
        "security": security(route.need),
        "responses": {},
    });
    if let Some(body) = &route.body {
        operation["requestBody"] = json!({ "required": true, "content": body.describe(schemas) });
    }
    for (status, content) in &route.answers {
        let response = &mut operation["responses"][status.to_string()];
        response["description"] =
            json!(StatusCode::from_u16(*status).ok().and_then(|status| status.canonical_reason()));
        for (media_type, described) in content.describe(schemas) {
            response["content"][media_type] = described;
        }
    }
    let mut problems = Content::PROBLEM.describe(schemas);
    // For browsers, and salt-api's own errors.
    problems.extend(Content::HTML.describe(schemas));
    if route.path.starts_with("/salt") {
        problems.extend(Content::FROM_SALT_API.describe(schemas));
    }
    operation["responses"]["default"] = json!({ "description": "A problem", "content": problems });
    operation
}

fn security(need: Need) -> Vec<Map<String, Value>> {
    let (scope, takes_salt_token) = match need {
        Need::Nothing => return Vec::new(),
        Need::Forwarded => (None, true),
        Need::Read | Need::ReadOwn | Need::ReadJob => (Some("read"), true),
        Need::Push | Need::Report | Need::PushOnce => (Some("push"), false),
        Need::Run => (Some("run"), true),
    };
    let ours =
        scope.into_iter().flat_map(|scope| ["token", "tokenAsPassword", "cookie"].map(|name| (name, json!([scope]))));
    let all = ours.chain(takes_salt_token.then(|| ("saltToken", json!([]))));
    all.map(|(name, scopes)| Map::from_iter([(name.into(), scopes)])).collect()
}
