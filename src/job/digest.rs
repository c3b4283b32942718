//! Hashes by which minions' results are grouped, without unpacking them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use super::noise::{self, Noise, own_names, without_own_name};
use super::{MinionId, MinionStatus, ReturnRole, Step, StepStatus, text};

/// What a run measures of a step. Salt's return repeats the steps, with these beside each `result` and `changes`.
const MEASUREMENTS: &[&str] = &["duration", "start_time"];

/// One minion's result, as it is compared with others.
#[derive(Clone, Copy)]
pub struct MinionResult<'a> {
    pub minion: &'a MinionId,
    pub status: MinionStatus,
    pub retcode: Option<i64>,
    pub value: &'a Value,
    pub steps: &'a [Step],
}

/// They are stored. Changing how they are made only splits the groups of running jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResultDigests {
    /// Equal for the same answer, the same changes, or the same cause of failure.
    pub group: u64,
    /// Equal only if nothing differs but the minion's name, and the durations and process ids of its steps.
    pub variant: u64,
    /// If it holds the minion's name: the `variant` that another minion would have for the very same text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub literal: Option<u64>,
}

impl ResultDigests {
    /// For a return that cannot be compared, which then is a group of its own.
    pub fn unique(minion: &MinionId) -> Self {
        Self { group: xxh3_64(minion.as_str().as_bytes()), ..Self::default() }
    }

    /// The minion's digests once it has also sent `next`.
    pub fn then(self, role: ReturnRole, next: Self) -> Self {
        let chain = |earlier: u64, later: u64| xxh3_64_with_seed(&later.to_le_bytes(), earlier);
        let literal = |digests: Self| digests.literal.unwrap_or(digests.variant);
        let both = Self {
            group: chain(self.group, next.group),
            variant: chain(self.variant, next.variant),
            literal: self.literal.or(next.literal).map(|_| chain(literal(self), literal(next))),
        };
        match role {
            ReturnRole::First | ReturnRole::Whole => next,
            ReturnRole::Further => both,
            ReturnRole::Other => Self { group: self.group, ..both },
        }
    }
}

impl MinionResult<'_> {
    pub fn digests(self) -> ResultDigests {
        let variant = self.hash_for_variant(Some(self.minion));
        ResultDigests {
            group: self.hash_for_group(None).digest(),
            variant: variant.digest(),
            literal: variant.has_seen_name.then(|| self.hash_for_variant(None).digest()),
        }
    }

    fn hash_for_variant<'a>(&self, minion: Option<&'a MinionId>) -> Hasher<'a> {
        let mut hasher = Hasher::new(minion, Ignored::Nothing);
        hasher.value(&self.retcode.unwrap_or(0).into());
        if !self.steps.is_empty() {
            hasher.ignored = Ignored::Measurements;
        }
        hasher.value(self.value);
        hasher.ignored = Ignored::Nothing;
        for step in self.steps {
            hasher.step(step);
        }
        hasher
    }

    /// What its group ignores in it, in an order that is the same for all of that group.
    pub fn noise(self) -> Vec<String> {
        self.hash_for_group(Some(Vec::new())).noise.unwrap_or_default()
    }

    fn hash_for_group(&self, noise: Option<Vec<String>>) -> Hasher<'_> {
        let has_succeeded = self.status == MinionStatus::Succeeded;
        let ignored = match (has_succeeded, self.steps) {
            (true, []) => Ignored::CommandPid,
            (true, _) => Ignored::Noise(Noise::InChange),
            (false, _) => Ignored::Noise(Noise::InFailure),
        };
        let is_compared =
            |step: &&Step| if has_succeeded { step.is_notable() } else { step.status == StepStatus::Failed };
        let compared: Vec<_> = self.steps.iter().filter(is_compared).collect();

        let mut hasher = Hasher { noise, ..Hasher::new(Some(self.minion), ignored) };
        if self.steps.is_empty() || (!has_succeeded && compared.is_empty()) {
            hasher.value(self.value);
        }
        for step in compared {
            hasher.step(step);
        }
        hasher
    }
}

/// Equal for steps that look the same on their minions.
pub fn step_digest(minion: &MinionId, step: &Step) -> u64 {
    let mut hasher = Hasher::new(Some(minion), Ignored::Nothing);
    hasher.step(step);
    hasher.digest()
}

