//! What a sender that is limited to some minions has said about a job as a whole.
//!
//! Such a sender could use a jid before the job's real owner does. So what it says stands only until others take part.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Announcement, Hold, Job, Origin};

/// Each is the limit of the sender that did it, as globs.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provisional {
    pub announced_by: Option<String>,
    /// It opened or closed the job.
    pub held_by: Option<String>,
}

impl Provisional {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Job {
    /// Notes what a report has changed since `before`, if its sender has this limit.
    pub fn note_limited_sender(&mut self, before: Option<&Self>, limit: &str) {
        if self.is_announced() && !before.is_some_and(Self::is_announced) {
            self.provisional.announced_by = Some(limit.into());
        }
        let earlier = before.map_or(Hold::None, |before| before.hold);
        // Any activity opens a job again that has lapsed.
        if self.hold != earlier && (earlier, self.hold) != (Hold::Lapsed, Hold::Open) {
            self.provisional.held_by = Some(limit.into());
        }
    }

    /// The next announcement then counts as the first.
    pub fn take_back_announcement(&mut self) {
        if self.provisional.announced_by.take().is_some() {
            self.origin = Some(Origin::PublishNotSeen);
            self.parent = None;
            self.asks_for_dry_run = None;
            self.take_back_hold();
        }
    }

    /// Another's minion joins, which its sender's own announcement, if any, speaks for. The announcer's word must neither
    /// time that minion out early, nor make its changes look like a dry run's.
    pub fn widen_announcement(&mut self, theirs: Option<&Announcement>, usual_timeout: Duration) {
        self.timeout = self.timeout.max(theirs.and_then(|theirs| theirs.timeout).unwrap_or(usual_timeout));
        if theirs.and_then(|theirs| theirs.call.dry_run) != self.asks_for_dry_run {
            self.asks_for_dry_run = None;
        }
    }

    pub fn take_back_hold(&mut self) {
        if self.provisional.held_by.take().is_some() {
            self.hold = Hold::None;
            self.reason = None;
        }
    }
}
