//! Notices that the wall clock or the store has gone back since this server's last commit, and repairs what rests on them.

use std::time::Duration;

use tokio::time::Instant;

use super::batch::WriteBatch;
use crate::job::{ConnectionChange, Connections, OutageCause, SourceState, Time};
use crate::store::{Cursor, Result};

/// A smaller step is ignored. Nodes' clocks differ a little anyway.
pub const SMALLEST_STEP: Duration = Duration::from_millis(500);

pub const STORE_WENT_BACK: &str = "the store was restored, or failed over to a standby that lagged";

/// Measures the wall clock against the monotonic one.
pub struct StepDetector {
    wall: Time,
    instant: Instant,
}

impl StepDetector {
    pub fn new(wall: Time) -> Self {
        Self { wall, instant: Instant::now() }
    }

    /// How far the wall clock was set back since the last call, if it was.
    pub fn step_back(&mut self, now: Time) -> Option<Duration> {
        let Self { wall, instant } = std::mem::replace(self, Self::new(now));
        Some((wall + instant.elapsed()).since(now)).filter(|&step| step > SMALLEST_STEP)
    }
}

impl WriteBatch<'_> {
    /// If the last commit lies in the future, restates the sources' times. All nodes follow the database's clock, so
    /// that cannot be because the node which made it has a clock that is ahead.
    pub fn follow_clock_step_back(&mut self) -> Result<()> {
        let step = self.log.head.alive_at.since(self.now);
        if step <= SMALLEST_STEP {
            return Ok(());
        }
        tracing::warn!(?step, "the clock was set back; deadlines go on from where they were");
        self.log.head.alive_at = self.now;
        for (_, clock) in self.clocks.all() {
            clock.follow_step_back(step);
        }
        for (source, _) in self.store.sources()? {
            let (mut state, mut connections) = self.store.source(&source)?;
            state.follow_step_back(step);
            connections.follow_step_back(step);
            self.store.put_source(&source, &state, &connections)?;
            // The source may date a job of such a gap by either time.
            self.store.widen_gaps(&source, self.now, step)?;
        }
        Ok(())
    }

    /// A change that was dated before the clock was set back lies in the future. It then proves no further reading.
    pub(super) fn not_in_future(&self, change: &ConnectionChange, state: &SourceState) -> ConnectionChange {
        let mut change = change.clone();
        let (ConnectionChange::Up { at } | ConnectionChange::Down { at, .. }) = &mut change;
        if at.since(self.now) > SMALLEST_STEP {
            *at = if let SourceState::Up { heard_at } = state { *heard_at } else { self.now };
        }
        change
    }

    /// Whether the store lacks this server's last commit, which was made at `time` and left `committed` as the head.
    pub fn has_lost(&self, committed: Cursor, time: Time) -> Result<bool> {
        let head = &self.log.head;
        // Commits without events count too, as they may have stopped the deadlines' clocks for an outage.
        if time.since(head.alive_at) > SMALLEST_STEP {
            return Ok(true);
        }
        let is_known = committed == head.cursor || committed == head.floor || committed.seq < head.floor.seq;
        Ok(!is_known && self.store.tag(committed.seq)? != Some(committed.tag))
    }

    /// What the sources sent since the store's last record of them is lost, although the nodes stayed connected. As an
    /// outage, it is announced and recovered like any other.
    pub fn record_lost_commits(&mut self) -> Result<()> {
        tracing::warn!("{STORE_WENT_BACK}");
        for source in &self.settings.configured {
            let (state, _) = self.store.source(source)?;
            if let SourceState::Up { heard_at } = state {
                self.store.put_source(source, &state, &Connections::default())?;
                let reason = OutageCause::Other(STORE_WENT_BACK.into());
                self.change_connection(source, &ConnectionChange::Down { at: heard_at, reason })?;
            }
        }
        Ok(())
    }
}
