//! The two lists of jobs: all of them, and those of one minion.

use std::collections::BTreeSet;

use askama::Template;
use strum::VariantNames;

use super::{Advice, Frame, assets, format};
use crate::job::{Condition, Jid, JobStatus, MinionId, MinionStatus, SourceKind, text};
use crate::query::{JobList, MinionCondition, Run};
use crate::store::Cursor;

/// Links to the other pages of a list.
#[derive(Clone)]
pub struct Pager {
    pub newest: Option<String>,
    pub older: Option<String>,
}

/// The list's filters, exactly as the URL has them.
#[derive(Clone)]
pub struct ListForm {
    pub values: Vec<(String, String)>,
    /// A field, and what is wrong with it.
    pub mistake: Option<(String, String)>,
}

impl ListForm {
    /// The fields behind "More filters", each with its label and an example.
    const FURTHER: [(&str, &str, &str); 10] = [
        ("fun", "Function", "state.*"),
        ("minion", "Minion", "web*"),
        ("minion_status", "That minion's status", "failed"),
        ("user", "User", "root"),
        ("launched_by", "Launched by", "ci"),
        ("source", "Source", "salt"),
        ("parent", "Part of", "jid"),
        ("since", "Since", "yesterday 09:00"),
        ("until", "Until", "2026-01-31 12:00"),
        ("tz", "In the time zone", "UTC"),
    ];

    /// A key that is repeated means the same as its values joined by commas.
    fn get(&self, name: &str) -> String {
        let values = self.values.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str());
        values.collect::<Vec<_>>().join(",")
    }

    fn mistake_in(&self, name: &str) -> Option<&str> {
        self.mistake.as_ref().filter(|(field, _)| field == name).map(|(_, detail)| detail.as_str())
    }

    /// A mistake that is not shown beside one of the further fields.
    fn other_mistake(&self) -> Option<&str> {
        let (field, detail) = self.mistake.as_ref()?;
        Self::FURTHER.iter().all(|(name, ..)| name != field).then_some(detail)
    }

    fn uses_further(&self) -> bool {
        Self::FURTHER.iter().any(|(name, ..)| !self.get(name).is_empty()) || !self.get("limit").is_empty()
    }
}

#[derive(Template)]
#[template(path = "list.html")]
pub struct ListPage {
    pub frame: Frame,
    /// None if a filter has a mistake.
    pub list: Option<JobList>,
    /// The listed jobs' parents that have a page. One may never have been reported, or no longer be kept.
    pub known_parents: BTreeSet<Jid>,
    pub form: ListForm,
    pub pager: Pager,
    pub advice: Advice,
}

/// One minion, across jobs.
#[derive(Template)]
#[template(path = "history.html")]
pub struct HistoryPage {
    pub frame: Frame,
    pub minion: MinionId,
    /// The filter, or nothing.
    pub status: String,
    pub skips_look_ups: bool,
    pub conditions: Vec<MinionCondition>,
    /// Those of the jobs that `conditions` name.
    pub kept_jobs: BTreeSet<Jid>,
    pub runs: Vec<Run>,
    pub last_success: Option<Run>,
    pub pager: Pager,
    pub cursor: Cursor,
}
