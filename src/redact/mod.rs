//! Takes secrets out of reports before they are stored. Every source's drafts pass through here.
//!
//! A job's secret values are remembered, in memory only, so that they are also masked in its later reports.

mod rules;
mod scan;
mod text;

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

pub use rules::{Rules, SecretFunctions};

use crate::job::{Call, Change, Draft, IfUnknown, Jid, Outcome, Progress, Report};
use scan::{MASK, Scan, Secrets};

/// What each of the two generations of [`Memory`] may hold, with each job counted as at least `JOB_BYTES`.
const GENERATION_BYTES: usize = 2 << 20;
const JOB_BYTES: usize = 256;

#[derive(Clone, Default)]
pub struct Redactor {
    rules: Arc<Rules>,
    memory: Arc<Mutex<Memory>>,
}

/// What is known of one job.
#[derive(Clone, Default)]
struct Known {
    secrets: Arc<Secrets>,
    call_had_secrets: bool,
    /// Those of its functions whose returns are secret, and whether it has no others.
    withheld: Vec<String>,
    withholds_all: bool,
}

/// A job that is not heard of for a whole generation is forgotten, as after a restart.
#[derive(Default)]
struct Memory {
    young: HashMap<Jid, Known>,
    old: HashMap<Jid, Known>,
    young_bytes: usize,
}

impl Memory {
    fn recall(&mut self, jid: &Jid) -> Option<Known> {
        if let Some(known) = self.old.remove(jid) {
            self.remember(jid, known);
        }
        self.young.get(jid).cloned()
    }

    fn remember(&mut self, jid: &Jid, known: Known) {
        if self.young_bytes > GENERATION_BYTES {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
        }
        self.old.remove(jid);
        let weight = |known: &Known| known.secrets.bytes + JOB_BYTES;
        self.young_bytes += weight(&known);
        self.young_bytes -= self.young.insert(jid.clone(), known).as_ref().map_or(0, weight);
    }
}

impl Redactor {
    pub fn new(rules: Rules) -> Self {
        Self { rules: rules.into(), memory: Arc::default() }
    }

    /// With a memory of its own, so that what one source says of a jid cannot touch another's job.
    pub fn apart(&self) -> Self {
        Self { rules: self.rules.clone(), memory: Arc::default() }
    }

    pub fn seal(&self, mut draft: Draft) -> Report {
        if !self.rules.is_off {
            self.redact(&mut draft);
        }
        draft.seal()
    }

    fn redact(&self, draft: &mut Draft) {
        let Draft { jid, change, if_unknown, knew_secrets, .. } = draft;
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
        if let (Change::Progressed(_, progress), true) = (change, known.secrets.has_overflowed) {
            progress.step = None;
        }
    }

    fn call(&self, jid: &Jid, call: &mut Call, parent: Option<&Jid>) {
        if call.fun.is_empty() && call.tgt.is_empty() && call.arg.get() == "[]" && parent.is_none() {
            return;
        }
        let mut args: Vec<Value> = serde_json::from_str(call.arg.get()).unwrap_or_default();
        let first_arg = args.first().and_then(Value::as_str).map(str::to_owned);
        let (mut scan, mut withheld) = (Scan::new(&self.rules), Vec::new());
        for (index, fun) in call.fun.iter().enumerate() {
            // Several functions each have a list of their own.
            let own = if call.fun.only().is_some() {
                Some(&mut args)
            } else {
                args.get_mut(index).and_then(Value::as_array_mut)
            };
            if scan.function(fun, own.map_or(&mut [], |own| own)) {
                withheld.push(fun.to_owned());
            }
        }
        let withholds_all = withheld.len() == call.fun.iter().len();
        scan.list(&mut args, Scan::argument);
        scan.text(&mut call.tgt);
        let mut written = call.fun.to_string();
        scan.text(&mut written);
        call.fun = written.as_str().into();
        // An orchestration renders its secrets into its stages, and a look-up returns the output of the job that it names.
        for related in parent.cloned().into_iter().chain(first_arg.and_then(|arg| arg.parse().ok())) {
            if let Some(known) = self.memory.lock().recall(&related) {
                scan.secrets = scan.secrets.with(&known.secrets);
            }
        }

        let has_secrets = scan.has_masked || !scan.secrets.is_empty();
        let secrets = self.learn(jid, &scan.secrets, |known| {
            known.call_had_secrets |= has_secrets;
            if !withheld.is_empty() {
                (known.withheld, known.withholds_all) = (withheld, withholds_all);
            }
        });
        let recurs = args.iter_mut().fold(secrets.mask(&mut call.tgt), |any, arg| secrets.mask_value(arg) | any);
        if scan.has_masked || recurs {
            call.replace_arg(&args);
        }
    }

    fn outcome(&self, jid: &Jid, outcome: &mut Outcome) {
        let mut scan = Scan::new(&self.rules);
        scan.value(&mut outcome.value);
        outcome.error.iter_mut().for_each(|error| scan.text(error));
        for step in &mut outcome.steps {
            [&mut step.id, &mut step.name, &mut step.comment].into_iter().for_each(|text| scan.text(text));
            // As in `Ini_setting[DEFAULT/db_password]`.
            let names_secret = step.name.rsplit(['/', ' ', ':']).next().is_some_and(|key| self.rules.is_secret(key));
            step.changes.get_mut("value").filter(|_| names_secret).into_iter().for_each(|value| scan.hide(value));
            scan.value(&mut step.changes);
        }
        let secrets = self.learn(jid, &scan.secrets, |_| {});
        // What the job's memory had no room for still counts within this return.
        let own = (!secrets.contains_all(&scan.secrets)).then(|| Secrets::default().with(&scan.secrets));
        for secrets in own.iter().chain([&*secrets]) {
            secrets.mask_value(&mut outcome.value);
            outcome.error.iter_mut().for_each(|error| _ = secrets.mask(error));
            for step in &mut outcome.steps {
                [&mut step.id, &mut step.name, &mut step.comment].into_iter().for_each(|text| _ = secrets.mask(text));
                secrets.mask_value(&mut step.changes);
            }
        }
        let known = self.memory.lock().recall(jid);
        known.filter(|known| !known.withheld.is_empty()).into_iter().for_each(|known| withhold(outcome, &known));
    }

    /// Adds to what is known of a job, and gives all of its secrets. A job with nothing to remember takes no room.
    fn learn(&self, jid: &Jid, found: &Secrets, note: impl FnOnce(&mut Known)) -> Arc<Secrets> {
        let mut memory = self.memory.lock();
        let mut known = memory.recall(jid).unwrap_or_default();
        if !known.secrets.contains_all(found) && !known.secrets.has_overflowed {
            known.secrets = known.secrets.with(found).into();
        }
        note(&mut known);
        let secrets = known.secrets.clone();
        if known.call_had_secrets || !known.withheld.is_empty() || !secrets.is_empty() {
            memory.remember(jid, known);
        }
        secrets
    }
}

/// Replaces a return that exists to give out secrets. Why it failed, if it did, is kept.
fn withhold(outcome: &mut Outcome, known: &Known) {
    match &mut outcome.value {
        Value::Object(by_function) if !known.withholds_all => {
            by_function
                .iter_mut()
                .filter(|(fun, _)| known.withheld.contains(fun))
                .for_each(|(_, value)| *value = MASK.into());
        }
        _ => {
            outcome.steps.iter_mut().for_each(|step| step.changes = MASK.into());
            outcome.value = MASK.into();
        }
    }
}
