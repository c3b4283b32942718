//! A job's minions, grouped by how they ended: failures by their cause, and successes by what they did.

use std::cmp::Reverse;
use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{MinionDetail, RowReader};
use crate::job::{Jid, Likeness, Minion, MinionId, MinionStatus, Step, StepStatus, Time, text, without_own_name};
use crate::store::{Cursor, MinionQuery, Result, Snapshot, StoredJob};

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

/// Gives each ended minion the id of its group.
#[derive(Default)]
pub struct Grouper(HashMap<String, u64>);

impl Grouper {
    pub fn id(&mut self, id: &MinionId, minion: &Minion) -> Option<(MinionStatus, bool, u64)> {
        let likeness = match &minion.reason {
            _ if minion.status.is_awaited() => return None,
            // Thousands of minions usually have a handful of reasons between them.
            Some(reason) => *self
                .0
                .entry(without_own_name(reason, id).into_owned())
                .or_insert_with(|| Likeness::of_text(id, reason)),
            None => 0,
        };
        Some((minion.status, minion.changed && minion.reason.is_none(), likeness ^ minion.likeness.unwrap_or(0)))
    }

    pub fn text((status, changed, likeness): (MinionStatus, bool, u64)) -> String {
        format!("{status}-{:016x}", likeness ^ u64::from(changed))
    }
}

impl Groups {
    pub fn read(store: &dyn Snapshot, stored: &StoredJob, per_status: usize) -> Result<Self> {
        Self::of(store, stored, &store.minions(stored.key, &MinionQuery::default())?, per_status)
    }

    /// Keeps the `per_status` largest groups of each status.
    pub fn of(
        store: &dyn Snapshot,
        stored: &StoredJob,
        minions: &[(MinionId, Minion)],
        per_status: usize,
    ) -> Result<Self> {
        let (mut grouper, mut by_id) = (Grouper::default(), HashMap::<_, Vec<_>>::new());
        for member @ (id, minion) in minions {
            grouper.id(id, minion).into_iter().for_each(|group| by_id.entry(group).or_default().push(member));
        }
        let first_end =
            |members: &[&(MinionId, Minion)]| members.iter().map(|(id, minion)| (minion.ended_at, id.clone())).min();
        let mut all: Vec<_> = by_id.into_iter().map(|(group, members)| (group, first_end(&members), members)).collect();
        all.sort_unstable_by(|a, b| (a.0.0, Reverse(a.2.len()), &a.1).cmp(&(b.0.0, Reverse(b.2.len()), &b.1)));

        let mut result = Self { groups: Vec::new(), more_groups: 0, more_minions: 0, cursor: store.head()?.cursor };
        let mut rows = RowReader::new(store, &stored.job)?;
        let mut unpacked = 0;
        for (index, (key, first, members)) in all.iter().enumerate() {
            let is_past_limit = index.checked_sub(per_status).is_some_and(|earlier| all[earlier].0.0 == key.0);
            let sample = members.iter().find(|(id, _)| first.as_ref().is_some_and(|first| first.1 == *id));
            let (Some((id, minion)), false) = (sample, is_past_limit) else {
                result.more_groups += 1;
                result.more_minions += members.len();
                continue;
            };
            let shared =
                |reason: &str| if members.len() > 1 { without_own_name(reason, id).into() } else { reason.into() };
            let mut group = Group {
                id: Grouper::text(*key),
                status: key.0,
                changed: members.iter().any(|(_, minion)| minion.changed),
                reason: minion.reason.as_deref().map(shared),
                blocked_by: rows.blocker(minion)?,
                count: members.len(),
                minions: members.iter().map(|(id, _)| id.clone()).collect(),
                sample: id.clone(),
                steps: Vec::new(),
                skipped: 0,
                value: None,
                shortened: minion.has_returned() && unpacked > UNPACKED_BYTES,
                since: minion.ended_at,
                was_left_out: minion.was_left_out(),
            };
            if minion.has_returned()
                && !group.shortened
                && let Some(detail) = MinionDetail::read(store, stored, id)?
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
    fn take_sample(&mut self, mut detail: MinionDetail) {
        // Last, so that a limit leaves them out before any step that failed.
        detail.steps.sort_by_key(|step| step.status == StepStatus::Skipped);
        self.skipped = detail.steps.iter().filter(|step| step.status == StepStatus::Skipped).count();
        let mut room = Room { bytes: SAMPLE_BYTES, has_cut: false };
        let went_wrong = |step: &Step| matches!(step.status, StepStatus::Failed | StepStatus::Skipped);
        let has_failed_step = detail.steps.iter().any(went_wrong);
        if detail.steps.is_empty() || (self.reason.is_some() && !has_failed_step) {
            // A huge one is shown as the start of its text, which spares parsing it.
            let parse =
                |json: &str| (json.len() <= 8 * SAMPLE_BYTES).then(|| serde_json::from_str(json).ok()).flatten();
            self.value = detail.row.value.map(|raw| parse(raw.get()).unwrap_or_else(|| raw.get().into()));
            self.value.iter_mut().for_each(|value| room.fit(value));
        }
        for mut step in detail
            .steps
            .into_iter()
            .filter(|step| if self.reason.is_some() { went_wrong(step) } else { step.is_notable() })
        {
            if self.steps.len() == MAX_STEPS {
                room.has_cut = true;
                break;
            }
            for text in [&mut step.id, &mut step.name, &mut step.comment] {
                room.fit_text(text);
            }
            room.fit(&mut step.changes);
            self.steps.push(step);
        }
        self.shortened = room.has_cut;
    }
}

struct Room {
    bytes: usize,
    has_cut: bool,
}

impl Room {
    /// Even with no room left, enough stays to say what a thing is.
    fn fit_text(&mut self, text: &mut String) {
        let limit = self.bytes.clamp(100, STRING_BYTES);
        if text.len() > limit {
            (*text, self.has_cut) = (text::cut_middle(text, limit).into_owned(), true);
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
