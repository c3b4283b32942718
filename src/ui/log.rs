//! A window on one minion's output, as numbered lines.

use crate::input::terminal::{Stroke, Style, TerminalLine, TerminalText};
use crate::job::{MinionId, OutputStream};
use crate::query::VisibleJob;
use crate::store::Result;

pub const LINES: usize = 500;
const TEXT_BYTES: usize = 64 << 10;

/// Past this many changes of colour, the rest of a window has none. Their markup would outweigh the text.
const MAX_STYLED_RUNS: usize = 5000;

pub struct Log {
    pub lines: Vec<LogLine>,
    /// The number of the first line, which is from 1.
    pub first: u64,
    /// The number of the line after the window, unless the window reaches the end.
    pub next: Option<u64>,
    styled_runs: usize,
}

pub struct LogLine {
    /// None for a mark of ours.
    pub number: Option<u64>,
    pub is_stderr: bool,
    /// Each with its classes.
    pub runs: Vec<(String, String)>,
}

impl Log {
    /// The lines `from` that number on, or else the last ones. None if the minion has printed nothing.
    pub fn read(job: &VisibleJob, minion: &MinionId, from: Option<u64>) -> Result<Option<Self>> {
        let (chunks, has_more) = job.output_window(minion, from, LINES, TEXT_BYTES)?;
        let Some(start) = chunks.first() else { return Ok(None) };
        let first = from.unwrap_or(0).max(start.line + 1);
        let mut log = Self { lines: Vec::new(), first, next: None, styled_runs: 0 };
        let (mut stdout, mut stderr) = (TerminalText::default(), TerminalText::default());
        let (mut line, mut number, mut bytes) = (TerminalLine::default(), first, 0);
        for chunk in &chunks {
            let Some(stream) = chunk.stream else {
                if !line.is_empty() {
                    log.add(number, std::mem::take(&mut line));
                }
                let runs = vec![(chunk.text.trim().to_owned(), String::new())];
                log.lines.push(LogLine { number: None, is_stderr: false, runs });
                continue;
            };
            let is_stderr = stream == OutputStream::Stderr;
            let terminal = if is_stderr { &mut stderr } else { &mut stdout };
            number = chunk.line + 1;
            for text in chunk.text.split_inclusive('\n') {
                if number >= first {
                    bytes += text.len();
                    for stroke in terminal.read(text) {
                        line.draw(stroke, is_stderr);
                        if stroke == Stroke::LineFeed {
                            log.add(number, std::mem::take(&mut line));
                        }
                    }
                }
                number += u64::from(text.ends_with('\n'));
                if from.is_some() && text.ends_with('\n') && (log.lines.len() >= LINES || bytes >= TEXT_BYTES) {
                    return Ok(Some(Self { next: Some(number), ..log }));
                }
            }
        }
        if !line.is_empty() {
            log.add(number, line);
        }
        Ok(Some(Self { next: has_more.then_some(number.max(first + 1)), ..log }))
    }

    fn add(&mut self, number: u64, line: TerminalLine<bool>) {
        let runs = line.runs();
        let is_stderr = runs.iter().any(|&(_, _, is_stderr)| is_stderr);
        let runs = runs.into_iter().map(|(text, style, _)| {
            self.styled_runs += usize::from(style != Style::default());
            (text, if self.styled_runs <= MAX_STYLED_RUNS { classes(style) } else { String::new() })
        });
        let runs = runs.collect();
        self.lines.push(LogLine { number: Some(number), is_stderr, runs });
    }

    /// Where the window before this one begins.
    pub fn earlier(&self) -> Option<u64> {
        (self.first > 1).then(|| self.first.saturating_sub(self.lines.len().max(1) as u64).max(1))
    }
}

fn classes(style: Style) -> String {
    let colour = style.colour.map(|colour| format!("c{colour}"));
    Vec::from_iter(colour.into_iter().chain(style.is_bold.then(|| "b".into()))).join(" ")
}
