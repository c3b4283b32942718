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
}

impl Counts {
    pub fn add(&mut self, status: MinionStatus, changed: bool) {
        self.total += 1;
        self.changed += usize::from(changed);
        *self.slot(status) += 1;
    }

    pub fn remove(&mut self, status: MinionStatus, changed: bool) {
        self.total -= 1;
        self.changed -= usize::from(changed);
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

    /// Such as "3 failed, 2 timed-out, 995 succeeded, 41 changed".
    pub fn summary(self) -> String {
        let mut parts: Vec<_> = self.by_status().map(|(status, count)| format!("{count} {status}")).collect();
        if self.changed > 0 {
            parts.push(format!("{} changed", self.changed));
        }
        if parts.is_empty() { "no targets known".into() } else { parts.join(", ") }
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
