//! Where scripts and Puppet post their reports.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::body::{ONE_SHOT_WAIT, Sender};
use crate::http::params::{NoQuery, Params, TextParam};
use crate::http::{App, AppState, Problem, Result, auth};
use crate::job::SourceKind;
use crate::journal::{Receipt, Submission};
use crate::source::{puppet, push};
use crate::system::retry::retry_for;

pub async fn push(State(app): AppState, _: NoQuery, headers: HeaderMap, body: Body) -> Result<Json<Receipt>> {
    let body = app.bodies.read(&headers, body, Sender::Known).await?;
    let reports = body.parse(|bytes| push::parse(bytes, &app.redactor)).await?;
    Ok(Json(app.journal.submit(Submission::Reports(SourceKind::Push.into(), reports.into())).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PuppetParams {
    /// The jid, for a report that has no `job_id`
    job: Option<TextParam>,
}

/// Puppet never sends a report again, and shows a refusal only in the node's own log. So it is logged here too.
pub async fn puppet(State(app): AppState, params: Params, head: Parts, body: Body) -> Result<Json<Receipt>> {
    let log = |problem: &Problem| {
        tracing::warn!(from = %auth::peer(&head).0, "a Puppet report was refused: {}", problem.detail);
    };
    take_puppet_report(&app, params, &head.headers, body).await.map(Json).inspect_err(log)
}

async fn take_puppet_report(app: &App, params: Params, headers: &HeaderMap, body: Body) -> Result<Receipt> {
    let job = params.without_blanks().parse::<PuppetParams>()?.job.map(|job| job.0);
    let body = app.bodies.read(headers, body, Sender::OneShot).await?;
    let report = body.parse(|bytes| puppet::read(bytes, job.as_deref()).map(|draft| app.redactor.redact(draft))).await;
    let report = report.map_err(|fault| Problem::new(StatusCode::BAD_REQUEST, fault.to_string()))?;
    let submission = Submission::Reports(SourceKind::Puppet.into(), [report].into());
    let submit = || async { app.journal.submit(submission.clone()).await.map_err(Problem::from) };
    retry_for(ONE_SHOT_WAIT, Problem::is_transient, submit).await
}
