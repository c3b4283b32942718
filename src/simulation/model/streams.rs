//! Subscribers get each event once and in order, and the receiver of notifications at least once. Or they are told why not.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Promise::{NoSilentGap, StoredBeforeTold};
use super::log::Event;
use super::{Checked, Model, Violation, require};
use crate::feed::{Control, ControlType};
use crate::store::Cursor;

#[derive(Clone, Debug)]
pub enum Interest {
    Everything,
    Verdicts,
    Job(String),
}

impl Interest {
    pub const VERDICTS: [&str; 2] = ["finished", "minion-condition"];

    fn includes(&self, event: &Event) -> bool {
        match self {
            Self::Everything => true,
            Self::Verdicts => Self::VERDICTS.contains(&event.kind()),
            Self::Job(jid) => event.fields["jid"] == **jid || event.kind().starts_with("source-"),
        }
    }
}

#[derive(Clone)]
pub struct Stream {
    pub interest: Interest,
    /// The id of the last message.
    pub position: Cursor,
}

#[derive(Default)]
pub struct Notifications {
    received: BTreeSet<String>,
    /// It has been told that retention removed events.
    knows_of_gap: bool,
}

impl Model {
    pub(super) fn open_streams(&mut self, position: Cursor) {
        let interests = [Interest::Everything, Interest::Verdicts, Interest::Job(self.plan.jobs[0].jid.clone())];
        self.streams = interests.map(|interest| Stream { interest, position }).into();
    }

    /// The log that ends with `last`, backward.
    fn events_until(&self, last: Cursor) -> impl Iterator<Item = &Arc<Event>> {
        let event = |id: Cursor| self.all_events.get(&id.to_string());
        std::iter::successors(event(last), move |later| event(later.previous))
    }

    fn stored_event(&self, id: &str, json: &str) -> Result<Arc<Event>, Violation> {
        let stored = self.all_events.get(id).filter(|event| event.json == json);
        require!(StoredBeforeTold, stored.is_some(), "this was told, but not stored: {json}");
        Ok(stored.unwrap().clone())
    }

    /// A reader may have gone on from such a position, past events that it does not want, to one that the restore undid.
    fn is_from_before_restore(&self, position: Cursor) -> bool {
        let stored_at = self.events_until(position).next().map_or(Duration::ZERO, |event| event.stored_at);
        self.restored_at.is_some_and(|restored_at| stored_at < restored_at)
    }

    /// The stream's position and `to` must be in one log, with nothing between that it wants.
    fn check_nothing_missed(&self, Stream { interest, position }: &Stream, to: Cursor) -> Checked {
        let mut reached = to;
        for event in self.events_until(to).take_while(|event| event.id.seq > position.seq) {
            require!(NoSilentGap, !interest.includes(event), "{interest:?} has missed {}", event.json);
            reached = event.previous;
        }
        require!(NoSilentGap, reached == *position, "{interest:?} is at {position}, which does not lead to {to}");
        Ok(())
    }

    pub fn got_event(&mut self, number: usize, id: Cursor, json: &str) -> Checked {
        self.note(format_args!("stream {number} gets {id}"));
        let (event, stream) = (self.stored_event(&id.to_string(), json)?, &self.streams[number]);
        require!(NoSilentGap, stream.interest.includes(&event), "{:?} got {json}", stream.interest);
        self.check_nothing_missed(stream, event.previous)?;
        self.streams[number].position = id;
        Ok(())
    }

    pub fn got_control(&mut self, number: usize, control: &Control) -> Checked {
        self.note(format_args!("stream {number} gets {control:?}"));
        let stream = &self.streams[number];
        if control.kind == ControlType::Reset {
            let has_cause = self.is_from_before_restore(stream.position) || stream.position.seq < self.pruned_until;
            require!(NoSilentGap, has_cause, "{} was reset for nothing", stream.position);
            require!(NoSilentGap, control.id.seq <= self.pruned_until, "a reset to {} skips kept events", control.id);
        } else {
            self.check_nothing_missed(stream, control.id)?;
        }
        self.streams[number].position = control.id;
        Ok(())
    }

    pub fn notified(&mut self, id: &str, body: &str) -> Checked {
        self.note(format_args!("notified of {id}"));
        if let Some(position) = id.strip_prefix("gap-").map(|position| position.parse::<Cursor>().unwrap()) {
            let has_cause = self.is_from_before_restore(position) || position.seq < self.pruned_until;
            require!(NoSilentGap, has_cause, "notified of a gap after {position}, with nothing lost");
            self.notifications.knows_of_gap = true;
            return Ok(());
        }
        let event = self.stored_event(id, body)?;
        require!(NoSilentGap, Interest::Verdicts.includes(&event), "notified of {body}");
        self.check_notified_until(event.previous)?;
        self.notifications.received.insert(id.into());
        Ok(())
    }

    fn check_notified_until(&self, last: Cursor) -> Checked {
        let Notifications { received, knows_of_gap } = &self.notifications;
        for event in self.events_until(last).filter(|event| Interest::Verdicts.includes(event)) {
            let is_in_gap = *knows_of_gap && event.id.seq <= self.pruned_until;
            require!(
                NoSilentGap,
                is_in_gap || received.contains(&event.id.to_string()),
                "not notified of {}",
                event.json
            );
        }
        Ok(())
    }

    pub(super) fn check_everyone_has_caught_up(&self) -> Checked {
        self.streams.iter().try_for_each(|stream| self.check_nothing_missed(stream, self.head()))?;
        self.check_notified_until(self.head())
    }
}
