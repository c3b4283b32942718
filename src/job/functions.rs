//! The function that a job calls, or its several functions.

/// The API and the store join them with commas. A job without a function has one with an empty name.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}", _0.join(","))]
pub struct Functions(Vec<String>);

impl Functions {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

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
