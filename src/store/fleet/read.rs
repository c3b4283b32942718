//! Lists of the fleet's minions and unmet steps. None of them reads a job, so the length of the history does not matter.

use std::str::FromStr;
use std::sync::Arc;

use strum::VariantArray;

use super::{FleetEntry, FleetKey};
use crate::input::glob::Globs;
use crate::job::{Condition, Jid, MinionId, Source, StepStatus, Time};
use crate::store::list::matches_source;
use crate::store::sql::Conditions;
use crate::store::{Param, Result, Snapshot};

/// A machine that Salt or Puppet manages is not listed once more as unknown, only because a script on it also pushes jobs.
const IS_LISTED: &str = "condition IS NOT NULL AND (condition <> 'unknown' OR source_path <> 'push' OR NOT EXISTS (
    SELECT 1 FROM fleet AS other WHERE other.minion = fleet.minion AND other.source_path <> 'push' AND other.condition IS NOT NULL
))";

#[derive(Clone, Debug, Default)]
pub struct FleetFilter {
    pub minion: Option<Globs>,
    pub source: Option<Globs>,
    /// The id of a step that is unmet on the minion.
    pub step: Option<String>,
    pub granted: Option<GrantedFleet>,
}

/// The only minions that count.
#[derive(Clone, Debug)]
pub struct GrantedFleet {
    pub minions: Arc<Globs>,
    /// None for every source.
    pub source: Option<Source>,
}

impl GrantedFleet {
    pub fn has(&self, source: &Source, minion: &str) -> bool {
        self.source.as_ref().is_none_or(|own| own == source) && self.minions.matches(minion)
    }
}

impl FleetFilter {
    pub fn named(minion: &MinionId) -> Self {
        Self { minion: Some(Globs::literal(minion.as_str())), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub enum FleetOrder {
    /// A minion keeps its place when its condition changes, so paging neither misses nor repeats it.
    ByName {
        after: Option<FleetKey>,
    },
    WorstFirst {
        skipped: usize,
    },
}

impl std::fmt::Display for FleetKey {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", serde_json::json!([self.minion, self.source.to_string()]))
    }
}

impl FromStr for FleetKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(minion, source): (MinionId, String)| {
            Some(Self { minion, source: source.parse().ok().filter(|_| !source.contains('\0'))? })
        };
        serde_json::from_str(text).ok().and_then(parse).ok_or("is not a place in the list; follow `next` unchanged")
    }
}

