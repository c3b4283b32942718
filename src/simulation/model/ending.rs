//! What must hold in the end, once the faults are over and jobtide has had time to catch up.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Promise::{EveryMinionEnds, NoSilentGap, OneTruth};
use super::log::{Event, MinionState};
use super::{Checked, Model, require};
use crate::job::Time;
use crate::simulation::plan::PlannedJob;

/// An outage is dated by when it was noticed, unless the node was held up for over a second and a half.
const NOTICING_TIME: Duration = Duration::from_millis(1700);

impl Model {
    pub fn check_ending(&self) -> Checked {
        self.unheard_at.iter().try_for_each(|&at| self.check_outage_was_told(at))?;
        self.check_verdicts()?;
        self.check_conditions()?;
        self.check_everyone_has_caught_up()?;
        self.check_output_is_whole()?;
        require!(OneTruth, self.is_seen, "the jobs cannot be read");
        Ok(())
    }

    fn check_outage_was_told(&self, at: Duration) -> Checked {
        let covers_it = |up: &Event| {
            let since: Time = serde_json::from_value(up.fields["since"].clone()).unwrap();
            // Across a step of the clock, the two times cannot be compared.
            let is_stepped = self.plan.clock_steps(Duration::ZERO..up.stored_at).next().is_some();
            up.stored_at >= at && (is_stepped || since <= self.plan.wall(at) + NOTICING_TIME)
        };
        let is_told = self.stored.events.iter().any(|event| event.kind() == "source-up" && covers_it(event));
        require!(NoSilentGap, is_told, "nobody heard the master at {at:?}, and no event says so");
        Ok(())
    }

    fn check_verdicts(&self) -> Checked {
        for (jid, job) in &self.stored.jobs {
            require!(
                EveryMinionEnds,
                !job.minions.values().any(MinionState::is_awaited),
                "{jid} still awaits a minion"
            );
            require!(EveryMinionEnds, job.status == job.verdict(), "{jid} is {}, not {}", job.status, job.verdict());
        }
        // Whatever was missed of Salt's jobs, its cache has it.
        let may_be_absent = |jid| self.removed_jobs.contains(jid) || self.stored.misdated_jobs.contains(jid);
        for planned in self.plan.jobs.iter().filter(|job| job.is_salt && !may_be_absent(&job.jid)) {
            for run in &planned.runs {
                let status = self.minion(planned, &run.minion).map(|minion| &*minion.status);
                require!(
                    EveryMinionEnds,
                    status == Some(run.outcome.status()),
                    "{} has {status:?}: {run:?}",
                    planned.jid
                );
            }
        }
        Ok(())
    }

    fn minion(&self, job: &PlannedJob, name: &str) -> Option<&MinionState> {
        self.stored.jobs.get(&job.jid)?.minions.get(name)
    }

    /// A minion's condition must be that of its latest full run. Where jobtide cannot know which that is, any will do.
    fn check_conditions(&self) -> Checked {
        let full_runs = || self.plan.jobs.iter().filter(|job| job.is_full_run);
        let fleet =
            BTreeSet::from_iter(full_runs().flat_map(|job| job.runs.iter().map(|run| (job.source(), &run.minion))));
        for (source, name) in fleet {
            let planned = || full_runs().filter(move |job| job.source() == source && job.minions().contains(&&**name));
            // The model no longer has the status of a run that retention has removed.
            if planned().any(|job| self.removed_jobs.contains(&job.jid)) {
                continue;
            }
            // Without its announcement, a pushed job has no function.
            let is_known = |job: &&PlannedJob| self.stored.jobs.get(&job.jid).is_some_and(|job| !job.fun.is_empty());
            let runs: Vec<_> =
                planned().filter(is_known).filter_map(|job| Some((job, self.minion(job, name)?))).collect();
            let is_before = |run: &MinionState, later: &PlannedJob| {
                let is_set_back = self.plan.clock_steps(Duration::ZERO..self.now).any(|step| step < 0);
                run.begun_by + Duration::from_millis(200) < later.begins_at && !is_set_back
            };
            let latest = runs.iter().filter(|(_, run)| !runs.iter().any(|(other, _)| is_before(run, other)));
            let mut allowed: Vec<_> = latest.map(|(_, run)| condition_after(&run.status)).collect();
            allowed.extend(runs.is_empty().then_some("unknown"));
            let condition =
                self.stored.conditions.get(&(source.into(), name.clone())).map_or("unknown", String::as_str);
            require!(OneTruth, allowed.contains(&condition), "{name} of {source} is {condition}, and not {allowed:?}");
        }
        Ok(())
    }
}

fn condition_after(status: &str) -> &'static str {
    match status {
        "succeeded" => "ok",
        "failed" => "failing",
        _ => "silent",
    }
}
