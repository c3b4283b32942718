//! A job's minions, grouped by how they ended: failures by their cause, and successes by what they did.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::sample::{SAMPLE_BYTES, SampleBudget};
use super::{Members, MinionDetail, VisibleJob};
use crate::job::{
    Jid, MinionId, MinionResult, MinionStatus, Step, StepStatus, Time, Trend, Trends, own_names, split_reason,
    without_own_name,
};
use crate::store::{Cursor, Result};

/// A bound on one group's sample. Its minion's own route has everything.
const MAX_STEPS: usize = 100;

/// The sample is compared with this many other variants. With more, whatever can vary in it is said to.
const COMPARED_VARIANTS: usize = 5;
const MAX_VARYING: usize = 1000;

/// Once this much has been unpacked, further groups go without a sample.
const UNPACKED_BYTES: usize = 16 << 20;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// The same for as long as the group exists.
    pub id: String,
    pub status: MinionStatus,
    pub changed: bool,
    /// A step would change something, as in a dry run.
    #[serde(default)]
    pub would_change: bool,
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
    #[serde(rename = "return", default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// Some of the sample was left out here.
    pub shortened: bool,
    pub since: Option<Time>,
    /// How many different outputs its minions have. 1 means that the sample is true of all of them.
    #[serde(default)]
    pub variants: usize,
    /// One minion for each of those outputs, beginning with the sample.
    #[serde(default)]
    pub variant_samples: Vec<MinionId>,
    /// The words of the sample and the reason that differ on other minions, such as a time or the minion's own name.
    #[serde(default)]
    pub varying: Vec<String>,
    /// How many of its minions had part of their return cut before it was stored. They may differ in that part.
    #[serde(default)]
    pub truncated: usize,
    /// How many of the sample's steps are not among `steps`.
    #[serde(default)]
    pub other_steps: usize,
    /// How many later, different returns the sample has sent.
    #[serde(default)]
    pub other_returns: usize,
    /// They timed out without having been asked, so they surely did not run the job.
    #[serde(skip)]
    pub was_left_out: bool,
    /// The sample has a return beside its steps.
    #[serde(skip)]
    pub has_unshown_return: bool,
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

impl VisibleJob<'_> {
    /// The `per_status` largest groups of each status, with their samples.
    pub fn groups(&self, grouping: &[Members], per_status: usize) -> Result<Groups> {
        let mut by_size: Vec<_> = grouping.iter().collect();
        by_size.sort_by_key(|members| (members.sample().minion.status, Reverse(members.all.len())));

        let mut result =
            Groups { groups: Vec::new(), more_groups: 0, more_minions: 0, cursor: self.store.head()?.cursor };
        let mut unpacked = 0;
        for members in by_size {
            let sample = members.sample().minion;
            if result.groups.iter().rev().take_while(|kept| kept.status == sample.status).count() == per_status {
                result.more_groups += 1;
                result.more_minions += members.all.len();
                continue;
            }
            let mut group = Group::new(members);
            group.blocked_by = self.view.recorded(&sample.blocked_by)?.pop_first();
            match self.unpack(&group.sample, &mut unpacked)? {
                Some(detail) => {
                    group.varying = self.varying(&group, &detail, &mut unpacked)?;
                    group.take_sample(detail);
                }
                None => group.shortened = sample.has_returned(),
            }
            result.groups.push(group);
        }
        result.groups.sort_by(|a, b| (a.status, a.since, &a.sample).cmp(&(b.status, b.since, &b.sample)));
        Ok(result)
    }

    /// None once too much has been `unpacked`.
    fn unpack(&self, minion: &MinionId, unpacked: &mut usize) -> Result<Option<MinionDetail>> {
        let detail = if *unpacked > UNPACKED_BYTES { None } else { self.minion_detail(minion, Default::default())? };
        if let Some(MinionDetail { row, steps, .. }) = &detail {
            *unpacked += row
                .value
                .as_ref()
                .map_or(0, |value| value.get().len())
                .max(serde_json::to_vec(steps).map_or(0, |json| json.len()));
        }
        Ok(detail)
    }

    /// A group's minions can differ only in their noise, so that is all that needs comparing.
    fn varying(&self, group: &Group, sample: &MinionDetail, unpacked: &mut usize) -> Result<Vec<String>> {
        let own = if group.variants > 1 { noise(sample) } else { Vec::new() };
        let others = &group.variant_samples[1..];
        let mut varies = vec![others.len() > COMPARED_VARIANTS; own.len()];
        for other in others {
            if !varies.contains(&false) {
                break;
            }
            let theirs = self.unpack(other, unpacked)?.as_ref().map(noise).filter(|theirs| theirs.len() == own.len());
            for (index, varies) in varies.iter_mut().enumerate() {
                *varies |= theirs.as_ref().is_none_or(|theirs| theirs[index] != own[index]);
            }
        }
        let varying = own.into_iter().zip(varies).filter_map(|(part, varies)| varies.then_some(part));
        Ok(BTreeSet::from_iter(varying.filter(|part| !part.is_empty()).take(MAX_VARYING)).into_iter().collect())
    }
}

