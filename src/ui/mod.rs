//! The pages, as structs that the compiler checks against `templates/`. Askama escapes everything that they show.
//!
//! Every page is complete without JavaScript, and bounded in size whatever its job prints.

pub mod assets;
mod charts;
mod fleet;
mod format;
mod group;
mod job;
mod list;
mod log;
mod output;
mod step_changes;
mod targets;

use askama::Template;

pub use fleet::{FleetPage, FleetPageFilter};
pub use job::{JobPage, JobPageFilter, Offer, Offers};
pub use list::{HistoryPage, ListForm, ListPage, Pager};
pub use log::Log;
pub use step_changes::PreviousSteps;
pub use targets::{fits_in_list, target_list};

use crate::job::{Jid, MinionId, MinionStatus, Rerun, SourceKind, Step, StepStatus, Time, text};
use crate::notify::{TargetState, TargetStatus};
use crate::query::{JobHeader, MinionDetail, SourceHealth};
use crate::store::{Cursor, Gap};

/// What surrounds every page.
#[derive(Clone)]
pub struct Frame {
    pub is_demo: bool,
    /// What every link starts with.
    pub root: String,
    pub signed_in_as: Option<String>,
    pub sees_only_own: bool,
    /// None if it is not known who is asking.
    pub viewer: Option<Viewer>,
    pub sources: Vec<SourceHealth>,
    pub now: Time,
}

#[derive(Clone)]
pub struct Viewer {
    /// None without a credential.
    pub name: Option<String>,
    /// Only some minions exist for them.
    pub is_limited: bool,
    /// It follows "You see".
    pub sees: String,
    /// Why they see less than they might expect.
    pub warnings: Vec<String>,
}

impl Frame {
    fn is_limited(&self) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.is_limited)
    }

    fn has_source(&self, kind: SourceKind) -> bool {
        self.sources.iter().any(|health| health.source.kind == kind)
    }
}

/// What differs between servers in how to send one a job.
#[derive(Clone)]
pub struct Advice {
    pub url: String,
    pub needs_token: bool,
}

#[derive(Template)]
#[template(path = "minion.html")]
pub struct MinionPage {
    pub frame: Frame,
    pub job: JobHeader,
    pub minion: MinionDetail,
    pub previous_steps: PreviousSteps,
    pub log: Option<Log>,
    /// The log begins at a line that was asked for, and does not follow the end.
    pub is_log_pinned: bool,
}

impl MinionPage {
    /// Of all its returns together.
    pub const RETURN_BYTES: usize = 100_000;

    const MAX_STEPS: usize = 1000;

    fn longest_step(&self) -> f64 {
        self.minion.steps.iter().filter_map(|step| step.duration_ms).fold(0.001, f64::max)
    }

    /// Each with its place in the run. The failed come first, and then the others in run order. If there are too many,
    /// those that changed something are kept.
    fn steps(&self) -> Vec<(usize, &Step)> {
        let mut steps: Vec<_> = (1..).zip(&self.minion.steps).collect();
        steps.sort_by_key(|(_, step)| (step.status != StepStatus::Failed, !step.is_notable()));
        steps.truncate(Self::MAX_STEPS);
        steps.sort_unstable_by_key(|&(place, step)| (step.status != StepStatus::Failed, place));
        steps
    }

    fn step_notes(&self, step: &Step) -> Vec<(&'static str, String)> {
        self.previous_steps.notes(step, &self.minion.steps)
    }

    fn has_failed_step(&self) -> bool {
        self.minion.steps.iter().any(|step| step.status == StepStatus::Failed)
    }
}

#[derive(Template)]
#[template(path = "sources.html")]
pub struct SourcesPage {
    pub frame: Frame,
    /// For each of the frame's sources, its latest gaps, newest first.
    pub gaps: Vec<Vec<Gap>>,
    pub targets: Vec<TargetStatus>,
    pub advice: Advice,
    pub cursor: Cursor,
}

impl SourcesPage {
    /// The status whose colour and sign a target's state takes.
    fn look(state: &TargetState) -> MinionStatus {
        match state {
            TargetState::Ok => MinionStatus::Succeeded,
            TargetState::Retrying => MinionStatus::TimedOut,
            TargetState::Held | TargetState::Refusing => MinionStatus::Failed,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Kill,
    RunAgain,
}

#[derive(Template)]
#[template(path = "confirm.html")]
pub struct ConfirmPage {
    pub frame: Frame,
    pub action: Action,
    pub job: JobHeader,
    pub minions: Vec<MinionId>,
    /// For a kill, as in its plan.
    pub spared: usize,
    pub warnings: Vec<String>,
    /// The earlier re-run, if this would be a further one.
    pub after: Option<Jid>,
    /// Sent back with the form, so that exactly what was shown is done.
    pub digest: String,
    pub asks_password: bool,
    pub user: String,
    pub eauth: String,
    pub error: Option<String>,
    /// A job that may have been launched although there was an error.
    pub error_jid: Option<Jid>,
}

/// Says that a job has been run again, and as which job.
#[derive(Template)]
#[template(path = "rerun.html")]
pub struct RerunPage {
    pub frame: Frame,
    pub job: JobHeader,
    pub rerun: Rerun,
    /// This very request launched it.
    pub is_new: bool,
    pub may_see: bool,
    /// The job's latest re-run.
    pub latest: Jid,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
pub struct SignInPage<'a> {
    pub frame: Frame,
    /// The page to go on to.
    pub next: &'a str,
    pub user: &'a str,
    /// None if there is no salt-api to sign in with.
    pub eauth: Option<&'a str>,
    pub masters: Vec<&'a str>,
    pub error: Option<&'a str>,
    /// A confirmation was sent without a sign-in.
    pub is_action_undone: bool,
}

#[derive(Template)]
#[template(path = "error.html")]
pub struct ErrorPage<'a> {
    pub frame: Frame,
    pub title: &'a str,
    pub detail: &'a str,
    pub jid: Option<&'a Jid>,
}
