//! A job's minions, grouped by how they ended: failures by their cause, and successes by what they did.

use std::cmp::Reverse;
use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{MinionDetail, VisibleJob};
use crate::job::{Jid, Minion, MinionId, MinionStatus, ResultDigest, Step, StepStatus, Time, text, without_own_name};
use crate::store::{Cursor, Result};

/// Bounds on one group's sample. Its minion's own route has everything.
const MAX_STEPS: usize = 100;
const SAMPLE_BYTES: usize = 128 << 10;
const STRING_BYTES: usize = 16 << 10;

/// Once this much has been unpacked, further groups go without a sample.
const UNPACKED_BYTES: usize = 16 << 20;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// The same for as long as the group exists.
    pub id: String,
    pub status: MinionStatus,
    pub changed: bool,
    /// What they have in common, with `‹minion›` for each one's own name.
    pub reason: Option<String>,
    pub blocked_by: Option<Jid>,
    pub count: usize,
    pub minions: Vec<MinionId>,
    /// The one that ended first, whose steps or return follow.
    pub sample: MinionId,
    /// For a failure, the failed and skipped steps; otherwise those that changed something, or would.
    pub steps: Vec<Step>,
    /// How many steps were skipped, of which `steps` may hold only some.
    pub skipped: usize,
    /// Only where the steps do not tell the story.
    #[serde(rename = "return", default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// Some of the sample was left out here.
    pub shortened: bool,
    pub since: Option<Time>,
    /// They timed out without having been asked, so they surely did not run the job.
    #[serde(skip)]
    pub was_left_out: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Groups {
    /// Worst status first, and then in the order in which they appeared, so that none moves as the job goes on.
    pub groups: Vec<Group>,
    /// Smaller groups that were left out, and their minions.
    pub more_groups: usize,
    pub more_minions: usize,
    pub cursor: Cursor,
}

/// Equal for the minions of one group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupKey {
    status: MinionStatus,
    changed: bool,
    digest: u64,
}

impl GroupKey {
    pub fn id(self) -> String {
        format!("{}-{:016x}", self.status, self.digest ^ u64::from(self.changed))
    }
}

/// Remembers the digest of each reason, as thousands of minions usually have a handful of reasons between them.
#[derive(Default)]
pub struct GroupKeys(HashMap<String, u64>);

impl GroupKeys {
    /// None for a minion that has not ended.
    pub fn of(&mut self, id: &MinionId, minion: &Minion) -> Option<GroupKey> {
        if minion.status.is_awaited() {
            return None;
        }
        let of_reason = minion.reason.as_ref().map_or(0, |reason| {
            let shared = without_own_name(reason, id).into_owned();
            *self.0.entry(shared).or_insert_with(|| ResultDigest::of_text(id, reason))
        });
        let digest = of_reason ^ minion.result_digest.unwrap_or(0);
        Some(GroupKey { status: minion.status, changed: minion.changed && minion.reason.is_none(), digest })
    }
}

type Member<'a> = &'a (MinionId, Minion);

impl VisibleJob<'_> {
    /// Groups the job's minions, and keeps the `per_status` largest groups of each status.
    pub fn groups(&self, minions: &[(MinionId, Minion)], per_status: usize) -> Result<Groups> {
        let mut keys = GroupKeys::default();
        let mut by_key = HashMap::<GroupKey, Vec<Member>>::new();
        for member @ (id, minion) in minions {
            if let Some(key) = keys.of(id, minion) {
                by_key.entry(key).or_default().push(member);
            }
        }
        let blockers = self.recorded_blockers(minions)?;
        let mut all: Vec<_> = by_key.into_iter().filter_map(|(key, members)| Group::new(key, &members)).collect();
        all.sort_unstable_by(|(a, _), (b, _)| a.by_size().cmp(&b.by_size()));

        let mut result =
            Groups { groups: Vec::new(), more_groups: 0, more_minions: 0, cursor: self.store.head()?.cursor };
        let mut unpacked = 0;
        for (mut group, sample) in all {
            if result.groups.iter().rev().take_while(|kept| kept.status == group.status).count() == per_status {
                result.more_groups += 1;
                result.more_minions += group.count;
                continue;
            }
            group.blocked_by = sample.blocked_by.clone().filter(|jid| blockers.contains(jid));
            if sample.has_returned() && unpacked > UNPACKED_BYTES {
                group.shortened = true;
            } else if sample.has_returned()
                && let Some(detail) = self.minion_detail(&group.sample)?
            {
                unpacked += detail.row.value.as_ref().map_or(0, |value| value.get().len());
                group.take_sample(detail);
            }
            result.groups.push(group);
        }
        result.groups.sort_by(|a, b| (a.status, a.since, &a.sample).cmp(&(b.status, b.since, &b.sample)));
        Ok(result)
    }
}

