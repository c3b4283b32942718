//! Fills in, from the master's job cache, what the bus did not bring. An empty or failed look-up changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep};

use super::api::{Account, ApiError, PROMPT};
use super::bus::event::{BusEvent, TRIMMED, joined, plain};
use super::cache::{self, Cached, Disk, LOOK_UP_LIMIT};
use super::translate::Translation;
use super::{DEFAULT_SOCKET, Master, SaltError};
use crate::clock;
use crate::job::{Change, Jid, Job, Minion, MinionId, Origin, Report, SourceKind, Time};
use crate::store::{JobQuery, MinionQuery, Snapshot, StoreError, StoredJob};

const DEFAULT_CACHEDIR: &str = "/var/cache/salt/master";

/// The master fires a return before it writes it to the cache.
const CACHE_LAG: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Allows for the master's clock not being ours. Jobs that we have are not fetched again, so erring early is cheap.
const CLOCK_MARGIN: Duration = Duration::from_secs(30);

/// How long Salt keeps jobs by default, and so how far back a timed-out minion's return is worth looking for.
pub const CACHE_LIFE: Duration = Duration::from_secs(86_400);

const FIRST_LISTING: usize = 100;
const MAX_EARLIER_JOBS: usize = 1000;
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

/// Never ends. One look-up at a time, as one through salt-api costs the master a process and about a second.
pub async fn fill_gaps(master: &Master) {
    let mut recovery = Recovery { master, cachedir: master.cachedir.clone() };
    let mut pause = CACHE_LAG;
    loop {
        sleep(pause).await;
        pause = match recovery.recover_gaps().await {
            Ok(()) => CACHE_LAG / 2,
            Err(error) => {
                tracing::warn!(%error, "cannot recover what was missed; trying again");
                (pause * 2).min(LONGEST_PAUSE)
            }
        };
    }
}

/// Never ends. Each node does this for what it has heard of itself.
pub async fn fetch_wanted(master: &Master) {
    let mut recovery = Recovery { master, cachedir: master.cachedir.clone() };
    loop {
        sleep(CACHE_LAG / 2).await;
        recovery.fetch_wanted().await;
    }
}

struct Recovery<'a> {
    master: &'a Master,
    /// None until it is known.
    cachedir: Option<PathBuf>,
}

/// Where a master on this machine has its cache: it is asked, if the account may ask.
pub async fn find_cachedir(account: Option<&Account>) -> Result<PathBuf, ApiError> {
    let Some(account) = account else { return Ok(DEFAULT_CACHEDIR.into()) };
    match account.call(&cache::setting_call("cachedir"), PROMPT).await {
        Ok(Value::String(dir)) => Ok(dir.into()),
        Ok(_) | Err(ApiError::NotPermitted | ApiError::Rejected(_)) => Ok(DEFAULT_CACHEDIR.into()),
        Err(error) => Err(error),
    }
}

impl Recovery<'_> {
    async fn disk(&mut self) -> Option<Disk> {
        let Master { socket, account, .. } = self.master;
        // Another socket is another master's, and the default directory need not be that one's.
        let is_findable =
            socket.as_ref().is_some_and(|socket| account.is_some() || Path::new(DEFAULT_SOCKET).starts_with(socket));
        if self.cachedir.is_none() && is_findable {
            self.cachedir = find_cachedir(account.as_ref()).await.ok();
        }
        Disk::at(self.cachedir.as_ref()?)
    }

    async fn fetch_wanted(&mut self) {
        while let Some((jid, attempts)) = self.master.wanted.take_due() {
            let fetched = async {
                self.recover_job(&jid).await?;
                let is_cut =
                    |minions: &[(MinionId, Minion)]| minions.iter().any(|(_, minion)| minion.truncated.is_some());
                Ok::<_, SaltError>(!self.minions_if(&jid, |_| true).await?.is_some_and(|minions| is_cut(&minions)))
            };
            if !fetched.await.inspect_err(|error| tracing::warn!(%jid, %error, "cannot look a job up")).unwrap_or(false)
            {
                self.master.wanted.add_after(jid, attempts + 1);
            }
        }
    }

    /// The mark is stored only at the end, so a recovery that is cut short is done again.
    async fn recover_gaps(&mut self) -> Result<(), SaltError> {
        let Master { reader, journal, listener, account, .. } = self.master;
        let source = listener.source.clone();
        let Some((since, until)) = reader.read(move |store| store.unrecovered(&source)).await? else { return Ok(()) };
        if account.is_none() && self.disk().await.is_none() {
            return Ok(());
        }
        sleep(CACHE_LAG.saturating_sub(clock::now().since(until))).await;

        // Those that people are waiting for come first.
        let earlier = reader.read(move |store| incomplete_jobs(store, since)).await?;
        for jid in &earlier {
            self.recover_unless_unreadable(jid).await?;
        }
        let earlier = BTreeSet::from_iter(earlier);
        for salts in self.published(since - CLOCK_MARGIN..=until + CLOCK_MARGIN).await? {
            let jid = self.master.jids.ours(&salts);
            if !earlier.contains(&jid) && reader.job(&jid).await?.as_ref().is_none_or(is_incomplete) {
                self.recover_unless_unreadable(&jid).await?;
            }
        }
        let source = listener.source.clone();
        Ok(journal.edit(move |store| store.mark_recovered(&source, until)).await?)
    }

    /// Oldest first.
    async fn published(&mut self, window: RangeInclusive<Time>) -> Result<Vec<String>, SaltError> {
        match (self.disk().await, &self.master.account) {
            (Some(disk), _) => block_in_place(|| disk.published(&window)).map_err(SaltError::Cache),
            (None, Some(account)) => Ok(listed_by_api(account, &window).await?),
            (None, None) => Ok(Vec::new()),
        }
    }

    /// One job that cannot be read, now or later, must not hold up the others.
    async fn recover_unless_unreadable(&mut self, jid: &Jid) -> Result<(), SaltError> {
        match self.recover_job(jid).await {
            Err(error @ (SaltError::Api(ApiError::Failed(_)) | SaltError::Cache(_))) => {
                tracing::warn!(%jid, %error, "cannot recover this job");
                Ok(())
            }
            result => result,
        }
    }

    async fn recover_job(&mut self, jid: &Jid) -> Result<(), SaltError> {
        let master = self.master;
        let Some(salts) = master.jids.salts(jid) else { return Ok(()) };
        let on_disk =
            self.disk().await.map(|disk| block_in_place(|| disk.job(salts))).transpose().map_err(SaltError::Cache)?;
        let mut is_found = false;
        let mut record = async |entry| match cache::read(salts, entry, clock::now()) {
            Cached::Found(events) => {
                is_found = true;
                master.record_recovered(events).await
            }
            Cached::Absent | Cached::Unreadable => Ok(()),
        };
        match (on_disk.flatten(), &master.account) {
            (Some(mut parts), _) => {
                while let Some(entry) = block_in_place(|| parts.next()) {
                    record(entry).await?;
                }
            }
            (None, Some(account)) => record(account.call(&cache::job_call(salts), LOOK_UP_LIMIT).await?).await?,
            (None, None) => {}
        }

        // The event that would have closed it may be among those missed. If all its minions were asked, none will follow.
        let open = self.minions_if(jid, Job::is_open).await?.filter(|_| is_found);
        if open.is_some_and(|minions| !minions.iter().any(|(_, minion)| minion.awaits_turn())) {
            master.report(vec![Report::hearsay(jid.clone(), Change::Closed { verdict: None, reason: None })]).await?;
        }
        Ok(())
    }

    async fn minions_if(
        &self,
        jid: &Jid,
        is_wanted: fn(&Job) -> bool,
    ) -> Result<Option<Vec<(MinionId, Minion)>>, StoreError> {
        let jid = jid.clone();
        let read = self.master.reader.read(move |store| {
            let stored = store.job(&jid)?.filter(|stored| is_wanted(&stored.job));
            stored.map(|stored| store.minions(stored.key, &MinionQuery::default())).transpose()
        });
        read.await
    }
}

