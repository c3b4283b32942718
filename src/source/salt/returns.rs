//! Reads a Salt return. Its flags cannot be trusted alone: `success` can be true beside a failed state.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::bus::event::{BusEvent, TRIMMED, is_true, joined, kwarg, list, plain};
use super::jids::Jids;
use crate::job::text::{cut, first_line, last_line};
use crate::job::{Jid, MAX_NESTING, Outcome, Step, StepStatus};

/// A return that took more than this on the bus has its long strings cut.
const MAX_RETURN_BYTES: usize = 32 << 20;
const CUT_STRINGS_TO: usize = 1 << 20;

/// The functions that return a map of states, and so have failed if they return text.
const STATE_RUNS: &[&str] = &[
    "apply",
    "high",
    "highstate",
    "low",
    "pkg",
    "single",
    "sls",
    "sls_id",
    "template",
    "template_str",
    "test",
    "top",
    "orch",
    "orchestrate",
    "run_request",
];

const TRIMMED_BY_SALT: &str = "Salt cut the output, which was larger than the master's max_event_size";

const STATE_KEY_SEPARATOR: &str = "_|-";

static ALREADY_RUNNING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^The function "[^"]*" is running as PID \d+ and was started at .* with jid (.+)$"#)
        .expect("a valid regex")
});

pub fn was_trimmed(outcome: &Outcome) -> bool {
    outcome.truncated.as_ref().is_some_and(|why| why.contains(TRIMMED_BY_SALT))
}

pub fn outcome(event: &mut BusEvent, jids: &Jids) -> Outcome {
    let mut value = event.data.swap_remove("return").unwrap_or_default();
    let truncated = truncation(event, &mut value);
    let mut outcome = Outcome {
        retcode: each(event.get("retcode"))
            .filter_map(Value::as_i64)
            .reduce(|first, next| if first == 0 { next } else { first }),
        success: each(event.get("success")).filter_map(Value::as_bool).reduce(|all, next| all && next),
        truncated,
        recovered: event.recovered_from.is_some(),
        ..Outcome::default()
    };

    match event.get("fun") {
        Value::Array(funs) => {
            for (index, fun) in funs.iter().map(plain).enumerate() {
                // By name, or by position under `multifunc_ordered`.
                let part = |whole: &'_ Value| whole.get(&fun).or_else(|| whole.get(index)).cloned().unwrap_or_default();
                let (code, success) = (part(event.get("retcode")).as_i64(), part(event.get("success")).as_bool());
                read_value(&mut outcome, &fun, &part(&value));
                if code.is_some_and(|code| code != 0) || success == Some(false) {
                    outcome.error.get_or_insert_with(|| format!("{fun} failed with exit code {}", code.unwrap_or(1)));
                }
            }
        }
        fun => read_value(&mut outcome, &plain(fun), &value),
    }

    // When no one value is large, the master trims them all.
    if event.get("retcode") == TRIMMED && outcome.success.is_none() {
        outcome.error = Some("it returned, but Salt cut even its exit code; outcome unknown".into());
        outcome.steps.clear();
    }

    if event.get("fun") == "state.test" || is_true(kwarg(list(event.data.get("fun_args")), "test").as_ref()) {
        // Some states report what they would change with a result of true.
        for step in outcome.steps.iter_mut().filter(|step| step.changed) {
            step.changed = false;
            step.status = if step.status == StepStatus::Succeeded { StepStatus::WouldChange } else { step.status };
        }
    }
    Outcome { value, blocked_by: outcome.blocked_by.map(|salts| jids.ours(salts.as_str())), ..outcome }
}

/// A flag or code, or one per function.
fn each(value: &Value) -> Box<dyn Iterator<Item = &Value> + '_> {
    match value {
        Value::Object(by_function) => Box::new(by_function.values()),
        other => Box::new(list(Some(other)).iter()),
    }
}

fn truncation(event: &BusEvent, value: &mut Value) -> Option<String> {
    let (mut trimmed, mut shortened) = (false, false);
    for_each_string(value, &mut |text| {
        trimmed |= text == TRIMMED;
        if event.encoded_bytes > MAX_RETURN_BYTES && text.len() > CUT_STRINGS_TO {
            *text = cut(text, CUT_STRINGS_TO).into_owned();
            shortened = true;
        }
    });
    let causes = [
        trimmed.then(|| TRIMMED_BY_SALT.to_owned()),
        shortened.then(|| {
            format!(
                "jobtide cut text after {} MiB, as the return was over {} MiB",
                CUT_STRINGS_TO >> 20,
                MAX_RETURN_BYTES >> 20
            )
        }),
        event.cut.then(|| format!("jobtide cut what was nested deeper than {MAX_NESTING}")),
    ];
    causes.into_iter().flatten().reduce(|all, next| format!("{all}; {next}"))
}

fn for_each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_string(item, visit)),
        Value::Object(map) => map.values_mut().for_each(|item| for_each_string(item, visit)),
        _ => {}
    }
}

