//! Turns reports into events, durably. Nothing is acknowledged, and no reader is woken, before its commit.
//!
//! One thread takes whatever is waiting and writes it in one transaction, so a busy server pays for one sync per
//! batch and an idle one answers at once. The same thread acts on deadlines. It keeps no job between batches.

mod batch;
mod clocks;
mod fleet;
mod fleet_news;
mod group_commit;
mod jobs;
mod launches;
mod lease;
mod limits;
mod loaded_output;
mod log;
mod metrics;
mod missed_runs;
mod outages;
mod output;
mod printing;
mod pushed;
mod recent;
mod retention;
mod rewinds;
mod secrets;
mod slices;
mod unsuccessful;
mod upgrade;
mod uptime;
mod writer;

#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};
use tokio::time::Instant;

use crate::job::{
    Call, ConnectionChange, Job, MinionId, Node, Refusal, Report, Source, SourceKind, SourcePolicy, Time,
};
use crate::redact::Rules;
use crate::store::{AuditEntry, Cursor, Seq, Snapshot, Store, StoreError, Transaction};
pub use fleet::FleetSettings;
use group_commit::Senders;
pub use loaded_output::OutputSignal;
pub use log::Envelope;
pub use metrics::JobMetrics;
pub use pushed::{Pushed, SenderCheck};
pub use recent::RecentEvents;
pub use retention::Retention;
use slices::UnfinishedBodies;
use writer::Writer;

/// The size of the queue. When it is full, senders wait.
const QUEUE_BYTES: u32 = 64 << 20;

/// The size that an edit counts as. Each edit needs its own sync, so only a few may wait.
const EDIT_BYTES: usize = 64 << 10;

/// How long a sender waits for room in the queue before it is told to try again.
const QUEUE_WAIT: Duration = Duration::from_secs(10);

/// How long an action waits for its entry in the audit trail.
const AUDIT_WAIT: Duration = Duration::from_secs(3);

/// Even an idle journal writes every two seconds.
const STUCK_AFTER: Duration = Duration::from_secs(12);

#[derive(Clone, Debug)]
pub struct JournalSettings {
    /// The silence allowed per minion, for jobs that set none.
    pub job_timeout: Duration,
    /// The sources that this server connects to. Their jobs' deadlines wait while they are down.
    pub configured: Vec<Source>,
    pub node: Node,
    /// No other server can open the store.
    pub is_single_node: bool,
    pub retention: Retention,
    /// The public URL's path, for the links in events.
    pub root: String,
    pub policies: BTreeMap<SourceKind, SourcePolicy>,
    /// Reads that from the call of a job that was stored in an older format.
    pub asks_for_dry_run: fn(SourceKind, &Call) -> Option<bool>,
    /// Whether anyone may be reading only a part of a job.
    pub has_limited_readers: fn(&Snapshot) -> Result<bool, StoreError>,
    pub redaction: Rules,
    /// The bytes of output that are kept for each minion of a job.
    pub output_limit: u64,
    pub output_signal: OutputSignal,
    pub fleet: FleetSettings,
    pub metrics: JobMetrics,
}

impl JournalSettings {
    fn pushes(&self, kind: SourceKind) -> bool {
        self.policies.get(&kind) == Some(&SourcePolicy::Pushes)
    }

    fn senders(&self) -> impl Iterator<Item = Source> {
        self.policies.keys().filter(|&&kind| self.pushes(kind)).map(|&kind| kind.into())
    }

    /// Whether one kind's reports count toward a job that `owner` began.
    fn may_join(&self, kind: SourceKind, owner: SourceKind) -> bool {
        kind == owner || (self.pushes(kind) && self.pushes(owner))
    }
}

/// What one sender hands in. It is taken whole or not at all.
#[derive(Clone, Debug)]
pub enum Submission {
    Reports(Source, Arc<[Report]>),
    /// It may be taken only in part, so send it through [`Journal::push`].
    Pushed(Pushed),
    ConnectionChange(Source, ConnectionChange),
    Polled(Source, Arc<Polled>),
    /// Reports from about this time are lost, for this reason.
    Loss(Source, Time, String),
    /// Recovery has ended for all outages up to this time, so deadlines may fire.
    CaughtUp(Source, Time),
    /// These minions are retired, from one source or from all. The receipt says how many were listed.
    Forget(Option<Source>, Vec<MinionId>),
}

