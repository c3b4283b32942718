//! What `watch` shows: JSON, plain lines, or on a terminal lines for what has ended and bars for what has not.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};

use console::{Alignment, Color, measure_text_width, pad_str, style};

use super::bars::Bars;
use crate::cli::{complain, say_json};
use crate::client::{Body, JobSnapshot, MinionSnapshot, MinionUpdate, ReceivedEvent};
use crate::job::text::{names, one_line};
use crate::job::{Counts, JobStatus, MinionId, MinionStatus, Progress};

/// A longer name shifts only its own line.
const MAX_NAME_WIDTH: usize = 32;

#[derive(Default)]
pub struct Screen {
    json: bool,
    bars: Option<Bars>,
    name_width: usize,
    /// An announcement can list a minion that has already been shown.
    shown: BTreeSet<MinionId>,
}

impl Screen {
    pub fn new(json: bool) -> Self {
        let is_terminal = io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self { json, bars: (is_terminal && !json).then(Bars::new), ..Self::default() }
    }

    /// The job as it stands, finished or not. `ended` prints the minions that are no longer awaited.
    pub fn summary(&mut self, job: &JobSnapshot, ended: impl FnOnce()) {
        self.heading(job);
        for row in job.minions.iter().filter(|row| row.status.is_awaited()) {
            self.row(row);
        }
        ended();
        self.verdict(job.status, job.counts, job.reason.as_deref());
    }

    fn set_total(&self, total: usize) {
        if let Some(bars) = &self.bars {
            bars.set_total(total);
        }
    }

    fn heading(&mut self, job: &JobSnapshot) {
        let widest = job.minions.iter().map(|row| measure_text_width(row.minion.as_str())).max();
        self.name_width = widest.unwrap_or(0).min(MAX_NAME_WIDTH);
        let target = if job.tgt.is_empty() { String::new() } else { format!(" on {}", job.tgt) };
        self.line(&one_line(&format!("job {}: {}{target}", job.jid, job.fun)));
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
            self.verdict(job.status, job.counts, job.reason.as_deref());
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
            Body::Finished { status, counts, reason } => self.verdict(*status, *counts, reason.as_deref()),
            Body::SourceDown { source, reason } => self.notice(&format!("{source} is not being heard: {reason}")),
            Body::SourceUp { source } => self.notice(&format!("{source} is heard again")),
            Body::KillSent { by } => self.notice(&format!("kill sent by {by}")),
            Body::Reset | Body::Heartbeat | Body::Other => {}
        }
    }

    fn update(&mut self, update: &MinionUpdate, status: MinionStatus) {
        let MinionUpdate { minion, reason, progress } = update.clone();
        self.row(&MinionSnapshot { minion, status, reason, progress, changed: false, late: false, truncated: false });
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
        let mut notes = Vec::from_iter(row.reason.as_deref().map(one_line));
        if row.status == MinionStatus::Running {
            notes.push(one_line(&row.progress.to_string()));
        }
        notes.extend(row.changed.then(|| "(changed)".into()));
        notes.extend(row.late.then(|| "(late)".into()));
        notes.extend(row.truncated.then(|| "(truncated)".into()));
        let status = style(format!("{:9}", row.status.as_str())).fg(colour(row.status));
        let name = pad_str(row.minion.as_str(), self.name_width, Alignment::Left, None);
        self.line(format!("{name}  {status}  {}", notes.join(" ")).trim_end());
    }

    fn verdict(&mut self, status: JobStatus, counts: Counts, reason: Option<&str>) {
        self.bars = None;
        let colour = if status == JobStatus::Succeeded { Color::Green } else { Color::Red };
        let reason = reason.map_or_else(String::new, |reason| format!(" ({})", one_line(reason)));
        self.line(&format!("{}: {}{reason}", style(status).fg(colour).bold(), counts.summary()));
    }

    /// `text` may hold our own colours, so the caller must remove escapes from whatever it quotes.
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
