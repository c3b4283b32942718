//! Where scripts and Puppet post their reports.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;

use super::auth::Peer;
use super::body::{ONE_SHOT_WAIT, Sender};
use super::params::Params;
use super::problem::Problem;
use super::{App, Shared};
use crate::job::SourceKind;
use crate::journal::{self, Submission};
use crate::retry::retry_for;
use crate::source::{puppet, push};
use crate::store::Cursor;

/// The reports are durable.
#[derive(Serialize, JsonSchema)]
pub struct Receipt {
    accepted: usize,
    duplicates: usize,
    other_returns: usize,
    cursor: Cursor,
    timeout: Option<f64>,
}

impl From<journal::Receipt> for Receipt {
    fn from(journal::Receipt { accepted, duplicates, other_returns, cursor, timeout }: journal::Receipt) -> Self {
        Self { accepted, duplicates, other_returns, cursor, timeout: timeout.map(|timeout| timeout.as_secs_f64()) }
    }
}

pub async fn push(
    State(app): Shared,
    params: Params,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Receipt>, Problem> {
    params.finish()?;
    let body = app.bodies.read(&headers, body, Sender::Known).await?;
    let reports = body.parse(|bytes| push::parse(bytes, &app.redactor)).await?;
    Ok(Json(app.journal.submit(Submission::Reports(SourceKind::Push.into(), reports.into())).await?.into()))
}

/// Puppet never sends a report again, and shows a refusal only in the node's own log. So it is logged here too.
pub async fn puppet(State(app): Shared, params: Params, head: Parts, body: Body) -> Result<Json<Receipt>, Problem> {
    let taken = take_puppet_report(&app, params, &head.headers, body).await;
    taken.inspect_err(
        |problem| tracing::warn!(from = %Peer::of(&head).0, "a Puppet report was refused: {}", problem.detail),
    )
}

async fn take_puppet_report(
    app: &App,
    params: Params,
    headers: &HeaderMap,
    body: Body,
) -> Result<Json<Receipt>, Problem> {
    let mut params = params.without_blanks();
    let job: Option<String> = params.take("job")?;
    params.finish()?;
    let body = app.bodies.read(headers, body, Sender::OneShot).await?;
    let report = body.parse(|bytes| puppet::read(bytes, job.as_deref()).map(|draft| app.redactor.seal(draft))).await;
    let report = report.map_err(|fault| Problem::new(StatusCode::BAD_REQUEST, fault.to_string()))?;
    let submission = Submission::Reports(SourceKind::Puppet.into(), [report].into());
    let submit = || async { app.journal.submit(submission.clone()).await.map_err(Problem::from) };
    Ok(Json(retry_for(ONE_SHOT_WAIT, Problem::is_passing, submit).await?.into()))
}
