//! The part of a write that keeps each minion's condition in step with its jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::JournalSettings;
use super::batch::WriteBatch;
use super::fleet_news::{RunNews, recorded_at, run_result};
use crate::input::glob::Globs;
use crate::job::{
    Call, CallProfile, CallReading, Condition, EventBody, FullRun, MinionId, Placed, Purpose, RecentRuns, RunResult,
    Source, SourceKind, Time,
};
use crate::store::{FleetChange, FleetEntry, FleetKey, Result};

/// How many minions become overdue in one transaction.
const OVERDUE_PER_STEP: usize = 5000;

#[derive(Clone, Debug)]
pub struct FleetSettings {
    pub read_call: fn(SourceKind, &Call) -> CallReading,
    /// Further functions whose jobs are full runs.
    pub full_run_funs: Option<Globs>,
    /// A minion whose last full run is older than this is silent.
    pub expect_every: Option<Duration>,
}

impl JournalSettings {
    fn profile(&self, source: &Source, call: &Call) -> CallProfile {
        let mut reading = (self.fleet.read_call)(source.kind, call);
        let is_named = self.fleet.full_run_funs.as_ref().is_some_and(|globs| globs.matches_functions(&call.fun));
        if is_named && reading.purpose != Purpose::OffMachine {
            reading.purpose = Purpose::FullRun;
        }
        CallProfile::new(source, call, reading)
    }
}

