use crate::job::{Change, MinionStatus, Output};

const STARTED: &str = r#"{"type":"minion-started","jid":"j","minion":"a"}"#;

fn parse(body: &[u8]) -> Result<Vec<crate::job::Report>, super::Invalid> {
    super::parse(body, &crate::redact::Redactor::default())
}

fn error(body: &str) -> String {
    parse(body.as_bytes()).unwrap_err().to_string()
}

fn returned(fields: &str) -> crate::job::Return {
    let body = format!(r#"{{"type":"minion-returned","jid":"j","minion":"a",{fields}}}"#);
    match parse(body.as_bytes()).unwrap().remove(0).change {
        Change::Returned(_, returned) => returned,
        other => panic!("{other:?}"),
    }
}

#[test]
fn bodies_are_read_as_people_save_them() {
    let pretty = STARTED.replace(',', ",\r\n  ");
    let utf16: Vec<u8> = format!("\u{feff}{STARTED}\r\n{STARTED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for body in [
        format!("{STARTED}\n{STARTED}").into_bytes(),
        format!("\u{feff}\r\n{STARTED}\r\n\r\n\u{feff}{STARTED}\r\n").into_bytes(),
        format!("[\n{pretty},\n{pretty}\n]\n").into_bytes(),
        format!("{pretty}{pretty}").into_bytes(),
        utf16,
    ] {
        assert_eq!(parse(&body).unwrap().len(), 2, "{}", String::from_utf8_lossy(&body));
    }
}

#[test]
fn an_error_names_its_line_and_field() {
    let returned = |fields: &str| format!(r#"{{"type":"minion-returned","jid":"j","minion":"a",{fields}}}"#);
    let published = |fields: &str| format!(r#"{{"type":"published","jid":"j",{fields}}}"#);
    let deep = |levels| returned(&format!(r#""retcode":0,"return":{}{}"#, "[".repeat(levels), "]".repeat(levels)));
    assert!(parse(deep(100).as_bytes()).is_ok());
    for (third_line, expected) in [
        (r#"{"jid":"j"}"#, "line 3: field `type` is missing"),
        (r#"{"type":"started","jid":"j"}"#, "line 3: field `type` must be one of published, minion-started,"),
        (r#"{"type":"closed","jid":".."}"#, "line 3: field `jid` must not be `.` or `..`"),
        (&published(r#""minions":["a",{}]"#), "line 3: field `minions[1]` must be text, not an object"),
        (&published(r#""minions":"a""#), "line 3: field `minions` must be a list"),
        (&published(r#""timeout":-1"#), "line 3: field `timeout` must be a number of seconds"),
        (&published(r#""expect_next":-1"#), "line 3: field `expect_next` must be a number of seconds from 0"),
        (&published(r#""expect_next":1e12"#), "line 3: field `expect_next` must be a number of seconds from 0"),
        (&published(r#""expect_next":5,"fun":"f""#), "line 3: field `expect_next` needs `fun` and `minions`"),
        (&published(r#""expect_next":5,"minions":["a"]"#), "line 3: field `expect_next` needs `fun` and `minions`"),
        (&published(r#""timout":5"#), "line 3: field `timout` is unknown"),
        (r#"{"type":"minion-progress","jid":"j","minion":"a","done":4,"total":3}"#, "line 3: field `done` is 4, above"),
        (r#"{"type":"minion-returned","jid":"j","minion":"a"}"#, "line 3: field `retcode` is missing"),
        (&returned(r#""retcode":"ok""#), "line 3: field `retcode` must be a whole"),
        (&returned(r#""retcode":0,"steps":[{"id":"x"}]"#), "line 3: field `steps[0].status`"),
        (&deep(101), "line 3: field `return` has nesting deeper than 100"),
        (&deep(100_000), "line 3: field `return` has nesting deeper than 100"),
        (&format!(r#"{{"arg":[{}0]}}"#, "0,".repeat(1_000_001)), "line 3: it holds more than 1000000 values"),
        (&format!(r#"{{"arg":"\"{}"}}"#, "0,".repeat(1_000_001)), "line 3: field `type` is missing"),
        ("7", "line 3: expected a JSON object"),
        ("{'type':1}", "line 3: invalid JSON"),
        (r#"{"return": {"żółć": NaN}}"#, "line 3: invalid JSON: `NaN` is no JSON number"),
        ("[{\"return\": [\n-Infinity]}]", "line 4: invalid JSON: `Infinity` is no JSON number"),
        (r#"{"type":"closed""#, "line 3: the JSON that starts here never ends"),
    ] {
        let found = error(&format!("{STARTED}\r\n\r\n{third_line}\r\n"));
        assert!(found.starts_with(expected), "{found}");
    }
    assert!(error(&format!("[\n{STARTED},\n{{}}\n]")).starts_with("line 3: field `type`"));
    assert!(error(" \n").contains("is empty"));
    assert!(parse(b"\n{\"jid\":\"caf\xe9\"}").unwrap_err().to_string().starts_with("line 2: the text is not UTF-8"));
}

#[test]
fn quoted_numbers_and_flags_mean_what_they_say() {
    assert_eq!(returned(r#""retcode":"3""#).retcode, Some(3));
    assert_eq!(returned(r#""retcode":3.0"#).retcode, Some(3));
    assert_eq!(returned(r#""success":"False""#).status, MinionStatus::Failed);
    let salt_style = parse(br#"{"type":"closed","jid":20261225024516401703}"#).unwrap();
    assert_eq!(salt_style[0].jid.as_str(), "20261225024516401703");
}

#[test]
fn a_return_is_kept_exactly() {
    let value = format!(r#"{{"z":1208925819614629174706176,"a":1.10,"nul":"\u0000","long":"{}"}}"#, "x".repeat(5000));
    let returned = returned(&format!(r#""retcode":0,"return":{value}"#));
    assert!(returned.inline.is_none() && returned.packed.len() < 500);
    assert_eq!(Output::unpack(&returned.packed).unwrap().value.get(), value);
}
