//! Asks silent minions whether they still run a job. This only asks: the answers come on the bus like anyone's.
//!
//! Rounds start `probe_after` apart and back off to twice that, so a minion that dies in a long job is still
//! named within four times it. How often we ask depends on the jobs alone, and never on who is watching.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::api::{ANSWER_TIMEOUT, Account, lowstate};
use super::own_calls::{PROBE, RUNNER_PROBE};
use super::{Master, SaltError};
use crate::job::{Change, Jid, Minion, MinionId, OutageCause, Report, Source};
use crate::store::{MinionFilter, Snapshot, StoredJob};
use crate::system::clock;

/// When those who left a probe unanswered are asked once more.
const FOLLOW_UP: Duration = Duration::from_secs(10);

struct Schedule {
    round_at: Instant,
    follow_up_at: Option<Instant>,
    interval: Duration,
}

/// Never ends.
pub async fn run(master: &Master, account: &Account) {
    let probe_after = master.config.probe_after;
    let mut prober = Prober { master, account, probe_after, schedules: BTreeMap::new(), runners_probed_at: None };
    let mut fault = None;
    loop {
        sleep((probe_after / 8).min(Duration::from_millis(500))).await;
        match prober.tick().await.map_err(|error| error.to_string()) {
            Err(error) if fault.as_ref() != Some(&error) => {
                tracing::warn!(error = fault.insert(error), "cannot probe silent minions")
            }
            Err(_) | Ok(false) => {}
            Ok(true) => fault = None,
        }
    }
}

struct Prober<'a> {
    master: &'a Master,
    account: &'a Account,
    probe_after: Duration,
    schedules: BTreeMap<Jid, Schedule>,
    runners_probed_at: Option<Instant>,
}

impl Prober<'_> {
    /// True if it sent a probe.
    async fn tick(&mut self) -> Result<bool, SaltError> {
        let source = self.master.handle.source.clone();
        // Only the socket shows a restart of the master.
        let settling = if self.master.config.socket.is_some() { 4 * self.probe_after } else { Duration::ZERO };
        let running = self.master.core.reader.read(move |store| jobs_to_probe(store, &source, settling)).await?;
        self.schedules.retain(|jid, _| running.binary_search(jid).is_ok());
        let mut has_probed = false;
        for jid in running {
            let now = Instant::now();
            let is_due =
                |schedule: &Schedule| schedule.round_at <= now || schedule.follow_up_at.is_some_and(|at| at <= now);
            if self.schedules.get(&jid).is_none_or(is_due) {
                has_probed |= self.attend(jid, now).await?;
            }
        }
        Ok(has_probed)
    }

    async fn attend(&mut self, jid: Jid, now: Instant) -> Result<bool, SaltError> {
        let id = jid.clone();
        let Some(Awaited { stored, is_on_master, minions }) =
            self.master.core.reader.read(move |store| awaited(store, &id)).await?
        else {
            return Ok(false);
        };
        let job = &stored.job;
        // However it backs off, an answer must come in time to renew the deadline.
        let longest = (2 * self.probe_after).min(job.timeout / 2);
        let first = self.probe_after.min(longest);
        let age = clock::now().since(job.published_at);
        let schedule = self.schedules.entry(jid.clone()).or_insert(Schedule {
            round_at: now + first.saturating_sub(age),
            follow_up_at: None,
            interval: first,
        });

        let is_round = schedule.round_at <= now;
        if is_round {
            schedule.interval = (schedule.interval * 3 / 2).min(longest);
            (schedule.round_at, schedule.follow_up_at) = (now + schedule.interval, Some(now + FOLLOW_UP.min(first)));
        } else if schedule.follow_up_at.take().is_none() {
            return Ok(false);
        }

        if minions.iter().any(|(_, minion)| minion.denies_running()) {
            self.master.wanted.add(jid.clone());
        }
        let is_silent = |minion: &Minion| minion.heard_at.is_none_or(|at| clock::now().since(at) >= first / 2);
        let is_asked = |minion: &Minion| {
            minion.probes_unanswered().is_some_and(|count| if is_round { is_silent(minion) } else { count > 0 })
        };
        let asked: Vec<_> = minions.into_iter().filter(|(_, minion)| is_asked(minion)).map(|(id, _)| id).collect();
        let (Some(salt_jid), false) = (self.master.jids.salt_jid(&jid), asked.is_empty()) else { return Ok(false) };
        if is_on_master {
            return self.probe_runners(now, first).await;
        }

        let resources = self.mark_resources(&stored).await?;
        let (resources, asked): (Vec<_>, Vec<_>) =
            asked.into_iter().partition(|id| resources.binary_search(id).is_ok());
        let of_minions = (!asked.is_empty()).then(|| lowstate::about_job(PROBE, salt_jid, &asked));
        for probe in of_minions.into_iter().chain(self.master.resources.probe(salt_jid, &resources)) {
            self.send(probe).await?;
        }
        Ok(true)
    }

    async fn send(&self, mut probe: Value) -> Result<(), SaltError> {
        // The answers repeat the job's arguments, and nobody will ever look them up.
        probe["nocache"] = true.into();
        self.account.call(&probe, ANSWER_TIMEOUT).await?;
        Ok(())
    }

    /// One call lists all runners, and costs the master a process, so jobs whose rounds are close share it.
    async fn probe_runners(&mut self, now: Instant, interval: Duration) -> Result<bool, SaltError> {
        if self.runners_probed_at.is_some_and(|at| now.duration_since(at) < interval / 2) {
            return Ok(false);
        }
        self.runners_probed_at = Some(now);
        let call = json!({ "client": "runner", "fun": RUNNER_PROBE.trim_start_matches("runner.") });
        self.account.call(&call, ANSWER_TIMEOUT).await?;
        Ok(true)
    }

    /// Gives the job's resources, sorted. They may have become known only after it was published.
    async fn mark_resources(&self, stored: &StoredJob) -> Result<Vec<MinionId>, SaltError> {
        if self.master.resources.is_empty() {
            return Ok(Vec::new());
        }
        let key = stored.key;
        let resources =
            self.master.resources.among(&self.master.core.reader.read(move |store| store.roster(key)).await?);
        if !resources.is_empty() {
            self.master
                .report(vec![Report::for_known_job(stored.job.jid.clone(), Change::Managed(resources.clone()))])
                .await?;
        }
        Ok(resources)
    }
}

/// Sorted. None while answers could not be heard, or while minions may still be finding their way back to a master
/// that has restarted, which by default they spread over a minute.
fn jobs_to_probe(store: &Snapshot, source: &Source, settling: Duration) -> crate::store::Result<Vec<Jid>> {
    let is_up = store.source(source)?.0.is_up();
    let recently = clock::now() - settling;
    if !is_up || store.gaps(source, recently, None, 1)?.iter().any(|gap| gap.reason != OutageCause::NotRunning) {
        return Ok(Vec::new());
    }
    store.jobs_with_deadlines(source)
}

struct Awaited {
    stored: StoredJob,
    is_on_master: bool,
    minions: Vec<(MinionId, Minion)>,
}

fn awaited(store: &Snapshot, jid: &Jid) -> crate::store::Result<Option<Awaited>> {
    let Some(stored) = store.job(jid)? else { return Ok(None) };
    let query = MinionFilter::awaited();
    let is_on_master = super::runs_on_master(&store.call(stored.key)?.fun);
    Ok(Some(Awaited { is_on_master, minions: store.minions(stored.key, &query)?, stored }))
}
