//! A batch. salt-api runs it, inside one long request, and goes on if we hang up.
//!
//! Salt takes no jid for a batch, so we store a job of our own first, and the journal counts Salt's waves toward that.
//! A retry finds that job, and so a batch is never sent twice.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::{Lowstate, POLL, Result, announcing, lowstate_of};
use crate::job::{Announcement, Batch, Call, Change, Jid, JobStatus, Minion, MinionId, Pacing, Report, SourceClock};
use crate::source::salt::Master;
use crate::source::salt::api::{ApiError, lowstate};
use crate::source::salt::bus::event::{joined, kwarg_is_true};
use crate::source::salt::own_calls::{NO_MINION, PROBE};
use crate::source::salt::translate::is_guessed;
use crate::source::{Caller, LaunchError, Launched, Order};
use crate::store::{Launch, MinionFilter, OpenBatch};
use crate::system::clock;

/// By default Salt waits 15 s for a minion that is down, and longer with syndics.
const ROLL_CALL_LIMIT: Duration = Duration::from_secs(60);

/// How long to wait for the last events of a batch that salt-api has finished.
const CATCH_UP: Duration = Duration::from_secs(30);

/// How often, and for how long, to ask whether salt-api has restarted.
const RESTART_POLL: Duration = Duration::from_secs(1);
const RESTART_WAIT: Duration = Duration::from_secs(600);

/// Held from the look for a batch with the same call until ours is stored, so that two cannot miss each other.
static STORING: Mutex<()> = Mutex::const_new(());

/// The minions that a target matches.
struct RollCall {
    up: Vec<MinionId>,
    down: Vec<MinionId>,
}

impl Master {
    pub(super) async fn send_batch(
        self: &Arc<Self>,
        caller: &Caller,
        launch: &mut Launch,
        order: &Order,
        pacing: Pacing,
    ) -> Result<Launched> {
        let jid = launch.jid.clone();
        let mut call = lowstate_of(order);
        lowstate::ask_for_state_events(&mut call);
        self.check_permission(caller, &call).await?;
        let RollCall { up, down } = self.roll_call(caller, &call).await?;
        let token = self.token_of(caller).await?;

        let mut event = announcing(String::new(), call.clone());
        event.data.insert("user".into(), json!(self.user_of(caller)));
        let announcement = Announcement {
            call: event.call("arg"),
            later: up.clone(),
            left_out: down,
            guessed: is_guessed(&event),
            queued: kwarg_is_true(event.list("arg"), "queue"),
            open: true,
            wave_pause: Some(pacing.wait()),
            batch: Some(Batch { pacing: Some(pacing), is_ours: true, stop_jid: None }),
            ..Announcement::default()
        };
        let report = self.core.redactor.redact(Report::new(jid.clone(), Change::Announced(announcement)));
        {
            let _one_at_a_time = STORING.lock().await;
            self.refuse_if_same_batch(report.call().cloned().unwrap_or_default(), up.clone()).await?;
            self.renew_lease(caller, launch).await?;
            self.report([report]).await?;
        }

        if !up.is_empty() {
            call.extend([
                ("client".into(), "local_batch".into()),
                ("tgt".into(), json!(up)),
                ("tgt_type".into(), "list".into()),
            ]);
            let (master, caller, jid) = (self.clone(), caller.clone(), jid.clone());
            tokio::spawn(async move {
                if let Err(error) = master.run_batch(&caller, &token, &jid, call).await {
                    tracing::warn!(%jid, %error, "cannot record the end of a batch");
                }
            });
        }
        Ok(Launched { jid, replayed: false })
    }

    /// If two batches have the same call and wait for the same minion, nothing can tell whose wave is whose.
    async fn refuse_if_same_batch(&self, call: Call, minions: Vec<MinionId>) -> Result<()> {
        let same = self.read(move |store, _| {
            let minions: BTreeSet<_> = minions.iter().collect();
            for (jid, _) in store.records::<Jid, OpenBatch>()? {
                let Some(stored) = store.job(&jid)?.filter(|stored| stored.job.takes_waves()) else { continue };
                let other = store.whole_job(&stored, &MinionFilter::default())?;
                let is_shared = |(id, minion): &(MinionId, Minion)| minion.awaits_turn() && minions.contains(id);
                if other.call.is_same_as(&call) && other.minions.iter().any(is_shared) {
                    return Ok(Some(jid));
                }
            }
            Ok(None)
        });
        same.await?.map_or(Ok(()), |jid| Err(LaunchError::SameBatch(jid)))
    }

    /// Aimed at no minion, so that Salt refuses now what it would otherwise refuse only after the job is stored.
    async fn check_permission(&self, caller: &Caller, call: &Lowstate) -> Result<()> {
        let on_nobody = |client, fun: &Value, arg: &Value| json!({ "client": client, "tgt": [NO_MINION], "tgt_type": "list", "fun": fun, "arg": arg, "kwarg": call.get("kwarg") });
        let refused = |fun: &str, error| self.refusal(caller, fun, error);
        let (fun, arg) = (&call["fun"], &call["arg"]);
        self.call_as(caller, &on_nobody("local_async", fun, arg))
            .await
            .map_err(|error| refused(&joined(fun), error))?;
        // A batch begins with a ping.
        self.call_as(caller, &on_nobody("local_batch", fun, arg)).await.map_err(|error| refused("test.ping", error))?;
        Ok(())
    }

