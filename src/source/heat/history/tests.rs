use serde_json::{from_value, json};

use super::*;
use crate::job::Change;

/// Each line is an event: its second, which is also its id, then its resource, status and reason.
fn stack(id: &str, lines: &str) -> StackEvents {
    let stack = json!({ "id": id, "stack_name": id, "stack_status": "", "creation_time": "1970-01-01T00:00:00Z" });
    let mut reading = StackEvents::new(from_value(stack).unwrap(), id == "root");
    for line in lines.trim().lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        reading.events.push(StackEvent {
            id: words[0].into(),
            event_time: Time::from_millis(words[0].parse::<i64>().unwrap() * 1000),
            resource_name: words[1].into(),
            physical_resource_id: Some(words[1].into()),
            resource_status: words[2].to_owned().into(),
            resource_status_reason: Some(words[3..].join(" ")),
        });
    }
    reading
}

/// Each job's reports, in a few words.
fn jobs(readings: Vec<StackEvents>) -> Vec<String> {
    let describe = |draft: &Draft| match &draft.change {
        Change::Announced(new) if let Some(parent) = &new.parent => format!("{} of {}", new.call.fun, parent.jid),
        Change::Announced(new) => new.call.fun.to_string(),
        Change::Resumed { minion, .. } => format!("{minion} started"),
        Change::Returned(minion, outcome) => format!("{minion} {}", outcome.verdict().1.unwrap_or("ok".into())),
        Change::Closed { verdict: Some(verdict), reason: Some(reason) } => format!("{verdict}: {reason}"),
        Change::Closed { verdict: Some(verdict), .. } => verdict.to_string(),
        other => panic!("{other:?}"),
    };
    let drafts = StackHistory::default().translate(readings, Time::from_millis(9000));
    drafts.chunk_by(|a, b| a.jid == b.jid).map(|job| Vec::from_iter(job.iter().map(describe)).join(", ")).collect()
}

#[test]
fn a_create_completes() {
    let events = "
        1 root CREATE_IN_PROGRESS
        2 web  CREATE_IN_PROGRESS
        3 web  CREATE_COMPLETE
        4 root CREATE_COMPLETE";
    assert_eq!(jobs(vec![stack("root", events)]), ["stack.create, web started, web ok, succeeded"]);
}

#[test]
fn a_failed_resource_keeps_its_reason() {
    let events = "
        1 root CREATE_IN_PROGRESS
        2 web  CREATE_FAILED no quota";
    assert_eq!(jobs(vec![stack("root", events)]), ["stack.create, web create: no quota"]);
}

#[test]
fn an_end_listed_before_its_start_is_put_in_order() {
    let events = "
        1 root CREATE_IN_PROGRESS
        2 web  CREATE_COMPLETE
        2 web  CREATE_IN_PROGRESS";
    assert_eq!(jobs(vec![stack("root", events)]), ["stack.create, web started, web ok"]);
}

#[test]
fn a_repeated_start_is_reported_once() {
    let events = "
        1 root CREATE_IN_PROGRESS
        2 web  CREATE_IN_PROGRESS";
    assert_eq!(jobs(vec![stack("root", &events.repeat(2))]), ["stack.create, web started"]);
}

#[test]
fn a_rollback_is_a_child_of_the_failed_job() {
    let events = "
        1 root UPDATE_IN_PROGRESS
        2 root UPDATE_FAILED no quota
        3 root ROLLBACK_IN_PROGRESS";
    assert_eq!(jobs(vec![stack("root", events)]), ["stack.update, failed: no quota", "stack.rollback of 1"]);
}

#[test]
fn a_resource_ends_in_the_overtaken_job_that_started_it() {
    let events = "
        1 root CREATE_IN_PROGRESS
        2 web  CREATE_IN_PROGRESS
        3 root UPDATE_IN_PROGRESS
        4 web  CREATE_COMPLETE";
    let overtaken = "stack.create, web started, superseded: overtaken by stack.update 3, web ok";
    assert_eq!(jobs(vec![stack("root", events)]), [overtaken, "stack.update"]);
}

#[test]
fn a_resource_event_after_the_operation_is_ignored() {
    let events = "
        1 root UPDATE_IN_PROGRESS
        2 root UPDATE_COMPLETE
        3 web  CHECK_FAILED marked unhealthy";
    assert_eq!(jobs(vec![stack("root", events)]), ["stack.update, succeeded"]);
}

#[test]
fn a_nested_resource_is_named_by_its_path() {
    let root = "
        1 root  CREATE_IN_PROGRESS
        2 group CREATE_IN_PROGRESS";
    let group = "
        3 group CREATE_IN_PROGRESS
        4 web   CREATE_COMPLETE";
    assert_eq!(jobs(vec![stack("root", root), stack("group", group)]), ["stack.create, group started, group/web ok"]);
}
