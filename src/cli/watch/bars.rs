//! Progress bars: one for the job, and one for each awaited minion that fits on the screen.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use console::{Alignment, Term, pad_str};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::client::MinionSnapshot;
use crate::job::text::{cut_name, one_line};
use crate::job::{MinionId, MinionStatus};

const MAX_BARS: usize = 20;

pub struct Bars {
    all: MultiProgress,
    job: ProgressBar,
    room: usize,
    shown: BTreeMap<MinionId, ProgressBar>,
    /// Awaited, with no room for a bar yet.
    hidden: BTreeMap<MinionId, MinionSnapshot>,
    ended: BTreeSet<MinionId>,
}

fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a valid template").progress_chars("━╸─")
}

impl Bars {
    pub fn new() -> Self {
        let all = MultiProgress::with_draw_target(ProgressDrawTarget::stdout());
        let job =
            all.add(ProgressBar::new(0).with_style(bar_style("{spinner} {pos} of {len} minions ended, {elapsed}")));
        job.enable_steady_tick(Duration::from_millis(120));
        let room = usize::from(Term::stdout().size().0).saturating_sub(3).min(MAX_BARS);
        Self { all, job, room, shown: BTreeMap::new(), hidden: BTreeMap::new(), ended: BTreeSet::new() }
    }

    pub fn set_total(&self, total: usize) {
        self.job.set_length(total as u64);
    }

    pub fn update(&mut self, row: &MinionSnapshot, name_width: usize) {
        if row.status.is_awaited() {
            self.ended.remove(&row.minion);
            match self.shown.get(&row.minion) {
                Some(bar) => draw(bar, row),
                None => drop(self.hidden.insert(row.minion.clone(), row.clone())),
            }
        } else {
            self.ended.insert(row.minion.clone());
            self.hidden.remove(&row.minion);
            if let Some(bar) = self.shown.remove(&row.minion) {
                self.all.remove(&bar);
            }
        }
        while self.shown.len() < self.room
            && let Some((minion, row)) = self.hidden.pop_first()
        {
            // The name and the bar each get at most a third of the line, so that the step fits and nothing wraps.
            let third = usize::from(Term::stdout().size().1) / 3;
            let template = format!("{{prefix}}  {{bar:{}.cyan/dim}}  {{wide_msg}}", third.min(24));
            let name = cut_name(minion.as_str(), third);
            let name = pad_str(&name, name_width.min(third), Alignment::Left, None).into_owned();
            let bar = ProgressBar::new(1).with_style(bar_style(&template)).with_prefix(name);
            let bar = self.all.insert_before(&self.job, bar);
            draw(&bar, &row);
            self.shown.insert(minion, bar);
        }
        // A minion that nobody listed adds to the total without an announcement.
        let known = (self.ended.len() + self.shown.len() + self.hidden.len()) as u64;
        self.job.set_length(self.job.length().unwrap_or(0).max(known));
        self.job.set_position(self.ended.len() as u64);
    }

    pub fn suspend(&self, print: impl FnOnce()) {
        self.all.suspend(print);
    }
}

fn draw(bar: &ProgressBar, row: &MinionSnapshot) {
    if let Some((done, total)) = row.progress.done.zip(row.progress.total) {
        bar.set_length(total);
        bar.set_position(done);
    }
    bar.set_message(match one_line(&row.progress.to_string()) {
        progress if progress.is_empty() || row.status != MinionStatus::Running => row.status.to_string(),
        progress => progress,
    });
}

impl Drop for Bars {
    fn drop(&mut self) {
        for bar in self.shown.values().chain([&self.job]) {
            bar.finish_and_clear();
        }
    }
}
