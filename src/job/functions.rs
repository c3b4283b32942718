//! The function that a job calls, or its several functions.

use std::fmt;

/// The API and the store write them as one text, with commas between. A job that names none has one with an empty name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Functions(Vec<String>);

impl Functions {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// The function, if there is exactly one.
    pub fn only(&self) -> Option<&str> {
        self.iter().next().filter(|_| self.0.len() == 1)
    }

    pub fn is_empty(&self) -> bool {
        self.only() == Some("")
    }
}

impl From<&str> for Functions {
    fn from(written: &str) -> Self {
        Self(written.split(',').map(Into::into).collect())
    }
}

impl fmt::Display for Functions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(","))
    }
}