/// The part that a reason has in the id of a group that was stored before format 4.
pub fn old_reason_digest(minion: &MinionId, reason: &str) -> u64 {
    let mut hasher = Hasher::new(Some(minion), Ignored::Noise(Noise::InChange));
    hasher.text(reason);
    hasher.digest()
}

pub(super) fn hash_token(hasher: &mut Xxh3, kind: u8, text: &str) {
    hasher.update(&[kind]);
    hasher.update(text.as_bytes());
    hasher.update(&[0xff]);
}

/// Besides the minion's own name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ignored {
    Nothing,
    /// The `pid` beside a command's `retcode` and `stdout`.
    CommandPid,
    Measurements,
    Noise(Noise),
}

struct Hasher<'a> {
    /// Whose name to ignore.
    minion: Option<&'a MinionId>,
    has_seen_name: bool,
    ignored: Ignored,
    state: Xxh3,
    /// What has been ignored, if that is wanted.
    noise: Option<Vec<String>>,
}

impl<'a> Hasher<'a> {
    fn new(minion: Option<&'a MinionId>, ignored: Ignored) -> Self {
        Self { minion, has_seen_name: false, ignored, state: Xxh3::new(), noise: None }
    }

    fn digest(&self) -> u64 {
        self.state.digest()
    }

    fn step(&mut self, step: &Step) {
        for text in [&step.id, &step.name, step.status.as_str(), &step.comment] {
            self.text(text);
        }
        self.state.update(&[step.changed.into()]);
        match &step.changes {
            Value::Object(changes) => self.map(changes, step.has_command_pid().then_some("pid")),
            other => self.value(other),
        }
    }

    fn text(&mut self, text: &str) {
        self.state.update(b"\"");
        match self.ignored {
            Ignored::Noise(noise) => self.text_without(noise, text),
            _ => self.whole_text(text),
        }
        self.state.update(&[0xff]);
    }

    /// A short name is a different answer from a full one. The bytes that stand for the two are in no UTF-8 text.
    fn whole_text(&mut self, text: &str) {
        let mut hashed = 0;
        if let Some(minion) = self.minion {
            for name in own_names(text, minion) {
                self.state.update(&text.as_bytes()[hashed..name.start]);
                self.state.update(&[if name.len() == minion.as_str().len() { 0xfe } else { 0xfd }]);
                self.has_seen_name = true;
                hashed = name.end;
            }
        }
        self.state.update(&text.as_bytes()[hashed..]);
    }