/// Adds what one function's return says to `outcome`.
fn read_value(outcome: &mut Outcome, fun: &str, value: &Value) {
    let state_fun = fun.trim_start_matches("runner.").strip_prefix("state.");
    let is_state_run = state_fun.is_some_and(|name| STATE_RUNS.contains(&name));
    let has_failed = outcome.success == Some(false) || outcome.retcode.is_some_and(|code| code != 0);
    match value {
        // An orchestration wraps its states, and keeps its exit code inside. A look-up wraps another job's the same way.
        Value::Object(wrapper)
            if state_fun.is_some() && wrapper.get("outputter").is_some_and(|outputter| outputter == "highstate") =>
        {
            if let Some(code) = wrapper.get("retcode").and_then(Value::as_i64) {
                outcome.retcode = outcome.retcode.filter(|&outer| outer != 0).or(Some(code));
            }
            for inner in wrapper.get("data").and_then(Value::as_object).into_iter().flat_map(Map::values) {
                read_value(outcome, fun, inner);
            }
        }
        Value::Object(states) => read_states(outcome, states, is_state_run),
        Value::String(text) if text == TRIMMED => {}
        Value::String(text) if text.contains("Traceback (most recent call last)") && (has_failed || is_state_run) => {
            // Salt's own complaint comes first; otherwise the exception is at the end.
            let line = first_line(text).filter(|line| !line.contains("Traceback")).or_else(|| last_line(text));
            outcome.error = outcome.error.take().or(line.map(Into::into));
        }
        Value::String(_) | Value::Array(_) if is_state_run => {
            let messages: Vec<_> = list(Some(value)).iter().filter_map(Value::as_str).collect();
            let blocker = messages.iter().find_map(|message| ALREADY_RUNNING.captures(message));
            outcome.blocked_by = blocker.map(|found| Jid::lossy(&found[1]));
            // A heading such as "Pillar failed to render with the following messages:" says little alone.
            let lines: Vec<_> = messages.iter().take(3).filter_map(|message| first_line(message)).collect();
            outcome.error = outcome.error.take().or((!lines.is_empty()).then(|| lines.join(" ")));
        }
        // A command's last words matter most, but Salt's own messages lead with theirs.
        Value::String(text) if has_failed && !fun.starts_with("cmd.") => {
            outcome.error = outcome.error.take().or(first_line(text).map(Into::into));
        }
        _ => {}
    }
}

fn read_states(outcome: &mut Outcome, states: &Map<String, Value>, is_state_run: bool) {
    let mut states: Vec<_> = states
        .iter()
        .filter(|(key, state)| (is_state_run || key.contains(STATE_KEY_SEPARATOR)) && state.get("result").is_some())
        .collect();
    states.sort_by_key(|(_, state)| state["__run_num__"].as_u64().unwrap_or(u64::MAX));
    let steps: Vec<_> = states.into_iter().map(|(key, state)| step(key, state)).collect();
    // What it needed has usually failed too, but may have been trimmed away.
    if let Some(skipped) = steps.iter().find(|step| step.status == StepStatus::Skipped) {
        outcome.error.get_or_insert_with(|| format!("{}: {}", skipped.id, skipped.comment));
    }
    outcome.steps.extend(steps);
}

/// `key` is `module_|-id_|-name_|-function`.
fn step(key: &str, state: &Value) -> Step {
    let field = |name: &str, position| match &state[name] {
        Value::Null => key.split(STATE_KEY_SEPARATOR).nth(position).unwrap_or(key).to_owned(),
        given => joined(given),
    };
    let comment = list(state.get("comment")).iter().map(plain).collect::<Vec<_>>().join("\n");
    let status = match state["result"] {
        Value::Null => StepStatus::WouldChange,
        Value::Bool(false) if comment.starts_with("One or more requisite failed") => StepStatus::Skipped,
        Value::Bool(false) => StepStatus::Failed,
        _ => StepStatus::Succeeded,
    };
    let changes = stage_summary(state).or_else(|| state.get("changes").cloned()).unwrap_or_else(|| Map::new().into());
    let has_changes = changes.as_object().map_or(!changes.is_null(), |changes| !changes.is_empty());
    Step {
        id: field("__id__", 1),
        name: field("name", 2),
        status,
        changed: has_changes && status != StepStatus::WouldChange,
        comment,
        changes,
        duration_ms: state["duration"].as_f64(),
    }
}

/// An orchestration's stage holds every state of every minion. Its child job shows those, so here a line for each
/// minion will do, failures first.
fn stage_summary(stage: &Value) -> Option<Value> {
    let changes = stage.get("__jid__").and(stage.get("changes")).filter(|changes| changes["out"] == "highstate")?;
    let summarise = |(minion, states): (&String, &Value)| {
        // Salt has `false` for a minion that did not return.
        let mut outcome = Outcome { success: states.as_bool(), ..Outcome::default() };
        read_value(&mut outcome, "state.apply", states);
        let (status, reason) = outcome.verdict();
        (status, minion.clone(), reason.map_or_else(|| status.to_string(), |reason| format!("{status}: {reason}")))
    };
    let mut lines: Vec<_> = changes["ret"].as_object()?.iter().map(summarise).collect();
    lines.sort();
    Some(lines.into_iter().map(|(_, minion, line)| (minion, line)).collect())
}
