//! The store's directory, whose files only their owner may read.

use std::fs::{DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, ensure};

use crate::store::StoreInUse;

pub const DATABASE: &str = "jobtide.db";
const PRIVATE: u32 = 0o600;

/// Makes the directory ready, and gives its lock.
pub fn hold(dir: &Path) -> anyhow::Result<File> {
    let shown = dir.display();
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| format!("cannot create the store directory {shown}"))?;
    let private_file = |name| {
        let file = OpenOptions::new().create(true).append(true).mode(PRIVATE).open(dir.join(name));
        // A restored backup has whatever mode it was copied with.
        let file = file.and_then(|file| match file.metadata()?.permissions().mode() & 0o077 {
            0 => Ok(file),
            _ => file.set_permissions(Permissions::from_mode(PRIVATE)).map(|()| file),
        });
        file.with_context(|| format!("cannot write in the store directory {shown}"))
    };
    let lock = private_file("lock")?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Err(StoreInUse(shown.to_string()).into()),
        Err(TryLockError::Error(error)) => return Err(error).context(format!("cannot lock the store {shown}")),
    }
    // SQLite gives its log the mode of the database file.
    private_file(DATABASE)?;
    Ok(lock)
}

/// The file appears, private and durable, only once `write` has filled a draft of it.
pub fn create_whole(path: &Path, write: impl FnOnce(&Path) -> anyhow::Result<()>) -> anyhow::Result<()> {
    ensure!(!path.exists(), "{} already exists; choose another name", path.display());
    let create = || {
        let path = std::path::absolute(path)?;
        let dir = path.parent().unwrap_or(&path);
        let draft = tempfile::Builder::new().prefix(".jobtide-backup-").tempfile_in(dir)?;
        write(draft.path())?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(&path)?;
        anyhow::Ok(File::open(dir)?.sync_all()?)
    };
    create().with_context(|| format!("cannot write {}", path.display()))
}
