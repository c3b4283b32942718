//! Fills in, from the master's job cache, what the bus did not bring. An empty or failed look-up changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::api::{Account, ApiError};
use super::bus::event::{joined, plain};
use super::cache::{self, Cached, LOOK_UP_LIMIT};
use super::translate::Translation;
use super::{Master, SaltError};
use crate::clock;
use crate::job::{Change, Jid, MinionStatus, Origin, Report, SourceKind, Time};
use crate::store::{JobQuery, MinionQuery, Snapshot, StoredJob};

/// The master fires a return before it writes it to the cache.
const CACHE_LAG: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Allows for the master's clock not being ours. Jobs that we have are not fetched again, so erring early is cheap.
const CLOCK_MARGIN: Duration = Duration::from_secs(30);

/// How long Salt keeps jobs by default, and so how far back a timed-out minion's return is worth looking for.
pub const CACHE_LIFE: Duration = Duration::from_secs(86_400);

const FIRST_LISTING: usize = 200;
const LARGEST_LISTING: usize = 200_000;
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
        let mut wanted = self.jobs();
        if attempts < ATTEMPTS && wanted.len() < MAX_WANTED {
            wanted.entry(jid).or_insert((Instant::now() + CACHE_LAG * 4u32.pow(attempts), attempts));
        }
    }

    fn take_due(&self) -> Option<(Jid, u32)> {
        let now = Instant::now();
        self.jobs().extract_if(.., |_, (at, _)| *at <= now).next().map(|(jid, (_, attempts))| (jid, attempts))
    }

    fn jobs(&self) -> MutexGuard<'_, BTreeMap<Jid, (Instant, u32)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Never ends. One look-up at a time, as each costs the master a process and about a second.
pub async fn run(master: &Master, account: &Account) {
    let mut pause = CACHE_LAG;
    loop {
        sleep(pause).await;
        fetch_wanted(master, account).await;
        pause = match recover_gaps(master, account).await {
            Ok(()) => CACHE_LAG / 2,
            Err(error) => {
                tracing::warn!(%error, "cannot recover what was missed; trying again");
                (pause * 2).min(LONGEST_PAUSE)
            }
        };
    }
}

async fn fetch_wanted(master: &Master, account: &Account) {
    while let Some((jid, attempts)) = master.wanted.take_due() {
        let fetched = async {
            recover_job(master, account, &jid).await?;
            let jid = jid.clone();
            let is_cut = master.reader.read(move |store| {
                let Some(stored) = store.job(&jid)? else { return Ok(false) };
                Ok(store
                    .minions(stored.key, &MinionQuery::default())?
                    .iter()
                    .any(|(_, minion)| minion.truncated.is_some()))
            });
            Ok::<_, SaltError>(!is_cut.await?)
        };
        if !fetched.await.inspect_err(|error| tracing::warn!(%jid, %error, "cannot look a job up")).unwrap_or(false) {
            master.wanted.add_after(jid, attempts + 1);
        }
    }
}

/// The mark is stored only at the end, so a recovery that is cut short is done again.
async fn recover_gaps(master: &Master, account: &Account) -> Result<(), SaltError> {
    let source = master.listener.source.clone();
    let Some((since, until)) = master.reader.read(move |store| store.unrecovered(&source)).await? else {
        return Ok(());
    };
    sleep(CACHE_LAG.saturating_sub(clock::now().since(until))).await;

    // Those that people are waiting for come first.
    let earlier = master.reader.read(move |store| incomplete_jobs(store, since)).await?;
    let mut done = BTreeSet::new();
    for jid in earlier {
        recover_unless_unreadable(master, account, &jid).await?;
        done.insert(jid);
    }
    for jid in published_between(master, account, since, until).await? {
        if !done.contains(&jid) && master.reader.job(&jid).await?.as_ref().is_none_or(is_incomplete) {
            recover_unless_unreadable(master, account, &jid).await?;
            fetch_wanted(master, account).await;
        }
    }
    let source = master.listener.source.clone();
    Ok(master.journal.edit(move |store| store.mark_recovered(&source, until)).await?)
}

