//! Reports that scripts post to us. If one is invalid none is taken, and the error names its line and field.

mod body;
mod fields;
mod report;

#[cfg(test)]
mod tests;

use std::fmt;

use crate::job::Report;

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

/// Reads one object, an array of them, or one after another.
pub fn parse(body: &[u8]) -> Result<Vec<Report>, Invalid> {
    let text = body::decode(body)?;
    let mut reports = Vec::new();
    body::for_each_object(&text, |line, object| {
        let invalid = |fault: fields::Fault| Invalid { line, field: Some(fault.field), fault: fault.message };
        reports.push(report::read(object).map_err(invalid)?);
        Ok(())
    })?;
    Ok(reports)
}
