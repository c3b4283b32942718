//! Puppet. A run's report, as `reports = http` posts it or in JSON, is one return, and its node is the minion.
//!
//! Puppet's own `status` is not enough for a verdict. It says `unchanged` when a dry run found work to do, when a
//! cached catalog stood in for one that did not compile, and when the `postrun_command` failed.

mod resources;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::access::sha256;
use crate::input::json::parse_object;
use crate::input::{decode_text, fields, yaml};
use crate::job::reason::cause_in_message;
use crate::job::text::{self, one_line};
use crate::job::{
    Call, Change, Draft, IfUnknown, Jid, MAX_TIMEOUT, MinionId, Outcome, Report, ReportedRun, RunTimes, SourceKind,
    SourcePolicy,
};

pub const POLICY: SourcePolicy = SourcePolicy::Pushes;

const FUN: &str = "puppet.run";

/// What a return keeps of the report, besides its counts, its log and the steps.
const KEPT: [&str; 11] = [
    "status",
    "environment",
    "noop",
    "noop_pending",
    "corrective_change",
    "cached_catalog_status",
    "configuration_version",
    "transaction_uuid",
    "time",
    "puppet_version",
    "report_format",
];

const ERROR_LEVELS: [&str; 4] = ["err", "alert", "emerg", "crit"];

/// How Puppet logs a `prerun_command` or `postrun_command` that failed. That fails the run, but not the report's status.
const FAILED_COMMAND: &str = "Could not run command from ";

/// An error that starts with one of these ends the run.
const FATAL_ERRORS: [&str; 3] = ["Could not retrieve catalog", "Failed to apply catalog", FAILED_COMMAND];

#[derive(Debug, thiserror::Error)]
#[error("this is no Puppet report: {0}. Send what `reports = http` sends, or the same as JSON")]
pub struct NoPuppetReport(String);

struct LogLine<'a> {
    level: &'a str,
    source: &'a str,
    message: &'a str,
}

impl LogLine<'_> {
    fn cause(&self) -> String {
        let first = text::first_line(self.message).unwrap_or_default();
        let cause = cause_in_message(self.message).unwrap_or_default();
        // The first line says what was being done, and a command's output follows it.
        let line = if cause.starts_with(first) { cause } else { format!("{first} … {cause}") };
        if self.source == "Puppet" { line } else { format!("{}: {line}", self.source) }
    }
}

/// `job` is the jid to use if the report has no `job_id`.
pub fn read(body: &[u8], job: Option<&str>) -> Result<Draft, NoPuppetReport> {
    let report = parse(body).map_err(NoPuppetReport)?;
    let required = |key| non_blank(&report[key]).ok_or_else(|| NoPuppetReport(format!("it has no `{key}`")));
    let host = required("host")?;
    let status = required("status")?;
    let run =
        non_blank(&report["transaction_uuid"]).unwrap_or_else(|| sha256(&[&host, &report.to_string()])[..32].into());
    let shared_jid = non_blank(&report["job_id"]).or(job.map(Into::into));

    let mut arg = Vec::from_iter(non_blank(&report["environment"]).map(|name| json!(format!("environment={name}"))));
    arg.extend((report["noop"] == true).then(|| json!("noop")));
    let dry_run = Some(report["noop"] == true);
    let call = |tgt: &str| Call { dry_run, ..Call::new(FUN, &arg, text::cut(tgt, Call::NAME_LIMIT).into(), None) };
    let if_unknown = match shared_jid {
        Some(_) => IfUnknown::AwaitAnnouncement(call("")),
        None => IfUnknown::MinionInitiated(call(&host)),
    };
    let returned = Change::Returned(MinionId::lossy(&host), outcome(&report, &status)?.into());
    let jid = Jid::lossy(shared_jid.as_ref().unwrap_or(&run));
    Ok(Report { if_unknown, own_jid: Some(Jid::lossy(&run)), ..Report::for_known_job(jid, returned) })
}

pub fn is_run(call: &Call) -> bool {
    call.fun.only() == Some(FUN)
}

