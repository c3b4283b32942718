//! Streaming decoders: bytes from a socket to payload, and payload to markers.
//! Both accept input cut at any byte, and copy only what straddles a cut.

pub enum Piece<'a> {
    Data(&'a [u8]),
    Ping(&'a [u8]),
    End,
}

pub enum Framing {
    /// A response body that runs until the connection closes.
    Plain,
    Chunked {
        size: u64,
        left: u64,
        digits: bool,
    },
    WebSocket {
        head: Vec<u8>,
        opcode: u8,
        left: u64,
    },
}

impl Framing {
    pub fn chunked() -> Self {
        Self::Chunked { size: 0, left: 0, digits: false }
    }

    pub fn websocket() -> Self {
        Self::WebSocket { head: Vec::new(), opcode: 0, left: 0 }
    }

    pub fn feed(&mut self, mut input: &[u8], mut emit: impl FnMut(Piece)) {
        while let Some(&byte) = input.first() {
            match self {
                Self::Plain => return emit(Piece::Data(input)),
                Self::Chunked { left: left @ 1.., .. } => emit(Piece::Data(take(&mut input, left))),
                Self::Chunked { size, left, digits } => {
                    input = &input[1..];
                    if let Some(digit) = char::from(byte).to_digit(16) {
                        (*size, *digits) = (*size << 4 | u64::from(digit), true);
                    } else if byte == b'\n' && *digits {
                        (*left, *size, *digits) = (*size, 0, false);
                        if *left == 0 {
                            return emit(Piece::End);
                        }
                    }
                }
                Self::WebSocket { opcode: 0..8, left: left @ 1.., .. } => emit(Piece::Data(take(&mut input, left))),
                // A frame header, or a whole control frame, is collected in `head`.
                Self::WebSocket { head, opcode, left } => {
                    input = &input[1..];
                    head.push(byte);
                    let [first, second, rest @ ..] = &head[..] else { continue };
                    *opcode = first & 0x0f;
                    match (*opcode, second & 0x7f, rest.len()) {
                        (8, ..) => return emit(Piece::End),
                        (9, len, got) if usize::from(len) == got => emit(Piece::Ping(rest)),
                        (10.., len, got) if usize::from(len) == got => {}
                        (0..8, len @ 0..126, _) => *left = len.into(),
                        (0..8, 126, 2) | (0..8, 127, 8) => *left = rest.iter().fold(0, |n, &b| n << 8 | u64::from(b)),
                        _ => continue,
                    }
                    head.clear();
                }
            }
        }
    }
}

fn take<'a>(input: &mut &'a [u8], left: &mut u64) -> &'a [u8] {
    let (taken, rest) = input.split_at((*left).min(input.len() as u64) as usize);
    *left -= taken.len() as u64;
    *input = rest;
    taken
}

/// The longest `@@<n>:<t>@@`.
const MAX_MARKER: usize = 2 + 19 + 1 + 19 + 2;

/// Finds `@@<n>:<t>@@` in a stream of payload.
#[derive(Default)]
pub struct Scanner {
    /// The start of what may be a marker, left from the last call.
    carry: Vec<u8>,
}

impl Scanner {
    pub fn feed(&mut self, mut input: &[u8], mut found: impl FnMut(u64, u64)) {
        while !self.carry.is_empty() && !input.is_empty() {
            let (bridge, rest) = input.split_at(input.len().min(MAX_MARKER));
            self.carry.extend_from_slice(bridge);
            let used = scan(&self.carry, &mut found);
            self.carry.drain(..used);
            input = rest;
        }
        self.carry.extend_from_slice(&input[scan(input, &mut found)..]);
    }
}

/// Reports each whole marker and returns where an unfinished one starts (else the length).
fn scan(text: &[u8], found: &mut impl FnMut(u64, u64)) -> usize {
    let mut at = 0;
    while let Some(skip) = memchr::memchr(b'@', &text[at..]) {
        at += skip;
        let mut rest = &text[at..];
        match marker(&mut rest) {
            Some((n, t)) => {
                found(n, t);
                at = text.len() - rest.len();
            }
            None if rest.is_empty() => return at,
            None => at += 1,
        }
    }
    text.len()
}

/// On failure `text` is left at the offending byte, or empty if it ran out.
fn marker(text: &mut &[u8]) -> Option<(u64, u64)> {
    literal(text, b"@@")?;
    let n = number(text)?;
    literal(text, b":")?;
    let t = number(text)?;
    literal(text, b"@@")?;
    Some((n, t))
}

fn literal(text: &mut &[u8], want: &[u8]) -> Option<()> {
    for byte in want {
        *text = text.strip_prefix(&[*byte])?;
    }
    Some(())
}

fn number(text: &mut &[u8]) -> Option<u64> {
    let (mut value, mut digits) = (0, 0);
    while let (Some(digit @ b'0'..=b'9'), 0..19) = (text.get(digits), digits) {
        value = value * 10 + u64::from(digit - b'0');
        digits += 1;
    }
    *text = &text[digits..];
    (digits > 0).then_some(value)
}
