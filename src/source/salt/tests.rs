//! The parts of the Salt source. Whole recordings are replayed through a server in the integration tests.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use proptest::prelude::*;
use rmpv::Value as Packed;
use serde_json::{Value, json};

use super::bus::backlog::{Backlog, Taken};
use super::bus::frame::{BusFrame, Damage};
use super::bus::{json, msgpack};
use super::testing::split;
use super::*;
use crate::job::testing::{id, seeded};
use crate::job::{ConnectionChange, MinionStatus, Outcome, Return, StepStatus, Time};
use crate::source::SourceCounters;

fn recording(version: &str, name: &str) -> (Vec<u8>, Value) {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/recordings/salt-{version}"));
    let read = |extension| std::fs::read(dir.join(format!("{name}.{extension}"))).unwrap();
    (read("ipc.bin"), serde_json::from_slice(&read("json")).unwrap())
}

fn tags(frames: &[Result<BusFrame, Damage>]) -> Vec<&str> {
    frames.iter().flatten().map(BusFrame::tag).collect()
}

fn pack(value: &Packed) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).unwrap();
    bytes
}

fn frame(tag: &str, size: usize) -> BusFrame {
    BusFrame::from_body(&[tag.as_bytes(), b"\n\n", &vec![0; size]].concat()).unwrap()
}

fn outcome(data: Value) -> Outcome {
    let Value::Object(data) = data else { panic!("not a map") };
    returns::outcome(&mut BusEvent::new(String::new(), data), &Jids::default()).0
}

fn returned(data: Value) -> Return {
    Return::new(&id("a"), outcome(data))
}

proptest! {
#![proptest_config(seeded(200))]

#[test]
fn both_framings_split_the_same_however_the_bytes_are_cut(version in "3006\\.29|3008\\.4", piece in 1..600usize) {
    let (bytes, truth) = recording(&version, "failing_state");
    let frames = split(&bytes, piece);
    prop_assert!(frames.iter().all(Result::is_ok));
    prop_assert_eq!(&json!(tags(&frames)), &truth["ipc_tags"]);
}

#[test]
fn garbage_between_frames_loses_no_frame(
    version in "3006\\.29|3008\\.4",
    garbage in prop::collection::vec(any::<u8>(), 5..200),
    piece in 1..300usize,
) {
    let (bytes, _) = recording(&version, "ping");
    let clean = split(&bytes.repeat(2), piece);
    let damaged = split(&[&bytes[..], &garbage, &bytes].concat(), piece);
    prop_assert_eq!(tags(&damaged), tags(&clean));
    prop_assert_eq!(damaged.len(), clean.len() + 1);
}
}

#[test]
fn a_frame_above_the_limit_is_passed_over() {
    let (ping, truth) = recording("3008.4", "ping");
    let frames = split(&[b"\x82\xa4head\x80\xa4body\xc6\x7f\0\0\0", &ping[..]].concat(), 7);
    assert_eq!(frames[0], Err(Damage::TooLarge(0x7f00_0000)));
    assert_eq!(json!(tags(&frames)), truth["ipc_tags"]);
}

#[test]
fn what_json_has_no_type_for_is_spelled_out() {
    let constant = pack(&Packed::Array(vec!["NOT_SET".into(), Packed::Nil]));
    let odd = Packed::Map(vec![
        (1.into(), f64::NEG_INFINITY.into()),
        ("1".into(), Packed::Binary(b"text".to_vec())),
        (Packed::Nil, Packed::Binary(vec![0xff])),
        ("$serde_json::private::Number".into(), "x".into()),
        ("when".into(), Packed::Ext(78, b"20200102T03:04:05.000006".to_vec())),
        ("constant".into(), Packed::Ext(79, constant)),
        ("other".into(), Packed::Ext(5, vec![0xff])),
    ]);
    let expected = json!({
        "1": "-Infinity",
        "1#2": "text",
        "null": { "$base64": "/w==" },
        "#$serde_json::private::Number": "x",
        "when": "2020-01-02T03:04:05.000006",
        "constant": { "$constant": ["NOT_SET", null] },
        "other": { "$ext": 5, "$base64": "/w==" },
    });
    assert_eq!(msgpack::Decoder::default().decode(&pack(&odd)).unwrap(), expected);
}

