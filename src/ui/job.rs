//! The job page: what goes in each of its sections, for three minions or a hundred thousand.

use std::collections::HashSet;

use askama::Template;

use super::charts::{self, Grid, Plot};
use super::{Frame, assets, format, output};
use crate::input::glob::Globs;
use crate::job::{
    JobStatus, Minion, MinionId, MinionStatus, Origin, Rerun, ResultDigest, Step, StepStatus, Unreadable, text,
};
use crate::query::{Group, GroupKeys, JobHeader, JobList, KillView, MinionRow, View, VisibleJob};
use crate::store::{Cursor, Gap, JobFilter, Result, WholeJob};

const GROUPS_PER_STATUS: usize = 12;
const ROWS_PER_PAGE: usize = 100;
const MAX_CHILDREN: usize = 20;

/// In a job of up to this many minions, all keep their progress row until the job ends, so that no row moves.
const MAX_AWAITED: usize = 24;

/// A longer target list is shown as a link.
const INLINE_LIST_BYTES: usize = 8 << 10;
const RETRYABLE: [MinionStatus; 2] = [MinionStatus::Failed, MinionStatus::TimedOut];

/// What the reader has narrowed the page to.
#[derive(Clone, Default)]
pub struct JobPageFilter {
    pub status: Option<Globs>,
    pub group: Option<String>,
    /// Part of a name or a reason.
    pub q: String,
    /// From 1.
    pub page: usize,
}

impl JobPageFilter {
    fn shows(&self, status: MinionStatus) -> bool {
        self.status.as_ref().is_none_or(|globs| globs.matches(status.as_str()))
    }

    fn matching<'a>(&self, minions: &'a [(MinionId, Minion)]) -> Vec<&'a (MinionId, Minion)> {
        let mut keys = GroupKeys::default();
        let wanted = self.q.trim().to_lowercase();
        let has_text = |text: &str| text.to_lowercase().contains(&wanted);
        let matches = |(id, minion): &&(MinionId, Minion)| {
            self.shows(minion.status)
                && (wanted.is_empty() || has_text(id.as_str()) || minion.reason.as_deref().is_some_and(has_text))
                && (self.group.is_none() || keys.of(id, minion).map(|key| key.id()) == self.group)
        };
        minions.iter().filter(matches).collect()
    }

    fn status_text(&self) -> &str {
        self.status.as_ref().map_or("", Globs::as_str)
    }

    fn link_to_page(&self, page: usize) -> String {
        let pairs = [
            ("status", self.status_text()),
            ("group", self.group.as_deref().unwrap_or("")),
            ("q", &self.q),
            ("page", &page.to_string()),
        ];
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs.iter().filter(|(_, value)| !value.is_empty()))
            .finish();
        format!("?{query}#all")
    }
}

/// Names for `salt -L`, quoted if a shell would read anything into them.
pub fn target_list<'a>(names: impl Iterator<Item = &'a MinionId>) -> String {
    let list = names.map(MinionId::as_str).collect::<Vec<_>>().join(",");
    text::shell_word(&list)
}

struct Targets {
    status: MinionStatus,
    count: usize,
    inline: Option<String>,
}

impl Targets {
    fn of(status: MinionStatus, minions: &[(MinionId, Minion)]) -> Option<Self> {
        let ids = minions.iter().filter(|(_, minion)| minion.status == status).map(|(id, _)| id);
        let (count, list) = (ids.clone().count(), target_list(ids));
        (count > 0).then(|| Self { status, count, inline: (list.len() <= INLINE_LIST_BYTES).then_some(list) })
    }
}

struct ShownGroup {
    group: Group,
    /// For each step, whether an earlier group has shown it.
    repeats: Vec<bool>,
}

impl ShownGroup {
    fn steps(&self) -> impl Iterator<Item = (&Step, bool)> {
        self.group.steps.iter().zip(self.repeats.iter().copied()).filter(|(step, _)| step.status != StepStatus::Skipped)
    }

    fn skipped(&self) -> Vec<&Step> {
        self.group.steps.iter().filter(|step| step.status == StepStatus::Skipped).collect()
    }

    fn title(&self) -> String {
        let Group { reason, steps, value, .. } = &self.group;
        let ids =
            || text::cut(&steps.iter().map(|step| step.id.as_str()).collect::<Vec<_>>().join(", "), 120).into_owned();
        text::one_line(&match (reason, value) {
            (Some(reason), _) => reason.clone(),
            _ if self.group.is_unchanged() => "no changes".into(),
            (_, Some(value)) => {
                format!("returned {}", text::cut(&value.as_str().map_or_else(|| value.to_string(), Into::into), 100))
            }
            _ if steps.is_empty() => "changed".into(),
            _ if steps.iter().any(|step| step.changed) => format!("changed {}", ids()),
            _ => format!("would change {}", ids()),
        })
    }
}

