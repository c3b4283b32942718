//! The fields of each type of pushed report.

use std::time::Duration;

use serde_json::{Map, Value};

use crate::input::fields::{Converted, Fault, Fields, boolean, id, joined, json, must_be, scalar, string, word};
use crate::job::{
    Announcement, Call, Change, Draft, Evidence, JobStatus, MAX_MINIONS, MAX_TIMEOUT, Outcome, Parent, Progress,
    Report, Step, StepStatus,
};

#[derive(strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum ReportType {
    Published,
    MinionStarted,
    MinionProgress,
    MinionReturned,
    Closed,
}

#[derive(strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Verdict {
    Succeeded,
    Failed,
    TimedOut,
    Superseded,
}

impl From<Verdict> for JobStatus {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Succeeded => Self::Succeeded,
            Verdict::Failed => Self::Failed,
            Verdict::TimedOut => Self::TimedOut,
            Verdict::Superseded => Self::Superseded,
        }
    }
}

pub fn read(object: Map<String, Value>) -> Result<Draft, Fault> {
    let mut fields = Fields::new(object, String::new());
    let kind = fields.required("type", word)?;
    let jid = fields.required("jid", id)?;
    let change = match kind {
        ReportType::Published => Change::Announced(announcement(&mut fields)?),
        ReportType::MinionStarted => Change::Started(fields.required("minion", id)?, Evidence::Reported),
        ReportType::MinionProgress => Change::Progressed(fields.required("minion", id)?, progress(&mut fields)?),
        ReportType::MinionReturned => Change::Returned(fields.required("minion", id)?, outcome(&mut fields)?.into()),
        ReportType::Closed => Change::Closed {
            verdict: fields.optional("status", word::<Verdict>)?.map(Into::into),
            reason: fields.optional("reason", string)?,
        },
    };
    fields.finish()?;
    Ok(Report::new(jid, change))
}

fn announcement(fields: &mut Fields) -> Result<Announcement, Fault> {
    let fun = fields.optional("fun", |fun| joined(fun, Call::NAME_LIMIT))?.unwrap_or_default();
    let minions = fields.list("minions", id)?;
    if minions.len() > MAX_MINIONS {
        return Err(fields.fault("minions", format!("has {} names, and the limit is {MAX_MINIONS}", minions.len())));
    }
    let arg = match fields.optional("arg", json)? {
        Some(Value::Array(items)) => items,
        single => Vec::from_iter(single),
    };
    let tgt = fields.optional("tgt", |tgt| joined(tgt, Call::TGT_LIMIT))?.unwrap_or_default();
    let user = fields.optional("user", |user| joined(user, Call::NAME_LIMIT))?;
    Ok(Announcement {
        call: Call::new(fun, &arg, tgt, user),
        minions,
        parent: fields.optional("parent", id)?.map(|jid| Parent { jid, inferred: false }),
        open: fields.optional("open", boolean)?.unwrap_or(false),
        timeout: fields.optional("timeout", timeout)?,
        ..Announcement::default()
    })
}

fn timeout(value: Value) -> Converted<Duration> {
    let wanted = format!("a number of seconds above 0 and at most {}", MAX_TIMEOUT.as_secs());
    let fault = must_be(&wanted, &value);
    let timeout = Duration::try_from_secs_f64(scalar(value, &wanted)?).ok();
    timeout.filter(|timeout| !timeout.is_zero() && *timeout <= MAX_TIMEOUT).ok_or(fault)
}

fn progress(fields: &mut Fields) -> Result<Progress, Fault> {
    let count = |value| scalar::<u64>(value, "a whole number, 0 or more");
    let progress = Progress {
        step: fields.optional("step", string)?,
        done: fields.optional("done", count)?,
        total: fields.optional("total", count)?,
    };
    match (progress.done, progress.total) {
        (Some(done), Some(total)) if done > total => {
            Err(fields.fault("done", format!("is {done}, above `total` ({total})")))
        }
        _ => Ok(progress),
    }
}

fn outcome(fields: &mut Fields) -> Result<Outcome, Fault> {
    let steps = fields.list("steps", |value| match value {
        Value::Object(object) => Ok(object),
        other => Err(must_be("an object", &other)),
    })?;
    let steps =
        steps.into_iter().enumerate().map(|(index, object)| step(Fields::new(object, format!("steps[{index}]."))));
    let outcome = Outcome {
        steps: steps.collect::<Result<_, _>>()?,
        retcode: fields.optional("retcode", |code| scalar(code, "a whole number"))?,
        success: fields.optional("success", boolean)?,
        changed: fields.optional("changed", boolean)?.unwrap_or(false),
        value: fields.optional("return", json)?.unwrap_or_default(),
        truncated: fields
            .optional("truncated", boolean)?
            .filter(|&cut| cut)
            .map(|_| "The sender cut the output".into()),
        ..Outcome::default()
    };
    if outcome.retcode.is_none() && outcome.success.is_none() {
        return Err(fields.fault("retcode", "is missing; a return needs `retcode` or `success`"));
    }
    Ok(outcome)
}

fn step(mut fields: Fields) -> Result<Step, Fault> {
    let (id, name) = match (fields.optional("id", string)?, fields.optional("name", string)?) {
        (Some(id), Some(name)) => (id, name),
        (Some(only), None) | (None, Some(only)) => (only.clone(), only),
        (None, None) => return Err(fields.fault("id", "is missing; a step needs `id` or `name`")),
    };
    let status = fields.required("status", word)?;
    let step = Step {
        id,
        name,
        status,
        changed: fields.optional("changed", boolean)?.unwrap_or(false) && status != StepStatus::WouldChange,
        comment: fields.optional("comment", string)?.unwrap_or_default(),
        changes: fields.optional("changes", json)?.unwrap_or_else(|| Map::new().into()),
        duration_ms: fields.optional("duration_ms", milliseconds)?,
    };
    fields.finish()?;
    Ok(step)
}

fn milliseconds(value: Value) -> Converted<f64> {
    let wanted = "a number, 0 or more";
    let fault = must_be(wanted, &value);
    Some(scalar::<f64>(value, wanted)?).filter(|millis| millis.is_finite() && *millis >= 0.0).ok_or(fault)
}
