//! Publishing a job at most once, however often it is asked for.
//!
//! The jid is chosen and stored before Salt hears of it. After a failure that leaves open whether Salt did, the job
//! is sent again only once the job cache has said that it does not have it, and then under the same jid, which
//! minions that have seen it ignore.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use super::api::{ApiError, PROMPT, lowstate};
use super::bus::event::{BusEvent, list, minions};
use super::cache::{self, Cached};
use super::recover::CACHE_LIFE;
use super::translate::{KILL, Translation};
use super::{Master, SaltError, jids};
use crate::clock;
use crate::credential::Launcher;
use crate::job::{Call, Jid, MinionId};
use crate::store::{Launch, MinionQuery, StoredJob};

/// Long enough for a look-up and a publish. After a crash, a retry waits this out.
const LEASE: Duration = Duration::from_secs(2 * PROMPT.as_secs() + 5);
const LEASE_POLL: Duration = Duration::from_millis(50);

/// How long the bus has to bring the announcement, which says more than salt-api's answer does.
const ANNOUNCEMENT_WAIT: Duration = Duration::from_secs(2);

pub struct Order {
    /// `tgt`, `tgt_type`, `fun`, `arg` and `kwarg`.
    pub call: Map<String, Value>,
    pub key: Option<String>,
}

impl Order {
    /// A stored call, aimed at these minions.
    pub fn again(call: &Call, minions: &[MinionId], key: String) -> Self {
        let fun = if call.fun.contains(',') { call.fun.split(',').collect() } else { json!(call.fun) };
        let fields = [("tgt", json!(minions)), ("tgt_type", "list".into()), ("fun", fun), ("arg", json!(call.arg))];
        Self { call: fields.into_iter().map(|(key, value)| (key.into(), value)).collect(), key: Some(key) }
    }
}

/// Who launches.
#[derive(Clone)]
pub struct Caller {
    /// Their own, which Salt has vouched for, so that its ACL decides. Without one, the server's account is used.
    pub token: Option<String>,
    /// What an idempotency key belongs to: the credential, unless they have a new one for each request. Never stored.
    pub identity: String,
    pub launcher: Launcher,
}

impl Caller {
    async fn call(&self, master: &Master, lowstate: &Value) -> Result<Value, ApiError> {
        match (&self.token, &master.api, &master.account) {
            (Some(token), Some(api), _) => api.call(token, lowstate, PROMPT).await,
            // It is the server that is refused, which must not read as the caller's fault.
            (None, _, Some(account)) => account.call(lowstate, PROMPT).await.map_err(|error| match error {
                ApiError::BadPassword { .. } | ApiError::BadToken => ApiError::Rejected(error.to_string()),
                other => other,
            }),
            _ => Err(ApiError::Rejected(SaltError::NoAccount.to_string())),
        }
    }

    /// With the identity mixed in, a stored digest gives no way to guess a password among the arguments.
    fn digest(&self, of: &str) -> String {
        crate::digest::sha256(&[&self.identity, of])
    }
}

enum Claim {
    /// Nobody has sent it.
    First(Launch),
    /// Someone has, and it is not known how that went.
    Again(Launch),
    Published(Jid),
    Busy,
}

impl Master {
    /// Gives the jid once the job is in the store. It carries on if the caller goes away.
    pub async fn launch(self: Arc<Self>, caller: Caller, order: Order) -> Result<Jid, SaltError> {
        self.can_serve(&caller)?;
        let launching = tokio::spawn(async move { self.launch_once(&caller, order).await });
        launching.await.map_err(crate::store::StoreError::failed)?
    }

    fn can_serve(&self, caller: &Caller) -> Result<(), SaltError> {
        self.api()?;
        if caller.token.is_none() && self.account.is_none() { Err(SaltError::NoAccount) } else { Ok(()) }
    }

    /// Notes who is about to publish under this jid by other means. False if it is already taken.
    pub async fn reserve(&self, jid: Jid, launcher: Launcher) -> Result<bool, SaltError> {
        let reserved = self.journal.edit(move |store| {
            if store.job(&jid)?.is_some() || store.launch(&jid)?.is_some() {
                return Ok(false);
            }
            let (credential, request, now) = (String::new(), String::new(), clock::now());
            let launch =
                Launch { jid, launcher, key: None, credential, request, first_sent_at: now, sending_until: now };
            store.put_launch(&launch).map(|()| true)
        });
        Ok(reserved.await?)
    }

    /// Salt has surely not published it.
    pub async fn release(&self, jid: Jid) -> Result<(), SaltError> {
        Ok(self.journal.edit(move |store| store.remove_launch(&jid)).await?)
    }

    async fn launch_once(&self, caller: &Caller, order: Order) -> Result<Jid, SaltError> {
        let mut call = Value::Object(order.call.clone());
        call.sort_all_objects();
        let now = clock::now();
        let wanted = Launch {
            jid: self.jids.ours(&jids::choose()),
            launcher: caller.launcher.clone(),
            key: order.key,
            credential: caller.digest(""),
            request: caller.digest(&format!("{} {call}", self.listener.source)),
            first_sent_at: now,
            sending_until: now,
        };
        let give_up_at = Instant::now() + 2 * LEASE;
        let (launch, is_first) = loop {
            // A read first: the answer to a retry needs neither a write nor salt-api.
            let asked = wanted.clone();
            match self.reader.read(move |store| claim(store, asked)).await?? {
                Claim::Published(jid) => return Ok(jid),
                Claim::Busy if Instant::now() > give_up_at => return Err(ApiError::Silent(LEASE).into()),
                Claim::Busy => sleep(LEASE_POLL).await,
                Claim::First(_) | Claim::Again(_) => match self.take_lease(wanted.clone()).await? {
                    Claim::First(launch) => break (launch, true),
                    Claim::Again(launch) => break (launch, false),
                    Claim::Published(_) | Claim::Busy => {}
                },
            }
        };

        let sent = self.send(caller, &launch, order.call, is_first).await;
        // Salt has surely not run it, so the key is free again.
        let is_void = is_first && matches!(sent, Err(SaltError::NoMatch | SaltError::Api(_)));
        let jid = launch.jid.clone();
        if sent.is_err() {
            let released = Launch { sending_until: clock::now(), ..launch };
            self.journal
                .edit(
                    move |store| if is_void { store.remove_launch(&released.jid) } else { store.put_launch(&released) },
                )
                .await?;
        }
        sent.map(|()| jid)
    }

