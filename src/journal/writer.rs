//! The journal's thread: group commit, and the timers.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::batch::WriteBatch;
use super::clocks::Clocks;
use super::group_commit::Senders;
use super::rewinds::{STORE_WENT_BACK, StepDetector};
use super::slices::UnfinishedBodies;
use super::uptime::Uptime;
use super::{JournalSettings, Message, Queued, Receipt, RecentEvents};
use crate::job::{Refusal, Time};
use crate::store::{Cursor, Result, Seq, Store, StoreError};
use crate::system::clock;

/// Deadlines are polled from a column, so nothing has to be scheduled or restored.
const DEADLINE_INTERVAL: Duration = Duration::from_millis(100);

/// Even an idle journal commits this often. That dates a crash, and shows when a failed store works again.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);

const TIDY_INTERVAL: Duration = Duration::from_secs(60);

const UPGRADE_STEPS_AT_START: usize = 20;

/// A batch takes no more submissions once it holds this much, so that a transaction stays short.
const BATCH_BYTES: usize = 8 << 20;

const SMALL_BATCH_BYTES: usize = 64 << 10;

/// A batch this large may be slow without anything being wrong.
const LARGE_BATCH_BYTES: usize = 1 << 20;

/// One for each submission.
type Answers = Vec<Result<Receipt, Refusal>>;

pub struct Writer {
    store: Arc<dyn Store>,
    settings: JournalSettings,
    pub committed: watch::Sender<Seq>,
    pub last_write: watch::Sender<(Instant, Option<StoreError>)>,
    pub recent: RecentEvents,
    pub unfinished: UnfinishedBodies,
    pub senders: Arc<Senders>,
    uptime: RefCell<Uptime>,
    steps: RefCell<StepDetector>,
    /// The head after the last commit. None until the first write has succeeded.
    last_head: Cell<Option<Cursor>>,
    /// False once no job of an older format is left to bring up to date.
    is_upgrading: Cell<bool>,
}

/// What one round hands on to the next.
pub struct Schedule {
    deadlines_at: Instant,
    heartbeat_at: Instant,
    tidy_at: Instant,
    /// Nothing that was submitted before this is left in the queue.
    dequeued_until: Time,
}

impl Schedule {
    pub fn new() -> Self {
        let now = Instant::now();
        let (heartbeat_at, tidy_at) = (now + HEARTBEAT_INTERVAL, now + TIDY_INTERVAL);
        Self { deadlines_at: now, heartbeat_at, tidy_at, dequeued_until: clock::now() }
    }
}

/// What one round takes from the queue.
#[derive(Default)]
struct Gathered {
    waiting: Vec<Queued>,
    bytes: usize,
    /// An edit or the stop, which ends the batch.
    other: Option<Message>,
    /// Nothing that was submitted before this is left in the queue.
    dequeued_until: Option<Time>,
}

impl Writer {
    pub fn new(store: Arc<dyn Store>, settings: JournalSettings) -> Self {
        Self {
            store,
            settings,
            committed: watch::Sender::new(0),
            last_write: watch::Sender::new((Instant::now(), None)),
            recent: RecentEvents::default(),
            unfinished: UnfinishedBodies::default(),
            senders: Arc::default(),
            uptime: Uptime::at_start().into(),
            steps: StepDetector::new(clock::now()).into(),
            last_head: None.into(),
            is_upgrading: true.into(),
        }
    }

    /// Reads the wall clock, and notices if it was set back. A step forward looks like a pause, and is treated as one.
    fn now(&self) -> Time {
        let now = clock::now();
        if let Some(step) = self.steps.borrow_mut().step_back(now) {
            self.uptime.borrow_mut().follow_step_back(step);
        }
        now
    }

    /// Makes the first write. On a full disk that can wait, and the server answers reads meanwhile.
    pub fn resume(&self) -> Result<()> {
        self.write(|_| Ok(())).or_else(|error| if self.store.is_full() { Ok(()) } else { Err(error) })
    }

    /// Done before the server answers. Older jobs follow while it runs.
    pub fn upgrade_newest_jobs(&self) {
        for _ in 0..UPGRADE_STEPS_AT_START {
            if !self.upgrade() {
                break;
            }
        }
    }

    /// True if there is more to do. After a failure, the next heartbeat tries again.
    fn upgrade(&self) -> bool {
        if !self.is_upgrading.get() || self.is_failing() {
            return false;
        }
        let Ok(has_more) = self.write(WriteBatch::upgrade_jobs) else { return false };
        self.is_upgrading.set(has_more);
        has_more
    }

