//! `POST /api/v1/jobs` and `kill`.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::jobs;
use crate::http::body::Sender;
use crate::http::params::{self, Ids, NoQuery};
use crate::http::{Context, Problem, Result, auth};
use crate::input::fields::{
    self, Arguments, Converted, Object, Text, field_types, from_object, must_be, one_of, one_or_list,
};
use crate::input::json::parse_object;
use crate::input::{Invalid, decode_text};
use crate::job::{Jid, JobStatus, MinionId};
use crate::query::MinionRange;
use crate::source::{Caller, Order};

const MAX_KEY_BYTES: usize = 255;

#[rustfmt::skip]
const TARGET_TYPES: &[&str] = &[
    "glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact", "nodegroup", "range",
    "compound", "ipcidr",
];

field_types! {
    Names(Value) = names, (one_or_list(json!({ "type": "string", "minLength": 1 })));
    TargetType(String) = |value| one_of(value, TARGET_TYPES), { "enum": TARGET_TYPES };
    Keywords(Map<String, Value>) = keywords, { "type": "object" };
    WaitSeconds(Duration) = |value| params::wait(&fields::string(value)?), { "type": "number", "minimum": 0 };
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LaunchRequest {
    tgt: Names,
    tgt_type: Option<TargetType>,
    fun: Names,
    arg: Option<Arguments>,
    kwarg: Option<Keywords>,
    wait: Option<WaitSeconds>,
    source_name: Option<Text>,
}

impl LaunchRequest {
    fn parse(body: &[u8]) -> Result<Self> {
        let invalid = |invalid: Invalid| Problem::new(StatusCode::BAD_REQUEST, invalid.to_string());
        let text = decode_text(body).map_err(invalid)?;
        Ok(from_object(parse_object::<Object>(&text).map_err(invalid)?)?)
    }

    fn into_order(self, idempotency_key: Option<String>) -> Result<Order> {
        let (Names(tgt), Names(fun)) = (self.tgt, self.fun);
        let tgt_type = self.tgt_type.map_or_else(|| if tgt.is_array() { "list" } else { "glob" }.into(), |kind| kind.0);
        if tgt.is_array() && tgt_type != "list" {
            return Err(Problem::parameter("tgt", "is a list, so `tgt_type` must be list"));
        }
        let arg = self.arg.map(|arg| arg.0).unwrap_or_default();
        if let Some(funs) = fun.as_array()
            && (self.kwarg.is_some() || funs.len() != arg.len() || !arg.iter().all(Value::is_array))
        {
            let fault = "must hold one list of arguments for each function, and there can be no `kwarg`";
            return Err(Problem::parameter("arg", fault));
        }
        let kwarg = Some(self.kwarg.map(|kwarg| kwarg.0).unwrap_or_default());
        Ok(Order { tgt, tgt_type, fun, arg: arg.into(), kwarg, idempotency_key })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Killed {
    jid: Jid,
    /// Those that were told to kill it.
    minions: Vec<MinionId>,
    /// The job that tells them.
    kill_jid: Jid,
}

pub async fn launch(context: Context, _: NoQuery, head: Parts, body: Body) -> Result {
    let Context { app, principal } = context;
    let began = Instant::now();
    let peer = auth::peer(&head);
    let key = idempotency_key(&head.headers)?;
    let sender = if principal.launcher.is_some() { Sender::Known } else { Sender::Anonymous };
    let body = app.bodies.read(&head.headers, body, sender).await?;
    let mut request = body.parse(LaunchRequest::parse).await?;
    let wait = request.wait.take();
    let source_name = request.source_name.take().map(|name| name.0);
    let order = request.into_order(key)?;

    let launcher = app.launchers.named(source_name.as_deref())?;
    let principal = app.authenticator.verify(principal, &*launcher.provider()?, peer).await?;
    let jid = launcher.launch(Caller::new(&principal)?, order).await?;
    tracing::info!(%jid, by = principal.name, from = %peer.0, "launched");
    drop(body);

    let mut has_ended = false;
    if let Some(WaitSeconds(wait)) = wait {
        // If the credential ends first, the caller still learns which job it launched, but not what came of it.
        let watch = app.authenticator.watch(&principal);
        tokio::select! {
            ended = app.queries.await_end(principal.grants(), &jid, began + wait) => has_ended = ended?,
            _ = watch.withdrawn() => {}
        }
    }
    let range = MinionRange { returns: has_ended, ..MinionRange::default() };
    let location = [(header::LOCATION, app.page_of(&jid))];
    let job = jobs::read_with_minions(&Context { app, principal }, &jid, range, &jid.href()).await?;
    let status = match wait {
        None => StatusCode::ACCEPTED,
        Some(_) if has_ended && job.header.status != JobStatus::Running => StatusCode::OK,
        Some(_) => StatusCode::SEE_OTHER,
    };
    Ok((status, location, Json(job)).into_response())
}

pub async fn kill(context: Context, Ids(jid): Ids<Jid>, _: NoQuery, head: Parts) -> Result {
    let Context { app, principal } = context;
    let launcher = app.launchers.for_job(&jid).await;
    // The caller is verified before anything is said of the job, even that there is none.
    let provider = launcher.clone().or_else(|_| app.launchers.named(None))?.provider()?;
    let principal = app.authenticator.verify(principal, &*provider, auth::peer(&head)).await?;
    let (kill_jid, minions) = launcher?.kill(&Caller::new(&principal)?, &jid).await?;
    tracing::info!(%jid, by = principal.name, from = %auth::peer(&head).0, "killed");
    let location = [(header::LOCATION, app.page_of(&jid))];
    Ok((StatusCode::ACCEPTED, location, Json(Killed { jid, minions, kill_jid })).into_response())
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
