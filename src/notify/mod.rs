//! Tells other systems of events, by webhook. A target is a subscriber whose cursor is in the store.
//!
//! `sender` moves that cursor, and `webhook` makes one request. For people, `notice` puts an event into words, `summary`
//! adds several up, and `chat` fits the result to Slack or ntfy.

mod backlog;
mod chat;
mod doctor;
mod notice;
mod sample;
mod sender;
mod signature;
mod state;
mod summary;
mod target;
mod webhook;

use std::sync::Arc;

use anyhow::Context;
use futures_util::future::try_join_all;
use reqwest::Url;
use tokio_util::sync::CancellationToken;

pub use chat::Chat;
pub use sample::send_sample;
pub use signature::Secret;
pub use state::{TargetState, TargetStatus};
pub use target::{Format, Target};
#[cfg(test)]
pub use webhook::{Failure, FailureKind, Payload};
pub use webhook::{Transport, Webhook};

use crate::access::Grants;
use crate::journal::Journal;
use crate::query::Queries;
use crate::store::Result;
use backlog::Backlog;
use sender::Sender;
use state::Progress;

pub struct Notifier {
    backlogs: Vec<Backlog>,
}

impl Notifier {
    /// Returns once every new target has its cursor, so that it misses no later event.
    pub async fn start<T: Transport + 'static>(
        targets: &[Arc<Target>],
        transport: impl Fn(Arc<Target>) -> anyhow::Result<T>,
        journal: &Journal,
        queries: &Queries,
        public_url: Option<&Url>,
        stop: &CancellationToken,
    ) -> anyhow::Result<Self> {
        let queries = queries.with_own_queue();
        let mut backlogs = Vec::new();
        for target in targets {
            let name = target.name.clone();
            let added = journal.edit(move |store| Progress::add_if_new(store, &name)).await;
            // On a full disk there are no new events to miss, and its sender keeps trying.
            if !queries.is_disk_full() {
                added.with_context(|| format!("cannot store the cursor of the target `{}`", target.name))?;
            }
            let sender = Sender {
                target: target.clone(),
                transport: Box::new(transport(target.clone())?),
                journal: journal.clone(),
                queries: queries.clone(),
                public_url: public_url.cloned(),
                stop: stop.clone(),
            };
            // A stop does not wait for a request. It is sent again after the next start.
            tokio::spawn(stop.clone().run_until_cancelled_owned(sender.run()));
            backlogs.push(Backlog::new(target.clone(), queries.clone(), stop.clone()));
        }
        Ok(Self { backlogs })
    }

    /// Empty unless the reader may see every job, because the figures count events of them all.
    pub async fn statuses(&self, grants: &Grants) -> Result<Vec<TargetStatus>> {
        if !grants.is_everything() {
            return Ok(Vec::new());
        }
        try_join_all(self.backlogs.iter().map(Backlog::status)).await
    }
}
