//! The part of a write that records outages: a source's, or our own.

use std::collections::BTreeMap;
use std::time::Duration;

use super::JournalSettings;
use super::batch::WriteBatch;
use super::uptime::{Pause, PauseCause};
use crate::job::{ConnectionChange, Connections, EventBody, OutageCause, Source, SourcePolicy, SourceState, Time};
use crate::store::{Gap, Result};

/// A shorter pause is not listed as a gap on pushed jobs, because their senders simply waited.
const SHORTEST_GAP: Duration = Duration::from_secs(1);

/// The same for a shared store. An idle node commits only every two seconds, so a shorter silence proves nothing.
const SHORTEST_SHARED_GAP: Duration = Duration::from_secs(3);

impl WriteBatch<'_> {
    /// The first write of a server. Unless other nodes run, no source is connected yet.
    pub fn resume(&mut self) -> Result<()> {
        let JournalSettings { configured, node, is_single_node, .. } = self.settings;
        let mut sources: BTreeMap<_, _> = configured.iter().map(|source| (source.clone(), None)).collect();
        sources.extend(self.store.sources()?.into_iter().map(|(source, state)| (source, Some(state))));
        for (source, state) in sources {
            let connections = if *is_single_node { Connections::default() } else { self.store.source(&source)?.1 };
            if !connections.none_connected(*node, self.now) {
                // Store format 1 has no clocks, and the node that seems connected may be this one, before its upgrade.
                if let Some(SourceState::Up { heard_at }) = state {
                    self.clocks.of(&source).read_until(heard_at);
                }
                continue;
            }
            let state = SourceState::at_start(state);
            self.store.put_source(&source, &state, &connections)?;
            // A clock that ran on while its source was not configured stops only now.
            let has_run_on = self.clocks.is_stored(&source) && self.clocks.of(&source).is_serving();
            let last_read_at = state.outage().filter(|_| !has_run_on).map_or(self.now, |(since, _)| since);
            self.clocks.of(&source).stop(last_read_at);
            if !configured.contains(&source) {
                let reason = OutageCause::Other("it is no longer configured".into());
                self.change_connection(&source, &ConnectionChange::Down { at: self.now, reason })?;
                self.clocks.of(&source).run_unconfigured(self.now);
            }
        }
        Ok(())
    }

    /// Stops the clocks for the part of `pause` in which no other node took reports either. Returns that part.
    pub fn record_pause(&mut self, pause: Pause) -> Result<Pause> {
        let JournalSettings { configured, is_single_node, .. } = self.settings;
        let (now, alive_at) = (self.now, self.log.head.alive_at);
        let is_start = pause.cause == PauseCause::NotRunning;
        let is_new_store = alive_at == Time::default();
        let unserved_since = if is_new_store { now } else { pause.since.max(alive_at) };

        // Create the clocks of pushing sources, which have no connection to do that.
        for sender in self.settings.senders() {
            self.clocks.of(&sender);
        }
        for (source, clock) in self.clocks.all() {
            if clock.is_serving() {
                clock.skip(unserved_since, now);
            } else if configured.contains(source) && !is_start {
                clock.skip(pause.since, now);
            }
        }

        // On a full disk small commits still moved `alive_at`, so a single node uses the pause's own start.
        let since = if *is_single_node && !is_start { pause.since } else { unserved_since };
        let shortest = match (is_single_node, is_start) {
            (false, _) => SHORTEST_SHARED_GAP,
            (true, false) => SHORTEST_GAP,
            (true, true) => Duration::ZERO,
        };
        if let Some(reason) = pause.loss().filter(|_| now.since(since) > shortest) {
            let gap = Gap { since, until: Some(now), reason, recovered: false };
            for sender in self.settings.senders() {
                self.store.add_gap(&sender, &gap)?;
            }
        }
        Ok(Pause { since, ..pause })
    }

    /// A source is down if the last node that was connected to it has died.
    pub(super) fn notice_dead_nodes(&mut self) -> Result<()> {
        for (source, state) in self.store.sources()? {
            if let SourceState::Up { heard_at } = state
                && self.store.source(&source)?.1.none_connected(self.settings.node, self.now)
            {
                let reason = OutageCause::NotRunning;
                self.change_connection(&source, &ConnectionChange::Down { at: heard_at, reason })?;
            }
        }
        Ok(())
    }

    /// Records a gap that is already over when we learn of it.
    pub(super) fn record_loss(&mut self, source: &Source, since: Time, reason: &str) -> Result<()> {
        let gap = Gap { since, until: Some(self.now), reason: OutageCause::Other(reason.into()), recovered: false };
        self.store.add_gap(source, &gap)?;
        self.log.append_of_source(source, &EventBody::SourceDown { reason: reason.into() })?;
        if !matches!(self.store.source(source)?.0, SourceState::Down { .. }) {
            let up = EventBody::SourceUp { reason: "read on after the loss".into(), since };
            self.log.append_of_source(source, &up)?;
        }
        Ok(())
    }

    /// Takes a change of this node's connection. The source's own state changes only if no other node covers it.
    pub(super) fn change_connection(&mut self, source: &Source, own: &ConnectionChange) -> Result<()> {
        let (mut state, mut connections) = self.store.source(source)?;
        let policy = self.settings.policies.get(&source.kind).copied();
        for change in connections.apply(self.settings.node, self.not_in_future(own, &state), &state, self.now) {
            if let (Some((since, reason)), ConnectionChange::Up { at }) = (state.outage(), &change) {
                let recovered = policy == Some(SourcePolicy::Polled);
                self.store.add_gap(source, &Gap { since, until: Some(*at), reason: reason.clone(), recovered })?;
                if policy == Some(SourcePolicy::Streams) {
                    self.clocks.of(source).await_recovery(*at);
                }
            }
            for event in state.apply(change) {
                self.log.append_of_source(source, &event)?;
            }
            match state {
                SourceState::Up { heard_at } => self.clocks.of(source).read_until(heard_at),
                SourceState::Down { since, .. } => self.clocks.of(source).stop(since),
                SourceState::Connecting { .. } => {}
            }
        }
        self.store.put_source(source, &state, &connections)
    }
}
