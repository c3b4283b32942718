//! StackEvents what is new in one stack, and in those nested in it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::answer::HeatError;
use super::api::HeatApi;
use super::cursor::{EventCursor, Fresh};
use super::history::{StackEvents, StackHistory};
use super::wire::{CREATE, Stack, StackEvent, State};
use crate::job::{Change, Draft, Report, Time, text};
use crate::system::clock;

/// A stack is read for this long after its last news, as two operations can look the same in the list.
const LINGER: Duration = Duration::from_secs(15);
/// And for this long, if the list says something that its events do not.
const DISAGREEMENT: Duration = Duration::from_secs(300);
const MAX_PASSES: usize = 4;

/// All that is remembered of one root stack. Stored, as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// As it was last listed.
    pub stack: Stack,
    pub is_gone: bool,
    /// Nothing more is expected of it while it is listed the same.
    pub is_settled: bool,
    /// When it last had news, on our clock.
    #[serde(rename = "stirred_at")]
    pub last_news_at: Time,
    /// Why its latest visit failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    #[serde(rename = "trails")]
    cursors: BTreeMap<String, EventCursor>,
    /// Nested stacks, as they were listed when they were last read.
    children: BTreeMap<String, Stack>,
    #[serde(rename = "story")]
    history: StackHistory,
}

#[derive(Default)]
pub struct News {
    pub drafts: Vec<Draft>,
    pub loss: Option<(Time, String)>,
    pub events: usize,
}

impl Bookmark {
    pub fn new(stack: Stack) -> Self {
        let (cursors, children, history) = Default::default();
        Self {
            stack,
            is_gone: false,
            is_settled: false,
            last_news_at: clock::now(),
            fault: None,
            cursors,
            children,
            history,
        }
    }

    /// For a stack with nothing to read. It only shows when the stack comes to be listed differently.
    pub fn idle(stack: Stack) -> Self {
        Self { is_settled: true, ..Self::new(stack) }
    }

    pub fn is_idle(&self) -> bool {
        self.is_settled && self.cursors.is_empty()
    }

    /// Gives the reports that tell its jobs, if this is news.
    pub fn set_fault(&mut self, fault: Option<String>) -> Vec<Draft> {
        if self.fault == fault {
            return Vec::new();
        }
        self.fault = fault;
        self.history
            .jids()
            .map(|jid| Report::for_known_job(jid.clone(), Change::Unreadable(self.fault.clone())))
            .collect()
    }

    /// Takes how the stack is listed now. None if it is not.
    pub fn list(&mut self, listed: Option<&Stack>) {
        let stack = listed.unwrap_or(&self.stack);
        if (stack, listed.is_none_or(Stack::is_deleted)) != (&self.stack, self.is_gone) {
            (self.is_gone, self.stack) = (listed.is_none_or(Stack::is_deleted), stack.clone());
            (self.is_settled, self.last_news_at) = (false, clock::now());
        }
    }

