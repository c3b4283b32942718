//! How far a target has got: what is stored of that, and what is shown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Format, Target};
use crate::access::Grants;
use crate::job::{Time, is_false, words};
use crate::query::Queries;
use crate::store::{Cursor, Record, Result, StoreError, Table, Transaction, tables};

words! {
    #[derive(Default)]
    TargetState {
        #[default]
        Ok,
        /// The receiver cannot take a message just now.
        Retrying,
        /// The receiver refuses the credential or the URL. Nothing is lost, and it is still tried.
        Held,
        /// The receiver refused the latest message for good, and that was stepped over.
        Refusing,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Every matching event up to here was delivered or refused, or lay in a gap.
    pub cursor: Cursor,
    /// The last event of the chat message that is being sent. After a crash, the same events make the same `webhook-id`.
    pub sending_until: Option<Cursor>,
    /// The receiver was told of a gap, and no event has been read since. If more are lost, it is still the same gap.
    pub is_in_gap: bool,
    pub state: TargetState,
    /// Of the message that is being sent.
    pub failure: Option<Fault>,
    /// By the receiver's `Retry-After`.
    pub not_before: Option<Time>,
    /// Which URL asked for that, by [`Target::url_digest`].
    pub asked_by: Option<u16>,
    pub last_refusal: Option<Fault>,
    pub last_delivered_at: Option<Time>,
    pub delivered: u64,
    pub refused: u64,
    pub gaps: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    pub webhook_id: String,
    pub error: String,
    /// When the message first met this error.
    pub at: Time,
}

impl Record for Progress {
    const TABLE: &Table = &tables::NOTIFY_TARGETS;
}

impl Progress {
    /// A new target begins at the end of the log.
    pub fn add_if_new(store: &mut Transaction, name: &str) -> Result<()> {
        if store.record::<Self>(name)?.is_some() {
            return Ok(());
        }
        let new = Self {
            cursor: store.head()?.cursor,
            sending_until: None,
            is_in_gap: false,
            state: TargetState::Ok,
            failure: None,
            not_before: None,
            asked_by: None,
            last_refusal: None,
            last_delivered_at: None,
            delivered: 0,
            refused: 0,
            gaps: 0,
        };
        store.put(name, &new)
    }

    /// None if the store was replaced by one from before the target was added.
    pub async fn read(queries: &Queries, target: &Target) -> Result<Option<Self>> {
        let name = target.name.clone();
        queries.read::<_, StoreError>(Grants::Everything, move |view| view.record(&name)).await
    }

    pub fn moved_to(&self, cursor: Cursor) -> Self {
        Self { cursor, sending_until: None, is_in_gap: false, ..self.clone() }
    }

    /// For when nothing up to `cursor` is to be sent. A new filter may have left out the message that was failing.
    pub fn idle_at(&self, cursor: Cursor) -> Self {
        let state = if self.state == TargetState::Refusing { self.state } else { TargetState::Ok };
        let moved = if cursor == self.cursor { self.clone() } else { self.moved_to(cursor) };
        Self { state, failure: None, not_before: None, ..moved }
    }

    /// The matching events that the cursor has passed.
    pub fn passed(&self) -> u64 {
        self.delivered + self.refused
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TargetStatus {
    pub name: String,
    pub format: Format,
    pub state: TargetState,
    /// Matching events that are still to be sent.
    pub pending: u64,
    /// The backlog is too long to count at once, so there may be more. The next request counts on.
    #[serde(skip_serializing_if = "is_false")]
    pub more_pending: bool,
    /// Why the current message has not gone through; or else why the last refused one was refused.
    pub last_error: Option<String>,
    pub last_error_at: Option<Time>,
    /// When the receiver's `Retry-After` ends.
    pub not_before: Option<Time>,
    pub last_delivered_at: Option<Time>,
    /// Events that the receiver took.
    pub delivered: u64,
    /// Events that it refused for good.
    pub refused: u64,
    pub last_refusal: Option<Fault>,
    /// How often retention removed events before they were sent.
    pub gaps: u64,
}

impl TargetStatus {
    /// Why it is not getting its events, and since when.
    pub fn current_error(&self) -> Option<(&str, Time)> {
        let is_waiting = matches!(self.state, TargetState::Retrying | TargetState::Held);
        self.last_error.as_deref().zip(self.last_error_at).filter(|_| is_waiting)
    }

    pub(super) fn new(target: &Target, progress: Progress, pending: u64, more_pending: bool) -> Self {
        let Progress { state, failure, not_before, last_refusal, last_delivered_at, delivered, refused, gaps, .. } =
            progress;
        let (last_error, last_error_at) =
            failure.or_else(|| last_refusal.clone()).map(|fault| (fault.error, fault.at)).unzip();
        Self {
            name: target.name.clone(),
            format: target.format,
            state,
            pending,
            more_pending,
            last_error,
            last_error_at,
            not_before,
            last_delivered_at,
            delivered,
            refused,
            last_refusal,
            gaps,
        }
    }
}
