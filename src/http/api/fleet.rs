//! Minions across jobs. The doc comments of the parameters are their descriptions in the OpenAPI document.

use axum::Json;
use axum::http::{StatusCode, Uri};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Scope;
use crate::http::params::{
    ConditionNames, FlagParam, GlobsParam, HistoryPlace, Ids, Limit, MinionStatuses, NoQuery, Params, WholeNumber,
    globs_over, once, parsed,
};
use crate::http::{Context, Problem, Result};
use crate::input::fields::{Converted, field_types};
use crate::input::glob::{GlobError, Globs};
use crate::job::MinionId;
use crate::job::text::one_line;
use crate::journal::Submission;
use crate::query::{Fleet, FleetRange, HistoryView, Steps};
use crate::store::{FleetFilter, FleetKey, FleetOrder, HistoryFilter, StepFilter};

const NAMES_PER_STEP: usize = 1000;

field_types! {
    UnmetStatuses(Globs) = |value| globs_over(value, &["failed", "would-change"]), { "type": "string" };
    StepId(String) = |value| step_id(&once(value)?), { "type": "string" };
    FleetPlace(FleetKey) = parsed, { "type": "string" };
}

/// As it is stored.
fn step_id(text: &str) -> Converted<String> {
    Some(one_line(text)).filter(|id| !id.is_empty()).ok_or_else(|| GlobError::Empty.to_string())
}

pub fn fleet_filter(minion: Option<GlobsParam>, source: Option<GlobsParam>, step: Option<StepId>) -> FleetFilter {
    let (minion, source) = (minion.map(|globs| globs.0), source.map(|globs| globs.0));
    FleetFilter { minion, source, step: step.map(|id| id.0), granted: None }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FleetParams {
    /// Conditions, as comma-separated globs
    condition: Option<ConditionNames>,
    /// Minions, as comma-separated globs
    minion: Option<GlobsParam>,
    /// Kinds or names of sources, as comma-separated globs
    source: Option<GlobsParam>,
    /// The id of a step that failed or would change in the minion's latest full run
    step: Option<StepId>,
    /// From 1 to 1,000; 50 by default
    limit: Option<Limit>,
    /// A place in the list, as `next` gives it
    after: Option<FleetPlace>,
}

pub async fn minions(context: Context, uri: Uri, params: Params) -> Result<Json<Fleet>> {
    let FleetParams { condition, minion, source, step, limit, after } = params.parse()?;
    let range = FleetRange {
        filter: fleet_filter(minion, source, step),
        conditions: condition.map(|globs| globs.0.select()),
        order: FleetOrder::ByName { after: after.map(|place| place.0) },
        limit: Limit::or_default(limit.as_ref()),
    };
    let path = context.app.link(uri.path());
    let link = move |last: &FleetKey| format!("{path}?{}", params.with("after", Some(&last.to_string())));
    context.read(move |view| Ok(Json(view.fleet(&range, link)?))).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepsParams {
    /// `failed` or `would-change`
    status: Option<UnmetStatuses>,
    /// Count only these minions, as comma-separated globs
    minion: Option<GlobsParam>,
    /// Count only the minions of these sources, as comma-separated globs
    source: Option<GlobsParam>,
    /// From 1 to 1,000; 50 by default
    limit: Option<Limit>,
    /// A place in the list, as `next` gives it
    after: Option<WholeNumber>,
}

pub async fn steps(context: Context, uri: Uri, params: Params) -> Result<Json<Steps>> {
    let StepsParams { status, minion, source, limit, after } = params.parse()?;
    let filter = StepFilter {
        minions: fleet_filter(minion, source, None),
        statuses: status.map(|globs| globs.0.select()),
        skipped: after.map_or(0, |number| number.0),
        limit: Limit::or_default(limit.as_ref()),
        names: NAMES_PER_STEP,
    };
    let path = context.app.link(uri.path());
    let link = move |skipped: usize| format!("{path}?{}", params.with("after", Some(&skipped.to_string())));
    context.read(move |view| Ok(Json(view.steps(&filter, link)?))).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HistoryParams {
    /// A place in the list, as `next` gives it
    before: Option<HistoryPlace>,
    /// The minion's own statuses, as comma-separated globs
    pub status: Option<MinionStatuses>,
    /// False leaves out pings and look-ups, such as `grains.get`
    lookups: Option<FlagParam>,
    /// From 1 to 1,000; 50 by default
    limit: Option<Limit>,
}

impl HistoryParams {
    pub fn filter(&self, minion: MinionId) -> HistoryFilter {
        HistoryFilter {
            minion,
            statuses: self.status.as_ref().map(|globs| globs.0.select()),
            skips_look_ups: self.lookups.as_ref().is_some_and(|flag| !flag.0),
            launcher: None,
            before: self.before.as_ref().map(|position| position.0),
            limit: Limit::or_default(self.limit.as_ref()),
        }
    }
}

pub async fn history(
    context: Context,
    Ids(minion): Ids<MinionId>,
    uri: Uri,
    params: Params,
) -> Result<Json<HistoryView>> {
    let filter = params.parse::<HistoryParams>()?.filter(minion);
    let path = context.app.link(uri.path());
    let link = move |position| format!("{path}?{}", params.with("before", Some(&format!("{position}"))));
    context.read(move |view| Ok(Json(view.history_view(&filter, link)?))).await
}

#[derive(Serialize, JsonSchema)]
pub struct Forgotten {
    minion: MinionId,
}

pub async fn forget(context: Context, Ids(minion): Ids<MinionId>, _: NoQuery) -> Result<Json<Forgotten>> {
    // Every Puppet node holds a token that can push, and must not be able to hide another machine.
    if !context.principal.has(Scope::Read) {
        return Err(context.principal.lacks(Scope::Read).into());
    }
    let forget = Submission::Forget(None, vec![minion.clone()]);
    if !context.principal.grants().may_include(&minion) || context.app.journal.submit(forget).await?.accepted == 0 {
        let detail = format!("no minion `{minion}` is listed; `jobtide minions` shows those that are");
        return Err(Problem::new(StatusCode::NOT_FOUND, detail));
    }
    tracing::info!(%minion, by = context.principal.name, "forgot a minion");
    Ok(Json(Forgotten { minion }))
}
