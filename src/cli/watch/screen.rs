//! What `watch` shows: JSON, plain lines, or on a terminal lines for what has ended and bars for what has not.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};

use console::{Alignment, Color, measure_text_width, pad_str, style};

use super::bars::Bars;
use crate::cli::{complain, say_json};
use crate::client::{Body, Event, JobSnapshot, Row};
use crate::job::text::one_line;
use crate::job::{Counts, JobStatus, MinionId, MinionStatus, Progress, text};

/// Names longer than this push their line out, and not everyone's.
const MAX_NAME_WIDTH: usize = 32;

pub struct Screen {
    json: bool,
    bars: Option<Bars>,
    name_width: usize,
    /// An announcement can list a minion that has already been heard.
    heard: BTreeSet<MinionId>,
}

impl Screen {
    pub fn new(json: bool) -> Self {
        let is_terminal = io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self { json, bars: (is_terminal && !json).then(Bars::new), name_width: 0, heard: BTreeSet::new() }
    }

    pub fn plain() -> Self {
        Self { json: false, bars: None, name_width: 0, heard: BTreeSet::new() }
    }

    /// The job as it stands, finished or not. `ended` prints the minions that are no longer awaited.
    pub fn summary(&mut self, job: &JobSnapshot, ended: impl FnOnce()) {
        self.heading(job);
        job.minions.iter().filter(|row| row.status.is_awaited()).for_each(|row| self.row(row));
        ended();
        self.verdict(job.status, job.counts, job.reason.as_deref());
    }

    fn heading(&mut self, job: &JobSnapshot) {
        let widest = job.minions.iter().map(|row| measure_text_width(row.minion.as_str())).max();
        self.name_width = widest.unwrap_or(0).min(MAX_NAME_WIDTH);
        let target = if job.tgt.is_empty() { String::new() } else { format!(" on {}", job.tgt) };
        self.line(&one_line(&format!("job {}: {}{target}", job.jid, job.fun)));
    }

    pub fn wants_history(&self) -> bool {
        self.json
    }

    pub fn snapshot(&mut self, job: &JobSnapshot) {
        if self.json {
            return;
        }
        self.heading(job);
        if let Some(bars) = &mut self.bars {
            bars.set_total(job.counts.total);
        }
        job.minions.iter().for_each(|row| self.row(row));
        if job.status != JobStatus::Running {
            self.verdict(job.status, job.counts, job.reason.as_deref());
        }
    }

    pub fn event(&mut self, event: &Event) {
        if self.json {
            if event.seq.is_some() {
                say_json(&event.json);
            }
            return;
        }
        let row = |minion: &MinionId, status, reason: Option<&String>, progress: Progress| Row {
            minion: minion.clone(),
            status,
            changed: false,
            reason: reason.cloned(),
            late: false,
            truncated: false,
            progress,
        };
        match &event.body {
            Body::Published { total, minions, .. } => {
                self.bars.iter_mut().for_each(|bars| bars.set_total(*total));
                for minion in minions {
                    if !self.heard.contains(minion) {
                        self.row(&row(minion, MinionStatus::Pending, None, Progress::default()));
                    }
                }
            }
            Body::MinionStarted { minion } => self.row(&row(minion, MinionStatus::Running, None, Progress::default())),
            Body::MinionProgress { minion, progress } => {
                self.row(&row(minion, MinionStatus::Running, None, progress.clone()))
            }
            Body::MinionReturned(row) | Body::MinionStopped(row) => self.row(row),
            Body::TimedOut { minion, reason } => {
                self.row(&row(minion, MinionStatus::TimedOut, Some(reason), Progress::default()))
            }
            Body::Finished { status, counts, reason } => self.verdict(*status, *counts, reason.as_deref()),
            Body::SourceDown { source, reason } => self.notice(&format!("{source} is not being heard: {reason}")),
            Body::SourceUp { source } => self.notice(&format!("{source} is heard again")),
            Body::Reset | Body::Heartbeat | Body::Other => {}
        }
    }

    pub fn notice(&self, text: &str) {
        self.above_bars(|| complain(text));
    }

    pub fn row(&mut self, row: &Row) {
        self.heard.insert(row.minion.clone());
        self.name_width = self.name_width.max(measure_text_width(row.minion.as_str()).min(MAX_NAME_WIDTH));
        if let Some(bars) = &mut self.bars {
            bars.update(row, self.name_width);
            if row.status.is_awaited() {
                return;
            }
        }
        let mut notes = Vec::from_iter(row.reason.as_deref().map(one_line));
        if row.status == MinionStatus::Running {
            notes.push(one_line(&row.progress.to_string()));
        }
        notes.extend(row.changed.then(|| "(changed)".into()));
        notes.extend(row.late.then(|| "(late)".into()));
        notes.extend(row.truncated.then(|| "(truncated)".into()));
        let status = style(format!("{:9}", row.status.as_str())).fg(colour(row.status));
        self.line(
            format!(
                "{}  {status}  {}",
                pad_str(row.minion.as_str(), self.name_width, Alignment::Left, None),
                notes.join(" ")
            )
            .trim_end(),
        );
    }

    fn verdict(&mut self, status: JobStatus, counts: Counts, reason: Option<&str>) {
        self.bars = None;
        let colour = if status == JobStatus::Succeeded { Color::Green } else { Color::Red };
        let reason = reason.map_or_else(String::new, |reason| format!(" ({})", text::one_line(reason)));
        self.line(&format!("{}: {}{reason}", style(status).fg(colour).bold(), counts.sentence()));
    }

    /// `text` may hold our own colours, so what it quotes must have been made harmless.
    fn line(&self, text: &str) {
        self.above_bars(|| drop(writeln!(io::stdout(), "{text}")));
    }

    fn above_bars(&self, print: impl FnOnce()) {
        match &self.bars {
            Some(bars) => bars.suspend(print),
            None => print(),
        }
    }
}

fn colour(status: MinionStatus) -> Color {
    match status {
        MinionStatus::Succeeded => Color::Green,
        MinionStatus::Failed | MinionStatus::Blocked | MinionStatus::Killed => Color::Red,
        MinionStatus::TimedOut | MinionStatus::Skipped => Color::Yellow,
        MinionStatus::Running | MinionStatus::Pending => Color::Cyan,
    }
}
