//! Starting and stopping jobs through a source.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::access::{Grants, Peer, Principal, Provider, ProviderSession, TokenLimits};
use crate::job::text::one_line;
use crate::job::{Functions, Jid, LauncherId, MinionId, Pacing, Source, SourceKind, Time};
use crate::journal::SubmitError;
use crate::store::{AuditAction, AuditEntry, Reader, StoreError, WholeJob};
use crate::system::net::RemoteError;

#[async_trait]
pub trait Launcher: Any + Send + Sync {
    fn source(&self) -> &Source;

    /// Whose accounts may launch here. An error if this source is not set up for launching.
    fn provider(&self) -> Result<Arc<dyn Provider>, LaunchError>;

    /// Whether it can act for a caller who has no token of the provider.
    fn has_account(&self) -> bool;

    /// Launchers of one kind with the same prefix share their jobs.
    fn jid_prefix(&self) -> &str;

    /// Starts the job at most once for its key. Returns once the job is in the store.
    async fn launch(self: Arc<Self>, caller: Caller, order: Order) -> Result<Launched, LaunchError>;

    /// An error while the source is known to be down.
    async fn refuse_if_down(&self) -> Result<(), LaunchError>;

    /// An error unless a token with these limits may run and kill these functions.
    fn check_functions(&self, limits: &TokenLimits, fun: &Functions) -> Result<(), LaunchError>;

    /// The order that repeats the job on its failed minions, or why there can be none.
    fn plan_rerun(&self, job: &WholeJob) -> Result<Order, LaunchError>;

    /// What a kill could stop, or why there is nothing that it could. Nothing is sent.
    fn plan_kill(&self, job: &WholeJob) -> Result<KillPlan, LaunchError>;

    /// Stops what can be stopped. Gives the jid of the job that does so, and what was really done.
    async fn kill(self: Arc<Self>, caller: Caller, jid: Jid) -> Result<(Jid, KillPlan), LaunchError>;
}

/// A job to launch. `fun` is a name, or a list of names.
#[derive(Clone, Serialize)]
pub struct Order {
    /// None for a runner, which runs on the master.
    #[serde(flatten)]
    pub target: Option<Target>,
    pub fun: Value,
    pub arg: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kwarg: Option<Map<String, Value>>,
    #[serde(flatten)]
    pub pacing: Option<Pacing>,
    #[serde(skip)]
    pub idempotency_key: Option<String>,
    #[serde(skip)]
    pub rerun_of: Option<Jid>,
    /// The earlier re-run of that job, which this one follows.
    #[serde(skip)]
    pub after_rerun: Option<Jid>,
}

/// `tgt` is an expression, or a list of names.
#[derive(Clone, Serialize)]
pub struct Target {
    pub tgt: Value,
    pub tgt_type: String,
}

impl Order {
    /// Makes it the re-run of `original` that follows the re-run `after`. There is one such, whoever asks for it.
    /// Those who see only a part of the job have one for each `part`.
    pub fn into_rerun(self, original: &Jid, after: Option<&Jid>, part: Option<&str>) -> Self {
        // A caller's own key cannot hold a line break, and a jid cannot either.
        let mut key = format!("rerun\n{original}\n{}", after.map_or("", Jid::as_str));
        key.extend(part.map(|part| format!("\n{part}")));
        Self { idempotency_key: Some(key), rerun_of: Some(original.clone()), after_rerun: after.cloned(), ..self }
    }
}

pub struct Launched {
    pub jid: Jid,
    /// An earlier request had launched it.
    pub replayed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct KillPlan {
    /// Those that are told to kill it.
    pub minions: Vec<MinionId>,
    /// How many minions of a batch are still waiting for their wave, and are kept from running it.
    pub spared: usize,
    /// What the kill cannot stop.
    pub warnings: Vec<String>,
}

/// Who launches or kills.
#[derive(Clone)]
pub struct Caller {
    /// Their own token of the provider, whose ACL then decides. Without one, the server's account is used.
    pub token: Option<String>,
    /// Their credential. It is never stored.
    pub secret: String,
    pub launcher: LauncherId,
    /// The name of their token or account.
    pub name: String,
    /// Their name at the provider, if they have a token of its and we saw the login.
    pub user: Option<String>,
    pub peer: Peer,
    pub limits: TokenLimits,
    /// A kill reaches only the minions that these show.
    pub grants_to_kill: Grants,
    _log_out: Option<Arc<LogOutOnDrop>>,
}

/// A batch needs its token until its last wave, which is long after the request that launched it.
struct LogOutOnDrop(Arc<dyn Provider>, String);

impl Drop for LogOutOnDrop {
    fn drop(&mut self) {
        let Self(provider, token) = self;
        let (provider, token) = (provider.clone(), token.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { provider.log_out(&token).await });
        }
    }
}

impl Caller {
    /// Only a principal with a verified credential can be one.
    pub fn new(principal: &Principal, peer: Peer) -> Result<Self, LaunchError> {
        let (Some(credential), Some(launcher)) = (&principal.credential, principal.launcher.clone()) else {
            return Err(RemoteError::BadCredential("launching needs a credential".into()).into());
        };
        let secret = credential.secret().to_owned();
        let token = principal.is_provider_account.then(|| secret.clone());
        let user = principal.account.as_ref().map(|account| account.user.clone());
        let name = if token.is_some() && user.is_none() { "a Salt token".into() } else { one_line(&principal.name) };
        let (limits, grants_to_kill) = (principal.limits.clone(), principal.grants_to_kill());
        Ok(Self { token, secret, launcher, name, user, peer, limits, grants_to_kill, _log_out: None })
    }