#[test]
fn pythons_json_is_read_with_its_bare_words() {
    let decoded = json::decode(br#"{"NaN \" NaN": [NaN, -Infinity, 1]}"#).unwrap();
    assert_eq!(decoded, json!({ "NaN \" NaN": ["NaN", "-Infinity", 1] }));
}

#[test]
fn chosen_jids_look_like_salts_and_never_repeat() {
    let chosen: Vec<_> = (0..1000).map(|_| jids::choose()).collect();
    assert!(chosen.is_sorted_by(|earlier, later| earlier < later) && chosen.iter().all(|jid| jid.len() == 20));
}

#[test]
fn a_jid_finds_its_way_back_to_its_own_master_only() {
    let plain = Jids::default();
    let east = Jids { prefix: "east-".into() };
    for (jids, ours, salt_jid) in [
        (&plain, "1", Some("1")),
        (&plain, "salt:1", Some("1")),
        (&east, "east-1", Some("1")),
        (&east, "salt:east-1", Some("1")),
        (&east, "1", None),
    ] {
        assert_eq!(jids.salt_jid(&Jid::lossy(ours)), salt_jid, "{ours}");
    }
}

#[test]
fn nesting_past_the_limit_is_cut_and_said_so() {
    // As deep as Python's msgpack will go.
    let data = [&b"\x81\xa6return"[..], &[0x91; 500], &[0xc0]].concat();
    let mut event = BusEvent::decode(&BusFrame::from_body(&[b"tag\n\n", &data[..]].concat()).unwrap()).unwrap();
    let (outcome, _) = returns::outcome(&mut event, &Jids::default());
    assert_eq!(outcome.value.to_string(), format!(r#"{}"VALUE_TOO_DEEP"{}"#, "[".repeat(100), "]".repeat(100)));
    assert!(outcome.truncated.unwrap().contains("nested deeper than 100"));
}

#[test]
fn states_become_steps_in_run_order() {
    let outcome = outcome(json!({ "fun": "state.apply", "retcode": 2, "return": {
        "service_|-c_|-nginx_|-running": { "result": false, "comment": "One or more requisite failed: b", "__run_num__": 2 },
        "pkg_|-a_|-vim_|-installed": { "result": true, "changes": { "vim": 9 }, "duration": 1.5, "__run_num__": 0 },
        "cmd_|-b_|-make_|-run": { "result": false, "comment": ["two", "lines"], "changes": {}, "__run_num__": 1 },
    }}));
    let steps: Vec<_> = outcome.steps.iter().map(|step| (&*step.id, &*step.name, step.status, step.changed)).collect();
    use StepStatus::*;
    assert_eq!(steps, [("a", "vim", Succeeded, true), ("b", "make", Failed, false), ("c", "nginx", Skipped, false)]);
    assert_eq!(Return::new(&id("a"), outcome).reason.unwrap(), "b: two");
}

#[test]
fn only_a_state_run_fails_by_returning_text() {
    for (fun, status) in [("state.sls", MinionStatus::Failed), ("state.show_states", MinionStatus::Succeeded)] {
        assert_eq!(returned(json!({ "fun": fun, "retcode": 0, "return": ["base"] })).status, status);
    }
}

#[test]
fn a_look_up_does_not_take_on_the_outcome_that_it_found() {
    let found =
        json!({ "outputter": "highstate", "data": { "a": { "pkg_|-a_|-a_|-installed": { "result": false } } } });
    let returned = returned(json!({ "fun": "runner.jobs.lookup_jid", "success": true, "return": found }));
    assert_eq!(returned.status, MinionStatus::Succeeded);
}

#[test]
fn a_return_of_which_nothing_is_left_is_no_success() {
    let states = json!({ "pkg_|-a_|-a_|-installed": { "result": "VALUE_TRIMMED" } });
    let returned = returned(json!({ "retcode": "VALUE_TRIMMED", "success": "VALUE_TRIMMED", "return": states }));
    assert!(returned.status == MinionStatus::Failed && returned.truncated.is_some());
}

#[test]
fn state_test_is_a_dry_run() {
    let states = json!({ "pkg_|-a_|-a_|-installed": { "result": true, "changes": { "a": 1 } } });
    assert!(!returned(json!({ "fun": "state.test", "return": states })).changed);
}

#[test]
fn several_functions_fail_if_any_does_by_name_or_by_position() {
    let fun = json!(["test.ping", "cmd.run"]);
    for data in [
        json!({ "fun": fun, "retcode": { "test.ping": 0, "cmd.run": 4 }, "return": { "test.ping": true, "cmd.run": "" } }),
        json!({ "fun": fun, "retcode": [0, 4], "success": [true, false], "return": [true, ""] }),
    ] {
        let returned = returned(data);
        assert_eq!((returned.retcode, returned.reason.unwrap().as_str()), (Some(4), "cmd.run: exit code 4"));
    }
}

fn small_backlog() -> (Backlog, Arc<SourceCounters>) {
    let counters = Arc::<SourceCounters>::default();
    (Backlog::new(10_000, counters.clone()), counters)
}

async fn drain(backlog: &Backlog) -> Vec<String> {
    backlog.close();
    let mut taken = Vec::new();
    while let Some(next) = backlog.take().await {
        match next {
            Taken::Events(frames) => taken.extend(frames.iter().map(|frame| frame.tag().to_owned())),
            Taken::Change(ConnectionChange::Up { .. }) => taken.push("up".into()),
            Taken::Change(ConnectionChange::Down { reason, .. }) => taken.push(reason.to_string()),
        }
    }
    taken
}

#[tokio::test(start_paused = true)]
async fn a_full_backlog_first_drops_overtaken_progress() {
    let (backlog, counters) = small_backlog();
    let began = tokio::time::Instant::now();
    backlog.push(frame("salt/job/j/prog/b/0", 1000)).await;
    for index in 0..100 {
        backlog.push(frame(&format!("salt/job/j/prog/a/{index}"), 1000)).await;
    }
    let taken = drain(&backlog).await;
    assert_eq!((taken[0].as_str(), taken.last().unwrap().as_str()), ("salt/job/j/prog/b/0", "salt/job/j/prog/a/99"));
    assert_eq!(counters.coalesced.load(Relaxed), 101 - taken.len() as u64);
    assert_eq!((began.elapsed(), counters.dropped.load(Relaxed)), (Duration::ZERO, 0));
}

#[tokio::test(start_paused = true)]
async fn then_it_pauses_for_less_than_the_master_allows_and_only_then_drops_and_says_so() {
    let (backlog, counters) = small_backlog();
    let began = tokio::time::Instant::now();
    for index in 0..100 {
        backlog.push(frame(&format!("salt/job/j/ret/m{index}"), 5000)).await;
    }
    assert_eq!((began.elapsed(), counters.dropped.load(Relaxed)), (Duration::from_secs(40), 98));
    assert!(matches!(backlog.take().await, Some(Taken::Events(frames)) if frames.len() == 2));
    backlog.push(frame("salt/job/j/ret/after", 5000)).await;
    let expected = ["events were dropped, because the store did not keep up", "up", "salt/job/j/ret/after"];
    assert_eq!(drain(&backlog).await, expected);
}

#[tokio::test]
async fn a_flapping_connection_does_not_grow_the_backlog() {
    let (backlog, _) = small_backlog();
    for millis in 0..1000 {
        let at = Time::from_millis(millis);
        backlog.push_change(ConnectionChange::Down { at, reason: format!("down {millis}").into() });
        backlog.push_change(ConnectionChange::Up { at });
    }
    assert_eq!(drain(&backlog).await, ["down 0", "up"]);
}
