//! Reports that scripts post to us. If one is invalid none is taken, and the error names its line and field.

mod report;

#[cfg(test)]
mod tests;

use crate::input::fields::Fault;
use crate::input::json::for_each_object;
use crate::input::{Invalid, decode_text};
use crate::job::Report;
use crate::redact::Redactor;

/// In one body, and so in one transaction. Enough for a start and a return from each minion of the largest job.
const MAX_REPORTS: usize = 2 * crate::job::MAX_MINIONS;

/// Reads one object, an array of them, or one after another.
pub fn parse(body: &[u8], redactor: &Redactor) -> Result<Vec<Report>, Invalid> {
    let text = decode_text(body)?;
    let mut reports = Vec::new();
    for_each_object(&text, |line, object| {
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
