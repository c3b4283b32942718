//! `POST /api/v1/jobs`.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::jobs;
use crate::http::body::Sender;
use crate::http::params::{self, NoQuery};
use crate::http::{Context, Problem, Result, auth};
use crate::input::fields::{
    self, Arguments, Converted, Flag, Object, Text, field_types, from_object, must_be, one_of, one_or_list,
};
use crate::input::json::parse_object;
use crate::input::{Invalid, decode_text};
use crate::job::{BatchSize, JobStatus, Pacing};
use crate::query::{JobView, MinionRange};
use crate::source::{Caller, Launched, Order, Target};

const MAX_KEY_BYTES: usize = 255;
const MAX_BATCH_WAIT: u64 = 86_400;
const CLIENTS: [&str; 2] = ["local", "runner"];

#[rustfmt::skip]
const TARGET_TYPES: &[&str] = &[
    "glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact", "nodegroup", "range",
    "compound", "ipcidr",
];

field_types! {
    Names(Value) = names, (one_or_list(json!({ "type": "string", "minLength": 1 })));
    TargetType(String) = |value| one_of(value, TARGET_TYPES), { "enum": TARGET_TYPES };
    Keywords(Map<String, Value>) = keywords, { "type": "object" };
    Client(String) = |value| one_of(value, &CLIENTS), { "enum": CLIENTS };
    Size(BatchSize) = fields::parsed, { "type": ["integer", "string"], "minimum": 1, "pattern": "^[1-9][0-9]*%?$" };
    WholeSeconds(u64) = whole_seconds, { "type": "integer", "minimum": 0, "maximum": MAX_BATCH_WAIT };
    WaitSeconds(Duration) = |value| params::wait(&fields::string(value)?), { "type": "number", "minimum": 0 };
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LaunchRequest {
    tgt: Option<Names>,
    tgt_type: Option<TargetType>,
    fun: Names,
    arg: Option<Arguments>,
    kwarg: Option<Keywords>,
    wait: Option<WaitSeconds>,
    source_name: Option<Text>,
    client: Option<Client>,
    batch: Option<Size>,
    batch_wait: Option<WholeSeconds>,
    failhard: Option<Flag>,
}

/// Reads a body that is one JSON object.
pub fn parse_body<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let invalid = |invalid: Invalid| Problem::new(StatusCode::BAD_REQUEST, invalid.to_string());
    let text = decode_text(body).map_err(invalid)?;
    Ok(from_object(parse_object::<Object>(&text).map_err(invalid)?)?)
}

impl LaunchRequest {
    fn into_order(self, idempotency_key: Option<String>) -> Result<Order> {
        let pacing = self.pacing()?;
        let target = self.target()?;
        let Names(fun) = self.fun;
        let arg = self.arg.map(|arg| arg.0).unwrap_or_default();
        if let Some(funs) = fun.as_array()
            && (self.kwarg.is_some() || funs.len() != arg.len() || !arg.iter().all(Value::is_array))
        {
            let fault = "must hold one list of arguments for each function, and there can be no `kwarg`";
            return Err(Problem::parameter("arg", fault));
        }
        let kwarg = Some(self.kwarg.map(|kwarg| kwarg.0).unwrap_or_default());
        Ok(Order { target, fun, arg: arg.into(), kwarg, pacing, idempotency_key, rerun_of: None, after_rerun: None })
    }

    /// None for a runner.
    fn target(&self) -> Result<Option<Target>> {
        if self.client.as_ref().is_some_and(|client| client.0 == "runner") {
            let given =
                [("tgt", self.tgt.is_some()), ("tgt_type", self.tgt_type.is_some()), ("batch", self.batch.is_some())];
            if let Some((field, _)) = given.into_iter().find(|&(_, is_given)| is_given) {
                return Err(Problem::parameter(field, "cannot be given for a runner, which runs on the master"));
            }
            if self.fun.0.is_array() {
                return Err(Problem::parameter("fun", "must be one function for a runner"));
            }
            return Ok(None);
        }
        let tgt = self.tgt.as_ref().ok_or_else(|| Problem::parameter("tgt", "is missing"))?.0.clone();
        let usual = if tgt.is_array() { "list" } else { "glob" };
        let tgt_type = self.tgt_type.as_ref().map_or(usual, |kind| &kind.0).to_owned();
        if tgt.is_array() && tgt_type != "list" {
            return Err(Problem::parameter("tgt", "is a list, so `tgt_type` must be list"));
        }
        Ok(Some(Target { tgt, tgt_type }))
    }

