//! `jobtide demo`: a real server, and worker processes that use only its public API.

mod history;
mod samples;
mod worker;

use std::net::SocketAddr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Args;
use serde_json::json;
use tokio::process::{Child, Command};

pub use worker::Worker;

use super::daemon::Daemon;
use super::settings::ServerFlags;
use super::{complain, say, start_logging};
use crate::client::Client;
use crate::config::{Config, DEFAULT_LISTEN, parse_listen};
use crate::input::glob::Globs;
use crate::server::Server;
use crate::store::Location;
use crate::system::net::parse_url;
use samples::{SAMPLES, SILENT_WORKER, WORKERS};

/// Short, so that the worker that never answers is named while you watch.
const JOB_TIMEOUT: Duration = Duration::from_secs(12);
const BETWEEN_ROUNDS: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct Demo {
    /// Address and port to listen on
    #[arg(long, env = "JOBTIDE_LISTEN", value_name = "ADDRESS", default_value = DEFAULT_LISTEN, value_parser = parse_listen)]
    listen: SocketAddr,
    /// Let whoever reaches the port read and push, even beyond loopback
    #[arg(long, env = "JOBTIDE_NO_AUTH", value_parser = clap::builder::BoolishValueParser::new())]
    no_auth: bool,
}

impl Demo {
    pub async fn run(self) -> anyhow::Result<()> {
        let stop = Daemon::handle_signals()?.stop;
        let dir =
            tempfile::Builder::new().prefix("jobtide-demo-").tempdir().context("cannot create a temporary store")?;
        let Self { listen, no_auth } = self;
        let defaults = ServerFlags::defaults(Location::Directory(dir.path().join("store")))?;
        let mut config = Config { listen, job_timeout: JOB_TIMEOUT, no_auth, is_demo: true, ..defaults };
        config.full_run_funs = Some(Globs::literal(history::FULL_RUN_FUN));
        config.site.allowed_hosts.extend(gethostname::gethostname().into_string());
        start_logging("warn", config.log_format);
        ensure!(
            config.needs_sign_in().is_none(),
            "the demo has no sign-in; pass --no-auth to let it listen beyond loopback"
        );
        let Some(server) = Server::start(config, stop.clone()).await? else { return Ok(()) };
        history::record(&server.core).await?;
        let url = server.url();
        let workers =
            WORKERS.iter().map(|name| start_worker(name, &url, dir.path())).collect::<anyhow::Result<Vec<_>>>()?;

        say(format_args!(
            "This is a demo: {} local workers run sample jobs, and {SILENT_WORKER} never answers. The fleet's past is made up.\n\
             Ctrl-C ends it and removes its store.\n\n  \
             Page:    {url}/\n  Stream:  curl -N {url}/events\n",
            WORKERS.len()
        ));
        let client = Client::new(&parse_url(&url).map_err(anyhow::Error::msg)?, None, None)?;
        tokio::spawn(stop.run_until_cancelled_owned(publish_samples(client)));
        let served = server.run().await;
        for mut worker in workers {
            // Waiting closes its input, which is its signal to end.
            worker.wait().await?;
        }
        served
    }
}

fn start_worker(name: &str, url: &str, dir: &Path) -> anyhow::Result<Child> {
    let home = dir.join(name);
    std::fs::create_dir(&home)?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["demo-worker", name, "--url", url]).current_dir(home).stdin(Stdio::piped());
    // A group of its own keeps Ctrl-C from reaching it before the server has stopped.
    command.process_group(0).kill_on_drop(true).spawn().context("cannot start a demo worker")
}

async fn publish_samples(client: Client) {
    for round in 1.. {
        for sample in SAMPLES {
            let published = json!({
                "type": "published",
                "jid": format!("{}-{round}", sample.fun.replace('.', "-")),
                "fun": sample.fun,
                "arg": Vec::from_iter((sample.fun == "demo.deploy").then(|| format!("4.{round}"))),
                "tgt": sample.tgt,
                "user": "demo",
                "minions": sample.minions,
            });
            if let Err(error) = client.push(&[published]).await {
                complain(error);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        tokio::time::sleep(BETWEEN_ROUNDS).await;
    }
}
