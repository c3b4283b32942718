//! What must hold of each parser, whatever its input. Seeded tests try damaged samples, and `scripts/fuzz` searches.
#![allow(clippy::unwrap_used, reason = "a panic is how a fault is told")]

mod samples;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

// Cargo builds the program beside the fuzzer, and it too needs what the instrumentation calls.
#[cfg(fuzzing)]
use libfuzzer_sys as _;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use samples::WORDS;

use crate::input::glob::Globs;
use crate::job::{Change, Machine, Output, Report, SourceClock, SourceKind, Time};
use crate::redact::Redactor;
use crate::source::salt::testing::{self as salt, BusFrame};
use crate::source::{puppet, push};
use crate::store::Cursor;

pub struct Parser {
    pub name: &'static str,
    /// Panics at a fault, and says whether the input was taken.
    pub check: fn(&[u8]) -> bool,
    pub samples: fn() -> Vec<Vec<u8>>,
}

pub const PARSERS: &[Parser] = &[
    Parser { name: "salt-socket", check: salt_socket, samples: samples::salt_socket },
    Parser { name: "salt-api", check: salt_api, samples: samples::salt_api },
    Parser { name: "reports", check: reports, samples: samples::reports },
    Parser { name: "puppet", check: puppet, samples: samples::puppet },
    Parser { name: "cursors", check: cursor, samples: samples::cursors },
    Parser { name: "filters", check: filter, samples: samples::filters },
];

fn salt_socket(bytes: &[u8]) -> bool {
    let frames = |piece| salt::split(bytes, piece).into_iter().flatten().collect::<Vec<_>>();
    let whole = frames(usize::MAX);
    assert!(whole == frames(1 + bytes.len() % 97), "the frames depend on how the bytes were cut");
    are_recorded(&salt::reports(&whole))
}

/// Lines of a tag, a space and JSON.
fn salt_api(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let events = text.lines().filter_map(|line| line.split_once(' '));
    are_recorded(&salt::reports(
        &events.map(|(tag, json)| BusFrame::from_json(tag, json.as_bytes())).collect::<Vec<_>>(),
    ))
}

fn reports(bytes: &[u8]) -> bool {
    let lines = 1..=1 + bytes.iter().filter(|&&byte| byte == b'\n').count();
    push::parse(bytes, &Redactor::default())
        .inspect_err(|invalid| assert!(lines.contains(&invalid.line), "{invalid}"))
        .is_ok_and(|reports| are_recorded(&reports))
}

fn puppet(bytes: &[u8]) -> bool {
    puppet::read(bytes, None).is_ok_and(|draft| are_recorded(&[Redactor::default().redact(draft)]))
}

fn cursor(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let Ok(cursor) = text.parse::<Cursor>() else { return false };
    assert!(cursor.to_string() == text && i64::try_from(cursor.seq).is_ok());
    assert!((0..text.len()).all(|end| text[..end].parse::<Cursor>().is_err()), "it can be cut short");
    true
}

fn filter(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    if !text.is_empty() {
        let escaped: Globs = Globs::literal(&text).as_str().parse().unwrap();
        assert_eq!(Vec::from_iter(escaped.literals().unwrap()), [&text]);
    }
    let Ok(globs) = text.parse::<Globs>() else { return false };
    let wider: Globs = format!("{text},other").parse().unwrap();
    assert!(globs.plain_values().all(|value| globs.matches(value) && wider.matches(value)) && wider.matches("other"));
    assert!(text == "other" || wider.matches(&text) == globs.matches(&text));
    true
}

/// All that is stored of them can be read back, and every event is one line of JSON. False if there are none.
fn are_recorded(reports: &[Report]) -> bool {
    let (mut machines, now) = (BTreeMap::new(), SourceClock::default().now(Time::from_millis(1)));
    for report in reports {
        if let Change::Returned(_, returned) = &report.change {
            serde_json::from_str::<Value>(Output::unpack(&returned.packed).unwrap().value.get()).unwrap();
        }
        let begin = || Machine::begin(&report.jid, report, &SourceKind::Push.into(), Duration::from_secs(1), now);
        let Some(mut machine) = machines.remove(&report.jid).or_else(|| Some(begin()?.0)) else { continue };
        for event in machine.take(report, now).events {
            let json = serde_json::to_string(&event).unwrap();
            assert!(serde_json::from_str::<Value>(&json).unwrap().is_object() && !json.contains(['\n', '\r']));
        }
        serde_json::from_str::<Vec<Value>>(machine.call.as_ref().unwrap().arg.get()).unwrap();
        survives_storage(&machine.job);
        report.change.minions().filter_map(|id| machine.minions.get(id)).for_each(survives_storage);
        machines.insert(report.jid.clone(), machine);
    }
    !reports.is_empty()
}

fn survives_storage<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(state: &T) {
    assert_eq!(&serde_json::from_str::<T>(&serde_json::to_string(state).unwrap()).unwrap(), state);
}
