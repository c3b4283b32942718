//! Positions in the event log.

use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

pub use crate::job::Seq;

/// Chosen at random for each commit. A wiped or restored store reuses numbers but not tags, so an old cursor is noticed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub u32);

impl Tag {
    pub fn random() -> Self {
        Self(fastrand::u32(..))
    }
}

/// The position just after event `seq`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, derive_more::Display, SerializeDisplay, DeserializeFromStr, schemars::JsonSchema,
)]
#[display("{seq}-{:08x}", tag.0)]
#[schemars(with = "String", description = "A position in the event log. Opaque.")]
pub struct Cursor {
    pub seq: Seq,
    pub tag: Tag,
}

impl Cursor {
    /// The position between this event and a further one that is made from it. Applied to that, it gives this again.
    pub fn halfway(self) -> Self {
        Self { tag: Tag(!self.tag.0), ..self }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("is not a cursor; use an event's `id` or a job's `cursor` unchanged, or `start`")]
pub struct MalformedCursor;

impl FromStr for Cursor {
    type Err = MalformedCursor;

    fn from_str(text: &str) -> Result<Self, MalformedCursor> {
        let (seq, tag) = text.split_once('-').ok_or(MalformedCursor)?;
        // Stores hold signed integers.
        let seq = seq.parse::<i64>().ok().and_then(|seq| Seq::try_from(seq).ok()).ok_or(MalformedCursor)?;
        let cursor = Self { seq, tag: Tag(u32::from_str_radix(tag, 16).map_err(|_| MalformedCursor)?) };
        // One spelling per position, so that a cursor cut short is an error and not another position.
        if cursor.to_string() == text { Ok(cursor) } else { Err(MalformedCursor) }
    }
}