    pub fn run(&self, messages: &Receiver<Message>) {
        let mut schedule = Schedule::new();
        loop {
            self.senders.wait_for_the_rest();
            let patience = schedule.deadlines_at.min(schedule.heartbeat_at).saturating_duration_since(Instant::now());
            if self.round(messages, patience, &mut schedule).is_break() {
                return;
            }
        }
    }

    /// Writes what is in the queue, or comes within `patience`. Then it makes the timed writes that are due.
    pub fn round(&self, messages: &Receiver<Message>, patience: Duration, schedule: &mut Schedule) -> ControlFlow<()> {
        let mut gathered = Gathered::wait(messages, patience);
        if !gathered.waiting.is_empty() {
            self.submit_gathered(&mut gathered, messages);
        }
        schedule.dequeued_until = gathered.dequeued_until.unwrap_or(schedule.dequeued_until);
        if gathered.bytes >= LARGE_BATCH_BYTES {
            let now = self.now();
            self.uptime.borrow_mut().tick_after_large_batch(now);
        }
        match gathered.other {
            Some(Message::Edit(edit)) => edit(self),
            Some(_) => {
                if !self.is_failing() {
                    let _ = self.write(|_| Ok(()));
                }
                return ControlFlow::Break(());
            }
            None => {}
        }
        self.make_timed_writes(schedule);
        ControlFlow::Continue(())
    }

    /// `write` logs any failure of these, and a later round tries again.
    fn make_timed_writes(&self, schedule: &mut Schedule) {
        let Schedule { deadlines_at, heartbeat_at, tidy_at, dequeued_until } = schedule;
        let now = Instant::now();
        if now >= *heartbeat_at {
            let has_more = self.write(WriteBatch::heartbeat).unwrap_or(false) | self.upgrade();
            // Reports get at least as much of the time as these do.
            *heartbeat_at = Instant::now() + if has_more { now.elapsed() } else { HEARTBEAT_INTERVAL };
        }
        // A failing store is tried only once a heartbeat: each attempt may keep senders waiting for a lock.
        let is_failing = self.is_failing();
        if now >= *deadlines_at {
            if !is_failing && !self.store.is_full() {
                self.check_deadlines(self.unfinished.earliest().map_or(*dequeued_until, |at| at.min(*dequeued_until)));
            }
            *deadlines_at = Instant::now() + DEADLINE_INTERVAL;
        }
        if now >= *tidy_at && !is_failing {
            let _ = self.write(WriteBatch::tidy);
            *tidy_at = now + TIDY_INTERVAL;
        }
    }

    fn is_failing(&self) -> bool {
        self.last_write.borrow().1.is_some()
    }

    /// Writes only if a deadline has passed, or there is a pause for the clocks to leave out.
    fn check_deadlines(&self, dequeued_until: Time) {
        let now = self.now();
        let has_paused = self.uptime.borrow_mut().tick(now);
        let written_until = self.uptime.borrow_mut().written_until(now, dequeued_until);
        let is_any_due = || -> Result<bool> {
            let store = self.store.read()?;
            let until = Clocks::load(&store)?.due_until(written_until);
            Ok(!store.due(&until, 1)?.is_empty()
                || !store.due_expectations(&until, 1)?.is_empty()
                || !store.due_output(&until, 1)?.is_empty())
        };
        // If the read fails, let the write meet the error and report it.
        if has_paused || is_any_due().unwrap_or(true) {
            // The write may find that the clock has been set back.
            let _ = self.write(|batch| batch.expire(written_until.min(batch.now)));
        }
    }

    fn submit_gathered(&self, gathered: &mut Gathered, messages: &Receiver<Message>) {
        let began = Instant::now();
        let written = self.write_submissions(|batch| {
            // More may have come while another node had the lock.
            gathered.take_waiting(messages);
            batch.submit(&Vec::from_iter(gathered.waiting.iter().map(|one| &one.submission)))
        });
        // Beside much work, a commit is cheap, and the next senders can be read meanwhile.
        let worth_saving = if gathered.bytes < SMALL_BATCH_BYTES { began.elapsed() } else { Duration::ZERO };
        self.senders.committed(gathered.waiting.len(), worth_saving);
        self.answer(std::mem::take(&mut gathered.waiting), written);
    }

