//! Asks silent minions whether they still run a job. The answers come on the bus, like those to anyone's probes.
//!
//! Rounds start `probe_after` apart and back off to twice that, so a minion that dies in a long job is noticed within
//! four times `probe_after`. The rate depends only on the jobs, never on who is watching.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::api::{Account, lowstate};
use super::own_calls::{PROBE, RUNNER_PROBE, runner_call};
use super::{Master, runs_on_master};
use crate::job::{Change, Jid, Minion, MinionId, OutageCause, Source};
use crate::store::{MinionFilter, Snapshot, StoreError, StoredJob};
use crate::system::clock;

/// After this long, minions that left a probe unanswered are asked once more.
const FOLLOW_UP: Duration = Duration::from_secs(10);

struct Schedule {
    round_at: Instant,
    follow_up_at: Option<Instant>,
    interval: Duration,
}

impl Schedule {
    fn is_due(&self, now: Instant) -> bool {
        self.round_at <= now || self.follow_up_at.is_some_and(|at| at <= now)
    }
}

pub async fn run(master: &Master, account: &Account) {
    let mut prober = Prober { master, account, schedules: BTreeMap::new(), runners_probed_at: None };
    let mut fault = None;
    loop {
        sleep((master.config.probe_after / 8).min(Duration::from_millis(500))).await;
        match prober.tick().await.map_err(|error| error.to_string()) {
            Err(error) if fault.as_ref() != Some(&error) => {
                tracing::warn!(error, "cannot probe silent minions");
                fault = Some(error);
            }
            Err(_) | Ok(false) => {}
            Ok(true) => fault = None,
        }
    }
}

struct Prober<'a> {
    master: &'a Master,
    account: &'a Account,
    schedules: BTreeMap<Jid, Schedule>,
    runners_probed_at: Option<Instant>,
}

impl Prober<'_> {
    /// True if it sent a probe.
    async fn tick(&mut self) -> Result<bool> {
        let config = &self.master.config;
        // Only the socket shows a restart of the master.
        let settling = if config.socket.is_some() { 4 * config.probe_after } else { Duration::ZERO };
        let running = self.master.read(move |store, source| jobs_to_probe(store, source, settling)).await?;
        self.schedules.retain(|jid, _| running.binary_search(jid).is_ok());
        let mut has_probed = false;
        for jid in running {
            let now = Instant::now();
            if self.schedules.get(&jid).is_none_or(|schedule| schedule.is_due(now)) {
                has_probed |= self.probe_job(jid, now).await?;
            }
        }
        Ok(has_probed)
    }

    async fn probe_job(&mut self, jid: Jid, now: Instant) -> Result<bool> {
        let master = self.master;
        let Some(job) = master.read_job(&jid, MinionFilter::awaited()).await? else { return Ok(false) };
        // Even after backing off, an answer must come in time to renew the deadline.
        let longest = (2 * master.config.probe_after).min(job.job.timeout / 2);
        let first = master.config.probe_after.min(longest);
        let age = clock::now().since(job.job.published_at);
        let initial = Schedule { round_at: now + first.saturating_sub(age), follow_up_at: None, interval: first };
        let schedule = self.schedules.entry(jid.clone()).or_insert(initial);

        let is_round = schedule.round_at <= now;
        if is_round {
            schedule.interval = (schedule.interval * 3 / 2).min(longest);
            schedule.round_at = now + schedule.interval;
            schedule.follow_up_at = Some(now + FOLLOW_UP.min(first));
        } else if schedule.follow_up_at.take().is_none() {
            return Ok(false);
        }

        if job.minions.iter().any(|(_, minion)| minion.denies_running()) {
            master.look_ups.add(jid.clone());
        }
        let is_silent = |minion: &Minion| minion.heard_at.is_none_or(|at| clock::now().since(at) >= first / 2);
        let is_asked = |minion: &Minion| {
            minion.probes_unanswered().is_some_and(|count| if is_round { is_silent(minion) } else { count > 0 })
        };
        let asked = master.by_salt_jid(&job, is_asked);
        if !asked.is_empty() && runs_on_master(&job.call.fun) {
            return self.probe_runners(now, first).await;
        }
        for (salt_jid, minions) in &asked {
            self.probe_minions(&jid, salt_jid, minions.clone()).await?;
        }
        Ok(!asked.is_empty())
    }

    async fn probe_minions(&self, jid: &Jid, salt_jid: &str, asked: Vec<MinionId>) -> Result<()> {
        let resources = self.mark_resources(jid).await?;
        let (resources, minions): (Vec<_>, Vec<_>) =
            asked.into_iter().partition(|id| resources.binary_search(id).is_ok());
        let of_minions = (!minions.is_empty()).then(|| lowstate::about_job(PROBE, salt_jid, &minions));
        for mut probe in of_minions.into_iter().chain(self.master.resources.probe(salt_jid, &resources)) {
            // The answers repeat the job's arguments, and nobody will ever look them up.
            probe["nocache"] = true.into();
            self.account.call(&probe).await?;
        }
        Ok(())
    }

    /// One call lists all runners, and costs the master a process, so jobs whose rounds are close share it.
    async fn probe_runners(&mut self, now: Instant, interval: Duration) -> Result<bool> {
        if self.runners_probed_at.is_some_and(|at| now.duration_since(at) < interval / 2) {
            return Ok(false);
        }
        self.runners_probed_at = Some(now);
        self.account.call(&runner_call(RUNNER_PROBE)).await?;
        Ok(true)
    }

    /// Gives the job's resources, sorted. They may have become known only after it was published.
    async fn mark_resources(&self, jid: &Jid) -> Result<Vec<MinionId>> {
        if self.master.resources.is_empty() {
            return Ok(Vec::new());
        }
        let Some(StoredJob { key, .. }) = self.master.core.reader.job(jid).await? else { return Ok(Vec::new()) };
        let roster = self.master.core.reader.read(move |store| store.roster(key)).await?;
        let resources = self.master.resources.among(&roster);
        if !resources.is_empty() {
            self.master.report_change(jid, Change::Managed(resources.clone())).await?;
        }
        Ok(resources)
    }
}

/// Sorted. Empty while the bus is down, as answers would be lost. Also empty for `settling` after a restart of the
/// master, as minions by default take up to a minute to reconnect.
fn jobs_to_probe(store: &Snapshot, source: &Source, settling: Duration) -> Result<Vec<Jid>, StoreError> {
    let is_up = store.source(source)?.0.is_up();
    let recently = clock::now() - settling;
    if !is_up || store.gaps(source, recently, None, 1)?.iter().any(|gap| gap.reason != OutageCause::NotRunning) {
        return Ok(Vec::new());
    }
    store.jobs_with_deadlines(source)
}
