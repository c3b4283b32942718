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
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};
use tokio_util::task::TaskTracker;

pub use listen::serve;
pub use pages::refresh::Renders;

use crate::feed::Feed;
use crate::job::{Job, SourceKind};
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
    pub renders: Renders,
    pub redirect_after: std::time::Duration,
    pub is_loopback: bool,
    pub is_demo: bool,
}

impl App {
    /// The master through which to act on a job. One that several masters share can be reached through any of them.
    fn master_of(&self, job: &Job) -> Result<&Arc<Master>, Problem> {
        if job.source.kind != SourceKind::Salt {
            let detail = format!(
                "job `{}` is from the source `{}`, and only Salt's can be killed or run",
                job.jid, job.source.kind
            );
            return Err(Problem::new(StatusCode::CONFLICT, detail));
        }
        let own = self.masters.iter().find(|master| master.listener.source == job.source);
        let shares_jobs = |master: &&Arc<Master>| own.is_some_and(|own| own.jids.prefix == master.jids.prefix);
        own.into_iter()
            .chain(self.masters.iter().filter(shares_jobs))
            .find(|master| master.api().is_ok())
            .ok_or_else(|| SaltError::NoApi.into())
    }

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
    let pages = Router::new()
        .route("/", get(pages::list))
        .route("/jobs/{jid}", get(pages::job))
        .route("/jobs/{jid}/minions/{minion}", get(pages::minion))
        .route("/minions/{minion}", get(pages::history))
        .route("/sources", get(pages::sources))
        .route_layer(from_fn_with_state(app.clone(), pages::refresh::share))
        .route("/jobs/{jid}/targets", get(pages::targets))
        .route("/jobs/{jid}/do/{action}", get(pages::actions::ask).post(pages::actions::act));
    Router::new()
        .route("/events", get(sse::events))
        .route("/ws", get(ws::upgrade))
        .route("/api/v1/jobs", get(jobs::list).post(launch::launch))
        .route("/api/v1/jobs/{jid}/kill", post(launch::kill))
        .route("/api/v1/jobs/{jid}", get(jobs::job))
        .route("/api/v1/jobs/{jid}/events", get(sse::job_events))
        .route("/api/v1/jobs/{jid}/minions/{minion}", get(jobs::minion))
        .route("/api/v1/jobs/{jid}/groups", get(jobs::groups))
        .route("/api/v1/reports", post(reports::push))
        .route("/api/v1/sources", get(health::sources))
        .merge(salt_api::routes())
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready))
        .merge(pages)
        .route("/static/{name}", get(pages::asset))
        .fallback(problem::no_such_route)
        .method_not_allowed_fallback(problem::no_such_method)
        .layer(DefaultBodyLimit::max(body::MAX_BYTES))
        .layer(from_fn_with_state(app.clone(), guard::check_host_and_origin))
        .layer(from_fn_with_state(app.clone(), pages::render_problems))
        .layer(from_fn(guard::add_security_headers))
        .with_state(app)
}