    /// Someone who has logged in for this one action. They are logged out once it is over.
    /// It reaches no further than what `viewer` was shown.
    pub fn for_one_action(
        viewer: &Principal,
        provider: Arc<dyn Provider>,
        session: ProviderSession,
        peer: Peer,
    ) -> Self {
        let ProviderSession { token, account, .. } = session;
        Self {
            token: Some(token.clone()),
            secret: token.clone(),
            launcher: account.launcher_id(provider.source()),
            name: one_line(&account.user),
            user: Some(account.user),
            peer,
            limits: TokenLimits::default(),
            grants_to_kill: viewer.grants_to_kill(),
            _log_out: Some(Arc::new(LogOutOnDrop(provider, token))),
        }
    }

    pub fn audit_entry(&self, action: AuditAction, jid: Option<&Jid>, detail: &str) -> AuditEntry {
        self.peer.audit_entry(action, &self.name, jid, detail)
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("this server has no salt-api to go through; start it with --salt-api URL")]
    NoApi,
    #[error(
        "a `run` token launches as the server's Salt account, and it has none; set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH there"
    )]
    NoAccount,
    #[error("no minion matched the target, so nothing was run")]
    NoMatch,
    #[error(
        "this Idempotency-Key was first used with another credential, which is not of the same account. This request ran nothing, but that one may have: look at the job list before you use a new key"
    )]
    KeyOfAnother,
    #[error("this Idempotency-Key was first used with another request. This one ran nothing, but that one may have")]
    KeyReused,
    #[error("{0}. Nothing was sent")]
    NotGranted(String),
    #[error("{0}")]
    NothingToKill(String),
    #[error("it cannot be run again from here: {0}")]
    CannotRerun(&'static str),
    /// With the field of the order, and what is wrong with it.
    #[error("`{0}` {1}")]
    BadOrder(&'static str, &'static str),
    #[error("the master has been down since {since} ({cause}), so nothing was sent")]
    SourceDown { since: Time, cause: String },
    #[error("a batch with the same call is still running on these minions, as job {0}, so nothing was sent")]
    SameBatch(Jid),
    #[error("{0}. The job may have been launched, so retry with the same key, or look for it in the job list")]
    Unrecorded(String),
    #[error(
        "{cause}. The runner `{fun}` may or may not have started, and is never sent twice, so look for it in the job list"
    )]
    RunnerUnclear { fun: String, cause: RemoteError },
    #[error("{cause}. Job {jid} may or may not have been published, so look for it before you run it again")]
    Unclear { jid: Jid, cause: RemoteError },
    #[error("names no master of this server; /api/v1/sources lists them")]
    NoSuchSource,
    #[error("no job `{0}` is known")]
    NoSuchJob(Jid),
    #[error("job `{0}` is from the source `{1}`, and only Salt's can be killed or run")]
    OtherSource(Jid, SourceKind),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error(transparent)]
    Read(#[from] StoreError),
    #[error(transparent)]
    Write(#[from] SubmitError),
}

/// All launchers of this server.
pub struct Launchers {
    all: Vec<Arc<dyn Launcher>>,
    /// The kinds of source that can launch, whether or not this server has one.
    kinds: &'static [SourceKind],
    reader: Reader,
}

impl Launchers {
    pub fn new(all: Vec<Arc<dyn Launcher>>, kinds: &'static [SourceKind], reader: Reader) -> Self {
        Self { all, kinds, reader }
    }

    pub fn providers(&self) -> Vec<Arc<dyn Provider>> {
        self.all.iter().filter_map(|launcher| launcher.provider().ok()).collect()
    }

    /// The one of this name, or else the first that is set up.
    pub fn named(&self, name: Option<&str>) -> Result<Arc<dyn Launcher>, LaunchError> {
        let mut all = self.all.iter().cloned();
        match name {
            Some(_) => all.find(|one| one.source().name.as_deref() == name).ok_or(LaunchError::NoSuchSource),
            None => all.find(|one| one.provider().is_ok()).ok_or(LaunchError::NoApi),
        }
    }

    /// The one through which to act on a job of `source`: its own, or else one that shares its jobs.
    pub fn for_source(&self, jid: &Jid, source: &Source) -> Result<Arc<dyn Launcher>, LaunchError> {
        if !self.kinds.contains(&source.kind) {
            return Err(LaunchError::OtherSource(jid.clone(), source.kind));
        }
        let own = self.all.iter().find(|one| one.source() == source).ok_or(LaunchError::NoApi)?;
        let sharing =
            self.all.iter().filter(|one| one.source().kind == source.kind && one.jid_prefix() == own.jid_prefix());
        std::iter::once(own).chain(sharing).find(|one| one.provider().is_ok()).cloned().ok_or(LaunchError::NoApi)
    }

    /// Whoever may launch may also try to kill any job, and the source's ACL decides. So this takes no grants.
    pub async fn for_job(&self, jid: &Jid) -> Result<Arc<dyn Launcher>, LaunchError> {
        let stored = self.reader.job(jid).await?.ok_or_else(|| LaunchError::NoSuchJob(jid.clone()))?;
        self.for_source(jid, &stored.job.source)
    }
}
