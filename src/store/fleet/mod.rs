//! Every machine's condition, latest full runs and unmet steps. `write` is for the journal, and `read` for requests.

mod read;
mod write;

pub use read::{FleetFilter, FleetOrder, FleetStep, GrantedFleet, MinionSummary, StepFilter};
pub use write::FleetChange;

use super::Result;
use super::sql::Row;
use crate::job::{Condition, MinionId, RecentRuns, Source, Time};

/// Two masters may each have a minion of one name, and Salt and Puppet may each manage part of one machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FleetKey {
    pub minion: MinionId,
    pub source: Source,
}

#[derive(Debug)]
pub struct FleetEntry {
    pub key: FleetKey,
    /// None while it is forgotten.
    pub condition: Option<Condition>,
    pub heard_at: Option<Time>,
    /// Nothing from before this counts.
    pub forgotten_at: Option<Time>,
    /// When its last run became too old, if it has.
    pub overdue_at: Option<Time>,
    pub runs: RecentRuns,
}

impl FleetEntry {
    /// From the table `fleet`.
    const COLUMNS: &str = "minion, source_path, condition, heard_at, forgotten_at, overdue_at,
        (SELECT state FROM fleet_runs AS own WHERE own.minion = fleet.minion AND own.source_path = fleet.source_path)";

    pub fn new(key: FleetKey) -> Self {
        Self {
            key,
            condition: Some(Condition::Unknown),
            heard_at: None,
            forgotten_at: None,
            overdue_at: None,
            runs: RecentRuns::default(),
        }
    }

    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            key: FleetKey { minion: row.get(0)?, source: row.get(1)? },
            condition: row.get(2)?,
            heard_at: row.get(3)?,
            forgotten_at: row.get(4)?,
            overdue_at: row.get(5)?,
            runs: row.json::<Option<_>>(6)?.unwrap_or_default(),
        })
    }
}
