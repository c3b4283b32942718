//! How many minions of a job have each status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::MinionStatus;

/// Kept with the job and updated by differences, so that a report costs the same however many minions there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct Counts {
    pub total: usize,
    pub changed: usize,
    pub pending: usize,
    pub running: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub blocked: usize,
    pub killed: usize,
    pub skipped: usize,
    pub timed_out: usize,
    /// Those on which a step would change something, as in a dry run.
    #[serde(rename = "would_change")]
    pub would_change: usize,
}

/// What is counted of one minion.
#[derive(Clone, Copy, Default)]
pub struct Counted {
    pub status: MinionStatus,
    pub changed: bool,
    pub would_change: bool,
}

impl Counts {
    pub fn add(&mut self, Counted { status, changed, would_change }: Counted) {
        self.total += 1;
        self.changed += usize::from(changed);
        self.would_change += usize::from(would_change);
        *self.slot(status) += 1;
    }

    pub fn remove(&mut self, Counted { status, changed, would_change }: Counted) {
        self.total -= 1;
        self.changed -= usize::from(changed);
        self.would_change -= usize::from(would_change);
        *self.slot(status) -= 1;
    }

    pub fn of(mut self, status: MinionStatus) -> usize {
        *self.slot(status)
    }

    pub fn awaited(self) -> usize {
        self.pending + self.running
    }

    /// The statuses that some minion has, worst first.
    pub fn by_status(self) -> impl Iterator<Item = (MinionStatus, usize)> {
        MinionStatus::VARIANTS.iter().map(move |&status| (status, self.of(status))).filter(|&(_, count)| count > 0)
    }

    /// Such as "3 failed, 995 succeeded, 41 changed", or "dry run: 3 would change; 5 succeeded".
    pub fn summary(self, is_dry_run: bool) -> String {
        let mut parts: Vec<_> = self.by_status().map(|(status, count)| format!("{count} {status}")).collect();
        if self.changed > 0 {
            parts.push(format!("{} changed", self.changed));
        }
        if self.would_change > 0 && !is_dry_run {
            parts.push(format!("{} would change", self.would_change));
        }
        let statuses = if parts.is_empty() { "no targets known".into() } else { parts.join(", ") };
        match self.would_change {
            _ if !is_dry_run => statuses,
            0 if self.total > 0 && self.succeeded == self.total => format!("dry run: none would change; {statuses}"),
            // Nothing is known of the others.
            0 => format!("dry run: {statuses}"),
            count => format!("dry run: {count} would change; {statuses}"),
        }
    }

    fn slot(&mut self, status: MinionStatus) -> &mut usize {
        match status {
            MinionStatus::Pending => &mut self.pending,
            MinionStatus::Running => &mut self.running,
            MinionStatus::Succeeded => &mut self.succeeded,
            MinionStatus::Failed => &mut self.failed,
            MinionStatus::Blocked => &mut self.blocked,
            MinionStatus::Killed => &mut self.killed,
            MinionStatus::Skipped => &mut self.skipped,
            MinionStatus::TimedOut => &mut self.timed_out,
        }
    }
}
