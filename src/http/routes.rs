//! Every route, with who may use it and what it takes and gives. The router and the OpenAPI document both come from here.

use std::sync::Arc;

use axum::handler::Handler;
use axum::routing::{MethodRouter, get, post};

use super::auth::Need;
use super::openapi::{self, Content, FILTERS, JOB_QUERY, LIST_QUERY, Param, param};
use super::pages::{self, actions, sign_in};
use super::{App, health, jobs, launch, metrics, reports, salt_api, sse, ws};
use crate::view::{Groups, JobList, JobView, MinionDetail};

pub struct Route {
    pub method: &'static str,
    pub path: String,
    pub need: Need,
    pub handler: MethodRouter<Arc<App>>,
    pub is_live_page: bool,
    pub summary: &'static str,
    pub query: Vec<Param>,
    pub body: Option<Content>,
    /// Other than problems.
    pub answers: Vec<(u16, Content)>,
}

impl Route {
    fn get<T: 'static>(path: &str, need: Need, handler: impl Handler<T, Arc<App>>, summary: &'static str) -> Self {
        let (query, answers) = (Vec::new(), Vec::new());
        Self {
            method: "get",
            path: path.into(),
            need,
            handler: get(handler),
            is_live_page: false,
            summary,
            query,
            body: None,
            answers,
        }
    }

    fn post<T: 'static>(path: &str, need: Need, handler: impl Handler<T, Arc<App>>, summary: &'static str) -> Self {
        Self { method: "post", handler: post(handler.clone()), ..Self::get(path, need, handler, summary) }
    }

    fn query(mut self, params: &[Param]) -> Self {
        self.query.extend_from_slice(params);
        self
    }

    fn takes(self, body: Content) -> Self {
        Self { body: Some(body), ..self }
    }

    fn gives(mut self, status: u16, content: Content) -> Self {
        self.answers.push((status, content));
        self
    }

    fn live_page(self) -> Self {
        Self { is_live_page: true, ..self }.gives(200, Content::HTML)
    }
}

pub fn all() -> Vec<Route> {
    [api(), salt_prefixes(), pages(), operations()].into_iter().flatten().collect()
}

fn api() -> Vec<Route> {
    let job = Content::json::<JobView>();
    vec![
        Route::get("/events", Need::ReadOwn, sse::events, "Stream events over SSE")
            .query(FILTERS)
            .query(&[param::AFTER])
            .gives(200, Content::EVENTS),
        Route::get("/ws", Need::ReadOwn, ws::upgrade, "Stream events over WebSocket, one per text message")
            .query(FILTERS)
            .query(&[param::AFTER])
            .gives(101, Content::NONE),
        Route::get("/api/v1/jobs", Need::ReadOwn, jobs::list, "List jobs, newest first")
            .query(LIST_QUERY)
            .gives(200, Content::json::<JobList>()),
        Route::post(
            "/api/v1/jobs",
            Need::Run,
            launch::launch,
            "Launch a job through Salt, at most once per Idempotency-Key",
        )
        .takes(Content::LAUNCH)
        .gives(200, job)
        .gives(202, job)
        .gives(303, job),
        Route::get("/api/v1/jobs/{jid}", Need::ReadJob, jobs::job, "Read a job, or wait for its end")
            .query(JOB_QUERY)
            .gives(200, job),
        Route::post("/api/v1/jobs/{jid}/kill", Need::Run, launch::kill, "Stop a job on the minions that still run it")
            .gives(202, Content::json::<launch::Killed>()),
        Route::get(
            "/api/v1/jobs/{jid}/events",
            Need::ReadJob,
            sse::job_events,
            "Stream one job from its start to its end",
        )
        .query(&[param::AFTER])
        .gives(200, Content::EVENTS)
        .gives(204, Content::NONE),
        Route::get(
            "/api/v1/jobs/{jid}/minions/{minion}",
            Need::ReadJob,
            jobs::minion,
            "Read one minion's return and steps",
        )
        .gives(200, Content::json::<MinionDetail>()),
        Route::get("/api/v1/jobs/{jid}/groups", Need::ReadJob, jobs::groups, "Read a job's minions, grouped by result")
            .query(&[param::LIMIT])
            .gives(200, Content::json::<Groups>()),
        Route::post("/api/v1/reports", Need::Push, reports::push, "Push reports: one, an array, or one per line")
            .takes(Content::REPORTS)
            .gives(200, Content::json::<reports::Receipt>()),
        Route::post("/api/v1/puppet", Need::PushOnce, reports::puppet, "Take the report of one Puppet run")
            .query(&[param::JOB])
            .takes(Content::PUPPET)
            .gives(200, Content::json::<reports::Receipt>()),
        Route::get("/api/v1/sources", Need::ReadOwn, health::sources, "Say whether each source is heard")
            .gives(200, Content::json::<health::Sources>()),
    ]
}

