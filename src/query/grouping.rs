//! Which of a job's minions belong together. Their digests decide that, so no return is unpacked.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::VisibleJob;
use crate::job::{
    Jid, Minion, MinionId, MinionResult, MinionStatus, Output, ResultDigests, reason_digest, reason_id,
    without_own_name,
};
use crate::store::Result;

/// A reason is cut at a fixed length, so where a long one ends depends on the length of the minion's name.
const COMPARED_REASON_BYTES: usize = 200;

/// Old returns have no digests, and must be unpacked after all. Past this much JSON, each is a group of its own.
const OLD_RETURN_BYTES: usize = 256 << 20;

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
        let shared = without_own_name(reason, id);
        let shared = &shared[..shared.floor_char_boundary(COMPARED_REASON_BYTES)];
        *self.0.entry(shared.into()).or_insert_with(|| reason_digest(id, shared).0)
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
            let digests = match minion.digests() {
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

        // An id is made from the stored digest, so that an old group keeps its id. If that has split, only its first part does.
        let mut taken = HashSet::new();
        let named = groups.into_iter().map(|(key, all)| {
            let Member { id: name, minion, .. } = all[0];
            let of_reason = minion.reason.as_ref().map_or(0, |reason| reason_id(name, reason));
            let with = |result: u64| format!("{}-{:016x}", key.status, of_reason ^ result ^ u64::from(key.changed));
            let mut id = with(minion.group_digest.unwrap_or(0));
            if !taken.insert(id.clone()) {
                id = with(xxh3_64(name.as_str().as_bytes()));
            }
            Members { id, all }
        });
        Ok(named.collect())
    }

    fn digests_of_old_returns(&self, minion: &MinionId, unpacked: &mut usize) -> Result<ResultDigests> {
        let mut digests = ResultDigests { group: xxh3_64(minion.as_str().as_bytes()), variant: 0 };
        if *unpacked > OLD_RETURN_BYTES {
            return Ok(digests);
        }
        for (role, Output { status, retcode, value, steps }) in self.store.returns(self.stored.key, minion)? {
            *unpacked += value.get().len();
            let value = &serde_json::from_str(value.get()).unwrap_or_else(|_| Value::from(value.get()));
            digests = digests.then(role, MinionResult { minion, status, retcode, value, steps: &steps }.digests());
        }
        Ok(digests)
    }
}
