//! A batch begins with a ping of its target, and runs only on the minions that answer.
//!
//! Salt 3008 then names the batch. Before that, each wave is a job of its own, aimed at a list.

use std::collections::{BTreeSet, VecDeque};

use super::{KEPT, Link, MAX_DELAY, is_wave, push_bounded};
use crate::job::{Announcement, Call, Jid, MinionId, Time};

#[derive(Default)]
pub struct Pings(VecDeque<Ping>);

pub struct Ping {
    pub jid: Jid,
    pub job: Announcement,
    pub silent: BTreeSet<MinionId>,
    not_yet_run: BTreeSet<MinionId>,
    /// When it was published, or last answered.
    active_at: Time,
    first_wave: Option<(Jid, Call)>,
}

impl Pings {
    pub fn add(&mut self, jid: &Jid, job: &Announcement, now: Time) {
        let silent: BTreeSet<_> = job.minions.iter().cloned().collect();
        let not_yet_run = silent.clone();
        let ping = Ping { jid: jid.clone(), job: job.clone(), silent, not_yet_run, active_at: now, first_wave: None };
        push_bounded(&mut self.0, ping, KEPT);
    }

    pub fn answered(&mut self, jid: &Jid, minion: &MinionId, now: Time) {
        if let Some(ping) = self.0.iter_mut().find(|ping| ping.jid == *jid) {
            ping.silent.remove(minion);
            ping.active_at = now;
        }
    }

    /// The latest ping of the batch's target, which `total` minions answered. Its age does not matter, as a batch waits
    /// for dead minions as long as it is told to.
    pub fn take_for_batch(&mut self, batch: &Announcement, total: usize) -> Option<Ping> {
        let reached_all = |ping: &Ping| {
            let listed: BTreeSet<_> = ping.job.minions.iter().collect();
            ping.job.guessed || batch.later.iter().all(|minion| listed.contains(minion))
        };
        let has_same_target = |ping: &Ping| ping.job.call.tgt == batch.call.tgt && reached_all(ping);
        // Salt's client expands a nodegroup in the ping but not in the batch, so only their minions can be compared.
        let may_be_nodegroup = |ping: &Ping| {
            matches!(ping.job.call.tgt_type.as_deref(), Some("compound" | "list"))
                && ping.job.minions.len() - ping.silent.len() == total
                && reached_all(ping)
        };
        let index = self.0.iter().rposition(has_same_target).or_else(|| self.0.iter().rposition(may_be_nodegroup))?;
        self.0.remove(index)
    }

    /// A ping is often followed by an unrelated job on a list, so links are made only from the second wave on.
    pub fn wave(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        let Announcement { call, minions, .. } = announcement;
        let continues = |ping: &&mut Ping| {
            ping.job.call.user == call.user
                && is_wave(announcement, &ping.not_yet_run)
                && match &ping.first_wave {
                    Some((first, its)) => first != jid && its.fun == call.fun && its.arg.get() == call.arg.get(),
                    None => now.since(ping.active_at) <= MAX_DELAY,
                }
        };
        let Some(ping) = self.0.iter_mut().rfind(continues) else { return Vec::new() };
        for minion in minions {
            ping.not_yet_run.remove(minion);
        }
        match &ping.first_wave {
            Some((first, _)) => vec![(ping.jid.clone(), first.clone()), (jid.clone(), first.clone())],
            None => {
                ping.first_wave = Some((jid.clone(), call.clone()));
                Vec::new()
            }
        }
    }
}