    async fn take_lease(&self, wanted: Launch) -> Result<Claim, SaltError> {
        let taken = self.journal.edit(move |store| {
            let mut claim = claim(store, wanted)?;
            if let Ok(Claim::First(launch) | Claim::Again(launch)) = &mut claim {
                launch.sending_until = clock::now() + LEASE;
                store.put_launch(launch)?;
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
    ) -> Result<(), SaltError> {
        let jid = &launch.jid;
        let salts = self.jids.salts(jid).unwrap_or(jid.as_str());
        let unclear = |cause| SaltError::Unclear { jid: jid.clone(), cause };
        if !is_first {
            let look_up = cache::job_call(salts);
            let entry = match &self.account {
                Some(account) => account.call(&look_up, PROMPT).await,
                None => caller.call(self, &look_up).await,
            };
            match cache::read(salts, entry.map_err(unclear)?, clock::now()) {
                Cached::Found(events) if !events.is_empty() => return self.record_recovered(events).await.map(drop),
                Cached::Absent if clock::now().since(launch.first_sent_at) < CACHE_LIFE / 2 => {}
                _ => return Err(unclear(ApiError::Failed("its job cache cannot say whether the job ran".into()))),
            }
        }

        lowstate::ask_for_evidence(&mut call, salts);
        call.insert("client".into(), "local_async".into());
        let published = match caller.call(self, &Value::Object(call.clone())).await {
            Ok(published) if published.get("jid").is_none() => return Err(SaltError::NoMatch),
            Err(error) if !error.is_unclear() => return Err(error.into()),
            published => published,
        };
        let is_announced = |stored: &StoredJob| stored.job.is_announced();
        let heard = self.feed.await_job(jid, Instant::now() + ANNOUNCEMENT_WAIT, is_announced).await?;
        match (heard, published) {
            (Some(stored), _) if is_announced(&stored) => Ok(()),
            (_, Ok(published)) => self.announce(salts, call, &published).await,
            (Some(_), Err(_)) => Ok(()),
            (None, Err(error)) => Err(unclear(error)),
        }
    }

    /// Stands in for the master's own announcement, when the bus is not being heard.
    async fn announce(&self, salts: &str, mut call: Map<String, Value>, published: &Value) -> Result<(), SaltError> {
        let mut arg = list(call.get("arg")).to_vec();
        if let Some(Value::Object(mut kwargs)) = call.swap_remove("kwarg") {
            kwargs.insert("__kwarg__".into(), true.into());
            arg.push(kwargs.into());
        }
        call.extend([("arg".into(), arg.into()), ("minions".into(), json!(minions(&published["minions"])))]);
        let mut translation = Translation::default();
        // It has the one field that an announcement cannot do without.
        let _ = self.translator().translate(
            BusEvent::new(format!("salt/job/{salts}/new"), call),
            clock::now(),
            &mut translation,
        );
        Ok(self.report(translation.reports).await?)
    }

    /// Tells the minions that may still run a job to kill it. Gives them, and the jid of the job that does so.
    pub async fn kill(&self, caller: &Caller, stored: StoredJob) -> Result<(Jid, Vec<MinionId>), SaltError> {
        self.can_serve(caller)?;
        let key = stored.key;
        let (call, all) =
            self.reader.read(move |store| Ok((store.call(key)?, store.minions(key, &MinionQuery::default())?))).await?;
        if super::runs_on_master(&call.fun) {
            return Err(SaltError::NothingToKill("this job runs on the master, where Salt offers no way to stop it"));
        }
        let running: Vec<_> = all.into_iter().filter(|(_, minion)| minion.may_be_killed()).map(|(id, _)| id).collect();
        let (Some(salts), false) = (self.jids.salts(&stored.job.jid), running.is_empty()) else {
            return Err(SaltError::NothingToKill("no minion still runs this job"));
        };
        let published = caller.call(self, &lowstate::about_job(KILL, salts, &running)).await?;
        let killer = published["jid"].as_str().ok_or(SaltError::NoMatch)?;
        Ok((self.jids.ours(killer), running))
    }
}

fn claim(store: &dyn crate::store::Snapshot, wanted: Launch) -> crate::store::Result<Result<Claim, SaltError>> {
    let Some(known) = wanted.key.as_deref().map(|key| store.launch_with_key(key)).transpose()?.flatten() else {
        return Ok(Ok(Claim::First(wanted)));
    };
    Ok(match () {
        () if known.credential != wanted.credential => Err(SaltError::KeyOfAnother),
        () if known.request != wanted.request => Err(SaltError::KeyReused),
        () if store.job(&known.jid)?.is_some() => Ok(Claim::Published(known.jid)),
        () if known.sending_until > clock::now() => Ok(Claim::Busy),
        () => Ok(Claim::Again(known)),
    })
}
