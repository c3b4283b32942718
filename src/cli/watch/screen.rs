//! What `watch` shows: JSON, plain lines, or on a terminal lines for what has ended and bars for what has not.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::time::Duration;

use console::{Alignment, measure_text_width, pad_str};

use super::bars::Bars;
use crate::cli::results::{coloured, say_styled};
use crate::cli::{complain, local_time, say_json};
use crate::client::{Body, JobSnapshot, MinionSnapshot, MinionUpdate, ReceivedEvent};
use crate::job::text::{self, names, one_line};
use crate::job::{JobStatus, MinionId, MinionStatus, Origin, Progress, Time};
use crate::system::clock;

/// A longer name shifts only its own line.
const MAX_NAME_WIDTH: usize = 64;
const MAX_ARGUMENT_BYTES: usize = 4000;

#[derive(Default)]
pub struct Screen {
    json: bool,
    bars: Option<Bars>,
    name_width: usize,
    /// When the job began, if that was seen.
    started_at: Option<Time>,
    /// An announcement can list a minion that has already been shown.
    shown: BTreeSet<MinionId>,
}

impl Screen {
    pub fn new(json: bool, may_draw_bars: bool) -> Self {
        let is_terminal = io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self { json, bars: (is_terminal && may_draw_bars && !json).then(Bars::new), ..Self::default() }
    }

    fn set_total(&self, total: usize) {
        if let Some(bars) = &self.bars {
            bars.set_total(total);
        }
    }

