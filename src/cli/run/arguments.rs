//! Arguments as the `salt` command reads them: YAML where that was surely meant, and otherwise the text as typed.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

/// `==` does not make a keyword argument.
static KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)^([^\d\W][\w.-]*)=([^=].*)?$").expect("a valid regex"));

/// YAML 1.1 wants a dot in a float, so `1e3` stays text.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[-+]?\d+|[-+]?\d+\.\d*(?:[eE][-+]\d+)?|\.\d+)$").expect("a valid regex"));

pub fn parse(words: &[String]) -> (Vec<Value>, Map<String, Value>) {
    let (mut positional, mut named) = (Vec::new(), Map::new());
    for word in words {
        match KEYWORD.captures(word) {
            Some(found) => drop(named.insert(found[1].into(), value(found.get(2).map_or("", |text| text.as_str())))),
            None => positional.push(value(word)),
        }
    }
    (positional, named)
}

fn value(word: &str) -> Value {
    let read = match word {
        "None" | "null" | "Null" | "NULL" | "~" => Some(Value::Null),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
        _ if word.contains(['\t', '\r', '\n']) => None,
        // Salt drops leading zeros, so `mode=0644` is 644 and not octal.
        _ if NUMBER.is_match(word) => word
            .parse::<i64>()
            .map(Value::from)
            .ok()
            .or_else(|| word.contains('.').then(|| word.parse::<f64>().ok().map(Value::from)).flatten()),
        _ if word.starts_with(['{', '[', '"', '\'']) => serde_saphyr::from_str(word).ok(),
        _ => None,
    };
    read.unwrap_or_else(|| word.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_are_read_as_salt_reads_them() {
        for (word, expected) in [
            ("slow", json!("slow")),
            ("7", json!(7)),
            ("0644", json!(644)),
            ("1.5", json!(1.5)),
            ("1.2.3", json!("1.2.3")),
            ("1e3", json!("1e3")),
            ("20261225024516401703", json!("20261225024516401703")),
            ("'7'", json!("7")),
            ("yes", json!(true)),
            ("None", json!(null)),
            ("[a, 2]", json!(["a", 2])),
            ("{a: {b: True}}", json!({ "a": { "b": true } })),
            ("echo a: b # c", json!("echo a: b # c")),
            ("[ -f x ] && echo", json!("[ -f x ] && echo")),
            ("a==b", json!("a==b")),
            ("echo a=b", json!("echo a=b")),
        ] {
            assert_eq!(parse(&[word.into()]), (vec![expected], Map::new()), "{word}");
        }
        let (positional, named) =
            parse(&["test=True".into(), "x".into(), r#"pillar={"n": 2}"#.into(), "empty=".into()]);
        assert_eq!(json!([positional, named]), json!([["x"], { "test": true, "pillar": { "n": 2 }, "empty": "" }]));
    }
}
