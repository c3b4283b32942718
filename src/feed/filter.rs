//! Which events a subscriber wants. Keys combine with AND.

use serde::Deserialize;
use strum::VariantArray;

use super::rosters::Rosters;
use crate::input::glob::Globs;
use crate::job::{EventType, Jid, MinionId, Source};
use crate::store::{Cursor, Result, StoredEvent};

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub jid: Option<Globs>,
    pub minion: Option<Globs>,
    pub kind: Option<Globs>,
    pub fun: Option<Globs>,
    pub user: Option<Globs>,
    pub source: Option<Globs>,
    pub status: Option<Globs>,
    /// Passes a minion's change into one of these conditions, or out of it.
    pub condition: Option<Globs>,
    /// `status` also passes a revised verdict if it passes the one before.
    pub with_corrections: bool,
    /// Where the subscription ends. Only `Subscription::end_at` sets it, having found it in the log.
    pub until: Option<Cursor>,
}

/// The fields that a filter seldom needs, and that the store therefore keeps only in an event's JSON.
#[derive(Default, Deserialize)]
struct RareFields<'a> {
    previous_status: Option<&'a str>,
    condition: Option<&'a str>,
    previous: Option<&'a str>,
}

impl Filter {
    pub fn job(jid: &Jid) -> Self {
        Self { jid: Some(Globs::literal(jid.as_str())), ..Self::default() }
    }

    pub(super) fn passes_all(&self) -> bool {
        let Self { jid, minion, kind, fun, user, source, status, condition, with_corrections: _, until: _ } = self;
        [jid, minion, kind, fun, user, source, status, condition].iter().all(|key| key.is_none())
    }

    /// The types of event that have every field which this filter asks for.
    pub fn possible_types(&self) -> Vec<EventType> {
        use EventType::{Finished, MinionCondition, MinionReturned, MinionStopped, SourceDown, SourceUp};
        let needs_job = [&self.jid, &self.fun, &self.user, &self.status].iter().any(|key| key.is_some());
        let may_have = |statuses: &[&str]| {
            let is_chosen = |globs: &Globs| statuses.iter().any(|status| globs.matches(status));
            self.condition.is_none() && self.status.as_ref().is_none_or(is_chosen)
        };
        let has_fields = |kind: EventType| match kind {
            SourceDown | SourceUp => true,
            MinionCondition => !needs_job,
            Finished => may_have(&["succeeded", "failed", "timed-out", "no-targets", "superseded"]),
            MinionReturned => may_have(&["succeeded", "failed", "blocked"]),
            MinionStopped => may_have(&["killed", "skipped"]),
            _ => self.condition.is_none() && self.status.is_none(),
        };
        let is_chosen = |kind: EventType| self.kind.as_ref().is_none_or(|globs| globs.matches(kind.as_str()));
        EventType::VARIANTS.iter().copied().filter(|&kind| is_chosen(kind) && has_fields(kind)).collect()
    }

    pub fn passes_source(&self, source: &Source) -> bool {
        self.source.as_ref().is_none_or(|globs| matches_source(globs, source))
    }

    /// The job, if the filter admits only one. Its history can then be read by an index.
    pub(super) fn only_job(&self) -> Option<Jid> {
        let literals = self.jid.as_ref()?.literals().filter(|literals| literals.len() == 1)?;
        literals.first()?.parse().ok()
    }

    pub(super) async fn passes<'a>(
        &self,
        event: &StoredEvent,
        json: impl Fn() -> &'a str,
        rosters: &Rosters,
    ) -> Result<bool> {
        if !self.passes_by_fields(event, || serde_json::from_str(json()).unwrap_or_default()) {
            return Ok(false);
        }
        // `published` and `finished` name no minion, and pass for any minion of their job.
        let (Some(globs), Some(job), None) = (&self.minion, &event.job, &event.minion) else {
            return Ok(true);
        };
        let roster = Box::pin(rosters.of(job.key, event.cursor.seq)).await?;
        Ok(match globs.literals() {
            Some(names) => names.iter().any(|name| roster.binary_search_by(|id| id.as_str().cmp(name)).is_ok()),
            None => roster.iter().map(MinionId::as_str).any(|name| globs.matches(name)),
        })
    }

    /// For an event that has its JSON. `roster` are the minions of its job.
    pub(super) fn passes_with<'a>(&self, event: &StoredEvent, mut roster: impl Iterator<Item = &'a MinionId>) -> bool {
        let of_job = self.minion.as_ref().filter(|_| event.job.is_some() && event.minion.is_none());
        self.passes_by_fields(event, || serde_json::from_str(&event.json).unwrap_or_default())
            && of_job.is_none_or(|globs| roster.any(|id| globs.matches(id.as_str())))
    }

    fn passes_by_fields<'a>(&self, event: &StoredEvent, rare: impl Fn() -> RareFields<'a>) -> bool {
        let passes = |key: &Option<Globs>, value: Option<&str>| {
            key.as_ref().is_none_or(|globs| value.is_some_and(|value| globs.matches(value)))
        };
        let is_correction = || {
            self.with_corrections && event.kind == EventType::Finished && passes(&self.status, rare().previous_status)
        };
        let changes_condition = || {
            let RareFields { condition, previous, .. } = rare();
            passes(&self.condition, condition) || passes(&self.condition, previous)
        };
        let job = event.job.as_deref();
        passes(&self.kind, Some(event.kind.as_str()))
            && self.passes_source(&event.source)
            && (event.concerns_all_jobs()
                || (passes(&self.jid, job.map(|job| job.jid.as_str()))
                    && passes(&self.user, job.and_then(|job| job.user.as_deref()))
                    && (passes(&self.status, event.status.as_deref()) || is_correction())
                    && (self.condition.is_none() || (event.kind == EventType::MinionCondition && changes_condition()))
                    && self.fun.as_ref().is_none_or(|globs| job.is_some_and(|job| globs.matches_functions(&job.fun)))
                    && (event.minion.is_none() || passes(&self.minion, event.minion.as_deref()))))
    }
}

/// By its kind, its name, or both as in `salt/east`.
fn matches_source(globs: &Globs, source: &Source) -> bool {
    globs.matches(source.kind.as_str())
        || source.name.as_ref().is_some_and(|name| globs.matches(name) || globs.matches(&source.to_string()))
}
