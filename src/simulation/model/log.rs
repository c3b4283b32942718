//! Follows the commits. Each event must be true, and must follow from those before it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Promise::{EveryMinionEnds, NoSilentGap, OneTruth, StoredBeforeTold};
use super::output::StoredChunk;
use super::{Checked, Model, items, require, text};
use crate::job::Time;
use crate::simulation::plan::{Outcome, PlannedJob, TIMEOUT};
use crate::store::{Cursor, EventRange, Head, Seq, Snapshot, StoredEvent};

/// A pause of up to half a second counts as silence, and the ticks blur each end of a longer one.
const UPTIME_TOLERANCE: Duration = Duration::from_millis(1200);

pub struct Event {
    pub id: Cursor,
    /// The event before it, in the log in which it was written.
    pub previous: Cursor,
    pub json: String,
    pub fields: Value,
    /// The true time.
    pub stored_at: Duration,
}

impl Event {
    pub fn kind(&self) -> &str {
        text(&self.fields["type"])
    }
}

/// What the store should hold. A backup is a copy of this.
#[derive(Clone, Default)]
pub struct Stored {
    pub head: Option<Cursor>,
    pub floor: Seq,
    /// The true time of the last commit.
    committed_at: Duration,
    /// The jobs that recovery cannot find, as docs/operations.md says under "Setting the clock".
    pub misdated_jobs: BTreeSet<String>,
    /// From the first one on, pruned or not.
    pub events: Vec<Arc<Event>>,
    pub jobs: BTreeMap<String, JobState>,
    /// By source and minion.
    pub conditions: BTreeMap<(String, String), String>,
    /// The lines that were acknowledged, each with its jid and minion.
    pub lines: BTreeSet<(String, String, String)>,
}

#[derive(Clone, Default)]
pub struct JobState {
    pub status: String,
    /// Empty until a `published` has named it.
    pub fun: String,
    pub minions: BTreeMap<String, MinionState>,
    pub output: Vec<Arc<StoredChunk>>,
    last_event: Seq,
}

#[derive(Clone)]
pub struct MinionState {
    pub status: String,
    /// The uptime at its latest event.
    heard_at: Duration,
    /// The true time at which it was first named, or was last said to have started.
    pub begun_by: Duration,
}

impl MinionState {
    pub fn is_awaited(&self) -> bool {
        matches!(&*self.status, "pending" | "running")
    }

    pub fn has_returned(&self) -> bool {
        matches!(&*self.status, "succeeded" | "failed")
    }
}

impl JobState {
    /// By the table in docs/jobs.md.
    pub fn verdict(&self) -> &'static str {
        let has = |status| self.minions.values().any(|minion| minion.status == status);
        match ["pending", "running", "failed", "timed-out", "succeeded"].into_iter().find(|&status| has(status)) {
            Some("pending") => "running",
            status => status.unwrap_or("no-targets"),
        }
    }
}

impl Model {
    pub fn begin_at(&mut self, start: Cursor) {
        self.stored.head = Some(start);
        self.open_streams(start);
    }

    pub(super) fn head(&self) -> Cursor {
        self.stored.head.unwrap()
    }

