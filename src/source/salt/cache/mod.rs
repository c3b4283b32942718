//! The master's job cache. Its entries are turned back into the bus events that we missed.

mod disk;

use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::{Map, Value};

pub use disk::Disk;

use super::bus::event::{BusEvent, TRIMMED, joined};
use super::own_calls::is_only_evidence;
use crate::job::Time;

/// Long, because a listing walks every file of the cache.
pub const LOOK_UP_LIMIT: Duration = Duration::from_secs(120);

const START_TIME: &str = "%Y, %b %d %H:%M:%S%.f";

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
    pub jobs: Vec<CachedJob>,
    /// No job since that time is left out of `jobs`.
    pub is_complete: bool,
    /// The master keeps its jobs here, or once did.
    pub is_in_use: bool,
}

pub struct CachedJob {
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

/// Whether the master trimmed a minion's exit code out of the answer to a look-up.
pub fn lacks_returns(entry: &Value) -> bool {
    let is_lost = |result: &Value| result == TRIMMED || result["retcode"] == TRIMMED;
    entry["Result"] == TRIMMED || entry["Result"].as_object().is_some_and(|results| results.values().any(is_lost))
}

/// Reads the answer to a look-up of one job.
pub fn read(jid: &str, mut entry: Value) -> Cached {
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
    // Caches other than the default can replace a job's call with its last return. Salt then makes up these two.
    if entry["Target"] == "unknown-target" {
        (entry["Target"], entry["Arguments"]) = (Value::Null, Value::Null);
    }
    let fun = joined(&entry["Function"]);
    let mut events = if is_only_evidence(&fun) {
        // Stale evidence would be taken for fresh.
        Vec::new()
    } else if super::runs_on_master(&fun.as_str().into()) {
        master_job_events(jid, results)
    } else {
        minion_job_events(jid, &entry, results)
    };
    for event in &mut events {
        event.recovered_from = Some(start_time(&entry).unwrap_or(event.received_at));
    }
    Cached::Found(events)
}

/// The cache keeps the whole `ret` event of a runner or wheel job.
fn master_job_events(jid: &str, results: Map<String, Value>) -> Vec<BusEvent> {
    let mut events = Vec::new();
    for (_, mut result) in results {
        let Some(Value::Object(data)) = result.get_mut("return").map(Value::take) else { continue };
        let call = data.iter().filter(|(key, _)| *key != "return").map(|(key, value)| (key.clone(), value.clone()));
        events.push(BusEvent::new(format!("salt/run/{jid}/new"), call.collect()));
        events.push(BusEvent::new(format!("salt/run/{jid}/ret"), data));
    }
    events
}

fn minion_job_events(jid: &str, entry: &Value, results: Map<String, Value>) -> Vec<BusEvent> {
    let mut events = Vec::new();
    if entry.get("Function").is_some() {
        let mut data = call_fields(entry, &[("arg", "Arguments"), ("tgt", "Target"), ("tgt_type", "Target-type")]);
        let listed = entry.get("Minions").filter(|minions| minions.is_array()).cloned();
        data.insert("minions".into(), listed.unwrap_or_else(|| results.keys().cloned().collect()));
        events.push(BusEvent::new(format!("salt/job/{jid}/new"), data));
    }
    events.extend(batch_event(jid, entry));
    for (minion, result) in results {
        if let Value::Object(mut data) = result
            && data.get("retcode").is_none_or(|code| code != TRIMMED)
        {
            data.extend(call_fields(entry, &[("fun_args", "Arguments")]));
            events.push(BusEvent::new(format!("salt/job/{jid}/ret/{minion}"), data));
        }
    }
    events
}

/// The cache lists only the minions of a batch that were asked so far. Without the rest, it would end with its current wave.
fn batch_event(jid: &str, entry: &Value) -> Option<BusEvent> {
    let state = entry.get("Batch").filter(|state| state.is_object())?;
    // A batch that is not halted is closed once every minion has had its turn.
    let phase = if state["halted"] == true { "halted" } else { "new" };
    let mut data = call_fields(entry, &[]);
    data.extend(["tgt", "tgt_type"].map(|key| (key.into(), state[key].clone())));
    data.insert("state".into(), state.clone());
    Some(BusEvent::new(format!("salt/batch/{jid}/{phase}"), data))
}

/// Copies the function, the user and `more` out of a cache entry. Each pair is a name on the bus and in the cache.
fn call_fields(entry: &Value, more: &[(&str, &str)]) -> Map<String, Value> {
    let names = [("fun", "Function"), ("user", "User")].iter().chain(more);
    names.filter_map(|&(on_bus, in_cache)| Some((on_bus.to_owned(), entry.get(in_cache)?.clone()))).collect()
}
