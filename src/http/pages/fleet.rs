//! The pages about minions across jobs.

use axum::http::request::Parts;
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{render, vary_by_accept, wants_html};
use crate::http::api::fleet::{self, HistoryParams, StepId, fleet_filter};
use crate::http::params::{ConditionNames, GlobsParam, Ids, Params, WholeNumber};
use crate::http::{Context, Result};
use crate::job::MinionId;
use crate::query::View;
use crate::ui::{FleetPage, FleetPageFilter, HistoryPage, Pager};

#[derive(Deserialize, JsonSchema)]
pub struct FleetPageParams {
    /// Conditions, as comma-separated globs
    condition: Option<ConditionNames>,
    /// Minions, as comma-separated globs
    minion: Option<GlobsParam>,
    /// Kinds or names of sources, as comma-separated globs
    source: Option<GlobsParam>,
    /// The id of a step that failed or would change in the minion's latest full run
    step: Option<StepId>,
    /// From 1
    page: Option<WholeNumber>,
}

pub async fn minions(context: Context, params: Params) -> Result {
    let FleetPageParams { condition, minion, source, step, page } = params.for_page::<FleetPageParams>().parse()?;
    let filter = FleetPageFilter {
        minions: fleet_filter(minion, source, step),
        condition: condition.map(|globs| globs.0),
        page: page.map_or(1, |page| page.0),
    };
    render(&context, move |view: &View, frame| Ok(FleetPage::read(view, frame, filter)?)).await
}

pub async fn history(context: Context, Ids(minion): Ids<MinionId>, head: Parts, params: Params) -> Result {
    if !wants_html(&head.headers) {
        return Ok(vary_by_accept(fleet::history(context, Ids(minion), head.uri, params).await?.into_response()));
    }
    let params = params.for_page::<HistoryParams>();
    let asked: HistoryParams = params.parse()?;
    let filter = asked.filter(minion);
    let status = asked.status.map(|globs| globs.0.as_str().to_owned()).unwrap_or_default();
    let build = move |view: &View, frame| {
        let history = view.history(&filter)?;
        let conditions = view.conditions_of(&filter.minion)?;
        Ok(HistoryPage {
            frame,
            status,
            skips_look_ups: filter.skips_look_ups,
            runs: history.runs,
            last_success: view.last_success(filter.minion.clone())?,
            kept_jobs: view.kept_jobs(conditions.iter().flat_map(|condition| condition.jids()))?,
            conditions,
            pager: Pager {
                newest: filter.before.map(|_| format!("?{}", params.with("before", None))),
                older: history.next.map(|next| format!("?{}", params.with("before", Some(&next.to_string())))),
            },
            cursor: view.cursor()?,
            minion: filter.minion,
        })
    };
    render(&context, build).await
}