    fn text_without(&mut self, noise: Noise, text: &str) {
        let text = self.minion.map_or(text.into(), |minion| without_own_name(text, minion));
        for (part, is_noise) in text::split_at(&text, noise.find(&text)) {
            if !is_noise {
                self.state.update(part.as_bytes());
            } else if let Some(all) = &mut self.noise {
                all.push(part.into());
            }
        }
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                hash_token(&mut self.state, b'[', "");
                for item in items {
                    self.value(item);
                }
                hash_token(&mut self.state, b']', "");
            }
            Value::Object(map) => self.map(map, None),
            scalar => hash_token(&mut self.state, b'=', &scalar.to_string()),
        }
    }

    fn map(&mut self, map: &Map<String, Value>, left_out: Option<&str>) {
        let has = |key| map.contains_key(key);
        let ignored_keys = match self.ignored {
            Ignored::Noise(_) => noise::KEYS,
            Ignored::Measurements if has("result") && has("changes") => MEASUREMENTS,
            Ignored::Measurements | Ignored::CommandPid if has("retcode") && has("stdout") => &["pid"],
            _ => &[],
        };
        let mut entries: Vec<_> = map.iter().filter(|(key, _)| Some(key.as_str()) != left_out).collect();
        entries.sort_unstable_by_key(|&(key, _)| key);
        hash_token(&mut self.state, b'{', "");
        for (key, item) in entries {
            if item.is_object() || item.is_array() || !ignored_keys.contains(&key.as_str()) {
                self.text(key);
                self.value(item);
            } else if let Some(all) = &mut self.noise {
                all.push(text::plain(item));
            }
        }
        hash_token(&mut self.state, b'}', "");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, PartialEq)]
    enum Verdict {
        Same,
        Variants,
        Groups,
    }
    use Verdict::*;

    /// `one` is from web1.example.org, and `other` from web10.example.org.
    fn compare(status: MinionStatus, one: (&Value, &[Step]), other: (&Value, &[Step])) -> Verdict {
        let digests = |name, (value, steps)| {
            MinionResult { minion: &MinionId::lossy(name), status, retcode: None, value, steps }.digests()
        };
        let (one, other) = (digests("web1.example.org", one), digests("web10.example.org", other));
        match (one.group == other.group, one.variant == other.variant) {
            (true, true) => Same,
            (true, false) => Variants,
            (false, _) => Groups,
        }
    }

    #[test]
    fn answers_are_one_group_only_if_they_are_equal_but_for_the_minions_name() {
        let command = |pid| json!({ "pid": pid, "retcode": 0, "stdout": "ok" });
        for (one, other, verdict) in [
            (json!({ "a": 1, "b": 2 }), json!({ "b": 2, "a": 1 }), Same),
            (json!("hi web1.example.org, or web1"), json!("hi web10.example.org, or web10"), Same),
            (json!({ "/etc/web1.conf": 1 }), json!({ "/etc/web10.conf": 1 }), Same),
            (command(1), command(2), Variants),
            (json!({ "pid": 1 }), json!({ "pid": 2 }), Groups),
            (json!({ "time": 1 }), json!({ "time": 2 }), Groups),
            (json!("notAfter=2026-12-26 10:00:00"), json!("notAfter=2029-12-26 10:00:00"), Groups),
            (json!("rtt 1.25 ms"), json!("rtt 913.50 ms"), Groups),
            (json!("web1"), json!("web10.example.org"), Groups),
            (json!("web1"), json!("‹minion›"), Groups),
            (json!(["a", "b"]), json!([["a"], "b"]), Groups),
            (json!(true), json!("true"), Groups),
        ] {
            assert_eq!(compare(MinionStatus::Succeeded, (&one, &[]), (&other, &[])), verdict, "{one}");
        }
    }

    #[test]
    fn failures_are_one_group_if_they_differ_only_in_noise() {
        for (one, other, verdict) in [
            ("port 5432 after 5001 ms", "port 5432 after 12 ms", Variants),
            ("gave up after 1m30.5s", "gave up after 59s", Variants),
            ("2026-01-01T10:00:00Z app[812]: died", "2026-01-02T11:22:33.75Z app[90]: died", Variants),
            ("line 3:  812 Killed", "line 3:  90 Killed", Variants),
            ("/tmp/tmp.Ab3dE9xyZ1: full", "/tmp/tmp.q0w9e8r7t6: full", Variants),
            ("<Job at 0x7f3a2c001d90>", "<Job at 0x7f99aa001e10>", Variants),
            ("port 5432", "port 5433", Groups),
            ("HTTP 403", "HTTP 503", Groups),
            ("error 0x80070005", "error 0x80070002", Groups),
            ("no route to 52:54:00:12:34:56", "no route to 52:54:00:12:34:11", Groups),
            ("needs nginx 1.24.0", "needs nginx 1.26.0", Groups),
            ("disk full\nmake: *** Error 1", "bad checksum\nmake: *** Error 1", Groups),
        ] {
            for key in ["message", "stdout"] {
                let (one, other) = (json!({ key: one }), json!({ key: other }));
                assert_eq!(compare(MinionStatus::Failed, (&one, &[]), (&other, &[])), verdict, "{one}");
                let (one, other) = ([step(StepStatus::Failed, one)], [step(StepStatus::Failed, other)]);
                assert_eq!(compare(MinionStatus::Failed, (&Value::Null, &one), (&Value::Null, &other)), verdict);
            }
        }
    }

    fn step(status: StepStatus, changes: Value) -> Step {
        let duration_ms = Some(fastrand::f64());
        Step { id: "s".into(), name: "s".into(), status, changed: true, comment: String::new(), changes, duration_ms }
    }

    #[test]
    fn changes_are_one_group_if_they_differ_only_in_times() {
        for (one, other, verdict) in [
            (json!({ "pid": 1, "stdout": "ok" }), json!({ "pid": 2, "stdout": "ok" }), Same),
            (json!("10:00:00 PID 7 took 1.25s"), json!("11:22:33 PID 88 took 13.50s"), Variants),
            (json!("+timeout 30s"), json!("+timeout 60s"), Groups),
            (json!({ "time": { "new": "UTC" } }), json!({ "time": { "new": "CET" } }), Groups),
        ] {
            let (one, other) = ([step(StepStatus::Succeeded, one)], [step(StepStatus::Succeeded, other)]);
            assert_eq!(compare(MinionStatus::Succeeded, (&Value::Null, &one), (&Value::Null, &other)), verdict);
        }
    }
}
