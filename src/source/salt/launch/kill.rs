//! Killing a job: what Salt can stop, and what it cannot.

use serde_json::json;

use super::Result;
use super::limits::check_functions;
use crate::job::text::names;
use crate::job::{Action, Change, Jid, JobStatus, Minion};
use crate::source::salt::api::lowstate;
use crate::source::salt::own_calls::{KILL, STOP_BATCH, runner_call};
use crate::source::salt::{Master, runs_on_master};
use crate::source::{Caller, KillPlan, LaunchError};
use crate::store::{AuditAction, MinionFilter, WholeJob};

pub fn plan(whole: &WholeJob) -> Result<KillPlan> {
    let WholeJob { job, call, .. } = whole;
    let nothing = |why: String| Err(LaunchError::NothingToKill(why));
    if runs_on_master(&call.fun) && job.status() == JobStatus::Running {
        return nothing("this job runs on the master, where Salt offers no way to stop it".into());
    }
    let is_asked = |minion: &Minion| minion.may_be_killed() && (minion.wave.is_some() || !job.is_our_batch());
    let minions = if runs_on_master(&call.fun) { Vec::new() } else { whole.minions_that(is_asked) };
    let waiting = whole.minions_that(Minion::awaits_turn);
    let spared = if stop_jid(whole).is_some() { waiting.len() } else { 0 };

    let mut warnings = Vec::new();
    if waiting.len() > spared {
        let why = match job.is_partial() {
            true => "the batch has others' minions too, so you cannot stop it",
            false => "Salt can stop a batch only from version 3008 on, once it has begun",
        };
        warnings.push(format!("Later waves will still run, on {}: {why}", names(&waiting)));
    }
    if minions.is_empty() && spared == 0 {
        return nothing(match (job.status(), warnings.first()) {
            (JobStatus::Running, Some(warning)) => format!("no minion is running this job just now. {warning}"),
            (JobStatus::Running, None) => "no minion still runs this job".into(),
            (status, _) => format!("no minion still runs this job: it has finished as {status}"),
        });
    }

    let queued = whole.minions_that(|minion| minion.may_be_queued(job));
    if !queued.is_empty() {
        warnings.push(format!(
            "A run that is still queued cannot be killed, and will start later. It may be queued on {}",
            names(&queued)
        ));
    }
    let silent = whole.minions_that(|minion| is_asked(minion) && !minion.status.is_awaited());
    if !silent.is_empty() {
        warnings.push(format!(
            "A minion that is hung or cut off does not get the kill. Nothing has come from {}",
            names(&silent)
        ));
    }
    // Before 3008, each wave is a job of its own, and so is each stage of an orchestration.
    if let Some(parent) = &job.parent {
        warnings.push(format!(
            "This job is part of job {parent}, whose later waves or stages may still run",
            parent = parent.jid
        ));
    } else if job.batch.is_none() && job.actions.launched_by.is_none() && call.tgt_type.as_deref() == Some("list") {
        warnings.push("If this job is a wave of a batch on Salt before 3008, the later waves will still run".into());
    }
    Ok(KillPlan { minions, spared, warnings })
}

fn stop_jid(WholeJob { job, .. }: &WholeJob) -> Option<&Jid> {
    job.batch.as_ref()?.stop_jid.as_ref().filter(|_| job.is_open())
}

impl Master {
    pub(super) async fn send_kill(&self, caller: &Caller, jid: &Jid) -> Result<(Jid, KillPlan)> {
        let mut job = self.read_to_kill(caller, jid).await?;
        check_functions(&caller.limits, &job.call.fun)?;
        let mut done = plan(&job)?;
        let mut kill_jid = None;
        let mut refusal = None;
        tracing::info!(%jid, by = caller.name, from = %caller.peer.0, "killing");
        let detail = format!("{} on {}", job.call.fun, names(&done.minions));
        self.core
            .journal
            .audit(caller.audit_entry(AuditAction::Kill, Some(jid), detail.trim_end_matches(" on ")))
            .await;

        // First, or else the end of the killed wave would start the next.
        if let Some(batch) = stop_jid(&job).filter(|_| done.spared > 0) {
            match self.stop_batch(caller, batch).await {
                Ok(stopper) => kill_jid = Some(stopper),
                Err(error) => {
                    done.spared = 0;
                    done.warnings.push(format!("Later waves may still run: {error}"));
                    refusal = Some(error);
                }
            }
            // Another wave may have been sent meanwhile.
            self.await_bus().await?;
            job = self.read_to_kill(caller, jid).await?;
        }

        done.minions.clear();
        for (salt_jid, minions) in self.by_salt_jid(&job, Minion::may_be_killed) {
            match self.call_as(caller, &lowstate::about_job(KILL, &salt_jid, &minions)).await {
                Ok(published) => {
                    kill_jid = published["jid"].as_str().map(|killer| self.jids.ours(killer)).or(kill_jid);
                    done.minions.extend(minions);
                }
                Err(error) => {
                    let error = self.refusal(caller, KILL, error);
                    done.warnings.push(format!("The kill may not have reached {}: {error}", names(&minions)));
                    refusal = Some(error);
                }
            }
        }
        if let Some(refusal) = &refusal {
            self.core.journal.audit(caller.audit_entry(AuditAction::KillFailed, Some(jid), &refusal.to_string())).await;
        }
        let kill_jid = kill_jid.ok_or(refusal.unwrap_or(LaunchError::NoMatch))?;
        done.minions.sort();
        let KillPlan { minions, warnings, .. } = done.clone();
        self.report_change(jid, Change::Acted(Action::KillSent { by: caller.name.clone(), minions, warnings })).await?;
        tracing::info!(%jid, by = caller.name, from = %caller.peer.0, "killed");
        Ok((kill_jid, done))
    }

    /// With only the minions that the caller may kill it on.
    async fn read_to_kill(&self, caller: &Caller, jid: &Jid) -> Result<WholeJob> {
        let (parts, grants, wanted) = (self.core.feed.parts(), caller.grants_to_kill.clone(), jid.clone());
        let read = self.core.reader.read(move |store| {
            let Some(stored) = store.job(&wanted)? else { return Ok(None) };
            let visibility = parts.visibility(store, &grants, &stored)?;
            let Some(stored) = visibility.cut(stored) else { return Ok(None) };
            let mut whole = store.whole_job(&stored, &MinionFilter::default())?;
            whole.minions.retain(|(id, _)| visibility.has(id));
            Ok(Some(whole))
        });
        read.await?.ok_or_else(|| LaunchError::NoSuchJob(jid.clone()))
    }

    /// Gives the jid of the runner that stopped it.
    async fn stop_batch(&self, caller: &Caller, batch: &Jid) -> Result<Jid> {
        let mut call = runner_call(STOP_BATCH);
        call["kwarg"] = json!({ "jid": self.jids.salt_jid(batch) });
        call["full_return"] = true.into();
        let answer = self.call_as(caller, &call).await.map_err(|error| self.refusal(caller, STOP_BATCH, error))?;
        let event = &answer["data"];
        let stopper = event["jid"].as_str().filter(|_| event["return"] == true);
        let failure = || LaunchError::NothingToKill("Salt did not stop the batch, which may have ended already".into());
        stopper.map(|jid| self.jids.ours(jid)).ok_or_else(failure)
    }
}