fn is_incomplete(StoredJob { job, .. }: &StoredJob) -> bool {
    job.source.kind != SourceKind::Salt
        || job.counts.awaited() + job.counts.timed_out > 0
        || job.is_open()
        || matches!(job.origin, None | Some(Origin::PublishNotSeen))
}

/// Running jobs, and recent ones with a minion that timed out and may have answered since.
fn incomplete_jobs(store: &dyn Snapshot, since: Time) -> Result<Vec<Jid>, StoreError> {
    let mut jids: Vec<_> = store
        .unsettled()?
        .into_iter()
        .filter(|(_, source)| source.kind == SourceKind::Salt)
        .map(|(jid, _)| jid)
        .collect();
    let query = JobQuery {
        status: "failed,timed-out".parse().ok(),
        source: SourceKind::Salt.as_str().parse().ok(),
        since: Some(since - CACHE_LIFE),
        limit: MAX_EARLIER_JOBS,
        ..JobQuery::default()
    };
    let timed_out = store.jobs(&query)?.into_iter().filter(|listed| listed.job.counts.timed_out > 0);
    jids.extend(timed_out.map(|listed| listed.job.jid));
    Ok(jids)
}

/// Asks for ever more of the newest jobs. Salt can list by time too, but fails to once a cached jid is not a date.
async fn listed_by_api(account: &Account, window: &RangeInclusive<Time>) -> Result<Vec<String>, ApiError> {
    let (mut entries, mut count) = (None, FIRST_LISTING);
    loop {
        match account.call(&cache::newest_call(count), LOOK_UP_LIMIT).await? {
            Value::Array(listed) => {
                let is_enough = listed.len() < count
                    || listed.iter().filter_map(cache::start_time).any(|time| time < *window.start());
                entries = Some(listed);
                if is_enough {
                    break;
                }
                count *= 2;
            }
            trimmed if trimmed == TRIMMED && entries.is_some() => {
                tracing::warn!(
                    "recovering only the newest {} jobs: a longer list is above the master's max_event_size",
                    count / 2
                );
                break;
            }
            _ => return Err(ApiError::Failed("the job cache could not be listed".into())),
        }
    }
    let is_ours =
        |entry: &Value| cache::is_look_up(&joined(&entry["Function"])) && entry["User"] == *account.credentials.user;
    let missed = entries
        .iter()
        .flatten()
        .filter(|entry| !is_ours(entry) && cache::start_time(entry).is_none_or(|time| window.contains(&time)));
    Ok(missed.map(|entry| plain(&entry["JID"])).collect())
}

impl Master {
    pub(super) async fn record_recovered(&self, events: Vec<BusEvent>) -> Result<(), SaltError> {
        let (mut translator, mut translation) = (self.translator(), Translation::default());
        block_in_place(|| {
            for event in events {
                // An entry that holds no return is no news.
                let _ = translator.translate(event, clock::now(), &mut translation);
            }
        });
        self.report(translation.reports).await
    }
}
