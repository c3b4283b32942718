//! Reads a Salt return, and the states in it. The returned value outweighs the exit code; see [`super::verdicts`].

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::bus::event::{BusEvent, TRIMMED, argument, joined, kwarg, kwarg_is_true, list, plain};
use super::jids::Jids;
use super::verdicts::Function;
use crate::job::reason::{cause_in_message, cause_in_value};
use crate::job::text::cut;
use crate::job::{Blocked, Jid, MAX_NESTING, MinionStatus, Outcome, Step, StepStatus};

/// A return that took more than this on the bus has its long strings cut.
const MAX_RETURN_BYTES: usize = 32 << 20;
const CUT_STRINGS_TO: usize = 1 << 20;

const KEY_SEPARATOR: &str = "_|-";

const NO_STATES: &str = "no state ran, and Salt does not say why";

static ALREADY_RUNNING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^The function "[^"]*" is running as PID \d+ and was started at .* with jid (.+)$"#)
        .expect("a valid regex")
});

/// Also says whether the master trimmed the return, which is then whole only in the job cache.
pub fn outcome(event: &mut BusEvent, jids: &Jids) -> (Outcome, bool) {
    let mut value = event.data.swap_remove("return").unwrap_or_default();
    let (mut cuts, is_trimmed) = truncation(event, &mut value);
    let args = event.list("fun_args");
    let mut outcome = match event.get("fun") {
        Value::Array(funs) => {
            cuts.extend(overwritten(funs, &value));
            read_several(funs, event, &value)
        }
        fun => {
            let function = Function { name: &plain(fun), args: Some(args) };
            read(function, event.get("retcode"), event.get("success"), &value)
        }
    };

    // If no single value is large, the master trims them all.
    if event.get("retcode") == TRIMMED && outcome.success.is_none() {
        outcome.error = Some("it returned, but Salt cut even its exit code; outcome unknown".into());
        outcome.steps.clear();
    }

    if matches!(event.fun(), "state.test" | "state.request") || kwarg_is_true(args, "test") {
        // Some states report what they would change with a result of true.
        for step in outcome.steps.iter_mut().filter(|step| step.changed) {
            step.changed = false;
            step.status = if step.status == StepStatus::Succeeded { StepStatus::WouldChange } else { step.status };
        }
    }
    if let Some(Blocked::By(jid)) = &mut outcome.blocked {
        *jid = jids.ours(jid.as_str());
    }
    let truncated = (!cuts.is_empty()).then(|| cuts.join("; "));
    (Outcome { value, truncated, recovered: event.recovered_from.is_some(), ..outcome }, is_trimmed)
}

/// The status and reason of a return that comes without an exit code.
fn judge(name: &str, args: Option<&[Value]>, value: &Value) -> (MinionStatus, Option<String>) {
    read(Function { name, args }, &Value::Null, &Value::Null, value).verdict()
}

/// One job fails if any of its functions does.
fn read_several(funs: &[Value], event: &BusEvent, value: &Value) -> Outcome {
    let mut all = Outcome::default();
    for (index, name) in funs.iter().map(plain).enumerate() {
        // By name, or by position under `multifunc_ordered`.
        let part = |whole: &'_ Value| whole.get(&name).or_else(|| whole.get(index)).cloned().unwrap_or_default();
        if value.is_object() && funs[index + 1..].iter().any(|later| *later == name) {
            continue;
        }
        let function = Function { name: &name, args: Some(list(&event.get("fun_args")[index])) };
        let returned = part(value);
        let mut one = read(function, &part(event.get("retcode")), &part(event.get("success")), &returned);
        one.value = returned;
        if let (MinionStatus::Failed, Some(reason)) = one.verdict() {
            all.error.get_or_insert(format!("{name}: {reason}"));
        }
        all.retcode = all.retcode.filter(|&code| code != 0).or(one.retcode).or(all.retcode);
        all.success = [all.success, one.success].into_iter().flatten().min();
        all.blocked = all.blocked.or(one.blocked);
        all.ignores_retcode |= one.ignores_retcode;
        all.steps.extend(one.steps);
    }
    all
}

/// Salt keeps results by the function's name, unless the minion has `multifunc_ordered`.
fn overwritten(funs: &[Value], value: &Value) -> Option<String> {
    let mut repeats = funs.iter().enumerate().filter(|&(index, fun)| funs[..index].contains(fun));
    let fun = plain(repeats.next().filter(|_| value.is_object())?.1);
    let why = "Salt keeps only the last, so an earlier failure would not show";
    Some(format!("A result was overwritten: the job calls {fun} more than once, and {why}"))
}

