//! The HTTP face: routes, and what they share.

mod body;
mod guard;
mod health;
mod jobs;
mod launch;
mod listen;
mod pages;
mod params;
mod problem;
mod reports;
mod salt_api;
mod sse;
mod subscribe;
mod ws;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};
use tokio_util::task::TaskTracker;

pub use listen::serve;

use crate::feed::Feed;
use crate::journal::Journal;
use crate::source::Listener;
use crate::source::salt::{Master, SaltError};
use crate::store::Reader;
use problem::Problem;

pub struct App {
    pub journal: Journal,
    pub reader: Reader,
    pub feed: Feed,
    pub listeners: Vec<Listener>,
    pub masters: Vec<Arc<Master>>,
    /// Connections, so that the server can wait for them to say goodbye.
    pub tasks: TaskTracker,
    pub is_loopback: bool,
    pub is_demo: bool,
}

impl App {
    /// The master of this name, or else the first that has a salt-api.
    fn master(&self, name: Option<&str>) -> Result<&Arc<Master>, Problem> {
        let Some(name) = name else {
            return self.masters.iter().find(|master| master.api().is_ok()).ok_or_else(|| SaltError::NoApi.into());
        };
        let named = self.masters.iter().find(|master| master.listener.source.name.as_deref() == Some(name));
        named.ok_or_else(|| {
            Problem::parameter("source_name", "names no master of this server; /api/v1/sources lists them")
        })
    }
}

type Shared = axum::extract::State<Arc<App>>;

pub fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/events", get(sse::events))
        .route("/ws", get(ws::upgrade))
        .route("/api/v1/jobs", get(jobs::list).post(launch::launch))
        .route("/api/v1/jobs/{jid}/kill", post(launch::kill))
        .route("/api/v1/jobs/{jid}", get(jobs::job))
        .route("/api/v1/jobs/{jid}/events", get(sse::job_events))
        .route("/api/v1/jobs/{jid}/minions/{minion}", get(jobs::minion))
        .route("/api/v1/reports", post(reports::push))
        .route("/api/v1/sources", get(health::sources))
        .route("/salt", get(salt_api::call).post(salt_api::call))
        .route("/salt/", get(salt_api::call).post(salt_api::call))
        .route("/salt/login", get(salt_api::call).post(salt_api::call))
        .route("/salt/logout", post(salt_api::call))
        .route("/salt/run", post(salt_api::call))
        .route("/salt/minions", get(salt_api::call).post(salt_api::call))
        .route("/salt/minions/", get(salt_api::call).post(salt_api::call))
        .route("/salt/minions/{minion}", get(salt_api::call))
        .route("/salt/jobs", get(salt_api::call))
        .route("/salt/jobs/", get(salt_api::call))
        .route("/salt/jobs/{jid}", get(salt_api::job))
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready))
        .route("/", get(pages::list))
        .route("/jobs/{jid}", get(pages::job))
        .route("/jobs/{jid}/minions/{minion}", get(pages::minion))
        .route("/static/{name}", get(pages::asset))
        .fallback(problem::no_such_route)
        .method_not_allowed_fallback(problem::no_such_method)
        .layer(DefaultBodyLimit::max(body::MAX_BYTES))
        .layer(from_fn_with_state(app.clone(), guard::check_host_and_origin))
        .layer(from_fn_with_state(app.clone(), pages::render_problems))
        .layer(from_fn(guard::add_security_headers))
        .with_state(app)
}
