//! Reports that scripts post to us. If one is invalid none is taken, and the error names its line and field.

mod body;
mod report;

#[cfg(test)]
mod tests;

use std::fmt;

use serde_json::{Map, Value};

pub use body::{decode as decode_text, has_too_many_values};

use crate::fields::Fault;
use crate::job::Report;
use crate::redact::Redactor;

/// In one body, and so in one transaction. Enough for a start and a return from each minion of the largest job.
const MAX_REPORTS: usize = 2 * crate::job::MAX_MINIONS;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub struct Invalid {
    pub line: usize,
    pub field: Option<String>,
    pub fault: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.field {
            Some(field) => write!(f, "line {}: field `{field}` {}", self.line, self.fault),
            None => write!(f, "line {}: {}", self.line, self.fault),
        }
    }
}

/// Reads a body that must be a single object, as forgivingly as reports are read.
pub fn parse_object(body: &[u8]) -> Result<Map<String, Value>, Invalid> {
    let mut found = None;
    body::for_each_object(&body::decode(body)?, |line, object| match found.replace(object) {
        Some(_) => {
            Err(Invalid { line, field: None, fault: "the body must hold one JSON object, and holds more".into() })
        }
        None => Ok(()),
    })?;
    Ok(found.unwrap_or_default())
}

/// Reads one object, an array of them, or one after another.
pub fn parse(body: &[u8], redactor: &Redactor) -> Result<Vec<Report>, Invalid> {
    let text = body::decode(body)?;
    let mut reports = Vec::new();
    body::for_each_object(&text, |line, object| {
        if reports.len() == MAX_REPORTS {
            return Err(Invalid {
                line,
                field: None,
                fault: format!("the body holds more than {MAX_REPORTS} reports; send fewer at a time"),
            });
        }
        let invalid = |fault: Fault| Invalid { line, field: Some(fault.field), fault: fault.message };
        reports.push(redactor.seal(report::read(object).map_err(invalid)?));
        Ok(())
    })?;
    Ok(reports)
}
