//! Events for a subscriber whose grants are limited: as they would be if each job had only that subscriber's minions.
//!
//! A part usually ends at another event than its job does. Its `finished` then shares that event's `seq`, and the event
//! itself gets a [halfway](crate::store::Cursor::halfway) cursor, so that a client which resumes between the two misses neither.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use super::batch::EventBatch;
use super::{FeedState, Filter};
use crate::access::{Grants, Visibility, VisiblePart};
use crate::job::{EventType, FinishedSubject, INLINE_LIMIT, Jid, Job, MinionId, text};
use crate::journal::Envelope;
use crate::store::{EventJob, JobKey, Result, Seq, Snapshot, StoreError, StoredEvent};

/// What a subscriber's events depend on.
pub struct PartEvents {
    pub feed: Arc<FeedState>,
    pub grants: Grants,
    pub filter: Filter,
    /// The subscriber resumed halfway through this event, and has only the `finished` after it still to get.
    pub resumed_in: Option<Seq>,
}

/// A job, cut to what is visible of it.
struct ShownJob {
    job: Job,
    visibility: Visibility,
}

impl PartEvents {
    /// Those of these events of `batch` that the subscriber gets.
    pub fn select(&self, store: &Snapshot, batch: &EventBatch, unseen: Range<usize>) -> Result<EventBatch> {
        let entries = &batch.entries[unseen];
        let jobs = self.shown_jobs(store, &entries.iter().map(|entry| &entry.event).collect::<Vec<_>>())?;
        let mut selected = Vec::new();
        for entry in entries {
            let stored = || StoredEvent { json: batch.json(entry).into(), ..entry.event.clone() };
            let Some(job) = &entry.event.job else {
                let StoredEvent { source, minion, .. } = &entry.event;
                let is_granted = minion.as_ref().is_none_or(|minion| self.grants.include_condition(source, minion));
                selected.extend(is_granted.then(stored).filter(|event| self.filter.passes_with(event, [].iter())));
                continue;
            };
            let Some(shown) = jobs.get(&job.key) else { continue };
            let Some(part) = shown.visibility.part() else {
                let needs_roster = self.filter.minion.is_some() && entry.event.minion.is_none();
                let roster = if needs_roster { store.roster(job.key)? } else { Vec::new() };
                selected.extend(Some(stored()).filter(|event| self.filter.passes_with(event, roster.iter())));
                continue;
            };
            let seq = entry.event.cursor.seq;
            let finished = self.finished(&stored, job, &shown.job, part, seq)?;
            let is_others = entry.event.minion.as_ref().is_some_and(|minion| !part.granted.has(minion));
            let is_skipped = is_others || self.resumed_in == Some(seq);
            let own =
                if is_skipped { None } else { self.rewrite(store, stored(), &shown.job, part, finished.is_some())? };
            selected
                .extend(own.into_iter().chain(finished).filter(|event| self.filter.passes_with(event, part.names())));
        }
        Ok(batch.with_events(selected))
    }

    /// The jobs of these events in which the subscriber may get one.
    fn shown_jobs(&self, store: &Snapshot, events: &[&StoredEvent]) -> Result<HashMap<JobKey, ShownJob>> {
        let jids: BTreeSet<_> = events.iter().filter_map(|event| Some(&event.job.as_ref()?.jid)).collect();
        let (Some(first), Some(last), Some(within)) = (events.first(), events.last(), self.grants.within()) else {
            return Ok(HashMap::new());
        };
        let may_be_shown =
            |event: &&&StoredEvent| event.minion.as_ref().is_none_or(|name| within.minions.matches(name));
        let concerned: BTreeSet<_> =
            events.iter().filter(may_be_shown).filter_map(|event| Some(event.job.as_ref()?.key)).collect();
        let mut shown = HashMap::new();
        for stored in store.named_jobs(&Vec::from_iter(jids))? {
            // Others' events matter only where the job's being closed was marked at one of them.
            if concerned.contains(&stored.key)
                || stored.job.marks.has_new_phase_in(first.cursor.seq..=last.cursor.seq)
                || self.grants.include_whole(stored.launcher.as_ref())
            {
                let visibility = self.feed.parts.visibility(store, &self.grants, &stored)?;
                shown.extend(visibility.cut(stored).map(|cut| (cut.key, ShownJob { job: cut.job, visibility })));
            }
        }
        Ok(shown)
    }

