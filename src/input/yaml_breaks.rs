//! U+2028 and U+2029 in YAML.
//!
//! libyaml, and so Ruby and Python, follow YAML 1.1: these characters end a line, and indentation follows them. For our
//! parser, which follows YAML 1.2, they are ordinary text. So a line feed is added after them, and taken out of the value again.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Stands for a line feed among such characters. libyaml always escapes this one, so it is free.
const LINE_FEED: &str = "\u{85}";

pub fn add_line_feeds(document: &str) -> Cow<'_, str> {
    static BREAKS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?<header> [|>][0-9+-]+\n)?(?<breaks>\n*[\u2028\u2029][\n\u2028\u2029]*)(?<next>[ -] )";
        Regex::new(pattern).expect("a valid regex")
    });
    if !has_separator(document) {
        return document.into();
    }
    BREAKS.replace_all(document, |found: &Captures| {
        let (breaks, next) = (&found["breaks"], &found["next"]);
        match found.name("header") {
            // At the start of a block there is no line to keep them on, so they become empty lines.
            Some(header) => format!("{}{}{next}", header.as_str(), "\n".repeat(breaks.chars().count())),
            None => format!("{}\n{next}", breaks.replace('\n', LINE_FEED)),
        }
    })
}

/// For a scalar that is not in double quotes. In single quotes, the parser has made the added line feed a space.
pub fn remove_line_feeds(value: &str) -> Cow<'_, str> {
    static ADDED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\u0085\u2028\u2029]+)[\n ]").expect("a valid regex"));
    ADDED.replace_all(value, |found: &Captures| found[1].replace(LINE_FEED, "\n"))
}

fn has_separator(text: &str) -> bool {
    text.contains('\u{2028}') || text.contains('\u{2029}')
}