/// What the narrow table alone says of a minion.
pub struct MinionSummary {
    pub minion: MinionId,
    pub source: Source,
    pub condition: Condition,
    pub last_success_at: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct StepFilter {
    pub minions: FleetFilter,
    pub statuses: Option<Vec<StepStatus>>,
    pub skipped: usize,
    pub limit: usize,
    /// How many of each step's minions to name.
    pub names: usize,
}

pub struct FleetStep {
    pub status: StepStatus,
    pub id: String,
    pub count: usize,
    pub minions: Vec<MinionId>,
    /// These three are of the minion whose streak began first.
    pub name: String,
    pub since: Time,
    pub first_jid: Jid,
}

fn worst_first() -> String {
    let ranks =
        Condition::VARIANTS.iter().enumerate().map(|(rank, condition)| format!("WHEN '{condition}' THEN {rank}"));
    format!("CASE condition {} END, minion, source_path", ranks.collect::<Vec<_>>().join(" "))
}

impl Snapshot<'_> {
    /// Those that some minion has.
    pub fn count_conditions(&self, filter: &FleetFilter) -> Result<Vec<(Condition, usize)>> {
        let wanted = self.fleet_conditions(filter)?;
        let sql = format!("SELECT condition, count(*) FROM fleet WHERE {IS_LISTED} AND {} GROUP BY 1", wanted.sql);
        self.db.all(&sql, &wanted.params, |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn fleet(
        &self,
        filter: &FleetFilter,
        conditions: Option<Vec<Condition>>,
        order: &FleetOrder,
        limit: usize,
    ) -> Result<Vec<FleetEntry>> {
        let mut wanted = self.fleet_conditions(filter)?;
        if let Some(conditions) = conditions {
            wanted.add_one_of("condition", conditions.iter().map(ToString::to_string).collect());
        }
        if let FleetOrder::ByName { after: Some(after) } = order {
            let source = wanted.bind(after.source.to_string());
            wanted.add(&format!("(minion, source_path) > (?, {source})"), after.minion.to_string());
        }
        let (order, skipped) = match order {
            FleetOrder::ByName { .. } => ("minion, source_path".into(), 0),
            FleetOrder::WorstFirst { skipped } => (worst_first(), *skipped),
        };
        let (limit, skipped) = (wanted.bind(limit), wanted.bind(skipped));
        // The inner query sorts narrow rows, so only those of the page have their runs read.
        let sql = format!(
            "SELECT {} FROM (
                 SELECT * FROM fleet WHERE {IS_LISTED} AND {} ORDER BY {order} LIMIT {limit} OFFSET {skipped}
             ) AS fleet ORDER BY {order}",
            FleetEntry::COLUMNS,
            wanted.sql
        );
        self.db.all(&sql, &wanted.params, FleetEntry::read)
    }

    /// Worst first.
    pub fn minion_summaries(&self, filter: &FleetFilter, limit: usize) -> Result<Vec<MinionSummary>> {
        let wanted = self.fleet_conditions(filter)?;
        let sql = format!(
            "SELECT minion, source_path, condition, last_success_at FROM fleet WHERE {IS_LISTED} AND {} ORDER BY {} LIMIT {limit}",
            wanted.sql,
            worst_first()
        );
        self.db.all(&sql, &wanted.params, |row| {
            let last_success_at = row.get(3)?;
            Ok(MinionSummary { minion: row.get(0)?, source: row.get(1)?, condition: row.get(2)?, last_success_at })
        })
    }

    /// Those with the most minions first.
    pub fn fleet_steps(&self, filter: &StepFilter) -> Result<Vec<FleetStep>> {
        let mut wanted = self.fleet_conditions(&filter.minions)?;
        if !wanted.params.is_empty() {
            wanted.sql =
                format!("(minion, source_path) IN (SELECT minion, source_path FROM fleet WHERE {})", wanted.sql);
        }
        if let Some(statuses) = &filter.statuses {
            wanted.add_one_of("status", statuses.iter().map(ToString::to_string).collect());
        }
        let mut paged = wanted.clone();
        let (limit, skipped) = (paged.bind(filter.limit), paged.bind(filter.skipped));
        let sql = format!(
            "SELECT status, id, count(*) FROM fleet_steps WHERE {} GROUP BY status, id
             ORDER BY 3 DESC, 1, 2 LIMIT {limit} OFFSET {skipped}",
            paged.sql
        );
        let counted: Vec<(StepStatus, String, usize)> =
            self.db.all(&sql, &paged.params, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;

        let mut steps = Vec::new();
        for (status, id, count) in counted {
            let mut own = wanted.clone();
            own.add("status = ?", status.as_str());
            own.add("id = ?", id.clone());
            let sql =
                format!("SELECT minion FROM fleet_steps WHERE {} ORDER BY minion LIMIT {}", own.sql, filter.names);
            let minions = self.db.all(&sql, &own.params, |row| row.get(0))?;
            let sql = format!(
                "SELECT name, since, first_jid FROM fleet_steps WHERE {} ORDER BY since, minion LIMIT 1",
                own.sql
            );
            let (name, since, first_jid) =
                self.db.one(&sql, &own.params, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
            steps.push(FleetStep { status, id, count, minions, name, since, first_jid });
        }
        Ok(steps)
    }

    /// The filter, as conditions on a row of `fleet`.
    fn fleet_conditions(&self, filter: &FleetFilter) -> Result<Conditions> {
        let dialect = self.db.dialect();
        let mut wanted = Conditions::new(dialect);
        if let Some(GrantedFleet { minions, source }) = &filter.granted {
            // By name, so that the globs are matched once and not for each step.
            let mut granted = Conditions::new(dialect);
            let sql = format!("SELECT minion FROM fleet WHERE {}", granted.within("minion", minions));
            let names: Vec<String> = self.db.all(&sql, &granted.params, |row| row.get(0))?;
            wanted.add(&(dialect.is_in)("minion", "?"), Param::list(names));
            if let Some(source) = source {
                wanted.add("source_path = ?", source.to_string());
            }
        }
        if let Some(globs) = &filter.minion {
            let matches = (dialect.matches)(&mut wanted, "minion", globs);
            wanted.sql += &format!(" AND {matches}");
        }
        if let Some(globs) = &filter.source {
            let mut sources: Vec<String> =
                self.db.all("SELECT DISTINCT source_path FROM fleet", &[], |row| row.get(0))?;
            sources.retain(|path| matches_source(globs, path));
            wanted.add(&(dialect.is_in)("source_path", "?"), Param::list(sources));
        }
        if let Some(id) = &filter.step {
            let rows =
                "SELECT minion, source_path FROM fleet_steps WHERE status IN ('failed', 'would-change') AND id = ?";
            wanted.add(&format!("(minion, source_path) IN ({rows})"), id.clone());
        }
        Ok(wanted)
    }
}
