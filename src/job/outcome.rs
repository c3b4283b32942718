//! Judges and packs a return. This happens before the transaction, because a return may be megabytes long.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3;

use super::digest::hash_token;
use super::reason::{cause_in_step, cause_in_value};
use super::status::words;
use super::text::one_line;
use super::{INLINE_LIMIT, Jid, MinionId, MinionResult, MinionStatus, ReportedRun, ResultDigests, StepStatus, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub id: String,
    pub name: String,
    pub status: StepStatus,
    pub changed: bool,
    pub comment: String,
    pub changes: Value,
    pub duration_ms: Option<f64>,
}

impl Step {
    /// It did something, would have, or went wrong.
    pub fn is_notable(&self) -> bool {
        self.changed || self.status != StepStatus::Succeeded
    }

    /// Whether the `pid` in its changes is only that of the command that it ran.
    pub fn has_command_pid(&self) -> bool {
        self.changes["pid"].is_number()
    }

    /// A group shows this, as that number differs on each of its minions and says nothing.
    pub fn without_command_pid(&self) -> Self {
        let mut step = self.clone();
        if let Some(changes) = step.changes.as_object_mut().filter(|_| self.has_command_pid()) {
            changes.shift_remove("pid");
        }
        step
    }

    fn reason(&self) -> String {
        format!("{}: {}", self.id, cause_in_step(&self.comment, &self.changes).as_deref().unwrap_or("failed"))
    }
}

/// Why a minion did not run a job.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
pub enum Blocked {
    #[display("busy with job {_0}")]
    By(Jid),
    #[display("it was only queued behind another run, and will run later as a job of its own")]
    Queued,
}

/// When a run took place, by its own report.
#[derive(Clone, Copy, Debug)]
pub struct RunTimes {
    /// On the minion's clock, which may be wrong.
    pub start: Time,
    pub duration: Duration,
}

/// What a minion sent back, in no source's particular shape.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub value: Value,
    pub steps: Vec<Step>,
    pub retcode: Option<i64>,
    pub success: Option<bool>,
    pub changed: bool,
    /// A failure that the source found in `value`. It overrides `retcode` and `success`.
    pub error: Option<String>,
    /// The source found a valid answer in `value`, so `retcode` and `success` are ignored.
    pub ignores_retcode: bool,
    pub blocked: Option<Blocked>,
    /// Who cut part of `value` away, and why.
    pub truncated: Option<String>,
    /// Fetched after an outage, not received live.
    pub recovered: bool,
    /// A further action of the same minion, which adds its steps and may revise the status.
    pub further: bool,
    pub times: Option<RunTimes>,
    /// It shows that its whole job is a dry run, unless the call says otherwise.
    pub is_dry_run: bool,
    pub reported_run: Option<ReportedRun>,
}

impl Outcome {
    /// The status, and the reason unless it succeeded.
    pub fn verdict(&self) -> (MinionStatus, Option<String>) {
        let failed_step = self.steps.iter().find(|step| step.status == StepStatus::Failed);
        let failure = failed_step.map(Step::reason).or_else(|| self.error.clone()).or_else(|| self.failure_by_code());
        match &self.blocked {
            Some(blocked) => (MinionStatus::Blocked, Some(format!("did not run: {blocked}"))),
            None if failure.is_some() => (MinionStatus::Failed, failure),
            None => (MinionStatus::Succeeded, None),
        }
    }

    fn failure_by_code(&self) -> Option<String> {
        let cause = || cause_in_value(&self.value);
        match (self.retcode.filter(|&code| code != 0), self.success) {
            _ if self.ignores_retcode => None,
            (Some(code), _) => {
                Some(cause().map_or(format!("exit code {code}"), |cause| format!("exit code {code}: {cause}")))
            }
            (None, Some(false)) => Some(cause().unwrap_or_else(|| "reported failure".into())),
            (None, _) => None,
        }
    }

    /// Equal for repeats of a return, whatever the order of their keys. It is stored, so it must never change.
    fn fingerprint(&self, status: MinionStatus) -> u64 {
        let mut hasher = Xxh3::new();
        hasher.update(format!("{status} {} {}", self.retcode.unwrap_or(0), self.changed).as_bytes());
        hash_value(&self.value, &mut hasher);
        for step in &self.steps {
            hasher.update(format!("{}\0{}\0{}\0", step.id, step.status, step.comment).as_bytes());
            hash_value(&step.changes, &mut hasher);
        }
        hasher.digest()
    }
}

fn hash_value(value: &Value, hasher: &mut Xxh3) {
    match value {
        Value::Null => hash_token(hasher, b'n', ""),
        Value::Bool(flag) => hash_token(hasher, if *flag { b't' } else { b'f' }, ""),
        Value::Number(number) => hash_token(hasher, b'#', number.as_str()),
        Value::String(text) => hash_token(hasher, b'"', text),
        Value::Array(items) => {
            hash_token(hasher, b'[', "");
            for item in items {
                hash_value(item, hasher);
            }
            hasher.update(b"]");
        }
        Value::Object(map) => {
            hash_token(hasher, b'{', "");
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_unstable_by_key(|&(key, _)| key);
            for (key, item) in entries {
                hasher.update(key.as_bytes());
                hasher.update(&[0xff]);
                hash_value(item, hasher);
            }
            hasher.update(b"}");
        }
    }
}

