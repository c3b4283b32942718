//! Publishing a job at most once, however often it is asked for.
//!
//! The jid is chosen and stored before Salt gets the job. If a failure leaves it unclear whether Salt did, the job is
//! sent again only once the job cache says that it has no such job. It keeps its jid, so minions that have seen it
//! ignore it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use super::api::{ANSWER_TIMEOUT, ApiError, ExternalAuth, lowstate};
use super::bus::event::{BusEvent, list, minions};
use super::cache::{self, Cached};
use super::own_calls::KILL;
use super::recover::CACHE_LIFE;
use super::{Master, jids, own_calls, runs_on_master};
use crate::access::{Grants, Provider};
use crate::job::{Call, Jid, LauncherId, Minion, MinionId, Source};
use crate::source::{Caller, LaunchError, Launcher, Order};
use crate::store::{Launch, MinionFilter, Snapshot, StoreError, StoredJob};
use crate::system::clock;

/// Long enough for a look-up and a publish. After a crash, a retry waits this out.
const LEASE: Duration = Duration::from_secs(2 * ANSWER_TIMEOUT.as_secs() + 5);
const LEASE_POLL: Duration = Duration::from_millis(50);

/// How long to wait for the job's `new` event, which says more than salt-api's answer does.
const ANNOUNCEMENT_WAIT: Duration = Duration::from_secs(2);

impl Caller {
    async fn call(&self, master: &Master, lowstate: &Value) -> Result<Value, ApiError> {
        match (&self.token, &master.api, &master.account) {
            (Some(token), Some(api), _) => api.call(token, lowstate, ANSWER_TIMEOUT).await,
            // The server's account was refused. That must not look like the caller's fault.
            (None, _, Some(account)) => account.call(lowstate).await.map_err(|error| match error {
                ApiError::BadPassword { .. } | ApiError::BadToken => ApiError::Rejected(error.to_string()),
                other => other,
            }),
            _ => Err(ApiError::Rejected(LaunchError::NoAccount.to_string())),
        }
    }

    /// With the identity mixed in, a stored digest gives no way to guess a password among the arguments.
    fn digest(&self, of: &str) -> String {
        crate::access::sha256(&[&self.identity, of])
    }
}

enum Claim {
    /// Nobody is sending the job now. Unless `is_first`, it was sent before, with an unknown result.
    Free {
        launch: Launch,
        is_first: bool,
    },
    Published(Jid),
    /// Another request holds the lease.
    Busy,
}

#[async_trait]
impl Launcher for Master {
    fn source(&self) -> &Source {
        &self.handle.source
    }

    fn provider(&self) -> Result<Arc<dyn Provider>, LaunchError> {
        // People most likely log in as the server's own account does.
        let usual_eauth = self.config.credentials.as_ref().map_or("pam", |login| &login.eauth).into();
        Ok(Arc::new(ExternalAuth { source: self.source().clone(), api: self.api()?.clone(), usual_eauth }))
    }

    fn jid_prefix(&self) -> &str {
        &self.jids.prefix
    }

    fn runs_on_minions(&self, call: &Call) -> bool {
        !runs_on_master(&call.fun)
    }

    async fn launch(self: Arc<Self>, caller: Caller, order: Order) -> Result<Jid, LaunchError> {
        self.can_serve(&caller)?;
        // In a task of its own, so that it carries on if the caller goes away.
        let launching = tokio::spawn(async move { self.launch_once(&caller, order).await });
        launching.await.map_err(StoreError::failed)?
    }

    async fn kill(&self, caller: &Caller, jid: &Jid) -> Result<(Jid, Vec<MinionId>), LaunchError> {
        self.can_serve(caller)?;
        let job =
            self.read_job(jid, MinionFilter::default()).await?.ok_or_else(|| LaunchError::NoSuchJob(jid.clone()))?;
        if job.is_on_master {
            return Err(LaunchError::NothingToKill("this job runs on the master, where Salt offers no way to stop it"));
        }
        let running = job.minions_that(Minion::may_be_killed);
        let Some(salt_jid) = self.jids.salt_jid(jid).filter(|_| !running.is_empty()) else {
            return Err(LaunchError::NothingToKill("no minion still runs this job"));
        };
        let published = caller.call(self, &lowstate::about_job(KILL, salt_jid, &running)).await?;
        let killer = published["jid"].as_str().ok_or(LaunchError::NoMatch)?;
        Ok((self.jids.ours(killer), running))
    }
}

impl Master {
    fn can_serve(&self, caller: &Caller) -> Result<(), LaunchError> {
        self.api()?;
        if caller.token.is_none() && self.account.is_none() { Err(LaunchError::NoAccount) } else { Ok(()) }
    }

    /// Notes who is about to publish under this jid by other means. False if it is already taken.
    pub async fn reserve(&self, jid: Jid, launcher: LauncherId) -> Result<bool, LaunchError> {
        let reserved = self.core.journal.edit(move |store| {
            if store.job(&jid)?.is_some() || store.record::<Launch>(&jid)?.is_some() {
                return Ok(false);
            }
            let launch = Launch::unsent(jid, launcher, clock::now());
            store.put(&launch.jid, &launch).map(|()| true)
        });
        Ok(reserved.await?)
    }

    /// Frees the jid and its idempotency key, when Salt has surely not published the job.
    pub async fn release(&self, jid: Jid) -> Result<(), LaunchError> {
        Ok(self.core.journal.edit(move |store| store.remove::<Launch>(&jid)).await?)
    }

