//! The part of a write that keeps a limited sender to its own minions, and out of others' jobs.

use std::iter::empty;
use std::time::Duration;

use super::Receipt;
use super::batch::WriteBatch;
use super::jobs::LoadedJob;
use crate::input::glob::Globs;
use crate::job::{Change, Origin, Provisional, Refusal, Report, Source};
use crate::store::{Result, Snapshot};

const JOIN: &str = "add a minion to it. Its announcement must list that minion, or be `open`";

impl WriteBatch<'_> {
    /// The reports as they are to be applied. Nothing is changed, so that a refusal leaves no trace.
    pub(super) fn within_limit(&mut self, reports: &[&Report], limit: &Globs) -> Result<Result<Vec<Report>, Refusal>> {
        let mut named = reports.iter().flat_map(|report| report.change.minions());
        if let Some(minion) = named.find(|minion| !limit.matches(minion.as_str())) {
            return Ok(Err(Refusal::NotGranted { minion: minion.clone(), limit: limit.to_string() }));
        }
        let mut admitted = Vec::new();
        for report in reports {
            let own_job = report.as_own_job().filter(|[own, _]| own.jid != report.jid);
            // Even a report that is admitted may come to need its own job.
            for own in own_job.iter().flatten() {
                if let Err(refusal) = self.admit(own, limit)? {
                    return Ok(Err(refusal));
                }
            }
            match (self.admit(report, limit)?, own_job) {
                (Ok(report), _) => admitted.push(report),
                (Err(_), Some(own_job)) => admitted.extend(own_job),
                (Err(refusal), None) => return Ok(Err(refusal)),
            }
        }
        Ok(Ok(admitted))
    }

    fn admit(&mut self, report: &Report, limit: &Globs) -> Result<Result<Report, Refusal>> {
        let mut report = report.clone();
        let Some(loaded) = self.jobs.get(&self.store, &report.jid, report.change.minions())? else {
            return Ok(Ok(report));
        };
        let job = &loaded.machine.job;
        let on_whole_job = match &report.change {
            Change::Closed { .. } => Some("close it"),
            Change::Announced(_) if !job.is_announced() => Some("announce it"),
            Change::Announced(announced) if announced.open && !job.was_held_open() => Some("open it"),
            Change::Announced(announced) if announced.parent.is_some() && job.parent.is_none() => {
                Some("give it a parent")
            }
            _ => None,
        };
        if let Some(action) = on_whole_job
            && !is_own(&self.store, loaded, limit)?
        {
            return Ok(Err(Refusal::OthersJob(report.jid, action)));
        }
        // Machines that share a jid each add themselves, and none of them can speak for the rest.
        let takes_minions = job.is_open()
            || job.provisional.announced_by.is_some()
            || matches!(job.origin, None | Some(Origin::PublishNotSeen));
        if !takes_minions && report.change.minions().any(|id| !loaded.machine.minions.contains_key(id)) {
            return Ok(Err(Refusal::OthersJob(report.jid, JOIN)));
        }
        if let Change::Returned(_, returned) = &mut report.change
            && returned.is_dry_run
            && job.asks_for_dry_run.is_none()
        {
            // Otherwise it would make the others' job count as a dry run.
            returned.is_dry_run = !has_others(&self.store, loaded, limit)?;
        }
        Ok(Ok(report))
    }

    /// Applies a report that was pushed. `limit` is its sender's, if that has one.
    pub(super) fn apply_pushed(
        &mut self,
        source: &Source,
        report: &Report,
        limit: Option<&Globs>,
        receipt: &mut Receipt,
    ) -> Result<()> {
        let mut before = None;
        if let Some(loaded) = self.jobs.get(&self.store, &report.jid, report.change.minions())? {
            take_back_provisional(loaded, &report.change, limit, self.settings.job_timeout);
            before = limit.map(|_| loaded.machine.job.clone());
        }
        self.apply(source, report, receipt)?;
        if let Some(limit) = limit
            && let Some(loaded) = self.jobs.get(&self.store, &report.jid, empty())?
        {
            loaded.machine.job.note_limited_sender(before.as_ref(), limit.as_str());
        }
        Ok(())
    }
}

/// Undoes what a limited sender said of the whole job, if this change shows that the job is not that sender's alone.
fn take_back_provisional(loaded: &mut LoadedJob, change: &Change, limit: Option<&Globs>, usual_timeout: Duration) {
    let machine = &mut loaded.machine;
    match (limit, change) {
        (None, Change::Announced(_)) => machine.job.take_back_announcement(),
        (None, Change::Closed { .. }) => machine.job.take_back_hold(),
        _ => {}
    }
    let Provisional { announced_by, held_by } = &machine.job.provisional;
    let [joins_announcer, joins_holder] = [announced_by, held_by].map(|limit| {
        let Some(limit) = limit else { return false };
        let mut joining = change.minions().filter(|id| !machine.minions.contains_key(*id)).peekable();
        joining.peek().is_some() && limit.parse::<Globs>().is_ok_and(|own| joining.any(|id| !own.matches(id.as_str())))
    });
    if joins_announcer {
        let theirs = if let Change::Announced(announcement) = change { Some(announcement) } else { None };
        machine.job.widen_announcement(theirs, usual_timeout);
    }
    if joins_holder {
        machine.job.take_back_hold();
    }
}

fn is_own(store: &Snapshot, loaded: &LoadedJob, limit: &Globs) -> Result<bool> {
    let job = &loaded.machine.job;
    let has_other_announcer = job.is_announced() && job.provisional.announced_by.as_deref() != Some(limit.as_str());
    let may_get_others = has_other_announcer && (job.is_open() || job.counts.total == 0);
    Ok(!may_get_others && !has_others(store, loaded, limit)?)
}

fn has_others(store: &Snapshot, loaded: &LoadedJob, limit: &Globs) -> Result<bool> {
    let stored = store.roster(loaded.key)?;
    Ok(loaded.machine.minions.keys().chain(&stored).any(|id| !limit.matches(id.as_str())))
}
