//! Which nodes hear a source. It is down only when none does, and heard up to the latest moment that they cover
//! between them without a break.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ConnectionChange, OutageCause, SourceState, Time};

/// A connected node says so each second. One that has not for this long is not counted on.
const LIVE_FOR: Duration = Duration::from_secs(5);
/// One that was only held up goes on where it was, unless it stays away for this long.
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
    /// What one node's news means for the source, which is in `state`.
    pub fn apply(
        &mut self,
        node: Node,
        change: ConnectionChange,
        state: &SourceState,
        now: Time,
    ) -> Vec<ConnectionChange> {
        self.0.retain(|_, connection| now.since(connection.seen_at) < KEPT_FOR);
        let own = self.0.remove(&node);
        if let ConnectionChange::Up { at } = change {
            self.0.insert(
                node,
                Connection { connected_at: own.map_or(at, |connection| connection.connected_at), seen_at: now },
            );
        }
        let heard_at = match (state, &change) {
            (SourceState::Up { heard_at }, _) => *heard_at,
            // From a node that lags behind the one that saw the source go down.
            (SourceState::Down { since, .. }, ConnectionChange::Up { at }) if own.is_some() && at < since => {
                return Vec::new();
            }
            _ => return vec![change],
        };
        let has_covered = own.is_some_and(|connection| connection.connected_at <= heard_at);
        let others = || self.live(now).filter(|&(&other, _)| other != node);
        match change {
            ConnectionChange::Up { at } if has_covered => vec![ConnectionChange::Up { at: at.max(heard_at) }],
            // It came later, and another may yet cover the time in between.
            ConnectionChange::Up { .. } if others().any(|(_, connection)| connection.connected_at <= heard_at) => {
                Vec::new()
            }
            ConnectionChange::Up { at } if at <= heard_at => Vec::new(),
            ConnectionChange::Up { at } => vec![
                ConnectionChange::Down { at: heard_at, reason: OutageCause::NotRunning },
                ConnectionChange::Up { at },
            ],
            ConnectionChange::Down { .. } if others().next().is_some() => Vec::new(),
            ConnectionChange::Down { at, reason } => {
                vec![ConnectionChange::Down { at: if has_covered { at.max(heard_at) } else { heard_at }, reason }]
            }
        }
    }

    /// Whether, as far as `node` can tell, nobody is connected. Its own news may merely be waiting to be written.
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

    /// `script` is such as `a+0 b+1 a-2`: node, up or down, second. Gives the blind periods.
    fn blind(script: &str) -> Vec<(i64, Option<i64>)> {
        let (mut connections, mut state, mut periods) =
            (Connections::default(), SourceState::at_start(None), Vec::new());
        for step in script.split(' ') {
            let (node, at) =
                (Node(step.as_bytes()[0].into()), Time::from_millis(step[2..].parse::<i64>().unwrap() * 1000));
            let change = if step.contains('+') {
                ConnectionChange::Up { at }
            } else {
                ConnectionChange::Down { at, reason: OutageCause::Other("gone".into()) }
            };
            for change in connections.apply(node, change, &state, at) {
                if let (Some((since, _)), ConnectionChange::Up { at }) = (state.outage(), &change) {
                    periods.push((since.millis() / 1000, Some(at.millis() / 1000)));
                }
                state.apply(change);
            }
        }
        periods.into_iter().chain(state.outage().map(|(since, _)| (since.millis() / 1000, None))).collect()
    }

    #[test]
    fn a_source_is_blind_exactly_while_no_node_covers_it() {
        assert_eq!(blind("a+0 b+1 a+2 b+2 a-3 b+4 b+5"), [], "one of two loses it");
        assert_eq!(blind("a+0 b+1 a+2 b+2 b+30"), [], "one of two dies");
        assert_eq!(blind("a+0 c-1 a+2 a+60"), [], "one never connects, and the other is held up");
        assert_eq!(blind("a+0 b+1 a+2 b+2 a-3 b-3"), [(3, None)], "both lose it");
        assert_eq!(blind("a+0 a+2 b+4 b+5 b+8"), [(2, Some(8))], "one dies just before the other comes");
        assert_eq!(blind("a+0 b+0 a+2 a-20 b+1 a+30"), [(20, Some(30))], "old news from one that lags");
    }
}
