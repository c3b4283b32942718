//! The master's job cache. What it holds is turned back into the events that we missed, and translated as those are.

mod disk;

use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

pub use disk::Disk;

use super::bus::event::{BusEvent, TRIMMED, joined, list};
use super::translate::is_only_evidence;
use crate::job::Time;

/// The cache is a tree of files, which a listing walks whole.
pub const LOOK_UP_LIMIT: Duration = Duration::from_secs(120);

const START_TIME: &str = "%Y, %b %d %H:%M:%S%.f";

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

/// None for a jid that is not a date.
pub fn start_time(entry: &Value) -> Option<Time> {
    let civil = DateTime::strptime(START_TIME, entry["StartTime"].as_str()?).ok()?;
    TimeZone::UTC.to_timestamp(civil).ok().map(Time::from)
}

pub fn format_start_time(time: Time) -> String {
    time.timestamp().strftime("%Y, %b %d %H:%M:%S.%6f").to_string()
}

/// The jobs that a cache holds, from some time on.
pub struct Listing {
    pub jobs: Vec<Listed>,
    /// No job since that time is left out of `jobs`.
    pub is_whole: bool,
    /// This is known to be where the master keeps its jobs, or at least it has done so.
    pub is_in_use: bool,
}

pub struct Listed {
    pub jid: String,
    /// None if the cache cannot tell.
    pub published_at: Option<Time>,
    pub last_return_at: Option<Time>,
}

pub enum Cached {
    /// Salt says that it has no such job.
    Absent,
    /// The answer says neither that nor anything about the job.
    Unreadable,
    Found(Vec<BusEvent>),
}

/// Whether the answer to [`job_call`] lost a minion's verdict on its way across the bus.
pub fn lacks_returns(entry: &Value) -> bool {
    let is_lost = |result: &Value| result == TRIMMED || result["retcode"] == TRIMMED;
    entry["Result"] == TRIMMED || entry["Result"].as_object().is_some_and(|results| results.values().any(is_lost))
}

/// Reads the answer to [`job_call`].
pub fn read(jid: &str, mut entry: Value, now: Time) -> Cached {
    let began = start_time(&entry).unwrap_or(now);
    let event =
        |tag: String, data: Map<String, Value>| BusEvent { recovered_from: Some(began), ..BusEvent::new(tag, data) };
    let results = match entry.get_mut("Result").map(Value::take) {
        Some(Value::Object(results)) => results,
        _ => Map::new(),
    };
    if results.is_empty() && entry.get("Error").is_some() {
        return Cached::Absent;
    }
    // The answer crosses the bus, where the master trims a large one until nothing is left.
    if !entry.is_object() || entry["Function"] == TRIMMED {
        return Cached::Unreadable;
    }

    let fun = joined(&entry["Function"]);
    let fields = |pairs: &[(&str, &str)]| {
        pairs.iter().filter_map(|&(ours, its)| Some((ours.to_owned(), entry.get(its)?.clone()))).collect::<Map<_, _>>()
    };
    let mut events = Vec::new();
    if is_only_evidence(&fun) {
        // Stale evidence would be taken for fresh.
        return Cached::Found(events);
    }
    if super::runs_on_master(&fun) {
        // The cache keeps the whole `ret` event of such a job.
        for (_, mut result) in results {
            if let Some(Value::Object(data)) = result.get_mut("return").map(Value::take) {
                let call =
                    data.iter().filter(|(key, _)| *key != "return").map(|(key, value)| (key.clone(), value.clone()));
                events.extend([
                    event(format!("salt/run/{jid}/new"), call.collect()),
                    event(format!("salt/run/{jid}/ret"), data),
                ]);
            }
        }
        return Cached::Found(events);
    }

    if entry.get("Function").is_some() {
        let call = [
            ("fun", "Function"),
            ("arg", "Arguments"),
            ("tgt", "Target"),
            ("tgt_type", "Target-type"),
            ("user", "User"),
        ];
        let mut data = fields(&call);
        data.insert(
            "minions".into(),
            entry
                .get("Minions")
                .filter(|minions| minions.is_array())
                .cloned()
                .unwrap_or_else(|| results.keys().cloned().collect()),
        );
        events.push(event(format!("salt/job/{jid}/new"), data));
    }
    for (minion, result) in results {
        if let Value::Object(mut data) = result
            && data.get("retcode").is_none_or(|code| code != TRIMMED)
        {
            data.extend(fields(&[("fun", "Function"), ("fun_args", "Arguments"), ("user", "User")]));
            events.push(event(format!("salt/job/{jid}/ret/{minion}"), data));
        }
    }
    Cached::Found(events)
}