impl Submission {
    fn reports(&self) -> Vec<&Report> {
        match self {
            Self::Reports(_, reports) => reports.iter().collect(),
            Self::Pushed(pushed) => pushed.reports().collect(),
            Self::Polled(_, polled) => polled.reports.iter().collect(),
            Self::ConnectionChange(..) | Self::Loss(..) | Self::CaughtUp(..) | Self::Forget(..) => Vec::new(),
        }
    }
}

/// Reports from a polled source, with the bookmark that moves past them. They are stored together, and only if the
/// bookmark is still `from`. So neither a crash nor a second node can skip or repeat a report.
#[derive(Debug, Default)]
pub struct Polled {
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub reports: Vec<Report>,
    /// The source has lost its history after this time, for this reason.
    pub loss: Option<(Time, String)>,
}

// Its fields have plain comments, because doc comments would enter the OpenAPI document.
/// The reports are durable.
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Receipt {
    pub accepted: usize,
    pub duplicates: usize,
    // Returns that differ from the minion's first, and were kept beside it.
    pub other_returns: usize,
    // After the last event that the submission made.
    pub cursor: Cursor,
    // The shortest timeout of the jobs reported on, in seconds. It tells a sender how often to send a sign of life.
    pub timeout: Option<f64>,
    // The last pushed reports, for which the transaction had no room.
    #[serde(skip)]
    left: usize,
}

impl Receipt {
    fn empty(cursor: Cursor) -> Self {
        Self { accepted: 0, duplicates: 0, other_returns: 0, cursor, timeout: None, left: 0 }
    }

    fn count(&mut self, is_news: bool) {
        self.accepted += usize::from(is_news);
        self.duplicates += usize::from(!is_news);
    }

    fn note_timeout(&mut self, job: &Job) {
        let timeout = job.timeout.as_secs_f64();
        self.timeout = Some(self.timeout.map_or(timeout, |shortest| shortest.min(timeout)));
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SubmitError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the store is not keeping up")]
    Overloaded,
    #[error("the server is stopping")]
    Stopping,
    #[error("the first {stored} reports were stored, and then {cause}")]
    Partly { stored: usize, cause: Box<Self> },
}

enum Message {
    Submit(Queued),
    Edit(Edit),
    Stop,
}

type Edit = Box<dyn FnOnce(&Writer) + Send>;

struct Queued {
    submission: Submission,
    queued_at: Time,
    answer: oneshot::Sender<Result<Receipt, SubmitError>>,
    room: OwnedSemaphorePermit,
}

#[derive(Clone)]
pub struct Journal {
    /// Bounded by `room`, in bytes: every message except `Stop` holds a permit.
    queue: mpsc::Sender<Message>,
    room: Arc<Semaphore>,
    node: Node,
    is_single_node: bool,
    pub metrics: JobMetrics,
    /// In microseconds.
    lag: Arc<AtomicU64>,
    committed: watch::Receiver<Seq>,
    pub recent: RecentEvents,
    unfinished: UnfinishedBodies,
    senders: Arc<Senders>,
    /// When the latest write ended, and how.
    last_write: watch::Receiver<(Instant, Option<StoreError>)>,
}

pub struct JournalThread {
    queue: mpsc::Sender<Message>,
    thread: JoinHandle<()>,
}

impl Journal {
    /// Records the time that the server was down, then starts writing. Blocks.
    pub fn start(store: Arc<dyn Store>, settings: JournalSettings) -> anyhow::Result<(Self, JournalThread)> {
        let (journal, writer, messages) = Self::resume(store, settings)?;
        let thread = std::thread::Builder::new().name("journal".into()).spawn(move || writer.run(&messages))?;
        let queue = journal.queue.clone();
        Ok((journal, JournalThread { queue, thread }))
    }

