//! Lets one node at a time do what all of them could, such as probing. A lease spares work and nothing more: should two
//! nodes ever overlap, the log is as right as before.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::Journal;
use crate::job::{Node, Time};
use crate::store::{Lease, Result, Transaction};
use crate::system::clock;

const TERM: Duration = Duration::from_secs(10);
const RENEW_AFTER: Duration = Duration::from_secs(3);

/// Takes or renews it, unless another node has it.
pub(super) fn take(store: &mut Transaction, name: &str, node: Node, now: Time) -> Result<bool> {
    if store.record::<Lease>(name)?.is_some_and(|lease| lease.holder != node && lease.until > now) {
        return Ok(false);
    }
    store.put(name, &Lease { holder: node, until: now + TERM }).map(|()| true)
}

impl Journal {
    /// Starts `work` whenever this node gets the lease, and drops it as soon as that may have lapsed.
    pub async fn while_leased<F: Future<Output = ()>>(&self, name: String, work: impl Fn() -> F) {
        if self.is_alone {
            return work().await;
        }
        // Gives when it ends, counted from before it was asked for.
        let try_lease = async || {
            let (name, node, asked_at) = (name.clone(), self.node, Instant::now());
            let taken = self.edit(move |store| take(store, &name, node, clock::now())).await;
            taken.is_ok_and(|is_ours| is_ours).then_some(asked_at + TERM)
        };
        loop {
            if let Some(mut until) = try_lease().await {
                let keep = pin!(async {
                    loop {
                        sleep(RENEW_AFTER).await;
                        // After a freeze the time is up, whatever the store would say.
                        let renewed =
                            if Instant::now() < until { timeout_at(until, try_lease()).await.ok() } else { None };
                        let Some(renewed) = renewed.flatten() else { return };
                        until = renewed;
                    }
                });
                tokio::select! {
                    biased;
                    () = keep => {}
                    () = work() => return,
                }
            }
            sleep(RENEW_AFTER).await;
        }
    }
}
