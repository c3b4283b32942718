//! Puppet. A run's report, as `reports = http` posts it or in JSON, is one return, and its node is the minion.
//!
//! Puppet's own `status` is not enough for a verdict: it is `unchanged` for a dry run that found work to do, and for
//! a run whose catalog did not compile, if an old one stood in.

mod resources;

use serde_json::{Map, Value, json};

use crate::digest::sha256;
use crate::input::json::parse_object;
use crate::input::{decode_text, fields, yaml};
use crate::job::text::{self, one_line};
use crate::job::{Call, Change, Draft, IfUnknown, Jid, MinionId, Outcome, Report};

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

#[derive(Debug, thiserror::Error)]
#[error("this is no Puppet report: {0}. Send what `reports = http` sends, or the same as JSON")]
pub struct Unreadable(String);

/// One line of the run's log.
struct Log<'a> {
    level: &'a str,
    source: &'a str,
    message: &'a str,
}

/// `job` names the job for a report that does not.
pub fn read(body: &[u8], job: Option<&str>) -> Result<Draft, Unreadable> {
    let report = parse(body).map_err(Unreadable)?;
    let required = |key| name(&report[key]).ok_or_else(|| Unreadable(format!("it has no `{key}`")));
    let (host, status) = (required("host")?, required("status")?);
    let run = name(&report["transaction_uuid"]).unwrap_or_else(|| sha256(&[&host, &report.to_string()])[..32].into());
    let shared = name(&report["job_id"]).or(job.map(Into::into));

    let mut arg = Vec::from_iter(name(&report["environment"]).map(|name| json!(format!("environment={name}"))));
    arg.extend((report["noop"] == true).then(|| json!("noop")));
    let call = |tgt: &str| Call::new("puppet.run".into(), &arg, text::cut(tgt, Call::NAME_LIMIT).into(), None);
    let if_unknown = match shared {
        Some(_) => IfUnknown::AwaitAnnouncement(call("")),
        None => IfUnknown::MinionInitiated(call(&host)),
    };
    let returned = Change::Returned(MinionId::lossy(&host), outcome(&report, &status)?.into());
    let jid = Jid::lossy(shared.as_ref().unwrap_or(&run));
    Ok(Report { if_unknown, own_jid: Some(Jid::lossy(&run)), ..Report::hearsay(jid, returned) })
}

fn parse(body: &[u8]) -> Result<Value, String> {
    // A stray byte in some command's output is no reason to lose the run.
    let text = decode_text(body).unwrap_or_else(|_| String::from_utf8_lossy(body));
    let report = match text.trim_start().starts_with('{') {
        true => parse_object(text.as_bytes()).map_err(|fault| fault.to_string())?.into(),
        false => yaml::parse(&text, yaml::as_in_json).map_err(|fault| format!("as YAML, {fault}"))?,
    };
    match report {
        Value::Object(_) => fields::json(report).map_err(|fault| format!("it {fault}")),
        Value::Null => Err("the body is empty".into()),
        other => Err(format!("the body {}", fields::must_be("a map", &other))),
    }
}

fn name(value: &Value) -> Option<String> {
    fields::string(value.clone()).ok().filter(|text| !text.trim().is_empty())
}

/// Old formats write these as Ruby symbols.
fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim_start_matches(':')
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn outcome(report: &Value, status: &str) -> Result<Outcome, Unreadable> {
    let logs = items(&report["logs"]).iter().map(|log| Log {
        level: word(&log["level"]),
        source: log["source"].as_str().unwrap_or_default(),
        message: log["message"].as_str().unwrap_or_default(),
    });
    let logs: Vec<_> = logs.collect();
    let steps = match &report["resource_statuses"] {
        Value::Object(resources) => resources::steps(resources, &logs),
        Value::Null => Vec::new(),
        other => return Err(Unreadable(format!("`resource_statuses` {}", fields::must_be("a map", other)))),
    };

    let mut value: Map<_, _> = KEPT.iter().filter_map(|&key| Some((key.into(), report.get(key)?.clone()))).collect();
    value.insert("resources".into(), metrics(report, "resources").into());
    value.insert("duration".into(), metrics(report, "time").remove("total").unwrap_or_default());
    let lines = logs.iter().map(|log| format!("{}: {}: {}", log.level, log.source, log.message));
    value.insert("logs".into(), lines.collect());

    // Facter logs errors in runs that are fine, so the log only explains a failure, and never makes one.
    let mut errors = logs.iter().filter(|log| log.level == "err" && log.source == "Puppet").map(|log| log.message);
    let is_of_catalog = |error: &&str| {
        ["Could not retrieve catalog", "Failed to apply catalog"].iter().any(|start| error.starts_with(start))
    };
    let cause = errors.clone().find(is_of_catalog).or_else(|| errors.next());
    let error = match status.trim_start_matches(':') {
        _ if word(&report["cached_catalog_status"]) == "on_failure" => {
            Some(format!("used a cached catalog: {}", cause.unwrap_or("no new one could be retrieved")))
        }
        "changed" | "unchanged" if report["transaction_completed"] != false => None,
        "changed" | "unchanged" | "failed" => {
            Some(cause.unwrap_or("the run failed, and its log does not say why").into())
        }
        other => Some(format!("the run's status is `{}`, which is not known here", one_line(other))),
    };
    Ok(Outcome {
        changed: word(&report["status"]) == "changed",
        success: Some(error.is_none()),
        value: value.into(),
        steps,
        error,
        ..Outcome::default()
    })
}

/// A group's rows are `[name, label, number]`.
fn metrics(report: &Value, group: &str) -> Map<String, Value> {
    let rows = items(&report["metrics"][group]["values"]).iter();
    rows.filter(|row| row[2].is_number()).map(|row| (word(&row[0]).into(), row[2].clone())).collect()
}
