//! Which of a job's minions belong together. Their digests decide that, so no return is unpacked.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

use super::VisibleJob;
use crate::job::{
    Jid, Minion, MinionId, MinionStatus, Output, ResultDigests, old_reason_digest, split_reason, without_own_name,
};
use crate::store::Result;

/// A reason is cut at a fixed length, so where a long one ends depends on its noise. Only its start is compared, and
/// the digest of the return covers the rest.
const COMPARED_REASON_BYTES: usize = 150;

/// Until their job has been upgraded, old returns must be unpacked after all. Past this much, each is a group of its own.
const OLD_RETURN_BYTES: usize = 64 << 20;

/// The minions of one group.
pub struct Members<'a> {
    pub id: String,
    /// In the order in which they ended. The first is the group's sample.
    pub all: Vec<Member<'a>>,
}

pub struct Member<'a> {
    pub id: &'a MinionId,
    pub minion: &'a Minion,
    variant: u64,
}

impl Members<'_> {
    pub fn sample(&self) -> &Member<'_> {
        &self.all[0]
    }

    /// The first to end of each variant.
    pub fn variants(&self) -> Vec<&MinionId> {
        let mut seen = HashSet::new();
        self.all.iter().filter(|member| seen.insert(member.variant)).map(|member| member.id).collect()
    }
}

#[derive(PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    status: MinionStatus,
    changed: bool,
    blocked_by: Option<&'a Jid>,
    reason: u64,
    result: u64,
}

/// Remembers each digest, as thousands of minions usually have a handful of reasons between them.
#[derive(Default)]
struct ReasonDigests(HashMap<String, u64>);

impl ReasonDigests {
    fn of(&mut self, id: &MinionId, reason: &str) -> u64 {
        *self.0.entry(without_own_name(reason, id).into()).or_insert_with(|| {
            let cause = split_reason(reason, id).0;
            xxh3_64(&cause.as_bytes()[..cause.len().min(COMPARED_REASON_BYTES)])
        })
    }
}

impl VisibleJob<'_> {
    /// Sorts the minions that have ended into groups.
    pub fn grouping<'a>(&self, minions: &'a [(MinionId, Minion)]) -> Result<Vec<Members<'a>>> {
        let mut reasons = ReasonDigests::default();
        let mut unpacked = 0;
        let mut by_key = HashMap::<GroupKey, Vec<Member>>::new();
        for (id, minion) in minions.iter().filter(|(_, minion)| !minion.status.is_awaited()) {
            let reason = minion.reason.as_deref();
            let digests = match minion.digests {
                Some(digests) => digests,
                None if minion.has_returned() => self.digests_of_old_returns(id, &mut unpacked)?,
                None => {
                    let variant = xxh3_64(without_own_name(reason.unwrap_or(""), id).as_bytes());
                    ResultDigests { group: 0, variant }
                }
            };
            let key = GroupKey {
                status: minion.status,
                changed: minion.changed && reason.is_none(),
                blocked_by: minion.blocked_by.as_ref(),
                reason: reason.map_or(0, |reason| reasons.of(id, reason)),
                result: digests.group,
            };
            by_key.entry(key).or_default().push(Member { id, minion, variant: digests.variant });
        }

        let mut groups: Vec<_> = by_key.into_iter().collect();
        let by_end = |a: &Member, b: &Member| (a.minion.ended_at, a.id).cmp(&(b.minion.ended_at, b.id));
        for (_, members) in &mut groups {
            members.sort_unstable_by(by_end);
        }
        groups.sort_unstable_by(|(_, a), (_, b)| by_end(&a[0], &b[0]));

        let mut taken = HashSet::new();
        let named = groups.into_iter().map(|(key, all)| {
            let with = |digest: u64| format!("{}-{:016x}", key.status, digest ^ u64::from(key.changed));
            let mut id = with(id_digest(&key, &all[0]));
            // An old group may have split, and then only its first part keeps its id.
            if !taken.insert(id.clone()) {
                id = with(ResultDigests::unique(all[0].id).group);
            }
            Members { id, all }
        });
        Ok(named.collect())
    }

    fn digests_of_old_returns(&self, minion: &MinionId, unpacked: &mut usize) -> Result<ResultDigests> {
        if *unpacked > OLD_RETURN_BYTES {
            return Ok(ResultDigests::unique(minion));
        }
        let returns = self.store.returns(self.stored.key, minion)?;
        *unpacked += returns.iter().map(|(_, output)| output.bytes()).sum::<usize>();
        Ok(Output::digests(minion, &returns))
    }
}

/// A group that could have been stored before format 4 has the id that it had then.
fn id_digest(key: &GroupKey, Member { id, minion, .. }: &Member) -> u64 {
    if minion.has_returned() && minion.old_digest.is_none() {
        return key.reason ^ key.result;
    }
    minion.reason.as_ref().map_or(0, |reason| old_reason_digest(id, reason)) ^ minion.old_digest.unwrap_or(0)
}
