//! Fetches from the master's job cache what the bus did not deliver. An empty or failed look-up changes nothing.

mod gaps;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, sleep};

pub use gaps::fill_gaps;

use super::api::{Account, ApiError};
use super::bus::event::BusEvent;
use super::cache::{self, Cached, Disk, LOOK_UP_LIMIT};
use super::config::DEFAULT_SOCKET;
use super::{Master, own_calls};
use crate::job::{Change, Jid, Minion};
use crate::journal::SubmitError;
use crate::store::MinionFilter;
use crate::system::blocking::block_in_place;

const DEFAULT_CACHEDIR: &str = "/var/cache/salt/master";

/// The master fires a return before it writes it to the cache.
const CACHE_LAG: Duration = Duration::from_secs(1);

/// How long Salt keeps jobs by default, and so how far back a timed-out minion's return is worth looking for.
pub const CACHE_LIFE: Duration = Duration::from_secs(86_400);

const MAX_QUEUED: usize = 10_000;

/// How often a queued job, or one that salt-api fails to give, is looked up before we give up.
const ATTEMPTS: u32 = 3;

/// Jobs to look up soon, each with its due time and the attempts made. A full queue ignores new jobs.
#[derive(Default)]
pub struct LookUpQueue(Mutex<BTreeMap<Jid, (Instant, u32)>>);

impl LookUpQueue {
    pub fn add(&self, jid: Jid) {
        self.add_after(jid, 0);
    }

    fn add_after(&self, jid: Jid, attempts: u32) {
        let mut queue = self.0.lock();
        if attempts < ATTEMPTS && queue.len() < MAX_QUEUED {
            queue.entry(jid).or_insert((Instant::now() + CACHE_LAG * 4u32.pow(attempts), attempts));
        }
    }

    fn take_due(&self) -> Option<(Jid, u32)> {
        let now = Instant::now();
        self.0.lock().extract_if(.., |_, (at, _)| *at <= now).next().map(|(jid, (_, attempts))| (jid, attempts))
    }
}

/// Each node looks up the jobs that it queued itself.
pub async fn run_look_ups(master: &Master) {
    let mut cache = JobCache::new(master);
    loop {
        sleep(CACHE_LAG / 2).await;
        while let Some((jid, attempts)) = master.look_ups.take_due() {
            let fetched = cache.fetch_whole(&jid).await;
            if !fetched.inspect_err(|error| tracing::warn!(%jid, %error, "cannot look a job up")).unwrap_or(false) {
                master.look_ups.add_after(jid, attempts + 1);
            }
        }
    }
}

#[derive(PartialEq)]
enum LookUp {
    /// We now have every return that the cache has.
    Read,
    Absent,
    /// The job, or one of its returns, could not be read or stored.
    Unreadable,
}

/// The master's job cache: its files if we can read them, and otherwise salt-api.
struct JobCache<'a> {
    master: &'a Master,
    /// None until it is known.
    cachedir: Option<PathBuf>,
    /// How often salt-api has failed to give each job, counted only if events also come through salt-api. An answer that
    /// holds bytes then ends their stream, and the new gap would have the same job looked up again, for ever.
    failures: BTreeMap<String, u32>,
}

/// Asks the master for its `cachedir`. Gives the default if the account may not ask.
pub async fn find_cachedir(account: Option<&Account>) -> Result<PathBuf, ApiError> {
    let Some(account) = account else { return Ok(DEFAULT_CACHEDIR.into()) };
    match account.call(&own_calls::setting_call("cachedir")).await {
        Ok(Value::String(dir)) => Ok(dir.into()),
        Ok(_) | Err(ApiError::NotPermitted | ApiError::Rejected(_)) => Ok(DEFAULT_CACHEDIR.into()),
        Err(error) => Err(error),
    }
}

impl<'a> JobCache<'a> {
    fn new(master: &'a Master) -> Self {
        Self { master, cachedir: master.config.cachedir.clone(), failures: BTreeMap::new() }
    }

    async fn disk(&mut self) -> Option<Disk> {
        let socket = &self.master.config.socket;
        let account = &self.master.account;
        // A master with another socket may have another cachedir too, so the default is not assumed for it.
        let is_findable =
            socket.as_ref().is_some_and(|socket| account.is_some() || Path::new(DEFAULT_SOCKET).starts_with(socket));
        if self.cachedir.is_none() && is_findable {
            self.cachedir = find_cachedir(account.as_deref()).await.ok();
        }
        Disk::at(self.cachedir.as_ref()?)
    }

