//! Which store a command works on.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use super::file;
use crate::store::Location;

/// The store of a server, for a command that works beside it.
#[derive(Args)]
pub struct StoreChoice {
    /// The server's store [default: ~/.local/state/jobtide]
    #[arg(long, env = "JOBTIDE_STORE", value_name = "DIR|URL", hide_env_values = true, global = true)]
    store: Option<PathBuf>,
    /// The server's TOML file, which names its store
    #[arg(long, env = "JOBTIDE_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

impl StoreChoice {
    pub fn location(self) -> anyhow::Result<Location> {
        let store = match (self.store, self.config) {
            (None, Some(path)) => file::read_store(&path).with_context(|| path.display().to_string())?.map(Into::into),
            (store, _) => store,
        };
        location_or_default(store)
    }
}

pub(super) fn location_or_default(store: Option<PathBuf>) -> anyhow::Result<Location> {
    Location::parse(store.map_or_else(default_store, Ok)?)
}

fn default_store() -> anyhow::Result<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(state.context("there is no home directory to keep the store in; pass --store")?.join("jobtide"))
}
