//! `jobtide backup`.

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;

use super::settings::StoreChoice;
use crate::store::{Location, Sqlite};

#[derive(Args)]
pub struct Backup {
    /// The file to write, which must not exist
    file: PathBuf,
    #[command(flatten)]
    store: StoreChoice,
}

impl Backup {
    pub fn run(self) -> anyhow::Result<()> {
        match self.store.location()? {
            Location::Directory(dir) => Sqlite::open_beside_server(&dir, false)?.back_up(&self.file),
            Location::Postgres(_) => {
                bail!("a PostgreSQL store is backed up with its own tools, as by `pg_dump --schema=jobtide`")
            }
        }
    }
}
