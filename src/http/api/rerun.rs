//! `/api/v1/jobs/{jid}/rerun`: GET says what running the failed minions again would do, and POST does it once.

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::launch::{self, WaitSeconds, parse_body};
use crate::access::sha256;
use crate::http::body::Sender;
use crate::http::params::JidParam;
use crate::http::{Context, Ids, NoQuery, Problem, Query, Result, auth};
use crate::input::fields::{JidText, Text};
use crate::job::{Jid, MinionId, MinionStatus, Pacing, Rerun, text};
use crate::source::{Caller, Launched, Launcher, Order};
use crate::store::WholeJob;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RerunParams {
    /// The job's latest re-run, to ask for a further one
    pub after: Option<JidParam>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RerunRequest {
    after: Option<JidText>,
    digest: Option<Text>,
    wait: Option<WaitSeconds>,
}

#[derive(Serialize, JsonSchema)]
pub struct RerunPlan {
    /// The re-run has been made already, and a POST would run nothing.
    pub existing: Option<Rerun>,
    pub fun: String,
    pub arg: Box<RawValue>,
    /// Those that failed.
    pub minions: Vec<MinionId>,
    #[serde(flatten)]
    pub pacing: Option<Pacing>,
    /// What one might expect of the re-run, and it does not do.
    pub warnings: Vec<String>,
    /// Send this with the POST, which is then refused if other minions have failed meanwhile.
    pub digest: String,
}

pub enum Planned {
    Exists(Rerun),
    New(Box<Order>),
}

impl RerunPlan {
    pub fn new(launcher: &dyn Launcher, whole: &WholeJob, after: Option<&Jid>) -> Result<(Self, Planned)> {
        let WholeJob { job, call, .. } = whole;
        let existing = job.actions.rerun_after(after).map_err(|fault| Problem::parameter("after", fault))?.cloned();
        let minions = whole.minions_that(|minion| minion.status == MinionStatus::Failed);
        let digest = sha256(&minions.iter().map(MinionId::as_str).collect::<Vec<_>>());
        let part = job.is_partial().then_some(&*digest);
        let planned = match &existing {
            Some(rerun) => Planned::Exists(rerun.clone()),
            None => Planned::New(launcher.plan_rerun(whole)?.into_rerun(&job.jid, after, part).into()),
        };
        let (fun, arg) = (call.fun.to_string(), call.arg.clone());
        let plan = Self { existing, fun, arg, minions, pacing: job.pacing(), warnings: warnings(whole, after), digest };
        Ok((plan, planned))
    }

    /// Nothing may run on a minion that the person was not shown.
    pub fn check_digest(&self, shown: &str) -> Result<()> {
        let detail = "the failed minions have changed since you were asked; look again";
        if shown == self.digest { Ok(()) } else { Err(Problem::new(StatusCode::CONFLICT, detail)) }
    }
}

fn warnings(whole: &WholeJob, after: Option<&Jid>) -> Vec<String> {
    let mut warnings = Vec::new();
    let skipped = whole.minions_that(|minion| minion.status == MinionStatus::Skipped);
    if !skipped.is_empty() {
        warnings.push(format!("The job never ran on {}, and this does not run it there either", text::names(&skipped)));
    }
    if let Some(after) = after {
        warnings.push(format!("This runs on all of these minions, even those that succeeded in the re-run {after}"));
    }
    warnings
}

pub async fn plan(context: Context, Ids(jid): Ids<Jid>, Query(asked): Query<RerunParams>) -> Result<Json<RerunPlan>> {
    let (launcher, job) = context.job_to_act_on(&jid).await?;
    Ok(Json(RerunPlan::new(&*launcher, &job, asked.after.map(|after| after.0).as_ref())?.0))
}

pub async fn rerun(context: Context, Ids(jid): Ids<Jid>, _: NoQuery, head: Parts, body: Body) -> Result {
    let began = Instant::now();
    let peer = auth::peer(&head);
    let (context, _) = context.verified_for(&jid, peer).await?;
    auth::require_job(&context, jid.clone()).await?;
    let body = context.app.bodies.read(&head.headers, body, Sender::Anonymous).await?;
    let request: RerunRequest = if body.trim_ascii().is_empty() { RerunRequest::default() } else { parse_body(&body)? };

    let (launcher, job) = context.job_to_act_on(&jid).await?;
    let (plan, planned) = RerunPlan::new(&*launcher, &job, request.after.map(|after| after.0).as_ref())?;
    let launched = match planned {
        Planned::Exists(rerun) => Launched { jid: rerun.jid, replayed: true },
        Planned::New(order) => {
            request.digest.map(|shown| plan.check_digest(&shown.0)).transpose()?;
            launcher.launch(Caller::new(&context.principal, peer)?, *order).await?
        }
    };
    let rerun = launched.jid.clone();
    if !context.may_see(&rerun).await? {
        let detail = format!(
            "someone else has already run it again, as job {rerun}, which you may not read. Nothing was run now"
        );
        return Err(Problem::new(StatusCode::CONFLICT, detail).about_job(rerun));
    }
    launch::answer(&context, launched, request.wait.map(|wait| began + wait.0)).await
}
