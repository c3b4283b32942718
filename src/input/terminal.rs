//! Reads text that was written for a terminal. Its colours and its redrawn lines are kept, and every other control is dropped.

use anstyle_parse::{Params, Parser, Perform};

/// A longer line is cut.
const MAX_COLUMNS: usize = 10_000;

/// An escape sequence that never ends must not swallow all that follows.
const MAX_SEQUENCE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// One of the eight basic colours, from 0 for black to 7 for white.
    pub colour: Option<u8>,
    pub is_bold: bool,
}

impl Style {
    fn apply(&mut self, params: &Params) {
        let mut numbers = params.iter().flatten().copied();
        while let Some(number) = numbers.next() {
            match number {
                0 => *self = Self::default(),
                1 => self.is_bold = true,
                22 => self.is_bold = false,
                30..=37 | 90..=97 => self.colour = Some((number % 10) as u8),
                39 => self.colour = None,
                38 => self.colour = nearest_basic_colour(&mut numbers),
                // A background, whose numbers must not be taken for further styles.
                48 => _ = nearest_basic_colour(&mut numbers),
                _ => {}
            }
        }
    }

    /// What makes a terminal use this style.
    pub fn escape(self) -> String {
        let bold = if self.is_bold { ";1" } else { "" };
        let colour = self.colour.map(|colour| format!(";3{colour}")).unwrap_or_default();
        format!("\x1b[0{bold}{colour}m")
    }
}

/// Takes `5;INDEX` or `2;RED;GREEN;BLUE`.
fn nearest_basic_colour(numbers: &mut impl Iterator<Item = u16>) -> Option<u8> {
    let [red, green, blue] = match (numbers.next()?, numbers.next()?) {
        (5, index @ ..16) => return Some((index % 8) as u8),
        (5, index @ 16..232) => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(|level| level * 51),
        (2, red) => [red, numbers.next()?, numbers.next()?],
        _ => return None,
    };
    Some(u8::from(red > 127) + 2 * u8::from(green > 127) + 4 * u8::from(blue > 127))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stroke {
    /// A character, or a tab.
    Print(char, Style),
    LineFeed,
    CarriageReturn,
    Backspace,
    EraseToEnd,
    EraseLine,
}

/// One stream. A sequence may be split between its parts.
#[derive(Default)]
pub struct TerminalText {
    parser: Parser,
    style: Style,
    bytes_since_stroke: usize,
}

impl TerminalText {
    pub fn read(&mut self, text: &str) -> Vec<Stroke> {
        let mut performer = Performer { style: &mut self.style, strokes: Vec::with_capacity(text.len()) };
        for byte in text.bytes() {
            let strokes = performer.strokes.len();
            if byte == b'\n' || self.bytes_since_stroke > MAX_SEQUENCE_BYTES {
                self.parser = Parser::default();
            }
            self.parser.advance(&mut performer, byte);
            self.bytes_since_stroke = if performer.strokes.len() > strokes { 0 } else { self.bytes_since_stroke + 1 };
        }
        performer.strokes
    }
}

struct Performer<'a> {
    style: &'a mut Style,
    strokes: Vec<Stroke>,
}

impl Perform for Performer<'_> {
    fn print(&mut self, c: char) {
        self.strokes.extend((!c.is_control()).then_some(Stroke::Print(c, *self.style)));
    }

    fn execute(&mut self, byte: u8) {
        self.strokes.extend(match byte {
            b'\t' => Some(Stroke::Print('\t', *self.style)),
            b'\n' => Some(Stroke::LineFeed),
            b'\r' => Some(Stroke::CarriageReturn),
            0x08 => Some(Stroke::Backspace),
            _ => None,
        });
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: u8) {
        match (action, params.iter().flatten().next().unwrap_or(&0)) {
            _ if !intermediates.is_empty() => {}
            (b'm', _) => self.style.apply(params),
            (b'K', 0) => self.strokes.push(Stroke::EraseToEnd),
            (b'K', _) => self.strokes.push(Stroke::EraseLine),
            (b'G', 0 | 1) => self.strokes.push(Stroke::CarriageReturn),
            _ => {}
        }
    }
}

/// A line as a terminal would show it. `T` is whatever the caller wants to know of each character.
#[derive(Default)]
pub struct TerminalLine<T> {
    cells: Vec<(char, Style, T)>,
    column: usize,
    is_cut: bool,
}

impl<T: Copy + Default + PartialEq> TerminalLine<T> {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.column >= MAX_COLUMNS
    }

    /// A line feed is the caller's to act on.
    pub fn draw(&mut self, stroke: Stroke, tag: T) {
        match stroke {
            Stroke::Print(..) if self.is_full() => self.is_cut = true,
            Stroke::Print(c, style) => {
                let blank = (' ', Style::default(), T::default());
                self.cells.resize(self.cells.len().max(self.column + 1), blank);
                self.cells[self.column] = (c, style, tag);
                self.column += 1;
            }
            Stroke::CarriageReturn => self.column = 0,
            Stroke::Backspace => self.column = self.column.saturating_sub(1),
            Stroke::EraseToEnd => self.cells.truncate(self.column),
            Stroke::EraseLine => self.cells.clear(),
            Stroke::LineFeed => {}
        }
    }

    /// Its text, in runs of one style.
    pub fn runs(&self) -> Vec<(String, Style, T)> {
        let runs = self.cells.chunk_by(|a, b| (a.1, a.2) == (b.1, b.2));
        let runs = runs.map(|run| (run.iter().map(|cell| cell.0).collect(), run[0].1, run[0].2));
        runs.chain(self.is_cut.then(|| ("…".into(), Style::default(), T::default()))).collect()
    }
}

/// What a terminal would show of one line, without its colours.
pub fn plain_line(text: &str) -> String {
    let mut line = TerminalLine::default();
    for stroke in TerminalText::default().read(text) {
        line.draw(stroke, ());
    }
    line.runs().into_iter().map(|(text, ..)| text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_redrawn_in_place_and_other_controls_are_dropped() {
        for (text, shown) in [
            (" 10% ząb\r100%", "100% ząb"),
            ("a long line\r\x1b[Kshort\r", "short"),
            ("ab\x08c\x1b[31md\x1b[0m", "acd"),
            ("\x1b]0;title\x07\x1b]8;;http://x\x1b\\a\x1b[2J\x1b[?25l\x07\u{9b}\x7fb", "ab"),
        ] {
            assert_eq!(plain_line(text), shown);
        }
    }

    #[test]
    fn a_colour_may_be_split_between_parts_and_an_unended_sequence_ends_with_its_line() {
        let mut stream = TerminalText::default();
        assert_eq!(stream.read("\x1b[1;48;5;1;38;5;"), []);
        let green = Style { colour: Some(2), is_bold: true };
        assert_eq!(
            stream.read("46ma\x1b]lost\nb"),
            [Stroke::Print('a', green), Stroke::LineFeed, Stroke::Print('b', green)]
        );
    }
}