    pub fn heading(&mut self, job: &JobSnapshot) {
        let widest = job.minions.iter().map(|row| measure_text_width(row.minion.as_str())).max();
        self.name_width = widest.unwrap_or(0).min(MAX_NAME_WIDTH);
        self.started_at = (job.origin == Some(Origin::Announced) && !job.recovered).then_some(job.published_at);
        let arguments = job.arg.as_deref().map(text::typed_arguments).unwrap_or_default();
        let call = text::printable(format!("{} {}", job.fun, text::cut_name(&arguments, MAX_ARGUMENT_BYTES)).trim());
        let target = if job.tgt.is_empty() { String::new() } else { format!(" on {}", text::short_target(&job.tgt)) };
        self.line(&format!("job {}: {}{target}", job.jid, call.replace('\n', "\n    ")));
        self.line(&one_line(&who_and_when(job)));
        if let Some(usual) = job.usual_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            let end = job.expected_end.map(|end| format!("; expected to end at {}", local_time(end, "%F %T %Z")));
            self.line(&format!("usually takes {}{}", text::duration(usual), end.unwrap_or_default()));
        }
        if job.slow {
            self.slow(&job.held_up_by);
        }
        if let Some(parent) = &job.parent {
            self.line(&format!("part of job {parent}"));
        }
        if let Some(original) = &job.rerun_of {
            self.line(&format!("a re-run of job {original}"));
        }
        for rerun in &job.reruns {
            self.line(&format!("run again as job {}", rerun.jid));
        }
        if let Some(kill) = &job.kill {
            let unconfirmed =
                (!kill.unconfirmed.is_empty()).then(|| format!(", not confirmed by {}", names(&kill.unconfirmed)));
            self.line(&one_line(&format!("kill sent by {}{}", kill.by, unconfirmed.unwrap_or_default())));
        }
    }

    pub fn snapshot(&mut self, job: &JobSnapshot) {
        if self.json {
            return;
        }
        self.heading(job);
        self.set_total(job.counts.total);
        for row in &job.minions {
            self.row(row);
        }
        if job.status != JobStatus::Running {
            self.verdict_of(job);
        }
    }

    pub fn event(&mut self, event: &ReceivedEvent) {
        if self.json {
            if event.seq.is_some() {
                say_json(&event.json);
            }
            return;
        }
        match &event.body {
            Body::Published { total, minions, .. } => {
                self.set_total(*total);
                for minion in minions {
                    if !self.shown.contains(minion) {
                        let listed =
                            MinionUpdate { minion: minion.clone(), reason: None, progress: Progress::default() };
                        self.update(&listed, MinionStatus::Pending);
                    }
                }
            }
            Body::MinionStarted(update) | Body::MinionProgress(update) => self.update(update, MinionStatus::Running),
            Body::TimedOut(update) => self.update(update, MinionStatus::TimedOut),
            Body::MinionReturned(row) | Body::MinionStopped(row) => self.row(row),
            Body::Finished { status, counts, reason, dry_run } => {
                if let Some(started_at) = self.started_at {
                    self.line(&format!("took {}", text::duration(event.time.since(started_at))));
                }
                self.verdict(*status, &counts.summary(*dry_run), reason.as_deref());
            }
            Body::SourceDown { source, reason } => {
                self.notice(&format!("{source} is down and is not being heard: {reason}"))
            }
            Body::SourceUp { source } => self.notice(&format!("{source} is up again")),
            Body::Slow { held_up_by } => self.slow(held_up_by),
            Body::KillSent { by } => self.notice(&format!("kill sent by {by}")),
            Body::MinionOutput { .. } | Body::End | Body::Reset | Body::Heartbeat | Body::Other => {}
        }
    }

    fn slow(&self, held_up_by: &[MinionId]) {
        let culprits =
            if held_up_by.is_empty() { String::new() } else { format!(", held up by {}", names(held_up_by)) };
        self.line(&format!("{}: much longer than usual{culprits}", coloured("slow", "slow")));
    }

    fn update(&mut self, update: &MinionUpdate, status: MinionStatus) {
        self.row(&MinionSnapshot::from_update(update.clone(), status));
    }

    pub fn notice(&self, text: &str) {
        self.above_bars(|| complain(text));
    }

    pub fn row(&mut self, row: &MinionSnapshot) {
        self.shown.insert(row.minion.clone());
        self.name_width = self.name_width.max(measure_text_width(row.minion.as_str()).min(MAX_NAME_WIDTH));
        if let Some(bars) = &mut self.bars {
            bars.update(row, self.name_width);
            if row.status.is_awaited() {
                return;
            }
        }
        let status = coloured(row.status.as_str(), format!("{:9}", row.status.as_str()));
        let name = pad_str(row.minion.as_str(), self.name_width, Alignment::Left, None);
        self.line(format!("{name}  {status}  {}", row.notes().join(" ")).trim_end());
    }

    pub fn verdict_of(&mut self, job: &JobSnapshot) {
        self.verdict(job.status, &job.counts.summary(job.dry_run), job.reason.as_deref());
    }

    fn verdict(&mut self, status: JobStatus, summary: &str, reason: Option<&str>) {
        self.bars = None;
        let reason = reason.map_or_else(String::new, |reason| format!(" ({})", one_line(reason)));
        self.line(&format!("{}: {summary}{reason}", coloured(status.as_str(), status).bold()));
    }

    /// `text` may hold our own colours, so the caller must remove escapes from whatever it quotes.
    fn line(&self, text: &str) {
        self.above_bars(|| say_styled(text));
    }

    fn above_bars(&self, print: impl FnOnce()) {
        match &self.bars {
            Some(bars) => bars.suspend(print),
            None => print(),
        }
    }
}

/// Such as "dry run, started 2026-01-31 12:00:00 CET by root, took 3 s".
fn who_and_when(job: &JobSnapshot) -> String {
    let has_known_start = job.origin == Some(Origin::Announced) || job.duration.is_some();
    let verb = if has_known_start { "started" } else { "first heard of" };
    let user = job.user.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
    let mut parts = Vec::from_iter(job.dry_run.then(|| "dry run".to_owned()));
    parts.push(format!("{verb} {}{user}", local_time(job.published_at, "%F %T %Z")));
    parts.extend(job.launched_by.as_ref().map(|name| format!("launched by {name}")));
    if job.status == JobStatus::Running {
        parts.push(format!("running for {}", text::duration(clock::now().since(job.published_at))));
    } else if let Some(took) = job.duration.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
        parts.push(format!("took {}", text::duration(took)));
    }
    parts.extend(job.partial.then(|| "counting only your minions".into()));
    parts.join(", ")
}
