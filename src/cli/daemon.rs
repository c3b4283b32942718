//! Stops the process on a signal, at any instant, and keeps its pid file accurate.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use tokio_util::sync::CancellationToken;

use crate::server::HANDOVER;
use crate::system::retry::retry_for;

/// The process ends this long after a signal, even if something is stuck.
const DEADLINE: Duration = Duration::from_millis(4500);

#[derive(Clone, Default)]
pub struct Daemon {
    pub stop: CancellationToken,
    pid_file: Arc<OnceLock<PidFile>>,
}

impl Daemon {
    /// Call this before anything that would need undoing. Signals get a thread of their own, so that they are
    /// handled even if all other threads are blocked.
    pub fn handle_signals() -> io::Result<Self> {
        // Once handled, a file size limit is a failed write, like a full disk, and no longer ends the process.
        let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGXFSZ])?;
        let daemon = Self::default();
        let watcher = daemon.clone();
        std::thread::Builder::new().name("signals".into()).spawn(move || {
            // SIGHUP means that our terminal has closed, if we have one, and otherwise that someone hopes for a reload.
            let has_terminal = io::stderr().is_terminal();
            signals.forever().find(|&signal| signal != SIGXFSZ && (signal != SIGHUP || has_terminal));
            watcher.stop.cancel();
            std::thread::sleep(DEADLINE);
            watcher.exit(0);
        })?;
        Ok(daemon)
    }

    /// Waits for a previous process that is still stopping.
    pub async fn take_pid_file(&self, path: &Path) -> anyhow::Result<()> {
        let take = async || PidFile::take(path);
        let is_held = |error: &io::Error| error.kind() == io::ErrorKind::WouldBlock;
        let Some(taken) = self.stop.run_until_cancelled(retry_for(HANDOVER, is_held, take)).await else {
            return Ok(());
        };
        let written = match taken {
            Ok(pid_file) => self.write_pid(pid_file),
            Err(error) if is_held(&error) => Err(anyhow!("it is held by a jobtide process that is still running")),
            Err(error) => Err(error.into()),
        };
        written.with_context(|| format!("cannot take the pid file {}", path.display()))
    }

    fn write_pid(&self, pid_file: PidFile) -> anyhow::Result<()> {
        // A mistyped path must not wipe some other file.
        let metadata = pid_file.file.metadata()?;
        let holds_pid =
            || std::fs::read(&pid_file.path).is_ok_and(|old| old.trim_ascii().iter().all(u8::is_ascii_digit));
        ensure!(metadata.is_file() && metadata.len() < 32 && holds_pid(), "it holds something other than a pid");
        let mut file = &self.pid_file.get_or_init(|| pid_file).file;
        file.set_len(0)?;
        Ok(file.write_all(format!("{}\n", std::process::id()).as_bytes())?)
    }

    /// Removing the pid file is the last thing that the process does.
    pub fn exit(&self, code: u8) -> ! {
        if let Some(pid_file) = self.pid_file.get().filter(|pid_file| pid_file.is_in_place()) {
            let _ = std::fs::remove_file(&pid_file.path);
        }
        std::process::exit(code.into())
    }
}

/// Locked for as long as the process lives, so a stale one is known by its lock and not by its number.
struct PidFile {
    path: PathBuf,
    file: File,
}

impl PidFile {
    fn take(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().create(true).append(true).mode(0o644).open(path)?;
        file.try_lock()?;
        // Its holder may have removed it between our opening it and locking it.
        Some(Self { path: path.into(), file }).filter(Self::is_in_place).ok_or_else(|| io::ErrorKind::WouldBlock.into())
    }

    fn is_in_place(&self) -> bool {
        let both = std::fs::metadata(&self.path).ok().zip(self.file.metadata().ok());
        both.is_some_and(|(named, held)| (named.dev(), named.ino()) == (held.dev(), held.ino()))
    }
}
