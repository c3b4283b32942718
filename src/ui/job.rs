//! The job page: what goes in each of its sections, for three minions or a hundred thousand.

use std::collections::HashSet;

use askama::Template;

use super::charts::{self, Grid, Plot};
use super::{Frame, assets, format, output};
use crate::glob::Globs;
use crate::job::{
    Jid, JobStatus, Likeness, Minion, MinionId, MinionStatus, Origin, Step, StepStatus, Unreadable, text,
};
use crate::store::{Cursor, Gap, JobQuery, MinionQuery, Result, Snapshot};
use crate::view::{Group, Grouper, Groups, JobHeader, JobList, MinionRow, RowReader, gaps};

const GROUPS_PER_STATUS: usize = 12;
const ROWS_PER_PAGE: usize = 100;
const MAX_CHILDREN: usize = 20;

/// Up to this many minions all keep their progress row until the job ends, so that no row ever moves.
const MAX_AWAITED: usize = 24;

/// A longer target list is a link away.
const INLINE_LIST_BYTES: usize = 8 << 10;

/// What the reader has narrowed the page to.
#[derive(Clone, Default)]
pub struct Selection {
    pub status: Option<Globs>,
    pub group: Option<String>,
    /// Part of a name or a reason.
    pub q: String,
    /// From 1.
    pub page: usize,
}

impl Selection {
    fn shows(&self, status: MinionStatus) -> bool {
        self.status.as_ref().is_none_or(|globs| globs.matches(status.as_str()))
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
    let is_plain = !list.starts_with('-') && list.chars().all(|c| c.is_ascii_alphanumeric() || "._-,/@:".contains(c));
    if is_plain { list } else { format!("'{}'", list.replace('\'', r"'\''")) }
}

struct Targets {
    status: MinionStatus,
    count: usize,
    inline: Option<String>,
}

/// A group, with each step that an earlier group has already shown marked so.
struct ShownGroup {
    group: Group,
    repeats: Vec<bool>,
}

impl ShownGroup {
    fn steps(&self) -> impl Iterator<Item = (&Step, bool)> {
        self.group.steps.iter().zip(self.repeats.iter().copied()).filter(|(step, _)| step.status != StepStatus::Skipped)
    }

    fn skipped(&self) -> Vec<&Step> {
        self.group.steps.iter().filter(|step| step.status == StepStatus::Skipped).collect()
    }

    /// A job with steps, none of which had anything to do.
    fn is_unchanged(&self) -> bool {
        let Group { reason, steps, value, shortened, changed, .. } = &self.group;
        reason.is_none() && steps.is_empty() && value.is_none() && !shortened && !changed
    }

