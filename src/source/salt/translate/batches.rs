//! Salt 3008's batch events.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::Translator;
use crate::job::{Announcement, Batch, Change, Jid, JobStatus, Pacing, Parent, Report};
use crate::source::salt::bus::event::{BusEvent, kwarg_is_true, minions};

impl Translator {
    /// Salt 3008 runs all waves of a batch under one jid, which stays open until the batch says that it is over.
    pub(super) fn batch(&mut self, jid: Jid, phase: &str, mut event: BusEvent) {
        let state = event.data.swap_remove("state").unwrap_or_default();
        event.data.insert("arg".into(), state["arg"].clone());
        let call = event.call("arg");
        let queued = kwarg_is_true(event.list("arg"), "queue");
        // A batch that the master drives lists its minions only as they are asked, or abandoned.
        let later = minions(state.get("all_minions").unwrap_or(event.get("abandoned_pending")));
        let wave_pause = state["batch_wait"].as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let batch = Some(Batch { pacing: pacing(&state), is_ours: false, stop_jid: Some(jid.clone()) });
        let announcement =
            Announcement { call, later, queued, wave_pause, batch, open: true, ..Announcement::default() };
        if phase == "new" {
            return self.new_batch(jid, announcement, &event);
        }
        // A minion whose wave fell into a gap would otherwise be said never to have run.
        let done = state["done"].as_object().map(|done| done.len() as u64).or(event.get("completed").as_u64());
        let total = state["all_minions"].as_array().map(|all| all.len() as u64).or(event.get("total_minions").as_u64());
        let all_were_asked = phase == "complete" && total.is_some() && done == total;
        self.out.add(jid.clone(), Change::Announced(Announcement { all_were_asked, ..announcement }));
        // Salt also calls a batch complete when it is interrupted. Minions that never had their turn then fail the job.
        let reason = match state.get("halted_reason").unwrap_or(event.get("reason")).as_str() {
            Some("failhard") => "the batch stopped at a failure, as --failhard asks",
            _ => "the batch was stopped",
        };
        let verdict = (phase == "halted").then_some(JobStatus::Failed);
        self.out.add(jid, Change::Closed { verdict, reason: Some(reason.into()) });
    }

    /// A batch lists only the minions that answered its ping. The ping, or a list target, names the others.
    fn new_batch(&mut self, jid: Jid, mut batch: Announcement, event: &BusEvent) {
        let total = event.get("total_minions").as_u64().and_then(|total| total.try_into().ok());
        let mut targeted = minions(event.get("tgt"));
        let mut link = None;
        if let Some(ping) = self.linker.pings.take_for_batch(&batch, total.unwrap_or(batch.later.len())) {
            targeted = ping.job.minions.into_iter().filter(|minion| !ping.silent.contains(minion)).collect();
            if batch.later.is_empty() {
                batch.later = targeted.clone();
            }
            targeted.extend(ping.silent);
            // The batch's own event names the system user, even if an account sent it through salt-api.
            batch.call.user = ping.job.call.user.or(batch.call.user);
            batch.missing = ping.job.missing;
            batch.guessed = ping.job.guessed;
            let orchestration = self.linker.orchestrations.adopt_batch(&ping.jid, &jid);
            batch.parent = orchestration.map(|jid| Parent { jid, inferred: true });
            link = Some((ping.jid, jid.clone()));
        }
        if !batch.later.is_empty() {
            let to_run: BTreeSet<_> = batch.later.iter().collect();
            batch.left_out = targeted.into_iter().filter(|minion| !to_run.contains(minion)).collect();
        }
        self.out.drafts.push(Report::new(jid, Change::Announced(batch)));
        self.out.infer(link);
    }
}

/// None for a batch that the master drives, whose events do not say.
fn pacing(state: &Value) -> Option<Pacing> {
    let batch = state["batch_size"].to_string().parse().ok()?;
    // salt-api takes only whole seconds, so a re-run waits a little longer rather than a little less.
    let batch_wait = state["batch_wait"].as_f64()?.ceil() as u64;
    Some(Pacing { batch, batch_wait, failhard: state["failhard"] == true })
}
