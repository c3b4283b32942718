//! A group of minions, as the job page shows it.

use std::collections::HashSet;

use super::output::Budget;
use crate::job::{MinionId, Step, StepStatus, step_digest, text, without_own_name};
use crate::query::{Group, Members};

/// The output in one section of the page. Its groups get equal shares, so that a long one leaves room for the others.
const SECTION_BYTES: usize = 50_000;

const MAX_LINKS: usize = 8;

pub struct ShownGroup {
    pub group: Group,
    pub budget: Budget,
    /// Those that ended first, so that no link goes away as the group grows.
    pub first_members: Vec<MinionId>,
    /// For each step, whether an earlier group has shown it.
    repeats: Vec<bool>,
}

impl ShownGroup {
    pub fn section(groups: Vec<Group>, grouping: &[Members]) -> Vec<Self> {
        let share = SECTION_BYTES / groups.len().max(1);
        let mut seen = HashSet::new();
        let shown = groups.into_iter().map(|group| {
            let is_repeat = |step| group.reason.is_none() && !seen.insert(step_digest(&group.sample, step));
            let members = grouping.iter().filter(|members| members.id == group.id).flat_map(|members| &members.all);
            Self {
                repeats: group.steps.iter().map(is_repeat).collect(),
                budget: Budget::new(share).marking(&group.varying),
                first_members: members.take(MAX_LINKS).map(|member| member.id.clone()).collect(),
                group,
            }
        });
        shown.collect()
    }

    pub fn steps(&self) -> impl Iterator<Item = (&Step, bool)> {
        self.group.steps.iter().zip(self.repeats.iter().copied()).filter(|(step, _)| step.status != StepStatus::Skipped)
    }

    pub fn skipped(&self) -> Vec<&Step> {
        self.group.steps.iter().filter(|step| step.status == StepStatus::Skipped).collect()
    }

    pub fn first_variants(&self) -> &[MinionId] {
        &self.group.variant_samples[..self.group.variants.min(MAX_LINKS)]
    }

    /// Whether the sample's own page has output that is not shown here. Ask only once the output has been rendered.
    pub fn has_more(&self) -> bool {
        let Group { shortened, other_steps, other_returns, has_unshown_return, skipped, .. } = self.group;
        shortened || has_unshown_return || other_steps + other_returns + skipped > 0 || self.budget.has_cut()
    }

    pub fn title(&self) -> String {
        let Group { reason, steps, value, sample, count, .. } = &self.group;
        let ids = || steps.iter().map(|step| step.id.as_str()).collect::<Vec<_>>().join(", ");
        let title = match (reason, value) {
            (Some(reason), _) => return text::one_line(reason),
            _ if self.group.is_unchanged() => "no changes".into(),
            (_, Some(value)) => format!("returned {}", text::plain(value)),
            _ if steps.iter().any(|step| step.changed) => format!("changed {}", ids()),
            _ if steps.iter().any(|step| step.status == StepStatus::WouldChange) => format!("would change {}", ids()),
            _ if !steps.is_empty() => format!("skipped {}", ids()),
            _ => self.group.change_note().unwrap_or("not shown here").into(),
        };
        let title = text::one_line(&title);
        text::cut(&if *count > 1 { without_own_name(&title, sample) } else { title.as_str().into() }, 130).into()
    }
}