/// For a call that was stored without saying so.
pub fn asks_for_dry_run(call: &Call) -> Option<bool> {
    is_run(call).then(|| call.arg.get().ends_with(r#""noop"]"#))
}

fn parse(body: &[u8]) -> Result<Value, String> {
    // A stray byte in some command's output is no reason to lose the run.
    let text = decode_text(body).unwrap_or_else(|_| String::from_utf8_lossy(body));
    let report = if text.trim_start().starts_with('{') {
        parse_object::<Map<_, _>>(&text).map_err(|fault| fault.to_string())?.into()
    } else {
        yaml::parse(&text, yaml::as_in_json).map_err(|fault| format!("as YAML, {fault}"))?
    };
    match report {
        Value::Object(_) => fields::json(report).map_err(|fault| format!("it {fault}")),
        Value::Null => Err("the body is empty".into()),
        other => Err(format!("the body {}", fields::must_be("a map", &other))),
    }
}

fn non_blank(value: &Value) -> Option<String> {
    fields::string(value.clone()).ok().filter(|text| !text.trim().is_empty())
}

/// Text, without the colon that old formats put before a Ruby symbol.
fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim_start_matches(':')
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn outcome(report: &Value, status: &str) -> Result<Outcome, NoPuppetReport> {
    let logs = items(&report["logs"]).iter().map(|log| LogLine {
        level: word(&log["level"]),
        source: log["source"].as_str().unwrap_or_default(),
        message: log["message"].as_str().unwrap_or_default(),
    });
    let logs: Vec<_> = logs.collect();
    let steps = match &report["resource_statuses"] {
        Value::Object(resources) => resources::steps(resources, &logs),
        Value::Null => Vec::new(),
        other => return Err(NoPuppetReport(format!("`resource_statuses` {}", fields::must_be("a map", other)))),
    };

    let mut value: Map<_, _> = KEPT.iter().filter_map(|&key| Some((key.into(), report.get(key)?.clone()))).collect();
    value.insert("resources".into(), metrics(report, "resources").into());
    value.insert("duration".into(), metrics(report, "time").remove("total").unwrap_or_default());
    let lines = logs.iter().map(|log| format!("{}: {}: {}", log.level, log.source, log.message));
    value.insert("logs".into(), lines.collect());

    let error = failure(report, status, &logs);
    let changed = word(&report["status"]) == "changed";
    let (success, times) = (Some(error.is_none()), times(report));
    let reported_run = Some(ReportedRun { by: SourceKind::Puppet, is_dry_run: report["noop"] == true });
    Ok(Outcome { changed, success, value: value.into(), steps, error, times, reported_run, ..Outcome::default() })
}

/// A report's `time` is when its run began.
fn times(report: &Value) -> Option<RunTimes> {
    // Ruby's YAML has a space before the offset.
    let start = report["time"].as_str()?.replace(" +", "+").replace(" -", "-").replace(" Z", "Z");
    let duration = Duration::try_from_secs_f64(metrics(report, "time").get("total")?.as_f64()?).ok()?;
    Some(RunTimes { start: start.parse::<Timestamp>().ok()?.into(), duration }).filter(|_| duration <= MAX_TIMEOUT)
}

/// Why the run has failed, if it has. A failed resource is the better reason, where there is one.
fn failure(report: &Value, status: &str, logs: &[LogLine<'_>]) -> Option<String> {
    let errors = || logs.iter().filter(|log| ERROR_LEVELS.contains(&log.level));
    let puppets_own = || errors().filter(|log| log.source == "Puppet");
    let fatal = puppets_own().find(|log| FATAL_ERRORS.iter().any(|start| log.message.starts_with(start)));
    // Facter logs errors in runs that are fine, so any other error only explains a failure, and never makes one.
    let of_resource = || errors().find(|log| log.source.ends_with(']') || log.source.starts_with('/'));
    let cause =
        fatal.or_else(|| puppets_own().next()).or_else(of_resource).or_else(|| errors().next()).map(LogLine::cause);
    let has_failed_command = puppets_own().any(|log| log.message.starts_with(FAILED_COMMAND));
    match status.trim_start_matches(':') {
        _ if word(&report["cached_catalog_status"]) == "on_failure" => {
            Some(format!("used a cached catalog: {}", cause.as_deref().unwrap_or("no new one could be retrieved")))
        }
        "changed" | "unchanged" if report["transaction_completed"] != false && !has_failed_command => None,
        "changed" | "unchanged" | "failed" => {
            Some(cause.unwrap_or_else(|| "the run failed, and its log does not say why".into()))
        }
        other => Some(format!("the run's status is `{}`, which is not known here", one_line(other))),
    }
}

/// A group's rows are `[name, label, number]`.
fn metrics(report: &Value, group: &str) -> Map<String, Value> {
    let rows = items(&report["metrics"][group]["values"]).iter();
    rows.filter(|row| row[2].is_number()).map(|row| (word(&row[0]).into(), row[2].clone())).collect()
}
