//! Which nodes are connected to a source. The source is down only when none is. It has been read up to the latest
//! moment that the nodes together cover without a break.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ConnectionChange::{self, Down, Up};
use super::{OutageCause, SourceState, Time};

/// A connected node reports each second. After this long without a report, it no longer counts.
const LIVE_FOR: Duration = Duration::from_secs(5);
/// A node that was paused keeps its connection record for this long.
const KEPT_FOR: Duration = Duration::from_secs(86_400);

/// One run of one server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Node(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connections(BTreeMap<Node, Connection>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Connection {
    connected_at: Time,
    seen_at: Time,
}

impl Connections {
    /// Turns a change in one node's connection into changes of the source's `state`.
    pub fn apply(
        &mut self,
        node: Node,
        change: ConnectionChange,
        state: &SourceState,
        now: Time,
    ) -> Vec<ConnectionChange> {
        self.0.retain(|_, connection| now.since(connection.seen_at) < KEPT_FOR);
        let own = self.0.remove(&node);
        if let Up { at } = change {
            let connected_at = own.map_or(at, |connection| connection.connected_at);
            self.0.insert(node, Connection { connected_at, seen_at: now });
        }
        let heard_at = match (state, &change) {
            (SourceState::Up { heard_at }, _) => *heard_at,
            // From a node that lags behind the one that saw the source go down.
            (SourceState::Down { since, .. }, Up { at }) if own.is_some() && at < since => return vec![],
            _ => return vec![change],
        };
        let has_covered = own.is_some_and(|connection| connection.connected_at <= heard_at);
        let others = || self.live(now).filter(|&(&other, _)| other != node);
        match change {
            Up { at } if has_covered => vec![Up { at: at.max(heard_at) }],
            // This node connected later, and another may still cover the time in between.
            Up { .. } if others().any(|(_, other)| other.connected_at <= heard_at) => vec![],
            Up { at } if at <= heard_at => vec![],
            Up { at } => vec![Down { at: heard_at, reason: OutageCause::NotRunning }, Up { at }],
            Down { .. } if others().next().is_some() => vec![],
            Down { at, reason } if has_covered => vec![Down { at: at.max(heard_at), reason }],
            Down { reason, .. } => vec![Down { at: heard_at, reason }],
        }
    }

    /// Restates its times for a wall clock that was set back.
    pub fn follow_step_back(&mut self, step: Duration) {
        for Connection { connected_at, seen_at } in self.0.values_mut() {
            (*connected_at, *seen_at) = (*connected_at - step, *seen_at - step);
        }
    }

    /// `node` itself counts however old its record is, because its updates may be waiting to be written.
    pub fn none_connected(&self, node: Node, now: Time) -> bool {
        !self.0.contains_key(&node) && self.live(now).next().is_none()
    }

    fn live(&self, now: Time) -> impl Iterator<Item = (&Node, &Connection)> {
        self.0.iter().filter(move |(_, connection)| now.since(connection.seen_at) < LIVE_FOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `script` is such as `a+0 b+1 a-2`: node, up or down, second.
    fn outages(script: &str) -> Vec<(i64, Option<i64>)> {
        let mut connections = Connections::default();
        let mut state = SourceState::at_start(None);
        let mut periods = Vec::new();
        for step in script.split(' ') {
            let node = Node(step.as_bytes()[0].into());
            let at = Time::from_millis(step[2..].parse::<i64>().unwrap() * 1000);
            let change =
                if step.contains('+') { Up { at } } else { Down { at, reason: OutageCause::Other("gone".into()) } };
            for change in connections.apply(node, change, &state, at) {
                if let (Some((since, _)), Up { at }) = (state.outage(), &change) {
                    periods.push((since.millis() / 1000, Some(at.millis() / 1000)));
                }
                state.apply(change);
            }
        }
        periods.into_iter().chain(state.outage().map(|(since, _)| (since.millis() / 1000, None))).collect()
    }

    #[test]
    fn a_source_is_down_exactly_while_no_node_covers_it() {
        assert_eq!(outages("a+0 b+1 a+2 b+2 a-3 b+4 b+5"), [], "one of two loses it");
        assert_eq!(outages("a+0 b+1 a+2 b+2 b+30"), [], "one of two dies");
        assert_eq!(outages("a+0 c-1 a+2 a+60"), [], "one never connects, and the other is held up");
        assert_eq!(outages("a+0 b+1 a+2 b+2 a-3 b-3"), [(3, None)], "both lose it");
        assert_eq!(outages("a+0 a+2 b+4 b+5 b+8"), [(2, Some(8))], "one dies just before the other comes");
        assert_eq!(outages("a+0 b+0 a+2 a-20 b+1 a+30"), [(20, Some(30))], "old news from one that lags");
    }
}