impl WriteBatch<'_> {
    /// Reads the changed jobs' calls and minions. It comes before the jobs are saved.
    pub(super) fn gather_fleet_news(&mut self) -> Result<()> {
        for loaded in self.jobs.changed() {
            if loaded.needs_profile() {
                loaded.load_call(&self.store)?;
                let machine = &mut loaded.machine;
                machine.job.profile =
                    machine.call.as_ref().map(|call| self.settings.profile(&machine.job.source, call));
                // When an old job began is not known on the source's clock.
                if !self.fleet.is_backfill {
                    machine.job.watch_pace(self.clocks.of(&machine.job.source).now(self.now));
                }
            }
            if matches!(loaded.machine.job.purpose(), None | Some(Purpose::OffMachine)) {
                continue;
            }
            for id in loaded.minions_to_review(&self.store)? {
                self.fleet.add(&self.store, loaded, &id);
            }
        }
        Ok(())
    }

    /// Comes after the jobs are saved, because a very late run makes it read them.
    pub(super) fn save_fleet(&mut self) -> Result<()> {
        let mut all_news = std::mem::take(&mut self.fleet.runs);
        if !all_news.is_empty() {
            let stored = self.store.fleet_entries(all_news.keys().map(|key| &key.minion))?;
            let mut stored: BTreeMap<_, _> = stored.into_iter().map(|entry| (entry.key.clone(), entry)).collect();
            let mut changes = Vec::new();
            while let Some((key, news)) = all_news.pop_first() {
                let entry = stored.remove(&key).unwrap_or_else(|| FleetEntry::new(key));
                changes.extend(self.update_entry(entry, news)?);
            }
            self.store.save_fleet(&changes)?;
        }
        self.store.save_sightings(&self.fleet.sightings)
    }

    /// None for a minion that stays forgotten.
    fn update_entry(&mut self, mut entry: FleetEntry, mut news: Vec<RunNews>) -> Result<Option<FleetChange>> {
        news.retain(|run| run.recorded_at > entry.forgotten_at);
        let heard_at = news.iter().filter_map(|run| run.heard_at).max();
        if entry.condition.is_none() && heard_at <= entry.forgotten_at {
            return Ok(None);
        }
        entry.heard_at = entry.heard_at.max(heard_at);
        let before = entry.runs.streaks();
        let changed: Vec<_> = news.iter().map(|run| run.job.0).collect();
        let mut has_earlier = false;
        for run in news {
            has_earlier |= entry.runs.put(run.job.0, run.published_at, run.result) == Placed::Earlier;
        }
        if has_earlier {
            entry.runs.sum_earlier_again(self.kept_runs(&entry)?, &changed);
        }
        let after = entry.runs.streaks();
        entry.overdue_at = after.as_ref().and_then(|streaks| self.overdue_at(&entry, &streaks.last));

        let by_runs = after.as_ref().map_or(Condition::Unknown, |streaks| streaks.last.condition);
        let condition = if entry.overdue_at.is_some() { Condition::Silent } else { by_runs };
        let previous = entry.condition.replace(condition).unwrap_or(Condition::Unknown);
        if condition != previous && !self.fleet.is_backfill {
            let event = EventBody::MinionCondition {
                minion: entry.key.minion.clone(),
                condition,
                previous,
                last_jid: after.as_ref().map(|streaks| streaks.last.jid.clone()),
                reason: after.as_ref().and_then(|streaks| streaks.reason(entry.overdue_at)),
                forgotten: false,
            };
            self.log.append_of_fleet(&entry.key.source, &event)?;
        }
        Ok(Some(FleetChange { entry, before, after }))
    }

    fn overdue_at(&mut self, entry: &FleetEntry, last: &FullRun) -> Option<Time> {
        let at = last.time() + self.settings.fleet.expect_every?;
        // While its source is not heard, a newer run may be waiting to be recovered.
        let is_heard = self.clocks.of(&entry.key.source).due_until(self.now).is_some();
        (at < self.now && last.condition != Condition::Silent && (is_heard || entry.overdue_at.is_some())).then_some(at)
    }

    /// Every full run of the minion whose job is still stored.
    fn kept_runs(&self, entry: &FleetEntry) -> Result<Vec<RunResult>> {
        let FleetKey { minion: id, source } = &entry.key;
        let mut results = Vec::new();
        for (key, job, minion) in self.store.possible_full_runs(id)? {
            if recorded_at(&minion) > entry.forgotten_at && job.fleet_source_of(&minion) == *source {
                results.extend(run_result(key, &job, &minion, || self.store.standing_return(key, id)));
            }
        }
        Ok(results)
    }

    /// Finds the minions whose last run has become too old. True if there may be more.
    pub(super) fn review_overdue(&mut self) -> Result<bool> {
        let heard = self.clocks.due_until(self.now).into_iter().map(|(source, _)| source);
        let limit = self.settings.fleet.expect_every;
        let keys = self.store.overdue_changes(limit, &Vec::from_iter(heard), self.now, OVERDUE_PER_STEP)?;
        let has_more = keys.len() == OVERDUE_PER_STEP;
        self.fleet.runs.extend(keys.into_iter().map(|key| (key, Vec::new())));
        Ok(has_more)
    }

    /// Removes these minions of one source, or of all, until they are heard again. Gives how many were listed.
    pub(super) fn forget(&mut self, source: Option<&Source>, minions: &[MinionId]) -> Result<usize> {
        let named = BTreeSet::from_iter(minions);
        let mut entries = self.store.fleet_entries(named.iter().copied())?;
        entries.retain(|entry| source.is_none_or(|source| entry.key.source == *source));
        let listed = entries.iter().filter(|entry| entry.condition.is_some()).count();
        let stored: BTreeSet<_> = entries.iter().map(|entry| entry.key.minion.clone()).collect();
        // A job that still waits for one that has no entry yet would otherwise add it, when it times out.
        for (source, minion) in source.into_iter().flat_map(|source| named.iter().map(move |&minion| (source, minion)))
        {
            if !stored.contains(minion) {
                let key = FleetKey { minion: minion.clone(), source: source.clone() };
                entries.push(FleetEntry { condition: None, ..FleetEntry::new(key) });
            }
        }
        for FleetEntry { key, condition, .. } in &entries {
            let Some(previous) = *condition else { continue };
            let (minion, condition) = (key.minion.clone(), Condition::Unknown);
            let event = EventBody::MinionCondition {
                minion,
                condition,
                previous,
                last_jid: None,
                reason: None,
                forgotten: true,
            };
            self.log.append_of_fleet(&key.source, &event)?;
        }
        let forget = |entry: FleetEntry| FleetChange {
            before: entry.runs.streaks(),
            after: None,
            entry: FleetEntry {
                condition: None,
                heard_at: None,
                forgotten_at: Some(self.now),
                overdue_at: None,
                runs: RecentRuns::default(),
                ..entry
            },
        };
        let changes: Vec<_> = entries.into_iter().map(forget).collect();
        self.store.save_fleet(&changes)?;
        Ok(listed)
    }
}
