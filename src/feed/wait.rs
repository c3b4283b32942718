//! Waiting for one job to reach a state.

use tokio::time::{Instant, timeout_at};

use super::{Feed, Filter, Start, Subscriber};
use crate::access::Grants;
use crate::input::glob::Globs;
use crate::job::{EventType, Jid};
use crate::store::{Result, StoredJob};

impl Feed {
    /// Returns the job as soon as it `is_ready`. At `until`, or when the server stops, returns it as it is. The job is
    /// checked again whenever it is published or finishes.
    pub async fn await_job(
        &self,
        grants: Grants,
        jid: &Jid,
        until: Instant,
        is_ready: impl Fn(&StoredJob) -> bool,
    ) -> Result<Option<StoredJob>> {
        // Subscribe before the first check, so that a change in between is not missed.
        let kind = Some(Globs::any_of(&[EventType::Published, EventType::Finished].map(EventType::as_str)));
        let subscriber = Subscriber { grants: grants.clone(), watch: self.0.until_stop.clone() };
        let mut subscription = self.subscribe(subscriber, Start::Live, Filter { kind, ..Filter::job(jid) }).await?;
        let mut is_last_look = false;
        loop {
            let (parts, grants, jid) = (self.parts(), grants.clone(), jid.clone());
            let read = self.0.reader.read(move |store| {
                let Some(stored) = store.job(&jid)? else { return Ok(None) };
                Ok(parts.visibility(store, &grants, &stored)?.cut(stored))
            });
            let job = read.await?;
            if is_last_look || job.as_ref().is_some_and(&is_ready) {
                return Ok(job);
            }
            is_last_look = !matches!(timeout_at(until, subscription.next()).await, Ok(Some(_)));
        }
    }
}
