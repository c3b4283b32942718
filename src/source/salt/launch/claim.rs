//! Idempotency keys. Of all requests with one key, one at a time holds a lease, and only that one may send.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{POLL, Result, lowstate_of, unclear};
use crate::access::sha256;
use crate::job::Jid;
use crate::source::salt::api::{ANSWER_TIMEOUT, ApiError};
use crate::source::salt::{Master, jids};
use crate::source::{Caller, LaunchError, Launcher, Order};
use crate::store::{self, Launch, Snapshot};
use crate::system::clock;

/// Long enough for a look-up and a publish. After a crash, a retry waits this out.
const LEASE: Duration = Duration::from_secs(2 * ANSWER_TIMEOUT.as_secs() + 5);

pub enum Claim {
    /// This request holds the lease. Unless `is_first`, the job was sent before, with an unknown result.
    Held {
        launch: Box<Launch>,
        is_first: bool,
    },
    Published(Jid),
}

/// What a request would get, as the store stands.
enum Lookup {
    Claim(Claim),
    /// Another request holds the lease.
    Busy(Jid),
}

impl Master {
    /// Waits while another request with the same key holds the lease.
    pub(super) async fn claim(&self, caller: &Caller, order: &Order) -> Result<Claim> {
        let wanted = self.launch_record(caller, order);
        let give_up_at = Instant::now() + 2 * LEASE;
        loop {
            // A read first: the answer to a retry needs neither a write nor the master.
            let asked = wanted.clone();
            match self.core.reader.read(move |store| look_up(store, asked)).await?? {
                Lookup::Claim(Claim::Published(jid)) => return Ok(Claim::Published(jid)),
                Lookup::Claim(Claim::Held { launch, is_first }) => {
                    match self.refuse_if_down().await {
                        Ok(()) => {}
                        Err(down) if is_first => return Err(down),
                        Err(down) => return Err(unclear(order, &launch.jid, ApiError::Failed(down.to_string()))),
                    }
                    if let Lookup::Claim(claim) = self.take_lease(wanted.clone()).await? {
                        return Ok(claim);
                    }
                }
                Lookup::Busy(jid) if Instant::now() > give_up_at => {
                    return Err(unclear(order, &jid, ApiError::Silent(LEASE)));
                }
                Lookup::Busy(_) => sleep(POLL).await,
            }
        }
    }

    async fn take_lease(&self, wanted: Launch) -> Result<Lookup> {
        let taken = self.core.journal.edit(move |store| {
            let mut found = look_up(store, wanted)?;
            if let Ok(Lookup::Claim(Claim::Held { launch, .. })) = &mut found {
                launch.sending_until = clock::now() + LEASE;
                store.put(&launch.jid, &**launch)?;
            }
            Ok(found)
        });
        taken.await?
    }

    /// Renews the lease just before the job is sent. It fails if the lease has run out and another request has taken it.
    /// A colleague may have taken over a re-run, and is from here on the one who launches it.
    pub(super) async fn renew_lease(&self, caller: &Caller, launch: &mut Launch) -> Result<()> {
        let held = launch.clone();
        let renewed = Launch {
            launcher: caller.launcher.clone(),
            by: Some(caller.name.clone()),
            sending_until: clock::now() + LEASE,
            ..launch.clone()
        };
        let stored = self.core.journal.edit(move |store| {
            if !holds_lease(store, &held)? {
                return Ok(None);
            }
            store.put(&renewed.jid, &renewed)?;
            Ok(Some(renewed))
        });
        let Some(renewed) = stored.await? else {
            let cause = ApiError::Failed("it took so long that a retry has taken over".into()).into();
            return Err(LaunchError::Unclear { jid: launch.jid.clone(), cause });
        };
        *launch = renewed;
        Ok(())
    }

    /// If the job `is_unsent`, its key becomes free. A request that has lost its lease changes nothing, because the one
    /// that took over may have sent the job.
    pub(super) async fn end_lease(&self, launch: Launch, is_unsent: bool) -> Result<()> {
        let ended = self.core.journal.edit(move |store| {
            if !holds_lease(store, &launch)? {
                Ok(())
            } else if is_unsent && store.job(&launch.jid)?.is_none() {
                store.remove::<Launch>(&launch.jid)
            } else {
                store.put(&launch.jid.clone(), &Launch { sending_until: clock::now(), ..launch })
            }
        });
        Ok(ended.await?)
    }

    fn launch_record(&self, caller: &Caller, order: &Order) -> Launch {
        let jid = self.jids.ours(&jids::choose());
        let mut sorted = json!(order);
        sorted.sort_all_objects();
        Launch {
            key: order.idempotency_key.clone(),
            // With the secret mixed in, a stored digest gives no way to guess a password among the arguments.
            credential: sha256(&[&caller.secret, ""]),
            request: sha256(&[&caller.secret, &format!("{} {sorted}", self.handle.source)]),
            redacted_request: Some(self.redacted_digest(order)),
            by: Some(caller.name.clone()),
            rerun_of: order.rerun_of.clone(),
            ..Launch::unsent(jid, caller.launcher.clone(), clock::now())
        }
    }

    /// A digest of no more than the job's record will show.
    fn redacted_digest(&self, order: &Order) -> String {
        let call = self.redacted_call(lowstate_of(order));
        let arg = serde_json::from_str::<Value>(call.arg.get()).unwrap_or_default();
        let mut shown = json!([self.handle.source, call.fun.to_string(), arg, call.tgt, call.tgt_type, order.pacing]);
        shown.sort_all_objects();
        sha256(&[&shown.to_string()])
    }
}

fn holds_lease(store: &Snapshot, launch: &Launch) -> store::Result<bool> {
    Ok(store.record::<Launch>(&launch.jid)?.is_some_and(|stored| stored.sending_until == launch.sending_until))
}

fn look_up(store: &Snapshot, wanted: Launch) -> store::Result<Result<Lookup>> {
    let Some(known) = wanted.key.as_deref().map(|key| store.launch_with_key(key)).transpose()?.flatten() else {
        return Ok(Ok(Lookup::Claim(Claim::Held { launch: wanted.into(), is_first: true })));
    };
    Ok(if let Err(refusal) = check_is_retry(&known, &wanted) {
        Err(refusal)
    } else if store.job(&known.jid)?.is_some() {
        Ok(Lookup::Claim(Claim::Published(known.jid)))
    } else if known.sending_until > clock::now() {
        Ok(Lookup::Busy(known.jid))
    } else {
        Ok(Lookup::Claim(Claim::Held { launch: known.into(), is_first: false }))
    })
}

/// A key belongs to an account, or else to one token. A re-run's key belongs to everyone.
fn check_is_retry(known: &Launch, wanted: &Launch) -> Result<()> {
    let is_same = if known.rerun_of.is_some() {
        true
    } else if known.credential == wanted.credential {
        known.request == wanted.request
    } else if known.launcher == wanted.launcher && known.redacted_request.is_some() {
        known.redacted_request == wanted.redacted_request
    } else {
        return Err(LaunchError::KeyOfAnother);
    };
    if is_same { Ok(()) } else { Err(LaunchError::KeyReused) }
}