impl Group {
    /// The group without its sample's output, and the minion that is its sample.
    fn new<'a>(key: GroupKey, members: &[Member<'a>]) -> Option<(Self, &'a Minion)> {
        let (id, sample) = members.iter().min_by_key(|(id, minion)| (minion.ended_at, id))?;
        let shared = |reason: &str| if members.len() > 1 { without_own_name(reason, id).into() } else { reason.into() };
        let group = Self {
            id: key.id(),
            status: key.status,
            changed: members.iter().any(|(_, minion)| minion.changed),
            reason: sample.reason.as_deref().map(shared),
            blocked_by: None,
            count: members.len(),
            minions: members.iter().map(|(id, _)| id.clone()).collect(),
            sample: id.clone(),
            steps: Vec::new(),
            skipped: 0,
            value: None,
            shortened: false,
            since: sample.ended_at,
            was_left_out: sample.was_left_out(),
        };
        Some((group, sample))
    }

    /// Whether its minions ran steps, none of which had anything to do.
    pub fn is_unchanged(&self) -> bool {
        self.reason.is_none() && self.steps.is_empty() && self.value.is_none() && !self.shortened && !self.changed
    }

    /// Sorts by status, and then the largest first.
    fn by_size(&self) -> impl Ord {
        (self.status, Reverse(self.count), self.since, &self.sample)
    }

    fn take_sample(&mut self, mut detail: MinionDetail) {
        // Last, so that a limit leaves them out before any step that failed.
        detail.steps.sort_by_key(|step| step.status == StepStatus::Skipped);
        self.skipped = detail.steps.iter().filter(|step| step.status == StepStatus::Skipped).count();
        let mut budget = SampleBudget { bytes: SAMPLE_BYTES, has_cut: false };
        let went_wrong = |step: &Step| matches!(step.status, StepStatus::Failed | StepStatus::Skipped);
        let has_failed_step = detail.steps.iter().any(went_wrong);
        if detail.steps.is_empty() || (self.reason.is_some() && !has_failed_step) {
            // A huge one is shown as the start of its text, which spares parsing it.
            let parse =
                |json: &str| (json.len() <= 8 * SAMPLE_BYTES).then(|| serde_json::from_str(json).ok()).flatten();
            self.value = detail.row.value.map(|raw| parse(raw.get()).unwrap_or_else(|| raw.get().into()));
            if let Some(value) = &mut self.value {
                budget.fit(value);
            }
        }
        detail.steps.retain(|step| if self.reason.is_some() { went_wrong(step) } else { step.is_notable() });
        for mut step in detail.steps {
            if self.steps.len() == MAX_STEPS {
                budget.has_cut = true;
                break;
            }
            for text in [&mut step.id, &mut step.name, &mut step.comment] {
                budget.fit_text(text);
            }
            budget.fit(&mut step.changes);
            self.steps.push(step);
        }
        self.shortened = budget.has_cut;
    }
}

struct SampleBudget {
    bytes: usize,
    has_cut: bool,
}

impl SampleBudget {
    /// Even with no bytes left, enough stays to say what a thing is.
    fn fit_text(&mut self, text: &mut String) {
        let limit = self.bytes.clamp(100, STRING_BYTES);
        if text.len() > limit {
            *text = text::cut_middle(text, limit).into_owned();
            self.has_cut = true;
        }
        self.bytes = self.bytes.saturating_sub(text.len());
    }

    fn keeps(&mut self, item: &mut Value, key_bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_sub(key_bytes + 8);
        let is_kept = self.bytes > 0;
        if is_kept {
            self.fit(item)
        } else {
            self.has_cut = true
        }
        is_kept
    }

    fn fit(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.fit_text(text),
            Value::Array(items) => items.retain_mut(|item| self.keeps(item, 0)),
            Value::Object(map) => map.retain(|key, item| self.keeps(item, key.len())),
            _ => {}
        }
    }
}
