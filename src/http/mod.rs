//! The HTTP server. `routes` lists every route, and their handlers are in `api`, `stream`, `pages` and `salt_api`.

mod answers;
mod api;
mod auth;
mod body;
mod content;
mod context;
mod guard;
mod listen;
mod openapi;
mod pages;
mod params;
mod problem;
mod route;
mod routes;
mod salt_api;
pub mod site;
mod stream;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use listen::{HttpListener, Limits, Tls, TlsFiles};
pub use stream::parse_filter;

use crate::access::Authenticator;
use crate::job::Jid;
use crate::journal::Journal;
use crate::notify::Notifier;
use crate::query::Queries;
use crate::redact::Redactor;
use crate::source::Launchers;
use auth::Need;
use context::Context;
use params::{Ids, NoQuery, Query};
use problem::{Problem, Result};
use site::Site;

/// What the server gives its handlers. The store is not among these: a handler reads only through `queries`.
pub struct Services {
    pub redactor: Redactor,
    pub journal: Journal,
    pub queries: Queries,
    pub authenticator: Arc<Authenticator>,
    pub launchers: Launchers,
    pub notifier: Notifier,
    /// Connections, so that the server can wait for them to close.
    pub tasks: TaskTracker,
    pub stop: CancellationToken,
    pub listener: Arc<HttpListener>,
    pub site: Site,
    pub has_minion_metrics: bool,
    pub is_demo: bool,
}

#[derive(derive_more::Deref)]
pub struct App {
    #[deref]
    services: Services,
    bodies: body::Bodies,
    answer_room: answers::AnswerRoom,
    renders: pages::refresh::Renders,
    subscribers: api::metrics::Subscribers,
    salt_streams: salt_api::Streams,
}

type AppState = State<Arc<App>>;

impl App {
    /// A path of ours, with the public URL's path before it.
    fn link(&self, path: impl std::fmt::Display) -> String {
        format!("{}{path}", self.site.root())
    }

    fn page_of(&self, jid: &Jid) -> String {
        self.link(format_args!("/jobs/{}", jid.in_url()))
    }
}

pub fn router(services: Services) -> Router {
    let bodies = body::Bodies::new(services.listener.limits.stall_timeout);
    let (answer_room, renders, subscribers, salt_streams) = Default::default();
    let app = Arc::new(App { services, bodies, answer_room, renders, subscribers, salt_streams });
    let mut routes = Router::new();
    for route in routes::all() {
        let mut handler = route.handler;
        if route.is_shared {
            handler = handler.route_layer(from_fn(pages::refresh::share));
        }
        if !matches!(route.need, Need::Nothing | Need::Forwarded) {
            handler = handler.route_layer(from_fn_with_state((app.clone(), route.need), auth::admit));
        }
        routes = routes.route(&route.path, handler);
    }
    let routes = routes.fallback(problem::no_such_route).method_not_allowed_fallback(problem::no_such_method);
    // Outside the routes, because the guard takes the public URL's path off before they are matched.
    Router::new().fallback_service(routes.with_state(app.clone())).layer(from_fn_with_state(app, answer))
}

/// What happens around every route. It is one layer, as each layer costs about as much as parsing a report.
async fn answer(State(app): AppState, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    guard::find_client(&app.site, &mut head);
    let from_browser = pages::wants_html(&head.headers).then(|| head.clone());
    let mut response = guard::check(&app.site, Request::from_parts(head, body), next).await.into_response();
    if let Some(problem) = response.extensions_mut().remove::<Problem>()
        && let Some(head) = from_browser
    {
        response = Box::pin(pages::render_problem(&app, &head, problem, response)).await;
    }
    guard::add_security_headers(response.headers_mut());
    response
}
