//! Which events a subscriber wants. Keys combine with AND.

use super::rosters::Rosters;
use crate::input::glob::Globs;
use crate::job::{Jid, MinionId, Source};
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
    /// Where the subscription ends. Only `Subscription::end_at` sets it, having found it in the log.
    pub until: Option<Cursor>,
}

impl Filter {
    pub fn job(jid: &Jid) -> Self {
        Self { jid: Some(Globs::literal(jid.as_str())), ..Self::default() }
    }

    pub(super) fn passes_all(&self) -> bool {
        let Self { jid, minion, kind, fun, user, source, status, until: _ } = self;
        [jid, minion, kind, fun, user, source, status].iter().all(|key| key.is_none())
    }

    /// The job, if the filter admits only one. Its history can then be read by an index.
    pub(super) fn only_job(&self) -> Option<Jid> {
        let literals = self.jid.as_ref()?.literals().filter(|literals| literals.len() == 1)?;
        literals.first()?.parse().ok()
    }

    pub(super) async fn passes(&self, event: &StoredEvent, rosters: &Rosters) -> Result<bool> {
        if !self.passes_by_fields(event) {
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

    fn passes_by_fields(&self, event: &StoredEvent) -> bool {
        let passes = |key: &Option<Globs>, value: Option<&str>| {
            key.as_ref().is_none_or(|globs| value.is_some_and(|value| globs.matches(value)))
        };
        let job = event.job.as_deref();
        passes(&self.kind, Some(event.kind.as_str()))
            && self.source.as_ref().is_none_or(|globs| matches_source(globs, &event.source))
            && (event.concerns_all_jobs()
                || (passes(&self.jid, job.map(|job| job.jid.as_str()))
                    && passes(&self.user, job.and_then(|job| job.user.as_deref()))
                    && passes(&self.status, event.status.as_deref())
                    && self.fun.as_ref().is_none_or(|globs| job.is_some_and(|job| globs.matches_functions(&job.fun)))
                    && (event.minion.is_none() || passes(&self.minion, event.minion.as_deref()))))
    }
}

/// By its kind, its name, or both as in `salt/east`.
fn matches_source(globs: &Globs, source: &Source) -> bool {
    globs.matches(source.kind.as_str())
        || source.name.as_ref().is_some_and(|name| globs.matches(name) || globs.matches(&source.to_string()))
}
