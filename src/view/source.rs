//! Whether each source that this server listens to is being heard.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::job::{Source, SourceState};
use crate::source::{Listener, Tally};
use crate::store::{Result, Snapshot};

#[derive(Debug, Serialize, JsonSchema)]
pub struct SourceHealth {
    #[serde(flatten)]
    pub source: Source,
    #[serde(flatten)]
    pub state: SourceState,
    #[serde(flatten)]
    pub tally: Arc<Tally>,
}

impl SourceHealth {
    pub fn read(store: &dyn Snapshot, listeners: &[Listener]) -> Result<Vec<Self>> {
        let health = store.sources()?.into_iter().filter_map(|(source, state)| {
            let listener = listeners.iter().find(|listener| listener.source == source)?;
            Some(Self { source, state, tally: listener.tally.clone() })
        });
        Ok(health.collect())
    }
}
