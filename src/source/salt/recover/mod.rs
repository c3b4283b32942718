//! Fills in, from the master's job cache, what the bus did not bring. An empty or failed look-up changes nothing.

mod gaps;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep};

pub use gaps::fill_gaps;

use super::api::{ANSWER_TIMEOUT, Account, ApiError};
use super::bus::event::BusEvent;
use super::cache::{self, Cached, Disk, LOOK_UP_LIMIT};
use super::config::DEFAULT_SOCKET;
use super::translate::Translation;
use super::{Master, SaltError, own_calls};
use crate::job::{Change, Jid, Job, Minion, MinionId, Report};
use crate::journal::SubmitError;
use crate::store::{MinionFilter, StoreError};
use crate::system::clock;

const DEFAULT_CACHEDIR: &str = "/var/cache/salt/master";

/// The master fires a return before it writes it to the cache.
const CACHE_LAG: Duration = Duration::from_secs(1);

/// How long Salt keeps jobs by default, and so how far back a timed-out minion's return is worth looking for.
pub const CACHE_LIFE: Duration = Duration::from_secs(86_400);

const MAX_WANTED: usize = 10_000;

/// How often a wanted job is looked up before we settle for what we have.
const ATTEMPTS: u32 = 3;

/// Jobs to look up soon, each with when and with the attempts made. When it is full they keep what they have.
#[derive(Default)]
pub struct Wanted(Mutex<BTreeMap<Jid, (Instant, u32)>>);

impl Wanted {
    pub fn add(&self, jid: Jid) {
        self.add_after(jid, 0);
    }

    fn add_after(&self, jid: Jid, attempts: u32) {
        let mut wanted = self.0.lock();
        if attempts < ATTEMPTS && wanted.len() < MAX_WANTED {
            wanted.entry(jid).or_insert((Instant::now() + CACHE_LAG * 4u32.pow(attempts), attempts));
        }
    }

    fn take_due(&self) -> Option<(Jid, u32)> {
        let now = Instant::now();
        self.0.lock().extract_if(.., |_, (at, _)| *at <= now).next().map(|(jid, (_, attempts))| (jid, attempts))
    }
}

/// Never ends. Each node does this for what it has heard of itself.
pub async fn fetch_wanted(master: &Master) {
    let mut cache = JobCache::new(master);
    loop {
        sleep(CACHE_LAG / 2).await;
        while let Some((jid, attempts)) = master.wanted.take_due() {
            let is_whole = cache.fetch_whole(&jid).await;
            if !is_whole.inspect_err(|error| tracing::warn!(%jid, %error, "cannot look a job up")).unwrap_or(false) {
                master.wanted.add_after(jid, attempts + 1);
            }
        }
    }
}

/// How a look-up of one job went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LookUp {
    /// We now have every return that the cache has.
    Read,
    /// The cache has no such job.
    Absent,
    /// The job, or one of its returns, could not be read or stored.
    Unreadable,
}

/// The master's job cache: its files if we can read them, and otherwise salt-api.
struct JobCache<'a> {
    master: &'a Master,
    /// None until it is known.
    cachedir: Option<PathBuf>,
}

/// Where a master on this machine has its cache: it is asked, if the account may ask.
pub async fn find_cachedir(account: Option<&Account>) -> Result<PathBuf, ApiError> {
    let Some(account) = account else { return Ok(DEFAULT_CACHEDIR.into()) };
    match account.call(&own_calls::setting_call("cachedir"), ANSWER_TIMEOUT).await {
        Ok(Value::String(dir)) => Ok(dir.into()),
        Ok(_) | Err(ApiError::NotPermitted | ApiError::Rejected(_)) => Ok(DEFAULT_CACHEDIR.into()),
        Err(error) => Err(error),
    }
}

impl<'a> JobCache<'a> {
    fn new(master: &'a Master) -> Self {
        Self { master, cachedir: master.config.cachedir.clone() }
    }

    async fn is_reachable(&mut self) -> bool {
        self.master.account.is_some() || self.disk().await.is_some()
    }

