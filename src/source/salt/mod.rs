//! Salt. Only this module and `http::salt_api` know what a Salt payload looks like.
//!
//! [`bus`] reads the master's events and [`translate`] turns them into reports. [`recover`] fetches missed ones from
//! the job cache. With salt-api, [`launch`] publishes jobs; with an account as well, [`probe`] checks silent minions.

mod acl;
pub mod api;
mod bus;
mod cache;
mod calls;
mod config;
mod doctor;
mod external_auth;
pub mod jids;
mod launch;
mod links;
mod own_calls;
mod plugin;
mod probe;
mod recover;
mod resources;
mod returns;
mod tag;
mod translate;
mod verdicts;

#[cfg(any(test, fuzzing))]
pub mod testing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use regex::Regex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use cache::format_start_time;
pub use calls::{purpose_on_minion, read_call};
pub use config::{MasterConfig, SaltFlags, take_masters};
pub use plugin::PLUGIN;
pub use returns::says_no_return;

use super::{Connector, Core, Finding, LaunchError, Launcher, SourceConfig, SourceHandle};
use crate::job::{Call, Change, Functions, Jid, Minion, MinionId, Report, Source, SourceKind, SourcePolicy};
use crate::journal::{Submission, SubmitError};
use crate::redact::SecretFunctions;
use crate::store::{MinionFilter, Snapshot, StoreError, WholeJob};
use acl::AclReader;
use api::{ANSWER_TIMEOUT, Account, ApiError, SaltApi};
use bus::event::BusEvent;
use jids::Jids;
use resources::Resources;
use translate::Translator;

pub const POLICY: SourcePolicy = SourcePolicy::Streams;

pub fn secret_functions() -> SecretFunctions {
    let globs = |text: &str| text.parse().expect("valid globs");
    SecretFunctions {
        returns_secrets: globs(
            "pillar.*, sdb.get*, vault.*, cache.pillar, config.items, config.values, key.gen*, auth.mk_token, auth.get_token, \
             nacl.*, gpg.decrypt, gpg.export_key, x509.create_private_key, x509.encode_private_key, ssh.user_keys, \
             ssh.host_keys, shadow.gen_password, random.get_str",
        ),
        takes_secrets: globs("*.*password*, *.*chpass, sdb.set, nacl.*, vault.write*, gpg.encrypt"),
        list_packages: globs("pkg.*, lowpkg.*, pip.list*, npm.list, gem.list*"),
        wrappers: globs("salt.cmd, salt.execute, saltutil.runner, saltutil.wheel, saltutil.cmd"),
        prefixes: &ON_MASTER,
        keyword_mark: "__kwarg__",
    }
}

/// The prefixes of the functions that run on the master.
const ON_MASTER: [&str; 2] = ["runner.", "wheel."];

