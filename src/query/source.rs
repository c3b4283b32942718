//! Whether each source that this server connects to is up.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::View;
use crate::job::{Source, SourceState, Time};
use crate::source::SourceCounters;
use crate::store::{Gap, Result};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SourceHealth {
    #[serde(flatten)]
    pub source: Source,
    #[serde(flatten)]
    pub state: SourceState,
    /// None for a limited reader, as they count every minion's events.
    #[serde(flatten)]
    pub counters: Option<Arc<SourceCounters>>,
}

/// Every reader may see these, as a gap can hide an event of any job.
impl View<'_> {
    pub fn sources(&self) -> Result<Vec<SourceHealth>> {
        let health = self.store.sources()?.into_iter().filter_map(|(source, state)| {
            let handle = self.sources.iter().find(|handle| handle.source == source)?;
            Some(SourceHealth {
                source,
                state,
                counters: self.grants.limited().is_none().then(|| handle.counters.clone()),
            })
        });
        Ok(health.collect())
    }

    /// Newest first.
    pub fn latest_gaps(&self, source: &Source, limit: usize) -> Result<Vec<Gap>> {
        Ok(self.store.gaps(source, Time::from_millis(0), None, limit)?.into_iter().rev().collect())
    }
}
