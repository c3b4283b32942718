//! Streams of events, over SSE and WebSocket. A query and a WebSocket `subscribe` have the same keys.

pub mod output;
pub mod sse;
pub mod ws;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::params::{ConditionNames, GlobsParam, Params, StartParam, UntilParam, globs_over};
use super::{Context, Problem, Result};
use crate::feed::{ControlType, Filter, Start, Subscriber, Subscription, Until};
use crate::input::fields::field_types;
use crate::input::glob::Globs;
use crate::job::{EventType, JobStatus, MinionStatus};

field_types! {
    EventTypes(Globs) = |value| globs_over(value, &[EventType::VARIANTS, ControlType::VARIANTS].concat()), { "type": "string" };
    Statuses(Globs) = |value| globs_over(value, &all_statuses()), { "type": "string" };
}

fn all_statuses() -> Vec<&'static str> {
    BTreeSet::from_iter([MinionStatus::VARIANTS, JobStatus::VARIANTS].concat()).into_iter().collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StreamParams {
    /// Jids, as comma-separated globs
    jid: Option<GlobsParam>,
    /// Minions, as comma-separated globs
    minion: Option<GlobsParam>,
    /// Types of event, as comma-separated globs
    r#type: Option<EventTypes>,
    /// Functions, as comma-separated globs
    fun: Option<GlobsParam>,
    /// Users, as comma-separated globs
    user: Option<GlobsParam>,
    /// Kinds or names of sources, as comma-separated globs
    source: Option<GlobsParam>,
    /// Statuses, as comma-separated globs
    status: Option<Statuses>,
    /// A cursor to replay from, or `start`. `Last-Event-ID` overrides it
    after: Option<StartParam>,
    /// A cursor to end at, or `now`
    until: Option<UntilParam>,
    /// Conditions that a minion enters or leaves, as comma-separated globs
    condition: Option<ConditionNames>,
}

/// A query of `/events` as a filter for notifications, which choose no range.
pub fn parse_filter(query: &str) -> Result<Filter, String> {
    let query = query.trim();
    let params = Params::from_form(query.strip_prefix("/events").unwrap_or(query).trim_start_matches('?').as_bytes());
    if params.0.is_empty() {
        return Err("it is empty; `type=*` passes every event".into());
    }
    if let Some(key) = ["after", "until"].into_iter().find(|key| params.get(key).is_some()) {
        return Err(format!("`{key}` has no use here, as a target keeps its own cursor"));
    }
    Ok(params.parse::<StreamParams>().map_err(|problem| problem.detail)?.into_parts().2)
}

impl StreamParams {
    fn into_parts(self) -> (Start, Option<Until>, Filter) {
        let filter = Filter {
            jid: self.jid.map(|globs| globs.0),
            minion: self.minion.map(|globs| globs.0),
            kind: self.r#type.map(|globs| globs.0),
            fun: self.fun.map(|globs| globs.0),
            user: self.user.map(|globs| globs.0),
            source: self.source.map(|globs| globs.0),
            status: self.status.map(|globs| globs.0),
            condition: self.condition.map(|globs| globs.0),
            with_corrections: false,
            until: None,
        };
        (self.after.map(|start| start.0).unwrap_or_default(), self.until.map(|until| until.0), filter)
    }
}

impl Context {
    async fn subscribe(&self, start: Start, until: Option<Until>, filter: Filter) -> Result<Subscription> {
        let watch = self.app.authenticator.watch(&self.principal);
        let subscriber = Subscriber { grants: self.principal.grants(), watch };
        let mut subscription = self.app.queries.subscribe(subscriber, start, filter).await?;
        if let Some(until) = until {
            subscription.end_at(until).await?.map_err(|reason| Problem::parameter("until", format!("is {reason}")))?;
        }
        Ok(subscription)
    }
}