    /// Makes the first writes. The caller must then run the writer on the messages.
    fn resume(
        store: Arc<dyn Store>,
        settings: JournalSettings,
    ) -> Result<(Self, Writer, mpsc::Receiver<Message>), StoreError> {
        let (queue, messages) = mpsc::channel();
        let JournalSettings { node, is_single_node, .. } = settings;
        let metrics = settings.metrics.clone();
        let writer = Writer::new(store, settings);
        let committed = writer.committed.subscribe();
        let last_write = writer.last_write.subscribe();
        let (recent, unfinished, senders) = (writer.recent.clone(), writer.unfinished.clone(), writer.senders.clone());
        writer.resume()?;
        writer.upgrade_newest_jobs();
        let room = Arc::new(Semaphore::new(QUEUE_BYTES as usize));
        let journal = Self {
            queue,
            room,
            lag: Arc::default(),
            node,
            is_single_node,
            metrics,
            committed,
            recent,
            unfinished,
            senders,
            last_write,
        };
        Ok((journal, writer, messages))
    }

    /// Returns once the submission is durable.
    pub async fn submit(&self, submission: Submission) -> Result<Receipt, SubmitError> {
        // Fail fast only on a shared store: a slow local one is just busy with a large batch.
        if !self.is_single_node && matches!(self.failure(), Some(StoreError::Silent)) {
            return Err(StoreError::Silent.into());
        }
        let began = Instant::now();
        let weight = size_of::<Queued>() + submission.reports().into_iter().map(Report::weight).sum::<usize>();
        let (answer, answered) = oneshot::channel();
        let room = self.make_room(weight).await?;
        let waiting = Queued { submission, queued_at: crate::system::clock::now(), answer, room };
        self.senders.arrive(|| self.queue.send(Message::Submit(waiting)).map_err(|_| SubmitError::Stopping))?;
        let answer = answered.await.map_err(|_| SubmitError::Stopping)?;
        self.lag.store(began.elapsed().as_micros().try_into().unwrap_or(u64::MAX), Relaxed);
        answer
    }

    /// Runs a small write that makes no event, in turn with the others, and returns once it is durable.
    pub async fn edit<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut Transaction) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, SubmitError> {
        let room = self.make_room(EDIT_BYTES).await?;
        let (answer, answered) = oneshot::channel();
        let edit = Box::new(move |writer: &Writer| {
            let _ = answer.send(writer.write(|batch| edit(&mut batch.store)));
            drop(room);
        });
        self.queue.send(Message::Edit(edit)).map_err(|_| SubmitError::Stopping)?;
        Ok(answered.await.map_err(|_| SubmitError::Stopping)??)
    }

    /// A store that is full or stuck must not stop a kill. So a failure is only logged, together with the entry.
    pub async fn audit(&self, entry: AuditEntry) {
        let stored = entry.clone();
        let added = tokio::time::timeout(AUDIT_WAIT, self.edit(move |store| store.add_to_audit_trail(&stored))).await;
        if let Err(error) = added.unwrap_or(Err(SubmitError::Overloaded)) {
            tracing::error!(%error, entry = %serde_json::json!(entry), "the audit trail may lack an entry");
        }
    }

    async fn make_room(&self, weight: usize) -> Result<OwnedSemaphorePermit, SubmitError> {
        // A submission that is larger than the whole queue gets the queue to itself.
        let room = self.room.clone().acquire_many_owned(u32::try_from(weight).unwrap_or(u32::MAX).min(QUEUE_BYTES));
        let room = tokio::time::timeout(QUEUE_WAIT, room).await.map_err(|_| SubmitError::Overloaded)?;
        room.map_err(|_| SubmitError::Stopping)
    }

    /// The newest event that this journal has committed. Closes if the journal's thread ends.
    pub fn committed(&self) -> watch::Receiver<Seq> {
        self.committed.clone()
    }

    /// How long the latest submission took.
    pub fn lag(&self) -> Duration {
        Duration::from_micros(self.lag.load(Relaxed))
    }

    pub fn queued_bytes(&self) -> usize {
        QUEUE_BYTES as usize - self.room.available_permits()
    }

    /// Why the latest write failed, or `Silent` if a write is stuck.
    pub fn failure(&self) -> Option<StoreError> {
        let (at, failure) = self.last_write.borrow().clone();
        failure.or_else(|| (at.elapsed() > STUCK_AFTER).then_some(StoreError::Silent))
    }
}

impl JournalThread {
    /// Writes what is already waiting, then ends. Blocks.
    pub fn stop(self) {
        if self.queue.send(Message::Stop).is_ok() && self.thread.join().is_err() {
            tracing::error!("the journal's thread panicked while stopping");
        }
    }
}
