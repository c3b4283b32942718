//! Some of a job's minions, judged as if they were the whole job.
//!
//! Nothing here depends on how the other minions did. So the source's own verdict counts only if there are no others.

use std::collections::{BTreeMap, BTreeSet};

use super::marks::{Move, Phase, Seq};
use super::{Counted, Counts, EventBody, FinishedSubject, Job, JobStatus, Minion, MinionId, MinionStatus, Time};

pub struct Part {
    /// By name.
    pub minions: Vec<(MinionId, MinionStatus)>,
    /// The job has other minions too.
    pub is_partial: bool,
    counts: Counts,
    ended_at: Option<Time>,
    /// The job's latest kill went to one of these minions.
    has_kill: bool,
    /// Those that each `published` or `kill-sent` event was about. None for a job that is too old to say.
    listed: Option<BTreeMap<Seq, Vec<MinionId>>>,
    /// When each became known, in order.
    joins: Vec<Seq>,
    /// In order.
    verdicts: Vec<Verdict>,
}

/// What a job that was cut to a part has in place of its own status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PartStatus {
    pub status: JobStatus,
    pub is_partial: bool,
}

/// From one event on, the part had ended like this. With `running`, its last verdict no longer held.
struct Verdict {
    seq: Seq,
    status: JobStatus,
    counts: Counts,
    unsuccessful: Vec<MinionId>,
}

/// What changed at one event.
#[derive(Default)]
struct Changes<'a> {
    phase: Option<Phase>,
    minions: Vec<(&'a MinionId, Counted)>,
}

impl Part {
    /// The words of every reason that a part can have, and its job need not.
    pub const REASON_WORDS: &str = "the job ended, and never ran on of your minions";

    /// `minions` are sorted. What a job of an older format did not mark is taken to have happened at `finished_seq`.
    pub fn new(job: &Job, minions: &[(MinionId, Minion)], finished_seq: Option<Seq>) -> Self {
        let mut counts = Counts::default();
        let mut listed = BTreeMap::<_, Vec<_>>::new();
        for (id, minion) in minions {
            counts.add(minion.counted());
            for &seq in &minion.marks.listed_in {
                listed.entry(seq).or_default().push(id.clone());
            }
        }
        let is_partial = counts.total < job.counts.total || job.truncated;
        let has_kill = match job.marks.last_kill {
            Some(seq) => listed.contains_key(&seq),
            None => minions.iter().any(|(_, minion)| minion.kill_sent),
        };
        let mut joins: Vec<_> = minions.iter().map(|(_, minion)| joined_at(job, minion)).collect();
        joins.sort_unstable();
        Self {
            minions: minions.iter().map(|(id, minion)| (id.clone(), minion.status)).collect(),
            is_partial,
            counts,
            ended_at: minions.iter().filter_map(|(_, minion)| minion.ended_at).max(),
            has_kill,
            listed: job.marks.is_complete.then_some(listed),
            joins,
            verdicts: verdicts(changes(job, minions, finished_seq.unwrap_or(0))),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &MinionId> {
        self.minions.iter().map(|(id, _)| id)
    }

    pub fn has(&self, minion: &MinionId) -> bool {
        self.minions.binary_search_by(|(id, _)| id.cmp(minion)).is_ok()
    }

    /// Its minions that this `published` or `kill-sent` event was about, if that is known.
    pub fn listed_in(&self, event: Seq) -> Option<&[MinionId]> {
        Some(self.listed.as_ref()?.get(&event).map_or(&[], Vec::as_slice))
    }

    pub fn was_ever_listed(&self) -> bool {
        self.listed.as_ref().is_some_and(|listed| !listed.is_empty())
    }

    pub fn was_listed_before(&self, event: Seq) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.range(..event).next().is_some())
    }

    pub fn total_after(&self, event: Seq) -> usize {
        self.joins.partition_point(|&seq| seq <= event)
    }

    pub fn status_after(&self, event: Seq) -> JobStatus {
        self.verdicts_until(event).last().map_or(JobStatus::Running, |verdict| verdict.status)
    }

    /// The event after which it has the status of `job`, which was cut to it. None if there is no such event yet.
    pub fn finished_seq(&self, job: &Job) -> Option<Seq> {
        let last = self.verdicts.iter().rfind(|verdict| verdict.status != JobStatus::Running)?;
        let is_current = self.verdicts.last().is_some_and(|latest| latest.status == job.status());
        (is_current || job.status() == JobStatus::Running).then_some(last.seq)
    }

    /// Its own `finished` event, if one follows this event of `job`, which was cut to it.
    pub fn finished_after(
        &self,
        event: Seq,
        job: &Job,
        subject: impl FnOnce() -> FinishedSubject,
    ) -> Option<EventBody> {
        let (verdict, earlier) = self.verdicts_until(event).split_last()?;
        let &Verdict { seq, status, counts, .. } = verdict;
        if seq != event || status == JobStatus::Running {
            return None;
        }
        let previous_status = earlier.iter().map(|verdict| verdict.status).rfind(|&one| one != JobStatus::Running);
        let is_current = (status, counts) == (job.status(), job.counts);
        Some(EventBody::Finished {
            status,
            counts,
            reason: if is_current { job.reason() } else { skipped_reason(counts) },
            revised: previous_status.is_some(),
            previous_status,
            dry_run: Job { counts, ..job.clone() }.is_dry_run(),
            subject: FinishedSubject { unsuccessful: verdict.unsuccessful.clone(), ..subject() },
        })
    }

