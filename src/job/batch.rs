//! A batch: a job that runs in waves, on a few minions at a time.

use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{Call, Jid, Job, Machine, MinionId, text};

/// How many minions run at once: a number, or a share such as `10%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub enum BatchSize {
    Minions(u32),
    #[display("{_0}%")]
    Percent(u32),
}

impl FromStr for BatchSize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        // Salt also takes the sign before the number.
        let size = match text.strip_suffix('%').or_else(|| text.strip_prefix('%')) {
            Some(share) => share.trim().parse().ok().filter(|share| (1..=100).contains(share)).map(Self::Percent),
            None => text.parse().ok().filter(|&count| count > 0).map(Self::Minions),
        };
        size.ok_or("must be a number of minions from 1 up, or a whole share from 1% to 100%")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pacing {
    pub batch: BatchSize,
    /// Seconds from the end of one minion to the start of the next.
    pub batch_wait: u64,
    /// No further wave starts after a minion has exited with an error.
    pub failhard: bool,
}

impl Pacing {
    pub fn wait(&self) -> Duration {
        Duration::from_secs(self.batch_wait)
    }

    /// Such as "10% at a time, 30 s apart".
    pub fn summary(&self) -> String {
        let mut parts = vec![format!("{} at a time", self.batch)];
        parts.extend((self.batch_wait > 0).then(|| format!("{} apart", text::duration(self.wait()))));
        parts.extend(self.failhard.then(|| "stopping at the first failure".into()));
        parts.join(", ")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    /// None if the source did not say.
    pub pacing: Option<Pacing>,
    /// jobtide launched it, and lists all of its minions from the start. The source does not know its jid, and
    /// publishes its waves under others.
    pub is_ours: bool,
    /// The jid by which the source can stop later waves, if it can.
    pub stop_jid: Option<Jid>,
}

impl Job {
    /// Whether it is a batch of ours whose further waves will come under jids that we do not know yet.
    pub fn takes_waves(&self) -> bool {
        // A source that can stop a batch runs all of its waves under the one jid.
        self.is_open() && self.batch.as_ref().is_some_and(|batch| batch.is_ours && batch.stop_jid.is_none())
    }
}

impl Machine {
    /// Whether a job that is not known yet, with this call on these minions, is a wave of this batch. The source does
    /// not say so. But if the same account runs the same call on minions that are waiting for it, that is their wave.
    pub fn has_wave(&self, call: &Call, minions: &[&MinionId]) -> bool {
        let is_waiting = |id: &&MinionId| self.minions.get(*id).is_some_and(|minion| minion.has_no_wave());
        self.job.takes_waves()
            && !minions.is_empty()
            && minions.iter().all(is_waiting)
            && self.call.as_ref().is_some_and(|own| own.is_same_as(call))
    }
}

impl Call {
    /// The target is not compared, and a user who is not known matches any.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let arguments = |call: &Call| serde_json::from_str::<Value>(call.arg.get()).unwrap_or_default();
        let is_same_user = self.user.is_none() || other.user.is_none() || self.user == other.user;
        self.fun == other.fun && is_same_user && is_same_value(&arguments(self), &arguments(other))
    }
}

/// A number may come back from the source in another spelling, or as text if it is very long.
fn is_same_value(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Number(a), Value::String(b)) => a.as_str() == b,
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_value(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same_value(a, b)))
        }
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_a_count_or_a_share_above_zero() {
        for (text, size) in [("3", "3"), (" 10% ", "10%"), ("%25", "25%"), ("100 %", "100%")] {
            assert_eq!(text.parse::<BatchSize>().unwrap().to_string(), size);
        }
        for text in ["", "0", "0%", "-1", "101%", "1.5", "%", "all"] {
            assert!(text.parse::<BatchSize>().is_err(), "{text}");
        }
    }
}
