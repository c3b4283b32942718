//! `POST /api/v1/jobs` and `kill`.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::auth::{self, Peer, Viewer};
use super::body::Sender;
use super::params::{Ids, Params};
use super::problem::Problem;
use super::{App, Shared, jobs};
use crate::credential::Credential;
use crate::input::fields::{self, Converted, Fault, Fields, must_be};
use crate::input::json::parse_object;
use crate::job::{Jid, JobStatus, MinionId};
use crate::source::salt::Master;
use crate::source::salt::launch::{Caller, Order};
use crate::view::MinionPage;

const MAX_KEY_BYTES: usize = 255;

pub const TARGET_TYPES: &[&str] = &[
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

#[derive(Serialize, JsonSchema)]
pub struct Killed {
    jid: Jid,
    /// Those that were told to kill it.
    minions: Vec<MinionId>,
    /// The job that tells them.
    kill_jid: Jid,
}

pub async fn launch(State(app): Shared, params: Params, head: Parts, body: Body) -> Result<Response, Problem> {
    let began = Instant::now();
    params.finish()?;
    let key = idempotency_key(&head.headers)?;
    // With several masters, only the body says which of them can vouch for a Salt token.
    let early = match app.masters.as_slice() {
        [only] => Some(runner(&app, &head, only).await?),
        _ => None,
    };
    let is_known = match auth::salt_token(&head).filter(|_| early.is_none()) {
        Some(token) => app.gate.identify(Credential::Salt(token.into())).await.is_ok(),
        None => true,
    };
    let body = app.bodies.read(&head.headers, body, if is_known { Sender::Known } else { Sender::Stranger }).await?;
    let object = body.parse(parse_object).await;
    let object = object.map_err(|invalid| Problem::new(StatusCode::BAD_REQUEST, invalid.to_string()))?;
    let Asked { call, wait, source_name } =
        read(object).map_err(|fault| Problem::parameter(&fault.field, fault.message))?;
    let master = app.master(source_name.as_deref())?;
    let viewer = match early {
        Some(viewer) => viewer,
        None => runner(&app, &head, master).await?,
    };
    let jid = master.clone().launch(caller(&viewer)?, Order { call, key }).await?;
    tracing::info!(%jid, by = viewer.name, from = %Peer::of(&head).0, "launched");
    drop(body);

    let mut returns = false;
    if let Some(wait) = wait {
        // If the credential ends first, the caller still learns which job it launched, but not what came of it.
        let tenure = app.gate.tenure(&viewer);
        tokio::select! {
            ended = app.feed.await_end(&jid, began + wait) => returns = ended?.is_some_and(|stored| stored.end().is_some()),
            _ = tenure.withdrawn() => {}
        }
    }
    let job = jobs::view(&app, &jid, MinionPage { returns, ..MinionPage::default() }, &jid.href()).await?;
    let status = match (wait, returns && job.header.status != JobStatus::Running) {
        (None, _) => StatusCode::ACCEPTED,
        (Some(_), false) => StatusCode::SEE_OTHER,
        (Some(_), true) => StatusCode::OK,
    };
    Ok((status, [(header::LOCATION, app.page_of(&jid))], Json(job)).into_response())
}

pub async fn kill(State(app): Shared, Ids(jid): Ids<Jid>, params: Params, head: Parts) -> Result<Response, Problem> {
    params.finish()?;
    let stored = app.reader.job(&jid).await?;
    let master = stored.as_ref().map(|stored| app.master_of(&stored.job));
    // Before anything is said of the job.
    let viewer = runner(&app, &head, master.clone().and_then(Result::ok).map_or_else(|| app.master(None), Ok)?).await?;
    let (stored, master) = stored.zip(master).ok_or_else(|| Problem::no_such_job(&jid))?;
    let (kill_jid, minions) = master?.kill(&caller(&viewer)?, stored).await?;
    tracing::info!(%jid, by = viewer.name, from = %Peer::of(&head).0, "killed");
    let location = [(header::LOCATION, app.page_of(&jid))];
    Ok((StatusCode::ACCEPTED, location, Json(Killed { jid, minions, kill_jid })).into_response())
}

/// Whoever met [`auth::Need::Run`], or else the holder of a Salt token.
async fn runner(app: &App, head: &Parts, master: &Master) -> Result<Viewer, Problem> {
    match head.extensions.get::<Viewer>() {
        Some(viewer) => Ok(viewer.clone()),
        None => app.gate.salt_token(auth::salt_token(head).unwrap_or_default(), Some(master), Peer::of(head)).await,
    }
}

pub fn caller(viewer: &Viewer) -> Result<Caller, Problem> {
    let known = viewer.credential.as_ref().zip(viewer.launcher.clone());
    let (credential, launcher) =
        known.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "launching needs a credential"))?;
    let identity = credential.secret().to_owned();
    Ok(Caller { token: viewer.is_salt_account.then(|| identity.clone()), identity, launcher })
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
