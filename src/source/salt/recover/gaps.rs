//! Recovers from gaps, the periods in which the bus was not read: looks up the waiting jobs, and those missed whole.
//!
//! A gap is marked as recovered only if the cache reaches back to it, and every job of that time could be read.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{CACHE_LAG, CACHE_LIFE, JobCache, LookUp, disk_error};
use crate::input::glob::Globs;
use crate::job::{Change, Jid, Job, JobStatus, Origin, Report, Source, SourceKind, Time};
use crate::journal::{Submission, SubmitError};
use crate::source::salt::api::{Account, ApiError};
use crate::source::salt::bus::event::{TRIMMED, joined, plain};
use crate::source::salt::cache::{self, CachedJob, LOOK_UP_LIMIT, Listing};
use crate::source::salt::own_calls::is_only_evidence;
use crate::source::salt::{Master, own_calls, runs_on_master};
use crate::store::{Gap, JobFilter, Snapshot, StoreError};
use crate::system::blocking::block_in_place;
use crate::system::clock;

const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const PAUSES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(CACHE_LAG).with_max_delay(LONGEST_PAUSE).without_max_times();

/// The master's clock may differ from ours. A wide margin is cheap, as known jobs are not fetched again.
const CLOCK_MARGIN: Duration = Duration::from_secs(30);

const FIRST_LISTING: usize = 100;
const MAX_EARLIER_JOBS: usize = 1000;
const MAX_GAPS: usize = 1000;

/// Makes one look-up at a time, as one through salt-api costs the master a process and about a second.
pub async fn fill_gaps(master: &Master) {
    let mut recovery = Recovery { master, cache: JobCache::new(master), looked_up: BTreeMap::new() };
    let mut latest_gap_end = None;
    let mut pauses = PAUSES.build();
    let mut retry_at = Instant::now();
    loop {
        sleep(CACHE_LAG / 4).await;
        // Look-ups would only cost the master time, and the pauses between them would outlast the store's fault.
        if master.core.journal.failure().is_some() || master.core.reader.is_full() {
            continue;
        }
        // The journal already logs a store that cannot be read.
        let gaps = master.read(unrecovered).await.unwrap_or_default();
        let Some(until) = gaps.last().and_then(|gap| gap.until) else { continue };
        if latest_gap_end.replace(until) != Some(until) {
            recovery.looked_up.clear();
            pauses = PAUSES.build();
        } else if Instant::now() < retry_at {
            continue;
        }
        if let Err(error) = recovery.recover(&gaps, until).await {
            tracing::warn!(%error, "cannot recover what was missed; trying again");
        }
        retry_at = Instant::now() + pauses.next().unwrap_or(LONGEST_PAUSE);
    }
}

/// Oldest first. Gaps older than the cache's life are left out.
fn unrecovered(store: &Snapshot, source: &Source) -> Result<Vec<Gap>, StoreError> {
    let mut gaps = store.gaps(source, clock::now() - CACHE_LIFE, None, MAX_GAPS)?;
    gaps.retain(|gap| !gap.recovered);
    Ok(gaps)
}

struct Recovery<'a> {
    master: &'a Master,
    cache: JobCache<'a>,
    /// The jobs that need no second look-up for the latest gap.
    looked_up: BTreeMap<Jid, LookUp>,
}