    /// A stack that is new to us is read from its first operation after `horizon`.
    pub async fn visit(&mut self, api: &HeatApi, horizon: Time) -> Result<News, HeatError> {
        let (mut readings, mut news) = (Vec::new(), News::default());
        let is_new = self.cursors.is_empty();
        // Taken first: an operation is overdue only if events that were read after its timeout do not end it.
        let now = clock::now();
        // Each stack is read after its owner, so an owner's end comes with all that led to it. A nested stack's
        // start may then be ahead of the owner's event that explains it, so it takes another pass.
        for _ in 0..MAX_PASSES {
            if !self.pass(api, &mut readings, &mut news).await? {
                break;
            }
        }
        if let Some(root) = readings.first_mut().filter(|_| is_new) {
            let is_start =
                |event: &StackEvent| event.event_time >= horizon && event.is_start() && event.is_own(&root.stack);
            let is_birth = |event: &StackEvent| is_start(event) && matches!(event.action(), CREATE | "ADOPT");
            if root.stack.creation_time >= horizon && !root.events.is_empty() && !root.events.iter().any(is_birth) {
                news.loss = Some(purge(&root.stack, root.stack.creation_time));
            }
            match root.events.first() {
                Some(first) if first.event_time >= horizon => root.is_after_gap = !is_start(first),
                _ => drop(root.events.drain(..root.events.iter().position(is_start).unwrap_or(root.events.len()))),
            }
        }
        for (index, reading) in readings.iter_mut().enumerate() {
            let has_own = reading.events.iter().any(|event| event.is_own(&reading.stack));
            if (has_own || reading.is_after_gap) && index == 0 {
                reading.detail = api.detail(&reading.stack).await?;
            }
            // The list is of now, and says nothing of an operation that has since been followed by another.
            let last_start = reading.events.iter().rfind(|event| event.is_start() && event.is_own(&reading.stack));
            let is_ahead = last_start
                .zip(reading.detail.as_ref())
                .is_some_and(|(start, detail)| detail.stack.stack_status.action != start.action());
            if (has_own || reading.is_after_gap) && !is_ahead && !reading.stack.is_deleted() {
                // Unless events were lost it only names those still to come, and must not hold up a verdict.
                let is_needed = reading.is_after_gap;
                reading.resources = api
                    .resources(&reading.stack)
                    .await
                    .or_else(|error| if is_needed { Err(error) } else { Ok(Vec::new()) })?;
            }
        }
        news.drafts = self.history.translate(readings, now);
        if news.events > 0 {
            self.last_news_at = now;
        }
        let is_unread = self.cursors.is_empty();
        let agrees = self.is_gone
            || (!is_unread && self.history.status().is_none_or(|status| *status == self.stack.stack_status));
        self.is_settled = !self.history.awaits(None, now)
            && now.since(self.last_news_at) > if agrees { LINGER } else { DISAGREEMENT };
        if self.is_settled && is_unread {
            let reason =
                format!("Heat listed the stack {}, but gave no event of it", text::one_line(&self.stack.stack_name));
            news.loss = Some((self.stack.changed_at(), reason));
        }
        Ok(news)
    }

    /// Adds to `readings`, from the root down. True if a nested stack has started something.
    async fn pass(
        &mut self,
        api: &HeatApi,
        readings: &mut Vec<StackEvents>,
        news: &mut News,
    ) -> Result<bool, HeatError> {
        let (mut queue, mut has_nested_start) = (VecDeque::from([self.stack.clone()]), false);
        let mut seen = std::collections::HashSet::from([self.stack.id.clone()]);
        while let Some(stack) = queue.pop_front() {
            let mut cursor = self.cursors.get(&stack.id).cloned().unwrap_or_default();
            let Fresh { events, purged_since } = cursor.advance(api.events(&stack, cursor.marker()).await?);
            if let Some(since) = purged_since.filter(|_| news.loss.is_none()) {
                news.loss = Some(purge(&stack, since));
            }
            has_nested_start |=
                stack.id != self.stack.id && events.iter().any(|event| event.is_start() && event.is_own(&stack));
            if !events.is_empty() {
                self.cursors.insert(stack.id.clone(), cursor);
            }
            news.events += events.len();

            let index = readings.iter().position(|reading| reading.stack.id == stack.id).unwrap_or_else(|| {
                readings.push(StackEvents {
                    stack: stack.clone(),
                    events: Vec::new(),
                    is_after_gap: false,
                    detail: None,
                    resources: Vec::new(),
                });
                readings.len() - 1
            });
            let reading = &mut readings[index];
            reading.is_after_gap |= purged_since.is_some();
            reading.events.extend(events);

            let now = clock::now();
            if reading.events.is_empty() && !self.history.awaits((stack.id != self.stack.id).then_some(&stack.id), now)
            {
                continue;
            }
            for child in api.children(&stack).await? {
                let is_named = |event: &StackEvent| {
                    event.physical_resource_id.as_ref().is_some_and(|id| [&child.id, &child.stack_name].contains(&id))
                };
                let may_have_news = self.children.get(&child.id) != Some(&child)
                    || child.stack_status.state != State::Complete
                    || reading.events.iter().any(is_named)
                    || self.history.awaits(Some(&child.id), now);
                if may_have_news && seen.insert(child.id.clone()) {
                    self.children.insert(child.id.clone(), child.clone());
                    queue.push_back(child);
                }
            }
        }
        Ok(has_nested_start)
    }
}

fn purge(stack: &Stack, since: Time) -> (Time, String) {
    (since, format!("Heat purged events of the stack {} before they were read", text::one_line(&stack.stack_name)))
}
