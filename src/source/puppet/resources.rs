//! A report's resources, as steps.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::{LogLine, items, word};
use crate::input::fields;
use crate::job::{Step, StepStatus};

pub fn steps(resources: &Map<String, Value>, logs: &[LogLine<'_>]) -> Vec<Step> {
    // A resource logs under its path, with or without a property after it.
    let mut by_path = HashMap::<_, Vec<_>>::new();
    for log in logs {
        by_path.entry(log.source.rfind(']').map_or("", |end| &log.source[..=end])).or_default().push(log);
    }
    let declared = resources.iter().filter(|(_, resource)| !is_built_in(resource));
    let steps = declared.map(|(id, resource)| {
        let path: String = items(&resource["containment_path"]).iter().flat_map(|part| ["/", word(part)]).collect();
        step(id, resource, by_path.get(&*path).filter(|_| !path.is_empty()).map_or(&[], Vec::as_slice))
    });
    steps.collect()
}

/// Puppet adds seven schedules and file buckets to every catalog, and they do nothing.
fn is_built_in(resource: &Value) -> bool {
    ["Schedule", "Filebucket"].contains(&word(&resource["resource_type"]))
        && resource["file"].is_null()
        && items(&resource["events"]).is_empty()
}

fn step(id: &str, resource: &Value, logs: &[&LogLine<'_>]) -> Step {
    let mut events: Vec<_> = items(&resource["events"]).iter().collect();
    // Failures come first, because the minion's reason is taken from the start of the comment.
    events.sort_by_key(|event| word(&event["status"]) != "failure");
    let has = |status| events.iter().any(|event| word(&event["status"]) == status);
    let status = if resource["failed"] == true || resource["failed_to_restart"] == true || has("failure") {
        StepStatus::Failed
    } else if resource["skipped"] == true {
        StepStatus::Skipped
    } else if has("noop") {
        StepStatus::WouldChange
    } else {
        StepStatus::Succeeded
    };
    let mut comments: Vec<_> = events.iter().filter_map(|event| event["message"].as_str()).collect();

    let mut changes = Map::new();
    for event in events.iter().filter(|event| matches!(word(&event["status"]), "success" | "noop")) {
        if let Some(property) = event.get("property").map(word).filter(|property| !property.is_empty()) {
            changes.insert(property.into(), json!({ "old": event["previous_value"], "new": desired(event) }));
        }
    }
    // A command's output and a file's diff are only in the log, among the events' own messages.
    let output = logs.iter().filter(|log| !comments.iter().any(|comment| log.message.starts_with(comment)));
    let output: Vec<_> = output.map(|log| log.message.trim_matches('\n')).collect();
    if events.is_empty() {
        comments = output;
    } else if let Some(first) = output.first() {
        let key = if first.starts_with("---") { "diff" } else { "output" };
        changes.insert(key.into(), output.join("\n").into());
    }
    let seconds = fields::scalar::<f64>(resource["evaluation_time"].clone(), "a number").ok();
    let name = resource["title"].as_str().unwrap_or(id).into();
    let changed = resource["changed"] == true;
    let duration_ms = seconds.map(|seconds| (seconds * 1e6).round() / 1e3).filter(|ms| ms.is_finite());
    Step { id: id.into(), name, status, changed, comment: comments.join("\n"), changes: changes.into(), duration_ms }
}

/// Puppet holds a file's new checksum as bytes, and so writes it in Base64, unlike the old one.
fn desired(event: &Value) -> Value {
    let value = &event["desired_value"];
    let encoded = value.as_str().filter(|_| word(&event["property"]) == "content");
    let decoded = encoded.and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
    decoded.filter(|text| text.starts_with('{')).map_or_else(|| value.clone(), Into::into)
}
