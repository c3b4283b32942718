//! Values as pages show them.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::input::glob::Globs;
use crate::job::{Counts, Jid, JobStatus, MinionId, MinionStatus, Time, text};
use crate::query::{JobHeader, RecentRun};

pub fn between(from: &Time, until: &Time) -> String {
    text::duration(until.since(*from))
}

pub fn millis(millis: &f64) -> String {
    text::duration(Duration::try_from_secs_f64(millis / 1000.0).unwrap_or_default())
}

/// The page's script replaces this with the reader's local time.
pub fn utc(time: &Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub fn minions(count: &usize) -> String {
    text::count(*count, "minion")
}

/// As many whole names as fit on a short line, and at least one.
pub fn first_names(names: &[MinionId]) -> String {
    const MAX_BYTES: usize = 45;
    let mut line = String::new();
    for name in names {
        if !line.is_empty() && line.len() + name.as_str().len() > MAX_BYTES {
            return line + "…";
        }
        line += &format!("{name}, ");
    }
    line.trim_end_matches(", ").into()
}

pub fn seconds(seconds: &f64) -> String {
    millis(&(seconds * 1000.0))
}

pub fn count(counter: &AtomicU64) -> u64 {
    counter.load(Ordering::Relaxed)
}

/// A query that matches exactly this value.
pub fn filter(key: &str, value: &str) -> String {
    form_urlencoded::Serializer::new(String::new()).append_pair(key, Globs::literal(value).as_str()).finish()
}

/// The verdict of a job that did not succeed, if no minion's status shows that. Its bar must then not look all well.
pub fn unexplained_verdict(job: &JobHeader) -> Option<JobStatus> {
    let Counts { failed, blocked, killed, timed_out, .. } = job.counts;
    match job.status {
        JobStatus::Failed if failed + blocked + killed == 0 => Some(job.status),
        JobStatus::TimedOut if timed_out == 0 => Some(job.status),
        JobStatus::Superseded => Some(job.status),
        _ => None,
    }
}

pub fn segments(counts: &Counts) -> Vec<(MinionStatus, usize, usize, usize)> {
    bar(counts.by_status().collect())
}

/// A stacked bar: each part with its count, and where it starts and how wide it is in thousandths.
/// Three failures among thousands must still be seen, so every segment has a least width.
pub fn bar<T>(parts: Vec<(T, usize)>) -> Vec<(T, usize, usize, usize)> {
    const LEAST: usize = 12;
    let shared = 1000 - LEAST * parts.len();
    let total: usize = parts.iter().map(|(_, count)| count).sum();
    let mut before = 0;
    let edge = |index: usize, minions: usize| index * LEAST + minions * shared / total.max(1);
    let segment = |(index, (part, count))| {
        let start = edge(index, before);
        before += count;
        (part, count, start, edge(index + 1, before) - start)
    };
    parts.into_iter().enumerate().map(segment).collect()
}

pub fn if_kept<'a>(jid: &'a Option<Jid>, kept: &BTreeSet<Jid>) -> Option<&'a Jid> {
    jid.as_ref().filter(|jid| kept.contains(jid))
}

/// A strip of runs in words, for whoever cannot see it.
pub fn runs_in_words(runs: &[RecentRun]) -> String {
    let series = runs.chunk_by(|a, b| a.condition == b.condition);
    let series: Vec<_> = series.map(|same| format!("{} {}", same.len(), same[0].condition)).collect();
    format!("Latest runs: {}", series.join(", then "))
}