fn noise(MinionDetail { row, steps, .. }: &MinionDetail) -> Vec<String> {
    let value = &row.value.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
    let mut noise = split_reason(row.reason.as_deref().unwrap_or(""), &row.minion).1;
    noise.extend(MinionResult { minion: &row.minion, status: row.status, retcode: row.retcode, value, steps }.noise());
    noise
}

impl Group {
    /// Whether any of its minions is.
    pub fn is_newly_failing(&self, trends: &Trends) -> bool {
        let newly_failing = trends.get(&Trend::NewlyFailing).map_or(&[][..], Vec::as_slice);
        self.minions.iter().any(|id| newly_failing.binary_search(id).is_ok())
    }

    /// Without its sample's output.
    fn new(members: &Members) -> Self {
        let (id, sample) = (members.sample().id, members.sample().minion);
        let count = members.all.len();
        let shared = |reason: &str| if count > 1 { without_own_name(reason, id).into() } else { reason.into() };
        let mut minions: Vec<_> = members.all.iter().map(|member| member.id.clone()).collect();
        minions.sort_unstable();
        let variant_samples: Vec<_> = members.variants().into_iter().cloned().collect();
        Self {
            id: members.id.clone(),
            status: sample.status,
            changed: members.all.iter().any(|member| member.minion.changed),
            would_change: members.all.iter().any(|member| member.minion.would_change),
            reason: sample.reason.as_deref().map(shared),
            blocked_by: None,
            count,
            minions,
            sample: id.clone(),
            steps: Vec::new(),
            skipped: 0,
            value: None,
            shortened: false,
            since: sample.ended_at,
            variants: variant_samples.len(),
            variant_samples,
            varying: Vec::new(),
            truncated: members.all.iter().filter(|member| member.minion.truncated.is_some()).count(),
            other_steps: 0,
            other_returns: 0,
            was_left_out: sample.was_left_out(),
            has_unshown_return: false,
        }
    }

    /// Whether its minions ran steps, none of which had anything to do.
    pub fn is_unchanged(&self) -> bool {
        let shows_nothing = self.reason.is_none() && self.steps.is_empty() && self.value.is_none() && !self.shortened;
        shows_nothing && !self.changed && !self.would_change
    }

    /// What its minions did, if they succeeded and have no steps that say so.
    pub fn change_note(&self) -> Option<&'static str> {
        let note = [(self.changed, "changed"), (self.would_change, "would change")].into_iter().find(|&(is, _)| is)?.1;
        (self.reason.is_none() && self.steps.is_empty()).then_some(note)
    }

    /// Where not every variant was compared with the sample, some of `varying` may be equal in all.
    pub fn varies_verb(&self) -> &'static str {
        if self.variants > COMPARED_VARIANTS + 1 { "may vary" } else { "varies" }
    }

    fn take_sample(&mut self, mut detail: MinionDetail) {
        // Last, so that a limit leaves them out before any step that failed.
        detail.steps.sort_by_key(|step| step.status == StepStatus::Skipped);
        self.skipped = detail.steps.iter().filter(|step| step.status == StepStatus::Skipped).count();
        let mut budget = SampleBudget::new();
        let all_steps = detail.steps.len();
        let has_value = detail.row.value.as_ref().is_some_and(|raw| raw.get() != "null");
        let went_wrong = |step: &Step| matches!(step.status, StepStatus::Failed | StepStatus::Skipped);
        let has_failed_step = detail.steps.iter().any(|step| step.status == StepStatus::Failed);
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
        self.other_steps = all_steps - self.steps.len();
        self.has_unshown_return = has_value && self.value.is_none();
        self.other_returns = detail.more_other_returns;
        if self.count > 1 {
            self.varying.extend(self.own_names_in_sample());
        }
    }

    fn own_names_in_sample(&self) -> BTreeSet<String> {
        let mut texts: Vec<&str> = self.steps.iter().flat_map(|step| [&*step.id, &step.name, &step.comment]).collect();
        let mut values: Vec<_> = self.value.iter().chain(self.steps.iter().map(|step| &step.changes)).collect();
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => texts.push(text),
                Value::Array(items) => values.extend(items),
                Value::Object(map) => {
                    texts.extend(map.keys().map(String::as_str));
                    values.extend(map.values());
                }
                _ => {}
            }
        }
        let in_text =
            |text: &str| Vec::from_iter(own_names(text, &self.sample).into_iter().map(|name| text[name].to_owned()));
        texts.into_iter().flat_map(in_text).collect()
    }
}

/// A return of null is an answer too.
fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}
