//! The functions that jobtide itself calls, and how to recognise those calls on the bus.

use serde_json::{Value, json};

use super::bus::event::BusEvent;

pub const PROBE: &str = "saltutil.find_job";
/// Lists the running runners. Salt 3006 lists none.
pub const RUNNER_PROBE: &str = "runner.jobs.master";
pub const KILL: &str = "saltutil.kill_job";
pub const STOP_BATCH: &str = "runner.batch.stop";
pub const LIST_RESOURCES: &str = "runner.resource.list_grains";

/// No minion has this name. Salt checks a call that is aimed at it against its ACL, and publishes nothing.
pub const NO_MINION: &str = "jobtide-doctor.invalid";

/// A look-up is itself a runner job. Ours carry this argument, which changes nothing and which nobody else would
/// pass, so that every jobtide server can tell them from other people's.
const MARK: (&str, Value) = ("ext_source", Value::Bool(false));
const CONFIG_MARK: (&str, &str) = ("default", "unset, as asked by jobtide");

/// `fun` is named as on the bus, with `runner.` in front.
pub fn runner_call(fun: &str) -> Value {
    json!({ "client": "runner", "fun": fun.trim_start_matches("runner.") })
}

pub fn job_call(jid: &str) -> Value {
    json!({ "client": "runner", "fun": "jobs.list_job", "kwarg": { "jid": jid, MARK.0: MARK.1 } })
}

pub fn newest_jobs_call(count: usize) -> Value {
    json!({ "client": "runner", "fun": "jobs.list_jobs_filter", "kwarg": { "count": count, MARK.0: MARK.1 } })
}

pub fn setting_call(key: &str) -> Value {
    json!({ "client": "runner", "fun": "config.get", "kwarg": { "key": key, CONFIG_MARK.0: CONFIG_MARK.1 } })
}

/// Whether the answer to a [`setting_call`] is a setting that is off, empty or absent.
pub fn is_unset(answer: &Value) -> bool {
    answer.is_null() || *answer == false || *answer == "" || *answer == CONFIG_MARK.1
}

pub fn is_look_up(fun: &str) -> bool {
    matches!(fun, "runner.jobs.list_job" | "runner.jobs.list_jobs_filter" | "runner.config.get")
}

pub fn is_our_look_up(event: &BusEvent) -> bool {
    let is_marked = |arg: &Value| arg[MARK.0] == MARK.1 || arg[CONFIG_MARK.0] == CONFIG_MARK.1;
    is_look_up(event.fun()) && event.list("fun_args").iter().any(is_marked)
}

/// Whether calls of `fun` are only evidence about other jobs, and never recorded as jobs.
pub fn is_only_evidence(fun: &str) -> bool {
    [PROBE, RUNNER_PROBE, LIST_RESOURCES].contains(&fun)
}
