//! Finding jobs by words. Whatever text a row of the list shows can be found, and so can the job's minions.

use std::ops::ControlFlow;

use super::sql::{Conditions, Param, Session};
use super::{Result, Snapshot, params};
use crate::job::{Call, Counts, INLINE_LIMIT, Job, JobStatus, MinionId, MinionStatus, Part, text};

/// Longer arguments are not parsed, as this runs under the write lock.
const PARSED_BYTES: usize = 64 << 10;

/// If more minions than this match, it is cheaper to ask each job than to read the index of each minion.
pub const FEW_MINIONS: usize = 64;

/// Each trigram of these is a list of jobs to be intersected.
const LOOKED_UP_CHARS: usize = 8;

/// Every name, found by leaping from each to the next in the index.
const MINION_NAMES: &str = "
    WITH RECURSIVE found (name) AS (
        SELECT min(name) FROM minions
        UNION ALL
        SELECT (SELECT min(name) FROM minions WHERE name > found.name) FROM found WHERE name IS NOT NULL
    ) SELECT name FROM found WHERE name IS NOT NULL";

pub fn search_text(job: &Job, call: &Call) -> String {
    let json = call.arg.get();
    let arg = if json.len() <= PARSED_BYTES {
        text::typed_arguments(&call.arg)
    } else {
        // People search for what they typed, not for its spelling in JSON.
        text::cut(json, INLINE_LIMIT).replace("\\\"", "\"").replace(r"\\", r"\")
    };
    let (tgt, arg) = (text::cut(&call.tgt, INLINE_LIMIT), text::cut(&arg, INLINE_LIMIT));
    let user = call.user.as_deref().unwrap_or("");
    let all = format!("{}\n{}\n{user}\n{tgt}\n{arg}\n{}", job.jid, call.fun, searchable_outcome(job));
    text::printable(&all).to_lowercase()
}

/// The part of the search text that can change while the job runs.
pub fn searchable_outcome(job: &Job) -> String {
    let Counts { changed, would_change, .. } = job.counts;
    let notes = [
        (job.is_dry_run(), "dry run:\n"),
        (job.is_dry_run() && would_change == 0, "none would change;\n"),
        (would_change > 0, "would change;\n"),
        (changed > 0, "changed,\n"),
        (job.parent.is_some(), "part of another\n"),
    ];
    let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note));
    notes.chain(job.reason().as_deref()).collect()
}

/// Whether a part of a job can have this word although the whole job lacks it.
pub fn may_be_only_in_part(word: &str) -> bool {
    let word = SearchWord::new(word, None);
    let is_of_outcome =
        ["dry run: none would change; changed", Part::REASON_WORDS].iter().any(|all| all.contains(&word.text));
    is_of_outcome || word.status.is_some() || word.text.parse::<usize>().is_ok() || word.text.contains([',', '…'])
}

/// What [`SearchWord::condition`] asks of the store, for a job with only these minions.
pub fn has_words(words: &[String], job: &Job, call: &Call, minions: &[(MinionId, MinionStatus)]) -> bool {
    let (search, counts) = (search_text(job, call), serde_json::json!(job.counts).to_string().replace('}', ","));
    let statuses = || minions.iter().map(|(_, status)| status.as_str()).chain([job.status().as_str()]);
    split(words).iter().all(|word| {
        search.contains(&word.text)
            || word.status.as_ref().is_some_and(|status| statuses().any(|one| one == status))
            || word.count.as_ref().is_some_and(|count| counts.contains(&format!("{count},")))
            || minions.iter().any(|(id, _)| id.as_str().to_lowercase().contains(&word.text))
    })
}

fn split(words: &[String]) -> Vec<SearchWord> {
    // A row has an ellipsis where it has cut a text, which is at most once in a word.
    let parts: Vec<_> = words.iter().flat_map(|word| word.splitn(2, '…')).filter(|part| !part.is_empty()).collect();
    parts.iter().enumerate().map(|(index, part)| SearchWord::new(part, parts.get(index + 1).copied())).collect()
}

