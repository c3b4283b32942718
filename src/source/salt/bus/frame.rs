//! Splits the socket's bytes into events.
//!
//! A frame is the msgpack map `{"head": {}, "body": BYTES}`. Salt 3006.26 and later 3006 releases put its length in
//! front, in four bytes; the others do not. The map always starts with the same bytes. Their position shows whether a
//! frame has that prefix, and where the next frame starts after damage.

use bytes::{Buf, BytesMut};
use memchr::memmem;

const START: &[u8] = b"\x82\xa4head\x80\xa4body";
const PREFIX_BYTES: usize = 4;

/// 256 times Salt's default `max_event_size`. A larger frame is passed over without being held in memory.
pub const MAX_BODY_BYTES: usize = 256 << 20;

/// One event, still encoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BusFrame {
    tag: Box<str>,
    pub data: Box<[u8]>,
    /// It came from salt-api, and is not msgpack.
    pub is_json: bool,
}

impl BusFrame {
    /// A body is the tag, two line feeds, and a msgpack map.
    /// This copies, so that a waiting frame does not keep the whole read buffer alive.
    pub fn from_body(body: &[u8]) -> Result<Self, Damage> {
        let split = memmem::find(body, b"\n\n").ok_or(Damage::NoTag)?;
        Ok(Self { tag: String::from_utf8_lossy(&body[..split]).into(), data: body[split + 2..].into(), is_json: false })
    }

    pub fn from_json(tag: &str, json: &[u8]) -> Self {
        Self { tag: tag.into(), data: json.into(), is_json: true }
    }

    pub fn tag(&self) -> &str {
        &self.tag
    }

    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.tag.len() + self.data.len()
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("bytes that are not a frame")]
    NotAFrame,
    #[error("a frame with no tag")]
    NoTag,
    #[error("a frame that the connection's end cut short")]
    CutShort,
    #[error("a frame of {0} bytes, above the limit of {MAX_BODY_BYTES}")]
    TooLarge(usize),
}

#[derive(Default)]
pub struct Splitter {
    pub buffer: BytesMut,
    /// Damage has been reported, and bytes are skipped until the next frame starts.
    searching: bool,
}

enum Header {
    Incomplete,
    Invalid,
    Body { offset: usize, len: usize },
}

impl Splitter {
    /// None when more bytes are needed.
    pub fn next(&mut self) -> Option<Result<BusFrame, Damage>> {
        if self.searching && !self.find_start() {
            return None;
        }
        let damage = match header(&self.buffer) {
            Header::Incomplete => return None,
            Header::Invalid => Damage::NotAFrame,
            Header::Body { len, .. } if len > MAX_BODY_BYTES => Damage::TooLarge(len),
            Header::Body { offset, len } => {
                let frame = BusFrame::from_body(self.buffer.get(offset..offset + len)?);
                self.buffer.advance(offset + len);
                return Some(frame);
            }
        };
        let own_start =
            if self.buffer.get(PREFIX_BYTES..).is_some_and(|rest| rest.starts_with(START)) { PREFIX_BYTES } else { 0 };
        self.buffer.advance(own_start + 1);
        self.searching = true;
        Some(Err(damage))
    }

    pub fn is_mid_frame(&self) -> bool {
        !self.searching && !self.buffer.is_empty()
    }

    fn find_start(&mut self) -> bool {
        let found = memmem::find(&self.buffer, START);
        // The end of the buffer may be the first part of a start.
        self.buffer.advance(found.unwrap_or(self.buffer.len().saturating_sub(START.len() - 1)));
        self.searching = found.is_none();
        found.is_some()
    }
}

fn header(bytes: &[u8]) -> Header {
    let is_start = |from: usize| bytes.iter().skip(from).zip(START).all(|(byte, expected)| byte == expected);
    let Some(start) = [0, PREFIX_BYTES].into_iter().find(|&from| is_start(from)) else { return Header::Invalid };
    let number = |digits: &[u8]| digits.iter().fold(0, |number, &digit| number << 8 | usize::from(digit));

    let marker = start + START.len();
    // The body is a bin; a str is what Salt sent before it told bytes from text.
    let (width, short) = match bytes.get(marker) {
        None => return Header::Incomplete,
        Some(fixed @ 0xa0..=0xbf) => (0, usize::from(fixed & 0x1f)),
        Some(0xc4 | 0xd9) => (1, 0),
        Some(0xc5 | 0xda) => (2, 0),
        Some(0xc6 | 0xdb) => (4, 0),
        Some(_) => return Header::Invalid,
    };
    let offset = marker + 1 + width;
    let Some(digits) = bytes.get(marker + 1..offset) else { return Header::Incomplete };
    let len = short + number(digits);
    if start == PREFIX_BYTES && bytes[0] == 0 && number(&bytes[..start]) != offset + len - start {
        // The prefix and the body disagree about the length. Trusting the longer could swallow the next frame.
        return Header::Invalid;
    }
    Header::Body { offset, len }
}