/// A judged and packed [`Outcome`].
#[derive(Clone, Debug)]
pub struct Return {
    pub status: MinionStatus,
    pub reason: Option<String>,
    pub changed: bool,
    pub retcode: Option<i64>,
    pub blocked_by: Option<Jid>,
    pub truncated: Option<String>,
    pub recovered: bool,
    pub further: bool,
    pub fingerprint: u64,
    pub digests: ResultDigests,
    pub would_change: bool,
    pub is_dry_run: bool,
    pub reported_run: Option<ReportedRun>,
    pub has_steps: bool,
    pub times: Option<RunTimes>,
    /// The value, if it is small enough to travel in an event.
    pub inline: Option<Box<RawValue>>,
    /// An [`Output`], as the store keeps it.
    pub packed: Bytes,
    /// What it was made from, without the value and the steps.
    rest: Box<Outcome>,
}

impl Return {
    pub fn new(minion: &MinionId, mut outcome: Outcome) -> Self {
        let (status, reason) = outcome.verdict();
        let Outcome { retcode, ref value, ref steps, .. } = outcome;
        let digests = MinionResult { minion, status, retcode, value, steps }.digests();
        let fingerprint = outcome.fingerprint(status);
        let changed = outcome.changed || outcome.steps.iter().any(|step| step.changed);
        let (value, steps) = (raw(&outcome.value.take()), std::mem::take(&mut outcome.steps));
        let output = Output { status, retcode: outcome.retcode, value, steps };
        Self {
            rest: outcome.clone().into(),
            status,
            reason: reason.as_deref().map(one_line),
            changed,
            retcode: outcome.retcode,
            blocked_by: if let Some(Blocked::By(other)) = outcome.blocked { Some(other) } else { None },
            truncated: outcome.truncated,
            recovered: outcome.recovered,
            further: outcome.further,
            fingerprint,
            digests,
            would_change: output.would_change(),
            is_dry_run: outcome.is_dry_run,
            reported_run: outcome.reported_run,
            has_steps: !output.steps.is_empty(),
            times: outcome.times,
            packed: output.pack(),
            inline: (output.value.get().len() <= INLINE_LIMIT).then_some(output.value),
        }
    }

    /// To redact it further.
    pub fn unpack(&self) -> Outcome {
        let output = Output::unpack(&self.packed).expect("it was packed by this process");
        let value = serde_json::from_str(output.value.get()).unwrap_or_else(|_| output.value.get().into());
        Outcome { value, steps: output.steps, truncated: self.truncated.clone(), ..(*self.rest).clone() }
    }

    /// The verdict alone, for when the output cannot be kept.
    pub fn without_output(&self, why: &str) -> Self {
        let output = Output { status: self.status, retcode: self.retcode, value: raw(&()), steps: Vec::new() };
        Self { truncated: Some(why.into()), packed: output.pack(), inline: Some(output.value), ..self.clone() }
    }

    pub(super) fn weight(&self) -> usize {
        size_of::<Outcome>() + self.packed.len() + self.inline.as_ref().map_or(0, |value| value.get().len())
    }
}

pub(super) fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("values and ids have only text keys, so they always serialise")
}

words! {
    /// What one stored return is to its minion.
    ReturnRole {
        /// The first, which stands.
        First,
        /// A further action: its steps follow the earlier ones, and its value stands.
        Further,
        /// The first again, without what its source had cut. It takes the first one's place.
        Whole,
        /// One that differs from the first, kept beside it.
        Other,
    }
}

/// The bulky part of a return, which is read only when someone asks for it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Output {
    pub status: MinionStatus,
    pub retcode: Option<i64>,
    #[serde(rename = "return")]
    pub value: Box<RawValue>,
    pub steps: Vec<Step>,
}

impl Output {
    /// Below this size zstd saves too little to pay for its set-up.
    const COMPRESS_FROM: usize = 512;

    /// Roughly its size as JSON.
    pub fn bytes(&self) -> usize {
        self.value.get().len() + raw(&self.steps).get().len()
    }

    pub fn would_change(&self) -> bool {
        self.steps.iter().any(|step| step.status == StepStatus::WouldChange)
    }

    /// JSON, plain or as one zstd frame; the first byte tells which.
    fn pack(&self) -> Bytes {
        let json = serde_json::to_vec(self).expect("it has only text keys, so it always serialises");
        let compressed = (json.len() >= Self::COMPRESS_FROM).then(|| zstd::bulk::compress(&json, 3).ok()).flatten();
        // Shrink the buffer: the compressor's is as large as its input, and queues count only the bytes in use.
        compressed.unwrap_or(json).into_boxed_slice().into()
    }

    pub fn unpacked_bytes(packed: &[u8]) -> usize {
        let of_frame = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten();
        of_frame.and_then(|bytes| bytes.try_into().ok()).unwrap_or(packed.len())
    }

    pub fn unpack(packed: &[u8]) -> io::Result<Self> {
        if packed.starts_with(b"{") {
            return Ok(serde_json::from_slice(packed)?);
        }
        Ok(serde_json::from_slice(&zstd::stream::decode_all(packed)?)?)
    }
}

/// What a minion would have got for its stored returns, had they come now.
#[derive(Default)]
pub struct ReturnsReview {
    digests: Option<ResultDigests>,
    pub would_change: bool,
    pub bytes: usize,
}

impl ReturnsReview {
    pub fn add(&mut self, minion: &MinionId, role: ReturnRole, output: &Output) {
        let Output { status, retcode, ref value, ref steps } = *output;
        let value = &serde_json::from_str(value.get()).unwrap_or_else(|_| Value::from(value.get()));
        let next = MinionResult { minion, status, retcode, value, steps }.digests();
        self.digests = Some(self.digests.unwrap_or_default().then(role, next));
        self.would_change |= output.would_change();
        self.bytes += output.bytes();
    }

    pub fn digests(&self, minion: &MinionId) -> ResultDigests {
        self.digests.unwrap_or_else(|| ResultDigests::unique(minion))
    }
}
