//! Takes secrets out of reports before they are stored. Every source's drafts pass through here.
//!
//! A job's secret values are remembered in memory, so that they are also masked in its later reports. The store keeps
//! their `fingerprints`, for after a restart and for other nodes. Output is redacted as a `stream`.

mod fingerprints;
mod key;
mod mask;
mod rules;
mod scan;
mod stream;
mod text;

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

pub use fingerprints::{Fingerprints, StoredSecrets};
pub use key::{Key, StoredKey};
pub use mask::MASK;
pub use rules::{Rules, SecretFunctions};
pub use stream::StreamRedactor;

use crate::job::{Call, Change, Draft, IfUnknown, Jid, KnownSecrets, Outcome, Progress, Report, Withheld};
use mask::{Mask, withhold};
use scan::{Scan, Secrets};

/// The size of each of the two generations of [`Memory`]. A job counts as `JOB_BYTES` plus its secrets.
const GENERATION_BYTES: usize = 2 << 20;
const JOB_BYTES: usize = 256;

#[derive(Clone, Default)]
pub struct Redactor {
    rules: Arc<Rules>,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Clone, Default)]
struct JobSecrets {
    secrets: Arc<Secrets>,
    call_had_secrets: bool,
    withheld: Withheld,
    lists_packages: bool,
}

impl JobSecrets {
    fn has_secrets(&self) -> bool {
        self.call_had_secrets || !self.withheld.funs.is_empty() || !self.secrets.is_empty()
    }
}

/// A job that gets no report for a whole generation is forgotten, as after a restart.
#[derive(Default)]
struct Memory {
    young: HashMap<Jid, JobSecrets>,
    old: HashMap<Jid, JobSecrets>,
    young_bytes: usize,
}

impl Memory {
    fn recall(&mut self, jid: &Jid) -> Option<JobSecrets> {
        if let Some(known) = self.old.remove(jid) {
            self.remember(jid, known);
        }
        self.young.get(jid).cloned()
    }

    fn remember(&mut self, jid: &Jid, known: JobSecrets) {
        if self.young_bytes > GENERATION_BYTES {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.old.remove(jid);
        let weight = |known: &JobSecrets| known.secrets.bytes + JOB_BYTES;
        self.young_bytes += weight(&known);
        self.young_bytes -= self.young.insert(jid.clone(), known).as_ref().map_or(0, weight);
    }
}

impl Redactor {
    pub fn new(rules: Rules) -> Self {
        Self { rules: rules.into(), memory: Arc::default() }
    }

    /// A redactor with its own memory, so that two sources that use one jid do not affect each other.
    pub fn with_own_memory(&self) -> Self {
        Self { rules: self.rules.clone(), memory: Arc::default() }
    }

    pub fn redact(&self, mut draft: Draft) -> Report {
        if !self.rules.is_off {
            self.remove_secrets(&mut draft);
        }
        draft.seal()
    }

    fn remove_secrets(&self, draft: &mut Draft) {
        let Draft { jid, change, if_unknown, knew_secrets, secrets, .. } = draft;
        if let IfUnknown::AwaitAnnouncement(call) | IfUnknown::MinionInitiated(call) = if_unknown {
            self.call(jid, call, None);
        }
        match change {
            Change::Announced(announcement) => {
                self.call(jid, &mut announcement.call, announcement.parent.as_ref().map(|parent| &parent.jid));
            }
            Change::Returned(_, outcome) => self.outcome(jid, outcome),
            Change::Progressed(_, Progress { step: Some(text), .. })
            | Change::Stopped { reason: text, .. }
            | Change::Closed { reason: Some(text), .. } => {
                let mut scan = Scan::new(&self.rules);
                scan.text(text);
                self.learn(jid, &scan.secrets, |_| {}).mask(text);
            }
            _ => {}
        }
        let Some(known) = self.memory.lock().recall(jid) else { return };
        *knew_secrets = known.call_had_secrets;
        let Secrets { ref values, has_overflowed, .. } = *known.secrets;
        *secrets = known.has_secrets().then(|| KnownSecrets {
            values: values.clone(),
            has_overflowed,
            withheld: known.withheld.clone(),
        });
        if known.secrets.has_overflowed
            && let Change::Progressed(_, progress) = change
        {
            progress.step = None;
        }
    }

    fn call(&self, jid: &Jid, call: &mut Call, parent: Option<&Jid>) {
        if call.fun.is_empty() && call.tgt.is_empty() && call.arg.get() == "[]" && parent.is_none() {
            return;
        }
        let mut args: Vec<Value> = serde_json::from_str(call.arg.get()).unwrap_or_default();
        let first_arg = args.first().and_then(Value::as_str).map(str::to_owned);
        let function_count = call.fun.iter().len();
        let mut scan = Scan::new(&self.rules);
        let funs = scan.call(call, &mut args);
        let withheld = Withheld { is_all: funs.len() == function_count, funs };
        let lists_packages = call.fun.only().is_some_and(|fun| self.rules.lists_packages(fun));
        // An orchestration passes its secrets to its stages, and a look-up returns the output of the job that it names.
        for related in parent.cloned().into_iter().chain(first_arg.and_then(|arg| arg.parse().ok())) {
            if let Some(known) = self.memory.lock().recall(&related) {
                scan.secrets = scan.secrets.with(&known.secrets);
            }
        }

        let has_secrets = scan.has_masked || !scan.secrets.is_empty();
        let secrets = self.learn(jid, &scan.secrets, |known| {
            known.call_had_secrets |= has_secrets;
            known.lists_packages |= lists_packages;
            if !withheld.funs.is_empty() {
                known.withheld = withheld;
            }
        });
        let recurs = secrets.mask(&mut call.tgt) | secrets.mask_values(&mut args);
        if scan.has_masked || recurs {
            call.replace_arg(&args);
        }
    }

    fn outcome(&self, jid: &Jid, outcome: &mut Outcome) {
        let mut scan = Scan::new(&self.rules);
        let known = self.memory.lock().recall(jid).unwrap_or_default();
        scan.has_packages = known.lists_packages;
        scan.outcome(outcome);
        let secrets = self.learn(jid, &scan.secrets, |_| {});
        // Secrets that did not fit in the job's memory are still masked within this return.
        if !secrets.contains_all(&scan.secrets) {
            Secrets::default().with(&scan.secrets).mask_outcome(outcome);
        }
        if !secrets.is_empty() {
            secrets.mask_outcome(outcome);
        }
        withhold(outcome, &known.withheld);
    }

    /// Adds to a job's secrets, and returns all of them. A job with nothing to remember takes no room.
    fn learn(&self, jid: &Jid, found: &Secrets, note: impl FnOnce(&mut JobSecrets)) -> Arc<Secrets> {
        let mut memory = self.memory.lock();
        let mut known = memory.recall(jid).unwrap_or_default();
        if !known.secrets.contains_all(found) && !known.secrets.has_overflowed {
            known.secrets = known.secrets.with(found).into();
        }
        note(&mut known);
        let secrets = known.secrets.clone();
        if known.has_secrets() || known.lists_packages {
            memory.remember(jid, known);
        }
        secrets
    }
}