impl Recovery<'_> {
    /// Marks are stored only at the end, so a recovery that is cut short is done again.
    async fn recover(&mut self, gaps: &[Gap], until: Time) -> Result<()> {
        let master = self.master;
        let source = master.handle.source.clone();
        let since = gaps.iter().map(|gap| gap.since).min().unwrap_or(until);
        if master.account.is_some() || self.cache.disk().await.is_some() {
            sleep(CACHE_LAG.saturating_sub(clock::now().since(until))).await;
        }

        // Running jobs come first: people are waiting for them, and their deadlines are held until `CaughtUp`.
        let mut known = master.read(|store, source| store.jobs_with_deadlines(source)).await?;
        let all_running_read = match self.look_up_all(&known).await {
            // The cache may have a return that we could not store, so the deadlines must go on waiting.
            Err(error) if error.is::<SubmitError>() || error.is::<StoreError>() => return Err(error),
            looked_up => looked_up,
        };
        master.core.journal.submit(Submission::CaughtUp(source.clone(), until)).await?;
        let all_running_read = all_running_read?;

        let ended = master.core.reader.read(move |store| ended_unanswered(store, since)).await?;
        let all_known_read = self.look_up_all(&ended).await? && all_running_read;
        known.extend(ended);

        let recovered = self.recover_missed(gaps, since).await;
        let marked = recovered.as_deref().ok().filter(|_| all_known_read).unwrap_or_default().to_vec();
        if marked.len() < gaps.len() {
            self.mark_jobs(known, until).await?;
        }
        if !marked.is_empty() {
            let journal = &master.core.journal;
            journal
                .edit(move |store| marked.iter().try_for_each(|&until| store.mark_recovered(&source, until)))
                .await?;
        }
        recovered.map(drop)
    }

    /// False if a job was unreadable. The others are still looked up.
    async fn look_up_all(&mut self, jids: &[Jid]) -> Result<bool> {
        let mut all_read = true;
        for jid in jids {
            if !self.looked_up.contains_key(jid) {
                match self.cache.recover_job(jid).await? {
                    LookUp::Unreadable => all_read = false,
                    settled => _ = self.looked_up.insert(jid.clone(), settled),
                }
            }
        }
        Ok(all_read)
    }

    /// Marks each job that was read as recovered, even though its gap is not.
    async fn mark_jobs(&self, mut jids: Vec<Jid>, until: Time) -> Result<()> {
        jids.retain(|jid| self.looked_up.get(jid) == Some(&LookUp::Read));
        let reports: Vec<_> =
            jids.into_iter().map(|jid| Report::for_known_job(jid, Change::RecoveredUntil(until))).collect();
        if !reports.is_empty() {
            self.master.report(reports).await?;
        }
        Ok(())
    }

    /// Fetches the jobs that we missed. Gives the end of each gap that is now fully recovered.
    async fn recover_missed(&mut self, gaps: &[Gap], since: Time) -> Result<Vec<Time>> {
        let last_known = self.master.read(move |store, source| last_published(store, source, since)).await?;
        let Some(listing) = self.list(since, last_known).await? else { return Ok(Vec::new()) };
        let mut recovered = Vec::new();
        for gap in gaps {
            let Some(until) = gap.until else { continue };
            let mut missed = Vec::new();
            for job in &listing.jobs {
                let last_active = job.last_return_at.or(job.published_at);
                // A job that lies in the future was published before the clock was set back.
                let was_active =
                    job.published_at.is_none_or(|time| time <= until + CLOCK_MARGIN || time > clock::now())
                        && last_active.is_none_or(|time| time >= gap.since - CLOCK_MARGIN);
                let jid = self.master.jids.ours(&job.jid);
                if was_active
                    && self.master.core.reader.job(&jid).await?.is_none_or(|stored| may_lack_events(&stored.job))
                {
                    missed.push((job.published_at.is_some_and(|time| time < gap.since), jid));
                }
            }
            // Look-ups can be slow, so the jobs that began within the gap come before those of the margin.
            missed.sort_by_key(|&(is_earlier, _)| is_earlier);
            let missed: Vec<_> = missed.into_iter().map(|(_, jid)| jid).collect();
            if self.look_up_all(&missed).await? && reaches_back(&listing, gap.since, last_known) {
                recovered.push(until);
            }
        }
        Ok(recovered)
    }

    /// From the files if they reach back to the gap, or else through salt-api. None if there is no way to ask.
    async fn list(&mut self, since: Time, last_known: Option<Time>) -> Result<Option<Listing>> {
        let from = last_known.unwrap_or(since).min(since) - CLOCK_MARGIN;
        let on_disk = self.cache.disk().await.map(|disk| block_in_place(|| disk.list(from)));
        match (on_disk, &self.master.account) {
            (Some(Ok(listing)), _) if reaches_back(&listing, since, last_known) => Ok(Some(listing)),
            (_, Some(account)) => Ok(Some(list_through_api(account, from).await?)),
            (on_disk, None) => on_disk.transpose().map_err(disk_error),
        }
    }
}

