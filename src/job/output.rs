//! What a minion prints while it runs, and putting its parts in order.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::status::words;

/// A hole is given up at once when this much waits behind it.
const MAX_WAITING_BYTES: usize = 2 << 20;
/// What a waiting part counts as, besides its text.
const PART_BYTES: usize = 100;
/// How many holes are remembered, to tell a late part from a repeat.
const MAX_HOLES: usize = 100;

words! {
    #[derive(Default)]
    OutputStream { #[default] Stdout, Stderr }
}

/// One report's worth of output, before redaction.
#[derive(Clone, derive_more::Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Printed {
    pub stream: OutputStream,
    /// From 0 for each minion. Without one, the text is appended as it comes.
    pub part: Option<u64>,
    #[debug(skip)]
    pub text: String,
    /// Its sender says that no part follows.
    pub is_last: bool,
}

impl Printed {
    pub const MAX_BYTES: usize = 1 << 20;
    /// How far past the part that is expected a part may be.
    pub const MAX_AHEAD: u64 = 100_000;
}

#[derive(Debug, PartialEq, Eq)]
pub enum OutputPiece {
    Text(Printed),
    /// A note of ours, such as that something is missing here.
    Mark(String),
}

/// One minion's parts, of which each is passed on once, and in order.
#[derive(Default, Serialize, Deserialize)]
pub struct PartOrder {
    next: u64,
    /// Those that came before an earlier one.
    waiting: BTreeMap<u64, Printed>,
    waiting_bytes: usize,
    holes: Vec<Range<u64>>,
}

impl PartOrder {
    pub fn next_part(&self) -> u64 {
        self.next
    }

    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// What can now be shown. None for a repeat.
    pub fn take(&mut self, printed: &Printed) -> Option<Vec<OutputPiece>> {
        let text = || OutputPiece::Text(printed.clone());
        let Some(part) = printed.part else { return Some(vec![text()]) };
        if part < self.next {
            let hole = self.holes.iter().position(|hole| hole.contains(&part))?;
            let Range { start, end } = self.holes.remove(hole);
            self.remember_holes([start..part, part + 1..end]);
            return Some(vec![OutputPiece::Mark(format!("part {part} came late, and follows here")), text()]);
        }
        if self.waiting.contains_key(&part) {
            return None;
        }
        self.waiting.insert(part, printed.clone());
        self.waiting_bytes += printed.text.len() + PART_BYTES;
        let mut pieces = self.take_ready();
        while self.waiting_bytes > MAX_WAITING_BYTES {
            pieces.extend(self.skip_hole());
        }
        Some(pieces)
    }

    /// Stops waiting for the parts before the first that has come.
    pub fn skip_hole(&mut self) -> Vec<OutputPiece> {
        let Some(&first) = self.waiting.keys().next() else { return Vec::new() };
        let mark = match first - self.next {
            1 => format!("part {} of the output is missing here", self.next),
            _ => format!("parts {} to {} of the output are missing here", self.next, first - 1),
        };
        self.remember_holes([Range { start: self.next, end: first }]);
        self.next = first;
        std::iter::once(OutputPiece::Mark(mark)).chain(self.take_ready()).collect()
    }

    fn take_ready(&mut self) -> Vec<OutputPiece> {
        let mut ready = Vec::new();
        while let Some(printed) = self.waiting.remove(&self.next) {
            self.waiting_bytes -= printed.text.len() + PART_BYTES;
            ready.push(OutputPiece::Text(printed));
            self.next += 1;
        }
        ready
    }

    fn remember_holes(&mut self, holes: impl IntoIterator<Item = Range<u64>>) {
        self.holes.extend(holes.into_iter().filter(|hole| !hole.is_empty()));
        self.holes.drain(..self.holes.len().saturating_sub(MAX_HOLES));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn part(part: u64) -> Printed {
        Printed { part: Some(part), text: part.to_string(), ..Printed::default() }
    }

    proptest! {
        #![proptest_config(crate::job::testing::seeded(500))]

        #[test]
        fn parts_in_any_order_and_with_repeats_come_out_once_in_order_with_each_hole_marked(
            sent in prop::collection::vec(0..12u64, 0..30),
        ) {
            let mut order = PartOrder::default();
            let mut pieces: Vec<_> = sent.iter().filter_map(|&n| order.take(&part(n))).flatten().collect();
            while order.is_waiting() {
                pieces.extend(order.skip_hole());
            }
            let mut pieces = pieces.into_iter();
            let mut next = 0;
            for n in std::collections::BTreeSet::from_iter(sent) {
                if n > next {
                    prop_assert!(matches!(pieces.next(), Some(OutputPiece::Mark(_))));
                }
                prop_assert_eq!(pieces.next(), Some(OutputPiece::Text(part(n))));
                next = n + 1;
            }
            prop_assert_eq!(pieces.next(), None);
        }
    }

    #[test]
    fn a_part_that_comes_after_its_hole_was_marked_is_kept_once() {
        let mut order = PartOrder::default();
        order.take(&part(3));
        order.skip_hole();
        assert_eq!(order.take(&part(1)).unwrap()[1], OutputPiece::Text(part(1)));
        assert_eq!((order.take(&part(1)), order.take(&part(2)).is_some()), (None, true));
    }
}
