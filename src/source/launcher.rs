//! Starting and stopping jobs through a source.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::access::{Principal, Provider};
use crate::job::{Call, Jid, LauncherId, MinionId, Source, SourceKind};
use crate::journal::SubmitError;
use crate::store::{Reader, StoreError};
use crate::system::net::RemoteError;

#[async_trait]
pub trait Launcher: Any + Send + Sync {
    fn source(&self) -> &Source;

    /// Whose accounts may launch here. An error if this source is not set up for launching.
    fn provider(&self) -> Result<Arc<dyn Provider>, LaunchError>;

    /// Launchers of one kind with the same prefix share their jobs.
    fn jid_prefix(&self) -> &str;

    /// Whether the call runs on minions, and so can be killed there or run there again.
    fn runs_on_minions(&self, call: &Call) -> bool;

    /// Publishes the job at most once for its key. Gives the jid once the job is in the store.
    async fn launch(self: Arc<Self>, caller: Caller, order: Order) -> Result<Jid, LaunchError>;

    /// Tells the minions that may still run a job to kill it. Gives the kill job's jid, and those minions.
    async fn kill(&self, caller: &Caller, jid: &Jid) -> Result<(Jid, Vec<MinionId>), LaunchError>;
}

/// A job to launch. `tgt` and `fun` are each a name, or a list of names.
#[derive(Serialize)]
pub struct Order {
    pub tgt: Value,
    pub tgt_type: String,
    pub fun: Value,
    pub arg: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kwarg: Option<Map<String, Value>>,
    #[serde(skip)]
    pub idempotency_key: Option<String>,
}

impl Order {
    /// A stored call, aimed at these minions.
    pub fn again(call: &Call, minions: &[MinionId], key: String) -> Self {
        let fun = call.fun.only().map_or_else(|| call.fun.iter().collect(), Value::from);
        let idempotency_key = Some(key);
        Self { tgt: json!(minions), tgt_type: "list".into(), fun, arg: json!(call.arg), kwarg: None, idempotency_key }
    }
}

/// Who launches or kills.
#[derive(Clone)]
pub struct Caller {
    /// Their own token of the provider, whose ACL then decides. Without one, the server's account is used.
    pub token: Option<String>,
    /// Who owns an idempotency key: usually the credential, but the account for a form, which logs in anew each time.
    /// It is never stored.
    pub identity: String,
    pub launcher: LauncherId,
}

impl Caller {
    /// Only a principal with a verified credential can be one.
    pub fn new(principal: &Principal) -> Result<Self, LaunchError> {
        let (Some(credential), Some(launcher)) = (&principal.credential, principal.launcher.clone()) else {
            return Err(RemoteError::BadCredential("launching needs a credential".into()).into());
        };
        let identity = credential.secret().to_owned();
        Ok(Self { token: principal.is_provider_account.then(|| identity.clone()), identity, launcher })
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
        "this Idempotency-Key was first used with another credential. This request ran nothing, but that one may have: look at the job list before you use a new key"
    )]
    KeyOfAnother,
    #[error("this Idempotency-Key was first used with another request. This one ran nothing, but that one may have")]
    KeyReused,
    #[error("{0}")]
    NothingToKill(&'static str),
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
