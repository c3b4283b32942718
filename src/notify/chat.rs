//! A message for people, as Slack and ntfy take it. Mattermost and Rocket.Chat take Slack's.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::webhook::Payload;
use crate::job::text;

/// Slack advises at most 4,000 characters, and ntfy makes a file of more than 4,096 bytes. Rocket.Chat takes 5,000.
const MAX_BYTES: usize = 3_600;
const MAX_QUOTE_BYTES: usize = 200;

/// Not seen, but it keeps a chat from recognising a mention or a link.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chat {
    Slack,
    Ntfy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Good,
    #[default]
    Neutral,
    Bad,
}

/// Whatever a job said is in it only by [`Chat::quote`].
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub title: String,
    pub lines: Vec<String>,
    /// As many of these are shown as fit.
    pub rows: Vec<Row>,
    /// How many things the rows are about, with those that have no row, and what one of them is called.
    pub total: (usize, &'static str),
    pub link: Option<String>,
    pub urgency: Urgency,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub text: String,
    pub count: usize,
}

impl Chat {
    /// A job's text on one short line, where it can mention nobody and make no link.
    pub fn quote(self, text: &str) -> String {
        let mut safe = String::new();
        let line = text::one_line(text);
        let mut chars = line.chars().peekable();
        while let Some(c) = chars.next() {
            if safe.len() >= MAX_QUOTE_BYTES {
                safe.push('…');
                break;
            }
            match (self, c) {
                (Self::Slack, '&') => safe.push_str("&amp;"),
                (Self::Slack, '<') => safe.push_str("&lt;"),
                (Self::Slack, '>') => safe.push_str("&gt;"),
                (Self::Slack, '`') => safe.push('\''),
                // These turn the direction of the text around them.
                (_, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') => safe.push(char::REPLACEMENT_CHARACTER),
                _ => safe.push(c),
            }
            // Mattermost and Rocket.Chat find `@name` and `[text](url)` in any text, and ntfy's apps find addresses.
            match (c, chars.peek()) {
                ('@', _) | (']', Some('(')) | (':', Some('/')) => safe.push(ZERO_WIDTH_SPACE),
                _ => {}
            }
        }
        // As code, so that `web*` or `__init__` is not taken for emphasis.
        if self == Self::Slack && !safe.is_empty() { format!("`{safe}`") } else { safe }
    }

    pub fn link(self, url: &str, label: &str) -> String {
        match self {
            Self::Slack => format!("<{}|{label}>", url.replace('&', "&amp;").replace('|', "%7C")),
            Self::Ntfy => url.into(),
        }
    }

    pub(super) fn payload(self, id: String, message: &Message) -> Payload {
        let Message { title, link, urgency, .. } = message;
        let body = self.body(message);
        if self == Self::Slack {
            let text = format!("{title}\n{body}");
            let json =
                json!({ "text": text.trim_end(), "parse": "none", "unfurl_links": false, "unfurl_media": false });
            return Payload::json(id, json.to_string());
        }
        let (priority, tag) = match urgency {
            Urgency::Bad => ("high", "rotating_light"),
            Urgency::Neutral => ("default", "information_source"),
            Urgency::Good => ("default", "white_check_mark"),
        };
        let mut headers = vec![("title", header_text(title)), ("priority", priority.into()), ("tags", tag.into())];
        headers.extend(link.clone().map(|link| ("click", link)));
        Payload { id, content_type: "text/plain; charset=utf-8", headers, body }
    }

    fn body(self, message: &Message) -> String {
        let link = message.link.as_ref().map(|url| self.link(url, "Open in jobtide"));
        let mut lines = message.lines.clone();
        let used: usize = lines.iter().chain(&link).chain([&message.title]).map(|line| line.len() + 1).sum();
        let mut room = MAX_BYTES.saturating_sub(used);
        let (mut left_out, noun) = message.total;
        for row in &message.rows {
            let line = format!("• {}", row.text);
            let Some(rest) = room.checked_sub(line.len() + 1) else { continue };
            room = rest;
            left_out = left_out.saturating_sub(row.count);
            lines.push(line);
        }
        if left_out > 0 {
            lines.push(format!("• and {}", text::count(left_out, &format!("more {noun}"))));
        }
        lines.extend(link);
        lines.join("\n")
    }
}

/// ntfy decodes RFC 2047 in a header. So text that only looks encoded must be encoded too.
fn header_text(text: &str) -> String {
    if text.is_ascii() && !text.contains("=?") { text.into() } else { format!("=?UTF-8?B?{}?=", STANDARD.encode(text)) }
}
