//! The HTTP face: routes, and what they share.

mod auth;
mod body;
mod guard;
mod health;
mod jobs;
mod launch;
mod listen;
mod metrics;
mod openapi;
mod pages;
mod params;
mod problem;
mod reports;
mod routes;
mod salt_api;
pub mod site;
mod sse;
mod subscribe;
mod ws;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use auth::Policy;
pub use listen::{Door, Limits, Tls, TlsFiles};

use crate::feed::Feed;
use crate::job::{Jid, Job, SourceKind};
use crate::journal::Journal;
use crate::redact::Redactor;
use crate::source::salt::{Master, SaltError};
use crate::source::{Core, Listener};
use crate::store::Reader;
use auth::{Gate, Need};
use problem::Problem;
use site::Site;

#[derive(Clone, Debug)]
pub struct Settings {
    pub site: Site,
    pub policy: Policy,
    pub redirect_after: std::time::Duration,
    pub is_demo: bool,
    pub listeners: Vec<Listener>,
}

pub struct App {
    redactor: Redactor,
    journal: Journal,
    reader: Reader,
    feed: Feed,
    listeners: Vec<Listener>,
    masters: Vec<Arc<Master>>,
    /// Connections, so that the server can wait for them to say goodbye.
    tasks: TaskTracker,
    door: Arc<Door>,
    site: Site,
    gate: Arc<Gate>,
    bodies: body::Bodies,
    renders: pages::refresh::Renders,
    subscribers: metrics::Subscribers,
    redirect_after: std::time::Duration,
    is_demo: bool,
}

impl App {
    pub fn new(
        settings: Settings,
        core: Core,
        masters: Vec<Arc<Master>>,
        door: Arc<Door>,
        tasks: TaskTracker,
        stop: CancellationToken,
    ) -> Self {
        let Settings { site, policy, redirect_after, is_demo, listeners } = settings;
        let gate = Arc::new(Gate::new(policy, &core, masters.clone(), stop));
        let Core { redactor, journal, reader, feed } = core;
        Self {
            redactor,
            journal,
            reader,
            feed,
            listeners,
            masters,
            tasks,
            bodies: body::Bodies::new(door.limits.stall_timeout),
            door,
            site,
            gate,
            renders: Default::default(),
            subscribers: Default::default(),
            redirect_after,
            is_demo,
        }
    }

    /// A path of ours, as a link to it must spell it.
    fn link(&self, path: impl std::fmt::Display) -> String {
        format!("{}{path}", self.site.root())
    }

    fn page_of(&self, jid: &Jid) -> String {
        self.link(format_args!("/jobs/{}", jid.in_url()))
    }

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
    let routes = routes::all().into_iter().fold(Router::new(), |router, route| {
        let mut handler = route.handler;
        if route.is_live_page {
            handler = handler.route_layer(from_fn_with_state(app.clone(), pages::refresh::share));
        }
        if !matches!(route.need, Need::Nothing | Need::Salt) {
            handler = handler.route_layer(from_fn_with_state((app.clone(), route.need), auth::admit));
        }
        router.route(&route.path, handler)
    });
    let routes = routes.fallback(problem::no_such_route).method_not_allowed_fallback(problem::no_such_method);
    // Outside the routes, because the guard takes the public URL's path off before they are matched.
    Router::new()
        .fallback_service(routes.with_state(app.clone()))
        .layer(from_fn_with_state(app.clone(), guard::check_host_and_origin))
        .layer(from_fn_with_state(app, pages::render_problems))
        .layer(from_fn(guard::add_security_headers))
}
