//! Where a store is.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{bail, ensure};

use super::postgres::Address;
use super::{Postgres, Sqlite, Store};

#[derive(Clone, Debug)]
pub enum Location {
    Directory(PathBuf),
    Postgres(Box<Address>),
}

impl Location {
    /// Its errors never repeat the text, which may hold a password.
    pub fn parse(text: PathBuf) -> anyhow::Result<Self> {
        let spelled = text.to_string_lossy();
        match spelled.trim().split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(Address::parse(spelled.trim())?.into())),
            Some(_) => bail!("a store is a directory or a postgres:// URL"),
            None => {
                let is_conninfo = ["postgres:", "postgresql:"].iter().any(|start| spelled.trim().starts_with(start))
                    || spelled.split(' ').any(|word| word.starts_with("host=") || word.starts_with("dbname="));
                ensure!(!is_conninfo, "give PostgreSQL as a URL, such as postgres://user@host/database");
                Ok(Self::Directory(text))
            }
        }
    }

    /// For a server. Blocks.
    pub fn open(&self) -> anyhow::Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Directory(dir) => Arc::new(Sqlite::open(dir)?),
            Self::Postgres(address) => Arc::new(Postgres::open(address, true)?),
        })
    }

    /// For a command, which must work while a server is running. Blocks.
    pub fn open_beside_server(&self, may_create: bool) -> anyhow::Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Directory(dir) => Arc::new(Sqlite::open_beside_server(dir, may_create)?),
            Self::Postgres(address) => Arc::new(Postgres::open(address, may_create)?),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directory(dir) => std::path::absolute(dir).as_deref().unwrap_or(dir).display().fmt(f),
            Self::Postgres(address) => address.fmt(f),
        }
    }
}