pub struct Master {
    pub handle: SourceHandle,
    pub config: MasterConfig,
    pub jids: Jids,
    api: Option<SaltApi>,
    account: Option<Arc<Account>>,
    acls: Option<Arc<AclReader>>,
    look_ups: recover::LookUpQueue,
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
        self.socket.as_deref().map(bus::socket::tcp_address).transpose().map_err(anyhow::Error::msg)?;
        let fault = "without --salt-socket, events come through salt-api, which needs an account";
        let has_events = self.socket.is_some() || self.credentials.is_some();
        anyhow::ensure!(has_events, "{fault}: set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH");
        Ok(())
    }

    fn can_read_acl(&self) -> bool {
        self.api.is_some() && self.credentials.is_some()
    }

    fn connector(&self, core: Core) -> anyhow::Result<Arc<dyn Connector>> {
        let api = self.api.as_ref().map(|url| SaltApi::new(url, self.ca.as_deref())).transpose()?;
        let account = api.clone().zip(self.credentials.clone()).map(|(api, login)| Arc::new(Account::new(api, login)));
        Ok(Arc::new(Master {
            handle: SourceHandle { source: self.source(), counters: Arc::default() },
            config: self.clone(),
            jids: Jids { prefix: self.jid_prefix.as_str().into() },
            acls: account.clone().map(|account| AclReader::new(account).into()),
            account,
            api,
            look_ups: recover::LookUpQueue::default(),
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
            let journal = &self.core.journal;
            let source = self.source();
            let probing = async {
                if let Some(account) = &self.account {
                    let leased = journal.while_leased(format!("probe {source}"), || probe::run(&self, account));
                    tokio::join!(leased, self.resources.keep_listed(account));
                }
            };
            let recovering = journal.while_leased(format!("recover {source}"), || recover::fill_gaps(&self));
            tokio::join!(probing, recovering, recover::run_look_ups(&self));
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

    /// Ends when the master has stopped answering, which a long call cannot detect. Without an account, it never ends.
    pub async fn hangs(&self) -> ApiError {
        let Some(account) = &self.account else { return std::future::pending().await };
        loop {
            tokio::time::sleep(ANSWER_TIMEOUT).await;
            if let Err(error @ ApiError::Silent(_)) = account.call(&own_calls::job_call("0")).await {
                return error;
            }
        }
    }

    fn translator(&self) -> Translator {
        Translator::new(self.jids.clone(), self.core.redactor.clone(), self.resources.clone(), self.config.syndic_wait)
    }

    /// Translates events that did not come from the bus. One that cannot be translated is skipped.
    fn translate(&self, events: Vec<BusEvent>) -> Vec<Report> {
        let mut translator = self.translator();
        for event in events {
            let _ = translator.translate(event);
        }
        translator.out.reports
    }

    /// Reads the store. `query` is also given this master's source.
    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Snapshot, &Source) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let source = self.source().clone();
        self.core.reader.read(move |store| query(store, &source)).await
    }

    async fn read_job(&self, jid: &Jid, filter: MinionFilter) -> Result<Option<WholeJob>, StoreError> {
        let jid = jid.clone();
        self.core.reader.read(move |store| store.job(&jid)?.map(|job| store.whole_job(&job, &filter)).transpose()).await
    }

    /// These minions of the job, by the jid under which Salt has asked them to run it.
    fn by_salt_jid(&self, job: &WholeJob, condition: impl Fn(&Minion) -> bool) -> BTreeMap<String, Vec<MinionId>> {
        let own = Some(&job.job.jid).filter(|_| !job.job.is_our_batch());
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, minion) in job.minions.iter().filter(|(_, minion)| condition(minion)) {
            if let Some(salt_jid) = minion.wave.as_ref().or(own).and_then(|jid| self.jids.salt_jid(jid)) {
                groups.entry(salt_jid.to_owned()).or_default().push(id.clone());
            }
        }
        groups
    }

    async fn report(&self, reports: impl Into<Arc<[Report]>>) -> Result<(), SubmitError> {
        self.core.journal.submit(Submission::Reports(self.source().clone(), reports.into())).await.map(drop)
    }

    async fn report_change(&self, jid: &Jid, change: Change) -> Result<(), SubmitError> {
        self.report([Report::for_known_job(jid.clone(), change)]).await
    }

    /// Writes every report that the store accepts. One that it refuses for good must not hold up the others, so it is
    /// found by halving, dropped and counted. Gives the store's error, if a report was refused.
    async fn report_all_but_refused(&self, reports: Arc<[Report]>) -> Result<Option<String>, SubmitError> {
        let mut parts = vec![reports];
        let mut refusals = Vec::new();
        while let Some(part) = parts.pop() {
            let error = match self.report(part.clone()).await {
                Ok(()) => continue,
                Err(SubmitError::Store(StoreError::Rejected(error))) => error,
                Err(other) => return Err(other),
            };
            if let [report] = &*part {
                tracing::error!(jid = %report.jid, %error, "set aside a Salt event that the store refuses");
                self.report_without_output(report).await?;
                refusals.push(error);
            } else {
                let (first, second) = part.split_at(part.len() / 2);
                parts.extend([second, first].into_iter().filter(|half| !half.is_empty()).map(Arc::from));
            }
        }
        self.handle.counters.dropped.fetch_add(refusals.len() as u64, Relaxed);
        Ok(refusals.pop())
    }

    /// Without this, a minion whose return was refused would be called silent.
    async fn report_without_output(&self, refused: &Report) -> Result<(), SubmitError> {
        let Change::Returned(minion, returned) = &refused.change else { return Ok(()) };
        let change = Change::Returned(minion.clone(), returned.without_output("The store refused the output"));
        match self.report([Report { change, ..refused.clone() }]).await {
            Err(SubmitError::Store(StoreError::Rejected(_))) => Ok(()),
            result => result,
        }
    }
}

/// For a call that was stored without saying so.
pub fn asks_for_dry_run(call: &Call) -> Option<bool> {
    let args: Vec<serde_json::Value> = serde_json::from_str(call.arg.get()).ok()?;
    bus::event::asks_for_dry_run(call.fun.only()?, &args)
}

pub fn runs_on_master(fun: &Functions) -> bool {
    fun.iter().take(1).any(|name| ON_MASTER.iter().any(|prefix| name.starts_with(prefix)))
}

/// Whether a call's return can hold other minions' results: it runs on the master, or has a minion pass a call on.
pub fn reports_on_others(fun: &Functions) -> bool {
    const PASS_ON: [&str; 4] = ["saltutil.runner", "saltutil.wheel", "saltutil.cmd", "publish."];
    fun.iter().any(|name| ON_MASTER.iter().chain(&PASS_ON).any(|prefix| name.starts_with(prefix)))
}

/// Whether this is one glob in a compound target, and matches the same names for Salt as for [`Globs`](crate::input::glob::Globs).
fn is_plain_glob(word: &str) -> bool {
    static GLOB: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([A-Za-z0-9_.*?-]|\[!?([A-Za-z0-9](-[A-Za-z0-9])?)+\])+$").expect("a valid regex")
    });
    GLOB.is_match(word) && !["and", "or", "not"].contains(&word)
}
