//! Lets one node at a time do a task such as probing. The lease only avoids duplicate work: if two nodes hold it at
//! once, the journal drops the repeated reports.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::Journal;
use crate::job::{Node, Time};
use crate::store::{Lease, Result, Transaction};
use crate::system::clock;

const TERM: Duration = Duration::from_secs(10);
const RENEW_AFTER: Duration = Duration::from_secs(3);

/// Takes or renews the lease, unless another node has it.
pub(super) fn take(store: &mut Transaction, name: &str, node: Node, now: Time) -> Result<bool> {
    // One that would last far longer than a term was taken before the clock was set back.
    let is_held = |lease: Lease| lease.holder != node && lease.until > now && lease.until < now + 2 * TERM;
    if store.record(name)?.is_some_and(is_held) {
        return Ok(false);
    }
    store.put(name, &Lease { holder: node, until: now + TERM }).map(|()| true)
}

impl Journal {
    /// Starts `work` whenever this node gets the lease, and cancels it as soon as the lease may have expired.
    pub async fn while_leased<F: Future<Output = ()>>(&self, name: String, work: impl Fn() -> F) {
        if self.is_single_node {
            return work().await;
        }
        loop {
            if let Some(until) = self.try_lease(&name).await {
                tokio::select! {
                    biased;
                    () = self.keep_lease(&name, until) => {}
                    () = work() => return,
                }
            }
            sleep(RENEW_AFTER).await;
        }
    }

    /// Returns when the lease ends, counted from before it was asked for.
    async fn try_lease(&self, name: &str) -> Option<Instant> {
        let until = Instant::now() + TERM;
        let (name, node) = (name.to_owned(), self.node);
        self.edit(move |store| take(store, &name, node, clock::now())).await.ok()?.then_some(until)
    }

    /// Renews the lease until that fails, or until its time has run out, as after a freeze.
    async fn keep_lease(&self, name: &str, mut until: Instant) {
        sleep(RENEW_AFTER).await;
        while Instant::now() < until
            && let Ok(Some(renewed)) = timeout_at(until, self.try_lease(name)).await
        {
            until = renewed;
            sleep(RENEW_AFTER).await;
        }
    }
}
