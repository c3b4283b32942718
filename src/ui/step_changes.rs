//! How a minion's steps differ from those of its previous run.

use std::collections::HashMap;

use super::format;
use crate::job::{Step, StepStatus};

/// A step is much slower if it took this many times as long, and at least this much longer.
const SLOWER_FACTOR: f64 = 2.0;
const SLOWER_MILLIS: f64 = 1000.0;

/// By id. One id can have several steps, such as a package and its service.
pub struct PreviousSteps(HashMap<String, Vec<Step>>);

impl PreviousSteps {
    pub fn new(steps: Vec<Step>) -> Self {
        let mut by_id = HashMap::<_, Vec<_>>::new();
        for step in steps {
            by_id.entry(step.id.clone()).or_default().push(step);
        }
        Self(by_id)
    }

    /// Each note has its class on the page. `all` are the steps of the run that `step` is of.
    pub(super) fn notes(&self, step: &Step, all: &[Step]) -> Vec<(&'static str, String)> {
        let Some(same_id) = self.0.get(&step.id) else {
            return Vec::from_iter((!self.0.is_empty()).then(|| ("differs", "new".into())));
        };
        // Steps of one id are paired by their order, as their names may be equal or may have changed.
        let own: Vec<_> = all.iter().filter(|other| other.id == step.id).collect();
        let place = own.iter().position(|other| std::ptr::eq(*other, step)).filter(|_| own.len() == same_id.len());
        let Some(before) = place.map(|place| &same_id[place]) else { return Vec::new() };

        let mut notes = Vec::new();
        if before.status != step.status {
            notes.push(("differs", format!("last time: {}", before.status)));
        } else if before.changed != step.changed && step.status == StepStatus::Succeeded {
            notes.push(("differs", format!("last time: {}", if before.changed { "changed" } else { "no change" })));
        }
        if let Some((then, now)) = before.duration_ms.zip(step.duration_ms)
            && now >= (then * SLOWER_FACTOR).max(then + SLOWER_MILLIS)
        {
            notes.push(("slow", format!("slower: last time {}", format::millis(&then))));
        }
        notes
    }
}
