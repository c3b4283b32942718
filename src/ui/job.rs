//! The job page: what goes in each of its sections, for three minions or a hundred thousand.

use std::collections::{BTreeMap, HashSet};

use askama::Template;

use super::charts::{self, Grid, Plot};
use super::group::ShownGroup;
use super::targets::Targets;
use super::{Frame, assets, format, output};
use crate::input::glob::Globs;
use crate::input::terminal::plain_line;
use crate::job::{
    Minion, MinionId, MinionStatus, Origin, Purpose, Rerun, SourceKind, Trends, Unreadable, compare, text,
};
use crate::query::{JobHeader, JobList, KillView, Members, MinionRow, View, VisibleJob};
use crate::source::list::read_call;
use crate::store::{Cursor, Gap, JobFilter, Result, WholeJob};

const GROUPS_PER_STATUS: usize = 12;
const ROWS_PER_PAGE: usize = 100;
const MAX_CHILDREN: usize = 20;

const NAMES_PER_TREND: usize = 12;
const MAX_AWAITED: usize = 24;

const RETRYABLE: [MinionStatus; 2] = [MinionStatus::Failed, MinionStatus::TimedOut];

/// What the reader has narrowed the page to.
#[derive(Clone, Default)]
pub struct JobPageFilter {
    pub status: Option<Globs>,
    pub group: Option<String>,
    /// Only one minion of each of the group's variants.
    pub only_variants: bool,
    /// Part of a name or a reason.
    pub q: String,
    /// From 1.
    pub page: usize,
}

impl JobPageFilter {
    fn shows(&self, status: MinionStatus) -> bool {
        self.status.as_ref().is_none_or(|globs| globs.matches(status.as_str()))
    }

