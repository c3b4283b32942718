//! Valid input for each parser, to be damaged.

use std::path::Path;

use serde_json::json;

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

pub fn salt_socket() -> Vec<Vec<u8>> {
    [recordings("salt-3006.29", ".bin"), recordings("salt-3008.4", ".bin")].concat()
}

pub fn salt_api() -> Vec<Vec<u8>> {
    let line = |frame: salt::BusFrame| format!("{} {}\n", frame.tag(), json!({ "data": salt::data(&frame) }));
    let lines = |bytes: &Vec<u8>| salt::split(bytes, usize::MAX).into_iter().flatten().map(line).collect::<String>();
    recordings("salt-3008.4", ".bin").iter().map(lines).map(Into::into).collect()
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

pub fn cursors() -> Vec<Vec<u8>> {
    texts(&["0-00000000", "42-0a1b2c3d", "9223372036854775807-ffffffff"])
}

pub fn filters() -> Vec<Vec<u8>> {
    texts(&["web1, db1", "web*,db?", r"a\,b\*", "web[1-3],[!a-c]x,[]-]"])
}
