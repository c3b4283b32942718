//! Arguments as the `salt` command reads them: YAML where that was surely meant, and otherwise the text as typed.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

/// `==` does not make a keyword argument.
static KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)^([^\d\W][\w.-]*)=([^=].*)?$").expect("a valid regex"));

/// YAML 1.1 wants a dot in a float, so `1e3` stays text.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[-+]?\d+|0x[0-9a-fA-F]+|[-+]?\d+\.\d*(?:[eE][-+]\d+)?|\.\d+)$").expect("a valid regex")
});

pub fn parse(words: &[String]) -> (Vec<Value>, Map<String, Value>) {
    let mut positional = Vec::new();
    let mut named = Map::new();
    for word in words {
        match KEYWORD.captures(word) {
            Some(found) => drop(named.insert(found[1].into(), value(found.get(2).map_or("", |text| text.as_str())))),
            None => positional.push(value(word)),
        }
    }
    (positional, named)
}

fn value(word: &str) -> Value {
    match word {
        "None" => Value::Null,
        _ if word.is_empty() || word.contains(['\t', '\r', '\n']) => word.into(),
        _ if word.starts_with(['{', '[', '"', '\'']) => yaml(word).unwrap_or_else(|| word.into()),
        _ => scalar(word),
    }
}

/// An unquoted scalar, by the rules of Salt's loader and not those of any YAML library.
fn scalar(word: &str) -> Value {
    let number = match word {
        "" | "null" | "Null" | "NULL" | "~" => return Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => return true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => return false.into(),
        _ if !NUMBER.is_match(word) => None,
        _ if word.contains('.') => word.parse::<f64>().ok().map(Value::from),
        _ if let Some(hex) = word.strip_prefix("0x") => i64::from_str_radix(hex, 16).ok().map(Value::from),
        // Leading zeros are dropped, so `mode=0644` is 644 and not octal. A jid is too long, and stays text.
        _ => word.parse::<i64>().ok().map(Value::from),
    };
    number.unwrap_or_else(|| word.into())
}

/// None unless all of `text` is one YAML value.
fn yaml(text: &str) -> Option<Value> {
    // `"a": b` parses as a map, which Salt takes for one only in braces.
    crate::input::yaml::parse(text, scalar).ok().filter(|value| !value.is_object() || text.starts_with('{'))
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
            (
                "{b: 0644, c: y, d: 'no', e: [010, 1e3, 0x1F]}",
                json!({ "b": 644, "c": "y", "d": "no", "e": [10, "1e3", 31] }),
            ),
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
