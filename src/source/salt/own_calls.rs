//! The functions that jobtide itself calls, and how those calls are told from people's jobs.

use serde_json::{Value, json};

use super::bus::event::{BusEvent, list};

pub const PROBE: &str = "saltutil.find_job";
/// Lists the runners that are at work. Salt 3006 lists none.
pub const RUNNER_PROBE: &str = "runner.jobs.master";
pub const KILL: &str = "saltutil.kill_job";
pub const LIST_RESOURCES: &str = "runner.resource.list_grains";

/// A look-up is itself a runner job. Ours carry this argument, which changes nothing and which nobody else would
/// pass, so that every jobtide server can tell them from other people's.
const MARK: (&str, Value) = ("ext_source", Value::Bool(false));
const CONFIG_MARK: (&str, &str) = ("default", "unset, as asked by jobtide");

pub fn job_call(jid: &str) -> Value {
    json!({ "client": "runner", "fun": "jobs.list_job", "kwarg": { "jid": jid, MARK.0: MARK.1 } })
}

pub fn newest_call(count: usize) -> Value {
    json!({ "client": "runner", "fun": "jobs.list_jobs_filter", "kwarg": { "count": count, MARK.0: MARK.1 } })
}

/// Reads one of the master's settings.
pub fn setting_call(key: &str) -> Value {
    json!({ "client": "runner", "fun": "config.get", "kwarg": { "key": key, CONFIG_MARK.0: CONFIG_MARK.1 } })
}

pub fn is_look_up(fun: &str) -> bool {
    matches!(fun, "runner.jobs.list_job" | "runner.jobs.list_jobs_filter" | "runner.config.get")
}

pub fn is_our_look_up(event: &BusEvent) -> bool {
    let is_marked = |arg: &Value| arg[MARK.0] == MARK.1 || arg[CONFIG_MARK.0] == CONFIG_MARK.1;
    event.get("fun").as_str().is_some_and(is_look_up) && list(event.data.get("fun_args")).iter().any(is_marked)
}

/// Whether calls of `fun` only tell us about other jobs, and are never jobs themselves.
pub fn is_only_evidence(fun: &str) -> bool {
    [PROBE, RUNNER_PROBE, LIST_RESOURCES].contains(&fun)
}