/// Whether the cache would have every job since `since`. The master may keep its jobs elsewhere, or not at all, or not
/// for that long. A listed job from just before `since` rules that out. `last_known` is when our store says that such a
/// job was published.
fn reaches_back(listing: &Listing, since: Time, last_known: Option<Time>) -> bool {
    let is_from_before = |job: &CachedJob| job.published_at.is_some_and(|time| time <= since + CLOCK_MARGIN);
    let is_recent = |job: &&CachedJob| {
        last_known.is_none_or(|known| job.last_return_at.or(job.published_at) >= Some(known - CLOCK_MARGIN))
    };
    let has_job_from_before = listing.jobs.iter().filter(is_recent).any(is_from_before);
    let is_likely = last_known.is_none() && listing.is_in_use && clock::now().since(since) < CACHE_LIFE;
    listing.is_complete && (has_job_from_before || is_likely)
}

/// When the last job before `since` was published, if the cache should still have it.
fn last_published(store: &Snapshot, source: &Source, since: Time) -> Result<Option<Time>, StoreError> {
    let name = Some(Globs::literal(source.name.as_deref().unwrap_or(source.kind.as_str())));
    let from = Some(clock::now() - CACHE_LIFE / 2);
    let query = JobFilter { source: name, since: from, until: Some(since), limit: FIRST_LISTING, ..Default::default() };
    // Salt lists no runner that has not returned, and never the duplicate job of a wheel call.
    let is_listed = |job: &Job, fun| job.source == *source && job.is_announced() && !runs_on_master(fun);
    let jobs = store.jobs(&query)?;
    Ok(jobs.iter().filter(|one| is_listed(&one.stored.job, &one.call.fun)).map(|one| one.stored.job.published_at).max())
}

fn may_lack_events(job: &Job) -> bool {
    job.source.kind != SourceKind::Salt
        || job.counts.awaited() + job.counts.timed_out + job.counts.skipped > 0
        || job.is_open()
        || matches!(job.origin, None | Some(Origin::PublishNotSeen))
}

/// Recent jobs with a minion that timed out, or whose wave we did not see, and that may have answered since.
fn ended_unanswered(store: &Snapshot, since: Time) -> Result<Vec<Jid>, StoreError> {
    let status = Some(Globs::any_of(&[JobStatus::Failed, JobStatus::TimedOut].map(JobStatus::as_str)));
    let source = SourceKind::Salt.as_str().parse().ok();
    let since = Some(since - CACHE_LIFE);
    let query = JobFilter { status, source, since, limit: MAX_EARLIER_JOBS, ..JobFilter::default() };
    let jobs = store.jobs(&query)?.into_iter().map(|listed| listed.stored.job);
    Ok(jobs.filter(|job| job.counts.timed_out + job.counts.skipped > 0).map(|job| job.jid).collect())
}

/// Asks for ever more of the newest jobs. Salt can list by time too, but fails to once a cached jid is not a date.
async fn list_through_api(account: &Account, since: Time) -> Result<Listing, ApiError> {
    let mut entries = Vec::new();
    let (mut count, mut was_trimmed) = (FIRST_LISTING, false);
    let is_complete = loop {
        match account.call_within(&own_calls::newest_jobs_call(count), LOOK_UP_LIMIT).await? {
            Value::Array(listed) => entries = listed,
            // Jobs with large arguments can make even the first list too long.
            trimmed if trimmed == TRIMMED && entries.is_empty() && count > 1 => {
                (count, was_trimmed) = (count / 2, true);
                continue;
            }
            trimmed if trimmed == TRIMMED && !entries.is_empty() => (count, was_trimmed) = (entries.len(), true),
            _ => return Err(ApiError::Failed("the job cache could not be listed".into())),
        }
        if entries.len() < count || entries.iter().filter_map(cache::start_time).any(|time| time < since) {
            break true;
        }
        if was_trimmed {
            tracing::warn!(
                "recovering only the newest {count} jobs: a longer list is above the master's max_event_size"
            );
            break false;
        }
        count *= 2;
    };
    let is_look_up = |entry: &Value| {
        let fun = joined(&entry["Function"]);
        is_only_evidence(&fun) || (own_calls::is_look_up(&fun) && entry["User"] == *account.credentials.user)
    };
    let jobs = entries.iter().filter(|entry| !is_look_up(entry)).map(|entry| CachedJob {
        jid: plain(&entry["JID"]),
        published_at: cache::start_time(entry),
        last_return_at: None,
    });
    Ok(Listing { jobs: jobs.collect(), is_complete, is_in_use: true })
}
