//! How the server, its sources and its targets are doing.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::{App, AppState, Context, NoQuery, Problem, Result};
use crate::notify::TargetStatus;
use crate::query::SourceHealth;

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct Sources {
    sources: Vec<SourceHealth>,
}

#[derive(Serialize, JsonSchema)]
pub struct Notifications {
    targets: Vec<TargetStatus>,
}

/// The process answers. This does not check the store, because restarting the server would not repair that.
pub async fn alive() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Why reports cannot be stored just now, if they cannot.
pub fn fault(app: &App) -> Option<String> {
    let full = app.queries.is_disk_full().then(|| "the store's disk is full".into());
    full.or_else(|| app.journal.failure().map(|error| error.to_string()))
}

pub async fn ready(State(app): AppState) -> Result<Json<Health>> {
    match fault(&app) {
        None => Ok(alive().await),
        Some(why) => {
            Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("{why}; reports are refused until it can write")))
        }
    }
}

pub async fn sources(context: Context, _: NoQuery) -> Result<Json<Sources>> {
    context.read(|view| Ok(Json(Sources { sources: view.sources()? }))).await
}

pub async fn notifications(context: Context, _: NoQuery) -> Result<Json<Notifications>> {
    context.principal.require_everything()?;
    Ok(Json(Notifications { targets: context.targets().await? }))
}