    async fn disk(&mut self) -> Option<Disk> {
        let (socket, account) = (&self.master.config.socket, &self.master.account);
        // Another socket is another master's, and the default directory need not be that one's.
        let is_findable =
            socket.as_ref().is_some_and(|socket| account.is_some() || Path::new(DEFAULT_SOCKET).starts_with(socket));
        if self.cachedir.is_none() && is_findable {
            self.cachedir = find_cachedir(account.as_ref()).await.ok();
        }
        Disk::at(self.cachedir.as_ref()?)
    }

    /// True if none of the job's returns is cut any more.
    async fn fetch_whole(&mut self, jid: &Jid) -> Result<bool, SaltError> {
        self.recover_job(jid).await?;
        let minions = self.minions_if(jid, |_| true).await?.unwrap_or_default();
        Ok(minions.iter().all(|(_, minion)| minion.truncated.is_none()))
    }

    /// An error is one that the next job would meet too.
    async fn recover_job(&mut self, jid: &Jid) -> Result<LookUp, SaltError> {
        let Some(salt_jid) = self.master.jids.salt_jid(jid) else { return Ok(LookUp::Absent) };
        let look_up = match self.read_job(salt_jid).await {
            Err(error @ (SaltError::Api(ApiError::Failed(_)) | SaltError::Cache(_))) => {
                tracing::warn!(%jid, %error, "cannot recover this job");
                LookUp::Unreadable
            }
            result => result?,
        };

        // The event that would have closed it may be among those missed. If all its minions were asked, none will follow.
        let open = self.minions_if(jid, Job::is_open).await?.filter(|_| look_up == LookUp::Read);
        if open.is_some_and(|minions| !minions.iter().any(|(_, minion)| minion.awaits_turn())) {
            let closed = Change::Closed { verdict: None, reason: None };
            self.master.report(vec![Report::for_known_job(jid.clone(), closed)]).await?;
        }
        Ok(look_up)
    }

    async fn read_job(&mut self, salt_jid: &str) -> Result<LookUp, SaltError> {
        let on_disk = self.disk().await.map(|disk| block_in_place(|| disk.job(salt_jid)));
        match (on_disk, &self.master.account) {
            (Some(Ok(Some(mut parts))), _) => {
                let mut all_stored = true;
                while let Some(entry) = block_in_place(|| parts.next()) {
                    all_stored &= self.record(salt_jid, entry).await? == LookUp::Read;
                }
                Ok(if all_stored && !parts.has_failed { LookUp::Read } else { LookUp::Unreadable })
            }
            (_, Some(account)) => {
                self.record(salt_jid, account.call(&own_calls::job_call(salt_jid), LOOK_UP_LIMIT).await?).await
            }
            (Some(Ok(None)), None) => Ok(LookUp::Absent),
            (Some(Err(error)), None) => Err(SaltError::Cache(error)),
            (None, None) => Ok(LookUp::Unreadable),
        }
    }

    async fn record(&self, salt_jid: &str, entry: Value) -> Result<LookUp, SaltError> {
        let lacks_returns = cache::lacks_returns(&entry);
        Ok(match cache::read(salt_jid, entry, clock::now()) {
            Cached::Found(events) => match self.master.record_recovered(events).await? {
                true if !lacks_returns => LookUp::Read,
                _ => LookUp::Unreadable,
            },
            Cached::Absent => LookUp::Absent,
            Cached::Unreadable => LookUp::Unreadable,
        })
    }

    async fn minions_if(
        &self,
        jid: &Jid,
        is_wanted: fn(&Job) -> bool,
    ) -> Result<Option<Vec<(MinionId, Minion)>>, StoreError> {
        let jid = jid.clone();
        let read = self.master.core.reader.read(move |store| {
            let stored = store.job(&jid)?.filter(|stored| is_wanted(&stored.job));
            stored.map(|stored| store.minions(stored.key, &MinionFilter::default())).transpose()
        });
        read.await
    }
}

impl Master {
    /// False if the store refused some of them.
    pub(super) async fn record_recovered(&self, events: Vec<BusEvent>) -> Result<bool, SubmitError> {
        let (mut translator, mut translation) = (self.translator(), Translation::default());
        block_in_place(|| {
            for event in events {
                // An entry that holds no return is no news.
                let _ = translator.translate(event, clock::now(), &mut translation);
            }
        });
        Ok(self.report_all_but_refused(translation.reports.into()).await?.is_none())
    }
}
