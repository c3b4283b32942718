//! Every route, with who may use it and what it takes and gives. The router and the OpenAPI document both come from here.

use axum::Json;
use axum::extract::State;
use serde_json::Value;

use super::api::{fleet, health, jobs, kill, launch, metrics, reports, rerun};
use super::auth::Need::{Nothing, Push, PushOnce, Read, ReadJob, ReadOwn, Report, Run};
use super::content::Content;
use super::pages::{self, actions, sign_in};
use super::route::Route;
use super::stream::{StreamParams, output, sse, ws};
use super::{AppState, openapi, salt_api};
use crate::journal::Receipt;
use crate::query::{Fleet, Groups, HistoryView, JobList, JobView, MinionDetail, Steps};
use crate::source::KillPlan;

pub fn all() -> Vec<Route> {
    [api(), salt_api::routes::all(), pages(), operations()].into_iter().flatten().collect()
}

fn api() -> Vec<Route> {
    let job = Content::json::<JobView>();
    vec![
        Route::get("/events", ReadOwn, sse::events, "Stream events over SSE")
            .query::<StreamParams>()
            .gives(200, Content::EVENTS)
            .gives(204, Content::NONE),
        Route::get("/ws", ReadOwn, ws::upgrade, "Stream events over WebSocket, one per text message")
            .query::<StreamParams>()
            .gives(101, Content::NONE),
        Route::get("/api/v1/jobs", ReadOwn, jobs::list, "List jobs, newest first")
            .query::<jobs::ListParams>()
            .gives(200, Content::json::<JobList>()),
        Route::post("/api/v1/jobs", Run, launch::launch, "Launch a job through Salt, at most once per Idempotency-Key")
            .takes(Content::request::<launch::LaunchRequest>())
            .gives(200, job)
            .gives(202, job)
            .gives(303, job),
        Route::get("/api/v1/jobs/{jid}", ReadJob, jobs::job, "Read a job, or wait for its end")
            .query::<jobs::JobParams>()
            .gives(200, job),
        Route::post("/api/v1/jobs/{jid}/kill", Run, kill::kill, "Stop a job on the minions that still run it")
            .gives(202, Content::json::<kill::Killed>()),
        Route::get("/api/v1/jobs/{jid}/events", ReadJob, sse::job_events, "Stream one job from its start to its end")
            .query::<sse::JobEventsParams>()
            .gives(200, Content::EVENTS)
            .gives(204, Content::NONE),
        Route::get("/api/v1/jobs/{jid}/minions/{minion}", ReadJob, jobs::minion, "Read one minion's return and steps")
            .query::<jobs::MinionParams>()
            .gives(200, Content::json::<MinionDetail>()),
        Route::get("/api/v1/jobs/{jid}/groups", ReadJob, jobs::groups, "Read a job's minions, grouped by result")
            .query::<jobs::GroupsParams>()
            .gives(200, Content::json::<Groups>())
            .shared(),
        Route::post("/api/v1/reports", Report, reports::push, "Push reports: one, an array, or one per line")
            .takes(Content::REPORTS)
            .gives(200, Content::json::<Receipt>()),
        Route::post("/api/v1/puppet", PushOnce, reports::puppet, "Take the report of one Puppet run")
            .query::<reports::PuppetParams>()
            .takes(Content::PUPPET)
            .gives(200, Content::json::<Receipt>()),
        Route::get("/api/v1/sources", ReadOwn, health::sources, "Say whether each source is heard")
            .gives(200, Content::json::<health::Sources>()),
        Route::get("/api/v1/jobs/{jid}/kill", ReadJob, kill::plan, "Say what a kill could stop, and what it could not")
            .gives(200, Content::json::<KillPlan>()),
        Route::get(
            "/api/v1/jobs/{jid}/rerun",
            ReadJob,
            rerun::plan,
            "Say what running the failed minions again would do",
        )
        .query::<rerun::RerunParams>()
        .gives(200, Content::json::<rerun::RerunPlan>()),
        Route::post("/api/v1/jobs/{jid}/rerun", Run, rerun::rerun, "Run a job again on its failed minions, once")
            .takes(Content::request::<rerun::RerunRequest>())
            .gives(200, job)
            .gives(202, job)
            .gives(303, job),
        Route::get("/api/v1/jobs/{jid}/output", ReadJob, output::events, "Stream what a job's minions print")
            .query::<output::OutputParams>()
            .gives(200, Content::events::<output::OutputEvent<'_>>())
            .gives(204, Content::NONE),
        Route::get("/api/v1/jobs/{jid}/minions/{minion}/output", ReadJob, output::text, "Read what one minion prints")
            .query::<output::TextParams>()
            .gives(200, Content::TEXT),
        Route::get("/api/v1/minions", Read, fleet::minions, "List minions with their conditions, by name")
            .query::<fleet::FleetParams>()
            .gives(200, Content::json::<Fleet>()),
        Route::get("/api/v1/minions/{minion}", ReadOwn, fleet::history, "List one minion's jobs, latest first")
            .query::<fleet::HistoryParams>()
            .gives(200, Content::json::<HistoryView>()),
        Route::post(
            "/api/v1/minions/{minion}/forget",
            Push,
            fleet::forget,
            "Remove a retired minion; also needs `read`",
        )
        .gives(200, Content::json::<fleet::Forgotten>()),
        Route::get("/api/v1/steps", Read, fleet::steps, "List the steps that fail or would change, most minions first")
            .query::<fleet::StepsParams>()
            .gives(200, Content::json::<Steps>()),
        Route::get(
            "/api/v1/notifications",
            Read,
            health::notifications,
            "Say how far each notification target has got",
        )
        .gives(200, Content::json::<health::Notifications>()),
    ]
}

fn pages() -> Vec<Route> {
    let action = "/jobs/{jid}/do/{action}";
    let form = |route: Route| route.takes(Content::FORM).gives(303, Content::NONE);
    vec![
        Route::get("/", ReadOwn, pages::list, "The job list").query::<jobs::ListParams>().live_page(),
        Route::get("/jobs/{jid}", ReadJob, pages::job, "A job's page; or its JSON, unless HTML is asked for")
            .query::<jobs::JobParams>()
            .gives(200, Content::json::<JobView>())
            .live_page(),
        Route::get("/jobs/{jid}/minions/{minion}", ReadJob, pages::minion, "A minion's page; or its JSON")
            .query::<jobs::MinionParams>()
            .gives(200, Content::json::<MinionDetail>())
            .live_page(),
        Route::get("/jobs/{jid}/targets", ReadJob, pages::targets, "A job's minions, as a list for `salt -L`")
            .query::<pages::TargetsParams>()
            .gives(200, Content::TEXT),
        Route::get(action, ReadJob, actions::ask, "Ask before `kill` or `run-again`")
            .query::<rerun::RerunParams>()
            .gives(200, Content::HTML),
        form(Route::post(action, ReadJob, actions::act, "Do it, with the scope `run` or a Salt password")),
        Route::get("/minions/{minion}", ReadOwn, pages::fleet::history, "One minion's jobs; or their JSON")
            .query::<fleet::HistoryParams>()
            .gives(200, Content::json::<HistoryView>())
            .live_page(),
        Route::get("/minions", Read, pages::fleet::minions, "Every minion's condition, worst first")
            .query::<pages::fleet::FleetPageParams>()
            .live_page(),
        Route::get("/sources", ReadOwn, pages::sources, "The sources' page").live_page(),
        Route::get("/sign-in", Nothing, sign_in::ask, "The sign-in page").gives(200, Content::HTML),
        form(Route::post("/sign-in", Nothing, sign_in::sign_in, "Sign in, with a token or a Salt account")),
        Route::post("/sign-out", Nothing, sign_in::sign_out, "Sign out").gives(303, Content::NONE),
        Route::get("/static/{name}", Nothing, pages::asset, "A page's style, script or icon").gives(200, Content::ANY),
    ]
}

fn operations() -> Vec<Route> {
    let health = Content::json::<health::Health>();
    vec![
        Route::get("/healthz", Nothing, health::alive, "Say that the process answers").gives(200, health),
        Route::get("/readyz", Nothing, health::ready, "Say whether reports are being taken").gives(200, health),
        Route::get("/metrics", Read, metrics::scrape, "Metrics for Prometheus").gives(200, Content::METRICS),
        Route::get("/openapi.json", Nothing, document, "This document").gives(200, Content::OBJECT),
    ]
}

async fn document(State(app): AppState) -> Json<Value> {
    Json(openapi::describe(&all(), app.site.root_path()))
}