    async fn launch_once(&self, caller: &Caller, order: Order) -> Result<Jid, LaunchError> {
        let call = json!(order).as_object().cloned().unwrap_or_default();
        let mut sorted = Value::Object(call.clone());
        sorted.sort_all_objects();
        let wanted = Launch {
            key: order.idempotency_key,
            credential: caller.digest(""),
            request: caller.digest(&format!("{} {sorted}", self.handle.source)),
            ..Launch::unsent(self.jids.ours(&jids::choose()), caller.launcher.clone(), clock::now())
        };
        let give_up_at = Instant::now() + 2 * LEASE;
        let (launch, is_first) = loop {
            // A read first: the answer to a retry needs neither a write nor salt-api.
            let asked = wanted.clone();
            match self.core.reader.read(move |store| claim(store, asked)).await?? {
                Claim::Published(jid) => return Ok(jid),
                Claim::Busy if Instant::now() > give_up_at => return Err(ApiError::Silent(LEASE).into()),
                Claim::Busy => sleep(LEASE_POLL).await,
                Claim::Free { .. } => {
                    if let Claim::Free { launch, is_first } = self.take_lease(wanted.clone()).await? {
                        break (launch, is_first);
                    }
                }
            }
        };

        let Err(error) = self.send(caller, &launch, call, is_first).await else { return Ok(launch.jid) };
        if is_first && matches!(error, LaunchError::NoMatch | LaunchError::Remote(_)) {
            self.release(launch.jid).await?;
        } else {
            let lease_ended = Launch { sending_until: clock::now(), ..launch };
            self.core.journal.edit(move |store| store.put(&lease_ended.jid, &lease_ended)).await?;
        }
        Err(error)
    }

    async fn take_lease(&self, wanted: Launch) -> Result<Claim, LaunchError> {
        let taken = self.core.journal.edit(move |store| {
            let mut claim = claim(store, wanted)?;
            if let Ok(Claim::Free { launch, .. }) = &mut claim {
                launch.sending_until = clock::now() + LEASE;
                store.put(&launch.jid, launch)?;
            }
            Ok(claim)
        });
        taken.await?
    }

    async fn send(
        &self,
        caller: &Caller,
        launch: &Launch,
        mut call: Map<String, Value>,
        is_first: bool,
    ) -> Result<(), LaunchError> {
        let jid = &launch.jid;
        let salt_jid = self.jids.salt_jid(jid).unwrap_or(jid.as_str());
        let unclear = |cause: ApiError| LaunchError::Unclear { jid: jid.clone(), cause: cause.into() };
        if !is_first {
            let look_up = own_calls::job_call(salt_jid);
            let entry = match &self.account {
                Some(account) => account.call(&look_up).await,
                None => caller.call(self, &look_up).await,
            };
            match cache::read(salt_jid, entry.map_err(unclear)?) {
                Cached::Found(events) if !events.is_empty() => {
                    return Ok(self.record_recovered(events).await.map(drop)?);
                }
                Cached::Absent if clock::now().since(launch.first_sent_at) < CACHE_LIFE / 2 => {}
                _ => return Err(unclear(ApiError::Failed("its job cache cannot say whether the job ran".into()))),
            }
        }

        lowstate::ask_for_evidence(&mut call, salt_jid);
        call.insert("client".into(), "local_async".into());
        let published = match caller.call(self, &Value::Object(call.clone())).await {
            Ok(published) if published.get("jid").is_none() => return Err(LaunchError::NoMatch),
            Err(error) if !error.is_unclear() => return Err(error.into()),
            published => published,
        };
        let is_announced = |stored: &StoredJob| stored.job.is_announced();
        let until = Instant::now() + ANNOUNCEMENT_WAIT;
        let stored = self.core.feed.await_job(Grants::Everything, jid, until, is_announced).await?;
        match (stored, published) {
            (Some(stored), _) if is_announced(&stored) => Ok(()),
            (_, Ok(published)) => self.announce(salt_jid, call, &published).await,
            (Some(_), Err(_)) => Ok(()),
            (None, Err(error)) => Err(unclear(error)),
        }
    }

    /// Reports the job as published, when the master's `new` event did not arrive.
    async fn announce(&self, jid: &str, mut call: Map<String, Value>, published: &Value) -> Result<(), LaunchError> {
        let mut arg = call.get("arg").map(list).unwrap_or_default().to_vec();
        if let Some(Value::Object(mut kwargs)) = call.swap_remove("kwarg") {
            kwargs.insert("__kwarg__".into(), true.into());
            arg.push(kwargs.into());
        }
        call.extend([("arg".into(), arg.into()), ("minions".into(), json!(minions(&published["minions"])))]);
        let event = BusEvent::new(format!("salt/job/{jid}/new"), call);
        Ok(self.report(self.translate(vec![event])).await?)
    }
}

fn claim(store: &Snapshot, wanted: Launch) -> crate::store::Result<Result<Claim, LaunchError>> {
    let Some(known) = wanted.key.as_deref().map(|key| store.launch_with_key(key)).transpose()?.flatten() else {
        return Ok(Ok(Claim::Free { launch: wanted, is_first: true }));
    };
    Ok(if known.credential != wanted.credential {
        Err(LaunchError::KeyOfAnother)
    } else if known.request != wanted.request {
        Err(LaunchError::KeyReused)
    } else if store.job(&known.jid)?.is_some() {
        Ok(Claim::Published(known.jid))
    } else if known.sending_until > clock::now() {
        Ok(Claim::Busy)
    } else {
        Ok(Claim::Free { launch: known, is_first: false })
    })
}
