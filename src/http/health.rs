//! How the server and its sources are doing.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use super::params::Params;
use super::problem::Problem;
use super::{App, Shared};
use crate::view::SourceHealth;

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
    let full = app.reader.is_full().then(|| "the store's disk is full".into());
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

pub async fn sources(State(app): Shared, params: Params) -> Result<Json<Sources>, Problem> {
    params.finish()?;
    let listeners = app.listeners.clone();
    Ok(Json(Sources { sources: app.reader.read(move |store| SourceHealth::read(store, &listeners)).await? }))
}
