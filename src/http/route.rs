//! One route: who may use it, and what it takes and gives.

use std::sync::Arc;

use axum::handler::Handler;
use axum::routing::{MethodRouter, get, post};
use schemars::JsonSchema;
use serde_json::Value;

use super::App;
use super::auth::Need;
use super::content::{Content, request_schema};

#[derive(Default)]
pub struct Route {
    pub method: &'static str,
    pub path: String,
    pub need: Need,
    pub handler: MethodRouter<Arc<App>>,
    /// Those who ask at the same time share one answer.
    pub is_shared: bool,
    pub summary: &'static str,
    /// The schema of the struct that its query is read into.
    pub query: Option<Value>,
    pub body: Option<Content>,
    /// Other than problems.
    pub answers: Vec<(u16, Content)>,
}

impl Route {
    pub fn get<T: 'static>(path: &str, need: Need, handler: impl Handler<T, Arc<App>>, summary: &'static str) -> Self {
        Self { method: "get", path: path.into(), need, handler: get(handler), summary, ..Self::default() }
    }

    pub fn post<T: 'static>(path: &str, need: Need, handler: impl Handler<T, Arc<App>>, summary: &'static str) -> Self {
        Self { method: "post", handler: post(handler.clone()), ..Self::get(path, need, handler, summary) }
    }

    pub fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(request_schema::<T>()), ..self }
    }

    pub fn takes(self, body: Content) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn gives(mut self, status: u16, content: Content) -> Self {
        self.answers.push((status, content));
        self
    }

    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    pub fn live_page(self) -> Self {
        self.shared().gives(200, Content::HTML)
    }
}
