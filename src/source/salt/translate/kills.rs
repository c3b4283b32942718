//! Jobs that stop other jobs.

use std::sync::LazyLock;

use regex::Regex;

use super::Translator;
use crate::job::{Change, Jid, MinionId, Outcome, Stop};
use crate::source::salt::bus::event::BusEvent;
use crate::source::salt::links::push_bounded;
use crate::source::salt::own_calls::KILL;

const KILLERS: &[&str] =
    &[KILL, "saltutil.term_job", "saltutil.signal_job", "saltutil.kill_all_jobs", "saltutil.term_all_jobs"];

/// Makes a state run return early, as if it had run to its end.
const SOFT_KILL: &str = "state.soft_kill";
const RUNNER_SOFT_KILL: &str = "runner.state.soft_kill";
const MAX_SOFT_KILLS: usize = 10_000;

/// Only signals that end a job: `signal_job` can send others.
static SIGNALLED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^Signal (2|9|15) sent to job (.+) at pid \d+$").expect("a valid regex"));

impl Translator {
    pub(super) fn note_soft_kill(&mut self, minion: &MinionId, event: &BusEvent) {
        let named = || self.jid_argument(event, "fun_args");
        let target = match event.fun() {
            SOFT_KILL => named(),
            RUNNER_SOFT_KILL => named().and_then(|run| self.linker.orchestrations.job_of_run(&run)),
            _ => None,
        };
        if let Some(jid) = target.filter(|_| event.get("success") != false) {
            push_bounded(&mut self.soft_kills, (jid, minion.clone()), MAX_SOFT_KILLS);
        }
    }

    /// The error of a run that was told to stop early. None if its progress shows that it ran every state anyway.
    pub(super) fn soft_killed(&mut self, jid: &Jid, minion: &MinionId, outcome: &Outcome) -> Option<String> {
        self.soft_kills.remove(self.soft_kills.iter().position(|(one, on)| one == jid && on == minion)?);
        let total = self.early.iter().rev().find_map(|(_, report)| match &report.change {
            Change::Progressed(on, progress) if report.jid == *jid && on == minion => progress.total,
            _ => None,
        });
        let ran = outcome.steps.len() as u64;
        match total {
            Some(total) if ran >= total => None,
            Some(total) => Some(format!("stopped with {SOFT_KILL} after {ran} of {total} states")),
            None => Some(format!("told to stop with {SOFT_KILL}; {ran} states ran, and others may not have")),
        }
    }

    /// A killed job sends no return. The only trace is the return of the job that killed it.
    pub(super) fn kills(&mut self, minion: &MinionId, event: &BusEvent) {
        let Some(fun) = KILLERS.iter().find(|&&fun| fun == event.fun()) else { return };
        let by = event.get("user").as_str().map_or_else(String::new, |user| format!(" by {user}"));
        for found in event.list("return").iter().filter_map(|line| SIGNALLED.captures(line.as_str()?)) {
            let reason = format!("stopped{by} with {fun} (signal {})", &found[1]);
            let stopped = Change::Stopped { minion: minion.clone(), stop: Stop::Killed, reason };
            self.out.add(self.jids.ours(&found[2]), stopped);
        }
    }
}