    /// Asks with a probe, which is not recorded as a job and which every account may send.
    async fn roll_call(&self, caller: &Caller, call: &Lowstate) -> Result<RollCall> {
        let probe =
            json!({ "client": "local", "tgt": call["tgt"], "tgt_type": call["tgt_type"], "fun": PROBE, "arg": ["0"] });
        let answers = self.call_within(caller, &probe, ROLL_CALL_LIMIT).await?;
        let answers = answers.as_object().filter(|answers| !answers.is_empty()).ok_or(LaunchError::NoMatch)?;
        let that = |is_up| {
            answers
                .iter()
                .filter(move |(_, answer)| answer.is_object() == is_up)
                .map(|(id, _)| MinionId::lossy(id))
                .collect()
        };
        Ok(RollCall { up: that(true), down: that(false) })
    }

    async fn token_of(&self, caller: &Caller) -> Result<String> {
        match (&caller.token, &self.account) {
            (Some(token), _) => Ok(token.clone()),
            (None, Some(account)) => Ok(account.token(None).await?),
            (None, None) => Err(LaunchError::NoAccount),
        }
    }

    /// Sends the batch, and closes its job once no further wave can come. If that is unknown, the job times out.
    async fn run_batch(&self, caller: &Caller, token: &str, jid: &Jid, mut call: Lowstate) -> Result<()> {
        // This also shows which Salt the master is, by the roll call's events.
        self.await_bus().await?;
        let Some(stored) = self.core.reader.job(jid).await? else { return Ok(()) };
        if !self.resources.is_before_3008() {
            // Salt 3008 stops waiting for a minion after this long, even one that says that it is at work, and starts
            // the next wave. Its default of 10 s would make a rolling deploy run everywhere at once.
            call.insert("gather_job_timeout".into(), stored.job.timeout.as_secs().max(10).into());
        }
        let fun = joined(&call["fun"]);
        let answer = self.api()?.call_batch(token, &call.into()).await;
        if matches!(answer, Err(ApiError::Broken(_) | ApiError::Silent(_))) && !self.has_restarted(token).await? {
            return Ok(());
        }
        self.await_bus().await?;

        let Some(job) = self.read_job(jid, MinionFilter::default()).await? else { return Ok(()) };
        let has_begun = job.minions.iter().any(|(_, minion)| !minion.awaits_turn() && !minion.was_left_out());
        let closed = match answer {
            Ok(results) => {
                // If we missed a wave, its minions must not be said never to have run.
                let asked =
                    results.iter().filter_map(Value::as_object).flat_map(Map::keys).map(|id| MinionId::lossy(id));
                let waiting = job.minions_that(|minion| minion.awaits_turn());
                let minions = asked.filter(|id| waiting.binary_search(id).is_ok()).collect();
                self.report_change(jid, Change::Announced(Announcement { minions, ..Announcement::default() })).await?;
                Change::Closed { verdict: None, reason: None }
            }
            Err(error) if !has_begun && !error.is_unclear() => {
                let reason = format!("the batch did not start: {}", self.refusal(caller, &fun, error));
                Change::Closed { verdict: Some(JobStatus::Failed), reason: Some(reason) }
            }
            // salt-api publishes each wave with the token, which may have expired or been logged out.
            Err(error) if !error.is_unclear() => {
                let reason = format!("the batch was cut short, as Salt refused its next wave: {error}");
                Change::Closed { verdict: Some(JobStatus::Failed), reason: Some(reason) }
            }
            Err(error) => {
                tracing::warn!(%jid, %error, "salt-api ended a batch with an error");
                Change::Closed { verdict: None, reason: None }
            }
        };
        Ok(self.report_change(jid, closed).await?)
    }

    /// A batch ends with the salt-api that runs it, and a new salt-api knows none of the old one's tokens. A connection
    /// can also break, as at a proxy, while the batch goes on.
    async fn has_restarted(&self, token: &str) -> Result<bool> {
        let give_up_at = Instant::now() + RESTART_WAIT;
        while Instant::now() < give_up_at {
            sleep(RESTART_POLL).await;
            match self.api()?.check_token(token).await {
                Ok(()) => return Ok(false),
                Err(ApiError::BadToken) => return Ok(true),
                Err(_) => {}
            }
        }
        Ok(false)
    }

    /// Waits, within a limit, until every event that the master has fired so far is stored.
    pub(super) async fn await_bus(&self) -> Result<()> {
        let began = clock::now();
        let give_up_at = Instant::now() + CATCH_UP;
        while Instant::now() < give_up_at {
            let clock = self.read(|store, source| store.record::<SourceClock>(source)).await?.unwrap_or_default();
            if clock.is_read_until(began) {
                break;
            }
            sleep(POLL).await;
        }
        Ok(())
    }
}
