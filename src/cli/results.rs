//! Prints what minions returned: by group, or one minion's in full.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use console::{Color, StyledObject, style};
use serde::Deserialize;
use serde_json::Value;

use super::say;
use crate::client::{Client, ClientError};
use crate::input::glob::Globs;
use crate::job::text::{self, names, one_line};
use crate::job::{Counts, Jid, JobStatus, MinionStatus, Step, StepStatus, Trends};
use crate::query::{Group, Groups};

const MAX_CHILDREN: usize = 50;

/// `line` may hold our own colours, so the caller must remove escapes from whatever it quotes.
pub fn say_styled(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// A status has one colour, be it a job's, a minion's or a step's. `console` adds it only on a terminal without `NO_COLOR`.
pub fn coloured<T>(status: &str, text: T) -> StyledObject<T> {
    style(text).fg(match status {
        "succeeded" | "ok" => Color::Green,
        "failed" | "failing" | "blocked" | "killed" => Color::Red,
        "running" | "pending" | "unknown" => Color::Cyan,
        _ => Color::Yellow,
    })
}

pub fn print_trends(trends: &Trends) {
    if !trends.is_empty() {
        say("\ncompared with last time:");
    }
    for (trend, minions) in trends {
        let count = coloured(trend.status().as_str(), format!("{} {trend}", minions.len()));
        say_styled(format_args!("  {count}: {}", names(minions)));
    }
}

pub fn print_groups(groups: &Groups) {
    for group in &groups.groups {
        let count = format!("{} {}", group.count, group.status);
        say_styled(format_args!("\n{}: {}", coloured(group.status.as_str(), count), names(&group.minions)));
        if let Some(reason) = &group.reason {
            say(format_args!("  {reason}"));
        }
        for step in &group.steps {
            print_step(&step.without_command_pid());
        }
        if let Some(value) = &group.value {
            print_value(value, 4);
        }
        if group.is_unchanged() {
            say("  no changes");
        }
        for note in notes(group) {
            say_styled(format_args!("  {}", style(format!("({})", text::printable(&note))).dim()));
        }
    }
    if groups.more_groups > 0 {
        let (more, minions) =
            (text::count(groups.more_groups, "smaller group"), text::count(groups.more_minions, "minion"));
        say(format_args!("\nand {more}, with {minions}; `jobtide show --each` prints every result"));
    }
    say("");
}

/// What the group's sample does not show.
fn notes(group: &Group) -> Vec<String> {
    let mut notes = Vec::from_iter(group.change_note().map(String::from));
    if !group.varying.is_empty() {
        notes.push(format!(
            "this is from {}; what {} between them: {}",
            group.sample,
            group.varies_verb(),
            one_line(&group.varying.join(", "))
        ));
    } else if group.count > 1 && group.steps.iter().any(|step| step.duration_ms.is_some()) {
        notes.push(format!("the times are from {}", group.sample));
    }
    if group.variants > 1 {
        let examples = names(&group.variant_samples[..group.variant_samples.len().min(3)]);
        notes
            .push(format!("{} variants, such as on {examples}; `jobtide show --each` prints them all", group.variants));
    }
    if group.other_returns > 0 {
        notes.push(format!("{} later sent a different return; add its name to see that", group.sample));
    }
    if group.truncated > 0 {
        notes.push(format!("truncated on {}", text::count(group.truncated, "minion")));
    }
    if group.shortened {
        notes.push(format!("shortened; add the name {} for all of it", group.sample));
    }
    notes
}

#[derive(Deserialize)]
pub struct MinionOutput {
    status: MinionStatus,
    steps: Vec<Step>,
    #[serde(rename = "return", default)]
    value: Value,
    #[serde(default)]
    other_returns: Vec<MinionOutput>,
    #[serde(default)]
    more_other_returns: usize,
    next: Option<String>,
    truncated_reason: Option<String>,
    retcode: Option<i64>,
}

impl MinionOutput {
    pub fn print(&self) {
        for step in &self.steps {
            print_step(step);
        }
        // Salt's return of a state run is the steps once more.
        let repeats_steps = !self.steps.is_empty() && self.value.to_string().contains("_|-");
        let is_answer = self.steps.is_empty() && self.retcode.is_some();
        if !repeats_steps && (is_answer || !self.value.is_null()) {
            print_value(&self.value, 4);
        }
        if let Some(reason) = &self.truncated_reason {
            say(format_args!("  ({reason})"));
        }
        for other in &self.other_returns {
            say(format_args!("  a later, different return, which {}:", other.status));
            other.print();
        }
        if let Some(next) = &self.next {
            say(format_args!("  and {} more of them, at {}", self.more_other_returns, one_line(next)));
        }
    }
}

fn print_step(step: &Step) {
    let status = coloured(step.status.as_str(), format!("{:12}", step.status.as_str()));
    let name = if step.name == step.id { String::new() } else { format!(" ({})", one_line(&step.name)) };
    let took = step.duration_ms.and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok());
    let notes: Vec<_> = step.changed.then(|| "changed".into()).into_iter().chain(took.map(text::duration)).collect();
    let notes = if notes.is_empty() { String::new() } else { format!("  [{}]", notes.join(", ")) };
    say_styled(format_args!("  {status} {}{name}{}", one_line(&step.id), style(notes).dim()));
    print_lines(&step.comment, 6);
    let has_changes = step.changes.as_object().map_or(!step.changes.is_null(), |changes| !changes.is_empty());
    if has_changes && step.status != StepStatus::Skipped {
        print_value(&step.changes, 6);
    }
}

