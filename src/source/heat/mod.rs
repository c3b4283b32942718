//! OpenStack Heat. Each operation on a stack is a job, and its resources, nested ones included, are the minions.
//!
//! Heat tells nobody anything, so [`poll`] lists its stacks, and [`visit`] reads the events of those that may have
//! new ones. Only events make reports, in [`story`]: a stack's status can be stale, and merely prompts a visit.

mod api;
pub mod cloud;
pub mod doctor;
mod keystone;
mod poll;
mod story;
mod trail;
mod visit;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Core, Listener};
use crate::job::SourceKind;
use api::Api;

/// How to reach one project's stacks. It needs a URL, or an account whose catalog has one.
#[derive(Clone, Debug)]
pub struct Settings {
    pub url: Option<Url>,
    /// None for a Heat that asks for no token.
    pub account: Option<keystone::Account>,
    pub ca: Option<PathBuf>,
    pub poll_every: Duration,
}

pub struct Heat {
    pub listener: Listener,
    api: Api,
    poll_every: Duration,
    core: Core,
}

impl Heat {
    pub fn new(settings: Settings, core: Core) -> anyhow::Result<Self> {
        Ok(Self {
            listener: Listener { source: SourceKind::Heat.into(), tally: Arc::default() },
            poll_every: settings.poll_every,
            api: Api::new(settings)?,
            core: Core { redactor: core.redactor.apart(), ..core },
        })
    }

    /// Its task ends with `stop`.
    pub fn start(self, tasks: &TaskTracker, stop: &CancellationToken) {
        tasks.spawn(stop.clone().run_until_cancelled_owned(async move {
            self.core.journal.while_leased(format!("poll {}", self.listener.source), || poll::run(&self)).await;
        }));
    }
}
