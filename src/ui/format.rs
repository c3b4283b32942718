//! Values as pages show them.

use std::cell::Cell;
use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::glob::Globs;
use crate::job::{Counts, Jid, MinionStatus, Time, text};

/// The most of one value that a page shows. The rest is a link away, as JSON.
const VALUE_BYTES: usize = 64 << 10;
/// Once a page has shown this much, it shows only the start of each further value.
const PAGE_BYTES: usize = 512 << 10;
const LEAST_BYTES: usize = 200;

pub fn elapsed(from: &Time, until: &Option<Time>, now: &Time) -> String {
    text::duration(until.unwrap_or(*now).since(*from))
}

pub fn millis(millis: &f64) -> String {
    text::duration(Duration::try_from_secs_f64(millis / 1000.0).unwrap_or_default())
}

/// For browsers without JavaScript, which otherwise puts it in the viewer's zone.
pub fn utc(time: &Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub fn arguments(arg: &Option<Box<RawValue>>) -> String {
    arg.as_deref().map_or("…".into(), text::arguments)
}

/// What a page may still show of jobs' output, so that it stays small whatever they print.
pub struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(PAGE_BYTES))
    }
}

impl Budget {
    pub fn value(&self, value: &Value) -> String {
        self.text(&value.as_str().map_or_else(|| format!("{value:#}"), Into::into))
    }

    pub fn raw(&self, raw: &RawValue) -> String {
        match raw.get() {
            json if json.len() > PAGE_BYTES => self.text(json),
            json => serde_json::from_str(json).map_or_else(|_| self.text(json), |parsed| self.value(&parsed)),
        }
    }

    pub fn text(&self, whole: &str) -> String {
        let end = whole.floor_char_boundary(self.0.get().clamp(LEAST_BYTES, VALUE_BYTES));
        self.0.set(self.0.get().saturating_sub(end));
        match (text::printable(&whole[..end]), whole.len() - end) {
            (shown, 0) => shown,
            (shown, more) => format!("{shown}\n… {more} more bytes are not shown here; the JSON has them all."),
        }
    }
}

/// The stream filter for one job.
pub fn job_filter(jid: &Jid) -> String {
    form_urlencoded::Serializer::new(String::new()).append_pair("jid", Globs::literal(jid.as_str()).as_str()).finish()
}

/// The stacked bar: each status with where it starts and how wide it is, in minions.
pub fn segments(counts: &Counts) -> Vec<(MinionStatus, usize, usize)> {
    let starts = counts
        .by_status()
        .scan(0, |next, (status, count)| Some((status, std::mem::replace(next, *next + count), count)));
    starts.collect()
}
