//! The part of a write that ties jobs to the launches that made them, and waves to their batch.
//!
//! This is done under the store's lock, so that it holds across restarts and on every node.

use std::cmp::Reverse;
use std::iter::empty;

use super::batch::WriteBatch;
use crate::job::{Action, Announcement, Change, IfUnknown, Jid, JobStatus, Machine, Parent, Report, Source};
use crate::store::{JidClaim, Launch, OpenBatch, Result, Wave};

impl WriteBatch<'_> {
    /// Notes on a job who launched it. For a re-run, it also notes that job on the original.
    pub(super) fn adopt_launch(&mut self, jid: &Jid) -> Result<()> {
        let Some(Launch { launcher, by, rerun_of, claim, first_sent_at, .. }) = self.store.record(jid)? else {
            return Ok(());
        };
        let Some(loaded) = self.jobs.get(&self.store, jid, empty())? else { return Ok(()) };
        if let Some(claim) = claim {
            let fits = loaded.machine.call.as_ref().is_some_and(|call| claim.fits(call));
            if !fits || self.now > first_sent_at + JidClaim::LIFE {
                return Ok(());
            }
        }
        loaded.launcher = Some(launcher);
        if let Some(original) = &rerun_of {
            self.record_action(original, Action::RunAgain { by: by.clone(), rerun: jid.clone() })?;
        }
        self.record_action(jid, Action::Launched { by, rerun_of })
    }

    /// A job whose launcher chose its jid stops being theirs if someone else's call gets that jid too.
    pub(super) fn check_claim(&mut self, jid: &Jid, report: &Report) -> Result<()> {
        let Some(loaded) = self.jobs.get(&self.store, jid, report.change.minions())? else { return Ok(()) };
        let Machine { job, minions, .. } = &mut loaded.machine;
        let adds_minions = report.change.minions().any(|id| !minions.contains_key(id));
        if loaded.launcher.is_none() || !(adds_minions || matches!(report.change, Change::Announced(_))) {
            return Ok(());
        }
        let Some(claim) = self.store.record::<Launch>(jid)?.and_then(|launch| launch.claim) else { return Ok(()) };
        let is_other_call = report.call().is_some_and(|call| !claim.fits(call));
        if is_other_call || (adds_minions && job.status() == JobStatus::NoTargets) {
            loaded.launcher = None;
            job.actions.launched_by = None;
        }
        Ok(())
    }

    fn record_action(&mut self, jid: &Jid, action: Action) -> Result<()> {
        let Some(loaded) = self.jobs.get(&self.store, jid, empty())? else { return Ok(()) };
        let now = self.clocks.of(&loaded.machine.job.source).now(self.now);
        let effect = loaded.machine.apply(&Change::Acted(action), now);
        loaded.record(&self.store, effect, &mut self.log)
    }

    /// The report as it must be applied, if it is about a wave of one of our batches, or names one as a parent.
    pub(super) fn without_waves(&mut self, source: &Source, report: &Report) -> Result<Option<Report>> {
        if let Change::Announced(Announcement { batch: Some(batch), .. }) = &report.change
            && batch.is_ours
        {
            self.store.put(&report.jid, &OpenBatch { launched_at: self.now })?;
            return Ok(None);
        }
        if let Some(batch) = self.batch_of(source, report)? {
            let change = match report.change.clone() {
                Change::Announced(wave) => {
                    Change::Announced(Announcement { wave: Some(report.jid.clone()), parent: None, ..wave })
                }
                // It is only a guess at the wave's parent, and a job is never its own.
                Change::Linked(_) => Change::Linked(Parent { jid: batch.clone(), inferred: true }),
                other => other,
            };
            return Ok(Some(Report { jid: batch, change, if_unknown: IfUnknown::Ignore, ..report.clone() }));
        }
        let Change::Linked(parent) = &report.change else { return Ok(None) };
        let link = |jid| Report::for_known_job(report.jid.clone(), Change::Linked(Parent { jid, ..*parent }));
        Ok(self.recorded_batch_of(&parent.jid)?.map(link))
    }

    fn recorded_batch_of(&mut self, jid: &Jid) -> Result<Option<Jid>> {
        if !self.waves.contains_key(jid) {
            self.waves.insert(jid.clone(), self.store.record::<Wave>(jid)?.map(|wave| wave.batch));
        }
        Ok(self.waves[jid].clone())
    }

    /// A wave is recognised by the first report that has its call: its announcement, or else a return.
    fn batch_of(&mut self, source: &Source, report: &Report) -> Result<Option<Jid>> {
        if self.is_known(&report.jid)? {
            return Ok(None);
        }
        let recorded = self.recorded_batch_of(&report.jid)?;
        let is_asked_for = matches!(report.if_unknown, IfUnknown::AwaitAnnouncement(_));
        let Some(call) = report.call().filter(|_| recorded.is_none() && is_asked_for) else { return Ok(recorded) };
        let mut open = self.store.records::<Jid, OpenBatch>()?;
        if open.is_empty() || self.store.record::<Launch>(&report.jid)?.is_some() {
            return Ok(None);
        }
        // An older batch with the same call has most likely been cut short.
        open.sort_by_key(|(_, batch)| Reverse(batch.launched_at));
        let minions: Vec<_> = report.change.minions().collect();
        for (batch, _) in open {
            let Some(loaded) = self.jobs.get(&self.store, &batch, report.change.minions())? else { continue };
            loaded.load_call(&self.store)?;
            if loaded.machine.job.source.kind == source.kind && loaded.machine.has_wave(call, &minions) {
                self.store.put(&report.jid, &Wave { batch: batch.clone() })?;
                self.waves.insert(report.jid.clone(), Some(batch.clone()));
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }
}
