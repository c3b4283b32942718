//! How the server and its sources are doing.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::auth::Asking;
use crate::http::params::Params;
use crate::http::problem::Problem;
use crate::http::{App, Shared};
use crate::query::SourceHealth;

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct Sources {
    sources: Vec<SourceHealth>,
}

/// The process answers. It says nothing of the store, which a restart would not mend.
pub async fn alive() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Why reports cannot be relied on to be taken.
pub fn fault(app: &App) -> Option<String> {
    let full = app.queries.is_disk_full().then(|| "the store's disk is full".into());
    full.or_else(|| app.journal.failure().map(|error| error.to_string()))
}

pub async fn ready(State(app): Shared) -> Result<Json<Health>, Problem> {
    match fault(&app) {
        None => Ok(alive().await),
        Some(why) => {
            Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("{why}; reports are refused until it can write")))
        }
    }
}

pub async fn sources(State(app): Shared, principal: Asking, params: Params) -> Result<Json<Sources>, Problem> {
    params.expect_none()?;
    app.read(&principal, |view| Ok(Json(Sources { sources: view.sources()? }))).await
}