fn salt_prefixes() -> Vec<Route> {
    let calls = [
        Route::post("/salt", Need::Salt, salt_api::call, "As salt-api's, but a slow call gets 303")
            .gives(303, Content::SALTS),
        Route::post("/salt/wait", Need::Salt, salt_api::call, "As salt-api's: a call ends when its job does"),
    ];
    let all = salt("/salt").into_iter().chain(calls).chain(salt("/salt/wait"));
    all.map(|route| route.gives(200, Content::SALTS)).collect()
}

/// salt-api's routes that are the same under both prefixes.
fn salt(prefix: &str) -> Vec<Route> {
    const AS_SALT: &str = "As salt-api's route of this name";
    const JOB: &str = "A job in salt-api's shape: 202 while it runs";
    let at = |path: &str| format!("{prefix}{path}");
    let gets = ["", "/login", "/minions", "/minions/{minion}"];
    let gets = gets.map(|path| Route::get(&at(path), Need::Salt, salt_api::call, AS_SALT));
    let job = |route: Route| route.query(&[param::FULL_RETURN]).gives(202, Content::SALTS);
    let others = [
        Route::post(&at("/minions"), Need::Salt, salt_api::call, AS_SALT).gives(202, Content::SALTS),
        Route::post(&at("/run"), Need::Salt, salt_api::call, AS_SALT),
        Route::post(&at("/login"), Need::Salt, salt_api::login, AS_SALT),
        Route::post(&at("/logout"), Need::Salt, salt_api::logout, AS_SALT),
        Route::get(
            &at("/jobs"),
            Need::ReadOwn,
            salt_api::jobs,
            "As salt-api's, with only the jobs that the caller may read",
        ),
        job(Route::get(&at("/jobs/{jid}"), Need::ReadJob, salt_api::job, JOB)),
        // `curl -L -X POST` stays with POST after a 303, and an error there would invite a second run.
        job(Route::post(&at("/jobs/{jid}"), Need::ReadJob, salt_api::job, JOB)),
    ];
    gets.into_iter().chain(others).collect()
}

fn pages() -> Vec<Route> {
    let form = |route: Route| route.takes(Content::FORM).gives(303, Content::NONE);
    vec![
        Route::get("/", Need::ReadOwn, pages::list, "The job list").query(LIST_QUERY).live_page(),
        Route::get("/jobs/{jid}", Need::ReadJob, pages::job, "A job's page; or its JSON, unless HTML is asked for")
            .query(JOB_QUERY)
            .gives(200, Content::json::<JobView>())
            .live_page(),
        Route::get("/jobs/{jid}/minions/{minion}", Need::ReadJob, pages::minion, "A minion's page; or its JSON")
            .gives(200, Content::json::<MinionDetail>())
            .live_page(),
        Route::get("/jobs/{jid}/targets", Need::ReadJob, pages::targets, "A job's minions, as a list for `salt -L`")
            .query(&[param::STATUS])
            .gives(200, Content::TEXT),
        Route::get("/jobs/{jid}/do/{action}", Need::ReadJob, actions::ask, "Ask before `kill` or `run-again`")
            .gives(200, Content::HTML),
        form(Route::post(
            "/jobs/{jid}/do/{action}",
            Need::ReadJob,
            actions::act,
            "Do it, with the scope `run` or a Salt password",
        )),
        Route::get("/minions/{minion}", Need::ReadOwn, pages::history, "One minion's jobs")
            .query(&[param::BEFORE])
            .live_page(),
        Route::get("/sources", Need::ReadOwn, pages::sources, "The sources' page").live_page(),
        Route::get("/sign-in", Need::Nothing, sign_in::ask, "The sign-in page").gives(200, Content::HTML),
        form(Route::post("/sign-in", Need::Nothing, sign_in::sign_in, "Sign in, with a token or a Salt account")),
        Route::post("/sign-out", Need::Nothing, sign_in::sign_out, "Sign out").gives(303, Content::NONE),
        Route::get("/static/{name}", Need::Nothing, pages::asset, "A page's style, script or icon")
            .gives(200, Content::ANY),
    ]
}

fn operations() -> Vec<Route> {
    let health = Content::json::<health::Health>();
    vec![
        Route::get("/healthz", Need::Nothing, health::alive, "Say that the process answers").gives(200, health),
        Route::get("/readyz", Need::Nothing, health::ready, "Say whether reports are being taken").gives(200, health),
        Route::get("/metrics", Need::Read, metrics::scrape, "Metrics for Prometheus").gives(200, Content::METRICS),
        Route::get("/openapi.json", Need::Nothing, openapi::document, "This document").gives(200, Content::OBJECT),
    ]
}
