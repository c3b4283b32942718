//! Starting a job at most once, however often it is asked for, and stopping one.
//!
//! A launch is stored, with its idempotency key, before Salt is called (`claim`). What a retry may do after an unclear
//! failure depends on the kind of job: one for all minions at once (`single`), a `batch`, or a `runner`.

mod batch;
mod claim;
mod kill;
mod limits;
mod rerun;
mod runner;
mod single;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use super::api::{ANSWER_TIMEOUT, ApiError};
use super::bus::event::{BusEvent, joined, list};
use super::external_auth::ExternalAuth;
use super::{Master, own_calls};
use crate::access::{Grants, Provider, TokenLimits};
use crate::job::{Announcement, Call, Change, Functions, Jid, JobStatus, Report, Source, SourceState, text};
use crate::source::{Caller, KillPlan, LaunchError, Launched, Launcher, Order};
use crate::store::{AuditAction, JidClaim, Launch, StoreError, StoredJob, WholeJob};
use crate::system::clock;
use crate::system::net::RemoteError;
use claim::Claim;

type Result<T, E = LaunchError> = std::result::Result<T, E>;
type Lowstate = Map<String, Value>;

/// A connection that has only just broken may be back in a moment, as when salt-api ends its stream.
const RECONNECT_TIME: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(50);

#[async_trait]
impl Launcher for Master {
    fn source(&self) -> &Source {
        &self.handle.source
    }

    fn provider(&self) -> Result<Arc<dyn Provider>> {
        // People most likely log in as the server's own account does.
        let usual_eauth = self.config.credentials.as_ref().map_or("pam", |login| &login.eauth).into();
        let (source, api, acls) = (self.source().clone(), self.api()?.clone(), self.acls.clone());
        Ok(Arc::new(ExternalAuth { source, api, usual_eauth, acls }))
    }

    fn has_account(&self) -> bool {
        self.account.is_some()
    }

    fn jid_prefix(&self) -> &str {
        &self.jids.prefix
    }

    async fn launch(self: Arc<Self>, caller: Caller, order: Order) -> Result<Launched> {
        self.can_serve(&caller)?;
        if order.target.is_none() && own_calls::is_only_evidence(&format!("runner.{}", joined(&order.fun))) {
            return Err(LaunchError::BadOrder("fun", "only looks at other jobs, and is not recorded as a job"));
        }
        let order = match limits::apply(&caller.limits, order.clone()) {
            Ok(order) => order,
            Err(refusal) => {
                let detail = format!("{}: {refusal}", self.describe(&order));
                self.core.journal.audit(caller.audit_entry(AuditAction::LaunchFailed, None, &detail)).await;
                return Err(refusal);
            }
        };
        if let Some(earlier) = &order.after_rerun {
            self.refuse_if_running(earlier).await?;
        }
        // In a task of its own, so that it carries on if the caller goes away.
        tokio::spawn(self.launch_once(caller, order)).await.map_err(StoreError::failed)?
    }

    /// salt-api keeps a call for a master that is down, and the master runs it when it is back, perhaps hours later.
    async fn refuse_if_down(&self) -> Result<()> {
        loop {
            let (state, _) = self.read(|store, source| store.source(source)).await?;
            let SourceState::Down { since, reason } = state else { return Ok(()) };
            if clock::now().since(since) >= RECONNECT_TIME || since > clock::now() {
                return Err(LaunchError::SourceDown { since, cause: reason.to_string() });
            }
            sleep(POLL).await;
        }
    }

    fn check_functions(&self, limits: &TokenLimits, fun: &Functions) -> Result<()> {
        limits::check_functions(limits, fun)
    }

    fn plan_rerun(&self, job: &WholeJob) -> Result<Order> {
        rerun::order(job).map_err(LaunchError::CannotRerun)
    }

    fn plan_kill(&self, job: &WholeJob) -> Result<KillPlan> {
        kill::plan(job)
    }

    async fn kill(self: Arc<Self>, caller: Caller, jid: Jid) -> Result<(Jid, KillPlan)> {
        self.can_serve(&caller)?;
        tokio::spawn(async move { self.send_kill(&caller, &jid).await }).await.map_err(StoreError::failed)?
    }
}

