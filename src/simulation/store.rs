//! A real SQLite store, which fails as the plan says, and tells the model of each commit that is really made.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::model::SharedModel;
use super::plan::{FaultKind, one_in};
use crate::store::{Commit, Cursor, Head, Result, Seq, Snapshot, Sqlite, Store, StoreError, Tag, Transaction};

/// It outlives the nodes. Each transaction runs whole before the next task does, as if it took no time.
pub struct Database {
    model: SharedModel,
    original: Sqlite,
    backup: PathBuf,
    restored: OnceLock<Sqlite>,
    /// One for each node, as with PostgreSQL's `NOTIFY`.
    commits: Vec<watch::Sender<Seq>>,
}

impl Database {
    pub fn create(dir: &Path, model: SharedModel) -> Self {
        let original = Sqlite::open(&dir.join("store")).unwrap();
        // The first tag was SQLite's own random choice.
        let (start, first) = (Cursor { seq: 0, tag: Tag::random() }, original.write().unwrap());
        let head = Head { cursor: start, floor: start, ..first.head().unwrap() };
        first.commit(&head).unwrap();
        model.lock().begin_at(start);
        let commits = (0..model.lock().plan.nodes).map(|_| watch::Sender::new(0)).collect();
        Self { model, original, backup: dir.join("backup"), restored: OnceLock::new(), commits }
    }

    pub fn back_up(&self) {
        std::fs::create_dir(&self.backup).unwrap();
        self.original.back_up(&self.backup.join("jobtide.db")).unwrap();
        self.model.lock().back_up();
    }

    pub fn restore(&self) {
        self.restored.get_or_init(|| Sqlite::open(&self.backup).unwrap());
        self.model.lock().restore();
    }

    fn current(&self) -> &Sqlite {
        self.restored.get().unwrap_or(&self.original)
    }

    fn commit(&self, commit: Commit) {
        let Commit { head, has_output, .. } = commit;
        commit.make().unwrap();
        self.model.check(|model| model.committed(&head, has_output, || self.current().read().unwrap()));
        for node in &self.commits {
            // Nodes also poll, in case such a wake-up is lost.
            if !one_in(10) {
                node.send_replace(head.cursor.seq);
            }
        }
    }
}

/// The database, as one run of one node sees it.
pub struct NodeStore {
    database: Arc<Database>,
    node: usize,
    /// Set if the node is to crash in its next commit: whether that commit is made.
    pub crash_in_commit: Mutex<Option<bool>>,
    pub has_crashed: AtomicBool,
}

impl NodeStore {
    pub fn new(database: Arc<Database>, node: usize) -> Self {
        Self { database, node, crash_in_commit: None.into(), has_crashed: false.into() }
    }

    fn has_fault(&self, kind: FaultKind) -> bool {
        self.database.model.lock().has_fault(kind)
    }

    fn reach(&self) -> Result<&Sqlite> {
        // A node that has crashed is removed at the end of its tick.
        if self.has_crashed.load(Relaxed) || self.has_fault(FaultKind::StoreDown) {
            return Err(StoreError::Unreachable("connection refused".into()));
        }
        Ok(self.database.current())
    }

    fn commit(&self, commit: Commit) -> Result<()> {
        let is_flaky = self.has_fault(FaultKind::FlakyCommits);
        let (is_made, is_confirmed) = match self.crash_in_commit.lock().take() {
            Some(is_made) => {
                self.has_crashed.store(true, Relaxed);
                (is_made, false)
            }
            None if is_flaky && fastrand::bool() => (fastrand::bool(), false),
            // On a full disk, a small write can still find room.
            None if self.is_full() && !one_in(4) => (false, false),
            None => (true, true),
        };
        if !is_made {
            self.database.model.lock().note(format_args!("a commit of node {} fails", self.node));
            return Err(StoreError::failed("disk I/O error"));
        }
        self.database.commit(commit);
        if is_confirmed { Ok(()) } else { Err(StoreError::InDoubt("no answer came".into())) }
    }
}

impl Store for NodeStore {
    fn read(&self) -> Result<Snapshot<'_>> {
        self.reach()?.read()
    }

    fn write(&self) -> Result<Transaction<'_>> {
        Ok(self.reach()?.write()?.intercepted(|commit| self.commit(commit)))
    }

    fn is_full(&self) -> bool {
        self.has_fault(FaultKind::DiskFull)
    }

    fn shared(&self) -> Option<watch::Receiver<Seq>> {
        (self.database.commits.len() > 1).then(|| self.database.commits[self.node].subscribe())
    }
}
