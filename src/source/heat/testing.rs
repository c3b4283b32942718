//! A way into the Heat source for fuzzers, which have text and no cloud.

use serde_json::{from_value, json};

use super::history::{StackEvents, StackHistory};
use crate::job::{Draft, Time};

/// Each line is an event: its stack, its second, its resource, its status and its reason. An empty line ends a poll.
pub fn drafts(text: &str) -> Vec<Draft> {
    let (mut history, mut drafts) = (StackHistory::default(), Vec::new());
    for (poll, minute) in text.split("\n\n").zip(1..) {
        let readings = ["root", "child"].into_iter().filter_map(|name| reading(name, poll)).collect();
        drafts.extend(history.translate(readings, Time::from_millis(minute * 60_000)));
    }
    drafts
}

fn reading(name: &str, poll: &str) -> Option<StackEvents> {
    let stack = json!({ "id": name, "stack_name": name, "stack_status": "", "creation_time": "1970-01-01T00:00:00Z" });
    let event = |line: &str| {
        let [stack, second, resource, status, reason] = *Vec::from_iter(line.splitn(5, ' ')) else { return None };
        let event = json!({
            "id": line, "event_time": format!("1970-01-01T00:00:{second}Z"), "resource_name": resource,
            "physical_resource_id": resource, "resource_status": status, "resource_status_reason": reason,
        });
        from_value(event).ok().filter(|_| stack == name)
    };
    let mut reading = StackEvents::new(from_value(stack).ok()?, name == "root");
    reading.events.extend(poll.lines().filter_map(event));
    Some(reading)
}
