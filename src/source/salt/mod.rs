//! Salt. Nothing outside this module knows what a Salt payload looks like.
//!
//! [`bus`] hears the master and [`translate`] makes reports of that. [`recover`] fetches what was missed from the
//! job cache. With salt-api, [`launch`] publishes jobs; with an account as well, [`probe`] asks after silent minions.

mod answer;
pub mod api;
mod bus;
mod cache;
pub mod doctor;
mod error;
mod family;
pub mod jids;
pub mod launch;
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

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use reqwest::Url;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use answer::JobAnswer;
pub use error::SaltError;

use super::{Core, Listener};
use crate::feed::Feed;
use crate::job::{Change, Report, Source, SourceKind};
use crate::journal::{Journal, Submission, SubmitError};
use crate::redact::Redactor;
use crate::store::{Reader, StoreError};
use api::{Account, Api, ApiError, Credentials, PROMPT};
use jids::Jids;
use resources::Resources;
use translate::Translator;

/// Where a master with the default `sock_dir` has its socket.
pub const DEFAULT_SOCKET: &str = "/var/run/salt/master/master_event_pub.ipc";

/// How to reach one master. It needs a socket, or else salt-api and an account.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub name: Option<String>,
    pub socket: Option<PathBuf>,
    pub api: Option<Url>,
    pub ca: Option<PathBuf>,
    pub cachedir: Option<PathBuf>,
    pub credentials: Option<Credentials>,
    pub jid_prefix: String,
    pub syndic_wait: Option<Duration>,
}

impl Settings {
    pub fn source(&self) -> Source {
        Source { kind: SourceKind::Salt, name: self.name.as_deref().map(Into::into) }
    }
}

pub struct Master {
    pub listener: Listener,
    pub jids: Jids,
    socket: Option<PathBuf>,
    cachedir: Option<PathBuf>,
    api: Option<Api>,
    account: Option<Account>,
    syndic_wait: Option<Duration>,
    wanted: recover::Wanted,
    resources: Resources,
    redactor: Redactor,
    journal: Journal,
    reader: Reader,
    feed: Feed,
}

impl Master {
    pub fn new(settings: Settings, core: Core) -> anyhow::Result<Self> {
        let Core { redactor, journal, reader, feed } = core;
        let api = settings.api.as_ref().map(|url| Api::new(url, settings.ca.as_deref())).transpose()?;
        Ok(Self {
            listener: Listener { source: settings.source(), tally: Arc::default() },
            jids: Jids { prefix: settings.jid_prefix.into() },
            socket: settings.socket,
            cachedir: settings.cachedir,
            account: api.clone().zip(settings.credentials).map(|(api, credentials)| Account::new(api, credentials)),
            api,
            syndic_wait: settings.syndic_wait,
            wanted: recover::Wanted::default(),
            resources: Resources::default(),
            redactor: redactor.apart(),
            journal,
            reader,
            feed,
        })
    }

    /// Its tasks end with `stop`.
    pub fn start(self: &Arc<Self>, probe_after: Duration, tasks: &TaskTracker, stop: &CancellationToken) {
        tasks.spawn(bus::run(self.clone(), stop.clone()));
        let master = self.clone();
        tasks.spawn(stop.clone().run_until_cancelled_owned(async move {
            let probing = async {
                if let Some(account) = &master.account {
                    let work = || probe::run(&master, account, probe_after);
                    let leased = master.journal.while_leased(format!("probe {}", master.listener.source), work);
                    tokio::join!(leased, master.resources.keep_listed(account));
                }
            };
            let recovering = master
                .journal
                .while_leased(format!("recover {}", master.listener.source), || recover::fill_gaps(&master));
            tokio::join!(probing, recovering, recover::fetch_wanted(&master));
        }));
    }

    pub fn api(&self) -> Result<&Api, SaltError> {
        self.api.as_ref().ok_or(SaltError::NoApi)
    }

    /// How people most likely log in: as the server's own account does.
    pub fn eauth(&self) -> &str {
        self.account.as_ref().map_or("pam", |account| &account.credentials.eauth)
    }

    /// Ends when the master has stopped answering, which a caller that waits on a long call cannot tell by itself.
    /// Without an account to ask with, it never ends.
    pub async fn hangs(&self) -> ApiError {
        let Some(account) = &self.account else { return std::future::pending().await };
        loop {
            tokio::time::sleep(PROMPT).await;
            if let Err(error @ ApiError::Silent(_)) = account.call(&cache::job_call("0"), PROMPT).await {
                return error;
            }
        }
    }

    fn translator(&self) -> Translator {
        Translator::new(self.jids.clone(), self.redactor.clone(), self.resources.clone(), self.syndic_wait)
    }

    async fn report(&self, reports: Vec<Report>) -> Result<(), SubmitError> {
        self.journal.submit(Submission::Reports(self.listener.source.clone(), reports.into())).await.map(drop)
    }

    /// Writes all that the store will take. A report that it refuses for good must not hold up the others, so that one
    /// is set aside and counted. Gives the store's error, if there was such a report.
    async fn report_all_but_refused(&self, reports: Arc<[Report]>) -> Result<Option<String>, SubmitError> {
        let (mut parts, mut refused, mut refusal) = (vec![reports], 0, None);
        while let Some(part) = parts.pop() {
            let error = match self.journal.submit(Submission::Reports(self.listener.source.clone(), part.clone())).await
            {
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
        self.listener.tally.dropped.fetch_add(refused, Relaxed);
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
pub fn runs_on_master(fun: &str) -> bool {
    fun.starts_with("runner.") || fun.starts_with("wheel.")
}
