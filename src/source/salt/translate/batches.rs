//! The events by which Salt 3008 tells of a batch.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::{Translation, Translator};
use crate::job::{Announcement, Change, Jid, JobStatus, Parent, Report};
use crate::source::salt::bus::event::{BusEvent, call, is_true, kwarg, list, minions};
use crate::source::salt::family::BatchPing;

impl Translator {
    /// Salt 3008 runs all waves of a batch under one jid, which stays open until the batch says that it is over.
    pub(super) fn batch(&mut self, jid: Jid, phase: &str, mut event: BusEvent, out: &mut Translation) {
        let state = event.data.swap_remove("state").unwrap_or_default();
        event.data.insert("arg".into(), state["arg"].clone());
        let call = call(&event.data, "arg");
        let queued = is_true(kwarg(list(state.get("arg")), "queue").as_ref());
        // A batch that the master drives lists its minions only as they are asked, or abandoned.
        let later = minions(state.get("all_minions").unwrap_or(event.get("abandoned_pending")));
        let wave_pause = state["batch_wait"].as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let mut announcement = Announcement { call, later, queued, wave_pause, open: true, ..Announcement::default() };
        if phase == "new" {
            let total = event.get("total_minions").as_u64().and_then(|total| total.try_into().ok());
            let ping = self.family.batch(&jid, &announcement, total.unwrap_or(announcement.later.len()));
            let link = ping.link.clone();
            add_those_left_out(&mut announcement, ping, event.get("tgt"));
            out.drafts.push(Report::new(jid, Change::Announced(announcement)));
            return out.infer(link);
        }
        out.for_known_job(jid.clone(), Change::Announced(announcement));
        // Salt also calls a batch complete when it is interrupted. Minions that never had their turn then fail the job.
        let reason = match state.get("halted_reason").unwrap_or(event.get("reason")).as_str() {
            Some("failhard") => "the batch stopped at a failure, as --failhard asks",
            _ => "the batch was stopped",
        };
        let verdict = (phase == "halted").then_some(JobStatus::Failed);
        out.for_known_job(jid, Change::Closed { verdict, reason: Some(reason.into()) });
    }
}

/// A batch lists only the minions that answered its ping. The others are in the ping, or in a target that is a list.
fn add_those_left_out(batch: &mut Announcement, ping: BatchPing, target: &Value) {
    if batch.later.is_empty() {
        batch.later = ping.answered.clone();
    }
    if !batch.later.is_empty() {
        let named = if ping.link.is_none() { minions(target) } else { Vec::new() };
        let to_run: BTreeSet<_> = batch.later.iter().collect();
        let targeted = [ping.answered, ping.silent, named].into_iter().flatten();
        batch.left_out = targeted.filter(|minion| !to_run.contains(minion)).collect();
    }
    batch.missing = ping.missing;
    batch.guessed = ping.guessed;
    batch.parent = ping.parent.map(|jid| Parent { jid, inferred: true });
}
