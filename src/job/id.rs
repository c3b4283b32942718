//! Names of jobs and minions. A valid one is safe in a path, a log or a terminal.

use std::str::FromStr;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const MAX_BYTES: usize = 255;

const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum IdError {
    #[error("must not be empty")]
    Empty,
    #[error("is {0} bytes long, and the limit is {MAX_BYTES}")]
    TooLong(usize),
    #[error("must not hold control characters")]
    Control,
    #[error("must not be `.` or `..`")]
    Dots,
}

fn check(text: &str) -> Result<(), IdError> {
    match text {
        "" => Err(IdError::Empty),
        "." | ".." => Err(IdError::Dots),
        _ if text.len() > MAX_BYTES => Err(IdError::TooLong(text.len())),
        _ if text.contains(char::is_control) => Err(IdError::Control),
        _ => Ok(()),
    }
}

/// The hash keeps two different invalid names from becoming one id.
fn repair(text: &str) -> String {
    let suffix = format!("~{:016x}", xxh3_64(text.as_bytes()));
    let printable = text.replace(char::is_control, "\u{fffd}");
    format!("{}{suffix}", &printable[..printable.floor_char_boundary(MAX_BYTES - suffix.len())])
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema)]
        #[derive(derive_more::Display, serde_with::DeserializeFromStr)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Turns an invalid name into a similar valid one, for sources that cannot be refused.
            pub fn lossy(text: &str) -> Self {
                text.parse().unwrap_or_else(|_| Self(repair(text).into()))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// As a path segment or a query value.
            pub fn in_url(&self) -> PercentEncode<'_> {
                utf8_percent_encode(&self.0, ESCAPED_IN_URLS)
            }
        }

        impl FromStr for $name {
            type Err = IdError;

            fn from_str(text: &str) -> Result<Self, IdError> {
                check(text).map(|()| Self(text.into()))
            }
        }
    };
}

id! {
    /// A job's id. Opaque: Salt's usually look like dates, but need not.
    Jid
}

id! {
    /// A minion's name.
    MinionId
}

impl Jid {
    pub fn href(&self) -> String {
        format!("/api/v1/jobs/{}", self.in_url())
    }

    pub fn minion_href(&self, minion: &MinionId) -> String {
        format!("{}/minions/{}", self.href(), minion.in_url())
    }
}

/// Who launched a job, and so may read it: the digest of their account if known, or else of their token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LauncherId(pub String);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_names_are_refused_or_repaired_into_distinct_ids() {
        let long = "é".repeat(200);
        let names = ["", ".", "..", "a\nb", "a\rb", "\u{9b}", &long, &format!("{long}x")];
        let mut repaired = std::collections::BTreeSet::new();
        for name in names {
            assert!(name.parse::<Jid>().is_err(), "{name:?}");
            let id = Jid::lossy(name);
            assert_eq!(check(id.as_str()), Ok(()));
            assert!(repaired.insert(id));
        }
    }

    #[test]
    fn ids_are_escaped_in_paths() {
        let href = Jid::lossy("a b?").minion_href(&MinionId::lossy("members/0"));
        assert_eq!(href, "/api/v1/jobs/a%20b%3F/minions/members%2F0");
    }
}
