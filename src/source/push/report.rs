//! The fields of each type of pushed report. The OpenAPI document lists them in this order.

use std::collections::HashSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use strum::VariantNames;

use crate::input::fields::{
    AnyJson, Arguments, Converted, FieldError, Flag, JidText, MinionText, Object, Text, field_types, from_object,
    joined, must_be, one_of, one_or_list, scalar, string, word,
};
use crate::job::{
    Announcement, Call, Change, Draft, Evidence, Expectation, JobStatus, MAX_MINIONS, MAX_TIMEOUT, Outcome,
    OutputStream, Parent, Printed, Progress, Report, Step, StepStatus, words,
};

words! {
    ReportType { Published, MinionStarted, MinionProgress, MinionReturned, Closed, MinionOutput }
}

const VERDICTS: [&str; 4] = ["succeeded", "failed", "timed-out", "superseded"];

field_types! {
    TypeName(ReportType) = word, {};
    ClosingStatus(JobStatus) = |value| one_of(value, &VERDICTS), { "enum": VERDICTS };
    StepResult(StepStatus) = word, { "enum": StepStatus::VARIANTS };
    FunText(String) = |value| joined(value, Call::NAME_LIMIT), (one_or_list(json!({ "type": "string" })));
    TgtText(String) = |value| joined(value, Call::TGT_LIMIT), (one_or_list(json!({ "type": "string" })));
    UserText(String) = |value| joined(value, Call::NAME_LIMIT), { "type": "string" };
    Timeout(Duration) = timeout, { "type": "number", "exclusiveMinimum": 0, "maximum": MAX_TIMEOUT.as_secs() };
    ExpectNext(Duration) = expect_next, { "type": "number", "minimum": 0, "maximum": Expectation::LONGEST.as_secs() };
    StreamName(OutputStream) = word, { "enum": OutputStream::VARIANTS };
    OutputText(String) = output_text, { "type": "string", "maxLength": Printed::MAX_BYTES };
    Count(u64) = |value| scalar(value, "a whole number, 0 or more"), { "type": "integer", "minimum": 0 };
    ExitCode(i64) = |value| scalar(value, "a whole number"), { "type": "integer" };
    Milliseconds(f64) = milliseconds, { "type": "number", "minimum": 0 };
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Published {
    fun: Option<FunText>,
    arg: Option<Arguments>,
    tgt: Option<TgtText>,
    user: Option<UserText>,
    #[schemars(length(max = MAX_MINIONS))]
    minions: Option<Vec<MinionText>>,
    parent: Option<JidText>,
    open: Option<Flag>,
    timeout: Option<Timeout>,
    /// Seconds within which each of `minions` must begin another job of this `fun`. 0 ends that expectation
    expect_next: Option<ExpectNext>,
    /// The job only says what it would change
    dry_run: Option<Flag>,
    #[serde(rename = "type")]
    _type: TypeName,
    jid: JidText,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Started {
    #[serde(rename = "type")]
    _type: TypeName,
    jid: JidText,
    minion: MinionText,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Progressed {
    step: Option<Text>,
    done: Option<Count>,
    total: Option<Count>,
    #[serde(rename = "type")]
    _type: TypeName,
    jid: JidText,
    minion: MinionText,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Returned<'a> {
    retcode: Option<ExitCode>,
    success: Option<Flag>,
    changed: Option<Flag>,
    r#return: Option<AnyJson>,
    truncated: Option<Flag>,
    #[serde(borrow)]
    #[schemars(with = "Option<Vec<StepFields>>")]
    steps: Option<Vec<&'a RawValue>>,
    #[serde(rename = "type")]
    _type: TypeName,
    jid: JidText,
    minion: MinionText,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StepFields {
    id: Option<Text>,
    name: Option<Text>,
    status: StepResult,
    changed: Option<Flag>,
    comment: Option<Text>,
    changes: Option<AnyJson>,
    duration_ms: Option<Milliseconds>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Closed {
    status: Option<ClosingStatus>,
    reason: Option<Text>,
    #[serde(rename = "type")]
    _type: TypeName,
    jid: JidText,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    text: OutputText,
    stream: Option<StreamName>,
    /// From 0 for each minion, across both streams. Without it, the text is appended as it comes
    part: Option<Count>,
    #[serde(rename = "type")]
    _type: TypeName,
    jid: JidText,
    minion: MinionText,
}

#[derive(Deserialize)]
struct Typed {
    r#type: TypeName,
}

pub fn read(object: Object) -> Result<Draft, FieldError> {
    let typed: Typed = from_object(object.get("type").map(|&kind| ("type".into(), kind)))?;
    let (JidText(jid), change) = match typed.r#type.0 {
        ReportType::Published => from_object::<Published>(object)?.change()?,
        ReportType::MinionProgress => from_object::<Progressed>(object)?.change()?,
        ReportType::MinionReturned => from_object::<Returned>(object)?.change()?,
        ReportType::MinionStarted => {
            let Started { jid, minion, .. } = from_object(object)?;
            (jid, Change::Started(minion.0, Evidence::Reported))
        }
        ReportType::MinionOutput => {
            let Output { jid, minion, text: OutputText(text), stream, part, .. } = from_object(object)?;
            let stream = stream.map(|stream| stream.0).unwrap_or_default();
            (jid, Change::Printed(minion.0, Printed { stream, part: part.map(|part| part.0), text, is_last: false }))
        }
        ReportType::Closed => {
            let Closed { jid, status, reason, .. } = from_object(object)?;
            (jid, Change::Closed { verdict: status.map(|status| status.0), reason: reason.map(|reason| reason.0) })
        }
    };
    Ok(Report::new(jid, change))
}

type JobChange = Result<(JidText, Change<Box<Outcome>>), FieldError>;

fn is_set(flag: Option<Flag>) -> bool {
    flag.is_some_and(|flag| flag.0)
}

impl Published {
    fn change(self) -> JobChange {
        let mut minions: Vec<_> = self.minions.into_iter().flatten().map(|minion| minion.0).collect();
        if minions.len() > MAX_MINIONS {
            let fault = format!("has {} names, and the limit is {MAX_MINIONS}", minions.len());
            return Err(FieldError::new("minions", fault));
        }
        // A repeated name takes two bytes to send, and fifty to keep.
        let mut seen = HashSet::new();
        minions.retain(|name| seen.insert(name.clone()));
        minions.shrink_to_fit();
        let fun = self.fun.map(|fun| fun.0).unwrap_or_default();
        let expect_next = self.expect_next.map(|within| within.0);
        if expect_next.is_some() && (fun.is_empty() || minions.is_empty()) {
            return Err(FieldError::new(
                "expect_next",
                "needs `fun` and `minions`, to say who is expected to run what",
            ));
        }
        let arg = self.arg.map(|arg| arg.0).unwrap_or_default();
        let tgt = self.tgt.map(|tgt| tgt.0).unwrap_or_default();
        let dry_run = self.dry_run.map(|flag| flag.0);
        let call = Call { dry_run, ..Call::new(&fun, &arg, tgt, self.user.map(|user| user.0)) };
        let parent = self.parent.map(|jid| Parent { jid: jid.0, inferred: false });
        let timeout = self.timeout.map(|timeout| timeout.0);
        let announcement = Announcement {
            call,
            minions,
            parent,
            open: is_set(self.open),
            timeout,
            expect_next,
            ..Announcement::default()
        };
        Ok((self.jid, Change::Announced(announcement)))
    }
}

impl Progressed {
    fn change(self) -> JobChange {
        let (done, total) = (self.done.map(|done| done.0), self.total.map(|total| total.0));
        if let Some((done, total)) = done.zip(total).filter(|(done, total)| done > total) {
            return Err(FieldError::new("done", format!("is {done}, above `total` ({total})")));
        }
        let progress = Progress { step: self.step.map(|step| step.0), done, total, step_ended: false };
        Ok((self.jid, Change::Progressed(self.minion.0, progress)))
    }
}

impl Returned<'_> {
    fn change(self) -> JobChange {
        if self.retcode.is_none() && self.success.is_none() {
            return Err(FieldError::new("retcode", "is missing; a return needs `retcode` or `success`"));
        }
        let mut steps = Vec::new();
        for (index, json) in self.steps.into_iter().flatten().enumerate() {
            let path = || format!("steps[{index}]");
            let object = serde_json::from_str(json.get()).map_err(|_| FieldError::new(&path(), "must be an object"))?;
            let within_step = |error: FieldError| FieldError { field: format!("{}.{}", path(), error.field), ..error };
            steps.push(step(object).map_err(within_step)?);
        }
        let outcome = Outcome {
            is_dry_run: steps.iter().any(|step| step.status == StepStatus::WouldChange),
            steps,
            retcode: self.retcode.map(|code| code.0),
            success: self.success.map(|success| success.0),
            changed: is_set(self.changed),
            value: self.r#return.map(|value| value.0).unwrap_or_default(),
            truncated: is_set(self.truncated).then(|| "The sender cut the output".into()),
            ..Outcome::default()
        };
        Ok((self.jid, Change::Returned(self.minion.0, outcome.into())))
    }
}

fn step(object: Object) -> Result<Step, FieldError> {
    let StepFields { id, name, status: StepResult(status), changed, comment, changes, duration_ms } =
        from_object(object)?;
    let (id, name) = match (id, name) {
        (Some(Text(id)), Some(Text(name))) => (id, name),
        (Some(Text(only)), None) | (None, Some(Text(only))) => (only.clone(), only),
        (None, None) => return Err(FieldError::new("id", "is missing; a step needs `id` or `name`")),
    };
    let changed = is_set(changed) && status != StepStatus::WouldChange;
    let comment = comment.map(|comment| comment.0).unwrap_or_default();
    let changes = changes.map_or_else(|| Map::new().into(), |changes| changes.0);
    Ok(Step { id, name, status, changed, comment, changes, duration_ms: duration_ms.map(|duration| duration.0) })
}

fn output_text(value: Value) -> Converted<String> {
    match string(value)? {
        text if text.len() <= Printed::MAX_BYTES => Ok(text),
        text => {
            Err(format!("has {} bytes, and the limit is {}; send it in several parts", text.len(), Printed::MAX_BYTES))
        }
    }
}

fn timeout(value: Value) -> Converted<Duration> {
    let wanted = format!("a number of seconds above 0 and at most {}", MAX_TIMEOUT.as_secs());
    let fault = must_be(&wanted, &value);
    let timeout = Duration::try_from_secs_f64(scalar(value, &wanted)?).ok();
    timeout.filter(|timeout| !timeout.is_zero() && *timeout <= MAX_TIMEOUT).ok_or(fault)
}

fn expect_next(value: Value) -> Converted<Duration> {
    let wanted = format!("a number of seconds from 0 to {}", Expectation::LONGEST.as_secs());
    let fault = must_be(&wanted, &value);
    let within = Duration::try_from_secs_f64(scalar(value, &wanted)?).ok();
    within.filter(|within| *within <= Expectation::LONGEST).ok_or(fault)
}

fn milliseconds(value: Value) -> Converted<f64> {
    let wanted = "a number, 0 or more";
    let fault = must_be(wanted, &value);
    Some(scalar::<f64>(value, wanted)?).filter(|millis| millis.is_finite() && *millis >= 0.0).ok_or(fault)
}
