//! Which of a job's minions belong together. Their digests decide that, so no return is unpacked.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

use super::VisibleJob;
use crate::job::{
    Jid, Minion, MinionId, MinionStatus, ResultDigests, old_reason_digest, split_reason, without_own_name,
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
    /// In the order in which they ended, but any that the shared text names come last. The first is the group's sample.
    pub all: Vec<Member<'a>>,
}

pub struct Member<'a> {
    pub id: &'a MinionId,
    pub minion: &'a Minion,
    variant: Variant,
    /// Its result has its own name only because the others' results have that name too.
    is_named_by_all: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variant {
    digest: u64,
    status: MinionStatus,
    changed: bool,
    would_change: bool,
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    status: MinionStatus,
    changed: bool,
    would_change: bool,
    blocked_by: Option<&'a Jid>,
    reason: u64,
    result: u64,
}

struct Keyed<'a> {
    key: GroupKey<'a>,
    literal: Option<u64>,
    member: Member<'a>,
}

/// If all say "the primary is db1", then db1 belongs with them, though to db1 that is its own name.
fn join_equal_texts(all: &mut [Keyed]) {
    if all.iter().all(|one| one.literal.is_none()) {
        return;
    }
    let nameless = all.iter().filter(|one| one.literal.is_none() && one.member.minion.has_returned());
    let keys: HashMap<_, _> = nameless.map(|one| (one.member.variant, one.key)).collect();
    for Keyed { key, literal, member } in all {
        let Some(digest) = *literal else { continue };
        let variant = Variant { digest, ..member.variant };
        if let Some(theirs) = keys.get(&variant).filter(|theirs| theirs.blocked_by == key.blocked_by) {
            *key = *theirs;
            member.variant = variant;
            member.is_named_by_all = true;
        }
    }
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
        let mut keyed = Vec::new();
        for (id, minion) in minions.iter().filter(|(_, minion)| !minion.status.is_awaited()) {
            let Minion { status, changed, would_change, .. } = *minion;
            let reason = minion.reason.as_deref();
            let digests = match minion.digests {
                Some(digests) => digests,
                None if minion.has_returned() => self.digests_of_old_returns(id, &mut unpacked)?,
                None => {
                    let variant = xxh3_64(without_own_name(reason.unwrap_or(""), id).as_bytes());
                    ResultDigests { variant, ..ResultDigests::default() }
                }
            };
            let key = GroupKey {
                status,
                changed: changed && reason.is_none(),
                would_change: would_change && reason.is_none(),
                blocked_by: minion.blocked_by.as_ref(),
                reason: reason.map_or(0, |reason| reasons.of(id, reason)),
                result: digests.group,
            };
            let variant = Variant { digest: digests.variant, status, changed, would_change };
            keyed.push(Keyed {
                key,
                literal: digests.literal,
                member: Member { id, minion, variant, is_named_by_all: false },
            });
        }
        join_equal_texts(&mut keyed);

        let mut by_key = HashMap::<GroupKey, Vec<Member>>::new();
        for Keyed { key, member, .. } in keyed {
            by_key.entry(key).or_default().push(member);
        }
        let mut groups: Vec<_> = by_key.into_iter().collect();
        let order = |member: &Member<'a>| (member.is_named_by_all, member.minion.ended_at, member.id);
        for (_, members) in &mut groups {
            members.sort_unstable_by_key(order);
        }
        groups.sort_unstable_by_key(|(_, members)| order(&members[0]));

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
        let review = self.store.review_returns(self.stored.key, minion)?;
        *unpacked += review.bytes;
        Ok(review.digests(minion))
    }
}

/// A group that could have been stored before format 4 has the id that it had then.
fn id_digest(key: &GroupKey, Member { id, minion, .. }: &Member) -> u64 {
    if minion.has_returned() && minion.old_digest.is_none() {
        return key.reason ^ key.result;
    }
    minion.reason.as_ref().map_or(0, |reason| old_reason_digest(id, reason)) ^ minion.old_digest.unwrap_or(0)
}