/// None for what needs several lines.
fn on_one_line(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if text.trim().is_empty() => Some(value.to_string()),
        Value::String(text) => (!text.trim_end().contains('\n')).then(|| text.trim_end().to_owned()),
        Value::Array(items) if !items.is_empty() => None,
        Value::Object(map) if !map.is_empty() => None,
        other => Some(other.to_string()),
    }
}

/// Nested maps as indented keys, and text as its lines.
fn print_value(value: &Value, indent: usize) {
    let entry = |label: String, value: &Value| match on_one_line(value) {
        Some(text) => print_lines(&format!("{label} {text}"), indent),
        None => {
            print_lines(&label, indent);
            print_value(value, indent + 2);
        }
    };
    match (on_one_line(value), value) {
        (Some(line), _) => print_lines(&line, indent),
        (None, Value::Object(map)) => {
            for (key, item) in map {
                entry(format!("{}:", one_line(key)), item);
            }
        }
        (None, Value::Array(items)) => {
            for item in items {
                entry("-".into(), item);
            }
        }
        (None, text) => print_lines(&text::plain(text), indent),
    }
}

fn print_lines(text: &str, indent: usize) {
    let is_diff = text.starts_with("--- ") || text.starts_with("@@ ");
    for line in text::printable(text).lines() {
        let line = match line.as_bytes().first() {
            Some(b'+') if is_diff => style(line).green(),
            Some(b'-') if is_diff => style(line).red(),
            _ => style(line),
        };
        say_styled(format_args!("{:indent$}{line}", ""));
    }
}

#[derive(Deserialize)]
struct Children {
    jobs: Vec<Child>,
    next: Option<String>,
}

#[derive(Deserialize)]
struct Child {
    jid: Jid,
    fun: String,
    arg: Option<Box<serde_json::value::RawValue>>,
    status: JobStatus,
    counts: Counts,
    #[serde(default)]
    dry_run: bool,
}

/// The jobs that are part of this one, such as an orchestration's stages, oldest first.
pub async fn print_children(client: &Client, parent: &Jid) -> Result<(), ClientError> {
    let query = form_urlencoded::Serializer::new(String::new())
        .append_pair("parent", Globs::literal(parent.as_str()).as_str())
        .append_pair("limit", &MAX_CHILDREN.to_string())
        .finish();
    let Children { jobs, next } = client.get(&format!("/api/v1/jobs?{query}")).await?;
    if !jobs.is_empty() {
        say("\njobs that are part of it:");
    }
    if next.is_some() {
        say(format_args!(
            "  (`jobtide jobs --all --parent {}` lists the earlier ones)",
            text::shell_word(parent.as_str())
        ));
    }
    for job in jobs.iter().rev() {
        let status = coloured(job.status.as_str(), format!("{:10}", job.status.as_str()));
        let call = one_line(&format!("{} {}", job.fun, text::arguments(&job.arg)));
        say_styled(format_args!(
            "  {status} {}  {}: {}",
            job.jid,
            text::cut(&call, 80),
            job.counts.summary(job.dry_run)
        ));
    }
    Ok(())
}