/// One word of a search, with where else than in a job's search text it can be found.
pub struct SearchWord {
    /// In lower case.
    pub text: String,
    /// The status of a job or a minion that it names.
    pub status: Option<String>,
    /// If it is a number of minions, as in "40 failed": how a job's state spells that count.
    pub count: Option<String>,
    /// The minions whose names have it. The list ends once it has more than [`FEW_MINIONS`].
    pub minions: Vec<String>,
}

impl SearchWord {
    fn new(word: &str, next: Option<&str>) -> Self {
        let text = word.to_lowercase();
        let is_status = |word: &&str| word.parse::<JobStatus>().is_ok() || word.parse::<MinionStatus>().is_ok();
        let status = Some(text.trim_end_matches(',')).filter(is_status).map(Into::into);
        let count = word.parse::<usize>().ok().zip(next.and_then(count_key)).map(|(n, key)| format!(r#""{key}":{n}"#));
        Self { text, status, count, minions: Vec::new() }
    }

    pub fn has_few_minions(&self) -> bool {
        self.minions.len() <= FEW_MINIONS
    }

    /// Whether it can only be in a job's search text or in a minion's name, and has a trigram by which to find that text.
    pub fn is_indexed(&self) -> bool {
        self.text.chars().count() >= 3 && self.status.is_none() && self.count.is_none()
    }

    /// Enough of it to look up: its end, which in a jid or a numbered name is where it differs from others.
    pub fn rarest_part(&self) -> &str {
        &self.text[self.text.char_indices().nth_back(LOOKED_UP_CHARS - 1).map_or(0, |(start, _)| start)..]
    }

    /// Up to `limit` of the minions whose names have it, even if they are more than a few.
    pub fn all_minions(&self, db: &dyn Session, limit: usize) -> Result<Vec<String>> {
        if self.has_few_minions() {
            return Ok(self.minions.clone());
        }
        let sql = format!("{MINION_NAMES} AND {}(lower(name), $1) > 0 LIMIT $2", db.dialect().position);
        db.all(&sql, &params![self.text.as_str(), limit], |row| row.get(0))
    }

    /// The condition that a row of `jobs` and `calls` has this word. `counts` says which of its minions do.
    pub fn condition(&self, conditions: &mut Conditions, counts: &str) -> String {
        let dialect = conditions.dialect;
        let has_minion =
            |condition| format!("EXISTS (SELECT 1 FROM minions WHERE job = jobs.key AND {counts} AND {condition})");
        let text = conditions.bind(self.text.clone());
        let mut any = vec![format!("{}(search, {text}) > 0", dialect.position)];
        if let Some(status) = &self.status {
            let status = conditions.bind(status.clone());
            any.extend([format!("jobs.status = {status}"), has_minion(format!("minions.status = {status}"))]);
        }
        if let Some(count) = &self.count {
            for end in [',', '}'] {
                any.push(format!("{}(jobs.state, {}) > 0", dialect.position, conditions.bind(format!("{count}{end}"))));
            }
        }
        if !self.has_few_minions() {
            any.push(has_minion(format!("{}(lower(name), {text}) > 0", dialect.position)));
        } else if !self.minions.is_empty() {
            any.push(has_minion((dialect.is_in)("name", &conditions.bind(Param::list(self.minions.clone())))));
        }
        format!("({})", any.join(" OR "))
    }
}

/// The key in [`Counts`] that a word after a number names.
fn count_key(word: &str) -> Option<&'static str> {
    match word.to_lowercase().trim_end_matches(',') {
        "changed" => Some("changed"),
        "would" => Some("would_change"),
        status => status.parse().ok().map(MinionStatus::as_str),
    }
}

impl Snapshot<'_> {
    pub(super) fn search_words(&self, words: &[String]) -> Result<Vec<SearchWord>> {
        let mut words = split(words);
        if words.is_empty() {
            return Ok(words);
        }
        self.db.query(MINION_NAMES, &[], &mut |row| {
            let name: String = row.get(0)?;
            let in_lower_case = name.to_lowercase();
            for word in words.iter_mut().filter(|word| word.has_few_minions() && in_lower_case.contains(&word.text)) {
                word.minions.push(name.clone());
            }
            let is_done = !words.iter().any(SearchWord::has_few_minions);
            Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(words)
    }
}
