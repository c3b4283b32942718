//! The routes under `/salt/` and `/salt/wait/`.

use super::events::events;
use super::{SaltJobParams, call, hook, job, jobs, login, logout, new_keys};
use crate::http::auth::Need;
use crate::http::content::Content;
use crate::http::route::Route;

const AS_SALT: &str = "As salt-api's route of this name";

pub fn all() -> Vec<Route> {
    let calls = [
        Route::post("/salt", Need::Forwarded, call, "As salt-api's, but a slow call gets 303")
            .gives(303, Content::FROM_SALT_API),
        Route::post("/salt/wait", Need::Forwarded, call, "As salt-api's: a call ends when its job does"),
    ];
    let all = under("/salt").into_iter().chain(calls).chain(under("/salt/wait"));
    let all = all.map(|route| route.gives(200, Content::FROM_SALT_API));
    all.chain(["/salt", "/salt/wait"].into_iter().flat_map(not_json)).collect()
}

/// Those whose answer is neither JSON nor YAML.
fn not_json(prefix: &str) -> [Route; 2] {
    [
        Route::post(&format!("{prefix}/keys"), Need::Forwarded, new_keys, AS_SALT).gives(200, Content::TAR),
        Route::get(&format!("{prefix}/events"), Need::Forwarded, events, "As salt-api's: every event, not redacted")
            .gives(200, Content::SALT_EVENTS),
    ]
}

/// salt-api's routes that are the same under both prefixes.
fn under(prefix: &str) -> Vec<Route> {
    const JOB: &str = "A job in salt-api's shape: 202 while it runs";
    let at = |path: &str| format!("{prefix}{path}");
    let gets = ["", "/login", "/minions", "/minions/{minion}", "/keys", "/keys/{minion}", "/stats"];
    let gets = gets.map(|path| Route::get(&at(path), Need::Forwarded, call, AS_SALT));
    let of_job = |route: Route| route.query::<SaltJobParams>().gives(202, Content::FROM_SALT_API);
    let others = [
        Route::post(&at("/minions"), Need::Forwarded, call, AS_SALT).gives(202, Content::FROM_SALT_API),
        Route::post(&at("/run"), Need::Forwarded, call, AS_SALT),
        Route::post(&at("/login"), Need::Forwarded, login, AS_SALT),
        Route::post(&at("/logout"), Need::Forwarded, logout, AS_SALT),
        Route::get(&at("/jobs"), Need::ReadOwn, jobs, "As salt-api's, with only the jobs that the caller may read"),
        of_job(Route::get(&at("/jobs/{jid}"), Need::ReadOwn, job, JOB)),
        // `curl -L -X POST` stays with POST after a 303, and an error there would invite a second run.
        of_job(Route::post(&at("/jobs/{jid}"), Need::ReadOwn, job, JOB)),
        Route::post(&at("/hook"), Need::Forwarded, hook, AS_SALT),
        Route::post(&at("/hook/{*tag}"), Need::Forwarded, hook, "As salt-api's. The tag may hold slashes"),
    ];
    gets.into_iter().chain(others).collect()
}