impl Master {
    fn can_serve(&self, caller: &Caller) -> Result<()> {
        self.api()?;
        if caller.token.is_none() && self.account.is_none() { Err(LaunchError::NoAccount) } else { Ok(()) }
    }

    async fn launch_once(self: Arc<Self>, caller: Caller, order: Order) -> Result<Launched> {
        let (mut launch, is_first) = match self.claim(&caller, &order).await? {
            Claim::Published(jid) => return Ok(Launched { jid, replayed: true }),
            Claim::Held { launch, is_first } => (*launch, is_first),
        };
        let fun = text::one_line(&joined(&order.fun));
        tracing::info!(jid = %launch.jid, fun, by = caller.name, from = %caller.peer.0, "launching");
        // Before it is sent, so that no crash leaves a job without its entry. A runner's jid is not known yet.
        let jid = order.target.as_ref().map(|_| launch.jid.clone());
        self.core.journal.audit(caller.audit_entry(AuditAction::Launch, jid.as_ref(), &self.describe(&order))).await;
        let sent = match (&order.target, order.pacing) {
            (None, _) => self.send_runner(&caller, &launch, &order, is_first).await,
            (Some(_), None) => self.send_single(&caller, &mut launch, &order, is_first).await,
            (Some(_), Some(pacing)) => self.send_batch(&caller, &mut launch, &order, pacing).await,
        };
        let error = match sent {
            Ok(launched) => {
                tracing::info!(jid = %launched.jid, by = caller.name, from = %caller.peer.0, "launched");
                return Ok(launched);
            }
            Err(error @ (LaunchError::Read(_) | LaunchError::Write(_))) => LaunchError::Unrecorded(error.to_string()),
            Err(error) => error,
        };
        tracing::warn!(jid = %launch.jid, %error, "a launch failed");
        self.core.journal.audit(caller.audit_entry(AuditAction::LaunchFailed, jid.as_ref(), &error.to_string())).await;
        let was_refused = matches!(error, LaunchError::NoMatch | LaunchError::Remote(_) | LaunchError::SameBatch(_));
        // A batch is sent only once its job is stored, and then this is never reached again.
        let is_unsent = was_refused && (is_first || order.pacing.is_some());
        // If this fails, the lease runs out by itself.
        if let Err(error) = self.end_lease(launch, is_unsent).await {
            tracing::warn!(%error, "cannot end a launch's lease");
        }
        Err(error)
    }

    /// For the audit trail.
    fn describe(&self, order: &Order) -> String {
        let rerun = order.rerun_of.as_ref().map(|original| format!("again after job {original}: ")).unwrap_or_default();
        format!("{rerun}{}", self.describe_call(&lowstate_of(order)))
    }

    /// A call's function and target, redacted as they will be in its job. The arguments are left out.
    pub fn describe_call(&self, lowstate: &Map<String, Value>) -> String {
        match self.redacted_call(lowstate.clone()) {
            Call { fun, tgt, .. } if tgt.is_empty() => format!("{fun} on the master"),
            Call { fun, tgt, .. } => format!("{fun} on {tgt}"),
        }
    }

    fn redacted_call(&self, lowstate: Lowstate) -> Call {
        let call = announcing(String::new(), lowstate).call("arg");
        let draft = Report::new(Jid::lossy("0"), Change::Announced(Announcement { call, ..Announcement::default() }));
        self.core.redactor.with_own_memory().redact(draft).call().cloned().unwrap_or_default()
    }

    /// Otherwise a minion could run two copies of the job at once.
    async fn refuse_if_running(&self, earlier_rerun: &Jid) -> Result<()> {
        match self.core.reader.job(earlier_rerun).await? {
            Some(stored) if stored.job.status() == JobStatus::Running => {
                Err(LaunchError::CannotRerun("its latest re-run is still running"))
            }
            _ => Ok(()),
        }
    }

    /// Makes a call with the caller's token, or else with the server's account.
    async fn call_as(&self, caller: &Caller, lowstate: &Value) -> Result<Value, ApiError> {
        self.call_within(caller, lowstate, ANSWER_TIMEOUT).await
    }

