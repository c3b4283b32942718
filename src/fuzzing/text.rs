//! The parsers of what people type, and of what jobs print.

use std::rc::Rc;

use jiff::tz::TimeZone;

use crate::input::glob::Globs;
use crate::input::terminal::{Stroke, TerminalLine, TerminalText};
use crate::input::time::parse_time;
use crate::input::units::{parse_age, parse_size, parse_timeout};
use crate::job::{MAX_TIMEOUT, Time};
use crate::redact::{Fingerprints, Key, Rules, StoredKey, StoredSecrets, StreamRedactor};
use crate::store::{Cursor, Location, find_password};

/// The job is known to have it.
pub const SECRET: &str = "plum-orchard";

/// A zero byte ends a part.
pub fn output(bytes: &[u8]) -> bool {
    thread_local! {
        static KEY: Rc<Key> = Key::new(&StoredKey::random().unwrap()).unwrap().into();
    }
    let text = String::from_utf8_lossy(bytes);
    let mut known = Fingerprints::new(KEY.with(Rc::clone), StoredSecrets::default());
    let (mut stream, rules) = (StreamRedactor::default(), Rules::default());
    StreamRedactor::default().redact(&format!("password={SECRET}"), true, &rules, &mut known);
    let parts = text.split('\0').map(|part| (part, false)).chain([("", true)]);
    let stored: String = parts.map(|(part, is_last)| stream.redact(part, is_last, &rules, &mut known)).collect();
    assert!(!stored.contains(SECRET) && !stream.is_holding(), "{stored}");

    let (mut terminal, mut line) = (TerminalText::default(), TerminalLine::default());
    let strokes: Vec<_> = text.split('\0').flat_map(|part| terminal.read(part)).collect();
    assert_eq!(strokes, TerminalText::default().read(&text.replace('\0', "")), "it depends on how the text was cut");
    for &stroke in &strokes {
        assert!(!matches!(stroke, Stroke::Print(c, _) if c.is_control() && c != '\t'));
        line.draw(stroke, ());
    }
    !strokes.is_empty()
}

/// Globs, a cursor, or a stream's whole query.
pub fn filter(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(cursor) = text.parse::<Cursor>() {
        assert!(cursor.to_string() == text && i64::try_from(cursor.seq).is_ok());
        assert!((0..text.len()).all(|end| text[..end].parse::<Cursor>().is_err()), "it can be cut short");
    }
    if let Ok(filter) = crate::http::parse_filter(&text) {
        filter.possible_types();
    }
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

/// A duration, a size, a time, an argument of `jobtide run`, the end of a PostgreSQL URL, or its password file.
pub fn setting(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let timeout = parse_timeout(&text).inspect(|timeout| assert!(!timeout.is_zero() && *timeout <= MAX_TIMEOUT));
    let time = parse_time(&text, &TimeZone::UTC, Time::from_millis(1_800_000_000_000));
    let (positional, named) = crate::cli::parse_arguments(&[text.to_string()]);
    assert_eq!(positional.len() + named.len(), 1);

    let store = Location::parse(format!("postgres://ann:{SECRET}@{text}").into());
    let shown = store.as_ref().map_or_else(|error| format!("{error:#}"), |store| format!("{store} {store:?}"));
    assert!(!shown.contains(SECRET) || text.contains("plum"), "{shown}");
    let password = find_password(&text, &"postgres://ann@db/jobs".parse().unwrap());
    [timeout.is_ok(), parse_age(&text).is_ok(), parse_size(&text).is_ok(), time.is_ok(), store.is_ok()].contains(&true)
        || password.is_some()
        || !named.is_empty()
}
