//! The states in a Salt return, as steps.

use serde_json::{Map, Value};

use super::bus::event::{joined, list, plain};
use super::returns;
use super::verdicts::Function;
use crate::job::{MinionStatus, Step, StepStatus};

const KEY_SEPARATOR: &str = "_|-";

/// In run order. Outside a state run, only what has a state's key counts as one.
pub fn steps(states: &Map<String, Value>, is_state_run: bool) -> Vec<Step> {
    let is_state = |(key, state): &(&String, &Value)| {
        (is_state_run || key.contains(KEY_SEPARATOR)) && state.get("result").is_some()
    };
    let mut states: Vec<_> = states.iter().filter(is_state).collect();
    states.sort_by_key(|(_, state)| state["__run_num__"].as_u64().unwrap_or(u64::MAX));
    states.into_iter().map(|(key, state)| step(key, state)).collect()
}

/// `key` is `module_|-id_|-name_|-function`.
pub fn step(key: &str, state: &Value) -> Step {
    let field = |name: &str, position| match &state[name] {
        Value::Null => key.split(KEY_SEPARATOR).nth(position).unwrap_or(key).to_owned(),
        given => joined(given),
    };
    let mut comment = list(state.get("comment")).iter().map(plain).collect::<Vec<_>>().join("\n");
    let mut status = match state["result"] {
        Value::Null => StepStatus::WouldChange,
        Value::Bool(false) if comment.starts_with("One or more requisite failed") => StepStatus::Skipped,
        Value::Bool(false) => StepStatus::Failed,
        _ => StepStatus::Succeeded,
    };
    if status == StepStatus::Succeeded
        && let Some(failure) = failure_of_called_function(key, state)
    {
        status = StepStatus::Failed;
        comment = format!("{failure}\n{comment}");
    }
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

/// Some states only call a function, and pass whatever that returns.
fn failure_of_called_function(key: &str, state: &Value) -> Option<String> {
    let (module, function) = (key.split(KEY_SEPARATOR).next()?, key.rsplit(KEY_SEPARATOR).next()?);
    let (name, changes) = (joined(&state["name"]), state["changes"].as_object()?);
    let failure = |name: &str, value| {
        let (status, reason) = returns::judge(Function { name, args: None }, value).verdict();
        reason.filter(|_| status != MinionStatus::Succeeded).map(|reason| format!("{name}: {reason}"))
    };
    match (module, function) {
        // The old style has one function, under `ret`. The new one has each under its name, perhaps with a `:suffix`.
        ("module", _) => changes.iter().find_map(|(called, value)| match called.as_str() {
            "ret" => failure(&name, value),
            _ => failure(called.split(':').next()?, value),
        }),
        ("salt", "runner" | "wheel") => failure(&format!("{function}.{name}"), changes.get("return")?),
        _ => None,
    }
}

/// An orchestration's stage holds every state of every minion. Its child job shows those, so here a line for each
/// minion will do, failures first.
fn stage_summary(stage: &Value) -> Option<Value> {
    let changes = stage.get("changes").filter(|changes| changes["out"] == "highstate")?;
    let summarise = |(minion, states): (&String, &Value)| {
        let (status, reason) = match states {
            Value::Bool(false) => (MinionStatus::TimedOut, Some("it did not return".into())),
            _ => returns::judge(Function { name: "state.apply", args: None }, states).verdict(),
        };
        (status, minion.clone(), reason.map_or_else(|| status.to_string(), |reason| format!("{status}: {reason}")))
    };
    let mut lines: Vec<_> = changes["ret"].as_object()?.iter().map(summarise).collect();
    lines.sort();
    Some(lines.into_iter().map(|(_, minion, line)| (minion, line)).collect())
}