    /// Reads back from the store what the commit has changed.
    pub fn committed<'a>(&mut self, head: &Head, has_output: bool, read: impl Fn() -> Snapshot<'a>) -> Checked {
        self.note_misdated_jobs();
        if head.cursor != self.head() {
            let range = EventRange { after: self.head().seq, job: None, max_events: 10_000, max_bytes: 1 << 30 };
            read().events(&range).unwrap().0.into_iter().try_for_each(|event| self.add_event(event))?;
            require!(NoSilentGap, head.cursor == self.head(), "the log ends before its head, {}", head.cursor);
        }
        if has_output {
            self.add_chunks(&read());
        }
        if head.floor.seq != self.stored.floor {
            self.prune(head.floor.seq)?;
        }
        let is_pruned = |(_, job): &(&String, &JobState)| job.last_event <= self.stored.floor;
        for jid in Vec::from_iter(self.stored.jobs.iter().filter(is_pruned).map(|(jid, _)| jid.clone())) {
            if read().job(&jid.parse().unwrap()).unwrap().is_none() {
                self.remove_job(jid)?;
            }
        }
        Ok(())
    }

    /// Those that Salt dated between two commits, while the clock stood well before both. The store cannot know that it did.
    fn note_misdated_jobs(&mut self) {
        let unseen = std::mem::replace(&mut self.stored.committed_at, self.now)..self.now;
        let earliest = self.plan.wall(unseen.start).min(self.wall()) - Duration::from_secs(20);
        let is_misdated = |job: &&PlannedJob| {
            // A return is written a moment after its run has ended, and dates its job anew.
            let written = job.runs.iter().flat_map(|run| [run.ends_at, run.ends_at + Duration::from_millis(400)]);
            written.chain([job.begins_at]).any(|at| unseen.contains(&at) && self.plan.wall(at) < earliest)
        };
        self.stored.misdated_jobs.extend(self.plan.jobs.iter().filter(is_misdated).map(|job| job.jid.clone()));
    }

    fn prune(&mut self, floor: Seq) -> Checked {
        self.note(format_args!("pruned up to {floor}"));
        self.stored.floor = floor;
        self.pruned_until = self.pruned_until.max(floor);
        let time: Time = serde_json::from_value(self.stored.events[floor as usize - 1].fields["time"].clone()).unwrap();
        let age = self.wall().since(time);
        require!(NoSilentGap, age + Duration::from_secs(1) >= self.plan.retention, "pruned an event of {age:?}");
        Ok(())
    }

    fn remove_job(&mut self, jid: String) -> Checked {
        self.note(format_args!("removed {jid}"));
        let job = self.stored.jobs.remove(&jid).unwrap();
        require!(EveryMinionEnds, job.verdict() != "running", "{jid} was removed while it ran");
        self.removed_jobs.insert(jid);
        Ok(())
    }

    fn add_event(&mut self, StoredEvent { cursor: id, json, .. }: StoredEvent) -> Checked {
        self.note(format_args!("stored {json}"));
        let previous = self.stored.head.replace(id).unwrap();
        require!(NoSilentGap, id.seq == previous.seq + 1, "{id} follows {previous} in the log");
        let fields = serde_json::from_str(&json).unwrap();
        let event = Arc::new(Event { id, previous, json, fields, stored_at: self.now });
        self.all_events.insert(id.to_string(), event.clone());
        self.stored.events.push(event.clone());
        self.is_seen = false;
        match event.kind() {
            "minion-condition" => self.change_condition(&event.fields),
            "source-down" | "source-up" => Ok(()),
            _ => self.change_job(&event),
        }
    }

    fn change_condition(&mut self, event: &Value) -> Checked {
        let key = (text(&event["source"]).into(), text(&event["minion"]).into());
        let previous = self.stored.conditions.insert(key, text(&event["condition"]).into());
        require!(OneTruth, event["previous"] == previous.as_deref().unwrap_or("unknown"), "{previous:?}, then {event}");
        Ok(())
    }

    fn change_job(&mut self, event: &Event) -> Checked {
        let Event { id, fields, .. } = event;
        let pending = MinionState { status: "pending".into(), heard_at: self.uptime, begun_by: self.now };
        let job = self.stored.jobs.entry(text(&fields["jid"]).into()).or_default();
        (job.status, job.last_event) = (text(&fields["job_status"]).into(), id.seq);
        for name in items(&fields["minions"]).iter().chain(fields.get("minion")) {
            job.minions.entry(text(name).into()).or_insert(pending.clone());
        }
        match event.kind() {
            "published" => job.fun = text(&fields["fun"]).into(),
            "finished" => require!(EveryMinionEnds, fields["status"] == job.verdict(), "{fields}: {}", job.verdict()),
            "minion-started" => self.change_minion(fields, "running")?,
            "minion-returned" => self.change_minion(fields, text(&fields["status"]))?,
            "timed-out" => self.change_minion(fields, "timed-out")?,
            kind => require!(OneTruth, kind == "slow", "nothing in the plan could cause {fields}"),
        }
        Ok(())
    }

    fn change_minion(&mut self, event: &Value, status: &str) -> Checked {
        let (jid, name) = (text(&event["jid"]), text(&event["minion"]));
        let outcome = self.plan.run(jid, name).unwrap().outcome;
        let minion = self.stored.jobs.get_mut(jid).unwrap().minions.get_mut(name).unwrap();
        let is_step_forward = !minion.has_returned() && minion.status != status;
        require!(OneTruth, is_step_forward, "{name} was {}, and then came {event}", minion.status);
        match status {
            "running" => minion.begun_by = self.now,
            "timed-out" => {
                let silence = self.uptime - minion.heard_at;
                require!(EveryMinionEnds, silence + UPTIME_TOLERANCE >= TIMEOUT, "after only {silence:?}: {event}");
                // A sender may be late. But what Salt has, jobtide can always fetch.
                let is_in_cache = event["source"] == "salt" && outcome != Outcome::Vanishes;
                require!(EveryMinionEnds, !is_in_cache, "it returned in time, and yet: {event}");
            }
            _ => require!(EveryMinionEnds, status == outcome.status(), "it {outcome:?}, and yet: {event}"),
        }
        (minion.status, minion.heard_at) = (status.into(), self.uptime);
        Ok(())
    }

    pub fn acknowledged(&mut self, report: &Value) -> Checked {
        self.note(format_args!("acknowledged {report}"));
        let (jid, name) = (text(&report["jid"]).to_owned(), text(&report["minion"]).to_owned());
        if self.removed_jobs.contains(&jid) {
            return Ok(());
        }
        let job = self.stored.jobs.get(&jid);
        let minion = job.and_then(|job| job.minions.get(&name));
        let is_stored = match text(&report["type"]) {
            "published" => job.is_some_and(|job| job.minions.len() == items(&report["minions"]).len()),
            "minion-returned" => minion.is_some_and(MinionState::has_returned),
            kind => {
                // A line may wait for an earlier one, so it is looked for at the end.
                self.stored.lines.extend((kind == "minion-output").then(|| (jid, name, text(&report["text"]).into())));
                minion.is_some_and(|minion| minion.status != "pending")
            }
        };
        require!(StoredBeforeTold, is_stored, "{report} was acknowledged, and is not in the log");
        Ok(())
    }
}