    fn matching<'a>(&self, minions: &'a [(MinionId, Minion)], grouping: &[Members]) -> Vec<&'a (MinionId, Minion)> {
        let in_group: HashSet<_> = match grouping.iter().find(|members| Some(&members.id) == self.group.as_ref()) {
            Some(members) if self.only_variants => members.variants().into_iter().collect(),
            Some(members) => members.all.iter().map(|member| member.id).collect(),
            None => HashSet::new(),
        };
        let wanted = self.q.trim().to_lowercase();
        let has_text = |text: &str| text.to_lowercase().contains(&wanted);
        let matches = |(id, minion): &&(MinionId, Minion)| {
            self.shows(minion.status)
                && (wanted.is_empty() || has_text(id.as_str()) || minion.reason.as_deref().is_some_and(has_text))
                && (self.group.is_none() || in_group.contains(id))
        };
        minions.iter().filter(matches).collect()
    }

    fn status_text(&self) -> &str {
        self.status.as_ref().map_or("", Globs::as_str)
    }

    /// What a search or another page keeps.
    fn kept(&self) -> Vec<(&'static str, &str)> {
        let variants = if self.only_variants { "true" } else { "" };
        let all =
            [("status", self.status_text()), ("group", self.group.as_deref().unwrap_or("")), ("variants", variants)];
        all.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

    fn link_to_page(&self, page: usize) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(self.kept())
            .extend_pairs((!self.q.is_empty()).then_some(("q", &self.q)))
            .append_pair("page", &page.to_string())
            .finish();
        format!("?{query}#all")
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
    trends: Trends,
    held_up_by: Vec<MinionId>,
    failures: Vec<ShownGroup>,
    results: Vec<ShownGroup>,
    more_groups: usize,
    more_minions: usize,
    awaited: Vec<MinionRow>,
    more_awaited: usize,
    last_lines: BTreeMap<MinionId, String>,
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
        let grouping = job.grouping(&minions)?;
        let groups = job.groups(&grouping, GROUPS_PER_STATUS)?;
        let shown = groups.groups.into_iter().filter(|group| selection.shows(group.status));
        let (mut results, mut failures): (Vec<_>, Vec<_>) =
            shown.partition(|group| group.status == MinionStatus::Succeeded);
        results.sort_by_key(|group| group.is_unchanged());
        let trends = trends(job, &minions)?;
        failures.sort_by_cached_key(|group| !group.is_newly_failing(&trends));
        let purpose = record.purpose().unwrap_or_else(|| read_call(record.source.kind, &call).purpose);
        let retryable = if purpose == Purpose::OffMachine { &[] } else { &RETRYABLE[..] };
        let awaited = awaited_minions(&minions, &selection);
        let printing = awaited.iter().take(MAX_AWAITED).filter(|(_, minion)| minion.has_output);
        let printing: Vec<_> = printing.map(|(id, _)| id).collect();
        let matching = selection.matching(&minions, &grouping);
        let pages = matching.len().div_ceil(ROWS_PER_PAGE).max(1);
        selection.page = selection.page.clamp(1, pages);
        let on_page = matching.iter().skip((selection.page - 1) * ROWS_PER_PAGE).take(ROWS_PER_PAGE);

        let parent = Some(Globs::literal(record.jid.as_str()));
        let all_children = format!("{}/?{}", frame.root, format::filter("parent", record.jid.as_str()));
        let header = job.header_with(call)?;
        Ok(Self {
            frame,
            cursor: groups.cursor,
            gaps: job.gaps()?,
            unreadable: record.unreadable.clone(),
            parent_is_known: !view.recorded_parents(std::slice::from_ref(&header))?.is_empty(),
            children: view
                .jobs(&JobFilter { parent, limit: MAX_CHILDREN, ..JobFilter::default() }, |_| all_children)?,
            trends,
            held_up_by: job.held_up_by()?,
            failures: ShownGroup::section(failures, &grouping),
            results: ShownGroup::section(results, &grouping),
            more_groups: groups.more_groups,
            more_minions: groups.more_minions,
            last_lines: job.last_lines(&printing)?,
            more_awaited: awaited.len().saturating_sub(MAX_AWAITED),
            awaited: job.rows(awaited.into_iter().take(MAX_AWAITED).cloned().collect())?,
            grid: Grid::new(&minions),
            plot: Plot::new(record.published_at, &minions),
            rows: job.rows(on_page.copied().cloned().collect())?,
            matching: matching.len(),
            pages,
            selection,
            targets: retryable.iter().filter_map(|&status| Targets::of(status, &minions)).collect(),
            offers,
            reruns: record.actions.reruns.clone(),
            kill: job.kill()?,
            job: header,
        })
    }

    fn last_line(&self, minion: &MinionId) -> Option<String> {
        self.last_lines.get(minion).map(|line| plain_line(line))
    }

    fn has_actions(&self) -> bool {
        !self.targets.is_empty() || self.offers.kill != Offer::Hidden || self.offers.run_again != Offer::Hidden
    }

    /// The arguments and the target in full, if the heading has to cut either.
    fn whole_call(&self) -> Option<output::Block> {
        let JobHeader { arg, tgt, .. } = &self.job;
        let typed = arg.as_deref().map(text::typed_arguments).unwrap_or_default();
        let is_cut = text::one_line(&typed) != typed || text::short_target(tgt) != *tgt;
        let target = if tgt.is_empty() { String::new() } else { format!("\n\non {tgt}") };
        is_cut.then(|| output::Budget::new(20_000).text("", &format!("{} {typed}{target}", self.job.fun)))
    }
}

fn trends(job: &VisibleJob, minions: &[(MinionId, Minion)]) -> Result<Trends> {
    let ended = minions.iter().filter(|(_, minion)| !minion.status.is_awaited());
    let previous = job.previous_runs(ended.clone().map(|(id, minion)| (id, minion)))?;
    Ok(compare(ended.filter_map(|(id, minion)| Some((id, previous.get(id)?.status, minion.status)))))
}

fn awaited_minions<'a>(minions: &'a [(MinionId, Minion)], selection: &JobPageFilter) -> Vec<&'a (MinionId, Minion)> {
    let is_shown = |minion: &Minion| minion.status.is_awaited() && selection.shows(minion.status);
    let mut rows: Vec<_> = minions.iter().filter(|(_, minion)| is_shown(minion)).collect();
    // If not all fit, those with progress to show come before those with none.
    if rows.len() > MAX_AWAITED {
        rows.sort_by_key(|(_, minion)| minion.status);
    }
    rows
}
