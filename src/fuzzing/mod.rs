//! What must hold of each parser, whatever its input. Seeded tests try damaged samples, and `scripts/fuzz` searches.
#![allow(clippy::unwrap_used, reason = "a panic is how a fault is told")]

mod samples;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeMap;
use std::time::Duration;

// Cargo builds the program beside the fuzzer, and it too needs what the instrumentation calls.
#[cfg(fuzzing)]
use libfuzzer_sys as _;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use samples::WORDS;

use crate::job::{Change, Machine, Output, Report, SourceClock, SourceKind, Time};
use crate::redact::Redactor;
use crate::source::salt::api::lowstate::Lowstates;
use crate::source::salt::testing::{self as salt, BusFrame};
use crate::source::{heat, puppet, push};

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
    Parser { name: "heat", check: heat, samples: samples::heat },
    Parser { name: "salt-access", check: salt_access, samples: samples::salt_access },
    Parser { name: "output", check: text::output, samples: samples::output },
    Parser { name: "filters", check: text::filter, samples: samples::filters },
    Parser { name: "settings", check: text::setting, samples: samples::settings },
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

fn heat(bytes: &[u8]) -> bool {
    let drafts = heat::testing::drafts(&String::from_utf8_lossy(bytes));
    are_recorded(&Vec::from_iter(drafts.into_iter().map(|draft| Redactor::default().redact(draft))))
}

/// A call to salt-api, or a table of `external_auth`.
fn salt_access(bytes: &[u8]) -> bool {
    let mut is_taken = false;
    for content_type in ["application/json", "application/x-www-form-urlencoded"] {
        let Some(call) = Lowstates::parse(content_type, bytes).filter(|call| call.local_call(false).is_some()) else {
            continue;
        };
        let user = call.username().map(String::from);
        let passed_on = Lowstates::parse(content_type, &call.asking_for_evidence("1"));
        assert_eq!(passed_on.unwrap().username(), user.as_deref(), "Salt would see another account");
        is_taken = true;
    }
    let Ok(accounts) = serde_json::from_slice(bytes) else { return is_taken };
    let permissions = salt::Entries::of(&accounts, "ann", &[], false).permissions(&[], &mut Vec::new());
    assert!(permissions.is_empty() || accounts.contains_key("ann") || accounts.contains_key("*"));
    is_taken || !permissions.is_empty()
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
