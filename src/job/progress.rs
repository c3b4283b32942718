//! How far a running minion has got.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_false;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub step: Option<String>,
    pub done: Option<u64>,
    pub total: Option<u64>,
    /// `step` is the one that has just ended. The source does not name the one that is running.
    #[serde(default, skip_serializing_if = "is_false")]
    pub step_ended: bool,
}

/// Such as `2/5 migrate`, `2/5 after migrate` or `2 done, migrate`.
impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = match (self.done, self.total, &self.step) {
            (Some(done), Some(total), _) => Some(format!("{done}/{total}")),
            (Some(done), None, None) => Some(format!("{done} done")),
            (Some(done @ 1..), None, Some(_)) => Some(format!("{done} done,")),
            _ => None,
        };
        let step = self.step.as_ref().map(|step| if self.step_ended { format!("after {step}") } else { step.clone() });
        f.write_str(&count.into_iter().chain(step).collect::<Vec<_>>().join(" "))
    }
}
