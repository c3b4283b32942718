//! Where scripts and Puppet post their reports.

use axum::Json;
use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::body::{ONE_SHOT_WAIT, Sender};
use crate::http::params::{NoQuery, Params, TextParam};
use crate::http::{Context, Problem, Result, auth};
use crate::job::SourceKind;
use crate::journal::{Pushed, Receipt};
use crate::source::{puppet, push};
use crate::system::retry::retry_for;

pub async fn push(context: Context, _: NoQuery, headers: HeaderMap, body: Body) -> Result<Json<Receipt>> {
    let Context { app, principal } = context;
    let body = app.bodies.read(&headers, body, Sender::Known).await?;
    let (reports, _room) = body.parse_reports(|bytes| Ok(push::parse(bytes, &app.redactor)?)).await?;
    let pushed = Pushed::new(SourceKind::Push.into(), reports, principal.limits.minions, principal.check);
    Ok(Json(app.journal.push(pushed).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PuppetParams {
    /// The jid, for a report that has no `job_id`
    job: Option<TextParam>,
}

/// Puppet does not send a refused report again, and shows a refusal only in the node's own log. So it is logged here too.
pub async fn puppet(context: Context, params: Params, head: Parts, body: Body) -> Result<Json<Receipt>> {
    let log = |problem: &Problem| {
        tracing::warn!(from = %auth::peer(&head).0, "a Puppet report was refused: {}", problem.detail);
    };
    take_puppet_report(context, params, &head.headers, body).await.map(Json).inspect_err(log)
}

async fn take_puppet_report(context: Context, params: Params, headers: &HeaderMap, body: Body) -> Result<Receipt> {
    let Context { app, principal } = context;
    let job = params.without_blanks().parse::<PuppetParams>()?.job.map(|job| job.0);
    let body = app.bodies.read(headers, body, Sender::OneShot).await?;
    let report = body.parse(|bytes| puppet::read(bytes, job.as_deref()).map(|draft| app.redactor.redact(draft))).await;
    let report = report.map_err(|fault| Problem::new(StatusCode::BAD_REQUEST, fault.to_string()))?;
    let pushed = Pushed::new(SourceKind::Puppet.into(), vec![report], principal.limits.minions, principal.check);
    let submit = || async { app.journal.push(pushed.clone()).await.map_err(Problem::from) };
    retry_for(ONE_SHOT_WAIT, Problem::is_transient, submit).await
}
