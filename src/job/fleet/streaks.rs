//! The sum of a minion's full runs: how the last one went, and since which run it has been so.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::run::{Findings, FullRun, RunResult, UnmetStep};
use crate::job::{Time, text};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Streaks {
    /// The job of the first run in the sum.
    pub(super) first_job: i64,
    pub last: FullRun,
    pub findings: Arc<Findings>,
    /// The first of the unbroken series of runs with the last one's condition.
    pub began: FullRun,
    /// The same for each of the steps in `findings`.
    steps_began: Vec<FullRun>,
    pub last_success: Option<FullRun>,
}

impl Streaks {
    /// Adds runs, oldest first, that are all later than those of `earlier`.
    pub(super) fn sum<'a>(earlier: Option<Self>, runs: impl IntoIterator<Item = &'a RunResult>) -> Option<Self> {
        runs.into_iter().fold(earlier, |earlier, result| Some(Self::then(earlier, result)))
    }

    fn then(earlier: Option<Self>, RunResult { run, findings }: &RunResult) -> Self {
        let began_earlier = |step| earlier.as_ref()?.step_began(step);
        let steps_began = findings.steps.iter().map(|step| began_earlier(step).unwrap_or(run).clone()).collect();
        let first_job = earlier.as_ref().map_or(run.job, |earlier| earlier.first_job);
        let (began, last_success) = earlier.map(|earlier| (earlier.began, earlier.last_success)).unzip();
        Self {
            first_job,
            last: run.clone(),
            findings: findings.clone(),
            began: began.filter(|began| began.condition == run.condition).unwrap_or_else(|| run.clone()),
            steps_began,
            last_success: if run.is_success() { Some(run.clone()) } else { last_success.flatten() },
        }
    }

    /// Why the minion is not well. `overdue_at` is when its last run became too old, if it has.
    pub fn reason(&self, overdue_at: Option<Time>) -> Option<String> {
        let Some(at) = overdue_at else { return self.findings.reason.clone() };
        let limit = text::duration(at.since(self.last.time()));
        Some(format!("no full run for over {limit}; the last one left it {}", self.last.condition))
    }

    /// Each unmet step of the last run, with the run in which its streak began.
    pub fn steps(&self) -> impl Iterator<Item = (&UnmetStep, &FullRun)> {
        self.findings.steps.iter().zip(&self.steps_began)
    }

    pub fn step_began(&self, step: &UnmetStep) -> Option<&FullRun> {
        let index = self.findings.steps.binary_search_by(|own| own.key().cmp(&step.key())).ok()?;
        self.steps_began.get(index)
    }

    /// This sum starts at the run `first`. Takes from `old` what that knew of the runs before.
    pub(super) fn extend_back(&mut self, first: &FullRun, old: &Self) {
        let is_before = |run: &&FullRun| run.position() < first.position();
        self.first_job = old.first_job;
        if self.began == *first && is_before(&&old.began) && old.began.condition == first.condition {
            self.began = old.began.clone();
        }
        for (step, began) in self.findings.steps.iter().zip(&mut self.steps_began) {
            if let Some(earlier) = old.step_began(step).filter(|run| began == first && is_before(run)) {
                *began = earlier.clone();
            }
        }
        if self.last_success.is_none() {
            self.last_success = old.last_success.as_ref().filter(is_before).cloned();
        }
    }
}
