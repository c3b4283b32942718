//! Reading jobs. The doc comments of the parameters are their descriptions in the OpenAPI document.

use std::time::Duration;

use axum::Json;
use axum::http::{StatusCode, Uri};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;

use crate::http::params::{
    FlagParam, GlobsParam, Ids, JobStatuses, Limit, ListPosition, MinionParam, MinionStatuses, Params, Query,
    TextParam, Wait, WholeNumber, Words, ZoneParam,
};
use crate::http::{Context, Problem, Result};
use crate::input::time::parse_time;
use crate::job::{Jid, MinionId};
use crate::query::{Groups, JobList, JobView, MinionDetail, MinionRange, OtherReturns, VisibleJob};
use crate::store::{JobFilter, MinionFilter};
use crate::system::clock;

/// A caller can learn a jid from Salt a moment before we do.
const UNKNOWN_JOB_WAIT: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListParams {
    /// Statuses, as comma-separated globs
    status: Option<JobStatuses>,
    /// Functions, as comma-separated globs
    fun: Option<GlobsParam>,
    /// Minions, as comma-separated globs
    minion: Option<GlobsParam>,
    /// Users, as comma-separated globs
    user: Option<GlobsParam>,
    /// Kinds or names of sources, as comma-separated globs
    source: Option<GlobsParam>,
    /// Parents' jids, as comma-separated globs
    parent: Option<GlobsParam>,
    /// Words that must all be found in the jid, function, arguments, user, target, statuses, reason or minions' names
    q: Option<Words>,
    /// RFC 3339, a date, a time of day, `yesterday`, or an age such as `2h`
    since: Option<TextParam>,
    /// As `since`
    until: Option<TextParam>,
    /// From 1 to 1,000; 50 by default
    limit: Option<Limit>,
    /// A place in the list, as `next` gives it
    before: Option<ListPosition>,
    /// Names of the tokens or accounts that launched the jobs, as comma-separated globs
    launched_by: Option<GlobsParam>,
    /// Statuses of the minion that `minion` matches, or else of any minion, as comma-separated globs
    minion_status: Option<MinionStatuses>,
    /// The time zone of `since` and `until`, if they name none; UTC by default
    tz: Option<ZoneParam>,
}

pub async fn list(context: Context, uri: Uri, params: Params) -> Result<Json<JobList>> {
    read_list(&context, uri.path(), params).await.map(Json)
}

pub async fn read_list(context: &Context, path: &str, params: Params) -> Result<JobList> {
    let asked: ListParams = params.parse()?;
    let zone = asked.tz.map_or(TimeZone::UTC, |zone| zone.0);
    let time = |name, text: Option<TextParam>| {
        let time = text.map(|text| parse_time(&text.0, &zone, clock::now()));
        time.transpose().map_err(|fault| Problem::parameter(name, fault))
    };
    let filter = JobFilter {
        minion_status: asked.minion_status.map(|globs| globs.0),
        status: asked.status.map(|globs| globs.0),
        fun: asked.fun.map(|globs| globs.0),
        minion: asked.minion.map(|globs| globs.0),
        user: asked.user.map(|globs| globs.0),
        source: asked.source.map(|globs| globs.0),
        parent: asked.parent.map(|globs| globs.0),
        launched_by: asked.launched_by.map(|globs| globs.0),
        words: asked.q.map(|words| words.0).unwrap_or_default(),
        since: time("since", asked.since)?,
        until: time("until", asked.until)?,
        limit: Limit::or_default(asked.limit.as_ref()),
        before: asked.before.map(|position| position.0),
        ..JobFilter::default()
    };
    let path = context.app.link(path);
    let link = move |position| format!("{path}?{}", params.with("before", Some(&format!("{position}"))));
    let mut list = context.read(move |view| Ok(view.jobs(&filter, link)?)).await?;
    for job in &mut list.jobs {
        job.href = context.app.link(&job.href);
    }
    Ok(list)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobParams {
    /// Seconds to wait for the job to finish
    wait: Option<Wait>,
    /// Add each minion's `return`
    returns: Option<FlagParam>,
    /// Statuses, as comma-separated globs
    status: Option<MinionStatuses>,
    /// A place among its minions, as `next` gives it
    after_minion: Option<MinionParam>,
}

pub async fn job(context: Context, Ids(jid): Ids<Jid>, uri: Uri, params: Params) -> Result<Json<JobView>> {
    let JobParams { wait, returns, status, after_minion } = params.parse()?;
    let began = Instant::now();
    if let Some(Wait(wait)) = wait
        && context.app.queries.await_job(context.principal.grants(), &jid, began + UNKNOWN_JOB_WAIT).await?
    {
        context.app.queries.await_end(context.principal.grants(), &jid, began + wait).await?;
    }
    let returns = returns.is_some_and(|flag| flag.0);
    let range = MinionRange { returns, status: status.map(|globs| globs.0), after: after_minion.map(|id| id.0) };
    read_with_minions(&context, &jid, range, uri.path()).await.map(Json)
}

pub async fn read_with_minions(context: &Context, jid: &Jid, range: MinionRange, path: &str) -> Result<JobView> {
    let path = context.app.link(path);
    let mut job = context.read_job(jid, move |job| Ok(job.with_minions(&range, &path)?)).await?;
    job.header.href = context.app.link(&job.header.href);
    Ok(job)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupsParams {
    /// From 1 to 1,000; 50 by default
    limit: Option<Limit>,
}

pub async fn groups(context: Context, Ids(jid): Ids<Jid>, Query(asked): Query<GroupsParams>) -> Result<Json<Groups>> {
    let per_status = Limit::or_default(asked.limit.as_ref());
    let read = move |job: VisibleJob| {
        let minions = job.minions(&MinionFilter::default())?;
        Ok(Json(job.groups(&job.grouping(&minions)?, per_status)?))
    };
    context.read_job(&jid, read).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MinionParams {
    /// How many of its other returns to pass over, as `next` gives it
    skip_other_returns: Option<WholeNumber>,
}

pub async fn minion(
    context: Context,
    Ids((jid, minion)): Ids<(Jid, MinionId)>,
    Query(asked): Query<MinionParams>,
) -> Result<Json<MinionDetail>> {
    let others = OtherReturns::page(asked.skip_other_returns.map_or(0, |count| count.0));
    let mut detail = context.read_job(&jid, move |job| find_minion(&job, &minion, others)).await?;
    detail.next = detail.next.map(|path| context.app.link(path));
    Ok(Json(detail))
}

pub fn find_minion(job: &VisibleJob, minion: &MinionId, others: OtherReturns) -> Result<MinionDetail> {
    job.minion_detail(minion, others)?.ok_or_else(|| no_such_minion(job, minion))
}

pub fn no_such_minion(job: &VisibleJob, minion: &MinionId) -> Problem {
    let detail = format!("job `{}` has no minion `{minion}`; the job lists those that it has", job.stored.job.jid);
    Problem::new(StatusCode::NOT_FOUND, detail)
}
