//! The part of a write that records the runs which were expected, and did not come.
//!
//! Whether a run came is looked up only when it is due, so reports that expect nothing cost nothing here.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Receipt;
use super::batch::WriteBatch;
use crate::job::{Announcement, Call, Change, Expectation, Jid, Now, Report, Source, Time, text};
use crate::store::{Gap, JobKey, Result, StoredExpectation};

/// Limits on one transaction. The rest follow in the next, with reports taken in between.
const MINIONS_PER_BATCH: usize = 10_000;
const JOBS_PER_BATCH: usize = 100;

const MAX_GAPS: usize = 100;

/// The clock also stops for brief pauses in which senders only wait. This much was more likely an outage.
const LONG_STOP: Duration = Duration::from_secs(60);

impl WriteBatch<'_> {
    /// Removes each expectation that is due, in the transaction that acts on it. So it fires once, on whichever node.
    pub(super) fn record_missed_runs(&mut self, written_until: Time) -> Result<()> {
        let due = self.store.due_expectations(&self.clocks.due_until(written_until), MINIONS_PER_BATCH)?;
        let mut by_job = BTreeMap::<_, Vec<_>>::new();
        for StoredExpectation { job, source, expectation } in due {
            by_job.entry((job, source, expectation.fun.clone())).or_default().push(expectation);
        }
        for ((job, source, fun), mut due) in by_job.into_iter().take(JOBS_PER_BATCH) {
            if self.is_full() {
                break;
            }
            let minions: Vec<_> = due.iter().map(|one| &one.minion).collect();
            self.store.remove_expectations(&fun, &minions)?;
            let begun = self.store.begun_after(job, &fun, &minions)?;
            due.retain(|one| !one.within.is_zero() && !begun.contains(&one.minion));
            self.record_missed_run(job, &source, &due)?;
        }
        Ok(())
    }

    /// All the minions that stay away after one job share one job, so that a dead fleet raises one alarm.
    fn record_missed_run(&mut self, last_job: JobKey, source: &Source, absent: &[Expectation]) -> Result<()> {
        let Some(first) = absent.iter().min_by_key(|one| one.set_at) else { return Ok(()) };
        // With the key, because a jid can be used again once retention has removed its job.
        let jid = self.jid_for(source, &Jid::lossy(&format!("{}-missed-{last_job}", first.last_run)))?;
        let is_kept = self.store.job(&first.last_run)?.is_some_and(|stored| stored.key == last_job);
        let call = if is_kept { self.store.call(last_job)? } else { first.call() };
        let names: Vec<_> = absent.iter().map(|one| one.minion.as_str()).collect();
        let announcement = Announcement {
            call: Call { tgt: text::cut(&names.join(","), Call::TGT_LIMIT).into(), tgt_type: None, ..call },
            minions: absent.iter().map(|one| one.minion.clone()).collect(),
            ..Announcement::default()
        };
        let report = Report::new(jid, Change::Announced(announcement));
        let mut unread = Receipt::empty(self.log.head.cursor);
        self.apply(source, &report, &mut unread)?;

        let now = self.clocks.of(source).now(self.now);
        let gaps = self.store.gaps(source, first.set_at, None, MAX_GAPS)?;
        let reasons = absent.iter().map(|one| (one.minion.clone(), one.reason(outage(one, &gaps, now)))).collect();
        let Some(loaded) = self.jobs.get(&self.store, &report.jid, report.change.minions())? else { return Ok(()) };
        let effect = loaded.machine.miss(reasons, now);
        loaded.record(&self.store, effect, &mut self.log)
    }
}

/// For how long reports may have been lost since the expectation was set. The clock knows of gaps that retention has removed.
fn outage(expectation: &Expectation, gaps: &[Gap], now: Now) -> Duration {
    let length = |gap: &Gap| gap.until.unwrap_or(now.wall).since(gap.since.max(expectation.set_at));
    let listed: Duration = gaps.iter().map(length).sum();
    let stopped = expectation.clock_stopped_for(now);
    if stopped >= LONG_STOP { listed.max(stopped) } else { listed }
}
