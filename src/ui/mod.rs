//! The pages, as structs that the compiler checks against `templates/`. Askama escapes everything that they show.

pub mod assets;
mod format;

use askama::Template;
use strum::VariantArray;

use crate::clock;
use crate::job::{JobStatus, MinionStatus, StepStatus, Time, text};
use crate::view::{JobList, JobView, MinionDetail, SourceHealth};

/// What surrounds every page.
pub struct Frame {
    is_demo: bool,
    sources: Vec<SourceHealth>,
    now: Time,
}

impl Frame {
    pub fn new(is_demo: bool, sources: Vec<SourceHealth>) -> Self {
        Self { is_demo, sources, now: clock::now() }
    }
}

#[derive(Template)]
#[template(path = "list.html")]
pub struct ListPage {
    pub frame: Frame,
    pub list: JobList,
    pub q: String,
    pub status: String,
    pub is_filtered: bool,
}

#[derive(Template)]
#[template(path = "job.html")]
pub struct JobPage {
    pub frame: Frame,
    pub job: JobView,
    /// The status that the minions are filtered by.
    pub status: Option<String>,
}

#[derive(Template)]
#[template(path = "minion.html")]
pub struct MinionPage {
    pub frame: Frame,
    pub minion: MinionDetail,
}

#[derive(Template)]
#[template(path = "error.html")]
pub struct ErrorPage<'a> {
    pub frame: Frame,
    pub title: &'a str,
    pub detail: &'a str,
}
