//! CSV cells that no spreadsheet takes for a formula, and that are safe on a terminal. Jobs choose their text.

use serde_json::Value;

use crate::cli::escape_controls;
use crate::job::text::printable;

/// With their full-width and small forms, which some spreadsheets read as the plain ones.
const FORMULA_STARTS: &str = "=+-@＝＋－＠﹦﹢﹣﹫";

/// A spreadsheet that is set to another separator than the comma may begin a new cell after these, quoted or not.
const OTHER_SEPARATORS: [char; 3] = [';', '\t', '\n'];

pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A negative exit code is a number to a spreadsheet too, and must stay one.
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        Value::String(text) => text_cell(text),
        Value::Array(_) | Value::Object(_) => text_cell(&escape_controls(value)),
    }
}

/// Puts an apostrophe before whatever could start a formula.
pub fn text_cell(text: &str) -> String {
    // First, since removing an escape can bring a `=` to the front. It also turns a CR into a line feed.
    let text = printable(text);
    let mut cell = String::from(if text.starts_with(['\t', '\n']) { "'" } else { "" });
    for part in text.split_inclusive(OTHER_SEPARATORS) {
        if part.trim_start_matches(is_skipped).starts_with(|c| FORMULA_STARTS.contains(c)) {
            cell.push('\'');
        }
        cell.push_str(part);
    }
    cell
}

/// What a spreadsheet may drop from the start of a cell.
fn is_skipped(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\u{200b}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_that_could_start_a_formula_gets_an_apostrophe() {
        for text in ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\u{3000}＝1", "\u{feff}＠a", "－1", "\tx"] {
            assert_eq!(text_cell(text), format!("'{text}"));
        }
        for (text, safe) in [("\rx", "'\nx"), ("\x1b[0m=1", "'=1"), ("a;=1", "a;'=1"), ("a\n\"=1", "a\n'\"=1")] {
            assert_eq!(text_cell(text), safe);
        }
    }

    #[test]
    fn other_text_and_numbers_are_left_alone() {
        for text in ["", "web-1", "a=b; c -d", "20261225024516401703"] {
            assert_eq!(text_cell(text), text);
        }
        assert_eq!([json!(-9), json!(null), json!(["-c"])].each_ref().map(cell), ["-9", "", r#"["-c"]"#]);
    }
}