    fn pacing(&self) -> Result<Option<Pacing>> {
        let batch_wait = self.batch_wait.as_ref().map_or(0, |seconds| seconds.0);
        let failhard = self.failhard.as_ref().is_some_and(|flag| flag.0);
        match self.batch {
            Some(Size(batch)) => Ok(Some(Pacing { batch, batch_wait, failhard })),
            None if batch_wait > 0 => Err(Problem::parameter("batch_wait", "needs `batch`")),
            None if failhard => {
                Err(Problem::parameter("failhard", "needs `batch`; a state function takes it in `kwarg`"))
            }
            None => Ok(None),
        }
    }
}

pub async fn launch(context: Context, _: NoQuery, head: Parts, body: Body) -> Result {
    let Context { app, principal } = context;
    let began = Instant::now();
    let peer = auth::peer(&head);
    let key = idempotency_key(&head.headers)?;
    let sender = if principal.launcher.is_some() { Sender::Known } else { Sender::Anonymous };
    let body = app.bodies.read(&head.headers, body, sender).await?;
    let mut request: LaunchRequest = body.parse(parse_body).await?;
    let until = request.wait.take().map(|wait| began + wait.0);
    let source_name = request.source_name.take().map(|name| name.0);
    let order = request.into_order(key)?;

    let launcher = app.launchers.named(source_name.as_deref())?;
    let principal = app.authenticator.verify(principal, &*launcher.provider()?, peer).await?;
    let launched = launcher.launch(Caller::new(&principal, peer)?, order).await?;
    drop(body);
    answer(&Context { app, principal }, launched, until).await
}

/// 202 at once; or, given a time to wait `until`, 200 if the job has ended by then and 303 if not.
pub async fn answer(context: &Context, launched: Launched, until: Option<Instant>) -> Result {
    let jid = launched.jid.clone();
    answer_with_job(context, launched, until).await.map_err(|problem| problem.after_launch().about_job(jid))
}

async fn answer_with_job(context: &Context, Launched { jid, replayed }: Launched, until: Option<Instant>) -> Result {
    let Context { app, principal } = context;
    let mut has_ended = false;
    if let Some(until) = until {
        // If the credential ends first, the caller still learns which job it launched, but not what came of it.
        let watch = app.authenticator.watch(principal);
        tokio::select! {
            ended = app.queries.await_end(principal.grants(), &jid, until) => has_ended = ended?,
            _ = watch.withdrawn() => {}
        }
    }
    let range = MinionRange { returns: has_ended, ..MinionRange::default() };
    let job = JobView { replayed, ..jobs::read_with_minions(context, &jid, range, &jid.href()).await? };
    let status = match until {
        None => StatusCode::ACCEPTED,
        Some(_) if has_ended && job.header.status != JobStatus::Running => StatusCode::OK,
        Some(_) => StatusCode::SEE_OTHER,
    };
    Ok((status, [(header::LOCATION, app.page_of(&jid))], Json(job)).into_response())
}

/// The standard has it in quotes, and most clients send it bare.
fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    let key = key.to_str().ok().map(|key| key.trim_matches('"')).filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
    let fault = || Problem::parameter("Idempotency-Key", format!("must be 1 to {MAX_KEY_BYTES} characters of ASCII"));
    key.map(|key| Some(key.into())).ok_or_else(fault)
}

/// A name, or a list of them.
fn names(value: Value) -> Converted<Value> {
    let name = |value| match fields::string(value)? {
        name if name.trim().is_empty() => Err("must not be empty".to_owned()),
        name => Ok(Value::from(name)),
    };
    match value {
        Value::Array(items) if items.is_empty() => Err("must not be empty".into()),
        Value::Array(items) => items.into_iter().map(name).collect(),
        single => name(single),
    }
}

fn keywords(value: Value) -> Converted<Map<String, Value>> {
    match fields::json(value)? {
        Value::Object(keywords) => Ok(keywords),
        other => Err(must_be("an object", &other)),
    }
}

/// salt-api would drop a fraction in silence.
fn whole_seconds(value: Value) -> Converted<u64> {
    let wanted = format!("a whole number of seconds from 0 to {MAX_BATCH_WAIT}");
    let fault = must_be(&wanted, &value);
    Some(fields::scalar(value, &wanted)?).filter(|&seconds| seconds <= MAX_BATCH_WAIT).ok_or(fault)
}