    /// True if none of the job's returns is cut any more.
    async fn fetch_whole(&mut self, jid: &Jid) -> Result<bool> {
        self.recover_job(jid).await?;
        let job = self.master.read_job(jid, MinionFilter::default()).await?;
        Ok(job.is_none_or(|job| job.minions.iter().all(|(_, minion)| minion.truncated.is_none())))
    }

    /// Fails only for a cause that would fail the next job too.
    async fn recover_job(&mut self, jid: &Jid) -> Result<LookUp> {
        if self.master.core.reader.job(jid).await?.is_some_and(|stored| stored.job.is_our_batch()) {
            return self.recover_waves(jid).await;
        }
        let Some(salt_jid) = self.master.jids.salt_jid(jid) else { return Ok(LookUp::Absent) };
        let look_up = self.fetch(jid, salt_jid).await?;

        // We may have missed the event that closes the job. If every minion has had its turn, no other will follow.
        if look_up == LookUp::Read
            && self.master.core.reader.job(jid).await?.is_some_and(|stored| stored.job.is_open())
            && let Some(job) = self.master.read_job(jid, MinionFilter::default()).await?
            && job.minions_that(Minion::awaits_turn).is_empty()
        {
            self.master.report_change(jid, Change::Closed { verdict: None, reason: None }).await?;
        }
        Ok(look_up)
    }

    /// Salt has no job of our batch's jid. Waves that we missed altogether are found like any other missed job.
    async fn recover_waves(&mut self, jid: &Jid) -> Result<LookUp> {
        let Some(job) = self.master.read_job(jid, MinionFilter::default()).await? else { return Ok(LookUp::Absent) };
        let mut all_read = true;
        for wave in self.master.by_salt_jid(&job, |minion| !minion.has_returned() || minion.truncated.is_some()).keys()
        {
            all_read &= self.fetch(jid, wave).await? == LookUp::Read;
        }
        // It counts as read only with its gap, as it may lack such a wave.
        let may_lack_wave = !job.minions_that(Minion::awaits_turn).is_empty();
        let look_up = if may_lack_wave { LookUp::Absent } else { LookUp::Read };
        Ok(if all_read { look_up } else { LookUp::Unreadable })
    }

    async fn fetch(&mut self, jid: &Jid, salt_jid: &str) -> Result<LookUp> {
        let on_disk = self.disk().await.map(|disk| block_in_place(|| disk.job(salt_jid)));
        let error = match (on_disk, &self.master.account) {
            (Some(Ok(Some(mut parts))), _) => {
                let mut all_stored = true;
                while let Some(entry) = block_in_place(|| parts.next()) {
                    all_stored &= self.record(salt_jid, entry).await? == LookUp::Read;
                }
                return Ok(if all_stored && !parts.has_failed { LookUp::Read } else { LookUp::Unreadable });
            }
            (_, Some(_)) if self.failures.get(salt_jid) == Some(&ATTEMPTS) => return Ok(LookUp::Unreadable),
            (_, Some(account)) => match account.call_within(&own_calls::job_call(salt_jid), LOOK_UP_LIMIT).await {
                Err(error @ ApiError::Failed(_)) => {
                    self.count_failure(salt_jid);
                    error.into()
                }
                answer => return self.record(salt_jid, answer?).await,
            },
            (Some(Ok(None)), None) => return Ok(LookUp::Absent),
            (Some(Err(error)), None) => disk_error(error),
            (None, None) => return Ok(LookUp::Unreadable),
        };
        tracing::warn!(%jid, %error, "cannot recover this job");
        Ok(LookUp::Unreadable)
    }

    fn count_failure(&mut self, salt_jid: &str) {
        if self.master.config.socket.is_none() {
            *self.failures.entry(salt_jid.into()).or_default() += 1;
        }
        if self.failures.len() > MAX_QUEUED {
            self.failures.pop_first();
        }
    }

    async fn record(&self, salt_jid: &str, entry: Value) -> Result<LookUp> {
        let lacks_returns = cache::lacks_returns(&entry);
        Ok(match cache::read(salt_jid, entry) {
            Cached::Found(events) => {
                let all_stored = self.master.record_recovered(events).await?;
                if all_stored && !lacks_returns { LookUp::Read } else { LookUp::Unreadable }
            }
            Cached::Absent => LookUp::Absent,
            Cached::Unreadable => LookUp::Unreadable,
        })
    }
}

fn disk_error(error: std::io::Error) -> anyhow::Error {
    anyhow!("cannot read the master's job cache: {error}")
}

impl Master {
    /// False if the store refused some of the events.
    pub(super) async fn record_recovered(&self, events: Vec<BusEvent>) -> Result<bool, SubmitError> {
        let reports = block_in_place(|| self.translate(events));
        Ok(self.report_all_but_refused(reports.into()).await?.is_none())
    }
}
