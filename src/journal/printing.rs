//! One minion's output on its way into the store: put in order, redacted, counted and divided into chunks.

use serde::{Deserialize, Serialize};

use crate::job::{OutputPiece, OutputStream, PartOrder, Printed};
use crate::redact::{Fingerprints, MASK, Rules, StreamRedactor};
use crate::store::Seq;

const LAST_LINE_BYTES: usize = 300;

/// A chunk that has no number yet.
pub struct NewChunk {
    /// None for a mark.
    pub stream: Option<OutputStream>,
    pub part: Option<u64>,
    pub line: u64,
    pub start_byte: u64,
    pub text: String,
}

/// The first chunk after the head, which is the half of the limit that is never cut.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AfterHead {
    pub seq: Seq,
    pub line: u64,
    pub start_byte: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Printing {
    pub order: PartOrder,
    stdout: StreamRedactor,
    stderr: StreamRedactor,
    pub bytes: u64,
    lines: u64,
    is_within_line: bool,
    has_last_part: bool,
    /// The minion has ended, and its source marks the last part, which has not come.
    awaits_last_part: bool,
    pub last_line: String,
    pub after_head: Option<AfterHead>,
    pub bytes_cut: u64,
    #[serde(skip)]
    pub new_chunks: Vec<NewChunk>,
}

/// What redacts one job's output.
pub struct Redaction<'a> {
    pub rules: &'a Rules,
    pub secrets: &'a mut Fingerprints,
}

impl Printing {
    /// Whether some of what has been taken is not in a chunk yet.
    pub fn is_unfinished(&self) -> bool {
        self.order.is_waiting() || self.awaits_last_part || self.stdout.is_holding() || self.stderr.is_holding()
    }

    pub fn await_last_part(&mut self) {
        self.awaits_last_part = !self.has_last_part;
    }

    /// False for a repeat.
    pub fn take(&mut self, printed: &Printed, redaction: &mut Redaction) -> bool {
        let Some(pieces) = self.order.take(printed) else { return false };
        self.add(pieces, redaction);
        true
    }

    pub fn skip_hole(&mut self, redaction: &mut Redaction) {
        let pieces = self.order.skip_hole();
        self.add(pieces, redaction);
    }

    /// Stops waiting for anything more.
    pub fn finish(&mut self, redaction: &mut Redaction) {
        while self.order.is_waiting() {
            self.skip_hole(redaction);
        }
        self.release_held(redaction);
        if std::mem::take(&mut self.awaits_last_part) {
            let note = "the end of the output was not heard, so some may be missing here";
            self.add(vec![OutputPiece::Mark(note.into())], redaction);
        }
    }

    fn add(&mut self, pieces: Vec<OutputPiece>, redaction: &mut Redaction) {
        for piece in pieces {
            let is_last = matches!(piece, OutputPiece::Text(Printed { is_last: true, .. }));
            match piece {
                _ if redaction.secrets.withholds_output() && self.bytes > 0 => {}
                _ if redaction.secrets.withholds_output() => {
                    self.append(Some(OutputStream::Stdout), None, format!("{MASK}\n"))
                }
                OutputPiece::Text(Printed { stream, part, text, .. }) => {
                    let safe = self.redactor(stream).redact(&text, false, redaction.rules, redaction.secrets);
                    self.append(Some(stream), part, safe);
                }
                OutputPiece::Mark(note) => {
                    self.release_held(redaction);
                    let line_end = if self.is_within_line { "\n" } else { "" };
                    self.append(None, None, format!("{line_end}{}", mark(&note)));
                }
            }
            if is_last {
                self.has_last_part = true;
                self.awaits_last_part = false;
                self.release_held(redaction);
            }
        }
    }

    fn redactor(&mut self, stream: OutputStream) -> &mut StreamRedactor {
        match stream {
            OutputStream::Stdout => &mut self.stdout,
            OutputStream::Stderr => &mut self.stderr,
        }
    }

    fn release_held(&mut self, redaction: &mut Redaction) {
        for stream in [OutputStream::Stdout, OutputStream::Stderr] {
            let safe = self.redactor(stream).redact("", true, redaction.rules, redaction.secrets);
            self.append(Some(stream), None, safe);
        }
    }

    fn append(&mut self, stream: Option<OutputStream>, part: Option<u64>, text: String) {
        if text.is_empty() {
            return;
        }
        let with_text = text.trim_end();
        if !with_text.is_empty() {
            let start = with_text.rfind('\n').map_or(0, |end| end + 1);
            let line = text[start..].split('\n').next().unwrap_or("");
            let continues = self.is_within_line && start == 0;
            let whole = [if continues { &self.last_line } else { "" }, line].concat();
            self.last_line = whole[whole.ceil_char_boundary(whole.len().saturating_sub(LAST_LINE_BYTES))..].into();
        }
        let (line, start_byte) = (self.lines, self.bytes);
        self.lines += count_lines(&text);
        self.bytes += text.len() as u64;
        self.is_within_line = !text.ends_with('\n');
        self.new_chunks.push(NewChunk { stream, part, line, start_byte, text });
    }
}

impl NewChunk {
    /// Output is cut a chunk at a time, so no chunk may be large beside the limit.
    pub fn split(self, max_bytes: usize) -> Vec<Self> {
        if self.text.len() <= max_bytes || self.stream.is_none() {
            return vec![self];
        }
        let mut chunks = Vec::new();
        let (mut at, mut line) = (0, self.line);
        while at < self.text.len() {
            let text = &self.text[at..self.text.ceil_char_boundary(at + max_bytes)];
            chunks.push(Self { line, start_byte: self.start_byte + at as u64, text: text.into(), ..self });
            line += count_lines(text);
            at += text.len();
        }
        chunks
    }
}

pub fn mark(note: &str) -> String {
    format!("[jobtide: {note}]\n")
}

fn count_lines(text: &str) -> u64 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64
}
