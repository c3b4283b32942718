//! Valid input for each parser, to be damaged.

use std::path::Path;

use serde_json::json;

use super::text::SECRET;
use crate::source::salt::testing as salt;

/// Worth putting anywhere, as they mean something to some parser.
pub const WORDS: &[&str] = &[
    "$serde_json::private::Number",
    "{ \"$serde_json::private::RawValue\":\"1\"}",
    "\"\\u0024serde_json::private::Number\":\"x\",",
    "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
    "]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]",
    "VALUE_TRIMMED",
    "password=hunter22",
    "\"token\":\"abcdefgh\",",
    "18446744073709551615",
    "1e999",
    "NaN",
    "\\u0000",
    "\\ud800",
    "\u{feff}",
    "é",
    "\r\n",
    "&a ",
    "*a",
    "<<: ",
    "[!a-c]",
    "\u{2028}  ",
    "\x1b[",
    "_IN_PROGRESS",
    SECRET,
];

fn recordings(dir: &str, ending: &str) -> Vec<Vec<u8>> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings").join(dir).read_dir().unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    let all = paths.iter().filter(|path| path.to_string_lossy().ends_with(ending));
    all.map(|path| std::fs::read(path).unwrap()).filter(|bytes| (1..20_000).contains(&bytes.len())).collect()
}

fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|&text| text.into()).collect()
}

/// Each small event of the recordings that makes a report, alone. Whole recordings would be a hundred times slower to try.
fn salt_events(version: &str) -> impl Iterator<Item = salt::BusFrame> {
    let frames = recordings(version, ".bin").into_iter().flat_map(|bytes| salt::split(&bytes, usize::MAX)).flatten();
    frames.filter(|frame| frame.data.len() < 1200 && !salt::reports(std::slice::from_ref(frame)).is_empty())
}

pub fn salt_socket() -> Vec<Vec<u8>> {
    let framed = |frame: salt::BusFrame| {
        let body = [frame.tag().as_bytes(), b"\n\n", &frame.data].concat();
        [b"\x82\xa4head\x80\xa4body\xc5", &u16::try_from(body.len()).unwrap().to_be_bytes()[..], &body].concat()
    };
    let with_length = |bytes: Vec<u8>| [&u32::try_from(bytes.len()).unwrap().to_be_bytes()[..], &bytes].concat();
    salt_events("salt-3006.29").map(framed).map(with_length).chain(salt_events("salt-3008.4").map(framed)).collect()
}

pub fn salt_api() -> Vec<Vec<u8>> {
    let line = |frame: salt::BusFrame| format!("{} {}\n", frame.tag(), json!({ "data": salt::data(&frame) }));
    salt_events("salt-3008.4").map(line).map(Into::into).collect()
}

pub fn salt_access() -> Vec<Vec<u8>> {
    texts(&[
        r#"[{"client":"local","tgt":"*","fun":"state.apply","arg":["a"],"kwarg":{"test":true},"username":"ann"}]"#,
        "client=local_async&tgt=web*&fun=test.ping&arg=1&timeout=5&username=ann",
        r#"{"ann":["test.*",{"web*":["state.sls",{"test.arg":{"args":["ok.*",null],"kwargs":{"a":"b"}}}]},"@jobs"]}"#,
        r#"{"*":[{"L@a,b":"test.ping"}],"ops%":[".*"]}"#,
    ])
}

pub fn heat() -> Vec<Vec<u8>> {
    texts(&[
        "root 01 root CREATE_IN_PROGRESS a\nroot 02 web CREATE_FAILED no quota\n\nroot 03 root CREATE_FAILED b\n\
         root 04 root ROLLBACK_IN_PROGRESS c\nroot 05 root ROLLBACK_COMPLETE d",
        "root 01 root UPDATE_IN_PROGRESS a\nroot 02 child UPDATE_IN_PROGRESS b\nchild 02 child CREATE_IN_PROGRESS c\n\n\
         child 03 db CREATE_COMPLETE d\nchild 04 child CREATE_COMPLETE e\nroot 05 root DELETE_IN_PROGRESS f",
    ])
}

pub fn output() -> Vec<Vec<u8>> {
    texts(&[
        "as plum-\0orchard\npassword=nov\0ember1 ok\n{\"token\": \"two words\"} --password x postgres://me:pw@db\n",
        "\x1b[1;3\x001mred\x1b[0m 10%\r20%\x1b[K\x08\t\x1b[38;5;200mż\x1b]0;title\x07\npassword: |\n  a\n<token>b</token>",
    ])
}

pub fn puppet() -> Vec<Vec<u8>> {
    recordings("puppet", "")
}

pub fn reports() -> Vec<Vec<u8>> {
    texts(&[
        r#"{"type":"published","jid":"j","fun":"deploy","arg":["token=abcdefgh",{"n":1.5}],"minions":["a","b"],"timeout":120,"open":true}
        {"type":"minion-started","jid":"j","minion":"a"}
        {"type":"minion-progress","jid":"j","minion":"a","step":"abcdefgh","done":1,"total":3}
        {"type":"closed","jid":"j","status":"failed","reason":"halted"}"#,
        r#"[{"type":"minion-returned","jid":"j","minion":"a","retcode":"2","return":{"stderr":"no a at 10:00:00","n":[1,{}]},
        "steps":[{"id":"s","status":"failed","comment":"--password x","changes":{"diff":"+a"},"duration_ms":1.5}]}]"#,
    ])
}

pub fn filters() -> Vec<Vec<u8>> {
    let query = "type=finished,timed-out&status=failed&minion=web*";
    texts(&["web1, db1", "web*,db?", r"a\,b\*", "web[1-3],[!a-c]x,[]-]", "42-0a1b2c3d", query])
}

pub fn settings() -> Vec<Vec<u8>> {
    let url = "db:5,[::1]/jobs?sslmode=require&port=1&keepalives_count=3";
    texts(&["1h 30m", "1.5GiB", "2027-01-02 03:04", "pillar={a: [1, 'b']}", url, r"db:*:jobs:ann:a\:b"])
}
