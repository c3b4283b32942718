//! Ways into the Salt source for tests and fuzzers, which have bytes and no master.

pub use super::acl::entries::Entries;
pub use super::bus::frame::BusFrame;
use super::bus::frame::{Damage, Splitter};
use super::bus::pipeline;
use super::translate::Translator;
use crate::job::Report;
use crate::source::SourceCounters;

/// As if the socket gave `piece` bytes at a time.
pub fn split(bytes: &[u8], piece: usize) -> Vec<Result<BusFrame, Damage>> {
    let mut splitter = Splitter::default();
    let mut frames = Vec::new();
    for piece in bytes.chunks(piece) {
        splitter.buffer.extend_from_slice(piece);
        frames.extend(std::iter::from_fn(|| splitter.next()));
    }
    frames
}

pub fn reports(frames: &[BusFrame]) -> Vec<Report> {
    let counters = SourceCounters::default();
    pipeline::translate(&mut Translator::default(), pipeline::decode(frames, &counters), &counters).reports
}

/// What salt-api would relay of a frame from the socket.
pub fn data(frame: &BusFrame) -> Option<serde_json::Map<String, serde_json::Value>> {
    Some(super::bus::event::BusEvent::decode(frame).ok()?.data)
}
