//! What a check of a source's set-up found.

use std::fmt::Display;

use serde::Serialize;

use crate::job::words;

words! {
    /// `Warning` means that it works, but less well than it could.
    Verdict { Ok, Warning, Failed }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Verdict,
    pub detail: String,
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(check: &'static str, detail: impl Display) -> Self {
        Self { check, status: Verdict::Ok, detail: detail.to_string(), fix: None }
    }

    pub fn warning(check: &'static str, detail: impl Display, fix: impl Into<String>) -> Self {
        Self { status: Verdict::Warning, fix: Some(fix.into()), ..Self::ok(check, detail) }
    }

    pub fn failed(check: &'static str, detail: impl Display, fix: impl Into<String>) -> Self {
        Self { status: Verdict::Failed, ..Self::warning(check, detail, fix) }
    }
}
