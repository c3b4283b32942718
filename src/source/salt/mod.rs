//! Salt. Nothing outside this module knows what a Salt payload looks like.
//!
//! [`bus`] hears the master and [`translate`] makes reports of that. [`recover`] fetches what was missed from the
//! job cache. With salt-api, [`launch`] publishes jobs; with an account as well, [`probe`] asks after silent minions.

pub mod api;
mod bus;
mod cache;
mod config;
mod doctor;
mod error;
mod family;
pub mod jids;
mod launch;
mod own_calls;
mod probe;
mod recover;
mod resources;
mod returns;
mod states;
mod tag;
mod translate;
mod verdicts;

#[cfg(any(test, fuzzing))]
pub mod testing;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use cache::format_start_time;
pub use config::{MasterConfig, SaltFlags, take_masters};

use super::{Connector, Core, Finding, LaunchError, Launcher, SourceConfig, SourceHandle};
use crate::job::{Change, Functions, Report, Source, SourceKind, SourcePolicy};
use crate::journal::{Submission, SubmitError};
use crate::redact::SecretFunctions;
use crate::store::StoreError;
use api::{ANSWER_TIMEOUT, Account, ApiError, SaltApi};
use error::SaltError;
use jids::Jids;
use resources::Resources;
use translate::Translator;

pub const POLICY: SourcePolicy = SourcePolicy::Streams;

pub fn secret_functions() -> SecretFunctions {
    let globs = |text: &str| text.parse().expect("valid globs");
    SecretFunctions {
        giving: globs(
            "pillar.*, sdb.get*, vault.*, cache.pillar, config.items, config.values, key.gen*, auth.mk_token, auth.get_token, \
             nacl.*, gpg.decrypt, gpg.export_key, x509.create_private_key, x509.encode_private_key, ssh.user_keys, \
             ssh.host_keys, shadow.gen_password, random.get_str",
        ),
        taking: globs("*.*password*, *.*chpass, sdb.set, nacl.*, vault.write*, gpg.encrypt"),
        wrapping: globs("salt.cmd, salt.execute, saltutil.runner, saltutil.wheel, saltutil.cmd"),
        prefixes: &ON_MASTER,
        keyword_mark: "__kwarg__",
    }
}

/// How the names of the functions begin that run on the master.
const ON_MASTER: [&str; 2] = ["runner.", "wheel."];

pub struct Master {
    pub handle: SourceHandle,
    pub config: MasterConfig,
    pub jids: Jids,
    api: Option<SaltApi>,
    account: Option<Account>,
    wanted: recover::Wanted,
    resources: Resources,
    core: Core,
}

#[async_trait]
impl SourceConfig for MasterConfig {
    fn source(&self) -> Source {
        Source { kind: SourceKind::Salt, name: self.name.as_deref().map(Into::into) }
    }

    fn title(&self) -> &'static str {
        "Salt"
    }

    async fn examine(&self) -> Vec<Finding> {
        doctor::examine(self).await
    }

    fn check(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.socket.is_some() || self.credentials.is_some(),
            "without --salt-socket, events come through salt-api, which needs an account: set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH"
        );
        Ok(())
    }

    fn connector(&self, core: Core) -> anyhow::Result<Arc<dyn Connector>> {
        let api = self.api.as_ref().map(|url| SaltApi::new(url, self.ca.as_deref())).transpose()?;
        Ok(Arc::new(Master {
            handle: SourceHandle { source: self.source(), counters: Arc::default() },
            config: self.clone(),
            jids: Jids { prefix: self.jid_prefix.as_str().into() },
            account: api.clone().zip(self.credentials.clone()).map(|(api, login)| Account::new(api, login)),
            api,
            wanted: recover::Wanted::default(),
            resources: Resources::default(),
            core,
        }))
    }
}

impl Connector for Master {
    fn handle(&self) -> &SourceHandle {
        &self.handle
    }

    fn start(self: Arc<Self>, tasks: &TaskTracker, stop: &CancellationToken) {
        tasks.spawn(bus::run(self.clone(), stop.clone()));
        tasks.spawn(stop.clone().run_until_cancelled_owned(async move {
            let (journal, source) = (&self.core.journal, &self.handle.source);
            let probing = async {
                if let Some(account) = &self.account {
                    let leased = journal.while_leased(format!("probe {source}"), || probe::run(&self, account));
                    tokio::join!(leased, self.resources.keep_listed(account));
                }
            };
            let recovering = journal.while_leased(format!("recover {source}"), || recover::fill_gaps(&self));
            tokio::join!(probing, recovering, recover::fetch_wanted(&self));
        }));
    }

    fn launcher(self: Arc<Self>) -> Option<Arc<dyn Launcher>> {
        Some(self)
    }
}

impl Master {
    pub fn api(&self) -> Result<&SaltApi, LaunchError> {
        self.api.as_ref().ok_or(LaunchError::NoApi)
    }

    /// Ends when the master has stopped answering, which a caller that waits on a long call cannot tell by itself.
    /// Without an account to ask with, it never ends.
    pub async fn hangs(&self) -> ApiError {
        let Some(account) = &self.account else { return std::future::pending().await };
        loop {
            tokio::time::sleep(ANSWER_TIMEOUT).await;
            if let Err(error @ ApiError::Silent(_)) = account.call(&own_calls::job_call("0"), ANSWER_TIMEOUT).await {
                return error;
            }
        }
    }

    fn translator(&self) -> Translator {
        Translator::new(self.jids.clone(), self.core.redactor.clone(), self.resources.clone(), self.config.syndic_wait)
    }

    async fn report(&self, reports: Vec<Report>) -> Result<(), SubmitError> {
        self.core.journal.submit(Submission::Reports(self.handle.source.clone(), reports.into())).await.map(drop)
    }

    /// Writes all that the store will take. A report that it refuses for good must not hold up the others, so that one
    /// is set aside and counted. Gives the store's error, if there was such a report.
    async fn report_all_but_refused(&self, reports: Arc<[Report]>) -> Result<Option<String>, SubmitError> {
        let (mut parts, mut refused, mut refusal) = (vec![reports], 0, None);
        while let Some(part) = parts.pop() {
            let error =
                match self.core.journal.submit(Submission::Reports(self.handle.source.clone(), part.clone())).await {
                    Ok(_) => continue,
                    Err(SubmitError::Store(StoreError::Rejected(error))) => error,
                    Err(passing) => return Err(passing),
                };
            let [report] = &*part else {
                let (first, second) = part.split_at(part.len() / 2);
                parts.extend([second, first].into_iter().filter(|half| !half.is_empty()).map(Arc::from));
                continue;
            };
            tracing::error!(jid = %report.jid, %error, "set aside a Salt event that the store refuses");
            self.report_verdict_alone(report).await?;
            refused += 1;
            refusal = Some(error);
        }
        self.handle.counters.dropped.fetch_add(refused, Relaxed);
        Ok(refusal)
    }

    /// Without this, a minion whose return was refused would be called silent.
    async fn report_verdict_alone(&self, refused: &Report) -> Result<(), SubmitError> {
        let Change::Returned(minion, returned) = &refused.change else { return Ok(()) };
        let change = Change::Returned(minion.clone(), returned.without_output("The store refused the output"));
        match self.report(vec![Report { change, ..refused.clone() }]).await {
            Err(SubmitError::Store(StoreError::Rejected(_))) => Ok(()),
            result => result,
        }
    }
}

/// A runner or wheel function.
fn runs_on_master(fun: &Functions) -> bool {
    fun.iter().take(1).any(|name| ON_MASTER.iter().any(|prefix| name.starts_with(prefix)))
}
