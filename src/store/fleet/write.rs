//! What the journal reads and writes to keep the fleet's tables in step with the jobs.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{FleetEntry, FleetKey};
use crate::job::{Condition, FullRun, Jid, Job, Minion, MinionId, Purpose, Source, Streaks, Time, UnmetStep};
use crate::store::{JobKey, Param, Result, Snapshot, Transaction, params, tables};

pub struct FleetChange {
    pub entry: FleetEntry,
    pub before: Option<Streaks>,
    pub after: Option<Streaks>,
}

impl Snapshot<'_> {
    /// The entries of these names, from every source, even if they are forgotten.
    pub fn fleet_entries<'m>(&self, minions: impl Iterator<Item = &'m MinionId>) -> Result<Vec<FleetEntry>> {
        let is_named = (self.db.dialect().is_in)("minion", "$1");
        let sql = format!("SELECT {} FROM fleet WHERE {is_named}", FleetEntry::COLUMNS);
        self.db.all(&sql, &[Param::list(minions)], FleetEntry::read)
    }

    /// The minion's part in every job that may be a full run.
    pub fn possible_full_runs(&self, minion: &MinionId) -> Result<Vec<(JobKey, Job, Minion)>> {
        let sql = format!(
            "SELECT key, jobs.state, minions.state FROM minions {} CROSS JOIN jobs
             WHERE name = $1 AND key = job AND (purpose = $2 OR (purpose = $3 AND minions.state LIKE '%reported_run%'))",
            (self.db.dialect().using_index)("minions_by_name")
        );
        let params = params![minion, Purpose::FullRun.as_str(), Purpose::OtherWork.as_str()];
        self.db.all(&sql, &params, |row| Ok((row.get(0)?, row.json(1)?, row.json(2)?)))
    }

    /// The minions of these sources whose last run has become older than `limit`, and all that are overdue by some
    /// other limit.
    pub fn overdue_changes(
        &self,
        limit: Option<Duration>,
        sources: &[Source],
        now: Time,
        most: usize,
    ) -> Result<Vec<FleetKey>> {
        let (condition, params) = match limit {
            None => ("overdue_at IS NOT NULL".into(), Vec::new()),
            Some(limit) => {
                let is_heard = (self.db.dialect().is_in)("source_path", "$2");
                let has_expired =
                    format!("overdue_at IS NULL AND condition <> 'silent' AND last_run_at < $1 AND {is_heard}");
                let cutoff = now - limit;
                let params = params![cutoff, Param::list(sources), now.millis() - cutoff.millis()];
                (format!("({has_expired}) OR overdue_at <> last_run_at + $3"), params)
            }
        };
        let sql = format!("SELECT minion, source_path FROM fleet WHERE {condition} LIMIT {most}");
        self.db.all(&sql, &params, |row| Ok(FleetKey { minion: row.get(0)?, source: row.get(1)? }))
    }

    /// The oldest of the jobs that the fleet's tables do not reflect yet.
    pub fn fleet_backlog(&self, limit: usize) -> Result<Vec<(JobKey, Jid)>> {
        let sql = "SELECT job, (SELECT jid FROM jobs WHERE key = job) FROM fleet_backlog ORDER BY job LIMIT $1";
        self.db.all(sql, &params![limit], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}

impl Transaction<'_> {
    pub fn remove_from_fleet_backlog(&mut self, until: JobKey) -> Result<()> {
        self.db.delete(&tables::FLEET_BACKLOG, "job <= $1", &params![until], None).map(drop)
    }

    /// Lists these minions, each with when it was heard, and changes no condition. It needs no read. A forgotten minion
    /// comes back only if it has been heard since.
    pub fn save_sightings(&mut self, sightings: &BTreeMap<FleetKey, Option<Time>>) -> Result<()> {
        if sightings.is_empty() {
            return Ok(());
        }
        let mut rows = sightings.iter().map(|(key, &heard_at)| {
            [params![&key.minion, &key.source, Condition::Unknown.as_str(), heard_at], vec![Param::Null; 4]].concat()
        });
        let keep_latest = "ON CONFLICT (minion, source_path) DO UPDATE
            SET heard_at = excluded.heard_at, condition = coalesce(fleet.condition, excluded.condition)
            WHERE excluded.heard_at > coalesce(fleet.heard_at, fleet.forgotten_at, 0)";
        self.db.insert(&tables::FLEET, &mut rows, keep_latest)
    }

    pub fn save_fleet(&mut self, changes: &[FleetChange]) -> Result<()> {
        self.db.put(&tables::FLEET, changes.iter().map(FleetChange::fleet_row))?;

        let (with_runs, without): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.after.is_some());
        let runs = with_runs
            .iter()
            .map(|FleetChange { entry, .. }| params![&entry.key.minion, &entry.key.source, Param::json(&entry.runs)]);
        self.db.put(&tables::FLEET_RUNS, runs)?;
        for FleetChange { entry: FleetEntry { key, .. }, .. } in without.iter().filter(|one| one.before.is_some()) {
            let params = params![&key.minion, &key.source];
            self.db.delete(&tables::FLEET_RUNS, "minion = $1 AND source_path = $2", &params, None)?;
        }
        self.save_steps(changes)
    }

    /// Writes only the differences, as a step mostly fails just as it did before.
    fn save_steps(&mut self, changes: &[FleetChange]) -> Result<()> {
        let mut gone = BTreeMap::<_, Vec<_>>::new();
        let mut rows = Vec::new();
        for FleetChange { entry: FleetEntry { key, .. }, before, after } in changes {
            let mut before: BTreeMap<_, _> = steps(before).map(|(step, began)| (step.key(), (step, began))).collect();
            for (step, began) in steps(after) {
                if before.remove(&step.key()) != Some((step, began)) {
                    let (status, id, name) = (step.status.as_str(), step.id.as_str(), step.name.as_str());
                    rows.push(params![status, id, &key.minion, &key.source, began.time(), &began.jid, name]);
                }
            }
            for step in before.into_keys() {
                gone.entry((step, &key.source)).or_default().push(&key.minion);
            }
        }
        let is_named = (self.db.dialect().is_in)("minion", "$4");
        let condition = format!("status = $1 AND id = $2 AND source_path = $3 AND {is_named}");
        for (((status, id), source), minions) in gone {
            let params = params![status.as_str(), id, source, Param::list(minions)];
            self.db.delete(&tables::FLEET_STEPS, &condition, &params, None)?;
        }
        if rows.is_empty() { Ok(()) } else { self.db.put(&tables::FLEET_STEPS, rows) }
    }
}

fn steps(streaks: &Option<Streaks>) -> impl Iterator<Item = (&UnmetStep, &FullRun)> {
    streaks.iter().flat_map(Streaks::steps)
}

impl FleetChange {
    fn fleet_row(&self) -> Vec<Param<'_>> {
        let Self { entry, after, .. } = self;
        params![
            &entry.key.minion,
            &entry.key.source,
            entry.condition.map(Condition::as_str),
            entry.heard_at,
            entry.forgotten_at,
            after.as_ref().map(|streaks| streaks.last.time()),
            after.as_ref().and_then(|streaks| streaks.last_success.as_ref()).map(FullRun::time),
            entry.overdue_at,
        ]
    }
}
