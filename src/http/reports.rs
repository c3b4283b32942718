//! `POST /api/v1/reports`.

use axum::Json;
use axum::extract::{Request, State};
use serde::Serialize;

use super::params::Params;
use super::problem::Problem;
use super::{Shared, body};
use crate::job::SourceKind;
use crate::journal::{Receipt, Submission};
use crate::source::push;
use crate::store::Cursor;

#[derive(Serialize)]
pub struct Answer {
    accepted: usize,
    duplicates: usize,
    other_returns: usize,
    cursor: Cursor,
    timeout: Option<f64>,
}

pub async fn push(State(app): Shared, params: Params, request: Request) -> Result<Json<Answer>, Problem> {
    params.finish()?;
    let reports = body::parse(&body::read(request).await?, push::parse).await?;
    let submission = Submission::Reports(SourceKind::Push.into(), reports.into());
    let Receipt { accepted, duplicates, other_returns, cursor, timeout } = app.journal.submit(submission).await?;
    Ok(Json(Answer {
        accepted,
        duplicates,
        other_returns,
        cursor,
        timeout: timeout.map(|timeout| timeout.as_secs_f64()),
    }))
}