fn read(function: Function<'_>, retcode: &Value, success: &Value, value: &Value) -> Outcome {
    let ignores_retcode = function.is_answered_by(value);
    let mut outcome =
        Outcome { retcode: retcode.as_i64(), success: success.as_bool(), ignores_retcode, ..Outcome::default() };
    match function.name {
        _ if value == TRIMMED => {}
        // `salt.cmd` runs a minion's function on the master, and returns its result.
        "runner.salt.cmd" if let Some(name) = called_function(function, 0) => {
            let is_unknown = *value == format!("'{name}' is not available.");
            let of_runner = if is_unknown { value.as_str().map(Into::into) } else { function.failure(value) };
            outcome = read(Function { name: &name, ..function }, retcode, success, value);
            outcome.error = outcome.error.or(of_runner);
        }
        "runner.salt.execute" => {
            outcome.error = function.failure(value).or_else(|| failure_in_answers(function, value))
        }
        _ if function.runs_states() => read_state_run(&mut outcome, function, value),
        _ if ignores_retcode => {}
        _ => {
            outcome.steps = value.as_object().map(|map| steps(map, false)).unwrap_or_default();
            outcome.error = function.failure(value).or_else(|| salt_error_message(function, &outcome, value));
        }
    }
    // The failed requisite of a skipped state usually explains the failure, but it may have been trimmed away.
    if let Some(skipped) = outcome.steps.iter().find(|step| step.status == StepStatus::Skipped) {
        outcome.error.get_or_insert_with(|| format!("{}: {}", skipped.id, skipped.comment));
    }
    outcome
}

/// The name of the function that a runner is told to call, as argument number `position` or as `fun`.
fn called_function(runner: Function<'_>, position: usize) -> Option<String> {
    let name = argument(runner.args?, position, "fun")?;
    // A runner is no minion's function, and would make `read` recurse for ever.
    name.as_str().filter(|name| !name.starts_with("runner.")).map(Into::into)
}

pub fn says_no_return(answer: &Value) -> bool {
    answer.as_str().is_some_and(|text| text.starts_with("Minion did not return"))
}

/// `salt.execute` publishes a job, and returns each minion's answer without its exit code.
fn failure_in_answers(runner: Function<'_>, answers: &Value) -> Option<String> {
    let name = called_function(runner, 1)?;
    let args = runner.args?;
    let mut passed_on = list(&argument(args, 2, "arg").unwrap_or_default()).to_vec();
    passed_on.extend(kwarg(args, "kwarg"));
    answers.as_object()?.iter().find_map(|(minion, answer)| {
        if says_no_return(answer) {
            return Some(format!("{name} got no answer from {minion}"));
        }
        let reason = judge(&name, Some(&passed_on), answer).1?;
        Some(format!("{name} failed on {minion}: {reason}"))
    })
}

/// Text with a failing code is Salt's own error message, so it is the whole reason. From `cmd.*` it may be output.
fn salt_error_message(function: Function<'_>, outcome: &Outcome, value: &Value) -> Option<String> {
    let has_failed = outcome.success == Some(false) || outcome.retcode.is_some_and(|code| code != 0);
    let text = value.as_str().filter(|_| has_failed)?;
    let is_salts = ["ERROR", "Passed invalid arguments", "The minion function caused", "Traceback"];
    let is_output = function.name.starts_with("cmd.") && !is_salts.iter().any(|start| text.starts_with(start));
    if is_output { None } else { cause_in_message(text) }
}

fn read_state_run(outcome: &mut Outcome, function: Function<'_>, value: &Value) {
    let Some(map) = value.as_object() else { return read_state_errors(outcome, value) };
    // An orchestration gives its states under the master's name, and most wrap that with their exit code.
    let is_wrapped = value["outputter"] == "highstate";
    if is_wrapped || function.name.starts_with("runner.") {
        outcome.retcode = outcome.retcode.filter(|&outer| outer != 0).or(value["retcode"].as_i64()).or(outcome.retcode);
        let by_master = if is_wrapped { &value["data"] } else { value };
        let own_run = Function { name: "state.sls", ..function };
        match by_master.as_object().and_then(|by_master| by_master.values().next()) {
            Some(states) => read_state_run(outcome, own_run, states),
            None => read_state_errors(outcome, by_master),
        }
    } else if value["queued"] == true {
        outcome.blocked = Some(Blocked::Queued);
    } else if function.name == "state.low" && map.contains_key("result") {
        outcome.steps.push(step("state.low", value));
    } else {
        outcome.steps = steps(map, true);
        if outcome.steps.is_empty() {
            outcome.error = why_no_states(function, map);
        }
    }
}

