//! `POST /api/v1/jobs` and `kill`.

use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::params::{Ids, Params};
use super::problem::Problem;
use super::{Shared, body, jobs};
use crate::fields::{self, Converted, Fault, Fields, must_be};
use crate::job::{Jid, JobStatus};
use crate::source::push::parse_object;
use crate::source::salt::api::TOKEN_HEADER;
use crate::source::salt::launch::{Caller, Order};
use crate::view::{JobView, MinionPage};

const MAX_KEY_BYTES: usize = 255;

const TARGET_TYPES: &[&str] = &[
    "glob",
    "list",
    "pcre",
    "grain",
    "grain_pcre",
    "pillar",
    "pillar_pcre",
    "pillar_exact",
    "nodegroup",
    "range",
    "compound",
    "ipcidr",
];

pub async fn launch(State(app): Shared, params: Params, request: Request) -> Result<Response, Problem> {
    let began = Instant::now();
    params.finish()?;
    let (caller, key) = (caller(request.headers())?, idempotency_key(request.headers())?);
    let bytes = body::read(request).await?;
    let object = body::parse(&bytes, parse_object)
        .await
        .map_err(|invalid| Problem::new(StatusCode::BAD_REQUEST, invalid.to_string()))?;
    let Asked { call, wait, source_name } =
        read(object).map_err(|fault| Problem::parameter(&fault.field, fault.message))?;

    let jid = app.master(source_name.as_deref())?.clone().launch(caller, Order { call, key }).await?;
    if let Some(wait) = wait {
        app.feed.await_end(&jid, began + wait).await?;
    }
    let id = jid.clone();
    let job = app.reader.read(move |store| {
        let returns = wait.is_some() && store.job(&id)?.is_some_and(|stored| stored.end().is_some());
        JobView::read(store, &id, &MinionPage { returns, ..MinionPage::default() }, &id.href())
    });
    let job = job.await?.ok_or_else(|| Problem::no_such_job(&jid))?;
    let status = match (wait, job.header.status) {
        (None, _) => StatusCode::ACCEPTED,
        (Some(_), JobStatus::Running) => StatusCode::SEE_OTHER,
        (Some(_), _) => StatusCode::OK,
    };
    Ok((status, [(header::LOCATION, format!("/jobs/{}", jid.in_url()))], Json(job)).into_response())
}

pub async fn kill(
    State(app): Shared,
    Ids(jid): Ids<Jid>,
    params: Params,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    params.finish()?;
    let caller = caller(&headers)?;
    let stored = app.reader.job(&jid).await?.ok_or_else(|| Problem::no_such_job(&jid))?;
    let (killer, minions) = app.master_of(&stored.job)?.kill(&caller, stored).await?;
    let answer = Json(json!({ "jid": jid, "minions": minions, "kill_jid": killer }));
    Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/jobs/{}", jid.in_url()))], answer).into_response())
}

fn caller(headers: &HeaderMap) -> Result<Caller, Problem> {
    let token = headers.get(TOKEN_HEADER).and_then(|token| token.to_str().ok()).filter(|token| !token.is_empty());
    token.map(|token| Caller { token: token.into(), identity: token.into() }).ok_or_else(|| {
        Problem::new(
            StatusCode::UNAUTHORIZED,
            "launching and killing need a credential: log in at /salt/login, and send that token as X-Auth-Token",
        )
    })
}

/// The standard has it in quotes, and most clients send it bare.
fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Problem> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    let key = key.to_str().ok().map(|key| key.trim_matches('"')).filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
    let fault = || Problem::parameter("Idempotency-Key", format!("must be 1 to {MAX_KEY_BYTES} characters of ASCII"));
    key.map(|key| Some(key.into())).ok_or_else(fault)
}

struct Asked {
    call: Map<String, Value>,
    wait: Option<Duration>,
    source_name: Option<String>,
}

fn read(object: Map<String, Value>) -> Result<Asked, Fault> {
    let mut fields = Fields::new(object, String::new());
    let tgt = fields.required("tgt", names)?;
    let tgt_type = fields.optional("tgt_type", |value| match value.as_str() {
        Some(kind) if TARGET_TYPES.contains(&kind) => Ok(value),
        _ => Err(must_be(&format!("one of {}", TARGET_TYPES.join(", ")), &value)),
    })?;
    let tgt_type = tgt_type.unwrap_or_else(|| if tgt.is_array() { "list" } else { "glob" }.into());
    if tgt.is_array() && tgt_type != "list" {
        return Err(fields.fault("tgt", "is a list, so `tgt_type` must be list"));
    }
    let fun = fields.required("fun", names)?;
    let arg = match fields.optional("arg", fields::json)? {
        Some(Value::Array(items)) => items,
        single => Vec::from_iter(single),
    };
    let kwarg = fields.optional("kwarg", |value| {
        if value.is_object() { fields::json(value) } else { Err(must_be("an object", &value)) }
    })?;
    if let Some(funs) = fun.as_array()
        && (kwarg.is_some() || funs.len() != arg.len() || !arg.iter().all(Value::is_array))
    {
        return Err(
            fields.fault("arg", "must hold one list of arguments for each function, and there can be no `kwarg`")
        );
    }
    let call = [
        ("tgt", tgt),
        ("tgt_type", tgt_type),
        ("fun", fun),
        ("arg", arg.into()),
        ("kwarg", kwarg.unwrap_or_else(|| json!({}))),
    ];
    let asked = Asked {
        call: call.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        wait: fields.optional("wait", |value| jobs::wait(&fields::string(value)?))?,
        source_name: fields.optional("source_name", fields::string)?,
    };
    fields.finish()?;
    Ok(asked)
}

/// A name, or a list of them.
fn names(value: Value) -> Converted<Value> {
    let name = |value| {
        Some(fields::string(value)?)
            .filter(|name| !name.trim().is_empty())
            .map(Value::from)
            .ok_or_else(|| "must not be empty".to_owned())
    };
    match value {
        Value::Array(items) if items.is_empty() => Err("must not be empty".into()),
        Value::Array(items) => items.into_iter().map(name).collect(),
        single => name(single),
    }
}
