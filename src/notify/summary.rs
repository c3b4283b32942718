//! Any number of events as one message. Each is counted, and those that are alike share a row.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::chat::{Message, Row};
use super::notice::{MAX_NAMES, Notice, Subject, Wording, utc};
use crate::job::{Time, text};
use crate::store::Cursor;

/// The room for rows, and the share of it that is for minions' names.
const ROW_BYTES: usize = 2_800;
const NAME_BYTES: usize = 1_000;
const MAX_ROWS: usize = 20;
/// Events of further kinds are only counted.
const MAX_KINDS: usize = 1000;
/// Each change of a further minion counts, even if a later one has replaced it.
const MAX_SUBJECTS: usize = 20_000;

pub struct Summary {
    wording: Wording,
    /// The first event and the last.
    span: Option<[(Cursor, Time); 2]>,
    events: usize,
    by_headline: BTreeMap<String, usize>,
    /// By headline, topic and cause.
    kinds: HashMap<(String, String, Option<String>), Kind>,
    /// Of each minion's condition and each source. Only that gets a row, or a broken machine could be called ok.
    latest: HashMap<Subject, Notice>,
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
        let (by_headline, kinds, latest) = Default::default();
        Self { wording, span: None, events: 0, by_headline, kinds, latest }
    }

    pub fn events(&self) -> u64 {
        self.events as u64
    }

    pub fn extend(&mut self, notices: Vec<Notice>) {
        for notice in notices {
            let position = (notice.cursor, notice.time);
            self.span.get_or_insert([position; 2])[1] = position;
            self.events += 1;
            let has_room = |subject: &Subject| self.latest.len() < MAX_SUBJECTS || self.latest.contains_key(subject);
            match notice.subject.clone().filter(has_room) {
                Some(subject) => drop(self.latest.insert(subject, notice)),
                None => self.add(notice),
            }
        }
    }

    fn add(&mut self, notice: Notice) {
        *self.by_headline.entry(notice.headline.clone()).or_default() += 1;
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

    /// With its `webhook-id`. None if there was no event.
    pub fn into_message(mut self) -> Option<(String, Message)> {
        let [(first, since), (last, until)] = self.span?;
        let mut latest: Vec<_> = std::mem::take(&mut self.latest).into_values().collect();
        latest.sort_by_key(|notice| notice.cursor.seq);
        latest.into_iter().for_each(|notice| self.add(notice));
        let mut kinds: Vec<_> = self.kinds.into_values().collect();
        if self.events == 1 {
            return Some((first.to_string(), kinds.pop()?.first.message));
        }

        let counted: usize = self.by_headline.values().sum();
        let mut counts: Vec<_> = self.by_headline.into_iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let counts: Vec<_> = counts.iter().map(|(headline, count)| format!("{count} × {headline}")).collect();
        let period = format!("From {} to {}", utc(since), utc(until));
        let (title, mut lines) = match &counts[..] {
            [_] | [_, _] => (counts.join(", "), vec![period]),
            _ => (format!("{counted} events"), vec![counts.join(", "), period]),
        };
        if counted < self.events {
            lines.push(format!("These replace {} in that time.", text::count(self.events - counted, "earlier change")));
        }
        let is_about_fleet = kinds.iter().all(|kind| matches!(kind.first.subject, Some((_, Some(_)))));
        let link = self.wording.url(if is_about_fleet { "/minions" } else { "/" });
        let urgency = kinds.iter().map(|kind| kind.first.message.urgency).max().unwrap_or_default();
        let rows = rows(kinds, &self.wording);
        Some((format!("{first}_{last}"), Message { title, lines, rows, total: (counted, "event"), link, urgency }))
    }
}

/// Bad news and large kinds get the room. Their rows are then in order of time.
fn rows(mut kinds: Vec<Kind>, wording: &Wording) -> Vec<Row> {
    kinds.sort_by_key(|kind| (Reverse((kind.first.message.urgency, kind.count)), kind.last.seq));
    kinds.truncate(MAX_ROWS);
    let mut rows: Vec<_> =
        kinds.iter().map(|kind| (kind.last.seq, kind.row(wording, NAME_BYTES / kinds.len()))).collect();
    let mut bytes = 0;
    rows.retain(|(_, row)| {
        bytes += row.text.len();
        bytes <= ROW_BYTES
    });
    rows.sort_by_key(|&(last, _)| last);
    rows.into_iter().map(|(_, row)| row).collect()
}

impl Kind {
    fn row(&self, wording: &Wording, name_bytes: usize) -> Row {
        let Notice { message, headline, topic, cause, subject, .. } = &self.first;
        let is_condition = matches!(subject, Some((_, Some(_))));
        let mut text = match self.count {
            1 => message.title.clone(),
            count if is_condition => format!("{count} × {headline}"),
            count => format!("{count} × {headline}: {topic}"),
        };
        if let Some(cause) = cause {
            if !cause.reason.is_empty() {
                text = format!("{text}: {}", wording.chat.quote(&cause.reason));
            }
            let has_room = |&count: &usize| wording.first_names(&cause.minions, count).len() <= name_bytes;
            let shown = (MAX_NAMES..=cause.minions.len()).rfind(has_room).unwrap_or(MAX_NAMES);
            let names = match self.count {
                _ if cause.minions.is_empty() => None,
                1 if is_condition => None,
                1 => Some(wording.names(&cause.minions, cause.count)),
                _ if cause.count <= shown => Some(wording.first_names(&cause.minions, shown)),
                // One minion can be in several of the events, so their number is not known.
                _ => Some(format!("such as {}", wording.first_names(&cause.minions, shown))),
            };
            text.extend(names.map(|names| format!(" ({names})")));
        }
        if let Some(url) = &message.link {
            text =
                format!("{text} {}", wording.chat.link(url, if self.count == 1 { "open" } else { "open the first" }));
        }
        Row { text, count: self.count }
    }
}
