//! `/api/v1/jobs/{jid}/kill`: GET says what a kill could stop, and POST sends it.

use axum::Json;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::{Context, Ids, NoQuery, Result, auth};
use crate::job::{Jid, MinionId};
use crate::source::{Caller, KillPlan, LaunchError};

#[derive(Serialize, JsonSchema)]
pub struct Killed {
    jid: Jid,
    /// Those that were told to kill it.
    minions: Vec<MinionId>,
    /// The job that tells them.
    kill_jid: Jid,
    /// How many minions of a batch were waiting for their wave, and are kept from running it.
    spared: usize,
    /// What the kill cannot stop.
    warnings: Vec<String>,
}

pub async fn plan(context: Context, Ids(jid): Ids<Jid>, _: NoQuery) -> Result<Json<KillPlan>> {
    let (launcher, job) = context.job_to_act_on(&jid).await?;
    Ok(Json(launcher.plan_kill(&job)?))
}

pub async fn kill(context: Context, Ids(jid): Ids<Jid>, _: NoQuery, head: Parts) -> Result {
    let peer = auth::peer(&head);
    let (context, launcher) = context.verified_for(&jid, peer).await?;
    let Context { app, principal } = &context;
    let (kill_jid, KillPlan { minions, spared, warnings }) =
        match launcher.kill(Caller::new(principal, peer)?, jid.clone()).await {
            // The reason would give the job's verdict and minions to someone who may not read them.
            Err(LaunchError::NothingToKill(_)) if !context.may_see(&jid).await? => {
                Err(LaunchError::NothingToKill("no minion still runs this job, or Salt cannot stop it".into()))
            }
            killed => killed,
        }?;
    let location = [(header::LOCATION, app.page_of(&jid))];
    Ok((StatusCode::ACCEPTED, location, Json(Killed { jid, minions, kill_jid, spared, warnings })).into_response())
}