    fn verdicts_until(&self, event: Seq) -> &[Verdict] {
        &self.verdicts[..self.verdicts.partition_point(|verdict| verdict.seq <= event)]
    }
}

impl Job {
    /// Leaves only what is true of `part`. The result is for showing, and must never be stored.
    pub fn cut_to(&mut self, part: &Part) {
        let &Part { is_partial, counts, .. } = part;
        let status = status(self.phase(), counts);
        if is_partial || !matches!(self.phase(), Phase::Judged(..)) {
            let has_ended = status != JobStatus::Running;
            self.reason = skipped_reason(counts).filter(|_| has_ended);
            self.finished_at = has_ended.then(|| part.ended_at.unwrap_or(self.published_at));
        }
        self.counts = counts;
        self.part_status = Some(PartStatus { status, is_partial });
        self.pace = None;
        self.truncated = false;
        if self.is_dry_run_by_return {
            self.asks_for_dry_run = (counts.would_change > 0).then_some(true);
        }
        self.actions.kill = self.actions.kill.take().filter(|_| part.has_kill);
        if is_partial {
            // The warnings name minions, and stopping a batch stops the others' waves too.
            self.actions.kill.iter_mut().for_each(|kill| kill.warnings.clear());
            self.batch.iter_mut().for_each(|batch| batch.stop_jid = None);
        }
    }

    /// Whether it was cut to a part, and has other minions.
    pub fn is_partial(&self) -> bool {
        self.part_status.is_some_and(|part| part.is_partial)
    }
}

/// A skipped minion fails its part, as the work was not done there. Why it was skipped is the others' business.
fn status(phase: Phase, counts: Counts) -> JobStatus {
    match phase {
        _ if counts.total == 0 => JobStatus::Running,
        Phase::Judged(verdict, total) if counts.total == total => verdict,
        Phase::Open => JobStatus::Running,
        _ if counts.awaited() > 0 => JobStatus::Running,
        Phase::Lapsed => JobStatus::TimedOut,
        _ if counts.failed + counts.blocked + counts.killed + counts.skipped > 0 => JobStatus::Failed,
        _ if counts.timed_out > 0 => JobStatus::TimedOut,
        _ => JobStatus::Succeeded,
    }
}

fn skipped_reason(Counts { skipped, .. }: Counts) -> Option<String> {
    (skipped > 0).then(|| format!("the job ended, and never ran on {skipped} of your minions"))
}

fn joined_at(job: &Job, minion: &Minion) -> Seq {
    let firsts = minion.marks.listed_in.first().copied().into_iter().chain(minion.marks.moves.first().map(|one| one.0));
    firsts.min().filter(|_| job.marks.is_complete).unwrap_or(0)
}

fn changes<'a>(job: &Job, minions: &'a [(MinionId, Minion)], unmarked_end: Seq) -> BTreeMap<Seq, Changes<'a>> {
    let mut changes = BTreeMap::<Seq, Changes>::new();
    for &(seq, phase) in &job.marks.phases {
        changes.entry(seq).or_default().phase = Some(phase);
    }
    if !job.marks.is_complete && job.marks.phases.is_empty() {
        let seq = if job.phase() == Phase::Open { 0 } else { unmarked_end };
        changes.entry(seq).or_default().phase = Some(job.phase());
    }
    for (id, minion) in minions {
        let joined = Move::new(joined_at(job, minion), Counted::default());
        let has_unmarked_end = minion.marks.moves.is_empty() && !minion.status.is_awaited();
        let unmarked = has_unmarked_end.then(|| Move::new(unmarked_end, minion.counted()));
        for moved in [joined].iter().chain(&minion.marks.moves).chain(&unmarked) {
            changes.entry(moved.0).or_default().minions.push((id, moved.counted()));
        }
    }
    changes
}

/// As for a whole job, there is a new verdict whenever the status or the counts change while it is not running.
fn verdicts(changes: BTreeMap<Seq, Changes>) -> Vec<Verdict> {
    let (mut phase, mut counts) = (Phase::default(), Counts::default());
    let (mut known, mut unsuccessful) = (BTreeMap::new(), BTreeSet::new());
    let mut verdicts = Vec::<Verdict>::new();
    for (seq, change) in changes {
        phase = change.phase.unwrap_or(phase);
        for (id, counted) in change.minions {
            if let Some(before) = known.insert(id, counted) {
                counts.remove(before);
                unsuccessful.remove(&(before.status, id));
            }
            counts.add(counted);
            unsuccessful.extend((counted.status != MinionStatus::Succeeded).then_some((counted.status, id)));
        }
        let status = status(phase, counts);
        let is_news = match verdicts.last() {
            Some(last) if last.status != JobStatus::Running => (last.status, last.counts) != (status, counts),
            _ => status != JobStatus::Running,
        };
        if is_news {
            let named = unsuccessful.iter().take(FinishedSubject::MAX_UNSUCCESSFUL);
            verdicts.push(Verdict { seq, status, counts, unsuccessful: named.map(|&(_, id)| id.clone()).collect() });
        }
    }
    verdicts
}