fn is_incomplete(StoredJob { job, .. }: &StoredJob) -> bool {
    job.source.kind != SourceKind::Salt
        || job.counts.awaited() + job.counts.of(MinionStatus::TimedOut) > 0
        || job.is_open()
        || matches!(job.origin, None | Some(Origin::PublishNotSeen))
}

/// Running jobs, and recent ones with a minion that timed out and may have answered since.
fn incomplete_jobs(store: &dyn Snapshot, since: Time) -> crate::store::Result<Vec<Jid>> {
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

/// Oldest first. Salt can list by time too, but fails to as soon as one cached jid is not a date.
async fn published_between(
    master: &Master,
    account: &Account,
    since: Time,
    until: Time,
) -> Result<Vec<Jid>, SaltError> {
    let window = since - CLOCK_MARGIN..=until + CLOCK_MARGIN;
    let mut count = FIRST_LISTING;
    let entries = loop {
        let Value::Array(entries) = account.call(&cache::newest_call(count), LOOK_UP_LIMIT).await? else {
            return Err(ApiError::Failed("the job cache could not be listed".into()).into());
        };
        let reaches_back = entries.iter().filter_map(cache::start_time).any(|time| time < *window.start());
        if reaches_back || entries.len() < count || count >= LARGEST_LISTING {
            break entries;
        }
        count *= 10;
    };
    let is_ours =
        |entry: &Value| cache::is_look_up(&joined(&entry["Function"])) && entry["User"] == *account.credentials.user;
    let missed = entries
        .iter()
        .filter(|entry| !is_ours(entry) && cache::start_time(entry).is_none_or(|time| window.contains(&time)));
    Ok(missed.map(|entry| master.jids.ours(&plain(&entry["JID"]))).collect())
}

/// salt-api cannot write a return that holds bytes, now or later, and that must not hold up the other jobs.
async fn recover_unless_unreadable(master: &Master, account: &Account, jid: &Jid) -> Result<(), SaltError> {
    match recover_job(master, account, jid).await {
        Err(SaltError::Api(error @ ApiError::Failed(_))) => {
            tracing::warn!(%jid, %error, "cannot recover this job");
            Ok(())
        }
        result => result,
    }
}

async fn recover_job(master: &Master, account: &Account, jid: &Jid) -> Result<(), SaltError> {
    let Some(salts) = master.jids.salts(jid) else { return Ok(()) };
    let entry = account.call(&cache::job_call(salts), LOOK_UP_LIMIT).await?;
    match cache::read(salts, entry, clock::now()) {
        Cached::Found(events) => master.record_recovered(jid, events).await,
        Cached::Absent | Cached::Unreadable => Ok(()),
    }
}

impl Master {
    pub(super) async fn record_recovered(&self, jid: &Jid, events: Vec<super::BusEvent>) -> Result<(), SaltError> {
        let (mut translator, mut translation) = (self.translator(), Translation::default());
        tokio::task::block_in_place(|| {
            for event in events {
                // An entry that holds no return is no news.
                let _ = translator.translate(event, clock::now(), &mut translation);
            }
        });
        self.report(translation.reports).await?;

        // The event that would have closed it may be among those missed. If all its minions were asked, none will follow.
        let id = jid.clone();
        let is_over = self.reader.read(move |store| {
            let Some(stored) = store.job(&id)?.filter(|stored| stored.job.is_open()) else { return Ok(false) };
            Ok(!store.minions(stored.key, &MinionQuery::default())?.iter().any(|(_, minion)| minion.awaits_turn()))
        });
        if is_over.await? {
            self.report(vec![Report::hearsay(jid.clone(), Change::Closed { verdict: None })]).await?;
        }
        Ok(())
    }
}
