//! `jobtide serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Args;
use clap::builder::BoolishValueParser;

use super::{say, signals, start_logging};
use crate::config::{Config, DEFAULT_LISTEN, parse_listen, parse_timeout};
use crate::server::Server;
use crate::source::salt::DEFAULT_SOCKET;

#[derive(Args)]
pub struct Serve {
    /// Address and port to listen on
    #[arg(long, env = "JOBTIDE_LISTEN", value_name = "ADDRESS", default_value = DEFAULT_LISTEN, value_parser = parse_listen)]
    listen: SocketAddr,
    /// Directory of the store [default: ~/.local/state/jobtide]
    #[arg(long, env = "JOBTIDE_STORE", value_name = "DIR")]
    store: Option<PathBuf>,
    /// Listen to a Salt master's event socket [default PATH: /var/run/salt/master/master_event_pub.ipc]
    #[arg(long, env = "JOBTIDE_SALT_SOCKET", value_name = "PATH", num_args = 0..=1, default_missing_value = DEFAULT_SOCKET)]
    salt_socket: Option<PathBuf>,
    /// Silence allowed per minion before it counts as timed out
    #[arg(long, env = "JOBTIDE_JOB_TIMEOUT", value_name = "SECONDS", default_value = "600", value_parser = parse_timeout)]
    job_timeout: Duration,
    /// Let whoever reaches the port read and push, even with a Salt source or beyond loopback
    #[arg(long, env = "JOBTIDE_NO_AUTH", value_parser = BoolishValueParser::new())]
    no_auth: bool,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let stop = signals::stop_token()?;
        start_logging("info");
        let store = self.store.map_or_else(default_store, Ok)?;
        ensure!(!store.to_string_lossy().contains("://"), "--store takes a directory, not a URL");
        let Self { listen, job_timeout, salt_socket, no_auth, .. } = self;
        let config = Config { listen, store: store.clone(), job_timeout, salt_socket, no_auth, is_demo: false };
        let server = Server::start(config, stop).await?;
        say(format_args!("jobtide is listening on {}, with its store in {}", server.url(), store.display()));
        server.run().await
    }
}

fn default_store() -> anyhow::Result<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(state.context("there is no home directory to keep the store in; pass --store")?.join("jobtide"))
}
