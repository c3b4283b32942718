//! The geometry of the job page's two pictures.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use crate::job::{Minion, MinionId, MinionStatus, Time, text};

/// Up to this many minions each get a link.
const MAX_LINKED: usize = 300;
/// Above this, a cell stands for several minions and shows the worst of them.
const MAX_CELLS: usize = 6000;
/// In a large grid, this many of those that went wrong still get a link.
const MAX_MARKED: usize = 100;

/// Every minion, in the order of their names.
pub enum Grid {
    Links(Vec<(MinionId, MinionStatus)>),
    Picture(Picture),
}

pub struct Picture {
    pub columns: usize,
    pub rows: usize,
    pub per_cell: usize,
    /// An SVG path for each status, of its runs of cells.
    pub paths: BTreeMap<MinionStatus, String>,
    /// The minions that get a link, each with its column and row.
    pub marked: Vec<(MinionId, MinionStatus, usize, usize)>,
}

impl Grid {
    pub fn new(minions: &[(MinionId, Minion)]) -> Self {
        if minions.len() <= MAX_LINKED {
            return Self::Links(minions.iter().map(|(id, minion)| (id.clone(), minion.status)).collect());
        }
        let per_cell = minions.len().div_ceil(MAX_CELLS);
        let cells: Vec<_> =
            minions.chunks(per_cell).filter_map(|cell| cell.iter().min_by_key(|(_, minion)| minion.status)).collect();
        let columns = if cells.len() > 1500 { 125 } else { 75 };
        let mut paths = BTreeMap::<_, String>::new();
        let mut marked = Vec::new();
        for (row, cells) in cells.chunks(columns).enumerate() {
            let mut column = 0;
            for run in cells.chunk_by(|a, b| a.1.status == b.1.status) {
                let status = run[0].1.status;
                // Writing to a `String` cannot fail.
                let _ = write!(paths.entry(status).or_default(), "M{column} {row}.5h{}", run.len());
                let cells =
                    run.iter().zip(column..).filter(|_| status < MinionStatus::Running).take(MAX_MARKED - marked.len());
                marked.extend(cells.map(|((id, _), column)| (id.clone(), status, column, row)));
                column += run.len();
            }
        }
        Self::Picture(Picture { columns, rows: cells.len().div_ceil(columns), per_cell, paths, marked })
    }
}

/// The share of minions that had returned, over time.
pub struct Plot {
    /// An SVG path in a box of [`Plot::WIDTH`] by 100.
    pub line: String,
    pub returns: usize,
    pub span: String,
    pub median: String,
    pub p95: String,
    /// The last to return, slowest first.
    pub stragglers: Vec<(MinionId, String)>,
}

impl Plot {
    const WIDTH: u128 = 400;
    const STRAGGLERS: usize = 5;

    /// None until there is something to compare. A recovered return has no time of its own.
    pub fn new(began: Time, minions: &[(MinionId, Minion)]) -> Option<Self> {
        let timed = minions.iter().filter(|(_, minion)| minion.has_returned() && !minion.recovered);
        let mut returns: Vec<(Duration, &MinionId)> =
            timed.filter_map(|(id, minion)| Some((minion.ended_at?.since(began), id))).collect();
        returns.sort_unstable();
        let span = returns.last().filter(|last| returns.len() >= 3 && !last.0.is_zero())?.0;

        // A little short of the edge, so that the last step shows.
        let x = |after: Duration| after.as_millis() * (Self::WIDTH - 8) / span.as_millis().max(1);
        let mut line = "M0 100".to_owned();
        let mut count = 0;
        for column in returns.chunk_by(|a, b| x(a.0) == x(b.0)) {
            count += column.len();
            let _ = write!(line, "H{}V{:.1}", x(column[0].0), 100.0 - 100.0 * count as f64 / minions.len() as f64);
        }
        let percentile = |percent: usize| text::duration(returns[(returns.len() * percent).div_ceil(100) - 1].0);
        let slowest = returns.iter().rev().take(Self::STRAGGLERS.min(returns.len() / 2));
        let line = format!("{line}H{}", Self::WIDTH);
        let stragglers = slowest.map(|(after, id)| ((*id).clone(), text::duration(*after))).collect();
        let span = text::duration(span);
        Some(Self { line, returns: returns.len(), span, median: percentile(50), p95: percentile(95), stragglers })
    }
}

/// A mark in a box of 1 by 1, so that a large grid does not show statuses by colour alone.
pub fn shape(status: &MinionStatus) -> &'static str {
    match status {
        MinionStatus::Failed => "M0 0h1v1H0z",
        MinionStatus::Blocked => "M0 0h1L.5 1z",
        MinionStatus::Killed => "M.35 0h.3v.35H1v.3H.65V1h-.3V.65H0v-.3h.35z",
        MinionStatus::TimedOut => "M.5 0L1 .5L.5 1L0 .5z",
        MinionStatus::Running => "M.15 .1L.9 .5L.15 .9z",
        MinionStatus::Pending => "M.38 .38h.24v.24H.38z",
        MinionStatus::Skipped => "M.1 .4h.8v.2H.1z",
        MinionStatus::Succeeded => "M.5 .15a.35 .35 0 0 0 0 .7a.35 .35 0 0 0 0-.7",
    }
}
