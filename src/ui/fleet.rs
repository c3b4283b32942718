//! The fleet's page: which machines are wrong right now, in which step, and since when.

use std::collections::BTreeSet;

use askama::Template;

use super::{Frame, assets, format};
use crate::input::glob::Globs;
use crate::job::{Condition, Jid, text};
use crate::query::{Fleet, FleetRange, Steps, View};
use crate::store::{FleetFilter, FleetOrder, Result, StepFilter};

const ROWS_PER_PAGE: usize = 50;
const MAX_STEPS: usize = 8;
const NAMES_PER_STEP: usize = 3;

/// What the reader has narrowed the page to.
#[derive(Clone)]
pub struct FleetPageFilter {
    pub minions: FleetFilter,
    pub condition: Option<Globs>,
    /// From 1.
    pub page: usize,
}

impl FleetPageFilter {
    fn pairs(&self) -> Vec<(&'static str, &str)> {
        let FleetFilter { minion, source, step, .. } = &self.minions;
        let all = [
            ("condition", self.condition.as_ref().map(Globs::as_str)),
            ("minion", minion.as_ref().map(Globs::as_str)),
            ("source", source.as_ref().map(Globs::as_str)),
            ("step", step.as_deref()),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn get(&self, name: &str) -> &str {
        self.pairs().into_iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    /// A link to the first page with this one filter changed. An empty value removes it.
    fn link(&self, name: &str, value: &str) -> String {
        let others = self.pairs().into_iter().filter(|(key, _)| *key != name);
        let own = (!value.is_empty()).then_some((name, value));
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(others).extend_pairs(own).finish())
    }

    fn link_to_page(&self, page: usize) -> String {
        self.link("page", &page.to_string()) + "#all"
    }
}

#[derive(Template)]
#[template(path = "fleet.html")]
pub struct FleetPage {
    frame: Frame,
    selection: FleetPageFilter,
    fleet: Fleet,
    steps: Steps,
    kept_jobs: BTreeSet<Jid>,
    matching: usize,
    pages: usize,
    has_several_sources: bool,
}

impl FleetPage {
    pub fn read(view: &View, frame: Frame, mut selection: FleetPageFilter) -> Result<Self> {
        let conditions: Option<Vec<Condition>> = selection.condition.as_ref().map(Globs::select);
        let read_page = |page: usize| {
            let order = FleetOrder::WorstFirst { skipped: (page - 1) * ROWS_PER_PAGE };
            let (filter, conditions) = (selection.minions.clone(), conditions.clone());
            view.fleet(&FleetRange { filter, conditions, order, limit: ROWS_PER_PAGE }, |_| String::new())
        };
        let asked = selection.page.max(1);
        let mut fleet = read_page(asked)?;
        let is_shown = |condition: &Condition| conditions.as_ref().is_none_or(|shown| shown.contains(condition));
        let matching: usize = fleet.counts.iter().filter(|(one, _)| is_shown(one)).map(|(_, count)| count).sum();
        let pages = matching.div_ceil(ROWS_PER_PAGE).max(1);
        // The list may have shrunk while the page was open.
        if asked > pages {
            fleet = read_page(pages)?;
        }
        selection.page = asked.min(pages);

        let minions = FleetFilter { step: None, ..selection.minions.clone() };
        let filter = StepFilter { minions, statuses: None, skipped: 0, limit: MAX_STEPS, names: NAMES_PER_STEP };
        let steps = view.steps(&filter, |_| String::new())?;
        let named = fleet.minions.iter().flat_map(|minion| minion.jids());
        let kept_jobs = view.kept_jobs(named.chain(steps.steps.iter().map(|step| &step.first_jid)))?;
        let has_several_sources = fleet.minions.windows(2).any(|pair| pair[0].source != pair[1].source);
        Ok(Self { frame, selection, fleet, steps, kept_jobs, matching, pages, has_several_sources })
    }

    fn total(&self) -> usize {
        self.fleet.counts.values().sum()
    }

    /// Those that some minion has, worst first.
    fn counts(&self) -> Vec<(Condition, usize)> {
        self.fleet
            .counts
            .iter()
            .map(|(&condition, &count)| (condition, count))
            .filter(|&(_, count)| count > 0)
            .collect()
    }

    fn summary(&self) -> String {
        let parts: Vec<_> = self.counts().iter().map(|(condition, count)| format!("{count} {condition}")).collect();
        parts.join(", ")
    }
}