/// The error of a state run whose return is a map without a state.
fn why_no_states(function: Function<'_>, map: &Map<String, Value>) -> Option<String> {
    let comment = map.get("comment").and_then(Value::as_str);
    let reason = match function.name {
        _ if comment == Some("Disabled") => {
            "did not run: highstate is disabled there; `state.enable highstate` allows it again"
        }
        "state.run_request" if map.is_empty() => "no state ran: there is no such request",
        "state.pkg" if map.is_empty() => "no state ran: the package is missing, or has another checksum",
        _ if map.is_empty() => "no state ran: the state files hold none for this minion",
        _ if map.values().all(|state| state == TRIMMED) => return None,
        _ => return comment.and_then(cause_in_message).or_else(|| Some(NO_STATES.into())),
    };
    Some(reason.into())
}

/// A state run that returns text, or a list of text, says why no state ran.
fn read_state_errors(outcome: &mut Outcome, value: &Value) {
    if value == TRIMMED {
        return;
    }
    let mut messages = list(value).iter().filter_map(Value::as_str);
    let blocker = messages.find_map(|message| ALREADY_RUNNING.captures(message));
    outcome.blocked = blocker.map(|found| Blocked::By(Jid::lossy(&found[1])));
    outcome.error = Some(cause_in_value(value).unwrap_or_else(|| NO_STATES.into()));
}

/// Cuts the long strings of a huge return. Gives a note for each kind of loss, and whether the master trimmed it.
fn truncation(event: &BusEvent, value: &mut Value) -> (Vec<String>, bool) {
    let mut trimmed = false;
    let mut shortened = false;
    for_each_string(value, &mut |text| {
        trimmed |= text == TRIMMED;
        if event.encoded_bytes > MAX_RETURN_BYTES && text.len() > CUT_STRINGS_TO {
            *text = cut(text, CUT_STRINGS_TO).into_owned();
            shortened = true;
        }
    });
    let text_mib = CUT_STRINGS_TO >> 20;
    let return_mib = MAX_RETURN_BYTES >> 20;
    let notes = [
        trimmed.then(|| "Salt cut the output, which was larger than the master's max_event_size".into()),
        shortened.then(|| format!("jobtide cut text after {text_mib} MiB, as the return was over {return_mib} MiB")),
        event.cut.then(|| format!("jobtide cut what was nested deeper than {MAX_NESTING}")),
    ];
    (notes.into_iter().flatten().collect(), trimmed)
}

fn for_each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => {
            for item in items {
                for_each_string(item, visit);
            }
        }
        Value::Object(map) => {
            for item in map.values_mut() {
                for_each_string(item, visit);
            }
        }
        _ => {}
    }
}

/// The states as steps, in run order. Outside a state run, only an entry with a state's key counts.
fn steps(states: &Map<String, Value>, is_state_run: bool) -> Vec<Step> {
    let is_state = |(key, state): &(&String, &Value)| {
        (is_state_run || key.contains(KEY_SEPARATOR)) && state.get("result").is_some()
    };
    let mut states: Vec<_> = states.iter().filter(is_state).collect();
    states.sort_by_key(|(_, state)| state["__run_num__"].as_u64().unwrap_or(u64::MAX));
    states.into_iter().map(|(key, state)| step(key, state)).collect()
}

/// `key` is `module_|-id_|-name_|-function`.
fn step(key: &str, state: &Value) -> Step {
    let field = |name: &str, position| match &state[name] {
        Value::Null => key.split(KEY_SEPARATOR).nth(position).unwrap_or(key).to_owned(),
        given => joined(given),
    };
    let mut comment = list(&state["comment"]).iter().map(plain).collect::<Vec<_>>().join("\n");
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
    let changed = has_changes && status != StepStatus::WouldChange;
    let duration_ms = state["duration"].as_f64();
    Step { id: field("__id__", 1), name: field("name", 2), status, changed, comment, changes, duration_ms }
}

/// Some states only call a function, and succeed whatever it returns.
fn failure_of_called_function(key: &str, state: &Value) -> Option<String> {
    let module = key.split(KEY_SEPARATOR).next()?;
    let function = key.rsplit(KEY_SEPARATOR).next()?;
    let name = joined(&state["name"]);
    let changes = state["changes"].as_object()?;
    let failure = |name: &str, value| {
        let (status, reason) = judge(name, None, value);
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
            _ => judge("state.apply", None, states),
        };
        (status, minion.clone(), reason.map_or_else(|| status.to_string(), |reason| format!("{status}: {reason}")))
    };
    let mut lines: Vec<_> = changes["ret"].as_object()?.iter().map(summarise).collect();
    lines.sort();
    Some(lines.into_iter().map(|(_, minion, line)| (minion, line)).collect())
}
