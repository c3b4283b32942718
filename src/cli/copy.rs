//! `jobtide copy`: moves from one server to a cluster.

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;

use super::say;
use crate::store::{Location, Postgres, Sqlite};

#[derive(Args)]
pub struct Copy {
    /// The store's directory. Its server must be stopped, and it is left as it is
    #[arg(value_name = "DIR")]
    from: PathBuf,
    /// An empty database, as postgres://user@host/database
    #[arg(value_name = "URL")]
    to: PathBuf,
}

impl Copy {
    pub fn run(self) -> anyhow::Result<()> {
        let (Location::Directory(dir), Location::Postgres(address)) =
            (Location::parse(self.from)?, Location::parse(self.to)?)
        else {
            bail!("this copies from a store's directory to a postgres:// URL, in that order");
        };
        // Checks that the store exists, as `open` would create it.
        drop(Sqlite::open_beside_server(&dir, false)?);
        let from = Sqlite::open(&dir)?;
        let head = Postgres::open(&address, true)?.copy_from(&from)?;
        say(format_args!("Copied everything up to the cursor {}. Start each node with --store {address}", head.cursor));
        Ok(())
    }
}
