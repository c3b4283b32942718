//! What the job list's filters mean, in either store.

use super::{JobQuery, Result};
use crate::job::{Call, INLINE_LIMIT, Jid, JobStatus, text};

/// What `q` looks in.
pub fn search_text(jid: &Jid, call: &Call) -> String {
    let (tgt, arg) = (text::cut(&call.tgt, INLINE_LIMIT), text::cut(call.arg.get(), INLINE_LIMIT));
    // People search for what they typed, not for its spelling in JSON.
    let arg = arg.replace("\\\"", "\"").replace(r"\\", r"\");
    format!("{jid}\n{}\n{}\n{tgt}\n{arg}", call.fun, call.user.as_deref().unwrap_or(""))
        .to_lowercase()
        .replace('\0', " ")
}

pub type Names = Vec<(&'static str, Vec<String>)>;

/// For each filtered column, the values that occur and match. None if some filter matches nothing.
/// `known` gives all values of a column.
pub fn wanted_names(query: &JobQuery, known: impl Fn(&'static str) -> Result<Vec<String>>) -> Result<Option<Names>> {
    let mut wanted = Names::new();
    if let Some(globs) = &query.status {
        let statuses = <JobStatus as strum::VariantNames>::VARIANTS.iter().filter(|status| globs.matches(status));
        wanted.push(("status", statuses.map(|&status| status.into()).collect()));
    }
    for (column, globs) in [("fun", &query.fun), ("user", &query.user), ("source_path", &query.source)] {
        let Some(globs) = globs else { continue };
        let mut names = known(column)?;
        names.retain(|name| match column {
            "fun" => globs.matches_any_part(name),
            "user" => globs.matches(name),
            _ => name.splitn(2, '/').any(|kind_or_name| globs.matches(kind_or_name)),
        });
        wanted.push((column, names));
    }
    Ok(wanted.iter().all(|(_, names)| !names.is_empty()).then_some(wanted))
}