    async fn call_within(&self, caller: &Caller, lowstate: &Value, limit: Duration) -> Result<Value, ApiError> {
        match (&caller.token, &self.api, &self.account) {
            (Some(token), Some(api), _) => api.call(token, lowstate, limit).await,
            // The server's account was refused. That must not look like the caller's fault.
            (None, _, Some(account)) => account.call_within(lowstate, limit).await.map_err(|error| match error {
                ApiError::BadPassword { .. } | ApiError::BadToken => ApiError::Rejected(error.to_string()),
                other => other,
            }),
            _ => Err(ApiError::Rejected(LaunchError::NoAccount.to_string())),
        }
    }

    /// The Salt account that the caller's calls are made as, if we know it.
    fn user_of(&self, caller: &Caller) -> Option<String> {
        let own = || Some(self.account.as_ref()?.credentials.user.clone());
        if caller.token.is_some() { caller.user.clone() } else { own() }
    }

    /// Salt's own refusal names neither the account nor the function.
    fn refusal(&self, caller: &Caller, fun: &str, error: ApiError) -> LaunchError {
        if !matches!(error, ApiError::NotPermitted) {
            return error.into();
        }
        let account = match (self.user_of(caller), &caller.token) {
            (Some(user), None) => format!("the server's account `{user}`"),
            (Some(user), Some(_)) => format!("the account `{user}`"),
            (None, _) => "this token's account".into(),
        };
        let fix = "grant it that under external_auth on the master";
        RemoteError::NotPermitted(text::one_line(&format!(
            "Salt's ACL does not permit {account} to run `{fun}` there; {fix}"
        )))
        .into()
    }

    /// Waits for the job's `new` event, which says more than salt-api's answer does. Gives the job as it then is.
    async fn await_announcement(&self, jid: &Jid, limit: Duration) -> Result<Option<StoredJob>> {
        let is_announced = |stored: &StoredJob| stored.job.is_announced();
        Ok(self.core.feed.await_job(Grants::Everything, jid, Instant::now() + limit, is_announced).await?)
    }

    /// Notes who is about to publish under this jid by other means. False if it is already taken.
    /// `chosen_for` is their call, if they chose the jid themselves.
    pub async fn reserve(&self, jid: Jid, caller: Caller, chosen_for: Option<&Lowstate>) -> Result<bool> {
        let claim = chosen_for.map(|lowstate| {
            let Call { fun, tgt, .. } = self.redacted_call(lowstate.clone());
            JidClaim::new(fun.to_string(), &tgt, caller.user.clone())
        });
        let reserved = self.core.journal.edit(move |store| {
            if store.job(&jid)?.is_some() || store.record::<Launch>(&jid)?.is_some() {
                return Ok(false);
            }
            let launch = Launch { by: Some(caller.name), claim, ..Launch::unsent(jid, caller.launcher, clock::now()) };
            store.put(&launch.jid, &launch).map(|()| true)
        });
        Ok(reserved.await?)
    }

    /// Frees a reserved jid, when Salt has not published the job.
    pub async fn release(&self, jid: Jid) -> Result<()> {
        // A master with syndics announces even a job that matches nobody. Later jobs are then checked against its claim.
        let released = self.core.journal.edit(move |store| match store.job(&jid)? {
            Some(_) => Ok(()),
            None => store.remove::<Launch>(&jid),
        });
        Ok(released.await?)
    }
}

/// The error for an order that Salt may have carried out. `jid` is ours, which a runner does not get.
fn unclear(order: &Order, jid: &Jid, cause: ApiError) -> LaunchError {
    match order.target {
        Some(_) => LaunchError::Unclear { jid: jid.clone(), cause: cause.into() },
        None => LaunchError::RunnerUnclear { fun: text::one_line(&joined(&order.fun)), cause: cause.into() },
    }
}

fn lowstate_of(order: &Order) -> Lowstate {
    json!(order).as_object().cloned().unwrap_or_default()
}

/// The event with which the master would announce this call: its keyword arguments are the last of `arg` there.
fn announcing(tag: String, mut lowstate: Lowstate) -> BusEvent {
    let mut arg = lowstate.get("arg").map(list).unwrap_or_default().to_vec();
    if let Some(Value::Object(mut kwargs)) = lowstate.swap_remove("kwarg")
        && !kwargs.is_empty()
    {
        kwargs.insert("__kwarg__".into(), true.into());
        arg.push(kwargs.into());
    }
    lowstate.insert("arg".into(), arg.into());
    BusEvent::new(tag, lowstate)
}
