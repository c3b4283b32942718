//! `jobtide backup`.

use std::path::PathBuf;

use clap::Args;

use super::settings::StoreChoice;

#[derive(Args)]
pub struct Backup {
    /// The file to write, which must not exist
    file: PathBuf,
    #[command(flatten)]
    store: StoreChoice,
}

impl Backup {
    pub fn run(self) -> anyhow::Result<()> {
        self.store.visit(false)?.back_up(&self.file)
    }
}