/// Whether the page offers an action.
#[derive(Default, PartialEq, Eq)]
pub enum Offer {
    /// It makes no sense for this job, or this server cannot launch.
    #[default]
    Hidden,
    Button,
    /// With the reason.
    Refused(String),
}

#[derive(Default)]
pub struct Offers {
    pub kill: Offer,
    pub run_again: Offer,
}

#[derive(Template)]
#[template(path = "job.html")]
pub struct JobPage {
    frame: Frame,
    job: JobHeader,
    cursor: Cursor,
    gaps: Vec<Gap>,
    /// Why the source cannot be asked about this job just now.
    unreadable: Option<Unreadable>,
    /// A job can name a parent that was never reported, or is no longer kept.
    parent_is_known: bool,
    children: JobList,
    selection: JobPageFilter,
    failures: Vec<ShownGroup>,
    results: Vec<ShownGroup>,
    more_groups: usize,
    more_minions: usize,
    awaited: Vec<MinionRow>,
    more_awaited: usize,
    grid: Grid,
    plot: Option<Plot>,
    rows: Vec<MinionRow>,
    matching: usize,
    pages: usize,
    targets: Vec<Targets>,
    offers: Offers,
    reruns: Vec<Rerun>,
    kill: Option<KillView>,
}

impl JobPage {
    pub fn read(
        view: &View,
        job: &VisibleJob,
        frame: Frame,
        mut selection: JobPageFilter,
        offers: impl FnOnce(&WholeJob) -> Offers,
    ) -> Result<Self> {
        let record = &job.stored.job;
        let whole = job.whole()?;
        let offers = offers(&whole);
        let WholeJob { call, minions, .. } = whole;
        let groups = job.groups(&minions, GROUPS_PER_STATUS)?;
        let (failures, results) = failures_and_results(groups.groups, &selection);
        let awaited = with_progress_rows(&minions, &selection);
        let matching = selection.matching(&minions);
        let pages = matching.len().div_ceil(ROWS_PER_PAGE).max(1);
        selection.page = selection.page.clamp(1, pages);
        let on_page = matching.iter().skip((selection.page - 1) * ROWS_PER_PAGE).take(ROWS_PER_PAGE);

        let parent = Some(Globs::literal(record.jid.as_str()));
        let all_children = format!("{}/?{}", frame.root, format::filter("parent", record.jid.as_str()));
        let header = JobHeader::new(record, call);
        Ok(Self {
            frame,
            cursor: groups.cursor,
            gaps: job.gaps()?,
            unreadable: record.unreadable.clone(),
            parent_is_known: !view.recorded_parents(std::slice::from_ref(&header))?.is_empty(),
            children: view
                .jobs(&JobFilter { parent, limit: MAX_CHILDREN, ..JobFilter::default() }, |_| all_children)?,
            failures,
            results,
            more_groups: groups.more_groups,
            more_minions: groups.more_minions,
            more_awaited: awaited.len().saturating_sub(MAX_AWAITED),
            awaited: job.rows(awaited.into_iter().take(MAX_AWAITED).cloned().collect())?,
            grid: Grid::new(&minions),
            plot: Plot::new(record.published_at, &minions),
            rows: job.rows(on_page.copied().cloned().collect())?,
            matching: matching.len(),
            pages,
            selection,
            targets: RETRYABLE.iter().filter_map(|&status| Targets::of(status, &minions)).collect(),
            offers,
            reruns: record.actions.reruns.clone(),
            kill: job.kill()?,
            job: header,
        })
    }

    fn has_actions(&self) -> bool {
        !self.targets.is_empty() || self.offers.kill != Offer::Hidden
    }
}

fn failures_and_results(groups: Vec<Group>, selection: &JobPageFilter) -> (Vec<ShownGroup>, Vec<ShownGroup>) {
    let mut seen = HashSet::new();
    let shown = groups.into_iter().filter(|group| selection.shows(group.status)).map(|group| {
        let is_repeat = |step| group.reason.is_none() && !seen.insert(ResultDigest::of_step(&group.sample, step));
        ShownGroup { repeats: group.steps.iter().map(is_repeat).collect(), group }
    });
    let (failures, mut results): (_, Vec<_>) = shown.partition(|shown| shown.group.status != MinionStatus::Succeeded);
    results.sort_by_key(|shown| shown.group.is_unchanged());
    (failures, results)
}

fn with_progress_rows<'a>(minions: &'a [(MinionId, Minion)], selection: &JobPageFilter) -> Vec<&'a (MinionId, Minion)> {
    let mut rows: Vec<_> = minions.iter().filter(|(_, minion)| selection.shows(minion.status)).collect();
    let keeps_all_rows = minions.len() <= MAX_AWAITED && minions.iter().any(|(_, minion)| minion.status.is_awaited());
    if !keeps_all_rows {
        rows.retain(|(_, minion)| minion.status.is_awaited());
        // Those with progress to show come before those with none.
        rows.sort_by_key(|(_, minion)| minion.status);
    }
    rows
}
