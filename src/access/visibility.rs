//! What some grants show of one job: nothing, all of it, or a part.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::{Captures, Regex};

use super::{GrantedMinions, Grants, LimitedGrants};
use crate::job::{Call, Counts, JobMarks, LauncherId, MinionId, Part, Time};
use crate::store::{JobKey, Result, Snapshot, StoredJob};

/// The most minions in all cached parts together. A job also counts as a few, even if it is hidden.
const MAX_CACHED: usize = 400_000;
const WEIGHT_OF_JOB: usize = 8;

/// A list of names within a compound target.
static LIST_IN_COMPOUND: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bL@([^\s()]+)").expect("a valid regex"));

#[derive(Clone)]
pub enum Visibility {
    Hidden,
    Whole,
    Part(Arc<VisiblePart>),
}

#[derive(derive_more::Deref)]
pub struct VisiblePart {
    #[deref]
    part: Part,
    /// Also those that the job does not have yet.
    pub granted: GrantedMinions,
    /// Without the names of other minions.
    pub tgt: String,
}

/// The parts that were last worked out. Otherwise each list would read the reader's minions of every job in it.
#[derive(Default)]
pub struct PartCache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    /// By the digest of the grants.
    parts: HashMap<(u128, JobKey), (JobVersion, Visibility)>,
    weight: usize,
}

/// A job's parts stay the same for as long as this does. The time tells jobs apart if the store is replaced.
#[derive(PartialEq, Eq)]
struct JobVersion(JobMarks, Counts, Option<LauncherId>, Time);

impl Visibility {
    pub fn is_hidden(&self) -> bool {
        matches!(self, Self::Hidden)
    }

    pub fn part(&self) -> Option<&Arc<VisiblePart>> {
        if let Self::Part(part) = self { Some(part) } else { None }
    }

    /// For a minion that the job has.
    pub fn has(&self, minion: &MinionId) -> bool {
        self.part().map_or(!self.is_hidden(), |part| part.has(minion))
    }

    /// The job as it may be shown.
    pub fn cut(&self, mut stored: StoredJob) -> Option<StoredJob> {
        if let Self::Part(part) = self {
            stored.job.cut_to(part);
            stored.finished_seq = part.finished_seq(&stored.job);
        }
        (!self.is_hidden()).then_some(stored)
    }

    fn weight(&self) -> usize {
        WEIGHT_OF_JOB + self.part().map_or(0, |part| part.minions.len() + part.tgt.len() / 100)
    }
}

impl PartCache {
    pub fn visibility(&self, store: &Snapshot, grants: &Grants, stored: &StoredJob) -> Result<Visibility> {
        let StoredJob { key, job, launcher, .. } = stored;
        let limited = match grants.limited() {
            _ if grants.include_whole(launcher.as_ref()) => return Ok(Visibility::Whole),
            Some(limited) if limited.cover(&job.source, launcher.as_ref()) => limited,
            _ => return Ok(Visibility::Hidden),
        };
        let version = JobVersion(job.marks.clone(), job.counts, launcher.clone(), job.published_at);
        if let Some((cached, visibility)) = self.0.lock().parts.get(&(limited.digest, *key))
            && *cached == version
        {
            return Ok(visibility.clone());
        }
        let visibility = read_part(store, limited, stored)?;
        let mut cached = self.0.lock();
        if cached.weight > MAX_CACHED {
            *cached = Cached::default();
        }
        cached.weight += visibility.weight();
        if let Some((_, replaced)) = cached.parts.insert((limited.digest, *key), (version, visibility.clone())) {
            cached.weight -= replaced.weight();
        }
        Ok(visibility)
    }
}

fn read_part(store: &Snapshot, grants: &LimitedGrants, stored: &StoredJob) -> Result<Visibility> {
    let mut minions = store.minions_within(stored.key, &grants.minions)?;
    if minions.is_empty() {
        return Ok(Visibility::Hidden);
    }
    let call = store.call(stored.key)?;
    let granted = grants.minions_in(&stored.job.source, &call);
    minions.retain(|(id, _)| granted.has(id.as_str()));
    if minions.is_empty() {
        return Ok(Visibility::Hidden);
    }
    let tgt = cut_target(store, stored.key, call, &granted)?;
    Ok(Visibility::Part(
        VisiblePart { part: Part::new(&stored.job, &minions, stored.finished_seq), granted, tgt }.into(),
    ))
}

/// An expression stays as it is, and a list of names keeps only those that are granted.
fn cut_target(store: &Snapshot, job: JobKey, call: Call, granted: &GrantedMinions) -> Result<String> {
    let cut = |list: &str| {
        let is_shown = |name: &&str| granted.has(name.trim()) || name.contains(['*', '?']);
        list.split(',').filter(is_shown).collect::<Vec<_>>().join(",").trim().to_owned()
    };
    Ok(match call.tgt_type.as_deref() {
        Some("list") => cut(&call.tgt),
        None => cut_free_text(store, job, &call.tgt, granted)?,
        _ => LIST_IN_COMPOUND.replace_all(&call.tgt, |list: &Captures| format!("L@{}", cut(&list[1]))).into(),
    })
}

/// A script's target has no type. If it names any of the job's minions, it is taken for a list, with commas or spaces.
fn cut_free_text(store: &Snapshot, job: JobKey, tgt: &str, granted: &GrantedMinions) -> Result<String> {
    let names_minion = |words: &[&str]| -> Result<bool> {
        let names: Vec<_> = words.iter().filter_map(|word| word.parse::<MinionId>().ok()).collect();
        Ok(!store.some_minions(job, names.iter())?.is_empty())
    };
    let by_commas: Vec<_> = tgt.split(',').map(str::trim).collect();
    let by_spaces: Vec<_> = by_commas.iter().flat_map(|part| part.split_whitespace()).collect();
    for (words, separator) in [(by_commas, ","), (by_spaces, " ")] {
        if names_minion(&words)? {
            let shown = words.into_iter().filter(|name| granted.has(name) || name.contains(['*', '?']));
            return Ok(shown.collect::<Vec<_>>().join(separator));
        }
    }
    Ok(tgt.into())
}
