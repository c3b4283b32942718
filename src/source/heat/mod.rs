//! OpenStack Heat. Each operation on a stack is a job, and its resources, nested ones included, are the minions.
//!
//! Heat sends no notifications, so [`poll`] lists its stacks, and a [`bookmark`] for each reads its new events.
//! [`history`] makes reports from those events. A listed status can be stale, so it only prompts a read.

mod answer;
mod api;
mod bookmark;
mod cloud;
mod config;
mod cursor;
mod doctor;
mod history;
mod keystone;
mod poll;
mod wire;

#[cfg(any(test, fuzzing))]
pub mod testing;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use config::HeatFlags;

use super::{Connector, Core, Finding, SourceConfig, SourceHandle};
use crate::job::{Source, SourceKind, SourcePolicy};
use api::HeatApi;
use config::HeatConfig;

pub const POLICY: SourcePolicy = SourcePolicy::Polled;

struct Heat {
    handle: SourceHandle,
    api: HeatApi,
    poll_every: Duration,
    core: Core,
}

#[async_trait]
impl SourceConfig for HeatConfig {
    fn source(&self) -> Source {
        SourceKind::Heat.into()
    }

    fn title(&self) -> &'static str {
        "Heat"
    }

    async fn examine(&self) -> Vec<Finding> {
        doctor::examine(self).await
    }

    fn connector(&self, core: Core) -> anyhow::Result<Arc<dyn Connector>> {
        let handle = SourceHandle { source: self.source(), counters: Arc::default() };
        Ok(Arc::new(Heat { handle, api: HeatApi::new(self)?, poll_every: self.poll_every, core }))
    }
}

impl Connector for Heat {
    fn handle(&self) -> &SourceHandle {
        &self.handle
    }

    fn start(self: Arc<Self>, tasks: &TaskTracker, stop: &CancellationToken) {
        tasks.spawn(stop.clone().run_until_cancelled_owned(async move {
            self.core.journal.while_leased(format!("poll {}", self.handle.source), || poll::run(&self)).await;
        }));
    }
}
