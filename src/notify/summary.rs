//! Any number of events as one message. Each is counted, and those that are alike share a row.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::chat::{Message, Row, Urgency};
use super::notice::{Notice, Wording, utc};
use crate::job::Time;
use crate::store::Cursor;

const MAX_ROWS: usize = 8;
/// Events of further kinds are only counted.
const MAX_KINDS: usize = 1000;

pub struct Summary {
    wording: Wording,
    /// The first event and the last.
    span: Option<[(Cursor, Time); 2]>,
    by_headline: BTreeMap<String, usize>,
    /// By headline, topic and cause.
    kinds: HashMap<(String, String, Option<String>), Kind>,
    urgency: Urgency,
}

/// Events that are alike.
struct Kind {
    /// With the minions of them all in its cause.
    first: Notice,
    last: Cursor,
    count: usize,
}

impl Summary {
    pub fn new(wording: Wording) -> Self {
        Self { wording, span: None, by_headline: BTreeMap::new(), kinds: HashMap::new(), urgency: Urgency::Good }
    }

    pub fn events(&self) -> u64 {
        self.by_headline.values().sum::<usize>() as u64
    }

    pub fn extend(&mut self, notices: Vec<Notice>) {
        for notice in notices {
            let position = (notice.cursor, notice.time);
            self.span.get_or_insert([position; 2])[1] = position;
            *self.by_headline.entry(notice.headline.clone()).or_default() += 1;
            self.urgency = self.urgency.max(notice.message.urgency);

            let cause = notice.cause.as_ref().map(|cause| cause.key.clone());
            let key = (notice.headline.clone(), notice.topic.clone(), cause);
            if let Some(kind) = self.kinds.get_mut(&key) {
                kind.last = notice.cursor;
                kind.count += 1;
                if let Some((all, own)) = kind.first.cause.as_mut().zip(notice.cause) {
                    all.add(own);
                }
            } else if self.kinds.len() < MAX_KINDS {
                self.kinds.insert(key, Kind { last: notice.cursor, count: 1, first: notice });
            }
        }
    }

    /// With its `webhook-id`. None if there was no event.
    pub fn into_message(self) -> Option<(String, Message)> {
        let [(first, since), (last, until)] = self.span?;
        let events: usize = self.by_headline.values().sum();
        let mut kinds: Vec<_> = self.kinds.into_values().collect();
        if events == 1 {
            return Some((first.to_string(), kinds.pop()?.first.message));
        }
        // Bad news and large kinds get the rows. These are then in order of time, so the last says how things stand.
        kinds.sort_by_key(|kind| (Reverse((kind.first.message.urgency, kind.count)), kind.last.seq));
        kinds.truncate(MAX_ROWS);
        kinds.sort_by_key(|kind| kind.last.seq);

        let mut counts: Vec<_> = self.by_headline.into_iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let counts: Vec<_> = counts.iter().map(|(headline, count)| format!("{count} × {headline}")).collect();
        let period = format!("From {} to {}", utc(since), utc(until));
        let (title, lines) = match &counts[..] {
            [_] | [_, _] => (counts.join(", "), vec![period]),
            _ => (format!("{events} events"), vec![counts.join(", "), period]),
        };
        let rows = kinds.iter().map(|kind| kind.row(&self.wording)).collect();
        let link = self.wording.url("/");
        let message = Message { title, lines, rows, total: (events, "event"), link, urgency: self.urgency };
        Some((format!("{first}_{last}"), message))
    }
}

impl Kind {
    fn row(&self, wording: &Wording) -> Row {
        let Notice { message, headline, topic, cause, .. } = &self.first;
        let mut text = match self.count {
            1 => message.title.clone(),
            count => format!("{count} × {headline}: {topic}"),
        };
        if let Some(cause) = cause {
            if !cause.reason.is_empty() {
                text = format!("{text}: {}", wording.chat.quote(&cause.reason));
            }
            if !cause.minions.is_empty() {
                // One minion can be in several of the events, so only a single event says how many minions there are.
                let names = match self.count {
                    1 => wording.names(&cause.minions, cause.count),
                    _ if cause.count == cause.minions.len() => wording.names(&cause.minions, 0),
                    _ => format!("such as {}", wording.names(&cause.minions, 0)),
                };
                text = format!("{text} ({names})");
            }
        }
        if let Some(url) = &message.link {
            text =
                format!("{text} {}", wording.chat.link(url, if self.count == 1 { "open" } else { "open the first" }));
        }
        Row { text, count: self.count }
    }
}