    /// None if it says nothing about the part.
    fn rewrite(
        &self,
        store: &Snapshot,
        mut event: StoredEvent,
        job: &Job,
        part: &VisiblePart,
        is_before_finished: bool,
    ) -> Result<Option<StoredEvent>> {
        let seq = event.cursor.seq;
        let mut fields: Value = serde_json::from_str(&event.json).map_err(StoreError::failed)?;
        let is_shown = match event.kind {
            EventType::Finished | EventType::Slow => false,
            EventType::Published => self.cut_published(&mut fields, job, part, seq),
            EventType::KillSent => {
                fields["total"] = part.listed_in(seq).map_or(0, <[_]>::len).into();
                fields["total"] != 0
            }
            EventType::Rerun => self.may_see(store, &fields["rerun"])?,
            _ => event.minion.is_some(),
        };
        if !is_shown {
            return Ok(None);
        }
        if fields.get("blocked_by").is_some() && !self.may_see(store, &fields["blocked_by"])? {
            remove(&mut fields, "blocked_by");
        }
        fields["job_status"] = json!(part.status_after(seq));
        if is_before_finished {
            event.cursor = event.cursor.halfway();
            fields["id"] = json!(event.cursor);
        }
        Ok(Some(StoredEvent { json: fields.to_string(), ..event }))
    }

    /// False if it lists none of the part. An announcement of nobody is kept for minions that no other one lists.
    fn cut_published(&self, fields: &mut Value, job: &Job, part: &VisiblePart, seq: Seq) -> bool {
        let named: Option<Vec<MinionId>> = serde_json::from_value(fields["minions"].clone()).ok();
        let is_of_nobody = named.as_ref().is_some_and(Vec::is_empty);
        let own = match (named, part.listed_in(seq)) {
            (Some(named), _) => named.into_iter().filter(|id| part.has(id)).collect(),
            (None, Some(listed)) => listed.to_vec(),
            (None, None) => part.names().cloned().collect::<Vec<_>>(),
        };
        if own.is_empty() && (!is_of_nobody || part.was_ever_listed()) {
            return false;
        }
        fields["total"] = part.total_after(seq).into();
        ["tgt_cut", "minions", "minions_omitted", "href"].into_iter().for_each(|key| remove(fields, key));
        let is_tgt_cut = fields["tgt"] != "" && part.tgt.len() > INLINE_LIMIT && part.was_listed_before(seq);
        if is_tgt_cut {
            fields["tgt"] = text::cut(&part.tgt, INLINE_LIMIT).into();
            fields["tgt_cut"] = true.into();
        } else if fields["tgt"] != "" {
            fields["tgt"] = part.tgt.as_str().into();
        }
        let own = json!(own);
        let fits = own.to_string().len() <= INLINE_LIMIT;
        if fits {
            fields["minions"] = own;
        } else {
            fields["minions_omitted"] = true.into();
        }
        if !fits || is_tgt_cut || fields.get("arg_omitted").is_some() {
            fields["href"] = self.href(&job.jid).into();
        }
        true
    }

    /// The part's own `finished`, if it ends with this event.
    fn finished(
        &self,
        event: &impl Fn() -> StoredEvent,
        call: &EventJob,
        job: &Job,
        part: &VisiblePart,
        seq: Seq,
    ) -> Result<Option<StoredEvent>> {
        let subject = || FinishedSubject {
            fun: call.fun.to_string(),
            user: call.user.clone(),
            href: self.href(&job.jid),
            unsuccessful: Vec::new(),
        };
        let Some(body) = part.finished_after(seq, job, subject) else { return Ok(None) };
        let event = event();
        let fields: Value = serde_json::from_str(&event.json).map_err(StoreError::failed)?;
        let time = serde_json::from_value(fields["time"].clone()).map_err(StoreError::failed)?;
        let envelope =
            Envelope::new(event.cursor, time, &event.source, Some((&job.jid, part.status_after(seq))), &body);
        let (json, status) = (json!(envelope).to_string(), body.status().map(Into::into));
        Ok(Some(StoredEvent { kind: EventType::Finished, minion: None, status, json, ..event }))
    }

    fn may_see(&self, store: &Snapshot, jid: &Value) -> Result<bool> {
        let Some(stored) = store.job(&Jid::lossy(jid.as_str().unwrap_or_default()))? else { return Ok(false) };
        Ok(!self.feed.parts.visibility(store, &self.grants, &stored)?.is_hidden())
    }

    fn href(&self, jid: &Jid) -> String {
        format!("{}{}", self.feed.root, jid.href())
    }
}

fn remove(fields: &mut Value, key: &str) {
    fields.as_object_mut().and_then(|fields| fields.shift_remove(key));
}
