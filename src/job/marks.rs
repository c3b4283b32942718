//! Where in the log a job and its minions changed.
//!
//! From these, [`Part`](super::Part) works out when any few of a job's minions had ended, without reading its events.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Counted, Event, EventBody, Hold, Job, JobStatus, Machine, MinionStatus, is_false};

/// An event's number: consecutive, from 1. Zero is the position before the first event.
pub type Seq = u64;

/// A minion can time out and come back any number of times. Only a replay of its earliest verdicts loses by this limit.
const MAX_MARKS: usize = 16;

#[serde_with::apply(Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MinionMarks {
    /// The `published` and `kill-sent` events that were about it.
    pub(super) listed_in: Vec<Seq>,
    /// When it ended, and when it came to be awaited without being listed.
    pub(super) moves: Vec<Move>,
}

/// From this event on: its status, and whether it has changed or would change anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Move(pub Seq, MinionStatus, bool, bool);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobMarks {
    /// False for a job that began before store format 7.
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) is_complete: bool,
    /// Its latest event, other than progress.
    last_change: Seq,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) last_kill: Option<Seq>,
    /// It is [`Phase::Settled`] before the first. A change that makes no event is marked at the job's next event.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) phases: Vec<(Seq, Phase)>,
}

/// What the job as a whole says about the end of any of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Phase {
    /// More minions may follow.
    Open,
    Lapsed,
    /// Its minions are known.
    #[default]
    Settled,
    /// By its source, with the number of minions that it then has. A part that has them all gets that verdict.
    Judged(JobStatus, usize),
}

impl Move {
    pub fn new(seq: Seq, Counted { status, changed, would_change }: Counted) -> Self {
        Self(seq, status, changed, would_change)
    }

    pub fn counted(self) -> Counted {
        let Self(_, status, changed, would_change) = self;
        Counted { status, changed, would_change }
    }
}

impl MinionMarks {
    pub fn is_empty(&self) -> bool {
        self.listed_in.is_empty() && self.moves.is_empty()
    }

    fn is_awaited(&self) -> bool {
        self.moves.last().map_or(!self.listed_in.is_empty(), |last| last.counted().status.is_awaited())
    }
}

impl JobMarks {
    pub(super) fn of_new_job() -> Self {
        Self { is_complete: true, ..Self::default() }
    }

    pub fn has_new_phase_in(&self, events: RangeInclusive<Seq>) -> bool {
        self.phases.iter().any(|(seq, _)| events.contains(seq))
    }
}

impl Job {
    /// Whether it has stopped taking minions since its last event, so that some part of it may have ended.
    pub fn has_unmarked_close(&self) -> bool {
        let was_open = self.marks.phases.last().is_some_and(|&(_, phase)| phase == Phase::Open);
        was_open && self.phase() != Phase::Open && self.counts.awaited() < self.counts.total
    }

    pub(super) fn phase(&self) -> Phase {
        match self.hold {
            _ if self.origin.is_none() => Phase::Open,
            Hold::Judged(verdict) => Phase::Judged(verdict, self.counts.total + usize::from(self.truncated)),
            _ if self.gathering_until.is_some() => Phase::Open,
            // A batch lists the minions of its later waves from the start.
            _ if self.batch.is_some() => Phase::Settled,
            Hold::Open => Phase::Open,
            Hold::Lapsed => Phase::Lapsed,
            Hold::None | Hold::Closed | Hold::CutShort => Phase::Settled,
        }
    }
}

impl Machine {
    /// Notes the events of the transition that was just made, which are numbered from `first`.
    pub fn mark(&mut self, events: &[Event], first: Seq) {
        let Some(last) = (first..).zip(events).map(|(seq, _)| seq).last() else { return };
        let phase = self.job.phase();
        let marks = &mut self.job.marks;
        let has_new_phase = marks.phases.last().map(|&(_, phase)| phase).unwrap_or_default() != phase;
        if has_new_phase {
            push_within_limit(&mut marks.phases, (last, phase));
        }
        for (seq, Event { body, listed, .. }) in (first..).zip(events) {
            match body {
                EventBody::MinionProgress { .. } => continue,
                EventBody::KillSent { .. } => marks.last_kill = Some(seq),
                _ => {}
            }
            marks.last_change = seq;
            for id in listed {
                let Some(minion) = self.minions.get_mut(id) else { continue };
                push_within_limit(&mut minion.marks.listed_in, seq);
            }
            let Some(minion) = body.minion().and_then(|id| self.minions.get_mut(id)) else { continue };
            if !(minion.status.is_awaited() && minion.marks.is_awaited()) {
                // Together with the phase, so that closing a job gives each part one verdict.
                let moved = Move::new(if has_new_phase { last } else { seq }, minion.counted());
                push_within_limit(&mut minion.marks.moves, moved);
            }
        }
    }
}

/// The first stays, as it says when the minion or the phase came to be.
fn push_within_limit<T>(marks: &mut Vec<T>, mark: T) {
    if marks.len() == MAX_MARKS {
        marks.remove(1);
    }
    marks.push(mark);
}
