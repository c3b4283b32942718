//! How the server and its sources are doing.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::Shared;
use super::params::Params;
use super::problem::Problem;
use crate::view::SourceHealth;

/// The process answers. It says nothing of the store, which a restart would not mend.
pub async fn alive() -> Json<Value> {
    Json(json!({ "status": "ok" }))
}

/// Reports are being taken.
pub async fn ready(State(app): Shared) -> Result<Json<Value>, Problem> {
    match app.journal.failure() {
        None => Ok(alive().await),
        Some(error) => Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("{error}; reports are refused until it can write"),
        )),
    }
}

pub async fn sources(State(app): Shared, params: Params) -> Result<Json<Value>, Problem> {
    params.finish()?;
    let listeners = app.listeners.clone();
    let sources = app.reader.read(move |store| SourceHealth::read(store, &listeners)).await?;
    Ok(Json(json!({ "sources": sources })))
}
