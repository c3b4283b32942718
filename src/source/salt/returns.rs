//! Reads a Salt return. What the function returned outweighs the exit code and the flag; see [`super::verdicts`].

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::bus::event::{BusEvent, TRIMMED, argument, is_true, kwarg, list, plain};
use super::jids::Jids;
use super::states;
use super::verdicts::Function;
use crate::job::reason::{cause_in_message, cause_in_value};
use crate::job::text::cut;
use crate::job::{Blocked, Jid, MAX_NESTING, MinionStatus, Outcome, StepStatus};

/// A return that took more than this on the bus has its long strings cut.
const MAX_RETURN_BYTES: usize = 32 << 20;
const CUT_STRINGS_TO: usize = 1 << 20;

const NO_STATES: &str = "no state ran, and Salt does not say why";

static ALREADY_RUNNING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^The function "[^"]*" is running as PID \d+ and was started at .* with jid (.+)$"#)
        .expect("a valid regex")
});

/// A way in which part of a return was lost.
#[derive(PartialEq, Eq, strum::Display)]
pub enum Cut {
    /// The job cache has the whole return.
    #[strum(to_string = "Salt cut the output, which was larger than the master's max_event_size")]
    ByMaster,
    #[strum(to_string = "jobtide cut text after {text_mib} MiB, as the return was over {return_mib} MiB")]
    LongText { text_mib: usize, return_mib: usize },
    #[strum(to_string = "jobtide cut what was nested deeper than {0}")]
    DeepNesting(usize),
    #[strum(
        to_string = "A result was overwritten: the job calls {0} more than once, and Salt keeps only the last, so an earlier failure would not show"
    )]
    Overwritten(String),
}

pub fn outcome(event: &mut BusEvent, jids: &Jids) -> (Outcome, Vec<Cut>) {
    let mut value = event.data.swap_remove("return").unwrap_or_default();
    let mut cuts = truncation(event, &mut value);
    let args = list(event.data.get("fun_args"));
    let mut outcome = match event.get("fun") {
        Value::Array(funs) => {
            cuts.extend(overwritten(funs, &value));
            read_several(funs, event, &value)
        }
        fun => {
            let flags = Flags::new(event.get("retcode"), event.get("success"));
            read(Function { name: &plain(fun), args: Some(args) }, flags, &value)
        }
    };

    // When no one value is large, the master trims them all.
    if event.get("retcode") == TRIMMED && outcome.success.is_none() {
        outcome.error = Some("it returned, but Salt cut even its exit code; outcome unknown".into());
        outcome.steps.clear();
    }

    let is_dry_function = matches!(event.get("fun").as_str(), Some("state.test" | "state.request"));
    if is_dry_function || is_true(kwarg(args, "test").as_ref()) {
        // Some states report what they would change with a result of true.
        for step in outcome.steps.iter_mut().filter(|step| step.changed) {
            step.changed = false;
            step.status = if step.status == StepStatus::Succeeded { StepStatus::WouldChange } else { step.status };
        }
    }
    if let Some(Blocked::By(jid)) = &mut outcome.blocked {
        *jid = jids.ours(jid.as_str());
    }
    let truncated = (!cuts.is_empty()).then(|| cuts.iter().map(Cut::to_string).collect::<Vec<_>>().join("; "));
    (Outcome { value, truncated, recovered: event.recovered_from.is_some(), ..outcome }, cuts)
}

/// What a function's return says by itself, where Salt gives no exit code with it.
pub fn judge(function: Function<'_>, value: &Value) -> Outcome {
    read(function, Flags::default(), value)
}

/// Salt's own word on one function.
#[derive(Clone, Copy, Default)]
struct Flags {
    retcode: Option<i64>,
    success: Option<bool>,
}

impl Flags {
    fn new(retcode: &Value, success: &Value) -> Self {
        Self { retcode: retcode.as_i64(), success: success.as_bool() }
    }

    fn say_failed(self) -> bool {
        self.success == Some(false) || self.retcode.is_some_and(|code| code != 0)
    }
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
        let flags = Flags::new(&part(event.get("retcode")), &part(event.get("success")));
        let function = Function { name: &name, args: Some(list(event.get("fun_args").get(index))) };
        let returned = part(value);
        let one = Outcome { value: returned.clone(), ..read(function, flags, &returned) };
        if let (MinionStatus::Failed, Some(reason)) = one.verdict() {
            all.error.get_or_insert(format!("{name}: {reason}"));
        }
        all.retcode = all.retcode.filter(|&code| code != 0).or(one.retcode).or(all.retcode);
        all.success = [all.success, one.success].into_iter().flatten().min();
        all.blocked = all.blocked.or(one.blocked);
        all.waives_code |= one.waives_code;
        all.steps.extend(one.steps);
    }
    all
}

/// Salt keeps results by the function's name, unless the minion has `multifunc_ordered`.
fn overwritten(funs: &[Value], value: &Value) -> Option<Cut> {
    let mut repeats = funs.iter().enumerate().filter(|&(index, fun)| funs[..index].contains(fun));
    let (_, fun) = repeats.next().filter(|_| value.is_object())?;
    Some(Cut::Overwritten(plain(fun)))
}

