//! `POST /api/v1/reports`.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::Shared;
use super::body::Sender;
use super::params::Params;
use super::problem::Problem;
use crate::job::SourceKind;
use crate::journal::{self, Submission};
use crate::source::push;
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
