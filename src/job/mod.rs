//! What a job is, and how reports move it along.
//!
//! Nothing here does I/O or reads a clock: time is an argument. Start at [`machine`], which applies the rules of
//! `transition` (for a job) and `minion` (for one minion).

mod action;
mod batch;
mod clock;
mod comparison;
mod connections;
mod counts;
mod digest;
mod event;
mod expectation;
mod fleet;
mod functions;
mod id;
mod machine;
mod marks;
mod minion;
mod noise;
mod outcome;
mod output;
mod pace;
mod part;
mod profile;
mod progress;
mod provisional;
pub mod reason;
mod record;
mod report;
mod source;
mod status;
pub mod text;
mod time;
mod transition;

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

pub use action::{Action, Actions, Kill, Rerun};
pub use batch::{Batch, BatchSize, Pacing};
pub use clock::{ClockTime, Now, SourceClock};
pub use comparison::{PreviousRun, Trend, Trends, compare};
pub use connections::{Connections, Node};
pub use counts::{Counted, Counts};
pub use digest::{MinionResult, ResultDigests, old_reason_digest, step_digest};
pub use event::{Event, EventBody, EventType, FinishedSubject, INLINE_LIMIT};
pub use expectation::Expectation;
pub use fleet::{Condition, FullRun, Placed, RecentRuns, ReportedRun, RunResult, Streaks, UnmetStep};
pub use functions::Functions;
pub use id::{Jid, LauncherId, MinionId};
pub use machine::{Machine, Refusal};
pub use marks::{JobMarks, Seq};
pub use minion::Minion;
pub use noise::{own_names, split_reason, without_own_name};
pub use outcome::{Blocked, Outcome, Output, Return, ReturnRole, ReturnsReview, RunTimes, Step};
pub use output::{OutputPiece, OutputStream, PartOrder, Printed};
pub use pace::{Estimate, held_up_by};
pub use part::Part;
pub use profile::{CallProfile, CallReading, Purpose};
pub use progress::Progress;
pub use record::{Call, Job, Origin, Parent, Unreadable};
pub use report::{Announcement, Change, Draft, IfUnknown, KnownSecrets, Report, Withheld};
pub use source::{ConnectionChange, OutageCause, Source, SourceKind, SourcePolicy, SourceState};
pub(crate) use status::words;
pub use status::{Cause, Evidence, JobStatus, MinionStatus, StepStatus, Stop};
pub use time::Time;
pub use transition::{Effect, KeptReturn};

use marks::MinionMarks;
use part::PartStatus;
pub use provisional::Provisional;
use record::Hold;

pub const MAX_MINIONS: usize = 100_000;

/// The longest silence that a job may allow a minion.
pub const MAX_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(365 * 86_400);

/// The deepest nesting of lists and objects in a return or an argument.
pub const MAX_NESTING: usize = 100;

/// serde_json gives a special meaning to keys that start with this, so none may be stored.
pub const RESERVED_KEY: &str = "$serde_json::private::";

/// For `skip_serializing_if`: flags such as `late` are written only when true.
pub fn is_false(flag: &bool) -> bool {
    !flag
}