fn read(function: Function<'_>, flags: Flags, value: &Value) -> Outcome {
    let waives_code = function.is_answered_by(value);
    let mut outcome = Outcome { retcode: flags.retcode, success: flags.success, waives_code, ..Outcome::default() };
    match function.name {
        _ if value == TRIMMED => {}
        // It runs a minion's function on the master, and returns what that does.
        "runner.salt.cmd" if let Some((name, args)) = called_function(function, 0) => {
            let is_unknown = value.as_str().is_some_and(|text| text == format!("'{name}' is not available."));
            let of_runner = if is_unknown { value.as_str().map(Into::into) } else { function.failure(value) };
            outcome = read(Function { name: &name, args }, flags, value);
            outcome.error = outcome.error.or(of_runner);
        }
        "runner.salt.execute" => {
            outcome.error = function.failure(value).or_else(|| failure_in_answers(function, value))
        }
        _ if function.runs_states() => read_state_run(&mut outcome, function, value),
        _ if waives_code => {}
        _ => {
            outcome.steps = value.as_object().map(|map| states::steps(map, false)).unwrap_or_default();
            outcome.error = function.failure(value).or_else(|| salts_complaint(function, flags, value));
        }
    }
    // What a skipped state needed has usually failed too, but may have been trimmed away.
    if let Some(skipped) = outcome.steps.iter().find(|step| step.status == StepStatus::Skipped) {
        outcome.error.get_or_insert_with(|| format!("{}: {}", skipped.id, skipped.comment));
    }
    outcome
}

/// The function that a runner is told to call, as argument number `position` or as `fun`; and the arguments after it.
fn called_function<'a>(runner: Function<'a>, position: usize) -> Option<(String, Option<&'a [Value]>)> {
    let args = runner.args?;
    let name = argument(args, position, "fun")?;
    // A runner's name cannot be a minion's function, and would make `read` go round for ever.
    let name = name.as_str().filter(|name| !name.starts_with("runner."))?;
    Some((name.into(), Some(args)))
}

/// `salt.execute` publishes a job, and returns each minion's answer without its exit code.
fn failure_in_answers(runner: Function<'_>, answers: &Value) -> Option<String> {
    let (name, runner_args) = called_function(runner, 1)?;
    let mut args = list(argument(runner_args?, 2, "arg").as_ref()).to_vec();
    args.extend(kwarg(runner_args?, "kwarg"));
    answers.as_object()?.iter().find_map(|(minion, answer)| {
        if answer.as_str().is_some_and(|text| text.starts_with("Minion did not return")) {
            return Some(format!("{name} got no answer from {minion}"));
        }
        let reason = judge(Function { name: &name, args: Some(&args) }, answer).verdict().1?;
        Some(format!("{name} failed on {minion}: {reason}"))
    })
}

/// Text beside a failing code is Salt's own message, which needs no exit code before it. From `cmd` it is output.
fn salts_complaint(function: Function<'_>, flags: Flags, value: &Value) -> Option<String> {
    let text = value.as_str().filter(|_| flags.say_failed())?;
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
        outcome.steps.push(states::step("state.low", value));
    } else {
        outcome.steps = states::steps(map, true);
        if outcome.steps.is_empty() {
            read_no_states(outcome, function, map);
        }
    }
}

/// A map that holds no state.
fn read_no_states(outcome: &mut Outcome, function: Function<'_>, map: &Map<String, Value>) {
    let text = |key| map.get(key).and_then(Value::as_str);
    if text("comment") == Some("Disabled") {
        outcome.error =
            Some("did not run: highstate is disabled there; `state.enable highstate` allows it again".into());
    } else if map.is_empty() {
        outcome.error = Some(found_nothing_to_run(function).into());
    } else if !map.values().all(|state| state == TRIMMED) {
        outcome.error = Some(text("comment").and_then(cause_in_message).unwrap_or_else(|| NO_STATES.into()));
    }
}

/// Anything but a map: text, or a list of it, says why no state ran.
fn read_state_errors(outcome: &mut Outcome, value: &Value) {
    if value == TRIMMED {
        return;
    }
    let mut messages = list(Some(value)).iter().filter_map(Value::as_str);
    let blocker = messages.find_map(|message| ALREADY_RUNNING.captures(message));
    outcome.blocked = blocker.map(|found| Blocked::By(Jid::lossy(&found[1])));
    outcome.error = Some(cause_in_value(value).unwrap_or_else(|| NO_STATES.into()));
}

fn found_nothing_to_run(function: Function<'_>) -> &'static str {
    match function.name {
        "state.run_request" => "no state ran: there is no such request",
        "state.pkg" => "no state ran: the package is missing, or has another checksum",
        _ => "no state ran: the state files hold none for this minion",
    }
}

fn truncation(event: &BusEvent, value: &mut Value) -> Vec<Cut> {
    let (mut trimmed, mut shortened) = (false, false);
    for_each_string(value, &mut |text| {
        trimmed |= text == TRIMMED;
        if event.encoded_bytes > MAX_RETURN_BYTES && text.len() > CUT_STRINGS_TO {
            *text = cut(text, CUT_STRINGS_TO).into_owned();
            shortened = true;
        }
    });
    let causes = [
        trimmed.then_some(Cut::ByMaster),
        shortened.then_some(Cut::LongText { text_mib: CUT_STRINGS_TO >> 20, return_mib: MAX_RETURN_BYTES >> 20 }),
        event.cut.then_some(Cut::DeepNesting(MAX_NESTING)),
    ];
    causes.into_iter().flatten().collect()
}

fn for_each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_string(item, visit)),
        Value::Object(map) => map.values_mut().for_each(|item| for_each_string(item, visit)),
        _ => {}
    }
}