    fn title(&self) -> String {
        let Group { reason, steps, value, .. } = &self.group;
        let ids =
            || text::cut(&steps.iter().map(|step| step.id.as_str()).collect::<Vec<_>>().join(", "), 120).into_owned();
        text::one_line(&match (reason, value) {
            (Some(reason), _) => reason.clone(),
            _ if self.is_unchanged() => "no changes".into(),
            (_, Some(value)) => {
                format!("returned {}", text::cut(&value.as_str().map_or_else(|| value.to_string(), Into::into), 100))
            }
            _ if steps.is_empty() => "changed".into(),
            _ if steps.iter().any(|step| step.changed) => format!("changed {}", ids()),
            _ => format!("would change {}", ids()),
        })
    }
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
    selection: Selection,
    failures: Vec<ShownGroup>,
    results: Vec<ShownGroup>,
    /// How many groups, and minions in them, are not shown.
    left_out: (usize, usize),
    awaited: Vec<MinionRow>,
    more_awaited: usize,
    grid: Grid,
    plot: Option<Plot>,
    rows: Vec<MinionRow>,
    matching: usize,
    pages: usize,
    targets: Vec<Targets>,
    may_kill: bool,
    /// None if it is not on offer; or else why it cannot be done, if it cannot.
    run_again: Option<Option<&'static str>>,
}

impl JobPage {
    /// `can_launch` says whether this server could act on the job.
    pub fn read(
        store: &dyn Snapshot,
        frame: Frame,
        jid: &Jid,
        mut selection: Selection,
        can_launch: impl Fn(&crate::job::Job) -> bool,
    ) -> Result<Option<Self>> {
        let Some(stored) = store.job(jid)? else { return Ok(None) };
        let (job, call) = (&stored.job, store.call(stored.key)?);
        let minions = store.minions(stored.key, &MinionQuery::default())?;
        let mut reader = RowReader::new(store, job)?;
        let mut row = |(id, minion): &(MinionId, Minion)| reader.row(id.clone(), minion.clone());

        let groups = Groups::of(store, &stored, &minions, GROUPS_PER_STATUS)?;
        let left_out = (groups.more_groups, groups.more_minions);
        let mut seen = HashSet::new();
        let shown = groups.groups.into_iter().filter(|group| selection.shows(group.status)).map(|group| {
            let is_repeat = |step| group.reason.is_none() && !seen.insert(Likeness::of_step(&group.sample, step));
            ShownGroup { repeats: group.steps.iter().map(is_repeat).collect(), group }
        });
        let (mut results, failures): (Vec<_>, _) =
            shown.partition(|shown| shown.group.status == MinionStatus::Succeeded);
        results.sort_by_key(ShownGroup::is_unchanged);

        let keeps_rows = minions.len() <= MAX_AWAITED && job.counts.awaited() > 0;
        let mut awaited: Vec<_> = minions
            .iter()
            .filter(|(_, one)| (keeps_rows || one.status.is_awaited()) && selection.shows(one.status))
            .collect();

        if !keeps_rows {
            // Those with progress to show come before those with none.
            awaited.sort_by_key(|(_, minion)| minion.status);
        }

        let (mut grouper, needle) = (Grouper::default(), selection.q.trim().to_lowercase());
        let mut is_selected = |id: &MinionId, minion: &Minion| {
            let has = |text: &str| text.to_lowercase().contains(&needle);
            selection.shows(minion.status)
                && (needle.is_empty() || has(id.as_str()) || minion.reason.as_deref().is_some_and(has))
                && (selection.group.is_none() || grouper.id(id, minion).map(Grouper::text) == selection.group)
        };
        let matching: Vec<_> = minions.iter().filter(|(id, minion)| is_selected(id, minion)).collect();
        let pages = matching.len().div_ceil(ROWS_PER_PAGE).max(1);
        selection.page = selection.page.clamp(1, pages);

        let targets = [MinionStatus::Failed, MinionStatus::TimedOut]
            .into_iter()
            .filter(|&status| job.counts.of(status) > 0)
            .map(|status| {
                let list = target_list(minions.iter().filter(|(_, minion)| minion.status == status).map(|(id, _)| id));
                Targets {
                    status,
                    count: job.counts.of(status),
                    inline: (list.len() <= INLINE_LIST_BYTES).then_some(list),
                }
            });
        let children = JobQuery {
            parent: Some(Globs::literal(jid.as_str())),
            launcher: frame.only_own.clone(),
            limit: MAX_CHILDREN,
            ..JobQuery::default()
        };
        let can_launch = can_launch(job) && !crate::source::salt::runs_on_master(&call.fun);
        let all_children = format!("{}/?{}", frame.root, format::filter("parent", jid.as_str()));
        Ok(Some(Self {
            frame,
            cursor: store.head()?.cursor,
            gaps: gaps(store, job)?,
            unreadable: job.unreadable.clone(),
            parent_is_known: match &job.parent {
                Some(parent) => store.job(&parent.jid)?.is_some(),
                None => false,
            },
            children: JobList::read(store, &children, |_| all_children)?,
            failures,
            results,
            left_out,
            more_awaited: awaited.len().saturating_sub(MAX_AWAITED),
            awaited: awaited.into_iter().take(MAX_AWAITED).map(&mut row).collect::<Result<_>>()?,
            grid: Grid::new(&minions),
            plot: Plot::new(job.published_at, &minions),
            rows: matching
                .iter()
                .skip((selection.page - 1) * ROWS_PER_PAGE)
                .take(ROWS_PER_PAGE)
                .copied()
                .map(row)
                .collect::<Result<_>>()?,
            matching: matching.len(),
            pages,
            selection,
            targets: targets.collect(),
            may_kill: can_launch && job.counts.awaited() > 0,
            run_again: (can_launch && job.counts.failed > 0).then(|| call.why_not_again()),
            job: JobHeader::new(job, call),
        }))
    }
}
