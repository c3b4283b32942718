//! A batch begins with a ping of its target, and runs only on the minions that answer.
//!
//! Salt 3008 then names the batch. Before that, each wave is a job of its own, aimed at a list.

use std::collections::{BTreeSet, VecDeque};

use super::{BatchPing, Link, SOON, remember};
use crate::job::{Announcement, Call, Jid, MinionId, Time};

#[derive(Default)]
pub struct Pings(VecDeque<Ping>);

struct Ping {
    jid: Jid,
    call: Call,
    guessed: bool,
    missing: Vec<MinionId>,
    silent: BTreeSet<MinionId>,
    not_yet_run: BTreeSet<MinionId>,
    /// When it was published, or last answered.
    heard_at: Time,
    first_wave: Option<(Jid, Call)>,
    /// Every minion that it was sent to.
    listed: Vec<MinionId>,
}

impl Pings {
    pub fn add(&mut self, jid: &Jid, announcement: &Announcement, now: Time) {
        let listed = BTreeSet::from_iter(announcement.minions.iter().cloned());
        let ping = Ping {
            jid: jid.clone(),
            call: announcement.call.clone(),
            guessed: announcement.guessed,
            missing: announcement.missing.clone(),
            silent: listed.clone(),
            not_yet_run: listed,
            heard_at: now,
            first_wave: None,
            listed: announcement.minions.clone(),
        };
        remember(&mut self.0, ping);
    }

    pub fn answered(&mut self, jid: &Jid, minion: &MinionId, now: Time) {
        if let Some(ping) = self.0.iter_mut().find(|ping| ping.jid == *jid) {
            ping.silent.remove(minion);
            ping.heard_at = now;
        }
    }

    /// The latest ping of this target. Its age says nothing: a batch waits for dead minions as long as it is told to.
    pub fn take_for_batch(&mut self, batch: &Announcement, total: usize) -> Option<(Jid, BatchPing)> {
        let reached_all = |ping: &Ping| {
            let listed: BTreeSet<_> = ping.listed.iter().collect();
            ping.guessed || batch.later.iter().all(|minion| listed.contains(minion))
        };
        let has_same_target = |ping: &Ping| ping.call.tgt == batch.call.tgt && reached_all(ping);
        // Salt's client spells a nodegroup out in the ping, and not in the batch. Only the minions then agree.
        let may_be_nodegroup = |ping: &Ping| {
            matches!(ping.call.tgt_type.as_deref(), Some("compound" | "list"))
                && ping.listed.len() - ping.silent.len() == total
                && reached_all(ping)
        };
        let index = self.0.iter().rposition(has_same_target).or_else(|| self.0.iter().rposition(may_be_nodegroup))?;
        let Ping { jid, guessed, missing, silent, mut listed, .. } = self.0.remove(index)?;
        listed.retain(|minion| !silent.contains(minion));
        let ping =
            BatchPing { answered: listed, silent: Vec::from_iter(silent), missing, guessed, ..BatchPing::default() };
        Some((jid, ping))
    }

    /// One list after a ping is too common to mean anything, so links are made from the second wave on.
    pub fn wave(&mut self, jid: &Jid, announcement: &Announcement, now: Time) -> Vec<Link> {
        let Announcement { call, minions, .. } = announcement;
        let continues = |ping: &&mut Ping| {
            ping.call.user == call.user
                && minions.iter().all(|minion| ping.not_yet_run.contains(minion))
                && match &ping.first_wave {
                    Some((first, its)) => first != jid && its.fun == call.fun && its.arg.get() == call.arg.get(),
                    None => now.since(ping.heard_at) <= SOON,
                }
        };
        let is_list = call.tgt_type.as_deref() == Some("list") && !minions.is_empty();
        let Some(ping) = self.0.iter_mut().rev().filter(|_| is_list).find(continues) else { return Vec::new() };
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
