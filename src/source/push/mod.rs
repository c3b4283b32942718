//! Reports that scripts post to us. If one is invalid none is taken, and the error names its line and field.

pub mod report;

#[cfg(test)]
mod tests;

use crate::input::fields::FieldError;
use crate::input::json::for_each_object;
use crate::input::{Invalid, decode_text, invalid};
use crate::job::{Report, SourcePolicy};
use crate::redact::Redactor;

pub const POLICY: SourcePolicy = SourcePolicy::Pushes;

/// In one body. Enough for a start and a return from each minion of the largest job.
const MAX_REPORTS: usize = 2 * crate::job::MAX_MINIONS;

/// Reads one object, an array of them, or one after another.
pub fn parse(body: &[u8], redactor: &Redactor) -> Result<Vec<Report>, Invalid> {
    let text = decode_text(body)?;
    let mut reports = Vec::new();
    for_each_object(&text, |line, object| {
        if reports.len() == MAX_REPORTS {
            return Err(invalid(line, format!("the body holds more than {MAX_REPORTS} reports; send fewer at a time")));
        }
        let in_field = |error: FieldError| Invalid { line, field: Some(error.field), fault: error.fault };
        reports.push(redactor.redact(report::read(object).map_err(in_field)?));
        Ok(())
    })?;
    Ok(reports)
}