    fn write_submissions(&self, work: impl FnOnce(&mut WriteBatch) -> Result<Answers>) -> Result<Answers> {
        // Only the heartbeat tries a silent store, so that senders do not wait for one attempt after another.
        let is_silent = matches!(self.last_write.borrow().1, Some(StoreError::Silent));
        if is_silent { Err(StoreError::Silent) } else { self.write(work) }
    }

    fn answer(&self, waiting: Vec<Queued>, written: Result<Answers>) {
        // A sender that has gone away needs no answer.
        match written {
            Ok(answers) => {
                for (one, answer) in waiting.into_iter().zip(answers) {
                    let _ = one.answer.send(answer.map_err(Into::into));
                }
            }
            // The fault may lie with one submission, which must not fail its neighbours.
            Err(StoreError::Failed(_) | StoreError::Rejected(_)) if waiting.len() > 1 => {
                for one in waiting {
                    let written = self.write_submissions(|batch| batch.submit(&[&one.submission]));
                    self.answer(vec![one], written);
                }
            }
            Err(error) => {
                for one in waiting {
                    let _ = one.answer.send(Err(error.clone().into()));
                }
            }
        }
    }

    /// Runs `work` in one transaction, then tells readers.
    pub fn write<'a, T>(&'a self, work: impl FnOnce(&mut WriteBatch<'a>) -> Result<T>) -> Result<T> {
        let written = self.store.write().and_then(|transaction| {
            // Read under the lock, so that times in the log ascend.
            let now = self.now();
            let mut batch = WriteBatch::begin(transaction, &self.settings, now)?;
            self.repair_rewinds(&mut batch)?;
            let pause = self.uptime.borrow_mut().pause(now, self.store.is_full());
            let pause = pause.map(|pause| batch.record_pause(pause)).transpose()?;
            if self.last_head.get().is_none() {
                batch.resume()?;
            }
            let result = work(&mut batch)?;
            let head = batch.commit(&self.recent)?;
            self.last_head.set(Some(head));
            self.uptime.borrow_mut().committed(now, pause.as_ref());
            self.committed.send_if_modified(|seq| std::mem::replace(seq, head.seq) != head.seq);
            Ok(result)
        });
        self.record_outcome(written.as_ref().err());
        written
    }

    fn repair_rewinds(&self, batch: &mut WriteBatch) -> Result<()> {
        let committed_at = self.uptime.borrow().committed_at;
        let has_lost_commits = self.last_head.get().map_or(Ok(false), |head| batch.has_lost(head, committed_at))?;
        batch.follow_clock_step_back()?;
        if has_lost_commits {
            self.uptime.borrow_mut().lose_commits(STORE_WENT_BACK);
            batch.record_lost_commits()?;
        }
        Ok(())
    }

    /// Publishes how the latest write ended, and logs when writes begin or cease to fail.
    fn record_outcome(&self, error: Option<&StoreError>) {
        match error {
            // The store works, and has only refused this one write.
            None | Some(StoreError::Rejected(_)) => {}
            Some(error) => self.uptime.borrow_mut().cannot_write(error.to_string()),
        }
        let (_, previous) = self.last_write.send_replace((Instant::now(), error.cloned()));
        match (previous, error) {
            (None, Some(error @ StoreError::Rejected(_))) => tracing::warn!(%error, "a write was not made"),
            (None, Some(error)) => tracing::error!(%error, "cannot write; reports are refused until this is mended"),
            (None | Some(StoreError::Rejected(_)), None) | (Some(_), Some(_)) => {}
            (Some(_), None) => tracing::info!("the store takes writes again"),
        }
    }
}

impl Gathered {
    /// Waits for a message, and takes those behind it too.
    fn wait(messages: &Receiver<Message>, patience: Duration) -> Self {
        let mut gathered = Self::default();
        match messages.recv_timeout(patience) {
            Ok(message) => gathered.add(message),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => gathered.add(Message::Stop),
        }
        gathered.take_waiting(messages);
        gathered
    }

    /// Stops at a message that is no submission, or when the batch is full.
    fn take_waiting(&mut self, messages: &Receiver<Message>) {
        let began_at = clock::now();
        while self.other.is_none() && self.bytes < BATCH_BYTES {
            let Ok(message) = messages.try_recv() else {
                self.dequeued_until = Some(began_at);
                return;
            };
            self.add(message);
        }
    }

    fn add(&mut self, message: Message) {
        match message {
            Message::Submit(one) => {
                self.bytes += one.room.num_permits();
                self.dequeued_until = Some(one.queued_at);
                self.waiting.push(one);
            }
            other => self.other = Some(other),
        }
    }
}
