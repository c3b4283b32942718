//! The journal's thread: group commit, and the timers.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::batch::{self, Batch};
use super::{Message, Settings, Waiting};
use crate::clock;
use crate::store::{Result, Seq, Store, StoreError};

/// How often deadlines are looked at. They are a column, so nothing has to be scheduled or restored.
const DEADLINE_INTERVAL: Duration = Duration::from_millis(100);

/// Retention commits this often even when idle. That dates a crash, and finds out when a failed store works again.
const PULSE_INTERVAL: Duration = Duration::from_secs(2);

const TIDY_INTERVAL: Duration = Duration::from_secs(60);

/// A batch takes no more submissions once it holds this much, so that a transaction stays short.
const BATCH_BYTES: usize = 8 << 20;

pub struct Writer {
    pub store: Arc<dyn Store>,
    pub settings: Settings,
    pub committed: watch::Sender<Seq>,
    pub written: watch::Sender<(Instant, Option<StoreError>)>,
}

impl Writer {
    pub fn run(&self, messages: &Receiver<Message>) {
        let began = Instant::now();
        let (mut deadlines_at, mut pulse_at, mut tidy_at) = (began, began + PULSE_INTERVAL, began + TIDY_INTERVAL);
        // `write` logs any failure of these timed writes, and the next round tries again.
        loop {
            let (waiting, other) = gather(messages, deadlines_at.min(pulse_at));
            if !waiting.is_empty() {
                self.submit(waiting);
            }
            match other {
                Some(Message::Edit(edit)) => edit(self),
                Some(_) => break,
                None => {}
            }
            let now = Instant::now();
            if now >= pulse_at {
                let has_more = self.write(Batch::pulse).unwrap_or(false);
                // Reports get at least as much of the time as retention does.
                pulse_at = Instant::now() + if has_more { now.elapsed() } else { PULSE_INTERVAL };
            }
            // A failing store is tried only once a pulse: each attempt may keep senders waiting for a lock.
            let is_failing = self.is_failing();
            if now >= deadlines_at {
                if !is_failing && self.has_due() {
                    let _ = self.write(Batch::expire);
                }
                deadlines_at = Instant::now() + DEADLINE_INTERVAL;
            }
            if now >= tidy_at && !is_failing {
                let _ = self.write(Batch::tidy);
                tidy_at = now + TIDY_INTERVAL;
            }
        }
        if !self.is_failing() {
            let _ = self.write(|_| Ok(()));
        }
    }

    fn is_failing(&self) -> bool {
        self.written.borrow().1.is_some()
    }

    fn has_due(&self) -> bool {
        let due = self.store.read().and_then(|store| batch::due(&*store, &self.settings, clock::now(), 1));
        // If that cannot be read, let the write meet the error and report it.
        due.map_or(true, |due| !due.is_empty())
    }

    fn submit(&self, waiting: Vec<Waiting>) {
        // Only the pulse tries a silent store, so that senders do not wait for one attempt after another.
        let is_silent = matches!(self.written.borrow().1, Some(StoreError::Silent));
        let written = match is_silent {
            true => Err(StoreError::Silent),
            false => self.write(|batch| batch.submit(&waiting.iter().map(|one| &one.submission).collect::<Vec<_>>())),
        };
        // A sender that has gone away needs no answer.
        match written {
            Ok(answers) => {
                for (one, answer) in waiting.into_iter().zip(answers) {
                    let _ = one.answer.send(answer.map_err(Into::into));
                }
            }
            // The fault may lie with one submission, which must not fail its neighbours.
            Err(StoreError::Failed(_)) if waiting.len() > 1 => {
                waiting.into_iter().for_each(|one| self.submit(vec![one]))
            }
            Err(error) => {
                for one in waiting {
                    let _ = one.answer.send(Err(error.clone().into()));
                }
            }
        }
    }

    /// Runs `work` in one transaction, then tells readers.
    pub fn write<'a, T>(&'a self, work: impl FnOnce(&mut Batch<'a>) -> Result<T>) -> Result<T> {
        let written = self.store.write().and_then(|transaction| {
            // Read under the lock, so that times in the log ascend.
            let mut batch = Batch::begin(transaction, &self.settings, clock::now())?;
            if self.is_failing() || batch.silence() > 3 * PULSE_INTERVAL {
                batch.excuse_senders()?;
            }
            let result = work(&mut batch)?;
            let head = batch.commit()?;
            self.committed.send_if_modified(|seq| std::mem::replace(seq, head.seq) != head.seq);
            Ok(result)
        });
        match (self.written.send_replace((Instant::now(), written.as_ref().err().cloned())).1, &written) {
            (None, Err(error)) => tracing::error!(%error, "cannot write; reports are refused until this is mended"),
            (Some(_), Ok(_)) => tracing::info!("the store takes writes again"),
            _ => {}
        }
        written
    }
}

/// Waits until `until` for a first submission, and takes those behind it, up to any other kind of message.
fn gather(messages: &Receiver<Message>, until: Instant) -> (Vec<Waiting>, Option<Message>) {
    let first = match messages.recv_timeout(until.saturating_duration_since(Instant::now())) {
        Ok(message) => message,
        Err(RecvTimeoutError::Timeout) => return (Vec::new(), None),
        Err(RecvTimeoutError::Disconnected) => Message::Stop,
    };
    let (mut waiting, mut bytes) = (Vec::new(), 0);
    for message in std::iter::once(first).chain(messages.try_iter()) {
        let Message::Submit(one) = message else { return (waiting, Some(message)) };
        bytes += one.room.num_permits();
        waiting.push(one);
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    (waiting, None)
}
