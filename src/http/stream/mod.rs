//! Streams of events, over SSE and WebSocket. A query and a WebSocket `subscribe` have the same keys.

pub mod sse;
pub mod ws;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::params::{GlobsParam, StartParam, globs_over};
use super::{Context, Result};
use crate::feed::{ControlType, Filter, Start, Subscriber, Subscription};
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
}

impl StreamParams {
    fn into_parts(self) -> (Start, Filter) {
        let filter = Filter {
            jid: self.jid.map(|globs| globs.0),
            minion: self.minion.map(|globs| globs.0),
            kind: self.r#type.map(|globs| globs.0),
            fun: self.fun.map(|globs| globs.0),
            user: self.user.map(|globs| globs.0),
            source: self.source.map(|globs| globs.0),
            status: self.status.map(|globs| globs.0),
        };
        (self.after.map(|start| start.0).unwrap_or_default(), filter)
    }
}

impl Context {
    async fn subscribe(&self, start: Start, filter: Filter) -> Result<Subscription> {
        let watch = self.app.authenticator.watch(&self.principal);
        Ok(self.app.queries.subscribe(Subscriber { grants: self.principal.grants(), watch }, start, filter).await?)
    }
}
