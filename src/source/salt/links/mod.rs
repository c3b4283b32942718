//! Guesses which jobs belong to one action, where Salt does not say. Every link made here is marked as inferred.
//!
//! The state is in memory only. A restart loses guesses, but no job.

mod orchestrations;
mod pings;
mod stage;

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use serde_json::Value;

use super::bus::event::argument;
use crate::job::{Announcement, Call, Functions, Jid, MinionId, Time};
use orchestrations::Orchestrations;
use pings::Pings;

/// How many orchestrations, stages, jobs of a stage and pings are kept.
const KEPT: usize = 64;

/// How soon after its ping or its stage's event a job must be published.
const MAX_DELAY: Duration = Duration::from_secs(30);

/// A child and its parent.
pub type Link = (Jid, Jid);

#[derive(Default)]
pub struct Linker {
    pub orchestrations: Orchestrations,
    pub pings: Pings,
    last_wheel_call: Option<(Jid, Functions)>,
}

/// Removes and gives the oldest item, if there are now more than `limit`.
pub fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, limit: usize) -> Option<T> {
    queue.push_back(item);
    if queue.len() > limit { queue.pop_front() } else { None }
}

/// Whether the job is aimed at a list of minions that all await their turn in a batch.
fn is_wave(job: &Announcement, not_yet_run: &BTreeSet<MinionId>) -> bool {
    job.call.tgt_type.as_deref() == Some("list")
        && !job.minions.is_empty()
        && job.minions.iter().all(|minion| not_yet_run.contains(minion))
}

impl Linker {
    pub fn announced(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        let call = &announcement.call;
        let mut links = self.orchestrations.adopt(jid, announcement, now);
        if self.orchestrations.parent_of(jid).is_none() {
            links = match self.wheel_duplicate(jid, call) {
                Some(link) => vec![link],
                None => self.pings.wave(jid, announcement, now),
            };
        }
        let fun = call.fun.only().unwrap_or_default();
        if fun.starts_with("runner.state.orch") || fun == "runner.state.sls" {
            self.orchestrations.begin(jid);
        } else if fun == "runner.salt.execute" {
            let args: Vec<Value> = serde_json::from_str(call.arg.get()).unwrap_or_default();
            let argument = |position, name| argument(&args, position, name).unwrap_or_default();
            self.orchestrations.begin_single_stage(jid, argument(1, "fun"), argument(0, "tgt"), now);
        } else if fun == "test.ping" && links.is_empty() {
            self.pings.add(jid, announcement, now);
        }
        links
    }

    /// Before 3008, salt-api fires two jobs per wheel call, the second as the user `UNKNOWN`.
    fn wheel_duplicate(&mut self, jid: &Jid, call: &Call) -> Option<Link> {
        if !call.fun.only()?.starts_with("wheel.") {
            return None;
        }
        let (first, fun) = self.last_wheel_call.replace((jid.clone(), call.fun.clone()))?;
        (fun == call.fun && call.user.as_deref() == Some("UNKNOWN")).then(|| (jid.clone(), first))
    }
}
