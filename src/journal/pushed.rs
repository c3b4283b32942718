//! Reports that a sender has pushed.
//!
//! A body is normally stored in one transaction. One that would hold the lock for long, or fill the memory, is stored in
//! slices, and other senders get their turns in between. All of it is checked first, so a refusal still stores nothing.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use crate::input::glob::Globs;
use crate::job::{MAX_MINIONS, Refusal, Report, Source};
use crate::store::{Result, Snapshot};

/// A report is as much work as naming this many minions.
const WORK_OF_REPORT: usize = 10;

/// 10,000 returns, or the announcement of the largest job. Either takes about a second.
const WORK_OF_SLICE: usize = MAX_MINIONS + 10_000;

/// Says why a sender is no longer admitted, if it is not. It runs in the transaction that would store the reports.
#[derive(Clone, derive_more::Debug)]
pub struct SenderCheck(#[debug(skip)] pub Arc<CheckSender>);

type CheckSender = dyn Fn(&Snapshot) -> Result<Option<String>> + Send + Sync;

/// The checks that one transaction has made, by their addresses, so that it makes each once.
#[derive(Default)]
pub struct CheckedSenders(BTreeMap<usize, Option<String>>);

impl CheckedSenders {
    pub fn refusal(&mut self, store: &Snapshot, SenderCheck(check): &SenderCheck) -> Result<Option<Refusal>> {
        let fault = match self.0.entry(Arc::as_ptr(check).addr()) {
            Entry::Occupied(checked) => checked.into_mut(),
            Entry::Vacant(unchecked) => unchecked.insert(check(store)?),
        };
        Ok(fault.clone().map(Refusal::NotAdmitted))
    }
}

/// A body's reports, or a slice of them.
#[derive(Clone, Debug)]
pub struct Pushed {
    pub(super) source: Source,
    /// The minions for which its sender may report, if not for all.
    pub(super) limit: Option<Arc<Globs>>,
    pub(super) check: Option<SenderCheck>,
    pub(super) body: Arc<Vec<Report>>,
    /// Places in `body`.
    pub(super) indices: Vec<usize>,
    /// They are only checked for a reason to refuse them.
    pub(super) is_only_check: bool,
}

impl Pushed {
    pub fn new(source: Source, reports: Vec<Report>, limit: Option<Arc<Globs>>, check: Option<SenderCheck>) -> Self {
        let indices = (0..reports.len()).collect();
        Self { source, limit, check, indices, body: reports.into(), is_only_check: false }
    }

    pub(super) fn reports(&self) -> impl Iterator<Item = &Report> + Clone {
        self.indices.iter().map(|&index| &self.body[index])
    }

    pub(super) fn needs_slices(&self) -> bool {
        self.reports().map(work).sum::<usize>() > WORK_OF_SLICE
    }

    /// The slices in which to check it. Each has all the reports of its jobs, as some limits are on those together.
    pub(super) fn checks(&self) -> Vec<Self> {
        let jid = |&index: &usize| &self.body[index].jid;
        let mut by_job = self.indices.clone();
        by_job.sort_by_key(jid);
        self.slices_of(by_job.chunk_by(|one, next| jid(one) == jid(next)), true)
    }

    /// The slices in which to store it.
    pub(super) fn slices(&self) -> Vec<Self> {
        self.slices_of(self.indices.chunks(1), false)
    }

    /// Only its last reports.
    pub(super) fn rest(&self, count: usize) -> Self {
        self.slice(self.indices[self.indices.len() - count..].into(), false)
    }

    /// No group is split.
    fn slices_of<'a>(&self, groups: impl Iterator<Item = &'a [usize]>, is_only_check: bool) -> Vec<Self> {
        let (mut slices, mut work_of_last) = (Vec::<Self>::new(), 0);
        for group in groups {
            let work_of_group: usize = group.iter().map(|&index| work(&self.body[index])).sum();
            work_of_last += work_of_group;
            match slices.last_mut().filter(|_| work_of_last <= WORK_OF_SLICE) {
                Some(last) => last.indices.extend(group),
                None => {
                    slices.push(self.slice(group.into(), is_only_check));
                    work_of_last = work_of_group;
                }
            }
        }
        slices
    }

    fn slice(&self, indices: Vec<usize>, is_only_check: bool) -> Self {
        let Self { source, limit, check, body, .. } = self;
        Self {
            source: source.clone(),
            limit: limit.clone(),
            check: check.clone(),
            body: body.clone(),
            indices,
            is_only_check,
        }
    }
}

fn work(report: &Report) -> usize {
    WORK_OF_REPORT + report.change.minions().count()
}
