//! One minion's jobs, in the order in which it ran them.

use std::str::FromStr;

use super::list::{listed_columns, listed_job};
use super::sql::Conditions;
use super::{JobKey, ListedJob, Result, Snapshot};
use crate::job::{LauncherId, MinionId, MinionStatus, Purpose, Time};

#[derive(Clone, Debug)]
pub struct HistoryFilter {
    pub minion: MinionId,
    pub statuses: Option<Vec<MinionStatus>>,
    pub skips_look_ups: bool,
    pub launcher: Option<LauncherId>,
    pub before: Option<HistoryPosition>,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, derive_more::Display)]
#[display("{}.{job}", ran_at.millis())]
pub struct HistoryPosition {
    pub ran_at: Time,
    pub job: JobKey,
}

impl FromStr for HistoryPosition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(millis, job): (&str, &str)| {
            Some(Self { ran_at: Time::from_millis(millis.parse().ok()?), job: job.parse().ok()? })
        };
        text.split_once('.').and_then(parse).ok_or("is not a place in a minion's history")
    }
}

impl Snapshot<'_> {
    /// Latest first. This reads all of the minion's rows: an index on their times would slow every report down.
    pub fn history(&self, filter: &HistoryFilter) -> Result<Vec<(HistoryPosition, ListedJob)>> {
        const RAN_AT: &str = "coalesce(ran_at, published_at)";
        let dialect = self.db.dialect();
        let mut conditions = Conditions::new(dialect);
        conditions.add("name = ?", filter.minion.to_string());
        if let Some(statuses) = &filter.statuses {
            conditions.add_one_of("minions.status", statuses.iter().map(ToString::to_string).collect());
        }
        if filter.skips_look_ups {
            conditions.add("coalesce(purpose, '') <> ?", Purpose::LookUp.as_str());
        }
        if let Some(launcher) = &filter.launcher {
            conditions.add("launcher = ?", launcher.0.clone());
        }
        if let Some(before) = filter.before {
            let job = conditions.bind(before.job);
            conditions.add(&format!("({RAN_AT}, key) < (?, {job})"), before.ran_at);
        }
        let sql = format!(
            "SELECT {}, own_time FROM (
                 SELECT key AS own_job, {RAN_AT} AS own_time FROM minions {} CROSS JOIN jobs
                 WHERE key = job AND {} ORDER BY 2 DESC, 1 DESC LIMIT {}
             ) AS page CROSS JOIN jobs CROSS JOIN calls
             WHERE jobs.key = own_job AND calls.job = own_job ORDER BY own_time DESC, own_job DESC",
            listed_columns(dialect),
            (dialect.using_index)("minions_by_name"),
            conditions.sql,
            filter.limit
        );
        self.db.all(&sql, &conditions.params, |row| {
            let job = listed_job(row)?;
            Ok((HistoryPosition { ran_at: row.get(row.0.len() - 1)?, job: job.stored.key }, job))
        })
    }
}
